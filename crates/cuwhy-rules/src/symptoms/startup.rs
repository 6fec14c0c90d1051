//! The ways in which CUDA fails to start. Each has several causes, which only the machine can tell apart.

use cuwhy_model::knowledge::status::{INSUFFICIENT_DRIVER, NO_DEVICE};
use cuwhy_model::{Facts, Hit, phrases};

use super::{goes_on, is_status_line, loader, programs};

/// The check that tells most of them apart.
pub const SMI: &str = "run `nvidia-smi` in the same place as the program";

/// The driver answers, and has no GPU to offer.
pub fn no_device(facts: &Facts) -> Option<Hit<'_>> {
    fatal_status(facts, NO_DEVICE).or_else(|| {
        facts
            .all_failed_with(phrases![
                "No CUDA GPUs are available",
                "no CUDA-capable device",
                "No CUDA capable devices",
                "No CUDA devices found",
                "No CUDA device found",
                "no CUDA devices available",
                "No visible GPU devices",
                "There are no available device(s) that support CUDA",
                "no devices supporting CUDA",
                "no GPUs found",
            ])
            .find(|hit| !goes_on(hit))
    })
}

fn fatal_status(facts: &Facts, code: u32) -> Option<Hit<'_>> {
    let reports_it = |hit: &Hit| hit.message.status.is_some_and(|status| status.code == code);
    facts.transcript.lines().find(|hit| reports_it(hit) && !is_status_line(hit))
}

/// The driver's own library or tool is not there.
pub fn no_driver(facts: &Facts) -> Option<Hit<'_>> {
    let said = facts
        .all_said(phrases!["Found no NVIDIA driver on your system"])
        .find(|hit| hit.message.level != cuwhy_model::Level::Quoted);
    let said = said.or_else(|| {
        facts.failed_with(phrases![
            "CUDA driver library cannot be found",
            "NVML Shared Library Not Found",
            "error: nvidia-smi not found",
            "could not load NVML library",
            "couldn't find libnvidia-ml.so"
        ])
    });
    let library = || loader::missing(facts).find(|found| loader::is_of_driver(found.name)).map(|found| found.hit);
    let tool = || programs::missing(facts, |name| name == "nvidia-smi").map(|found| found.hit);
    said.or_else(library).or_else(tool).filter(|hit| !is_status_line(hit))
}

/// Error 35, which the runtime also gives when it finds no driver at all.
pub fn insufficient(facts: &Facts) -> Option<Hit<'_>> {
    fatal_status(facts, INSUFFICIENT_DRIVER)
}

/// A framework says that CUDA is unavailable, and not why.
pub fn unavailable(facts: &Facts) -> Option<Hit<'_>> {
    facts
        .failed_with(phrases![
            "but torch.cuda.is_available() is False",
            "torch.cuda.is_available() should be True but is False",
            "Torch is not able to use GPU",
            "CUDA unavailable, invalid device",
            "Error: CUDA is not available",
            "torch.cuda.is_available(): False",
            "No supported gpu backend found"
        ])
        .filter(|hit| !hit.phrase.ends_with("(): False") || super::something_failed(facts))
}

/// Whether the log itself shows a working driver with a GPU.
pub fn gpu_was_seen(facts: &Facts) -> bool {
    facts.driver.version.is_some() && (!facts.gpus.is_empty() || facts.said(phrases!["NVIDIA-SMI {n}"]).is_some())
}

/// Whether an error came from the call that starts CUDA.
pub fn is_at_start(hit: &Hit) -> bool {
    hit.near(
        1,
        &[
            "cuinit",
            "getdevicecount",
            "cuda initialization",
            "cuda unknown error",
            "initialize cuda",
            "cuda_init",
            "init failure",
            "thcgeneral",
            "driver init",
        ],
    )
}

/// The first line with one of these errors, if it came from the call that starts CUDA.
pub fn at_start<'a>(facts: &'a Facts, codes: &[u32]) -> Option<Hit<'a>> {
    facts.status(codes).filter(is_at_start)
}

/// The same, if it came from any later call.
pub fn after_start<'a>(facts: &'a Facts, codes: &[u32]) -> Option<Hit<'a>> {
    facts.status(codes).filter(|hit| !is_at_start(hit))
}

/// The driver or its installer finds no card to drive.
pub fn no_card(facts: &Facts) -> Option<Hit<'_>> {
    facts.said(phrases![
        "No NVIDIA GPU found",
        "do not appear to have an NVIDIA GPU",
        "No NVIDIA graphics adapter found",
        "could not insert 'nvidia': No such device",
        "could not find compatible graphics hardware"
    ])
}

/// Whether CUDA_VISIBLE_DEVICES has a value that names no GPU on any machine. Slurm sets `NoDevFiles`.
pub fn mask_hides_all(facts: &Facts) -> bool {
    facts.variable("CUDA_VISIBLE_DEVICES").is_some_and(|mask| ["", "-1", "NoDevFiles", "none"].contains(&mask.value))
}

//! Launches that the driver refused, with the reason in numbers.

use cuwhy_model::knowledge::status::{COOPERATIVE_LAUNCH_TOO_LARGE, INVALID_CLUSTER_SIZE};
use cuwhy_model::run::{Launch, Limits, Needs};
use cuwhy_model::{Facts, Finding};

use super::incidents::{Incident, Kind, of_kind};
use super::wording::{shape, traced};
use crate::advice::numbers::number;

const AXES: [&str; 3] = ["x", "y", "z"];

fn volume(sizes: [u32; 3]) -> u64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size.into()))
}

fn threads(launch: &Launch) -> u64 {
    volume(launch.block)
}

/// "a block of 64 x 32 = 2,048 threads"
fn block(launch: &Launch) -> String {
    let (shape, total) = (shape(launch.block), number(threads(launch)));
    if shape == total { format!("a block of {total} threads") } else { format!("a block of {shape} = {total} threads") }
}

/// What is wrong, and what to do.
fn breach(launch: &Launch, gpu: &Limits, needs: Option<Needs>) -> Option<(String, String)> {
    let over = |sizes: [u32; 3], limits: [u32; 3]| (0..3).find(|&axis| sizes[axis] > limits[axis]);
    let smaller = |limit: u64| format!("Use at most {} threads in a block, and more blocks instead.", number(limit));
    let (fixed, allowed) = needs.map_or((0, gpu.shared), |needs| (needs.static_shared, needs.dynamic_shared));
    Some(if launch.grid.contains(&0) {
        let advice = "Round up when you divide, as in (n + threads - 1) / threads, and skip the launch when n is 0.";
        (format!("a grid of {} blocks, which is empty", shape(launch.grid)), advice.to_owned())
    } else if threads(launch) == 0 {
        (format!("{}, which is empty", block(launch)), "Give each dimension of the block at least 1 thread.".to_owned())
    } else if threads(launch) > gpu.threads {
        let blocks = volume(launch.grid);
        let swapped = (32..=gpu.threads).contains(&blocks) && blocks.is_multiple_of(32);
        let order = if swapped { " The two may be swapped: the order is <<<blocks, threads>>>." } else { "" };
        (format!("{}; the limit is {}", block(launch), number(gpu.threads)), smaller(gpu.threads) + order)
    } else if let Some(axis) = over(launch.block, gpu.block) {
        let problem = format!(
            "a block of {} threads; in {} the limit is {}",
            shape(launch.block),
            AXES[axis],
            number(gpu.block[axis])
        );
        (problem, "Put the largest size in x.".to_owned())
    } else if let Some(axis) = over(launch.grid, gpu.grid) {
        let advice = if axis == 0 {
            "Check the size for an overflow or a negative number."
        } else {
            "Put the largest size in x, or let each block loop over several."
        };
        (
            format!(
                "a grid of {} blocks; in {} the limit is {}",
                shape(launch.grid),
                AXES[axis],
                number(gpu.grid[axis])
            ),
            advice.to_owned(),
        )
    } else if launch.shared > allowed {
        let most = gpu.shared_opt_in.max(gpu.shared).saturating_sub(fixed);
        let kernel = launch.kernels.first().map_or_else(|| "KERNEL".to_owned(), ToString::to_string);
        let asked = format!("{} bytes of dynamic shared memory", number(launch.shared));
        match launch.shared > most {
            true => (format!("{asked}; the limit on this GPU is {}", number(most)), "Use smaller tiles.".to_owned()),
            false => (
                format!("{asked}; the limit is {} unless the kernel opts in to more", number(allowed)),
                format!(
                    "Before the launch, call `cudaFuncSetAttribute({kernel}, cudaFuncAttributeMaxDynamicSharedMemorySize, {})`.",
                    launch.shared
                ),
            ),
        }
    } else {
        let limit = needs.map(|needs| needs.threads).filter(|&limit| threads(launch) > limit)?;
        (
            format!("{}; the kernel's own limit is {}", block(launch), number(limit)),
            smaller(limit) + " Or raise its __launch_bounds__.",
        )
    })
}

/// Without numbers of our own, the driver's reason stands in.
fn finding(incident: &Incident, title: String, reason: Option<(String, String)>, otherwise: &str) -> Finding {
    let finding = incident.finding(title);
    match reason {
        Some((problem, advice)) => finding.given([traced(format!("it asks for {problem}"))]).fix(advice),
        None => finding.given(incident.driver_reason()).fix(otherwise),
    }
}

pub(crate) fn bad_launch(facts: &Facts) -> Vec<Finding> {
    let judge = |incident: Incident| {
        let call = incident.call;
        let launch = call.launch.as_ref().filter(|launch| !launch.graph);
        let reason = launch.zip(call.gpu.as_ref()).and_then(|(launch, gpu)| breach(launch, gpu, call.needs));
        let advice = match call.code {
            COOPERATIVE_LAUNCH_TOO_LARGE => {
                "A cooperative launch must fit the GPU at once: size it with cudaOccupancyMaxActiveBlocksPerMultiprocessor."
            }
            INVALID_CLUSTER_SIZE => "Make the grid a multiple of the cluster, and the cluster at most 8 blocks.",
            _ => "Check the sizes of the grid, the block and the shared memory.",
        };
        finding(&incident, format!("{} has an invalid configuration", incident.subject()), reason, advice)
    };
    of_kind(facts, Kind::BadLaunch).map(judge).collect()
}

/// What is wrong, and what to do.
fn shortage(launch: &Launch, gpu: &Limits, needs: Needs) -> Option<(String, String)> {
    let (each, total) = (needs.registers, needs.registers.saturating_mul(threads(launch)));
    let rounded = if total > gpu.registers { "" } else { ", and more once rounded up" };
    let (total, limit) = (number(total), number(gpu.registers));
    let problem = format!("{} of {each} registers each: {total}{rounded}; a block has {limit}", block(launch));
    let advice = format!(
        "Use at most {} threads in a block, or declare the kernel with `__launch_bounds__({})` so that it takes fewer \
         registers.",
        number(needs.threads),
        threads(launch)
    );
    (threads(launch) > needs.threads).then_some((problem, advice))
}

pub(crate) fn resources(facts: &Facts) -> Vec<Finding> {
    let judge = |incident: Incident| {
        let call = incident.call;
        let reason = || shortage(call.launch.as_ref()?, call.gpu.as_ref()?, call.needs?);
        let advice =
            "Use smaller blocks, or __launch_bounds__. Through the driver API, check the number of arguments too.";
        finding(&incident, format!("{} needs more registers than a block has", incident.subject()), reason(), advice)
    };
    of_kind(facts, Kind::Resources).map(judge).collect()
}

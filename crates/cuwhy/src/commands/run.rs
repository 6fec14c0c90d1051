//! `cuwhy run`: runs a program, and reports ignored CUDA errors and the kernel that really faulted.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstyle::Style;
use anyhow::{Context, Result, ensure};
use cuwhy_model::run::{Cupti, Process, Run};
use cuwhy_model::{Facts, Finding};
use cuwhy_probe::machine::any_path;
use cuwhy_probe::{Ending, Real, foreground, trace};
use cuwhy_rules::{counted, traced};
use schemars::JsonSchema;
use serde::Serialize;

use crate::output::{self, Output, Stream};
use crate::render::{self, BOLD, Page, YELLOW};

/// Run a program; report ignored CUDA errors and the kernel that really faulted
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cuwhy run -- ./vector_add\n  cuwhy run -- torchrun train.py\n  \
    cuwhy run --pinpoint -- python train.py")]
pub struct Args {
    /// After a failure, run the program again for the Python line and the line inside the kernel
    #[arg(long)]
    pinpoint: bool,
    /// Exit with the program's status, even if that is 0 after an ignored error
    #[arg(long)]
    keep_status: bool,
    /// Put no marker after launches: cheaper, but a fault then has several suspects
    #[arg(long)]
    no_markers: bool,
    /// Leave CUPTI to a profiler, and read only the driver's log
    #[arg(long)]
    no_cupti: bool,
    /// The CUPTI library to use if the program has none of its own [default: searched for]
    #[arg(long, value_name = "FILE", conflicts_with = "no_cupti")]
    cupti: Option<PathBuf>,
    /// Save all that the report is made from, the program's output included
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Report on a recording, and run nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["program", "pinpoint", "record", "no_markers", "no_cupti", "cupti"])]
    replay: Option<PathBuf>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required_unless_present = "replay", trailing_var_arg = true)]
    program: Vec<OsString>,
}

/// The keys that `run` adds.
#[derive(Serialize, JsonSchema)]
pub struct Keys {
    /// The program's exit status; 128 + N for signal N.
    status: u32,
    /// Whether CUDA calls were seen. If not, an empty list of findings says nothing about them.
    observed: bool,
    /// How many processes started CUDA.
    processes: usize,
    /// How many kernels and graphs were launched, at least; null if launches were not seen.
    launches: Option<u64>,
    /// How many failed calls the program dealt with itself.
    handled: u64,
    /// What could not be seen, in sentences.
    blind_spots: Vec<String>,
}

impl Args {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let (mut facts, ending) = match &self.replay {
            Some(file) => (replayed(file)?, Ending::Code(0)),
            None => self.trace(output)?,
        };
        facts.system.shell = output.shell_asked_for().or(facts.system.shell);
        let run = facts.run.as_ref().context("this file is not a recording of `cuwhy run`")?;
        let findings = cuwhy_rules::diagnose(&facts);
        let keys = Keys::new(&facts, run);
        output.print_to(Stream::Err, &findings, &keys, |page| report(page, run, &findings, &keys))?;
        if let Some(file) = &self.record {
            write(file, serde_json::to_string(&facts)? + "\n")?;
        }
        Ok(match output::status_of_child(&ending) {
            0 if !self.keep_status => output::status(&findings),
            status => ExitCode::from(status),
        })
    }

    fn trace(&self, output: &Output) -> Result<(Facts, Ending)> {
        // A file that cannot be written should fail now, and not after hours.
        if output.has_file() {
            output.write(Stream::Err, "")?;
        }
        if let Some(file) = &self.record {
            crate::slips::spare_inputs("--record", file)?;
            write(file, String::new())?;
        }
        let machine = Real::new();
        let cupti = self.cupti.as_deref().map(|file| {
            ensure!(file.is_file(), "--cupti takes the library itself, and {} is not a file", file.display());
            Ok(any_path(&std::path::absolute(file)?))
        });
        let options =
            trace::Options { no_markers: self.no_markers, no_cupti: self.no_cupti, cupti: cupti.transpose()? };
        let mut traced = trace::run(&machine, &self.program, &options)?;
        if self.pinpoint && !foreground::was_interrupted(&traced.ending) {
            trace::pinpoint(&machine, &mut traced, &options);
        }
        Ok((traced.facts, traced.ending))
    }
}

fn write(file: &Path, text: String) -> Result<()> {
    std::fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
}

fn replayed(file: &Path) -> Result<Facts> {
    const LARGEST: usize = 256 << 20;
    let mut bytes = Vec::new();
    let read = File::open(file).and_then(|input| input.take(LARGEST as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(bytes.len() <= LARGEST, "{} is larger than any recording ({} MiB at most)", file.display(), LARGEST >> 20);
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    serde_json::from_str(&text).with_context(|| format!("{} is not a recording of `cuwhy run`", file.display()))
}

impl Keys {
    fn new(facts: &Facts, run: &Run) -> Self {
        let counted = run.processes.iter().filter(|process| process.cupti == Cupti::Used);
        Self {
            status: run.status,
            observed: run.processes.iter().any(Process::is_observed),
            processes: run.processes.len(),
            launches: counted.map(|process| process.launches).reduce(u64::saturating_add),
            handled: traced::handled(facts),
            blind_spots: traced::blind_spots(facts),
        }
    }
}

fn report(page: &mut Page, run: &Run, findings: &[Finding], keys: &Keys) {
    render::findings(page, findings);
    let is_exact = run.processes.iter().all(|process| process.ended || process.launches == 0);
    let about = if is_exact { "" } else { "at least " };
    let processes = if keys.processes > 1 { format!(" in {} processes", keys.processes) } else { String::new() };
    let launches = |count| format!("{about}{}{processes}", counted(count, "launch", "launches"));
    let verdict = match (keys.launches, findings.is_empty()) {
        _ if !keys.observed => "CUDA was not observed".to_owned(),
        (Some(0), true) => "no CUDA error, and no kernel started".to_owned(),
        (Some(0), false) => "no kernel started".to_owned(),
        (Some(count), true) => format!("no CUDA error in {}", launches(count)),
        (Some(count), false) => format!("traced {}", launches(count)),
        (None, true) => "no CUDA error in the driver's log".to_owned(),
        (None, false) => "read the driver's log".to_owned(),
    };
    let handled = counted(keys.handled, "failed call", "failed calls");
    let handled = if keys.handled > 0 { format!("handled {handled} itself, and ") } else { String::new() };
    let summary = format!("{verdict}. The program {handled}exited with status {}.", status(run.status));
    page.hanging((BOLD, "cuwhy: "), 2, (Style::new(), &summary));
    keys.blind_spots.iter().for_each(|spot| page.entry(YELLOW, "unseen", spot));
}

/// Windows reports crashes as large numbers, which are known in hexadecimal.
fn status(status: u32) -> String {
    if status > 0xFFFF { format!("0x{status:08X}") } else { status.to_string() }
}

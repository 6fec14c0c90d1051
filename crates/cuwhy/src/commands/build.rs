//! `cuwhy build`: runs a build, and when it fails, finds the cause and proves a fix.

use std::collections::HashSet;
use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};
use cuwhy_model::{AnyPath, Finding, Shell, VerifiedOn, is_nvcc};
use cuwhy_probe::build::{self, FailedStep, Investigation, Recording};
use cuwhy_probe::experiment::Lab;
use cuwhy_probe::{Ending, Real, foreground, inventory, user_shell};
use schemars::JsonSchema;
use serde::Serialize;

use super::budget;
use crate::output::{self, Format, Output, Stream};
use crate::render::{self, BOLD, CYAN, Page};

/// Run a build; if it fails, find the cause and prove a fix
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cuwhy build -- nvcc kernel.cu\n  cuwhy build -- cmake --build build\n  \
    cuwhy build -- pip install .")]
pub struct Args {
    /// The most time to spend on experiments
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = budget::parse)]
    budget: Duration,
    /// The build command
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// The keys that `build` adds.
#[derive(Serialize, Default, JsonSchema)]
pub struct Keys {
    /// The compiler call that failed, if it was found.
    failed_step: Option<Step>,
    /// How many compiler calls cuwhy made.
    experiments: usize,
    /// Whether the time budget ended the experiments.
    out_of_time: bool,
}

#[derive(Serialize, JsonSchema)]
struct Step {
    command: String,
    folder: String,
    /// The program inside nvcc that failed, and its job.
    stage: Option<String>,
    /// What cuwhy ran to make it fail again; null if it did not.
    reproduced_on: Option<VerifiedOn>,
    /// Whether a trivial kernel builds with the same flags; null if that is not known.
    trivial_kernel_builds: Option<bool>,
}

impl Args {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let (machine, mut recording) = (Real::new(), Recording::default());
        let words: Vec<String> = self.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let ending = foreground::command(&machine, &self.command)
            .and_then(|command| foreground::run(command, |bytes| recording.hear(bytes)));
        let ending =
            ending.map_err(|error| anyhow!("{error}{}", other_nvcc(&machine, &words[0]).unwrap_or_default()))?;
        if ending == Ending::Code(0) || foreground::was_interrupted(&ending) {
            if output.format == Format::Json || output.has_file() {
                let text = if ending == Ending::Code(0) { "The build passed." } else { "The build was interrupted." };
                output.print_to(Stream::Err, &[], Keys::default(), |page| page.paragraph(text))?;
            }
            return Ok(ExitCode::from(output::status_of_child(&ending)));
        }

        let shell = output.shell_asked_for().unwrap_or_else(|| user_shell::detect(&machine));
        let (findings, keys) = {
            let lab = Lab::new(&machine, self.budget)?;
            let Investigation { findings, step } = build::investigate(&lab, words, recording, shell);
            let failed_step = step.map(|step| Step::new(step, shell));
            (findings, Keys { failed_step, experiments: lab.runs(), out_of_time: lab.time_left().is_zero() })
        };
        output.print_to(Stream::Err, &findings, &keys, |page| report(page, &ending, &findings, &keys))?;
        Ok(ExitCode::from(output::status_of_child(&ending)))
    }
}

impl Step {
    fn new(step: FailedStep, shell: Shell) -> Self {
        let FailedStep { call, reproduced_on, stage, trivial_kernel_builds } = step;
        let (command, folder) = (call.command.command_line().quoted(shell), call.folder.to_string());
        Self { command, folder, stage, reproduced_on, trivial_kernel_builds }
    }
}

/// For an nvcc that cannot be started: where one is.
fn other_nvcc(machine: &Real, program: &str) -> Option<String> {
    let tools = is_nvcc(&AnyPath::new(program))
        .then(|| inventory::build_tools(machine, &inventory::plain_call(machine, None)))?;
    let installed = tools.toolkits.iter().find(|toolkit| toolkit.is_usable()).and_then(|toolkit| toolkit.nvcc.as_ref());
    Some(installed.map_or_else(
        || "; `cuwhy doctor` says how to install it".to_owned(),
        |nvcc| format!("; there is one at {nvcc}"),
    ))
}

fn report(page: &mut Page, ending: &Ending, findings: &[Finding], keys: &Keys) {
    let stage = keys.failed_step.as_ref().and_then(|step| step.stage.as_deref());
    let place = stage.map(|stage| format!("; the stage that failed is {stage}")).unwrap_or_default();
    page.line(&[]);
    page.hanging((BOLD, "cuwhy: "), 2, (anstyle::Style::new(), &format!("the build {ending}{place}.")));
    if let Some(step) = keys.failed_step.as_ref().filter(|step| step.reproduced_on != Some(VerifiedOn::Command)) {
        page.entry(CYAN, "the call", &shortened(&step.command));
    }
    render::findings(page, &with_each_command_once(findings));
    if !findings.iter().any(Finding::is_error) {
        page.paragraph("Its output shows no CUDA failure, so the cause lies elsewhere: see its first error above.");
    }
}

/// Without the middle of a long command: the program stands at its start, and the source mostly at its end.
fn shortened(command: &str) -> String {
    const KEPT: usize = 90;
    let start = command[..command.floor_char_boundary(KEPT)].rfind(' ').or(command.find(' '));
    let from = command.floor_char_boundary(command.len().saturating_sub(KEPT));
    let end = command[from..].find(' ').map(|space| from + space).or(command.rfind(' '));
    match start.zip(end) {
        Some((start, end)) if end > start + KEPT / 2 => format!("{} ...{}", &command[..start], &command[end..]),
        _ => command.to_owned(),
    }
}

/// Several faults share one corrected command, which is shown after the last of them. Advice that several fixes
/// of one fault share is shown after the first.
fn with_each_command_once(findings: &[Finding]) -> Vec<Finding> {
    let mut shown = findings.to_vec();
    for (index, finding) in shown.iter_mut().enumerate() {
        let later = || findings[index + 1..].iter().filter(|later| later.is_firm()).flat_map(|later| &later.fixes);
        for fix in finding.fixes.iter_mut().filter(|fix| fix.command.is_some()) {
            let Some(last) = later().rfind(|later| later.command == fix.command) else { continue };
            fix.command = None;
            fix.for_good.take_if(|own| last.for_good.as_ref().is_some_and(|advice| advice.contains(own.as_str())));
            fix.summary.push_str(" The command is below.");
        }
        let mut said = HashSet::new();
        for fix in &mut finding.fixes {
            fix.for_good.take_if(|advice| !said.insert(advice.clone()));
        }
    }
    shown
}

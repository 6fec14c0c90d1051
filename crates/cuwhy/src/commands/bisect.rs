//! `cuwhy bisect`: the smallest difference that turns a failing command into a working one.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ArgGroup;
use cuwhy_model::{NvccCommand, Shell};
use cuwhy_probe::bisect::{self, Answer, Difference};
use cuwhy_probe::experiment::{Call, Lab};
use cuwhy_probe::machine::any_path;
use cuwhy_probe::{Machine, Real, user_shell};
use cuwhy_read::shell;
use schemars::JsonSchema;
use serde::Serialize;

use super::budget;
use crate::output::Output;
use crate::render::{BOLD, CYAN, GREEN, Page, RED};

/// Their outputs cannot be redirected. Any other program is taken for a compiler, or a wrapper around one.
#[rustfmt::skip]
const BUILD_TOOLS: &[&str] = &[
    "make", "gmake", "nmake", "cmake", "ninja", "meson", "msbuild", "bazel", "cargo", "pip", "uv", "python", "conda",
    "docker", "sudo", "sh", "bash", "cmd", "pwsh", "powershell",
];
const LARGEST_FILE: u64 = 1 << 20;

/// Find the flag or variable that makes one nvcc command work and another fail
#[derive(clap::Args)]
#[command(
    group = ArgGroup::new("working").required(true),
    group = ArgGroup::new("failing").required(true),
    after_help = "Examples:\n  cuwhy bisect --good 'nvcc -std=c++17 -O2 k.cu' --bad 'nvcc k.cu'\n  \
        cuwhy bisect --good-file from-visual-studio.txt --bad \"nvcc k.cu\""
)]
pub struct Args {
    /// The command that works
    #[arg(long, value_name = "COMMAND", group = "working")]
    good: Option<String>,
    /// A file that holds it, as pasted from Visual Studio or a terminal
    #[arg(long, value_name = "FILE", group = "working")]
    good_file: Option<PathBuf>,
    /// The command that fails
    #[arg(long, value_name = "COMMAND", group = "failing")]
    bad: Option<String>,
    /// A file that holds it
    #[arg(long, value_name = "FILE", group = "failing")]
    bad_file: Option<PathBuf>,
    /// The most time to spend
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = budget::parse)]
    budget: Duration,
}

/// The keys that `bisect` adds.
#[derive(Serialize, Default, JsonSchema)]
pub struct Keys {
    /// The arguments that the bad command needs.
    add: Vec<String>,
    /// The arguments that it must lose.
    remove: Vec<String>,
    /// The variables that it needs; null for one that must be unset.
    env: BTreeMap<String, Option<String>>,
    /// The good command's compiler, if that is what it needs.
    program: Option<String>,
    /// The bad command with these changes; null if there is no answer.
    command: Option<String>,
    /// Why there is no answer, such as a flaky result.
    inconclusive: Option<String>,
    /// In how many ways the two commands differ.
    differences: usize,
    /// How many commands were run, the checks of both ends included.
    trials: usize,
    /// What `remove` and `add` are made of, in pairs.
    #[serde(skip)]
    edits: Vec<(Vec<String>, Vec<String>)>,
}

impl Args {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let machine = Real::new();
        let shell = output.shell_asked_for().unwrap_or_else(|| user_shell::detect(&machine));
        let good = read(&machine, self.good, self.good_file, shell).context("cannot use the --good command")?;
        let bad = read(&machine, self.bad, self.bad_file, shell).context("cannot use the --bad command")?;
        if let Some(call) = [&good, &bad].into_iter().find(|call| call.program(&machine).is_none()) {
            bail!("cannot run {}: command not found", call.command.program);
        }
        let found = bisect::bisect(&Lab::new(&machine, self.budget)?, &good, &bad)?;
        let mut keys = Keys { differences: found.differences, trials: found.trials, ..Keys::default() };
        match &found.answer {
            Answer::Inconclusive(reason) => keys.inconclusive = Some(reason.clone()),
            Answer::Found { needed, call } => {
                needed.iter().cloned().for_each(|difference| keys.record(difference));
                keys.command = Some(call.command.command_line().quoted(shell));
            }
        }
        output.print(&[], &keys, |page| report(page, &keys, found.failure.first_error(), shell))?;
        Ok(ExitCode::from(if keys.command.is_some() { 0 } else { crate::TROUBLE }))
    }
}

fn read(machine: &Real, text: Option<String>, file: Option<PathBuf>, shell: Shell) -> Result<Call> {
    let text = match file.as_deref().map(any_path) {
        Some(file) => {
            let size = machine.metadata(&file).with_context(|| format!("cannot open {file}"))?.len;
            ensure!(size <= LARGEST_FILE, "{file} is over 1 MiB, too large for one command");
            machine
                .text(&file)
                .filter(|text| !text.contains('\0'))
                .with_context(|| format!("{file} is not a text file"))?
        }
        None => text.unwrap_or_default(),
    };
    let line = shell::parse_pasted(&text, shell, &|name| machine.variable(name).map(str::to_owned))?;
    let command = NvccCommand::from_line(&line).context("it is empty")?;
    let is_a_build = BUILD_TOOLS
        .contains(&command.program.program_name().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    ensure!(
        !is_a_build,
        "{} is not nvcc or a host compiler; `cuwhy build` finds the call of nvcc in a build",
        command.program
    );
    Ok(Call::here(machine, command).with_patterns_expanded(machine))
}

impl Keys {
    fn record(&mut self, difference: Difference) {
        match difference {
            Difference::Program(program) => self.program = Some(program.to_string()),
            Difference::Variable { name, value } => drop(self.env.insert(name, value)),
            Difference::Options { remove, add } => {
                self.edits.push((remove.clone(), add.clone()));
                self.remove.extend(remove);
                self.add.extend(add);
            }
        }
    }
}

fn report(page: &mut Page, keys: &Keys, error: Option<String>, shell: Shell) {
    let Some(command) = &keys.command else {
        let reason = keys.inconclusive.as_deref().unwrap_or_default();
        return page.hanging((RED, "inconclusive: "), 2, (BOLD, &format!("{reason} ({} trials)", keys.trials)));
    };
    let differences = cuwhy_rules::counted(keys.differences as u64, "difference", "differences");
    page.line(&[(BOLD, &format!("Of {differences}, this is all that the bad command needs:"))]);
    let quoted = |words: &[String]| shell.quote_all(words);
    let mut entry = |style, label: &str, text: &str| {
        if !text.is_empty() {
            page.line(&[(style, &format!("  {label:<10}")), (BOLD, text)]);
        }
    };
    entry(GREEN, "use", &quoted(keys.program.as_slice()));
    for (name, value) in &keys.env {
        match value {
            Some(value) => entry(GREEN, "set", &format!("{name}={}", shell.quote(value))),
            None => entry(RED, "unset", name),
        }
    }
    if keys.add == keys.remove {
        entry(GREEN, "move", &quoted(&keys.add));
    } else {
        for (old, new) in &keys.edits {
            if old.is_empty() || new.is_empty() {
                entry(RED, "remove", &quoted(old));
                entry(GREEN, "add", &quoted(new));
            } else {
                entry(GREEN, "replace", &format!("{} with {}", quoted(old), quoted(new)));
            }
        }
    }
    page.command(command);
    if let Some(error) = error {
        page.entry(CYAN, "cures", &error);
    }
    page.entry(
        CYAN,
        "verified",
        &format!("this passed and the bad command failed, each time again ({} trials in all)", keys.trials),
    );
}

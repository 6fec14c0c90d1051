//! The list of commands.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands;
use crate::output::{Format, Output};

/// Says why a CUDA build or program fails, shows the evidence, and proves the fix.
#[derive(Parser)]
#[command(name = "cuwhy", bin_name = "cuwhy", about, long_about = None, version, max_term_width = 100)]
#[command(after_help = "Examples:
  cuwhy                         does CUDA work on this machine?
  cuwhy build -- make           why does this build fail, and what fixes it?
  cuwhy run -- ./app            which CUDA call or kernel fails?
  cuwhy explain build.log       what does this log mean?")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Without a command, as `cuwhy doctor`")]
    doctor: commands::doctor::Args,
    #[command(flatten)]
    output: Output,
}

#[derive(Subcommand)]
enum Command {
    // On its `Args`, which `Cli` flattens, this would replace the examples above.
    #[command(
        after_help = "Examples:\n  cuwhy\n  cuwhy doctor --nvcc /usr/local/cuda-12.4\n  cuwhy doctor --quick --verbose"
    )]
    Doctor(commands::doctor::Args),
    Build(commands::build::Args),
    Run(commands::run::Args),
    Explain(commands::explain::Args),
    Bisect(commands::bisect::Args),
    Matrix(commands::matrix::Args),
    Lint(commands::lint::Args),
    Inspect(commands::inspect::Args),
    Report(commands::report::Args),
    Compare(commands::compare::Args),
    Cause(commands::cause::Args),
    Completions(commands::completions::Args),
}

impl Cli {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        self.output.spare_inputs()?;
        let Some(command) = self.command else { return self.doctor.run(&self.output) };
        anyhow::ensure!(self.doctor == commands::doctor::Args::default(), "put the command first, then its options");
        let has_findings = !matches!(command, Command::Bisect(_) | Command::Matrix(_) | Command::Cause(_));
        anyhow::ensure!(
            has_findings || self.output.format != Format::Sarif,
            "SARIF holds only findings, and this command has none: use --format json"
        );
        match command {
            Command::Doctor(args) => args.run(&self.output),
            Command::Inspect(args) => args.run(&self.output),
            Command::Explain(args) => args.run(&self.output),
            Command::Build(args) => args.run(&self.output),
            Command::Run(args) => args.run(&self.output),
            Command::Bisect(args) => args.run(&self.output),
            Command::Matrix(args) => args.run(&self.output),
            Command::Lint(args) => args.run(&self.output),
            Command::Cause(args) => args.run(&self.output),
            Command::Report(args) => args.run(&self.output),
            Command::Compare(args) => args.run(&self.output),
            Command::Completions(args) => args.run(&self.output),
        }
    }
}

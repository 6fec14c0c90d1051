//! `cuwhy explain`: from a log to its root cause.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cuwhy_model::Facts;
use cuwhy_probe::{Real, inventory};
use cuwhy_read::log::LogReader;

use crate::output::{self, Output};
use crate::{render, snapshot_file};

/// Explain the log of a failed build or program
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cuwhy explain build.log\n  pip install . 2>&1 | cuwhy explain")]
pub struct Args {
    /// Logs of one failure, read together [default: standard input]
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// The log is from this machine: use what is installed here to settle the cause and word the fix
    #[arg(long)]
    here: bool,
    /// The log is from the machine in this file from `cuwhy report --format json`
    #[arg(long, value_name = "FILE", conflicts_with = "here")]
    snapshot: Option<PathBuf>,
}

impl Args {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let mut reader = LogReader::default();
        let standard_input = [PathBuf::from("-")];
        for path in if self.logs.is_empty() { &standard_input[..] } else { &self.logs } {
            read_log(path, &mut reader)?;
        }
        let mut facts = reader.finish();
        if self.here {
            let machine = Real::new();
            join(&mut facts, inventory::everything(&machine, &inventory::plain_call(&machine, None)), "--here")?;
        }
        if let Some(file) = &self.snapshot {
            let machine = cuwhy_snapshot::restore(&snapshot_file::open(file, output)?.facts, &facts)?;
            join(&mut facts, machine, "--snapshot")?;
        }
        facts.system.shell = output.shell_asked_for().or(facts.system.shell);
        let findings = cuwhy_rules::diagnose(&facts);
        output.print(&findings, (), |page| {
            render::findings(page, &findings);
            if !findings.iter().any(|finding| finding.is_error()) {
                page.paragraph("No CUDA failure found in this log.");
            }
        })?;
        Ok(output::status(&findings))
    }
}

fn join(log: &mut Facts, machine: Facts, option: &str) -> Result<()> {
    let fits = log.system.os.is_none_or(|os| Some(os) == machine.system.os);
    ensure!(fits, "{option}: the log is from another operating system");
    log.join(machine);
    Ok(())
}

fn read_log(path: &Path, reader: &mut LogReader) -> Result<()> {
    let (name, mut input): (String, Box<dyn Read>) = if path == Path::new("-") {
        if io::stdin().is_terminal() {
            let end = if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" };
            let _ = writeln!(io::stderr(), "Paste the log, then press {end} on an empty line. Or: cuwhy explain FILE");
        }
        ("stdin".to_owned(), Box::new(io::stdin().lock()))
    } else {
        let name = path.display().to_string();
        ensure!(!path.is_dir(), "{name} is a folder; name the log in it");
        let is_source = path.extension().is_some_and(|end| end == "cu" || end == "cuh");
        ensure!(!is_source, "{name} is source, not a log; `cuwhy lint` reads source, and `cuwhy build --` compiles it");
        if !path.exists() {
            let is_message = name.contains(' ') && !name.contains(['/', '\\']) && path.extension().is_none();
            ensure!(
                !is_message,
                "there is no file of that name. For a message, run `cuwhy explain` alone and paste it"
            );
            ensure!(
                name.parse::<u32>().is_err(),
                "there is no file {name}. For an error's number: `cuwhy cause {name}`"
            );
        }
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        (name, Box::new(file))
    };
    reader.start(&name);
    let mut buffer = vec![0; 1 << 17];
    while !reader.has_refused() {
        match input.read(&mut buffer) {
            Ok(0) => break,
            Ok(length) => reader.feed(&buffer[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error).with_context(|| format!("cannot read {name}")),
        }
    }
    reader.end().with_context(|| format!("cannot explain {name}"))
}

//! The options that every command takes, and the writing of its answer.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::ValueEnum;
use cuwhy_model::{Finding, Shell};
use cuwhy_probe::{Ending, foreground};
use schemars::JsonSchema;
use serde::Serialize;

use crate::placeholders::Destination;
use crate::render::{Page, printable};
use crate::{github, slips};

const SCHEMA: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    // The text, with annotations and a job summary for GitHub Actions.
    Github,
}

#[derive(Clone, Copy, ValueEnum)]
enum ShellName {
    #[value(aliases = ["sh", "bash", "zsh"])]
    Posix,
    Cmd,
    #[value(alias = "pwsh")]
    Powershell,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// How to write the answer
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Write the answer to this file, or with - to standard output; {rank}, {pid} and {host} give each process its own
    #[arg(long = "output", global = true, value_name = "FILE", value_parser = Destination::parser())]
    file: Option<Destination>,
    /// The shell to write fixes for [default: detected]
    #[arg(long, global = true, value_enum)]
    shell: Option<ShellName>,
}

/// Where an answer goes without `--output`. Commands that run a child leave standard output to it.
#[derive(Clone, Copy)]
pub enum Stream {
    Out,
    Err,
}

/// What `--format json` writes. Later versions may add keys.
#[derive(Serialize, JsonSchema)]
pub struct Answer<'a, T> {
    /// Changes only if a key is removed or changes its meaning.
    #[schemars(extend("const" = SCHEMA))]
    schema: u32,
    /// Ranked: the most probable root cause comes first.
    findings: &'a [Finding],
    #[serde(flatten)]
    extra: T,
}

impl Output {
    pub fn shell_asked_for(&self) -> Option<Shell> {
        self.shell.map(|name| match name {
            ShellName::Posix => Shell::Posix,
            ShellName::Cmd => Shell::Cmd,
            ShellName::Powershell => Shell::PowerShell,
        })
    }

    pub fn has_file(&self) -> bool {
        self.path().is_some()
    }

    fn path(&self) -> Option<&Path> {
        self.file.as_ref()?.path()
    }

    pub fn spare_inputs(&self) -> Result<()> {
        self.path().map_or(Ok(()), |file| slips::spare_inputs("--output", file))
    }

    /// Writes the answer: as JSON, the findings and the keys of `extra`; as text, what `text` puts on the page.
    pub fn print(&self, findings: &[Finding], extra: impl Serialize, text: impl FnOnce(&mut Page)) -> Result<()> {
        self.print_to(Stream::Out, findings, extra, text)
    }

    pub fn print_to(
        &self,
        stream: Stream,
        findings: &[Finding],
        extra: impl Serialize,
        text: impl FnOnce(&mut Page),
    ) -> Result<()> {
        let page = || {
            let mut page = Page::default();
            text(&mut page);
            page.into_text()
        };
        match self.format {
            Format::Text => self.write(stream, &page()),
            Format::Json => {
                self.write(stream, &(serde_json::to_string_pretty(&Answer { schema: SCHEMA, findings, extra })? + "\n"))
            }
            Format::Sarif => self.write(stream, &format!("{:#}\n", crate::sarif::log(findings))),
            Format::Github => {
                let page = github::inert(&page());
                // The line break keeps a child's unfinished last line from joining ours.
                self.deliver(stream, &format!("\n{page}{}", github::annotations(findings)))?;
                github::summarize(findings, &page)
            }
        }
    }

    /// Writes finished text, which in GitHub Actions can hold no workflow command.
    pub fn write(&self, stream: Stream, text: &str) -> Result<()> {
        match self.format {
            Format::Json | Format::Sarif => self.deliver(stream, &github::inert_json(&ascii_json(text))),
            Format::Text if self.has_file() || !github::is_reading() => self.deliver(stream, text),
            Format::Text | Format::Github => self.deliver(stream, &github::inert(text)),
        }
    }

    /// Colour reaches only a terminal that wants it.
    fn deliver(&self, stream: Stream, text: &str) -> Result<()> {
        if let Some(file) = self.file.as_ref().filter(|_| self.has_file()) {
            let plain = anstream::adapter::strip_str(text).to_string();
            return file.write(&plain);
        }
        let written = match stream {
            Stream::Err if self.file.is_none() => write_all(anstream::stderr().lock(), text),
            _ => write_all(anstream::stdout().lock(), text),
        };
        match written {
            // The reader, such as `head`, has seen enough.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            other => other.context("cannot write the answer"),
        }
    }
}

/// A line about cuwhy's own trouble. With standard error gone too, the status is all that is left to say it.
pub fn complain(message: &str) {
    let _ = writeln!(anstream::stderr(), "cuwhy: {}", github::inert(&printable(message)));
}

/// The same JSON value in ASCII. PowerShell's `>` garbles other letters, and some of them steer a terminal.
fn ascii_json(json: &str) -> String {
    let mut ascii = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            ..='~' => ascii.push(c),
            _ => ascii.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
        }
    }
    ascii
}

fn write_all(mut stream: impl Write, text: &str) -> io::Result<()> {
    stream.write_all(text.as_bytes())?;
    stream.flush()
}

/// 1 if something is an error, else 0.
pub fn status(findings: &[Finding]) -> ExitCode {
    ExitCode::from(u8::from(findings.iter().any(Finding::is_error)))
}

/// The status of the user's own command. It cannot count as a success if its output was lost.
pub fn status_of_child(ending: &Ending) -> u8 {
    let lost = foreground::lost_output().inspect(|error| complain(&format!("the command's output was lost: {error}")));
    match foreground::pass_on(ending) {
        0 if lost.is_some() => crate::TROUBLE,
        status => status,
    }
}

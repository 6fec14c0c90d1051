//! `cuwhy matrix`: a works / fails table over toolkits, host compilers and architectures.

use std::process::ExitCode;
use std::time::Duration;

use anstyle::Style;
use anyhow::{Result, ensure};
use cuwhy_model::{AnyPath, Arch, NvccCommand, is_nvcc};
use cuwhy_probe::Real;
use cuwhy_probe::experiment::{Call, Lab};
use cuwhy_probe::matrix::{self, Cell, Choice, Matrix};
use schemars::JsonSchema;
use serde::Serialize;

use super::budget;
use crate::output::Output;
use crate::render::{BOLD, DIM, GREEN, Page, RED};

/// Try one nvcc command with every installed toolkit and host compiler
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  cuwhy matrix -- nvcc -c kernel.cu\n  \
    cuwhy matrix --arch 61,86,120 --host-compiler g++-12 -- nvcc -c kernel.cu")]
pub struct Args {
    /// Architectures to build for, one at a time [default: those in the command]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    arch: Vec<Arch>,
    /// A toolkit to use: its version, folder or nvcc; may be repeated [default: all]
    #[arg(long, value_name = "TOOLKIT", value_delimiter = ',')]
    toolkit: Vec<String>,
    /// A host compiler to use; may be repeated [default: all]
    #[arg(long, value_name = "PROGRAM", value_delimiter = ',')]
    host_compiler: Vec<String>,
    /// The most time to spend
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = budget::parse)]
    budget: Duration,
    /// The nvcc command
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

/// The keys that `matrix` adds.
#[derive(Serialize, JsonSchema)]
pub struct Keys<'a> {
    /// One for each combination.
    cells: Vec<CellKeys<'a>>,
    /// The table in one sentence.
    conclusion: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct CellKeys<'a> {
    /// Its version, such as `12.4`.
    toolkit: Option<String>,
    nvcc: Option<&'a AnyPath>,
    /// Such as `gcc 12.2`.
    host_compiler: String,
    host_compiler_path: Option<&'a AnyPath>,
    /// Such as `86`; null for the command's own setting.
    arch: Option<String>,
    /// Null if the time ran out first.
    works: Option<bool>,
    /// The id of the failure's cause.
    cause: Option<&'static str>,
    /// The first error that the compiler printed.
    error: Option<&'a str>,
}

impl Args {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let machine = Real::new();
        let program = AnyPath::new(&self.command[0]);
        ensure!(is_nvcc(&program), "{program} is not nvcc; `cuwhy build` finds the call of nvcc in a build");
        let call = Call::here(&machine, NvccCommand::new(program.clone(), &self.command[1..]));
        // A bare `nvcc` only stands for the toolkits of the table.
        ensure!(program.parent().is_none() || call.program(&machine).is_some(), "cannot run {program}: no such file");
        let choice = Choice { toolkits: self.toolkit, compilers: self.host_compiler, archs: self.arch };
        let matrix = matrix::matrix(&Lab::new(&machine, self.budget)?, &call, &choice)?;
        let cells = matrix.cells.iter().map(|cell| cell_keys(&matrix, cell)).collect();
        output.print(&[], Keys { cells, conclusion: &matrix.conclusion }, |page| report(page, &matrix))?;
        Ok(ExitCode::from(if matrix.cells.iter().any(|cell| cell.works.is_some()) { 0 } else { crate::TROUBLE }))
    }
}

fn cell_keys<'a>(matrix: &'a Matrix, cell: &'a Cell) -> CellKeys<'a> {
    let (toolkit, compiler) = (&matrix.toolkits[cell.toolkit], &matrix.compilers[cell.compiler]);
    CellKeys {
        toolkit: toolkit.version.map(|version| version.to_string()),
        nvcc: toolkit.nvcc.as_ref(),
        host_compiler: compiler.to_string(),
        host_compiler_path: compiler.path.as_ref(),
        arch: matrix.archs[cell.arch].map(|arch| arch.to_string()),
        works: cell.works,
        cause: cell.cause,
        error: cell.error.as_deref(),
    }
}

/// A row for each compiler and architecture, a column for each toolkit, and each kind of failure once below.
fn report(page: &mut Page, matrix: &Matrix) {
    let mut failures: Vec<&Cell> = Vec::new();
    let header = (0..matrix.toolkits.len()).map(|index| (BOLD, format!("CUDA {}", matrix.toolkit_name(index))));
    let mut rows: Vec<Vec<(Style, String)>> = vec![std::iter::once((BOLD, String::new())).chain(header).collect()];
    for compiler in 0..matrix.compilers.len() {
        for (index, arch) in matrix.archs.iter().enumerate() {
            let (family, version) = matrix.compiler_name(compiler);
            let arch = arch.map(|arch| format!(", sm_{arch}")).unwrap_or_default();
            let cells = matrix.cells.iter().filter(|cell| (cell.compiler, cell.arch) == (compiler, index));
            let texts = cells.map(|cell| match cell.works {
                Some(true) => (GREEN, "works".to_owned()),
                Some(false) => (RED, format!("fails ({})", footnote(&mut failures, cell))),
                None => (DIM, "no time".to_owned()),
            });
            rows.push(std::iter::once((BOLD, format!("{family} {version}{arch}"))).chain(texts).collect());
        }
    }
    let width = |column: usize| rows.iter().map(|row| row[column].1.chars().count()).max().unwrap_or(0);
    for row in &rows {
        let padded = row.iter().enumerate().map(|(column, (style, text))| {
            (*style, format!("{text:<0$}", if column + 1 < row.len() { width(column) + 3 } else { 0 }))
        });
        let padded: Vec<(Style, String)> = padded.collect();
        page.line(&padded.iter().map(|(style, text)| (*style, text.as_str())).collect::<Vec<_>>());
    }
    page.gap();
    for (index, toolkit) in matrix.toolkits.iter().enumerate() {
        let name = matrix.toolkit_name(index);
        if let Some(nvcc) = toolkit.nvcc.as_ref().filter(|_| name.ends_with(']')) {
            page.line(&[(DIM, &format!("CUDA {name} is {nvcc}"))]);
        }
    }
    for (index, cell) in failures.iter().enumerate() {
        let (cause, error) = (cell.cause.unwrap_or_default(), cell.error.as_deref().unwrap_or_default());
        page.hanging((RED, &format!("({}) {cause}: ", index + 1)), 4, (Style::new(), error));
    }
    page.gap();
    page.hanging((BOLD, "It "), 0, (BOLD, &format!("{}.", matrix.conclusion)));
}

/// The number of the footnote for this cell's kind of failure.
fn footnote<'a>(failures: &mut Vec<&'a Cell>, cell: &'a Cell) -> usize {
    let is_alike =
        |other: &&Cell| other.cause == cell.cause && (cell.cause != Some("unknown") || other.error == cell.error);
    failures.iter().position(is_alike).map(|index| index + 1).unwrap_or_else(|| {
        failures.push(cell);
        failures.len()
    })
}

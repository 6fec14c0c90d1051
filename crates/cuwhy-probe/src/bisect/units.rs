//! A command cut into the pieces that can be added or dropped alone.

use cuwhy_model::{NvccCommand, NvccOption};

use crate::Machine;
use crate::experiment::Call;

/// Experiments send outputs elsewhere and never run the program, so these make no difference.
const IGNORED: &[&str] = &["o", "odir", "keep-dir", "run", "run-args"];
/// Options of which the last one counts. A new value replaces the old in one step.
const SINGLE: &[&str] =
    &["", "ccbin", "arch", "code", "std", "O", "rdc", "x", "m", "cudart", "maxrregcount", "MF", "MT"];
const LISTS: &[&str] = &["I", "L", "l", "isystem", "include"];
const ALIASES: &[(&str, &str)] =
    &[("compile", "c"), ("debug", "g"), ("device-debug", "G"), ("device-c", "dc"), ("generate-line-info", "lineinfo")];

/// Equal for every spelling of the same option.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Key {
    name: String,
    value: String,
}

#[derive(Debug, Clone)]
pub struct Unit {
    /// One option; or two, for a flag and its value that are passed through apart.
    pub options: Vec<NvccOption>,
    pub key: Key,
    /// The indices of the written options that it came from.
    pub origins: Vec<usize>,
}

impl Unit {
    pub fn words(&self) -> Vec<String> {
        self.options.iter().flat_map(|option| option.words.iter().cloned()).collect()
    }

    pub fn is_ignored(&self) -> bool {
        IGNORED.contains(&self.key.name.as_str())
    }

    pub fn changes_the_job(&self) -> bool {
        self.key.name.is_empty() || self.options.iter().any(NvccOption::selects_job)
    }

    /// Whether the two give one setting different values.
    pub fn rivals(&self, other: &Self) -> bool {
        let macro_name = |unit: &Self| unit.key.value.split('=').next().map(str::to_owned);
        let name = self.key.name.as_str();
        let same_kind = || match name {
            "" => self.key.value.rsplit('.').next() == other.key.value.rsplit('.').next(),
            "D" => macro_name(self) == macro_name(other),
            _ => true,
        };
        name == other.key.name && (SINGLE.contains(&name) || name == "D") && same_kind()
    }
}

/// Opens option files, `-Xcompiler` lists and comma lists.
pub fn units(call: &Call, machine: &dyn Machine) -> Vec<Unit> {
    let mut units: Vec<Unit> = Vec::new();
    for (origin, written) in call.command.options.iter().enumerate() {
        let alone =
            Call { command: NvccCommand { options: vec![written.clone()], ..call.command.clone() }, ..call.clone() };
        for option in alone.with_files_opened(machine).command.options.iter().flat_map(pieces) {
            let key = key(&option, call, machine);
            let is_value = option.passes_through()
                && !key.value.starts_with('-')
                && !(machine.is_windows() && key.value.starts_with('/'));
            match units.last_mut().filter(|last| is_value && last.key.name == key.name) {
                Some(last) => {
                    last.key.value += &format!(",{}", key.value);
                    last.options.push(option);
                    last.origins.push(origin);
                }
                None => units.push(Unit { options: vec![option], key, origins: vec![origin] }),
            }
        }
    }
    units
}

fn pieces(option: &NvccOption) -> Vec<NvccOption> {
    let items = match option.parts() {
        _ if option.passes_through() => option.items(),
        (name, Some(list)) if LISTS.contains(&name) && !list.contains('"') => list.split(',').collect(),
        _ => Vec::new(),
    };
    if items.len() < 2 { vec![option.clone()] } else { items.into_iter().map(|item| option.with_value(item)).collect() }
}

fn key(option: &NvccOption, call: &Call, machine: &dyn Machine) -> Key {
    let (name, value) = option.parts();
    let name = ALIASES.iter().find(|(long, _)| *long == name).map_or(name, |(_, short)| short);
    let value = value.unwrap_or_default();
    let path = ["", "I", "L", "isystem"].contains(&name).then(|| machine.canonical(&call.locate(value))).flatten();
    Key { name: name.to_owned(), value: path.map_or_else(|| value.to_owned(), |path| path.to_string()) }
}

//! A change as environment variables, which reach a compiler through any build system.

use cuwhy_model::{
    AnyPath, BuildSystem, Change, CommandLine, NVCC_CCBIN_SINCE, NVCC_FLAGS_SINCE, NvccOption, Setting, ccbin_value,
    toolkit_variables,
};

use super::rewrite::is_setting;
use super::{Correction, Corrector, Reach, Wanted, edit};
use crate::build::project::Project;
use crate::experiment::{APPEND, Call, PREPEND};
use crate::lookup;

/// For a change of a variable, or of an option that stands in one of nvcc's own.
pub fn own_variables(corrector: &Corrector<'_, '_>, correction: &mut Correction, wanted: &Wanted) -> Option<Reach> {
    let machine = corrector.project.machine;
    let (old, new) = (&correction.call.command, &wanted.after.command);
    let differs = |name: &&str| correction.call.variable(machine, name) != wanted.after.variable(machine, name);
    let is_in_flags = old.options == new.options && [PREPEND, APPEND].iter().any(differs);
    if !is_in_flags && !matches!(wanted.change, Change::Variable { .. }) {
        return None;
    }
    for (name, value) in new.variables.iter().filter(|setting| !old.variables.contains(setting)) {
        correction.command.set(name, value.as_deref());
    }
    Some(Reach::Seen(wanted.after.clone()))
}

/// For a change of something that the user's arguments or variables spell out.
pub fn rewrite_settings(corrector: &Corrector<'_, '_>, correction: &mut Correction, wanted: &Wanted) -> Option<Reach> {
    let project = corrector.project;
    let before = correction.command.clone();
    for word in correction.command.words.iter_mut().skip(1) {
        let is_script = word.contains("nvcc ");
        if let Some(new) = wanted.rewritten_assignments(word).or_else(|| wanted.rewritten(word).filter(|_| is_script)) {
            *word = new;
        }
    }
    let names =
        project.machine.variables().iter().map(|(name, _)| name).chain(before.variables.iter().map(|(name, _)| name));
    for name in names.filter(|name| is_setting(name) && !name.starts_with("CUDA_PATH_V")) {
        let Some(value) = correction.variable(project, name) else { continue };
        if let Some(new) = wanted.rewritten(value).or_else(|| wanted.rewritten_assignments(value)) {
            correction.command.set(name, Some(&new));
            correction.lasting.push(format!("Change {name} where you set it"));
        }
    }
    if correction.command == before {
        return None;
    }
    if let Change::Nvcc(nvcc) = &wanted.change {
        choose_toolkit(project, correction, nvcc)?;
    }
    Some(Reach::Judged)
}

/// Sets the variable that the build system or the compiler has for such a change.
pub fn add_variables(corrector: &Corrector<'_, '_>, correction: &mut Correction, wanted: &Wanted) -> Option<Reach> {
    let (project, old) = (corrector.project, &wanted.before);
    if !old.is_nvcc() {
        return add_search_folder(project, correction, wanted);
    }
    let system = project.log.build_system;
    let own = system.map(|system| wanted.change.variables_of(system)).unwrap_or_default();
    let is_plain_option = wanted.change.cmake_entry().is_some_and(|entry| entry.adds);
    let words = match &wanted.change {
        Change::Nvcc(nvcc) => {
            let program = &old.command.program;
            let is_on_path = program.parent().is_none()
                || lookup::find(project.machine, "nvcc").is_some_and(|found| found.same_as(program));
            let is_looked_for = matches!(system, Some(BuildSystem::TorchExtension | BuildSystem::PipCmake));
            return (is_on_path || is_looked_for).then(|| choose_toolkit(project, correction, nvcc))?;
        }
        Change::HostCompiler(path) => return choose_compiler(corrector, correction, wanted, path, &own),
        Change::Architectures(_) | Change::AddOption(_)
            if !own.is_empty() && !is_plain_option && !lists_name_architectures(corrector, wanted) =>
        {
            own.iter().for_each(|setting| correction.set(project, setting));
            return Some(Reach::Judged);
        }
        Change::ReplaceOption { to, .. } if forwards(wanted, to) => {
            vec!["-forward-unknown-to-host-compiler".to_owned()]
        }
        // The variable reaches every call, and a link would then take its objects for source.
        Change::AddOption(_) if wanted.added.iter().any(|option| option.name() == "x") => return None,
        Change::CxxStandard(_) | Change::AddOption(_) => wanted.new_words(),
        // The last -arch wins, but each -gencode counts.
        Change::Architectures(_) if wanted.dropped.iter().all(|option| option.name() == "arch") => {
            Some(wanted.new_words()).filter(|words| words.len() == 1 || wanted.dropped.is_empty())?
        }
        _ => return None,
    };
    append(corrector, correction, wanted, &words)
}

/// Whether the project's CMakeLists.txt spells out an architecture that has to go.
fn lists_name_architectures(corrector: &Corrector<'_, '_>, wanted: &Wanted) -> bool {
    let lost = wanted.lost_architectures();
    let names_one =
        |text: &str| text.contains("CUDA_ARCHITECTURES") && lost.iter().any(|arch| text.contains(&arch.to_string()));
    corrector.project.log.build_system == Some(BuildSystem::PipCmake)
        && edit::project_lines(corrector).iter().any(|line| names_one(&line.text))
}

/// Source: "Environment Variables Affecting GCC". clang reads the same two.
fn add_search_folder(project: &Project<'_>, correction: &mut Correction, wanted: &Wanted) -> Option<Reach> {
    let (name, folder) = match (&wanted.change, &wanted.added[..]) {
        (Change::AddOption(_), [option]) if option.name() == "I" => ("CPATH", option.parts().1?),
        (Change::AddOption(_), [option]) if option.name() == "L" => ("LIBRARY_PATH", option.parts().1?),
        _ => return None,
    };
    let value = in_front_of(project, correction, name, &AnyPath::new(folder));
    Some(set(correction, name, &value))
}

/// `own` are the build system's variables for the compiler.
fn choose_compiler(
    corrector: &Corrector<'_, '_>,
    correction: &mut Correction,
    wanted: &Wanted,
    path: &AnyPath,
    own: &[Setting],
) -> Option<Reach> {
    let (project, old) = (corrector.project, &wanted.before);
    let ccbin = old.command.values("ccbin").last();
    if let Some(first) = own.first().filter(|_| !path.is_windows()) {
        // Without its variable, the cc crate passes `-ccbin=c++`.
        let is_passed_on = ccbin == Some(correction.variable(project, first.name).unwrap_or("c++"));
        own.iter().for_each(|setting| correction.set(project, setting));
        if is_passed_on || corrector.located.is_assumed {
            return Some(Reach::Judged);
        }
    }
    let version = corrector.diagnosis.tools(old).toolkit().and_then(|toolkit| toolkit.version);
    if ccbin.is_none() && version >= Some(NVCC_CCBIN_SINCE) {
        return Some(set(correction, "NVCC_CCBIN", &ccbin_value(path)));
    }
    append(corrector, correction, wanted, &["-ccbin".to_owned(), ccbin_value(path)]).or_else(|| {
        // Without -ccbin, nvcc takes the first gcc or cl.exe on PATH.
        let folder =
            path.parent().filter(|_| ccbin.is_none() && ["cl", "g++"].contains(&path.program_name().as_str()))?;
        let value = in_front_of(project, correction, "PATH", &folder);
        Some(set(correction, "PATH", &value))
    })
}

/// Build scripts look for nvcc on PATH and in several variables, which must then agree.
fn choose_toolkit(project: &Project<'_>, correction: &mut Correction, nvcc: &AnyPath) -> Option<Reach> {
    let path = in_front_of(project, correction, "PATH", &nvcc.parent()?);
    correction.command.set("PATH", Some(&path));
    let mut settings = toolkit_variables(nvcc);
    settings.retain(|setting| correction.variable(project, setting.name).is_some());
    settings
        .extend(project.log.build_system.iter().flat_map(|system| Change::Nvcc(nvcc.clone()).variables_of(*system)));
    settings.iter().for_each(|setting| correction.set(project, setting));
    Some(Reach::Judged)
}

/// Whether `to` only passes the dropped flags on to the host compiler, as nvcc can be told to do itself.
fn forwards(wanted: &Wanted, to: &[String]) -> bool {
    let is_host_flag =
        |option: &NvccOption| option.words.len() == 1 && option.text().starts_with('-') && option.name() != "Werror";
    NvccOption::group(to).iter().all(NvccOption::passes_through)
        && !to.is_empty()
        && wanted.dropped.iter().all(is_host_flag)
}

/// Adds `words` to NVCC_APPEND_FLAGS.
fn append(
    corrector: &Corrector<'_, '_>,
    correction: &mut Correction,
    wanted: &Wanted,
    words: &[String],
) -> Option<Reach> {
    let version = corrector.diagnosis.tools(&wanted.before).toolkit().and_then(|toolkit| toolkit.version);
    let is_ignored = version.is_some_and(|version| version < NVCC_FLAGS_SINCE);
    // nvcc would keep the quotes that a space needs.
    if is_ignored || words.is_empty() || words.iter().any(|word| word.contains(char::is_whitespace)) {
        return None;
    }
    let old = correction.call.variable(corrector.project.machine, APPEND).unwrap_or_default();
    let value = format!("{old} {}", words.join(" ")).trim_start().to_owned();
    if !wanted.dropped.is_empty() {
        // nvcc may reject an option's value, even one that a later option overrides.
        let mut plan = correction.call.clone();
        plan.command = plan.command.with_changes(&[Change::set(APPEND, &value), Change::add("--dryrun")]);
        let text = corrector.lab.run(&plan, "checking the flags").map(|trial| trial.text()).unwrap_or_default();
        let names_old =
            |line: &str| wanted.dropped.iter().any(|old| line.contains(old.parts().1.unwrap_or(&old.text())));
        if text.lines().any(|line| line.starts_with("nvcc fatal") && names_old(line)) {
            return None;
        }
    }
    Some(set(correction, APPEND, &value))
}

/// Sets a variable that the compiler itself reads.
fn set(correction: &mut Correction, name: &str, value: &str) -> Reach {
    correction.command.set(name, Some(value));
    let command = correction.call.command.clone().changed(&Change::set(name, value));
    Reach::Seen(Call { command, ..correction.call.clone() })
}

/// The list `name` with `folder` first. An empty entry would stand for the current folder.
fn in_front_of(project: &Project<'_>, correction: &Correction, name: &str, folder: &AnyPath) -> String {
    let separator = project.machine.os().list_separator();
    match correction.variable(project, name).filter(|old| !old.is_empty()) {
        None => folder.to_string(),
        old if old == project.machine.variable(name) => format!("{folder}{separator}{}", CommandLine::OLD_VALUE),
        Some(old) => format!("{folder}{separator}{old}"),
    }
}

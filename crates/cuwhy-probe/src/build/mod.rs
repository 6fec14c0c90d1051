//! Finds out by experiment why a build failed, and which change to the user's command cures it.
//!
//! `locate` finds each failed call and repeats it. In `inquiry`, the rules' fixes are tried on it as `correction`
//! would pass them to the compiler, and `verdict` says what that has shown. `parallel` goes on to the next call.

mod cargo;
mod cmake;
mod correction;
mod inquiry;
mod locate;
mod make;
mod mistakes;
mod parallel;
mod project;
mod recording;
mod torch;
mod verdict;

use cuwhy_model::{Finding, Shell, VerifiedOn};

use correction::Corrector;
use inquiry::Inquiry;
use locate::{Control, Search};
use parallel::Steps;
use project::Project;
pub use recording::Recording;

use crate::experiment::{Call, Diagnosis, Lab, Trial};

#[derive(Default)]
pub struct Investigation {
    pub findings: Vec<Finding>,
    /// `None` if the failure has no sign of CUDA, or no call was to be found.
    pub step: Option<FailedStep>,
}

pub struct FailedStep {
    pub call: Call,
    /// What was run to make it fail again, if it did.
    pub reproduced_on: Option<VerifiedOn>,
    pub stage: Option<String>,
    /// Whether a trivial kernel builds with the same flags.
    pub trivial_kernel_builds: Option<bool>,
}

/// `words` is the command that failed, and fixes are written for `shell`.
pub fn investigate(lab: &Lab<'_>, words: Vec<String>, recording: Recording, shell: Shell) -> Investigation {
    let project = &Project::new(lab.machine(), words, recording, shell);
    let diagnosis = &Diagnosis::new(lab, &project.log);
    let search = Search::new(project, lab, diagnosis);
    let Some((located, control)) = search.locate() else { return Investigation::default() };
    let corrector = Corrector::new(project, lab, diagnosis, &located, None);
    let inquiry = Inquiry { search: &search, located: &located, corrector: &corrector };
    let is_assumed = located.is_assumed;
    let mut step =
        FailedStep { call: located.call.clone(), reproduced_on: None, stage: None, trivial_kernel_builds: None };
    let mut all = Steps::new(&search);
    if let Control::Reproduced(failure) = &control {
        let outcome = inquiry.experiments(failure);
        step.reproduced_on = Some(located.on);
        step.stage.clone_from(&failure.trial.stage);
        step.trivial_kernel_builds = outcome.trivial.as_ref().filter(|_| step.call.is_nvcc()).map(Trial::passed);
        let verdict = inquiry.verdict(failure, outcome);
        all.record(located, verdict);
    } else {
        all.findings = inquiry.without_experiments(&control);
    }
    let mut findings = all.with_other_failures(&step.call);
    for check in findings.iter_mut().filter_map(|finding| finding.next_check.as_mut()) {
        if check.contains("`cuwhy build") {
            "make the build show its commands (`V=1`, `-v`), and run this again".clone_into(check);
        }
    }
    let is_known = !is_assumed && (step.reproduced_on.is_some() || !findings.is_empty());
    Investigation { findings, step: is_known.then_some(step) }
}

//! Tries the fixes that rules propose, and goes on to the next fault until the call passes.

use cuwhy_model::{Certainty, Change, Finding, Fix, NvccOption, VerifiedOn};

use super::{Call, Lab, Trial, Verdict};

/// nvcc names one bad flag at a time, and a line copied from gcc's may have many.
const MOST_FAULTS: usize = 10;
const MOST_TRIALS: usize = 40;

/// A call that was seen to fail.
#[derive(Debug, Clone)]
pub struct Failure {
    pub call: Call,
    pub trial: Trial,
    /// Ranked.
    pub findings: Vec<Finding>,
}

/// What the search needs to know of one failing build.
pub trait Case {
    /// The call that the build would make with `changes`.
    fn changed(&self, changes: &[Change]) -> Call;

    fn diagnose(&self, call: &Call, trial: &Trial) -> Vec<Finding>;

    /// What else to try once the rules' safe fixes have failed.
    fn guesses(&self, failure: &Failure) -> Vec<Fix>;
}

/// One fault, and the fix that got past it.
#[derive(Debug, Clone)]
pub struct Step {
    pub finding: Finding,
    pub fix: Fix,
}

#[derive(Debug, Default)]
pub struct Repair {
    /// In the order in which they came to light. Empty if nothing helped.
    pub steps: Vec<Step>,
    /// How the call still fails after each of the steps. Empty if it passes after the last.
    pub left: Vec<Failure>,
    /// The fixes after which the call still failed, in the same way or another.
    pub failed: Vec<Fix>,
}

impl Repair {
    pub fn passes(&self) -> bool {
        !self.steps.is_empty() && self.left.is_empty()
    }

    pub fn changes(&self) -> Vec<Change> {
        changes_of(&self.steps)
    }
}

impl Step {
    /// The finding, with its fix verified and in front.
    pub fn proven(self, on: VerifiedOn) -> Finding {
        let Self { mut finding, fix } = self;
        if finding.cause != "unknown" && (finding.is_firm() || Change::are_telling(&fix.changes)) {
            (finding.certainty, finding.next_check) = (Certainty::Proven, None);
        }
        finding.fixes.retain(|other| *other != fix);
        finding.fixes.insert(0, fix.verified(on));
        finding
    }

    /// The options that the fix writes, and that the user did not.
    fn new_options(&self) -> Vec<String> {
        let new = |change: &Change| {
            let (old, words) = match change {
                Change::ReplaceOption { from, to } => (from.as_str(), &to[..]),
                Change::AddOption(words) => ("", &words[..]),
                _ => ("", &[][..]),
            };
            NvccOption::group(words).iter().map(NvccOption::text).filter(|new| !old.contains(new)).collect::<Vec<_>>()
        };
        self.fix.changes.iter().flat_map(new).collect()
    }

    /// Whether `later` takes back or rewrites what this step wrote. Its summary would then be false.
    fn is_undone_by(&self, later: &Fix) -> bool {
        let new = self.new_options();
        later.changes.iter().any(|change| {
            matches!(change, Change::RemoveOption(old) | Change::ReplaceOption { from: old, .. } if new.contains(old))
        })
    }

    /// Whether the failure after this step is about the option that it rewrote, and so is not another fault of the user's.
    fn has_caused(&self, next: &Failure) -> bool {
        let error = next.trial.signature();
        let is_quoted = |option: &String| error.split([' ', '\'', '‘', '’']).any(|word| word == option);
        let is_refused = |change: &Change| match change {
            Change::ReplaceOption { from, .. } => is_quoted(from) || self.new_options().iter().any(is_quoted),
            _ => false,
        };
        self.fix.changes.iter().any(is_refused)
            || next.findings.iter().take(1).flat_map(|first| &first.fixes).any(|fix| self.is_undone_by(fix))
    }
}

fn changes_of(steps: &[Step]) -> Vec<Change> {
    steps.iter().flat_map(|step| step.fix.changes.iter().cloned()).collect()
}

/// Searches depth first, safe fixes before risky ones, until the call passes or the lab's time is up.
pub fn repair(lab: &Lab<'_>, case: &dyn Case, failure: &Failure) -> Repair {
    let mut search = Search { lab, case, tried: vec![failure.call.clone()], best: Repair::default() };
    if let Some(steps) = search.after(failure, &[], &[]) {
        search.best.steps = search.without_needless(steps);
        search.best.left.clear();
    }
    search.best
}

/// The fixes for one failure, in the order in which they are tried.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    Safe,
    Guessed,
    Risky,
}

struct Search<'a> {
    lab: &'a Lab<'a>,
    case: &'a dyn Case,
    tried: Vec<Call>,
    /// The first path that got past a fault.
    best: Repair,
}

impl Search<'_> {
    /// The steps with which the call passes. `earlier` are the errors that `done` got past.
    fn after(&mut self, failure: &Failure, done: &[Step], earlier: &[String]) -> Option<Vec<Step>> {
        let seen = [earlier, &[failure.trial.signature()]].concat();
        let mut dead_ends = Vec::new();
        for round in [Round::Safe, Round::Guessed, Round::Risky] {
            for step in self.proposals(failure, round) {
                if done.iter().any(|earlier| earlier.is_undone_by(&step.fix)) {
                    continue;
                }
                let steps = [done, std::slice::from_ref(&step)].concat();
                let Some((call, trial)) = self.attempt(&steps) else { continue };
                if trial.passed() {
                    return Some(steps);
                }
                self.best.failed.push(step.fix.clone());
                let error = trial.signature();
                if seen.contains(&error) {
                    continue;
                }
                // Two fixes lead to the same next fault, so a third would too.
                if dead_ends.contains(&error) {
                    return None;
                }
                let next = Failure { findings: self.case.diagnose(&call, &trial), call, trial };
                if step.has_caused(&next) {
                    continue;
                }
                if let Some(steps) = self.go_on(&next, steps, &seen) {
                    return Some(steps);
                }
                dead_ends.push(error);
            }
        }
        None
    }

    fn proposals(&self, failure: &Failure, round: Round) -> Vec<Step> {
        let step = |finding: &Finding, fix: Fix| Step { finding: finding.clone(), fix };
        if round == Round::Guessed {
            let Some(first) = failure.findings.first() else { return Vec::new() };
            return self.case.guesses(failure).into_iter().map(|fix| step(first, fix)).collect();
        }
        let is_due = |fix: &&Fix| !fix.changes.is_empty() && fix.risk.is_some() == (round == Round::Risky);
        let mut steps = Vec::new();
        for finding in failure.findings.iter().filter(|finding| finding.is_error()) {
            steps.extend(finding.fixes.iter().filter(is_due).map(|fix| step(finding, fix.clone())));
        }
        steps
    }

    fn go_on(&mut self, next: &Failure, steps: Vec<Step>, seen: &[String]) -> Option<Vec<Step>> {
        let extends_best = steps.len() > self.best.steps.len() && changes_of(&steps).starts_with(&self.best.changes());
        if extends_best {
            self.best.steps.clone_from(&steps);
            self.best.left.push(next.clone());
        }
        (steps.len() < MOST_FAULTS).then(|| self.after(next, &steps, seen)).flatten()
    }

    /// `None` if that call needs a program that is not installed, was tried before, may not be run, or ran out of time.
    fn attempt(&mut self, steps: &[Step]) -> Option<(Call, Trial)> {
        let call = self.case.changed(&changes_of(steps));
        if !changes_of(steps).iter().all(|change| self.lab.has_program_for(change))
            || self.tried.contains(&call)
            || self.tried.len() > MOST_TRIALS
        {
            return None;
        }
        self.tried.push(call.clone());
        let trial = self.lab.run(&call, &format!("trying: {}", steps.last()?.fix.summary)).ok()?;
        (trial.verdict != Verdict::OutOfTime).then_some((call, trial))
    }

    /// A later change of toolkit or compiler may also cure an earlier fault, whose own fix then goes.
    fn without_needless(&mut self, mut steps: Vec<Step>) -> Vec<Step> {
        let swaps = |step: &Step| step.fix.changes.iter().any(Change::swaps_a_tool);
        let Some(last) = steps.iter().rposition(swaps).filter(|last| *last > 0) else { return steps };
        for index in (0..last).rev() {
            let mut fewer = steps.clone();
            fewer[index].fix.changes.clear();
            let is_same = self.case.changed(&changes_of(&fewer)) == self.case.changed(&changes_of(&steps));
            if is_same || self.attempt(&fewer).is_some_and(|(_, trial)| trial.passed()) {
                fewer[index].fix = Fix { changes: Vec::new(), ..steps[last].fix.clone() };
                steps = fewer;
            }
        }
        steps
    }
}

//! The experiments on one failed call.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use cuwhy_model::{Change, Finding, Fix, VerifiedOn};

use super::correction::Corrector;
use super::locate::{Located, Search};
use crate::experiment::{Call, Case, Failure, Repair, Trial, guesses, repair};

pub struct Inquiry<'a, 'm> {
    pub search: &'a Search<'a, 'm>,
    pub located: &'a Located<'m>,
    pub corrector: &'a Corrector<'a, 'm>,
}

pub struct Outcome {
    /// How a trivial source fared with the same flags, if there was time.
    pub trivial: Option<Trial>,
    pub repair: Repair,
    /// What the repair was tried on.
    pub on: VerifiedOn,
}

/// The inquiry, on the user's source or on a stand-in.
struct Subject<'a, 'm>(&'a Inquiry<'a, 'm>, VerifiedOn);

impl Inquiry<'_, '_> {
    /// A source may take longer to compile than the whole budget. So if the search on it drags on, the same search
    /// starts on a trivial kernel, whose answer serves when the first has none.
    pub fn experiments(&self, failure: &Failure) -> Outcome {
        let (lab, on) = (self.search.lab, self.located.on);
        let repaired = |on, failure: &Failure| repair(lab, &Subject(self, on), failure);
        if on == VerifiedOn::StandIn {
            return Outcome { trivial: Some(failure.trial.clone()), repair: repaired(on, failure), on };
        }
        let (searching, searched) = mpsc::channel::<()>();
        let on_stand_in = move || {
            let call = lab.stand_in(&failure.call);
            let trial = lab.run(&call, "compiling a trivial kernel with the same flags").ok();
            let trial = trial.filter(|trial| trial.passed() || trial.failed())?;
            let drags_on = || searched.recv_timeout(lab.time_left() / 4) == Err(RecvTimeoutError::Timeout);
            let found = (trial.failed() && drags_on()).then(|| {
                let findings = self.search.diagnosis.of_trial(&call, &trial);
                repaired(VerifiedOn::StandIn, &Failure { findings, call, trial: trial.clone() })
            });
            Some((trial, found))
        };
        thread::scope(|scope| {
            let helper = scope.spawn(on_stand_in);
            let repair = repaired(on, failure);
            drop(searching);
            let (trivial, small) = helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).unzip();
            match small.flatten().filter(|small| small.passes() && !repair.passes() && lab.time_left().is_zero()) {
                Some(small) => Outcome { trivial, repair: small, on: VerifiedOn::StandIn },
                None => Outcome { trivial, repair, on },
            }
        })
    }
}

impl Case for Subject<'_, '_> {
    fn changed(&self, changes: &[Change]) -> Call {
        let Self(inquiry, on) = self;
        let call = inquiry.corrector.apply(changes).call;
        if *on == VerifiedOn::StandIn { inquiry.search.lab.stand_in(&call) } else { call }
    }

    fn diagnose(&self, call: &Call, trial: &Trial) -> Vec<Finding> {
        self.0.search.diagnosis.of_trial(call, trial)
    }

    fn guesses(&self, failure: &Failure) -> Vec<Fix> {
        let search = self.0.search;
        guesses(search.lab, failure, &search.diagnosis.tools(&failure.call))
    }
}

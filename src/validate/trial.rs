//! Replays one witness natively: without its failures, with them, and again.

use anyhow::Result;

use super::Validator;
use super::verdict::{Attempt, Reproduction};
use crate::finding::{Candidate, Entry, InjectedFailure, Witness};
use crate::replay::{Bundle, Log, Recipe, ReplayError, Scenario, Signature, find_call};
use crate::witness::{Driver, Sequence};

/// Where a witness came from.
#[derive(Clone, Copy)]
pub(super) struct Origin<'s> {
    /// The sequence that it is a run of; `None` for a program.
    pub(super) sequence: Option<&'s Sequence>,
    /// The executor saw the fault on it.
    pub(super) is_executed: bool,
}

impl Validator<'_> {
    /// Fails only if nothing can be run at all.
    pub(super) fn trial(&self, candidate: &Candidate, witness: &Witness, origin: Origin) -> Result<Attempt> {
        match self.reproduce(candidate, witness.clone(), origin) {
            Ok(reproduction) => Ok(Attempt::Reproduced(Box::new(reproduction))),
            Err(ReplayError::Unfit(why)) => Ok(Attempt::Rejected(why)),
            Err(error) => Err(error.into()),
        }
    }

    fn reproduce(
        &self,
        candidate: &Candidate,
        mut witness: Witness,
        origin: Origin,
    ) -> Result<Reproduction, ReplayError> {
        let driver = self.driver_for(&witness);
        let recipe = self.planner.recipe(&witness, driver.as_ref(), candidate.kind);
        let mut scenario = Scenario::new(&witness, candidate.kind);
        witness.failures = self.name_failures(candidate, &witness.failures, &recipe, &mut scenario)?;

        let log = self.workshop.run(&recipe, &scenario)?;
        let fault = self.fault_of(candidate, &log).map_err(ReplayError::Unfit)?;
        self.check_evidence(candidate, &witness, &recipe, fault, origin).map_err(ReplayError::Unfit)?;
        let doubts = match origin.sequence.zip(driver.as_ref()) {
            Some((sequence, driver)) => self.client_doubts(candidate, &witness, sequence, driver, &log, fault),
            None => Ok(self.program_doubts(&witness)),
        };
        let doubts = doubts.map_err(ReplayError::Unfit)?;
        if self.fault_of(candidate, &self.workshop.run(&recipe, &scenario)?).is_err() {
            return Err(ReplayError::Unfit("the fault happened natively once, but not on a rerun".into()));
        }

        let frame = self.frame_at(&candidate.place, &fault.stack).expect("the fault is at that place");
        let signature = Signature { title: fault.title.clone(), symbol: frame.symbol.clone() };
        Ok(Reproduction { witness, bundle: Bundle::new(recipe, scenario, signature), log, doubts })
    }

    /// Adds `failures` to `scenario`, earliest first, and gives those that the fault needs.
    ///
    /// Each is found in the trace of a run with the earlier ones. So the first of those runs is also the control,
    /// which has no failure and must not fault there.
    fn name_failures(
        &self,
        candidate: &Candidate,
        failures: &[InjectedFailure],
        recipe: &Recipe,
        scenario: &mut Scenario,
    ) -> Result<Vec<InjectedFailure>, ReplayError> {
        let (mut pending, mut needed) = (failures.to_vec(), Vec::new());
        while !pending.is_empty() {
            let log: Log = self.workshop.run(recipe, &Scenario { traces: true, ..scenario.clone() })?;
            if self.fault_of(candidate, &log).is_ok() {
                break;
            }
            let found = (0..pending.len()).filter_map(|at| Some((find_call(self.program, &log, &pending[at])?, at)));
            let Some((call, at)) = found.min() else {
                let missed = self.describe_failure(&pending[0]);
                return Err(ReplayError::Unfit(format!("the native run did not get to {missed}")));
            };
            scenario.failures.push(log.calls[call].name.clone());
            needed.push(pending.remove(at));
        }
        Ok(needed)
    }

    pub(super) fn driver_for(&self, witness: &Witness) -> Option<Driver> {
        match &witness.entry {
            Entry::Client(client) => Some(self.api.driver(client, None)),
            Entry::Main { .. } => None,
        }
    }

    pub(super) fn describe_failure(&self, failure: &InjectedFailure) -> String {
        let loc = self.program.inst(failure.site).loc;
        let which =
            if failure.occurrence > 1 { format!(" (call {} there)", failure.occurrence) } else { String::new() };
        format!("{} at {}:{}{which}", failure.function, self.program.files[loc.file].name, loc.line)
    }
}

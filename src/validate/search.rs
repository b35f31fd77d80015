//! The route of `--search`: libFuzzer from the entries of the open cases, one campaign an entry.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Validator;
use super::routes::{Attempts, Case, group_by};
use super::trial::Origin;
use super::verdict::Attempt;
use crate::finding::{Argument, Entry, Kind, Witness};
use crate::replay::{Campaign, Log, ReplayError, Scenario};
use crate::witness::Sequence;

/// The kinds that crash the build that is fuzzed.
const KINDS: [Kind; 7] = [
    Kind::NullDereference,
    Kind::UseAfterFree,
    Kind::DoubleFree,
    Kind::InvalidFree,
    Kind::DivisionByZero,
    Kind::OutOfBounds,
    Kind::AssertionFailure,
];
const SHORTEST_CAMPAIGN: Duration = Duration::from_secs(5);
/// How many of a campaign's crashes are replayed, and the executor's steps for telling them apart.
const CRASHES: usize = 16;
const STEPS: u64 = 1_000_000;

/// An entry to fuzz: a run of it, and its sequence unless it is a program.
type Target = (Witness, Option<Sequence>);

impl Validator<'_> {
    /// Shares `time` on each core among the entries with the most open cases. A program starts from its first of `runs`
    /// that has data to vary.
    pub(super) fn search(&self, cases: &[(usize, &Case)], runs: &[Witness], time: Duration) -> Result<Attempts> {
        let target = |case: &Case| {
            let Some(&function) = case.entries.mains.iter().find(|&&main| self.program.is_subject(main)) else {
                return case.entries.sequences.first().map(|sequence| (sequence.seed.clone(), Some(sequence.clone())));
            };
            let on_file = || Witness::new(Entry::Main { function, arguments: vec![Sequence::HARMLESS_TEXT.into()] });
            let has_data = |run: &&Witness| run.starts_at(function) && !(run.files.is_empty() && run.stdin.is_empty());
            Some((runs.iter().find(has_data).cloned().unwrap_or_else(on_file), None))
        };
        let mut groups = group_by(cases, |case| target(case).filter(|_| KINDS.contains(&case.candidate.kind)));
        groups.sort_by_key(|(_, group)| Reverse(group.len()));
        let cores = rayon::current_num_threads();
        groups.truncate(cores * (time.as_secs() / SHORTEST_CAMPAIGN.as_secs()).max(1) as usize);
        let share = time / groups.len().div_ceil(cores).max(1) as u32;
        let campaigns = groups.par_iter().with_max_len(1).map(|(target, group)| self.campaign(target, group, share));
        Ok(campaigns.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn campaign(&self, (run, sequence): &Target, group: &[(usize, &Case)], time: Duration) -> Result<Attempts> {
        let input = run.files.keys().next().map_or(Sequence::HARMLESS_TEXT, String::as_str);
        let (driver, data) = match &run.entry {
            Entry::Client(client) => {
                let data = self.api.data_argument(client);
                (Some(self.api.driver(client, data)), data)
            }
            Entry::Main { .. } => (None, None),
        };
        let kind = Kind::OutOfBounds;
        let (recipe, scenario) = (self.planner.recipe(run, driver.as_ref(), kind), Scenario::new(run, kind));
        let seeds = run.files.values().chain([&run.stdin]).chain(&self.samples).cloned().collect();
        let crashes = match self.workshop.fuzz(Campaign { recipe, scenario, input, seeds, time }) {
            Err(ReplayError::Unfit(why)) => {
                return Ok(group
                    .iter()
                    .map(|&(at, _)| (at, Attempt::Searched(format!("the search did not start: {why}"))))
                    .collect());
            }
            crashes => crashes?,
        };

        let mut seen = FxHashSet::default();
        let is_new = |witness: &Witness| {
            self.executor.run(witness, STEPS).faults.pop().is_none_or(|fault| seen.insert((fault.kind, fault.stack)))
        };
        let witnesses: Vec<_> =
            crashes.into_iter().map(|bytes| fed(run, input, data, bytes)).filter(is_new).take(CRASHES).collect();
        let mut attempts = Attempts::new();
        for witness in &witnesses {
            let Ok(log) = self.run_plainly(witness) else { continue };
            for &(at, case) in group.iter().filter(|(_, case)| self.fault_of(&case.candidate, &log).is_ok()) {
                if !attempts.iter().any(|(other, attempt)| *other == at && attempt.is_proof()) {
                    let origin = Origin { sequence: sequence.as_ref(), is_executed: false };
                    attempts.push((at, self.trial(&case.candidate, witness, origin)?));
                }
            }
        }
        let note = || Attempt::Searched(format!("after a search of {} s", time.as_secs()));
        attempts.extend(group.iter().map(|&(at, _)| (at, note())));
        Ok(attempts)
    }

    /// One native run, on a build whose runtime also reports a failed assertion.
    fn run_plainly(&self, witness: &Witness) -> Result<Log, ReplayError> {
        let kind = Kind::AssertionFailure;
        let recipe = self.planner.recipe(witness, self.driver_for(witness).as_ref(), kind);
        self.workshop.run(&recipe, &Scenario::new(witness, kind))
    }
}

/// `run` with `bytes` wherever the campaign put them.
fn fed(run: &Witness, input: &str, data: Option<(usize, usize)>, bytes: Vec<u8>) -> Witness {
    let mut witness = run.clone();
    if let (Entry::Client(client), Some((action, at))) = (&mut witness.entry, data) {
        match &mut client.actions[action].arguments[at] {
            Argument::Text(text) => *text = bytes.into_iter().take_while(|&byte| byte != 0).collect(),
            buffer => *buffer = Argument::Bytes(bytes),
        }
    } else {
        witness.files.insert(input.to_owned(), bytes.clone());
        witness.stdin = bytes;
    }
    witness
}

//! Explores entries and replays the runs that this finds, the most promising first, as far as the budget goes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

use super::Validator;
use super::routes::{Attempts, Case, guarded};
use super::trial::Origin;
use super::verdict::Attempt;
use crate::exec::{Exploration, Outcome, Plan};
use crate::finding::{Candidate, Kind, Witness};
use crate::witness::Sequence;

/// However little is left, this many entries are explored at once, to keep the threads busy.
const LEAST_WAVE: usize = 8;
/// When entries ask for more than there is, the largest get less, but no less than this.
const THINNEST: u64 = 8_000_000;

const NO_EXECUTION: &str = "the project's budget for execution went to likelier candidates";
const NO_REPLAY: &str =
    "it faults in the interpreter, but the project's budget for native builds went to likelier candidates";

/// The executor's work for one entry.
pub(super) struct Allowance {
    pub(super) start: u64,
    pub(super) for_candidate: u64,
    pub(super) for_guess: u64,
    pub(super) most: u64,
    /// All entries of one step get at most this percentage of what the project has left.
    pub(super) percent: u64,
    /// How many times that may be granted, since most explorations end early.
    pub(super) overbooking: u64,
}

/// An entry, and the cases that are looked for from it, each with its position.
pub(super) struct Quest<'c> {
    pub(super) seeds: Vec<Witness>,
    /// `None` for a program.
    pub(super) sequence: Option<Sequence>,
    pub(super) cases: Vec<(usize, &'c Case)>,
}

impl<'c> Quest<'c> {
    pub(super) fn of_sequence((sequence, cases): (Sequence, Vec<(usize, &'c Case)>)) -> Quest<'c> {
        Quest { seeds: vec![sequence.seed.clone()], sequence: Some(sequence), cases }
    }

    fn firm_cases(&self) -> usize {
        self.cases.iter().filter(|(_, case)| case.candidate.guess.is_none()).count()
    }

    fn asks(&self, allowance: &Allowance) -> u64 {
        let (firm, all) = (self.firm_cases() as u64, self.cases.len() as u64);
        allowance.most.min(allowance.start + firm * allowance.for_candidate + (all - firm) * allowance.for_guess)
    }
}

/// An exploration, or why there was none.
pub(super) type Explored = Result<Exploration, String>;

impl Validator<'_> {
    /// One result for each quest. Most end early, so they go in waves, each of which gets what the last left over.
    pub(super) fn explore(&self, quests: &[Quest], allowance: &Allowance) -> Vec<Explored> {
        let mut left = self.ledger().effort.execution.left() / 100 * allowance.percent;
        let asks: Vec<u64> = quests.iter().map(|quest| quest.asks(allowance)).collect();
        let level = fair_level(asks.clone(), allowance.overbooking * left);
        let grant = |at: usize| asks[at].min(level.max(THINNEST));
        let mut order: Vec<usize> = (0..quests.len()).collect();
        order.sort_by_key(|&at| Reverse((quests[at].firm_cases(), quests[at].cases.len())));

        let (mut results, mut waiting) = (vec![Err(NO_EXECUTION.to_owned()); quests.len()], &order[..]);
        while left > 0 && !waiting.is_empty() {
            let totals = waiting.iter().scan(0, |total, &at| {
                *total += grant(at);
                Some(*total)
            });
            let size = totals.take_while(|&total| total <= left).count().max(LEAST_WAVE).min(waiting.len());
            let wave = waiting.split_off(..size).expect("so many are waiting");
            let explore = |&at: &usize| (at, self.explore_one(&quests[at], grant(at)));
            for (at, explored) in wave.par_iter().with_max_len(1).map(explore).collect::<Vec<_>>() {
                let (work, runs) = explored.as_ref().map_or((grant(at), 0), |it| (it.work, it.runs));
                let effort = &mut self.ledger().effort;
                effort.execution.spent += work;
                effort.explorations += 1;
                effort.runs += runs;
                (left, results[at]) = (left.saturating_sub(work), explored);
            }
        }
        self.ledger().effort.cut.explorations += waiting.len();
        results
    }

    fn explore_one(&self, quest: &Quest, budget: u64) -> Explored {
        let candidates: Vec<&Candidate> = quest.cases.iter().map(|(_, case)| &case.candidate).collect();
        let variations = quest.sequence.iter().flat_map(|sequence| self.api.variations(sequence));
        let seeds: Vec<_> = quest.seeds.iter().cloned().chain(variations).collect();
        let plan = Plan { seeds: &seeds, samples: &self.samples, candidates: &candidates, budget };
        guarded(|| self.executor.explore(plan))
    }

    /// Gives each case an attempt for each of its quests, until one confirms it.
    pub(super) fn follow_up(&self, quests: &[Quest], explored: &[Explored]) -> Result<Attempts> {
        let (mut attempts, mut found) = (Attempts::new(), BTreeMap::<usize, Vec<Run>>::new());
        for (quest, explored) in quests.iter().zip(explored) {
            let sequence = quest.sequence.as_ref();
            for (index, &(at, case)) in quest.cases.iter().enumerate() {
                let attempt = match explored.as_ref().map(|it| &it.outcomes[index]) {
                    Ok(Outcome::Reached(witness)) => {
                        found.entry(at).or_default().push(Run { candidate: &case.candidate, witness, sequence });
                        continue;
                    }
                    Ok(Outcome::Unchecked(_)) => Attempt::Rejected(
                        "it takes an argument that the library never checks, which is a broken precondition".into(),
                    ),
                    Ok(Outcome::Impossible(why)) => Attempt::Impossible(why.clone()),
                    Ok(Outcome::Missed(miss)) => Attempt::Missed(miss.clone()),
                    Err(why) => Attempt::Stopped(why.clone()),
                };
                attempts.push((at, attempt));
            }
        }
        for runs in found.values_mut() {
            runs.sort_by_key(|run| (!self.program_doubts(run.witness).is_empty(), run.witness.failures.len()));
        }
        while !found.is_empty() {
            let (cases, runs): (Vec<usize>, Vec<Run>) =
                found.iter_mut().map(|(&at, runs)| (at, runs.remove(0))).unzip();
            for (at, attempt) in cases.into_iter().zip(self.replay_all(&runs)?) {
                if attempt.is_proof() || found[&at].is_empty() {
                    found.remove(&at);
                }
                attempts.push((at, attempt));
            }
        }
        Ok(attempts)
    }

    /// One attempt for each run. Those that come first have the first claim on the budget.
    pub(super) fn replay_all(&self, runs: &[Run]) -> Result<Vec<Attempt>> {
        let recipe = |witness, kind: Kind| self.planner.recipe(witness, self.driver_for(witness).as_ref(), kind);
        let recipes: Vec<_> = runs.par_iter().map(|run| guarded(|| recipe(run.witness, run.candidate.kind))).collect();
        let pay = |recipe| self.ledger().pay_for_replay(recipe).then_some(()).ok_or(NO_REPLAY.to_owned());
        let payments: Vec<_> = recipes.into_iter().map(|recipe| recipe.and_then(pay)).collect();
        let replay = |(&Run { candidate, witness, sequence }, payment): (&Run, Result<(), String>)| {
            let trial = || self.trial(candidate, witness, Origin { sequence, is_executed: true });
            payment.and_then(|()| guarded(trial)).unwrap_or_else(|why| Ok(Attempt::Rejected(why)))
        };
        runs.par_iter().zip(payments).map(replay).collect()
    }
}

/// The most that any one of `asks` may get, if all together get at most `total`.
fn fair_level(mut asks: Vec<u64>, mut total: u64) -> u64 {
    asks.sort_unstable_by_key(|&ask| Reverse(ask));
    while let Some(least) = asks.pop() {
        let share = total / (asks.len() as u64 + 1);
        if least > share {
            return share;
        }
        total -= least;
    }
    u64::MAX
}

/// A run on which the executor saw a candidate's fault.
pub(super) struct Run<'r> {
    pub(super) candidate: &'r Candidate,
    pub(super) witness: &'r Witness,
    /// `None` for a program's.
    pub(super) sequence: Option<&'r Sequence>,
}

#[cfg(test)]
mod tests {
    use super::fair_level;

    #[test]
    fn small_asks_are_met_and_large_ones_share_the_rest() {
        assert_eq!(fair_level(vec![100, 10, 70], 90), 40);
        assert_eq!(fair_level(vec![100, 10, 70], 180), u64::MAX);
    }
}

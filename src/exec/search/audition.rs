//! Tries the project's sample files wherever a run reads data, and goes on from those that get far.
//!
//! A valid file is past every magic number and checksum at once. Nothing says which files an entry takes, or by which
//! argument, so each is tried in the place of the bytes that a run was seen to test.

use std::cmp::Reverse;
use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::Search;
use super::frontier::Pick;
use crate::exec::context::Context;
use crate::exec::input::{Input, Source, SourceId, Unknown};
use crate::exec::outcome::End;
use crate::exec::path::{Change, Fork, Way};
use crate::finding::Witness;

/// How many places are tried, and how many samples are kept from each.
const PLACES: usize = 6;
const KEPT: usize = 3;
/// The smallest come first, so the search for them ends when this many have been accepted.
const ACCEPTED: usize = 10;
/// Each step of an audition may take half of what is left of one part in this many of the budget.
const SHARE: u64 = 4;
/// Cheaper runs than this count as alike.
const LEAST_WORK: u64 = 20_000;

#[derive(Default)]
pub(super) struct Auditions {
    /// Each source with the first place that tested it.
    places: Vec<(SourceId, Context)>,
    /// The runs that got to places which have not had their turn.
    waiting: VecDeque<(SourceId, Input)>,
    work: u64,
    /// The run on the sample that opened up the most code, and how much that was.
    pub best: Option<Witness>,
    best_gain: usize,
}

/// How one sample did.
struct Trial {
    input: Input,
    /// How many new blocks it entered.
    gain: usize,
    work: u64,
}

impl Search<'_> {
    /// Notes the files and buffers that the last run tested in a new place.
    pub(super) fn note_readers(&mut self) {
        if self.plan.samples.is_empty() || self.auditions.places.len() >= PLACES {
            return;
        }
        let mut tested: Vec<(SourceId, Context)> = Vec::new();
        let Search { machine, .. } = self;
        for fork in machine.record.path.forks.iter().filter(|fork| fork.failures == 0) {
            if let Change::Branch(condition) = fork.change
                && let Some(var) = machine.symbols.sole_variable(condition)
                && let Unknown::Length(source) | Unknown::Byte(source, _) = machine.symbols.unknown(var)
                && tested.iter().all(|place| place.0 != source)
            {
                tested.push((source, fork.context));
            }
        }
        for place in tested {
            if self.takes_data(place.0) && !self.auditions.places.contains(&place) {
                let mut input = self.machine.input.clone();
                input.failures.clear();
                self.auditions.places.push(place);
                self.auditions.waiting.push_back((place.0, input));
            }
        }
    }

    fn takes_data(&self, source: SourceId) -> bool {
        let is_from_invoker =
            matches!(self.machine.symbols.sources.get(source), Source::Argument(_) | Source::Variable(_));
        !is_from_invoker && self.has_variable_length(source)
    }

    /// Tries the samples in the next place that is waiting, if there is one.
    pub(super) fn audition(&mut self) -> bool {
        let Some((source, input)) = self.auditions.waiting.pop_front() else { return false };
        let (start, usual_limit) = (self.work(), self.step_limit);
        let allowance = (self.plan.budget / SHARE).saturating_sub(self.auditions.work) / 2;
        self.step_limit = usual_limit.max(allowance / 3);
        let mut trials = self.try_samples(source, &input, start + allowance);
        trials.sort_by_key(|trial| Reverse(trial.merit()));

        let (mut longest, least_merit) = (0, trials.first().map_or(0, Trial::merit) / 2);
        for Trial { input, gain, .. } in trials.into_iter().take_while(|it| it.merit() >= least_merit).take(KEPT) {
            self.run(input);
            if self.coverage.would_grow(&self.machine) {
                if longest == 0 && gain > self.auditions.best_gain {
                    (self.auditions.best, self.auditions.best_gain) = (Some(self.machine.witness(self.entry)), gain);
                }
                longest = longest.max(self.machine.record.steps);
                self.learn();
                self.aim_at_sinks(self.work() + allowance / 2);
            }
        }
        self.step_limit = usual_limit.max(2 * longest);
        self.auditions.work += self.work() - start;
        true
    }

    /// Tries at once to make the last run fault at each sink that it passed, deepest first. The frontier has by now
    /// lost faith in those sinks, from inputs that were too poor.
    fn aim_at_sinks(&mut self, deadline: u64) {
        let Some(trace) = self.frontier.last_trace() else { return };
        let mut sinks = FxHashSet::default();
        let is_at_sink = |fork: &&Fork| matches!(fork.change, Change::Fault { .. }) && fork.way == Way::Unknown;
        let forks = self.machine.record.path.forks.iter().filter(is_at_sink);
        let forks: Vec<Fork> = forks.filter(|fork| sinks.insert(fork.context)).cloned().collect();
        for fork in forks.into_iter().rev() {
            if self.work() < deadline {
                self.take(&Pick { fork, trace: trace.clone(), tries: 0 });
            }
        }
    }

    /// The samples that lead to new code as `source` in `input`, of those that there is time for.
    fn try_samples(&mut self, source: SourceId, input: &Input, deadline: u64) -> Vec<Trial> {
        let is_text = self.machine.symbols.sources.get(source).is_text();
        let mut trials = Vec::new();
        for sample in self.plan.samples.iter().filter(|sample| !(is_text && sample.contains(&0))) {
            let before = self.work();
            if before >= deadline || trials.len() == ACCEPTED {
                break;
            }
            let mut input = input.clone();
            input.set_bytes(source, sample);
            self.run_plainly(input.clone());
            let record = &self.machine.record;
            let gain = record.blocks.iter().filter(|&&block| !self.coverage.has(block)).count();
            if gain > 0 && !matches!(record.end, Some(End::Stopped(_))) {
                trials.push(Trial { input, gain, work: self.work() - before });
            }
        }
        trials
    }
}

impl Trial {
    /// Every later run that descends from it costs as much, so a small file beats a somewhat richer one.
    fn merit(&self) -> u64 {
        1000 * self.gain as u64 / self.work.max(LEAST_WORK).isqrt()
    }
}

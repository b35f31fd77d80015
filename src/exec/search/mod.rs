//! The search over one entry's runs: run, pick a fork, solve for an input that takes it, run again.

mod audition;
mod compass;
mod coverage;
mod crowd;
mod discoveries;
mod dive;
mod frontier;
mod graft;
mod losers;
mod misses;
mod options;
mod passages;
mod realign;
mod routes;
mod scramble;
mod shortcut;
mod shrink;
mod sightings;
mod solve;
mod take;
mod variations;

use std::collections::{BTreeMap, BTreeSet};

use self::audition::Auditions;
use self::compass::Compass;
use self::coverage::{Coverage, Novelty};
use self::frontier::{Frontier, Outlook, Trace};
use self::graft::Champion;
use self::passages::Passage;
pub(super) use self::routes::Routes;
use self::scramble::Corpus;
use self::sightings::{Quality, Quarry, Sighting};
use super::Plan;
use super::image::Image;
use super::input::Input;
use super::machine::{Incident, Machine};
use super::outcome::{End, Ending, Exploration, Outcome, Stop};
use super::targets::Targets;
use crate::finding::Entry;
use crate::ir::FuncId;

pub(super) struct Search<'a> {
    machine: Machine<'a>,
    plan: Plan<'a>,
    entry: &'a Entry,
    constructors: Vec<FuncId>,
    coverage: Coverage,
    compass: Compass<'a>,
    frontier: Frontier,
    champion: Champion,
    auditions: Auditions,
    corpus: Corpus,
    sightings: BTreeMap<Quarry, Sighting>,
    /// The targets whose sightings are new, and may yet turn out to be a caller's leak.
    unchecked_sightings: Vec<usize>,
    /// Those that did, with the leak's key.
    callers_leaks: BTreeSet<(usize, u64)>,
    /// For each target, how many blocks a run must enter before its sink to be retraced.
    retraced: Vec<u32>,
    /// One for each target.
    passages: Vec<Option<Passage>>,
    /// The pieces of input that were repeated.
    crowded: BTreeSet<Vec<u8>>,
    /// The faults that were no target's, while they matter to a proof.
    strays: Vec<Incident>,
    /// The first reason why the runs so far, and the forks still waiting, may not be all there are.
    gap: Option<Stop>,
    has_ended_in_fault: bool,
    /// How many runs were given up or ended badly, by reason.
    given_up: BTreeMap<Stop, u64>,
    /// How many one-letter options have been tried.
    swept_options: usize,
    runs: u64,
    run_work: u64,
    dive_work: u64,
    step_limit: u64,
    /// The work done when something new last happened.
    last_progress: u64,
}

/// The cost of starting a run, and of looking at it for each target.
const RUN_WORK: u64 = 600;
const TARGET_WORK: u64 = 2;
/// A run may take this many steps more than four times the longest seed's.
const SPARE_STEPS: u64 = 300_000;
/// With every target settled, the search goes on for stray faults until it has found nothing new for this long.
const STROLL: u64 = 1_500_000;
/// How much work passes between two looks for sinks to crowd.
const CROWDING_INTERVAL: u64 = 2_000_000;
/// How many calls may fail in one run. A proof must try every combination.
const FAILURES_IN_WITNESS: usize = 2;
const FAILURES_IN_PROOF: usize = 8;

impl<'a> Search<'a> {
    pub(super) fn new(image: &'a Image<'a>, routes: &'a Routes, plan: Plan<'a>) -> Self {
        let Plan { seeds, candidates, .. } = plan;
        let entry = &seeds[0].entry;
        let (constructors, is_certain) = routes.constructors(image.program, entry);
        let sinks = candidates.iter().map(|candidate| candidate.goal.sink.function);
        let unrouted = routes.out_of_reach(image.program, entry, &constructors, sinks);
        let mut targets = Targets::new(image, candidates);
        targets.close((0..candidates.len()).filter(|&index| unrouted.contains(&candidates[index].goal.sink.function)));
        Search {
            machine: Machine::new(image, targets),
            plan,
            entry,
            constructors,
            coverage: Coverage::new(image.block_count),
            compass: Compass::new(routes),
            frontier: Frontier::default(),
            champion: Champion::default(),
            auditions: Auditions::default(),
            corpus: Corpus::default(),
            sightings: BTreeMap::new(),
            unchecked_sightings: Vec::new(),
            callers_leaks: BTreeSet::new(),
            gap: (!is_certain).then_some(Stop::Unsupported("a static constructor that may be linked in")),
            retraced: vec![0; candidates.len()],
            passages: vec![None; candidates.len()],
            crowded: BTreeSet::new(),
            strays: Vec::new(),
            has_ended_in_fault: false,
            given_up: BTreeMap::new(),
            swept_options: 0,
            runs: 0,
            run_work: 0,
            dive_work: 0,
            step_limit: 0,
            last_progress: 0,
        }
    }

    pub(super) fn explore(mut self) -> Exploration {
        let is_routed: Vec<bool> = self.machine.targets.all.iter().map(|target| target.is_open).collect();
        let ending = self.search();
        self.check_losers();
        let sighted: Vec<Quarry> = self.sightings.keys().copied().collect();
        let allowance = self.plan.budget / 6 / sighted.len().max(3) as u64;
        sighted.iter().for_each(|&quarry| self.shrink_sighting(quarry, allowance));
        let outcome = |(target, is_routed): (usize, bool)| match self.sightings.remove(&Quarry::Target(target)) {
            Some(Sighting { quality: Quality::Unchecked, witness, .. }) => Outcome::Unchecked(witness),
            Some(Sighting { witness, .. }) => Outcome::Reached(witness),
            None => self.without_sighting(target, is_routed, ending.clone()),
        };
        let outcomes = is_routed.into_iter().enumerate().map(outcome).collect();
        let strays = std::mem::take(&mut self.sightings).into_values().collect();
        let richest = [self.auditions.best.take(), self.champion.witness.take()].into_iter().flatten().collect();
        Exploration { outcomes, discoveries: self.discoveries(strays), richest, runs: self.runs, work: self.work() }
    }

    /// Why it ended, unless it took every fork.
    fn search(&mut self) -> Option<Ending> {
        self.run_seeds();
        let interval = (self.plan.budget / 8).min(CROWDING_INTERVAL);
        let (mut next_crowding, mut next_retracing) = (interval, interval);
        loop {
            self.check_losers();
            if self.is_over() {
                return Some(if self.work() < self.plan.budget { Ending::Stalled } else { Ending::Budget });
            }
            if !self.may_prove() {
                // Runs on samples are slow, so they wait until runs on small inputs have had their turn.
                if self.work() > (2 * self.plan.budget / 5).min(self.last_progress + self.patience() / 2) {
                    self.audition();
                }
                self.scramble();
                if self.work() > next_crowding {
                    let before = self.work();
                    self.crowd_sinks(interval / 2);
                    next_crowding = self.work() + interval.max(4 * (self.work() - before));
                }
                if self.work() > next_retracing {
                    self.retrace_champion();
                    self.sweep_options(next_retracing / 3);
                    next_retracing *= 4;
                }
            }
            if !self.take_next() && (self.may_prove() || !self.audition() && !self.scramble_at_last()) {
                return self.frontier.has_dropped.then_some(Ending::Stalled);
            }
        }
    }

    /// The seeds also show how long a run may take.
    fn run_seeds(&mut self) {
        let mut longest = 0;
        for seed in self.plan.seeds {
            if self.is_over() {
                break;
            }
            if !seed.failures.is_empty() {
                self.gap.get_or_insert(Stop::PathBound);
            }
            let input = self.machine.input_of(seed);
            self.step_limit = self.plan.budget / if input.size() == 0 { 6 } else { 3 };
            self.run(input);
            self.learn();
            let record = &self.machine.record;
            // One that never ends shows nothing.
            longest = longest.max(record.steps / if record.steps > self.step_limit { 16 } else { 1 });
        }
        self.step_limit = (4 * longest + SPARE_STEPS).min(self.plan.budget / 2);
    }

    /// Tries the most promising fork, if any is left.
    fn take_next(&mut self) -> bool {
        let (frontier, outlook) = &mut self.outlook();
        let Some((group, pick)) = frontier.pick(outlook) else { return false };
        let before = self.work();
        let taken = self.take(&pick);
        let effort = 16 * (self.work() - before) / self.typical_run();
        let (frontier, outlook) = &mut self.outlook();
        frontier.settle(group, effort, taken.unwrap_or(Novelty::None), outlook);
        if taken.is_some_and(|novelty| self.is_worth_a_dive(&pick, novelty)) {
            self.dive();
        }
        true
    }

    fn is_over(&self) -> bool {
        let (targets, budget) = (&self.machine.targets, self.plan.budget);
        let is_done = !targets.all.is_empty() && targets.open().next().is_none();
        let patience = match (is_done, self.entry) {
            (false, _) => self.patience(),
            (true, Entry::Main { .. }) => (budget / 12).min(STROLL),
            (true, Entry::Client(_)) => 0,
        };
        self.work() >= budget.min(self.last_progress + patience)
    }

    /// How long to go on without progress: as long as the progress took, and for some hundreds of runs.
    fn patience(&self) -> u64 {
        let (runs, least) = match self.entry {
            Entry::Main { .. } => (600, 10_000_000),
            Entry::Client(_) => (200, 2_000_000),
        };
        (runs * self.typical_run()).max(least).min(self.plan.budget / 3).max(self.last_progress)
    }

    fn typical_run(&self) -> u64 {
        self.run_work / self.runs.max(1)
    }

    /// Whether running out of forks would still show that no other run exists.
    fn may_prove(&self) -> bool {
        self.gap.is_none() && !self.frontier.has_dropped && matches!(self.entry, Entry::Main { .. })
    }

    fn outlook(&mut self) -> (&mut Frontier, Outlook<'_, 'a>) {
        let (typical_run, Search { frontier, machine, coverage, compass, .. }) = (self.typical_run(), self);
        (frontier, Outlook { machine, coverage, compass, typical_run })
    }

    fn work(&self) -> u64 {
        self.run_work + self.machine.symbols.work + self.compass.work
    }

    fn run(&mut self, input: Input) {
        self.machine.max_failures = if self.may_prove() { FAILURES_IN_PROOF } else { FAILURES_IN_WITNESS };
        self.machine.run(self.entry, &self.constructors, input, self.step_limit);
        self.runs += 1;
        self.run_work += RUN_WORK + TARGET_WORK * self.plan.candidates.len() as u64 + self.machine.record.steps;
    }

    /// A run that only shows what happens: there is nothing to `learn` from it.
    fn run_plainly(&mut self, input: Input) {
        self.machine.follows_input = false;
        self.run(input);
        self.machine.follows_input = true;
    }

    /// Takes in what the last run did.
    fn learn(&mut self) -> Novelty {
        self.gap = self.gap.take().or_else(|| self.machine.record.inexact.clone());
        self.has_ended_in_fault |= self.machine.record.end == Some(End::Faulted);
        self.note_early_end();
        let (settled, mut novelty) = (self.note_sightings(), self.coverage.add(&self.machine));
        if novelty == Novelty::Block || !settled.is_empty() {
            self.last_progress = self.work();
        }
        if !settled.is_empty() {
            self.machine.targets.close(settled);
        }
        // The offspring of a run that was cut short would be as slow.
        if matches!(self.machine.record.end, Some(End::Stopped(Stop::Steps))) && novelty == Novelty::Count {
            novelty = Novelty::None;
        }
        if novelty == Novelty::Block {
            self.note_readers();
            self.add_to_corpus();
        }
        self.retrace();
        self.note_passages();
        self.consider_as_champion();
        self.compass.update(&self.machine, &self.coverage, self.work());
        let trace = Trace::of(&mut self.machine);
        let (serial, may_prove, (frontier, outlook)) = (self.runs, self.may_prove(), &mut self.outlook());
        frontier.add(outlook, trace, novelty, serial, may_prove)
    }
}

//! The search over one entry's runs: run, pick a fork, solve for an input that takes it, run again.

mod compass;
mod coverage;
mod crowd;
mod discoveries;
mod dive;
mod frontier;
mod graft;
mod realign;
mod routes;
mod shortcut;
mod shrink;
mod sightings;
mod solve;
mod take;
mod variations;

use std::collections::BTreeMap;

use self::compass::Compass;
use self::coverage::{Coverage, Novelty};
use self::crowd::Passage;
use self::frontier::{Frontier, Outlook, Trace};
use self::graft::Champion;
pub(super) use self::routes::Routes;
use self::sightings::{Quality, Quarry, Sighting};
use super::image::Image;
use super::input::Input;
use super::machine::{Incident, Machine};
use super::outcome::{End, Exploration, Outcome, Stop};
use super::targets::Targets;
use crate::finding::{Candidate, Entry, Witness};
use crate::ir::{FuncId, Symbol};

pub(super) struct Search<'a> {
    machine: Machine<'a>,
    entry: &'a Entry,
    constructors: Vec<FuncId>,
    coverage: Coverage,
    compass: Compass<'a>,
    frontier: Frontier,
    champion: Champion,
    sightings: BTreeMap<Quarry, Sighting>,
    /// For each target, how many blocks a run must enter before its sink to be retraced.
    retraced: Vec<u32>,
    /// One for each target.
    passages: Vec<Passage>,
    /// The faults that were no target's, while they matter to a proof.
    strays: Vec<Incident>,
    /// The first reason why the runs so far, and the forks still waiting, may not be all there are.
    gap: Option<Stop>,
    has_ended_in_fault: bool,
    runs: u64,
    run_work: u64,
    dive_work: u64,
    step_limit: u64,
    /// The work done when something new last happened.
    last_progress: u64,
}

/// The cost of starting a run.
const RUN_WORK: u64 = 600;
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
    pub(super) fn new(
        image: &'a Image<'a>,
        routes: &'a Routes,
        entry: &'a Entry,
        candidates: &[&'a Candidate],
    ) -> Self {
        let (constructors, is_certain) = routes.constructors(image.program, entry);
        let reachable = routes.reachable(image.program, entry, &constructors);
        let mut targets = Targets::new(image, candidates);
        let is_routed = |candidate: &Candidate| reachable.contains(&Symbol::Function(candidate.goal.sink.function));
        targets.close((0..candidates.len()).filter(|&index| !is_routed(candidates[index])));
        Search {
            machine: Machine::new(image, targets),
            entry,
            constructors,
            coverage: Coverage::new(image.block_count),
            compass: Compass::new(routes),
            frontier: Frontier::default(),
            champion: Champion::default(),
            sightings: BTreeMap::new(),
            gap: (!is_certain).then_some(Stop::Unsupported("a static constructor that may be linked in")),
            retraced: vec![0; candidates.len()],
            passages: vec![Passage::default(); candidates.len()],
            strays: Vec::new(),
            has_ended_in_fault: false,
            runs: 0,
            run_work: 0,
            dive_work: 0,
            step_limit: 0,
            last_progress: 0,
        }
    }

    pub(super) fn explore(mut self, seeds: &[Witness], budget: u64) -> Exploration {
        let is_routed: Vec<bool> = self.machine.targets.all.iter().map(|target| target.is_open).collect();
        let is_exhausted = self.search(seeds, budget);
        let sighted: Vec<Quarry> = self.sightings.keys().copied().collect();
        sighted.iter().for_each(|&quarry| self.shrink_sighting(quarry, budget / 6 / sighted.len().max(3) as u64));
        let outcome = |(target, is_routed): (usize, bool)| match self.sightings.remove(&Quarry::Target(target)) {
            Some(Sighting { quality: Quality::Unchecked, witness, .. }) => Outcome::Unchecked(witness),
            Some(Sighting { witness, .. }) => Outcome::Reached(witness),
            None if !is_routed => Outcome::Stopped(Stop::NoRoute),
            None => self.without_sighting(target, is_exhausted),
        };
        let outcomes = is_routed.into_iter().enumerate().map(outcome).collect();
        let strays = std::mem::take(&mut self.sightings).into_values().collect();
        Exploration { outcomes, discoveries: self.discoveries(strays), runs: self.runs, work: self.work() }
    }

    fn without_sighting(&self, target: usize, is_exhausted: bool) -> Outcome {
        let was_passed = self.coverage.has(self.machine.targets.all[target].sink);
        Outcome::Stopped(match (&self.gap, self.entry) {
            _ if !is_exhausted || self.frontier.has_dropped => {
                if was_passed {
                    Stop::SinkPassed
                } else {
                    Stop::SinkNotReached
                }
            }
            (Some(gap), _) => gap.clone(),
            (None, Entry::Client(_)) => Stop::OneSequence,
            (None, _)
                if self.strays.iter().any(|it| self.machine.targets.is_similar(target, it, &self.machine.contexts)) =>
            {
                Stop::SimilarFault
            }
            (None, Entry::Main { .. }) => {
                let what = if was_passed { "faults there" } else { "gets there" };
                let others = if self.has_ended_in_fault { ", though some end at another fault first" } else { "" };
                return Outcome::Impossible(format!(
                    "every path from main was executed exactly, and none {what}{others}"
                ));
            }
        })
    }

    /// Whether it ran out of forks.
    fn search(&mut self, seeds: &[Witness], budget: u64) -> bool {
        let mut longest = 0;
        self.step_limit = budget / 2;
        for seed in seeds {
            if self.is_over(budget) {
                return false;
            }
            if !seed.failures.is_empty() {
                self.gap.get_or_insert(Stop::PathBound);
            }
            let input = self.machine.input_of(seed);
            self.run(input);
            self.learn();
            longest = longest.max(self.machine.record.steps);
        }
        self.step_limit = self.step_limit.min(4 * longest + SPARE_STEPS);

        let interval = (budget / 8).min(CROWDING_INTERVAL);
        let (mut next_crowding, mut next_retracing) = (interval, interval);
        while !self.is_over(budget) {
            if self.work() > next_crowding && !self.may_prove() {
                let before = self.work();
                self.crowd_sinks(interval / 2);
                next_crowding = self.work() + interval.max(4 * (self.work() - before));
            }
            if self.work() > next_retracing && !self.may_prove() {
                self.retrace_champion();
                next_retracing *= 4;
            }
            let (frontier, outlook) = &mut self.outlook();
            let Some((group, pick)) = frontier.pick(outlook) else { return true };
            let before = self.work();
            let taken = self.take(&pick);
            let novelty = taken.unwrap_or(Novelty::None);
            let effort = 16 * (self.work() - before) / (self.run_work / self.runs);
            let (frontier, outlook) = &mut self.outlook();
            frontier.settle(group, effort, novelty, outlook);
            if taken.is_some() && self.is_worth_a_dive(&pick, novelty) {
                self.dive(budget);
            }
        }
        false
    }

    fn is_over(&self, budget: u64) -> bool {
        let targets = &self.machine.targets;
        let is_done = !targets.all.is_empty() && targets.open().next().is_none();
        let patience = match (is_done, self.entry) {
            (false, _) => self.patience(budget),
            (true, Entry::Main { .. }) => (budget / 12).min(STROLL),
            (true, Entry::Client(_)) => 0,
        };
        self.work() >= budget.min(self.last_progress + patience)
    }

    /// How long to go on without progress: as long as the progress took, and for some hundreds of runs.
    fn patience(&self, budget: u64) -> u64 {
        let (runs, least) = match self.entry {
            Entry::Main { .. } => (600, 10_000_000),
            Entry::Client(_) => (200, 2_000_000),
        };
        (runs * self.run_work / self.runs.max(1)).max(least).min(budget / 3).max(self.last_progress)
    }

    /// Whether running out of forks would still show that no other run exists.
    fn may_prove(&self) -> bool {
        self.gap.is_none() && !self.frontier.has_dropped && matches!(self.entry, Entry::Main { .. })
    }

    fn outlook(&mut self) -> (&mut Frontier, Outlook<'_, 'a>) {
        let Search { frontier, machine, coverage, compass, .. } = self;
        (frontier, Outlook { machine, coverage, compass, typical_run: self.run_work / self.runs })
    }

    fn work(&self) -> u64 {
        self.run_work + self.machine.symbols.work + self.compass.work
    }

    fn run(&mut self, input: Input) {
        self.machine.max_failures = if self.may_prove() { FAILURES_IN_PROOF } else { FAILURES_IN_WITNESS };
        self.machine.run(self.entry, &self.constructors, input, self.step_limit);
        self.runs += 1;
        self.run_work += RUN_WORK + self.machine.record.steps;
    }

    /// Takes in what the last run did.
    fn learn(&mut self) -> Novelty {
        self.gap = self.gap.take().or_else(|| self.machine.record.inexact.clone());
        self.has_ended_in_fault |= self.machine.record.end == Some(End::Faulted);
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
        self.retrace();
        self.note_passages();
        self.consider_as_champion();
        self.compass.update(&self.machine, &self.coverage, self.work());
        let trace = Trace::of(&mut self.machine);
        let (serial, may_prove, (frontier, outlook)) = (self.runs, self.may_prove(), &mut self.outlook());
        frontier.add(outlook, trace, novelty, serial, may_prove)
    }
}

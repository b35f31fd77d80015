//! How far each fork is from what the search still wants to reach.

use rustc_hash::FxHashMap;

use super::coverage::Coverage;
use super::routes::{Distances, Routes};
use crate::exec::image::BlockIndex;
use crate::exec::machine::Machine;
use crate::exec::path::Fork;
use crate::exec::targets::is_leak;
use crate::ir::{FuncId, InstId, Site};

pub(super) struct Compass<'a> {
    routes: &'a Routes,
    /// To the sources and sinks of all open targets.
    overall: Distances,
    /// To one target's sink, for runs that have passed its source.
    sinks: FxHashMap<u32, Distances>,
    /// The first sink of an open leak in each function that has one.
    acquisitions: FxHashMap<FuncId, InstId>,
    /// Counts the changes to `overall`.
    pub epoch: u32,
    goals: Vec<(Site, u32)>,
    next_update: u64,
    pub work: u64,
}

const OVERALL_BLOCKS: usize = 30_000;
const SINK_BLOCKS: usize = 600;
/// A place that runs have already reached counts as this much further away.
const REACHED: u32 = 12;
/// So does a guess's.
const GUESSED: u32 = 4;

impl<'a> Compass<'a> {
    pub(super) fn new(routes: &'a Routes) -> Compass<'a> {
        let (overall, sinks, acquisitions, goals) = Default::default();
        Compass { routes, overall, sinks, acquisitions, epoch: 0, goals, next_update: 0, work: 0 }
    }

    /// Takes account of what has been reached by the time `now`, as often as that costs a small share of the work.
    pub(super) fn update(&mut self, machine: &Machine, coverage: &Coverage, now: u64) {
        if now < self.next_update {
            return;
        }
        let mut goals = Vec::new();
        for target in machine.targets.open() {
            let start = |block| {
                REACHED * u32::from(coverage.has(block)) + GUESSED * u32::from(target.candidate.guess.is_some())
            };
            let (goal, unreached_source) =
                (&target.candidate.goal, target.source.filter(|&block| !coverage.has(block)));
            goals.push((goal.sink, start(target.sink)));
            goals.extend(goal.source.zip(unreached_source.map(start)));
        }
        if goals != self.goals {
            self.acquisitions.clear();
            for candidate in machine.targets.open().map(|target| target.candidate).filter(|it| is_leak(it.kind)) {
                let Site { function, inst } = candidate.goal.sink;
                self.acquisitions.entry(function).and_modify(|first| *first = inst.min(*first)).or_insert(inst);
            }
            self.overall = self.routes.distances(machine.image, &goals, OVERALL_BLOCKS);
            (self.goals, self.epoch) = (goals, self.epoch + 1);
            self.work += self.overall.work;
            self.next_update = now + 10 * self.overall.work;
        }
    }

    /// Of the blocks that runs have entered, the nearest before `sink`, and how near.
    pub(super) fn nearest_covered(&mut self, sink: BlockIndex, coverage: &Coverage) -> Option<(BlockIndex, u32)> {
        let mut walk = self.routes.walk_back([(sink, 0)].into_iter());
        let nearest = walk.by_ref().take(SINK_BLOCKS).find(|&(block, _)| coverage.has(block));
        self.work += walk.work;
        nearest
    }

    pub(super) fn distance(&mut self, machine: &Machine, fork: &Fork) -> Option<u32> {
        self.work += 60;
        let (routes, image) = (self.routes, machine.image);
        let measure = |distances: &Distances| {
            routes.distance(image, distances, fork.way.block(), machine.contexts.sites(fork.context))
        };
        let armed = fork.armed.filter(|&target| machine.targets.all[target as usize].is_open).and_then(|target| {
            measure(self.sinks.entry(target).or_insert_with(|| {
                let sink = machine.targets.all[target as usize].candidate.goal.sink;
                let distances = routes.distances(image, &[(sink, 0)], SINK_BLOCKS);
                self.work += distances.work;
                distances
            }))
        });
        // A leak is decided after its sink, by how the function that acquired the resource goes on.
        let is_holding = |site: Site| self.acquisitions.get(&site.function).is_some_and(|&first| first < site.inst);
        let holding = machine.contexts.sites(fork.context).position(is_holding).map(|returns| 1 + returns as u32 / 2);
        [armed, holding, measure(&self.overall)].into_iter().flatten().min()
    }
}

//! The candidates of one exploration, indexed for the questions that a run asks.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::context::Contexts;
use super::image::{BlockIndex, Image};
use super::machine::{Incident, Machine};
use crate::finding::{Candidate, Kind, Place};
use crate::ir::{Loc, Site};

pub(super) struct Targets<'a> {
    image: &'a Image<'a>,
    pub all: Vec<Target<'a>>,
    by_line: FxHashMap<(Kind, u32), SmallVec<[u32; 1]>>,
    by_failure: FxHashMap<Site, SmallVec<[u32; 1]>>,
    /// For each block, 0 or 1 + the open target whose source it holds.
    by_source: Vec<u32>,
}

pub(super) struct Target<'a> {
    pub candidate: &'a Candidate,
    pub sink: BlockIndex,
    pub source: Option<BlockIndex>,
    /// The search still looks for it.
    pub is_open: bool,
}

impl<'a> Targets<'a> {
    pub(super) fn new(image: &'a Image<'a>, candidates: &[&'a Candidate]) -> Targets<'a> {
        let mut targets = Targets {
            image,
            all: Vec::new(),
            by_line: FxHashMap::default(),
            by_failure: FxHashMap::default(),
            by_source: vec![0; image.block_count],
        };
        for (index, &candidate) in (0..).zip(candidates) {
            let goal = &candidate.goal;
            targets.by_line.entry((candidate.kind, candidate.place.line)).or_default().push(index);
            for &site in &goal.failures {
                targets.by_failure.entry(site).or_default().push(index);
            }
            let (sink, source) = (image.block_at(goal.sink), goal.source.map(|site| image.block_at(site)));
            targets.all.push(Target { candidate, sink, source, is_open: true });
        }
        targets.mark_sources();
        targets
    }

    pub(super) fn close(&mut self, closed: impl IntoIterator<Item = usize>) {
        closed.into_iter().for_each(|index| self.all[index].is_open = false);
        self.mark_sources();
    }

    pub(super) fn reopen(&mut self, target: usize) {
        self.all[target].is_open = true;
        self.mark_sources();
    }

    /// A source that is a failing call arms its target when it fails, not whenever it runs.
    fn mark_sources(&mut self) {
        self.all.iter().filter_map(|target| target.source).for_each(|block| self.by_source[block as usize] = 0);
        for (index, target) in self.all.iter().enumerate().rev() {
            let Candidate { goal, guess, .. } = target.candidate;
            let is_armed_here = target.is_open && guess.is_none() && goal.failures.is_empty();
            if let Some(block) = target.source.filter(|_| is_armed_here) {
                self.by_source[block as usize] = index as u32 + 1;
            }
        }
    }

    pub(super) fn open(&self) -> impl Iterator<Item = &Target<'a>> {
        self.all.iter().filter(|target| target.is_open)
    }

    #[inline(always)]
    pub(super) fn armed_by(&self, block: BlockIndex) -> Option<u32> {
        self.by_source[block as usize].checked_sub(1)
    }

    /// The open targets in whose models the call at `site` fails.
    pub(super) fn needing_failure(&self, site: Site) -> impl Iterator<Item = u32> + Clone {
        self.by_failure.get(&site).into_iter().flatten().copied().filter(|&index| self.all[index as usize].is_open)
    }

    /// The targets of this kind at this place.
    pub(super) fn at(&self, kind: Kind, loc: Loc) -> impl Iterator<Item = usize> {
        let on_line = self.by_line.get(&(kind, loc.line)).into_iter().flatten().map(|&index| index as usize);
        on_line.filter(move |&index| self.is_at(&self.all[index].candidate.place, loc))
    }

    /// The targets whose kind and line `incident` has.
    pub(super) fn matching(&self, incident: &Incident, contexts: &Contexts) -> Vec<usize> {
        let stack = contexts.sites(incident.context);
        if is_leak(incident.kind) {
            stack.flat_map(|site| self.at(incident.kind, self.image.program.inst(site).loc)).collect()
        } else {
            self.image.reported_place(stack).into_iter().flat_map(|loc| self.at(incident.kind, loc)).collect()
        }
    }

    /// Whether `incident`, which is no target's, may be the same bug as `target` under another description.
    pub(super) fn is_similar(&self, target: usize, incident: &Incident, contexts: &Contexts) -> bool {
        let candidate = self.all[target].candidate;
        let mut places = contexts.sites(incident.context).map(|site| self.image.program.inst(site).loc);
        is_leak(incident.kind) && candidate.kind == incident.kind || places.any(|loc| self.is_at(&candidate.place, loc))
    }

    /// Whether the bad value in `incident` came from where the target says, as far as a run can tell.
    pub(super) fn has_same_source(&self, target: usize, incident: &Incident, machine: &Machine) -> bool {
        let Candidate { source, goal, kind, .. } = self.all[target].candidate;
        let Some(site) = goal.source else { return true };
        if *kind == Kind::NullDereference && goal.failures.contains(&site) {
            return machine.record.failures.iter().any(|failure| failure.site == site);
        }
        let mut history = machine.contexts.sites(incident.history);
        incident.history.is_none() || history.any(|site| self.is_at(source, self.image.program.inst(site).loc))
    }

    fn is_at(&self, place: &Place, loc: Loc) -> bool {
        place.line == loc.line && place.file == self.image.program.files[loc.file].name
    }
}

pub(super) fn is_leak(kind: Kind) -> bool {
    matches!(kind, Kind::MemoryLeak | Kind::ResourceLeak)
}

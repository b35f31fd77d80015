//! Which targets a run's faults are, and making a run that has one as small as possible.

use super::Search;
use crate::exec::input::{Input, Source, SourceId, Unknown};
use crate::exec::machine::Incident;
use crate::exec::targets::is_leak;
use crate::finding::{Action, Argument, Entry, Witness};

/// How well a fault bears a target out, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Quality {
    /// A client's number that the library never compares caused it.
    Unchecked,
    /// The bad value came from elsewhere, or a sanitizer would report another fault instead.
    Doubtful,
    Exact,
}

/// What a run can be a sighting of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Quarry {
    Target(usize),
    /// A fault that is no target's, by a hash of its kind and place.
    Stray(u64),
}

/// The best run so far for one quarry.
pub(super) struct Sighting {
    pub incident: Incident,
    pub quality: Quality,
    pub input: Input,
    pub witness: Witness,
}

/// How many stray faults one exploration keeps.
const MAX_STRAYS: usize = 32;
/// How many runs may go to shortening one witness's inputs.
const SHRINKING_RUNS: u64 = 150;

impl Search<'_> {
    /// What the last run reached, each with the position of its incident.
    fn reached(&mut self) -> Vec<(Quarry, Quality, usize)> {
        let mut reached = Vec::new();
        for (position, incident) in self.machine.record.incidents.clone().into_iter().enumerate() {
            let targets = self.machine.targets.matching(&incident, &self.machine.contexts);
            if targets.is_empty() && self.may_prove() {
                self.strays.push(incident.clone());
            }
            let (is_unchecked, mut is_claimed) = (self.is_unchecked(&incident), false);
            for target in targets {
                let is_same = self.machine.targets.has_same_source(target, &incident, &self.machine);
                let quality = match () {
                    () if is_unchecked => Quality::Unchecked,
                    () if !is_same || incident.is_secondary => Quality::Doubtful,
                    () => Quality::Exact,
                };
                is_claimed |= is_same || !is_leak(incident.kind);
                reached.push((Quarry::Target(target), quality, position));
            }
            if !is_claimed && !is_unchecked && !incident.is_secondary {
                reached.extend(self.stray_key(&incident).map(|stray| (stray, Quality::Exact, position)));
            }
        }
        reached
    }

    fn is_unchecked(&mut self, incident: &Incident) -> bool {
        let (symbols, path) = (&mut self.machine.symbols, &self.machine.record.path);
        let causes: Vec<_> = incident.causes.iter().flat_map(|&cause| symbols.variables_of(cause).to_vec()).collect();
        causes.into_iter().any(|var| {
            let Unknown::Number { source, .. } = symbols.unknown(var) else { return false };
            let mut tests = path.constraints.iter().filter(|term| !path.fault_checks.contains(term));
            matches!(symbols.sources.get(source), Source::Parameter { .. })
                && !tests.any(|&test| symbols.variables_of(test).contains(&var))
        })
    }

    /// Keeps the last run for each target that it bears out best so far, and gives those that it settles.
    pub(super) fn note_sightings(&mut self) -> Vec<usize> {
        let mut settled = Vec::new();
        let (room, failures) = (self.machine.targets.all.len() + MAX_STRAYS, self.machine.record.failures.len());
        for (quarry, quality, position) in self.reached() {
            let is_better = match self.sightings.get(&quarry) {
                Some(best) => (best.quality, failures) < (quality, best.witness.failures.len()),
                None => matches!(quarry, Quarry::Target(_)) || self.sightings.len() < room,
            };
            if is_better {
                let sighting = self.sighting(quality, position);
                self.sightings.insert(quarry, sighting);
                settled.extend(if let (Quarry::Target(target), Quality::Exact) = (quarry, quality) {
                    Some(target)
                } else {
                    None
                });
            }
        }
        settled
    }

    fn sighting(&mut self, quality: Quality, position: usize) -> Sighting {
        let (mut input, witness) = (self.machine.input.clone(), self.machine.witness(self.entry));
        input.failures = witness.failures.clone();
        Sighting { incident: self.machine.record.incidents[position].clone(), quality, input, witness }
    }

    /// Drops the failures that the sighting of `quarry` does not need and then, within `allowance`, its spare input.
    pub(super) fn shrink(&mut self, quarry: Quarry, allowance: u64) {
        let Some(mut best) = self.sightings.remove(&quarry) else { return };
        for failure in best.input.failures.clone() {
            self.try_smaller(quarry, &mut best, |input| input.failures.retain(|other| *other != failure));
        }
        let (deadline, last_run) = (self.work() + allowance, self.runs + SHRINKING_RUNS);
        let may_go_on = |search: &Search| search.work() < deadline && search.runs < last_run;
        for source in best.input.sources_with_numbers() {
            if matches!(self.machine.symbols.sources.get(source), Source::ArgumentCount | Source::Variable(_)) {
                while let Some(fewer) = best.input.number(source).checked_sub(1).filter(|_| may_go_on(self))
                    && self.try_smaller(quarry, &mut best, |input| input.set_number(source, fewer))
                {}
            }
        }
        for source in best.input.sources_with_bytes() {
            if !self.has_variable_length(source) {
                continue;
            }
            // A text keeps a letter: an empty argument looks like a mistake in a report.
            let shortest = usize::from(self.machine.symbols.sources.get(source).is_text());
            let spare = |best: &Sighting| best.input.bytes(source).len().saturating_sub(shortest);
            let halves = |&cut: &usize| (cut > 1).then(|| cut.div_ceil(2));
            // First off the end, where spare bytes usually are; then from anywhere.
            for is_anywhere in [false, true] {
                for cut in std::iter::successors(Some(spare(&best).max(1)), halves) {
                    let mut end = best.input.bytes(source).len();
                    while cut <= end.min(spare(&best)) && may_go_on(self) {
                        end -= cut;
                        if !self.try_smaller(quarry, &mut best, |input| input.splice(source, end, cut, &[]))
                            && !is_anywhere
                        {
                            break;
                        }
                    }
                }
            }
        }
        self.sightings.insert(quarry, best);
    }

    pub(super) fn has_variable_length(&self, source: SourceId) -> bool {
        match *self.machine.symbols.sources.get(source) {
            Source::Parameter { step, position, is_text } => {
                let Entry::Client(client) = self.entry else { return false };
                let names_length = |action: &Action| action.arguments.contains(&Argument::LengthOf(position));
                is_text || client.actions.get(step).is_some_and(names_length)
            }
            Source::SymbolicObject(_) => false,
            _ => true,
        }
    }

    /// Whether the fault survives `change`, in which case that run becomes the `best`.
    fn try_smaller(&mut self, quarry: Quarry, best: &mut Sighting, change: impl FnOnce(&mut Input)) -> bool {
        let mut input = best.input.clone();
        change(&mut input);
        self.run(input);
        let survivor =
            self.reached().into_iter().find(|&(reached, quality, _)| reached == quarry && quality >= best.quality);
        survivor.map(|(_, quality, position)| *best = self.sighting(quality, position)).is_some()
    }
}

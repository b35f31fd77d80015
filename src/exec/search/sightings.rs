//! Which targets a run's faults are, and the best run for each.

use super::Search;
use super::losers::leak_key;
use crate::exec::input::{Input, Source, Unknown};
use crate::exec::machine::Incident;
use crate::exec::targets::is_leak;
use crate::finding::Witness;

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
#[derive(Clone)]
pub(super) struct Sighting {
    pub incident: Incident,
    pub quality: Quality,
    pub input: Input,
    pub witness: Witness,
}

/// How many stray faults one exploration keeps.
const MAX_STRAYS: usize = 32;

impl Search<'_> {
    /// What the last run reached, each with the position of its incident.
    fn reached(&mut self) -> Vec<(Quarry, Quality, usize)> {
        let mut reached = Vec::new();
        for (position, incident) in self.machine.record.incidents.clone().into_iter().enumerate() {
            let mut targets = self.machine.targets.matching(&incident, &self.machine.contexts);
            let failures = &self.machine.record.failures;
            targets.retain(|&target| !self.callers_leaks.contains(&(target, leak_key(&incident, failures))));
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
            if !is_claimed && !is_unchecked && !incident.is_secondary && self.machine.record.seeks_strays {
                reached.extend(self.stray_key(&incident).map(|stray| (stray, Quality::Exact, position)));
            }
        }
        reached
    }

    /// Whether the last run reached something that none has, and that there is room for.
    pub(super) fn has_new_sighting(&mut self) -> bool {
        let reached = self.reached();
        reached.into_iter().any(|(quarry, ..)| !self.sightings.contains_key(&quarry) && self.has_room_for(quarry))
    }

    fn has_room_for(&self, quarry: Quarry) -> bool {
        matches!(quarry, Quarry::Target(_)) || self.sightings.len() < self.machine.targets.all.len() + MAX_STRAYS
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
        let failures = self.machine.record.failures.len();
        for (quarry, quality, position) in self.reached() {
            let is_better = match self.sightings.get(&quarry) {
                Some(best) => (best.quality, failures) < (quality, best.witness.failures.len()),
                None => self.has_room_for(quarry),
            };
            if is_better {
                let sighting = self.sighting(quality, position);
                self.sightings.insert(quarry, sighting);
                if let Quarry::Target(target) = quarry {
                    self.unchecked_sightings.push(target);
                    settled.extend((quality == Quality::Exact).then_some(target));
                }
            }
        }
        settled
    }

    fn sighting(&mut self, quality: Quality, position: usize) -> Sighting {
        let (mut input, witness) = (self.machine.input.clone(), self.machine.witness(self.entry));
        input.failures = witness.failures.clone();
        Sighting { incident: self.machine.record.incidents[position].clone(), quality, input, witness }
    }

    /// Makes the sighting of `quarry` as small as it can within `allowance`.
    pub(super) fn shrink_sighting(&mut self, quarry: Quarry, allowance: u64) {
        let Some(first) = self.sightings.remove(&quarry) else { return };
        let mut best = first.clone();
        self.shrink(best.input.clone(), allowance, &mut |search| {
            let survivor = search.reached().into_iter().find(|it| it.0 == quarry && it.1 >= best.quality);
            survivor.map(|(_, quality, position)| best = search.sighting(quality, position)).is_some()
        });
        let is_spoiled = matches!(quarry, Quarry::Target(target) if self.is_callers_leak(target, &best));
        self.sightings.insert(quarry, if is_spoiled { first } else { best });
    }
}

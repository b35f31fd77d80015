//! Which function loses a leaked resource.
//!
//! A leak shows only when a run ends, and its stack names every function that was running at the acquisition. One of
//! those that handed the resource on to its caller did nothing wrong.

use super::Search;
use super::sightings::{Quarry, Sighting};
use crate::exec::machine::Incident;
use crate::exec::path::mix;
use crate::exec::targets::is_leak;
use crate::finding::InjectedFailure;

impl Search<'_> {
    /// How many calls deep the function is that loses the resource; 0 if it is the entry's own code.
    pub(super) fn loser_depth(&mut self, sighting: &Sighting) -> usize {
        self.machine.watched = Some(sighting.incident.resource);
        self.run(sighting.input.clone());
        self.machine.watched = None;
        self.machine.record.holder_depth
    }

    /// Whether the leak in `sighting` is that of a caller of the function which `target` blames.
    pub(super) fn is_callers_leak(&mut self, target: usize, sighting: &Sighting) -> bool {
        let candidate = self.machine.targets.all[target].candidate;
        // State between calls is lost by a later call, which is just what such a candidate says.
        if !is_leak(candidate.kind) || candidate.goal.after.is_some() {
            return false;
        }
        let depth = self.loser_depth(sighting);
        let stack: Vec<_> = self.machine.contexts.sites(sighting.incident.context).collect();
        depth > 0 && stack.iter().rev().take(depth).all(|site| site.function != candidate.goal.sink.function)
    }

    /// Takes back the new sightings that are a caller's leak, and looks on for their targets.
    pub(super) fn check_losers(&mut self) {
        while let Some(target) = self.unchecked_sightings.pop() {
            let Some(sighting) = self.sightings.remove(&Quarry::Target(target)) else { continue };
            if !self.is_callers_leak(target, &sighting) {
                self.sightings.insert(Quarry::Target(target), sighting);
                continue;
            }
            self.callers_leaks.insert((target, leak_key(&sighting.incident, &sighting.input.failures)));
            self.machine.targets.reopen(target);
            self.strays.push(sighting.incident.clone());
            if let Some(stray) = self.stray_key(&sighting.incident).filter(|_| self.machine.record.seeks_strays) {
                self.sightings.entry(stray).or_insert(sighting);
            }
        }
    }
}

/// Leaks from one place, after failures at the same places, are taken to be lost alike.
pub(super) fn leak_key(incident: &Incident, failures: &[InjectedFailure]) -> u64 {
    mix((incident.context, failures))
}

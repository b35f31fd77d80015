//! Faults that runs meet on the way, and that are no candidate's.

use super::Search;
use super::sightings::{Quarry, Sighting};
use crate::exec::machine::Incident;
use crate::exec::outcome::Discovery;
use crate::exec::path::mix;
use crate::exec::targets::is_leak;
use crate::finding::Kind;
use crate::ir::{FileRole, Site};

/// Leaks from one call are told apart by this many of its callers.
const LEAK_CALLERS: usize = 4;

impl Search<'_> {
    /// What tells this fault from others, if it is in code that findings are reported in.
    pub(super) fn stray_key(&self, incident: &Incident) -> Option<Quarry> {
        let (image, stack) = (self.machine.image, || self.machine.contexts.sites(incident.context));
        let loc =
            image.reported_place(stack()).filter(|loc| image.program.files[loc.file].role == FileRole::Project)?;
        let is_own = |site: &Site| image.reported_place([*site].into_iter()).is_some();
        let callers: Vec<Site> =
            stack().filter(is_own).take(if is_leak(incident.kind) { LEAK_CALLERS } else { 0 }).collect();
        Some(Quarry::Stray(mix((incident.kind, loc.file, loc.line, callers))))
    }

    /// One for each kind and line that no candidate has, in the order of the source.
    pub(super) fn discoveries(&mut self, sightings: Vec<Sighting>) -> Vec<Discovery> {
        let program = self.machine.image.program;
        let mut found: Vec<Discovery> = sightings.into_iter().filter_map(|sighting| self.describe(sighting)).collect();
        found.retain(|it| self.machine.targets.at(it.kind, program.inst(it.sink).loc).next().is_none());
        let place = |it: &Discovery| (program.inst(it.sink).loc.file, program.inst(it.sink).loc.line, it.kind);
        found.sort_by_key(|it| (place(it), it.witness.failures.len()));
        found.dedup_by_key(|it| place(it));
        found
    }

    fn describe(&mut self, sighting: Sighting) -> Option<Discovery> {
        let Sighting { incident, witness, .. } = &sighting;
        let mut stack: Vec<Site> = self.machine.contexts.sites(incident.context).collect();
        let source = match incident.kind {
            Kind::NullDereference => witness.failures.last().map(|failure| failure.site),
            _ => self.machine.contexts.sites(incident.history).next(),
        };
        if is_leak(incident.kind) {
            stack.drain(..stack.len().saturating_sub(self.loser_depth(&sighting).max(1)));
        }
        let program = self.machine.image.program;
        let is_own = |site: &Site| program.files[program.inst(*site).loc.file].role == FileRole::Project;
        // A test that loses what a library gave it has the bug, not the library.
        let position = stack.iter().position(is_own)?;
        let calls = stack[position + 1..].iter().rev().copied().collect();
        Some(Discovery { kind: incident.kind, sink: stack[position], calls, source, witness: sighting.witness })
    }
}

//! What to say of a target whose fault no run showed: that it is impossible, or how near runs came and why no nearer.

use std::cmp::Reverse;

use super::Search;
use crate::exec::image::{BlockIndex, Code};
use crate::exec::outcome::{Approach, End, Ending, Miss, Outcome, Stop};
use crate::finding::Entry;
use crate::ir::{Loc, Op, Operand};
use crate::library::canonical_name;

impl Search<'_> {
    /// `ending` is `None` if the search took every fork.
    pub(super) fn without_sighting(&mut self, target: usize, is_routed: bool, ending: Option<Ending>) -> Outcome {
        if !is_routed {
            return Outcome::Missed(Miss { approach: Approach::NoRoute, ending: Ending::Stalled, hindrance: None });
        }
        let was_passed = self.coverage.has(self.machine.targets.all[target].sink);
        let Some(ending) = ending.or_else(|| self.lack_of_proof(target)) else {
            let what = if was_passed { "faults there" } else { "gets there" };
            let others = if self.has_ended_in_fault { ", though some end at another fault first" } else { "" };
            return Outcome::Impossible(format!("every path from main was executed exactly, and none {what}{others}"));
        };
        let (approach, hindrance) = if was_passed { (Approach::Passed, None) } else { self.approach(target) };
        let is_handed_on = self.callers_leaks.iter().any(|leak| leak.0 == target);
        let hindrance = is_handed_on.then_some(Stop::CallersLeak).or(hindrance).or_else(|| self.commonest_stop());
        let hindrance = hindrance.filter(|stop| ending != Ending::Inexact(stop.clone()));
        Outcome::Missed(Miss { approach, ending, hindrance })
    }

    /// Why taking every fork did not rule `target` out.
    fn lack_of_proof(&self, target: usize) -> Option<Ending> {
        if let Entry::Client(_) = self.entry {
            return Some(Ending::OneSequence);
        }
        let is_similar = |stray| self.machine.targets.is_similar(target, stray, &self.machine.contexts);
        self.gap
            .clone()
            .or_else(|| self.strays.iter().any(is_similar).then_some(Stop::SimilarFault))
            .map(Ending::Inexact)
    }

    /// The last place on the way to a sink that runs got to, and what was unknown there.
    fn approach(&mut self, target: usize) -> (Approach, Option<Stop>) {
        let (image, sink) = (self.machine.image, self.machine.targets.all[target].sink);
        let Some((block, branches)) = self.compass.nearest_covered(sink, &self.coverage) else {
            return (Approach::Far, self.gap.clone().filter(|gap| matches!(gap, Stop::Unmodelled(_))));
        };
        let loc = image.block_insts(block).next_back().expect("a block has a terminator").loc;
        let place = self.name_of(loc);
        (Approach::Near { branches: Reverse(branches), place }, self.unmodelled_call_in(block))
    }

    fn unmodelled_call_in(&self, block: BlockIndex) -> Option<Stop> {
        let image = self.machine.image;
        image.block_insts(block).rev().find_map(|inst| {
            let Op::Call(call) = &inst.op else { return None };
            let Operand::Function(callee) = call.callee else { return None };
            matches!(image.functions[callee], Code::Library { builtin: None, .. })
                .then(|| Stop::Unmodelled(canonical_name(&image.program.functions[callee].name).to_owned()))
        })
    }

    pub(super) fn note_early_end(&mut self) {
        let (machine, record) = (&self.machine, &self.machine.record);
        let stop = match &record.end {
            Some(End::Stopped(why)) => Some(why.clone()),
            Some(End::Faulted | End::Crashed) if record.failures.is_empty() => {
                machine.place().map(|loc| Stop::Crash(self.name_of(loc)))
            }
            _ => None,
        };
        stop.into_iter().for_each(|stop| *self.given_up.entry(stop).or_default() += 1);
    }

    fn name_of(&self, loc: Loc) -> String {
        format!("{}:{}", self.machine.image.program.files[loc.file].name, loc.line)
    }

    /// The reason for which a quarter of all runs or more were given up.
    fn commonest_stop(&self) -> Option<Stop> {
        let (stop, &count) = self.given_up.iter().max_by_key(|(_, count)| **count)?;
        (4 * count >= self.runs).then(|| stop.clone())
    }
}

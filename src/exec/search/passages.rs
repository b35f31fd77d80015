//! The cheapest run so far through each target's sink: the best start for moves that aim at that sink alone.

use super::Search;
use crate::exec::input::Input;
use crate::exec::outcome::End;
use crate::exec::targets::Target;

/// A byte of input counts as this many steps.
const BYTE_COST: u64 = 100;

#[derive(Clone)]
pub(super) struct Passage {
    pub input: Input,
    pub cost: u64,
    pub is_crowded: bool,
    /// The work that went into scrambling the runs through this sink.
    pub scrambled: u64,
}

impl Search<'_> {
    /// Keeps the last run for each open target that it is the cheapest to pass. Says if it halved the cost for one.
    pub(super) fn note_passages(&mut self) -> bool {
        let machine = &self.machine;
        if !machine.record.failures.is_empty() || matches!(machine.record.end, Some(End::Stopped(_))) {
            return false;
        }
        let (cost, mut is_halved) = (machine.record.steps + BYTE_COST * machine.input.size() as u64, false);
        for (target, passage) in machine.targets.all.iter().zip(&mut self.passages) {
            let (least, scrambled) = passage.as_ref().map_or((u64::MAX, 0), |it| (it.cost, it.scrambled));
            if cost + cost / 16 < least && target.is_open && machine.visits[target.sink as usize] > 0 {
                is_halved |= 2 * cost < least;
                *passage = Some(Passage { input: machine.input.clone(), cost, is_crowded: false, scrambled });
            }
        }
        is_halved
    }

    /// Those of the open targets, each with its target.
    pub(super) fn open_passages(&mut self) -> impl Iterator<Item = (&mut Passage, &Target<'_>)> {
        let all = self.passages.iter_mut().zip(&self.machine.targets.all);
        all.filter(|(_, target)| target.is_open).filter_map(|(passage, target)| Some((passage.as_mut()?, target)))
    }
}

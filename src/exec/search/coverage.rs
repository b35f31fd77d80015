//! What the runs so far have done, to tell when one does something new.

use crate::exec::image::BlockIndex;
use crate::exec::machine::Machine;

pub(super) struct Coverage {
    /// For each block, a bit for each order of magnitude of the times that one run has entered it.
    counts: Vec<u16>,
    /// For each block, the order of magnitude of the steps of the shortest run through it.
    lengths: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Novelty {
    None,
    /// A loop or function ran a new number of times.
    Count,
    /// It got somewhere in a fraction of the steps that any run before it took.
    Shortcut,
    Block,
}

impl Coverage {
    pub(super) fn new(block_count: usize) -> Coverage {
        Coverage { counts: vec![0; block_count], lengths: vec![0; block_count] }
    }

    pub(super) fn has(&self, block: BlockIndex) -> bool {
        self.counts[block as usize] != 0
    }

    /// Whether the machine's last run entered a new block.
    pub(super) fn would_grow(&self, machine: &Machine) -> bool {
        machine.record.blocks.iter().any(|&block| !self.has(block))
    }

    /// Adds the machine's last run.
    pub(super) fn add(&mut self, machine: &Machine) -> Novelty {
        let (mut novelty, length) = (Novelty::None, magnitude(machine.record.steps));
        for &block in &machine.record.blocks {
            let (visits, known) = (machine.visits[block as usize], &mut self.counts[block as usize]);
            let bit = 1 << if visits < 4 { u32::from(visits) } else { visits.ilog2() + 2 };
            let shortest = &mut self.lengths[block as usize];
            if *known == 0 || length + 1 < *shortest {
                (novelty, *shortest) = (novelty.max(Novelty::Shortcut), length);
            }
            if *known & bit == 0 {
                novelty = novelty.max(if *known == 0 { Novelty::Block } else { Novelty::Count });
                *known |= bit;
            }
        }
        novelty
    }
}

/// Two more for each doubling. Runs of a few thousand steps are all alike: starting one costs as much.
pub(super) fn magnitude(steps: u64) -> u8 {
    (steps + 4000).saturating_pow(2).ilog2() as u8
}

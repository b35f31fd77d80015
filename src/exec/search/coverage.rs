//! What the runs so far have done, to tell when one does something new.

use crate::exec::image::BlockIndex;
use crate::exec::machine::Machine;

/// For each block, a bit for each order of magnitude of the times that one run has entered it.
pub(super) struct Coverage(Vec<u16>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Novelty {
    None,
    /// A loop or function ran a new number of times.
    Count,
    Block,
}

impl Coverage {
    pub(super) fn new(block_count: usize) -> Coverage {
        Coverage(vec![0; block_count])
    }

    pub(super) fn has(&self, block: BlockIndex) -> bool {
        self.0[block as usize] != 0
    }

    /// Adds the machine's last run.
    pub(super) fn add(&mut self, machine: &Machine) -> Novelty {
        let mut novelty = Novelty::None;
        for &block in &machine.record.blocks {
            let (visits, known) = (machine.visits[block as usize], &mut self.0[block as usize]);
            let bit = 1 << if visits < 4 { u32::from(visits) } else { visits.ilog2() + 2 };
            if *known & bit == 0 {
                novelty = novelty.max(if *known == 0 { Novelty::Block } else { Novelty::Count });
                *known |= bit;
            }
        }
        novelty
    }
}

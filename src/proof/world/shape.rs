//! A function's loops, and the order in which a proof takes its blocks.

use std::collections::BTreeSet;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Body, Operand, Reg};

/// A loop goes by its header.
pub(in crate::proof) struct Shape {
    predecessors: IndexVec<BlockId, Vec<BlockId>>,
    loops: FxHashMap<BlockId, BTreeSet<BlockId>>,
    /// The blocks of each loop, or of the function, with each inner loop as its header alone.
    members: FxHashMap<Option<BlockId>, Vec<BlockId>>,
    /// Registers that are read after the loop that sets them, numbered as further locals.
    pub carried: FxHashMap<Reg, usize>,
}

impl Shape {
    /// `None` if a loop can be entered in the middle.
    pub(super) fn of(body: &Body) -> Option<Shape> {
        let mut predecessors = index_vec![Vec::new(); body.blocks.len()];
        for block in body.blocks.indices() {
            body.successors(block).into_iter().for_each(|next| predecessors[next].push(block));
        }
        let mut innermost: IndexVec<BlockId, Option<BlockId>> = index_vec![None; body.blocks.len()];
        let (mut loops, mut members) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for header in body.blocks.indices() {
            members.entry(innermost[header]).or_default().push(header);
            let mut pending: Vec<BlockId> = predecessors[header].iter().copied().filter(|&it| it >= header).collect();
            if pending.is_empty() {
                continue;
            }
            let mut blocks = BTreeSet::from([header]);
            while let Some(block) = pending.pop() {
                if block < header {
                    return None;
                }
                if blocks.insert(block) {
                    pending.extend(&predecessors[block]);
                }
            }
            blocks.iter().for_each(|&block| innermost[block] = Some(header));
            members.insert(Some(header), vec![header]);
            loops.insert(header, blocks);
        }

        let mut set_in: IndexVec<Reg, Option<BlockId>> = index_vec![None; body.regs.len()];
        let mut carried = FxHashMap::default();
        for block in body.blocks.indices() {
            for (_, inst) in body.block_insts(block) {
                inst.op.for_each_operand(|operand| {
                    if let Operand::Reg(reg) = *operand
                        && set_in[reg].is_some_and(|header| !loops[&header].contains(&block))
                    {
                        let next = body.locals.len() + carried.len();
                        carried.entry(reg).or_insert(next);
                    }
                });
                inst.op.results().into_iter().for_each(|reg| set_in[reg] = innermost[block]);
            }
        }
        Some(Shape { predecessors, loops, members, carried })
    }

    pub(in crate::proof) fn members(&self, region: Option<BlockId>) -> &[BlockId] {
        &self.members[&region]
    }

    /// The blocks of the loop that `block` heads, if it heads one.
    pub(in crate::proof) fn loop_at(&self, block: BlockId) -> Option<&BTreeSet<BlockId>> {
        self.loops.get(&block)
    }

    /// For each block, whether a path leads from it to one of `goals`.
    pub(in crate::proof) fn leading_to(&self, goals: impl Iterator<Item = BlockId>) -> IndexVec<BlockId, bool> {
        let mut leads = index_vec![false; self.predecessors.len()];
        let mut pending: Vec<BlockId> = goals.collect();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut leads[block], true) {
                pending.extend(&self.predecessors[block]);
            }
        }
        leads
    }
}

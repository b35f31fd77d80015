//! A function's blocks as a tree of loops, in an order that visits each block after those that lead to it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::ir::{BlockId, Body, Terminator};

#[derive(Debug)]
pub(in crate::graph) enum Item {
    Block(BlockId),
    Loop(Loop),
}

#[derive(Debug)]
pub(in crate::graph) struct Loop {
    pub(in crate::graph) header: BlockId,
    /// Sorted, and with those of inner loops.
    pub(in crate::graph) blocks: Vec<BlockId>,
    pub(in crate::graph) items: Vec<Item>,
    /// How many of `items` make up the test at the top, the last of which can leave. 0 if the loop has no such test.
    pub(in crate::graph) test_length: usize,
    /// How many levels of loops lie inside.
    pub(in crate::graph) height: u32,
    pub(in crate::graph) instructions: usize,
}

impl Loop {
    pub(in crate::graph) fn contains(&self, block: BlockId) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }

    /// The block whose branch decides whether there is another iteration.
    pub(in crate::graph) fn test(&self) -> Option<BlockId> {
        match self.items[self.test_length.checked_sub(1)?] {
            Item::Block(block) => Some(block),
            Item::Loop(_) => None,
        }
    }
}

pub(in crate::graph) fn structure(body: &Body) -> Vec<Item> {
    let flow = Flow::new(body);
    let mut placed = index_vec![false; body.blocks.len()];
    flow.items(&flow.order, None, &mut placed)
}

struct Flow<'a> {
    body: &'a Body,
    successors: IndexVec<BlockId, SmallVec<[BlockId; 2]>>,
    predecessors: IndexVec<BlockId, SmallVec<[BlockId; 2]>>,
    /// Reverse postorder.
    order: Vec<BlockId>,
    /// When the depth-first search entered and left each block.
    span: IndexVec<BlockId, (u32, u32)>,
}

impl Flow<'_> {
    fn new(body: &Body) -> Flow<'_> {
        let successors: IndexVec<BlockId, _> = body.blocks.indices().map(|block| body.successors(block)).collect();
        let mut predecessors = index_vec![SmallVec::new(); body.blocks.len()];
        let mut span = index_vec![(0, 0); body.blocks.len()];
        let mut order = Vec::with_capacity(body.blocks.len());
        let entry = BlockId::new(0);
        // Taking the last successor first makes the order that of the source.
        let mut stack = vec![(entry, successors[entry].iter().rev())];
        let mut clock = 1;
        span[entry].0 = clock;
        while let Some((block, next)) = stack.last_mut() {
            clock += 1;
            if let Some(&next) = next.next() {
                predecessors[next].push(*block);
                if span[next].0 == 0 {
                    span[next].0 = clock;
                    stack.push((next, successors[next].iter().rev()));
                }
            } else {
                span[*block].1 = clock;
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        Flow { body, successors, predecessors, order, span }
    }

    fn items(&self, blocks: &[BlockId], header: Option<BlockId>, placed: &mut IndexVec<BlockId, bool>) -> Vec<Item> {
        let mut items = Vec::new();
        for &block in blocks {
            if placed[block] {
                continue;
            }
            if Some(block) != header && self.predecessors[block].iter().any(|&from| self.descends(from, block)) {
                items.push(Item::Loop(self.natural_loop(block, placed)));
            } else {
                placed[block] = true;
                items.push(Item::Block(block));
            }
        }
        items
    }

    fn descends(&self, block: BlockId, ancestor: BlockId) -> bool {
        self.span[ancestor].0 <= self.span[block].0 && self.span[block].1 <= self.span[ancestor].1
    }

    fn natural_loop(&self, header: BlockId, placed: &mut IndexVec<BlockId, bool>) -> Loop {
        let mut members = BTreeSet::from([header]);
        let mut pending = self.predecessors[header].to_vec();
        while let Some(block) = pending.pop() {
            if self.descends(block, header) && members.insert(block) {
                pending.extend(&self.predecessors[block]);
            }
        }
        let blocks: Vec<_> = members.iter().copied().collect();
        let mut ordered = blocks.clone();
        ordered.sort_unstable_by_key(|&block| Reverse(self.span[block].1));
        let items = self.items(&ordered, Some(header), placed);
        let inner = items.iter().filter_map(|item| if let Item::Loop(inner) = item { Some(inner) } else { None });
        Loop {
            header,
            height: inner.map(|inner| inner.height + 1).max().unwrap_or(0),
            instructions: blocks.iter().map(|&block| self.body.block_insts(block).count()).sum(),
            test_length: self.test_length(header, &items, |block| members.contains(&block)),
            blocks,
            items,
        }
    }

    fn test_length(&self, header: BlockId, items: &[Item], is_inside: impl Fn(BlockId) -> bool) -> usize {
        const LONGEST_TEST: usize = 8;
        for (position, item) in items.iter().enumerate().take(LONGEST_TEST) {
            let &Item::Block(block) = item else { break };
            if self.successors[block].contains(&header) {
                break;
            }
            if let Terminator::Branch { then, otherwise, .. } = *self.body.terminator(block)
                && is_inside(then) != is_inside(otherwise)
            {
                return position + 1;
            }
        }
        0
    }
}

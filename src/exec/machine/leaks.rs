//! What a run has lost, found as LSan finds it: by scanning for anything that looks like a reference.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Frame, Incident, Machine};
use crate::exec::context::Context;
use crate::exec::memory::{Object, State, Storage, address_of, locate};
use crate::finding::Kind;
use crate::ir::Op;

/// What no variable leads to.
struct Lost {
    /// Objects, by number.
    blocks: Vec<usize>,
    descriptors: Vec<(u32, Context)>,
}

impl Machine<'_> {
    pub(in crate::exec) fn report_leaks(&mut self) {
        let (Lost { blocks, descriptors }, objects) = (self.lost(&[]), self.memory.objects());
        let links = |&id: &usize| objects[id].words().map(|word| locate(word).0).filter(move |&to| to != id);
        let owned: FxHashSet<usize> = blocks.iter().flat_map(links).collect();
        let blocks = blocks.into_iter().map(|id| {
            let is_memory = matches!(objects[id].storage, Storage::Heap(family) if family.is_memory());
            let kind = if is_memory { Kind::MemoryLeak } else { Kind::ResourceLeak };
            (kind, objects[id].origin, is_memory && owned.contains(&id), address_of(id))
        });
        let descriptors =
            descriptors.into_iter().map(|(number, origin)| (Kind::ResourceLeak, origin, false, number.into()));
        let mut lost: Vec<_> = blocks.chain(descriptors).collect();
        lost.sort_unstable();
        lost.dedup_by_key(|lost| (lost.0, lost.1));
        self.record.incidents.extend(lost.into_iter().map(|(kind, context, is_secondary, resource)| Incident {
            kind,
            context,
            history: context,
            is_secondary,
            resource,
            causes: SmallVec::new(),
        }));
    }

    /// Notes that the running call acquired `resource`: a block's address, or a descriptor.
    pub(in crate::exec) fn note_acquisition(&mut self, resource: u64) {
        if self.watched == Some(resource) {
            (self.record.holder_depth, self.record.is_holding) = (self.callers.len(), true);
        }
    }

    /// The call that held the watched resource has ended. Either it lost it, or its caller holds it now.
    #[cold]
    pub(super) fn hand_over(&mut self) {
        let results: Vec<u64> = self.results.iter().map(|result| result.bits).collect();
        let (lost, resource) = (self.lost(&results), self.watched.unwrap_or(0));
        let is_lost =
            lost.blocks.contains(&locate(resource).0) || lost.descriptors.iter().any(|it| u64::from(it.0) == resource);
        self.record.is_holding = !is_lost;
        self.record.holder_depth -= usize::from(!is_lost);
    }

    /// An exception leaves the running function. If that is a constructor, no destructor will free what it acquired.
    pub(super) fn abandon_object(&mut self) {
        let symbol = &self.image.program.functions[self.frame.function].symbol;
        let is_constructor = || ["C1E", "C2E"].iter().any(|mark| symbol.contains(mark));
        self.record.is_holding &= self.callers.len() != self.record.holder_depth || !is_constructor();
    }

    fn lost(&mut self, roots: &[u64]) -> Lost {
        let (objects, first) = (self.memory.objects(), self.memory.first_made());
        let is_heap = |object: &Object| matches!(object.storage, Storage::Heap(_)) && object.state == State::Live;
        let mut descriptors = self.process.unwrapped_descriptors();
        if descriptors.is_empty() && !objects[first..].iter().any(is_heap) {
            return Lost { blocks: Vec::new(), descriptors };
        }
        let frames = self.callers.iter().chain([&self.frame]);
        let locals = frames.flat_map(|frame| (frame.locals..frame.slots).chain(frame.temporaries()));
        let locals = locals.map(|position| self.stack[position].bits);
        let variables = self.memory.written().filter(|object| !is_heap(object) && !object.is_constant());
        let mut words: Vec<u64> =
            locals.chain(variables.flat_map(Object::words)).chain(roots.iter().copied()).collect();
        let mut is_held = vec![false; objects.len() - first];
        while let Some(word) = words.pop() {
            self.symbols.work += 1;
            descriptors.retain(|&(number, _)| word as u32 != number && (word >> 32) as u32 != number);
            let (id, offset) = locate(word);
            if objects.get(id).is_some_and(|object| is_heap(object) && offset < object.size as usize)
                && !is_held[id - first]
            {
                is_held[id - first] = true;
                words.extend(objects[id].words().filter(|&word| word != 0));
            }
        }
        Lost {
            blocks: (first..objects.len()).filter(|&id| is_heap(&objects[id]) && !is_held[id - first]).collect(),
            descriptors,
        }
    }
}

impl Frame<'_> {
    /// Where the results of earlier calls in the running statement are: `f(g(), h())` holds the first during `h`.
    fn temporaries(&self) -> impl Iterator<Item = usize> {
        let earlier = self.body.insts.raw[..self.at.index()].iter().rev().map(|inst| &inst.op);
        let statement = earlier.take_while(|op| !matches!(op, Op::End(_) | Op::Set { .. } | Op::Store { .. }));
        statement.filter(|op| matches!(op, Op::Call(_))).flat_map(Op::results).map(|reg| self.regs + reg.index())
    }
}

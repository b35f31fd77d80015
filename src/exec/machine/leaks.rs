//! What is lost when a run ends, found as LSan finds it: by scanning for anything that looks like a reference.

use smallvec::SmallVec;

use super::{Incident, Machine};
use crate::exec::memory::{Object, State, Storage, locate};
use crate::exec::targets::is_leak;
use crate::finding::Kind;

impl Machine<'_> {
    pub(in crate::exec) fn report_leaks(&mut self) {
        if !self.targets.all.is_empty() && !self.targets.open().any(|target| is_leak(target.candidate.kind)) {
            return;
        }
        let objects = self.memory.objects();
        let is_heap = |object: &Object| matches!(object.storage, Storage::Heap(_));
        let frames = self.callers.iter().chain([&self.frame]);
        let mut words: Vec<u64> =
            frames.flat_map(|frame| &self.stack[frame.locals..frame.slots]).map(|v| v.bits).collect();
        words.extend(objects.iter().filter(|object| !is_heap(object) && !object.is_constant()).flat_map(Object::words));

        let mut descriptors = self.process.unwrapped_descriptors();
        let mut is_held = vec![false; objects.len()];
        while let Some(word) = words.pop() {
            self.symbols.work += 1;
            descriptors.retain(|&(number, _)| word as u32 != number && (word >> 32) as u32 != number);
            let (id, offset) = locate(word);
            if objects.get(id).is_some_and(|object| is_heap(object) && offset < object.size as usize) && !is_held[id] {
                is_held[id] = true;
                words.extend(objects[id].words());
            }
        }

        let blocks = objects.iter().zip(is_held).filter(|(object, is_held)| object.state == State::Live && !is_held);
        let blocks = blocks.filter_map(|(object, _)| match object.storage {
            Storage::Heap(family) if family.is_memory() => Some((Kind::MemoryLeak, object.origin)),
            Storage::Heap(_) => Some((Kind::ResourceLeak, object.origin)),
            _ => None,
        });
        let mut lost: Vec<_> = blocks.chain(descriptors.iter().map(|lost| (Kind::ResourceLeak, lost.1))).collect();
        lost.sort_unstable();
        lost.dedup();
        let incident = |(kind, context)| Incident { kind, context, history: SmallVec::new(), causes: SmallVec::new() };
        self.record.incidents.extend(lost.into_iter().map(incident));
    }
}

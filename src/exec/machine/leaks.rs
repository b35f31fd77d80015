//! What is lost when a run ends, found as LSan finds it: by scanning for anything that looks like a reference.

use rustc_hash::FxHashSet;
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

        let is_lost = |&(id, object): &(usize, &Object)| object.state == State::Live && is_heap(object) && !is_held[id];
        let blocks = || objects.iter().enumerate().filter(is_lost);
        let links =
            blocks().flat_map(|(id, object)| object.words().map(|word| locate(word).0).filter(move |&to| to != id));
        let owned: FxHashSet<usize> = links.collect();
        let blocks = blocks().map(|(id, object)| match object.storage {
            Storage::Heap(family) if family.is_memory() => (Kind::MemoryLeak, object.origin, owned.contains(&id)),
            _ => (Kind::ResourceLeak, object.origin, false),
        });
        let mut lost: Vec<_> =
            blocks.chain(descriptors.iter().map(|lost| (Kind::ResourceLeak, lost.1, false))).collect();
        lost.sort_unstable();
        lost.dedup();
        let incident = |(kind, context, is_secondary)| Incident {
            kind,
            context,
            history: context,
            is_secondary,
            causes: SmallVec::new(),
        };
        self.record.incidents.extend(lost.into_iter().map(incident));
    }
}

//! Allocating and freeing.

use super::{Machine, Step};
use crate::exec::memory::{MAX_OBJECT_SIZE, State, Storage, locate};
use crate::exec::outcome::Stop;
use crate::exec::value::Value;
use crate::finding::Kind;
use crate::ir::CompareOp;
use crate::library::Family;

/// The cost of making an object.
const ALLOCATION_STEPS: u64 = 16;

impl Machine<'_> {
    /// A heap block whose bytes are unset.
    pub(in crate::exec) fn allocate(&mut self, size: Value, family: Family) -> Step {
        self.check_size(size)?;
        // ASan gives an empty block one byte.
        let is_empty = size.bits == 0 && self.decide_that(size, CompareOp::Eq, Value::ZERO, 64);
        let size = if is_empty { Value::of(1) } else { size };
        let address = self.memory.allocate(size.bits, Storage::Heap(family));
        self.memory.object_mut(address).origin = self.context();
        self.follow_size(address, size);
        self.note_acquisition(address);
        Ok(Value::of(address))
    }

    pub(in crate::exec) fn allocate_zeroed(&mut self, size: Value, family: Family) -> Step {
        let block = self.allocate(size, family)?;
        self.memory.object_mut(block.bits).is_zeroed = true;
        Ok(block)
    }

    pub(super) fn allocate_on_stack(&mut self, size: Value) -> Step {
        self.check_size(size)?;
        let address = self.frame_object(size.bits, Storage::Stack);
        self.follow_size(address, size);
        Ok(Value::of(address))
    }

    /// Gives up on a run that asks for more than a replay may have.
    fn check_size(&mut self, size: Value) -> Step<()> {
        self.require_set(size);
        if size.bits > MAX_OBJECT_SIZE {
            self.decide_that(size, CompareOp::ULe, Value::of(MAX_OBJECT_SIZE), 64);
            return Err(self.stop(Stop::Memory));
        }
        self.charge(ALLOCATION_STEPS)
    }

    /// Remembers how a new object's size depends on the input.
    pub(super) fn follow_size(&mut self, address: u64, size: Value) {
        if size.has_term() {
            self.memory.object_mut(address).size_term = Some(self.symbols.term(size, 64));
        } else {
            self.fix(size);
        }
    }

    /// Frees a block of `family`, or does nothing with null.
    pub(in crate::exec) fn free(&mut self, pointer: Value, family: Family) -> Step<()> {
        if self.releasable(pointer, family)?.is_some() {
            let context = self.context();
            self.memory.set_state(pointer.bits, State::Freed(context));
        }
        Ok(())
    }

    /// The size of the block that `pointer` may free, or `None` for null. Any other pointer faults.
    pub(in crate::exec) fn releasable(&mut self, pointer: Value, family: Family) -> Step<Option<u64>> {
        let address = self.fix(pointer);
        if address == 0 {
            return Ok(None);
        }
        let block = self.memory.object(address).filter(|_| locate(address).1 == 0);
        match block.map(|block| (block.storage, block.state, block.size)) {
            Some((_, State::Freed(_), _)) => Err(self.fault_on_dead(Kind::DoubleFree, address)),
            Some((storage, _, size)) if storage == Storage::Heap(family) => Ok(Some(size.into())),
            _ => Err(self.fault(Kind::InvalidFree, &[])),
        }
    }

    /// `realloc`. The block always moves, as it does under ASan.
    pub(in crate::exec) fn reallocate(&mut self, pointer: Value, size: Value) -> Step {
        let Some(old_size) = self.releasable(pointer, Family::Malloc)? else {
            return self.allocate(size, Family::Malloc);
        };
        let mut block = Value::ZERO;
        if !self.decide_that(size, CompareOp::Eq, Value::ZERO, 64) {
            block = self.allocate(size, Family::Malloc)?;
            let kept = self.computed(old_size.min(size.bits), &[size]);
            self.copy_bytes(block, pointer, kept)?;
        }
        self.free(pointer, Family::Malloc)?;
        Ok(block)
    }
}

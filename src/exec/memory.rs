//! The address space: separate objects, each byte with its shadows.
//!
//! An address is an object's number in the high half and an offset from the middle of its 4 GB in the low half, so a
//! stray pointer still names the object that it left.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::context::Context;
use super::value::{GARBAGE, Value};
use crate::ir::{FuncId, GlobalId, Program, Symbol};
use crate::library::Family;
use crate::smt::{Term, mask};

pub(super) struct Memory<'p> {
    program: &'p Program,
    spares: &'p SpareSpaces,
    /// Object 0 is the space around null, and the globals follow. Those from `count` on are spare buffers.
    objects: Vec<Object>,
    count: usize,
    /// The globals that the next run must start afresh.
    changed_globals: Vec<usize>,
    /// The constant ones that have contents, which they keep from run to run.
    loaded_constants: Vec<usize>,
    /// Stack objects whose calls have returned, oldest first.
    returned: VecDeque<usize>,
    /// Whether one of those was used again, which hides dangling pointers to it.
    pub has_reused_stack: bool,
    /// The bytes given contents in this run.
    pub filled: u64,
}

/// Address spaces that are as new again. Making one takes a step for each global, which a short search cannot afford.
#[derive(Default)]
pub(super) struct SpareSpaces(Mutex<Vec<Vec<Object>>>);

#[derive(Default)]
pub(super) struct Object {
    /// Accesses that end within these bounds need no further check.
    readable: u32,
    writable: u32,
    /// Contents exist only as far as the run has reached, plus padding so that any access can move a whole word.
    bytes: Vec<u8>,
    unset: Vec<u8>,
    /// Empty while every byte is concrete. Otherwise 0 for a concrete byte, or 1 + which byte of its term it is.
    pieces: Vec<u8>,
    terms: Vec<Term>,
    pub size: u32,
    /// How the size depends on the input. Every access to such an object is checked in full.
    pub size_term: Option<Term>,
    pub storage: Storage,
    pub state: State,
    pub is_zeroed: bool,
    /// Where a heap block was allocated.
    pub origin: Context,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Storage {
    Global {
        is_constant: bool,
    },
    Stack,
    Heap(Family),
    /// The C library's own, or the client's.
    #[default]
    Static,
    /// A table of the C library that never changes.
    Table,
    /// `argv`.
    Arguments,
    /// Something whose end no sanitizer guards: an argument's text, or a call's variadic arguments.
    Unguarded,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Live,
    Freed(Context),
    OutOfScope,
}

const MIDDLE: u32 = 1 << 31;
const PADDING: usize = 8;
const FIRST_FUNCTION: u64 = 1 << 28;
/// How many returned stack objects are kept, to catch uses after return.
const STACK_QUARANTINE: usize = 512;
/// Room for a global that is defined outside the project, whose declared size may be 0.
const FOREIGN_SIZE: u64 = 512;
pub(super) const MAX_OBJECT_SIZE: u64 = 1 << 28;

/// An address's object and offset. An offset before the start wraps to a huge one.
#[inline(always)]
pub(super) fn locate(address: u64) -> (usize, usize) {
    ((address >> 32) as usize, (address as u32).wrapping_sub(MIDDLE) as usize)
}

#[inline(always)]
pub(super) fn address_of(object: usize) -> u64 {
    (object as u64) << 32 | u64::from(MIDDLE)
}

#[inline(always)]
pub(super) fn global_address(global: GlobalId) -> u64 {
    address_of(global.index() + 1)
}

#[inline(always)]
pub(super) fn function_address(function: FuncId) -> u64 {
    FIRST_FUNCTION + 16 * function.index() as u64
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        self.changed_globals.append(&mut self.loaded_constants);
        self.reset();
        self.objects.truncate(self.count);
        self.spares.0.lock().expect("no panic holds this lock").push(std::mem::take(&mut self.objects));
    }
}

impl<'p> Memory<'p> {
    pub(super) fn new(program: &'p Program, spares: &'p SpareSpaces) -> Memory<'p> {
        let globals = program.globals.iter().map(|global| Object {
            size: if global.initializer.is_some() { global.size } else { global.size.max(FOREIGN_SIZE) }
                .min(MAX_OBJECT_SIZE) as u32,
            storage: Storage::Global { is_constant: global.is_constant && global.initializer.is_some() },
            is_zeroed: true,
            ..Object::default()
        });
        let spare = spares.0.lock().expect("no panic holds this lock").pop();
        let objects = spare.unwrap_or_else(|| std::iter::once(Object::default()).chain(globals).collect());
        Memory {
            program,
            spares,
            count: objects.len(),
            objects,
            changed_globals: Vec::new(),
            loaded_constants: Vec::new(),
            returned: VecDeque::new(),
            has_reused_stack: false,
            filled: 0,
        }
    }

    /// Returns to the state at the program's start.
    pub(super) fn reset(&mut self) {
        for global in self.changed_globals.drain(..) {
            self.objects[global].forget();
        }
        let first = self.first_made();
        self.objects[first..self.count].iter_mut().for_each(Object::forget);
        self.count = first;
        self.returned.clear();
        self.has_reused_stack = false;
        self.filled = 0;
    }

    pub(super) fn function_at(&self, address: u64) -> Option<FuncId> {
        let index = address.checked_sub(FIRST_FUNCTION).filter(|offset| offset % 16 == 0)? / 16;
        (index < self.program.functions.len() as u64).then(|| FuncId::new(index as usize))
    }

    pub(super) fn global_at(&self, address: u64) -> Option<GlobalId> {
        locate(address).0.checked_sub(1).filter(|&index| index < self.program.globals.len()).map(GlobalId::new)
    }

    pub(super) fn objects(&self) -> &[Object] {
        &self.objects[..self.count]
    }

    /// The number of the first object that is not there from the start.
    pub(super) fn first_made(&self) -> usize {
        self.program.globals.len() + 1
    }

    /// The objects that this run may have written.
    pub(super) fn written(&self) -> impl Iterator<Item = &Object> {
        self.changed_globals.iter().map(|&id| &self.objects[id]).chain(&self.objects()[self.first_made()..])
    }

    /// The object that `address` is in or near.
    pub(super) fn object(&self, address: u64) -> Option<&Object> {
        self.objects().get(locate(address).0).filter(|_| address >> 32 != 0)
    }

    pub(super) fn object_mut(&mut self, address: u64) -> &mut Object {
        &mut self.objects[locate(address).0]
    }

    /// A new object whose bytes are unset.
    pub(super) fn allocate(&mut self, size: u64, storage: Storage) -> u64 {
        let reused = (storage == Storage::Stack && self.returned.len() > STACK_QUARANTINE)
            .then(|| self.returned.pop_front())
            .flatten();
        self.has_reused_stack |= reused.is_some();
        let id = reused.unwrap_or_else(|| {
            if self.count == self.objects.len() {
                self.objects.push(Object::default());
            }
            self.count += 1;
            self.count - 1
        });
        let object = &mut self.objects[id];
        object.size = size.min(MAX_OBJECT_SIZE) as u32;
        (object.size_term, object.storage, object.state, object.is_zeroed) = (None, storage, State::Live, false);
        address_of(id)
    }

    pub(super) fn allocate_zeroed(&mut self, size: u64, storage: Storage) -> u64 {
        let address = self.allocate(size, storage);
        self.object_mut(address).is_zeroed = true;
        address
    }

    /// Drops the object's contents, and gives it `state`.
    pub(super) fn set_state(&mut self, address: u64, state: State) {
        let object = self.object_mut(address);
        object.forget();
        object.state = state;
    }

    pub(super) fn release_stack(&mut self, address: u64) {
        self.set_state(address, State::OutOfScope);
        self.returned.push_back(locate(address).0);
    }

    /// Loads up to eight concrete bytes, if nothing about the access needs a closer look.
    #[inline(always)]
    pub(super) fn load_quickly(&self, address: u64, size: u32) -> Option<Value> {
        let (id, offset) = locate(address);
        let object = self.objects.get(id).filter(|object| offset + size as usize <= object.readable as usize)?;
        (!object.has_terms(offset, size)).then(|| object.load_bits(offset, size))
    }

    /// Stores a value of up to eight bytes, if nothing about the access needs a closer look.
    #[inline(always)]
    pub(super) fn store_quickly(&mut self, address: u64, value: Value, size: u32) -> bool {
        let (id, offset) = locate(address);
        let object = self.objects.get_mut(id).filter(|object| offset + size as usize <= object.writable as usize);
        object.map(|object| object.store(offset, value, size)).is_some()
    }

    /// Gives contents to the `size` bytes at `address`, which lie within a live object.
    pub(super) fn fill_in(&mut self, address: u64, size: u64) {
        let (id, offset) = locate(address);
        let global = self.global_at(address).map(|global| &self.program.globals[global]);
        let object = &mut self.objects[id];
        let (before, end) = (object.extent(), offset + size as usize);
        if end <= before {
            return;
        }
        let initializer = global.and_then(|global| global.initializer.as_ref());
        let initialized = initializer.map_or(0, |initializer| {
            initializer.bytes.len().max(initializer.relocations.last().map_or(0, |last| last.offset as usize + 8))
        });
        let extent = (2 * end).max(FOREIGN_SIZE as usize).max(initialized).min(object.size as usize);
        object.extend(extent);
        self.filled += (extent - before) as u64;
        if before > 0 || global.is_none() {
            return;
        }
        if object.is_constant() { &mut self.loaded_constants } else { &mut self.changed_globals }.push(id);
        let Some(initializer) = initializer else {
            return (0..extent).for_each(|offset| object.store(offset, Value::with_term(0, Value::OPAQUE), 1));
        };
        let length = initializer.bytes.len().min(extent);
        object.bytes[..length].copy_from_slice(&initializer.bytes[..length]);
        for relocation in initializer.relocations.iter().filter(|relocation| relocation.offset < extent as u64) {
            let target = match relocation.target {
                Symbol::Function(function) => function_address(function),
                Symbol::Global(global) => global_address(global),
            };
            object.store(relocation.offset as usize, Value::of(target.wrapping_add_signed(relocation.addend)), 8);
        }
    }

    /// `memmove` between ranges that have contents.
    pub(super) fn copy(&mut self, to: u64, from: u64, size: usize) {
        let ((target, start), (source, offset)) = (locate(to), locate(from));
        let (written, read) = (start..start + size, offset..offset + size);
        match self.objects.get_disjoint_mut([target, source]) {
            Ok([target, source]) => {
                target.bytes[written.clone()].copy_from_slice(&source.bytes[read.clone()]);
                target.unset[written.clone()].copy_from_slice(&source.unset[read.clone()]);
                if source.pieces.get(read.clone()).is_some_and(|pieces| pieces.iter().any(|&piece| piece != 0)) {
                    target.allow_terms();
                    target.pieces[written.clone()].copy_from_slice(&source.pieces[read.clone()]);
                    target.terms[written].copy_from_slice(&source.terms[read]);
                } else if let Some(pieces) = target.pieces.get_mut(written) {
                    pieces.fill(0);
                }
            }
            Err(_) => {
                let object = &mut self.objects[target];
                object.bytes.copy_within(read.clone(), start);
                object.unset.copy_within(read.clone(), start);
                if !object.pieces.is_empty() {
                    object.pieces.copy_within(read.clone(), start);
                    object.terms.copy_within(read, start);
                }
            }
        }
    }

    /// `memset` on a range that has contents.
    pub(super) fn set(&mut self, address: u64, byte: Value, size: usize) {
        let (id, start) = locate(address);
        let object = &mut self.objects[id];
        if byte.is_concrete() && object.pieces.is_empty() {
            object.bytes[start..start + size].fill(byte.bits as u8);
            object.unset[start..start + size].fill(byte.unset as u8);
        } else {
            (start..start + size).for_each(|offset| object.store(offset, byte, 1));
        }
    }
}

impl Object {
    pub(super) fn is_constant(&self) -> bool {
        matches!(self.storage, Storage::Global { is_constant: true } | Storage::Table)
    }

    /// Its contents, unless some depend on the input.
    pub(super) fn concrete_bytes(&self) -> Option<&[u8]> {
        self.pieces.is_empty().then_some(&self.bytes)
    }

    /// The aligned words among its contents: what a leak checker takes for pointers.
    pub(super) fn words(&self) -> impl Iterator<Item = u64> {
        (0..self.extent().div_ceil(8)).map(|index| word(&self.bytes, 8 * index))
    }

    #[inline(always)]
    pub(super) fn load_bits(&self, offset: usize, size: u32) -> Value {
        let mask = mask(8 * size);
        Value { unset: word(&self.unset, offset) & mask, ..Value::of(word(&self.bytes, offset) & mask) }
    }

    #[inline(always)]
    pub(super) fn has_terms(&self, offset: usize, size: u32) -> bool {
        !self.pieces.is_empty() && word(&self.pieces, offset) & mask(8 * size) != 0
    }

    /// The term that the byte at `offset` is part of, and which of its bytes it is.
    pub(super) fn piece(&self, offset: usize) -> Option<(Term, u32)> {
        let index = self.pieces.get(offset)?.checked_sub(1)?;
        Some((self.terms[offset], index.into()))
    }

    #[inline(always)]
    pub(super) fn store(&mut self, offset: usize, value: Value, size: u32) {
        let mask = mask(8 * size);
        merge(&mut self.bytes, offset, value.bits, mask);
        merge(&mut self.unset, offset, value.unset, mask);
        if !value.is_concrete() {
            self.allow_terms();
            merge(&mut self.pieces, offset, u64::from_le_bytes([1, 2, 3, 4, 5, 6, 7, 8]), mask);
            self.terms[offset..offset + size as usize].fill(value.term);
        } else if !self.pieces.is_empty() {
            merge(&mut self.pieces, offset, 0, mask);
        }
    }

    fn extent(&self) -> usize {
        self.bytes.len().saturating_sub(PADDING)
    }

    fn extend(&mut self, extent: usize) {
        let (byte, unset) = if self.is_zeroed { (0, 0) } else { (GARBAGE, u8::MAX) };
        self.bytes.resize(extent + PADDING, byte);
        self.unset.resize(extent + PADDING, unset);
        if !self.pieces.is_empty() {
            self.allow_terms();
        }
        if self.size_term.is_none() {
            self.readable = extent as u32;
            self.writable = if self.is_constant() { 0 } else { extent as u32 };
        }
    }

    fn allow_terms(&mut self) {
        self.pieces.resize(self.bytes.len(), 0);
        self.terms.resize(self.bytes.len(), Value::CONCRETE);
    }

    fn forget(&mut self) {
        /// Smaller buffers are kept for the next object.
        const LARGE: usize = 1 << 12;
        (self.readable, self.writable) = (0, 0);
        if self.bytes.capacity() > LARGE {
            (self.bytes, self.unset, self.pieces, self.terms) = Default::default();
        }
        self.bytes.clear();
        self.unset.clear();
        self.pieces.clear();
        self.terms.clear();
    }
}

#[inline(always)]
fn word(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(*bytes[offset..].first_chunk().expect("contents are padded"))
}

#[inline(always)]
fn merge(bytes: &mut [u8], offset: usize, bits: u64, mask: u64) {
    let chunk: &mut [u8; 8] = bytes[offset..].first_chunk_mut().expect("contents are padded");
    *chunk = (u64::from_le_bytes(*chunk) & !mask | bits & mask).to_le_bytes();
}

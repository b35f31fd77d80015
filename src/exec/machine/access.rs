//! Loads and stores, and the faults that they can have.

use super::{Halt, Machine, Step};
use crate::exec::memory::{State, Storage, locate};
use crate::exec::outcome::{End, Stop};
use crate::exec::path::Way;
use crate::exec::value::Value;
use crate::finding::Kind;
use crate::ir::{CompareOp, Op, Operand, Reg};
use crate::smt::Term;

/// A fault below this address is a null dereference.
const NULL_ZONE: u64 = 1 << 20;
/// ASan guards at least this much on each side of an object.
const RED_ZONE: u64 = 16;
/// A run may give contents to this many bytes.
const MAX_FILLED: u64 = 1 << 26;
/// How many bytes of bulk copying cost one step.
const BYTES_PER_STEP: u64 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn load_scalar(&mut self, address: Value, width: u32) -> Step {
        if width.is_multiple_of(8) {
            return self.load(address, width / 8);
        }
        let value = self.load(address, width.div_ceil(8))?;
        Ok(if value.is_wide { value } else { self.symbols.resize(value, width) })
    }

    #[inline(always)]
    pub(in crate::exec) fn load(&mut self, address: Value, size: u32) -> Step {
        if address.is_concrete()
            && address.unset == 0
            && size <= 8
            && let Some(value) = self.memory.load_quickly(address.bits, size)
        {
            return Ok(value);
        }
        self.load_in_full(address, size)
    }

    #[inline(never)]
    fn load_in_full(&mut self, address: Value, size: u32) -> Step {
        if size > 8 {
            let second = self.offset(address, 8);
            let (low, high) = (self.load(address, 8)?, self.load(second, size - 8)?);
            let whole = self.wide(u128::from(high.bits) << 64 | u128::from(low.bits), &[low, high]);
            return Ok(Value { unset: low.unset & high.unset, ..whole });
        }
        self.check(address, Value::of(size.into()), Access::Read)?;
        let value = self.peek(address.bits, size);
        if !address.is_concrete() {
            return Ok(self.look_up(address, size, value));
        }
        if size == 8 && self.memory.object(address.bits).is_some_and(|object| object.storage == Storage::Arguments) {
            // Reading `argv[i]` settles whether there is such an argument.
            self.decide_that(value, CompareOp::Eq, Value::ZERO, 64);
            return Ok(Value::of(value.bits));
        }
        Ok(value)
    }

    /// Reads bytes that have contents.
    fn peek(&mut self, address: u64, size: u32) -> Value {
        let (object, offset) = (self.memory.object(address).expect("it was checked"), locate(address).1);
        let value = object.load_bits(offset, size);
        if !object.has_terms(offset, size) {
            return value;
        }
        let (terms, mut whole, mut done) = (&mut self.symbols.terms, None, 0);
        while done < size {
            let piece = |index: u32| object.piece(offset + index as usize);
            let first = piece(done);
            let continues = |&step: &u32| piece(done + step) == first.map(|(term, index)| (term, index + step));
            let length = (0..size - done).take_while(continues).count() as u32;
            let part = match first {
                None => terms.constant(value.bits >> (8 * done), 8 * length),
                Some((Value::OPAQUE, _)) => return Value { term: Value::OPAQUE, ..value },
                Some((term, index)) => {
                    let padded = terms.resize(term, terms.width(term).max(8 * (index + length)));
                    terms.extract(padded, 8 * index, 8 * length)
                }
            };
            whole = Some(whole.map_or(part, |low| terms.concat(part, low)));
            done += length;
        }
        Value { unset: value.unset, ..self.symbols.shadowed(value.bits, whole.unwrap_or(Term::FALSE)) }
    }

    /// The byte at `address`, if reading it would not fault.
    pub(in crate::exec) fn try_byte(&mut self, address: u64) -> Option<Value> {
        let object = self.memory.object(address)?;
        (object.state == State::Live && locate(address).1 < object.size as usize).then(|| {
            self.memory.fill_in(address, 1);
            self.peek(address, 1)
        })
    }

    #[inline(always)]
    pub(in crate::exec) fn store(&mut self, address: Value, value: Value, size: u32) -> Step<()> {
        if address.is_concrete()
            && address.unset == 0
            && size <= 8
            && self.memory.store_quickly(address.bits, value, size)
        {
            return Ok(());
        }
        self.store_in_full(address, value, size)
    }

    #[inline(never)]
    fn store_in_full(&mut self, address: Value, value: Value, size: u32) -> Step<()> {
        if size > 8 {
            let (bits, second) = (self.all_bits(value), self.offset(address, 8));
            let half = |bits: u128| Value { bits: bits as u64, is_wide: false, ..value };
            self.store(address, half(bits), 8)?;
            return self.store(second, half(bits >> 64), size - 8);
        }
        let at = self.range(address, Value::of(size.into()), Access::Write)?;
        self.memory.object_mut(at).store(locate(at).1, value, size);
        Ok(())
    }

    /// Loads the member of a struct that lies `offset` bytes in.
    pub(in crate::exec) fn field(&mut self, base: u64, offset: u64, size: u32) -> Step {
        self.load(Value::of(base.wrapping_add(offset)), size)
    }

    /// The same, for a pointer that will be followed.
    pub(in crate::exec) fn pointer_field(&mut self, base: u64, offset: u64) -> Step<u64> {
        let pointer = self.field(base, offset, 8)?;
        Ok(self.fix(pointer))
    }

    pub(in crate::exec) fn set_field(&mut self, base: u64, offset: u64, value: Value, size: u32) -> Step<()> {
        self.store(Value::of(base.wrapping_add(offset)), value, size)
    }

    /// Stores through an out-parameter that may be null.
    pub(in crate::exec) fn store_optional(&mut self, address: Value, value: Value, size: u32) -> Step<()> {
        if address.bits == 0 { Ok(()) } else { self.store(address, value, size) }
    }

    pub(in crate::exec) fn check_readable(&mut self, address: Value, size: Value) -> Step<()> {
        self.range(address, size, Access::Read).map(drop)
    }

    pub(in crate::exec) fn read_bytes(&mut self, address: Value, size: Value) -> Step<Vec<Value>> {
        let at = self.range(address, size, Access::Read)?;
        self.charge(size.bits)?;
        Ok((0..size.bits).map(|index| self.peek(at + index, 1)).collect())
    }

    /// Writes `bytes`, whose number is `size`.
    pub(in crate::exec) fn write_bytes(&mut self, address: Value, bytes: &[Value], size: Value) -> Step<()> {
        let at = self.range(address, size, Access::Write)?;
        self.charge(size.bits / 2)?;
        for (offset, &byte) in (locate(at).1..).zip(bytes) {
            self.memory.object_mut(at).store(offset, byte, 1);
        }
        Ok(())
    }

    pub(in crate::exec) fn copy_bytes(&mut self, to: Value, from: Value, size: Value) -> Step<()> {
        let (from, to) = (self.range(from, size, Access::Read)?, self.range(to, size, Access::Write)?);
        if size.bits > 0 {
            self.memory.copy(to, from, size.bits as usize);
        }
        Ok(())
    }

    pub(in crate::exec) fn set_bytes(&mut self, to: Value, byte: Value, size: Value) -> Step<()> {
        let to = self.range(to, size, Access::Write)?;
        if size.bits > 0 {
            self.memory.set(to, byte, size.bits as usize);
        }
        Ok(())
    }

    /// Checks an access, and fixes where it is and how long.
    fn range(&mut self, address: Value, size: Value, access: Access) -> Step<u64> {
        self.check(address, size, access)?;
        self.fix(size);
        self.charge(size.bits / BYTES_PER_STEP)?;
        Ok(self.fix(address))
    }

    /// Faults as ASan would on this access, and otherwise makes sure that its bytes have contents.
    fn check(&mut self, address: Value, size: Value, access: Access) -> Step<()> {
        self.require_set(address);
        let object = self.memory.object(address.bits).map(|object| (object.state, object.is_constant()));
        let is_usable = object
            .is_some_and(|(state, is_constant)| state == State::Live && !(is_constant && access == Access::Write));
        if (!is_usable || size.bits == 0) && self.decide_that(size, CompareOp::Eq, Value::ZERO, 64) {
            return Ok(());
        }
        if !is_usable {
            self.fix(address);
            return Err(match object {
                None if address.bits < NULL_ZONE => self.fault(Kind::NullDereference, &[]),
                None if address.has_term() => self.fault(Kind::OutOfBounds, &[address]),
                None | Some((State::Live, _)) => self.crash(),
                Some(_) => self.fault_on_dead(Kind::UseAfterFree, address.bits),
            });
        }
        self.check_bounds(address, size)?;
        let before = self.memory.filled;
        self.memory.fill_in(address.bits, size.bits);
        if self.memory.filled > MAX_FILLED {
            return Err(self.stop(Stop::Memory));
        }
        self.charge((self.memory.filled - before) / BYTES_PER_STEP)
    }

    fn check_bounds(&mut self, address: Value, size: Value) -> Step<()> {
        let (object, offset) = (self.memory.object(address.bits).expect("it is live"), locate(address.bits).1 as u64);
        let is_unguarded = matches!(object.storage, Storage::Unguarded | Storage::Arguments | Storage::Table);
        let room = Value::with_term(object.size.into(), object.size_term.unwrap_or(Value::CONCRETE));
        let overflows = offset.saturating_add(size.bits) > room.bits;
        let is_concrete = address.is_concrete() && size.is_concrete() && room.is_concrete();
        let probe = if is_concrete { None } else { self.probe(Kind::OutOfBounds) };
        let probe = probe.filter(|&way| way != Way::Aside || !is_unguarded);
        if !is_concrete && (overflows || probe.is_some()) {
            let start = Value::of(address.bits.wrapping_sub(offset as i32 as u64));
            let symbols = &mut self.symbols;
            let offset = symbols.sub(address, start);
            let left = symbols.sub(room, offset);
            let starts_outside = symbols.compare(CompareOp::ULt, room, offset, 64);
            let ends_outside = symbols.compare(CompareOp::ULt, left, size, 64);
            let faults = symbols.or(starts_outside, ends_outside);
            let (shifted, guarded) = (symbols.add(offset, Value::of(8)), symbols.add(room, Value::of(RED_ZONE)));
            let is_near = symbols.compare(CompareOp::ULt, shifted, guarded, 64);
            let visibly = symbols.and(faults, is_near);
            self.decide_fault(probe, faults, visibly);
        }
        match (overflows, is_unguarded) {
            (false, _) => Ok(()),
            (true, false) => Err(self.fault(Kind::OutOfBounds, &[address, size])),
            (true, true) => Err(self.stop(Stop::Unsupported("an overflow that no sanitizer sees"))),
        }
    }

    /// Faults on the object at `address`, which was freed or has gone out of scope.
    pub(super) fn fault_on_dead(&mut self, kind: Kind, address: u64) -> Halt {
        let state = self.memory.object(address).map(|object| object.state);
        self.report(kind, &[]).history = if let Some(State::Freed(freed)) = state { freed } else { None };
        self.end(End::Faulted)
    }

    /// Checks an index against its array's declared length, as `-fsanitize=array-bounds` does.
    #[inline(always)]
    pub(super) fn check_index(&mut self, index: Value, length: u32, element: Reg) -> Step<()> {
        if index.is_concrete() && index.bits < length.into() {
            return Ok(());
        }
        self.check_index_in_full(index, length.into(), element)
    }

    #[inline(never)]
    fn check_index_in_full(&mut self, index: Value, length: u64, element: Reg) -> Step<()> {
        let probe = self.probe(Kind::OutOfBounds);
        if index.bits < length && probe.is_none() {
            return Ok(());
        }
        let limit = Value::of(length + u64::from(!self.is_accessed(element)));
        let faults = self.symbols.compare(CompareOp::ULe, limit, index, 64);
        if self.decide_fault(probe, faults, faults) {
            return Err(self.fault(Kind::OutOfBounds, &[index]));
        }
        Ok(())
    }

    /// Whether the code goes on to use the element at this address. One past the end may be pointed at, but not used.
    fn is_accessed(&self, element: Reg) -> bool {
        let rest = self.frame.body.insts[self.frame.at..].iter().take_while(|inst| !matches!(inst.op, Op::End(_)));
        rest.map(|inst| &inst.op).any(|op| match op {
            Op::Load { address, .. } | Op::Store { address, .. } => *address == Operand::Reg(element),
            Op::Offset { base, field: Some(_), .. } => *base == Operand::Reg(element),
            _ => false,
        })
    }
}

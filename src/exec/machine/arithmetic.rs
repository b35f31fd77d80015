//! Integer and address arithmetic. Each operation has a short way for plain values, and a long one for the rest.

use super::{Machine, Step};
use crate::exec::symbols::holds;
use crate::exec::value::Value;
use crate::finding::Kind;
use crate::ir::{BinaryOp, CastOp, CompareOp};
use crate::smt::{BinOp, mask, signed};

#[inline(always)]
fn are_plain(a: Value, b: Value) -> bool {
    a.is_concrete() && b.is_concrete() && a.unset | b.unset == 0
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn binary(&mut self, op: BinaryOp, a: Value, b: Value, width: u32) -> Step {
        if width > 64 || !are_plain(a, b) {
            return self.binary_in_full(op, a, b, width);
        }
        let bits = match op {
            BinaryOp::Add => a.bits.wrapping_add(b.bits),
            BinaryOp::Sub => a.bits.wrapping_sub(b.bits),
            BinaryOp::Mul => a.bits.wrapping_mul(b.bits),
            BinaryOp::And => a.bits & b.bits,
            BinaryOp::Or => a.bits | b.bits,
            BinaryOp::Xor => a.bits ^ b.bits,
            BinaryOp::Shl if b.bits < width.into() => a.bits << b.bits,
            BinaryOp::LShr if b.bits < width.into() => a.bits >> b.bits,
            BinaryOp::AShr if b.bits < width.into() => (signed(a.bits, width) >> b.bits) as u64,
            _ => return self.binary_in_full(op, a, b, width),
        };
        Ok(Value::of(bits & mask(width)))
    }

    #[inline(never)]
    fn binary_in_full(&mut self, op: BinaryOp, a: Value, mut b: Value, width: u32) -> Step {
        if width > 64 {
            return self.wide_binary(op, a, b, width);
        }
        let op = BinOp::from(op);
        let unset = match op {
            BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem => {
                self.check_divisor(b, width)?;
                let overflows = a.bits == 1 << (width - 1) && b.bits == mask(width);
                if overflows && matches!(op, BinOp::SDiv | BinOp::SRem) {
                    self.fix(b);
                    return Err(self.crash());
                }
                a.unset
            }
            BinOp::Shl | BinOp::LShr | BinOp::AShr => {
                let unset = if b.unset == 0 { op.apply(a.unset, b.bits, width) } else { mask(width) };
                // The processor looks only at the low bits of the count.
                b = self.symbols.binary(BinOp::And, b, Value::of(if width > 32 { 63 } else { 31 }), width);
                unset
            }
            BinOp::And => a.unset & (b.unset | b.bits) | b.unset & a.bits,
            BinOp::Or => a.unset & (b.unset | !b.bits) | b.unset & !a.bits,
            BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Xor => a.unset | b.unset,
        };
        Ok(Value { unset, ..self.symbols.binary(op, a, b, width) })
    }

    pub(in crate::exec) fn check_divisor(&mut self, divisor: Value, width: u32) -> Step<()> {
        self.require_set(divisor);
        let is_zero = self.symbols.compare(CompareOp::Eq, divisor, Value::ZERO, width);
        let probe = if is_zero.has_term() { self.probe(Kind::DivisionByZero) } else { None };
        if self.decide_fault(probe, is_zero, is_zero) {
            return Err(self.fault(Kind::DivisionByZero, &[divisor]));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn compare(&mut self, op: CompareOp, a: Value, b: Value, width: u32) -> Value {
        if width <= 64 && are_plain(a, b) {
            return Value::of(holds(op, a.bits, b.bits, width).into());
        }
        self.compare_in_full(op, a, b, width)
    }

    #[inline(never)]
    fn compare_in_full(&mut self, op: CompareOp, a: Value, b: Value, width: u32) -> Value {
        if width > 64 {
            return self.wide_compare(op, a, b, width);
        }
        let unset = a.unset | b.unset;
        let set_bits_differ = matches!(op, CompareOp::Eq | CompareOp::Ne) && (a.bits ^ b.bits) & !unset != 0;
        Value { unset: (unset != 0 && !set_bits_differ).into(), ..self.symbols.compare(op, a, b, width) }
    }

    #[inline(always)]
    pub(super) fn cast(&mut self, op: CastOp, value: Value, (from, to): (u32, u32)) -> Value {
        match op {
            _ if from > 64 || to > 64 => self.wide_cast(op, value, from, to),
            CastOp::Bits if are_plain(value, value) => Value::of(value.bits & mask(to)),
            CastOp::Bits => self.symbols.resize(value, to),
            CastOp::SignExtend if are_plain(value, value) => Value::of(signed(value.bits, from) as u64 & mask(to)),
            CastOp::SignExtend => self.symbols.sign_extend(value, from, to),
            _ => self.wide_cast(op, value, from, to),
        }
    }

    #[inline(always)]
    pub(super) fn extend_index(&mut self, index: Value, width: u32) -> Value {
        if width == 64 { index } else { self.cast(CastOp::SignExtend, index, (width, 64)) }
    }

    #[inline(always)]
    pub(in crate::exec) fn offset(&mut self, base: Value, bytes: u64) -> Value {
        if base.has_term() {
            return Value { unset: base.unset, ..self.symbols.add(base, Value::of(bytes)) };
        }
        Value { bits: base.bits.wrapping_add(bytes), ..base }
    }

    #[inline(always)]
    pub(super) fn index(&mut self, base: Value, index: Value, stride: u32) -> Value {
        if are_plain(base, index) {
            return Value::of(base.bits.wrapping_add(index.bits.wrapping_mul(stride.into())));
        }
        let distance = self.symbols.mul(index, Value::of(stride.into()));
        Value { unset: base.unset | index.unset, ..self.symbols.add(base, distance) }
    }
}

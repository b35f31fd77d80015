//! What each instruction computes. Integers wrap, as they do in unoptimised code. Floating point is unknown.

use super::Run;
use super::memory::{Content, Span};
use super::paths::State;
use super::values::{ObjectKind, Value, width};
use crate::ir::{BinaryOp, CastOp, CompareOp, Op, Operand, Reg, Symbol, Type};
use crate::proof::world::Effects;
use crate::smt::{BinOp, Term};

/// Offsets from an object, from a little below it up to this, are ordered as the addresses are.
const ORDERED_OFFSETS: u64 = 1 << 48;
const ORDERED_BELOW: u64 = 4096;

impl Run<'_> {
    pub(super) fn operand(&mut self, state: &State, operand: Operand) -> Value {
        match operand {
            Operand::Reg(reg) => {
                let frame = self.top();
                frame.shape.carried.get(&reg).map_or(frame.regs[reg], |&index| state.locals[index])
            }
            Operand::Const { ty, bits } if ty.bits() <= 64 => {
                let bits = self.formula.terms.constant(bits, ty.bits());
                self.plain(bits)
            }
            Operand::Const { ty, .. } => Value { unset: Term::FALSE, ..self.foreign(ty) },
            Operand::Undefined(ty) => self.foreign(ty),
            Operand::Slot(slot) => self.plain(self.top().slots[slot].expect("slots are made on entry")),
            Operand::Global { global, offset } => self.address_of(Symbol::Global(global), offset),
            Operand::Function(function) => self.address_of(Symbol::Function(function), 0),
        }
    }

    pub(super) fn define(&mut self, state: &mut State, to: Reg, value: Value) {
        let frame = self.frame();
        match frame.shape.carried.get(&to) {
            Some(&index) => state.locals[index] = value,
            None => frame.regs[to] = value,
        }
    }

    /// A value that crosses a call whose two sides may disagree on its type, as they can in old C.
    pub(super) fn fitted(&mut self, value: Option<Value>, ty: Type) -> Value {
        let Some(value) = value else { return self.foreign(ty) };
        if ty != Type::Pointer {
            self.escape(value.base);
        }
        match self.formula.terms.width(value.base) == width(ty) && ty.bits() <= 64 {
            true if ty == Type::Pointer => value,
            true => Value { base: self.bits(value), offset: self.zero, unset: value.unset },
            false => Value { unset: value.unset, ..self.foreign(ty) },
        }
    }

    pub(super) fn step(&mut self, state: &mut State, op: &Op, is_watched: bool) {
        let body = self.top().body;
        match *op {
            Op::Get { to, local } => self.define(state, to, state.locals[local.index()]),
            Op::Set { local, value } => state.locals[local.index()] = self.operand(state, value),
            Op::Unset { local } => {
                let unset = self.starts_unset(|op| matches!(*op, Op::Unset { local: it } if it == local));
                state.locals[local.index()] = Value { unset, ..self.foreign(body.locals[local].ty) };
            }
            Op::SlotBegin { slot } | Op::SlotEnd { slot } => {
                let base = self.operand(state, Operand::Slot(slot)).base;
                let begins = matches!(op, Op::SlotBegin { .. });
                if let Some(object) = self.object(base).filter(|_| begins) {
                    self.scramble(state, base, object.unset);
                }
                self.set_life(state, Term::TRUE, base, !begins);
            }
            Op::Alloca { to, size } => {
                let size = self.operand(state, size);
                let size = self.amount(size);
                // Nothing says when its scope ends, so to the checks of release it is no known object.
                let base = match self.tracks_releases() {
                    true => self.variable(64),
                    false => self.create(ObjectKind::Stack, Some(size), self.foreign_unset()),
                };
                self.define(state, to, self.plain(base));
            }
            Op::Load { to, address, .. } => {
                let (from, ty) = (self.operand(state, address), body.regs[to]);
                let size = self.word(ty.bytes().into());
                self.access(state, from, size, is_watched);
                let mut value = if body.shares_memory {
                    self.run_unseen(state, Effects::UNKNOWN, None, &[]);
                    let unset = self.load(state.memory, from, ty).unset;
                    Value { unset, ..self.foreign(ty) }
                } else {
                    self.load(state.memory, from, ty)
                };
                let through_alias = self.may_read_claimed(state, from);
                value.unset = self.formula.terms.or(value.unset, through_alias);
                self.define(state, to, value);
            }
            Op::Store { address, value, .. } => self.store(state, address, value, is_watched),
            Op::Offset { to, base, bytes, field } => {
                let array = self.array_of(base).filter(|_| field.is_some());
                let base = self.operand(state, base);
                let offset = self.formula.terms.add_const(base.offset, bytes);
                self.define_address(state, to, Value { offset, ..base }, array);
            }
            Op::Index { to, base, index, stride, length } => {
                let (outer, base, index) = (self.array_of(base), self.operand(state, base), self.operand(state, index));
                let (position, step) = (self.bits(index), self.word(stride.into()));
                let array = length.map(|length| {
                    outer
                        .unwrap_or(Span { offset: base.offset, size: self.word(u64::from(length) * u64::from(stride)) })
                });
                let terms = &mut self.formula.terms;
                let position = terms.sign_extend(position, 64);
                let distance = terms.binary(BinOp::Mul, position, step);
                let (offset, unset) = (terms.add(base.offset, distance), terms.or(base.unset, index.unset));
                if let Some(length) = length.filter(|_| is_watched) {
                    self.check_index(state, position, length);
                }
                self.define_address(state, to, Value { base: base.base, offset, unset }, array);
            }
            Op::Binary { to, op, left, right } => {
                let (left, right) = (self.operand(state, left), self.operand(state, right));
                let is_exact = body.regs[to].bits() <= 64;
                let (a, b) = (self.bits(left), self.bits(right));
                if is_watched && matches!(op, BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) {
                    self.check_divisor(state, b);
                }
                let bits = if is_exact { self.binary(op, a, b) } else { self.variable(64) };
                self.define_from(state, to, bits, [left, right]);
            }
            Op::Compare { to, op, left, right } => {
                let (ty, left, right) = (body.type_of(left), self.operand(state, left), self.operand(state, right));
                let holds = match ty {
                    Type::Pointer => self.compare_pointers(op, left, right),
                    _ if ty.bits() > 64 => self.variable(1),
                    _ => self.compare(op, left.base, right.base),
                };
                self.define_from(state, to, holds, [left, right]);
            }
            Op::Cast { to, op: op @ (CastOp::Bits | CastOp::SignExtend), value }
                if body.regs[to].bits() <= 64 && body.type_of(value).bits() <= 64 =>
            {
                let (from, value) = (body.type_of(value), self.operand(state, value));
                if from == Type::Pointer {
                    self.escape(value.base);
                }
                let (bits, width) = (self.bits(value), body.regs[to].bits());
                let terms = &mut self.formula.terms;
                let bits = if op == CastOp::Bits { terms.resize(bits, width) } else { terms.sign_extend(bits, width) };
                self.define_from(state, to, bits, [value]);
            }
            Op::Select { to, condition, then, otherwise } => {
                let [condition, then, or] = [condition, then, otherwise].map(|operand| self.operand(state, operand));
                let chosen = self.choose(condition.base, then, or);
                let unset = self.formula.terms.or(chosen.unset, condition.unset);
                self.define(state, to, Value { unset, ..chosen });
            }
            Op::VaStart { list } => {
                let list = self.operand(state, list);
                self.scramble(state, list.base, self.foreign_unset());
            }
            _ => self.step_unknown(state, op, is_watched),
        }
    }

    fn step_unknown(&mut self, state: &mut State, op: &Op, is_watched: bool) {
        let mut inputs = Vec::new();
        op.for_each_operand(|&operand| inputs.push(self.operand(state, operand)));
        inputs.iter().for_each(|input| self.escape(input.base));
        let mut unset = self.formula.terms.any(inputs.iter().map(|input| input.unset));
        if let Op::Unsupported { .. } = op {
            self.check_unseen(state, Effects::UNKNOWN, &inputs, is_watched);
            self.run_unseen(state, Effects::UNKNOWN, None, &inputs);
            unset = self.foreign_unset();
        }
        for to in op.results() {
            let value = Value { unset, ..self.foreign(self.top().body.regs[to]) };
            self.define(state, to, value);
        }
    }

    fn store(&mut self, state: &mut State, address: Operand, value: Operand, is_watched: bool) {
        let ty = self.top().body.type_of(value);
        let (to, mut value) = (self.operand(state, address), self.operand(state, value));
        let size = self.word(ty.bytes().into());
        self.access(state, to, size, is_watched);
        self.check_stored(state, to, value.unset);
        let content = if ty.bytes() > 8 {
            // Two writes, so that the bytes count as set.
            let zero = self.formula.terms.constant(0, 8);
            self.write(state, to, size, None, Content::Fill(Value { unset: value.unset, ..self.plain(zero) }));
            Content::Unknown { unset: value.unset }
        } else {
            if ty == Type::Pointer {
                self.escape(value.base);
            }
            value.base = self.formula.terms.resize(value.base, 8 * ty.bytes());
            Content::Value(value)
        };
        self.write(state, to, size, self.array_of(address), content);
    }

    fn array_of(&self, address: Operand) -> Option<Span> {
        let Operand::Reg(reg) = address else { return None };
        self.top().arrays.get(&reg).copied()
    }

    fn define_address(&mut self, state: &mut State, to: Reg, value: Value, array: Option<Span>) {
        let frame = self.frame();
        frame.arrays.extend(array.filter(|_| !frame.shape.carried.contains_key(&to)).map(|array| (to, array)));
        self.define(state, to, value);
    }

    fn define_from<const N: usize>(&mut self, state: &mut State, to: Reg, bits: Term, inputs: [Value; N]) {
        let unset = self.formula.terms.any(inputs.map(|input| input.unset));
        self.define(state, to, Value { unset, ..self.plain(bits) });
    }

    fn binary(&mut self, op: BinaryOp, a: Term, b: Term) -> Term {
        let op = BinOp::from(op);
        let terms = &mut self.formula.terms;
        let (result, width) = (terms.binary(op, a, b), terms.width(a));
        if !matches!(op, BinOp::Shl | BinOp::LShr | BinOp::AShr) {
            return result;
        }
        // Processors disagree about a longer shift.
        let longest = terms.constant((width - 1).into(), width);
        let is_defined = terms.ule(b, longest);
        let any = self.variable(width);
        self.formula.terms.ite(is_defined, result, any)
    }

    fn compare(&mut self, op: CompareOp, a: Term, b: Term) -> Term {
        let terms = &mut self.formula.terms;
        match op {
            CompareOp::Eq => terms.eq(a, b),
            CompareOp::Ne => terms.ne(a, b),
            CompareOp::ULt => terms.ult(a, b),
            CompareOp::ULe => terms.ule(a, b),
            CompareOp::SLt => terms.slt(a, b),
            CompareOp::SLe => terms.sle(a, b),
        }
    }

    fn compare_pointers(&mut self, op: CompareOp, left: Value, right: Value) -> Term {
        if let CompareOp::Eq | CompareOp::Ne = op {
            let equal = self.are_equal(left, right);
            return if op == CompareOp::Eq { equal } else { self.formula.terms.not(equal) };
        }
        let (a, b) = (self.bits(left), self.bits(right));
        let exact = self.compare(op, a, b);
        let (one, other) = (self.live_targets(left.base), self.live_targets(right.base));
        let ([one], [other]) = (&one[..], &other[..]) else { return exact };
        if one.base != other.base || !self.is_defined(one.base) || matches!(op, CompareOp::SLt | CompareOp::SLe) {
            return exact;
        }
        let limit = self.word(ORDERED_OFFSETS);
        let terms = &mut self.formula.terms;
        let [a, b] = [left, right].map(|pointer| terms.add_const(pointer.offset, ORDERED_BELOW as i64));
        let is_near = [one.guard, other.guard, terms.ult(a, limit), terms.ult(b, limit)];
        let is_near = terms.all(is_near);
        let signed = if op == CompareOp::ULt { CompareOp::SLt } else { CompareOp::SLe };
        let (by_offset, any) = (self.compare(signed, left.offset, right.offset), self.variable(1));
        self.formula.terms.ite(is_near, by_offset, any)
    }

    fn are_equal(&mut self, left: Value, right: Value) -> Term {
        let null = self.plain(self.zero);
        let is_null = |pointer: Value| (pointer.base, pointer.offset) == (null.base, null.offset);
        let (left, right) = if is_null(left) { (right, left) } else { (left, right) };
        if left.base == right.base {
            return self.formula.terms.eq(left.offset, right.offset);
        }
        let other = self.bits(right);
        self.any_target(left.base, |run, base| {
            let is_start = left.offset == run.zero && right.offset == run.zero;
            if run.is_defined(base) && (is_null(right) || is_start && run.are_apart(base, right.base)) {
                return Term::FALSE;
            }
            let address = run.bits(Value { base, ..left });
            run.formula.terms.eq(address, other)
        })
    }

    /// Whether two objects surely start at different addresses. Memory is used again, and constants are shared.
    fn are_apart(&self, one: Term, other: Term) -> bool {
        let (Some(one), Some(other)) = (self.object(one), self.object(other)) else { return false };
        let is_empty = |size: Option<Term>| size.is_none_or(|size| size == self.zero);
        let is_variable = |kind| matches!(kind, ObjectKind::Global(it) if !self.world.program.globals[it].is_constant);
        match (one.kind, other.kind) {
            (ObjectKind::Library, _) | (_, ObjectKind::Library) => false,
            (a, b) if is_variable(a) && is_variable(b) => a != b && !is_empty(one.size) && !is_empty(other.size),
            (a, b) => std::mem::discriminant(&a) != std::mem::discriminant(&b),
        }
    }
}

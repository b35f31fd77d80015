//! What each instruction computes.

use super::{Builder, width};
use crate::graph::dependence::Access;
use crate::graph::summary::Fill;
use crate::graph::trail::At;
use crate::graph::{ObjectId, ObjectKind, OriginKind, Role};
use crate::ir::{BinaryOp, CastOp, CompareOp, FieldId, Op, Operand, Reg, Symbol, Type};
use crate::smt::{BinOp, Term};

impl Builder<'_> {
    pub(super) fn execute(&mut self, op: &Op, at: At) {
        match *op {
            Op::Get { to, local } => match self.state.locals[local.index()] {
                Some(value) => self.define(to, self.refine(value)),
                None => self.define_unknown(to),
            },
            Op::Set { local, value } => self.state.locals[local.index()] = Some(self.passed(value, at)),
            Op::Unset { local } => {
                self.state.locals[local.index()] =
                    Some(self.filling(Fill::Unset, width(self.body.locals[local].ty), at));
            }
            Op::SlotBegin { slot } | Op::SlotEnd { slot } => self.state.heap.clear(ObjectId::new(slot.index())),
            Op::Alloca { to, size } => {
                let size = self.operand(size);
                let size = self.values.terms.resize(size, 64);
                let object = self.create(ObjectKind::Stack(at.trail()), Some(size), Fill::Unset);
                self.define(to, self.values.base(object));
            }
            Op::Load { to, address, field } => self.load_instruction(to, address, field, at),
            Op::Store { address, value, field } => self.store_instruction(address, value, field, at),
            Op::Select { to, condition, then, otherwise } => {
                let (condition, then, otherwise) =
                    (self.operand(condition), self.passed(then, at), self.passed(otherwise, at));
                let condition = self.values.terms.resize(condition, 1);
                let value = self.values.terms.ite(self.settle(condition), then, otherwise);
                self.define(to, value);
            }
            Op::VaStart { list } => {
                let list = self.operand(list);
                self.overwrite(list, None, Fill::Unknown, Term::TRUE, at);
            }
            Op::Unsupported { ref results, ref inputs, .. } => {
                for &input in inputs {
                    self.hand_over(input, Term::TRUE, at);
                }
                results.iter().for_each(|&result| self.define_unknown(result));
            }
            Op::Call(_) | Op::End(_) => {}
            _ => match self.compute(op, at) {
                Some((to, value)) => self.define(to, value),
                None => op.results().into_iter().for_each(|result| self.define_unknown(result)),
            },
        }
    }

    /// The result of an instruction that touches no state, if terms can express it.
    fn compute(&mut self, op: &Op, at: At) -> Option<(Reg, Term)> {
        let is_narrow = |operand| self.body.type_of(operand).bits() <= 64;
        Some(match *op {
            Op::Offset { to, base, bytes, .. } => {
                let (base, bytes) = (self.operand(base), self.values.word(bytes));
                (to, self.values.offset(base, bytes))
            }
            Op::Index { to, base, index, stride, .. } => {
                let (base, index, stride) = (self.operand(base), self.index(index), self.values.word(stride.into()));
                self.consume(index, Term::TRUE, at);
                let bytes = self.values.terms.binary(BinOp::Mul, index, stride);
                (to, self.values.offset(base, bytes))
            }
            Op::Binary { to, op, left, right } if is_narrow(left) => {
                let (left, right) = (self.operand(left), self.operand(right));
                let is_division = matches!(op, BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem);
                if is_division && self.values.terms.as_const(right).is_none_or(|divisor| divisor == 0) {
                    self.record(Role::Divisor, right, Term::TRUE, at);
                }
                (to, self.values.terms.binary(op.into(), left, right))
            }
            Op::Compare { to, op, left, right } if is_narrow(left) => {
                let is_null_test = right == Operand::Const { ty: Type::Pointer, bits: 0 };
                let (left, right) = (self.operand(left), self.operand(right));
                if is_null_test {
                    self.note_null_test(left, at);
                }
                self.consume(left, Term::TRUE, at);
                self.consume(right, Term::TRUE, at);
                let terms = &mut self.values.terms;
                let holds = match op {
                    CompareOp::Eq => terms.eq(left, right),
                    CompareOp::Ne => terms.ne(left, right),
                    CompareOp::ULt => terms.ult(left, right),
                    CompareOp::ULe => terms.ule(left, right),
                    CompareOp::SLt => terms.slt(left, right),
                    CompareOp::SLe => terms.sle(left, right),
                };
                (to, holds)
            }
            Op::Cast { to, op: op @ (CastOp::Bits | CastOp::SignExtend), value }
                if is_narrow(value) && is_narrow(Operand::Reg(to)) =>
            {
                let (value, width) = (self.operand(value), width(self.body.regs[to]));
                (to, self.values.convert(value, width, op == CastOp::SignExtend))
            }
            _ => return None,
        })
    }

    fn index(&mut self, index: Operand) -> Term {
        let index = self.operand(index);
        self.values.terms.sign_extend(index, 64)
    }

    fn load_instruction(&mut self, to: Reg, address: Operand, field: Option<FieldId>, at: At) {
        let ty = self.body.regs[to];
        let pointer = self.dereference(address, ty, at);
        if !fits_a_cell(ty) {
            return self.define_unknown(to);
        }
        let value = self.load(pointer, self.access(ty, field));
        if ty == Type::Pointer && !self.loop_headers.is_empty() {
            self.lose_elements(pointer, at);
        }
        self.own_inputs.extend(self.values.input_of(value));
        let value = self.values.terms.resize(value, width(ty));
        self.define(to, value);
    }

    fn store_instruction(&mut self, address: Operand, value: Operand, field: Option<FieldId>, at: At) {
        let ty = self.body.type_of(value);
        let pointer = self.dereference(address, ty, at);
        if !fits_a_cell(ty) {
            return self.overwrite(pointer, Some(ty.bytes()), Fill::Unknown, Term::TRUE, at);
        }
        let value = self.passed(value, at);
        let value = self.values.terms.resize(value, 8 * ty.bytes());
        self.store(pointer, self.access(ty, field), value, at);
    }

    fn access(&self, ty: Type, field: Option<FieldId>) -> Access {
        let mut access = Access::unnamed(ty.bytes() as u8);
        if let Some(field) = field {
            (access.class, access.field) = (self.context.writes.field(field), Some(field));
        }
        access
    }

    /// Records the access through `address`, against the declared length of any array that it indexes.
    fn dereference(&mut self, address: Operand, ty: Type, at: At) -> Term {
        let mut size = Some(self.values.word(ty.bytes().into()));
        let mut step = self.pointers.definition(address);
        while let Some(op @ (Op::Offset { base, .. } | Op::Index { base, .. })) = step {
            if let Op::Index { index, length: Some(length), .. } = *op {
                let (index, one, limit) = (self.index(index), self.values.word(1), self.values.word(length.into()));
                self.check_bounds(index, one, limit, Term::TRUE, at);
                size = None;
            }
            step = self.pointers.definition(*base);
        }
        let pointer = self.operand(address);
        self.check_access(pointer, size, false, Term::TRUE, at);
        pointer
    }

    /// Gives `operand` to code that we cannot see, which may keep it and write through it.
    pub(super) fn hand_over(&mut self, operand: Operand, guard: Term, at: At) {
        let value = self.operand(operand);
        self.escape(value, guard, at);
        if self.body.type_of(operand) == Type::Pointer {
            self.overwrite(value, self.extent(operand), Fill::Unknown, guard, at);
        }
        if let Operand::Function(callback) = operand {
            self.forget_classes(self.context.writes.classes(callback).clone(), guard, at);
        }
    }

    /// How many bytes can be written through `pointer`, if it is the address of a field.
    pub(super) fn extent(&self, pointer: Operand) -> Option<u32> {
        match *self.pointers.definition(pointer)? {
            Op::Offset { field: Some(field), .. } => {
                u32::try_from(self.context.program.fields[field].size).ok().filter(|&size| size > 0)
            }
            Op::Offset { base, bytes: 0, .. } | Op::Index { base, .. } => self.extent(base),
            _ => None,
        }
    }

    pub(super) fn operand(&mut self, operand: Operand) -> Term {
        match operand {
            Operand::Reg(reg) => {
                self.carried.get(&reg).and_then(|&local| self.state.locals[local]).unwrap_or(self.regs[reg])
            }
            Operand::Const { ty, bits } => self.values.terms.constant(bits, width(ty)),
            Operand::Undefined(ty) => self.values.unknown(width(ty)),
            Operand::Slot(slot) => self.values.base(ObjectId::new(slot.index())),
            Operand::Global { global, offset } => self.values.address_of(Symbol::Global(global), offset),
            Operand::Function(function) => self.values.address_of(Symbol::Function(function), 0),
        }
    }

    /// An operand that is assigned, passed or returned here. If it is a null, this is where that null starts.
    pub(super) fn passed(&mut self, operand: Operand, at: At) -> Term {
        if operand != (Operand::Const { ty: Type::Pointer, bits: 0 }) {
            return self.operand(operand);
        }
        let label = self.values.label(OriginKind::Null, at);
        self.values.terms.labelled(0, 64, label)
    }

    pub(super) fn define(&mut self, reg: Reg, value: Term) {
        self.regs[reg] = value;
        if let Some(&local) = self.carried.get(&reg) {
            self.state.locals[local] = Some(value);
        }
    }

    fn define_unknown(&mut self, reg: Reg) {
        let value = self.values.unknown(width(self.body.regs[reg]));
        self.define(reg, value);
    }
}

fn fits_a_cell(ty: Type) -> bool {
    ty.bits() <= 64
}

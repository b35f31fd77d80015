//! Appends instructions to a body.

use crate::ir::{
    BinaryOp, Body, CastOp, CompareOp, FieldId, FloatCompareOp, FloatOp, Inst, Loc, Op, Operand, Reg, Type,
};

pub(super) const BOOL: Type = Type::Int(1);
pub(super) const WORD: Type = Type::Int(64);

pub(super) struct Builder {
    pub(super) body: Body,
    /// The place of the instructions to come.
    pub(super) loc: Loc,
}

impl Builder {
    pub(super) fn push(&mut self, op: Op) {
        self.body.insts.push(Inst { op, loc: self.loc });
    }

    /// Appends an instruction that sets a new register.
    pub(super) fn define(&mut self, ty: Type, op: impl FnOnce(Reg) -> Op) -> Operand {
        let to = self.body.regs.push(ty);
        self.push(op(to));
        Operand::Reg(to)
    }

    pub(super) fn type_of(&self, operand: Operand) -> Type {
        self.body.type_of(operand)
    }

    /// The low bits of `bits`.
    pub(super) fn constant(&mut self, ty: Type, bits: u128) -> Operand {
        let bits = bits & u128::MAX >> (128 - ty.bits());
        match u64::try_from(bits) {
            Ok(bits) => Operand::Const { ty, bits },
            Err(_) => self.define(ty, |to| Op::Wide { to, low: bits as u64, high: (bits >> 64) as u64 }),
        }
    }

    /// A constant of the same type as `other`.
    pub(super) fn like(&mut self, other: Operand, bits: u128) -> Operand {
        self.constant(self.type_of(other), bits)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        self.define(self.type_of(left), |to| Op::Binary { to, op, left, right })
    }

    pub(super) fn binary_with(&mut self, op: BinaryOp, left: Operand, right: u128) -> Operand {
        let right = self.like(left, right);
        self.binary(op, left, right)
    }

    pub(super) fn compare(&mut self, op: CompareOp, left: Operand, right: Operand) -> Operand {
        self.define(BOOL, |to| Op::Compare { to, op, left, right })
    }

    pub(super) fn compare_with(&mut self, op: CompareOp, left: Operand, right: u128) -> Operand {
        let right = self.like(left, right);
        self.compare(op, left, right)
    }

    pub(super) fn float(&mut self, op: FloatOp, left: Operand, right: Operand) -> Operand {
        self.define(self.type_of(left), |to| Op::Float { to, op, left, right })
    }

    pub(super) fn float_compare(&mut self, op: FloatCompareOp, left: Operand, right: Operand) -> Operand {
        self.define(BOOL, |to| Op::FloatCompare { to, op, left, right })
    }

    pub(super) fn cast(&mut self, op: CastOp, value: Operand, ty: Type) -> Operand {
        match value {
            _ if self.type_of(value) == ty => value,
            Operand::Const { bits, .. } if op == CastOp::Bits => self.constant(ty, bits.into()),
            _ => self.define(ty, |to| Op::Cast { to, op, value }),
        }
    }

    /// The same bits, truncated or zero-extended.
    pub(super) fn resize(&mut self, value: Operand, ty: Type) -> Operand {
        self.cast(CastOp::Bits, value, ty)
    }

    pub(super) fn as_int(&mut self, value: Operand) -> Operand {
        self.resize(value, Type::Int(self.type_of(value).bits() as u8))
    }

    pub(super) fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        self.define(self.type_of(then), |to| Op::Select { to, condition, then, otherwise })
    }

    pub(super) fn offset(&mut self, base: Operand, bytes: i64, field: Option<FieldId>) -> Operand {
        if bytes == 0 && field.is_none() {
            return base;
        }
        self.define(Type::Pointer, |to| Op::Offset { to, base, bytes, field })
    }

    pub(super) fn load(&mut self, ty: Type, address: Operand, field: Option<FieldId>) -> Operand {
        self.define(ty, |to| Op::Load { to, address, field })
    }
}

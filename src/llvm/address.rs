//! Address arithmetic, loads and stores, and the fields that they touch.

use smallvec::smallvec;

use super::builder::WORD;
use super::function::{FunctionLowering, Operands};
use super::raw::{Opcode, Value};
use super::scalars::flatten;
use crate::ir::{BinaryOp, CastOp, FieldId, LocalId, Op, Operand, Type};

/// The innermost struct field that an address names.
#[derive(Clone, Copy, Default)]
pub(super) struct Member {
    field: Option<FieldId>,
    /// Nothing follows it in the object, so as an array it may be longer than it says.
    is_trailing: bool,
}

impl<'m> FunctionLowering<'_, 'm> {
    /// Lowers a `getelementptr`. Constant steps that stay in bounds fold into one offset.
    pub(super) fn element_address(&mut self, gep: Value<'m>) -> Operand {
        let layout = self.unit.layout;
        let mut address = self.operand(gep.operand(0));
        let mut member = self.members.get(&gep.operand(0)).copied();
        if member.is_none() && !gep.indexed_type().is_struct() && matches!(address, Operand::Global { .. }) {
            let field = self.field(gep.operand(0), address, layout.size(gep.indexed_type()));
            member = field.map(|_| Member { field, is_trailing: false });
        }
        let (mut ty, mut bytes, mut taken) = (gep.indexed_type(), 0i64, None);
        for (position, index) in gep.operands().skip(1).enumerate() {
            let constant = index.signed();
            if position > 0 && ty.is_struct() {
                let index = constant.expect("a struct's index is constant") as u64;
                if let Some(field) = self.unit.fields.member(layout, ty, index) {
                    let is_trailing = index + 1 == ty.count() && member.is_none_or(|outer| outer.is_trailing);
                    (member, taken) = (Some(Member { field: Some(field), is_trailing }), Some(field));
                }
                bytes = bytes.wrapping_add(layout.offset(ty, index) as i64);
                ty = ty.element(index);
                continue;
            }
            let mut length = None;
            if position > 0 {
                let is_flexible = member.is_some_and(|member| member.is_trailing);
                length = u32::try_from(ty.count()).ok().filter(|&count| count > 0 && !is_flexible);
                member = member.map(|member| Member { is_trailing: false, ..member });
                ty = ty.element(0);
            }
            let stride = layout.size(ty);
            match constant.filter(|&index| length.is_none_or(|length| (0..length.into()).contains(&index))) {
                Some(index) => bytes = bytes.wrapping_add(index.wrapping_mul(stride as i64)),
                None => {
                    let base = self.code.offset(address, std::mem::take(&mut bytes), taken.take());
                    address = self.index(base, index, stride, length);
                }
            }
        }
        self.members.extend(member.map(|member| (gep, member)));
        self.code.offset(address, bytes, taken)
    }

    fn index(&mut self, base: Operand, index: Value<'m>, stride: u64, length: Option<u32>) -> Operand {
        let index = self.operand(index);
        let widen = if self.code.type_of(index).bits() < 64 { CastOp::SignExtend } else { CastOp::Bits };
        let index = self.code.cast(widen, index, WORD);
        let (index, stride, length) = match u32::try_from(stride) {
            Ok(stride) => (index, stride, length),
            Err(_) => (self.code.binary_with(BinaryOp::Mul, index, stride.into()), 1, None),
        };
        self.code.define(Type::Pointer, |to| Op::Index { to, base, index, stride, length })
    }

    /// The field that an access of `size` bytes at `pointer`, which lowered to `address`, touches.
    pub(super) fn field(&mut self, pointer: Value<'m>, address: Operand, size: u64) -> Option<FieldId> {
        if let Some(member) = self.members.get(&pointer) {
            return member.field;
        }
        // Clang folds constant steps into a global's address, and leaves out those to a first field.
        match address {
            Operand::Global { global, offset } => self.unit.global_field(global, offset.try_into().ok()?, size),
            Operand::Slot(_) if pointer.is(Opcode::LLVMAlloca) => {
                self.unit.fields.within(self.unit.layout, pointer.allocated_type(), 0, size)
            }
            _ => None,
        }
    }

    pub(super) fn load(&mut self, load: Value<'m>) -> Operands {
        let pointer = load.operand(0);
        if let Some(local) = self.local_at(pointer) {
            return smallvec![self.code.define(self.code.body.locals[local].ty, |to| Op::Get { to, local })];
        }
        self.code.body.shares_memory |= load.is_shared_load();
        let base = self.operand(pointer);
        let field = self.field(pointer, base, self.unit.layout.size(load.ty()));
        let scalars = flatten(self.unit.layout, load.ty()).into_iter();
        let read = |(offset, ty)| {
            let address = self.code.offset(base, offset as i64, None);
            self.code.load(ty, address, field)
        };
        scalars.map(read).collect()
    }

    pub(super) fn store(&mut self, store: Value<'m>) {
        let (values, ty, pointer) = (self.operands(store.operand(0)), store.operand(0).ty(), store.operand(1));
        if let Some(local) = self.local_at(pointer) {
            return self.code.push(Op::Set { local, value: values[0] });
        }
        let base = self.operand(pointer);
        let field = self.field(pointer, base, self.unit.layout.size(ty));
        for ((offset, _), value) in flatten(self.unit.layout, ty).into_iter().zip(values) {
            let address = self.code.offset(base, offset as i64, None);
            self.code.push(Op::Store { address, value, field });
        }
    }

    /// The local that stands for the memory at `pointer`.
    pub(super) fn local_at(&self, pointer: Value<'m>) -> Option<LocalId> {
        self.locals.get(&pointer).copied().filter(|_| pointer.is(Opcode::LLVMAlloca))
    }

    pub(super) fn dynamic_alloca(&mut self, alloca: Value<'m>) -> Operand {
        let count = self.operand(alloca.operand(0));
        let count = self.code.resize(count, WORD);
        let size = match self.unit.layout.size(alloca.allocated_type()) {
            1 => count,
            stride => self.code.binary_with(BinaryOp::Mul, count, stride.into()),
        };
        self.code.define(Type::Pointer, |to| Op::Alloca { to, size })
    }
}

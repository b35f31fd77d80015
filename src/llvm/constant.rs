//! Constant expressions and the initial contents of globals.

use super::raw::{Opcode, Value, ValueKind};
use super::unit::{UnitLowering, symbol};
use crate::ir::{GlobalId, Initializer, Relocation, Symbol};

/// A number, or a symbol's address plus a number.
#[derive(Clone, Copy)]
pub(super) struct Constant {
    pub(super) base: Option<Symbol>,
    pub(super) offset: u64,
}

impl<'m> UnitLowering<'m> {
    /// `None` for what no relocation can express, such as the difference of two symbols.
    pub(super) fn evaluate(&mut self, value: Value<'m>) -> Option<Constant> {
        let number = |offset| Some(Constant { base: None, offset });
        let address = |symbol| Some(Constant { base: Some(symbol), offset: 0 });
        match value.kind() {
            ValueKind::LLVMConstantPointerNullValueKind => number(0),
            ValueKind::LLVMFunctionValueKind | ValueKind::LLVMGlobalVariableValueKind => {
                address(*self.symbols.get(&value)?)
            }
            ValueKind::LLVMGlobalAliasValueKind => self.evaluate(value.operand(0)),
            ValueKind::LLVMGlobalIFuncValueKind => {
                address(Symbol::Function(self.library_function(&symbol(value), &[], None)))
            }
            ValueKind::LLVMBlockAddressValueKind => number(self.label(value.operand(1))),
            ValueKind::LLVMConstantExprValueKind if !value.ty().is_vector() => {
                let Constant { base, offset } = self.evaluate_expression(value)?;
                match self.layout.bits(value.ty()) {
                    64 => Some(Constant { base, offset }),
                    bits @ 1..64 if base.is_none() => number(offset & u64::MAX >> (64 - bits)),
                    _ => None,
                }
            }
            _ => number(value.number()?.try_into().ok()?),
        }
    }

    fn evaluate_expression(&mut self, value: Value<'m>) -> Option<Constant> {
        let first = self.evaluate(value.operand(0))?;
        let added = match value.opcode()? {
            Opcode::LLVMPtrToInt
            | Opcode::LLVMIntToPtr
            | Opcode::LLVMBitCast
            | Opcode::LLVMAddrSpaceCast
            | Opcode::LLVMTrunc => 0,
            Opcode::LLVMAdd => value.operand(1).signed()? as u64,
            Opcode::LLVMSub => {
                let second = self.evaluate(value.operand(1))?;
                let base =
                    if second.base == first.base { None } else { Some(first.base.filter(|_| second.base.is_none())?) };
                return Some(Constant { base, offset: first.offset.wrapping_sub(second.offset) });
            }
            Opcode::LLVMGetElementPtr => self.constant_offset(value)?,
            _ => return None,
        };
        Some(Constant { offset: first.offset.wrapping_add(added), ..first })
    }

    fn constant_offset(&self, expression: Value<'m>) -> Option<u64> {
        let mut ty = expression.indexed_type();
        let mut indices = expression.operands().skip(1).map(|index| Some(index.signed()? as u64));
        let mut offset = indices.next().unwrap_or(Some(0))?.wrapping_mul(self.layout.size(ty));
        for index in indices {
            offset = offset.wrapping_add(self.layout.offset(ty, index?));
            ty = ty.element(index?);
        }
        Some(offset)
    }

    /// The number that stands for the address of `block`.
    pub(super) fn label(&mut self, block: Value<'m>) -> u64 {
        let next = self.labels.len() as u64 + 1;
        *self.labels.entry(block).or_insert(next)
    }

    pub(super) fn initializer(&mut self, global: GlobalId) -> Option<Initializer> {
        let mut contents = Initializer::default();
        self.write(self.globals[global.index()].initializer()?, 0, &mut contents);
        for relocation in &mut contents.relocations {
            relocation.field = self.global_field(global, relocation.offset, 8);
        }
        Some(contents)
    }

    /// Undefined bytes are zero, as they are in an object file.
    fn write(&mut self, value: Value<'m>, offset: u64, contents: &mut Initializer) {
        let ty = value.ty();
        let mut put = |bytes: &[u8]| {
            if let Some(last) = bytes.iter().rposition(|&byte| byte != 0) {
                contents.bytes.resize(offset as usize, 0);
                contents.bytes.extend_from_slice(&bytes[..=last]);
            }
        };
        if let Some(data) = value.data() {
            put(data);
        } else if let Some(number) = value.number() {
            put(&number.to_le_bytes());
        } else if let Some(Constant { base, offset: addend }) = self.evaluate(value) {
            match base {
                Some(target) => {
                    contents.relocations.push(Relocation { offset, target, addend: addend as i64, field: None })
                }
                None => put(&addend.to_le_bytes()),
            }
        } else if value.operand_count() > 0 || ty.is_vector() {
            for (index, element) in (0..ty.count()).filter_map(|index| Some((index, value.element(index)?))) {
                self.write(element, offset + self.layout.offset(ty, index), contents);
            }
        }
    }
}

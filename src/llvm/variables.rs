//! Parameters and stack variables: which need memory, and what they are called.

use smallvec::smallvec;

use super::builder::WORD;
use super::debug_info::variable_name;
use super::function::FunctionLowering;
use super::raw::{Opcode, Ty, Value, ValueKind};
use super::scalars::flatten;
use crate::ir::{Local, Op, Operand, Slot, Type};

impl<'m> FunctionLowering<'_, 'm> {
    pub(super) fn declare_variables(&mut self, function: Value<'m>) {
        for parameter in function.parameters() {
            let scalars = flatten(self.unit.layout, parameter.ty()).into_iter();
            self.values.insert(parameter, scalars.map(|(_, ty)| Operand::Reg(self.code.body.regs.push(ty))).collect());
        }
        self.code.body.parameter_names = vec![String::new(); self.code.body.regs.len()];
        for (index, parameter) in function.parameters().enumerate() {
            if let Some(ty) = function.parameter_attribute(index, "byval") {
                let (original, size) = (self.operand(parameter), self.unit.layout.size(ty));
                let copy = self.add_slot(parameter, size);
                self.call_library(
                    "memcpy",
                    &[copy, original, Operand::Const { ty: WORD, bits: size }],
                    Some(Type::Pointer),
                );
            }
        }
        for alloca in function.entry_block().instructions().filter(|instruction| instruction.is(Opcode::LLVMAlloca)) {
            let (ty, Some(count)) = (alloca.allocated_type(), alloca.operand(0).signed()) else { continue };
            match self.scalar(ty).filter(|_| count == 1 && alloca.users().all(|user| is_plain_use(user, alloca, ty))) {
                Some(ty) => {
                    let local = self.code.body.locals.push(Local { name: String::new(), ty, source_type: None });
                    self.locals.insert(alloca, local);
                }
                None => _ = self.add_slot(alloca, self.unit.layout.size(ty).wrapping_mul(count as u64)),
            }
        }
    }

    fn add_slot(&mut self, address: Value<'m>, size: u64) -> Operand {
        let slot =
            Operand::Slot(self.code.body.slots.push(Slot { name: String::new(), size, loc: None, source_type: None }));
        self.values.insert(address, smallvec![slot]);
        slot
    }

    /// Reads a `llvm.dbg.*` call.
    pub(super) fn describe_variable(&mut self, call: Value<'m>) -> Option<()> {
        let value = call.operand(0).as_node()?.value(0)?;
        let node = call.arguments().nth(1)?.as_node()?;
        let body = &mut self.code.body;
        if let Some(&local) = self.locals.get(&value) {
            let variable = self.unit.debug.variable(node);
            (body.locals[local].name, body.locals[local].source_type) = (variable.name, Some(variable.source_type));
            return Some(());
        }
        match *self.values.get(&value)?.first()? {
            // `dbg.value` of a slot describes a pointer to it.
            Operand::Slot(slot) if call.intrinsic() == Some("dbg.declare") => {
                let variable = self.unit.debug.variable(node);
                let slot = &mut body.slots[slot];
                (slot.name, slot.loc, slot.source_type) = (variable.name, variable.loc, Some(variable.source_type));
            }
            Operand::Reg(reg) if value.kind() == ValueKind::LLVMArgumentValueKind => {
                let name = &mut body.parameter_names[reg.index()];
                if name.is_empty() {
                    *name = variable_name(node);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Unoptimised code copies each parameter to a variable, and only that has a name.
    pub(super) fn name_parameters(&mut self, function: Value<'m>) {
        let body = &mut self.code.body;
        // For each register, the parameter that it holds or the slot that it points into.
        let mut origins: Vec<_> = body.regs.indices().map(Operand::Reg).collect();
        let origin =
            |origins: &[Operand], operand| if let Operand::Reg(reg) = operand { origins[reg.index()] } else { operand };
        let copies = function.parameters().count();
        for inst in body.insts.iter().take(4 * copies).take_while(|inst| !matches!(inst.op, Op::End(_))) {
            let (value, address) = match &inst.op {
                &Op::Cast { to, value: from, .. } | &Op::Offset { to, base: from, .. } => {
                    origins[to.index()] = origin(&origins, from);
                    continue;
                }
                &Op::Set { local, value } => (value, Err(local)),
                &Op::Store { address, value, .. } => (value, Ok(address)),
                Op::Call(call) if call.arguments.len() == 3 && inst.loc.column == 0 => {
                    (call.arguments[1], Ok(call.arguments[0]))
                }
                _ => continue,
            };
            let name = match address.map(|address| origin(&origins, address)) {
                Ok(Operand::Slot(slot)) => &body.slots[slot].name,
                Err(local) => &body.locals[local].name,
                Ok(_) => continue,
            };
            if let Operand::Reg(reg) = origin(&origins, value)
                && let Some(parameter) = body.parameter_names.get_mut(reg.index()).filter(|known| known.is_empty())
            {
                parameter.clone_from(name);
            }
        }
    }
}

/// Whether `user` reads, writes or scopes the whole variable, and does not take its address.
fn is_plain_use<'m>(user: Value<'m>, alloca: Value<'m>, ty: Ty<'m>) -> bool {
    match user.opcode() {
        Some(Opcode::LLVMLoad) => user.ty() == ty,
        Some(Opcode::LLVMStore) => user.operand(0) != alloca && user.operand(0).ty() == ty,
        _ => user.intrinsic().is_some_and(|name| name.starts_with("lifetime.")),
    }
}

//! Parameters and stack variables: which need memory, and what they are called.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::builder::WORD;
use super::debug_info::variable_name;
use super::function::FunctionLowering;
use super::raw::{Opcode, Ty, Value, ValueKind};
use super::scalars::flatten;
use crate::ir::{Inst, Local, Op, Operand, Slot, Type};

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
        let (value, is_address) = match call.intrinsic()? {
            "dbg.declare" => (0, true),
            "dbg.assign" => (4, true),
            _ => (0, false),
        };
        let value = call.arguments().nth(value)?.as_node()?.value(0)?;
        let node = call.arguments().nth(1)?.as_node()?;
        let local = self.local_at(value).filter(|_| is_address);
        let body = &mut self.code.body;
        if let Some(local) = local {
            let variable = self.unit.debug.variable(node);
            (body.locals[local].name, body.locals[local].source_type) = (variable.name, Some(variable.source_type));
            return Some(());
        }
        match *self.values.get(&value)?.first()? {
            Operand::Slot(slot) if is_address => {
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

    /// Unoptimised code starts by copying each parameter to a variable, and only that has a name.
    pub(super) fn name_parameters(&mut self) {
        let body = &mut self.code.body;
        // The copies have no place of their own. Going backwards, each passes its target's name to its source.
        let copies =
            body.insts.iter().take_while(|inst| inst.loc.column == 0 && !matches!(inst.op, Op::End(_))).count();
        let mut names = FxHashMap::<Operand, &str>::default();
        for inst in body.insts.raw[..copies].iter().rev() {
            let name_of = |names: &FxHashMap<_, _>, target| match target {
                Operand::Slot(slot) if !body.slots[slot].name.is_empty() => Some(body.slots[slot].name.as_str()),
                _ => names.get(&target).copied(),
            };
            let (source, name) = match inst.op {
                Op::Set { local, value } => (value, Some(body.locals[local].name.as_str())),
                Op::Cast { to, value, .. } => (value, name_of(&names, Operand::Reg(to))),
                Op::Store { address, value, .. } => {
                    (value, name_of(&names, base_of(&body.insts.raw[..copies], address)))
                }
                Op::Call(ref call) if call.arguments.len() == 3 => {
                    (call.arguments[1], name_of(&names, call.arguments[0]))
                }
                _ => continue,
            };
            names.extend(name.map(|name| (source, name)));
        }
        for (index, known) in body.parameter_names.iter_mut().enumerate().filter(|(_, known)| known.is_empty()) {
            known.push_str(names.get(&Operand::Reg(index.into())).unwrap_or(&""));
        }
    }
}

/// What `address` is an offset from.
fn base_of(insts: &[Inst], address: Operand) -> Operand {
    let base = insts.iter().find_map(|inst| match inst.op {
        Op::Offset { to, base, .. } if Operand::Reg(to) == address => Some(base),
        _ => None,
    });
    base.unwrap_or(address)
}

/// Whether `user` reads, writes or scopes the whole variable, and does not take its address.
fn is_plain_use<'m>(user: Value<'m>, alloca: Value<'m>, ty: Ty<'m>) -> bool {
    match user.opcode() {
        Some(Opcode::LLVMLoad) => user.ty() == ty,
        Some(Opcode::LLVMStore) => user.operand(0) != alloca && user.operand(0).ty() == ty,
        _ => user.intrinsic().is_some_and(|name| name.starts_with("lifetime.")),
    }
}

//! Reads habits off the functions that were compiled.

use rustc_hash::FxHashMap;

use super::{Caller, Seen};
use crate::ir::{Body, Call, FuncId, InstId, Op, Operand, Program};

pub(super) fn read<'p>(program: &'p Program, seen: &mut Seen<'p>) {
    let name = |function: FuncId| program.functions[function].name.as_str();
    for (id, body) in program.functions.iter_enumerated().filter_map(|(id, it)| Some((id, it.body.as_ref()?))) {
        let calls = public_calls(program, body);
        if calls.is_empty() {
            continue;
        }
        let literals = if program.is_client(id) { literals(program, body) } else { Vec::new() };
        seen.callers.push(Caller { calls: calls.iter().map(|&(_, callee, _)| name(callee)).collect(), literals });

        for latch in body.blocks.indices() {
            for header in body.successors(latch).into_iter().filter(|&next| next <= latch) {
                let inside = body.blocks[header].insts.start..body.blocks[latch].insts.end;
                seen.looped
                    .extend(calls.iter().find(|(at, ..)| inside.contains(at)).map(|&(_, callee, _)| name(callee)));
            }
        }
        let assigned = assigned_fields(program, body);
        for &(_, callee, call) in &calls {
            for (position, argument) in call.arguments.iter().enumerate() {
                match argument {
                    Operand::Const { .. } | Operand::Global { .. } => {
                        seen.constants.entry((callee, position)).or_insert(*argument);
                    }
                    Operand::Slot(_) => {
                        let fields = assigned.iter().filter(|(variable, _)| variable == argument);
                        seen.fields.extend(fields.map(|&(_, field)| (name(callee), field.to_owned())));
                    }
                    _ => {}
                }
            }
        }
    }
}

fn public_calls<'p>(program: &Program, body: &'p Body) -> Vec<(InstId, FuncId, &'p Call)> {
    let calls = body.insts.iter_enumerated().filter_map(|(at, inst)| match &inst.op {
        Op::Call(call) => match call.callee {
            Operand::Function(callee) if program.functions[callee].is_public => Some((at, callee, &**call)),
            _ => None,
        },
        _ => None,
    });
    calls.collect()
}

/// The fields that are stored to, each with the address of its struct.
fn assigned_fields<'p>(program: &'p Program, body: &Body) -> Vec<(Operand, &'p str)> {
    let (mut bases, mut assigned) = (FxHashMap::default(), Vec::new());
    for inst in &body.insts {
        match inst.op {
            Op::Offset { to, base: base @ Operand::Slot(_), .. } => _ = bases.insert(Operand::Reg(to), base),
            Op::Store { address, field: Some(field), .. } => {
                assigned.push((bases.get(&address).copied().unwrap_or(address), &*program.fields[field].name));
            }
            _ => {}
        }
    }
    assigned
}

fn literals(program: &Program, body: &Body) -> Vec<Vec<u8>> {
    let mut literals = Vec::new();
    for inst in &body.insts {
        inst.op.for_each_operand(|&operand| literals.extend(literal(program, operand).map(<[u8]>::to_vec)));
    }
    literals
}

/// The string literal that `operand` is the address of, without its terminator.
pub(in crate::witness) fn literal(program: &Program, operand: Operand) -> Option<&[u8]> {
    let Operand::Global { global, offset: 0 } = operand else { return None };
    let global = Some(&program.globals[global]).filter(|global| global.is_constant && global.name.is_empty())?;
    global.initializer.as_ref()?.bytes.split(|&byte| byte == 0).next()
}

//! Checks what the rest of the crate assumes of a program.
//!
//! - Every id lies within its table.
//! - A defined function has a unit and a source type, and its first registers are its signature's parameters.
//! - Blocks tile the instructions, and the last instruction of each, and no other, is a terminator.
//! - Every block is reachable, and none leads to the entry. A call unwinds to a block that has a landing pad.
//! - Each register is set once, by an instruction that dominates its uses.
//! - Operands have the types that their instructions need, and a constant has no bits beyond its type.
//! - An initialiser lies within its global, and its relocations are sorted and apart.

use index_vec::index_vec;
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{
    BlockId, Body, CastOp, Function, Global, InstId, Op, Operand, Program, SourceType, Symbol, Terminator, Type,
};

#[derive(Debug, thiserror::Error)]
#[error("{symbol}: {problem}")]
pub struct Violation {
    pub symbol: String,
    pub problem: String,
}

type Check = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($problem:tt)+) => {
        if !$condition {
            return Err(format!($($problem)+));
        }
    };
}

pub fn verify(program: &Program) -> Result<(), Violation> {
    let blame = |symbol: &str, check: Check| check.map_err(|problem| Violation { symbol: symbol.to_owned(), problem });
    program.types.iter().try_for_each(|ty| blame("types", source_type(program, ty)))?;
    program.globals.iter().try_for_each(|item| blame(&item.symbol, global(program, item)))?;
    program.functions.iter().try_for_each(|item| blame(&item.symbol, function(program, item)))
}

fn source_type(program: &Program, ty: &SourceType) -> Check {
    let mut is_known = true;
    ty.clone().for_each_part_mut(|part| is_known &= *part < program.types.len());
    require!(is_known, "{ty:?} has an unknown part");
    Ok(())
}

fn global(program: &Program, global: &Global) -> Check {
    require!(global.source_type.is_none_or(|ty| ty < program.types.len()), "unknown source type");
    let Some(contents) = &global.initializer else { return Ok(()) };
    require!(contents.bytes.len() as u64 <= global.size, "the initialiser is too long");
    let mut free = 0;
    for relocation in &contents.relocations {
        require!(free <= relocation.offset && relocation.offset + 8 <= global.size, "misplaced {relocation:?}");
        let is_known =
            exists(program, relocation.target) && relocation.field.is_none_or(|field| field < program.fields.len());
        require!(is_known, "unknown id in {relocation:?}");
        free = relocation.offset + 8;
    }
    Ok(())
}

fn exists(program: &Program, symbol: Symbol) -> bool {
    match symbol {
        Symbol::Function(function) => function < program.functions.len(),
        Symbol::Global(global) => global < program.globals.len(),
    }
}

fn function(program: &Program, function: &Function) -> Check {
    let Some(body) = &function.body else { return Ok(()) };
    require!(function.unit.is_some_and(|unit| unit < program.units.len()), "no unit");
    let source_type = function.source_type.and_then(|ty| program.types.get(ty));
    require!(matches!(source_type, Some(SourceType::Function { .. })), "no source type");
    let mut variables =
        body.locals.iter().map(|local| local.source_type).chain(body.slots.iter().map(|slot| slot.source_type));
    require!(variables.all(|ty| ty.is_none_or(|ty| ty < program.types.len())), "a variable has an unknown source type");
    let parameters: Vec<_> = function.signature.parameters.iter().map(|parameter| parameter.ty).collect();
    require!(
        body.regs.raw.starts_with(&parameters) && body.parameter_names.len() == parameters.len(),
        "wrong parameters"
    );

    blocks(body)?;
    for (id, inst) in body.insts.iter_enumerated() {
        require!(
            inst.loc.file < program.files.len() && ids_exist(program, body, &inst.op),
            "unknown id in {id:?}: {inst:?}"
        );
        require!(is_well_typed(function, body, &inst.op), "wrong types in {id:?}: {inst:?}");
    }
    dominance(body)
}

fn blocks(body: &Body) -> Check {
    let mut start = InstId::new(0);
    for (id, block) in body.blocks.iter_enumerated() {
        require!(
            block.insts.start == start && start < block.insts.end && block.insts.end <= body.insts.len(),
            "{id:?} is misplaced"
        );
        let ends_once =
            body.block_insts(id).all(|(at, inst)| matches!(inst.op, Op::End(_)) == (at == body.last_inst(id)));
        require!(ends_once, "{id:?} does not have one terminator, at its end");
        require!(
            body.successors(id).iter().all(|&next| next != 0 && next < body.blocks.len()),
            "{id:?} has a wrong successor"
        );
        start = block.insts.end;
    }
    require!(start != 0 && start == body.insts.len(), "the blocks do not cover the instructions");
    Ok(())
}

fn ids_exist(program: &Program, body: &Body, op: &Op) -> bool {
    let mut exist = op.results().iter().all(|&reg| reg < body.regs.len());
    op.for_each_operand(|operand| {
        exist &= match *operand {
            Operand::Reg(reg) => reg < body.regs.len(),
            Operand::Slot(slot) => slot < body.slots.len(),
            Operand::Global { global, .. } => exists(program, Symbol::Global(global)),
            Operand::Function(function) => exists(program, Symbol::Function(function)),
            Operand::Const { .. } | Operand::Undefined(_) => true,
        }
    });
    exist
        && match *op {
            Op::Get { local, .. } | Op::Set { local, .. } | Op::Unset { local } => local < body.locals.len(),
            Op::SlotBegin { slot } | Op::SlotEnd { slot } => slot < body.slots.len(),
            Op::Load { field, .. } | Op::Store { field, .. } | Op::Offset { field, .. } => {
                field.is_none_or(|field| field < program.fields.len())
            }
            Op::LandingPad { ref catches, .. } => catches.iter().flatten().all(|&catch| catch < program.globals.len()),
            Op::TypeSelector { type_info, .. } => type_info < program.globals.len(),
            _ => true,
        }
}

fn is_well_typed(function: &Function, body: &Body, op: &Op) -> bool {
    use Type::{Float, Int, Pointer};
    let (mut inputs, mut constants_fit) = (Vec::new(), true);
    op.for_each_operand(|&operand| {
        inputs.push(body.type_of(operand));
        constants_fit &= !matches!(operand, Operand::Const { ty, bits } if u128::from(bits) >> ty.bits().min(64) != 0);
    });
    let results: Vec<_> = op.results().iter().map(|&reg| body.regs[reg]).collect();
    constants_fit
        && match (op, &inputs[..], &results[..]) {
            (Op::Get { local, .. }, _, &[ty]) | (Op::Set { local, .. }, &[ty], _) => body.locals[*local].ty == ty,
            (Op::Binary { .. }, &[left @ Int(_), right], &[to])
            | (Op::Float { .. }, &[left @ Float(_), right], &[to]) => left == right && left == to,
            (Op::Compare { .. }, &[left @ (Int(_) | Pointer), right], [Int(1)])
            | (Op::FloatCompare { .. }, &[left @ Float(_), right], [Int(1)]) => left == right,
            (Op::Select { .. }, &[Int(1), then, otherwise], &[to]) => then == otherwise && then == to,
            (Op::Cast { op, .. }, &[from], &[to]) => match (op, from, to) {
                (CastOp::SignExtend, Int(from), Int(to)) => from < to,
                (CastOp::Bits, ..)
                | (CastOp::FloatToFloat, Float(_), Float(_))
                | (CastOp::FloatToSigned | CastOp::FloatToUnsigned, Float(_), Int(_))
                | (CastOp::SignedToFloat | CastOp::UnsignedToFloat, Int(_), Float(_)) => true,
                _ => false,
            },
            (Op::Call(call), [Pointer, ..], _) => call
                .unwind
                .is_none_or(|pad| body.block_insts(pad).any(|(_, inst)| matches!(inst.op, Op::LandingPad { .. }))),
            (Op::Wide { .. }, _, [ty]) => ty.bits() > 64,
            (Op::End(Terminator::Return(_)), ..) => inputs == function.signature.results,
            (Op::Unset { .. } | Op::SlotBegin { .. } | Op::SlotEnd { .. } | Op::Unsupported { .. }, ..)
            | (Op::Alloca { .. }, [Int(64)], [Pointer])
            | (Op::Load { .. } | Op::Store { .. } | Op::VaStart { .. }, [Pointer, ..], _)
            | (Op::Offset { .. }, [Pointer], [Pointer])
            | (Op::Index { .. }, [Pointer, Int(64)], [Pointer])
            | (Op::LandingPad { .. }, _, [Pointer, Int(32)])
            | (Op::TypeSelector { .. }, _, [Int(32)])
            | (Op::End(Terminator::Jump(_) | Terminator::Unreachable), ..)
            | (Op::End(Terminator::Branch { .. }), [Int(1)], _)
            | (Op::End(Terminator::Switch { .. }), [Int(_)], _)
            | (Op::End(Terminator::Resume { .. }), [Pointer], _) => true,
            _ => false,
        }
}

fn dominance(body: &Body) -> Check {
    let node = |block: BlockId| NodeIndex::<u32>::new(block.index());
    let edges = body
        .blocks
        .indices()
        .flat_map(|block| body.successors(block).into_iter().map(move |next| (node(block), node(next))));
    let mut graph = DiGraph::<(), ()>::from_edges(edges);
    graph.add_node(());
    let tree = simple_fast(&graph, node(BlockId::new(0)));

    // In reverse postorder, whatever dominates a use comes before it.
    let mut homes = index_vec![None; body.regs.len()];
    homes.raw[..body.parameter_names.len()].fill(Some(BlockId::new(0)));
    for block in body.blocks.indices() {
        let dominators = tree.dominators(node(block)).ok_or_else(|| format!("{block:?} is unreachable"))?;
        for (id, inst) in body.block_insts(block) {
            let mut are_set = true;
            inst.op.for_each_operand(|operand| {
                if let Operand::Reg(reg) = *operand {
                    are_set &= homes[reg].is_some_and(|home| dominators.clone().any(|other| other == node(home)));
                }
            });
            require!(are_set, "{id:?} reads a register that may not be set");
            for reg in inst.op.results() {
                require!(homes[reg].replace(block).is_none(), "{reg:?} is set twice");
            }
        }
    }
    Ok(())
}

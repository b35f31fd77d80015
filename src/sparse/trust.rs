//! The functions whose results the project mostly uses without a test for null.
//!
//! Such a function returns null only in states that its callers know to avoid.

use index_vec::{IndexVec, index_vec};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Body, FuncId, LocalId, Op, Operand, Program, Reg, Terminator, Type};

/// With fewer untested calls than this, nothing shows what the project believes.
const FEWEST_UNTESTED: u32 = 2;

pub struct Trust(IndexVec<FuncId, Calls>);

#[derive(Clone, Copy, Default)]
struct Calls {
    tested: u32,
    untested: u32,
}

impl Trust {
    pub fn new(program: &Program) -> Trust {
        let subjects = program.functions.iter_enumerated().filter(|&(function, _)| program.is_subject(function));
        let bodies: Vec<_> = subjects.filter_map(|(_, function)| function.body.as_ref()).collect();
        let mut trust = index_vec![Calls::default(); program.functions.len()];
        for (callee, is_tested) in bodies.into_par_iter().flat_map_iter(used_results).collect::<Vec<_>>() {
            let calls = &mut trust[callee];
            *if is_tested { &mut calls.tested } else { &mut calls.untested } += 1;
        }
        Trust(trust)
    }

    pub fn covers(&self, function: FuncId) -> bool {
        let Calls { tested, untested } = self.0[function];
        untested >= FEWEST_UNTESTED && untested > tested
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Reg(Reg),
    Local(LocalId),
}

/// Each callee whose pointer result `body` uses, and whether it tests it. One that is only handed on says nothing.
fn used_results(body: &Body) -> Vec<(FuncId, bool)> {
    let mut locals = FxHashMap::default();
    for inst in &body.insts {
        if let Op::Get { to: reg, local } | Op::Set { local, value: Operand::Reg(reg) } = inst.op {
            locals.entry(reg).or_insert(local);
        }
    }
    let holder = |reg: Reg| locals.get(&reg).map_or(Holder::Reg(reg), |&local| Holder::Local(local));
    let (mut tested, mut handed_on, mut used) = (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    for inst in &body.insts {
        let roles = match inst.op {
            Op::Compare { right: Operand::Const { ty: Type::Pointer, bits: 0 }, .. } => &mut tested,
            Op::Store { value: Operand::Reg(reg), .. } => {
                handed_on.insert(holder(reg));
                continue;
            }
            Op::End(Terminator::Return(_)) => &mut handed_on,
            Op::Set { .. } => continue,
            _ => &mut used,
        };
        inst.op.for_each_operand(|operand| {
            if let Operand::Reg(reg) = *operand {
                roles.insert(holder(reg));
            }
        });
    }
    let calls = body.insts.iter().filter_map(|inst| match &inst.op {
        Op::Call(call) if let (Operand::Function(callee), &[result]) = (call.callee, &call.results[..]) => {
            (body.regs[result] == Type::Pointer).then(|| (callee, holder(result)))
        }
        _ => None,
    });
    let is_telling = |(_, result): &(FuncId, Holder)| {
        tested.contains(result) || used.contains(result) && !handed_on.contains(result)
    };
    calls.filter(is_telling).map(|(callee, result)| (callee, tested.contains(&result))).collect()
}

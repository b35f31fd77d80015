//! Reads off a function's body which of its results mean success.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::names;
use super::prototype::Prototype;
use super::types::Types;
use crate::finding::Success;
use crate::ir::{BlockId, Body, FuncId, Op, Operand, Program, SourceType, Terminator};

/// How many wrappers a status is followed through.
const DEPTH: usize = 3;

pub(super) fn success_of(program: &Program, prototype: &Prototype) -> Success {
    match Types(program).bare(prototype.result) {
        SourceType::Pointer(_) | SourceType::Bool => Success::NonZero,
        SourceType::Enum { values, .. }
            if values.iter().any(|(name, value)| *value == 0 && names::is_success(name)) =>
        {
            Success::Zero
        }
        SourceType::Int { .. } | SourceType::Enum { .. } => integer_success(program, prototype.id),
        _ => Success::Always,
    }
}

/// Whether a function that finds nothing says so. One that only indexes an array has no way to.
pub(super) fn may_return_null(program: &Program, function: FuncId) -> bool {
    let mut results = Results::default();
    results.gather(program, function, 0, DEPTH);
    !results.constants.is_empty() || !results.has_computed
}

/// Negative numbers are errors. Otherwise success is what is returned behind the most checks.
fn integer_success(program: &Program, function: FuncId) -> Success {
    let mut results = Results::default();
    results.gather(program, function, 0, DEPTH);
    let has = |test: fn(i64) -> bool| results.constants.iter().any(|&(_, value)| test(value));
    if has(|value| value < 0) {
        return if results.has_others || has(|value| value > 0) { Success::NonNegative } else { Success::Zero };
    }
    match results.constants.iter().max_by_key(|(checks, _)| checks) {
        None => Success::Always,
        Some((_, 0)) if results.has_others && !has(|value| value > 0) => Success::NonZero,
        Some((_, 0)) => Success::Zero,
        Some(_) => Success::NonZero,
    }
}

#[derive(Default)]
struct Results {
    /// Each with how many branches every path to it passes, and its line.
    constants: Vec<((usize, u32), i64)>,
    has_others: bool,
    /// One of the others is more than the contents of a field.
    has_computed: bool,
}

impl Results {
    fn gather(&mut self, program: &Program, function: FuncId, checks_before: usize, depth: usize) {
        let Some(body) = program.functions[function].body.as_ref().filter(|_| depth > 0) else {
            (self.has_others, self.has_computed) = (true, true);
            return;
        };
        let checks = checks_before_blocks(body);
        let returned = body.insts.iter_enumerated().filter_map(|(id, inst)| match &inst.op {
            Op::End(Terminator::Return(values)) => Some((id, *values.first()?)),
            _ => None,
        });
        let mut pending: Vec<_> = returned.collect();
        let mut seen = FxHashSet::default();
        while let Some((at, value)) = pending.pop() {
            let checks = checks_before + checks[body.block_of(at)];
            let definition = match value {
                Operand::Const { ty, bits } => {
                    let unused = 64 - ty.bits().min(64);
                    self.constants.push(((checks, body.insts[at].loc.line), (bits << unused) as i64 >> unused));
                    continue;
                }
                Operand::Reg(reg) => body.insts.iter().find(|inst| inst.op.results().contains(&reg)),
                _ => None,
            };
            match definition.map(|inst| &inst.op) {
                Some(&Op::Get { local, .. }) if seen.insert(local) => {
                    pending.extend(body.insts.iter_enumerated().filter_map(|(id, inst)| match inst.op {
                        Op::Set { local: set, value } if set == local => Some((id, value)),
                        _ => None,
                    }));
                }
                Some(Op::Get { .. }) => {}
                Some(&Op::Select { then, otherwise, .. }) => pending.extend([(at, otherwise), (at, then)]),
                Some(Op::Call(call)) => match call.callee {
                    Operand::Function(callee) => self.gather(program, callee, checks, depth - 1),
                    _ => (self.has_others, self.has_computed) = (true, true),
                },
                Some(&Op::Load { address, field: Some(_), .. }) if !is_element(body, address) => self.has_others = true,
                _ => (self.has_others, self.has_computed) = (true, true),
            }
        }
    }
}

fn is_element(body: &Body, address: Operand) -> bool {
    body.insts.iter().any(|inst| matches!(inst.op, Op::Index { to, .. } if Operand::Reg(to) == address))
}

/// The fewest branches on a path to each block. Blocks are in reverse postorder, so one pass does.
fn checks_before_blocks(body: &Body) -> IndexVec<BlockId, usize> {
    let mut checks = index_vec![usize::MAX; body.blocks.len()];
    checks[BlockId::new(0)] = 0;
    for block in body.blocks.indices() {
        let successors = body.successors(block);
        let after = checks[block].saturating_add(usize::from(successors.len() > 1));
        successors.into_iter().for_each(|next| checks[next] = checks[next].min(after));
    }
    checks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::testing::{function_named, program_from_source};

    #[test]
    fn reads_each_convention() {
        let source = "int ok(void);
            int one_is_good(void) { if (!ok()) goto error; if (!ok()) goto error; return 1; error: return 0; }
            int zero_is_good(void) { if (!ok()) return 1; return 0; }
            int negative_is_bad(void) { if (!ok()) return -1; return 0; }
            int counts(int n) { if (!ok()) return -1; return n * 2; }
            int wraps(void) { return one_is_good(); }";
        let program = program_from_source(&[("a.c", source)]);
        let names = ["one_is_good", "zero_is_good", "negative_is_bad", "counts", "wraps"];
        assert_eq!(
            names.map(|name| integer_success(&program, function_named(&program, name))),
            [Success::NonZero, Success::Zero, Success::Zero, Success::NonNegative, Success::NonZero]
        );
    }
}

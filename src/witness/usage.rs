//! What a function does with a pointer that it is given.

use rustc_hash::FxHashSet;

use crate::graph::CallGraph;
use crate::ir::{Body, CastOp, FuncId, Op, Operand, Program, Reg, Site};
use crate::library::Library;

/// How many calls deep the pointer is followed.
const DEPTH: usize = 4;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Usage {
    /// On some path.
    pub(super) frees: bool,
    /// The most bytes that one `memset` or `memcpy` writes at the pointer before anything else is done with it.
    pub(super) overwrites: u64,
}

impl Usage {
    pub(super) fn of(
        program: &Program,
        calls: &CallGraph,
        library: &Library,
        function: FuncId,
        position: usize,
    ) -> Usage {
        Walk { program, calls, library, seen: FxHashSet::default() }.usage(function, position, DEPTH)
    }
}

struct Walk<'p> {
    program: &'p Program,
    calls: &'p CallGraph,
    library: &'p Library,
    seen: FxHashSet<(FuncId, usize)>,
}

impl Walk<'_> {
    fn usage(&mut self, function: FuncId, position: usize, depth: usize) -> Usage {
        let mut usage = Usage::default();
        let Some(body) = self.program.functions[function].body.as_ref() else { return usage };
        if depth == 0 || !self.seen.insert((function, position)) {
            return usage;
        }
        let copies = copies_of(body, Reg::new(position));
        let is_copy = |operand: &Operand| matches!(operand, Operand::Reg(reg) if copies.contains(reg));
        let mut is_untouched = true;
        for (id, inst) in body.insts.iter_enumerated() {
            let call = match &inst.op {
                Op::Call(call) => call,
                Op::Load { address: used, .. } | Op::Offset { base: used, .. } => {
                    is_untouched &= !is_copy(used);
                    continue;
                }
                _ => continue,
            };
            for (at, _) in call.arguments.iter().enumerate().filter(|(_, argument)| is_copy(argument)) {
                for &callee in self.calls.targets(Site { function, inst: id }, call) {
                    let mut inner = self.usage(callee, at, depth - 1);
                    if let Some(model) = self.library.model(&self.program.functions[callee].symbol) {
                        inner.frees |= model.releases.is_some_and(|release| release.arg == at);
                        let size = model.writes.iter().find(|buffer| buffer.arg == at).and_then(|to| to.size.first());
                        if let Some(Operand::Const { bits, .. }) = size.and_then(|&size| call.arguments.get(size)) {
                            inner.overwrites = *bits;
                        }
                    }
                    usage.frees |= inner.frees;
                    usage.overwrites = usage.overwrites.max(if is_untouched { inner.overwrites } else { 0 });
                }
                is_untouched = false;
            }
        }
        usage
    }
}

/// The registers that may hold what `original` does.
fn copies_of(body: &Body, original: Reg) -> FxHashSet<Reg> {
    let mut copies = FxHashSet::from_iter([original]);
    let mut locals = FxHashSet::default();
    for inst in &body.insts {
        match inst.op {
            Op::Set { local, value: Operand::Reg(from) } if copies.contains(&from) => _ = locals.insert(local),
            Op::Get { to, local } if locals.contains(&local) => _ = copies.insert(to),
            Op::Cast { to, op: CastOp::Bits, value: Operand::Reg(from) } if copies.contains(&from) => {
                _ = copies.insert(to)
            }
            _ => {}
        }
    }
    copies
}

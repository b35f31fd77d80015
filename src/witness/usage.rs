//! What a function does with a pointer that it is given.

use rustc_hash::FxHashSet;

use crate::graph::CallGraph;
use crate::ir::{Body, CastOp, CompareOp, FuncId, Op, Operand, Program, Reg, Site, Terminator};
use crate::library::Library;

/// How many calls deep the pointer is followed.
const DEPTH: usize = 4;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Usage {
    /// On some path.
    pub(super) frees: bool,
    /// The most bytes that one `memset` or `memcpy` writes at the pointer before anything else is done with it.
    pub(super) overwrites: u64,
    /// Whether it may read through the pointer, or keep it.
    pub(super) reads: bool,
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
            return Usage { reads: depth == 0, ..usage };
        }
        let copies = copies_of(body, Reg::new(position), false);
        let is_copy = |operand: &Operand| matches!(operand, Operand::Reg(reg) if copies.contains(reg));
        let inside = copies_of(body, Reg::new(position), true);
        let is_inside = |operand: &Operand| matches!(operand, Operand::Reg(reg) if inside.contains(reg));
        let mut is_untouched = true;
        for (id, inst) in body.insts.iter_enumerated() {
            usage.reads |= match &inst.op {
                Op::Load { address: used, .. } | Op::Store { value: used, .. } => is_inside(used),
                Op::Call(call) => {
                    let mut passed = call.arguments.iter().enumerate().filter(|(_, argument)| is_inside(argument));
                    passed.any(|(at, argument)| match call.callee {
                        Operand::Function(callee) if self.program.functions[callee].body.is_some() => {
                            !is_copy(argument)
                        }
                        Operand::Function(callee) => !self.only_writes(callee, at),
                        _ => true,
                    })
                }
                _ => false,
            };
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
                    usage.reads |= inner.reads;
                    usage.overwrites = usage.overwrites.max(if is_untouched { inner.overwrites } else { 0 });
                }
                is_untouched = false;
            }
        }
        usage
    }

    fn only_writes(&self, library_function: FuncId, position: usize) -> bool {
        self.library.model(&self.program.functions[library_function].symbol).is_some_and(|model| {
            model.writes.iter().any(|to| to.arg == position) && model.reads.iter().all(|from| from.arg != position)
        })
    }
}

/// Whether `function`, or one that it calls, stores anything but a constant in a field of this name.
pub(super) fn computes_field(program: &Program, function: FuncId, name: &str, depth: usize) -> bool {
    program.functions[function].body.iter().flat_map(|body| &body.insts).any(|inst| match &inst.op {
        Op::Store { value, field: Some(field), .. } => {
            program.fields[*field].name == name && !matches!(value, Operand::Const { .. })
        }
        Op::Call(call) => {
            matches!(call.callee, Operand::Function(callee) if depth > 0 && computes_field(program, callee, name, depth - 1))
        }
        _ => false,
    })
}

/// Whether any function checks what it reads from a field of this name.
pub(super) fn is_field_checked(program: &Program, name: &str, is_divisor: bool) -> bool {
    program.functions.iter_enumerated().any(|(function, it)| {
        it.body.iter().flat_map(|body| &body.insts).any(|inst| match inst.op {
            Op::Load { to, field: Some(field), .. } => {
                program.fields[field].name == name && is_checked(program, function, to.index(), is_divisor)
            }
            _ => false,
        })
    })
}

/// Whether `function`, or one that it calls, checks the number in this register. To bound a loop is not to check,
/// and to test for zero checks only a divisor.
pub(super) fn is_checked(program: &Program, function: FuncId, position: usize, is_divisor: bool) -> bool {
    let mut pending = vec![(function, position, DEPTH)];
    while let Some((function, position, depth)) = pending.pop() {
        let Some(body) = program.functions[function].body.as_ref().filter(|_| depth > 0) else { continue };
        let derived = copies_of(body, Reg::new(position), true);
        let is_derived = |operand: &Operand| matches!(operand, Operand::Reg(reg) if derived.contains(reg));
        for inst in &body.insts {
            match &inst.op {
                Op::Compare { op: CompareOp::Eq | CompareOp::Ne, right: Operand::Const { bits: 0, .. }, .. }
                    if !is_divisor => {}
                Op::Compare { left, right, .. } if is_derived(left) && !is_counter(body, *right) => return true,
                Op::Compare { left, right, .. } if is_derived(right) && !is_counter(body, *left) => return true,
                Op::End(Terminator::Switch { value, .. }) if is_derived(value) => return true,
                Op::Call(call) => {
                    let Operand::Function(callee) = call.callee else { continue };
                    let positions = call.arguments.iter().enumerate().filter(|(_, argument)| is_derived(argument));
                    pending.extend(positions.map(|(at, _)| (callee, at, depth - 1)));
                }
                _ => {}
            }
        }
    }
    false
}

/// Whether `operand` is read from a variable that is assigned more than once.
fn is_counter(body: &Body, operand: Operand) -> bool {
    body.insts.iter().any(|inst| match inst.op {
        Op::Cast { to, value, .. } if operand == Operand::Reg(to) => is_counter(body, value),
        Op::Get { to, local } if operand == Operand::Reg(to) => {
            body.insts.iter().filter(|inst| matches!(inst.op, Op::Set { local: set, .. } if set == local)).count() > 1
        }
        _ => false,
    })
}

/// The registers that may hold what `original` does or, with `with_arithmetic`, a number or address computed from it.
fn copies_of(body: &Body, original: Reg, with_arithmetic: bool) -> FxHashSet<Reg> {
    let mut copies = FxHashSet::from_iter([original]);
    let mut locals = FxHashSet::default();
    for inst in &body.insts {
        let is_copy = |operand| matches!(operand, Operand::Reg(reg) if copies.contains(&reg));
        match inst.op {
            Op::Set { local, value } if is_copy(value) => _ = locals.insert(local),
            Op::Get { to, local } if locals.contains(&local) => _ = copies.insert(to),
            Op::Cast { to, op: CastOp::Bits | CastOp::SignExtend, value: Operand::Reg(from) }
                if copies.contains(&from) =>
            {
                _ = copies.insert(to)
            }
            Op::Binary { to, left, right, .. } if with_arithmetic && (is_copy(left) || is_copy(right)) => {
                _ = copies.insert(to)
            }
            Op::Offset { to, base, .. } | Op::Index { to, base, .. } if with_arithmetic && is_copy(base) => {
                _ = copies.insert(to)
            }
            _ => {}
        }
    }
    copies
}

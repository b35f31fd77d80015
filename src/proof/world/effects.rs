//! The most that a call of each function may do, for calls that a proof does not follow.

use std::collections::BTreeSet;
use std::ops::BitOrAssign;

use index_vec::{IndexVec, index_vec};

use super::{Callee, GlobalFacts, Reach};
use crate::ir::{Body, Call, FuncId, GlobalId, LocalId, Op, Operand, Program, Reg, Symbol, Type};
use crate::library::Returns;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::proof) struct Effects {
    /// What it may write through. Globals that no pointer can reach are not counted here.
    pub writes: Pointers,
    /// What it may store, return or release.
    pub captures: Pointers,
    pub calls_library: bool,
    pub calls_unknown: bool,
    pub acquires: bool,
    pub releases: bool,
    pub jumps: bool,
}

/// Where a pointer may come from: a bit for each parameter, and one for all else but the function's own new memory.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::proof) struct Pointers(u64);

impl Effects {
    pub(in crate::proof) const UNKNOWN: Effects = Effects {
        writes: Pointers::ALL,
        captures: Pointers::ALL,
        calls_library: true,
        calls_unknown: true,
        acquires: true,
        releases: true,
        jumps: false,
    };

    /// Adds a call that has `callee`'s effects.
    fn include(&mut self, callee: Effects, arguments: &[Pointers]) {
        for (position, &argument) in arguments.iter().enumerate() {
            if callee.writes.has_parameter(position) {
                self.writes |= argument;
            }
            if callee.captures.has_parameter(position) {
                self.captures |= argument;
            }
        }
        self.writes.0 |= callee.writes.0 & Pointers::OTHER.0;
        self.calls_library |= callee.calls_library;
        self.calls_unknown |= callee.calls_unknown;
        self.acquires |= callee.acquires;
        self.releases |= callee.releases;
        self.jumps |= callee.jumps;
    }
}

impl Pointers {
    const OTHER: Pointers = Pointers(1 << 63);
    const ALL: Pointers = Pointers(u64::MAX);

    fn parameter(position: usize) -> Pointers {
        Pointers(1 << position.min(63))
    }

    pub(in crate::proof) fn has_parameter(self, position: usize) -> bool {
        self.0 & Pointers::parameter(position).0 != 0 || position >= 63
    }

    pub(in crate::proof) fn has_other(self) -> bool {
        self.0 & Pointers::OTHER.0 != 0
    }
}

impl BitOrAssign for Pointers {
    fn bitor_assign(&mut self, other: Pointers) {
        self.0 |= other.0;
    }
}

/// What one body does itself.
#[derive(Default)]
pub(super) struct Survey {
    own: Effects,
    pub calls: Vec<(FuncId, Box<[Pointers]>)>,
    /// The symbols whose address it takes.
    pub taken: Vec<Symbol>,
    pub written: Vec<GlobalUse>,
}

#[derive(Clone, Copy)]
pub(super) struct GlobalUse {
    pub global: GlobalId,
    /// The offset, size and value, if all are constants.
    pub store: Option<(i64, u32, Operand)>,
}

/// Where the values of a body may come from, at any time.
struct Origins {
    regs: IndexVec<Reg, Pointers>,
    /// The global that a register points into.
    globals: IndexVec<Reg, Option<GlobalId>>,
    is_used: IndexVec<Reg, bool>,
}

impl Origins {
    fn new(body: &Body, parameters: usize) -> Origins {
        let mut origins = Origins {
            regs: (0..body.regs.len())
                .map(|reg| if reg < parameters { Pointers::parameter(reg) } else { Pointers::default() })
                .collect(),
            globals: index_vec![None; body.regs.len()],
            is_used: index_vec![false; body.regs.len()],
        };
        for inst in &body.insts {
            inst.op.for_each_operand(|operand| {
                if let Operand::Reg(reg) = *operand {
                    origins.is_used[reg] = true;
                }
            });
        }
        let mut locals: IndexVec<LocalId, Pointers> = index_vec![Pointers::default(); body.locals.len()];
        loop {
            let before = locals.clone();
            for inst in &body.insts {
                match inst.op {
                    Op::Get { to, local } => origins.regs[to] = locals[local],
                    Op::Set { local, value } => locals[local] |= origins.held(value),
                    Op::Offset { to, base, .. } | Op::Index { to, base, .. } => {
                        (origins.regs[to], origins.globals[to]) = (origins.of(base), origins.global(base));
                    }
                    Op::Alloca { .. } => {}
                    ref op => op.results().into_iter().for_each(|to| origins.regs[to] = Pointers::OTHER),
                }
            }
            if locals == before {
                return origins;
            }
        }
    }

    /// For an address that is used at once, which does not expose a global.
    fn of(&self, operand: Operand) -> Pointers {
        match operand {
            Operand::Reg(reg) => self.regs[reg],
            Operand::Const { bits: 1.., .. } | Operand::Undefined(_) => Pointers::OTHER,
            _ => Pointers::default(),
        }
    }

    fn held(&self, operand: Operand) -> Pointers {
        if self.global(operand).is_some() { Pointers::OTHER } else { self.of(operand) }
    }

    fn global(&self, operand: Operand) -> Option<GlobalId> {
        match operand {
            Operand::Reg(reg) => self.globals[reg],
            Operand::Global { global, .. } => Some(global),
            _ => None,
        }
    }
}

impl Survey {
    pub(super) fn of(program: &Program, callees: &IndexVec<FuncId, Callee>, function: FuncId) -> Survey {
        let mut survey = Survey::default();
        let Some(body) = &program.functions[function].body else { return survey };
        let signature = &program.functions[function].signature;
        let origins = Origins::new(body, signature.parameters.len());
        for inst in &body.insts {
            match inst.op {
                Op::Load { .. } | Op::Offset { .. } | Op::Index { .. } => {}
                Op::Set { value, .. } => survey.take(&origins, value),
                Op::Compare { left, right, .. } => [left, right].into_iter().for_each(|it| survey.take(&origins, it)),
                Op::Store { address, value, .. } => {
                    let store = match (address, value) {
                        (_, Operand::Reg(_) | Operand::Slot(_) | Operand::Undefined(_)) => None,
                        (Operand::Global { offset, .. }, _) => Some((offset, body.type_of(value).bytes(), value)),
                        _ => None,
                    };
                    survey.write(&origins, address, store);
                    survey.capture(&origins, value);
                }
                Op::Call(ref call) => survey.call(program, callees, &origins, body, call),
                ref op => {
                    op.for_each_operand(|&operand| survey.capture(&origins, operand));
                    match *op {
                        Op::VaStart { list } => survey.own.writes |= origins.held(list),
                        Op::Unsupported { .. } => survey.own = Effects::UNKNOWN,
                        _ => {}
                    }
                }
            }
        }
        // Extra arguments are read from memory.
        survey.own.captures.0 |= u64::MAX << signature.parameters.len().min(63);
        if body.shares_memory {
            survey.own.include(Effects::UNKNOWN, &[Pointers::ALL]);
        }
        survey
    }

    fn call(
        &mut self,
        program: &Program,
        callees: &IndexVec<FuncId, Callee>,
        from: &Origins,
        body: &Body,
        call: &Call,
    ) {
        let arguments = || call.arguments.iter().map(|&argument| from.held(argument)).collect::<Box<[_]>>();
        let Operand::Function(function) = call.callee else {
            call.arguments.iter().for_each(|&argument| self.take(from, argument));
            return self.own.include(Effects::UNKNOWN, &arguments());
        };
        match callees[function] {
            Callee::Library(library) if library.reach != Reach::Anything => {
                let model = library.model;
                let returns_pointer = call.results.iter().any(|&to| body.regs[to] == Type::Pointer);
                let hands_back = matches!(model.returns, Returns::Arg(_) | Returns::Inside(_))
                    && call.results.iter().any(|&to| from.is_used[to]);
                let captures = library.captures(returns_pointer) || hands_back || model.releases.is_some();
                for (position, &argument) in call.arguments.iter().enumerate() {
                    let is_formatted = model.format.is_some_and(|format| position > format.arg);
                    if is_formatted || model.writes.iter().any(|buffer| buffer.arg == position) {
                        self.write(from, argument, None);
                    }
                    if captures || matches!(argument, Operand::Function(_)) {
                        self.capture(from, argument);
                    }
                }
                self.own.calls_library |= library.reach == Reach::Kept;
                self.own.acquires |= model.acquires.is_some();
                self.own.releases |= model.releases.is_some();
                self.own.jumps |= library.jumps();
            }
            callee => {
                call.arguments.iter().for_each(|&argument| self.take(from, argument));
                if program.functions[function].body.is_some() {
                    self.calls.push((function, arguments()));
                }
                if !matches!(callee, Callee::Body(_)) {
                    self.own.include(Effects::UNKNOWN, &arguments());
                }
            }
        }
    }

    fn write(&mut self, origins: &Origins, address: Operand, store: Option<(i64, u32, Operand)>) {
        self.own.writes |= origins.of(address);
        self.written.extend(origins.global(address).map(|global| GlobalUse { global, store }));
    }

    fn capture(&mut self, origins: &Origins, value: Operand) {
        self.own.captures |= origins.of(value);
        self.take(origins, value);
    }

    fn take(&mut self, origins: &Origins, value: Operand) {
        match value {
            Operand::Function(function) => self.taken.push(Symbol::Function(function)),
            _ => self.taken.extend(origins.global(value).map(Symbol::Global)),
        }
    }
}

/// Adds each function's effects to its callers' until nothing changes.
pub(super) fn close(
    surveys: &IndexVec<FuncId, Survey>,
    callers: &IndexVec<FuncId, Vec<FuncId>>,
    globals: &IndexVec<GlobalId, GlobalFacts>,
) -> IndexVec<FuncId, Effects> {
    let own = |survey: &Survey| {
        let mut effects = survey.own;
        if survey.written.iter().any(|written| globals[written.global].is_exposed) {
            effects.writes |= Pointers::OTHER;
        }
        effects
    };
    let mut effects: IndexVec<FuncId, Effects> = surveys.iter().map(own).collect();
    let mut pending: BTreeSet<FuncId> = surveys.indices().collect();
    while let Some(function) = pending.pop_first() {
        let mut all = effects[function];
        surveys[function].calls.iter().for_each(|(callee, arguments)| all.include(effects[*callee], arguments));
        if std::mem::replace(&mut effects[function], all) != all {
            pending.extend(&callers[function]);
        }
    }
    effects
}

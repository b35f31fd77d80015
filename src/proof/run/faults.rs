//! When an instruction at the claim's place has the claim's fault. In doubt, it has.

use super::Run;
use super::calls::Invocation;
use super::memory::{Cell, MemoryId};
use super::paths::State;
use super::values::{NEVER, Object, ObjectKind, Value};
use crate::finding::Kind;
use crate::ir::{Op, Operand, Terminator, Type};
use crate::library::{Family, Returns};
use crate::proof::claim::Extent;
use crate::proof::formula::Fact;
use crate::proof::world::{Effects, LibraryCall, Reach};
use crate::smt::{BinOp, Term};

/// The largest object whose bytes are looked at one by one.
const INSPECTED_BYTES: u64 = 96;
/// Their only buffer without a size is a stream.
const STREAM_TRANSFERS: &[&str] = &["fread", "fwrite", "fgets"];

impl Run<'_> {
    pub(super) fn tracks_releases(&self) -> bool {
        matches!(self.claim.kind, Kind::UseAfterFree | Kind::DoubleFree) || self.claim.is_leak()
    }

    pub(super) fn fault(&mut self, state: &State, condition: Term) {
        let condition = self.formula.terms.and(self.reach(state), condition);
        if condition != Term::FALSE {
            self.formula.faults.push(self.obligation(condition));
        }
    }

    /// A run in which `fault` holds here has undefined behaviour from now on, so later instructions need not heed it.
    pub(super) fn rule_out(&mut self, state: &State, fault: Term) {
        if fault != Term::FALSE {
            let (when, holds) = (self.reach(state), self.formula.terms.not(fault));
            self.formula.facts.push(Fact::Assumed { when, holds });
        }
    }

    pub(super) fn access(&mut self, state: &State, at: Value, size: Term, is_watched: bool) {
        match self.claim.kind {
            _ if !is_watched => {}
            // An earlier use of the pointer proves nothing: if it can be null there, that is this bug.
            Kind::NullDereference => self.check_not_null(state, at),
            Kind::UseAfterFree => self.check_alive(state, at),
            Kind::OutOfBounds if self.claim.extent != Extent::Index => {
                let outside = self.any_target(at.base, |run, base| match run.object(base) {
                    Some(Object { size: Some(limit), .. }) => run.overruns(at.offset, size, limit),
                    None if base == run.zero => run.formula.terms.ne(at.offset, run.zero),
                    _ => Term::TRUE,
                });
                let is_empty = self.formula.terms.is_zero(size);
                let outside = self.formula.terms.ite(is_empty, Term::FALSE, outside);
                self.fault(state, outside);
            }
            _ => {}
        }
    }

    pub(super) fn overruns(&mut self, offset: Term, size: Term, limit: Term) -> Term {
        let terms = &mut self.formula.terms;
        let last_start = terms.binary(BinOp::Sub, limit, size);
        let overruns = [terms.ult(limit, size), terms.ult(last_start, offset)];
        terms.any(overruns)
    }

    fn check_alive(&mut self, state: &State, pointer: Value) {
        let is_released = self.any_target(pointer.base, |run, base| match run.object(base) {
            Some(Object { kind: ObjectKind::Stack | ObjectKind::Heap { .. }, .. }) => {
                run.is_released(state.memory, base)
            }
            Some(_) => Term::FALSE,
            None => run.formula.terms.ne(base, run.zero),
        });
        self.fault(state, is_released);
    }

    fn check_not_null(&mut self, state: &State, pointer: Value) {
        let is_null = self.is_null(pointer.base);
        self.fault(state, is_null);
    }

    pub(super) fn check_index(&mut self, state: &State, index: Term, length: u32) {
        if self.claim.kind == Kind::OutOfBounds {
            let length = self.word(length.into());
            let outside = self.formula.terms.ule(length, index);
            self.fault(state, outside);
        }
    }

    pub(super) fn check_divisor(&mut self, state: &State, divisor: Term) {
        if self.claim.kind == Kind::DivisionByZero {
            let is_zero = self.formula.terms.is_zero(divisor);
            self.fault(state, is_zero);
        }
    }

    pub(super) fn check_callee(&mut self, state: &State, callee: Value) {
        let is_named = matches!(self.object(callee.base), Some(Object { kind: ObjectKind::Function(_), .. }));
        if self.claim.kind == Kind::NullDereference && !is_named {
            self.check_not_null(state, callee);
        }
    }

    pub(super) fn check_operands(&mut self, state: &State, op: &Op) {
        let body = self.top().body;
        let mut operands: Vec<Operand> = Vec::new();
        op.for_each_operand(|&operand| operands.push(operand));
        let is_own_line = !self.top().is_watched;
        let program = self.world.program;
        let has_references = program.functions[self.top().function].unit.is_some_and(|it| program.units[it].is_cpp);
        let passes_on = self.claim.extent == Extent::Loose
            && is_own_line
            && match (self.claim.kind, op) {
                (Kind::UseAfterFree, Op::Compare { .. }) => false,
                (Kind::UseAfterFree, _) | (_, Op::Call(_) | Op::Offset { .. } | Op::Index { .. }) => true,
                (_, Op::Set { .. } | Op::Store { .. } | Op::End(Terminator::Return(_))) => has_references,
                _ => false,
            };
        for operand in operands.into_iter().filter(|operand| !matches!(operand, Operand::Function(_))) {
            let value = self.operand(state, operand);
            match self.claim.kind {
                Kind::UninitializedRead => self.fault(state, value.unset),
                _ if !passes_on || body.type_of(operand) != Type::Pointer => {}
                Kind::NullDereference => self.check_not_null(state, value),
                Kind::UseAfterFree => self.check_alive(state, value),
                _ => {}
            }
        }
    }

    pub(super) fn check_results(&mut self, state: &State, op: &Op) {
        for to in op.results().into_iter().filter(|_| self.claim.kind == Kind::UninitializedRead) {
            let unset = self.operand(state, Operand::Reg(to)).unset;
            self.fault(state, unset);
        }
    }

    pub(super) fn check_library_call(&mut self, state: &State, library: LibraryCall, invocation: &Invocation) {
        let (model, arguments) = (library.model, &invocation.arguments[..]);
        if library.reach == Reach::Anything {
            return self.check_unseen(state, Effects::UNKNOWN, arguments, invocation.is_watched);
        }
        let moved = model.copies.map(|copy| copy.from).into_iter().chain(model.fills);
        moved.for_each(|position| self.check_handed_over(state, arguments[position]));
        if !invocation.is_watched {
            return;
        }
        let body = self.top().body;
        let pointers = (0..arguments.len()).filter(|&it| body.type_of(invocation.call.arguments[it]) == Type::Pointer);
        let buffer_at = |position| model.reads.iter().chain(&model.writes).filter(move |buffer| buffer.arg == position);
        let released = model.releases.filter(|release| release.family != Family::Descriptor);
        match self.claim.kind {
            Kind::NullDereference => {
                let may_be_null = |&position: &usize| match buffer_at(position).next() {
                    Some(_) => buffer_at(position).all(|buffer| buffer.optional),
                    None => released.is_some_and(|release| release.arg == position),
                };
                pointers.filter(|it| !may_be_null(it)).for_each(|it| self.check_not_null(state, arguments[it]));
            }
            Kind::UseAfterFree => pointers.for_each(|position| self.check_alive(state, arguments[position])),
            Kind::OutOfBounds => {
                for position in pointers.filter(|&it| released.is_none_or(|release| release.arg != it)) {
                    let is_written = model.writes.iter().any(|buffer| buffer.arg == position);
                    match buffer_at(position).find(|buffer| !buffer.size.is_empty()) {
                        Some(buffer) if model.copies.is_none_or(|copy| !copy.appends) => {
                            let size = self.size_of(&buffer.size, arguments);
                            self.access(state, arguments[position], size, true);
                        }
                        _ if STREAM_TRANSFERS.contains(&library.name) => {}
                        _ if !is_written
                            && !library.name.contains("mem")
                            && self.literal(arguments[position]).is_some() => {}
                        _ => self.fault(state, Term::TRUE),
                    }
                }
            }
            Kind::UninitializedRead => {
                let is_only_written = |&position: &usize| {
                    let is_scanned = model.format.is_some_and(|format| format.scans && position > format.arg);
                    is_scanned || buffer_at(position).count() > 0 && model.reads.iter().all(|it| it.arg != position)
                };
                for position in pointers.filter(|position| !is_only_written(position)) {
                    let unset = self.may_hold_unset(state.memory, arguments[position].base);
                    self.fault(state, unset);
                }
            }
            Kind::DoubleFree => match model.releases {
                Some(release) if released.is_some() => self.check_alive(state, arguments[release.arg]),
                Some(_) => self.fault(state, Term::TRUE),
                None => {}
            },
            Kind::InvalidFree => match model.releases {
                Some(release) if released.is_some() => self.check_block(state, arguments[release.arg], release.family),
                Some(_) => self.fault(state, Term::TRUE),
                None => {}
            },
            Kind::AssertionFailure if matches!(model.returns, Returns::FailsAssertion | Returns::Never) => {
                self.fault(state, Term::TRUE);
            }
            Kind::DivisionByZero if library.name.ends_with("div") => self.fault(state, Term::TRUE),
            _ => {}
        }
    }

    fn check_block(&mut self, state: &State, handle: Value, family: Family) {
        let is_foreign = self.any_target(handle.base, |run, base| match run.object(base) {
            Some(Object { kind: ObjectKind::Heap { family: own, .. }, .. }) => run.formula.terms.boolean(own != family),
            Some(_) => Term::TRUE,
            None => run.formula.terms.ne(base, run.zero),
        });
        let is_inside = self.formula.terms.ne(handle.offset, self.zero);
        let is_invalid = self.formula.terms.or(is_foreign, is_inside);
        self.fault(state, is_invalid);
    }

    /// Code runs that we do not follow. If it `is_blamed`, a fault in it would be reported at the claim's place.
    pub(super) fn check_unseen(&mut self, state: &State, effects: Effects, arguments: &[Value], is_blamed: bool) {
        if self.claim.is_leak() {
            self.check_unseen_acquisition(state, is_blamed && effects.acquires);
        } else if self.claim.declaration.is_some() {
            arguments.iter().for_each(|&argument| self.check_handed_over(state, argument));
            let loose = self.objects.iter().filter(|object| object.unset == Term::TRUE && object.escaped != NEVER);
            for address in loose.map(|object| object.address).collect::<Vec<_>>() {
                self.check_handed_over(state, self.plain(address));
            }
        } else if is_blamed {
            self.fault(state, Term::TRUE);
        }
    }

    /// For a claim about one variable: its unset bytes get out of sight.
    pub(super) fn check_spill(&mut self, state: &State, unset: Term) {
        if self.claim.declaration.is_some() {
            self.fault(state, unset);
        }
    }

    pub(super) fn check_handed_over(&mut self, state: &State, value: Value) {
        if self.claim.declaration.is_some() {
            let behind = self.may_hold_unset(state.memory, value.base);
            let unset = self.formula.terms.or(value.unset, behind);
            self.fault(state, unset);
        }
    }

    pub(super) fn check_stored(&mut self, state: &State, to: Value, unset: Term) {
        let is_claimed = |object: Object| object.kind == ObjectKind::Stack && object.unset == Term::TRUE;
        if !self.object(to.base).is_some_and(is_claimed) {
            self.check_spill(state, unset);
        }
    }

    /// For a claim about one variable: whether a pointer that we lost track of may lead to its unset bytes.
    pub(super) fn may_read_claimed(&mut self, state: &State, from: Value) -> Term {
        if self.claim.declaration.is_none() {
            return Term::FALSE;
        }
        self.any_target(from.base, |run, base| match run.object(base) {
            Some(_) => Term::FALSE,
            None => run.may_hold_unset(state.memory, base),
        })
    }

    /// Whether any byte of the object that `base` points into may be unset.
    pub(super) fn may_hold_unset(&mut self, memory: MemoryId, base: Term) -> Term {
        if !self.tracks_unset() || self.formula.terms.width(base) != 64 {
            return Term::FALSE;
        }
        self.any_target(base, |run, base| match run.object(base) {
            Some(Object { kind: ObjectKind::Global(global), .. }) if run.world.is_fixed(global) => Term::FALSE,
            Some(Object { kind: ObjectKind::Function(_), .. }) => Term::FALSE,
            Some(Object { unset: Term::FALSE, .. }) if run.claim.declaration.is_some() => Term::FALSE,
            Some(object) => run.has_unset_byte(memory, object),
            None if base == run.zero => Term::FALSE,
            None if run.claim.declaration.is_none() => Term::TRUE,
            None => {
                let met = run.objects.iter().filter(|it| it.unset == Term::TRUE && run.may_meet(base, it.address));
                let met: Vec<Object> = met.copied().collect();
                let unset: Vec<Term> = met.into_iter().map(|object| run.has_unset_byte(memory, object)).collect();
                run.formula.terms.any(unset)
            }
        })
    }

    fn has_unset_byte(&mut self, memory: MemoryId, object: Object) -> Term {
        let size = object.size.and_then(|size| self.formula.terms.as_const(size));
        let Some(size) = size.filter(|&size| size <= INSPECTED_BYTES) else { return Term::TRUE };
        (0..size).fold(Term::FALSE, |any, offset| {
            let cell = Cell { base: object.address, offset: self.word(offset), size: 1 };
            let unset = self.read(memory, cell).unset;
            self.formula.terms.or(any, unset)
        })
    }
}

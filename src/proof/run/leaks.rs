//! What the claim's call acquires is released, or still has an owner, wherever a path ends.

use super::Run;
use super::memory::{Cell, Clobber, Content, Event, MemoryId, Write};
use super::paths::State;
use super::values::{Object, ObjectKind, Value};
use crate::finding::Kind;
use crate::library::Family;
use crate::smt::Term;

/// How many owners may lie between a resource and what holds it.
const OWNERS: usize = 3;

#[derive(Default)]
pub(super) struct Ledger {
    /// Those of the root.
    pub arguments: Vec<Value>,
    pub acquired: Vec<Entry>,
    pub released: Vec<Entry>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    family: Family,
    handle: Value,
    /// It happened in this run.
    when: Term,
}

/// Where a path ends.
struct Ending<'e> {
    memory: MemoryId,
    /// The values that outlive it.
    holders: &'e [Value],
    /// The stack does too.
    keeps_stack: bool,
    events: Vec<Event>,
}

impl Run<'_> {
    pub(super) fn note_acquisition(&mut self, state: &State, family: Family, handle: Value, fails: Term) {
        if self.claim.is_leak() && family.is_memory() == (self.claim.kind == Kind::MemoryLeak) {
            let when = self.formula.terms.ite(fails, Term::FALSE, self.reach(state));
            self.ledger.acquired.push(Entry { family, handle, when });
            self.formula.has_acquisition = true;
        }
    }

    pub(super) fn note_release(&mut self, state: &State, family: Family, handle: Value, succeeds: Term) {
        if self.claim.is_leak() {
            let when = self.formula.terms.and(self.reach(state), succeeds);
            self.ledger.released.push(Entry { family, handle, when });
        }
    }

    pub(super) fn check_unseen_acquisition(&mut self, state: &State, is_watched: bool) {
        if is_watched && self.claim.is_leak() {
            self.fault(state, Term::TRUE);
        }
    }

    /// The program exits, and what its variables hold is no leak.
    pub(super) fn check_losses_at_exit(&mut self, state: &State, arguments: &[Value]) {
        if self.claim.is_leak() {
            let locals = self.frames.iter().flat_map(|frame| &frame.suspended);
            let holders: Vec<Value> = locals.chain(arguments).copied().collect();
            self.check_losses(state, &holders, true);
        }
    }

    pub(super) fn check_losses(&mut self, state: &State, holders: &[Value], keeps_stack: bool) {
        if self.ledger.acquired.is_empty() {
            return;
        }
        // What `main` returns holds nothing.
        let is_main = self.world.program.functions[self.chain[0]].is_main();
        let holders = if is_main && !keeps_stack { &[] } else { holders };
        let events = self.memory.events(MemoryId::START, state.memory);
        self.spend(events.len() as u64);
        let ending = Ending { memory: state.memory, holders, keeps_stack, events };
        for resource in self.ledger.acquired.clone() {
            let is_held = self.is_held(&ending, resource.handle, OWNERS);
            let is_open = self.is_open(resource);
            let is_lost = self.formula.terms.ite(is_held, Term::FALSE, is_open);
            self.fault(state, is_lost);
            let is_handed_on = self.formula.terms.and(is_open, self.reach(state));
            self.formula.handovers.push(self.obligation(is_handed_on));
        }
    }

    /// We lose sight of what was acquired from the `first` on, as a loop goes round.
    pub(super) fn check_released(&mut self, state: &State, first: usize) {
        for resource in self.ledger.acquired.clone().into_iter().skip(first) {
            let is_open = self.is_open(resource);
            self.fault(state, is_open);
        }
    }

    fn is_open(&mut self, resource: Entry) -> Term {
        let mut is_open = resource.when;
        for release in self.ledger.released.clone().into_iter().filter(|release| release.family == resource.family) {
            let is_it = self.is_handle(release.handle, resource.handle, false);
            let is_released = self.formula.terms.and(release.when, is_it);
            is_open = self.formula.terms.ite(is_released, Term::FALSE, is_open);
        }
        is_open
    }

    /// Whether `value` surely is `handle`, which is not a failure, or with `or_inside` points into its block.
    fn is_handle(&mut self, value: Value, handle: Value, or_inside: bool) -> Term {
        self.spend(1);
        let targets = self.targets(handle.base);
        let Some(block) = targets.iter().map(|target| target.base).find(|&base| self.object(base).is_some()) else {
            let width = self.formula.terms.width(handle.base);
            let is_alike = self.formula.terms.width(value.base) == width;
            return if is_alike { self.formula.terms.eq(value.base, handle.base) } else { Term::FALSE };
        };
        let points_into = self.any_target(value.base, |run, base| run.formula.terms.boolean(base == block));
        let size = self.object(block).and_then(|object| object.size).filter(|_| or_inside);
        let terms = &mut self.formula.terms;
        let (is_start, is_inside) = (terms.is_zero(value.offset), terms.ult(value.offset, size.unwrap_or(self.zero)));
        let is_placed = terms.or(is_start, is_inside);
        terms.and(points_into, is_placed)
    }

    fn is_held(&mut self, ending: &Ending, handle: Value, owners: usize) -> Term {
        let direct: Vec<Term> = ending.holders.iter().map(|&holder| self.is_handle(holder, handle, true)).collect();
        let mut is_held = self.formula.terms.any(direct);
        let size = self.formula.terms.width(handle.base) / 8;
        let mut seen = Vec::new();
        for event in ending.events.iter().filter(|_| owners > 0) {
            let &Event::Write(Write { base, span, content, .. }) = event else { continue };
            let offsets = match content {
                Content::Value(value) if self.is_handle(value, handle, true) != Term::FALSE => 0..1,
                Content::Copy(_) => 0..self.formula.terms.as_const(span.size).unwrap_or(0).min(256) as i64,
                _ => continue,
            };
            for offset in offsets.step_by(size as usize) {
                let cell = Cell { base, offset: self.formula.terms.add_const(span.offset, offset), size };
                if seen.contains(&cell) {
                    continue;
                }
                seen.push(cell);
                let content = self.read(ending.memory, cell);
                let holds = self.is_handle(content, handle, true);
                if holds != Term::FALSE {
                    let lasts = self.lasts(ending, base, owners - 1);
                    let holds = self.formula.terms.and(holds, lasts);
                    is_held = self.formula.terms.or(is_held, holds);
                }
            }
        }
        is_held
    }

    /// Whether the object at `base` surely outlives the path.
    fn lasts(&mut self, ending: &Ending, base: Term, owners: usize) -> Term {
        match self.object(base) {
            Some(Object { kind: ObjectKind::Global(_), .. }) => Term::TRUE,
            Some(Object { kind: ObjectKind::Stack, .. }) if !ending.keeps_stack => Term::FALSE,
            Some(Object { kind: kind @ (ObjectKind::Stack | ObjectKind::Heap { .. }), .. }) => {
                let is_released = self.is_released(ending.memory, base);
                let is_held =
                    if kind == ObjectKind::Stack { Term::TRUE } else { self.is_held(ending, self.plain(base), owners) };
                self.formula.terms.ite(is_released, Term::FALSE, is_held)
            }
            None if self.ledger.arguments.iter().any(|argument| argument.base == base) => {
                let may_release = |event: &Event| match *event {
                    Event::Life { base: freed, is_released, .. } => is_released && self.may_meet(freed, base),
                    Event::Clobber(Clobber { releases, .. }) => releases,
                    Event::Write(_) => false,
                };
                self.formula.terms.boolean(!ending.events.iter().any(may_release))
            }
            _ => Term::FALSE,
        }
    }
}

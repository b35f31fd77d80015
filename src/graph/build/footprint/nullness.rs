//! What a function's own tests and accesses say about its pointers.

use rustc_hash::FxHashMap;

use crate::graph::build::Builder;
use crate::graph::trail::At;
use crate::graph::{Carries, OriginKind, Role, Use};
use crate::ir::Site;
use crate::smt::Term;

#[derive(Debug, Default)]
pub(in crate::graph) struct Beliefs {
    /// Pointers of unknown value that the function tests for null, and where it first does.
    tested: FxHashMap<Term, Site>,
    /// The first accesses through pointers of unknown value, where no test has shown that they are not null.
    bare: Vec<Use>,
}

impl Builder<'_> {
    /// Whether the current path has shown that `pointer` is not null.
    pub(in crate::graph) fn is_checked(&mut self, pointer: Term) -> bool {
        let is_null = self.values.terms.is_zero(pointer);
        self.settle(is_null) == Term::FALSE
    }

    /// An access through `pointer` has not crashed, so variables and cells that hold it are not null from here on.
    pub(in crate::graph) fn survive(&mut self, pointer: Term) {
        let mut targets = self.values.targets(pointer).to_vec();
        targets.retain(|target| {
            self.values.terms.as_const(target.base).is_none() || !self.values.carries(target.base).any(Carries::NULL)
        });
        let Some(rest) = self.values.choice(&targets, None) else { return };
        self.pointees(rest).into_iter().for_each(|pointee| self.facts(pointee.object).holds_unowned = true);
        let is_held = |builder: &Self, value| builder.refine(value) == pointer;
        for position in 0..self.state.locals.len() {
            if self.state.locals[position].is_some_and(|value| is_held(self, value)) {
                self.state.locals[position] = Some(rest);
            }
        }
        for position in 0..self.state.heap.cells().len() {
            if self.state.heap.cells()[position].value == pointer {
                self.state.heap.cells_mut()[position].value = rest;
            }
        }
    }

    pub(in crate::graph) fn note_null_test(&mut self, pointer: Term, at: At) {
        for target in self.values.targets(pointer).iter() {
            self.beliefs.tested.entry(target.base).or_insert(at.site);
        }
    }

    pub(in crate::graph) fn note_bare_use(&mut self, base: Term, guard: Term, at: At) {
        if self.values.terms.as_const(base).is_none() && self.is_first_use(Role::Address, base, guard) {
            let condition = self.condition(guard);
            self.beliefs.bare.push(Use { role: Role::Address, value: base, condition, trail: at.trail() });
        }
    }

    /// A bare use of a pointer that the function also tests is a use of a null that starts at the test.
    pub(in crate::graph) fn record_bare_uses(&mut self) {
        let mut nulls = FxHashMap::default();
        for usage in std::mem::take(&mut self.beliefs.bare) {
            let Some(&test) = self.beliefs.tested.get(&usage.value) else { continue };
            let label =
                *nulls.entry(usage.value).or_insert_with(|| self.values.label(OriginKind::Tested, At::site(test)));
            let (is_null, null) = (self.values.terms.is_zero(usage.value), self.values.terms.labelled(0, 64, label));
            self.effects.uses.push(Use { value: self.values.terms.ite(is_null, null, usage.value), ..usage });
        }
    }
}

//! The ways out of a function, sorted into a few cases by what it returns.
//!
//! Callers test the result to learn what happened. With each case under a variable of its own, that test settles
//! which cells were written and which objects released, and no solver need look inside the callee.

use crate::graph::build::memory::heap::{Heap, Place};
use crate::graph::build::{Builder, State};
use crate::graph::dependence::{Access, Part};
use crate::graph::trail::At;
use crate::graph::{Carries, ObjectId, ObjectKind, Role};
use crate::smt::{Term, signed};

/// The function's end. The current state is that of all its cases together.
pub(in crate::graph) struct Exit {
    pub(in crate::graph) returns: Term,
    pub(in crate::graph) throws: Term,
    /// They exclude each other.
    pub(in crate::graph) cases: Vec<(Term, State)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Case {
    Throws,
    Zero,
    Negative,
    Other,
}

impl Builder<'_> {
    /// `None` if the function never ends.
    pub(in crate::graph) fn merge_exits(&mut self) -> Option<Exit> {
        let (returned, thrown) = (std::mem::take(&mut self.returned), std::mem::take(&mut self.thrown));
        let bare = returned.iter().chain(&thrown).map(|state| State {
            path: state.path,
            locals: Vec::new(),
            heap: Heap::default(),
        });
        let end = self.merge_all(bare.collect())?.path;
        let mut sorted: Vec<_> =
            thrown.into_iter().map(|state| (Case::Throws, State { locals: Vec::new(), ..state })).collect();
        returned.into_iter().for_each(|state| self.split_by_result(state, &mut sorted));

        let mut merged = Vec::new();
        for case in [Case::Throws, Case::Zero, Case::Negative, Case::Other] {
            let states =
                sorted.extract_if(.., |(other, _)| *other == case).map(|(_, state)| self.refined(state)).collect();
            let Some(state) = self.merge_all(states) else { continue };
            self.resume(state);
            self.find_abandoned(case == Case::Throws);
            merged.push((case, self.state.clone()));
        }
        let (last_case, mut all) = merged.pop()?;
        let mut cases = vec![(Term::TRUE, all.clone())];
        let mut is_thrown = self.values.terms.boolean(last_case == Case::Throws);
        for (case, mut state) in merged.into_iter().rev() {
            let (path, gate) = self.paths.join(&mut self.values.terms, state.path, all.path);
            let (definition, is_small) = (gate, self.values.terms.size(gate) <= 3);
            let gate = if is_small { gate } else { self.values.alias(gate) };
            self.case_gates.push((gate, definition));
            cases.iter_mut().for_each(|(other, _)| *other = self.values.terms.ite(gate, Term::FALSE, *other));
            cases.push((gate, state.clone()));
            if case == Case::Throws {
                is_thrown = gate;
                state.locals.clone_from(&all.locals);
            }
            all = self.merge_under(gate, path, state, all);
        }
        self.resume(State { path: end, ..all });
        let is_returned = self.values.terms.not(is_thrown);
        Some(Exit { returns: self.condition(is_returned), throws: self.condition(is_thrown), cases })
    }

    fn split_by_result(&mut self, state: State, sorted: &mut Vec<(Case, State)>) {
        let &[Some(result)] = &state.locals[..] else { return sorted.push((Case::Other, state)) };
        self.resume(state);
        let width = self.values.terms.width(result);
        for case in [Case::Zero, Case::Negative] {
            let (mut is_case, mut value) = (Term::FALSE, None);
            for target in self.values.targets(self.refine(result)).iter() {
                let number = self
                    .values
                    .terms
                    .as_const(target.base)
                    .filter(|_| self.values.terms.as_const(target.offset) == Some(0));
                if number.is_some_and(|number| if case == Case::Zero { number == 0 } else { signed(number, width) < 0 })
                {
                    is_case = self.values.terms.or(is_case, target.guard);
                    value = Some(
                        value.map_or(target.base, |other| self.values.terms.ite(target.guard, target.base, other)),
                    );
                }
            }
            sorted.extend(self.fork(is_case).map(|state| (case, State { locals: vec![value], ..state })));
            let is_other = self.values.terms.not(is_case);
            if !self.assume(is_other) {
                return;
            }
        }
        sorted.push((Case::Other, self.state.clone()));
    }

    /// `state` without the choices that its own path decides.
    fn refined(&mut self, state: State) -> State {
        self.resume(state);
        let mut state = self.state.clone();
        let values = state.heap.cells_mut().iter_mut().map(|cell| &mut cell.value);
        values.chain(state.locals.iter_mut().flatten()).for_each(|value| *value = self.prune(*value, 4));
        state
    }

    /// Records each object that the function can be left owning with no reference to it. Callers do not own those.
    pub(in crate::graph) fn find_abandoned(&mut self, is_thrown: bool) {
        let cells = self.state.heap.cells().to_vec();
        let owned = cells.iter().filter(|cell| cell.place.part == Part::Owned && cell.value != Term::FALSE);
        let mut owned: Vec<_> = owned.map(|cell| (cell.place.object, cell.value, Term::FALSE)).collect();
        let results: Vec<_> = self.state.locals.iter().flatten().map(|&result| (None, result)).collect();
        let references = cells
            .iter()
            .filter(|cell| cell.place.part == Part::Bytes)
            .map(|cell| (Some(cell.place.object), cell.value));
        for (holder, value) in results.into_iter().chain(references) {
            if owned.is_empty() || !self.values.carries(value).any(Carries::OBJECT) {
                continue;
            }
            let holds = holder.map_or(Term::TRUE, |holder| self.can_hold(holder));
            for pointee in self.pointees(value).into_iter().filter(|pointee| Some(pointee.object) != holder) {
                if let Some((.., is_held)) = owned.iter_mut().find(|(object, ..)| *object == pointee.object) {
                    let through = self.values.terms.and(holds, pointee.guard);
                    *is_held = self.values.terms.or(*is_held, through);
                }
            }
        }
        for (object, is_owned, is_held) in owned {
            let ObjectKind::Acquired { trail, .. } = self.values.kind(object).clone() else { continue };
            let is_unheld = self.values.terms.not(is_held);
            let is_lost = self.values.terms.and(is_owned, is_unheld);
            let is_tracked = !self.values.lost_track_of.contains(&object);
            // An exception that leaves `main` ends the process.
            if is_tracked && !(is_thrown && self.is_main()) {
                let is_lost = self.settle(is_lost);
                self.record(Role::Abandoned, self.values.base(object), is_lost, At::along(&trail));
            }
            self.disown(object, if is_tracked { is_unheld } else { Term::TRUE });
        }
    }

    /// When `object` is still there at the function's end. If it is lost itself, what only it holds is no second leak.
    fn can_hold(&mut self, object: ObjectId) -> Term {
        match self.values.kind(object).clone() {
            ObjectKind::Slot(_) | ObjectKind::Stack(_) => Term::FALSE,
            ObjectKind::Acquired { .. } if !self.facts(object).holds_unowned => {
                self.read(Place::start(object, Part::Owned), Access::GHOST)
            }
            _ => {
                let mark = self.read(Place::start(object, Part::Released), Access::GHOST);
                self.values.terms.is_zero(mark)
            }
        }
    }
}

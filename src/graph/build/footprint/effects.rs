//! Operations that can go wrong. One on a value that a source reaches is a [`Use`]; one on an input is also an
//! effect, which each caller performs again on its own values.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::graph::build::Builder;
use crate::graph::build::flow::gating::PathId;
use crate::graph::build::memory::access::Pointee;
use crate::graph::build::memory::heap::Place;
use crate::graph::dependence::{Access, Part};
use crate::graph::summary::Action;
use crate::graph::trail::At;
use crate::graph::{Carries, Input, ObjectId, ObjectKind, OriginKind, Role, Use};
use crate::ir::FuncId;
use crate::library::Family;
use crate::smt::{Node, Term, mask};

#[derive(Debug, Default)]
pub(in crate::graph) struct Effects {
    pub(in crate::graph) uses: Vec<Use>,
    /// The path on which each value was surely used in each role. Only a first use can go wrong.
    used: FxHashMap<(Role, Term), PathId>,
    /// The callee's input whose effect is being performed.
    pub(in crate::graph) replaying: Option<Term>,
    /// The inputs that the function drops a reference to.
    pub(super) given_up: BTreeSet<ObjectId>,
    /// Releases by the current callee. It has already checked its own uses of each input against them.
    deferred: Vec<Release>,
}

#[derive(Debug, Clone, Copy)]
struct Release {
    input: Option<Term>,
    object: ObjectId,
    guard: Term,
    mark: Term,
}

impl Builder<'_> {
    pub(in crate::graph) fn record(&mut self, role: Role, value: Term, guard: Term, at: At) {
        if self.is_first_use(role, value, guard) {
            let condition = self.condition(guard);
            self.effects.uses.extend((condition != Term::FALSE).then(|| Use {
                role,
                value,
                condition,
                trail: at.trail(),
            }));
        }
    }

    pub(in crate::graph) fn is_first_use(&mut self, role: Role, value: Term, guard: Term) -> bool {
        let is_first = self.effects.used.get(&(role, value)).is_none_or(|&path| !self.paths.has_passed(path));
        if is_first && guard == Term::TRUE {
            self.effects.used.insert((role, value), self.state.path);
        }
        is_first
    }

    /// Reads or writes through `pointer`, `size` bytes if that is known. `is_checked` says that it is not null then.
    pub(in crate::graph) fn check_access(
        &mut self,
        pointer: Term,
        size: Option<Term>,
        is_checked: bool,
        guard: Term,
        at: At,
    ) {
        let whole = self.values.terms.split_offset(pointer).0;
        let is_checked = is_checked || self.is_checked(whole);
        for pointee in self.pointees(pointer) {
            let (guard, base) = (self.values.terms.and(guard, pointee.guard), self.values.base(pointee.object));
            self.check_released(Role::AccessedObject, pointee.object, guard, at);
            let is_checked = is_checked || self.is_checked(base);
            if matches!(self.values.kind(pointee.object), ObjectKind::Input(_)) {
                let zero = self.values.word(0);
                self.lift(Action::Access { is_checked }, base, zero, guard, at);
            }
            if !is_checked {
                self.note_bare_use(base, guard, at);
            }
            if let Some(size) = size {
                self.check_span(Pointee { guard, ..pointee }, size, at);
            }
        }
        if !is_checked && self.values.carries(whole).any(Carries::NULL | Carries::UNSET) {
            self.record(Role::Address, whole, guard, at);
            if guard == Term::TRUE && self.values.carries(whole).any(Carries::NULL) {
                self.survive(whole);
            }
        }
    }

    pub(in crate::graph) fn check_span(&mut self, Pointee { guard, object, offset }: Pointee, size: Term, at: At) {
        if let Some(limit) = self.facts(object).size {
            self.check_bounds(offset, size, limit, guard, at);
        } else if matches!(self.values.kind(object), ObjectKind::Input(_)) {
            self.lift(Action::Span(size), self.values.base(object), offset, guard, at);
        }
    }

    pub(in crate::graph) fn check_bounds(&mut self, offset: Term, size: Term, limit: Term, guard: Term, at: At) {
        let terms = &self.values.terms;
        let end = terms.unsigned_range(offset).1.checked_add(terms.unsigned_range(size).1);
        if end.is_none_or(|end| end > terms.unsigned_range(limit).0) {
            let is_plain = guard == Term::TRUE && self.loop_depth == 0;
            self.record(Role::Offset { size, limit, is_plain }, offset, guard, at);
        }
    }

    fn check_released(&mut self, role: Role, object: ObjectId, mut guard: Term, at: At) {
        let written = self.state.heap.overlapping(Place::start(object, Part::Released), 1).first();
        let mut mark = written.map(|cell| self.refine(cell.value));
        for release in &self.effects.deferred {
            if release.object == object && release.input != self.effects.replaying {
                let earlier = mark.unwrap_or_else(|| self.values.terms.constant(0, 8));
                mark = Some(self.values.terms.ite(release.guard, release.mark, earlier));
            }
        }
        if let Some(mark) = mark.filter(|&mark| self.values.carries(mark).any(Carries::RELEASED)) {
            // Releasing null does nothing.
            let is_null = self.values.terms.is_zero(self.values.base(object));
            let exists = self.values.terms.not(is_null);
            guard = self.values.terms.and(guard, self.settle(exists));
            self.record(role, mark, guard, at);
        }
    }

    /// `is_counted` says that a callee does this when a reference count falls to zero. That is taken to happen only to
    /// objects whose counts we have seen from the start.
    pub(in crate::graph) fn release(
        &mut self,
        handle: Term,
        family: Family,
        by: FuncId,
        is_counted: bool,
        guard: Term,
        at: At,
    ) {
        if self.values.carries(handle).any(Carries::OBJECT) {
            self.record(Role::Handle(family), handle, guard, at);
        }
        for Pointee { guard: also, object, offset } in self.pointees(handle) {
            let guard = self.values.terms.and(guard, also);
            if guard == Term::FALSE || matches!(self.values.kind(object), ObjectKind::Slot(_) | ObjectKind::Global(_)) {
                continue;
            }
            // A pointer to a member is not the object's own: it is a list's sentinel, or an invalid free.
            let is_member = self.values.terms.as_const(offset).is_some_and(|offset| offset as i64 > 0);
            if !is_member && (!is_counted || self.is_made_here(object)) {
                self.mark_released(object, family, by, guard, at);
            }
            self.note_dropped_reference(object);
            let is_counted = is_counted || self.has_decremented_count(object);
            match self.values.kind(object) {
                ObjectKind::Input(_) => {
                    self.lift(Action::Release { family, by, is_counted }, self.values.base(object), offset, guard, at)
                }
                _ => self.escape_holder(object, at),
            }
        }
        if self.effects.replaying.is_none() {
            self.commit_releases();
        }
    }

    /// `object` is released or handed on. If a count in it has just fallen, callers give it up by calling, whether or not
    /// we can tell that theirs was the last reference.
    pub(super) fn note_dropped_reference(&mut self, object: ObjectId) {
        if matches!(self.values.kind(object), ObjectKind::Input(_)) && self.has_decremented_count(object) {
            self.effects.given_up.insert(object);
        }
    }

    fn has_decremented_count(&self, object: ObjectId) -> bool {
        self.state.heap.of(object).iter().any(|cell| {
            let (count, step) = self.values.terms.split_offset(self.refine(cell.value));
            step == mask(self.values.terms.width(count)) && self.values.terms.as_const(count).is_none()
        })
    }

    pub(in crate::graph) fn mark_released(
        &mut self,
        object: ObjectId,
        family: Family,
        by: FuncId,
        guard: Term,
        at: At,
    ) {
        self.check_released(Role::ReleasedObject(family), object, guard, at);
        let label = self.values.label(OriginKind::Released(by), at);
        let mark = self.values.terms.labelled(1, 8, label);
        self.effects.deferred.push(Release { input: self.effects.replaying, object, guard, mark });
    }

    pub(in crate::graph) fn commit_releases(&mut self) {
        for Release { object, guard, mark, .. } in std::mem::take(&mut self.effects.deferred) {
            self.write(Place::start(object, Part::Released), Access::GHOST, mark, guard);
            self.disown(object, guard);
        }
    }

    /// Branches on `value`, or passes it on.
    pub(in crate::graph) fn consume(&mut self, value: Term, guard: Term, at: At) {
        let carries = self.values.carries(value);
        if carries.any(Carries::UNSET) {
            self.record(Role::Operand, value, guard, at);
        }
        let narrow = match self.values.terms.node(value) {
            Node::ZeroExtend(narrow) | Node::SignExtend(narrow) => narrow,
            _ => value,
        };
        if !self.is_in_system_header()
            && self.values.input_of(narrow).is_some_and(|input| matches!(self.values.inputs[input], Input::Cell(_)))
        {
            let zero = self.values.word(0);
            self.lift(Action::Consume, narrow, zero, guard, at);
        }
    }

    /// Something that we do not follow gets `value`, and so all that it leads to.
    pub(in crate::graph) fn escape(&mut self, value: Term, guard: Term, at: At) {
        self.escape_from(value, true, guard, at, &mut SmallVec::new());
    }

    /// The same for what `pointer` points to, without the object itself.
    pub(in crate::graph) fn escape_contents(&mut self, pointer: Term, guard: Term, at: At) {
        self.escape_from(pointer, false, guard, at, &mut SmallVec::new());
    }

    /// An unknown pointer is one of those in the object that it was read from.
    fn escape_holder(&mut self, object: ObjectId, at: At) {
        if let (Some(holder), ObjectKind::Unknown) = (self.facts(object).holder, self.values.kind(object)) {
            self.escape_contents(self.values.base(holder), Term::TRUE, at);
        }
    }

    fn escape_from(&mut self, value: Term, itself: bool, guard: Term, at: At, seen: &mut SmallVec<[ObjectId; 8]>) {
        if self.values.terms.width(value) < 32
            || !self.values.carries(value).any(Carries::OBJECT | Carries::INPUT | Carries::OPAQUE)
        {
            return;
        }
        for Pointee { guard: also, object, .. } in self.pointees(value) {
            if seen.contains(&object) || self.is_immutable(object) {
                continue;
            }
            seen.push(object);
            // Guarding by `also` would be exact for one route to the object, but there may be others.
            let guard = if seen.len() == 1 { self.values.terms.and(guard, also) } else { guard };
            if itself {
                let now = self.history.next();
                self.facts(object).exposed.get_or_insert(now);
                self.doubt_blanks(object);
                if seen.len() == 1 {
                    self.note_dropped_reference(object);
                }
            }
            let holder = self.facts(object).holder;
            match *self.values.kind(object) {
                ObjectKind::Acquired { .. } if itself => {
                    self.facts(object).holds_unowned = true;
                    self.disown(object, guard);
                }
                ObjectKind::Input(_) | ObjectKind::Global(_) => {
                    let (action, zero) =
                        (if itself { Action::Escape } else { Action::EscapeContents }, self.values.word(0));
                    self.lift(action, self.values.base(object), zero, guard, at);
                }
                ObjectKind::Unknown if let Some(holder) = holder => {
                    self.escape_from(self.values.base(holder), false, guard, at, seen);
                }
                _ => {}
            }
            let held: SmallVec<[Term; 8]> =
                self.state.heap.of(object).iter().filter(|cell| cell.access.size >= 4).map(|cell| cell.value).collect();
            held.into_iter().for_each(|value| self.escape_from(value, true, guard, at, seen));
        }
    }
}

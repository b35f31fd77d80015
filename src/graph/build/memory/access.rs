//! Reading and writing through pointers that may have several targets.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::heap::{Cell, Place, may_alias};
use super::history::{Scope, covers};
use crate::graph::build::Builder;
use crate::graph::dependence::{Access, Part};
use crate::graph::summary::{Action, Fill};
use crate::graph::trail::At;
use crate::graph::writes::{Class, ClassSet};
use crate::graph::{Carries, ObjectId, ObjectKind};
use crate::smt::{BinOp, Node, Term, signed};

/// When a heap has more cells than this, its largest object is forgotten.
const MOST_CELLS: usize = 400;
/// A longer copy leaves its destination unknown.
const LONGEST_COPY: u32 = 160;
/// An index with up to this many constant values names that many cells.
const MOST_CONSTANT_INDICES: usize = 4;

/// One object that a pointer may point into on the current path.
#[derive(Debug, Clone, Copy)]
pub(in crate::graph) struct Pointee {
    pub(in crate::graph) guard: Term,
    pub(in crate::graph) object: ObjectId,
    pub(in crate::graph) offset: Term,
}

impl Builder<'_> {
    pub(in crate::graph) fn pointees(&mut self, pointer: Term) -> SmallVec<[Pointee; 2]> {
        let mut pointees = SmallVec::new();
        for target in self.values.targets(pointer).iter() {
            let guard = self.settle(target.guard);
            if let Some(object) = self.values.object(target.base).filter(|_| guard != Term::FALSE) {
                pointees.push(Pointee { guard, object, offset: self.refine(target.offset) });
            }
        }
        pointees
    }

    /// The places that an access through `pointer` may touch. If there is one, it does, or the program has crashed.
    pub(in crate::graph) fn places(&mut self, pointer: Term, part: Part) -> SmallVec<[(Term, Place); 2]> {
        let mut places = SmallVec::<[_; 2]>::new();
        let pointees = self.pointees(pointer);
        for &Pointee { guard, object, offset } in &pointees {
            let guard = if pointees.len() == 1 { Term::TRUE } else { guard };
            let start = Place::start(object, part);
            if let Some(offsets) = self.constant_values(offset, 3) {
                let place = |offset: u64| start.at((offset as i64).clamp(-1 << 30, 1 << 30) as i32);
                places.extend(
                    offsets.into_iter().map(|(also, offset)| (self.values.terms.and(guard, also), place(offset))),
                );
            } else if part == Part::Bytes {
                let (index, constant) = self.values.terms.split_offset(offset);
                let fits = (constant as i64).unsigned_abs() < 1 << 30;
                places.push((
                    guard,
                    if fits {
                        Place { index: Some(index), ..start.at(constant as i32) }
                    } else {
                        Place { index: Some(offset), ..start }
                    },
                ));
            } else {
                places.push((guard, start));
            }
        }
        places
    }

    /// The values of `term`, each with its guard, if they are a few constants.
    fn constant_values(&mut self, term: Term, depth: u32) -> Option<SmallVec<[(Term, u64); 4]>> {
        if let Some(value) = self.paths.value(&self.values.terms, term) {
            return Some(smallvec![(Term::TRUE, value)]);
        }
        let width = self.values.terms.width(term);
        let (inner, apply): (Term, &dyn Fn(u64, u32) -> u64) = match self.values.terms.node(term) {
            Node::Ite(..)
                if self.values.spread(term) <= 15
                    && !self.values.carries(term).any(Carries::INPUT | Carries::OPAQUE) =>
            {
                let mut all = SmallVec::new();
                for target in self.values.targets(term).iter() {
                    let guard = self.settle(target.guard);
                    let value = self
                        .values
                        .terms
                        .as_const(target.base)?
                        .wrapping_add(self.values.terms.as_const(target.offset)?);
                    all.extend((guard != Term::FALSE).then_some((guard, value)));
                }
                return (1..=MOST_CONSTANT_INDICES).contains(&all.len()).then_some(all);
            }
            Node::Binary(op @ (BinOp::Add | BinOp::Mul | BinOp::Shl), inner, constant) => {
                let constant = self.values.terms.as_const(constant)?;
                (inner, &move |value, _| op.apply(value, constant, width))
            }
            Node::ZeroExtend(inner) => (inner, &|value, _| value),
            Node::SignExtend(inner) => (inner, &|value, from| signed(value, from) as u64),
            _ => return None,
        };
        let values = self.constant_values(inner, depth.checked_sub(1)?)?;
        Some(values.into_iter().map(|(guard, value)| (guard, apply(value, self.values.terms.width(inner)))).collect())
    }

    pub(in crate::graph) fn load(&mut self, pointer: Term, access: Access) -> Term {
        let mut value = None;
        for (guard, place) in self.places(pointer, Part::Bytes).into_iter().rev() {
            let here = match self.values.kind(place.object) {
                // Any library call may change `errno`.
                ObjectKind::Library if access.size < 8 => self.values.unknown(8 * u32::from(access.size)),
                _ => {
                    let written = self.read(place, access);
                    let written = self.without_doubted(written, place.object);
                    self.without_unlinked(written, place.object, access)
                }
            };
            value = Some(value.map_or(here, |other| self.values.terms.ite(guard, here, other)));
        }
        let Some(value) = value else { return self.values.unknown(8 * u32::from(access.size)) };
        match self.pointees(pointer)[..] {
            [only] => self.unless_null(value, only),
            _ => value,
        }
    }

    pub(in crate::graph) fn store(&mut self, pointer: Term, access: Access, value: Term, at: At) {
        self.expose(value);
        for (guard, place) in self.places(pointer, Part::Bytes) {
            if self.is_immutable(place.object) {
                continue;
            }
            self.forget_other_indices(place, access, guard, at);
            self.write(place, access, value, guard);
            if matches!(self.values.kind(place.object), ObjectKind::Unknown) {
                self.write_unseen(access.class, guard, at);
                self.escape(value, guard, at);
            }
        }
        if self.state.heap.cells().len() > MOST_CELLS {
            let objects = self.state.heap.cells().chunk_by(|a, b| a.place.object == b.place.object);
            let largest = objects.max_by_key(|cells| cells.len()).filter(|cells| cells.len() > 3);
            if let Some(object) = largest.map(|cells| cells[0].place.object) {
                self.overwrite_scope(Scope::whole(object), Fill::Unknown, Term::TRUE, at);
            }
        }
    }

    /// A write under one index may hit what was written, or is yet to be read, under any other.
    fn forget_other_indices(&mut self, place: Place, access: Access, guard: Term, at: At) {
        let has_rival = self.state.heap.of(place.object).iter().any(|cell| may_alias(cell, place, access));
        if place.index.is_some() || has_rival {
            let scope = Scope::Object { object: place.object, bytes: i32::MIN..i32::MAX, class: Some(access.class) };
            self.forget_cells(
                &|_, cell| cell.place.object == place.object && may_alias(cell, place, access),
                &scope,
                Fill::Unknown,
                guard,
                at,
            );
            let rest = Some(self.facts(place.object).last_fill).filter(|fill| matches!(fill, Fill::Outside(_)));
            self.start_era(scope.clone(), rest.unwrap_or(Fill::Unknown), guard, at);
            // With no rival, callers learn of this write from the cell itself, and may know its index.
            if has_rival {
                self.tell_callers(&scope, Fill::Unknown, guard, at);
            }
        }
    }

    /// A loop that reads an array of pointers may have released any of them in the iterations that we skip.
    pub(in crate::graph) fn lose_elements(&mut self, element: Term, at: At) {
        for Pointee { object, offset, .. } in self.pointees(element) {
            if self.values.terms.as_const(offset).is_none() && !self.state.heap.of(object).is_empty() {
                self.escape_contents(self.values.base(object), Term::TRUE, at);
            }
        }
    }

    /// From now on, calls may write to what `value` points to.
    pub(in crate::graph) fn expose(&mut self, value: Term) {
        if self.values.carries(value).any(Carries::OBJECT) {
            let now = self.history.next();
            for pointee in self.pointees(value) {
                self.facts(pointee.object).exposed.get_or_insert(now);
            }
        }
    }

    /// Fills `size` bytes at `pointer`, or all from there on.
    pub(in crate::graph) fn overwrite(&mut self, pointer: Term, size: Option<u32>, fill: Fill, guard: Term, at: At) {
        for (also, place) in self.places(pointer, Part::Bytes) {
            let end = size.and_then(|size| place.offset.checked_add_unsigned(size)).unwrap_or(i32::MAX);
            let (bytes, fill) = match place.index {
                None => (place.offset..end, fill),
                Some(_) => (place.offset.min(0)..i32::MAX, if fill == Fill::Zero { Fill::Unknown } else { fill }),
            };
            let guard = self.values.terms.and(guard, also);
            self.facts(place.object).last_fill = fill;
            self.overwrite_scope(Scope::Object { object: place.object, bytes, class: None }, fill, guard, at);
        }
    }

    pub(in crate::graph) fn overwrite_scope(&mut self, scope: Scope, fill: Fill, guard: Term, at: At) {
        if guard == Term::FALSE || matches!(scope, Scope::Object { object, .. } if self.is_immutable(object)) {
            return;
        }
        let now = self.history.next();
        self.forget_cells(&|builder, cell| builder.hits(&scope, now, cell.place, cell.access), &scope, fill, guard, at);
        self.tell_callers(&scope, fill, guard, at);
        self.start_era(scope, fill, guard, at);
    }

    pub(in crate::graph) fn forget_classes(&mut self, classes: Arc<ClassSet>, guard: Term, at: At) {
        if !classes.is_empty() {
            self.overwrite_scope(Scope::Classes { classes, even_private: false }, Fill::Unknown, guard, at);
        }
    }

    fn start_era(&mut self, scope: Scope, fill: Fill, guard: Term, at: At) {
        if let Scope::Object { object, class: Some(_), .. } = scope {
            self.doubt_blanks(object);
        }
        self.state.heap.era = self.history.overwrite(self.state.heap.era, scope, fill, guard, at.trail());
    }

    fn forget_cells(&mut self, is_hit: &dyn Fn(&Self, &Cell) -> bool, scope: &Scope, fill: Fill, guard: Term, at: At) {
        let hit: Vec<Cell> = self.state.heap.cells().iter().filter(|cell| is_hit(self, cell)).copied().collect();
        for cell in hit.iter().filter(|_| fill == Fill::Unknown) {
            // What callers could reach is theirs from now on, whether or not this write hits it.
            let guard = if self.is_shared(cell.place.object) { Term::TRUE } else { guard };
            self.escape(cell.value, guard, at);
            if cell.access.field.is_some() && matches!(scope, Scope::Classes { even_private: false, .. }) {
                self.doubt_blanks(cell.place.object);
            }
        }
        for cell in hit {
            let position = self.state.heap.cells().partition_point(|other| other.place < cell.place);
            if guard == Term::TRUE {
                self.state.heap.cells_mut().remove(position);
                self.history.forgotten_as.insert(cell.place, cell.access.class);
            } else {
                let fill = if covers(scope, cell.place, cell.access) { fill } else { Fill::Unknown };
                let new = self.refilling(fill, cell.place.object, cell.access, at);
                self.state.heap.cells_mut()[position].value = self.values.terms.ite(guard, new, cell.value);
            }
        }
    }

    fn tell_callers(&mut self, scope: &Scope, fill: Fill, guard: Term, at: At) {
        match *scope {
            Scope::Classes { ref classes, .. } => self.lift_forget(classes.clone(), guard, at),
            Scope::Object { object, ref bytes, class } if self.is_shared(object) => {
                let size = (bytes.end != i32::MAX).then(|| bytes.end.abs_diff(bytes.start));
                let offset = self.values.word(if bytes.start == i32::MIN { 0 } else { bytes.start.into() });
                self.lift(Action::Overwrite { size, class, fill }, self.values.base(object), offset, guard, at);
            }
            Scope::Object { object, class, .. } if matches!(self.values.kind(object), ObjectKind::Unknown) => {
                self.write_unseen(class.unwrap_or(Class::unnamed(1)), guard, at);
            }
            Scope::Object { .. } => {}
        }
    }

    /// Tells callers of a write to an object that they cannot name.
    pub(in crate::graph) fn write_unseen(&mut self, class: Class, guard: Term, at: At) {
        let mut classes = ClassSet::default();
        classes.insert(class);
        self.lift_forget(classes.into(), guard, at);
    }

    /// `memcpy`: cell by cell where the source has cells, and word by word between them.
    pub(in crate::graph) fn copy(&mut self, to: Term, from: Term, size: Option<u32>, limit: Option<u32>, at: At) {
        let Some(size) = size.filter(|&size| size <= LONGEST_COPY) else {
            self.escape_contents(from, Term::TRUE, at);
            let fill = self.pointees(from).first().map(|source| self.facts(source.object).last_fill);
            let fill = fill.filter(|fill| matches!(fill, Fill::Outside(_))).unwrap_or(Fill::Unknown);
            return self.overwrite(to, size.or(limit), fill, Term::TRUE, at);
        };
        let source = self.places(from, Part::Bytes).first().map(|&(_, place)| place);
        let (mut pieces, mut done) = (Vec::new(), 0);
        while done < size as i32 {
            let here = source.map(|source| source.at(source.offset + done));
            let next = here.and_then(|here| Some((here, *self.state.heap.overlapping(here, 8).first()?)));
            let untyped = Access::GHOST.of_size(8);
            let access = match next {
                Some((here, cell)) if cell.place.offset <= here.offset => cell.access.of_size(cell.end() - here.offset),
                Some((here, cell)) => untyped.of_size((cell.place.offset - here.offset).min(8 - done % 8)),
                None => untyped.of_size(8 - done % 8),
            };
            let access = access.of_size(i32::from(access.size).min(size as i32 - done));
            let step = self.values.word(done.into());
            let (from, to) = (self.values.offset(from, step), self.values.offset(to, step));
            pieces.push((to, access, self.load(from, access)));
            done += i32::from(access.size);
        }
        pieces.into_iter().for_each(|(to, access, value)| self.store(to, access, value, at));
    }
}

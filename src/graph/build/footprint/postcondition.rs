//! Choosing the cells and new objects that callers hear of, and cutting their values down to size.

use crate::graph::build::Builder;
use crate::graph::build::memory::heap::{Cell, Place};
use crate::graph::dependence::{Access, Part};
use crate::graph::summary::{Action, Fill, NewObject, Output, Summary};
use crate::graph::trail::At;
use crate::graph::writes::ClassSet;
use crate::graph::{Carries, ObjectId, ObjectKind, Target};
use crate::ir::Op;
use crate::smt::{self, Answer, Model, Term};

/// The caps on a postcondition. What lies past them is forgotten by class.
const MOST_OUTPUTS: usize = 32;
const MOST_OBJECTS: usize = 6;
/// How many calls down a cell that callers hear of may have been written.
const OLDEST_OUTPUT: u8 = 3;
/// A value carried by more nodes than this is restated as a few of its targets, and a variable for the rest.
pub(in crate::graph) const WIDEST_EXPORT: u8 = 9;
const MOST_EXPORTED_TARGETS: usize = 4;
/// A condition of more nodes than this is not given to the cheap decision procedure.
const LARGEST_LEMMA: u32 = 3_000;

impl Builder<'_> {
    pub(in crate::graph) fn add_postcondition(&mut self, summary: &mut Summary, at: At) {
        let mut objects = Vec::new();
        for result in self.state.locals.clone().into_iter().flatten() {
            summary.results.push(self.export_value(result, false, &mut objects, at));
        }
        let written = self.state.heap.cells().iter().map(|cell| cell.place.object);
        let mut written: Vec<_> = written.filter(|&object| self.is_shared(object)).collect();
        written.dedup();
        written.sort_by_cached_key(|&object| self.facts(object).depth);
        objects.extend(written);

        let (mut next, mut partial, mut forgotten) = (0, Vec::new(), ClassSet::default());
        while let Some(&object) = objects.get(next) {
            next += 1;
            let is_named = self.is_named(self.values.base(object), &summary.inputs)
                && !matches!(self.values.kind(object), ObjectKind::Unknown);
            for cell in self.state.heap.of(object).to_vec() {
                let fits = is_named && summary.outputs.len() < MOST_OUTPUTS && self.is_worth_exporting(&cell);
                match cell.place.part {
                    Part::Bytes | Part::Taint if fits => {
                        let is_renewed = self.is_renewed(cell.value);
                        let value = self.export_value(cell.value, is_renewed, &mut objects, at);
                        summary.outputs.push(self.output(Cell { value, ..cell }));
                    }
                    Part::Bytes => {
                        self.escape(cell.value, Term::TRUE, at);
                        match (self.is_shared(object), cell.access.field) {
                            (false, _) => partial.push(object),
                            // Callers may know the cell as a field, which its class here would not reach.
                            (true, None) if is_named && cell.place.index.is_none() => self.lift_overwrite(cell, at),
                            (true, _) => forgotten.insert(cell.access.class),
                        }
                    }
                    _ => {}
                }
            }
        }
        if !forgotten.is_empty() {
            self.lift_forget(forgotten.into(), Term::TRUE, at);
        }
        objects.retain(|&object| !self.is_shared(object));
        objects.into_iter().for_each(|object| self.add_new_object(object, partial.contains(&object), summary));
    }

    fn lift_overwrite(&mut self, Cell { place, access, .. }: Cell, at: At) {
        let action = Action::Overwrite { size: Some(access.size.into()), class: None, fill: Fill::Unknown };
        let offset = self.offset_of(place);
        self.lift(action, self.values.base(place.object), offset, Term::TRUE, at);
    }

    /// A cell written far below is worth a caller's trouble only if its value is plain to see.
    fn is_worth_exporting(&mut self, cell: &Cell) -> bool {
        let is_plain = self.values.spread(cell.value) <= 3 && !self.values.carries(cell.value).any(Carries::OPAQUE);
        cell.access.age <= OLDEST_OUTPUT || is_plain || self.is_in_system_header()
    }

    fn output(&mut self, Cell { place, access, value }: Cell) -> Output {
        let offset = self.offset_of(place);
        let (base, offset) = (self.values.base(place.object), self.export_number(offset));
        Output { base, offset, part: place.part, access: self.aged(access), value }
    }

    fn add_new_object(&mut self, object: ObjectId, is_partial: bool, summary: &mut Summary) {
        for part in [Part::Released, Part::Owned] {
            let place = Place::start(object, part);
            let value = self.read(place, Access::GHOST);
            if self.values.terms.as_const(value) != Some(0) {
                let value = self.export_targets(value, |_, _| true);
                summary.outputs.push(self.output(Cell { place, access: Access::GHOST, value }));
            }
        }
        if matches!(self.values.kind(object), ObjectKind::Unknown) {
            return;
        }
        let facts = self.facts(object).clone();
        let is_intact =
            !is_partial && facts.doubted.is_none() && self.is_made_here(object) && !self.may_be_overwritten(object);
        summary.objects.push(NewObject {
            id: object,
            kind: self.values.kind(object).clone(),
            size: facts.size.map(|size| self.export_number(size)),
            fill: if is_intact { facts.fill } else { Fill::Unknown },
            holds_unowned: facts.holds_unowned,
        });
    }

    /// Exports a result or a cell, and adds the new objects that it shows to `objects`. Those that it hides escape.
    fn export_value(&mut self, value: Term, is_renewed: bool, objects: &mut Vec<ObjectId>, at: At) -> Term {
        self.export_targets(value, |builder, (target, has_room)| {
            // A local's unset value has been reported where it was returned, or was copied without being used.
            let is_unset = builder.values.carries(target.base).any(Carries::UNSET);
            let Some(object) = builder.values.object(target.base).filter(|_| !is_unset) else {
                return has_room && (!is_unset || builder.is_blank_heap(target.base));
            };
            let is_new = builder.is_made_here(object) || matches!(builder.values.kind(object), ObjectKind::Slot(_));
            let is_listed = !is_new || objects.contains(&object);
            let is_shown = has_room
                && !is_renewed
                && (is_listed || objects.iter().filter(|&&other| !builder.is_shared(other)).count() < MOST_OBJECTS);
            if !is_shown || matches!(builder.values.kind(object), ObjectKind::Unknown) {
                builder.escape(target.base, target.guard, at);
            }
            let dangles = matches!(builder.values.kind(object), ObjectKind::Unknown)
                && !objects.contains(&object)
                && builder.is_sometimes_released(object);
            objects.extend((is_shown && (!is_listed || dangles)).then_some(object));
            is_shown
        })
    }

    fn is_sometimes_released(&mut self, object: ObjectId) -> bool {
        let mark = self.read(Place::start(object, Part::Released), Access::GHOST);
        self.values.carries(mark).any(Carries::RELEASED)
            && self.values.spread(self.values.base(object)) <= WIDEST_EXPORT
    }

    /// Whether an unset value is what a new block held.
    fn is_blank_heap(&self, unset: Term) -> bool {
        let start = self.values.origin(unset).map(|origin| &self.context.program.inst(origin.trail.last()).op);
        matches!(start, Some(Op::Call(_)))
    }

    /// Whether `value` may be an input that is sometimes released, but never while it is still that value: a buffer that
    /// may have been grown. Callers could only prove that again and again, so they are shown a pointer of no history.
    fn is_renewed(&mut self, value: Term) -> bool {
        if !self.values.carries(value).any(Carries::INPUT | Carries::OPAQUE) || self.values.spread(value) == 1 {
            return false;
        }
        let mut is_renewed = false;
        for pointee in self.pointees(value) {
            let mark = self.read(Place::start(pointee.object, Part::Released), Access::GHOST);
            if !self.is_made_here(pointee.object) && self.values.carries(mark).any(Carries::RELEASED) {
                let (is_live, is_null) =
                    (self.values.terms.is_zero(mark), self.values.terms.is_zero(self.values.base(pointee.object)));
                let is_harmless = self.values.terms.or(is_live, is_null);
                let dangles = self.values.terms.ite(is_harmless, Term::FALSE, pointee.guard);
                let dangles = self.without_aliases(dangles);
                let terms = &self.values.terms;
                if terms.size(dangles) <= LARGEST_LEMMA
                    && matches!(smt::decide_cheaply(terms, dangles, &Model::new()), Answer::Sat(_))
                {
                    return false;
                }
                is_renewed = true;
            }
        }
        is_renewed
    }

    /// `condition`, together with the definitions of the variables that stand for the exit's cases.
    fn without_aliases(&mut self, condition: Term) -> Term {
        self.case_gates.clone().into_iter().fold(condition, |condition, (alias, gate)| {
            let definition = self.values.terms.eq(alias, gate);
            self.values.terms.and(condition, definition)
        })
    }

    /// `value` in a form that is cheap to restate at each call: the targets that `shows` accepts, given whether there is
    /// room for them, and a variable for the rest.
    fn export_targets(&mut self, value: Term, mut shows: impl FnMut(&mut Self, (Target, bool)) -> bool) -> Term {
        if self.values.terms.width(value) == 1 {
            return value;
        }
        let is_small = self.values.spread(value) <= WIDEST_EXPORT;
        let mut targets = self.values.targets(value).to_vec();
        let count = targets.len();
        targets.sort_by_cached_key(|target| {
            !self.values.carries(target.base).any(Carries::NULL | Carries::UNSET | Carries::RELEASED)
        });
        let mut shown = Vec::new();
        for target in targets {
            let has_room = is_small || shown.len() < MOST_EXPORTED_TARGETS;
            shown.extend(shows(self, (target, has_room)).then_some(target));
        }
        if is_small && shown.len() == count {
            return value;
        }
        let rest = (shown.len() < count).then(|| self.values.alias(value));
        for target in &mut shown {
            (target.base, target.offset) = (self.export_number(target.base), self.export_number(target.offset));
        }
        self.values.choice(&shown, rest).unwrap_or_else(|| self.values.alias(value))
    }

    pub(in crate::graph) fn export_number(&mut self, value: Term) -> Term {
        if self.values.spread(value) <= WIDEST_EXPORT { value } else { self.values.alias(value) }
    }
}

//! The end of a function: choosing what callers hear of, and finding the objects that nobody holds any more.

use rustc_hash::FxHashSet;

use super::heap::{Cell, Place};
use super::memory::Access;
use super::{Builder, State};
use crate::graph::dependence::Part;
use crate::graph::summary::{Action, Effect, Fill, NewObject, Output, Summary};
use crate::graph::trail::At;
use crate::graph::writes::Class;
use crate::graph::{Carries, Input, InputId, ObjectId, ObjectKind, Role};
use crate::ir::InstId;
use crate::smt::Term;

/// The caps on a footprint. What lies past them is forgotten by class.
const MOST_INPUTS: usize = 48;
const MOST_OUTPUTS: usize = 48;
const MOST_OBJECTS: usize = 12;
/// A value carried by more nodes than this is restated as a list of its targets.
const WIDEST_EXPORT: u8 = 12;

impl Builder<'_> {
    pub(super) fn summarise(&mut self) -> Summary {
        let (returned, thrown) = (std::mem::take(&mut self.returned), std::mem::take(&mut self.thrown));
        let thrown = thrown.into_iter().map(|state| State { locals: Vec::new(), ..state }).collect();
        let (returned, thrown) = (self.merge_all(returned), self.merge_all(thrown));
        let [returns, throws] =
            [&returned, &thrown].map(|exit| exit.as_ref().map_or(Term::FALSE, |exit| self.paths.condition(exit.path)));
        let exit = match (returned, thrown) {
            (Some(returned), Some(thrown)) => Some(self.merge(returned, thrown)),
            (returned, thrown) => returned.or(thrown),
        };
        let ends = exit.map(|exit| self.resume(exit)).is_some();

        self.fold_lists();
        self.record_bare_uses();
        let inputs = self.choose_inputs();
        let mut summary = Summary {
            inputs,
            objects: Vec::new(),
            effects: Vec::new(),
            outputs: Vec::new(),
            results: Vec::new(),
            returns,
            throws,
        };
        let at = At::site(self.site(InstId::new(self.body.insts.len() - 1)));
        self.cover_dropped_effects(&summary.inputs, at);
        if ends {
            self.add_postcondition(&mut summary, at);
        }
        for (mut effect, path) in std::mem::take(&mut self.effects.lifted) {
            if effect.condition != Term::FALSE && self.is_named(effect.base, &summary.inputs) {
                effect.is_certain =
                    ends && throws == Term::FALSE && path.is_some_and(|path| self.paths.has_passed(path));
                effect.offset = self.export(effect.offset);
                match &mut effect.action {
                    Action::Span(size) => *size = self.export(*size),
                    Action::Sink(_) if self.values.spread(effect.base) > 2 * WIDEST_EXPORT => continue,
                    _ => {}
                }
                summary.effects.push(effect);
            }
        }
        summary
    }

    /// The parameters, then the cells that matter most, each with those that lead to it.
    fn choose_inputs(&mut self) -> Vec<InputId> {
        let mut changed: FxHashSet<_> =
            self.state.heap.cells().iter().map(|cell| self.values.base(cell.place.object)).collect();
        let releases = self.effects.lifted.iter().filter(|(effect, _)| matches!(effect.action, Action::Release { .. }));
        changed.extend(releases.map(|(effect, _)| effect.base));
        let changed: FxHashSet<_> = changed.into_iter().filter_map(|base| self.values.input_of(base)).collect();
        let chain = |input| std::iter::successors(Some(input), |&input| self.holder_of(input));
        let mut ranked: Vec<_> = self.values.inputs.indices().collect();
        ranked.sort_by_cached_key(|input| match self.values.inputs[*input] {
            Input::Parameter(_) => 0,
            Input::Cell(_) if changed.contains(input) => 1,
            Input::Cell(cell) => {
                chain(*input).count() + 2 * usize::from(!self.own_inputs.contains(input)) + usize::from(cell.size == 1)
            }
        });
        let mut chosen = std::collections::BTreeSet::new();
        for input in ranked {
            if chosen.len() < MOST_INPUTS
                || self.holder_of(input).is_none() && matches!(self.values.inputs[input], Input::Parameter(_))
            {
                chosen.extend(chain(input));
            }
        }
        chosen.into_iter().collect()
    }

    fn holder_of(&self, input: InputId) -> Option<InputId> {
        if let Input::Cell(cell) = self.values.inputs[input] { self.values.input_of(cell.base) } else { None }
    }

    /// Whether callers can tell what `base` is, if they supply `inputs`.
    fn is_named(&self, base: Term, inputs: &[InputId]) -> bool {
        self.values.input_of(base).is_none_or(|input| inputs.binary_search(&input).is_ok())
    }

    /// Restates, more vaguely, the effects on inputs that callers will not supply.
    fn cover_dropped_effects(&mut self, inputs: &[InputId], at: At) {
        let dropped =
            self.effects.lifted.iter().map(|(effect, _)| effect).filter(|effect| !self.is_named(effect.base, inputs));
        for Effect { action, mut base, .. } in dropped.cloned().collect::<Vec<_>>() {
            match action {
                Action::Release { .. } | Action::ReleaseList(_) | Action::Escape | Action::EscapeContents => {
                    while let Some(Input::Cell(cell)) = self
                        .values
                        .input_of(base)
                        .filter(|_| !self.is_named(base, inputs))
                        .map(|input| self.values.inputs[input])
                    {
                        base = cell.base;
                    }
                    let zero = self.values.word(0);
                    self.lift(Action::EscapeContents, base, zero, Term::TRUE, at);
                }
                Action::Overwrite { class, .. } => {
                    self.write_unseen(class.unwrap_or(Class::unnamed(1)), Term::TRUE, at)
                }
                _ => {}
            }
        }
    }

    fn add_postcondition(&mut self, summary: &mut Summary, at: At) {
        let results: Vec<_> = self.state.locals.iter().flatten().map(|&result| self.refine(result)).collect();
        let (objects, whole) = self.choose_outputs(&results, &summary.inputs, at);
        let held = self.find_abandoned(&results, summary.returns);
        for &object in &objects {
            let is_new = !self.is_shared(object);
            for cell in self.state.heap.of(object).to_vec() {
                let is_trivial =
                    cell.place.part != Part::Bytes && is_new && self.values.terms.as_const(cell.value) == Some(0);
                let is_output = match cell.place.part {
                    Part::Bytes | Part::Taint => whole.contains(&object),
                    Part::Released | Part::Escaped => is_new,
                };
                if is_output && !is_trivial {
                    let Cell { place, access: Access { size, class, field }, value } = cell;
                    let (offset, value) = (self.offset_of(place), self.refine(value));
                    let (base, offset, value) = (self.values.base(object), self.export(offset), self.export(value));
                    summary.outputs.push(Output { base, offset, part: place.part, size, class, field, value });
                }
            }
            if is_new {
                let facts = self.facts(object).clone();
                let is_intact =
                    whole.contains(&object) && self.is_made_here(object) && !self.may_be_overwritten(object);
                let is_held = held.iter().find(|(other, _)| *other == object).map_or(Term::FALSE, |found| found.1);
                summary.objects.push(NewObject {
                    id: object,
                    kind: self.values.kind(object).clone(),
                    size: facts.size.map(|size| self.export(size)),
                    fill: if is_intact { facts.fill } else { Fill::Unknown },
                    owned: self.values.terms.and(facts.owned, is_held),
                });
            }
        }
        summary.results = results.into_iter().map(|result| self.export(result)).collect();
    }

    /// The objects that callers can reach, nearest first, and those of them whose cells fit under the cap.
    fn choose_outputs(&mut self, results: &[Term], inputs: &[InputId], at: At) -> (Vec<ObjectId>, Vec<ObjectId>) {
        let (mut objects, mut whole) = (Vec::new(), Vec::new());
        results.iter().for_each(|&result| self.reach_new_objects(result, &mut objects, at));
        let mut written: Vec<_> = self
            .state
            .heap
            .cells()
            .iter()
            .map(|cell| cell.place.object)
            .filter(|&object| self.is_shared(object))
            .collect();
        written.dedup();
        written.sort_by_cached_key(|&object| self.facts(object).depth);
        objects.extend(written);
        let (mut next, mut room) = (0, MOST_OUTPUTS);
        while let Some(&object) = objects.get(next) {
            next += 1;
            let cells: Vec<_> =
                self.state.heap.of(object).iter().filter(|cell| cell.place.part == Part::Bytes).copied().collect();
            if cells.len() <= room && self.is_named(self.values.base(object), inputs) {
                room -= cells.len();
                whole.push(object);
                cells.iter().for_each(|cell| self.reach_new_objects(cell.value, &mut objects, at));
                continue;
            }
            for cell in cells {
                self.escape(cell.value, Term::TRUE, at);
                if self.is_shared(object) {
                    self.write_unseen(cell.access.class, Term::TRUE, at);
                }
            }
        }
        (objects, whole)
    }

    fn reach_new_objects(&mut self, value: Term, objects: &mut Vec<ObjectId>, at: At) {
        if !self.values.carries(value).any(Carries::OBJECT | Carries::OPAQUE) {
            return;
        }
        for pointee in self.pointees(value) {
            let object = pointee.object;
            let is_new = self.is_made_here(object) || matches!(self.values.kind(object), ObjectKind::Slot(_));
            let has_room = objects.iter().filter(|&&other| !self.is_shared(other)).count() < MOST_OBJECTS;
            if objects.contains(&object) {
                continue;
            } else if is_new && has_room {
                objects.push(object);
            } else if is_new || matches!(self.values.kind(object), ObjectKind::Unknown) {
                self.escape(self.values.base(object), pointee.guard, at);
            }
        }
    }

    /// Records each acquired object that can be left with no reference to it. Returns when each does have one.
    fn find_abandoned(&mut self, results: &[Term], returns: Term) -> Vec<(ObjectId, Term)> {
        let cells = self.state.heap.cells().to_vec();
        let mut held: Vec<_> = cells.iter().map(|cell| (cell.place.object, Term::FALSE)).collect();
        held.dedup();
        held.retain(|&(object, _)| matches!(self.values.kind(object), ObjectKind::Acquired { .. }));
        // An object that only a lost object holds is not a second leak.
        let references = cells
            .iter()
            .filter(|cell| cell.place.part == Part::Bytes)
            .map(|cell| (Some(cell.place.object), cell.value));
        for (holder, value) in results.iter().map(|&result| (None, result)).chain(references) {
            if held.is_empty() || !self.values.carries(value).any(Carries::OBJECT) {
                continue;
            }
            let holds = holder.map_or(returns, |holder| self.can_hold(holder));
            for pointee in self.pointees(value).into_iter().filter(|pointee| Some(pointee.object) != holder) {
                if let Some((_, is_held)) = held.iter_mut().find(|(object, _)| *object == pointee.object) {
                    let through = self.values.terms.and(holds, pointee.guard);
                    *is_held = self.values.terms.or(*is_held, through);
                }
            }
        }
        for (object, is_held) in &mut held {
            let ObjectKind::Acquired { trail, .. } = self.values.kind(*object).clone() else { continue };
            let escaped = self.read(Place::start(*object, Part::Escaped), Access::GHOST);
            *is_held = if self.values.lost_track_of.contains(object) {
                Term::TRUE
            } else {
                self.values.terms.or(*is_held, escaped)
            };
            let conditions = [
                self.can_hold(*object),
                self.values.terms.not(*is_held),
                if self.is_main() { returns } else { Term::TRUE },
            ];
            let is_lost = self.values.terms.all(conditions);
            self.record(Role::Abandoned, self.values.base(*object), self.settle(is_lost), At::along(&trail));
        }
        held
    }

    /// When `object` is still there at the function's end.
    fn can_hold(&mut self, object: ObjectId) -> Term {
        let mark = self.read(Place::start(object, Part::Released), Access::GHOST);
        let is_live = self.values.terms.is_zero(mark);
        match self.values.kind(object) {
            ObjectKind::Slot(_) | ObjectKind::Stack(_) => Term::FALSE,
            ObjectKind::Acquired { .. } => {
                let owned = self.facts(object).owned;
                self.values.terms.and(owned, is_live)
            }
            _ => is_live,
        }
    }

    /// `value` in a form that is cheap to restate at each call: the flows stay in sight, and all else is a variable.
    fn export(&mut self, value: Term) -> Term {
        if self.values.terms.width(value) == 1 || self.values.spread(value) <= WIDEST_EXPORT {
            return value;
        }
        let mut exported = None;
        for target in self.values.targets(value).iter().rev() {
            let [base, offset] = [target.base, target.offset]
                .map(|part| if self.values.spread(part) <= WIDEST_EXPORT / 2 { part } else { self.values.alias(part) });
            let arm = self.values.offset(base, offset);
            exported = Some(exported.map_or(arm, |rest| self.values.terms.ite(target.guard, arm, rest)));
        }
        exported.unwrap_or_else(|| self.values.alias(value))
    }
}

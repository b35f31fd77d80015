//! The end of a function: choosing the inputs and effects that callers hear of.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::postcondition::WIDEST_EXPORT;
use crate::graph::build::flow::exits::Exit;
use crate::graph::build::memory::heap::Place;
use crate::graph::build::{Builder, State};
use crate::graph::dependence::{Access, Part};
use crate::graph::summary::{Action, Effect, Summary};
use crate::graph::trail::At;
use crate::graph::writes::Class;
use crate::graph::{Carries, Input, InputCell, InputId};
use crate::ir::InstId;
use crate::smt::Term;

/// The caps on a precondition. Callers supply no value for a cell past them.
const MOST_INPUTS: usize = 32;
/// How many calls down a cell may have been read, if the function does not change what it points to.
const OLDEST_INPUT: u8 = 3;
/// Forgetting more classes than this is taken to happen on every path.
const MOST_CONDITIONAL_CLASSES: u32 = 16;

impl Builder<'_> {
    pub(in crate::graph) fn summarise(&mut self) -> Summary {
        self.record_bare_uses();
        let exit = self.merge_exits();
        self.fold_lists();
        let (returns, throws) = exit.as_ref().map_or((Term::FALSE, Term::FALSE), |exit| (exit.returns, exit.throws));
        let mut summary = Summary { inputs: self.choose_inputs(), returns, throws, ..Summary::default() };
        let at = At::site(self.site(InstId::new(self.body.insts.len() - 1)));
        if exit.is_some() {
            self.add_postcondition(&mut summary, at);
        }
        for object in std::mem::take(&mut self.effects.given_up) {
            let zero = self.values.word(0);
            self.lift(Action::Escape, self.values.base(object), zero, Term::TRUE, at);
        }
        self.cover_dropped_effects(&summary.inputs, at);
        for pending in std::mem::take(&mut self.lifted.all) {
            let is_certain = exit.is_some() && pending.has_happened(&self.paths);
            let mut effect = Effect { is_certain, ..pending.effect };
            if effect.condition == Term::FALSE || !self.is_named(effect.base, &summary.inputs) {
                continue;
            }
            effect.offset = self.export_number(effect.offset);
            match (&mut effect.action, &exit) {
                (Action::Span(size), _) => *size = self.export_number(*size),
                (Action::Sink(_), _) if self.values.spread(effect.base) > 4 * WIDEST_EXPORT => continue,
                (Action::Release { .. }, Some(exit)) => effect.condition = self.by_cases(&effect, exit),
                (Action::Forget(classes), _) => effect.is_certain |= classes.len() > MOST_CONDITIONAL_CLASSES,
                // Whether it really escapes is not worth more of a condition in every caller than the case.
                (Action::Escape | Action::EscapeContents, Some(exit)) => {
                    let terms = &mut self.values.terms;
                    let mut cases = exit.cases.iter().collect::<Vec<_>>();
                    cases.retain(|(_, state)| !terms.contradicts(self.paths.condition(state.path), effect.condition));
                    effect.is_certain |= cases.len() == exit.cases.len();
                    effect.condition = terms.any(cases.into_iter().map(|(case, _)| *case));
                }
                _ => {}
            }
            summary.effects.push(effect);
        }
        summary
    }

    /// The condition of a release, with the cases that it can end in.
    fn by_cases(&mut self, release: &Effect, exit: &Exit) -> Term {
        let Some(object) = self.values.object(release.base) else { return release.condition };
        let (mut surely, mut possibly) = (Term::FALSE, Term::FALSE);
        for (case, State { heap, .. }) in &exit.cases {
            let mark = self.read_in(heap, Place::start(object, Part::Released), Access::GHOST);
            if self.values.origin(mark).is_some_and(|origin| origin.trail.sites().eq(release.trail.sites())) {
                surely = self.values.terms.or(surely, *case);
            } else if self.values.carries(mark).any(Carries::RELEASED) && self.values.terms.as_const(mark).is_none() {
                possibly = self.values.terms.or(possibly, *case);
            }
        }
        let sometimes = self.values.terms.and(possibly, release.condition);
        let condition = self.values.terms.or(surely, sometimes);
        // A release that another follows, or that the function does not survive, leaves no mark of its own.
        if condition == Term::FALSE { release.condition } else { condition }
    }

    /// The parameters, then the cells that matter most, each with those that lead to it.
    fn choose_inputs(&mut self) -> Vec<InputId> {
        let changed = self.state.heap.cells().iter().map(|cell| self.values.base(cell.place.object));
        let changed: FxHashSet<_> = changed.filter_map(|base| self.values.input_of(base)).collect();
        let chain = |input| std::iter::successors(Some(input), |&input| self.holder_of(input));
        let rank = |(id, input): (InputId, &Input)| match *input {
            Input::Parameter(_) => Some((0, id)),
            Input::Cell(cell) => {
                let age = if self.own_inputs.contains(&id) { 0 } else { cell.access.age };
                let rank = chain(id).count() + usize::from(age) + usize::from(cell.access.size == 1);
                if changed.contains(&id) {
                    Some((1 + rank / 2, id))
                } else {
                    (age <= OLDEST_INPUT).then_some((rank, id))
                }
            }
        };
        let mut ranked: Vec<_> = self.values.inputs.iter_enumerated().filter_map(rank).collect();
        ranked.sort_unstable();
        let mut chosen = BTreeSet::new();
        for (rank, input) in ranked {
            if rank == 0 || chosen.len() < MOST_INPUTS {
                chosen.extend(chain(input));
            }
        }
        for &input in &chosen {
            if let Input::Cell(cell) = self.values.inputs[input] {
                let access =
                    if self.own_inputs.contains(&input) { Access { age: 0, ..cell.access } } else { cell.access };
                self.values.inputs[input] = Input::Cell(InputCell { access: self.aged(access), ..cell });
            }
        }
        chosen.into_iter().collect()
    }

    /// The access as a caller sees it. The layers of a C++ library count for nothing.
    pub(in crate::graph) fn aged(&self, access: Access) -> Access {
        Access { age: access.age.saturating_add((!self.is_in_system_header()).into()), ..access }
    }

    pub(in crate::graph) fn is_in_system_header(&self) -> bool {
        self.context.program.is_in_system_header(self.function)
    }

    fn holder_of(&self, input: InputId) -> Option<InputId> {
        if let Input::Cell(cell) = self.values.inputs[input] { self.values.input_of(cell.base) } else { None }
    }

    /// Whether callers can tell what `base` is, if they supply `inputs`.
    pub(in crate::graph) fn is_named(&self, base: Term, inputs: &[InputId]) -> bool {
        self.values.input_of(base).is_none_or(|input| inputs.binary_search(&input).is_ok())
    }

    /// Restates, more vaguely, the effects on inputs that callers will not supply.
    fn cover_dropped_effects(&mut self, inputs: &[InputId], at: At) {
        let effects = self.lifted.all.iter().map(|pending| &pending.effect);
        let dropped = effects.filter(|effect| effect.condition != Term::FALSE && !self.is_named(effect.base, inputs));
        for Effect { action, mut base, .. } in dropped.cloned().collect::<Vec<_>>() {
            match action {
                Action::Release { .. } | Action::ReleaseList(_) | Action::Escape | Action::EscapeContents => {
                    while !self.is_named(base, inputs)
                        && let Some(Input::Cell(cell)) =
                            self.values.input_of(base).map(|input| self.values.inputs[input])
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
}

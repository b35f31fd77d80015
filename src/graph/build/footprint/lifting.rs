//! The effects that callers hear of, kept few by merging those that are alike.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::graph::build::Builder;
use crate::graph::build::flow::gating::{PathId, Paths};
use crate::graph::summary::{Action, Effect, Fill};
use crate::graph::trail::At;
use crate::graph::writes::ClassSet;
use crate::smt::{Term, Terms};

/// How many effects of one kind on one input callers hear of.
const MOST_ALIKE: usize = 4;
/// How many different sets of classes a summary forgets.
const MOST_FORGETS: usize = 3;

/// Effects in the order in which they happen. One that has been withdrawn stays, with a false condition.
#[derive(Debug, Default)]
pub(in crate::graph) struct Lifted {
    pub(in crate::graph) all: Vec<Pending>,
    /// The positions of those that stand, by pointer and kind.
    alike: FxHashMap<(Term, Discriminant<Action>), SmallVec<[usize; 2]>>,
}

#[derive(Debug, Clone)]
pub(in crate::graph) struct Pending {
    pub(in crate::graph) effect: Effect,
    /// The path on which it surely happens, if there is one.
    path: Option<PathId>,
}

/// What becomes of a new effect, given those like it.
enum Fate {
    Dropped,
    Added,
    /// It becomes part of the one at this position.
    Joins(usize),
    /// The one at this position becomes part of it.
    Absorbs(usize),
    /// The one at this position is withdrawn for it.
    Replaces(usize),
}

impl Pending {
    /// Whether it has surely happened on the current path.
    pub(in crate::graph) fn has_happened(&self, paths: &Paths) -> bool {
        self.path.is_some_and(|path| paths.has_passed(path))
    }

    pub(in crate::graph) fn withdraw(&mut self) {
        self.effect.condition = Term::FALSE;
    }

    /// Where a span at a constant offset ends.
    fn end(&self, terms: &Terms) -> Option<i64> {
        let Action::Span(size) = self.effect.action else { return None };
        (terms.as_const(self.effect.offset)? as i64).checked_add(terms.as_const(size)? as i64).filter(|&end| end > 0)
    }

    /// Grows to stand for `other` too.
    fn cover(&mut self, other: &Pending, terms: &mut Terms, paths: &Paths) {
        let (mine, theirs) = (&mut self.effect, &other.effect);
        mine.condition = terms.or(theirs.condition, mine.condition);
        match (&mut mine.action, &theirs.action) {
            (Action::Forget(classes), Action::Forget(more)) => Arc::make_mut(classes).extend(more),
            (action, other) if action == other && mine.offset == theirs.offset => {}
            (action, _) => {
                *action = Action::Overwrite { size: None, class: None, fill: Fill::Unknown };
                mine.offset = terms.constant(0, 64);
            }
        }
        if !self.has_happened(paths) {
            self.path = other.path.or(self.path);
        }
    }
}

impl Builder<'_> {
    /// Adds an effect to the summary, unless it has one that says as much.
    pub(in crate::graph) fn lift(&mut self, action: Action, base: Term, offset: Term, guard: Term, at: At) {
        // In a large cycle the way down to a global can be hundreds of calls long.
        let at = if action.can_be_reported() { at } else { At::site(at.site) };
        let key = (base, discriminant(&action));
        let effect =
            Effect { action, base, offset, condition: self.condition(guard), is_certain: false, trail: at.trail() };
        let mut new = Pending { effect, path: (guard == Term::TRUE).then_some(self.state.path) };
        let Lifted { all, alike } = &mut self.lifted;
        let (alike, terms) = (alike.entry(key).or_default(), &mut self.values.terms);
        let others: SmallVec<[_; MOST_ALIKE]> = alike.iter().map(|&position| (position, &all[position])).collect();
        let fate =
            if new.effect.condition == Term::FALSE { Fate::Dropped } else { fate(&new, &others, terms, &self.paths) };
        drop(others);
        match fate {
            Fate::Dropped => return,
            Fate::Joins(position) => return all[position].cover(&new, terms, &self.paths),
            Fate::Added => {}
            Fate::Absorbs(position) | Fate::Replaces(position) => {
                if matches!(fate, Fate::Absorbs(_)) {
                    let mut earlier = all[position].clone();
                    earlier.cover(&new, terms, &self.paths);
                    new = earlier;
                }
                all[position].withdraw();
                alike.retain(|other| *other != position);
            }
        }
        alike.push(all.len());
        all.push(new);
    }

    /// Adds to the classes that the summary forgets.
    pub(in crate::graph) fn lift_forget(&mut self, classes: Arc<ClassSet>, guard: Term, at: At) {
        let zero = self.values.word(0);
        self.lift(Action::Forget(classes), zero, zero, guard, at);
    }
}

fn fate(new: &Pending, others: &[(usize, &Pending)], terms: &Terms, paths: &Paths) -> Fate {
    let find = |wanted: &dyn Fn(&Pending) -> bool| others.iter().find(|(_, other)| wanted(other)).map(|found| found.0);
    let is_same =
        |other: &Pending| other.effect.action == new.effect.action && other.effect.offset == new.effect.offset;
    let twin = find(&|other| is_same(other) && other.effect.trail.last() == new.effect.trail.last());
    let added_below = |most| if others.len() < most { Fate::Added } else { Fate::Dropped };
    match &new.effect.action {
        // Writes keep their order, so one that is merged moves to the end.
        Action::Forget(classes) => forget_fate(classes, others, paths),
        Action::Overwrite { .. } => others.get(MOST_ALIKE - 1).map_or(Fate::Added, |last| Fate::Absorbs(last.0)),
        Action::Release { .. } => twin.map_or(Fate::Added, Fate::Joins),
        _ if find(&|other| is_same(other) && other.has_happened(paths)).is_some() => Fate::Dropped,
        Action::Escape | Action::EscapeContents => find(&is_same).map_or(Fate::Added, Fate::Joins),
        // Of the spans at constant offsets, only the one that reaches furthest is kept.
        Action::Span(_) if let Some(end) = new.end(terms) => {
            match others.iter().find(|(_, other)| other.end(terms).is_some()) {
                Some((_, other)) if other.end(terms) >= Some(end) => Fate::Dropped,
                Some(&(position, _)) => Fate::Replaces(position),
                None => Fate::Added,
            }
        }
        _ if let Some(twin) = twin => Fate::Joins(twin),
        Action::Consume => added_below(1),
        // Checked accesses must not crowd out a bare one.
        Action::Access { is_checked: false } => added_below(MOST_ALIKE + 1),
        _ => added_below(MOST_ALIKE),
    }
}

fn forget_fate(classes: &ClassSet, others: &[(usize, &Pending)], paths: &Paths) -> Fate {
    let sets = others.iter().filter_map(|&(position, other)| match &other.effect.action {
        Action::Forget(set) => Some((position, set, other.has_happened(paths))),
        _ => None,
    });
    let same =
        sets.clone().find(|&(_, set, has_happened)| classes.is_subset(set) && (has_happened || set.is_subset(classes)));
    let nearest = sets.min_by_key(|(_, set, _)| set.distance(classes)).filter(|_| others.len() >= MOST_FORGETS);
    same.or(nearest).map_or(Fate::Added, |(position, ..)| Fate::Absorbs(position))
}

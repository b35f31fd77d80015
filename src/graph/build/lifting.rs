//! The effects that callers hear of, kept few by merging those that are alike.

use std::mem::discriminant;
use std::sync::Arc;

use super::Builder;
use super::effects::Effects;
use crate::graph::summary::{Action, Effect, Fill};
use crate::graph::trail::At;
use crate::graph::writes::ClassSet;
use crate::smt::Term;

/// How many effects of one kind on one input callers hear of.
const MOST_ALIKE: usize = 4;
/// How many different sets of classes a summary forgets.
const MOST_FORGETS: usize = 3;

impl Builder<'_> {
    /// Adds an effect to the summary, unless it has one that says as much.
    pub(super) fn lift(&mut self, action: Action, base: Term, offset: Term, guard: Term, at: At) {
        let Effects { alike, lifted, .. } = &mut self.effects;
        let alike = alike.entry((base, discriminant(&action))).or_default();
        let terms = &mut self.values.terms;
        let end = |action: &Action, offset| match action {
            Action::Span(size) => {
                (terms.as_const(offset)? as i64).checked_add(terms.as_const(*size)? as i64).filter(|&end| end > 0)
            }
            _ => None,
        };
        let new_end = end(&action, offset);
        let is_same = |effect: &Effect| effect.action == action && effect.offset == offset;
        let is_repeatable = matches!(action, Action::Overwrite { .. } | Action::Release { .. });
        let is_known = alike.iter().map(|&index| &lifted[index]).any(|(effect, path)| {
            let says_as_much = is_same(effect) || new_end.is_some() && new_end <= end(&effect.action, effect.offset);
            says_as_much && path.is_some_and(|path| self.paths.has_passed(path))
        });
        // Of the spans at constant offsets, only the one that reaches furthest can be the first to matter.
        let constant_span = new_end.and_then(|_| {
            alike.iter().copied().find(|&index| end(&lifted[index].0.action, lifted[index].0.offset).is_some())
        });
        if is_known && !is_repeatable
            || constant_span.is_some_and(|index| new_end <= end(&lifted[index].0.action, lifted[index].0.offset))
        {
            return;
        }
        let mut condition = terms.and(self.paths.condition(self.state.path), guard);
        let mut path = (guard == Term::TRUE).then_some(self.state.path);
        let mut action = action.clone();
        let mut offset = offset;
        // Checked accesses must not crowd out a bare one.
        let is_full = alike.len() >= MOST_ALIKE + usize::from(action == Action::Access { is_checked: false });
        let twin = alike.iter().copied().find(|&index| {
            let effect = &lifted[index].0;
            let is_anonymous = matches!(action, Action::Escape | Action::EscapeContents);
            effect.action == action && effect.offset == offset && (is_anonymous || effect.trail.last() == at.last())
        });
        match (&action, twin) {
            _ if condition == Term::FALSE => return,
            (Action::Span(_), _) if let Some(index) = constant_span => {
                lifted[index].0.condition = Term::FALSE;
                alike.retain(|other| *other != index);
            }
            // Overwrites keep their order, so the last one moves to the end and grows to cover this one.
            (Action::Overwrite { .. }, _) if is_full => {
                let (last, last_path) = &mut lifted[alike.pop().expect("it is full")];
                if last.action != action || last.offset != offset {
                    (action, offset) =
                        (Action::Overwrite { size: None, class: None, fill: Fill::Unknown }, terms.constant(0, 64));
                }
                condition = terms.or(std::mem::replace(&mut last.condition, Term::FALSE), condition);
                path = last_path.filter(|&path| self.paths.has_passed(path)).or(path);
            }
            (Action::Overwrite { .. }, _) => {}
            (_, Some(index)) => {
                let (twin, twin_path) = &mut lifted[index];
                twin.condition = terms.or(twin.condition, condition);
                *twin_path = twin_path.filter(|&path| self.paths.has_passed(path)).or(path);
                return;
            }
            (Action::Release { .. }, None) => {}
            (Action::Consume, None) if !alike.is_empty() => return,
            (_, None) if is_full => return,
            _ => {}
        }
        alike.push(lifted.len());
        lifted.push((Effect { action, base, offset, condition, is_certain: false, trail: at.trail() }, path));
    }

    /// Adds to the classes that the summary forgets.
    pub(super) fn lift_forget(&mut self, classes: &ClassSet, guard: Term, at: At) {
        let (mut condition, zero) = (self.condition(guard), self.values.word(0));
        let mut path = (guard == Term::TRUE).then_some(self.state.path);
        let Effects { forgets, lifted, .. } = &mut self.effects;
        let set = |index: usize| match &lifted[index].0.action {
            Action::Forget(classes) => classes.clone(),
            _ => unreachable!("only forgets are listed"),
        };
        let is_passed = |index: usize| lifted[index].1.is_some_and(|path| self.paths.has_passed(path));
        let superset = forgets
            .iter()
            .position(|&index| classes.is_subset(&set(index)) && (is_passed(index) || set(index).is_subset(classes)));
        let nearest =
            || forgets.iter().enumerate().min_by_key(|&(_, &index)| set(index).distance(classes)).map(|found| found.0);
        let mut classes = Arc::new(classes.clone());
        if let Some(position) = superset.or_else(|| nearest().filter(|_| forgets.len() >= MOST_FORGETS)) {
            let index = forgets.remove(position);
            Arc::make_mut(&mut classes).extend(&set(index));
            path = lifted[index].1.filter(|_| is_passed(index)).or(path);
            condition = self.values.terms.or(std::mem::replace(&mut lifted[index].0.condition, Term::FALSE), condition);
        }
        forgets.push(lifted.len());
        lifted.push((
            Effect {
                action: Action::Forget(classes),
                base: zero,
                offset: zero,
                condition,
                is_certain: false,
                trail: at.trail(),
            },
            path,
        ));
    }
}

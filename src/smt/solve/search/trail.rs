//! The current bounds of every term, how they came about, and what a conflict among them teaches.

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use crate::smt::Term;
use crate::smt::bounds::Bounds;

/// `x < y` and `y < x` would narrow each other one value at a time. This many such steps are taken for one decision.
const MAX_REPEATS: u32 = 12;

pub(super) type Literal = (Term, bool);

/// Terms whose current bounds cannot all hold.
pub(super) struct Conflict(pub(super) SmallVec<[Term; 4]>);

/// An index into `Trail::changes`.
type ChangeId = u32;

pub(super) struct Trail {
    bounds: Vec<Bounds>,
    latest: Vec<ChangeId>,
    /// The first stands for the bounds that terms start with.
    changes: Vec<Change>,
    causes: Vec<ChangeId>,
    /// The change that each decision made.
    decisions: Vec<ChangeId>,
    propagated: usize,
}

struct Change {
    term: Term,
    old: Bounds,
    previous: ChangeId,
    /// How many decisions were in force.
    level: u32,
    /// Its causes end here, and start where those of the change before it end.
    causes_end: u32,
    repeats: u32,
}

impl Trail {
    pub(super) fn with_capacity(terms: usize) -> Trail {
        let mut changes = Vec::with_capacity(terms);
        changes.push(Change {
            term: Term::TRUE,
            old: Bounds::full(1),
            previous: 0,
            level: 0,
            causes_end: 0,
            repeats: 0,
        });
        let (bounds, latest, causes) =
            (Vec::with_capacity(terms), Vec::with_capacity(terms), Vec::with_capacity(terms));
        Trail { bounds, latest, changes, causes, decisions: Vec::new(), propagated: 1 }
    }

    pub(super) fn term_count(&self) -> usize {
        self.bounds.len()
    }

    /// Adds the arena's next term, with bounds that hold whatever is decided.
    pub(super) fn add_term(&mut self, bounds: Bounds) {
        self.bounds.push(bounds);
        self.latest.push(0);
    }

    #[inline]
    pub(super) fn bounds(&self, term: Term) -> &Bounds {
        &self.bounds[term.index()]
    }

    #[inline]
    pub(super) fn truth(&self, boolean: Term) -> Option<bool> {
        self.bounds(boolean).value().map(|value| value == 1)
    }

    /// A term whose latest change has not been followed up.
    pub(super) fn next_changed(&mut self) -> Option<Term> {
        while let Some(change) = self.changes.get(self.propagated) {
            self.propagated += 1;
            if self.latest[change.term.index()] as usize + 1 == self.propagated {
                return Some(change.term);
            }
        }
        None
    }

    pub(super) fn decide(&mut self, literal: Literal) -> Result<(), Conflict> {
        self.decisions.push(self.changes.len() as ChangeId);
        self.assign(literal, &[])
    }

    #[inline]
    pub(super) fn assign(&mut self, (term, value): Literal, because: &[Term]) -> Result<(), Conflict> {
        match self.truth(term) {
            None => self.record(term, Bounds::exactly(value.into(), 1), because, false, 0),
            Some(current) if current != value => return Err(Conflict::between(term, because)),
            Some(_) => {}
        }
        Ok(())
    }

    /// Restricts `term` to `allowed`, which follows from the bounds of `because`. Unless the step `may_repeat`, the
    /// caller vouches that it cannot recur without end.
    pub(super) fn narrow(
        &mut self,
        term: Term,
        allowed: Option<Bounds>,
        because: &[Term],
        may_repeat: bool,
    ) -> Result<(), Conflict> {
        let old = self.bounds(term);
        let Some(new) = allowed.and_then(|allowed| old.meet(&allowed)) else {
            return Err(Conflict::between(term, because));
        };
        if new != *old {
            let last = &self.changes[self.latest[term.index()] as usize];
            let repeats = if last.level == self.level() { last.repeats + u32::from(may_repeat) } else { 0 };
            if !may_repeat || repeats <= MAX_REPEATS || new.value().is_some() {
                self.record(term, new, because, allowed != Some(new), repeats);
            }
        }
        Ok(())
    }

    fn level(&self) -> u32 {
        self.decisions.len() as u32
    }

    fn record(&mut self, term: Term, new: Bounds, because: &[Term], builds_on_old: bool, repeats: u32) {
        let previous = self.latest[term.index()];
        self.causes.extend(because.iter().map(|cause| self.latest[cause.index()]));
        if builds_on_old {
            self.causes.push(previous);
        }
        let old = std::mem::replace(&mut self.bounds[term.index()], new);
        self.latest[term.index()] = self.changes.len() as ChangeId;
        self.changes.push(Change {
            term,
            old,
            previous,
            level: self.level(),
            causes_end: self.causes.len() as u32,
            repeats,
        });
    }

    /// The clause that a conflict teaches, with decisions undone until it forces its first literal. `None` if no
    /// decision is to blame.
    pub(super) fn backjump(&mut self, conflict: &Conflict) -> Option<Vec<Literal>> {
        let mut blamed: BinaryHeap<ChangeId> = conflict.0.iter().map(|term| self.latest[term.index()]).collect();
        let (mut clause, mut level) = (Vec::new(), 0);
        while let Some(id) = blamed.pop() {
            let change = &self.changes[id as usize];
            if change.level == 0 {
                break;
            }
            if blamed.peek() == Some(&id) {
                continue;
            }
            // The first literal is the first unique implication point: all the blame that its level bears.
            let alone = blamed.peek().is_none_or(|&next| self.changes[next as usize].level < change.level);
            if change.old.width == 1 && (alone || !clause.is_empty()) {
                level = if clause.is_empty() { 0 } else { level.max(change.level) };
                clause.push((change.term, self.truth(change.term) == Some(false)));
            } else {
                let start = self.changes[id as usize - 1].causes_end;
                blamed.extend(&self.causes[start as usize..change.causes_end as usize]);
            }
        }
        if clause.is_empty() {
            return None;
        }
        self.undo_to(level as usize);
        Some(clause)
    }

    fn undo_to(&mut self, level: usize) {
        let kept = self.decisions[level] as usize;
        for change in self.changes.drain(kept..).rev() {
            self.bounds[change.term.index()] = change.old;
            self.latest[change.term.index()] = change.previous;
        }
        self.causes.truncate(self.changes[kept - 1].causes_end as usize);
        self.decisions.truncate(level);
        self.propagated = kept;
    }
}

impl Conflict {
    fn between(term: Term, others: &[Term]) -> Conflict {
        Conflict(others.iter().copied().chain([term]).collect())
    }
}

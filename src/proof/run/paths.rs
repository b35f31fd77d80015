//! Path conditions, as a tree of decisions, so that merged values depend only on where their paths parted.

use super::Run;
use super::memory::{MemoryId, Moment};
use super::values::Value;
use crate::smt::Term;

/// How many of the latest decisions are searched for one that settles a branch.
const RECALLED: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PathId(usize);

pub(super) struct Paths(Vec<Decision>);

#[derive(Clone, Copy)]
struct Decision {
    parent: PathId,
    holds: Term,
    /// This decision and all before it.
    reach: Term,
}

impl PathId {
    pub(super) const ROOT: PathId = PathId(0);
}

impl Default for Paths {
    fn default() -> Paths {
        Paths(vec![Decision { parent: PathId::ROOT, holds: Term::TRUE, reach: Term::TRUE }])
    }
}

/// All runs that get to one point. No run is in two states that are merged.
#[derive(Clone)]
pub(super) struct State {
    pub path: PathId,
    pub locals: Vec<Value>,
    pub memory: MemoryId,
}

impl Run<'_> {
    pub(super) fn reach(&self, state: &State) -> Term {
        self.paths.0[state.path.0].reach
    }

    /// The runs on `path` in which `condition` holds, unless there plainly are none.
    pub(super) fn narrow(&mut self, path: PathId, condition: Term) -> Option<PathId> {
        let denied = self.formula.terms.not(condition);
        let mut earlier = path;
        for _ in 0..RECALLED {
            let decision = self.paths.0[earlier.0];
            if condition == decision.holds || condition == Term::TRUE {
                return Some(path);
            } else if denied == decision.holds {
                return None;
            } else if earlier == PathId::ROOT {
                break;
            }
            earlier = decision.parent;
        }
        let reach = self.formula.terms.and(self.paths.0[path.0].reach, condition);
        (reach != Term::FALSE).then(|| self.decide(path, condition, reach))
    }

    pub(super) fn branch(&mut self, state: &State, condition: Term) -> Option<State> {
        Some(State { path: self.narrow(state.path, condition)?, ..state.clone() })
    }

    fn decide(&mut self, parent: PathId, holds: Term, reach: Term) -> PathId {
        self.paths.0.push(Decision { parent, holds, reach });
        PathId(self.paths.0.len() - 1)
    }

    pub(super) fn merge_all(&mut self, mut states: Vec<State>) -> Option<State> {
        states.sort_by_key(|state| state.path);
        states.into_iter().rev().reduce(|later, earlier| self.merge(earlier, later))
    }

    fn merge(&mut self, one: State, mut other: State) -> State {
        let (mut paths, mut since) = ([one.path, other.path], [Term::TRUE; 2]);
        while paths[0] != paths[1] {
            let side = usize::from(paths[1] > paths[0]);
            let decision = self.paths.0[paths[side].0];
            (paths[side], since[side]) = (decision.parent, self.formula.terms.and(decision.holds, since[side]));
            self.spend(1);
        }
        let either = self.formula.terms.or(since[0], since[1]);
        let reach = self.formula.terms.and(self.paths.0[paths[0].0].reach, either);
        other.path = if either == Term::TRUE { paths[0] } else { self.decide(paths[0], either, reach) };
        for (merged, &value) in other.locals.iter_mut().zip(&one.locals).filter(|(a, b)| a != b) {
            *merged = self.choose(since[0], value, *merged);
        }
        if one.memory != other.memory {
            other.memory = self.remember(Moment::Merge { condition: since[0], then: one.memory, or: other.memory });
        }
        other
    }
}

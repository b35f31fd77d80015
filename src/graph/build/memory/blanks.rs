//! Cells that nothing is seen to have written, and when that is no reason to take them as unset or null.

use super::access::Pointee;
use crate::graph::build::Builder;
use crate::graph::{Carries, ObjectId, OriginKind};
use crate::smt::Term;

impl Builder<'_> {
    /// `object` is handed to code that we do not follow, partly forgotten, or filled under a variable index. Which cells are read later
    /// goes with what was written then, by an invariant that we cannot see, so not even a path that skips the write
    /// shows that one is blank.
    pub(in crate::graph) fn doubt_blanks(&mut self, object: ObjectId) {
        let (earlier, now) = (self.facts(object).doubted, self.state.path);
        self.facts(object).doubted = Some(earlier.map_or(now, |earlier| self.paths.fork(earlier, now)));
    }

    /// `value`, which was read from `object`, without the blanks that are in doubt on the current path.
    pub(super) fn without_doubted(&mut self, value: Term, object: ObjectId) -> Term {
        let doubted = self.facts(object).doubted;
        if !self.values.carries(value).any(Carries::UNSET | Carries::NULL)
            || doubted.is_none_or(|path| self.paths.has_avoided(&self.values.terms, path))
        {
            return value;
        }
        let mut targets = self.values.targets(value).to_vec();
        let count = targets.len();
        targets.retain(|target| {
            let kind = self.values.origin(target.base).map(|origin| origin.kind);
            !matches!(kind, Some(OriginKind::Unset | OriginKind::Zeroed))
        });
        if targets.len() == count {
            return value;
        }
        let hidden = self.values.alias(value);
        self.values.choice(&targets, Some(hidden)).unwrap_or(hidden)
    }

    /// `value`, which was read through a pointer that is `only` or null. Where it is null, the read crashes, so the
    /// cells that a failed constructor left blank are never seen.
    pub(super) fn unless_null(&mut self, value: Term, only: Pointee) -> Term {
        if only.guard == Term::TRUE || !self.values.carries(value).any(Carries::UNSET | Carries::NULL) {
            return value;
        }
        let hidden = self.values.alias(value);
        self.values.terms.ite(only.guard, value, hidden)
    }
}

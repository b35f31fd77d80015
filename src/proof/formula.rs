//! What a run leaves to be proved, and what may be used to prove it.

use rustc_hash::FxHashMap;

use crate::ir::Loc;
use crate::smt::{Node, Term, Terms};

/// Along any path, what happens later has a later time.
pub(super) type Time = u32;

#[derive(Default)]
pub(super) struct Formula {
    pub terms: Terms,
    /// When each variable's value was fixed.
    pub times: Vec<Time>,
    /// In the order of execution.
    pub facts: Vec<Fact>,
    /// The claim holds if none of these can.
    pub faults: Vec<Obligation>,
    /// For a leak: the resource outlives the run. Unless these too cannot hold, a caller may still lose it.
    pub handovers: Vec<Obligation>,
    pub has_acquisition: bool,
    /// Where each condition was first branched on.
    pub tests: FxHashMap<Term, Loc>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Obligation {
    pub condition: Term,
    /// How many facts came before it. A later one may hold only because this did not.
    pub known: usize,
}

pub(super) enum Fact {
    Assumed {
        when: Term,
        holds: Term,
    },
    /// The invariants of a loop. `None` if it never goes round.
    Loop(Option<Box<Loop>>),
}

pub(super) struct Loop {
    pub loc: Loc,
    /// The later iterations begin.
    pub entered: Obligation,
    /// One of them leads to another.
    pub repeated: Obligation,
    pub variables: Vec<LoopVariable>,
    /// Variables from before this time are the same in each iteration.
    pub began: Time,
}

/// A value on entry, at the start of any iteration, and at its end.
#[derive(Clone, Copy)]
pub(super) struct LoopVariable {
    pub entry: Term,
    pub start: Term,
    pub next: Term,
    /// For a pointer, in the same order.
    pub is_null: Option<[Term; 3]>,
}

impl Formula {
    pub(super) fn note_test(&mut self, condition: Term, loc: Loc) {
        let atom = if let Node::Not(atom) = self.terms.node(condition) { atom } else { condition };
        if self.terms.as_const(atom).is_none() {
            self.tests.entry(atom).or_insert(loc);
        }
    }
}

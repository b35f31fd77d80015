//! What execution found out.

use std::cmp::Reverse;
use std::fmt;

use crate::finding::{Kind, Witness};
use crate::ir::Site;

/// The result of exploring one entry.
#[derive(Debug, Clone)]
pub struct Exploration {
    /// One for each candidate, in the order given.
    pub outcomes: Vec<Outcome>,
    /// The faults met on the way, one for each kind and line that no candidate has. A client with candidates has none.
    pub discoveries: Vec<Discovery>,
    /// The runs that got furthest: the one on the best sample, if one was accepted, and the one with the most code.
    pub richest: Vec<Witness>,
    pub runs: u64,
    /// The part of the budget that was spent.
    pub work: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// The fault happens in the interpreter on this run.
    Reached(Witness),
    /// It happens, but only through a client's number that the library never compares: a broken precondition.
    Unchecked(Witness),
    /// No run from this `main` faults there. It says nothing of other entries.
    Impossible(String),
    Missed(Miss),
}

#[derive(Debug, Clone)]
pub struct Discovery {
    pub kind: Kind,
    /// The innermost of the project's instructions. For a leak, the acquiring call in the function that loses it.
    pub sink: Site,
    /// The calls that lead from the entry down to the sink.
    pub calls: Vec<Site>,
    /// The call that freed the block, acquired the resource or failed.
    pub source: Option<Site>,
    pub witness: Witness,
}

/// Why an exploration neither reached a fault nor ruled it out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Miss {
    pub approach: Approach,
    pub ending: Ending,
    /// What the executor could not do that kept runs from getting further.
    pub hindrance: Option<Stop>,
}

/// How near the runs came, worst first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Approach {
    NoRoute,
    Far,
    /// They turned away at `place`, so many branches before the faulty line.
    Near {
        branches: Reverse<u32>,
        place: String,
    },
    Passed,
}

/// Why a search ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Budget,
    Stalled,
    /// No fork was left, and the entry is a client.
    OneSequence,
    /// No fork was left, but the runs may not be all there are.
    Inexact(Stop),
}

impl Miss {
    /// The first of those that came nearest.
    pub fn nearest<'m>(misses: impl IntoIterator<Item = &'m Miss>) -> Option<&'m Miss> {
        misses.into_iter().min_by_key(|miss| Reverse(&miss.approach))
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.approach {
            Approach::NoRoute => return write!(f, "no call leads from the entry to the fault"),
            Approach::Far => write!(f, "no run got near the faulty line"),
            Approach::Near { place, .. } => write!(f, "runs got as far as {place}, but not on to the fault"),
            Approach::Passed => write!(f, "runs got to the faulty line, but none faulted there"),
        }?;
        match &self.ending {
            Ending::Budget => write!(f, "; the search spent its budget"),
            Ending::Stalled => write!(f, "; the search stopped finding new code"),
            Ending::OneSequence => {
                write!(f, "; this call sequence has no other input to try, but another sequence may")
            }
            Ending::Inexact(stop) => write!(f, "; no other input is left to try, which is no proof, as {stop}"),
        }?;
        self.hindrance.iter().try_for_each(|stop| write!(f, "; {stop}"))
    }
}

/// Every reason for which a run is given up, or cannot be part of a proof.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, thiserror::Error)]
pub enum Stop {
    #[error("a run has a similar fault, but of another kind or at another place")]
    SimilarFault,
    #[error("a run leaks it, but only after this function has handed it to its caller")]
    CallersLeak,
    #[error("many runs crash or abort at {0}")]
    Crash(String),
    #[error("a run exceeded its bound on steps")]
    Steps,
    #[error("a run exceeded its bound on memory or call depth")]
    Memory,
    #[error("a path needs more input, branches or injected failures than the search allows")]
    PathBound,
    #[error("the solver ran out of budget")]
    Solver,
    #[error("a value that depends on the input was fixed")]
    Concretised,
    #[error("a run did not take the path that its input was made for")]
    Diverged,
    #[error("a run depends on a value that was never set")]
    Unset,
    #[error("`{0}` is not modelled exactly")]
    Unmodelled(String),
    #[error("{0} cannot be executed")]
    Unsupported(&'static str),
}

/// One run on a fixed witness.
#[derive(Debug, Clone)]
pub struct Run {
    pub end: End,
    pub stdout: Vec<u8>,
    /// In order. Unset values, harmful bytes and leaks do not end a run; any other fault is the last.
    pub faults: Vec<Fault>,
    pub steps: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End {
    Exited(u8),
    /// The last of the run's faults ended it.
    Faulted,
    /// `abort`, an uncaught exception, or a crash that is none of the kinds.
    Crashed,
    Stopped(Stop),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub kind: Kind,
    /// Innermost first. For a leak, the calls that acquired the resource.
    pub stack: Vec<Site>,
}

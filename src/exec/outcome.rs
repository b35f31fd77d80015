//! What execution found out.

use crate::finding::{Kind, Witness};
use crate::ir::Site;

/// The result of exploring one entry.
#[derive(Debug, Clone)]
pub struct Exploration {
    /// One for each candidate, in the order given.
    pub outcomes: Vec<Outcome>,
    /// The faults met on the way, one for each kind and line that no candidate has. A client with candidates has none.
    pub discoveries: Vec<Discovery>,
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
    Stopped(Stop),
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

/// Every reason for which an exploration neither reaches a fault nor rules it out.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, thiserror::Error)]
pub enum Stop {
    #[error("no call leads from the entry to the fault")]
    NoRoute,
    #[error("the search ended before any run got to the faulty line")]
    SinkNotReached,
    #[error("runs got to the faulty line, but the search ended before one faulted there")]
    SinkPassed,
    #[error("this call sequence does not fault there, but another may")]
    OneSequence,
    #[error("a run has a similar fault, but of another kind or at another place")]
    SimilarFault,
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

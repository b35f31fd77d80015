//! What the stages hand to each other and to the reports: plain data.

mod candidate;
mod id;
mod kind;
mod verdict;
mod witness;

pub use candidate::{Assignment, Candidate, Goal, Guess, Place, Step};
pub use id::FindingId;
pub use kind::Kind;
pub use verdict::{Finding, Verdict};
pub use witness::{
    Action, Argument, Cleanup, Client, Effect, Entry, FilledField, InjectedFailure, Success, Variable, Witness,
};

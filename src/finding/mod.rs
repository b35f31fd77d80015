//! What the stages hand to each other and to the reports: plain data.

mod candidate;
mod client;
mod id;
mod kind;
mod verdict;
mod witness;

pub use candidate::{Assignment, Candidate, Goal, Guess, Place, Step};
pub use client::{Action, Argument, Callback, Cleanup, Client, Container, Effect, Field, Role, Success, Variable};
pub use id::FindingId;
pub use kind::Kind;
pub use verdict::{Finding, Verdict};
pub use witness::{Entry, InjectedFailure, Witness};

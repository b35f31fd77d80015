//! Sparse, path-sensitive search for flows from sources to sinks. Knows no particular kind of bug.
//!
//! [`search`] finds a function's flows along data edges, with no regard to feasibility. [`judge`] then solves each
//! flow's condition on the graphs themselves, and [`describe`] puts the ones that can happen into words.

mod checker;
mod describe;
mod engine;
mod judge;
mod naming;
mod query;
mod route;
mod search;
mod slice;
mod trust;

pub use checker::{Checker, Fault, Source, Standing, Wording};
pub use describe::describe;
pub use engine::Engine;
pub use judge::{Feasible, Graphs, Tally, judge};
pub use search::{Flow, Flows, search, search_sequence};
pub use trust::Trust;

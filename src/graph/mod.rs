//! The program dependence graph. Knows nothing of bug kinds or of Z3.

mod calls;

pub use calls::{CallGraph, Schedule};

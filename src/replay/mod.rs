//! Builds the real code with a sanitizer, runs it in the sandbox, reads the report, and packs all that as a bundle.

mod bundle;
mod fuzz;
mod hooks;
mod inject;
pub mod klee;
mod log;
mod object_cache;
mod planner;
mod readme;
mod recipe;
mod scenario;
mod script;
mod system_libraries;
mod workshop;

pub use bundle::{Bundle, Signature};
pub use fuzz::Campaign;
pub use inject::{find_call, occurrences};
pub use log::{Fault, Frame, Log, TracedCall};
pub use planner::BuildPlanner;
pub use recipe::{Compilation, Recipe, Sanitizer};
pub use scenario::Scenario;
pub use workshop::{DriverCount, ReplayError, Workshop};

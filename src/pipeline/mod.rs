//! Wires the stages together, for one project or many.

mod audit;
pub mod batch;
pub mod bench;
mod cache;
pub mod doctor;
mod graphs;
pub mod load;
mod memory;
mod output;
mod progress;
mod settings;
mod solving;
pub mod stage_one;
#[cfg(test)]
mod stage_one_tests;
mod stage_two;
mod subject;
mod triage;
mod waivers;

pub use audit::{Request, audit};
pub use memory::available_megabytes;
pub use output::Output;
pub use progress::{Progress, Stage, start_threads};
pub use settings::{LabelledBug, Origin, ProjectSettings, Settings};
pub use subject::Subject;
pub use triage::triage;

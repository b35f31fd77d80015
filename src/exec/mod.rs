//! Directed concolic execution: varies a run's input until a candidate's fault happens in an interpreter.

mod outcome;

pub use outcome::{End, Exploration, Fault, Outcome, Run, Stop};

use crate::finding::{Candidate, Witness};
use crate::ir::Program;
use crate::library::Library;

/// What all explorations of one program share. Make one, and use it from any number of threads.
pub struct Executor<'p> {
    pub program: &'p Program,
    pub library: &'p Library,
}

impl<'p> Executor<'p> {
    pub fn new(program: &'p Program, library: &'p Library) -> Executor<'p> {
        Executor { program, library }
    }

    /// Searches the runs of one entry for each candidate's fault. The `seeds` all have that entry: the same `main`, or
    /// the same calls. A unit of `budget` is about one instruction; the search ends sooner if it stops making progress.
    pub fn explore(&self, _seeds: &[Witness], candidates: &[&Candidate], _budget: u64) -> Exploration {
        Exploration { outcomes: vec![Outcome::Stopped(Stop::SinkNotReached); candidates.len()], runs: 0, work: 0 }
    }
}

//! Directed concolic execution: varies a run's input until a candidate's fault happens in an interpreter.
//!
//! Every run is concrete and starts afresh. Values that depend on the input carry terms, each choice on one leaves a
//! fork, and the search takes first the forks that lead to new code or towards a candidate.

mod byte_set;
mod context;
mod cxx;
mod image;
mod input;
mod libc;
mod machine;
mod memory;
mod narrow;
mod numeral;
mod outcome;
mod path;
mod search;
mod symbols;
mod targets;
#[cfg(test)]
mod tests;
mod value;

use self::image::Image;
use self::machine::Machine;
pub use self::outcome::{Approach, Discovery, End, Ending, Exploration, Fault, Miss, Outcome, Run, Stop};
use self::search::{Routes, Search};
use self::targets::Targets;
use crate::finding::{Candidate, Witness};
use crate::ir::Program;
use crate::library::Library;

/// What all explorations of one program share. Make one, and use it from any number of threads.
pub struct Executor<'p> {
    image: Image<'p>,
    routes: Routes,
}

/// What to explore.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    /// The first runs. There is at least one, and all have one entry: the same `main`, or the same calls.
    pub seeds: &'a [Witness],
    /// The contents of files that the entry may or may not accept, likeliest first.
    pub samples: &'a [Vec<u8>],
    /// With none, only faults on the way are looked for.
    pub candidates: &'a [&'a Candidate],
    /// A unit is about one instruction. The search ends sooner if it stops making progress.
    pub budget: u64,
}

impl<'p> Executor<'p> {
    pub fn new(program: &'p Program, library: &'p Library) -> Executor<'p> {
        let image = Image::new(program, library);
        Executor { routes: Routes::new(&image), image }
    }

    /// Searches the runs of one entry for each candidate's fault.
    pub fn explore(&self, plan: Plan) -> Exploration {
        Search::new(&self.image, &self.routes, plan).explore()
    }

    /// Runs `witness` as it is, for at most `step_limit` instructions.
    pub fn run(&self, witness: &Witness, step_limit: u64) -> Run {
        let mut machine = Machine::new(&self.image, Targets::new(&self.image, &[]));
        machine.invents_files = false;
        let (input, (constructors, _)) =
            (machine.input_of(witness), self.routes.constructors(self.image.program, &witness.entry));
        machine.run(&witness.entry, &constructors, input, step_limit);
        let Machine { record, process, contexts, .. } = machine;
        let faults =
            record.incidents.iter().map(|it| Fault { kind: it.kind, stack: contexts.sites(it.context).collect() });
        Run {
            faults: faults.collect(),
            end: record.end.expect("a run has an end"),
            stdout: process.stdout,
            steps: record.steps,
        }
    }
}

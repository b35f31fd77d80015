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
pub use self::outcome::{Discovery, End, Exploration, Fault, Outcome, Run, Stop};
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

impl<'p> Executor<'p> {
    pub fn new(program: &'p Program, library: &'p Library) -> Executor<'p> {
        let image = Image::new(program, library);
        Executor { routes: Routes::new(&image), image }
    }

    /// Searches the runs of one entry for each candidate's fault. There is at least one seed, and all have that entry:
    /// the same `main`, or the same calls. A unit of `budget` is about one instruction; the search ends sooner if it
    /// stops making progress. With no candidates, it looks only for faults on the way.
    pub fn explore(&self, seeds: &[Witness], candidates: &[&Candidate], budget: u64) -> Exploration {
        Search::new(&self.image, &self.routes, &seeds[0].entry, candidates).explore(seeds, budget)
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

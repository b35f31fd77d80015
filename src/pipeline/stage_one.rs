//! Stage one: builds every function's graph, callees first, then solves the flows found in them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::cache::Store;
use super::graphs::Shelf;
use super::solving::Solver;
use super::{Settings, Subject};
use crate::finding::{Candidate, FindingId};
use crate::graph::{self, CallGraph};
use crate::ir::{FuncId, Program};
use crate::library::Library;
use crate::sparse::Tally;

pub struct Job<'a> {
    pub program: &'a Program,
    pub calls: &'a CallGraph,
    pub library: &'a Library,
    pub settings: &'a Settings,
    /// Holds the cache.
    pub work: &'a Path,
}

impl<'a> Job<'a> {
    pub fn of(subject: &'a Subject, settings: &'a Settings, work: &'a Path) -> Job<'a> {
        Job { program: &subject.program, calls: &subject.calls, library: &subject.library, settings, work }
    }

    fn subjects(&self) -> Vec<FuncId> {
        let program = self.program;
        program.functions.indices().filter(|&f| program.functions[f].body.is_some() && program.is_subject(f)).collect()
    }
}

/// What stage one did and did not look at.
#[derive(Debug, Default, Serialize)]
pub struct Coverage {
    /// The project's function bodies.
    pub total: usize,
    pub analysed: usize,
    /// Functions that were given up on, and why.
    pub problems: Vec<String>,
    /// Functions so large that some of their calls and loops were abstract.
    pub cut_functions: Vec<String>,
    /// Flows from a source that already had its share.
    pub dropped_flows: usize,
    /// Flows that were neither ruled out nor followed far enough to report.
    pub unsolved_flows: BTreeSet<String>,
    pub solving: Tally,
    #[serde(skip)]
    pub reuse: Reuse,
}

/// What the cache and the memory limit did to a run. Neither changes what stage one finds in a program.
#[derive(Debug, Default)]
pub struct Reuse {
    /// Functions whose flows were not solved again.
    pub functions: usize,
    /// How often the graphs in memory were dropped, to be read back when needed.
    pub spills: usize,
}

/// Calls `progress` with the steps done and their total, and `emit` with each candidate, in an order that is always the
/// same.
pub fn run(job: &Job, progress: &(dyn Fn(usize, usize) + Sync), emit: &(dyn Fn(Candidate) + Sync)) -> Result<Coverage> {
    let (program, subjects, done) = (job.program, job.subjects(), AtomicUsize::new(0));
    let step = || progress(done.fetch_add(1, Ordering::Relaxed) + 1, program.functions.len() + subjects.len());
    let store = Store::open(job.work, "functions")?;
    let shelf = Shelf::new(job, &store);
    shelf.fill(&step);
    let solver = Solver::new(job, &shelf);
    let solved: Vec<_> =
        subjects.par_iter().with_max_len(1).map(|&function| solver.function(function)).inspect(|_| step()).collect();

    let mut coverage = Coverage { total: subjects.len(), ..Coverage::default() };
    let (mut candidates, mut states) = (Vec::new(), Vec::new());
    for (&function, solved) in subjects.iter().zip(solved) {
        let name = &program.functions[function].name;
        match solved {
            Ok(solved) => {
                candidates.extend(solved.candidates);
                states.extend(solved.states);
                coverage.analysed += 1;
                coverage.unsolved_flows.extend(solved.unsolved);
                coverage.solving += solved.tally;
                coverage.dropped_flows += solved.dropped_flows;
                coverage.cut_functions.extend(solved.was_cut.then(|| name.clone()));
                coverage.reuse.functions += usize::from(solved.is_reused);
            }
            Err(why) => coverage.problems.push(format!("{name} was not analysed: {why}")),
        }
    }
    for solved in graph::match_states(&states).into_par_iter().map(|pair| solver.pair(pair)).collect::<Vec<_>>() {
        match solved {
            Ok(solved) => {
                candidates.extend(solved.candidates);
                coverage.unsolved_flows.extend(solved.unsolved);
                coverage.solving += solved.tally;
            }
            Err(why) => coverage.problems.push(format!("a sequence of calls was not analysed: {why}")),
        }
    }
    coverage.reuse.spills = shelf.spills();
    drop(shelf);
    store.sweep();
    distinct(candidates).into_iter().for_each(emit);
    Ok(coverage)
}

/// The inferred triples of the project's functions, or of those with this name.
pub fn specs(job: &Job, name: Option<&str>) -> Result<Vec<String>> {
    let (program, mut wanted) = (job.program, job.subjects());
    wanted.retain(|&function| name.is_none_or(|name| program.functions[function].name == name));
    wanted
        .sort_by_key(|&function| program.functions[function].loc.map(|loc| (&program.files[loc.file].name, loc.line)));
    let settings = Settings { checkers: Some(Default::default()), ..job.settings.clone() };
    let (job, store) = (Job { settings: &settings, ..*job }, Store::open(job.work, "functions")?);
    let shelf = Shelf::new(&job, &store);
    if name.is_none() {
        shelf.fill(&|| ());
    }
    Ok(wanted.into_par_iter().filter_map(|function| Some(shelf.graph(function).ok()?.spec(program))).collect())
}

/// One candidate for each kind, line and source line, each with an id of its own.
fn distinct(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let key = |c: &Candidate| (c.kind, c.place.file.clone(), c.place.line, c.source.file.clone(), c.source.line);
    candidates.sort_by_cached_key(|candidate| {
        (key(candidate), candidate.guess, candidate.model.is_empty(), candidate.trace.len())
    });
    candidates.dedup_by(|a, b| key(a) == key(b));
    let mut namesakes = rustc_hash::FxHashMap::<FindingId, usize>::default();
    for candidate in &mut candidates {
        let earlier = namesakes.entry(candidate.id.clone()).or_default();
        candidate.id = FindingId::new(&[&candidate.id.to_string(), &earlier.to_string()]);
        *earlier += 1;
    }
    candidates
}

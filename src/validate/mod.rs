//! Stage two: finds a run for each candidate, replays it natively, and gives the verdict.

mod access;
mod budget;
mod conduct;
mod discoveries;
mod entries;
mod evidence;
mod explore;
mod known_runs;
mod rank;
mod refutation;
mod routes;
mod samples;
mod search;
mod trial;
mod verdict;

use std::fs;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result};

pub use self::budget::Effort;
use self::budget::Ledger;
use crate::capture::{Clang, Project, is_code};
use crate::exec::Executor;
use crate::finding::{Candidate, Finding, Kind};
use crate::graph::CallGraph;
use crate::ir::Program;
use crate::library::Library;
use crate::replay::{BuildPlanner, Workshop};
use crate::sandbox::Sandbox;
use crate::witness::Api;

pub struct Audit<'a> {
    pub project: &'a Project,
    pub program: &'a Program,
    pub calls: &'a CallGraph,
    pub library: &'a Library,
    /// Every unit and function is in `program`. Otherwise any external function may have unknown callers.
    pub is_whole: bool,
    /// The candidates are stage one's, which name their instructions exactly. Another tool's name only a line.
    pub is_located: bool,
    /// Commands that run the project's programs, with paths relative to its folder.
    pub runs: &'a [String],
    /// The kinds that are also reported where no candidate predicted them.
    pub discovers: &'a [Kind],
    /// How long libFuzzer may run on each core.
    pub search: Option<Duration>,
    /// An absolute path. Bundles go to `bugs/ID` in it.
    pub out: &'a Path,
}

impl Audit<'_> {
    /// What stage two reads of the project besides its units.
    pub fn input_files(&self) -> [Vec<Vec<u8>>; 3] {
        let Project { root, api, client_files, .. } = self.project;
        let texts = api.headers.iter().chain(client_files).filter(|file| is_code(file));
        let texts = texts.map(|file| fs::read(file).unwrap_or_default()).collect();
        [self.samples(), known_runs::files_of(self.runs, root), texts]
    }

    fn samples(&self) -> Vec<Vec<u8>> {
        if self.project.owns_root { samples::samples_under(&self.project.root) } else { Vec::new() }
    }
}

/// Gives one finding for each candidate and for each other fault that is confirmed on the way, sorted by id.
/// `on_finding` sees each once its bundle is complete.
///
/// It takes all the candidates at once, because those that share an entry share one exploration.
pub fn validate(
    audit: &Audit,
    candidates: Vec<Candidate>,
    on_finding: &(dyn Fn(&Finding) + Sync),
) -> Result<(Vec<Finding>, Effort)> {
    let &Audit { project, program, calls, library, .. } = audit;
    let (clang, sandbox) = (Clang::find()?, Sandbox::new()?);
    let scratch = tempfile::tempdir().context("cannot make a folder for native builds")?;
    let validator = Validator {
        audit,
        program,
        calls,
        api: Api::new(project, program, calls, library),
        executor: Executor::new(program, library),
        planner: BuildPlanner::new(project, program, library),
        workshop: Workshop::new(&clang, &sandbox, scratch.path()),
        samples: audit.samples(),
        ledger: Mutex::new(Ledger::new(project, program)),
    };
    let mut findings = validator.settle(candidates, on_finding)?;
    findings.sort_by(|a, b| a.candidate.id.cmp(&b.candidate.id));
    let (drivers, mishaps) = (validator.workshop.driver_count(), validator.workshop.mishaps());
    let effort = Effort { drivers, mishaps, ..validator.ledger().effort.clone() };
    Ok((findings, effort))
}

struct Validator<'a> {
    audit: &'a Audit<'a>,
    program: &'a Program,
    calls: &'a CallGraph,
    api: Api<'a>,
    executor: Executor<'a>,
    planner: BuildPlanner<'a>,
    workshop: Workshop<'a>,
    samples: Vec<Vec<u8>>,
    ledger: Mutex<Ledger<'a>>,
}

impl<'a> Validator<'a> {
    /// Not for use within a parallel step, whose order varies.
    fn ledger(&self) -> MutexGuard<'_, Ledger<'a>> {
        self.ledger.lock().expect("no panic holds this lock")
    }
}

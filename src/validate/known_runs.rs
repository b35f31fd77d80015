//! The first route: repeat a run that the user knows with one call failing.

use std::fs;
use std::path::{Component, Path};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::Validator;
use super::routes::{Attempts, Case};
use super::trial::Origin;
use crate::capture::TargetKind;
use crate::finding::{Candidate, Entry, InjectedFailure, Kind, Witness};
use crate::ir::{FuncId, Site};
use crate::replay::{Log, ReplayError, Scenario, occurrences};

impl Validator<'_> {
    pub(super) fn known_runs(&self) -> Result<Vec<Witness>> {
        let parse = |run: &String| self.parse_run(run).with_context(|| format!("cannot use the known run `{run}`"));
        self.audit.runs.iter().map(parse).collect()
    }

    /// `[NAME=VALUE...] PROGRAM [ARGUMENT...] [< FILE]`. An argument that names a file of the project brings it along.
    fn parse_run(&self, run: &str) -> Result<Witness> {
        let read = |name: &str| read_inside(&self.audit.project.root, name);
        let mut words = shlex::split(run).context("its quotes do not match")?.into_iter().peekable();
        let assignments: Vec<String> = std::iter::from_fn(|| words.next_if(|word| word.contains('='))).collect();
        let function = self.main_named(&words.next().context("it names no program")?)?;
        let mut witness = Witness::new(Entry::Main { function, arguments: Vec::new() });
        let variables = assignments.iter().filter_map(|word| word.split_once('='));
        witness.environment = variables.map(|(name, value)| (name.into(), value.into())).collect();
        let mut arguments = Vec::new();
        while let Some(word) = words.next() {
            if let Some(attached) = word.strip_prefix('<') {
                let name = if attached.is_empty() { words.next().unwrap_or_default() } else { attached.to_owned() };
                witness.stdin = read(&name).with_context(|| format!("the project has no file {name}"))?;
            } else if word.starts_with(['>', '|', ';', '&']) {
                bail!("it must be one command, with `<` as its only redirection");
            } else {
                witness.files.extend(read(&word).map(|contents| (word.clone(), contents)));
                arguments.push(word.into_bytes());
            }
        }
        Ok(Witness { entry: Entry::Main { function, arguments }, ..witness })
    }

    /// The `main` of the program with this file name, or in the source file of that stem, or else the only one.
    fn main_named(&self, program: &str) -> Result<FuncId> {
        let (project, name) = (self.audit.project, Path::new(program).file_name());
        let target = project
            .targets
            .iter()
            .find(|target| target.kind == TargetKind::Program && target.output.file_name() == name);
        let mains: Vec<_> =
            self.program.functions.iter_enumerated().filter(|(_, function)| function.is_main()).collect();
        let is_named = |unit: usize| match target {
            Some(target) => target.units.contains(&unit),
            None => project.units[unit].source.file_stem() == name || project.targets.is_empty() && mains.len() == 1,
        };
        let main = mains.iter().find(|(_, main)| main.unit.is_some_and(|unit| is_named(unit.index())));
        main.map(|&(id, _)| id).with_context(|| format!("the project builds no program {program}"))
    }

    /// Traces `run` once, and replays it for each case whose fault it shows or whose failing calls it makes.
    pub(super) fn fail_calls_in(&self, run: &Witness, cases: &[(usize, &Case)]) -> Result<Attempts> {
        // This kind's build has the runtime, and its run also reports every fault of memory.
        let kind = Kind::MemoryLeak;
        let scenario = Scenario { traces: true, ..Scenario::new(run, kind) };
        let log = match self.workshop.run(&self.planner.recipe(run, None, kind), &scenario) {
            Err(ReplayError::Unfit(_)) => return Ok(Vec::new()),
            log => log?,
        };
        let replay = |&(at, case): &(usize, &Case)| {
            for failures in self.failures_to_try(&case.candidate, &log) {
                let origin = Origin { sequence: None, is_executed: false };
                let attempt = self.trial(&case.candidate, &Witness { failures, ..run.clone() }, origin)?;
                if attempt.is_proof() {
                    return Ok(Some((at, attempt)));
                }
            }
            Ok(None)
        };
        cases.par_iter().map(replay).filter_map(Result::transpose).collect()
    }

    /// Of a call that the run makes many times, the first and the last are the likeliest to differ.
    fn failures_to_try(&self, candidate: &Candidate, log: &Log) -> Vec<Vec<InjectedFailure>> {
        if self.fault_of(candidate, log).is_ok() {
            return vec![Vec::new()];
        }
        let last_call = |site: Site| {
            self.callees_at(site).iter().find_map(|&callee| {
                let function = self.program.functions[callee].symbol.clone();
                let occurrence = occurrences(self.program, log, site, &function).len() as u32;
                (occurrence > 0).then_some(InjectedFailure { site, function, occurrence })
            })
        };
        let last: Option<Vec<_>> = candidate.goal.failures.iter().copied().map(last_call).collect();
        let Some(last) = last.filter(|last| !last.is_empty()) else { return Vec::new() };
        let first = last.iter().map(|failure| InjectedFailure { occurrence: 1, ..failure.clone() }).collect();
        let mut tries = vec![first, last];
        tries.dedup();
        tries
    }
}

/// The contents of the project's files that `runs` name.
pub(super) fn files_of(runs: &[String], root: &Path) -> Vec<Vec<u8>> {
    let words = runs.iter().filter_map(|run| shlex::split(run)).flatten();
    words.filter_map(|word| read_inside(root, word.trim_start_matches('<'))).collect()
}

fn read_inside(root: &Path, name: &str) -> Option<Vec<u8>> {
    let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    let path = root.join(name).canonicalize().ok();
    fs::read(path.filter(|path| is_inside && path.starts_with(root) && path.is_file())?).ok()
}

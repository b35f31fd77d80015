//! A project made ready for analysis: captured, compiled and lowered.

use std::path::Path;

use anyhow::{Result, bail};

use super::cache::Digest;
use super::load::{self, Loaded, Problem};
use super::progress::Stopwatch;
use super::{Progress, Settings, Stage, memory};
use crate::capture::{self, Clang, Input, Project};
use crate::graph::CallGraph;
use crate::ir::Program;
use crate::library::Library;
use crate::report::Share;

pub struct Subject {
    pub project: Project,
    pub program: Program,
    pub calls: CallGraph,
    pub library: Library,
    pub units: Share,
    /// How many units came from the cache.
    pub reused_units: usize,
    /// Stands for all that the units were compiled from, if that is known.
    pub(super) sources: Option<Digest>,
    /// How many functions could not be lowered, and so have no body in `program`.
    pub lost_functions: usize,
    /// Why only a part of the project is audited.
    pub failure: Option<String>,
    /// What was left out, a sentence each.
    pub problems: Vec<String>,
    pub(super) stopwatch: Stopwatch,
}

impl Subject {
    /// `work` receives the cache, and the copy of a folder that has to be built. Fails if there is nothing to analyse.
    pub fn prepare(input: &Input, settings: &Settings, work: &Path, progress: Progress) -> Result<Subject> {
        let mut stopwatch = Stopwatch::start();
        let clang = Clang::find()?;
        let options = capture::Options {
            clang: &clang,
            work,
            jobs: rayon::current_num_threads(),
            exclude: &settings.exclude,
            public_headers: &settings.public_headers,
        };
        progress(Stage::Capture, 0, 0);
        let project = capture::capture(input, &options)?;
        stopwatch.ended(Stage::Capture);

        let Loaded { program, problems, reused, left_out, sources } =
            load::load(&project, &clang, work, memory::limit(settings), &|done, total| {
                progress(Stage::Compile, done, total)
            })?;
        let failed: Vec<&Problem> =
            problems.iter().filter(|problem| matches!(problem, Problem::FailedUnit { .. })).collect();
        let units = Share { total: project.units.len(), analysed: project.units.len() - failed.len() };
        if !program.functions.iter_enumerated().any(|(id, function)| function.body.is_some() && program.is_subject(id))
        {
            if let Some(failure) = project.build_failure {
                bail!(failure);
            }
            bail!(match failed.first() {
                Some(first) => format!(
                    "nothing to analyse: {first}\nIf it needs flags or headers, give habeas its build: a folder, a \
                     compile_commands.json, or `-- BUILD COMMAND`"
                ),
                None =>
                    "nothing to analyse: the sources define no function outside tests and excluded paths".to_owned(),
            });
        }
        let lost_functions =
            problems.iter().filter(|problem| matches!(problem, Problem::FailedFunction { .. })).count();
        let problems = project.problems.iter().cloned().chain(problems.iter().map(Problem::to_string)).collect();
        let too_large = (left_out > 0).then(|| format!("{left_out} units did not fit in memory: raise `--memory`"));
        stopwatch.ended(Stage::Compile);
        Ok(Subject {
            failure: project.build_failure.clone().or(too_large),
            project,
            calls: CallGraph::new(&program),
            program,
            library: Library::new(&settings.models),
            units,
            reused_units: reused,
            sources,
            lost_functions,
            problems,
            stopwatch,
        })
    }
}

//! The units that every tool gets: a project's own, without its tests, examples and excluded paths.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Bench;
use crate::capture::{self, Clang, CompileUnit, Language, WORK_FOLDER};
use crate::pipeline::output::Output;
use crate::pipeline::{Origin, ProjectSettings, batch};

/// In a project's folder: the output folder in which it is built.
const BUILD: &str = "build";
/// In that one's work folder.
const FILE_NAME: &str = "workload.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Workload {
    /// The settings that it was made from.
    recipe: String,
    pub(super) root: PathBuf,
    /// Largest first, so that no tool is left alone with a long one at the end.
    pub(super) units: Vec<CompileUnit>,
    /// The same units, as a `compile_commands.json`.
    pub(super) database: PathBuf,
}

impl Workload {
    /// What [`prepare`](Workload::prepare) left in the project's `folder`.
    pub(super) fn read(folder: &Path) -> Result<Workload> {
        Ok(serde_json::from_slice(&fs::read(folder.join(BUILD).join(WORK_FOLDER).join(FILE_NAME))?)?)
    }

    /// Fetches and builds the project, unless an earlier benchmark did. A local one may have changed since.
    pub(super) fn prepare(bench: &Bench, project: &ProjectSettings, clang: &Clang) -> Result<Workload> {
        let folder = bench.folder_of(project);
        let output = Output::open(&folder.join(BUILD))?;
        let (settings, work) = (bench.settings.narrowed_to(project), output.work());
        let recipe = format!("{:?}", (&project.origin, &project.recipe, &settings.exclude, &work));
        let is_local = matches!(project.origin, Origin::Path(_));
        if let Some(earlier) = Workload::read(&folder).ok().filter(|old| !is_local && old.recipe == recipe) {
            earlier.units.iter().for_each(|unit| super::edit::undo(&unit.source));
            return Ok(earlier);
        }
        let record = work.join(FILE_NAME);
        output.write(&record, "")?;

        let input = batch::fetch(project, &work.join("fetched"), &bench.out.join(WORK_FOLDER))?;
        let (exclude, public_headers) = (&settings.exclude, &settings.public_headers);
        let options = capture::Options { clang, work: &work, jobs: bench.jobs, exclude, public_headers };
        let capture::Project { root, mut units, build_failure, .. } = capture::capture(&input, &options)?;
        ensure!(build_failure.is_none(), build_failure.unwrap_or_default());
        ensure!(units.iter().all(|unit| unit.language != Language::Bitcode), "a benchmark needs sources, not bitcode");
        units.retain(|unit| !unit.is_client);
        units.sort_by_cached_key(|unit| Reverse(fs::metadata(&unit.source).map_or(0, |file| file.len())));

        let workload = Workload { recipe, root, units, database: output.folder().join("compile_commands.json") };
        let record_text = serde_json::to_vec(&workload)?;
        output.write(&workload.database, format!("{:#}\n", workload.units.iter().map(entry).collect::<Value>()))?;
        output.write(&record, record_text)?;
        Ok(workload)
    }

    pub(super) fn lines(&self) -> usize {
        let text = |unit: &CompileUnit| fs::read(&unit.source).unwrap_or_default();
        self.units.iter().flat_map(text).filter(|&byte| byte == b'\n').count()
    }
}

fn entry(unit: &CompileUnit) -> Value {
    let compiler = if unit.language == Language::Cpp { "c++" } else { "cc" };
    let source = unit.source.to_string_lossy();
    let arguments: Vec<&str> =
        [compiler].into_iter().chain(unit.flags.iter().map(String::as_str)).chain(["-c", &source]).collect();
    json!({"directory": unit.directory, "file": source, "arguments": arguments})
}

//! Turns sources or a build into compile units, link targets and a public API.

mod api;
mod assemble;
mod build_system;
mod clang;
mod command;
mod copy;
mod database;
mod declarations;
mod flags;
mod install;
mod layout;
mod loose;
mod project;
mod record;
mod targets;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;

pub use api::PublicApi;
use assemble::Captured;
use build_system::Built;
pub use build_system::Recipe;
pub use clang::Clang;
use command::Step;
pub use layout::{WORK_FOLDER, is_code, is_part_of_project};
pub use project::{CompileUnit, Language, LinkTarget, Project, TargetKind};

/// What the user asked to audit.
#[derive(Debug, Clone)]
pub enum Input {
    /// Source or bitcode files, or one compilation database, or one folder.
    Paths(Vec<PathBuf>),
    /// The user's own build, run unconfined in the current folder.
    Command(Vec<OsString>),
    /// A folder, built in a confined copy.
    Tree { folder: PathBuf, recipe: Recipe },
    /// Some units of an earlier capture, which are taken like those of a compilation database.
    Units { root: PathBuf, units: Vec<CompileUnit> },
}

#[derive(Debug, Clone, Copy)]
pub struct Options<'a> {
    pub clang: &'a Clang,
    /// An absolute path that ends in [`WORK_FOLDER`]. It receives the copy of a folder, and the log of its build.
    pub work: &'a Path,
    /// How many commands a build may run at once.
    pub jobs: usize,
    /// Patterns for paths relative to the project. One that matches a folder covers all that is in it.
    pub exclude: &'a [Pattern],
    pub public_headers: &'a [Pattern],
}

/// Fails if there is nothing to analyse.
pub fn capture(input: &Input, options: &Options) -> Result<Project> {
    let captured = match input {
        Input::Paths(paths) => from_paths(paths, options)?,
        Input::Command(words) => record::user_build(words, options.clang)?,
        Input::Tree { folder, recipe } => from_folder(&resolve(folder)?, recipe, options)?,
        Input::Units { root, units } => {
            let step = |unit: &CompileUnit| Step::Compile { unit: unit.clone(), object: unit.source.clone() };
            Captured::new(root, layout::files_under(root), units.iter().map(step).collect())
        }
    };
    assemble::project(captured, options)
}

fn from_paths(paths: &[PathBuf], options: &Options) -> Result<Captured> {
    let paths = paths.iter().map(|path| resolve(path)).collect::<Result<Vec<_>>>()?;
    let is_database = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    match &paths[..] {
        [folder] if folder.is_dir() => from_folder(folder, &Recipe::default(), options),
        [file] if is_database(file) => database::read(file),
        _ => {
            if let Some(whole) = paths.iter().find(|path| path.is_dir() || is_database(path)) {
                bail!("{} is a whole project: audit it alone, or list it for `habeas batch`", whole.display());
            }
            loose::files(&paths)
        }
    }
}

fn from_folder(folder: &Path, recipe: &Recipe, options: &Options) -> Result<Captured> {
    const COMPILED_NOTHING: &str =
        "the build compiled no C or C++ file. Name its target with `habeas audit -- make TARGET`";
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let database = folder.join("compile_commands.json");
    let unbuilt = || if database.is_file() { database::read(&database) } else { loose::folder(folder) };
    let scripts = build_system::scripts(folder, recipe, options.jobs);
    if scripts.is_empty() {
        return unbuilt();
    }
    let build_failure = match build_system::build(folder, &scripts, options)? {
        Built::Something(captured) => return Ok(captured),
        Built::Nothing(failure) => failure,
    };
    // Commands that the user gave say what to audit, so nothing stands in for them.
    let is_detected = recipe.configure.is_none() && recipe.build.is_none();
    let Some(Ok(mut captured)) = is_detected.then(unbuilt) else {
        bail!(build_failure.unwrap_or(format!("nothing to analyse: {COMPILED_NOTHING}")));
    };
    captured.problems.push(format!("the sources were taken without their build, because {COMPILED_NOTHING}"));
    Ok(Captured { build_failure, ..captured })
}

fn resolve(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot read {}", path.display()))
}

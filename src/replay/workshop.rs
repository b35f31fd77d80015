//! Compiles, links and runs. Each object and each program is made once, when it is first needed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::Hash;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fs, io};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::object_cache::ObjectCache;
use super::{Compilation, Log, Recipe, Sanitizer, Scenario};
use crate::capture::Clang;
use crate::finding::Witness;
use crate::sandbox::{Ending, Job, Sandbox, SandboxError};

pub struct Workshop<'a> {
    clang: &'a Clang,
    pub(super) sandbox: &'a Sandbox,
    folder: &'a Path,
    objects: Products<(Compilation, Option<Sanitizer>)>,
    programs: Products<Recipe>,
    /// Whether each driver, by its text, has always made a program.
    drivers: Mutex<BTreeMap<String, bool>>,
    mishaps: AtomicUsize,
    /// Objects that outlive this workshop.
    cache: Option<ObjectCache>,
}

/// The different drivers that were written for a replay, and those of them that compiled and linked.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct DriverCount {
    pub written: usize,
    pub built: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    /// Something about this build or input; others may still work.
    #[error("{0}")]
    Unfit(String),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("cannot prepare a native run: {0}")]
    Io(#[from] io::Error),
}

impl<'a> Workshop<'a> {
    /// `folder` is an absolute path for scratch files, which the caller removes.
    pub fn new(clang: &'a Clang, sandbox: &'a Sandbox, folder: &'a Path) -> Workshop<'a> {
        let (objects, programs, drivers, mishaps) = Default::default();
        Workshop { clang, sandbox, folder, objects, programs, drivers, mishaps, cache: None }
    }

    pub(super) fn with_cache(self, cache: Option<ObjectCache>) -> Workshop<'a> {
        Workshop { cache, ..self }
    }

    pub fn driver_count(&self) -> DriverCount {
        let drivers = self.drivers.lock().expect("no panic holds this lock");
        DriverCount { written: drivers.len(), built: drivers.values().filter(|&&is_built| is_built).count() }
    }

    /// How many programs did not link and how many runs met a limit, for which this machine may be to blame.
    pub fn mishaps(&self) -> usize {
        self.mishaps.load(Ordering::Relaxed)
    }

    /// Builds `recipe` and runs it in the sandbox.
    pub fn run(&self, recipe: &Recipe, scenario: &Scenario) -> Result<Log, ReplayError> {
        let program = self.build(recipe)?;
        let scratch = self.scratch()?;
        let directory = scratch.path().join("run");
        write_files(&directory, &scenario.files).map_err(|error| unfit("an input file cannot be made", error))?;
        std::os::unix::fs::symlink(&program, directory.join(Witness::PROGRAM_NAME))
            .map_err(|error| unfit("an input file has the program's name", error))?;
        fs::write(scratch.path().join("witness.ktest"), &scenario.ktest)?;

        let mut command = vec![b"env".to_vec(), b"-i".to_vec(), b"--".to_vec()];
        for mut variable in scenario.variables(&scratch.path().to_string_lossy()) {
            // Symbolising in the child costs more than the rest of the run.
            if variable.get(1..).is_some_and(|rest| rest.starts_with(b"SAN_OPTIONS=")) {
                variable.extend(b":symbolize=0");
            }
            command.push(variable);
        }
        command.push(Witness::PROGRAM_NAME.into());
        command.extend(scenario.arguments.iter().cloned());
        if command.iter().any(|word| word.contains(&0)) {
            return Err(ReplayError::Unfit("an argument or variable would have to hold a zero byte".into()));
        }
        let mut job = Job::new(command.into_iter().map(OsString::from_vec), scratch.path());
        job.directory = directory;
        job.read_only = vec![program.clone()];
        job.stdin = scenario.stdin.clone();
        let outcome = self.sandbox.run(&job)?;
        self.mishaps.fetch_add(matches!(outcome.ending, Ending::Stopped(_)).into(), Ordering::Relaxed);
        Ok(Log::read(&read_logs(scratch.path())?, &program, outcome.ending))
    }

    pub(super) fn scratch(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(self.folder)
    }

    /// Where Clang keeps one of its own libraries.
    pub(super) fn library_path(&self, name: &str) -> io::Result<String> {
        let output = self.clang.bounded().arg(format!("-print-file-name={name}")).output()?;
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }

    /// The path of the program.
    pub(super) fn build(&self, recipe: &Recipe) -> Result<PathBuf, ReplayError> {
        let program = self.compile_and_link(recipe);
        if let Some((_, text)) = recipe.driver() {
            *self.drivers.lock().expect("no panic holds this lock").entry(text.to_owned()).or_insert(true) &=
                program.is_ok();
        }
        program
    }

    fn compile_and_link(&self, recipe: &Recipe) -> Result<PathBuf, ReplayError> {
        // Objects come first: a thread that waits inside `get_or_make` must not be handed other work by rayon.
        let objects: Vec<_> = recipe.compilations.par_iter().map(|unit| self.compile(unit, recipe)).collect();
        let objects = objects.into_iter().collect::<Result<Vec<_>, _>>()?;
        self.programs.get_or_make(recipe.clone(), self.folder, |folder| {
            let mut command = self.clang.bounded();
            command.args(&objects).args(recipe.link_arguments()).arg("-Wl,--threads=1");
            let program = produce(command, folder, "program");
            self.mishaps.fetch_add(program.is_err().into(), Ordering::Relaxed);
            program.map_err(|error| format!("the program does not link: {error}"))
        })
    }

    fn compile(&self, unit: &Compilation, recipe: &Recipe) -> Result<PathBuf, ReplayError> {
        let key = (unit.clone(), unit.is_instrumented.then_some(recipe.sanitizer));
        self.objects.get_or_make(key, self.folder, |folder| {
            write_files(folder, &unit.files).map_err(|error| error.to_string())?;
            let command = |action: &str| {
                let mut command = self.clang.bounded();
                command.args(&unit.arguments).current_dir(folder);
                if unit.is_instrumented {
                    command.args(recipe.instrumentation());
                }
                command.arg(action).arg(&unit.source);
                command
            };
            let compile = || produce(command("-c"), folder, "unit.o");
            let object = match &self.cache {
                Some(cache) => cache.get_or_compile(command("-E"), compile),
                None => compile(),
            };
            let name = unit.source.file_name().unwrap_or_default().display();
            object.map_err(|error| format!("{name} does not compile: {error}"))
        })
    }
}

/// Files that are made at most once, or the reasons why they could not be.
struct Products<K>(Mutex<FxHashMap<K, Arc<Product>>>);
type Product = OnceLock<Result<PathBuf, String>>;

impl<K> Default for Products<K> {
    fn default() -> Self {
        Products(Mutex::default())
    }
}

impl<K: Hash + Eq> Products<K> {
    /// `make` receives a new folder inside `parent`.
    fn get_or_make(
        &self,
        key: K,
        parent: &Path,
        make: impl FnOnce(&Path) -> Result<PathBuf, String>,
    ) -> Result<PathBuf, ReplayError> {
        let product = Arc::clone(self.0.lock().expect("no panic holds this lock").entry(key).or_default());
        let make = || make(&tempfile::tempdir_in(parent).map_err(|error| error.to_string())?.keep());
        product.get_or_init(make).clone().map_err(ReplayError::Unfit)
    }
}

/// Runs Clang in `folder` to make the file `name`. On failure, gives its first error.
pub(super) fn produce(mut command: Command, folder: &Path, name: &str) -> Result<PathBuf, String> {
    let output = command.args(["-o", name]).current_dir(folder).stdin(Stdio::null()).output();
    let output = output.map_err(|error| error.to_string())?;
    if output.status.success() {
        return Ok(folder.join(name));
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    let first = errors.lines().find_map(|line| line.split_once("error: "));
    Err(first.map_or_else(|| output.status.to_string(), |(_, error)| error.to_owned()))
}

fn unfit(what: &str, error: io::Error) -> ReplayError {
    ReplayError::Unfit(format!("{what}: {error}"))
}

/// Makes `folder` and the files in it. No path may lead out of it.
pub(super) fn write_files(folder: &Path, files: &BTreeMap<String, impl AsRef<[u8]>>) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for (name, contents) in files {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(io::Error::other(format!("{name:?} lies outside the run's folder")));
        }
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, contents)?;
    }
    Ok(())
}

/// What the run's processes reported, oldest process first.
fn read_logs(scratch: &Path) -> io::Result<String> {
    let mut logs = BTreeMap::new();
    for entry in fs::read_dir(scratch)? {
        let entry = entry?;
        let process = entry.file_name().to_str().and_then(|name| name.strip_prefix("log.")?.parse::<u32>().ok());
        // The program could leave a link or a pipe under such a name.
        if let Some(process) = process.filter(|_| entry.file_type().is_ok_and(|kind| kind.is_file())) {
            logs.insert(process, String::from_utf8_lossy(&fs::read(entry.path())?).into_owned());
        }
    }
    Ok(logs.into_values().collect())
}

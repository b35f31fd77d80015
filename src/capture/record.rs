//! Records the commands of a build. A preloaded library sees every compiler, whatever path the build calls it by.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::Clang;
use super::assemble::Captured;
use super::command::{self, Step};

/// Runs the user's own build as it is, with its output on standard error.
pub(super) fn user_build(words: &[OsString], clang: &Clang) -> Result<Captured> {
    let (program, arguments) = words.split_first().context("the build command is empty")?;
    let recorder = Recorder::new(clang)?;
    let log = recorder.folder().join("commands");
    let status = Command::new(program)
        .args(arguments)
        .envs(recorder.start(&log, env::var_os("LD_PRELOAD"))?)
        .stdout(io::stderr())
        .status()
        .with_context(|| format!("cannot run the build command {}", program.display()))?;
    ensure!(status.success(), "the build failed ({status}). Its output is above; make it pass without habeas first");
    let steps = read(&log)?;
    ensure!(
        compiles_anything(&steps),
        "nothing to analyse: the build compiled no C or C++ file. If the tree is already built, clean it first, for \
         instance with `make clean`"
    );
    Ok(Captured::built_from(&env::current_dir()?, steps))
}

pub(super) struct Recorder {
    /// Temporary, because `LD_PRELOAD` cannot hold the spaces that an output folder's path may have.
    folder: TempDir,
}

impl Recorder {
    const LIBRARY: &str = "record.so";

    pub(super) fn new(clang: &Clang) -> Result<Recorder> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("record.c"), include_str!("record.c"))?;
        let output = Command::new(clang.path())
            .args(["-shared", "-fPIC", "record.c", "-o", Self::LIBRARY])
            .current_dir(folder.path())
            .output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "Clang cannot build a library here; see `habeas doctor`:\n{errors}");
        Ok(Recorder { folder })
    }

    /// The folder that a recorded build must be able to read.
    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Empties `log`, and returns the environment under which a build writes to it.
    pub(super) fn start(&self, log: &Path, other_preloads: Option<OsString>) -> Result<Vec<(OsString, OsString)>> {
        fs::write(log, "")?;
        let preloads: Vec<OsString> =
            other_preloads.into_iter().chain([self.folder().join(Self::LIBRARY).into()]).collect();
        Ok(vec![("LD_PRELOAD".into(), preloads.join(OsStr::new(":"))), ("HABEAS_RECORD".into(), log.into())])
    }
}

/// The steps of the commands in `log`, in the order they started, without a configuration's trial compilations.
pub(super) fn read(log: &Path) -> Result<Vec<Step>> {
    ensure!(log.symlink_metadata().is_ok_and(|file| file.is_file()), "the build removed the record of its commands");
    let mut commands: Vec<(PathBuf, Vec<String>)> = Vec::new();
    for field in fs::read(log)?.split(|&byte| byte == 0) {
        match (field.split_first(), commands.last_mut()) {
            (Some((b'D', directory)), _) => commands.push((OsStr::from_bytes(directory).into(), Vec::new())),
            (Some((b'A', word)), Some((_, words))) => words.push(String::from_utf8_lossy(word).into_owned()),
            (Some((b'R', text)), Some((directory, words))) => {
                words.extend(command::expand(directory, shlex::Shlex::new(&String::from_utf8_lossy(text)).collect()));
            }
            _ => {}
        }
    }
    let real = commands.iter().filter(|(directory, _)| !is_trial_folder(directory));
    let mut steps: Vec<Step> = real.flat_map(|(directory, words)| command::steps(directory, words)).collect();
    steps.retain(|step| match step {
        // A configure script removes both the source and the object of a trial.
        Step::Compile { unit, object } => !is_trial_folder(&unit.source) && (unit.source.is_file() || object.is_file()),
        Step::Link(link) => link.output.exists() && !is_trial_folder(&link.output),
        Step::Foreign { .. } => true,
    });
    Ok(steps)
}

pub(super) fn compiles_anything(steps: &[Step]) -> bool {
    steps.iter().any(|step| matches!(step, Step::Compile { .. }))
}

fn is_trial_folder(path: &Path) -> bool {
    let trials = ["CMakeTmp", "CMakeScratch", "CompilerIdC", "CompilerIdCXX", "meson-private"];
    path.iter().any(|name| trials.iter().any(|trial| name == *trial))
}

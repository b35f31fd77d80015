//! Options that several commands share.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::capture::Input;
use crate::pipeline::{self, Settings};
use crate::sparse::Engine;

/// Names a project, and how to read it.
#[derive(clap::Args)]
pub(super) struct ProjectOptions {
    /// C or C++ files, .bc or .ll files, a compile_commands.json, or a folder [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Read checkers, excluded paths, public headers and models from FILE [default: pipeline.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Use N cores [default: all]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Stay within this much memory [default: what is available]
    #[arg(long, value_name = "MEGABYTES")]
    memory: Option<NonZero<u64>>,
    /// Run this build in the current folder, and take what it compiles
    #[arg(last = true, value_name = "BUILD COMMAND", conflicts_with = "paths")]
    build: Vec<OsString>,
}

impl ProjectOptions {
    /// Reads the settings and starts the threads.
    pub(super) fn start(self) -> Result<(Input, Settings)> {
        let nearby = Some(Path::new(Settings::FILE_NAME)).filter(|path| path.exists());
        let mut settings = self.settings.as_deref().or(nearby).map(Settings::read).transpose()?.unwrap_or_default();
        settings.memory = self.memory.map(NonZero::get).or(settings.memory);
        pipeline::start_threads(self.jobs.map(NonZero::get), &settings)?;
        let input = match (self.build.is_empty(), self.paths.is_empty()) {
            (false, _) => Input::Command(self.build),
            (true, false) => Input::Paths(self.paths),
            (true, true) => Input::Paths(vec![".".into()]),
        };
        Ok((input, settings))
    }
}

/// Says how far an audit goes, and where its results go.
#[derive(clap::Args)]
pub(super) struct AuditOptions {
    /// Write the reports and bundles to DIR
    #[arg(long, short, value_name = "DIR", default_value = "habeas-out")]
    pub(super) out: PathBuf,
    /// Stop after the static analysis: report candidates, and reproduce none
    #[arg(long)]
    pub(super) static_only: bool,
    /// Fail only on findings that are not in DIR, the output of an earlier run
    #[arg(long, value_name = "DIR")]
    pub(super) baseline: Option<PathBuf>,
    /// How conditions are solved: `fused`, or `pinpoint`, the slower baseline that it is measured against
    #[arg(long, value_name = "ENGINE", default_value = "fused")]
    pub(super) engine: Engine,
    #[command(flatten)]
    pub(super) search: SearchOption,
}

impl AuditOptions {
    /// The words that give another process these options.
    pub(super) fn words(&self) -> Vec<OsString> {
        let AuditOptions { out, static_only, baseline, engine, search: SearchOption { search } } = self;
        let with_path = |option: &str, path: &Path| OsString::from_iter([option.as_ref(), path.as_os_str()]);
        let mut words = vec![with_path("--out=", out), format!("--engine={engine:?}").to_lowercase().into()];
        words.extend(static_only.then(|| "--static-only".into()));
        words.extend(baseline.as_ref().map(|baseline| with_path("--baseline=", baseline)));
        words.extend(search.map(|seconds| format!("--search={seconds}").into()));
        words
    }
}

#[derive(clap::Args)]
pub(super) struct SearchOption {
    /// Also run libFuzzer for SECONDS, on what is still open. What it finds depends on the machine
    #[arg(long, value_name = "SECONDS")]
    search: Option<NonZero<u32>>,
}

impl SearchOption {
    pub(super) fn time(&self) -> Option<Duration> {
        self.search.map(|seconds| Duration::from_secs(seconds.get().into()))
    }
}

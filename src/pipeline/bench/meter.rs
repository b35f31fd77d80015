//! Runs commands and measures them together.
//!
//! This happens in a fresh process, for the kernel counts time and memory over all the children that a process has
//! ever had, and starts each child's peak at its parent's.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use rustix::process::{WaitOptions, getpid, set_child_subreaper, wait};
use serde::{Deserialize, Serialize};

use crate::report::bench::Cost;

/// The hidden subcommand that takes a file and calls [`carry_out`].
pub const METER: &str = "meter";

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) tasks: Vec<Task>,
    pub(super) at_once: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Task {
    pub(super) command: Vec<OsString>,
    pub(super) directory: PathBuf,
    /// Receives both of its output streams.
    pub(super) log: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reading {
    pub(super) cost: Cost,
    /// The logs of the tasks that failed, in order.
    pub(super) failed: Vec<PathBuf>,
}

pub(super) fn measure(plan: &Plan) -> Result<Reading> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, serde_json::to_vec(plan)?)?;
    let output = Command::new(std::env::current_exe()?).arg(METER).arg(file.path()).output()?;
    ensure!(output.status.success(), "cannot measure: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Carries out the plan in `file`, and returns what to print.
pub fn carry_out(file: &Path) -> Result<String> {
    let Plan { tasks, at_once } = serde_json::from_slice(&fs::read(file)?)?;
    // Bubblewrap leaves orphans, whose time counts only if we are the one to reap them.
    set_child_subreaper(Some(getpid()))?;
    let start = Instant::now();
    let (mut waiting, mut running, mut failed) = (tasks.into_iter(), BTreeMap::new(), Vec::new());
    loop {
        for task in waiting.by_ref().take(at_once - running.len()) {
            running.insert(spawn(&task)?, task.log);
        }
        if running.is_empty() {
            break;
        }
        let (process, status) = wait(WaitOptions::empty())?.context("no process ended")?;
        let log = running.remove(&process.as_raw_pid().cast_unsigned());
        failed.extend(log.filter(|_| status.exit_status() != Some(0)));
    }
    let wall_seconds = start.elapsed().as_secs_f64();
    while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}

    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let cpu_seconds = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
    let cost = Cost { wall_seconds, cpu_seconds, peak_megabytes: usage.max_rss() as f64 / 1024.0 };
    failed.sort();
    Ok(serde_json::to_string(&Reading { cost, failed })?)
}

/// Its process id.
fn spawn(Task { command, directory, log }: &Task) -> Result<u32> {
    let log = File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
    let mut process = Command::new(&command[0]);
    // Warnings are read in English.
    process.args(&command[1..]).current_dir(directory).env("LC_ALL", "C");
    Ok(process.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?.id())
}

//! Audits many projects, each in a process of its own, so that one's crash or hang costs the others nothing.

mod debian;
mod fetch;
mod member;
mod merge;

use std::fs::{self, File};
use std::num::NonZero;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam::channel;
use rustix::process::{Pid, Signal, kill_process_group};

pub use merge::Merged;

use super::output::{self, Output};
use super::progress::megabytes;
use super::{ProjectSettings, Settings};
use crate::report::Report;

pub struct Batch<'a> {
    pub settings: &'a Settings,
    /// Each project's output folder lies in it, under the project's name.
    pub out: &'a Path,
    pub static_only: bool,
    /// The output folder of an earlier batch.
    pub baseline: Option<&'a Path>,
}

/// Every `count`th project, starting with the `index`th. Both count from 1.
#[derive(Debug, Clone, Copy)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let valid = numbers.filter(|(index, count)| (1..=*count).contains(index));
        valid.map(|(index, count)| Shard { index, count }).ok_or("expected I/N with I from 1 to N, such as 2/8")
    }
}

impl Batch<'_> {
    pub fn projects(&self, shard: Option<Shard>) -> Vec<&ProjectSettings> {
        let Shard { index, count } = shard.unwrap_or(Shard { index: 1, count: 1 });
        self.settings.projects.iter().skip(index - 1).step_by(count).collect()
    }

    /// Audits those of `projects` that are not yet done, on `cores` cores in all. `process` makes the command that
    /// calls [`audit_member`](Batch::audit_member) for a project, with a number of threads.
    pub fn run(
        &self,
        projects: &[&ProjectSettings],
        cores: NonZero<usize>,
        process: &(dyn Fn(&ProjectSettings, usize) -> Command + Sync),
        on_report: &(dyn Fn(&Report) + Sync),
    ) -> Result<()> {
        const MEGABYTES_A_PROJECT: u64 = 4096;
        fs::create_dir_all(output::claim(self.out)?.join(LOGS))?;
        let (sender, queue) = channel::unbounded();
        for &project in projects {
            match self.finished_report(project) {
                Some(report) => on_report(&report),
                None => sender.send(project).expect("the queue is open"),
            }
        }
        drop(sender);
        let fit_in_memory = megabytes("/proc/meminfo", "MemAvailable:").unwrap_or(0) / MEGABYTES_A_PROJECT;
        let workers = queue.len().min(cores.get()).min(fit_in_memory as usize).max(1);
        let work = || {
            for project in &queue {
                let report = self.supervise(project, process(project, cores.get() / workers));
                on_report(&report.unwrap_or_else(|error| Report::of_failure(&project.name, format!("{error:#}"))));
            }
        };
        thread::scope(|scope| (0..workers).for_each(|_| _ = scope.spawn(work)));
        Ok(())
    }

    /// Runs a project's process, and records a failure that the process could not.
    fn supervise(&self, project: &ProjectSettings, mut command: Command) -> Result<Report> {
        let log_path = output::claim(self.out)?.join(LOGS).join(format!("{}.log", project.name));
        let log = File::create(&log_path).with_context(|| format!("cannot write {}", log_path.display()))?;
        let mut child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).process_group(0).spawn()?;
        let start = Instant::now();
        let failure = loop {
            match child.try_wait()? {
                Some(status) => break (!status.success()).then(|| format!("the audit stopped ({status})")),
                None if start.elapsed() > project.timeout => {
                    kill_process_group(Pid::from_child(&child), Signal::KILL)?;
                    child.wait()?;
                    break Some(format!("the audit passed its `timeout` of {} s", project.timeout.as_secs()));
                }
                None => thread::sleep(Duration::from_millis(20)),
            }
        };
        let output = Output::wait_for(&self.out.join(&project.name))?;
        // Another batch may have finished it meanwhile.
        if let Some(failure) = failure.filter(|_| self.finished_report(project).is_none()) {
            output.publish_failure(&project.name, format!("{failure}; its log is {}", log_path.display()))?;
        }
        output::read_report(output.folder())
    }
}

/// In the batch's work folder.
const LOGS: &str = "logs";

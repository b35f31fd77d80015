//! Runs the projects' processes on this machine, within one budget of cores and memory.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result};
use crossbeam::channel::{self, Receiver, Sender};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

use super::Batch;
use super::tether::{Event, Leash};
use crate::pipeline::{ProjectSettings, output};
use crate::report::Report;

/// A project gets at least this much, unless the whole budget is smaller.
const MEGABYTES_A_PROJECT: u64 = 4096;
/// How many projects are fetched while all the shares are taken.
const FETCHED_AHEAD: usize = 2;

/// What a batch, or one of its projects, may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    pub cores: usize,
    pub megabytes: u64,
}

impl Budget {
    /// One share for each project that may run at once.
    fn split(self, projects: usize) -> Vec<Budget> {
        let count = projects.min(self.cores).min((self.megabytes / MEGABYTES_A_PROJECT) as usize).max(1);
        let share = |index| Budget {
            cores: self.cores / count + usize::from(index < self.cores % count),
            megabytes: self.megabytes / count as u64,
        };
        (0..count).map(share).collect()
    }
}

/// The shares that no project holds.
struct Pool {
    returned: Sender<Budget>,
    free: Receiver<Budget>,
}

impl Batch<'_> {
    /// Audits those of `projects` that are not yet done. `process` makes the command that calls
    /// [`audit_member`](Batch::audit_member) for a project.
    pub fn run(
        &self,
        projects: &[&ProjectSettings],
        budget: Budget,
        process: &(dyn Fn(&ProjectSettings) -> Command + Sync),
        on_report: &(dyn Fn(&Report) + Sync),
    ) -> Result<()> {
        self.logs()?;
        let (sender, queue) = channel::unbounded();
        for &project in projects {
            match self.finished_report(project) {
                Some(report) => on_report(&report),
                None => sender.send(project).expect("the queue is open"),
            }
        }
        drop(sender);
        let (returned, free) = channel::unbounded();
        budget.split(queue.len()).into_iter().try_for_each(|share| returned.send(share))?;
        let pool = Pool { returned, free };
        let work = || {
            for project in &queue {
                let report = self.supervise(project, process(project), &pool);
                on_report(&report.unwrap_or_else(|error| Report::of_failure(&project.name, format!("{error:#}"))));
            }
        };
        let workers = pool.free.len() + FETCHED_AHEAD;
        thread::scope(|scope| (0..workers).for_each(|_| _ = scope.spawn(work)));
        Ok(())
    }

    fn supervise(&self, project: &ProjectSettings, mut command: Command, pool: &Pool) -> Result<Report> {
        let log_path = self.logs()?.join(format!("{}.log", project.name));
        // An earlier log is replaced, and a link in its place is not followed.
        std::fs::remove_file(&log_path).ok();
        let log = File::create_new(&log_path).with_context(|| format!("cannot write {}", log_path.display()))?;
        // A process that is killed cannot remove its own temporary files.
        let temporary = tempfile::tempdir()?;
        let (mut leash, stdin) = Leash::new()?;
        command.stdin(stdin).stdout(log.try_clone()?).stderr(log).env("TMPDIR", temporary.path());
        let mut child = command.process_group(0).spawn()?;
        // It holds the project's end of the socket, which must close when the project does.
        drop(command);

        let last = pool.serve(&mut leash, project.timeout)?;
        kill_process_group(Pid::from_child(&child), Signal::KILL)?;
        let status = child.wait()?;
        let failure = match last {
            Event::OutOfTime => Some(format!("the audit passed its `timeout` of {} s", project.timeout.as_secs())),
            _ => (!status.success()).then(|| format!("the audit stopped ({status})")),
        };
        if let Some(failure) = failure {
            self.give_up(project, format!("{failure}; its log is {}", log_path.display()))?;
        }
        output::read_report(&self.out.join(&project.name))
    }
}

impl Pool {
    /// Lends a project a share from when it is fetched until its last event. Waiting for one costs it no time.
    fn serve(&self, leash: &mut Leash, timeout: Duration) -> io::Result<Event> {
        let start = Instant::now();
        let first = leash.next_event(timeout)?;
        if first != Event::Fetched {
            return Ok(first);
        }
        let time_left = timeout.saturating_sub(start.elapsed());
        let share = self.free.recv().expect("the pool holds both ends");
        leash.grant(share);
        let last = leash.next_event(time_left);
        self.returned.send(share).expect("the pool holds both ends");
        last
    }
}

#[cfg(test)]
mod tests {
    use super::Budget;

    #[test]
    fn the_shares_use_every_core_and_no_more_memory_than_there_is() {
        let split = |cores, megabytes, projects| -> Vec<_> {
            Budget { cores, megabytes }.split(projects).iter().map(|share| (share.cores, share.megabytes)).collect()
        };
        assert_eq!(split(2, 20_000, 50), [(1, 10_000), (1, 10_000)]);
        assert_eq!(split(8, 30_000, 3), [(3, 10_000), (3, 10_000), (2, 10_000)]);
        assert_eq!(split(8, 9_000, 50), [(4, 4_500), (4, 4_500)]);
        assert_eq!(split(8, 1_000, 50), [(8, 1_000)]);
    }
}

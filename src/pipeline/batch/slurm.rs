//! Runs a batch as a Slurm job array, in which task I is the shard that holds only the Ith project.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::Batch;
use crate::pipeline::{ProjectSettings, output};

/// How often a project is submitted before it is given up.
const ATTEMPTS: usize = 3;

pub struct Submission<'a> {
    /// The `habeas batch` command that a task runs, once `--shard` is added. Its paths must hold on every node.
    pub command: &'a Command,
    /// The user's own options for `sbatch`, which come after ours and so override them.
    pub options: &'a [String],
    pub cores_a_task: usize,
}

impl Batch<'_> {
    /// Submits the projects that are not yet done, waits, and submits again those that failed. `on_submit` is told the
    /// attempt, from 1, and its projects.
    pub fn run_on_slurm(&self, submission: &Submission, on_submit: &dyn Fn(usize, &[&str])) -> Result<()> {
        let mut job = String::new();
        for attempt in 1..=ATTEMPTS {
            let (tasks, names): (Vec<_>, Vec<_>) =
                self.unfinished().map(|(task, project)| (task.to_string(), project.name.as_str())).unzip();
            if tasks.is_empty() {
                return Ok(());
            }
            on_submit(attempt, &names);
            job = self.submit_and_wait(submission, &tasks)?;
        }
        // A task that Slurm killed, or never started, has recorded nothing: at most an older audit's report is there.
        for (task, project) in self.unfinished() {
            let report = output::read_report(&self.out.join(&project.name));
            if !report.is_ok_and(|report| report.summary.failure.is_some()) {
                let log = self.logs()?.join(format!("slurm-{job}_{task}.out"));
                self.give_up(project, format!("its Slurm task did not finish; its log is {}", log.display()))?;
            }
        }
        Ok(())
    }

    /// The output folder decides this, not Slurm: `sbatch` tells only the worst status of a whole array, and `sacct`
    /// needs an accounting database.
    fn unfinished(&self) -> impl Iterator<Item = (usize, &ProjectSettings)> {
        (1..).zip(&self.settings.projects).filter(|(_, project)| self.finished_report(project).is_none())
    }

    /// The array's job id.
    fn submit_and_wait(&self, submission: &Submission, tasks: &[String]) -> Result<String> {
        let logs = std::path::absolute(self.logs()?)?.to_string_lossy().replace('%', "%%");
        let output = Command::new("sbatch")
            .args(["--job-name=habeas", "--nodes=1", "--ntasks=1"])
            .arg(format!("--cpus-per-task={}", submission.cores_a_task))
            .args(submission.options)
            .args(["--wait", "--parsable", &format!("--array={}", tasks.join(","))])
            .arg(format!("--output={logs}/slurm-%A_%a.out"))
            .arg(format!("--wrap={}", self.task_script(submission.command)?))
            .stdin(Stdio::null())
            .output()
            .context("cannot run sbatch; `--slurm` needs a machine that can submit jobs")?;
        // It fails also if a task does, so only the lack of an id, printed as `ID[;CLUSTER]`, shows a refusal.
        let job: String = output.stdout.iter().map(|&byte| char::from(byte)).take_while(char::is_ascii_digit).collect();
        ensure!(!job.is_empty(), "Slurm took no job: {}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(job)
    }

    /// Finding bugs, which is status 1, is no failure of the task.
    fn task_script(&self, command: &Command) -> Result<String> {
        let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_str());
        let command = shlex::try_join(words.collect::<Option<Vec<_>>>().context("`--slurm` needs paths in UTF-8")?)?;
        let count = self.settings.projects.len();
        Ok(format!(
            "{command} --jobs \"$SLURM_CPUS_PER_TASK\" --shard \"$SLURM_ARRAY_TASK_ID/{count}\" || [ $? -eq 1 ]"
        ))
    }
}

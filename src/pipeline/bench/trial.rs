//! One tool's run on one project.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use rustix::process::Resource;

use super::edit::Edit;
use super::meter::{self, Plan, Reading, Task};
use super::peers::{self, Peer};
use super::workload::Workload;
use super::{Bench, score};
use crate::capture::WORK_FOLDER;
use crate::pipeline::ProjectSettings;
use crate::pipeline::output::{self, Output};
use crate::report::Report;
use crate::report::bench::{Cost, Run, Tool};
use crate::sandbox::under_kernel_limits;

/// In a tool's work folder: what a peer wrote.
pub(super) const RAW: &str = "raw";

pub(super) struct Trial<'a> {
    pub(super) bench: &'a Bench<'a>,
    pub(super) project: &'a ProjectSettings,
    pub(super) workload: &'a Workload,
    pub(super) tool: Tool,
    /// The tool's output folder.
    pub(super) folder: PathBuf,
}

pub(super) struct Outcome {
    pub(super) run: Option<Run>,
    /// Why there is no run, or why its figures are too low.
    pub(super) caveat: Option<String>,
}

impl Trial<'_> {
    pub(super) fn measure(&self, peer: Option<&Peer>) -> Result<Outcome> {
        self.forget_earlier_runs()?;
        match peer {
            Some(peer) => self.measure_peer(peer),
            None if self.tool == Tool::Rerun => self.measure_rerun(),
            None => {
                let (cost, report) = self.run_habeas()?;
                let run = Run { cost, score: Some(score::of_habeas(&report, &self.project.bugs)) };
                Ok(Outcome { run: Some(run), caveat: self.caveat_on(&report) })
            }
        }
    }

    fn measure_peer(&self, peer: &Peer) -> Result<Outcome> {
        let raw = self.folder.join(WORK_FOLDER).join(RAW);
        fs::create_dir(&raw)?;
        let plan = peer.plan(self.workload, &raw, self.bench.jobs, self.project.timeout);
        let Reading { cost, failed } = meter::measure(&plan)?;
        if failed.len() == plan.tasks.len() {
            bail!(cause_in(&failed[0]));
        }
        let mut score = None;
        if self.tool.is_peer() {
            let (_, triage) = self.run_habeas().context("cannot triage its warnings")?;
            score = Some(score::of_peer(&triage, peers::warnings(self.tool, &raw)?.len(), &self.project.bugs));
        }
        let caveat = failed.first().map(|log| self.units_failed(failed.len(), log));
        Ok(Outcome { run: Some(Run { cost, score }), caveat })
    }

    fn measure_rerun(&self) -> Result<Outcome> {
        let not_measured = |why| Ok(Outcome { run: None, caveat: Some(format!("not measured, because {why}")) });
        if !self.workload.root.starts_with(self.bench.folder_of(self.project).canonicalize()?) {
            return not_measured("it would edit your own files");
        }
        let Some(_edit) = Edit::make(self.workload, &self.run_habeas()?.1)? else {
            return not_measured("no finding or guess shows a function to edit");
        };
        let (cost, report) = self.run_habeas()?;
        Ok(Outcome { run: Some(Run { cost, score: None }), caveat: self.caveat_on(&report) })
    }

    fn run_habeas(&self) -> Result<(Cost, Report)> {
        let seconds = self.project.timeout.as_secs().saturating_mul(self.bench.jobs as u64);
        let task = Task {
            command: [under_kernel_limits(&[(Resource::Cpu, seconds)]), (self.bench.member)(self.project, self.tool)]
                .concat(),
            directory: env::current_dir()?,
            log: self.folder.join(WORK_FOLDER).join("habeas.log"),
        };
        let Reading { cost, failed } = meter::measure(&Plan { tasks: vec![task], at_once: 1 })?;
        if let Some(log) = failed.first() {
            bail!(cause_in(log));
        }
        Ok((cost, output::read_report(&self.folder)?))
    }

    /// The cache lies in the work folder.
    fn forget_earlier_runs(&self) -> Result<()> {
        let output = Output::open(&self.folder)?;
        output.clear()?;
        fs::remove_dir_all(output.work())?;
        output::claim(&self.folder).map(drop)
    }

    fn caveat_on(&self, report: &Report) -> Option<String> {
        let failed = report.summary.units.total - report.summary.units.analysed;
        (failed > 0).then(|| self.units_failed(failed, &self.folder.join("summary.json")))
    }

    fn units_failed(&self, count: usize, evidence: &Path) -> String {
        format!("{count} of {} units failed; see {}", self.workload.units.len(), evidence.display())
    }
}

fn cause_in(log: &Path) -> String {
    let text = String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned();
    let line = text.lines().find(|line| line.contains("error")).or(text.lines().last());
    format!("{}; see {}", line.unwrap_or("it was killed, perhaps at the project's `timeout`"), log.display())
}

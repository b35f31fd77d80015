//! `habeas batch`.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::{env, slice, thread};

use anyhow::{Context, Result, ensure};
use rustix::process::{Signal, set_parent_process_death_signal};

use super::options::AuditOptions;
use super::{Status, audit, bars, print};
use crate::pipeline::batch::{Batch, Shard};
use crate::pipeline::{self, ProjectSettings, Settings};
use crate::report::{Report, terminal};

/// Audit every project in a pipeline.toml; run again, it does only what is left
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The list of projects
    #[arg(default_value = Settings::FILE_NAME)]
    file: PathBuf,
    #[command(flatten)]
    audit: AuditOptions,
    /// Use N cores in all [default: all]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Audit only every Nth project, starting with the Ith, and write no merged reports
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Audit nothing: write the merged reports from what the shards left
    #[arg(long, conflicts_with_all = ["shard", "static_only", "baseline"])]
    merge: bool,
    /// Be the process that audits this project for a batch
    #[arg(long, hide = true)]
    member: Option<String>,
}

pub(super) fn run(arguments: Arguments) -> Result<Status> {
    let settings = Settings::read(&arguments.file)?;
    ensure!(!settings.projects.is_empty(), "nothing to analyse: {} has no [[project]]", arguments.file.display());
    let AuditOptions { out, static_only, baseline } = &arguments.audit;
    let batch = Batch { settings: &settings, out, static_only: *static_only, baseline: baseline.as_deref() };
    if let Some(name) = &arguments.member {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        pipeline::start_threads(arguments.jobs.map(NonZero::get))?;
        let project = settings.projects.iter().find(|project| project.name == *name);
        batch.audit_member(project.with_context(|| format!("the settings no longer list {name}"))?)?;
        return Ok(Status::Clean);
    }
    if arguments.shard.is_some() {
        return audit_projects(&batch, &arguments);
    }
    if !arguments.merge {
        audit_projects(&batch, &arguments)?;
    }
    let merged = batch.merge()?;
    audit::show_findings(&merged.findings, out);
    for summary in &merged.summaries {
        print(terminal::totals(summary, &merged.findings));
    }
    audit::point_to_page(out);
    Ok(Status::of(&merged.summaries, &merged.findings))
}

fn audit_projects(batch: &Batch, arguments: &Arguments) -> Result<Status> {
    let program = env::current_exe()?;
    let process = |project: &ProjectSettings, jobs: usize| {
        let mut command = Command::new(&program);
        command.args(["batch", "--member", &project.name, "--jobs", &jobs.to_string(), "--out"]).arg(batch.out);
        command.args(batch.static_only.then_some("--static-only"));
        if let Some(baseline) = batch.baseline {
            command.arg("--baseline").arg(baseline);
        }
        command.arg("--").arg(&arguments.file);
        command
    };
    let projects = batch.projects(arguments.shard);
    let bar = bars::bar("audit", Some("projects"));
    bar.set_length(projects.len() as u64);
    let worst = Mutex::new(Status::Clean);
    let on_report = |Report { summary, findings, .. }: &Report| {
        bar.inc(1);
        // A shard has no merged report to speak for it.
        if arguments.shard.is_some() {
            bar.suspend(|| print(terminal::totals(summary, findings)));
        }
        let mut worst = worst.lock().expect("comparing does not panic");
        *worst = Status::of(slice::from_ref(summary), findings).max(*worst);
    };
    batch.run(&projects, arguments.jobs.map_or_else(thread::available_parallelism, Ok)?, &process, &on_report)?;
    Ok(worst.into_inner()?)
}

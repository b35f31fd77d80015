//! `habeas batch`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;
use std::{env, slice, thread};

use anyhow::Result;

use super::options::AuditOptions;
use super::{Status, audit, bars, print};
use crate::pipeline::batch::{Batch, Budget, Shard, Submission};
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
    /// Use N cores in all [default: all]; with --slurm, N for each task [default: 1]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Share this much memory among the projects; with --slurm, give it to each task [default: what is available]
    #[arg(long, value_name = "MEGABYTES")]
    memory: Option<NonZero<u64>>,
    /// Audit only every Nth project, starting with the Ith, and write no merged reports
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Audit nothing: write the merged reports from what the shards left
    #[arg(long, conflicts_with_all = ["shard", "static_only", "baseline", "engine", "search"])]
    merge: bool,
    /// Audit each project in a task of a Slurm job array, resubmit those that fail, and merge
    #[arg(long, conflicts_with_all = ["shard", "merge"])]
    slurm: bool,
    /// Options for sbatch, such as --partition=short or --mem=8G
    #[arg(last = true, value_name = "SBATCH OPTION", requires = "slurm")]
    sbatch: Vec<String>,
    /// Be the process that audits this project for a batch
    #[arg(long, hide = true)]
    member: Option<String>,
}

pub(super) fn run(arguments: Arguments) -> Result<Status> {
    let AuditOptions { out, static_only, baseline, engine, search } = &arguments.audit;
    let settings = Settings { engine: *engine, ..Settings::with_projects(&arguments.file)? };
    let (static_only, search, baseline) = (*static_only, search.time(), baseline.as_deref());
    let batch = Batch { settings: &settings, out, static_only, search, baseline };
    if let Some(name) = &arguments.member {
        return audit_member(&batch, settings.project(name)?);
    }
    if arguments.shard.is_some() {
        return audit_here(&batch, &arguments);
    }
    if arguments.slurm {
        audit_on_slurm(&batch, &arguments)?;
    } else if !arguments.merge {
        audit_here(&batch, &arguments)?;
    }
    let merged = batch.merge()?;
    audit::show_findings(&merged.findings, out);
    for summary in &merged.summaries {
        print(terminal::totals(summary, &merged.findings));
    }
    audit::point_to_page(out);
    Ok(Status::of(&merged.summaries, &merged.findings))
}

/// What it prints is the project's log, which tells how far a failed audit came.
fn audit_member(batch: &Batch, project: &ProjectSettings) -> Result<Status> {
    let (start, latest) = (Instant::now(), Mutex::new(None));
    let log = |step: &str| print(format!("{:8.1} s  {step}\n", start.elapsed().as_secs_f64()));
    log("fetch, then wait for a share of the machine");
    batch.audit_member(project, &|stage, _, _| {
        let mut latest = latest.lock().expect("printing does not panic");
        if *latest < Some(stage) {
            *latest = Some(stage);
            log(stage.name());
        }
    })?;
    log("ended");
    Ok(Status::Clean)
}

fn audit_here(batch: &Batch, arguments: &Arguments) -> Result<Status> {
    let program = env::current_exe()?;
    let process = |project: &ProjectSettings| {
        let mut command = arguments.same_batch(&program);
        command.args(["--member", &project.name]);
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
    let cores = arguments.jobs.map_or_else(thread::available_parallelism, Ok)?.get();
    let megabytes = arguments.memory.map(NonZero::get).or(batch.settings.memory);
    let budget = Budget { cores, megabytes: megabytes.unwrap_or_else(pipeline::available_megabytes) };
    batch.run(&projects, budget, &process, &on_report)?;
    Ok(worst.into_inner()?)
}

fn audit_on_slurm(batch: &Batch, arguments: &Arguments) -> Result<()> {
    let submission = Submission {
        command: &arguments.same_batch(&env::current_exe()?),
        options: &arguments.sbatch,
        cores_a_task: arguments.jobs.map_or(1, NonZero::get),
    };
    batch.run_on_slurm(&submission, &|attempt, names| {
        anstream::eprintln!("{} {}", if attempt == 1 { "Submitting" } else { "Resubmitting" }, names.join(", "));
    })
}

impl Arguments {
    /// The command for a part of this batch, with every option that changes its results.
    fn same_batch(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        // With `./` before it, no path reads as an option.
        command.arg("batch").arg(Path::new(".").join(&self.file)).args(self.audit.words());
        command.args(self.memory.map(|megabytes| format!("--memory={megabytes}")));
        command
    }
}

//! `habeas bench`.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;
use std::{env, thread};

use anyhow::Result;

use super::{Status, print};
use crate::pipeline::bench::Bench;
use crate::pipeline::{ProjectSettings, Settings};
use crate::report::bench::{Tool, tables};
use crate::report::printable;

/// Measure habeas's engines, and other analysers, on the same projects
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The list of projects, and their settings
    #[arg(default_value = Settings::FILE_NAME)]
    file: PathBuf,
    /// Write the tables, the plot and each tool's reports to DIR
    #[arg(long, short, value_name = "DIR", default_value = "habeas-out")]
    out: PathBuf,
    /// Run only these, of floor, fused, one-core, pinpoint, rerun, audit, infer, clang, gcc and cppcheck
    #[arg(long, value_name = "TOOL,...", value_delimiter = ',')]
    tools: Vec<Tool>,
    /// Measure only these projects
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    projects: Vec<String>,
    /// Give each tool N cores [default: all]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Do not run stage two on the peers' warnings
    #[arg(long)]
    no_verdicts: bool,
    /// Be the process that does habeas's part in this tool's run
    #[arg(long, hide = true, requires = "projects")]
    member: Option<Tool>,
}

pub(super) fn run(Arguments { file, out, tools, projects, jobs, no_verdicts, member }: Arguments) -> Result<Status> {
    let settings = Settings::with_projects(&file)?;
    let mut chosen = projects.iter().map(|name| settings.project(name)).collect::<Result<Vec<_>>>()?;
    if chosen.is_empty() {
        chosen.extend(&settings.projects);
    }
    let jobs = jobs.map_or_else(thread::available_parallelism, Ok)?.get();
    let (program, file, folder) = (env::current_exe()?, file.canonicalize()?, std::path::absolute(&out)?);
    let command = |project: &ProjectSettings, tool: Tool| {
        let mut words = vec![program.clone().into(), "bench".into(), file.clone().into()];
        words.extend(
            ["--member", tool.name(), "--projects", &project.name, "--jobs", &jobs.to_string()].map(OsString::from),
        );
        words.extend(["--out".into(), folder.clone().into()]);
        words.extend(no_verdicts.then(|| "--no-verdicts".into()));
        words
    };
    let bench = Bench { settings: &settings, out: &folder, jobs, no_verdicts, member: &command };
    if let Some(tool) = member {
        return bench.run_member(chosen[0], tool).map(|()| Status::Clean);
    }
    let tools = if tools.is_empty() { Tool::ALL.into() } else { tools.into_iter().collect() };
    // A bar that ticks would take time from what is measured.
    let benchmark = bench.run(&chosen, &tools, &|project, step| anstream::eprintln!("{project}: {step}"))?;
    print(format!("\n{}", tables::markdown(&benchmark)));
    print(format!("\nThe tables and the plot are in {}\n", printable(&out.to_string_lossy())));
    Ok(if benchmark.failures.is_empty() { Status::Clean } else { Status::Failed })
}

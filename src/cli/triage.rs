//! `habeas triage`.

use std::path::PathBuf;

use anyhow::Result;

use super::bars::Bars;
use super::options::{ProjectOptions, SearchOption};
use super::{Status, audit};
use crate::pipeline::{self, Output, Request};
use crate::report::warnings;

/// Confirm or refute another tool's warnings
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// SARIF from Clang or GCC, the messages of `gcc -fanalyzer`, Infer's report.json, or a candidates.jsonl
    report: PathBuf,
    /// Write the reports and bundles to DIR
    #[arg(long, short, value_name = "DIR", default_value = "habeas-out")]
    out: PathBuf,
    #[command(flatten)]
    search: SearchOption,
    #[command(flatten)]
    project: ProjectOptions,
}

pub(super) fn run(Arguments { report, out, search, project }: Arguments) -> Result<Status> {
    let warnings = warnings::read(&report)?;
    let (input, settings) = project.start()?;
    let request = Request {
        input: &input,
        name: None,
        settings: &settings,
        static_only: false,
        search: search.time(),
        baseline: None,
    };
    let output = Output::open(&out)?;
    let report = Bars::during(&input, |progress| pipeline::triage(&request, &warnings, &output, progress))?;
    Ok(audit::show(&report, &out))
}

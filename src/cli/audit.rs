//! `habeas audit`.

use std::path::Path;
use std::slice;

use annotate_snippets::Renderer;
use anyhow::Result;

use super::bars::Bars;
use super::options::{AuditOptions, ProjectOptions};
use super::{Status, print};
use crate::pipeline::{self, Output, Request, Settings};
use crate::report::{Record, Report, printable, terminal};

/// Find the bugs in a project, and reproduce them
#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    audit: AuditOptions,
    #[command(flatten)]
    project: ProjectOptions,
}

pub(super) fn run(Arguments { audit, project }: Arguments) -> Result<Status> {
    let (input, settings) = project.start()?;
    let settings = Settings { engine: audit.engine, ..settings };
    let request = Request {
        input: &input,
        name: None,
        settings: &settings,
        static_only: audit.static_only,
        search: audit.search.time(),
        baseline: audit.baseline.as_deref(),
    };
    let output = Output::open(&audit.out)?;
    let report = Bars::during(&input, |progress| pipeline::audit(&request, &output, progress))?;
    Ok(show(&report, &audit.out))
}

/// Prints a report that was published in `out`.
pub(super) fn show(report: &Report, out: &Path) -> Status {
    show_findings(&report.findings, out);
    print(terminal::totals(&report.summary, &report.findings));
    point_to_page(out);
    Status::of(slice::from_ref(&report.summary), &report.findings)
}

pub(super) fn show_findings(findings: &[Record], out: &Path) {
    print(terminal::findings(findings, out, &Renderer::styled()));
}

pub(super) fn point_to_page(out: &Path) {
    print(format!("The full report is {}\n", printable(&out.join("report.html").to_string_lossy())));
}

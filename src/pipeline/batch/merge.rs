//! Joins the reports of a batch's projects.

use anyhow::Result;
use serde_json::json;

use super::Batch;
use crate::pipeline::output::{self, Output};
use crate::report::{self, FORMAT_VERSION, Record, Report, Summary};

pub struct Merged {
    /// One for each project, in the order of the settings.
    pub summaries: Vec<Summary>,
    pub findings: Vec<Record>,
}

impl Batch<'_> {
    /// Writes the merged reports. A project with no report counts as failed.
    pub fn merge(&self) -> Result<Merged> {
        let output = Output::wait_for(self.out)?;
        let (mut summaries, mut findings, mut guesses) = (Vec::new(), Vec::new(), Vec::new());
        for name in self.settings.projects.iter().map(|project| &project.name) {
            let report = output::read_report(&self.out.join(name)).unwrap_or_else(|error| {
                Report::of_failure(name, format!("it has no report ({error:#}); audit it again"))
            });
            let relocate =
                |record: Record| Record { bundle: record.bundle.map(|path| format!("{name}/{path}")), ..record };
            findings.extend(report.findings.into_iter().map(relocate));
            guesses.extend(report.guesses.into_iter().map(relocate));
            summaries.push(report.summary);
        }
        report::arrange(&mut findings);
        report::arrange(&mut guesses);
        output.write_lists(&summaries, &findings, &guesses)?;
        output.write(
            "summary.json",
            format!("{:#}\n", json!({"format_version": FORMAT_VERSION, "projects": summaries})),
        )?;
        Ok(Merged { summaries, findings })
    }
}

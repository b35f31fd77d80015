//! One project of a batch: auditing it, and knowing when that need not be done again.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::tether::Tether;
use super::{Batch, fetch};
use crate::capture::{self, WORK_FOLDER};
use crate::pipeline::output::{self, Output};
use crate::pipeline::{Origin, Progress, ProjectSettings, Request, Settings, audit, start_threads};
use crate::report::Report;

/// In a project's work folder: the fingerprint of the audit that finished there.
const FINISHED: &str = "finished";

impl Batch<'_> {
    /// Fetches and audits one project in this process, which [`run`](Batch::run) started. A failure becomes the
    /// project's report.
    pub fn audit_member(&self, project: &ProjectSettings, progress: Progress) -> Result<()> {
        let tether = Tether::to_batch()?;
        let output = Output::wait_for(&self.out.join(&project.name))?;
        // Another batch may have done the work while this one waited.
        if self.finished_report(project).is_some() {
            return Ok(());
        }
        let fingerprint = self.fingerprint(project);
        let stamp = Path::new(WORK_FOLDER).join(FINISHED);
        output.write(&stamp, "")?;
        match self.fetch_and_audit(project, &output, &tether, progress) {
            Ok(_) => output.write(&stamp, fingerprint),
            Err(error) => output.publish_failure(&project.name, format!("{error:#}")),
        }
    }

    /// The report of an earlier audit, if it succeeded and nothing that it rests on has changed.
    pub(super) fn finished_report(&self, project: &ProjectSettings) -> Option<Report> {
        let folder = self.out.join(&project.name);
        let stamp = fs::read_to_string(folder.join(WORK_FOLDER).join(FINISHED)).ok()?;
        output::read_report(&folder)
            .ok()
            .filter(|report| report.summary.failure.is_none() && stamp == self.fingerprint(project))
    }

    /// Records a failure that the project's own process could not, unless another batch has finished it meanwhile.
    pub(super) fn give_up(&self, project: &ProjectSettings, failure: String) -> Result<()> {
        let output = Output::wait_for(&self.out.join(&project.name))?;
        match self.finished_report(project) {
            Some(_) => Ok(()),
            None => output.publish_failure(&project.name, failure),
        }
    }

    fn fetch_and_audit(
        &self,
        project: &ProjectSettings,
        output: &Output,
        tether: &Tether,
        progress: Progress,
    ) -> Result<Report> {
        let input = fetch(project, &output.work().join("fetched"), &output::claim(self.out)?)?;
        let share = tether.wait_for_share()?;
        let settings = Settings { memory: Some(share.megabytes), ..self.settings.narrowed_to(project) };
        start_threads(Some(share.cores), &settings)?;
        let request = Request {
            input: &input,
            name: Some(&project.name),
            settings: &settings,
            static_only: self.static_only,
            search: self.search,
            baseline: self.baseline,
        };
        audit(&request, output, progress)
    }

    /// Covers the settings, and the sizes and times of this program, the baseline and a local project's files.
    fn fingerprint(&self, project: &ProjectSettings) -> String {
        let mut files: Vec<_> = std::env::current_exe().into_iter().collect();
        files.extend(self.baseline.map(|folder| folder.join("findings.csv")));
        if let Origin::Path(folder) = &project.origin {
            let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
            let entries = walk.filter_entry(|entry| entry.depth() == 0 || capture::is_part_of_project(entry)).flatten();
            files.extend(entries.filter(|entry| !entry.file_type().is_dir()).map(|entry| entry.into_path()));
        }
        // One file has many spellings, and the batch's processes must agree on the fingerprint.
        let state = |path: &PathBuf| {
            let file = fs::metadata(path).ok()?;
            Some((path.canonicalize().ok()?, file.len(), file.modified().ok()?))
        };
        let states: Vec<_> = files.iter().map(state).collect();
        let settings =
            (self.settings.narrowed_to(project), &project.origin, &project.recipe, self.static_only, self.search);
        blake3::hash(format!("{settings:?} {states:?}").as_bytes()).to_string()
    }
}

//! Stage two, unless an earlier run had the same sources, inputs and candidates.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::cache::{Digest, Store, Verdicts};
use super::{Output, Settings, Subject};
use crate::finding::{Candidate, Finding, Kind};
use crate::validate::{Audit, Effort, validate};

pub(super) struct Job<'a> {
    pub(super) subject: &'a Subject,
    pub(super) settings: &'a Settings,
    /// The kinds that are reported even if no candidate predicted them.
    pub(super) discovers: &'a [Kind],
    pub(super) search: Option<Duration>,
    pub(super) output: &'a Output,
}

#[derive(Default)]
pub(super) struct Judged {
    pub(super) findings: Vec<Finding>,
    pub(super) effort: Effort,
    pub(super) is_reused: bool,
}

/// `on_finding` sees each finding once its bundle is complete.
pub(super) fn run(job: &Job, candidates: Vec<Candidate>, on_finding: &(dyn Fn(&Finding) + Sync)) -> Result<Judged> {
    let (store, out) = (Store::open(&job.output.work(), "verdicts")?, job.output.folder());
    let discovers: Vec<_> = job.discovers.iter().copied().filter(|&kind| job.settings.checks(kind)).collect();
    let audit = audit(job, &discovers, out);
    // A search is bounded by time, so another may find more.
    let key = job.subject.sources.filter(|_| job.search.is_none()).map(|sources| {
        let setup = format!("{:?}", (audit.project, job.settings.digest(), job.discovers, out));
        Digest::of(&(sources, setup, audit.input_files(), &candidates))
    });
    let known = key.and_then(|key| store.get::<Verdicts>(key));
    let is_reused = known.is_some();
    let verdicts = match known {
        Some(verdicts) => {
            verdicts.write_bundles(out).context("cannot write the bundles")?;
            verdicts.findings.iter().for_each(on_finding);
            verdicts
        }
        None => {
            let (findings, effort) = validate(&audit, candidates, on_finding)?;
            let verdicts = Verdicts::gather(findings, effort, out).context("cannot read the bundles")?;
            // Another run may fare better, once a library has been installed or the machine is less busy.
            key.filter(|_| verdicts.effort.mishaps == 0).inspect(|&key| store.put(key, &verdicts));
            verdicts
        }
    };
    store.sweep();
    Ok(Judged { findings: verdicts.findings, effort: verdicts.effort, is_reused })
}

fn audit<'a>(job: &Job<'a>, discovers: &'a [Kind], out: &'a Path) -> Audit<'a> {
    let Subject { project, program, calls, library, units, lost_functions, .. } = job.subject;
    let is_whole = units.analysed == units.total
        && *lost_functions == 0
        && project.build_failure.is_none()
        && project.problems.is_empty();
    let (is_located, runs, search) = (!job.discovers.is_empty(), &job.settings.runs, job.search);
    Audit { project, program, calls, library, is_whole, is_located, runs, discovers, search, out }
}

//! One audit, from what the user named to the reports.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{panic, thread};

use anyhow::{Context, Result};
use crossbeam::channel;

use super::progress::{Stopwatch, deep_thread};
use super::stage_one::{self, Coverage, Job};
use super::stage_two::{self, Judged};
use super::{Output, Progress, Settings, Stage, Subject, memory, waivers};
use crate::capture::Input;
use crate::finding::{Candidate, Finding, FindingId, Kind, Verdict};
use crate::report::{self, Record, Report, Share, Sources, Summary};
use crate::sandbox::Sandbox;

pub struct Request<'a> {
    pub input: &'a Input,
    /// The project's name in a batch, and so in a batch's baseline. Otherwise it goes by its folder's.
    pub name: Option<&'a str>,
    pub settings: &'a Settings,
    pub static_only: bool,
    /// How long stage two may fuzz.
    pub search: Option<Duration>,
    /// The output folder of an earlier audit, whose findings do not fail this one.
    pub baseline: Option<&'a Path>,
}

/// How many candidates may wait for stage two before stage one pauses.
const BACKLOG: usize = 1024;

/// Hands each candidate to the function that it is given, and says how much of the subject it covered.
pub(super) type Supply<'a> = &'a dyn Fn(&Subject, &(dyn Fn(Candidate) + Sync)) -> Result<Coverage>;

/// Writes every report to `output`.
pub fn audit(request: &Request, output: &Output, progress: Progress) -> Result<Report> {
    let analysed = |done, total| progress(Stage::Analyse, done, total);
    audit_of(
        request,
        output,
        progress,
        &|subject, emit| {
            let work = output.work();
            rayon::scope(|_| stage_one::run(&Job::of(subject, request.settings, &work), &analysed, emit))
        },
        &Kind::ALL,
    )
}

/// An audit of the candidates that `supply` gives, in place of stage one's. Faults of the kinds in `discovers`
/// are reported even if no candidate predicted them.
pub(super) fn audit_of(
    request: &Request,
    output: &Output,
    progress: Progress,
    supply: Supply,
    discovers: &[Kind],
) -> Result<Report> {
    let known = request.baseline.map(|folder| read_baseline(folder, request.name)).transpose()?.unwrap_or_default();
    if !request.static_only {
        Sandbox::new().context("no audited code runs without the sandbox, though `--static-only` needs none")?;
    }
    output.clear()?;
    let mut subject = Subject::prepare(request.input, request.settings, &output.work(), progress)?;
    if let Some(name) = request.name {
        subject.project.name = name.to_owned();
    }
    let mut stopwatch = subject.stopwatch.clone();
    let (Judged { mut findings, effort, is_reused }, coverage) =
        run_stages(&subject, supply, discovers, request, output, &mut stopwatch, progress)?;
    findings.sort_by(|a, b| a.candidate.id.cmp(&b.candidate.id));
    output.write_candidates(findings.iter().map(|finding| &finding.candidate))?;

    let mut report = make_report(&subject, findings, &known, output.folder());
    let summary = &mut report.summary;
    summary.functions = Share { total: coverage.total + subject.lost_functions, analysed: coverage.analysed };
    summary.problems.extend(coverage.problems.iter().cloned());
    summary.stage_one = serde_json::to_value(&coverage)?;
    summary.stage_two = serde_json::to_value(effort)?;
    summary.resources = serde_json::json!({
        "memory_limit_megabytes": memory::limit(request.settings),
        "threads": rayon::current_num_threads(),
        "graph_spills": coverage.reuse.spills,
        "reused_units": subject.reused_units,
        "reused_functions": coverage.reuse.functions,
        "reused_verdicts": is_reused,
    });
    summary.stages = stopwatch.costs;
    if coverage.analysed == 0 {
        summary.failure.get_or_insert("no function could be analysed; see the problems in summary.json".to_owned());
    }
    output.publish(&report)?;
    Ok(report)
}

fn read_baseline(folder: &Path, project: Option<&str>) -> Result<BTreeSet<FindingId>> {
    let path = folder.join("findings.csv");
    report::csv::standing_ids(&path, project).with_context(|| format!("cannot read the baseline {}", path.display()))
}

/// Stage one feeds stage two, which has a thread of its own outside the pool, so that neither can starve the other.
fn run_stages(
    subject: &Subject,
    supply: Supply,
    discovers: &[Kind],
    request: &Request,
    output: &Output,
    stopwatch: &mut Stopwatch,
    progress: Progress,
) -> Result<(Judged, Coverage)> {
    let (sender, receiver) = channel::bounded(BACKLOG);
    let (emitted, judged) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let on_finding = |finding: &Finding| {
        output.note_bundle(finding.bundle.as_deref());
        let done = judged.fetch_add(1, Ordering::Relaxed) + 1;
        progress(Stage::Reproduce, done, done.max(emitted.load(Ordering::Relaxed)));
    };
    let stage_two = || {
        if request.static_only {
            return Ok(Judged { findings: receiver.into_iter().map(unjudged).collect(), ..Judged::default() });
        }
        let job = stage_two::Job { subject, settings: request.settings, discovers, search: request.search, output };
        stage_two::run(&job, receiver.into_iter().collect(), &on_finding)
    };
    thread::scope(|scope| {
        let stage_two = deep_thread().spawn_scoped(scope, stage_two)?;
        // Owned here, so that a failure in stage one also ends stage two's wait.
        let sender = sender;
        let emit = |candidate: Candidate| {
            if request.settings.checks(candidate.kind) {
                emitted.fetch_add(1, Ordering::Relaxed);
                // Stage two hangs up only if it has failed, and says why when it is joined.
                sender.send(candidate).ok();
            }
        };
        let coverage = supply(subject, &emit)?;
        drop(sender);
        stopwatch.ended(Stage::Analyse);
        if !request.static_only {
            progress(Stage::Reproduce, 0, emitted.load(Ordering::Relaxed));
        }
        let verdicts = stage_two.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?;
        if !request.static_only {
            stopwatch.ended(Stage::Reproduce);
        }
        Ok((verdicts, coverage))
    })
}

fn unjudged(candidate: Candidate) -> Finding {
    let (reason, entry) = Default::default();
    Finding { candidate, verdict: Verdict::Candidate, reason, entry, injected: Vec::new(), bundle: None }
}

/// A report that says nothing yet of stage one.
fn make_report(subject: &Subject, findings: Vec<Finding>, known: &BTreeSet<FindingId>, out: &Path) -> Report {
    let project = &subject.project;
    let mut sources = Sources::new(&project.root);
    let mut problems = BTreeSet::new();
    let (mut firm, mut guesses) = (Vec::new(), Vec::new());
    for finding in findings {
        let is_guess = finding.candidate.guess.is_some() && finding.verdict != Verdict::Confirmed;
        let mut record = Record::new(finding, &project.name, &mut sources, out);
        record.waiver = waivers::find(&record, &mut sources, known, &mut problems);
        if is_guess { &mut guesses } else { &mut firm }.push(record);
    }
    report::arrange(&mut firm);
    report::arrange(&mut guesses);
    let summary = Summary {
        failure: subject.failure.clone(),
        guesses: guesses.len(),
        units: subject.units,
        clients: project.units.iter().filter(|unit| unit.is_client).map(|unit| project.name_of(&unit.source)).collect(),
        public_headers: project.api.headers.iter().map(|header| project.name_of(header)).collect(),
        targets: project.targets.iter().map(|target| project.name_of(&target.output)).collect(),
        problems: subject.problems.iter().cloned().chain(problems).collect(),
        ..Summary::counting(&project.name, &firm)
    };
    Report { summary, findings: firm, guesses }
}

//! Counts what a tool reported, from the report that an audit or a triage made of it.

use serde_json::Value;

use crate::finding::{Kind, Verdict};
use crate::pipeline::LabelledBug;
use crate::report::bench::{Score, Site};
use crate::report::{Record, Report};

/// habeas does not report what it has refuted itself.
pub(super) fn of_habeas(report: &Report, bugs: &[LabelledBug]) -> Score {
    let count =
        |name: &str| report.summary.stage_one["solving"].get(name).and_then(Value::as_u64).unwrap_or(0) as usize;
    Score {
        functions: report.summary.functions,
        queries: count("simplified") + count("decided_cheaply") + count("given_to_z3"),
        queries_to_z3: count("given_to_z3"),
        ..score(report, bugs, |record| record.verdict != Verdict::Refuted)
    }
}

pub(super) fn of_peer(triage: &Report, warnings: usize, bugs: &[LabelledBug]) -> Score {
    Score { warnings: Some(warnings), ..score(triage, bugs, |_| true) }
}

fn score(report: &Report, bugs: &[LabelledBug], is_reported: fn(&&Record) -> bool) -> Score {
    let site = |Record { project, place, kind, .. }: &Record| Site {
        project: project.clone(),
        file: place.file.clone(),
        function: place.function.clone(),
        kind: comparable(*kind),
    };
    let sites: Vec<Site> = report.findings.iter().filter(is_reported).map(site).collect();
    let all = report.findings.iter().chain(&report.guesses);
    let mut score = Score {
        reports: sites.len(),
        labelled_bugs_found: bugs.iter().filter(|bug| sites.iter().any(|site| is_at(bug, site))).count(),
        sites: sites.into_iter().collect(),
        ids: all.map(|record| (record.project.clone(), record.id.clone())).collect(),
        ..Score::default()
    };
    report.findings.iter().for_each(|record| *score.verdicts.entry(record.verdict).or_default() += 1);
    score
}

/// A label may leave out a function's namespace and class.
fn is_at(bug: &LabelledBug, site: &Site) -> bool {
    let is_named =
        |name: &String| site.function.strip_suffix(name).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"));
    comparable(bug.kind) == site.kind && bug.file == site.file && bug.functions.iter().any(is_named)
}

/// Tools disagree on whether a second `free` is a use after the first.
fn comparable(kind: Kind) -> Kind {
    if kind == Kind::DoubleFree { Kind::UseAfterFree } else { kind }
}

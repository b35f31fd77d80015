//! Stage two on another tool's warnings.

mod files;
mod locator;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use self::locator::Locator;
use super::audit::audit_of;
use super::stage_one::Coverage;
use super::{Output, Progress, Request, Subject};
use crate::finding::{Candidate, FindingId};
use crate::report::Report;
use crate::report::warnings::{Spot, Warning};

/// An audit with `warnings` in place of stage one.
pub fn triage(request: &Request, warnings: &[Warning], output: &Output, progress: Progress) -> Result<Report> {
    ensure_ours(!files::are_plainly_absent(request.input, warnings), warnings)?;
    audit_of(
        request,
        output,
        progress,
        &|subject, emit| {
            let (candidates, problems) = candidates(subject, warnings)?;
            candidates.into_iter().for_each(emit);
            let functions = subject.program.functions.iter_enumerated();
            let total =
                functions.filter(|&(id, function)| function.body.is_some() && subject.program.is_subject(id)).count();
            Ok(Coverage { total, analysed: total, problems, ..Coverage::default() })
        },
        &[],
    )
}

/// The candidates, and a sentence for each warning that gives none. Fails if the warnings are about other sources.
fn candidates(subject: &Subject, warnings: &[Warning]) -> Result<(Vec<Candidate>, Vec<String>)> {
    let locator = Locator::new(subject, warnings);
    let ours: Vec<&Warning> = warnings.iter().filter(|warning| locator.file(&warning.place).is_some()).collect();
    ensure_ours(!ours.is_empty(), warnings)?;
    ensure!(
        ours.is_empty() || ours.iter().any(|warning| !locator.is_stale(warning)),
        "the report is about other sources: its files, such as {}, differ in size from this project's",
        ours[0].place.file
    );
    let (mut candidates, mut problems) = (Vec::new(), Vec::new());
    let mut seen = BTreeSet::new();
    let mut twins: BTreeMap<FindingId, usize> = BTreeMap::new();
    for warning in warnings {
        let Spot { file, line, column } = &warning.place;
        match locator.candidate(warning) {
            // A tool repeats a warning in a header for each unit.
            Ok(candidate) if !seen.insert((candidate.id.clone(), candidate.place.clone(), *line, *column)) => {}
            Ok(mut candidate) => {
                let earlier = twins.entry(candidate.id.clone()).and_modify(|count| *count += 1).or_default();
                if *earlier > 0 {
                    candidate.id = FindingId::new(&[&candidate.id.to_string(), &earlier.to_string()]);
                }
                candidates.push(candidate);
            }
            Err(why) => problems.push(format!("{file}:{line}: `{}` has no verdict: {why}", warning.rule)),
        }
    }
    Ok((candidates, problems))
}

fn ensure_ours(is_ours: bool, warnings: &[Warning]) -> Result<()> {
    if let Some(first) = warnings.first() {
        let example = &first.place.file;
        ensure!(is_ours, "the report is about other sources: this project has none of its files, such as {example}");
    }
    Ok(())
}

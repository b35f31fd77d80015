//! A finding as reports show it: complete, and free of the program it was found in.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::attachment::{Attachment, attachments};
use super::{Excerpt, Sources};
use crate::finding::{Assignment, Finding, FindingId, Kind, Place, Verdict};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub id: FindingId,
    pub project: String,
    pub kind: Kind,
    pub verdict: Verdict,
    pub place: Location,
    pub source: Location,
    pub message: String,
    pub reason: String,
    pub entry: String,
    pub injected: Vec<String>,
    /// Ends at `place`, or holds it.
    pub trace: Vec<TraceStep>,
    pub model: Vec<ModelValue>,
    /// Relative to the output folder.
    pub bundle: Option<String>,
    pub attachments: Vec<Attachment>,
    /// The worst of the findings that share this one's root cause.
    pub cause: FindingId,
    pub waiver: Option<Waiver>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TraceStep {
    #[serde(flatten)]
    pub place: Location,
    pub note: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Excerpt>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelValue {
    pub name: String,
    pub value: i64,
}

/// Why a finding does not fail a build.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Waiver {
    Baseline,
    /// The reason that a comment in the source gives.
    Ignored(String),
}

impl Record {
    /// `out` is the folder that holds its bundle.
    pub fn new(finding: Finding, project: &str, sources: &mut Sources, out: &Path) -> Record {
        let Finding { candidate, verdict, reason, entry, injected, bundle, .. } = finding;
        let mut steps: Vec<_> = candidate.trace.iter().map(|step| (&step.place, step.note.as_str())).collect();
        if !steps.iter().any(|(place, _)| **place == candidate.place) {
            steps.push((&candidate.place, "the fault happens here"));
        }
        let step = |(place, note): (&Place, &str)| TraceStep {
            place: place.into(),
            note: note.to_owned(),
            excerpt: sources.excerpt(place),
        };
        Record {
            id: candidate.id.clone(),
            project: project.to_owned(),
            kind: candidate.kind,
            verdict,
            place: (&candidate.place).into(),
            source: (&candidate.source).into(),
            message: candidate.message.clone(),
            reason,
            entry,
            injected,
            trace: steps.into_iter().map(step).collect(),
            model: candidate.model.iter().map(ModelValue::from).collect(),
            attachments: bundle.as_ref().map(|bundle| attachments(&out.join(bundle))).unwrap_or_default(),
            bundle,
            cause: candidate.id.clone(),
            waiver: None,
        }
    }

    pub fn fails_build(&self) -> bool {
        matches!(self.verdict, Verdict::Confirmed | Verdict::Candidate) && self.waiver.is_none()
    }

    /// How bad the kind of bug usually is, whatever the verdict.
    pub fn severity(&self) -> &'static str {
        ["high", "medium", "low"][harmlessness(self.kind)]
    }

    /// Findings share a cause if one function gets the same bad value at the same place, whether it then uses the
    /// value itself or hands it on. So two callers of one failing allocator are two bugs. Each leak is its own.
    fn root_cause(&self) -> (Kind, Location, String, Option<Location>) {
        let is_leak = matches!(self.kind, Kind::MemoryLeak | Kind::ResourceLeak);
        let own = || self.trace.iter().map(|step| &step.place).find(|place| place.function == self.place.function);
        let arrival = if is_leak { Some(&self.place) } else { self.arrival().or_else(own) };
        let function = arrival.unwrap_or(&self.place).function.clone();
        (self.kind, self.source.clone(), function, arrival.filter(|place| is_leak || **place != self.place).cloned())
    }

    /// A trace goes down to the source, and then on from some function on that way. This is its step in that function.
    fn arrival(&self) -> Option<&Location> {
        let source = self.trace.iter().position(|step| step.place == self.source)?;
        let onward = &self.trace.get(source + 1)?.place;
        self.trace[..=source].iter().map(|step| &step.place).rfind(|place| place.function == onward.function)
    }
}

/// Sorts findings worst first, and points each at the first with its root cause.
pub fn arrange(records: &mut [Record]) {
    records.sort_by_cached_key(|r| (r.verdict, harmlessness(r.kind), r.project.clone(), r.place.clone(), r.id.clone()));
    let mut first_with = BTreeMap::new();
    for record in records {
        let key = (record.project.clone(), record.root_cause(), record.waiver.is_some());
        record.cause = first_with.entry(key).or_insert(record.id.clone()).clone();
    }
}

fn harmlessness(kind: Kind) -> usize {
    match kind {
        Kind::UseAfterFree
        | Kind::DoubleFree
        | Kind::InvalidFree
        | Kind::OutOfBounds
        | Kind::PathTraversal
        | Kind::CommandInjection
        | Kind::FormatString
        | Kind::SensitiveDataLeak => 0,
        Kind::NullDereference | Kind::UninitializedRead | Kind::DivisionByZero | Kind::AssertionFailure => 1,
        Kind::MemoryLeak | Kind::ResourceLeak => 2,
    }
}

impl From<&Place> for Location {
    fn from(Place { file, line, column, function }: &Place) -> Location {
        Location { file: file.clone(), line: *line, column: *column, function: function.clone() }
    }
}

impl From<&Assignment> for ModelValue {
    fn from(assignment: &Assignment) -> ModelValue {
        ModelValue { name: assignment.name.clone(), value: assignment.value }
    }
}

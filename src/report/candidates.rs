//! `candidates.jsonl`: stage one's output, a candidate a line.

use serde::{Deserialize, Serialize};

use super::{FORMAT_VERSION, Location, ModelValue, TraceStep};
use crate::finding::{Candidate, FindingId, Guess, Kind, Step};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Line {
    pub format_version: u32,
    pub id: FindingId,
    pub kind: Kind,
    #[serde(flatten)]
    pub place: Location,
    pub source: Location,
    pub message: String,
    /// Its class, if it is a guess.
    pub guess: Option<String>,
    pub trace: Vec<TraceStep>,
    pub model: Vec<ModelValue>,
    /// The model satisfies the whole condition.
    #[serde(default)]
    pub exact: bool,
}

pub fn render<'a>(candidates: impl IntoIterator<Item = &'a Candidate>) -> String {
    let text = |candidate| serde_json::to_string(&line(candidate)).expect("plain data serialises") + "\n";
    candidates.into_iter().map(text).collect()
}

fn line(candidate: &Candidate) -> Line {
    let step = |step: &Step| TraceStep { place: (&step.place).into(), note: step.note.clone(), excerpt: None };
    Line {
        format_version: FORMAT_VERSION,
        id: candidate.id.clone(),
        kind: candidate.kind,
        place: (&candidate.place).into(),
        source: (&candidate.source).into(),
        message: candidate.message.clone(),
        guess: candidate.guess.map(|guess| class_name(guess).to_owned()),
        trace: candidate.trace.iter().map(step).collect(),
        model: candidate.model.iter().map(ModelValue::from).collect(),
        exact: candidate.is_exact,
    }
}

fn class_name(guess: Guess) -> &'static str {
    match guess {
        Guess::TestedElsewhere => "tested-elsewhere",
        Guess::Unproved => "unproved",
        Guess::Assertion => "assertion",
        Guess::StateBetweenCalls => "state-between-calls",
    }
}

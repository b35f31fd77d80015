//! A candidate with what stage two made of it.

use serde::{Deserialize, Serialize};

use super::Candidate;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub candidate: Candidate,
    pub verdict: Verdict,
    /// Why it has this verdict.
    pub reason: String,
    /// What was run.
    pub entry: String,
    /// The calls that were made to fail.
    pub injected: Vec<String>,
    /// `bugs/ID`, relative to the output directory.
    pub bundle: Option<String>,
}

/// Worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The fault happened natively, from a real entry.
    Confirmed,
    /// It happened natively, but only from made-up state or a doubtful use of the API.
    Conditional,
    /// Stage two was not run.
    Candidate,
    Undecided,
    /// No run can reach it.
    Refuted,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Confirmed => "confirmed",
            Verdict::Conditional => "conditional",
            Verdict::Candidate => "candidate",
            Verdict::Undecided => "undecided",
            Verdict::Refuted => "refuted",
        }
    }
}

//! `summary.json`: the counts, and what was and was not analysed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{FORMAT_VERSION, Record};
use crate::finding::Verdict;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub format_version: u32,
    pub habeas_version: String,
    pub project: String,
    /// Why the audit could not do its whole job. Without this, no findings means that none were found.
    pub failure: Option<String>,
    /// The number of findings with each verdict.
    pub verdicts: BTreeMap<String, usize>,
    /// The same, for each kind.
    pub kinds: BTreeMap<String, BTreeMap<String, usize>>,
    /// The number of undecided findings for each reason, without the names and numbers in it.
    #[serde(default)]
    pub undecided: BTreeMap<String, usize>,
    pub guesses: usize,
    pub units: Share,
    pub functions: Share,
    /// The units in which nothing is reported: tests, examples and excluded paths.
    pub clients: Vec<String>,
    /// The headers that were taken to declare the API.
    pub public_headers: Vec<String>,
    /// The programs and libraries that the build was seen to link.
    pub targets: Vec<String>,
    /// What was left out or cut short, a sentence each.
    pub problems: Vec<String>,
    /// Stage one's own counters: queries by the layer that decided them, and what its budgets cut.
    pub stage_one: serde_json::Value,
    /// Stage two's: what it spent, and what its budget cut.
    #[serde(default)]
    pub stage_two: serde_json::Value,
    /// The memory limit, what it did to the run, and how much came from the cache.
    #[serde(default)]
    pub resources: serde_json::Value,
    pub stages: Vec<StageCost>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Share {
    pub total: usize,
    pub analysed: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StageCost {
    pub name: String,
    pub seconds: f64,
    /// The most that habeas itself had held by the stage's end.
    pub peak_megabytes: u64,
}

impl Summary {
    /// The counts of `findings`, with nothing yet said of what was analysed.
    pub fn counting(project: &str, findings: &[Record]) -> Summary {
        let mut summary = Summary {
            format_version: FORMAT_VERSION,
            habeas_version: env!("CARGO_PKG_VERSION").to_owned(),
            project: project.to_owned(),
            ..Summary::default()
        };
        for finding in findings {
            if finding.verdict == Verdict::Undecided {
                *summary.undecided.entry(in_general(&finding.reason)).or_default() += 1;
            }
            let verdict = finding.verdict.name();
            *summary.verdicts.entry(verdict.to_owned()).or_default() += 1;
            *summary.kinds.entry(finding.kind.name().to_owned()).or_default().entry(verdict.to_owned()).or_default() +=
                1;
        }
        summary
    }
}

/// `reason` without what differs from one finding to the next: names, places, numbers and a tool's own words.
fn in_general(reason: &str) -> String {
    static PARTICULAR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"`[^`]*`|"[^"]*"|\S*\d[^\s,;)]*"#).expect("the pattern is valid"));
    let general = PARTICULAR.replace_all(reason, "_");
    general.split(": ").next().unwrap_or_default().to_owned()
}

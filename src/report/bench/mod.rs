//! A benchmark's results as plain data. `bench.json` holds them, and the tables and the plot are made from them.

pub mod plot;
pub mod tables;
#[cfg(test)]
mod tests;
mod tool;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use tool::Tool;

use super::Share;
use crate::finding::{FindingId, Kind, Verdict};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Benchmark {
    pub format_version: u32,
    /// How many cores each tool had.
    pub jobs: usize,
    pub versions: BTreeMap<Tool, String>,
    pub not_installed: Vec<Tool>,
    pub projects: Vec<Measured>,
    /// What could not be measured at all, a sentence each.
    pub failures: Vec<String>,
    /// Why a figure is too low or missing, a sentence each.
    pub caveats: Vec<String>,
}

/// One project, or the sum of several.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Measured {
    pub name: String,
    pub units: usize,
    /// Of the units' own files, without the headers that they include.
    pub lines: usize,
    pub labelled_bugs: usize,
    /// A tool that failed has none.
    pub runs: BTreeMap<Tool, Run>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Run {
    pub cost: Cost,
    /// The floor and the rerun have none.
    pub score: Option<Score>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cost {
    pub wall_seconds: f64,
    pub cpu_seconds: f64,
    /// Resident, of the largest single process.
    pub peak_megabytes: f64,
}

/// What a tool reported.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Score {
    /// All that a peer printed, of any kind and with repeats.
    pub warnings: Option<usize>,
    /// Those of habeas's kinds, in the project's own code, each once.
    pub reports: usize,
    pub verdicts: BTreeMap<Verdict, usize>,
    pub labelled_bugs_found: usize,
    /// Only habeas counts these three.
    pub functions: Share,
    pub queries: usize,
    pub queries_to_z3: usize,
    #[serde(skip)]
    pub sites: BTreeSet<Site>,
    /// Each report and guess, with its project.
    #[serde(skip)]
    pub ids: BTreeSet<(String, FindingId)>,
}

/// Tools put one bug on different lines, so their reports are compared by function.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub project: String,
    pub file: String,
    pub function: String,
    pub kind: Kind,
}

impl Benchmark {
    /// Each project, and then their sum if there are several.
    fn rows(&self) -> Vec<Measured> {
        let sum = (self.projects.len() > 1).then(|| sum(&self.projects.iter().collect::<Vec<_>>()));
        self.projects.iter().cloned().chain(sum).collect()
    }

    /// The two tools' runs, summed over the projects that both finished, and how many those are.
    fn side_by_side(&self, tools: [Tool; 2]) -> Option<([Run; 2], usize)> {
        let has_both = |project: &&Measured| tools.iter().all(|tool| project.runs.contains_key(tool));
        let projects: Vec<_> = self.projects.iter().filter(has_both).collect();
        let runs = sum(&projects).runs;
        Some(([runs.get(&tools[0])?.clone(), runs.get(&tools[1])?.clone()], projects.len()))
    }
}

/// It has a run only of the tools that finished every project.
fn sum(projects: &[&Measured]) -> Measured {
    let mut all = Measured { name: "(all)".to_owned(), ..Measured::default() };
    for project in projects {
        all.units += project.units;
        all.lines += project.lines;
        all.labelled_bugs += project.labelled_bugs;
        project.runs.iter().for_each(|(&tool, run)| all.runs.entry(tool).or_default().add(run));
    }
    all.runs.retain(|tool, _| projects.iter().all(|project| project.runs.contains_key(tool)));
    all
}

impl Run {
    fn add(&mut self, Run { cost, score }: &Run) {
        self.cost.wall_seconds += cost.wall_seconds;
        self.cost.cpu_seconds += cost.cpu_seconds;
        self.cost.peak_megabytes = self.cost.peak_megabytes.max(cost.peak_megabytes);
        if let Some(score) = score {
            self.score.get_or_insert_default().add(score);
        }
    }
}

impl Score {
    fn add(&mut self, other: &Score) {
        self.warnings = other.warnings.map(|more| more + self.warnings.unwrap_or(0));
        self.reports += other.reports;
        other.verdicts.iter().for_each(|(&verdict, count)| *self.verdicts.entry(verdict).or_default() += count);
        self.labelled_bugs_found += other.labelled_bugs_found;
        self.functions.total += other.functions.total;
        self.functions.analysed += other.functions.analysed;
        self.queries += other.queries;
        self.queries_to_z3 += other.queries_to_z3;
        self.sites.extend(other.sites.iter().cloned());
        self.ids.extend(other.ids.iter().cloned());
    }
}

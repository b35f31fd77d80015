//! Puts the same units through each engine and each installed peer, one tool at a time and each from a cold start.

mod edit;
pub mod meter;
mod peers;
mod score;
mod trial;
mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use peers::Peer;
use trial::{Outcome, RAW, Trial};
use workload::Workload;

use super::output::Output;
use super::{ProjectSettings, Request, Settings, audit, start_threads, triage};
use crate::capture::{Clang, Input};
use crate::report::FORMAT_VERSION;
use crate::report::bench::{Benchmark, Measured, Tool, plot, tables};
use crate::sparse::Engine;

pub struct Bench<'a> {
    pub settings: &'a Settings,
    /// Each project has a folder in it, which holds an output folder for each tool.
    pub out: &'a Path,
    pub jobs: usize,
    /// The peers' warnings are located and counted, but do not go through stage two.
    pub no_verdicts: bool,
    /// The command that calls [`run_member`](Bench::run_member) for a project and a tool.
    pub member: &'a dyn Fn(&ProjectSettings, Tool) -> Vec<OsString>,
}

impl Bench<'_> {
    /// Rewrites the results after each project. `on_step` is told each project and tool that it is about to run.
    pub fn run(
        &self,
        projects: &[&ProjectSettings],
        tools: &BTreeSet<Tool>,
        on_step: &dyn Fn(&str, &str),
    ) -> Result<Benchmark> {
        let (clang, output) = (Clang::find()?, Output::open(self.out)?);
        let mut benchmark = Benchmark { format_version: FORMAT_VERSION, jobs: self.jobs, ..Benchmark::default() };
        let mut installed = BTreeMap::new();
        for &tool in tools {
            if !tool.is_peer() && tool != Tool::Floor {
                installed.insert(tool, None);
            } else if let Some(peer) = Peer::find(tool, &clang) {
                benchmark.versions.insert(tool, peer.version()?);
                installed.insert(tool, Some(peer));
            } else {
                benchmark.not_installed.push(tool);
            }
        }
        if installed.is_empty() {
            bail!("nothing to measure: none of the chosen tools is installed");
        }
        for project in projects {
            on_step(&project.name, "building");
            match Workload::prepare(self, project, &clang) {
                Ok(workload) => self.measure_all(project, &workload, &installed, &mut benchmark, on_step),
                Err(error) => benchmark.failures.push(format!("{}: {error:#}", project.name)),
            }
            output.write("bench.csv", tables::runs_csv(&benchmark))?;
            output.write("overlap.csv", tables::overlap_csv(&benchmark))?;
            output.write("bench.md", tables::markdown(&benchmark))?;
            output.write("bench.svg", plot::render(&benchmark))?;
            output.write("bench.json", serde_json::to_string_pretty(&benchmark)? + "\n")?;
        }
        Ok(benchmark)
    }

    /// habeas's part in a tool's run, in this process: the audit itself, or the triage of a peer's warnings.
    pub fn run_member(&self, project: &ProjectSettings, tool: Tool) -> Result<()> {
        start_threads(Some(if tool == Tool::OneCore { 1 } else { self.jobs }), self.settings)?;
        let Workload { root, units, .. } = Workload::read(&self.folder_of(project))?;
        let engine = if tool == Tool::Pinpoint { Engine::Pinpoint } else { Engine::Fused };
        let request = Request {
            input: &Input::Units { root, units },
            name: Some(&project.name),
            settings: &Settings { engine, ..self.settings.narrowed_to(project) },
            static_only: if tool.is_peer() { self.no_verdicts } else { tool != Tool::Audit },
            search: None,
            baseline: None,
        };
        let output = Output::open(&self.folder_of(project).join(tool.name()))?;
        let report = if tool.is_peer() {
            triage(&request, &peers::warnings(tool, &output.work().join(RAW))?, &output, &|_, _, _| {})?
        } else {
            audit(&request, &output, &|_, _, _| {})?
        };
        report.summary.failure.map_or(Ok(()), |failure| bail!(failure))
    }

    fn folder_of(&self, project: &ProjectSettings) -> PathBuf {
        self.out.join(&project.name)
    }

    fn measure_all(
        &self,
        project: &ProjectSettings,
        workload: &Workload,
        tools: &BTreeMap<Tool, Option<Peer>>,
        benchmark: &mut Benchmark,
        on_step: &dyn Fn(&str, &str),
    ) {
        let mut runs = BTreeMap::new();
        for (&tool, peer) in tools {
            on_step(&project.name, tool.name());
            let about = |what: String| format!("{} on {}: {what}", tool.name(), project.name);
            let folder = self.folder_of(project).join(tool.name());
            let trial = Trial { bench: self, project, workload, tool, folder };
            match trial.measure(peer.as_ref()) {
                Ok(Outcome { run, caveat }) => {
                    runs.extend(run.map(|run| (tool, run)));
                    benchmark.caveats.extend(caveat.map(about));
                }
                Err(error) => benchmark.failures.push(about(format!("{error:#}"))),
            }
        }
        let (name, units, lines) = (project.name.clone(), workload.units.len(), workload.lines());
        benchmark.projects.push(Measured { name, units, lines, labelled_bugs: project.bugs.len(), runs });
    }
}

//! How the floor and the other analysers are run, and how their warnings are read. Each keeps its default checkers.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::Resource;

use super::meter::{Plan, Task};
use super::workload::Workload;
use crate::capture::{Clang, CompileUnit, Language};
use crate::report::bench::Tool;
use crate::report::warnings::{self, Warning, diagnostics};
use crate::sandbox::under_kernel_limits;

/// What one process on one unit may take. GCC's analyser can outgrow any machine on a large one.
const BYTES_A_UNIT: u64 = 12 << 30;

/// An installed program other than habeas.
pub(super) struct Peer {
    tool: Tool,
    program: PathBuf,
}

impl Peer {
    pub(super) fn find(tool: Tool, clang: &Clang) -> Option<Peer> {
        let is_clang = matches!(tool, Tool::Floor | Tool::Clang);
        Some(Peer { tool, program: if is_clang { clang.path().to_owned() } else { which::which(tool.name()).ok()? } })
    }

    pub(super) fn version(&self) -> Result<String> {
        let output = Command::new(&self.program).arg("--version").output();
        let text = output.with_context(|| format!("cannot run {}", self.program.display()))?.stdout;
        Ok(String::from_utf8_lossy(&text).lines().next().unwrap_or_default().to_owned())
    }

    /// All that it writes goes to `raw`. No process gets more than `timeout` of a core.
    pub(super) fn plan(&self, workload: &Workload, raw: &Path, jobs: usize, timeout: Duration) -> Plan {
        let time = (Resource::Cpu, timeout.as_secs());
        let task = |limits: &[_], arguments: Vec<OsString>, directory: &Path, log| Task {
            command: [under_kernel_limits(limits), vec![self.program.clone().into()], arguments].concat(),
            directory: directory.to_owned(),
            log,
        };
        let on_unit = |(index, unit): (usize, &CompileUnit)| {
            let log = raw.join(format!("{index:05}.log"));
            let arguments = self.unit_arguments(unit, &log.with_extension("sarif"));
            task(&[time, (Resource::As, BYTES_A_UNIT)], arguments, &unit.directory, log)
        };
        let tasks = match self.project_arguments(workload, raw, jobs) {
            // It starts in `raw`, where it meets no settings file that came with the project.
            Some(arguments) => vec![task(&[time], arguments, raw, raw.join("all.log"))],
            None => workload.units.iter().enumerate().map(on_unit).collect(),
        };
        Plan { tasks, at_once: jobs }
    }

    /// For a tool that takes a whole compilation database, and runs its own jobs.
    fn project_arguments(&self, workload: &Workload, raw: &Path, jobs: usize) -> Option<Vec<OsString>> {
        let (jobs, database) = (jobs.to_string(), workload.database.to_string_lossy());
        match self.tool {
            Tool::Infer => {
                let (root, results) = (workload.root.to_string_lossy(), raw.join("infer-out"));
                let places = ["--project-root", &root, "--results-dir", &results.to_string_lossy()].map(OsString::from);
                let run = ["run", "--keep-going", "--jobs", &jobs, "--compilation-database", &database];
                Some(run.into_iter().map(OsString::from).chain(places).collect())
            }
            Tool::Cppcheck => {
                let [warning, step] = diagnostics::CPPCHECK_TEMPLATES;
                let templates = [format!("--template={warning}"), format!("--template-location={step}")];
                let run = ["--quiet".to_owned(), format!("-j{jobs}"), format!("--project={database}")];
                Some(run.into_iter().chain(templates).map(OsString::from).collect())
            }
            _ => None,
        }
    }

    fn unit_arguments(&self, unit: &CompileUnit, sarif: &Path) -> Vec<OsString> {
        let (flags, action, output): (_, &[&str], _) = match self.tool {
            Tool::Clang => (unit.arguments(), &["--analyze", "--analyzer-output", "sarif"], sarif),
            Tool::Gcc => {
                let language = if unit.language == Language::Cpp { "-xc++" } else { "-xc" };
                let flags = [&[language.to_owned()], &unit.flags[..]].concat();
                (flags, &["-O0", "-fanalyzer", "-fdiagnostics-plain-output"], Path::new("/dev/null"))
            }
            _ => (unit.arguments(), &["-O0", "-g", "-emit-llvm"], Path::new("/dev/null")),
        };
        let words = flags.iter().map(String::as_str).chain(action.iter().copied()).map(OsString::from);
        words.chain(["-c".into(), unit.source.clone().into(), "-o".into(), output.into()]).collect()
    }
}

/// The warnings that a peer's run left in `raw`.
pub(super) fn warnings(tool: Tool, raw: &Path) -> Result<Vec<Warning>> {
    if tool == Tool::Infer {
        return warnings::read(&raw.join("infer-out/report.json"));
    }
    let mut files = fs::read_dir(raw)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    let mut found = Vec::new();
    for file in files {
        if tool != Tool::Clang {
            found.extend(diagnostics::warnings(&String::from_utf8_lossy(&fs::read(file)?)));
        } else if file.extension().is_some_and(|extension| extension == "sarif") {
            found.extend(warnings::read(&file)?);
        }
    }
    Ok(found)
}

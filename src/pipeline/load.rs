//! Compiles a project's units to bitcode, lowers them and links them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::panic::catch_unwind;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rayon::prelude::*;
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::Serialize;

use super::cache::{Digest, Store, Units};
use super::memory;
use crate::capture::{Clang, CompileUnit, Language, LinkTarget, Project};
use crate::ir::{self, FileRole, Op, Program, SourceType, Unit, UnitId};
use crate::llvm::{self, Lowered};

/// The hidden subcommand that takes a file and calls [`check_bitcode`].
pub const CHECK_BITCODE: &str = "check-bitcode";

#[derive(Debug)]
pub struct Loaded {
    /// It has a unit for each of the project's, empty if that failed.
    pub program: Program,
    pub problems: Vec<Problem>,
    /// How many units came from the cache.
    pub reused: usize,
    /// How many did not fit in memory.
    pub left_out: usize,
    /// Stands for all that the units were compiled from, if that is known.
    pub(super) sources: Option<Digest>,
}

/// Something that the program lacks. Units go by their paths in reports.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Problem {
    FailedUnit {
        unit: String,
        cause: String,
    },
    NoDebugInfo {
        unit: String,
    },
    FailedFunction {
        unit: String,
        function: String,
    },
    /// Counts instructions in the project's own functions.
    Unsupported {
        what: &'static str,
        count: usize,
        functions: Vec<String>,
    },
}

/// `progress` is told how many units are done, and of how many. A unit that fails is a problem, not an error.
/// Units are cached in `work`. Those that would not fit in `megabytes` are left out.
pub fn load(
    project: &Project,
    clang: &Clang,
    work: &Path,
    megabytes: u64,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Result<Loaded> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let flags = llvm::clang_flags(scratch.path()).context("cannot write to a temporary folder")?;
    let store = Store::open(work, "units")?;
    let cache = Units::new(&store, clang, scratch.path())?;
    let (reused, left_out) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let lowered = |index: usize, unit: &CompileUnit| {
        if !memory::has_room_for_code(megabytes) {
            left_out.fetch_add(1, Ordering::Relaxed);
            bail!("it does not fit in the memory limit of {megabytes} MB");
        }
        if let Some((lowered, key)) = cache.get(unit) {
            reused.fetch_add(1, Ordering::Relaxed);
            return Ok((lowered, Some(key)));
        }
        let rule = scratch.path().join(format!("{index}.d"));
        let lowered = lower(unit, clang, &flags, &rule)?;
        let key = cache.put(unit, &fs::read(rule).unwrap_or_default(), &lowered);
        Result::Ok((lowered, key))
    };

    // Largest first, so that no thread is left alone with a long one at the end.
    let mut queue: Vec<_> = project.units.iter().enumerate().collect();
    queue.sort_by_cached_key(|(_, unit)| Reverse(fs::metadata(&unit.source).map_or(0, |file| file.len())));
    let done = AtomicUsize::new(0);
    let outcomes: BTreeMap<_, _> = (queue.into_iter().par_bridge())
        .map(|(index, unit)| {
            let outcome = lowered(index, unit).map(|(lowered, key)| (place_files(lowered, unit, project), key));
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, project.units.len());
            (index, outcome)
        })
        .collect();
    store.sweep();

    let mut problems = Vec::new();
    let keys = outcomes.values().map(|outcome| outcome.as_ref().map_or(Some(Digest::default()), |unit| unit.1));
    let sources = keys.collect::<Option<Vec<_>>>().map(Digest::of_all);
    let units = project.units.iter().zip(outcomes.into_values().map(|outcome| outcome.map(|unit| unit.0)));
    let mut objects: Vec<_> = units.map(|(unit, outcome)| object(unit, outcome, project, &mut problems)).collect();
    mark_public(&mut objects, project);
    let members =
        |target: &LinkTarget| target.units.iter().chain(&target.library_units).copied().map(UnitId::new).collect();
    let program = ir::link(objects, &project.targets.iter().map(members).collect::<Vec<_>>());
    problems.extend(unsupported(&program));
    Ok(Loaded { program, problems, reused: reused.into_inner(), left_out: left_out.into_inner(), sources })
}

/// Reads a file that a user brought, in a process of its own: LLVM aborts, or loops, on some damaged bitcode.
pub fn check_bitcode(file: &Path) -> Result<()> {
    let bytes = fs::read(file).context("cannot read it")?;
    let seconds = 10 + bytes.len() as u64 / 100_000;
    for (resource, limit) in [(Resource::Cpu, seconds), (Resource::Core, 0)] {
        // It fails only if the limit is lower already.
        _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    }
    Ok(llvm::check(&bytes)?)
}

/// Clang lists the files that it read in `rule`.
fn lower(unit: &CompileUnit, clang: &Clang, flags: &[OsString], rule: &Path) -> Result<Lowered> {
    let bitcode = if unit.language == Language::Bitcode {
        let mut child = Command::new(std::env::current_exe()?);
        let output = child.arg(CHECK_BITCODE).arg(&unit.source).stdin(Stdio::null()).output()?;
        ensure!(output.status.code().is_some(), "it is damaged: LLVM crashed while reading it");
        succeed(output)?;
        fs::read(&unit.source)?
    } else {
        let mut command = clang.command(unit);
        command.args(flags).args(["-MD", "-MT", "unit", "-MF"]).arg(rule);
        // With a fixed `__DATE__` and `__TIME__`, the program is the same in every run.
        succeed(command.env("SOURCE_DATE_EPOCH", "0").output().context("cannot run Clang")?)?
    };
    Ok(catch_unwind(|| llvm::lower(&bitcode)).map_err(|_| anyhow!("habeas panicked while lowering it"))??)
}

/// The standard output, or else the first error.
fn succeed(output: Output) -> Result<Vec<u8>> {
    let errors = String::from_utf8_lossy(&output.stderr);
    let cause = errors.lines().find(|line| line.contains("error: ")).or(errors.lines().next());
    ensure!(
        output.status.success(),
        cause.map_or(output.status.to_string(), |line| line.trim_start_matches("error: ").to_owned())
    );
    Ok(output.stdout)
}

fn place_files(mut lowered: Lowered, unit: &CompileUnit, project: &Project) -> Lowered {
    let is_foreign = unit.language == Language::Bitcode;
    for (index, file) in lowered.program.files.iter_mut().enumerate() {
        let path = unit.directory.join(&file.path);
        file.path = path.canonicalize().unwrap_or(path);
        file.name = project.name_of(&file.path);
        // A build may compile files from outside the project, and bitcode may have been built anywhere.
        let is_own = file.path.starts_with(&project.root) || index == 0 || is_foreign && !file.path.starts_with("/usr");
        file.role = if project.is_client(&file.path) || index == 0 && unit.is_client {
            FileRole::Client
        } else if is_own {
            FileRole::Project
        } else {
            FileRole::System
        };
    }
    lowered
}

fn object(unit: &CompileUnit, outcome: Result<Lowered>, project: &Project, problems: &mut Vec<Problem>) -> Program {
    let (source, name) = (unit.source.clone(), || project.name_of(&unit.source));
    match outcome {
        Ok(Lowered { mut program, has_debug_info, failed_functions }) => {
            problems.extend((!has_debug_info).then(|| Problem::NoDebugInfo { unit: name() }));
            problems.extend(
                failed_functions.into_iter().map(|function| Problem::FailedFunction { unit: name(), function }),
            );
            program.units[0].source = source;
            program
        }
        Err(error) => {
            let cause = format!("{error:#}").replace(&format!("{}/", project.root.display()), "");
            problems.push(Problem::FailedUnit { unit: name(), cause });
            let empty = Unit {
                source,
                is_cpp: unit.language == Language::Cpp,
                constructors: Vec::new(),
                destructors: Vec::new(),
                aliases: Vec::new(),
            };
            Program { units: [empty].into_iter().collect(), ..Program::default() }
        }
    }
}

fn mark_public(objects: &mut [Program], project: &Project) {
    let mut own = objects.iter().zip(&project.units).filter(|(_, unit)| !unit.is_client);
    let has_main = own.any(|(object, _)| object.functions.iter().any(ir::Function::is_main));
    objects.par_iter_mut().enumerate().for_each(|(unit, object)| {
        for id in object.functions.indices() {
            let function = &object.functions[id];
            let is_hidden = match function.source_type.map(|ty| &object.types[ty]) {
                Some(SourceType::Function { parameters, is_method, .. }) => {
                    project.api.hides(&function.name, parameters.len().saturating_sub((*is_method).into()))
                }
                _ => false,
            };
            object.functions[id].is_public = function.is_external
                && !is_hidden
                && function.body.is_some()
                && object.is_subject(id)
                && project.exposes(unit, &function.name, has_main);
        }
    });
}

fn unsupported(program: &Program) -> impl Iterator<Item = Problem> {
    let mut found = BTreeMap::<_, Vec<String>>::new();
    for (_, function) in program.functions.iter_enumerated().filter(|&(id, _)| program.is_subject(id)) {
        for inst in function.body.iter().flat_map(|body| &body.insts) {
            if let Op::Unsupported { what, .. } = inst.op {
                found.entry(what.name()).or_default().push(function.name.clone());
            }
        }
    }
    found.into_iter().map(|(what, mut functions)| {
        let count = functions.len();
        functions.dedup();
        Problem::Unsupported { what, count, functions }
    })
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Problem::FailedUnit { unit, cause } => write!(out, "{unit} was not analysed: {cause}"),
            Problem::NoDebugInfo { unit } => {
                write!(out, "{unit} has no debug information, so findings lack lines and names: build it with -g")
            }
            Problem::FailedFunction { unit, function } => {
                write!(out, "{function} in {unit} was not analysed: habeas panicked while lowering it")
            }
            Problem::Unsupported { what, count, functions } => {
                let more =
                    if functions.len() > 3 { format!(" and {} more", functions.len() - 3) } else { String::new() };
                let names = functions[..functions.len().min(3)].join(", ");
                write!(out, "unsupported {what} ({count} in all) gives unknown results in {names}{more}")
            }
        }
    }
}

#[cfg(test)]
#[path = "load_tests.rs"]
mod tests;

//! Makes a project of what any form of capture saw.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::command::Step;
use super::targets::Linker;
use super::{CompileUnit, Language, LinkTarget, Options, Project, TargetKind, api, flags, layout};

pub(super) struct Captured {
    pub(super) name: String,
    pub(super) root: PathBuf,
    /// The project's files, among which its headers and install rules are looked for.
    pub(super) files: Vec<PathBuf>,
    pub(super) steps: Vec<Step>,
    /// All under `root` belongs to the project, so names such as `tests/` mark clients.
    pub(super) owns_root: bool,
    pub(super) build_failure: Option<String>,
    pub(super) problems: Vec<String>,
}

impl Captured {
    pub(super) fn new(root: &Path, files: Vec<PathBuf>, steps: Vec<Step>) -> Captured {
        let (name, root) = (Captured::name_of(root), root.components().collect());
        Captured { name, root, files, steps, owns_root: true, build_failure: None, problems: Vec::new() }
    }

    /// The steps of a build that started in `folder`, which may lie below or beside the sources.
    pub(super) fn built_from(folder: &Path, steps: Vec<Step>) -> Captured {
        let sources: Vec<&Path> = units_of(&steps).map(|unit| unit.source.as_path()).collect();
        let root = layout::root_of(folder, &sources);
        let mut files = layout::files_under(&root);
        if !folder.starts_with(&root) {
            files.extend(layout::files_under(folder));
        }
        Captured::new(&root, files, steps)
    }

    pub(super) fn name_of(folder: &Path) -> String {
        folder.file_name().map_or("project".to_owned(), |name| name.to_string_lossy().into_owned())
    }
}

pub(super) fn project(captured: Captured, options: &Options) -> Result<Project> {
    let mut problems = captured.problems.clone();
    // Sorted first, so that the order of a parallel build does not choose among a unit's duplicates.
    let mut distinct = BTreeMap::new();
    for unit in units_of(&captured.steps).collect::<BTreeSet<_>>() {
        if unit.source.is_file() {
            distinct.entry(identity(unit)).or_insert(unit);
        } else {
            problems.push(format!("the build compiled {} and then removed it", unit.source.display()));
        }
    }
    ensure!(!distinct.is_empty(), "nothing to analyse: the build removed every source that it compiled");

    let indices: BTreeMap<_, usize> = distinct.keys().zip(0..).collect();
    let mut linker = Linker::default();
    for step in &captured.steps {
        match step {
            Step::Compile { unit, object } => linker.add_object(object, indices.get(&identity(unit)).copied()),
            Step::Foreign { object } => linker.add_object(object, None),
            Step::Link(link) => linker.link(link),
        }
    }
    problems.extend(linker.problem());
    let targets = linker.into_targets();

    let mut units: Vec<CompileUnit> = distinct.values().map(|&unit| unit.clone()).collect();
    let client_files = client_files(&captured, &units, &targets, options);
    for unit in &mut units {
        unit.is_client = client_files.contains(&unit.source);
    }
    ensure!(units.iter().any(|unit| !unit.is_client), "nothing to analyse: `exclude` covers every source");
    let api = api::find(&captured, &client_files, &targets, options.public_headers)?;
    let Captured { name, root, owns_root, build_failure, .. } = captured;
    Ok(Project { name, root, owns_root, units, targets, api, client_files, build_failure, problems })
}

fn units_of(steps: &[Step]) -> impl Iterator<Item = &CompileUnit> {
    steps.iter().filter_map(|step| if let Step::Compile { unit, .. } = step { Some(unit) } else { None })
}

/// Two compilations with the same identity give the same code.
fn identity(unit: &CompileUnit) -> (&Path, Language, Vec<&String>) {
    let mut flags: Vec<_> = unit.flags.iter().filter(|flag| !flags::only_affects_linkage(flag)).collect();
    flags.sort_by_key(|flag| flags::family(flag));
    (&unit.source, unit.language, flags)
}

fn client_files(
    captured: &Captured,
    units: &[CompileUnit],
    targets: &[LinkTarget],
    options: &Options,
) -> BTreeSet<PathBuf> {
    let relative = |path: &PathBuf| path.strip_prefix(&captured.root).map(Path::to_owned).ok();
    let test_programs: Vec<&PathBuf> = targets.iter().filter_map(test_source).map(|unit| &units[unit].source).collect();
    let is_named_so = |path: &PathBuf| {
        test_programs.contains(&path) || relative(path).is_some_and(|path| layout::is_client_name(&path))
    };
    // A project that is nothing but tests is what the user wants audited.
    let by_name = captured.owns_root && !units.iter().all(|unit| is_named_so(&unit.source));
    let is_excluded = |path: &PathBuf| relative(path).is_some_and(|path| layout::matches(options.exclude, &path));
    let all = captured.files.iter().chain(units.iter().map(|unit| &unit.source));
    all.filter(|path| by_name && is_named_so(path) || is_excluded(path)).cloned().collect()
}

/// A name such as `xmltest` or `testlib` marks a test only if that one unit makes a program around a library.
fn test_source(target: &LinkTarget) -> Option<usize> {
    let name = target.output.file_name()?.to_str()?;
    let is_test = name.starts_with("test") || name.ends_with("test") || name.ends_with("tests");
    match target.units[..] {
        [unit] if is_test && target.kind == TargetKind::Program && !target.library_units.is_empty() => Some(unit),
        _ => None,
    }
}

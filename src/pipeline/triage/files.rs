//! Which of the project's files a report means.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path};

use rustc_hash::FxHashMap;
use walkdir::WalkDir;

use crate::capture::{Input, is_part_of_project};
use crate::ir::{FileId, Program};
use crate::report::warnings::Warning;

/// Whether a glance, before anything is built, shows that `input` has none of the files that are warned of.
pub(super) fn are_plainly_absent(input: &Input, warnings: &[Warning]) -> bool {
    let files: BTreeSet<&Path> = warnings.iter().map(|warning| Path::new(&warning.place.file)).collect();
    // By stem, since `parser.c` may be made from `parser.y`.
    let stems: BTreeSet<&OsStr> = files.iter().filter_map(|file| file.file_stem()).collect();
    let Input::Paths(paths) = input else { return false };
    match &paths[..] {
        [folder] if folder.is_dir() && !folder.join("compile_commands.json").exists() => {
            let mut entries = WalkDir::new(folder).into_iter().filter_entry(is_part_of_project).flatten();
            !entries
                .any(|entry| entry.path_is_symlink() || entry.path().file_stem().is_some_and(|it| stems.contains(it)))
        }
        [database] if database.extension().is_some_and(|extension| extension == "json") => {
            let is_unit =
                |file: &&Path| file.extension().is_some_and(|it| ["c", "cc", "cpp"].map(OsStr::new).contains(&it));
            let lacks_all = |text: String| files.iter().all(|file| !text.contains(&*name_of(file).to_string_lossy()));
            files.iter().all(is_unit) && fs::read_to_string(database).is_ok_and(lacks_all)
        }
        _ => false,
    }
}

/// The project's file for each path in `warnings` that has one.
///
/// The report may come from another checkout, and its paths may be relative to any folder. So this is the one file
/// whose path ends most like the report's.
pub(super) fn matches<'w>(program: &Program, warnings: &'w [Warning]) -> FxHashMap<&'w str, FileId> {
    let mut by_name: FxHashMap<&OsStr, Vec<FileId>> = FxHashMap::default();
    program.files.iter_enumerated().for_each(|(id, file)| by_name.entry(name_of(&file.path)).or_default().push(id));
    let best = |wanted: &str| {
        let rank = |&id: &FileId| {
            let file = &program.files[id];
            let alike = names_upwards(&file.path).zip(names_upwards(Path::new(wanted))).take_while(|(a, b)| a == b);
            ((file.name == wanted, alike.count()), id)
        };
        let mut ranked: Vec<_> = by_name.get(name_of(Path::new(wanted)))?.iter().map(rank).collect();
        ranked.sort();
        let (best, file) = ranked.pop()?;
        ranked.last().is_none_or(|second| second.0 < best).then_some(file)
    };
    let spots = warnings.iter().flat_map(|warning| {
        let steps = warning.steps.iter().map(|step| &step.0);
        steps.chain([&warning.place]).chain(warning.own.as_ref().map(|own| &own.1))
    });
    let paths: BTreeSet<&str> = spots.map(|spot| &*spot.file).collect();
    paths.into_iter().filter_map(|path| Some((path, best(path)?))).collect()
}

fn name_of(path: &Path) -> &OsStr {
    path.file_name().unwrap_or_default()
}

fn names_upwards(path: &Path) -> impl Iterator<Item = &OsStr> {
    path.components().rev().map_while(|part| match part {
        Component::Normal(name) => Some(name),
        _ => None,
    })
}

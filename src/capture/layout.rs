//! A project's files: which there are, what they hold, and which are tests.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use glob::{MatchOptions, Pattern};
use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::Language;

/// The folder of working files inside an output folder, by which an output folder is also recognised.
pub const WORK_FOLDER: &str = ".habeas";

/// The regular files under `root`, sorted, without hidden folders and earlier audits.
pub(super) fn files_under(root: &Path) -> Vec<PathBuf> {
    let walk = WalkDir::new(root).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.depth() == 0 || !entry.is_hidden() && is_part_of_project(entry));
    entries.flatten().filter(|entry| entry.path().is_file()).map(DirEntry::into_path).collect()
}

/// False for version control's records and for the output of an audit.
pub fn is_part_of_project(entry: &DirEntry) -> bool {
    let is_output = entry.file_type().is_dir() && entry.path().join(WORK_FOLDER).is_dir();
    !is_output && entry.file_name() != WORK_FOLDER && entry.file_name() != ".git"
}

/// The text of a regular file, however it was saved.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(String::from_utf8_lossy(&fs::read(path)?).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

pub(super) fn language_of(path: &Path) -> Option<Language> {
    match path.extension()?.to_str()? {
        "c" => Some(Language::C),
        "cc" | "cpp" | "cxx" | "c++" | "cp" | "C" | "CPP" => Some(Language::Cpp),
        "bc" | "ll" => Some(Language::Bitcode),
        _ => None,
    }
}

pub(super) fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["h", "hh", "hpp", "hxx", "h++", "H"].iter().any(|e| extension == *e))
}

/// Whether `path` is a regular file that is named as a source or a header.
pub fn is_code(path: &Path) -> bool {
    path.is_file() && (language_of(path).is_some() || is_header(path))
}

/// Whether a path relative to the project is named as tests, examples, fuzz targets and benchmarks are.
pub(super) fn is_client_name(relative: &Path) -> bool {
    static CLIENT: LazyLock<Regex> = LazyLock::new(|| {
        let folder = r"(^|/)((unit_?)?tests?|testing|testsuite|examples?|samples|demos?|fuzz[a-z]*|bench(marks?)?)/";
        let file = r"(^|/)(tests?|example|(test|fuzz)[-_][^/]*|[^/]*[-_]((unit)?tests?|fuzzer))\.[^./]+$";
        Regex::new(&format!("(?i){folder}|{file}")).expect("the pattern is valid")
    });
    CLIENT.is_match(&relative.to_string_lossy())
}

/// Whether a pattern matches `relative` or a folder that holds it.
pub(super) fn matches(patterns: &[Pattern], relative: &Path) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    relative.ancestors().any(|path| patterns.iter().any(|pattern| pattern.matches_path_with(path, options)))
}

/// `path` as seen from `directory`, with its symbolic links resolved if it still exists.
pub(super) fn absolute(directory: &Path, path: impl AsRef<Path>) -> PathBuf {
    let joined = directory.join(path);
    joined.canonicalize().unwrap_or_else(|_| {
        let mut tidy = PathBuf::new();
        for component in joined.components() {
            match component {
                Component::ParentDir => _ = tidy.pop(),
                _ => tidy.push(component),
            }
        }
        tidy
    })
}

/// The root of a project that was built from `start`: the closest folder that holds it and the sources. Where the two
/// meet only near the top of the file system, the build is out of tree, and the sources alone decide.
pub(super) fn root_of(start: &Path, sources: &[&Path]) -> PathBuf {
    let outside: Vec<&Path> = sources.iter().copied().filter(|source| !source.starts_with(start)).collect();
    let shared = common_folder(start, &outside);
    match outside.first().and_then(|source| source.parent()) {
        Some(first) if shared.components().count() <= 2 => {
            let own = common_folder(first, &outside);
            // A system's sources, such as a test framework's, must not pull the root out of the project.
            if 2 * outside.len() < sources.len() { start.to_owned() } else { own }
        }
        _ => shared,
    }
}

/// The closest of `start` and the folders above it that holds all `paths`.
pub(super) fn common_folder(start: &Path, paths: &[&Path]) -> PathBuf {
    start.ancestors().find(|folder| paths.iter().all(|path| path.starts_with(folder))).unwrap_or(start).to_owned()
}

//! The project's own sample files, which get a search past a format's magic numbers and checksums.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use crate::capture::{is_code, is_part_of_project};

const SAMPLES: usize = 48;
const SIZES: std::ops::RangeInclusive<u64> = 8..=48_000;
/// How much of the project is looked through.
const DEPTH: usize = 5;
const ENTRIES: usize = 40_000;

/// The contents of the smallest files of each type in turn.
pub(super) fn samples_under(root: &Path) -> Vec<Vec<u8>> {
    let walk = WalkDir::new(root).max_depth(DEPTH).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.depth() == 0 || !entry.is_hidden() && is_part_of_project(entry));
    let mut types = BTreeMap::<_, Vec<(u64, PathBuf)>>::new();
    for entry in entries.take(ENTRIES).flatten().filter(is_sample) {
        if let Some(size) = entry.metadata().ok().map(|it| it.len()).filter(|size| SIZES.contains(size)) {
            types.entry(entry.path().extension().map(ToOwned::to_owned)).or_default().push((size, entry.into_path()));
        }
    }
    let mut ranked = Vec::new();
    for mut files in types.into_values() {
        files.sort();
        ranked.extend(files.into_iter().enumerate());
    }
    ranked.sort();
    let contents = ranked.into_iter().filter_map(|(_, (_, path))| fs::read(path).ok());
    contents.filter(|bytes| !bytes.starts_with(b"\x7fELF") && !bytes.starts_with(b"#!")).take(SAMPLES).collect()
}

/// A bundle may be sent to strangers, so only a file that is named as a sample, and is no link, may become its input.
fn is_sample(entry: &DirEntry) -> bool {
    static SAMPLE: LazyLock<Regex> = LazyLock::new(|| {
        let words = "(test|sample|example|fixture|corpus|corpora|seed|regress|fuzz|demo)[^/]*|(pic|picture|image)s?/";
        Regex::new(&format!("(?i)(^|[/_-])({words})")).expect("the pattern is valid")
    });
    static OF_THE_BUILD: LazyLock<Regex> = LazyLock::new(|| {
        let endings = "am|in|m4|mk|mak|make|cmake|build|o|lo|la|a|d|log|trs|sh|bat|py|pl|md|rst";
        Regex::new(&format!(r"(?i)\.({endings})$|(^|/)(makefile|cmake|readme|license|copying)"))
            .expect("the pattern is valid")
    });
    let name = entry.relative_path().to_string_lossy();
    entry.file_type().is_file() && SAMPLE.is_match(&name) && !OF_THE_BUILD.is_match(&name) && !is_code(entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_each_type_in_turn_and_nothing_private() {
        let root = tempfile::tempdir().unwrap();
        let files = [
            ("tests/b.img", "second image"),
            ("tests/a.img", "an image"),
            ("sample.txt", "a text, which is longer"),
            ("tests/check.c", "int main() {}"),
            ("tests/Makefile", "all: check"),
            ("notes.txt", "not a sample"),
            ("tests/.token", "a hidden file"),
            ("out/.habeas/lock", ""),
            ("out/bugs/sample", "an earlier audit's"),
        ];
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        std::os::unix::fs::symlink("../notes.txt", root.path().join("tests/link.txt")).unwrap();
        assert_eq!(
            samples_under(root.path()),
            ["an image", "a text, which is longer", "second image"].map(str::as_bytes)
        );
    }
}

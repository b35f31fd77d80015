//! Which headers a project's build system would install.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::layout::{absolute, is_header, read_text};

#[derive(Default)]
pub(super) struct Rules {
    /// Files and folders, from CMake and Meson.
    paths: Vec<PathBuf>,
    /// The last part of each word that a Makefile installs. Its folder depends on what the shell does.
    names: BTreeSet<String>,
}

impl Rules {
    /// Reads the rules that are among `files`.
    pub(super) fn read(files: &[PathBuf]) -> Rules {
        let mut rules = Rules::default();
        for file in files {
            let text = || read_text(file).unwrap_or_default();
            match file.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
                "cmake_install.cmake" => rules.paths.extend(cmake_paths(&text())),
                "intro-installed.json" => rules.paths.extend(meson_paths(&text())),
                "Makefile.am" => rules.names.extend(make_names(&with_includes(file), true)),
                "Makefile" | "makefile" | "GNUmakefile" if !file.with_file_name("Makefile.am").exists() => {
                    rules.names.extend(make_names(&with_includes(file), false));
                }
                _ => {}
            }
        }
        // A build that a generator configured has the last word over a Makefile that the project also ships.
        if rules.paths.iter().any(|path| is_header(path) || path.is_dir()) {
            rules.names.clear();
        }
        rules
    }

    pub(super) fn exist(&self) -> bool {
        !self.paths.is_empty() || !self.names.is_empty()
    }

    pub(super) fn installs(&self, header: &Path) -> bool {
        let name = header.file_name().unwrap_or_default().to_string_lossy();
        self.paths.iter().any(|path| header.starts_with(path))
            || self.names.iter().any(|word| *word == name || is_wildcard_for(word, &name))
    }
}

fn is_wildcard_for(word: &str, name: &str) -> bool {
    word.contains("*.h") && glob::Pattern::new(word).is_ok_and(|pattern| pattern.matches(name))
}

fn cmake_paths(script: &str) -> Vec<PathBuf> {
    static INSTALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"file\(INSTALL DESTINATION .*? FILES((\s+"[^"]*")+)"#).expect("the pattern is valid")
    });
    let lists = INSTALL.captures_iter(script).filter_map(|found| found.get(1));
    lists
        .flat_map(|list| list.as_str().split('"').skip(1).step_by(2))
        .map(|path| absolute(Path::new("/"), path))
        .collect()
}

fn meson_paths(json: &str) -> Vec<PathBuf> {
    let installed: BTreeMap<PathBuf, String> = serde_json::from_str(json).unwrap_or_default();
    installed.into_keys().filter(|path| path.is_absolute()).map(|path| absolute(Path::new("/"), path)).collect()
}

/// A Makefile's text, followed by that of the files it includes by a plain path.
fn with_includes(makefile: &Path) -> String {
    let (mut whole, mut seen, mut pending) = (String::new(), BTreeSet::new(), vec![makefile.to_owned()]);
    let folder = makefile.with_file_name("");
    while let Some(file) = pending.pop() {
        let text = read_text(&file).unwrap_or_default();
        let names = text.lines().filter_map(|line| line.trim_start_matches('-').strip_prefix("include "));
        let paths = names.map(|name| absolute(&folder, name.trim().trim_start_matches("$(srcdir)/")));
        pending.extend(paths.filter(|path| seen.insert(path.clone())));
        whole.extend([&text, "\n"]);
    }
    whole
}

/// The words in the recipes of `install` targets and in Automake's installed lists, with variables followed.
fn make_names(makefile: &str, is_automake: bool) -> BTreeSet<String> {
    let text = makefile.replace("\\\n", " ");
    let mut variables: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut pending = Vec::new();
    let mut is_installing = false;
    for line in text.lines().filter_map(|line| line.split('#').next()) {
        if line.starts_with('\t') {
            pending.extend(is_installing.then_some(line));
        } else if let Some((name, value)) = line.split_once('=') {
            let name = name.trim_end_matches([' ', '\t', '+', ':', '?']).trim();
            variables.entry(name).or_default().push(value);
            let is_kept_back = ["noinst_", "check_", "EXTRA_"].iter().any(|prefix| name.contains(prefix));
            let is_list = is_automake && (name.ends_with("_HEADERS") || name.ends_with("_PROGRAMS"));
            pending.extend((is_list && !is_kept_back).then_some(value));
        } else if line.contains(':') {
            is_installing = line.starts_with("install");
        }
    }
    let mut names = BTreeSet::new();
    while let Some(text) = pending.pop() {
        for word in text.split(|c: char| c.is_whitespace() || "$(){}/;'\",:".contains(c)) {
            pending.extend(variables.remove(word).unwrap_or_default());
            names.insert(word.to_owned());
        }
    }
    names
}

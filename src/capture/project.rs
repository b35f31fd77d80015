//! What capture learns about a project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::PublicApi;

/// Every path is absolute, and a source's holds no symbolic link.
#[derive(Debug, Clone, Default)]
pub struct Project {
    pub name: String,
    /// The folder that paths in reports are relative to.
    pub root: PathBuf,
    /// All under `root` belongs to the project. Otherwise the user named some files, and no others may be used.
    pub owns_root: bool,
    /// Sorted by source, and distinct.
    pub units: Vec<CompileUnit>,
    /// Empty where no link command was seen, as with a compilation database.
    pub targets: Vec<LinkTarget>,
    pub api: PublicApi,
    /// The sources and headers of tests, examples and excluded paths.
    pub client_files: BTreeSet<PathBuf>,
    /// Why the build failed. The audit then covers only a part of the project, or lacks its flags.
    pub build_failure: Option<String>,
    /// What capture had to leave out, a sentence each.
    pub problems: Vec<String>,
}

impl Project {
    /// How reports name `path`: relative to the project, if it lies inside.
    pub fn name_of(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// Whether findings in `file` go unreported.
    pub fn is_client(&self, file: &Path) -> bool {
        self.client_files.contains(file)
    }

    /// Whether an external function that `unit` defines has callers outside the project. `name` is demangled and
    /// qualified, without parameters; `has_main` tells whether any unit that is not a client defines `main`.
    pub fn exposes(&self, unit: usize, name: &str, has_main: bool) -> bool {
        let is_library = if self.targets.is_empty() {
            self.api.is_stated || !has_main
        } else {
            self.targets.iter().any(|target| target.kind != TargetKind::Program && target.units.contains(&unit))
        };
        name != "main"
            && is_library
            && !self.units[unit].is_client
            && (self.api.headers.is_empty() && !self.api.is_stated || self.api.header_of(name).is_some())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CompileUnit {
    pub source: PathBuf,
    /// Where the build compiled it.
    pub directory: PathBuf,
    pub language: Language,
    /// The flags that change its meaning, each one word, with absolute paths. None writes a file or loads code.
    pub flags: Vec<String>,
    /// A test, an example or an excluded file: an entry for replay, not a subject of reports.
    pub is_client: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Language {
    C,
    Cpp,
    /// A `.bc` or `.ll` file that the user brought.
    Bitcode,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LinkTarget {
    /// The file that the build made.
    pub output: PathBuf,
    pub kind: TargetKind,
    /// Indices of the units that are linked in whole.
    pub units: Vec<usize>,
    /// Indices of the units of the project's libraries that it links with, in link order. Like an archive's members,
    /// they supply only what `units` lack.
    pub library_units: Vec<usize>,
    /// Linker arguments for libraries from outside the project: `-lm`, `-L/opt/lib`, `-pthread`, `/usr/lib/libz.so`.
    pub system_libraries: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TargetKind {
    Program,
    SharedLibrary,
    StaticLibrary,
}

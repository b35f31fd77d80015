//! How to build one program. Both the audit and a bundle's `run.sh` take their commands from here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::finding::Kind;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Recipe {
    /// The project's folder.
    pub root: PathBuf,
    pub sanitizer: Sanitizer,
    /// In link order. Of two definitions of a symbol, the first counts, as with an archive.
    pub compilations: Vec<Compilation>,
    /// The functions that the runtime stands in front of.
    pub wrapped: Vec<String>,
    pub libraries: Vec<String>,
    pub is_cpp: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Compilation {
    /// An absolute path, or the name of one of `files`.
    pub source: PathBuf,
    pub arguments: Vec<String>,
    /// Texts that are not the project's, by relative path. A bundle holds them as files.
    #[serde(skip)]
    pub files: BTreeMap<String, String>,
    pub is_instrumented: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sanitizer {
    /// With LeakSanitizer, and the checks of array bounds and divisors, so that one build serves thirteen kinds.
    Address,
    Memory,
    /// `Address` with the coverage that libFuzzer needs.
    Coverage,
}

impl Sanitizer {
    pub fn for_kind(kind: Kind) -> Sanitizer {
        if kind == Kind::UninitializedRead { Sanitizer::Memory } else { Sanitizer::Address }
    }

    pub(super) fn flag(self) -> &'static str {
        match self {
            Sanitizer::Address => "-fsanitize=address,array-bounds,integer-divide-by-zero",
            Sanitizer::Memory => "-fsanitize=memory",
            Sanitizer::Coverage => "-fsanitize=address,array-bounds,integer-divide-by-zero,fuzzer-no-link",
        }
    }
}

impl Recipe {
    /// The name and text of the library's client.
    pub(super) fn driver(&self) -> Option<(&str, &str)> {
        let mut files = self.compilations.iter().flat_map(|compilation| &compilation.files);
        files.find(|(name, _)| name.starts_with("driver.")).map(|(name, text)| (&**name, &**text))
    }

    /// What follows the arguments of an instrumented compilation.
    pub(super) fn instrumentation(&self) -> Vec<&'static str> {
        let detail = match self.sanitizer {
            Sanitizer::Address | Sanitizer::Coverage => "-fno-sanitize-recover=all",
            Sanitizer::Memory => "-fsanitize-memory-track-origins",
        };
        let sections = ["-ffunction-sections", "-fdata-sections"];
        let debug = ["-O0", "-gline-tables-only", "-fdebug-compilation-dir=.", "-U_FORTIFY_SOURCE"];
        [self.sanitizer.flag(), detail].into_iter().chain(debug).chain(sections).collect()
    }

    /// What follows the objects. Fixed addresses let the runtime and the symboliser ignore where the program is loaded.
    pub(super) fn link_arguments(&self) -> Vec<String> {
        let fixed = [self.sanitizer.flag(), "-fuse-ld=lld", "-no-pie", "-Wl,--gc-sections,--allow-multiple-definition"];
        let mut words: Vec<String> =
            self.is_cpp.then_some("--driver-mode=g++").into_iter().chain(fixed).map(Into::into).collect();
        if !self.wrapped.is_empty() {
            words.push(format!("-Wl,--wrap={}", self.wrapped.join(",--wrap=")));
        }
        words.extend(self.libraries.iter().cloned());
        words
    }

    /// The same build of the sources in `root`. What that folder lacks, such as a generated header, comes from the old.
    pub fn relocated(&self, root: &Path) -> Recipe {
        let moved = |path: &Path| Some(root.join(path.strip_prefix(&self.root).ok()?)).filter(|path| path.exists());
        let mut recipe = Recipe { root: root.to_owned(), ..self.clone() };
        for compilation in &mut recipe.compilations {
            let mut old_folders = Vec::new();
            for argument in &mut compilation.arguments {
                let (flag, path) = argument.split_at(argument.find('/').unwrap_or(argument.len()));
                if let Some(new) = moved(Path::new(path)) {
                    old_folders.extend(new.is_dir().then(|| format!("-idirafter{path}")));
                    *argument = format!("{flag}{}", new.display());
                }
            }
            if let Some(source) = moved(&compilation.source) {
                old_folders.extend(compilation.source.parent().map(|old| format!("-idirafter{}", old.display())));
                compilation.source = source;
            }
            compilation.arguments.extend(old_folders);
        }
        recipe
    }
}

//! Finds the system's libraries that define what a program lacks, for a build whose link commands are unknown.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use object::{Object, ObjectSymbol, ReadCache};

/// Where the linker looks without being told.
const FOLDERS: [&str; 3] = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"];
/// Clang links these by itself, with a sanitizer or for C++.
const IMPLIED: [&str; 4] = ["libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"];
/// The compiler's and the runtime's own, and the static part of glibc.
const IMPLIED_PREFIXES: [&str; 6] = ["__", "llvm.", "klee_", "atexit", "at_quick_exit", "pthread_atfork"];

pub(super) struct SystemLibraries<'p> {
    /// All that the project names and does not define.
    undefined: BTreeSet<&'p str>,
    /// The part of that which no implied library has.
    foreign: OnceLock<BTreeSet<&'p str>>,
    /// What each library has of `foreign`, by the name that follows `-l`.
    offers: OnceLock<BTreeMap<String, BTreeSet<&'p str>>>,
}

impl<'p> SystemLibraries<'p> {
    pub(super) fn new(undefined: impl Iterator<Item = &'p str>) -> Self {
        let undefined = undefined.filter(|symbol| !IMPLIED_PREFIXES.iter().any(|prefix| symbol.starts_with(prefix)));
        SystemLibraries { undefined: undefined.collect(), foreign: OnceLock::new(), offers: OnceLock::new() }
    }

    /// The linker's arguments for few libraries that together define `symbols`. What none has is left to the linker.
    pub(super) fn defining(&self, symbols: impl Iterator<Item = &'p str>) -> Vec<String> {
        let foreign = self.foreign.get_or_init(|| {
            let implied = FOLDERS.iter().flat_map(|folder| IMPLIED.map(|name| Path::new(folder).join(name)));
            implied.fold(self.undefined.clone(), |rest, library| &rest - &defined_in(&library, &rest))
        });
        let mut missing: BTreeSet<&str> = symbols.filter(|symbol| foreign.contains(symbol)).collect();
        if missing.is_empty() {
            return Vec::new();
        }
        let offers = self
            .offers
            .get_or_init(|| linkable().into_iter().map(|(name, path)| (name, defined_in(&path, foreign))).collect());
        let mut arguments = Vec::new();
        // Of equals, the shortest name is the plain build: `ncurses`, not `ncursesw`.
        while let Some((name, offer)) = (offers.iter().filter(|(_, offer)| !offer.is_disjoint(&missing)))
            .min_by_key(|(name, offer)| (Reverse(offer.len()), name.len()))
        {
            arguments.push(format!("-l{name}"));
            missing = &missing - offer;
        }
        arguments
    }
}

/// The shared libraries that `-l` can name. `libNAME.so` may be a linker script, so a versioned file is preferred.
fn linkable() -> BTreeMap<String, PathBuf> {
    let files = FOLDERS.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let named = files.collect::<BTreeSet<_>>().into_iter().filter_map(|path| {
        let (name, _) = path.file_name()?.to_str()?.strip_prefix("lib")?.split_once(".so")?;
        path.with_file_name(format!("lib{name}.so")).exists().then(|| (name.to_owned(), path.clone()))
    });
    named.collect()
}

/// Those of `symbols` that the shared library at `path` exports.
fn defined_in<'p>(path: &Path, symbols: &BTreeSet<&'p str>) -> BTreeSet<&'p str> {
    let Ok(contents) = File::open(path).map(ReadCache::new) else { return BTreeSet::new() };
    let Ok(library) = object::File::parse(&contents) else { return BTreeSet::new() };
    // One read of the table, where asking each symbol for its name would be a read each.
    let names = library.section_by_name(".dynstr").and_then(|section| object::ObjectSection::data(&section).ok());
    let object::File::Elf64(library) = &library else { return BTreeSet::new() };
    let names = object::StringTable::new(names.unwrap_or_default(), 0, names.map_or(0, <[u8]>::len) as u64);
    let exported = library.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
    let name = |symbol: object::read::elf::ElfSymbol64<_, _>| {
        names.get(symbol.elf_symbol().st_name.get(library.endian())).ok()
    };
    exported.filter_map(name).filter_map(|name| symbols.get(str::from_utf8(name).ok()?).copied()).collect()
}

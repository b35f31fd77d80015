//! Lowered units, under the command that compiled them and the state of the files that it read.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use anyhow::{Context, Result};

use super::includes::{Includes, prerequisites};
use super::store::{Digest, Store};
use crate::capture::{Clang, CompileUnit, Language};
use crate::llvm::Lowered;

/// The variables that add to Clang's search path.
const SEARCH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
const SEARCH_FLAGS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
const SYSTEM_SEARCH_PATH: [&str; 2] = ["/usr/local/include", "/usr/include"];

pub(in crate::pipeline) struct Units<'a> {
    store: &'a Store,
    /// Clang, and what it takes from the environment.
    compiler: Digest,
    /// Holds habeas's own headers, under another name in each run.
    scratch: &'a Path,
    includes: Includes,
    started: SystemTime,
}

impl<'a> Units<'a> {
    pub(in crate::pipeline) fn new(store: &'a Store, clang: &Clang, scratch: &'a Path) -> Result<Units<'a>> {
        let program = Digest::of_program(clang.path()).context("cannot read Clang")?;
        let compiler = Digest::of(&(program, SEARCH_VARIABLES.map(env::var_os), env::var_os("CCC_OVERRIDE_OPTIONS")));
        Ok(Units { store, compiler, scratch, includes: Includes::default(), started: SystemTime::now() })
    }

    /// Also gives the key, which stands for all that the unit was compiled from.
    pub(in crate::pipeline) fn get(&self, unit: &CompileUnit) -> Option<(Lowered, Digest)> {
        let files: Vec<OsString> = self.store.get(self.command(unit))?;
        let key = self.key(unit, &files)?;
        Some((self.store.get(key)?, key))
    }

    /// `rule` is what `clang -MD` wrote. Gives the key, unless we cannot tell what Clang read.
    pub(in crate::pipeline) fn put(&self, unit: &CompileUnit, rule: &[u8], lowered: &Lowered) -> Option<Digest> {
        let read = prerequisites(rule).map(|file| unit.directory.join(file)).chain([unit.source.clone()]);
        let files: Vec<OsString> = read.filter(|file| !file.starts_with(self.scratch)).map(Into::into).collect();
        let is_listed = unit.language == Language::Bitcode || !rule.is_empty();
        let key =
            self.key(unit, &files).filter(|_| is_listed && files.iter().all(|file| self.is_settled(file.as_ref())))?;
        self.store.put(key, lowered);
        self.store.put(self.command(unit), &files);
        Some(key)
    }

    fn command(&self, unit: &CompileUnit) -> Digest {
        Digest::of(&(self.compiler, unit.source.as_os_str(), unit.directory.as_os_str(), unit.arguments()))
    }

    fn key(&self, unit: &CompileUnit, files: &[OsString]) -> Option<Digest> {
        let flagged = unit.flags.iter().filter_map(|flag| SEARCH_FLAGS.iter().find_map(|name| flag.strip_prefix(name)));
        let mut search_path: Vec<PathBuf> = flagged.chain(SYSTEM_SEARCH_PATH).map(PathBuf::from).collect();
        for list in SEARCH_VARIABLES.iter().filter_map(env::var_os) {
            search_path.extend(env::split_paths(&list).map(|folder| unit.directory.join(folder)));
        }
        // `--include` looks here first.
        search_path.push(unit.directory.clone());
        Some(Digest::of(&(self.command(unit), self.includes.state(files, search_path)?)))
    }

    /// Of a file that has changed during this run, Clang may have seen another version than we did.
    fn is_settled(&self, file: &Path) -> bool {
        let changed = |file: fs::Metadata| Duration::new(file.ctime() as u64, file.ctime_nsec() as u32);
        fs::metadata(file).is_ok_and(|file| SystemTime::UNIX_EPOCH + changed(file) < self.started)
    }
}

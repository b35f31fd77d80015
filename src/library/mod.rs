//! What library functions do: one table, read by both stages, that users can add to.

mod model;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

pub use model::{
    Acquire, Buffer, Copy, Failure, Family, Format, Model, Origin, Release, Returns, Sink, SinkKind, Source,
};

const TABLES: [&str; 3] = [include_str!("libc.toml"), include_str!("posix.toml"), include_str!("cpp.toml")];

/// Each function's line of the tables. A program calls few of them, so a line is parsed when it is first wanted.
static BUILT_IN: LazyLock<FxHashMap<&str, (&str, OnceLock<Model>)>> = LazyLock::new(|| {
    let lines = TABLES.into_iter().flat_map(str::lines).filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| Some((line.split_once(" = ")?.0, (line, OnceLock::new())))).collect()
});

/// `klee/klee.h`, which programs written for KLEE include.
pub const KLEE_HEADER: &str = include_str!("klee.h");

#[derive(Debug, Clone)]
pub struct Library {
    additions: BTreeMap<String, Model>,
}

impl Library {
    /// The built-in table, with `additions` over it.
    pub fn new(additions: &BTreeMap<String, Model>) -> Library {
        let added = |(name, model): (&String, &Model)| (name.clone(), Model { overrides_body: true, ..model.clone() });
        Library { additions: additions.iter().map(added).collect() }
    }

    pub fn model(&self, symbol: &str) -> Option<&Model> {
        let name = canonical_name(symbol);
        self.additions.get(symbol).or_else(|| self.additions.get(name)).or_else(|| built_in(name))
    }
}

fn built_in(name: &str) -> Option<&'static Model> {
    let (line, model) = BUILT_IN.get(name)?;
    let parse = || toml::from_str::<BTreeMap<String, Model>>(line).ok()?.remove(name);
    Some(model.get_or_init(|| parse().expect("each line of the built-in table is a valid entry")))
}

/// The name that the manual uses for what glibc calls `__isoc99_sscanf`, `fopen64` or `getc_unlocked`.
pub fn canonical_name(symbol: &str) -> &str {
    let name =
        ["__isoc99_", "__isoc23_", "__real_"].iter().find_map(|prefix| symbol.strip_prefix(prefix)).unwrap_or(symbol);
    let plain = ["64", "_unlocked"].iter().find_map(|suffix| name.strip_suffix(suffix));
    plain.filter(|plain| BUILT_IN.contains_key(plain)).unwrap_or(name)
}

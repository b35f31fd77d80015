//! What library functions do: one table, read by both stages, that users can add to.

mod model;

use std::collections::BTreeMap;

pub use model::{
    Acquire, Buffer, Copy, Failure, Family, Format, Model, Origin, Release, Returns, Sink, SinkKind, Source,
};

const TABLES: [&str; 1] = [include_str!("libc.toml")];

#[derive(Debug, Clone)]
pub struct Library {
    models: BTreeMap<String, Model>,
}

impl Library {
    /// The built-in table, with `additions` over it.
    pub fn new(additions: &BTreeMap<String, Model>) -> Library {
        let parse = |table| toml::from_str::<BTreeMap<String, Model>>(table).expect("the built-in table is valid");
        let added =
            additions.iter().map(|(name, model)| (name.clone(), Model { overrides_body: true, ..model.clone() }));
        Library { models: TABLES.into_iter().flat_map(parse).chain(added).collect() }
    }

    pub fn model(&self, symbol: &str) -> Option<&Model> {
        self.models.get(canonical_name(symbol))
    }
}

/// The name that the manual uses for what glibc's headers call `__isoc99_sscanf` or `fopen64`.
pub fn canonical_name(symbol: &str) -> &str {
    const LARGE_FILE: [&str; 8] = ["fopen", "freopen", "open", "openat", "creat", "stat", "fstat", "lseek"];
    let name = ["__isoc99_", "__isoc23_"].iter().find_map(|prefix| symbol.strip_prefix(prefix)).unwrap_or(symbol);
    name.strip_suffix("64").filter(|plain| LARGE_FILE.contains(plain)).unwrap_or(name)
}

//! A library's public headers, and the functions that they declare.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Default)]
pub struct PublicApi {
    pub headers: Vec<PathBuf>,
    /// The settings, the install rules or an `include` folder named the headers. Otherwise they are a guess.
    pub is_stated: bool,
    /// Each function, or public method as `Class::method`, with its index in `headers`. Namespaces are left out.
    pub functions: BTreeMap<String, usize>,
}

impl PublicApi {
    /// The public header that declares the function with this demangled, qualified name.
    pub fn header_of(&self, name: &str) -> Option<&Path> {
        let start = name.rmatch_indices("::").nth(1).map_or(0, |(at, _)| at + 2);
        let index = self.functions.get(&name[start..]).or_else(|| self.functions.get(name.rsplit("::").next()?))?;
        Some(&self.headers[*index])
    }
}

//! Ids that survive edits elsewhere in the code.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FindingId(String);

impl FindingId {
    /// Hashes `parts`, which must hold no line numbers.
    pub fn new(parts: &[&str]) -> FindingId {
        FindingId(blake3::hash(parts.join("\0").as_bytes()).to_hex()[..12].to_owned())
    }
}

impl fmt::Display for FindingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

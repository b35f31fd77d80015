//! The kinds of bug.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    NullDereference,
    UseAfterFree,
    DoubleFree,
    InvalidFree,
    MemoryLeak,
    ResourceLeak,
    UninitializedRead,
    DivisionByZero,
    OutOfBounds,
    AssertionFailure,
    PathTraversal,
    CommandInjection,
    FormatString,
    SensitiveDataLeak,
}

impl Kind {
    pub const ALL: [Kind; 14] = [
        Kind::NullDereference,
        Kind::UseAfterFree,
        Kind::DoubleFree,
        Kind::InvalidFree,
        Kind::MemoryLeak,
        Kind::ResourceLeak,
        Kind::UninitializedRead,
        Kind::DivisionByZero,
        Kind::OutOfBounds,
        Kind::AssertionFailure,
        Kind::PathTraversal,
        Kind::CommandInjection,
        Kind::FormatString,
        Kind::SensitiveDataLeak,
    ];

    /// The name in reports.
    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn cwe(self) -> u32 {
        self.facts().1
    }

    fn facts(self) -> (&'static str, u32) {
        match self {
            Kind::NullDereference => ("null-dereference", 476),
            Kind::UseAfterFree => ("use-after-free", 416),
            Kind::DoubleFree => ("double-free", 415),
            Kind::InvalidFree => ("invalid-free", 590),
            Kind::MemoryLeak => ("memory-leak", 401),
            Kind::ResourceLeak => ("resource-leak", 775),
            Kind::UninitializedRead => ("uninitialized-read", 457),
            Kind::DivisionByZero => ("division-by-zero", 369),
            Kind::OutOfBounds => ("out-of-bounds", 119),
            Kind::AssertionFailure => ("assertion-failure", 617),
            Kind::PathTraversal => ("path-traversal", 23),
            Kind::CommandInjection => ("command-injection", 78),
            Kind::FormatString => ("format-string", 134),
            Kind::SensitiveDataLeak => ("sensitive-data-leak", 402),
        }
    }
}

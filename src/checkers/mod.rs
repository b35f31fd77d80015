//! One file for each kind of bug: its sources, its sinks, its fault condition and its explanation.

mod assertion_failure;
mod command_injection;
mod division_by_zero;
mod double_free;
mod format_string;
mod invalid_free;
mod memory_leak;
mod null_dereference;
mod out_of_bounds;
mod path_traversal;
mod resource_leak;
mod sensitive_data_leak;
mod sources;
mod uninitialized_read;
mod use_after_free;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::finding::Kind;
use crate::sparse::Checker;

pub static ALL: [&Checker; 14] = [
    &null_dereference::CHECKER,
    &use_after_free::CHECKER,
    &double_free::CHECKER,
    &invalid_free::CHECKER,
    &memory_leak::CHECKER,
    &resource_leak::CHECKER,
    &uninitialized_read::CHECKER,
    &division_by_zero::CHECKER,
    &out_of_bounds::CHECKER,
    &assertion_failure::CHECKER,
    &path_traversal::CHECKER,
    &command_injection::CHECKER,
    &format_string::CHECKER,
    &sensitive_data_leak::CHECKER,
];

pub fn explanation(kind: Kind) -> &'static str {
    of(kind).explanation
}

fn of(kind: Kind) -> &'static Checker {
    ALL.iter().find(|checker| checker.kind == kind).expect("every kind has a checker")
}

impl Serialize for Checker {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.kind.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for &'static Checker {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Kind::deserialize(deserializer).map(of)
    }
}

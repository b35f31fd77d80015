//! Memory is released twice.

use super::sources;
use crate::finding::Kind;
use crate::graph::{Role, Use, Values};
use crate::ir::Program;
use crate::library::Family;
use crate::sparse::{Checker, Fault, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::DoubleFree,
    explanation: "Memory is released twice. Often an error path releases what the common clean-up releases again, or \
        a shallow copy leaves it with two owners. Give it one owner, and clear the pointer on release.",
    faults,
    message: |Wording { subject, cause }| format!("{subject} is released a second time: {cause}"),
};

fn faults(program: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    match usage.role {
        Role::ReleasedObject(family) if family != Family::Descriptor => sources::releases(program, values, usage),
        _ => Vec::new(),
    }
}

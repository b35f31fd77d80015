//! Memory is read or written after it was released.

use super::sources;
use crate::finding::Kind;
use crate::graph::{Role, Use, Values};
use crate::ir::Program;
use crate::sparse::{Checker, Fault, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::UseAfterFree,
    explanation: "Memory is read or written after it was released. Often another pointer to it outlived the release, \
        or a container moved its elements. Release it after its last use, and clear the pointers that remain.",
    faults,
    message: |Wording { subject, cause }| format!("{subject} is used after its memory is released: {cause}"),
};

fn faults(program: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    if usage.role == Role::AccessedObject { sources::releases(program, values, usage) } else { Vec::new() }
}

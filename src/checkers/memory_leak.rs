//! The last reference to a block of memory is lost.

use super::sources;
use crate::finding::Kind;
use crate::graph::{Use, Values};
use crate::ir::Program;
use crate::library::Family;
use crate::sparse::{Checker, Fault, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::MemoryLeak,
    explanation: "The last reference to a block of memory is lost. An early return or an exception may skip the release, \
        the owner may be overwritten, or a struct may be freed without what it owns. Memory that is still reachable \
        at `exit` is no leak.",
    faults,
    message: |Wording { subject, cause }| format!("{subject} is lost without being freed: {cause}"),
};

fn faults(program: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    sources::abandoned(program, values, usage, Family::is_memory)
}

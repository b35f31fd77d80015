//! The last reference to an open descriptor or stream is lost.

use super::sources;
use crate::finding::Kind;
use crate::graph::{Use, Values};
use crate::ir::Program;
use crate::sparse::{Checker, Fault, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::ResourceLeak,
    explanation: "The last reference to an open descriptor or stream is lost. A long-running program then runs out of \
        descriptors. Close it on every path out of the function, or hand it to an owner.",
    faults,
    message: |Wording { subject, cause }| format!("{subject} is lost without being closed: {cause}"),
};

fn faults(program: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    sources::abandoned(program, values, usage, |family| !family.is_memory())
}

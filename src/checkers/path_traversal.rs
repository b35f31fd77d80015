//! Outside text becomes part of a path under a directory that the program fixed.

use super::sources;
use crate::finding::Kind;
use crate::graph::{Taint, Use, Values};
use crate::ir::Program;
use crate::library::SinkKind;
use crate::sparse::{Checker, Fault, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::PathTraversal,
    explanation: "Outside text becomes part of a path under a directory that the program fixed, and `../` in it escapes \
        that directory. A whole path from the arguments or the environment is intended, and is not reported.",
    faults,
    message: |Wording { subject, cause }| format!("{subject} is a path that can escape its directory: {cause}"),
};

fn faults(_: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    sources::tainted(values, usage, SinkKind::Path, Taint::EMBEDDED)
}

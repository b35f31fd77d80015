//! Outside text is used as a `printf` format.

use super::sources;
use crate::finding::Kind;
use crate::graph::{Taint, Use, Values};
use crate::ir::Program;
use crate::library::SinkKind;
use crate::sparse::{Checker, Fault, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::FormatString,
    explanation: "Outside text is used as a `printf` format, where `%s` and `%n` read and write memory. Print it through \
        a constant format instead.",
    faults,
    message: |Wording { subject, cause }| format!("{subject} is a format that input can alter: {cause}"),
};

fn faults(_: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    sources::tainted(values, usage, SinkKind::Format, Taint::INVOKER | Taint::DATA)
}

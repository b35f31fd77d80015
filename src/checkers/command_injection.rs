//! Outside text alters a shell command.

use super::sources;
use crate::finding::Kind;
use crate::graph::{Taint, Use, Values};
use crate::ir::Program;
use crate::library::SinkKind;
use crate::sparse::{Checker, Fault, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::CommandInjection,
    explanation: "Outside text alters a shell command, so that it can run commands of its own. Pass it as an argument \
        to `execv` instead. A whole command from the arguments or the environment is intended, and is not reported.",
    faults,
    message: |Wording { subject, cause }| format!("{subject} is a command that input can alter: {cause}"),
};

fn faults(_: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    sources::tainted(values, usage, SinkKind::Command, Taint::EMBEDDED | Taint::DATA)
}

//! A secret is sent over the network as it is.

use super::sources;
use crate::finding::Kind;
use crate::graph::{Taint, Use, Values};
use crate::ir::Program;
use crate::library::SinkKind;
use crate::sparse::{Checker, Fault, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::SensitiveDataLeak,
    explanation: "A secret, such as a password, is sent over the network as it is. Hash or encrypt it first.",
    faults,
    message: |Wording { subject, cause }| format!("{subject} holds a secret that is sent away: {cause}"),
};

fn faults(_: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    sources::tainted(values, usage, SinkKind::Network, Taint::SECRET)
}

//! An `assert` fails.

use crate::finding::{Guess, Kind};
use crate::graph::{Role, Use, Values};
use crate::ir::Program;
use crate::smt::Term;
use crate::sparse::{Checker, Fault, Standing};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::AssertionFailure,
    explanation: "An `assert` fails, which aborts the process. Most assertions hold for reasons that no analysis sees, so \
        one is reported only when a run shows it failing. An assertion on a caller's arguments is no bug.",
    faults,
    message: |_| "the assertion can fail".to_owned(),
};

fn faults(_: &Program, _: &mut Values, usage: &Use) -> Vec<Fault> {
    if usage.role != Role::Assertion {
        return Vec::new();
    }
    vec![Fault { source: None, condition: Term::TRUE, standing: Standing::Guess(Guess::Assertion) }]
}

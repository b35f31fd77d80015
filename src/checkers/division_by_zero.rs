//! An integer is divided by zero.

use crate::finding::Kind;
use crate::graph::{Role, Use, Values};
use crate::ir::Program;
use crate::smt::Term;
use crate::sparse::{Checker, Fault, Standing, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::DivisionByZero,
    explanation: "An integer is divided by zero, which kills the process. It is reported when the zero is computed by the \
        program or can come from its input. A divisor that merely is not proved non-zero is a guess.",
    faults,
    message: |Wording { subject, .. }| format!("{subject} is a divisor, and can be zero"),
};

fn faults(_: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    if usage.role != Role::Divisor {
        return Vec::new();
    }
    vec![Fault {
        source: None,
        condition: values.terms.is_zero(usage.value),
        standing: Standing::Unproved { value: usage.value, bound: Term::FALSE },
    }]
}

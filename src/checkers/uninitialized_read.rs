//! A value that was never set decides a branch, is used as an address, or is passed to a function.

use crate::finding::Kind;
use crate::graph::{Carries, Role, Use, Values};
use crate::ir::Program;
use crate::sparse::{Checker, Fault, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::UninitializedRead,
    explanation: "A value that was never set decides a branch, is used as an address, or is passed to a function. Often \
        a call fails without writing its out-parameter. Merely copying such a value is not reported.",
    faults,
    message: |Wording { subject, cause }| format!("{subject} is used before it is set: {cause}"),
};

fn faults(_: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    if !matches!(usage.role, Role::Operand | Role::Address) {
        return Vec::new();
    }
    let unset = values.ingredients(usage.value, Carries::UNSET).into_iter();
    let fault = |(guard, leaf)| {
        Some(Fault::from_source(&values.origin(leaf)?.trail, leaf, "it starts without a value".to_owned(), guard))
    };
    unset.filter_map(fault).collect()
}

//! Memory is read or written outside its object or array.

use crate::finding::Kind;
use crate::graph::{Carries, Role, Use, Values};
use crate::ir::Program;
use crate::smt::{BinOp, Term};
use crate::sparse::{Checker, Fault, Standing, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::OutOfBounds,
    explanation: "Memory is read or written outside its object or array. It is reported when the offset and length are \
        constants or can come from the program's input. An index that merely is not proved safe is a guess.",
    faults,
    message: |Wording { subject, .. }| format!("{subject} can reach outside its bounds"),
};

fn faults(_: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    let Role::Offset { size, limit, is_plain } = usage.role else { return Vec::new() };
    let terms = &mut values.terms;
    let room = terms.binary(BinOp::Sub, limit, usage.value);
    let overruns = [terms.ult(limit, usage.value), terms.ult(room, size)];
    let end = terms.add(usage.value, size);
    // An access that ends within bounds goes wrong only if its offset wraps round.
    let value = if terms.ult(limit, end) == Term::FALSE { usage.value } else { end };
    let condition = terms.any(overruns);
    let is_fixed = |term| !values.carries(term).any(Carries::INPUT | Carries::OPAQUE);
    let is_firm = is_plain && [value, limit].into_iter().all(is_fixed);
    let standing = if is_firm { Standing::Firm } else { Standing::Unproved { value, bound: limit } };
    vec![Fault { source: None, condition, standing }]
}

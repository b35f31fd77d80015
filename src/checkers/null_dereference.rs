//! A null pointer is read, written or called through.

use super::sources;
use crate::finding::{Guess, Kind};
use crate::graph::{OriginKind, Role, Trail, Use, Values};
use crate::ir::{FuncId, Program};
use crate::sparse::{Checker, Fault, Source, Standing, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::NullDereference,
    explanation: "A null pointer is read, written or called through. The null may be written in the source, left in \
        cleared memory, or returned by a call that fails or finds nothing. Test the pointer before its first use.",
    faults,
    message: |Wording { subject, cause }| format!("{subject} is dereferenced while null: {cause}"),
};

fn faults(program: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    if usage.role != Role::Address {
        return Vec::new();
    }
    let name = |function: FuncId| &program.functions[function].name;
    let mut faults = sources::carried(values, usage.value, |kind| match kind {
        OriginKind::Null => Some("it becomes null".to_owned()),
        OriginKind::Zeroed => Some("it is in memory that starts as zeros".to_owned()),
        OriginKind::Failure(function) => Some(format!("`{}` fails and returns null", name(function))),
        OriginKind::Absent(function) => Some(format!("`{}` returns null", name(function))),
        _ => None,
    });
    faults.retain(|fault| fault.source.iter().all(|source| !is_inside_container(program, &source.trail)));
    for fault in &mut faults {
        if fault.source.as_ref().is_some_and(|source| is_returned_null(values, source)) {
            fault.standing = Standing::Returned(fault.condition);
        }
    }
    let tested = |kind| (kind == OriginKind::Tested).then(|| "it is tested for null".to_owned());
    let guesses = sources::carried(values, usage.value, tested).into_iter();
    faults.extend(guesses.map(|fault| Fault { standing: Standing::Guess(Guess::TestedElsewhere), ..fault }));
    faults
}

/// Whether a callee of the project's own chose the null.
fn is_returned_null(values: &Values, source: &Source) -> bool {
    source.trail.sites().nth(1).is_some()
        && values.origin(source.value).is_some_and(|origin| origin.kind == OriginKind::Null)
}

/// The standard library's own nulls are ruled out by invariants that we cannot see, except for an empty smart pointer.
fn is_inside_container(program: &Program, source: &Trail) -> bool {
    program.is_in_system_header(source.last().function)
        && !source.sites().any(|site| program.functions[site.function].short_name().contains("_ptr"))
}

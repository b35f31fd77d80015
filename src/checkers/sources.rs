//! The sources that several checkers share.

use crate::graph::{Carries, ObjectKind, OriginKind, Role, Use, Values};
use crate::ir::Program;
use crate::library::{self, Family, SinkKind};
use crate::smt::Term;
use crate::sparse::Fault;

/// A fault for each source that `value` may be, and whose `event` has a description.
pub(super) fn carried(values: &mut Values, value: Term, event: impl Fn(OriginKind) -> Option<String>) -> Vec<Fault> {
    let targets = values.targets(value);
    let sources = targets.iter().filter_map(|target| Some((target, values.origin(target.base)?)));
    sources
        .filter_map(|(target, origin)| {
            Some(Fault::from_source(&origin.trail, target.base, event(origin.kind)?, target.guard))
        })
        .collect()
}

/// The releases that may have come before a use of an object.
pub(super) fn releases(program: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    carried(values, usage.value, |kind| match kind {
        OriginKind::Released(by) => Some(format!("`{}` releases it", program.functions[by].name)),
        _ => None,
    })
}

/// The acquisition of an abandoned object, if its family `is_wanted`.
pub(super) fn abandoned(
    program: &Program,
    values: &mut Values,
    usage: &Use,
    is_wanted: fn(Family) -> bool,
) -> Vec<Fault> {
    let object = (usage.role == Role::Abandoned).then(|| values.object(usage.value)).flatten();
    match object.map(|object| values.kind(object)) {
        Some(ObjectKind::Acquired { family, by, trail }) if is_wanted(*family) => {
            vec![Fault::from_source(
                trail,
                usage.value,
                format!("`{}` acquires it", program.functions[*by].name),
                Term::TRUE,
            )]
        }
        _ => Vec::new(),
    }
}

/// The outside text that reaches a `sink` whose taint has any of the `harmful` bits.
pub(super) fn tainted(values: &mut Values, usage: &Use, sink: SinkKind, harmful: u64) -> Vec<Fault> {
    if usage.role != Role::Text(sink) {
        return Vec::new();
    }
    let harmful = values.terms.constant(harmful, 8);
    let bits = values.terms.and(usage.value, harmful);
    let is_harmless = values.terms.is_zero(bits);
    let is_harmful = values.terms.not(is_harmless);
    let mut faults = Vec::new();
    for (guard, leaf) in values.ingredients(usage.value, Carries::TAINT) {
        let condition = values.terms.and(guard, is_harmful);
        let Some(origin) = values.origin(leaf) else { continue };
        let event = match origin.kind {
            OriginKind::Tainted(library::Origin::Secret) if sink == SinkKind::Network => "a secret is read",
            OriginKind::Tainted(_) if sink == SinkKind::Network => continue,
            OriginKind::Tainted(library::Origin::Invoker) => "text comes from the arguments or the environment",
            _ => "text is read",
        };
        faults.push(Fault::from_source(&origin.trail, leaf, event.to_owned(), condition));
    }
    faults
}

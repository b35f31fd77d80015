//! What is released is not the start of a block from the matching allocator.

use crate::finding::Kind;
use crate::graph::{ObjectKind, Role, Use, Values};
use crate::ir::{FuncId, Program};
use crate::smt::Term;
use crate::sparse::{Checker, Fault, Standing, Wording};

pub(super) static CHECKER: Checker = Checker {
    kind: Kind::InvalidFree,
    explanation: "What is released is not the start of a block from the matching allocator. It may be a variable, a \
        literal, a pointer that was advanced, or a block from `new` given to `free`. Keep the pointer that the \
        allocator returned, and release it with that allocator's own function.",
    faults,
    message: |Wording { subject, cause }| {
        format!("{subject} cannot be released: {}", if cause.is_empty() { "it is not on the heap" } else { cause })
    },
};

fn faults(program: &Program, values: &mut Values, usage: &Use) -> Vec<Fault> {
    let Role::Handle(family) = usage.role else { return Vec::new() };
    let mut faults = Vec::new();
    for target in values.targets(usage.value).iter().filter(|_| family.is_memory()) {
        let Some(object) = values.object(target.base) else { continue };
        let is_start = values.terms.is_zero(target.offset);
        let name = |function: FuncId| &program.functions[function].name;
        let (trail, event, is_invalid) = match values.kind(object).clone() {
            ObjectKind::Acquired { family: own, by, trail } if own == family => {
                (trail, format!("it points inside the block that `{}` returns", name(by)), values.terms.not(is_start))
            }
            ObjectKind::Acquired { by, trail, .. } => (trail, format!("it comes from `{}`", name(by)), Term::TRUE),
            ObjectKind::Borrowed { by, trail } => (trail, format!("`{}` only lends it", name(by)), Term::TRUE),
            ObjectKind::Slot(_) | ObjectKind::Stack(_) | ObjectKind::Global(_) | ObjectKind::Function(_) => {
                faults.push(Fault { source: None, condition: target.guard, standing: Standing::Firm });
                continue;
            }
            ObjectKind::Library | ObjectKind::Input(_) | ObjectKind::Unknown => continue,
        };
        let condition = values.terms.and(target.guard, is_invalid);
        faults.push(Fault::from_source(&trail, target.base, event, condition));
    }
    faults
}

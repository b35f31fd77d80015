//! What a caller needs to know of a function: its footprint, and the flows into and out of it.
//!
//! Every term here is a node of the function's own graph. A caller refers to conditions; it never copies them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::dependence::{Access, Part};
use super::writes::{Class, ClassSet};
use super::{InputId, ObjectId, ObjectKind, Trail};
use crate::ir::FuncId;
use crate::library::{Family, Origin, SinkKind};
use crate::smt::Term;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Summary {
    /// The precondition: the inputs that a caller supplies, each after those that its address depends on.
    pub(super) inputs: Vec<InputId>,
    /// Objects that it makes and leaves to the caller.
    pub(super) objects: Vec<NewObject>,
    /// What it does to the objects of its inputs, in order.
    pub(super) effects: Vec<Effect>,
    /// The postcondition: cells that it leaves written.
    pub(super) outputs: Vec<Output>,
    pub(super) results: Vec<Term>,
    pub(super) returns: Term,
    pub(super) throws: Term,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct NewObject {
    pub(super) id: ObjectId,
    pub(super) kind: ObjectKind,
    pub(super) size: Option<Term>,
    /// What its cells hold until they are written.
    pub(super) fill: Fill,
    pub(super) holds_unowned: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Effect {
    pub(super) action: Action,
    pub(super) base: Term,
    pub(super) offset: Term,
    pub(super) condition: Term,
    /// It has happened whenever the function returns.
    pub(super) is_certain: bool,
    pub(super) trail: Trail,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Action {
    /// Reads or writes through the pointer, perhaps only once it is known not to be null.
    Access {
        is_checked: bool,
    },
    /// Touches this many bytes there.
    Span(Term),
    Release {
        family: Family,
        by: FuncId,
        /// It follows the decrement of a reference count.
        is_counted: bool,
    },
    ReleaseList(ListRelease),
    /// Hands the pointer, and all that it leads to, to something that we do not follow.
    Escape,
    /// The same for what the object holds, but not for the object itself.
    EscapeContents,
    /// Branches on the value, or passes it on.
    Consume,
    /// The value is the taint of text that reaches a sink.
    Sink(SinkKind),
    /// Overwrites `size` bytes, or all from there on; with a class, only its cells.
    Overwrite {
        size: Option<u32>,
        class: Option<Class>,
        fill: Fill,
    },
    /// Overwrites these classes, in any object. There is no pointer.
    Forget(Arc<ClassSet>),
}

impl Action {
    /// Whether a flow can start or end at it.
    pub(super) fn can_be_reported(&self) -> bool {
        !matches!(
            self,
            Action::Escape | Action::EscapeContents | Action::Forget(_) | Action::Overwrite { fill: Fill::Unknown, .. }
        )
    }

    pub(super) fn is_release(&self) -> bool {
        matches!(self, Action::Release { .. } | Action::ReleaseList(_))
    }
}

/// Releases every node of the list that is linked through the pointer at offset `next`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ListRelease {
    pub(super) family: Family,
    pub(super) by: FuncId,
    pub(super) next: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Fill {
    Unknown,
    Unset,
    Zero,
    Outside(Origin),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Output {
    pub(super) base: Term,
    pub(super) offset: Term,
    pub(super) part: Part,
    pub(super) access: Access,
    pub(super) value: Term,
}

impl Default for Summary {
    /// That of a function that does nothing and never ends.
    fn default() -> Summary {
        let (inputs, objects, effects, outputs, results) = Default::default();
        Summary { inputs, objects, effects, outputs, results, returns: Term::FALSE, throws: Term::FALSE }
    }
}

impl Summary {
    /// Whether it makes objects for its caller, or releases the caller's.
    pub(super) fn hands_objects(&self) -> bool {
        !self.objects.is_empty() || self.effects.iter().any(|effect| effect.action.is_release())
    }

    pub(super) fn visit_terms(&mut self, visit: &mut impl FnMut(&mut Term)) {
        for object in &mut self.objects {
            object.size.iter_mut().for_each(&mut *visit);
        }
        for effect in &mut self.effects {
            [&mut effect.base, &mut effect.offset, &mut effect.condition].into_iter().for_each(&mut *visit);
            if let Action::Span(size) = &mut effect.action {
                visit(size);
            }
        }
        for output in &mut self.outputs {
            [&mut output.base, &mut output.offset, &mut output.value].into_iter().for_each(&mut *visit);
        }
        self.results.iter_mut().chain([&mut self.returns, &mut self.throws]).for_each(visit);
    }
}

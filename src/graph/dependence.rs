//! One function's part of the dependence graph.
//!
//! Its nodes are terms: data dependences are their operands, and control dependences are the conditions of their
//! `ite`s. Memory is gone: a cell that is read before it is written is an [`Input`], and what a callee computes is a
//! [`Definition::Import`] that points into the callee's graph.

use std::sync::Arc;

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

use super::summary::Summary;
use super::writes::Class;
use super::{CallId, InputId, ObjectId, Trail};
use crate::ir::{FieldId, FuncId, GlobalId, Site, SlotId};
use crate::library::{self, Family, SinkKind};
use crate::smt::{Label, Node, Term, Terms, Var};

#[derive(Debug, Serialize, Deserialize)]
pub struct Graph {
    pub function: FuncId,
    pub terms: Terms,
    pub variables: Vec<Variable>,
    pub inputs: IndexVec<InputId, Input>,
    pub calls: IndexVec<CallId, CallInstance>,
    /// The graph that its calls of itself use.
    pub(super) inner: Option<Arc<Graph>>,
    /// The functions that it may call without using their summaries. Sorted.
    pub(super) abstract_callees: Vec<FuncId>,
    pub(super) origins: Vec<Origin>,
    /// Nodes that are the pointer in a sum of a pointer and an index. Sorted.
    pub(super) pointers: Vec<Term>,
    pub(super) summary: Summary,
}

impl Graph {
    pub fn variable(&self, var: Var) -> &Variable {
        &self.variables[var.0 as usize]
    }

    pub(super) fn input_of(&self, term: Term) -> Option<InputId> {
        let Node::Var(var) = self.terms.node(term) else { return None };
        if let Definition::Input(input) = self.variable(var).definition { Some(input) } else { None }
    }

    /// The graph whose summary `call` used, given every function's graph.
    pub fn callee<'a>(&'a self, call: CallId, graphs: &dyn Fn(FuncId) -> Option<&'a Graph>) -> &'a Graph {
        let callee = self.calls[call].callee;
        let graph = if callee == self.function { self.inner.as_deref() } else { graphs(callee) };
        graph.expect("a summary comes from a graph")
    }

    /// Roughly how much memory it takes.
    pub fn bytes(&self) -> usize {
        const TERM: usize = 24;
        const LINK: usize = 48;
        let (origins, effects) = (&self.origins[..], &self.summary.effects[..]);
        let trails = origins.iter().map(|origin| &origin.trail).chain(effects.iter().map(|effect| &effect.trail));
        let calls = self.calls.iter().map(|call| size_of_val(call) + 8 * (call.actuals.len() + call.objects.len()));
        size_of::<Graph>()
            + TERM * self.terms.len()
            + size_of_val(&self.variables[..])
            + size_of_val(&self.inputs.raw[..])
            + size_of_val(origins)
            + size_of_val(effects)
            + size_of_val(&self.summary.outputs[..])
            + LINK * trails.flat_map(Trail::sites).count()
            + calls.sum::<usize>()
            + self.inner.as_ref().map_or(0, |inner| inner.bytes())
    }

    pub fn calls_blindly(&self, callee: FuncId) -> bool {
        self.abstract_callees.binary_search(&callee).is_ok()
    }

    pub fn nature(&self, variable: &Variable) -> Nature {
        match variable.definition {
            _ if let Some(Origin { kind: OriginKind::Outside(_), .. }) = self.origin(variable.origin) => {
                Nature::Outside
            }
            Definition::Input(input) if let Input::Cell(cell) = self.inputs[input] => {
                let is_global = self.terms.as_const(cell.base).is_some();
                if cell.part == Part::Bytes && cell.access.is_state(is_global) {
                    Nature::State
                } else {
                    Nature::Outside
                }
            }
            Definition::Fails(_) | Definition::Result { .. } => Nature::Outside,
            Definition::Lost => Nature::State,
            _ => Nature::Other,
        }
    }

    pub fn origin(&self, label: Label) -> Option<&Origin> {
        self.origins.get(label.0.checked_sub(1)? as usize)
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Variable {
    pub definition: Definition,
    /// Where it comes from, if it is a source.
    pub origin: Label,
    /// What is known of it on every path, such as the range of a library call's result.
    pub fact: Term,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Definition {
    Input(InputId),
    /// The value of `term`, a node of the callee's graph, at this call.
    Import {
        call: CallId,
        term: Term,
    },
    /// A node that is too large to follow.
    Alias(Term),
    /// True if this library call fails.
    Fails(Site),
    /// The result of a call that was not followed, which it computed from `from` among other things.
    Result {
        site: Site,
        from: Term,
    },
    /// Part of the program's own state that we have lost track of: a field, or what an abstract call returns.
    Lost,
    Unknown,
}

/// Who decides a variable's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// Input, or a library. Any value may turn up.
    Outside,
    /// Earlier code of the program, which may keep invariants that we cannot see.
    State,
    /// An argument, or a choice that only the analysis makes.
    Other,
}

/// Something that the function takes from its caller. The cells are its abduced precondition.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Input {
    Parameter(usize),
    Cell(InputCell),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct InputCell {
    /// Another input, or the address of a global.
    pub base: Term,
    pub offset: Term,
    pub(super) part: Part,
    pub(super) access: Access,
}

/// How a cell is read or written.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Access {
    pub(super) size: u8,
    pub(super) class: Class,
    pub(super) field: Option<FieldId>,
    /// How many calls down the instruction is.
    pub(super) age: u8,
}

impl Access {
    /// For the parts of an object other than its bytes.
    pub(super) const GHOST: Access = Access { size: 1, class: Class::ANY, field: None, age: 0 };

    pub(super) fn unnamed(size: u8) -> Access {
        Access { size, class: Class::unnamed(size.into()), ..Access::GHOST }
    }

    /// Whether the cell is a field, a pointer or a global, as opposed to part of a buffer of data.
    pub(super) fn is_state(self, is_global: bool) -> bool {
        self.field.is_some() || self.size == 8 || is_global
    }

    pub(super) fn of_size(self, size: i32) -> Access {
        Access { size: size as u8, ..self }
    }
}

/// An object's bytes, or one of the facts that are tracked beside them as if they were cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Part {
    Bytes,
    /// Zero while the object is live, and a labelled constant once it has been released.
    Released,
    /// True while the function answers for it: it was acquired, and has been neither released nor handed on.
    Owned,
    /// The length of the string that starts here. It is only ever an input.
    Length,
    /// The [`Taint`] bits of the text that starts here.
    Taint,
}

/// The bits of a taint value.
#[derive(Debug)]
pub struct Taint;

impl Taint {
    /// It holds text from arguments or the environment.
    pub const INVOKER: u64 = 1;
    /// It holds text from files, standard input or the network.
    pub const DATA: u64 = 2;
    pub const SECRET: u64 = 4;
    /// Outside text in it follows text that the program fixed.
    pub const EMBEDDED: u64 = 8;

    pub(super) fn of(origin: library::Origin) -> u64 {
        match origin {
            library::Origin::Invoker => Taint::INVOKER,
            library::Origin::Data => Taint::DATA,
            library::Origin::Secret => Taint::SECRET,
        }
    }
}

/// One execution of a call whose callee's summary was used. A call in a loop has one for each iteration.
#[derive(Debug, Serialize, Deserialize)]
pub struct CallInstance {
    pub site: Site,
    /// A graph does not hold its callees' graphs, so that each can leave memory on its own.
    pub callee: FuncId,
    pub condition: Term,
    /// The caller's value for each of the callee's inputs, sorted. An input that is missing is unknown.
    pub actuals: Vec<(InputId, Term)>,
    /// The callee's objects that the caller knows, and their numbers here.
    pub objects: Vec<(ObjectId, ObjectId)>,
}

impl CallInstance {
    pub fn actual(&self, input: InputId) -> Option<Term> {
        self.actuals.binary_search_by_key(&input, |actual| actual.0).ok().map(|found| self.actuals[found].1)
    }
}

/// Where a value worth following starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Origin {
    pub kind: OriginKind,
    pub trail: Trail,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum OriginKind {
    /// A null pointer in the source.
    Null,
    /// Memory that was cleared, or a global's initial zero.
    Zeroed,
    /// The result of this library function when it fails.
    Failure(FuncId),
    /// The null with which this library function says "none".
    Absent(FuncId),
    /// A pointer that the function tests for null here, and so believes can be.
    Tested,
    /// The object was released by this library function.
    Released(FuncId),
    /// A variable or block that was never written.
    Unset,
    /// A number or byte from outside the program.
    Outside(library::Origin),
    /// The taint value of text from outside the program.
    Tainted(library::Origin),
    /// A descriptor, which stands for its object.
    Descriptor(ObjectId),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum ObjectKind {
    Slot(SlotId),
    /// A variable of a callee that has returned, or the result of `alloca`.
    Stack(Trail),
    Acquired {
        family: Family,
        by: FuncId,
        trail: Trail,
    },
    /// Storage that this library function keeps, as `getenv` does.
    Borrowed {
        by: FuncId,
        trail: Trail,
    },
    /// The library's own variables, such as `errno`.
    Library,
    Global(GlobalId),
    Function(FuncId),
    /// What an input points to.
    Input(InputId),
    Unknown,
}

/// An operation that can go wrong, depending on the value that reaches it.
#[derive(Debug, Clone)]
pub struct Use {
    pub role: Role,
    pub value: Term,
    /// When the operation is executed.
    pub condition: Term,
    pub trail: Trail,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    /// The value is a pointer that is read or written through.
    Address,
    /// The value tells whether the object that is accessed has been released: see [`OriginKind::Released`].
    AccessedObject,
    /// The same, for the object that is being released.
    ReleasedObject(Family),
    /// The value is a pointer or descriptor that is being released.
    Handle(Family),
    /// The value decides a branch, or is passed to a function.
    Operand,
    Divisor,
    /// The value is the offset of an access of `size` units, into something `limit` units long.
    Offset {
        size: Term,
        limit: Term,
        /// It is not in a loop, nor under a condition of a callee's.
        is_plain: bool,
    },
    /// The value is the taint of the text that a library function receives.
    Text(SinkKind),
    /// A failed assertion is reported.
    Assertion,
    /// The function ends, and nothing refers to the object that the value points to any more.
    Abandoned,
}

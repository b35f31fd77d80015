//! How the project's own programs, tests and examples use its API.

mod built;
mod unbuilt;

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::built::literal;
use super::prototype::last_part;
use crate::capture::Project;
use crate::ir::{FuncId, Operand, Program};

pub(super) struct Habits<'p> {
    project: &'p Project,
    program: &'p Program,
    seen: OnceLock<Seen<'p>>,
}

/// Functions go by name. Where only text was read, that lacks their class and namespace.
#[derive(Default)]
struct Seen<'p> {
    callers: Vec<Caller<'p>>,
    /// Those that are the first call of the API in a loop.
    looped: FxHashSet<&'p str>,
    /// A function, and a field that is assigned in a variable whose address it is given.
    fields: FxHashSet<(&'p str, String)>,
    /// The first constant that is passed at each position.
    constants: FxHashMap<(FuncId, usize), Operand>,
}

/// One function of the project.
#[derive(Default)]
struct Caller<'p> {
    /// The public functions that it calls, in order.
    calls: Vec<&'p str>,
    literals: Vec<Vec<u8>>,
}

impl<'p> Habits<'p> {
    pub(super) fn new(project: &'p Project, program: &'p Program) -> Habits<'p> {
        Habits { project, program, seen: OnceLock::new() }
    }

    /// Whether one function of the project makes these calls in this order.
    pub(super) fn include(&self, calls: &[FuncId]) -> bool {
        self.seen().callers.iter().any(|caller| {
            let mut rest = caller.calls.iter();
            calls.iter().all(|&call| rest.any(|name| self.is_named(call, name)))
        })
    }

    /// The same, with no other call of the API between them.
    pub(super) fn include_in_a_row(&self, calls: &[FuncId]) -> bool {
        let mut rows = self.seen().callers.iter().flat_map(|caller| caller.calls.windows(calls.len()));
        rows.any(|row| calls.iter().zip(row).all(|(&call, name)| self.is_named(call, name)))
    }

    /// Each run of 1 to `most` calls that is made between `first` and `last`, shortest first.
    pub(super) fn between(&self, first: FuncId, last: FuncId, most: usize) -> impl Iterator<Item = &[&'p str]> {
        let rows =
            (1..=most).flat_map(|length| self.seen().callers.iter().flat_map(move |it| it.calls.windows(length + 2)));
        rows.filter_map(move |row| match row {
            [start, middle @ .., end] if self.is_named(first, start) && self.is_named(last, end) => Some(middle),
            _ => None,
        })
    }

    pub(super) fn repeat(&self, function: FuncId) -> bool {
        self.names(function).iter().any(|name| self.seen().looped.contains(name))
    }

    /// Whether a caller that has `maker` initialise its own variable also assigns this field of it.
    pub(super) fn assign(&self, maker: FuncId, field: &str) -> bool {
        self.names(maker).iter().any(|name| self.seen().fields.contains(&(*name, field.to_owned())))
    }

    pub(super) fn constant(&self, function: FuncId, position: usize) -> Option<Operand> {
        self.seen().constants.get(&(function, position)).copied()
    }

    /// The strings in the tests and examples that call `function`.
    pub(super) fn literals(&self, function: FuncId) -> impl Iterator<Item = &[u8]> {
        let callers = self.seen().callers.iter().filter(|caller| !caller.literals.is_empty());
        let callers = callers.filter(move |caller| caller.calls.iter().any(|name| self.is_named(function, name)));
        callers.flat_map(|caller| &caller.literals).map(Vec::as_slice)
    }

    pub(super) fn is_named(&self, function: FuncId, name: &str) -> bool {
        let full = &self.program.functions[function].name;
        full.strip_suffix(name).is_some_and(|scope| scope.is_empty() || scope.ends_with("::") && !name.contains("::"))
    }

    fn names(&self, function: FuncId) -> [&'p str; 2] {
        let name = &self.program.functions[function].name;
        [name, last_part(name)]
    }

    fn seen(&self) -> &Seen<'p> {
        self.seen.get_or_init(|| {
            let mut seen = Seen::default();
            built::read(self.program, &mut seen);
            unbuilt::read(self.project, self.program, &mut seen);
            seen
        })
    }
}

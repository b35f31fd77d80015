//! Matches the postconditions of public functions against the preconditions of others: one leaves a field null, unset
//! or dangling, and another uses it.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::summary::{Action, Effect, Fill};
use super::{Graph, Input, InputId, OriginKind};
use crate::ir::{FuncId, Program, SourceType, TypeId};
use crate::smt::{Node, Term};

/// How many functions are tried before each one that uses an object.
const MOST_FIRSTS: usize = 6;

/// What a function does with one record that it takes or returns a pointer to.
#[derive(Debug, Serialize, Deserialize)]
pub struct ObjectState {
    function: FuncId,
    /// `None` for the result.
    parameter: Option<usize>,
    record: TypeId,
    /// The offsets of the fields that may be left unsafe to use, or `None` for a new object, where any may.
    left: Option<Vec<u64>>,
    used: Vec<u64>,
    is_destroyed: bool,
}

/// Two functions, each with the parameter that takes the object. The first may return it instead.
#[derive(Debug, Clone, Copy)]
pub struct Pair {
    pub first: (FuncId, Option<usize>),
    pub second: (FuncId, usize),
}

/// The pairs of calls that are worth building a graph for.
pub fn match_states(public: &[ObjectState]) -> Vec<Pair> {
    let mut makers = FxHashMap::<TypeId, Vec<_>>::default();
    for state in public.iter().filter(|state| state.left.as_ref().is_none_or(|offsets| !offsets.is_empty())) {
        makers.entry(state.record).or_default().push(state);
    }
    let mut pairs = Vec::new();
    for second in public {
        let Some(parameter) = second.parameter else { continue };
        let firsts = makers.get(&second.record).into_iter().flatten().filter(|first| match &first.left {
            Some(offsets) => offsets.iter().any(|offset| second.used.contains(offset)),
            None => second.is_destroyed || !second.used.is_empty(),
        });
        // Half of the room is for constructors, which always match.
        let constructors = firsts.clone().filter(|first| first.left.is_none()).take(MOST_FIRSTS / 2);
        let chosen = constructors.chain(firsts.filter(|first| first.left.is_some())).take(MOST_FIRSTS);
        pairs.extend(
            chosen.map(|first| Pair { first: (first.function, first.parameter), second: (second.function, parameter) }),
        );
    }
    pairs
}

/// The records that a function takes pointers to, by parameter, and as `None` the one that it returns a pointer to.
fn objects(program: &Program, graph: &Graph) -> Vec<(Option<usize>, TypeId)> {
    let function = &program.functions[graph.function];
    let Some(SourceType::Function { result, parameters, .. }) = function.source_type.map(|ty| &program.types[ty])
    else {
        return Vec::new();
    };
    let parameters = parameters.iter().filter(|_| parameters.len() == function.signature.parameters.len());
    let all = parameters.enumerate().map(|(position, &ty)| (Some(position), ty)).chain([(None, *result)]);
    all.filter_map(|(position, ty)| Some((position, SourceType::record_behind(ty, 1, &program.types)?))).collect()
}

impl Graph {
    pub fn object_states(&self, program: &Program) -> Vec<ObjectState> {
        let state = |(parameter, record): (Option<usize>, TypeId)| ObjectState {
            function: self.function,
            parameter,
            record,
            left: self.left_unsafe(parameter),
            used: parameter.map_or_else(Vec::new, |parameter| self.used_fields(parameter)),
            is_destroyed: parameter.is_some_and(|parameter| self.destroys(parameter)),
        };
        objects(program, self).into_iter().map(state).collect()
    }

    fn left_unsafe(&self, parameter: Option<usize>) -> Option<Vec<u64>> {
        let summary = &self.summary;
        let Some(parameter) = parameter else { return summary.objects.is_empty().then(Vec::new) };
        let is_cleared = |effect: &Effect| matches!(effect.action, Action::Overwrite { fill: Fill::Zero, .. });
        if self.destroys(parameter) {
            return Some(Vec::new());
        } else if summary.effects.iter().any(|effect| is_cleared(effect) && self.is_parameter(effect.base, parameter)) {
            return None;
        }
        let nulls = summary
            .outputs
            .iter()
            .filter(|output| self.is_parameter(output.base, parameter) && self.may_be_null(output.value));
        let released = summary.effects.iter().filter(|effect| effect.action.is_release());
        let nulls = nulls.filter_map(|output| self.terms.as_const(output.offset));
        Some(nulls.chain(released.filter_map(|effect| self.field_of(effect.base, parameter))).collect())
    }

    fn used_fields(&self, parameter: usize) -> Vec<u64> {
        let is_use = |action: &Action| {
            matches!(action, Action::Access { .. } | Action::Release { .. } | Action::ReleaseList(_) | Action::Consume)
        };
        let uses = self.summary.effects.iter().filter(|effect| is_use(&effect.action));
        uses.filter_map(|effect| self.field_of(effect.base, parameter)).collect()
    }

    fn destroys(&self, parameter: usize) -> bool {
        let mut releases = self.summary.effects.iter().filter(|effect| effect.action.is_release());
        releases.any(|effect| self.is_parameter(effect.base, parameter))
    }

    fn may_be_null(&self, value: Term) -> bool {
        match self.terms.node(value) {
            Node::Ite(_, then, otherwise) => self.may_be_null(then) || self.may_be_null(otherwise),
            _ => self
                .origin(self.terms.label(value))
                .is_some_and(|origin| !matches!(origin.kind, OriginKind::Descriptor(_))),
        }
    }

    fn is_parameter(&self, term: Term, parameter: usize) -> bool {
        self.input_of(term) == Some(InputId::new(parameter))
    }

    /// The offset of the parameter's field that `term` is read from.
    fn field_of(&self, term: Term, parameter: usize) -> Option<u64> {
        let Input::Cell(cell) = self.inputs[self.input_of(term)?] else { return None };
        self.terms.as_const(cell.offset).filter(|_| self.is_parameter(cell.base, parameter))
    }
}

//! Decides which flows can happen. One whose condition rests on its function's inputs is latent: it is carried to the
//! callers until it holds regardless of them, reaches a real entry, or dies in all of them.

use std::sync::Arc;

use index_vec::IndexVec;
use serde::Serialize;

use super::query::{Assigned, Budget, FrameId, Nature, Outcome, Query};
use super::{Flow, Standing};
use crate::finding::Guess;
use crate::graph::{CallGraph, Definition, Graph, Input};
use crate::ir::{FuncId, Program, Site, Type};
use crate::smt::Term;

const FIRM_BUDGET: Budget = Budget { rounds: 160, cloned_nodes: 150_000, z3_calls: 3 };
const GUESS_BUDGET: Budget = Budget { rounds: 12, cloned_nodes: 4_000, z3_calls: 0 };
/// How many callers deep a latent flow is carried.
const HIGHEST_CLIMB: usize = 6;
/// How many different sinks are reported for one source.
const MOST_REPORTS: usize = 3;

/// Every function's graph, and what links them.
pub struct Graphs<'a> {
    pub program: &'a Program,
    pub calls: &'a CallGraph,
    pub graphs: IndexVec<FuncId, Option<Arc<Graph>>>,
}

/// How flows and queries fared.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Tally {
    pub flows: usize,
    pub infeasible: usize,
    /// Flows that stayed candidates or guesses because their budget ran out.
    pub out_of_budget: usize,
    pub simplified: usize,
    pub decided_cheaply: usize,
    pub given_to_z3: usize,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.flows += other.flows;
        self.infeasible += other.infeasible;
        self.out_of_budget += other.out_of_budget;
        self.simplified += other.simplified;
        self.decided_cheaply += other.decided_cheaply;
        self.given_to_z3 += other.given_to_z3;
    }
}

/// A context in which a flow was not ruled out.
pub struct Feasible<'a> {
    pub(super) flow: &'a Flow,
    pub(super) root: &'a Graph,
    /// The calls from `root` down to the flow's function.
    pub(super) calls: Vec<Site>,
    pub(super) model: Vec<Assigned<'a>>,
    pub(super) guess: Option<Guess>,
}

/// The flows of `group`, which belongs to `graph`, that can happen.
pub fn judge<'a>(graphs: &'a Graphs, graph: &'a Graph, group: &'a [Flow], tally: &mut Tally) -> Vec<Feasible<'a>> {
    let mut found = Vec::<Feasible>::new();
    for flow in group {
        let is_repeat = |finding: &Feasible| finding.flow.sink.last() == flow.sink.last();
        if found.len() == MOST_REPORTS || found.iter().any(is_repeat) {
            continue;
        }
        let budget = if flow.standing == Standing::Firm { FIRM_BUDGET } else { GUESS_BUDGET };
        let goals = vec![(Query::FIRST, flow.condition)];
        let mut climb = Climb { graphs, flow, query: Query::new(graph, budget), goals, calls: Vec::new(), tally };
        let finding = climb.examine(Query::FIRST);
        tally.flows += 1;
        tally.infeasible += usize::from(finding.is_none());
        found.extend(finding);
    }
    found
}

struct Climb<'a, 't> {
    graphs: &'a Graphs<'a>,
    flow: &'a Flow,
    query: Query<'a>,
    /// The flow's condition, then that of each call that leads to it.
    goals: Vec<(FrameId, Term)>,
    calls: Vec<Site>,
    tally: &'t mut Tally,
}

impl<'a> Climb<'a, '_> {
    /// Looks for a context at or above `frame`, which is the outermost so far.
    fn examine(&mut self, frame: FrameId) -> Option<Feasible<'a>> {
        let graph = self.query.graph(frame);
        let function = &self.graphs.program.functions[graph.function];
        let is_entry = function.is_public || function.is_main();
        if is_entry {
            let program = self.graphs.program;
            match self.query.solve(&self.goals, &|query| valid_arguments(program, query, frame), self.tally) {
                Outcome::Feasible(model) => return Some(self.finding(frame, Some(model))),
                Outcome::OutOfBudget => return Some(self.finding(frame, None)),
                // The project's own callers may still pass what a client must not.
                Outcome::Infeasible => {}
            }
        }
        let model = match self.query.solve(&self.goals, &|_| Term::TRUE, self.tally) {
            Outcome::Feasible(model) => model,
            Outcome::Infeasible => return None,
            Outcome::OutOfBudget => return Some(self.finding(frame, None)),
        };
        let is_latent = model.iter().any(|assigned| {
            assigned.is_root && matches!(graph.variable(assigned.var).definition, Definition::Input(_))
        });
        let here = self.finding(frame, Some(model));
        if !is_latent || self.calls.len() == HIGHEST_CLIMB {
            return Some(here);
        }
        let (found, has_unseen_callers) = self.examine_callers(frame, graph);
        found.or_else(|| (has_unseen_callers && !is_entry).then_some(here))
    }

    /// Also says whether the function may be called in ways that no graph shows.
    fn examine_callers(&mut self, frame: FrameId, graph: &'a Graph) -> (Option<Feasible<'a>>, bool) {
        let Graphs { program, calls, graphs } = self.graphs;
        let mut callers = calls.callers(graph.function).iter().filter(|&&caller| caller != graph.function).peekable();
        let mut has_unseen_callers = callers.peek().is_none();
        for &caller in callers.filter(|&&caller| !program.is_client(caller)) {
            let instances =
                graphs[caller].iter().flat_map(|outer| outer.calls.iter_enumerated().map(move |call| (outer, call)));
            let mut is_seen = false;
            for (outer, (id, call)) in instances.filter(|(_, (_, call))| std::ptr::eq(&*call.callee, graph)) {
                is_seen = true;
                let outer_frame = self.query.enter_caller(frame, outer, id);
                self.goals.push((outer_frame, call.condition));
                self.calls.push(call.site);
                let found = self.examine(outer_frame);
                self.calls.pop();
                self.goals.pop();
                self.query.leave_caller(frame);
                if found.is_some() {
                    return (found, false);
                }
            }
            has_unseen_callers |=
                !is_seen && graphs[caller].as_ref().is_none_or(|outer| outer.calls_blindly(graph.function));
        }
        (None, has_unseen_callers)
    }

    fn finding(&mut self, root: FrameId, model: Option<Vec<Assigned<'a>>>) -> Feasible<'a> {
        self.tally.out_of_budget += usize::from(model.is_none());
        let guess = match self.flow.standing {
            Standing::Firm => None,
            Standing::Guess(guess) => Some(guess),
            Standing::Unproved(value) => {
                let nature = model.as_ref().map(|_| self.query.nature(Query::FIRST, value));
                (!matches!(nature, Some(Nature::Constant | Nature::Outside))).then_some(Guess::Unproved)
            }
        };
        let calls = self.calls.iter().rev().copied().collect();
        Feasible { flow: self.flow, root: self.query.graph(root), calls, model: model.unwrap_or_default(), guess }
    }
}

/// What an entry's callers owe it: pointers that are not null, and for `main`, a program name.
fn valid_arguments(program: &Program, query: &mut Query, frame: FrameId) -> Term {
    let graph = query.graph(frame);
    let function = &program.functions[graph.function];
    let mut valid = Term::TRUE;
    for (original, var) in query.variables_of(frame) {
        let Definition::Input(input) = graph.variable(original).definition else { continue };
        let Input::Parameter(position) = graph.inputs[input] else { continue };
        let (ty, terms) = (function.signature.parameters[position].ty, &mut query.terms);
        if ty == Type::Pointer || function.is_main() {
            let (value, zero) = (terms.var(var, ty.bits()), terms.constant(0, ty.bits()));
            let is_valid = if ty == Type::Pointer { terms.ne(value, zero) } else { terms.slt(zero, value) };
            valid = terms.and(valid, is_valid);
        }
    }
    valid
}

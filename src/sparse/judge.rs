//! Decides which flows can happen. One whose condition rests on its function's inputs is latent: it is carried to the
//! callers until it holds regardless of them, reaches a real entry, or dies in all of them.

use serde::{Deserialize, Serialize};

use super::query::{Assigned, Budget, Goal, Provenance, Query, Solution};
use super::route::Route;
use super::slice::{FrameId, Instance, Slice};
use super::{Engine, Flow, Standing};
use crate::finding::Guess;
use crate::graph::{CallInstance, Definition, Graph, Input};
use crate::ir::{FuncId, Program, Site, Type};
use crate::smt::{Term, Var};

const FIRM_BUDGET: Budget = Budget { aside: 4_000, slice: 10_000, work: 80_000, z3_calls: 3, is_eager: false };
const GUESS_BUDGET: Budget = Budget { aside: 200, slice: 300, work: 1_000, z3_calls: 0, is_eager: false };
/// How many nodes of an index or divisor are opened at once, to see where it comes from.
const OPENED_IN_VALUE: usize = 12;
/// How many callers deep a latent flow is carried.
const HIGHEST_CLIMB: usize = 6;
/// How many different sinks are reported for one source.
const MOST_REPORTS: usize = 3;

/// Every function's graph, and what links them.
pub struct Graphs<'a> {
    pub program: &'a Program,
    /// Solving learns of other functions only through these two, so a cache can tell what it rests on.
    pub callers: &'a dyn Fn(FuncId) -> &'a [FuncId],
    pub graph: &'a dyn Fn(FuncId) -> Option<&'a Graph>,
    /// How many times the usual work a group of flows gets.
    pub effort: u8,
    pub engine: Engine,
}

/// How flows and queries fared.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    /// Sources, and sinks that need none, that were asked about.
    pub groups: usize,
    /// Candidates and guesses whose conditions were solved only in part.
    pub partly_solved: usize,
    /// Flows that are not reported, because the budget ran out before the value had been followed through its calls.
    pub unsolved: usize,
    pub simplified: usize,
    pub decided_cheaply: usize,
    pub given_to_z3: usize,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.groups += other.groups;
        self.partly_solved += other.partly_solved;
        self.unsolved += other.unsolved;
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
    pub(super) is_exact: bool,
    is_followed: bool,
    pub(super) guess: Option<Guess>,
    /// Its source is a null that a callee returns only in some state of the program.
    pub(super) needs_state: bool,
}

impl Feasible<'_> {
    /// The budget ran out before the value had been followed through its own calls, so there is nothing to report.
    pub fn is_unsolved(&self) -> bool {
        !self.is_followed && self.guess.is_none()
    }
}

/// The flows of `group`, which belongs to `graph`, that can happen. They are asked about together, as most cannot.
pub fn judge<'a>(graphs: &'a Graphs<'a>, graph: &'a Graph, group: &'a [Flow], tally: &mut Tally) -> Vec<Feasible<'a>> {
    let [firm_budget, guess_budget] =
        [FIRM_BUDGET, GUESS_BUDGET].map(|usual| usual.scaled(graphs.effort, graphs.engine));
    let mut is_firm = group.iter().any(|flow| flow.standing.starts_firm());
    let route = Route::of(group);
    let mut query =
        Query::new(Slice::new(graph, graphs.graph), if is_firm { firm_budget } else { guess_budget }, route);
    for flow in group {
        if let Standing::Unproved { value, bound } = flow.standing {
            query.slice.open(&[(Slice::FIRST, value), (Slice::FIRST, bound)], OPENED_IN_VALUE);
        }
    }
    let goal = Goal { any: Vec::new(), all: Vec::new() };
    let mut climb = Climb { graphs, flows: group.iter().collect(), query, goal, calls: Vec::new(), tally };
    let mut found = Vec::new();
    while !climb.flows.is_empty() && found.len() < MOST_REPORTS && !climb.query.is_spent() {
        climb.goal.any = climb.flows.iter().map(|flow| (Slice::FIRST, flow.condition)).collect();
        let Some(feasible) = climb.examine(Slice::FIRST) else { break };
        // What turns out to be more than a guess earns a closer look.
        if feasible.guess.is_none() && !feasible.is_exact && !std::mem::replace(&mut is_firm, true) {
            climb.query.budget = firm_budget;
            continue;
        }
        climb.flows.retain(|flow| flow.sink.last() != feasible.flow.sink.last());
        // One doubtful report for a source is enough.
        if !feasible.is_exact {
            climb.flows.clear();
        }
        if feasible.is_unsolved() {
            climb.tally.unsolved += 1;
        } else {
            climb.tally.partly_solved += usize::from(!feasible.is_exact);
        }
        found.push(feasible);
    }
    tally.groups += 1;
    found
}

struct Climb<'a, 't> {
    graphs: &'a Graphs<'a>,
    flows: Vec<&'a Flow>,
    query: Query<'a>,
    /// Any of the flows, and each call that leads to them.
    goal: Goal,
    calls: Vec<Site>,
    tally: &'t mut Tally,
}

impl<'a> Climb<'a, '_> {
    /// Looks for a context at or above `frame`, which is the outermost so far.
    fn examine(&mut self, frame: FrameId) -> Option<Feasible<'a>> {
        let (program, graph) = (self.graphs.program, self.query.slice.graph(frame));
        let function = &program.functions[graph.function];
        let is_entry = function.is_public || function.is_main();
        let is_latent = |solution: &Solution| {
            solution
                .assigned
                .iter()
                .any(|assigned| assigned.is_root && matches!(assigned.definition, Definition::Input(_)))
        };
        let solution = self.query.solve(&self.goal, &|_| Term::TRUE, self.tally)?;
        if !is_latent(&solution) || self.query.is_spent() || self.calls.len() == HIGHEST_CLIMB {
            return Some(self.feasible(frame, solution));
        }
        if is_entry {
            // If that fails, the project's own callers may still pass what a client must not.
            let valid = self.query.solve(&self.goal, &|slice| valid_arguments(program, slice, frame), self.tally);
            return valid.map(|valid| self.feasible(frame, valid)).or_else(|| self.examine_callers(frame, graph).0);
        }
        let here = self.feasible(frame, solution);
        let (found, has_unseen_callers) = self.examine_callers(frame, graph);
        match found {
            // Running out of budget in a caller takes nothing away from what was shown here.
            Some(found) if !found.is_followed && here.is_followed => Some(Feasible { is_exact: false, ..here }),
            found => found.or(has_unseen_callers.then_some(here)),
        }
    }

    /// Also says whether the function may be called in ways that no graph shows.
    fn examine_callers(&mut self, frame: FrameId, graph: &'a Graph) -> (Option<Feasible<'a>>, bool) {
        let graphs = self.graphs;
        let callers = (graphs.callers)(graph.function).iter();
        let mut callers =
            callers.filter(|&&caller| caller != graph.function && !graphs.program.is_client(caller)).peekable();
        let mut has_unseen_callers = callers.peek().is_none();
        for &caller in callers {
            let outer = (graphs.graph)(caller);
            has_unseen_callers |= outer.is_none_or(|outer| outer.calls_blindly(graph.function));
            let Some(outer) = outer else { continue };
            // A made-up client goes by the name of a function, but that function's callers do not call it.
            let is_of_graph = |id, call: &CallInstance| {
                call.callee == graph.function && std::ptr::eq(outer.callee(id, graphs.graph), graph)
            };
            for (id, call) in outer.calls.iter_enumerated().filter(|&(id, call)| is_of_graph(id, call)) {
                let outer_frame = self.query.slice.enter_caller(frame, outer, id);
                self.goal.all.push((outer_frame, call.condition));
                self.calls.push(call.site);
                let found = self.examine(outer_frame);
                self.calls.pop();
                self.goal.all.pop();
                self.query.slice.leave_caller(frame);
                if found.is_some() {
                    return (found, false);
                }
            }
        }
        (None, has_unseen_callers)
    }

    fn feasible(&mut self, root: FrameId, solution: Solution<'a>) -> Feasible<'a> {
        let flow = self.flows[solution.choice];
        let guess = match flow.standing {
            Standing::Firm | Standing::Returned(_) => None,
            Standing::Guess(guess) => Some(guess),
            Standing::Unproved { value, bound } => {
                let is_firm = match [value, bound].map(|term| self.query.provenance((Slice::FIRST, term))) {
                    [Provenance::Outside, _] | [Provenance::Constant, Provenance::Outside] => solution.is_followed,
                    [Provenance::Constant, Provenance::Constant] => {
                        solution.is_exact && !solution.assigned.iter().any(Assigned::is_doubtful)
                    }
                    _ => false,
                };
                (!is_firm).then_some(Guess::Unproved)
            }
        };
        let needs_state =
            matches!(flow.standing, Standing::Returned(cause) if self.query.rests_on_state((Slice::FIRST, cause)));
        let calls = self.calls.iter().rev().copied().collect();
        Feasible {
            flow,
            root: self.query.slice.graph(root),
            calls,
            model: solution.assigned,
            is_exact: solution.is_exact,
            is_followed: solution.is_followed,
            guess,
            needs_state,
        }
    }
}

/// What an entry's callers owe it: pointers that are not null, and for `main`, a program name.
fn valid_arguments(program: &Program, slice: &mut Slice, frame: FrameId) -> Term {
    let graph = slice.graph(frame);
    let function = &program.functions[graph.function];
    let parameter =
        |(var, node @ (owner, _)): (Var, Instance)| match slice.variable(node).filter(|_| owner == frame)?.definition {
            Definition::Input(input) if let Input::Parameter(position) = graph.inputs[input] => {
                Some((var, function.signature.parameters[position].ty))
            }
            _ => None,
        };
    let parameters: Vec<_> = slice.variables().filter_map(parameter).collect();
    let terms = &mut slice.terms;
    parameters.into_iter().filter(|&(_, ty)| ty == Type::Pointer || function.is_main()).fold(
        Term::TRUE,
        |valid, (var, ty)| {
            let (value, zero) = (terms.var(var, ty.bits()), terms.constant(0, ty.bits()));
            let is_valid = if ty == Type::Pointer { terms.ne(value, zero) } else { terms.slt(zero, value) };
            terms.and(valid, is_valid)
        },
    )
}

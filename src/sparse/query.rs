//! Solving on the graph, with delayed cloning: solve a slice, open the nodes that its model rests on, and solve again.

use rustc_hash::FxHashSet;

use super::route::Route;
use super::slice::{Instance, Slice};
use super::{Engine, Tally};
use crate::graph::{Definition, Graph, Nature, OriginKind, Region};
use crate::smt::{self, Answer, BinOp, Evaluator, Layer, Model, Node, Term, Var};

/// Z3's budget for one query, in its own units of work.
const RLIMIT: u32 = 40_000;
/// On larger slices that the cheap procedures leave open, Z3 nearly always runs out of budget.
const LARGEST_FOR_Z3: usize = 400;
/// How many nodes the first round opens. Each round opens half as many again as the last.
const FIRST_QUOTA: usize = 16;
/// Whole conditions are far larger than slices, so the engine that solves them gets this many times the budget.
const EAGER_FACTOR: u32 = 10;

/// How much work a group of flows gets.
#[derive(Debug, Clone, Copy)]
pub(super) struct Budget {
    /// A slice of more nodes than this is opened further only along the flow's route.
    pub(super) aside: usize,
    /// A slice of more nodes than this is not opened further.
    pub(super) slice: usize,
    /// Cloned nodes, over all rounds and contexts.
    pub(super) work: usize,
    pub(super) z3_calls: u32,
    /// The whole condition is cloned at once, up to `slice` nodes.
    pub(super) is_eager: bool,
}

impl Budget {
    pub(super) fn scaled(self, effort: u8, engine: Engine) -> Budget {
        let is_eager = engine == Engine::Pinpoint;
        let factor = u32::from(effort) * if is_eager { EAGER_FACTOR } else { 1 };
        let [aside, slice, work] = [self.aside, self.slice, self.work].map(|bound| bound * factor as usize);
        Budget { aside, slice, work, z3_calls: self.z3_calls * factor, is_eager }
    }
}

pub(super) struct Query<'a> {
    pub(super) slice: Slice<'a>,
    pub(super) budget: Budget,
    route: Route,
    /// Inputs that a model has made point to an object that did not exist yet.
    older: Vec<Term>,
    model: Model,
}

/// One of `any`, and all of `all`, must hold.
pub(super) struct Goal {
    pub(super) any: Vec<Instance>,
    pub(super) all: Vec<Instance>,
}

/// A model of a slice.
pub(super) struct Solution<'a> {
    /// Which of the goal's alternatives holds.
    pub(super) choice: usize,
    pub(super) assigned: Vec<Assigned<'a>>,
    /// It rests on no closed node, so it is a model of the whole condition.
    pub(super) is_exact: bool,
    /// It rests on no closed node that bears on the calls that the value flows through.
    pub(super) is_followed: bool,
}

/// The value of a variable that a model rests on.
#[derive(Clone, Copy)]
pub(super) struct Assigned<'a> {
    pub(super) graph: &'a Graph,
    /// It belongs to the outermost frame.
    pub(super) is_root: bool,
    pub(super) definition: Definition,
    nature: Nature,
    pub(super) value: u64,
    pub(super) width: u32,
}

impl Assigned<'_> {
    fn is_state(&self) -> bool {
        self.nature == Nature::State
    }

    /// Whether the program may well rule the value out, in ways that we have not followed.
    pub(super) fn is_doubtful(&self) -> bool {
        let is_forgotten_byte =
            self.nature == Nature::Other && self.definition == Definition::Unknown && self.width == 8;
        self.is_state() || is_forgotten_byte
    }
}

/// What a value is computed from.
pub(super) enum Provenance {
    Constant,
    /// Constants, and input from outside the program.
    Outside,
    Unknown,
}

impl<'a> Query<'a> {
    pub(super) fn new(slice: Slice<'a>, budget: Budget, route: Route) -> Query<'a> {
        Query { slice, budget, route, older: Vec::new(), model: Model::new() }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.budget.work == 0
    }

    /// `None` if the goal cannot hold together with what `require` says of the slice's variables.
    pub(super) fn solve(
        &mut self,
        goal: &Goal,
        require: &dyn Fn(&mut Slice<'a>) -> Term,
        tally: &mut Tally,
    ) -> Option<Solution<'a>> {
        goal.any.iter().chain(&goal.all).for_each(|&condition| self.slice.open_spine(condition));
        self.slice.eager = if self.budget.is_eager { self.budget.slice } else { 0 };
        let mut quota = FIRST_QUOTA;
        loop {
            self.slice.restart();
            let choices: Vec<_> = goal.any.iter().map(|&choice| self.slice.clone_node(choice)).collect();
            let mut parts: Vec<_> = goal.all.iter().map(|&part| self.slice.clone_node(part)).collect();
            parts.push(self.slice.terms.any(choices.iter().copied()));
            let whole = self.slice.terms.all(parts);
            let whole = self.slice.with_facts(whole);
            let required = require(&mut self.slice);
            let whole = self.slice.terms.all(self.older.iter().copied().chain([whole, required]));
            self.budget.work = self.budget.work.saturating_sub(self.slice.size());

            match self.decide(whole, tally) {
                Answer::Sat(model) => self.model = model,
                Answer::Unsat => return None,
                Answer::Unknown => {
                    return Some(Solution { choice: 0, assigned: Vec::new(), is_exact: false, is_followed: false });
                }
            }
            let mut values = Evaluator::new(&self.model);
            let support = self.support(whole, &mut values);
            let mut closed: Vec<_> = support
                .iter()
                .map(|&(var, _)| self.slice.meaning(var))
                .filter(|&node| self.slice.is_closed(node))
                .collect();
            let known = self.older.len();
            self.older.extend(
                support.iter().filter_map(|&(var, _)| Query::anachronism(&mut self.slice, var, self.model.get(var))),
            );
            let is_exact = closed.is_empty();
            let is_large = self.slice.size() > self.budget.aside;
            let on_route: Vec<_> =
                closed.iter().copied().filter(|&node| self.route.bears_on(&self.slice, node, is_large)).collect();
            // Stored clones no longer say which call they came from.
            let is_followed = if self.budget.is_eager { is_exact } else { on_route.is_empty() };
            if is_large {
                closed = on_route;
            } else if !is_followed {
                closed.retain(|&node| on_route.contains(&node) || self.slice.call_of(node).is_none());
            }
            let is_final = closed.is_empty() && self.older.len() == known;
            if is_final || self.is_spent() || self.slice.size() >= self.budget.slice {
                let choice =
                    choices.iter().position(|&choice| values.eval(&self.slice.terms, choice) == 1).unwrap_or(0);
                let assigned = support.into_iter().filter_map(|(var, width)| self.assigned(var, width)).collect();
                return Some(Solution { choice, assigned, is_exact, is_followed });
            }
            closed.sort_by_cached_key(|&node| self.slice.weight(node));
            self.slice.open(&closed, quota.max(closed.len()));
            quota += quota / 2;
        }
    }

    /// A condition that rules out the model's value for `var`, if that is an input which points to a newer object.
    fn anachronism(slice: &mut Slice, var: Var, value: u64) -> Option<Term> {
        let Some((region @ Region::Local(_), _)) = Region::of(value) else { return None };
        let Definition::Input(_) = slice.variable(slice.meaning(var))?.definition else { return None };
        let terms = &mut slice.terms;
        let (input, first) = (terms.var(var, 64), terms.constant(region.start() & 0xff << 56, 64));
        Some(terms.ult(input, first))
    }

    fn decide(&mut self, goal: Term, tally: &mut Tally) -> Answer {
        let factor = if self.budget.is_eager { EAGER_FACTOR } else { 1 };
        let is_worth_z3 = self.budget.z3_calls > 0 && self.slice.size() <= LARGEST_FOR_Z3 * factor as usize;
        let rlimit = if is_worth_z3 { RLIMIT * factor } else { 0 };
        let (answer, layer) = smt::solve(&self.slice.terms, goal, &self.model, rlimit);
        match layer {
            Layer::Simplifier => tally.simplified += 1,
            Layer::Cheap => tally.decided_cheaply += usize::from(answer != Answer::Unknown),
            Layer::Z3 => {
                self.budget.z3_calls -= 1;
                tally.given_to_z3 += 1;
            }
        }
        answer
    }

    fn assigned(&self, var: Var, width: u32) -> Option<Assigned<'a>> {
        let node @ (frame, _) = self.slice.meaning(var);
        let (graph, is_root) = (self.slice.graph(frame), self.slice.is_outermost(frame));
        let variable = self.slice.variable(node)?;
        // An input that its caller gave no value for lay past the caps on a footprint.
        let is_dropped = !is_root && matches!(variable.definition, Definition::Input(_));
        Some(Assigned {
            graph,
            is_root,
            definition: variable.definition,
            nature: if is_dropped { Nature::State } else { graph.nature(variable) },
            value: self.model.get(var),
            width,
        })
    }

    /// The variables, with their widths, without whose values the model would not be seen to satisfy `goal`.
    fn support(&self, goal: Term, values: &mut Evaluator) -> Vec<(Var, u32)> {
        let terms = &self.slice.terms;
        let (mut support, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![goal]);
        while let Some(term) = pending.pop() {
            if !seen.insert(term) {
                continue;
            }
            let mut holds = |term| values.eval(terms, term) == 1;
            match terms.node(term) {
                Node::Var(var) => support.push((var, terms.width(term))),
                Node::Ite(condition, then, otherwise) => {
                    pending.extend([condition, if holds(condition) { then } else { otherwise }])
                }
                Node::Binary(op @ (BinOp::And | BinOp::Or), a, b)
                    if terms.width(term) == 1 && holds(term) == (op == BinOp::Or) =>
                {
                    let decisive = [a, b].into_iter().filter(|&part| holds(part) == (op == BinOp::Or));
                    pending.extend(decisive.min_by_key(|part| (!seen.contains(part), terms.size(*part))));
                }
                node => pending.extend(node.operands()),
            }
        }
        support.sort_unstable();
        support
    }

    /// Whether `condition` holds in the last model by the program's state, with no help from input or a failure.
    pub(super) fn rests_on_state(&mut self, condition: Instance) -> bool {
        let condition = self.slice.clone_node(condition);
        let support = self.support(condition, &mut Evaluator::new(&self.model));
        let assigned: Vec<_> = support.into_iter().filter_map(|(var, width)| self.assigned(var, width)).collect();
        let is_success = |one: &Assigned| matches!(one.definition, Definition::Fails(_)) && one.value == 0;
        assigned.iter().any(Assigned::is_state)
            && !assigned.iter().any(|one| one.nature == Nature::Outside && !is_success(one))
    }

    /// What `value` is computed from, under the last model.
    pub(super) fn provenance(&mut self, value: Instance) -> Provenance {
        let mut provenance = Provenance::Constant;
        let mut values = Evaluator::new(&self.model);
        let (mut seen, mut pending) = (FxHashSet::default(), vec![self.slice.clone_node(value)]);
        while let Some(term) = pending.pop() {
            match self.slice.terms.node(term) {
                _ if !seen.insert(term) => {}
                Node::Var(var) => {
                    let node @ (frame, _) = self.slice.meaning(var);
                    let Some(variable) = self.slice.variable(node) else { return Provenance::Unknown };
                    match (
                        self.slice.graph(frame).origin(variable.origin).map(|origin| origin.kind),
                        variable.definition,
                    ) {
                        (Some(OriginKind::Outside(_)), _) => provenance = Provenance::Outside,
                        (_, Definition::Result { from, .. }) => {
                            let from = self.slice.clone_node((frame, from));
                            if self.slice.terms.as_const(from).is_some() {
                                return Provenance::Unknown;
                            }
                            pending.push(from);
                        }
                        _ => return Provenance::Unknown,
                    }
                }
                Node::Ite(condition, then, otherwise) => {
                    pending.push(if values.eval(&self.slice.terms, condition) == 1 { then } else { otherwise });
                }
                node => pending.extend(node.operands()),
            }
        }
        provenance
    }
}

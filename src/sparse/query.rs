//! One flow's condition, sliced out of the graphs as far as the answer needs.
//!
//! At first, whatever a callee computes is a free variable. If the condition is unsatisfiable even so, it is. Otherwise
//! we look at which variables the model really rests on, clone just their definitions, and solve again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Tally;
use crate::graph::{CallId, CallInstance, Definition, Graph, ObjectId, OriginKind, Region, Variable};
use crate::smt::{self, Answer, BinOp, Evaluator, Model, Node, Term, Terms, Var};

/// Z3's budget for one query, in its own units of work.
const RLIMIT: u32 = 400_000;

index_vec::define_index_type! { pub(super) struct FrameId = u32; }

/// How much work one flow gets, over all its contexts.
#[derive(Debug, Clone, Copy)]
pub(super) struct Budget {
    pub(super) rounds: u32,
    pub(super) cloned_nodes: usize,
    pub(super) z3_calls: u32,
}

pub(super) struct Query<'a> {
    pub(super) terms: Terms,
    pub(super) budget: Budget,
    frames: index_vec::IndexVec<FrameId, Frame<'a>>,
    /// What each of the query's variables is a clone of.
    variables: Vec<(FrameId, Var)>,
    numbers: FxHashMap<(FrameId, Var), Var>,
    /// The variables whose definitions and facts are part of the query.
    opened: FxHashSet<(FrameId, Var)>,
    objects: FxHashMap<(FrameId, ObjectId), ObjectId>,
    clones: FxHashMap<(FrameId, Term), Term>,
    facts: Vec<(FrameId, Term)>,
    last_model: Model,
}

/// One function in one calling context.
struct Frame<'a> {
    graph: &'a Graph,
    caller: Option<(FrameId, &'a CallInstance)>,
    callees: Vec<(CallId, FrameId)>,
}

/// The value of a variable that a model rests on.
pub(super) struct Assigned<'a> {
    pub(super) graph: &'a Graph,
    /// It belongs to the outermost frame.
    pub(super) is_root: bool,
    pub(super) var: Var,
    pub(super) value: u64,
    pub(super) width: u32,
}

pub(super) enum Outcome<'a> {
    Feasible(Vec<Assigned<'a>>),
    Infeasible,
    OutOfBudget,
}

impl<'a> Query<'a> {
    pub(super) const FIRST: FrameId = FrameId::from_raw_unchecked(0);

    pub(super) fn new(graph: &'a Graph, budget: Budget) -> Query<'a> {
        Query {
            terms: Terms::new(),
            budget,
            frames: vec![Frame { graph, caller: None, callees: Vec::new() }].into(),
            variables: Vec::new(),
            numbers: FxHashMap::default(),
            opened: FxHashSet::default(),
            objects: FxHashMap::default(),
            clones: FxHashMap::default(),
            facts: Vec::new(),
            last_model: Model::new(),
        }
    }

    pub(super) fn graph(&self, frame: FrameId) -> &'a Graph {
        self.frames[frame].graph
    }

    /// Makes `call` of `caller` the context of the outermost frame, and returns the new outermost frame.
    pub(super) fn enter_caller(&mut self, frame: FrameId, caller: &'a Graph, call: CallId) -> FrameId {
        let outer = self.frames.push(Frame { graph: caller, caller: None, callees: vec![(call, frame)] });
        self.frames[frame].caller = Some((outer, &caller.calls[call]));
        outer
    }

    pub(super) fn leave_caller(&mut self, frame: FrameId) {
        self.frames[frame].caller = None;
    }

    /// Decides whether all of `goals` can hold, along with what `require` says of the variables that are met.
    pub(super) fn solve(
        &mut self,
        goals: &[(FrameId, Term)],
        require: &dyn Fn(&mut Query<'a>) -> Term,
        tally: &mut Tally,
    ) -> Outcome<'a> {
        while self.budget.rounds > 0 && self.budget.cloned_nodes > 0 {
            self.budget.rounds -= 1;
            let goal = self.assemble(goals, require);
            self.last_model = match self.decide(goal, tally) {
                Answer::Sat(model) => model,
                Answer::Unsat => return Outcome::Infeasible,
                Answer::Unknown => break,
            };
            let support = self.support(goal);
            let mut is_settled = true;
            for &(var, _) in &support {
                let (frame, original) = self.variables[var.0 as usize];
                let variable = self.graph(frame).variable(original);
                let is_defined = matches!(variable.definition, Definition::Import { .. } | Definition::Alias(_));
                if is_defined || variable.fact != Term::TRUE {
                    is_settled &= !self.opened.insert((frame, original));
                }
            }
            if is_settled {
                let assigned = |(number, width): (Var, u32)| {
                    let (frame, var) = self.variables[number.0 as usize];
                    let Frame { graph, caller, .. } = self.frames[frame];
                    Assigned { graph, is_root: caller.is_none(), var, value: self.last_model.get(number), width }
                };
                return Outcome::Feasible(support.into_iter().map(assigned).collect());
            }
        }
        Outcome::OutOfBudget
    }

    fn assemble(&mut self, goals: &[(FrameId, Term)], require: &dyn Fn(&mut Query<'a>) -> Term) -> Term {
        self.clones.clear();
        self.facts = goals.to_vec();
        let (mut goal, mut next) = (Term::TRUE, 0);
        while let Some(&(frame, term)) = self.facts.get(next).filter(|_| goal != Term::FALSE) {
            let part = self.clone_term(frame, term);
            goal = self.terms.and(goal, part);
            next += 1;
        }
        self.budget.cloned_nodes = self.budget.cloned_nodes.saturating_sub(self.clones.len());
        let required = require(self);
        self.terms.and(goal, required)
    }

    fn decide(&mut self, goal: Term, tally: &mut Tally) -> Answer {
        let (answer, layer) = if self.budget.z3_calls > 0 {
            smt::solve(&self.terms, goal, &self.last_model, RLIMIT)
        } else {
            (smt::decide_cheaply(&self.terms, goal, &self.last_model), smt::Layer::Cheap)
        };
        match layer {
            _ if self.terms.as_const(goal).is_some() => tally.simplified += 1,
            smt::Layer::Z3 => {
                self.budget.z3_calls -= 1;
                tally.given_to_z3 += 1;
            }
            _ => tally.decided_cheaply += usize::from(!matches!(answer, Answer::Unknown)),
        }
        answer
    }

    /// `term` of the frame's graph, as a term of the query.
    pub(super) fn clone_term(&mut self, frame: FrameId, term: Term) -> Term {
        if let Some(&known) = self.clones.get(&(frame, term)) {
            return known;
        }
        let graph = self.graph(frame);
        let width = graph.terms.width(term);
        let clone = match graph.terms.node(term) {
            Node::Const(value, _) => {
                let value = self.relocate(frame, value);
                self.terms.constant(value, width)
            }
            Node::Var(var) => self.clone_variable(frame, var, width),
            // An arm that is not taken is cut from the slice.
            Node::Ite(condition, then, otherwise) if let Some(holds) = self.constant_clone(frame, condition) => {
                self.clone_term(frame, if holds == 1 { then } else { otherwise })
            }
            node => {
                let node = node.map(|operand| self.clone_term(frame, operand));
                self.terms.rebuild(node, width)
            }
        };
        self.clones.insert((frame, term), clone);
        clone
    }

    fn constant_clone(&mut self, frame: FrameId, term: Term) -> Option<u64> {
        let clone = self.clone_term(frame, term);
        self.terms.as_const(clone)
    }

    fn clone_variable(&mut self, frame: FrameId, var: Var, width: u32) -> Term {
        let Variable { definition, fact, .. } = *self.graph(frame).variable(var);
        let is_opened = self.opened.contains(&(frame, var));
        match (definition, self.frames[frame].caller) {
            (Definition::Input(input), Some((outer, call))) if let Some(actual) = call.actual(input) => {
                return self.clone_term(outer, actual);
            }
            (Definition::Import { call, term }, _) if is_opened => {
                let callee = self.callee(frame, call);
                return self.clone_term(callee, term);
            }
            (Definition::Alias(term), _) if is_opened => return self.clone_term(frame, term),
            _ if is_opened => self.facts.push((frame, fact)),
            _ => {}
        }
        let number = *self.numbers.entry((frame, var)).or_insert_with(|| {
            self.variables.push((frame, var));
            Var(self.variables.len() as u32 - 1)
        });
        self.terms.var(number, width)
    }

    fn callee(&mut self, frame: FrameId, call: CallId) -> FrameId {
        if let Some(&(_, known)) = self.frames[frame].callees.iter().find(|callee| callee.0 == call) {
            return known;
        }
        let instance = &self.graph(frame).calls[call];
        let callee =
            self.frames.push(Frame { graph: &instance.callee, caller: Some((frame, instance)), callees: Vec::new() });
        self.frames[frame].callees.push((call, callee));
        callee
    }

    /// Gives each object one address, in whichever frames it is known.
    fn relocate(&mut self, mut frame: FrameId, address: u64) -> u64 {
        let Some((Region::Local(mut object), offset)) = Region::of(address) else { return address };
        while let Some((outer, call)) = self.frames[frame].caller
            && let Some(&(_, known_as)) = call.objects.iter().find(|pair| pair.0 == object)
        {
            (frame, object) = (outer, known_as);
        }
        let next = ObjectId::new(self.objects.len());
        Region::Local(*self.objects.entry((frame, object)).or_insert(next)).start().wrapping_add_signed(offset)
    }

    /// The variables without whose values the last model would not be seen to satisfy `goal`.
    fn support(&self, goal: Term) -> Vec<(Var, u32)> {
        let mut values = Evaluator::new(&self.last_model);
        let (mut support, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![goal]);
        while let Some(term) = pending.pop() {
            if !seen.insert(term) {
                continue;
            }
            let mut value = |term| values.eval(&self.terms, term);
            match self.terms.node(term) {
                Node::Var(var) => support.push((var, self.terms.width(term))),
                Node::Ite(condition, then, otherwise) => {
                    pending.extend([condition, if value(condition) == 1 { then } else { otherwise }])
                }
                Node::Binary(op @ (BinOp::And | BinOp::Or), a, b)
                    if self.terms.width(term) == 1 && value(term) == u64::from(op == BinOp::Or) =>
                {
                    let decisive = [a, b].into_iter().filter(|&part| value(part) == u64::from(op == BinOp::Or));
                    pending.extend(decisive.min_by_key(|part| (!seen.contains(part), self.terms.size(*part))));
                }
                node => pending.extend(node.operands()),
            }
        }
        support.sort_unstable();
        support
    }

    /// The frame's variables that the query mentions.
    pub(super) fn variables_of(&self, frame: FrameId) -> Vec<(Var, Var)> {
        let all = self.variables.iter().zip(0..).filter(|((owner, _), _)| *owner == frame);
        all.map(|(&(_, original), number)| (original, Var(number))).collect()
    }

    /// What `value` is made of under the last model.
    pub(super) fn nature(&mut self, frame: FrameId, value: Term) -> Nature {
        let model = std::mem::take(&mut self.last_model);
        let mut values = Evaluator::new(&model);
        let (mut nature, mut seen) = (Nature::Constant, FxHashSet::default());
        let mut pending = vec![self.clone_term(frame, value)];
        while let Some(term) = pending.pop() {
            match self.terms.node(term) {
                _ if !seen.insert(term) => {}
                Node::Var(var) => {
                    let (frame, var) = self.variables[var.0 as usize];
                    let (graph, variable) = (self.graph(frame), self.graph(frame).variable(var));
                    nature = nature.max(
                        match (graph.origin(variable.origin).map(|origin| origin.kind), variable.definition) {
                            (Some(OriginKind::Outside(_)), _) => Nature::Outside,
                            (_, Definition::Input(_)) if self.frames[frame].caller.is_none() => Nature::Input,
                            _ => Nature::Unknown,
                        },
                    );
                    if let Definition::Result { from, .. } = variable.definition {
                        pending.push(self.clone_term(frame, from));
                    }
                }
                Node::Ite(condition, then, otherwise) => {
                    pending.push(if values.eval(&self.terms, condition) == 1 { then } else { otherwise })
                }
                node => pending.extend(node.operands()),
            }
        }
        self.last_model = model;
        nature
    }
}

/// The most telling of the things that a value is computed from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Nature {
    Constant,
    Unknown,
    /// An input of the outermost frame.
    Input,
    /// Something from outside the program.
    Outside,
}

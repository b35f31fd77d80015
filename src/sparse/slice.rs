//! The part of the graphs that one query has cloned so far.
//!
//! A slice starts with just the top of its conditions. Every large node, and all that a callee computes, is a free
//! variable until it is *opened*. So a slice allows more than the program does, and if it is unsatisfiable, so is the
//! flow.

use std::collections::VecDeque;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{CallId, CallInstance, Definition, Graph, ObjectId, Region, Variable};
use crate::ir::{FuncId, Site};
use crate::smt::{BinOp, Node, Term, Terms, Var};

/// A node that is made of no more nodes than this is cloned without being opened.
const SMALL: u32 = 24;
/// How many of a path's decisions are in the slice from the start, the latest first.
const LONGEST_SPINE: usize = 48;

index_vec::define_index_type! { pub(super) struct FrameId = u32; }

/// A node of one function's graph, in one calling context.
pub(super) type Instance = (FrameId, Term);

pub(super) struct Slice<'a> {
    pub(super) terms: Terms,
    graphs: &'a dyn Fn(FuncId) -> Option<&'a Graph>,
    frames: IndexVec<FrameId, Frame<'a>>,
    /// What each of the slice's variables stands for.
    variables: Vec<Instance>,
    numbers: FxHashMap<Instance, Var>,
    opened: FxHashSet<Instance>,
    /// Until it has this many clones, every node counts as opened.
    pub(super) eager: usize,
    objects: FxHashMap<(FrameId, ObjectId), ObjectId>,
    clones: FxHashMap<Instance, Term>,
    /// What is known of the opened variables that the current clones mention.
    facts: Vec<Instance>,
}

struct Frame<'a> {
    graph: &'a Graph,
    caller: Option<(FrameId, &'a CallInstance)>,
    callees: Vec<(CallId, FrameId)>,
}

impl<'a> Slice<'a> {
    /// The frame of the function that the flow was found in.
    pub(super) const FIRST: FrameId = FrameId::from_raw_unchecked(0);

    pub(super) fn new(graph: &'a Graph, graphs: &'a dyn Fn(FuncId) -> Option<&'a Graph>) -> Slice<'a> {
        Slice {
            terms: Terms::new(),
            graphs,
            frames: vec![Frame { graph, caller: None, callees: Vec::new() }].into(),
            variables: Vec::new(),
            numbers: FxHashMap::default(),
            opened: FxHashSet::default(),
            eager: 0,
            objects: FxHashMap::default(),
            clones: FxHashMap::default(),
            facts: Vec::new(),
        }
    }

    pub(super) fn graph(&self, frame: FrameId) -> &'a Graph {
        self.frames[frame].graph
    }

    pub(super) fn is_outermost(&self, frame: FrameId) -> bool {
        self.frames[frame].caller.is_none()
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

    pub(super) fn meaning(&self, var: Var) -> Instance {
        self.variables[var.0 as usize]
    }

    /// The slice's variables, each with what it stands for.
    pub(super) fn variables(&self) -> impl Iterator<Item = (Var, Instance)> {
        (0..).map(Var).zip(self.variables.iter().copied())
    }

    /// The graph's variable, if that is what the node is.
    pub(super) fn variable(&self, (frame, term): Instance) -> Option<&'a Variable> {
        let graph = self.graph(frame);
        if let Node::Var(var) = graph.terms.node(term) { Some(graph.variable(var)) } else { None }
    }

    /// Whether opening the node would say more about it.
    pub(super) fn is_closed(&self, node: Instance) -> bool {
        let has_more = match self.variable(node) {
            Some(variable) => {
                variable.fact != Term::TRUE
                    || matches!(variable.definition, Definition::Import { .. } | Definition::Alias(_))
            }
            None => self.graph(node.0).terms.size(node.1) > SMALL,
        };
        has_more && self.size() >= self.eager && !self.opened.contains(&node)
    }

    /// The call that a node is in or, for an import, stands for. The flow's own function and its callers have none.
    pub(super) fn call_of(&self, node @ (frame, _): Instance) -> Option<Site> {
        match self.variable(node).map(|variable| variable.definition) {
            Some(Definition::Import { call, .. }) => Some(self.graph(frame).calls[call].site),
            _ => self.frames[frame].caller.filter(|&(outer, _)| outer < frame).map(|(_, call)| call.site),
        }
    }

    /// How much lies directly behind a closed node.
    pub(super) fn weight(&self, node: Instance) -> u32 {
        let graph = self.graph(node.0);
        match self.variable(node).map(|variable| (variable.definition, variable.fact)) {
            Some((Definition::Import { call, term }, _)) => graph.callee(call, self.graphs).terms.size(term),
            Some((Definition::Alias(term), _) | (_, term)) => graph.terms.size(term),
            None => graph.terms.size(node.1),
        }
    }

    /// Opens a path condition down to its separate decisions.
    pub(super) fn open_spine(&mut self, (frame, condition): Instance) {
        let terms = &self.graph(frame).terms;
        let mut pending = VecDeque::from([condition]);
        for _ in 0..LONGEST_SPINE {
            let Some(term) = pending.pop_front() else { break };
            self.opened.insert((frame, term));
            let is_spine = |&part: &Term| {
                terms.size(part) > SMALL && matches!(terms.node(part), Node::Binary(BinOp::And, ..) | Node::Not(_))
            };
            pending.extend(terms.node(term).operands().filter(is_spine));
        }
    }

    /// Opens up to `quota` nodes, breadth first from `start`. It enters a call only where that is one of `start`, has
    /// been entered before, or is cheap: a quick path. Returns how many it opened.
    pub(super) fn open(&mut self, start: &[Instance], quota: usize) -> usize {
        let mut pending: VecDeque<_> = start.iter().copied().collect();
        let (mut seen, before) = (start.iter().copied().collect::<FxHashSet<_>>(), self.opened.len());
        let mut visited = 0;
        while let Some(node @ (frame, term)) = pending.pop_front().filter(|_| self.opened.len() < before + quota) {
            visited += 1;
            let graph = self.graph(frame);
            let behind: smallvec::SmallVec<[Instance; 3]> =
                match self.variable(node).map(|variable| (variable.definition, variable.fact)) {
                    None => graph.terms.node(term).operands().map(|operand| (frame, operand)).collect(),
                    Some((Definition::Import { call, term }, _)) => {
                        let is_entered = self.frames[frame].callees.iter().any(|callee| callee.0 == call);
                        if visited > start.len() && !is_entered && self.weight(node) > SMALL {
                            continue;
                        }
                        [(self.callee(frame, call), term)][..].into()
                    }
                    Some((Definition::Input(_), _)) => self.actual(node).into_iter().collect(),
                    Some((Definition::Alias(term), _) | (_, term)) => [(frame, term)][..].into(),
                };
            if self.is_closed(node) {
                self.opened.insert(node);
            }
            pending.extend(behind.into_iter().filter(|&next| seen.insert(next)));
        }
        self.opened.len() - before
    }

    /// Forgets the clones, which are stale once more has been opened or the context has changed.
    pub(super) fn restart(&mut self) {
        self.clones.clear();
        self.facts.clear();
    }

    /// How many nodes have been cloned since the restart.
    pub(super) fn size(&self) -> usize {
        self.clones.len()
    }

    /// `goal`, and all that is known of the variables that have been cloned.
    pub(super) fn with_facts(&mut self, mut goal: Term) -> Term {
        while let Some(fact) = self.facts.pop().filter(|_| goal != Term::FALSE) {
            let fact = self.clone_node(fact);
            goal = self.terms.and(goal, fact);
        }
        goal
    }

    pub(super) fn clone_node(&mut self, node @ (frame, term): Instance) -> Term {
        if let Some(&known) = self.clones.get(&node) {
            return known;
        }
        let terms = &self.graph(frame).terms;
        let width = terms.width(term);
        let clone = match terms.node(term) {
            Node::Const(value, _) => {
                let value = self.relocate(frame, value);
                self.terms.constant(value, width)
            }
            // A negation stays in sight, so that a condition and its opposite share a variable.
            Node::Not(inner) => {
                let inner = self.clone_node((frame, inner));
                self.terms.not(inner)
            }
            _ if self.is_closed(node) => self.free_variable(node, width),
            Node::Var(_) => self.clone_variable(node, width),
            // An arm that is not taken is cut from the slice.
            Node::Ite(condition, then, otherwise) if let Some(holds) = self.constant_clone((frame, condition)) => {
                self.clone_node((frame, if holds == 1 { then } else { otherwise }))
            }
            shape => {
                let shape = shape.map(|operand| self.clone_node((frame, operand)));
                self.terms.rebuild(shape, width)
            }
        };
        self.clones.insert(node, clone);
        clone
    }

    fn constant_clone(&mut self, node: Instance) -> Option<u64> {
        let clone = self.clone_node(node);
        self.terms.as_const(clone)
    }

    fn clone_variable(&mut self, node @ (frame, _): Instance, width: u32) -> Term {
        let variable = self.variable(node).expect("it is a variable");
        let definition = match variable.definition {
            Definition::Import { call, term } => Some((self.callee(frame, call), term)),
            Definition::Alias(term) => Some((frame, term)),
            _ => self.actual(node),
        };
        self.facts.extend((variable.fact != Term::TRUE).then_some((frame, variable.fact)));
        match definition {
            Some(definition) => self.clone_node(definition),
            None => self.free_variable(node, width),
        }
    }

    fn free_variable(&mut self, node: Instance, width: u32) -> Term {
        let number = *self.numbers.entry(node).or_insert_with(|| {
            self.variables.push(node);
            Var(self.variables.len() as u32 - 1)
        });
        self.terms.var(number, width)
    }

    /// The caller's value for an input.
    fn actual(&self, node: Instance) -> Option<Instance> {
        let Definition::Input(input) = self.variable(node)?.definition else { return None };
        let (outer, call) = self.frames[node.0].caller?;
        Some((outer, call.actual(input)?))
    }

    fn callee(&mut self, frame: FrameId, call: CallId) -> FrameId {
        if let Some(&(_, known)) = self.frames[frame].callees.iter().find(|callee| callee.0 == call) {
            return known;
        }
        let outer = self.graph(frame);
        let (graph, instance) = (outer.callee(call, self.graphs), &outer.calls[call]);
        let callee = self.frames.push(Frame { graph, caller: Some((frame, instance)), callees: Vec::new() });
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
}

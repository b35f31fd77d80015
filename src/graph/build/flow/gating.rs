//! Path conditions, kept as a tree of branch decisions.
//!
//! Where paths meet again, their condition is stated relative to the last decision they share. So an `ite` is gated by
//! the branch that chose it alone, and code after an `if` does not depend on that `if`.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::smt::{BinOp, CmpOp, Node, Term, Terms};

index_vec::define_index_type! { pub(in crate::graph) struct PathId = u32; }

/// How far into `and` and `or` we look for what the current path decides.
const DEPTH: u32 = 4;

#[derive(Debug)]
pub(in crate::graph) struct Paths {
    nodes: IndexVec<PathId, Path>,
    /// The nodes from the root to the current path, each with the length of `assumed` before it.
    entered: Vec<(PathId, usize)>,
    assumed: Vec<Term>,
    /// By term: its value on the current path, if that is fixed.
    fixed: Vec<Option<u64>>,
    /// Decisions that are known to say more than their terms do.
    implied: FxHashMap<Term, Term>,
}

#[derive(Debug)]
struct Path {
    parent: PathId,
    depth: usize,
    decision: Term,
    condition: Term,
}

impl Paths {
    pub(in crate::graph) const ROOT: PathId = PathId::from_raw_unchecked(0);

    pub(in crate::graph) fn new() -> Paths {
        let root = Path { parent: Paths::ROOT, depth: 0, decision: Term::TRUE, condition: Term::TRUE };
        Paths {
            nodes: vec![root].into(),
            entered: vec![(Paths::ROOT, 0)],
            assumed: Vec::new(),
            fixed: Vec::new(),
            implied: FxHashMap::default(),
        }
    }

    pub(in crate::graph) fn condition(&self, path: PathId) -> Term {
        self.nodes[path].condition
    }

    pub(in crate::graph) fn depth(&self, path: PathId) -> usize {
        self.nodes[path].depth
    }

    pub(in crate::graph) fn extend(&mut self, terms: &mut Terms, parent: PathId, decision: Term) -> PathId {
        if decision == Term::TRUE {
            return parent;
        }
        let condition = terms.and(self.nodes[parent].condition, decision);
        self.nodes.push(Path { parent, depth: self.nodes[parent].depth + 1, decision, condition })
    }

    /// Notes that `consequence` holds wherever `decision` has been taken.
    pub(in crate::graph) fn imply(&mut self, decision: Term, consequence: Term) {
        self.implied.insert(decision, consequence);
    }

    /// The last decision that `a` and `b` share.
    pub(in crate::graph) fn fork(&self, mut a: PathId, mut b: PathId) -> PathId {
        while a != b {
            let deeper = if self.nodes[a].depth > self.nodes[b].depth { &mut a } else { &mut b };
            *deeper = self.nodes[*deeper].parent;
        }
        a
    }

    /// Depth-first order in the tree, which puts paths next to those that they forked from last.
    pub(in crate::graph) fn order(&self, a: PathId, b: PathId) -> std::cmp::Ordering {
        let fork = self.fork(a, b);
        let branch = |path| {
            let ancestors = std::iter::successors(Some(path), |&path: &PathId| Some(self.nodes[path].parent));
            ancestors.take_while(|&ancestor| ancestor != fork).last()
        };
        branch(a).cmp(&branch(b))
    }

    /// The path "`a` or `b`", and a gate that holds on `a` and not on `b`.
    pub(in crate::graph) fn join(&mut self, terms: &mut Terms, a: PathId, b: PathId) -> (PathId, Term) {
        let fork = self.fork(a, b);
        let ((first_a, whole_a), (first_b, whole_b)) = (self.since(terms, fork, a), self.since(terms, fork, b));
        let gate = if terms.contradicts(first_a, first_b) {
            first_a
        } else if terms.size(whole_a) <= terms.size(whole_b) && a != fork || b == fork {
            whole_a
        } else {
            terms.not(whole_b)
        };
        let either = terms.or(whole_a, whole_b);
        (self.extend(terms, fork, either), gate)
    }

    /// The first decision on the way from `fork` to `path`, and all of them together.
    fn since(&self, terms: &mut Terms, fork: PathId, mut path: PathId) -> (Term, Term) {
        let (mut first, mut whole) = (Term::TRUE, Term::TRUE);
        while path != fork {
            first = self.nodes[path].decision;
            whole = terms.and(first, whole);
            path = self.nodes[path].parent;
        }
        (first, whole)
    }

    /// Whether whatever reaches the current path has been on `path`.
    pub(in crate::graph) fn has_passed(&self, path: PathId) -> bool {
        self.entered.get(self.nodes[path].depth).is_some_and(|entry| entry.0 == path)
    }

    /// Whether the current path plainly took the other branch where the two part.
    pub(in crate::graph) fn has_avoided(&self, terms: &Terms, path: PathId) -> bool {
        let ancestors = std::iter::successors(Some(path), |&path| Some(self.nodes[path].parent));
        let branch = ancestors.take_while(|&ancestor| !self.has_passed(ancestor)).last();
        branch.is_some_and(|branch| self.truth(terms, self.nodes[branch].decision) == Some(false))
    }

    /// Makes `path` the current one.
    pub(in crate::graph) fn enter(&mut self, terms: &Terms, path: PathId) {
        if !self.has_passed(path) {
            self.enter(terms, self.nodes[path].parent);
            self.entered.push((path, self.assumed.len()));
            let decision = self.nodes[path].decision;
            for known in [Some(decision), self.implied.get(&decision).copied()].into_iter().flatten() {
                self.assume(terms, known, true, DEPTH);
            }
        } else if let Some(&(_, kept)) = self.entered.get(self.nodes[path].depth + 1) {
            self.entered.truncate(self.nodes[path].depth + 1);
            self.assumed.drain(kept..).for_each(|term| self.fixed[term.index()] = None);
        }
    }

    fn assume(&mut self, terms: &Terms, condition: Term, holds: bool, depth: u32) {
        self.fix(condition, holds.into());
        match (terms.node(condition), holds) {
            (Node::Not(inner), _) => self.assume(terms, inner, !holds, depth),
            (Node::Binary(BinOp::And, a, b), true) | (Node::Binary(BinOp::Or, a, b), false) if depth > 0 => {
                self.assume(terms, a, holds, depth - 1);
                self.assume(terms, b, holds, depth - 1);
            }
            (Node::Binary(BinOp::And | BinOp::Or, a, b), _) if depth > 0 => {
                for (settled, other) in [(a, b), (b, a)] {
                    if self.decide(terms, settled, 1) == Some(!holds) {
                        self.assume(terms, other, holds, depth - 1);
                    }
                }
            }
            (Node::Compare(CmpOp::Eq, left, right), true) => {
                terms.as_const(right).into_iter().for_each(|value| self.fix(left, value))
            }
            _ => {}
        }
    }

    fn fix(&mut self, term: Term, value: u64) {
        if self.fixed.len() <= term.index() {
            self.fixed.resize(term.index() + 1, None);
        }
        if self.fixed[term.index()].is_none() {
            self.fixed[term.index()] = Some(value);
            self.assumed.push(term);
        }
    }

    /// The value that the current path plainly gives `term`.
    pub(in crate::graph) fn value(&self, terms: &Terms, term: Term) -> Option<u64> {
        terms.as_const(term).or_else(|| *self.fixed.get(term.index())?)
    }

    /// Whether the current path plainly decides `condition`.
    pub(in crate::graph) fn truth(&self, terms: &Terms, condition: Term) -> Option<bool> {
        self.decide(terms, condition, DEPTH)
    }

    fn decide(&self, terms: &Terms, condition: Term, depth: u32) -> Option<bool> {
        if let Some(value) = self.value(terms, condition) {
            return Some(value == 1);
        }
        let inner = |term| self.decide(terms, term, depth.checked_sub(1)?);
        match terms.node(condition) {
            Node::Not(negated) => self.decide(terms, negated, depth).map(|holds| !holds),
            Node::Binary(op @ (BinOp::And | BinOp::Or), a, b) => {
                let decisive = Some(op == BinOp::Or);
                let first = inner(a);
                if first == decisive { first } else { inner(b).filter(|&b| Some(b) == decisive || first.is_some()) }
            }
            Node::Ite(gate, then, otherwise) => inner(if inner(gate)? { then } else { otherwise }),
            Node::Compare(op, a, b) => Some(op.holds(self.value(terms, a)?, self.value(terms, b)?, terms.width(a))),
            _ => None,
        }
    }

    /// `value` without the outer `ite`s that the current path decides.
    pub(in crate::graph) fn refine(&self, terms: &Terms, mut value: Term) -> Term {
        while let Node::Ite(gate, then, otherwise) = terms.node(value)
            && let Some(holds) = self.truth(terms, gate)
        {
            value = if holds { then } else { otherwise };
        }
        value
    }
}

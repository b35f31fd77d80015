//! Eliminates variables that an equality defines or that nothing constrains, keeping what is needed to undo it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::query::Query;
use crate::smt::node::inverse;
use crate::smt::{BinOp, CmpOp, Model, Node, Term, Terms, Var};

const ROUNDS: usize = 4;
/// The largest term that replaces a variable.
const DEFINITION_SIZE: u32 = 256;

/// A query that is satisfiable exactly if `query` is, and the way back from its models.
pub(super) fn reduce(query: &mut Query) -> (Query, Eliminated) {
    let hint = query.hint.iter().copied().collect();
    let taken = query.hint.iter().map(|&(var, _)| var).collect();
    let mut reducer = Reducer { terms: &mut query.terms, hint, taken, next_var: 0, definitions: Vec::new() };
    let mut goal = query.goal;
    for _ in 0..ROUNDS {
        let before = goal;
        goal = reducer.propagate_equalities(goal);
        goal = reducer.drop_unconstrained(goal);
        if goal == before {
            break;
        }
    }
    let Reducer { terms, hint, definitions, .. } = reducer;
    (Query::new(terms, goal, &hint), Eliminated { definitions, hint })
}

pub(super) struct Eliminated {
    /// Each is a term over variables that were eliminated later or not at all.
    definitions: Vec<(Var, Term)>,
    hint: Model,
}

impl Eliminated {
    pub(super) fn is_empty(&self) -> bool {
        self.definitions.is_empty()
    }

    /// Turns a model of `rest` into one of `query`.
    pub(super) fn restore(&self, query: &Query, rest: &Query, model: &Model) -> Model {
        let mut model = rest.overlay(model, &self.hint);
        let mut values = FxHashMap::default();
        for &(var, definition) in self.definitions.iter().rev() {
            query.terms.fold(definition, &mut values, |term, values| {
                query.terms.compute(term, |var| model.get(var), |operand| values[&operand])
            });
            model.set(var, values[&definition]);
        }
        model
    }
}

struct Reducer<'q> {
    terms: &'q mut Terms,
    hint: Model,
    taken: FxHashSet<Var>,
    next_var: u32,
    definitions: Vec<(Var, Term)>,
}

impl Reducer<'_> {
    fn cone(&self, goal: Term) -> Vec<Term> {
        self.terms.reached([goal]).kept().collect()
    }

    /// Substitutes `x := t` for each `x == t` that the goal asserts. No `t` of one round holds an `x` of that round.
    fn propagate_equalities(&mut self, goal: Term) -> Term {
        let mut images = FxHashMap::default();
        let mut in_definitions = FxHashMap::default();
        for literal in self.terms.top_literals(goal) {
            let Some((variable, var, definition)) = self.as_definition(literal) else { continue };
            let mut parts = FxHashMap::default();
            self.terms.fold(definition, &mut parts, |term, clash| {
                term == variable || images.contains_key(&term) || self.terms.node(term).operands().any(|x| clash[&x])
            });
            if !parts[&definition] && !images.contains_key(&variable) && !in_definitions.contains_key(&variable) {
                self.terms.fold(definition, &mut in_definitions, |_, _| ());
                images.insert(variable, definition);
                self.definitions.push((var, definition));
            }
        }
        if images.is_empty() {
            return goal;
        }
        for term in self.cone(goal) {
            if !images.contains_key(&term) {
                let node = self.terms.node(term).map(|operand| images[&operand]);
                images.insert(term, self.terms.rebuild(node, self.terms.width(term)));
            }
        }
        images[&goal]
    }

    fn as_definition(&mut self, (term, holds): (Term, bool)) -> Option<(Term, Var, Term)> {
        match self.terms.node(term) {
            Node::Var(var) => Some((term, var, self.terms.boolean(holds))),
            Node::Compare(CmpOp::Eq, a, b) if holds && self.terms.size(term) <= DEFINITION_SIZE => {
                [(b, a), (a, b)].into_iter().find_map(|(side, other)| {
                    let (base, offset) = self.terms.split_offset(side);
                    let Node::Var(var) = self.terms.node(base) else { return None };
                    Some((base, var, self.terms.add_const(other, offset.wrapping_neg() as i64)))
                })
            }
            _ => None,
        }
    }

    /// Where a variable's only use can take any value by its choice, that use becomes a variable itself.
    fn drop_unconstrained(&mut self, goal: Term) -> Term {
        let cone = self.cone(goal);
        let mut uses = vec![0u32; self.terms.len()];
        for operand in cone.iter().flat_map(|&term| self.terms.node(term).operands()) {
            uses[operand.index()] += 1;
        }
        let mut images = vec![Term::FALSE; self.terms.len()];
        let mut loose = vec![false; self.terms.len()];
        let mut hinted = vec![0; self.terms.len()];
        for term in cone {
            let (node, width) = (self.terms.node(term), self.terms.width(term));
            hinted[term.index()] = self.terms.compute(term, |var| self.hint.get(var), |x| hinted[x.index()]);
            let image = node.map(|operand| images[operand.index()]);
            let free =
                node.operands().find(|operand| loose[operand.index()]).filter(|_| self.reaches_every_value(node));
            images[term.index()] = match free {
                Some(free) => self.replace(image, width, images[free.index()], hinted[term.index()]),
                None => self.terms.rebuild(image, width),
            };
            loose[term.index()] = uses[term.index()] == 1 && (free.is_some() || matches!(node, Node::Var(_)));
        }
        images[goal.index()]
    }

    /// Whether a free choice of either operand that is not a constant gives any result.
    fn reaches_every_value(&self, node: Node) -> bool {
        match node {
            Node::Not(_) | Node::Extract(..) | Node::Compare(CmpOp::Eq, ..) => true,
            Node::Binary(BinOp::Add | BinOp::Sub | BinOp::Xor, ..) => true,
            Node::Binary(BinOp::Mul, _, factor) => self.terms.as_const(factor).is_some_and(|k| k % 2 == 1),
            // The simplifier has folded a comparison with the least value.
            Node::Compare(_, _, limit) => self.terms.as_const(limit).is_some(),
            _ => false,
        }
    }

    /// A new variable that stands for `node`, and in terms of which its operand `free` is defined.
    fn replace(&mut self, node: Node, width: u32, free: Term, hinted: u64) -> Term {
        let Node::Var(eliminated) = self.terms.node(free) else { unreachable!("only variables are loose") };
        while !self.taken.insert(Var(self.next_var)) {
            self.next_var += 1;
        }
        self.hint.set(Var(self.next_var), hinted);
        let terms = &mut *self.terms;
        let result = terms.var(Var(self.next_var), width);
        let solution = solve_for(terms, node, free, result);
        let unchanged = terms.constant(self.hint.get(eliminated), terms.width(free));
        let outcome = terms.rebuild(node.map(|operand| if operand == free { unchanged } else { operand }), width);
        let hint_will_do = terms.eq(outcome, result);
        self.definitions.push((eliminated, terms.ite(hint_will_do, unchanged, solution)));
        result
    }
}

/// A value of the operand `free` that makes `node` equal to `result`.
fn solve_for(terms: &mut Terms, node: Node, free: Term, result: Term) -> Term {
    let width = terms.width(free);
    let other = node.operands().find(|&operand| operand != free).unwrap_or(free);
    match node {
        Node::Not(_) => terms.not(result),
        Node::Extract(_, low) => {
            let (wide, shift) = (terms.zero_extend(result, width), terms.constant(low.into(), width));
            terms.binary(BinOp::Shl, wide, shift)
        }
        Node::Binary(BinOp::Add, ..) => terms.binary(BinOp::Sub, result, other),
        Node::Binary(BinOp::Sub, first, _) if first == free => terms.add(result, other),
        Node::Binary(op @ (BinOp::Sub | BinOp::Xor), ..) => terms.binary(op, other, result),
        Node::Binary(BinOp::Mul, ..) => {
            let factor = terms.as_const(other).expect("the factor is an odd constant");
            let reciprocal = terms.constant(inverse(factor), width);
            terms.binary(BinOp::Mul, result, reciprocal)
        }
        Node::Compare(CmpOp::Eq, ..) => {
            let different = terms.add_const(other, 1);
            terms.ite(result, other, different)
        }
        Node::Compare(..) => {
            let less = terms.add_const(other, -1);
            terms.ite(result, less, other)
        }
        _ => unreachable!("{node:?} does not reach every value"),
    }
}

//! Values for variables, and the value that they give a term.

use rustc_hash::FxHashMap;

use super::node::{mask, signed};
use super::{Node, Term, Terms, Var};

/// A variable that is not listed is 0.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Model(FxHashMap<Var, u64>);

impl Model {
    pub fn new() -> Model {
        Model::default()
    }

    #[inline]
    pub fn get(&self, var: Var) -> u64 {
        self.0.get(&var).copied().unwrap_or(0)
    }

    pub fn set(&mut self, var: Var, value: u64) {
        self.0.insert(var, value);
    }

    /// The listed variables, in order.
    pub fn iter(&self) -> impl Iterator<Item = (Var, u64)> {
        let mut values: Vec<_> = self.0.iter().map(|(&var, &value)| (var, value)).collect();
        values.sort_unstable();
        values.into_iter()
    }

    /// To evaluate many terms, keep an `Evaluator`.
    pub fn eval(&self, terms: &Terms, term: Term) -> u64 {
        Evaluator::new(self).eval(terms, term)
    }
}

impl FromIterator<(Var, u64)> for Model {
    fn from_iter<I: IntoIterator<Item = (Var, u64)>>(values: I) -> Model {
        Model(values.into_iter().collect())
    }
}

/// Evaluates terms of one arena under one model, each term once.
#[derive(Debug)]
pub struct Evaluator<'m> {
    model: &'m Model,
    /// By term.
    values: Vec<Option<u64>>,
    pending: Vec<Term>,
}

impl<'m> Evaluator<'m> {
    pub fn new(model: &'m Model) -> Evaluator<'m> {
        Evaluator { model, values: Vec::new(), pending: Vec::new() }
    }

    pub fn eval(&mut self, terms: &Terms, root: Term) -> u64 {
        let Evaluator { model, values, pending } = self;
        values.resize(values.len().max(root.index() + 1), None);
        pending.extend(values[root.index()].is_none().then_some(root));
        while let Some(&term) = pending.last() {
            let waiting = pending.len();
            pending.extend(terms.node(term).operands().filter(|operand| values[operand.index()].is_none()));
            if pending.len() == waiting {
                let known = |operand: Term| values[operand.index()].expect("operands come first");
                values[term.index()] = Some(terms.compute(term, |var| model.get(var), known));
                pending.pop();
            }
        }
        values[root.index()].expect("it has just been evaluated")
    }
}

impl Terms {
    /// A term's value, from those of variables and of its operands.
    #[inline]
    pub(super) fn compute(&self, term: Term, var: impl Fn(Var) -> u64, value: impl Fn(Term) -> u64) -> u64 {
        let width = self.width(term);
        let result = match self.node(term) {
            Node::Const(constant, _) => constant,
            Node::Var(name) => var(name),
            Node::Not(a) => !value(a),
            Node::Binary(op, a, b) => op.apply(value(a), value(b), width),
            Node::Compare(op, a, b) => op.holds(value(a), value(b), self.width(a)).into(),
            Node::Ite(c, a, b) => value(if value(c) == 1 { a } else { b }),
            Node::ZeroExtend(a) => value(a),
            Node::SignExtend(a) => signed(value(a), self.width(a)) as u64,
            Node::Extract(a, low) => value(a) >> low,
            Node::Concat(high, low) => value(high) << self.width(low) | value(low),
        };
        result & mask(width)
    }
}

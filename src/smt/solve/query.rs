//! A goal copied to an arena of its own, so that the layers can keep dense tables and add terms freely.

use rustc_hash::FxHashSet;

use crate::smt::{Model, Node, Term, Terms, Var};

pub(super) struct Query {
    /// What the goal is made of, then the goal, then whatever the layers add.
    pub(super) terms: Terms,
    pub(super) goal: Term,
    /// The goal's variables, each with its hinted value.
    pub(super) hint: Vec<(Var, u64)>,
    /// The value under the hint of each term up to the goal.
    pub(super) hinted: Vec<u64>,
}

impl Query {
    pub(super) fn new(source: &Terms, goal: Term, hint: &Model) -> Query {
        let (terms, remap) = source.copy([goal]);
        let goal = remap.get(goal).expect("a root is kept");
        let mut query = Query { terms, goal, hint: Vec::new(), hinted: Vec::new() };
        query.hinted = query.values(hint);
        for term in query.cone() {
            if let Node::Var(var) = query.terms.node(term) {
                query.hint.push((var, query.hinted[term.index()]));
            }
        }
        query
    }

    /// The goal and what it is made of, operands first.
    pub(super) fn cone(&self) -> impl Iterator<Item = Term> + use<> {
        self.terms.iter().take(self.goal.index() + 1)
    }

    pub(super) fn holds(&self, model: &Model) -> bool {
        self.values(model)[self.goal.index()] == 1
    }

    /// `base`, with the values that `model` gives the goal's variables.
    pub(super) fn overlay(&self, model: &Model, base: &Model) -> Model {
        let mut result = base.clone();
        self.hint.iter().for_each(|&(var, _)| result.set(var, model.get(var)));
        result
    }

    fn values(&self, model: &Model) -> Vec<u64> {
        let mut values = Vec::with_capacity(self.goal.index() + 1);
        for term in self.cone() {
            let value = self.terms.compute(term, |var| model.get(var), |operand| values[operand.index()]);
            values.push(value);
        }
        values
    }
}

impl Terms {
    /// What `goal` asserts and denies outright.
    pub(super) fn top_literals(&self, goal: Term) -> Vec<(Term, bool)> {
        let (mut pending, mut literals) = (vec![self.literal(goal, true)], Vec::new());
        let mut seen = FxHashSet::default();
        while let Some(literal) = pending.pop() {
            if seen.insert(literal) {
                match self.halves(literal) {
                    Some(halves) => pending.extend(halves.into_iter().rev()),
                    None => literals.push(literal),
                }
            }
        }
        literals
    }
}

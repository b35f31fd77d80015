//! `ite`, and moving operations inside it. No rule here replaces an arm by another term of equal value.

use crate::smt::{Label, Node, Term, Terms};

/// How many `ite`s are searched for a constant leaf.
const SEARCHED: u32 = 12;

impl Terms {
    pub fn ite(&mut self, condition: Term, a: Term, b: Term) -> Term {
        debug_assert!(self.width(condition) == 1 && self.width(a) == self.width(b), "ill-typed ite");
        let (c, a, b) = match self.node(condition) {
            _ if a == b => return a,
            Node::Const(value, _) => return if value == 1 { a } else { b },
            Node::Not(inner) => (inner, b, a),
            _ => (condition, a, b),
        };
        match (a, b) {
            _ if self.width(a) == 1 && [a, b].iter().any(|&arm| self.label(arm) != Label::NONE) => {
                self.intern(Node::Ite(c, a, b), 1)
            }
            (_, Term::FALSE) => self.and(c, a),
            (Term::TRUE, _) => self.or(c, b),
            (Term::FALSE, _) => {
                let otherwise = self.not(c);
                self.and(otherwise, b)
            }
            (_, Term::TRUE) => {
                let otherwise = self.not(c);
                self.or(otherwise, a)
            }
            _ => self.rewrite(Node::Ite(c, a, b), self.width(a), |terms| terms.simplify_nested_ite(c, a, b)),
        }
    }

    fn simplify_nested_ite(&mut self, c: Term, a: Term, b: Term) -> Option<Term> {
        let (c, a, b) = match (self.node(a), self.node(b)) {
            (Node::Ite(d, then, _), _) if d == c => (c, then, b),
            (_, Node::Ite(d, _, otherwise)) if d == c => (c, a, otherwise),
            (Node::Ite(d, then, otherwise), _) if otherwise == b => (self.and(c, d), then, b),
            (_, Node::Ite(d, then, otherwise)) if then == a => (self.or(c, d), a, otherwise),
            _ => return None,
        };
        Some(self.ite(c, a, b))
    }

    /// Applies `operation` to both arms of an `ite` that has a constant leaf, where it will fold.
    pub(super) fn push_into_ite(&mut self, term: Term, operation: impl Fn(&mut Terms, Term) -> Term) -> Option<Term> {
        let Node::Ite(c, a, b) = self.node(term) else { return None };
        if !self.fuel.allows_branching() || !self.has_constant_leaf(term, &mut { SEARCHED }) {
            return None;
        }
        let (a, b) = (operation(self, a), operation(self, b));
        Some(self.ite(c, a, b))
    }

    fn has_constant_leaf(&self, term: Term, budget: &mut u32) -> bool {
        match self.node(term) {
            Node::Ite(_, a, b) if *budget > 0 => {
                *budget -= 1;
                self.as_const(a).or(self.as_const(b)).is_some()
                    || self.has_constant_leaf(a, budget)
                    || self.has_constant_leaf(b, budget)
            }
            _ => false,
        }
    }
}

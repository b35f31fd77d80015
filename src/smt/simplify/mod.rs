//! The constructors of terms, which all simplify.
//!
//! In normal form a constant operand is on the right and unlabelled, other commuting operands are in order of age, a
//! sum is `base + constant` at the top, and booleans are joined only by `Not`, `And`, `Or` and `Ite`.

mod arithmetic;
mod choice;
mod compare;
mod logic;
mod resize;

use super::{Label, Node, Term, Terms};

/// Rules call constructors, which try rules. This bounds how often for one call from outside, and so the stack too.
#[derive(Debug, Clone, Default)]
pub(super) struct Fuel {
    depth: u32,
    spent: u32,
}

impl Fuel {
    const LIMIT: u32 = 192;

    /// A rule that branches stops early, leaving fuel to tidy what it built.
    fn allows_branching(&self) -> bool {
        self.spent < Fuel::LIMIT / 2
    }
}

impl Terms {
    /// Applies the constructor of `node`, whose operands are in this arena. With `Node::map`, this copies and substitutes.
    pub fn rebuild(&mut self, node: Node, width: u32) -> Term {
        match node {
            Node::Const(value, label) => self.labelled(value, width, label),
            Node::Var(var) => self.var(var, width),
            Node::Not(a) => self.not(a),
            Node::Binary(op, a, b) => self.binary(op, a, b),
            Node::Compare(op, a, b) => self.compare(op, a, b),
            Node::Ite(c, a, b) => self.ite(c, a, b),
            Node::ZeroExtend(a) => self.zero_extend(a, width),
            Node::SignExtend(a) => self.sign_extend(a, width),
            Node::Extract(a, low) => self.extract(a, low.into(), width),
            Node::Concat(high, low) => self.concat(high, low),
        }
    }

    /// What `rules` make of `node`; or the node as it is, if none applies or the fuel is spent.
    #[inline]
    fn rewrite(&mut self, node: Node, width: u32, rules: impl FnOnce(&mut Terms) -> Option<Term>) -> Term {
        if self.fuel.depth == 0 {
            self.fuel.spent = 0;
        }
        if self.fuel.spent < Fuel::LIMIT {
            self.fuel.spent += 1;
            self.fuel.depth += 1;
            let simpler = rules(self);
            self.fuel.depth -= 1;
            if let Some(simpler) = simpler {
                return simpler;
            }
        }
        self.intern(node, width)
    }

    fn unlabelled(&mut self, term: Term) -> Term {
        match self.node(term) {
            Node::Const(value, label) if label != Label::NONE => self.constant(value, self.width(term)),
            _ => term,
        }
    }

    /// The normal order of commuting operands.
    fn ordered(&self, a: Term, b: Term) -> (Term, Term) {
        let rank = |term| (self.as_const(term).is_some(), term);
        if rank(a) <= rank(b) { (a, b) } else { (b, a) }
    }
}

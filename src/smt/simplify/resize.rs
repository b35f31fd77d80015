//! Extending, splitting and joining.

use crate::smt::node::signed;
use crate::smt::{BinOp, Node, Term, Terms};

impl Terms {
    /// Truncates or zero-extends.
    pub fn resize(&mut self, term: Term, width: u32) -> Term {
        if width < self.width(term) { self.extract(term, 0, width) } else { self.zero_extend(term, width) }
    }

    pub fn zero_extend(&mut self, term: Term, width: u32) -> Term {
        debug_assert!(width >= self.width(term), "an extension cannot narrow");
        match self.node(term) {
            _ if width == self.width(term) => term,
            Node::Const(value, _) => self.constant(value, width),
            Node::ZeroExtend(inner) => self.zero_extend(inner, width),
            _ => self.rewrite(Node::ZeroExtend(term), width, |terms| {
                terms.push_into_ite(term, |terms, arm| terms.zero_extend(arm, width))
            }),
        }
    }

    pub fn sign_extend(&mut self, term: Term, width: u32) -> Term {
        debug_assert!(width >= self.width(term), "an extension cannot narrow");
        match self.node(term) {
            _ if width == self.width(term) => term,
            Node::Const(value, _) => self.constant(signed(value, self.width(term)) as u64, width),
            Node::ZeroExtend(inner) => self.zero_extend(inner, width),
            Node::SignExtend(inner) => self.sign_extend(inner, width),
            _ => self.rewrite(Node::SignExtend(term), width, |terms| {
                terms.push_into_ite(term, |terms, arm| terms.sign_extend(arm, width))
            }),
        }
    }

    /// `width` bits of `term`, from bit `low` up.
    pub fn extract(&mut self, term: Term, low: u32, width: u32) -> Term {
        debug_assert!(low + width <= self.width(term), "extracted bits must exist");
        match self.node(term) {
            _ if width == self.width(term) => term,
            Node::Const(value, _) => self.constant(value >> low, width),
            _ => self.rewrite(Node::Extract(term, low as u8), width, |terms| terms.simplify_extract(term, low, width)),
        }
    }

    pub fn concat(&mut self, high: Term, low: Term) -> Term {
        let width = self.width(high) + self.width(low);
        match (self.as_const(high), self.as_const(low)) {
            (Some(upper), Some(lower)) => self.constant(upper << self.width(low) | lower, width),
            (Some(0), _) => self.zero_extend(low, width),
            _ => {
                let (high, low) = (self.unlabelled(high), self.unlabelled(low));
                self.rewrite(Node::Concat(high, low), width, |terms| terms.simplify_concat(high, low, width))
            }
        }
    }

    fn simplify_extract(&mut self, term: Term, low: u32, width: u32) -> Option<Term> {
        let end = low + width;
        Some(match self.node(term) {
            Node::Extract(x, start) => self.extract(x, low + u32::from(start), width),
            Node::ZeroExtend(x) | Node::SignExtend(x) | Node::Concat(_, x) if end <= self.width(x) => {
                self.extract(x, low, width)
            }
            Node::Concat(high, x) if low >= self.width(x) => self.extract(high, low - self.width(x), width),
            Node::ZeroExtend(x) if low >= self.width(x) => self.constant(0, width),
            Node::ZeroExtend(x) => {
                let rest = self.extract(x, low, self.width(x) - low);
                self.zero_extend(rest, width)
            }
            // The upper parts of other terms stay as they are, which is how `concat` knows them again.
            _ if low > 0 => return None,
            Node::SignExtend(x) => self.sign_extend(x, width),
            Node::Concat(high, x) => {
                let rest = self.extract(high, 0, width - self.width(x));
                self.concat(rest, x)
            }
            Node::Binary(op, a, b)
                if (op.commutes() || op == BinOp::Sub) && self.is_widened(a, width) && self.is_widened(b, width) =>
            {
                let (a, b) = (self.extract(a, 0, width), self.extract(b, 0, width));
                self.binary(op, a, b)
            }
            _ => return self.push_into_ite(term, |terms, arm| terms.extract(arm, 0, width)),
        })
    }

    /// Whether truncating `term` to `width` only undoes an extension.
    fn is_widened(&self, term: Term, width: u32) -> bool {
        match self.node(term) {
            Node::ZeroExtend(x) | Node::SignExtend(x) => self.width(x) <= width,
            node => matches!(node, Node::Const(..)),
        }
    }

    fn simplify_concat(&mut self, high: Term, low: Term, width: u32) -> Option<Term> {
        if let Some(whole) = self.fuse(high, low) {
            return Some(whole);
        }
        if let Node::Concat(middle, last) = self.node(low)
            && let Some(first) = self.fuse(high, middle)
        {
            return Some(self.concat(first, last));
        }
        match self.node(high) {
            Node::Concat(first, middle) => self.fuse(middle, low).map(|last| self.concat(first, last)),
            Node::ZeroExtend(x) => {
                let narrow = self.concat(x, low);
                Some(self.zero_extend(narrow, width))
            }
            _ => None,
        }
    }

    /// The one term of which these are adjacent parts.
    fn fuse(&mut self, high: Term, low: Term) -> Option<Term> {
        let low_width = self.width(low);
        match (self.node(high), self.node(low)) {
            (Node::Const(..), Node::Const(..)) => Some(self.concat(high, low)),
            (Node::Extract(whole, start), _) => {
                let start = u32::from(start).checked_sub(low_width)?;
                (self.extract(whole, start, low_width) == low)
                    .then(|| self.extract(whole, start, self.width(high) + low_width))
            }
            _ => None,
        }
    }
}

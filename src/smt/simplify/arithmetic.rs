//! Arithmetic and bitwise operations.

use crate::smt::node::mask;
use crate::smt::{BinOp, Label, Node, Term, Terms};

impl Terms {
    pub fn add(&mut self, a: Term, b: Term) -> Term {
        self.binary(BinOp::Add, a, b)
    }

    pub fn add_const(&mut self, a: Term, offset: i64) -> Term {
        if offset == 0 { a } else { self.with_constant(BinOp::Add, a, offset as u64) }
    }

    pub fn binary(&mut self, op: BinOp, a: Term, b: Term) -> Term {
        let width = self.width(a);
        debug_assert_eq!(width, self.width(b), "operands of {op:?}");
        if self.is_identity(op, b) && (self.label(b) == Label::NONE || !self.is_identity(op, a)) {
            return a;
        }
        if op.commutes() && self.is_identity(op, a) {
            return b;
        }
        if let (Some(a), Some(b)) = (self.as_const(a), self.as_const(b)) {
            return self.constant(op.apply(a, b, width), width);
        }
        let (a, b) = (self.unlabelled(a), self.unlabelled(b));
        let (a, b) = if op.commutes() { self.ordered(a, b) } else { (a, b) };
        match (op, self.as_const(b)) {
            (BinOp::And | BinOp::Mul, Some(0)) => b,
            (BinOp::Or, Some(ones)) if ones == mask(width) => b,
            (BinOp::And | BinOp::Or, _) if a == b => a,
            (BinOp::Sub | BinOp::Xor, _) if a == b => self.constant(0, width),
            (_, constant) => self.rewrite(Node::Binary(op, a, b), width, |terms| match (op, constant) {
                _ if width == 1 => terms.simplify_on_booleans(op, a, b),
                (_, Some(constant)) => terms.simplify_by_constant(op, a, constant),
                (BinOp::Add | BinOp::Sub, _) => terms.hoist_offsets(op, a, b).or_else(|| terms.cancel(op, a, b)),
                _ => terms.narrow_bitwise(op, a, b),
            }),
        }
    }

    /// `term` as `base + offset`. A constant is its own base.
    pub fn split_offset(&self, term: Term) -> (Term, u64) {
        match self.node(term) {
            Node::Binary(BinOp::Add, base, offset) => self.as_const(offset).map_or((term, 0), |offset| (base, offset)),
            _ => (term, 0),
        }
    }

    fn with_constant(&mut self, op: BinOp, a: Term, constant: u64) -> Term {
        let b = self.constant(constant, self.width(a));
        self.binary(op, a, b)
    }

    /// Whether `x op term` is `x`.
    fn is_identity(&self, op: BinOp, term: Term) -> bool {
        self.as_const(term).is_some_and(|value| match op {
            BinOp::Mul | BinOp::UDiv | BinOp::SDiv => value == 1,
            BinOp::And => value == mask(self.width(term)),
            _ => value == 0,
        })
    }

    fn simplify_on_booleans(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        match op {
            BinOp::And | BinOp::Or => self.simplify_connective(op, a, b),
            BinOp::Mul => Some(self.and(a, b)),
            BinOp::Add | BinOp::Sub | BinOp::Xor => {
                let flipped = self.not(a);
                Some(self.ite(b, flipped, a))
            }
            _ => None,
        }
    }

    fn simplify_by_constant(&mut self, op: BinOp, a: Term, k: u64) -> Option<Term> {
        let width = self.width(a);
        let inner = match self.node(a) {
            Node::Binary(inner, x, j) => self.as_const(j).map(|j| (inner, x, j)),
            _ => None,
        };
        Some(match (op, inner) {
            (BinOp::Sub, _) => self.with_constant(BinOp::Add, a, k.wrapping_neg()),
            (BinOp::Xor, _) if k == mask(width) => self.not(a),
            (BinOp::UDiv, _) if k.is_power_of_two() => self.with_constant(BinOp::LShr, a, k.ilog2().into()),
            (BinOp::URem, _) if k.is_power_of_two() => self.with_constant(BinOp::And, a, k - 1),
            (BinOp::Shl | BinOp::LShr, _) if k >= width.into() => self.constant(0, width),
            (_, Some((inner, x, j))) if inner == op && op.commutes() => {
                self.with_constant(op, x, op.apply(j, k, width))
            }
            (BinOp::Shl | BinOp::LShr, Some((inner, x, j))) if inner == op => {
                self.with_constant(op, x, j.saturating_add(k).min(width.into()))
            }
            (BinOp::Mul | BinOp::Shl, Some((BinOp::Add, x, j))) => {
                let scaled = self.with_constant(op, x, k);
                self.with_constant(BinOp::Add, scaled, op.apply(j, k, width))
            }
            (BinOp::And | BinOp::Or | BinOp::Xor, _) => return self.simplify_mask(op, a, k),
            _ => return None,
        })
    }

    fn simplify_mask(&mut self, op: BinOp, a: Term, k: u64) -> Option<Term> {
        let width = self.width(a);
        if op == BinOp::And {
            let known = self.known_bits(a);
            if k & !(known.zeros | known.ones) == 0 {
                return Some(self.constant(k & known.ones, width));
            }
            if k | known.zeros == mask(width) {
                return Some(a);
            }
        }
        let narrow = match self.node(a) {
            Node::ZeroExtend(x) if op == BinOp::And || k <= mask(self.width(x)) => x,
            Node::SignExtend(x) if op == BinOp::And && k <= mask(self.width(x)) => x,
            _ => return self.push_into_ite(a, |terms, arm| terms.with_constant(op, arm, k)),
        };
        let masked = self.with_constant(op, narrow, k);
        Some(self.zero_extend(masked, width))
    }

    /// C widens booleans and bytes before it combines them.
    fn narrow_bitwise(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        match (op, self.node(a), self.node(b)) {
            (BinOp::And | BinOp::Or | BinOp::Xor, Node::ZeroExtend(x), Node::ZeroExtend(y))
                if self.width(x) == self.width(y) =>
            {
                let narrow = self.binary(op, x, y);
                Some(self.zero_extend(narrow, self.width(a)))
            }
            _ => None,
        }
    }

    /// `(x + i) ± (y + j)` is `(x ± y) + (i ± j)`.
    fn hoist_offsets(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        let (x, i) = match self.as_const(a) {
            Some(value) => (self.constant(0, width), value),
            None => self.split_offset(a),
        };
        let (y, j) = self.split_offset(b);
        (i != 0 || j != 0).then(|| {
            let base = self.binary(op, x, y);
            self.with_constant(BinOp::Add, base, op.apply(i, j, width))
        })
    }

    /// Drops a term that is both added and subtracted.
    pub(super) fn cancel(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        use BinOp::{Add, Sub};
        let is_zero = |term| self.as_const(term) == Some(0);
        let (op, x, y) = match (op, self.node(a), self.node(b)) {
            (Add, Node::Binary(Sub, x, y), _) if y == b => return Some(x),
            (Add, _, Node::Binary(Sub, x, y)) if y == a => return Some(x),
            (Add, Node::Binary(Sub, zero, x), _) if is_zero(zero) => (Sub, b, x),
            (Add, _, Node::Binary(Sub, zero, x)) if is_zero(zero) => (Sub, a, x),
            (Sub, _, Node::Binary(Sub, x, y)) if x == a => return Some(y),
            (Sub, _, Node::Binary(Sub, zero, x)) if is_zero(zero) => (Add, a, x),
            (Sub, Node::Binary(Add, x, y), _) if x == b || y == b => return Some(if x == b { y } else { x }),
            (Sub, Node::Binary(Sub, x, y), _) if x == b => (Sub, self.constant(0, self.width(a)), y),
            (Sub, _, Node::Binary(Add, x, y)) if x == a || y == a => {
                (Sub, self.constant(0, self.width(a)), if x == a { y } else { x })
            }
            (Sub, Node::Binary(Add, p, q), Node::Binary(Add, r, s)) => {
                let pairings = [(p, r, q, s), (p, s, q, r), (q, r, p, s), (q, s, p, r)];
                pairings.into_iter().find(|(left, right, ..)| left == right).map(|(.., x, y)| (Sub, x, y))?
            }
            _ => return None,
        };
        Some(self.binary(op, x, y))
    }
}

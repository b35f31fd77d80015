//! Comparisons.

use crate::smt::node::{inverse, mask, sign_bit, signed};
use crate::smt::{BinOp, CmpOp, Node, Term, Terms};

impl Terms {
    pub fn eq(&mut self, a: Term, b: Term) -> Term {
        self.compare(CmpOp::Eq, a, b)
    }

    pub fn ne(&mut self, a: Term, b: Term) -> Term {
        self.compare_not(CmpOp::Eq, a, b)
    }

    pub fn ult(&mut self, a: Term, b: Term) -> Term {
        self.compare(CmpOp::ULt, a, b)
    }

    pub fn ule(&mut self, a: Term, b: Term) -> Term {
        self.compare_not(CmpOp::ULt, b, a)
    }

    pub fn slt(&mut self, a: Term, b: Term) -> Term {
        self.compare(CmpOp::SLt, a, b)
    }

    pub fn sle(&mut self, a: Term, b: Term) -> Term {
        self.compare_not(CmpOp::SLt, b, a)
    }

    pub fn is_zero(&mut self, term: Term) -> Term {
        self.compare_to(CmpOp::Eq, term, 0)
    }

    pub fn compare(&mut self, op: CmpOp, a: Term, b: Term) -> Term {
        let width = self.width(a);
        debug_assert_eq!(width, self.width(b), "operands of {op:?}");
        match (self.as_const(a), self.as_const(b)) {
            (Some(a), Some(b)) => self.boolean(op.holds(a, b, width)),
            (_, Some(k)) => self.compare_to(op, a, k),
            (Some(k), _) if op == CmpOp::Eq => self.compare_to(op, b, k),
            (Some(k), _) if k == greatest(op, width) => Term::FALSE,
            (Some(k), _) => {
                let at_most = self.compare_to(op, b, k.wrapping_add(1));
                self.not(at_most)
            }
            _ if a == b => self.boolean(op == CmpOp::Eq),
            _ => {
                let (a, b) = if op == CmpOp::Eq { self.ordered(a, b) } else { (a, b) };
                self.rewrite(Node::Compare(op, a, b), 1, |terms| terms.simplify_comparison(op, a, b))
            }
        }
    }

    fn compare_not(&mut self, op: CmpOp, a: Term, b: Term) -> Term {
        let holds = self.compare(op, a, b);
        self.not(holds)
    }

    fn compare_to(&mut self, op: CmpOp, a: Term, k: u64) -> Term {
        let width = self.width(a);
        let k = k & mask(width);
        if let Some(value) = self.as_const(a) {
            return self.boolean(op.holds(value, k, width));
        }
        let least = greatest(op, width).wrapping_add(1) & mask(width);
        match op {
            CmpOp::Eq if width == 1 && k == 1 => a,
            CmpOp::Eq if width == 1 => self.not(a),
            CmpOp::ULt | CmpOp::SLt if k == least => Term::FALSE,
            CmpOp::ULt | CmpOp::SLt if k == (least + 1) & mask(width) => self.compare_to(CmpOp::Eq, a, least),
            _ => {
                let b = self.constant(k, width);
                self.rewrite(Node::Compare(op, a, b), 1, |terms| {
                    let simpler = if op == CmpOp::Eq { terms.isolate(a, k) } else { terms.narrow_less(op, a, k) };
                    simpler
                        .or_else(|| terms.push_into_ite(a, |terms, arm| terms.compare_to(op, arm, k)))
                        .or_else(|| terms.decide_by_bounds(op, a, b))
                })
            }
        }
    }

    fn decide_by_bounds(&self, op: CmpOp, a: Term, b: Term) -> Option<Term> {
        if matches!(self.node(a), Node::Var(_) | Node::Ite(..)) {
            return None;
        }
        self.bounds(a).compare(op, &self.bounds(b)).map(|holds| self.boolean(holds))
    }

    /// Moves the outermost operation of `a == k` to the constant's side.
    fn isolate(&mut self, a: Term, k: u64) -> Option<Term> {
        let width = self.width(a);
        let (x, k) = match self.node(a) {
            Node::Not(x) => (x, !k),
            Node::ZeroExtend(x) if k <= mask(self.width(x)) => (x, k),
            Node::SignExtend(x) if signed(k, self.width(x)) == signed(k, width) => (x, k),
            Node::Concat(high, low) if self.fuel.allows_branching() => {
                return Some(self.both_equal((high, k >> self.width(low)), (low, k)));
            }
            Node::Binary(op, x, y) => match (op, self.as_const(y)) {
                (BinOp::Add, Some(j)) => (x, k.wrapping_sub(j)),
                (BinOp::Xor, Some(j)) => (x, k ^ j),
                (BinOp::Mul, Some(j)) if j % 2 == 1 => (x, k.wrapping_mul(inverse(j))),
                // A test of one bit has one spelling.
                (BinOp::And, Some(bit)) if bit.is_power_of_two() && k == bit => {
                    let clear = self.is_zero(a);
                    return Some(self.not(clear));
                }
                (BinOp::Sub, _) if self.as_const(x) == Some(0) => (y, k.wrapping_neg()),
                (BinOp::Sub | BinOp::Xor, _) if k == 0 => return Some(self.eq(x, y)),
                (BinOp::Or, _) if k == 0 && self.fuel.allows_branching() => {
                    return Some(self.both_equal((x, 0), (y, 0)));
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(self.compare_to(CmpOp::Eq, x, k))
    }

    fn both_equal(&mut self, (x, i): (Term, u64), (y, j): (Term, u64)) -> Term {
        let (first, second) = (self.compare_to(CmpOp::Eq, x, i), self.compare_to(CmpOp::Eq, y, j));
        self.and(first, second)
    }

    /// Compares an extended term with `k` at its own width. Where `k` is out of its range, bounds decide.
    fn narrow_less(&mut self, op: CmpOp, a: Term, k: u64) -> Option<Term> {
        match self.node(a) {
            Node::ZeroExtend(x) if k <= mask(self.width(x)) => Some(self.compare_to(CmpOp::ULt, x, k)),
            Node::SignExtend(x) if signed(k, self.width(x)) == signed(k, self.width(a)) => {
                Some(self.compare_to(op, x, k))
            }
            Node::SignExtend(x) if op == CmpOp::ULt => Some(self.compare_to(op, x, sign_bit(self.width(x)))),
            _ => None,
        }
    }

    /// Rules for distinct operands that are not constants.
    fn simplify_comparison(&mut self, op: CmpOp, a: Term, b: Term) -> Option<Term> {
        match (op, self.node(a), self.node(b)) {
            _ if self.width(a) == 1 => {
                let not_b = self.not(b);
                Some(match op {
                    CmpOp::Eq => self.ite(a, b, not_b),
                    CmpOp::ULt => self.ite(a, Term::FALSE, b),
                    CmpOp::SLt => self.and(a, not_b),
                })
            }
            (_, Node::ZeroExtend(x), Node::ZeroExtend(y)) if self.width(x) == self.width(y) => {
                Some(self.compare(if op == CmpOp::SLt { CmpOp::ULt } else { op }, x, y))
            }
            (_, Node::SignExtend(x), Node::SignExtend(y)) if self.width(x) == self.width(y) => {
                Some(self.compare(op, x, y))
            }
            (CmpOp::Eq, ..) => self.simplify_equal_sums(a, b),
            _ => None,
        }
    }

    /// Cancels what both sides add, and leaves any offset on the older base.
    fn simplify_equal_sums(&mut self, a: Term, b: Term) -> Option<Term> {
        let (left, right) = (self.split_offset(a), self.split_offset(b));
        let ((x, i), (y, j)) = (left.min(right), left.max(right));
        if x == y {
            return Some(self.boolean(i == j));
        }
        if let Some(difference) = self.cancel(BinOp::Sub, x, y) {
            return Some(self.compare_to(CmpOp::Eq, difference, j.wrapping_sub(i)));
        }
        (j != 0).then(|| {
            let shifted = self.add_const(x, i.wrapping_sub(j) as i64);
            self.eq(shifted, y)
        })
    }
}

/// The last value in the order that `op` compares by.
fn greatest(op: CmpOp, width: u32) -> u64 {
    if op == CmpOp::SLt { mask(width - 1) } else { mask(width) }
}

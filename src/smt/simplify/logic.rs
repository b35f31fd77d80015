//! Boolean connectives. `And` and `Or` are duals, so each rule is written once, in the words of `And`.

use smallvec::SmallVec;

use crate::smt::{BinOp, CmpOp, Node, Term, Terms};

/// How far rules look into nested connectives.
const DEPTH: u32 = 2;
/// How many conjuncts of each side `contradicts` looks at.
const CONJUNCTS: usize = 32;

/// A term, and whether it is asserted or denied.
type Literal = (Term, bool);

impl Terms {
    /// Flips every bit.
    pub fn not(&mut self, term: Term) -> Term {
        match self.node(term) {
            Node::Const(value, _) => self.constant(!value, self.width(term)),
            Node::Not(inner) => inner,
            _ => self.intern(Node::Not(term), self.width(term)),
        }
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.binary(BinOp::And, a, b)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.binary(BinOp::Or, a, b)
    }

    pub fn all(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::TRUE, |all, condition| self.and(all, condition))
    }

    pub fn any(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::FALSE, |any, condition| self.or(any, condition))
    }

    /// Whether a glance at their newest conjuncts shows that `a` and `b` cannot both hold.
    pub fn contradicts(&self, a: Term, b: Term) -> bool {
        if self.as_const(a) == Some(0) || self.as_const(b) == Some(0) {
            return true;
        }
        let (left, right) = (self.conjuncts(a), self.conjuncts(b));
        if left.iter().any(|&(term, holds)| right.contains(&(term, !holds))) {
            return true;
        }
        let fixed = |&(term, holds): &Literal| self.fixed_value(term).filter(|_| holds);
        let mut equalities = left.iter().filter_map(fixed);
        equalities.any(|(x, value)| right.iter().filter_map(fixed).any(|(y, other)| x == y && value != other))
    }

    /// Literals that `condition` implies, breadth first, inner conjunctions among them.
    fn conjuncts(&self, condition: Term) -> SmallVec<[Literal; CONJUNCTS]> {
        let mut found = SmallVec::<[Literal; CONJUNCTS]>::new();
        found.push(self.literal(condition, true));
        let mut next = 0;
        while next < found.len() && found.len() + 2 <= CONJUNCTS {
            if let Some(halves) = self.halves(found[next]) {
                found.extend_from_slice(&halves);
            }
            next += 1;
        }
        found
    }

    /// The two literals whose conjunction this is.
    pub(in crate::smt) fn halves(&self, (term, holds): Literal) -> Option<[Literal; 2]> {
        match (self.node(term), holds) {
            (Node::Binary(BinOp::And, a, b), true) | (Node::Binary(BinOp::Or, a, b), false) => {
                Some([self.literal(a, holds), self.literal(b, holds)])
            }
            _ => None,
        }
    }

    pub(in crate::smt) fn literal(&self, term: Term, holds: bool) -> Literal {
        if let Node::Not(inner) = self.node(term) { (inner, !holds) } else { (term, holds) }
    }

    /// The two sides of `x == constant`.
    fn fixed_value(&self, condition: Term) -> Option<(Term, u64)> {
        let Node::Compare(CmpOp::Eq, x, constant) = self.node(condition) else { return None };
        Some((x, self.as_const(constant)?))
    }

    /// Rules for `a op b`, on distinct booleans that are not constants.
    pub(super) fn simplify_connective(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        if self.complementary(a, b, DEPTH) {
            return Some(self.boolean(op == BinOp::Or));
        }
        self.absorb(op, a, b).or_else(|| self.absorb(op, b, a)).or_else(|| self.factor(op, a, b))
    }

    /// Simplifies `known & other` by what `known` says of the parts of `other`.
    fn absorb(&mut self, op: BinOp, known: Term, other: Term) -> Option<Term> {
        let is_and = op == BinOp::And;
        let is_known = |part| part == known;
        let is_excluded = |part| self.excludes(known, part, is_and);
        if self.find_part(op, other, DEPTH, &is_known).is_some() {
            return Some(other);
        }
        if self.find_part(op, other, DEPTH, &is_excluded).is_some() {
            return Some(self.boolean(!is_and));
        }
        let rest = if let Node::Not(denied) = self.node(other) {
            if self.find_part(op, denied, DEPTH, &is_excluded).is_some() {
                return Some(known);
            }
            let rest = self.without(op, denied, known, DEPTH)?;
            self.not(rest)
        } else {
            let excluded = self.find_part(dual(op), other, DEPTH, &is_excluded)?;
            self.without(dual(op), other, excluded, DEPTH)?
        };
        Some(self.binary(op, known, rest))
    }

    /// `(p | x) & (p | y)` is `p | (x & y)`. Its dual makes the condition at a merge that of the branch point again.
    fn factor(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let inner = dual(op);
        let in_b = |part| self.find_part(inner, b, DEPTH, &|other| other == part).is_some();
        let common = self.find_part(inner, a, DEPTH, &in_b)?;
        if common == a || common == b {
            return Some(common);
        }
        let (x, y) = (self.without(inner, a, common, DEPTH)?, self.without(inner, b, common, DEPTH)?);
        let rest = self.binary(op, x, y);
        Some(self.binary(inner, common, rest))
    }

    /// The outermost part of a nest of `op` that is `wanted`; the whole counts.
    fn find_part(&self, op: BinOp, term: Term, depth: u32, wanted: &impl Fn(Term) -> bool) -> Option<Term> {
        match self.node(term) {
            _ if wanted(term) => Some(term),
            Node::Binary(found, a, b) if found == op && depth > 0 => {
                self.find_part(op, a, depth - 1, wanted).or_else(|| self.find_part(op, b, depth - 1, wanted))
            }
            _ => None,
        }
    }

    /// A nest of `op` with `part` left out, if it is there.
    fn without(&mut self, op: BinOp, term: Term, part: Term, depth: u32) -> Option<Term> {
        match self.node(term) {
            _ if term == part => Some(self.boolean(op == BinOp::And)),
            Node::Binary(found, a, b) if found == op && depth > 0 => {
                let (rest, other) = match self.without(op, a, part, depth - 1) {
                    Some(rest) => (rest, b),
                    None => (self.without(op, b, part, depth - 1)?, a),
                };
                Some(self.binary(op, rest, other))
            }
            _ => None,
        }
    }

    /// Whether `a` and `b` plainly cannot both have this value.
    fn excludes(&self, a: Term, b: Term, value: bool) -> bool {
        match (self.literal(a, value), self.literal(b, value)) {
            ((a, a_holds), (b, b_holds)) if a == b => a_holds != b_holds,
            ((a, true), (b, true)) => {
                matches!((self.fixed_value(a), self.fixed_value(b)), (Some((x, i)), Some((y, j))) if x == y && i != j)
            }
            _ => false,
        }
    }

    /// Whether `a` is `not b`, by De Morgan's laws if need be.
    fn complementary(&self, a: Term, b: Term, depth: u32) -> bool {
        match (self.node(a), self.node(b)) {
            (Node::Not(inner), _) => inner == b,
            (_, Node::Not(inner)) => inner == a,
            (Node::Binary(op @ (BinOp::And | BinOp::Or), p, q), Node::Binary(other, r, s)) if depth > 0 => {
                let opposite = |x, y| self.complementary(x, y, depth - 1);
                other == dual(op) && (opposite(p, r) && opposite(q, s) || opposite(p, s) && opposite(q, r))
            }
            _ => false,
        }
    }
}

fn dual(op: BinOp) -> BinOp {
    if op == BinOp::And { BinOp::Or } else { BinOp::And }
}

//! Seeded random expressions, kept unsimplified so that Z3 can judge what becomes of them.

use z3::SatResult;
use z3::ast::{Ast, BV};

use crate::smt::solve::z3::{binary, compare, with_solver};
use crate::smt::{BinOp, CmpOp, Label, Model, Node, Term, Terms, Var, mask};

const OPERATIONS: [BinOp; 20] = {
    use BinOp::*;
    [Add, Add, Add, Add, Sub, Sub, Sub, Mul, UDiv, SDiv, URem, SRem, And, And, Or, Or, Xor, Shl, LShr, AShr]
};

pub(super) struct Random(pub(super) u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 ^ self.0 >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
    }

    pub(super) fn below(&mut self, limit: usize) -> usize {
        self.next() as usize % limit
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Mostly a value at which some operation changes its behaviour.
    fn value(&mut self, width: u32) -> u64 {
        let power = 1u64 << self.below(width as usize);
        let (small, any) = (self.below(9) as u64, self.next());
        let edge = self.pick(&[0, 0, 0, 1 << (width - 1), power, power, small, any]);
        edge.wrapping_add(self.pick(&[0, 0, 0, 1, u64::MAX])) & mask(width)
    }
}

/// Expressions as they were written, which share parts as those of real programs do.
pub(super) struct Expressions {
    pub(super) random: Random,
    pub(super) raw: Terms,
    widths: &'static [u32],
    made: Vec<Term>,
}

impl Expressions {
    /// `widths` are in order, from 1.
    pub(super) fn new(seed: u64, widths: &'static [u32]) -> Expressions {
        Expressions { random: Random(seed), raw: Terms::new(), widths, made: Vec::new() }
    }

    pub(super) fn width(&mut self) -> u32 {
        self.random.pick(self.widths)
    }

    pub(super) fn term(&mut self, width: u32, depth: u32) -> Term {
        let earlier: Vec<_> = self.made.iter().copied().filter(|&term| self.raw.width(term) == width).collect();
        if !earlier.is_empty() && self.random.below(4) == 0 {
            return self.random.pick(&earlier);
        }
        let term = match self.random.below(8) {
            0 => self.constant(width),
            _ if depth == 0 => self.raw.var(Var(width * 4 + self.random.below(3) as u32), width),
            _ => {
                let node = self.operation(width, depth - 1);
                self.raw.intern(node, width)
            }
        };
        self.made.push(term);
        term
    }

    fn constant(&mut self, width: u32) -> Term {
        self.raw.labelled(self.random.value(width), width, Label(self.random.pick(&[0, 0, 0, 0, 0, 1])))
    }

    fn operand(&mut self, width: u32, depth: u32) -> Term {
        if self.random.below(5) < 2 { self.constant(width) } else { self.term(width, depth) }
    }

    fn operation(&mut self, width: u32, depth: u32) -> Node {
        let other = self.width();
        match self.random.below(12) {
            0 => Node::Not(self.term(width, depth)),
            1 | 2 => Node::Ite(self.term(1, depth), self.operand(width, depth), self.operand(width, depth)),
            3..=6 if width == 1 => {
                let op = self.random.pick(&[CmpOp::Eq, CmpOp::ULt, CmpOp::SLt]);
                let (a, b) = (self.term(other, depth), self.operand(other, depth));
                if self.random.below(3) == 0 { Node::Compare(op, b, a) } else { Node::Compare(op, a, b) }
            }
            7..=9 if width == 1 => {
                Node::Binary(self.random.pick(&[BinOp::And, BinOp::Or]), self.term(1, depth), self.term(1, depth))
            }
            3..=5 | 10 if other > width => {
                let anywhere = self.random.below((other - width + 1) as usize) as u8;
                Node::Extract(self.term(other, depth), self.random.pick(&[0, anywhere]))
            }
            3 if other < width => Node::ZeroExtend(self.term(other, depth)),
            4 if other < width => Node::SignExtend(self.term(other, depth)),
            5 if other < width => Node::Concat(self.term(width - other, depth), self.term(other, depth)),
            _ => Node::Binary(self.random.pick(&OPERATIONS), self.term(width, depth), self.operand(width, depth)),
        }
    }

    pub(super) fn model(&mut self) -> Model {
        let variable = |term| match self.raw.node(term) {
            Node::Var(var) => Some((var, self.random.value(self.raw.width(term)))),
            _ => None,
        };
        self.raw.iter().filter_map(variable).collect()
    }

    /// A new arena, and what its constructors make of each raw term.
    pub(super) fn simplified(&self) -> (Terms, Vec<Term>) {
        let (mut terms, mut images) = (Terms::new(), Vec::<Term>::new());
        for term in self.raw.iter() {
            images
                .push(terms.rebuild(self.raw.node(term).map(|operand| images[operand.index()]), self.raw.width(term)));
        }
        (terms, images)
    }
}

/// The plainest translation, apart from the product's: booleans are vectors too.
pub(super) fn to_z3(terms: &Terms, root: Term) -> BV {
    let mut done = Default::default();
    terms.fold::<BV>(root, &mut done, |term, done| {
        let (width, one) = (terms.width(term), BV::from_u64(1, 1));
        match terms.node(term) {
            Node::Const(value, _) => BV::from_u64(value, width),
            Node::Var(var) => BV::new_const(var.0, width),
            Node::Not(a) => done[&a].bvnot(),
            Node::Binary(op, a, b) => binary(op, &done[&a], &done[&b]),
            Node::Compare(op, a, b) => compare(op, &done[&a], &done[&b]).ite(&one, &one.bvnot()),
            Node::Ite(c, a, b) => done[&c]._eq(one).ite(&done[&a], &done[&b]),
            Node::ZeroExtend(a) => done[&a].zero_ext(width - terms.width(a)),
            Node::SignExtend(a) => done[&a].sign_ext(width - terms.width(a)),
            Node::Extract(a, low) => done[&a].extract(u32::from(low) + width - 1, low.into()),
            Node::Concat(high, low) => done[&high].concat(&done[&low]),
        }
    });
    done[&root].clone()
}

type Rooted = (Terms, Term);

/// Asserts that Z3 finds each pair of terms equal under all values. One context serves all, for speed.
pub(super) fn assert_equivalent(pairs: &[(Rooted, Rooted)]) {
    with_solver(0, |solver| {
        for ((left_terms, left), (right_terms, right)) in pairs {
            solver.push();
            solver.assert(to_z3(left_terms, *left)._eq(to_z3(right_terms, *right)).not());
            let (left, right) = (left_terms.display(*left), right_terms.display(*right));
            assert_eq!(solver.check(), SatResult::Unsat, "{left}\nis not\n{right}");
            solver.pop(1);
        }
    });
}

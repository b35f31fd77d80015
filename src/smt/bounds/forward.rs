//! The bounds of a result, from those of its operands.

use super::{Bounds, KnownBits};
use crate::smt::node::{mask, signed};
use crate::smt::{BinOp, Node, Term, Terms};

/// An inclusive range of exact integers, before they wrap to a width.
pub(in crate::smt) type Span = (i128, i128);

impl Bounds {
    pub(in crate::smt) fn of_node(terms: &Terms, term: Term, of: impl Fn(Term) -> Bounds) -> Bounds {
        let width = terms.width(term);
        match terms.node(term) {
            Node::Const(value, _) => Bounds::exactly(value, width),
            Node::Var(_) => Bounds::full(width),
            Node::Not(a) => of(a).not(),
            Node::Binary(op, a, b) => of(a).binary(op, &of(b)),
            Node::Compare(op, a, b) => {
                of(a).compare(op, &of(b)).map_or(Bounds::full(1), |holds| Bounds::exactly(holds.into(), 1))
            }
            Node::Ite(c, a, b) => match of(c).value() {
                Some(holds) => of(if holds == 1 { a } else { b }),
                None => of(a).join(&of(b)),
            },
            Node::ZeroExtend(a) => of(a).zero_extend(width),
            Node::SignExtend(a) => of(a).sign_extend(width),
            Node::Extract(a, low) => of(a).extract(low.into(), width),
            Node::Concat(high, low) => {
                let shift = Bounds::exactly(terms.width(low).into(), width);
                of(high).zero_extend(width).binary(BinOp::Shl, &shift).binary(BinOp::Or, &of(low).zero_extend(width))
            }
        }
    }

    /// The values that have these bits and are congruent to an integer of each span; `None` if there are none.
    pub(super) fn try_from_spans(width: u32, bits: KnownBits, spans: &[Span]) -> Option<Bounds> {
        let all = mask(width);
        let bits = KnownBits { zeros: bits.zeros & all, ones: bits.ones & all };
        let mut bounds = Bounds { bits, ..Bounds::full(width) };
        for &(low, high) in spans.iter().filter(|(low, high)| high.abs_diff(*low) < all.into()) {
            let (low, high) = (low as u64 & all, high as u64 & all);
            if low <= high {
                bounds.unsigned = (bounds.unsigned.0.max(low), bounds.unsigned.1.min(high));
            }
            let (low, high) = (signed(low, width), signed(high, width));
            if low <= high {
                bounds.signed = (bounds.signed.0.max(low), bounds.signed.1.min(high));
            }
        }
        if bounds == Bounds::full(width) { Some(bounds) } else { bounds.tightened() }
    }

    fn from_spans(width: u32, bits: KnownBits, spans: &[Span]) -> Bounds {
        Bounds::try_from_spans(width, bits, spans).expect("an operation on some values has some result")
    }

    /// The unsigned range, then the signed one.
    pub(super) fn spans(&self) -> [Span; 2] {
        [(self.unsigned.0.into(), self.unsigned.1.into()), (self.signed.0.into(), self.signed.1.into())]
    }

    pub(super) fn not(&self) -> Bounds {
        let all = mask(self.width);
        Bounds {
            width: self.width,
            bits: self.bits.flipped(),
            unsigned: (all - self.unsigned.1, all - self.unsigned.0),
            signed: (!self.signed.1, !self.signed.0),
        }
    }

    pub(super) fn zero_extend(&self, width: u32) -> Bounds {
        let bits = KnownBits { zeros: self.bits.zeros | !mask(self.width), ones: self.bits.ones };
        Bounds::from_spans(width, bits, &[self.spans()[0]])
    }

    pub(super) fn sign_extend(&self, width: u32) -> Bounds {
        let extend = |bits| signed(bits, self.width) as u64;
        let unsigned = (extend(self.unsigned.0).into(), extend(self.unsigned.1).into());
        Bounds::from_spans(width, self.bits.map(extend), &[unsigned, self.spans()[1]])
    }

    pub(super) fn extract(&self, low: u32, width: u32) -> Bounds {
        Bounds::from_spans(width, self.bits.map(|bits| bits >> low), &self.spans().map(|(a, b)| (a >> low, b >> low)))
    }

    pub(super) fn binary(&self, op: BinOp, other: &Bounds) -> Bounds {
        let width = self.width;
        if let (Some(a), Some(b)) = (self.value(), other.value()) {
            return Bounds::exactly(op.apply(a, b, width), width);
        }
        let ([ua, sa], [ub, sb]) = (self.spans(), other.spans());
        let bits = self.result_bits(op, other);
        let within = |spans: &[Span]| Bounds::from_spans(width, bits, spans);
        let sum = |a: Span, b: Span| (a.0 + b.0, a.1 + b.1);
        let difference = |a: Span, b: Span| (a.0 - b.1, a.1 - b.0);
        let product = |a, b| corners(a, b, i128::saturating_mul);
        match op {
            BinOp::Add => within(&[sum(ua, ub), sum(sa, sb)]),
            BinOp::Sub => within(&[difference(ua, ub), difference(sa, sb)]),
            BinOp::Mul => within(&[product(sa, sb), product(sa, ub), product(ua, sb)]),
            BinOp::UDiv if ub.0 > 0 => within(&[(ua.0 / ub.1, ua.1 / ub.0)]),
            BinOp::SDiv if sb.0 > 0 || sb.1 < 0 => within(&[corners(sa, sb, |a, b| a / b)]),
            BinOp::URem => within(&[(0, if ub.0 > 0 { ua.1.min(ub.1 - 1) } else { ua.1 })]),
            BinOp::SRem => {
                let limit = if ub.0 > 0 { sb.0.abs().max(sb.1.abs()) - 1 } else { i128::MAX };
                within(&[(sa.0.clamp(-limit, 0), sa.1.clamp(0, limit))])
            }
            BinOp::And => within(&[(0, ua.1.min(ub.1))]),
            BinOp::Or => within(&[(ua.0.max(ub.0), (ua.1 + ub.1).min(mask(width).into()))]),
            BinOp::Shl if ub.1 < width.into() => within(&[ua, sa].map(|a| corners(a, ub, |a, b| a << b))),
            BinOp::LShr => within(&[corners(ua, ub, |a, b| a >> b.min(64))]),
            BinOp::AShr => within(&[corners(sa, ub, |a, b| a >> b.min(64))]),
            _ => within(&[]),
        }
    }

    fn result_bits(&self, op: BinOp, other: &Bounds) -> KnownBits {
        let (a, b, width) = (self.bits, other.bits, self.width);
        let known_low = |bits: KnownBits| (bits.zeros | bits.ones).trailing_ones();
        match (op, other.value()) {
            (BinOp::And, _) => KnownBits { zeros: a.zeros | b.zeros, ones: a.ones & b.ones },
            (BinOp::Or, _) => KnownBits { zeros: a.zeros & b.zeros, ones: a.ones | b.ones },
            (BinOp::Xor, _) => {
                KnownBits { zeros: a.zeros & b.zeros | a.ones & b.ones, ones: a.zeros & b.ones | a.ones & b.zeros }
            }
            // Low bits of these results depend only on low bits of the operands.
            (BinOp::Add | BinOp::Sub | BinOp::Mul, _) => {
                let (low, known) = (op.apply(a.ones, b.ones, width), mask(known_low(a).min(known_low(b))));
                let factors_of_two =
                    if op == BinOp::Mul { a.zeros.trailing_ones() + b.zeros.trailing_ones() } else { 0 };
                KnownBits { zeros: !low & known | mask(factors_of_two.min(width)), ones: low & known }
            }
            (BinOp::Shl | BinOp::LShr | BinOp::AShr, Some(by)) => {
                KnownBits { zeros: !op.apply(!a.zeros & mask(width), by, width), ones: op.apply(a.ones, by, width) }
            }
            _ => KnownBits::default(),
        }
    }
}

impl KnownBits {
    pub(super) fn map(self, f: impl Fn(u64) -> u64) -> KnownBits {
        KnownBits { zeros: f(self.zeros), ones: f(self.ones) }
    }
}

/// The range of an operation that is monotonic in each operand.
fn corners(a: Span, b: Span, op: impl Fn(i128, i128) -> i128) -> Span {
    let values = [op(a.0, b.0), op(a.0, b.1), op(a.1, b.0), op(a.1, b.1)];
    values.into_iter().fold((i128::MAX, i128::MIN), |(low, high), value| (low.min(value), high.max(value)))
}

//! The bounds of an operand, from those of the result and the other operand. `None` means that no value will do.

use super::forward::Span;
use super::{Bounds, KnownBits};
use crate::smt::node::{inverse, mask};
use crate::smt::{BinOp, CmpOp, Node, Term, Terms};

impl Bounds {
    /// Of the first or the second operand of `term`.
    pub(in crate::smt) fn of_operand(
        terms: &Terms,
        term: Term,
        first: bool,
        of: impl Fn(Term) -> Bounds,
    ) -> Option<Bounds> {
        let result = of(term);
        let sides = |a, b| if first { (of(a), of(b)) } else { (of(b), of(a)) };
        match terms.node(term) {
            Node::Not(_) => Some(result.not()),
            Node::Binary(op, a, b) => {
                let (own, other) = sides(a, b);
                result.undo_binary(op, first, &own, &other)
            }
            Node::Compare(op, a, b) => {
                let (own, other) = sides(a, b);
                match (op, result.value()) {
                    (_, None) => Some(own),
                    (CmpOp::Eq, Some(1)) => Some(other),
                    (CmpOp::Eq, _) => other.value().map_or(Some(own), |value| own.without(value)),
                    (_, Some(holds)) => other.beyond(op, first == (holds == 1), holds.into()),
                }
            }
            Node::ZeroExtend(a) | Node::SignExtend(a) => Some(result.extract(0, terms.width(a))),
            Node::Concat(high, low) if first => Some(result.extract(terms.width(low), terms.width(high))),
            Node::Concat(_, low) => Some(result.extract(0, terms.width(low))),
            Node::Extract(a, low) => result.undo_extract(low.into(), &of(a)),
            Node::Const(..) | Node::Var(_) | Node::Ite(..) => unreachable!("an operation has one or two operands"),
        }
    }

    /// All values of a width in the order of `op`.
    pub(in crate::smt) fn whole_span(op: CmpOp, width: u32) -> Span {
        Bounds::full(width).span(op)
    }

    /// The range in the order of `op`.
    pub(in crate::smt) fn span(&self, op: CmpOp) -> Span {
        self.spans()[usize::from(op == CmpOp::SLt)]
    }

    /// The values from `low` to `high` in the order of `op`; the ends may lie outside the width.
    fn between(op: CmpOp, width: u32, bits: KnownBits, (low, high): Span) -> Option<Bounds> {
        let (least, greatest) = Bounds::whole_span(op, width);
        let (low, high) = (low.max(least), high.min(greatest));
        if low > high { None } else { Bounds::try_from_spans(width, bits, &[(low, high)]) }
    }

    /// The values that are `below`, or else above, some member by at least `gap`.
    fn beyond(&self, op: CmpOp, below: bool, gap: i128) -> Option<Bounds> {
        let (low, high) = self.span(op);
        let span = if below { (i128::MIN, high - gap) } else { (low + gap, i128::MAX) };
        Bounds::between(op, self.width, KnownBits::default(), span)
    }

    /// Only a value at the end of a range can be taken out.
    fn without(&self, value: u64) -> Option<Bounds> {
        let mut rest = *self;
        match self.ends().map(|end| end == value) {
            [true, true, ..] => return None,
            [true, ..] => rest.unsigned.0 += 1,
            [_, true, ..] => rest.unsigned.1 -= 1,
            [_, _, true, _] => rest.signed.0 += 1,
            [.., true] => rest.signed.1 -= 1,
            _ => return Some(rest),
        }
        rest.tightened()
    }

    fn undo_extract(&self, low: u32, whole: &Bounds) -> Option<Bounds> {
        if low == 0 && whole.fits(CmpOp::ULt, 1, self.width) {
            Some(self.zero_extend(whole.width))
        } else if low == 0 && whole.fits(CmpOp::SLt, 1, self.width) {
            Some(self.sign_extend(whole.width))
        } else {
            Bounds::try_from_spans(whole.width, self.bits.map(|bits| bits << low), &[])
        }
    }

    /// Whether every member times a positive `factor` fits in `width` bits.
    fn fits(&self, op: CmpOp, factor: i128, width: u32) -> bool {
        let ((low, high), (least, greatest)) = (self.span(op), Bounds::whole_span(op, width));
        low.saturating_mul(factor) >= least && high.saturating_mul(factor) <= greatest
    }

    fn undo_binary(&self, op: BinOp, first: bool, own: &Bounds, other: &Bounds) -> Option<Bounds> {
        let (width, known) = (self.width, self.bits);
        let with_bits = |zeros, ones| Bounds::try_from_spans(width, KnownBits { zeros, ones }, &[]);
        match (op, other.value().filter(|&k| k != 0 && (first || op.commutes()))) {
            (BinOp::Add, _) => Some(self.binary(BinOp::Sub, other)),
            (BinOp::Sub, _) if first => Some(self.binary(BinOp::Add, other)),
            (BinOp::Sub, _) => Some(other.binary(BinOp::Sub, self)),
            (BinOp::Xor, _) => Some(self.binary(BinOp::Xor, other)),
            (BinOp::And, _) => with_bits(known.zeros & other.bits.ones, known.ones),
            (BinOp::Or, _) => with_bits(known.zeros, known.ones & other.bits.zeros),
            (BinOp::Mul, Some(k)) => self.undo_product(k, own),
            (BinOp::Shl, Some(by)) if by < width.into() => self.undo_product(1 << by, own),
            (BinOp::LShr | BinOp::AShr, Some(by)) if by < width.into() => {
                let order = if op == BinOp::AShr { CmpOp::SLt } else { CmpOp::ULt };
                let (low, high) = self.span(order);
                Bounds::between(order, width, known.map(|bits| bits << by), (low << by, high << by | ((1 << by) - 1)))
            }
            (BinOp::UDiv, Some(k)) => self.undo_quotient(CmpOp::ULt, k.into()),
            (BinOp::SDiv, Some(k)) if other.signed.0 > 0 => self.undo_quotient(CmpOp::SLt, k.into()),
            _ => Some(*own),
        }
    }

    fn undo_product(&self, factor: u64, own: &Bounds) -> Option<Bounds> {
        let twos = factor.trailing_zeros();
        let shifted = self.bits.map(|bits| bits >> twos);
        let bits = if factor.is_power_of_two() {
            shifted
        } else {
            let known = mask((shifted.zeros | shifted.ones).trailing_ones());
            let low = shifted.ones.wrapping_mul(inverse(factor >> twos));
            KnownBits { zeros: !low & known, ones: low & known }
        };
        let k = i128::from(factor);
        match [CmpOp::ULt, CmpOp::SLt].into_iter().find(|&order| own.fits(order, k, self.width)) {
            Some(order) => {
                let (low, high) = self.span(order);
                Bounds::between(order, self.width, bits, ((low + k - 1).div_euclid(k), high.div_euclid(k)))
            }
            None => Bounds::try_from_spans(self.width, bits, &[]),
        }
    }

    /// Division rounds towards zero.
    fn undo_quotient(&self, order: CmpOp, divisor: i128) -> Option<Bounds> {
        let (low, high) = self.span(order);
        let low = low.saturating_mul(divisor).saturating_sub(if low <= 0 { divisor - 1 } else { 0 });
        let high = high.saturating_mul(divisor).saturating_add(if high >= 0 { divisor - 1 } else { 0 });
        Bounds::between(order, self.width, KnownBits::default(), (low, high))
    }
}

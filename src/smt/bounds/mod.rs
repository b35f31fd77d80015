//! What is known of a term's value without solving: some bits, an unsigned range and a signed range.

mod backward;
mod forward;

use super::node::{mask, sign_bit, signed};
use super::{CmpOp, Term, Terms};

/// How many nodes `Terms::bounds` looks at.
const VISITED: u32 = 16;

/// A set of values: those that agree with the known bits and lie in both inclusive ranges.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Bounds {
    pub(super) width: u32,
    pub(super) bits: KnownBits,
    pub(super) unsigned: (u64, u64),
    pub(super) signed: (i64, i64),
}

/// The bits that are always 0 and those that are always 1, within the term's width.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct KnownBits {
    pub zeros: u64,
    pub ones: u64,
}

impl Terms {
    pub fn known_bits(&self, term: Term) -> KnownBits {
        self.bounds(term).bits
    }

    /// The least and the greatest value that it may have.
    pub fn unsigned_range(&self, term: Term) -> (u64, u64) {
        self.bounds(term).unsigned
    }

    pub fn signed_range(&self, term: Term) -> (i64, i64) {
        self.bounds(term).signed
    }

    pub(super) fn bounds(&self, term: Term) -> Bounds {
        self.bounds_within(term, VISITED)
    }

    fn bounds_within(&self, term: Term, budget: u32) -> Bounds {
        let inner_operands = self.node(term).operands().filter(|&operand| self.size(operand) > 1).count() as u32;
        if budget == 0 && inner_operands > 0 {
            return Bounds::full(self.width(term));
        }
        let share = budget.saturating_sub(2) / inner_operands.max(1);
        Bounds::of_node(self, term, |operand| self.bounds_within(operand, share))
    }
}

impl Bounds {
    pub(super) fn full(width: u32) -> Bounds {
        let greatest = mask(width - 1) as i64;
        Bounds { width, bits: KnownBits::default(), unsigned: (0, mask(width)), signed: (!greatest, greatest) }
    }

    pub(super) fn exactly(value: u64, width: u32) -> Bounds {
        let bits = KnownBits { zeros: !value & mask(width), ones: value };
        Bounds { width, bits, unsigned: (value, value), signed: (signed(value, width), signed(value, width)) }
    }

    pub(super) fn value(&self) -> Option<u64> {
        (self.unsigned.0 == self.unsigned.1).then_some(self.unsigned.0)
    }

    pub(super) fn contains(&self, value: u64) -> bool {
        self.bits.imposed_on(value) == value
            && (self.unsigned.0..=self.unsigned.1).contains(&value)
            && (self.signed.0..=self.signed.1).contains(&signed(value, self.width))
    }

    /// A member that is close to `value`.
    pub(super) fn nearest(&self, value: u64) -> u64 {
        let adjusted = self.bits.imposed_on(value);
        if self.contains(adjusted) {
            return adjusted;
        }
        let distance = |end: &u64| signed(end.wrapping_sub(value), self.width).unsigned_abs();
        self.ends().into_iter().min_by_key(distance).expect("there are four ends")
    }

    fn ends(&self) -> [u64; 4] {
        [self.unsigned.0, self.unsigned.1, self.signed.0 as u64, self.signed.1 as u64].map(|end| end & mask(self.width))
    }

    pub(super) fn is_disjoint(&self, other: &Bounds) -> bool {
        other.value().map_or_else(|| self.meet(other).is_none(), |value| !self.contains(value))
    }

    /// The result of the comparison, if it is the same for all values.
    pub(super) fn compare(&self, op: CmpOp, other: &Bounds) -> Option<bool> {
        fn less<T: Ord>(a: (T, T), b: (T, T)) -> Option<bool> {
            if a.1 < b.0 { Some(true) } else { (a.0 >= b.1).then_some(false) }
        }
        match op {
            CmpOp::Eq if self.is_disjoint(other) => Some(false),
            CmpOp::Eq => self.value().and(other.value()).map(|_| true),
            CmpOp::ULt => less(self.unsigned, other.unsigned),
            CmpOp::SLt => less(self.signed, other.signed),
        }
    }

    /// The values in both, unless there are plainly none.
    pub(super) fn meet(&self, other: &Bounds) -> Option<Bounds> {
        let both = Bounds {
            width: self.width,
            bits: KnownBits { zeros: self.bits.zeros | other.bits.zeros, ones: self.bits.ones | other.bits.ones },
            unsigned: (self.unsigned.0.max(other.unsigned.0), self.unsigned.1.min(other.unsigned.1)),
            signed: (self.signed.0.max(other.signed.0), self.signed.1.min(other.signed.1)),
        };
        if both == *self || both == *other { Some(both) } else { both.tightened() }
    }

    /// At least the values in either.
    pub(super) fn join(&self, other: &Bounds) -> Bounds {
        Bounds {
            width: self.width,
            bits: KnownBits { zeros: self.bits.zeros & other.bits.zeros, ones: self.bits.ones & other.bits.ones },
            unsigned: (self.unsigned.0.min(other.unsigned.0), self.unsigned.1.max(other.unsigned.1)),
            signed: (self.signed.0.min(other.signed.0), self.signed.1.max(other.signed.1)),
        }
    }

    /// The same set with the ends of both ranges members of it, and every bit known that they imply; `None` if empty.
    fn tightened(self) -> Option<Bounds> {
        let (width, sign) = (self.width, sign_bit(self.width));
        let ((low, high), (signed_low, signed_high)) = (self.unsigned, self.signed);
        if self.bits.zeros & self.bits.ones != 0 {
            return None;
        }
        // Among values of one sign, the two orders agree.
        let half = |from: i64, to: i64| {
            let (first, last) = (low.max(from as u64 & mask(width)), high.min(to as u64 & mask(width)));
            if from > to || first > last {
                return None;
            }
            let (first, last) = (self.bits.at_least(first, width)?, self.bits.at_most(last, width)?);
            let fixed = !mask(64 - (first ^ last).leading_zeros()) & mask(width);
            (first <= last).then(|| Bounds {
                width,
                bits: KnownBits { zeros: self.bits.zeros | !first & fixed, ones: self.bits.ones | first & fixed },
                unsigned: (first, last),
                signed: (signed(first, width), signed(last, width)),
            })
        };
        let positive = half(signed_low.max(0), signed_high.min((sign - 1) as i64));
        match (positive, half(signed_low, signed_high.min(-1))) {
            (Some(positive), Some(negative)) => Some(positive.join(&negative)),
            (positive, negative) => positive.or(negative),
        }
    }
}

impl KnownBits {
    fn imposed_on(self, value: u64) -> u64 {
        value & !self.zeros | self.ones
    }

    /// The least value from `start` up that agrees with these bits.
    fn at_least(self, start: u64, width: u32) -> Option<u64> {
        let wrong = start & self.zeros | !start & self.ones;
        if wrong == 0 {
            return Some(start);
        }
        // Raise the lowest bit that can be raised, at or above the highest wrong one, and clear all that may be below.
        let raisable = !start & !self.zeros & mask(width) & !mask(wrong.ilog2());
        let raised = raisable & raisable.wrapping_neg();
        (raised != 0).then(|| start & !(raised - 1) | raised | self.ones)
    }

    fn at_most(self, end: u64, width: u32) -> Option<u64> {
        self.flipped().at_least(!end & mask(width), width).map(|value| !value & mask(width))
    }

    fn flipped(self) -> KnownBits {
        KnownBits { zeros: self.ones, ones: self.zeros }
    }
}

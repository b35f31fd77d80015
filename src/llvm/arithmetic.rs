//! Bit tricks that build what intrinsics compute from plain operations, without branches.

use super::builder::{BOOL, Builder};
use crate::ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, Shl, Sub, URem, Xor};
use crate::ir::CompareOp::{self, Eq, Ne, SLt, ULt};
use crate::ir::{CastOp, Operand, Type};

impl Builder {
    fn width(&self, value: Operand) -> u128 {
        self.type_of(value).bits().into()
    }

    pub(super) fn least(&mut self, less: CompareOp, left: Operand, right: Operand) -> Operand {
        let is_less = self.compare(less, left, right);
        self.select(is_less, left, right)
    }

    pub(super) fn greatest(&mut self, less: CompareOp, left: Operand, right: Operand) -> Operand {
        let is_less = self.compare(less, left, right);
        self.select(is_less, right, left)
    }

    /// -1, 0 or 1.
    pub(super) fn three_way(&mut self, less: CompareOp, left: Operand, right: Operand, ty: Type) -> Operand {
        let (is_less, is_greater) = (self.compare(less, left, right), self.compare(less, right, left));
        let (is_less, is_greater) = (self.resize(is_less, ty), self.resize(is_greater, ty));
        self.binary(Sub, is_greater, is_less)
    }

    pub(super) fn negate(&mut self, value: Operand) -> Operand {
        let zero = self.like(value, 0);
        self.binary(Sub, zero, value)
    }

    pub(super) fn absolute(&mut self, value: Operand) -> Operand {
        let (is_negative, negated) = (self.compare_with(SLt, value, 0), self.negate(value));
        self.select(is_negative, negated, value)
    }

    /// The most positive or most negative number, whichever has the sign of `value`.
    pub(super) fn signed_limit(&mut self, value: Operand) -> Operand {
        let top = self.width(value) - 1;
        let sign = self.binary_with(AShr, value, top);
        self.binary_with(Xor, sign, (1 << top) - 1)
    }

    /// The wrapped result, and whether it wrapped.
    pub(super) fn overflowing(
        &mut self,
        op: BinaryOp,
        is_signed: bool,
        left: Operand,
        right: Operand,
    ) -> Option<(Operand, Operand)> {
        let result = self.binary(op, left, right);
        let overflows = match (op, is_signed) {
            (Add, false) => self.compare(ULt, result, left),
            (Sub, false) => self.compare(ULt, left, right),
            (Add | Sub, true) => {
                let went_down = self.compare(SLt, result, left);
                let zero = self.like(right, 0);
                let should = if op == Add { self.compare(SLt, right, zero) } else { self.compare(SLt, zero, right) };
                self.binary(Xor, went_down, should)
            }
            _ => {
                let wide = Type::Int(Some(2 * self.width(left)).filter(|&bits| bits <= 128)? as u8);
                let extend = if is_signed { CastOp::SignExtend } else { CastOp::Bits };
                let [left, right, result] = [left, right, result].map(|value| self.cast(extend, value, wide));
                let exact = self.binary(Mul, left, right);
                self.compare(Ne, exact, result)
            }
        };
        Some((result, overflows))
    }

    /// Adds neighbouring groups of bits, doubling their size each time.
    pub(super) fn count_ones(&mut self, value: Operand) -> Operand {
        doublings(self.width(value)).fold(value, |sums, group| {
            let mask = u128::MAX / ((1 << group) + 1);
            let shifted = self.binary_with(LShr, sums, group);
            let (low, high) = (self.binary_with(And, sums, mask), self.binary_with(And, shifted, mask));
            self.binary(Add, low, high)
        })
    }

    pub(super) fn leading_zeros(&mut self, value: Operand) -> Operand {
        let smeared = doublings(self.width(value)).fold(value, |smeared, shift| {
            let shifted = self.binary_with(LShr, smeared, shift);
            self.binary(Or, smeared, shifted)
        });
        let above = self.binary_with(Xor, smeared, u128::MAX);
        self.count_ones(above)
    }

    pub(super) fn trailing_zeros(&mut self, value: Operand) -> Operand {
        let (inverted, less) = (self.binary_with(Xor, value, u128::MAX), self.binary_with(Sub, value, 1));
        let below = self.binary(And, inverted, less);
        self.count_ones(below)
    }

    /// Reverses the order of groups of `group` bits.
    pub(super) fn reverse(&mut self, value: Operand, group: u128) -> Operand {
        let (width, zero) = (self.width(value), self.like(value, 0));
        (0..width).step_by(group as usize).fold(zero, |reversed, at| {
            let shifted = self.binary_with(LShr, value, at);
            let part = self.binary_with(And, shifted, (1 << group) - 1);
            let placed = self.binary_with(Shl, part, width - group - at);
            self.binary(Or, reversed, placed)
        })
    }

    pub(super) fn funnel_shift(&mut self, high: Operand, low: Operand, amount: Operand, is_left: bool) -> Operand {
        let width = self.width(high);
        let ((kept, toward), (other, away)) =
            if is_left { ((high, Shl), (low, LShr)) } else { ((low, LShr), (high, Shl)) };
        let (amount, top) = (self.binary_with(URem, amount, width), self.like(high, width - 1));
        let kept = self.binary(toward, kept, amount);
        // In two steps, so that neither shifts by the whole width.
        let (other, rest) = (self.binary_with(away, other, 1), self.binary(Sub, top, amount));
        let other = self.binary(away, other, rest);
        self.binary(Or, kept, other)
    }

    /// Combines a float with its sign bit or, if `inverted`, with all its other bits.
    pub(super) fn with_sign_bit(&mut self, op: BinaryOp, value: Operand, inverted: bool) -> Operand {
        let (sign, bits) = (1 << (self.width(value) - 1), self.as_int(value));
        let changed = self.binary_with(op, bits, if inverted { !sign } else { sign });
        self.resize(changed, self.type_of(value))
    }

    /// `llvm.is.fpclass`. Each class is a range of the float's bits.
    pub(super) fn is_in_classes(&mut self, value: Operand, classes: u64) -> Option<Operand> {
        // The 80-bit format stores the one before the point.
        let (fraction, stored_one): (u32, u128) = match self.width(value) {
            32 => (23, 0),
            64 => (52, 0),
            80 => (64, 1 << 63),
            128 => (112, 0),
            _ => return None,
        };
        let sign = 1u128 << (self.width(value) - 1);
        let (normal, infinity) = (1 << fraction, (sign - (1 << fraction)) | stored_one);
        let quiet = infinity + if stored_one == 0 { normal / 2 } else { stored_one / 2 };
        let by_magnitude = [0..1, 1..normal, normal..infinity, infinity..infinity + 1];
        let not_numbers = [infinity + 1..quiet, quiet..sign];

        let bits = self.as_int(value);
        let mut found = Operand::Const { ty: BOOL, bits: 0 };
        for class in (0..10).filter(|class| classes >> class & 1 != 0) {
            let (range, signs): (_, &[u128]) = match class {
                0 | 1 => (&not_numbers[class], &[0, sign]),
                2..6 => (&by_magnitude[5 - class], &[sign]),
                _ => (&by_magnitude[class - 6], &[0]),
            };
            for sign in signs {
                let is_within = if range.end - range.start == 1 {
                    self.compare_with(Eq, bits, sign + range.start)
                } else {
                    let distance = self.binary_with(Sub, bits, sign + range.start);
                    self.compare_with(ULt, distance, range.end - range.start)
                };
                found = self.binary(Or, found, is_within);
            }
        }
        Some(found)
    }
}

/// 1, 2, 4 and so on, below `limit`.
fn doublings(limit: u128) -> impl Iterator<Item = u128> {
    (0..7).map(|power| 1 << power).take_while(move |&size| size < limit)
}

//! Arithmetic that has no terms: floats, and integers of more than 64 bits.

use super::{Machine, Step};
use crate::exec::outcome::Stop;
use crate::exec::value::Value;
use crate::ir::{BinaryOp, CastOp, CompareOp, FloatCompareOp, FloatOp};

impl Machine<'_> {
    /// A result computed from the bits of `operands` alone.
    pub(in crate::exec) fn computed(&self, bits: u64, operands: &[Value]) -> Value {
        let is_concrete = operands.iter().all(|operand| operand.is_concrete());
        if is_concrete { Value::of(bits) } else { self.opaque(bits) }
    }

    pub(super) fn wide(&mut self, bits: u128, operands: &[Value]) -> Value {
        self.wide_values.push(bits);
        Value { is_wide: true, ..self.computed(self.wide_values.len() as u64 - 1, operands) }
    }

    pub(super) fn all_bits(&self, value: Value) -> u128 {
        if value.is_wide { self.wide_values[value.bits as usize] } else { value.bits.into() }
    }

    fn signed_bits(&self, value: Value, width: u32) -> i128 {
        (self.all_bits(value) << (128 - width)) as i128 >> (128 - width)
    }

    /// A result of `width` bits, which is unset if any of its operands is.
    fn result(&mut self, bits: u128, width: u32, operands: &[Value]) -> Value {
        let bits = bits & (u128::MAX >> (128 - width));
        let value = if width > 64 { self.wide(bits, operands) } else { self.computed(bits as u64, operands) };
        let is_unset = operands.iter().any(|operand| operand.unset != 0);
        Value { unset: if is_unset { Value::never_set(width).unset } else { 0 }, ..value }
    }

    pub(super) fn wide_binary(&mut self, op: BinaryOp, a: Value, b: Value, width: u32) -> Step {
        let (x, y) = (self.all_bits(a), self.all_bits(b));
        let (signed_x, signed_y) = (self.signed_bits(a, width), self.signed_bits(b, width));
        if matches!(op, BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) {
            self.check_divisor(self.computed((y != 0).into(), &[b]), 1)?;
        }
        let bits = match op {
            BinaryOp::Add => x.wrapping_add(y),
            BinaryOp::Sub => x.wrapping_sub(y),
            BinaryOp::Mul => x.wrapping_mul(y),
            BinaryOp::UDiv => x / y,
            BinaryOp::SDiv => signed_x.wrapping_div(signed_y) as u128,
            BinaryOp::URem => x % y,
            BinaryOp::SRem => signed_x.wrapping_rem(signed_y) as u128,
            BinaryOp::And => x & y,
            BinaryOp::Or => x | y,
            BinaryOp::Xor => x ^ y,
            BinaryOp::Shl => x.wrapping_shl(y as u32),
            BinaryOp::LShr => x.wrapping_shr(y as u32),
            BinaryOp::AShr => signed_x.wrapping_shr(y as u32) as u128,
        };
        Ok(self.result(bits, width, &[a, b]))
    }

    pub(super) fn wide_compare(&mut self, op: CompareOp, a: Value, b: Value, width: u32) -> Value {
        let order = match op {
            CompareOp::SLt | CompareOp::SLe => self.signed_bits(a, width).cmp(&self.signed_bits(b, width)),
            _ => self.all_bits(a).cmp(&self.all_bits(b)),
        };
        let holds = match op {
            CompareOp::Eq => order.is_eq(),
            CompareOp::Ne => order.is_ne(),
            CompareOp::ULt | CompareOp::SLt => order.is_lt(),
            CompareOp::ULe | CompareOp::SLe => order.is_le(),
        };
        self.result(holds.into(), 1, &[a, b])
    }

    #[inline(never)]
    pub(super) fn wide_cast(&mut self, op: CastOp, value: Value, from: u32, to: u32) -> Value {
        let bits = match op {
            CastOp::Bits => self.all_bits(value),
            CastOp::SignExtend => self.signed_bits(value, from) as u128,
            CastOp::FloatToFloat => encode(self.float(value, from), to),
            CastOp::SignedToFloat => encode(self.signed_bits(value, from) as f64, to),
            CastOp::UnsignedToFloat => encode(self.all_bits(value) as f64, to),
            CastOp::FloatToUnsigned => self.float(value, from) as i128 as u128,
            CastOp::FloatToSigned => {
                // The processor answers the least integer when the value does not fit.
                let (number, least) = (self.float(value, from), -(2f64.powi(to.max(32) as i32 - 1)));
                (if (least..-least).contains(&number.trunc()) { number } else { least }) as i128 as u128
            }
        };
        self.result(bits, to, &[value])
    }

    pub(super) fn float_binary(&mut self, op: FloatOp, a: Value, b: Value, width: u32) -> Value {
        let (x, y) = (self.float(a, width), self.float(b, width));
        let number = match op {
            FloatOp::Add => x + y,
            FloatOp::Sub => x - y,
            FloatOp::Mul => x * y,
            FloatOp::Div => x / y,
            FloatOp::Rem => x % y,
        };
        self.float_value(number, width, &[a, b])
    }

    pub(super) fn float_compare(&mut self, op: FloatCompareOp, a: Value, b: Value, width: u32) -> Value {
        let holds = match self.float(a, width).partial_cmp(&self.float(b, width)) {
            Some(std::cmp::Ordering::Less) => op.less,
            Some(std::cmp::Ordering::Equal) => op.equal,
            Some(std::cmp::Ordering::Greater) => op.greater,
            None => op.unordered,
        };
        self.result(holds.into(), 1, &[a, b])
    }

    pub(in crate::exec) fn float_value(&mut self, number: f64, width: u32, operands: &[Value]) -> Value {
        self.result(encode(number, width), width, operands)
    }

    /// Anything but `float` and `double` is taken for x87's `long double`, and kept only to a `double`'s precision.
    pub(in crate::exec) fn float(&mut self, value: Value, width: u32) -> f64 {
        let bits = self.all_bits(value);
        match width {
            32 => f32::from_bits(bits as u32).into(),
            64 => f64::from_bits(bits as u64),
            _ => {
                self.approximate(Stop::Unsupported("extended precision"));
                let (sign, exponent) = ((bits >> 79) as u64 & 1, (bits >> 64) as u64 & 0x7fff);
                let magnitude = match exponent.saturating_sub(EXTENDED_BIAS) {
                    0 => 0,
                    0x7ff.. if exponent != 0x7fff => 0x7ff << 52,
                    exponent => exponent.min(0x7ff) << 52 | (bits as u64) << 1 >> 12,
                };
                f64::from_bits(sign << 63 | magnitude)
            }
        }
    }
}

/// How much larger a `long double`'s exponent field is than that of the same `double`.
const EXTENDED_BIAS: u64 = 16383 - 1023;

fn encode(number: f64, width: u32) -> u128 {
    let bits = number.to_bits();
    match width {
        32 => (number as f32).to_bits().into(),
        64 => bits.into(),
        _ => {
            let (exponent, significand) = match (bits >> 52 & 0x7ff, 1 << 63 | bits << 11) {
                (0, _) => (0, 0),
                (0x7ff, significand) => (0x7fff, significand),
                (exponent, significand) => (exponent + EXTENDED_BIAS, significand),
            };
            u128::from(bits >> 63 << 15 | exponent) << 64 | u128::from(significand)
        }
    }
}

//! `math.h`, and small functions of integers.

use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::value::Value;
use crate::ir::CompareOp;
use crate::smt::BinOp;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "abs" => |m, a| Ok(absolute(m, a[0], 32)),
        "labs" | "llabs" | "imaxabs" => |m, a| Ok(absolute(m, a[0], 64)),
        "htons" | "ntohs" => |m, a| Ok(swap_bytes(m, a[0], 16)),
        "htonl" | "ntohl" => |m, a| Ok(swap_bytes(m, a[0], 32)),
        "ffs" | "ffsl" | "ffsll" => |m, a| Ok(m.computed(((a[0].bits.trailing_zeros() + 1) % 65).into(), &[a[0]])),
        "ldiv" | "lldiv" => |m, a| {
            m.check_divisor(a[1], 64)?;
            let [quotient, remainder] = [BinOp::SDiv, BinOp::SRem].map(|op| m.symbols.binary(op, a[0], a[1], 64));
            m.return_pair(quotient, remainder)
        },
        "ldexp" | "scalbn" => |m, a| {
            let number = m.float(a[0], 64)
                * 2f64.powi(a[1].bits as i32 / 2)
                * 2f64.powi(a[1].bits as i32 - a[1].bits as i32 / 2);
            Ok(m.float_value(number, 64, a.values))
        },
        "frexp" => |m, a| {
            let number = m.float(a[0], 64);
            let exponent = if number.is_normal() { (a[0].bits >> 52 & 0x7ff) as i32 - 1022 } else { 0 };
            m.store(a[1], m.computed(exponent as u64, &[a[0]]), 4)?;
            Ok(m.float_value(number * 0.5f64.powi(exponent), 64, &[a[0]]))
        },
        "modf" => |m, a| {
            let number = m.float(a[0], 64);
            let whole = m.float_value(number.trunc(), 64, &[a[0]]);
            m.store(a[1], whole, 8).map(|()| m.float_value(number.fract(), 64, &[a[0]]))
        },
        "lround" | "llround" => |m, a| Ok(to_integer(m, a[0], f64::round)),
        "lrint" | "llrint" => |m, a| Ok(to_integer(m, a[0], f64::round_ties_even)),
        _ if real_function(name).is_some() => apply_real,
        _ => return None,
    })
}

type Real = fn([f64; 3]) -> f64;

/// A function of floats by name, and the width that the name's suffix gives them.
fn real_function(name: &str) -> Option<(Real, u32)> {
    let with_suffix = |suffix, width| Some((double_function(name.strip_suffix(suffix)?)?, width));
    with_suffix("", 64).or_else(|| with_suffix("f", 32)).or_else(|| with_suffix("l", 80))
}

fn double_function(name: &str) -> Option<Real> {
    Some(match name {
        "fabs" => |[x, ..]| x.abs(),
        "floor" => |[x, ..]| x.floor(),
        "ceil" => |[x, ..]| x.ceil(),
        "trunc" => |[x, ..]| x.trunc(),
        "round" => |[x, ..]| x.round(),
        "rint" | "nearbyint" => |[x, ..]| x.round_ties_even(),
        "sqrt" => |[x, ..]| x.sqrt(),
        "cbrt" => |[x, ..]| x.cbrt(),
        "exp" => |[x, ..]| x.exp(),
        "exp2" => |[x, ..]| x.exp2(),
        "log" => |[x, ..]| x.ln(),
        "log2" => |[x, ..]| x.log2(),
        "log10" => |[x, ..]| x.log10(),
        "sin" => |[x, ..]| x.sin(),
        "cos" => |[x, ..]| x.cos(),
        "tan" => |[x, ..]| x.tan(),
        "asin" => |[x, ..]| x.asin(),
        "acos" => |[x, ..]| x.acos(),
        "atan" => |[x, ..]| x.atan(),
        "sinh" => |[x, ..]| x.sinh(),
        "cosh" => |[x, ..]| x.cosh(),
        "tanh" => |[x, ..]| x.tanh(),
        "pow" => |[x, y, _]| x.powf(y),
        "fmod" => |[x, y, _]| x % y,
        "atan2" => |[x, y, _]| x.atan2(y),
        "hypot" => |[x, y, _]| x.hypot(y),
        "fmin" => |[x, y, _]| x.min(y),
        "fmax" => |[x, y, _]| x.max(y),
        "copysign" => |[x, y, _]| x.copysign(y),
        "fma" => |[x, y, z]| x.mul_add(y, z),
        _ => return None,
    })
}

fn apply_real(m: &mut Machine, a: &Arguments) -> Step {
    let (function, width) = real_function(a.symbol).expect("it was found by this name");
    let number = function([0, 1, 2].map(|position| m.float(a[position], width)));
    Ok(m.float_value(number, width, a.values))
}

fn to_integer(m: &mut Machine, value: Value, round: fn(f64) -> f64) -> Value {
    let number = round(m.float(value, 64));
    m.computed(number as i64 as u64, &[value])
}

fn absolute(m: &mut Machine, value: Value, width: u32) -> Value {
    let is_negative = m.symbols.compare(CompareOp::SLt, value, Value::ZERO, width);
    let negated = m.symbols.binary(BinOp::Sub, Value::ZERO, value, width);
    m.symbols.select(is_negative, negated, value, width)
}

fn swap_bytes(m: &mut Machine, value: Value, width: u32) -> Value {
    m.symbols.derive(value.bits.swap_bytes() >> (64 - width), [(value, width)], |terms, [term]| {
        let lowest = terms.extract(term, 0, 8);
        (1..width / 8).fold(lowest, |high, index| {
            let byte = terms.extract(term, 8 * index, 8);
            terms.concat(high, byte)
        })
    })
}

//! Reading numbers from text.

use super::ctype::{DIGIT, HEX_DIGIT};
use super::errno::ERANGE;
use crate::exec::input::Unknown;
use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::numeral::{Numeral, is_space};
use crate::exec::outcome::Stop;
use crate::exec::value::{Value, plain};

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "atoi" | "atol" | "atoll" => |m, a| integer(m, a[0], Value::ZERO, Value::of(10), true),
        "strtol" | "strtoll" | "strtoimax" => |m, a| integer(m, a[0], a[1], a[2], true),
        "strtoul" | "strtoull" | "strtoumax" => |m, a| integer(m, a[0], a[1], a[2], false),
        "atof" => |m, a| float(m, &Arguments { values: &[a[0]], ..*a }, 64),
        "strtod" => |m, a| float(m, a, 64),
        "strtof" => |m, a| float(m, a, 32),
        "strtold" => |m, a| float(m, a, 80),
        _ => return None,
    })
}

/// No numeral that matters is longer.
pub(super) const MAX_NUMERAL: usize = 400;

/// Whether reading a number could go past `byte`.
pub(super) fn may_continue(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || is_space(byte) || matches!(byte, b'+' | b'-' | b'.')
}

/// The bytes at `address`, up to and with the first that ends any number.
fn number_bytes(m: &mut Machine, address: Value) -> Step<Vec<Value>> {
    let start = m.fix(address);
    let mut bytes = vec![m.field(start, 0, 1)?];
    while bytes.len() < MAX_NUMERAL && may_continue(bytes[bytes.len() - 1].bits as u8) {
        let Some(byte) = m.try_byte(start + bytes.len() as u64) else { break };
        bytes.push(byte);
    }
    m.charge(bytes.len() as u64).map(|()| bytes)
}

fn integer(m: &mut Machine, text: Value, end: Value, base: Value, is_signed: bool) -> Step {
    let (bytes, base) = (number_bytes(m, text)?, m.fix(base) as u32);
    let (numeral, value) = read_integer(m, &bytes, base, is_signed);
    let last = m.field(text.bits, numeral.end as u64, 1)?;
    m.require_set(last);
    // An edited copy of the input would share its unknown with the original.
    if value.has_term() && m.rest_of_input(text.bits, bytes[0]).is_err() {
        m.approximate(Stop::Concretised);
    }
    if end.bits != 0 {
        decide_extent(m, &bytes, numeral.end, base);
        m.store(end, Value::of(text.bits + numeral.end as u64), 8)?;
    }
    let limits = if is_signed { i64::MIN.into()..=i64::MAX.into() } else { -i128::from(u64::MAX)..=u64::MAX.into() };
    if limits.contains(&numeral.exact()) { Ok(value) } else { m.fail(ERANGE, value) }
}

/// The integer at the start of `bytes`. If they are the input's own, it is an unknown in its own right.
pub(super) fn read_integer(m: &mut Machine, bytes: &[Value], base: u32, is_signed: bool) -> (Numeral, Value) {
    let numeral = Numeral::parse(&plain(bytes), base);
    let bits = if is_signed { numeral.as_signed() } else { numeral.as_unsigned() };
    if let Some(Unknown::Byte(source, offset)) = bytes.first().and_then(|&first| m.symbols.as_unknown(first))
        && m.input.numeral(source, offset, base) == numeral
        && numeral.as_signed() == bits
    {
        m.forget_errno();
        return (numeral, m.unknown(Unknown::Numeral { source, offset, base }));
    }
    (numeral, m.computed(bits, &bytes[..bytes.len().min(numeral.end + 1)]))
}

/// Forks on whether there is a number at all, for a caller that learns where it ends. Longer and shorter ones come
/// from solving for its value.
pub(super) fn decide_extent(m: &mut Machine, bytes: &[Value], end: usize, base: u32) {
    if bytes.iter().take(end + 1).all(|byte| byte.is_concrete()) {
        return;
    }
    m.approximate(Stop::Concretised);
    if let Some(&first) = bytes.iter().find(|byte| !is_space(byte.bits as u8)) {
        let digits = if base == 16 { HEX_DIGIT } else { DIGIT };
        let starts = if end == 0 { digits.to_vec() } else { [digits, &[(b'+', b'+'), (b'-', b'.')]].concat() };
        m.decide_among(first, &starts);
    }
}

fn float(m: &mut Machine, a: &Arguments, width: u32) -> Step {
    let bytes = number_bytes(m, a[0])?;
    let (number, end) = read_float(&plain(&bytes));
    m.field(a[0].bits, end as u64, 1)?;
    decide_extent(m, &bytes, end, 10);
    m.store_optional(a[1], Value::of(a[0].bits + end as u64), 8)?;
    Ok(m.float_value(number, width, &[]))
}

/// The number at the start of `text`, and how many bytes it takes.
pub(super) fn read_float(text: &[u8]) -> (f64, usize) {
    let start = text.iter().take_while(|&&byte| is_space(byte)).count();
    let digits = start + usize::from(matches!(text.get(start), Some(b'+' | b'-')));
    if let [b'0', b'x' | b'X', rest @ ..] = &text[digits..]
        && let Some((magnitude, length)) = read_hex_float(rest)
    {
        return (if text[start] == b'-' { -magnitude } else { magnitude }, digits + 2 + length);
    }
    let is_part = |byte: &&u8| byte.is_ascii_digit() || b"+-.eEinfatyINFATY".contains(byte);
    let longest = start + text[start..].iter().take_while(is_part).count();
    let parse = |end| Some((std::str::from_utf8(&text[start..end]).ok()?.parse().ok()?, end));
    (start + 1..=longest).rev().find_map(parse).unwrap_or((0.0, 0))
}

fn read_hex_float(text: &[u8]) -> Option<(f64, usize)> {
    let (mut number, mut fraction_digits, mut length) = (0.0, None::<i32>, 0);
    for &byte in text {
        match char::from(byte).to_digit(16) {
            Some(digit) => {
                (number, fraction_digits) = (16.0 * number + f64::from(digit), fraction_digits.map(|n| n + 1))
            }
            None if byte == b'.' && fraction_digits.is_none() => fraction_digits = Some(0),
            None => break,
        }
        length += 1;
    }
    let mut exponent = -4 * fraction_digits.unwrap_or(0);
    let has_digits = length > usize::from(fraction_digits.is_some());
    if let [b'p' | b'P', rest @ ..] = &text[length..]
        && let numeral @ Numeral { start: 0, end: 1.., .. } = Numeral::parse(rest, 10)
    {
        (exponent, length) = (exponent + numeral.exact().clamp(-9999, 9999) as i32, length + 1 + numeral.end);
    }
    has_digits.then(|| (number * 2f64.powi(exponent), length))
}

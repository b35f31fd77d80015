//! `str*`.

use super::ctype::to_lower;
use crate::exec::input::Unknown;
use crate::exec::machine::{Arguments, Builtin, Machine, Step, Text};
use crate::exec::outcome::Stop;
use crate::exec::value::Value;
use crate::ir::CompareOp;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "strlen" => |m, a| Ok(m.text(a[0])?.length),
        "strnlen" => |m, a| Ok(m.bounded_text(a[0], a[1])?.length),
        "strcpy" | "__strcpy_chk" => |m, a| copy(m, a[0], a[1], Value::MINUS_ONE).map(|_| a[0]),
        "stpcpy" => |m, a| copy(m, a[0], a[1], Value::MINUS_ONE),
        "strcat" | "__strcat_chk" => |m, a| concatenate(m, a, Value::MINUS_ONE),
        "strncat" | "__strncat_chk" => |m, a| concatenate(m, a, a[2]),
        "strncpy" | "__strncpy_chk" => |m, a| copy_padded(m, a).map(|_| a[0]),
        "stpncpy" => copy_padded,
        "strlcpy" => |m, a| {
            let text = m.text(a[1])?;
            m.write_truncated(a[0], &text, a[2]).map(|()| text.length)
        },
        "strdup" | "__strdup" => |m, a| m.text(a[0]).and_then(|text| m.duplicate(&text)),
        "strndup" | "__strndup" => |m, a| m.bounded_text(a[0], a[1]).and_then(|text| m.duplicate(&text)),

        "strcmp" | "strcoll" => |m, a| compare(m, a[0], a[1], Value::MINUS_ONE, Comparison::Text),
        "strncmp" => |m, a| compare(m, a[0], a[1], a[2], Comparison::Text),
        "strcasecmp" => |m, a| compare(m, a[0], a[1], Value::MINUS_ONE, Comparison::Caseless),
        "strncasecmp" => |m, a| compare(m, a[0], a[1], a[2], Comparison::Caseless),

        "strchr" | "index" => |m, a| Ok(find(m, a[0], a[1])?.unwrap_or(Value::ZERO)),
        "strchrnul" => |m, a| Ok(find(m, a[0], a[1])?.unwrap_or_else(|end| end)),
        "strrchr" | "rindex" => find_last,
        "strstr" => |m, a| find_text(m, a, Comparison::Text),
        "strcasestr" => |m, a| find_text(m, a, Comparison::Caseless),
        "strspn" => |m, a| Ok(Value::of(span(m, a[0], a[1], true)? - a[0].bits)),
        "strcspn" => |m, a| Ok(Value::of(span(m, a[0], a[1], false)? - a[0].bits)),
        "strpbrk" => |m, a| {
            let end = span(m, a[0], a[1], false)?;
            Ok(if is_end(m, end)? { Value::ZERO } else { Value::of(end) })
        },
        "strtok" => |m, a| {
            let start = if a[0].bits == 0 { Value::of(m.process.next_token) } else { a[0] };
            let token;
            (token, m.process.next_token) = next_token(m, start, a[1])?;
            Ok(token)
        },
        "strtok_r" => |m, a| {
            let start = if a[0].bits == 0 { m.load(a[2], 8)? } else { a[0] };
            let (token, rest) = next_token(m, start, a[1])?;
            m.store(a[2], Value::of(rest), 8).map(|()| token)
        },
        "strsep" => |m, a| {
            let start = m.load(a[0], 8)?;
            if start.bits != 0 {
                let rest = cut(m, start, a[1])?.unwrap_or(0);
                m.store(a[0], Value::of(rest), 8)?;
            }
            Ok(start)
        },
        "basename" | "__xpg_basename" => |m, a| {
            let slash = find_last(m, &Arguments { values: &[a[0], Value::of(b'/'.into())], ..*a })?;
            Ok(if slash.bits == 0 { a[0] } else { Value::of(slash.bits + 1) })
        },
        _ => return None,
    })
}

impl Machine<'_> {
    /// Writes as much of `text` as fits in `room` bytes with a terminator.
    pub(super) fn write_truncated(&mut self, address: Value, text: &Text, room: Value) -> Step<()> {
        if self.decide_that(text.length, CompareOp::ULt, room, 64) {
            return self.write_text(address, text);
        }
        let Some(kept) = room.bits.checked_sub(1) else {
            self.fix(room);
            return Ok(());
        };
        self.write_bytes(address, &[&text.bytes[..kept as usize], &[Value::ZERO]].concat(), room)
    }
}

/// Gives the address of the copy's terminator.
fn copy(m: &mut Machine, to: Value, from: Value, limit: Value) -> Step {
    let text = m.bounded_text(from, limit)?;
    m.write_text(to, &text)?;
    Ok(m.symbols.add(to, text.length))
}

fn concatenate(m: &mut Machine, a: &Arguments, limit: Value) -> Step {
    let length = m.text(a[0])?.length;
    let end = m.symbols.add(a[0], length);
    copy(m, end, a[1], limit).map(|_| a[0])
}

fn copy_padded(m: &mut Machine, a: &Arguments) -> Step {
    let text = m.bounded_text(a[1], a[2])?;
    m.set_bytes(a[0], Value::ZERO, a[2])?;
    if text.length.bits < a[2].bits { m.write_text(a[0], &text) } else { m.write_bytes(a[0], &text.bytes, a[2]) }?;
    Ok(m.symbols.add(a[0], text.length))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    Bytes,
    Text,
    Caseless,
}

/// The most pairs of bytes that one comparison follows.
const MAX_COMPARED: usize = 40;

/// -1, 0 or 1, as ASan's versions give. It is one term, so that the program's test of it is a single branch.
pub(super) fn compare(m: &mut Machine, left: Value, right: Value, limit: Value, how: Comparison) -> Step {
    let (starts, limit) = ([m.fix(left), m.fix(right)], m.fix(limit));
    let (mut pairs, mut outcome, mut last) = (Vec::new(), None, [Value::ZERO; 2]);
    let mut tail = Value::ZERO;
    for offset in 0..limit {
        m.charge(2)?;
        // Once this run's outcome is settled, later bytes matter only to other runs, and must not fault.
        for (byte, start) in last.iter_mut().zip(starts) {
            *byte = if outcome.is_none() { m.field(start, offset, 1)? } else { byte_after(m, *byte, start + offset) };
        }
        if outcome.is_none() {
            last.into_iter().for_each(|byte| m.require_set(byte));
        }
        let [a, b] = if how == Comparison::Caseless { last.map(|byte| to_lower(m, byte, 8)) } else { last };
        let ends = |byte: Value| how != Comparison::Bytes && byte.bits == 0;
        let order = Value::of(a.bits.cmp(&b.bits) as i64 as u32 as u64);
        if a.bits != b.bits || ends(a) {
            outcome.get_or_insert(order);
        }
        if a.is_concrete() && b.is_concrete() {
            tail = order;
        } else if pairs.len() < MAX_COMPARED {
            pairs.push((a, b));
        }
        let both_vary = !a.is_concrete() && !b.is_concrete() && how != Comparison::Bytes;
        if both_vary || pairs.len() == MAX_COMPARED {
            m.approximate(Stop::Concretised);
        }
        let gives_up = outcome.is_some() && (pairs.len() == MAX_COMPARED || both_vary && ends(a) && ends(b));
        if tail.bits != 0 || [a, b].iter().any(|&byte| byte.is_concrete() && ends(byte)) || gives_up {
            break;
        }
    }
    let outcome = outcome.unwrap_or(Value::ZERO);
    let symbols = &mut m.symbols;
    let (mut is_equal, mut is_less) = (Value::of((tail.bits == 0).into()), Value::of((tail.bits > 1).into()));
    for &(a, b) in pairs.iter().rev() {
        let (same, less) = (symbols.compare(CompareOp::Eq, a, b, 8), symbols.compare(CompareOp::ULt, a, b, 8));
        (is_equal, is_less) = (symbols.and(same, is_equal), symbols.select(same, is_less, less, 1));
    }
    let sign = symbols.select(is_less, Value::of(u32::MAX.into()), Value::of(1), 32);
    let result = symbols.select(is_equal, Value::ZERO, sign, 32);
    Ok(if result.bits == outcome.bits { result } else { m.opaque(outcome.bits) })
}

/// The byte at `address`. Past the end of an input's text, it is the byte that a longer text would have.
fn byte_after(m: &mut Machine, previous: Value, address: u64) -> Value {
    match m.text_position(previous) {
        Some((source, offset)) if previous.bits == 0 => m.unknown(Unknown::Byte(source, offset + 1)),
        _ => m.try_byte(address).unwrap_or_else(|| m.opaque(0)),
    }
}

fn is_end(m: &mut Machine, address: u64) -> Step<bool> {
    let byte = m.field(address, 0, 1)?;
    Ok(m.decide_that(byte, CompareOp::Eq, Value::ZERO, 8))
}

/// Where `wanted` first is, or else where the string ends.
fn find(m: &mut Machine, text: Value, wanted: Value) -> Step<Result<Value, Value>> {
    let (mut at, wanted) = (m.fix(text), m.symbols.resize(wanted, 8));
    loop {
        m.charge(2)?;
        let byte = m.field(at, 0, 1)?;
        if m.decide_that(byte, CompareOp::Eq, wanted, 8) {
            return Ok(Ok(Value::of(at)));
        }
        if is_end(m, at)? {
            return Ok(Err(Value::of(at)));
        }
        at += 1;
    }
}

fn find_last(m: &mut Machine, a: &Arguments) -> Step {
    let (mut last, mut from) = (Value::ZERO, a[0]);
    while let Ok(found) = find(m, from, a[1])? {
        (last, from) = (found, Value::of(found.bits + 1));
        if is_end(m, found.bits)? {
            break;
        }
    }
    Ok(last)
}

fn find_text(m: &mut Machine, a: &Arguments, how: Comparison) -> Step {
    let (mut at, length) = (m.fix(a[0]), m.text(a[1])?.length);
    loop {
        let order = compare(m, Value::of(at), a[1], length, how)?;
        if m.decide_that(order, CompareOp::Eq, Value::ZERO, 32) {
            return Ok(Value::of(at));
        }
        if is_end(m, at)? {
            return Ok(Value::ZERO);
        }
        at += 1;
    }
}

/// The address after the leading bytes of `text` that are in `set`, or those that are not.
fn span(m: &mut Machine, text: Value, set: Value, are_inside: bool) -> Step<u64> {
    let set: Vec<(u8, u8)> = m.fixed_text(set)?.into_iter().map(|byte| (byte, byte)).collect();
    let mut at = m.fix(text);
    loop {
        m.charge(2)?;
        let byte = m.field(at, 0, 1)?;
        m.require_set(byte);
        if m.decide_among(byte, &set) != are_inside || is_end(m, at)? {
            return Ok(at);
        }
        at += 1;
    }
}

/// Ends `text` at its first delimiter, and gives what follows that.
fn cut(m: &mut Machine, text: Value, delimiters: Value) -> Step<Option<u64>> {
    let end = span(m, text, delimiters, false)?;
    if is_end(m, end)? { Ok(None) } else { m.set_field(end, 0, Value::ZERO, 1).map(|()| Some(end + 1)) }
}

/// A token or null, and where the search for the next starts.
fn next_token(m: &mut Machine, text: Value, delimiters: Value) -> Step<(Value, u64)> {
    let start = span(m, text, delimiters, true)?;
    if is_end(m, start)? {
        return Ok((Value::ZERO, start));
    }
    let end = span(m, Value::of(start), delimiters, false)?;
    Ok((Value::of(start), cut(m, Value::of(end), delimiters)?.unwrap_or(end)))
}

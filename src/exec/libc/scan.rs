//! The `scanf` family.

use super::ctype::SPACE;
use super::format::{Amount, Directive, take_while};
use super::numbers::{MAX_NUMERAL, decide_extent, may_continue, read_float, read_integer};
use crate::exec::input::Unknown;
use crate::exec::machine::{Builtin, Machine, Step, Text};
use crate::exec::numeral::is_space;
use crate::exec::path::{Change, Way};
use crate::exec::value::{Value, plain};
use crate::ir::CompareOp;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "sscanf" => |m, a| scan(m, Origin::Text(a[0]), a[1], a.from(2)),
        "fscanf" => |m, a| scan(m, Origin::Stream(a[0]), a[1], a.from(2)),
        "scanf" => |m, a| scan(m, Origin::Stream(m.process.standard_stream(0)), a[0], a.from(1)),
        "vsscanf" => |m, a| m.variadic_arguments(a[2]).and_then(|v| scan(m, Origin::Text(a[0]), a[1], &v)),
        "vfscanf" => |m, a| m.variadic_arguments(a[2]).and_then(|v| scan(m, Origin::Stream(a[0]), a[1], &v)),
        _ => return None,
    })
}

const ROW_OF_ONES: &[u8] = b"1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 ";

#[derive(Clone, Copy)]
enum Origin {
    Text(Value),
    Stream(Value),
}

struct Scanner {
    origin: Origin,
    consumed: u64,
    has_run_out: bool,
}

impl Machine<'_> {
    pub(in crate::exec) fn scan_stream(&mut self, file: Value, format: &[u8], targets: &[Value]) -> Step {
        follow_format(self, Origin::Stream(file), format, targets)
    }
}

fn scan(m: &mut Machine, origin: Origin, format: Value, targets: &[Value]) -> Step {
    m.fixed_text(format).and_then(|format| follow_format(m, origin, &format, targets))
}

fn follow_format(m: &mut Machine, origin: Origin, format: &[u8], targets: &[Value]) -> Step {
    let (mut rest, mut targets, mut assigned) = (format, targets.iter().copied(), 0);
    let mut scanner = Scanner { origin, consumed: 0, has_run_out: false };
    while let Some(&letter) = rest.split_off_first() {
        let matched = if is_space(letter) {
            scanner.skip_space(m).map(|()| true)?
        } else if letter != b'%' {
            !scanner.take(m, &[(letter, letter)], true, 1)?.is_empty()
        } else {
            let directive = Directive::parse(&mut rest, b"*'");
            let target = if directive.has(b'*') || directive.conversion == b'%' { None } else { targets.next() };
            let matched = scanner.convert(m, &directive, &mut rest, target)?;
            m.record.stage += 1;
            assigned += u64::from(matched && target.is_some() && directive.conversion != b'n');
            matched
        };
        if !matched {
            return Ok(if assigned == 0 && scanner.has_run_out { Value::MINUS_ONE } else { Value::of(assigned) });
        }
    }
    Ok(Value::of(assigned))
}

impl Scanner {
    /// Whether the input had what the directive wants.
    fn convert(
        &mut self,
        m: &mut Machine,
        directive: &Directive,
        rest: &mut &[u8],
        target: Option<Value>,
    ) -> Step<bool> {
        let width = if let Some(Amount::Given(width)) = directive.width { Some(width) } else { None };
        if !matches!(directive.conversion, b'c' | b'[' | b'n') {
            self.skip_space(m)?;
        }
        let bytes = match directive.conversion {
            b'%' => self.take(m, &[(b'%', b'%')], true, 1)?,
            b'c' => self.take(m, &[], false, width.unwrap_or(1))?,
            b's' => self.take(m, SPACE, false, width.unwrap_or(usize::MAX))?,
            b'[' => {
                let (set, is_wanted) = scan_set(rest);
                self.take(m, &set, is_wanted, width.unwrap_or(usize::MAX))?
            }
            _ => {
                let wanted = 1 + rest.iter().filter(|&&letter| letter == b'%').count();
                let Some((value, size)) = self.number(m, directive, width.unwrap_or(MAX_NUMERAL), wanted)? else {
                    return Ok(false);
                };
                return target.map_or(Ok(()), |target| m.store(target, value, size)).map(|()| true);
            }
        };
        let matched = !bytes.is_empty();
        match target.filter(|_| matched) {
            Some(target) if directive.conversion == b'c' => {
                m.write_bytes(target, &bytes, Value::of(bytes.len() as u64))?
            }
            Some(target) => m.write_text(target, &Text::of(bytes))?,
            None => {}
        }
        Ok(matched)
    }

    /// A number, and its size in bytes. The format has `wanted` directives left, with this one.
    fn number(
        &mut self,
        m: &mut Machine,
        directive: &Directive,
        width: usize,
        wanted: usize,
    ) -> Step<Option<(Value, u32)>> {
        let size = directive.size.unwrap_or(4);
        if directive.conversion == b'n' {
            return Ok(Some((Value::of(self.consumed), size)));
        }
        let (mut bytes, had_run_out) = (Vec::<Value>::new(), self.has_run_out);
        while bytes.len() < width
            && bytes.last().is_none_or(|last| may_continue(last.bits as u8) && !is_space(last.bits as u8))
            && let Some(byte) = self.next(m)?
        {
            bytes.push(byte);
        }
        self.has_run_out = had_run_out || bytes.is_empty();
        let base = match directive.conversion {
            b'd' | b'u' => Some(10),
            b'i' => Some(0),
            b'o' => Some(8),
            b'x' | b'X' | b'p' => Some(16),
            _ => None,
        };
        let (value, end) = if let Some(base) = base {
            let (numeral, value) = read_integer(m, &bytes, base, matches!(directive.conversion, b'd' | b'i'));
            (value, numeral.end)
        } else {
            let (number, end) = read_float(&plain(&bytes));
            (m.float_value(number, 8 * size, &[]), end)
        };
        decide_extent(m, &bytes, end, base.unwrap_or(10));
        // Formats often want a row of numbers, which would take several runs each to find.
        if let Some(Unknown::Byte(source, offset)) = bytes.first().and_then(|&first| m.symbols.as_unknown(first))
            && end == 0
            && wanted > 1
        {
            let row = &ROW_OF_ONES[..ROW_OF_ONES.len().min(2 * wanted)];
            m.fork(Change::Insert { source, offset, bytes: [b" ", row] }, Way::Longer);
        }
        for &byte in bytes[end..].iter().rev() {
            self.give_back(m, byte)?;
        }
        Ok((end > 0).then_some((value, if base.is_some() { size.min(8) } else { size })))
    }

    fn skip_space(&mut self, m: &mut Machine) -> Step<()> {
        self.take(m, SPACE, true, usize::MAX).map(drop)
    }

    /// Up to `limit` bytes that are all in `set`, or all outside it.
    fn take(&mut self, m: &mut Machine, set: &[(u8, u8)], are_inside: bool, limit: usize) -> Step<Vec<Value>> {
        let mut bytes = Vec::new();
        while bytes.len() < limit
            && let Some(byte) = self.next(m)?
        {
            if m.decide_among(byte, set) != are_inside {
                self.give_back(m, byte)?;
                break;
            }
            bytes.push(byte);
        }
        Ok(bytes)
    }

    fn next(&mut self, m: &mut Machine) -> Step<Option<Value>> {
        m.charge(4)?;
        let byte = match self.origin {
            Origin::Stream(file) => m.next_byte(file)?,
            Origin::Text(start) => {
                let start = m.fix(start);
                Some(m.field(start, self.consumed, 1)?)
                    .filter(|&byte| m.decide_that(byte, CompareOp::Ne, Value::ZERO, 8))
            }
        };
        self.consumed += u64::from(byte.is_some());
        self.has_run_out |= byte.is_none();
        Ok(byte)
    }

    fn give_back(&mut self, m: &mut Machine, byte: Value) -> Step<()> {
        self.consumed -= 1;
        if let Origin::Stream(file) = self.origin {
            m.give_back(file, byte)?;
        }
        Ok(())
    }
}

/// Takes what follows `%[` off `rest`: its ranges, and whether they are the bytes wanted or those refused.
fn scan_set(rest: &mut &[u8]) -> (Vec<(u8, u8)>, bool) {
    let is_negated = rest.first() == Some(&b'^');
    *rest = &rest[usize::from(is_negated)..];
    let mut letters: Vec<u8> = rest.split_off_first().into_iter().copied().collect();
    letters.extend(take_while(rest, |byte| byte != b']'));
    rest.split_off_first();
    let (mut ranges, mut letters) = (Vec::new(), &letters[..]);
    loop {
        match *letters {
            [low, b'-', high, ..] if low <= high => ranges.push((low, high)),
            [only, ..] => ranges.push((only, only)),
            [] => return (ranges, !is_negated),
        }
        letters = &letters[if matches!(*letters, [low, b'-', high, ..] if low <= high) { 3 } else { 1 }..];
    }
}

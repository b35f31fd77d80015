//! The `printf` family.

use super::format::{Amount, Directive, MAX_WIDTH, take_while};
use crate::exec::machine::{Builtin, Machine, Step, Text};
use crate::exec::value::Value;
use crate::finding::Kind;
use crate::smt::{mask, signed};

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "printf" => |m, a| to_stream(m, m.process.standard_stream(1), a[0], a.from(1)),
        "__printf_chk" => |m, a| to_stream(m, m.process.standard_stream(1), a[1], a.from(2)),
        "fprintf" => |m, a| to_stream(m, a[0], a[1], a.from(2)),
        "__fprintf_chk" => |m, a| to_stream(m, a[0], a[2], a.from(3)),
        "sprintf" => |m, a| to_buffer(m, a[0], Value::MINUS_ONE, a[1], a.from(2)),
        "snprintf" => |m, a| to_buffer(m, a[0], a[1], a[2], a.from(3)),
        "asprintf" => |m, a| to_heap(m, a[0], a[1], a.from(2)),
        "dprintf" => |m, a| {
            let text = render(m, a[1], a.from(2), true)?;
            m.write_descriptor(a[0].bits as u32, &text.bytes, text.length).map(|_| m.unless_failing(text.length))
        },
        "vprintf" => {
            |m, a| m.variadic_arguments(a[1]).and_then(|v| to_stream(m, m.process.standard_stream(1), a[0], &v))
        }
        "vfprintf" => |m, a| m.variadic_arguments(a[2]).and_then(|v| to_stream(m, a[0], a[1], &v)),
        "vsprintf" => |m, a| m.variadic_arguments(a[2]).and_then(|v| to_buffer(m, a[0], Value::MINUS_ONE, a[1], &v)),
        "vsnprintf" => |m, a| m.variadic_arguments(a[3]).and_then(|v| to_buffer(m, a[0], a[1], a[2], &v)),
        "vasprintf" => |m, a| m.variadic_arguments(a[2]).and_then(|v| to_heap(m, a[0], a[1], &v)),
        "syslog" => |m, a| render(m, a[1], a.from(2), false).map(|_| Value::ZERO),
        "warn" | "warnx" => |m, a| complain(m, a[0], a.from(1)),
        "err" | "errx" => |m, a| complain(m, a[1], a.from(2)).and_then(|_| Err(m.exit(a[0]))),
        "error" => |m, a| {
            complain(m, a[2], a.from(3)).and_then(|_| if m.fix(a[0]) == 0 { Ok(a[0]) } else { Err(m.exit(a[0])) })
        },
        _ => return None,
    })
}

impl Machine<'_> {
    /// The text that `format` makes of `values`. Unless the program `reads_it_back`, it adds nothing to the path.
    pub(in crate::exec) fn render(&mut self, format: &Text, values: &[Value], reads_it_back: bool) -> Step<Text> {
        let letters = self.fix_text(format);
        let (mut rest, mut values, mut text) = (&letters[..], values.iter().copied(), Text::literal(b""));
        while !rest.is_empty() {
            let start = letters.len() - rest.len();
            let length = take_while(&mut rest, |byte| byte != b'%').len();
            self.append(&mut text, &Text::of(format.bytes[start..start + length].to_vec()));
            if rest.split_off_first().is_some() {
                let directive = Directive::parse(&mut rest, b"-+ #0'");
                let field =
                    Field::read(self, &directive, &mut values).render(self, &directive, text.length, reads_it_back)?;
                self.charge(20 + field.bytes.len() as u64)?;
                self.append(&mut text, &field);
            }
        }
        Ok(text)
    }

    /// At most `limit` bytes of a string that only goes to output, so that where it ends is no branch of the path.
    pub(in crate::exec) fn printed_text(&mut self, address: Value, limit: u64) -> Step<Text> {
        if self.is_sink(Kind::OutOfBounds) {
            return self.bounded_text(address, Value::of(limit));
        }
        let (start, mut bytes) = (self.fix(address), Vec::new());
        while (bytes.len() as u64) < limit {
            // Another run could have ended the string in time.
            let byte = self
                .field(start, bytes.len() as u64, 1)
                .inspect_err(|_| _ = self.fix_text(&Text::of(bytes.clone())))?;
            self.require_set(byte);
            if byte.bits == 0 {
                break;
            }
            bytes.push(byte);
        }
        self.charge(bytes.len() as u64)?;
        let length = self.computed(bytes.len() as u64, &bytes);
        let mut text = Text::of(bytes);
        text.length = length;
        Ok(text)
    }
}

fn to_stream(m: &mut Machine, file: Value, format: Value, values: &[Value]) -> Step {
    let text = render(m, format, values, false)?;
    m.put(file, &text, text.length)
}

fn to_buffer(m: &mut Machine, buffer: Value, room: Value, format: Value, values: &[Value]) -> Step {
    let text = render(m, format, values, true)?;
    if room.bits == u64::MAX { m.write_text(buffer, &text) } else { m.write_truncated(buffer, &text, room) }?;
    Ok(text.length)
}

fn to_heap(m: &mut Machine, result: Value, format: Value, values: &[Value]) -> Step {
    let text = render(m, format, values, true)?;
    let block = m.duplicate(&text)?;
    m.fix(text.length);
    m.store(result, block, 8).map(|()| text.length)
}

fn complain(m: &mut Machine, format: Value, values: &[Value]) -> Step {
    if format.bits == 0 { Ok(Value::ZERO) } else { render(m, format, values, false).map(|_| Value::ZERO) }
}

fn render(m: &mut Machine, format: Value, values: &[Value], reads_it_back: bool) -> Step<Text> {
    m.text(format).and_then(|format| m.render(&format, values, reads_it_back))
}

/// A directive's arguments.
struct Field {
    /// Negative to align left.
    width: i64,
    precision: Option<usize>,
    /// Whether the input has a say in those two.
    varies: bool,
    value: Value,
}

impl Field {
    fn read(m: &mut Machine, directive: &Directive, values: &mut impl Iterator<Item = Value>) -> Field {
        let (missing, mut varies) = (m.opaque(0), false);
        let mut amount = |amount| match amount {
            Amount::Given(number) => number as i64,
            Amount::Argument => {
                let value = values.next().unwrap_or(missing);
                varies |= !value.is_concrete();
                signed(value.bits, 32)
            }
        };
        let width = directive.width.map_or(0, &mut amount);
        let precision = directive.precision.and_then(|precision| usize::try_from(amount(precision)).ok());
        let value =
            if matches!(directive.conversion, b'%' | b'm') { Value::ZERO } else { values.next().unwrap_or(missing) };
        Field { width: if directive.has(b'-') { -width.abs() } else { width }, precision, varies, value }
    }

    fn render(self, m: &mut Machine, directive: &Directive, written: Value, reads_it_back: bool) -> Step<Text> {
        let (value, width) = (self.value, 8 * directive.size.unwrap_or(4).min(8));
        let digits = self.precision.map(|precision| precision.min(MAX_WIDTH));
        let mut text = match directive.conversion {
            b'%' => return Ok(Text::literal(b"%")),
            b'n' => return m.store(value, written, width / 8).map(|()| Text::literal(b"")),
            b'c' => Text::of(vec![m.symbols.resize(value, 8)]),
            b's' if value.bits == 0 => Text::literal(b"(null)"),
            b's' => {
                let limit = self.precision.map_or(u64::MAX, |precision| precision as u64);
                let limit = if self.varies { m.fix(m.opaque(limit)) } else { limit };
                if reads_it_back { m.bounded_text(value, Value::of(limit)) } else { m.printed_text(value, limit) }?
            }
            b'd' | b'i' => self.number(m, directive, directive.integer(signed(value.bits, width).into(), digits)),
            b'u' | b'o' | b'x' | b'X' => {
                self.number(m, directive, directive.integer((value.bits & mask(width)).into(), digits))
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' => {
                let number = m.float(value, if value.is_wide { 80 } else { 64 });
                self.number(m, directive, directive.float(number, digits))
            }
            b'p' if value.bits == 0 => Text::literal(b"(nil)"),
            _ => Field { value: m.opaque(0), ..self }.number(m, directive, ("0x", format!("{:x}", value.bits))),
        };
        let padding = (self.width.unsigned_abs() as usize).min(MAX_WIDTH).saturating_sub(text.bytes.len());
        if padding > 0 || self.varies {
            let spaces = vec![Value::of(b' '.into()); padding];
            let is_fixed = text.length.is_concrete() && !self.varies;
            text = Text::of(if self.width < 0 { [text.bytes, spaces] } else { [spaces, text.bytes] }.concat());
            text.length = if is_fixed { text.length } else { m.opaque(text.length.bits) };
        }
        Ok(text)
    }

    fn number(&self, m: &mut Machine, directive: &Directive, (prefix, digits): (&str, String)) -> Text {
        let is_float = b"fFeEgG".contains(&directive.conversion);
        let pads = directive.has(b'0') && self.width > 0 && (is_float || self.precision.is_none());
        let room = if pads { (self.width as usize).min(MAX_WIDTH).saturating_sub(prefix.len()) } else { 0 };
        let spelled = format!("{prefix}{digits:0>room$}");
        let mut text = Text::of(spelled.bytes().map(|byte| m.computed(byte.into(), &[self.value])).collect());
        text.length = m.computed(text.length.bits, &[self.value]);
        text
    }
}

//! Output to an `std::ostream`.

use super::streams::{BAD, FLAGS, PRECISION, WIDTH};
use super::string::string_contents;
use crate::exec::machine::{Arguments, Builtin, Machine, Step, Text};
use crate::exec::value::Value;

pub(super) fn builtin(symbol: &str) -> Option<Builtin> {
    let is_inserter = symbol.starts_with("_ZStlsI") && symbol.contains("basic_ostream");
    Some(match symbol {
        "_ZNSolsEPFRSoS_E" => |m, a| m.call_pointer(a[1], &[a[0]]),
        "_ZNSolsEPFRSt8ios_baseS0_E" => |m, a| {
            let base = m.iostream(a[0], a)?.base;
            m.call_pointer(a[1], &[Value::of(base)]).map(|_| a[0])
        },
        "_ZNSo5flushEv" => |m, a| write(m, a, Text::literal(b"")),
        "_ZNSo3putEc" => character,
        "_ZNSo5writeEPKcl" => counted,
        _ if symbol.starts_with("_ZSt16__ostream_insertIc") => counted,
        _ if symbol.starts_with("_ZSt4endlIc") => |m, a| write(m, a, Text::literal(b"\n")),
        _ if symbol.starts_with("_ZSt5flushIc") => |m, a| write(m, a, Text::literal(b"")),
        _ if symbol.strip_prefix("_ZNSolsE").is_some_and(|ty| ty.len() == 1 || ty == "PKv") => number,
        _ if !is_inserter => return None,
        _ if symbol.contains("12basic_string") => {
            |m, a| string_contents(m, a[1].bits).and_then(|text| write(m, a, text))
        }
        _ if symbol.ends_with("_PKc") => |m, a| match a[1].bits {
            0 => m.iostream(a[0], a).map(|it| *it).and_then(|stream| m.add_stream_state(stream, BAD)).map(|()| a[0]),
            _ => m.printed_text(a[1], u64::MAX).and_then(|text| write(m, a, Text::of(text.bytes))),
        },
        _ if symbol.ends_with("St5_Setw") => |m, a| set(m, a, WIDTH),
        _ if symbol.ends_with("St13_Setprecision") => |m, a| set(m, a, PRECISION),
        _ if symbol.ends_with("_c") || symbol.ends_with("_h") => character,
        // Other manipulators change only how the text looks.
        _ if symbol.contains("_Set") => |m, a| m.iostream(a[0], a).map(|_| a[0]),
        _ => return None,
    })
}

fn set(m: &mut Machine, a: &Arguments, field: u64) -> Step {
    let base = m.iostream(a[0], a)?.base;
    m.set_field(base, field, a[1], 8).map(|()| a[0])
}

fn character(m: &mut Machine, a: &Arguments) -> Step {
    let byte = m.symbols.resize(a[1], 8);
    write(m, a, Text::of(vec![byte]))
}

fn counted(m: &mut Machine, a: &Arguments) -> Step {
    m.read_bytes(a[1], a[2]).and_then(|bytes| write(m, a, Text::of(bytes)))
}

fn number(m: &mut Machine, a: &Arguments) -> Step {
    const WORDS: u64 = 0x1;
    const FIXED: u64 = 0x4;
    const HEXADECIMAL: u64 = 0x8;
    let base = m.iostream(a[0], a)?.base;
    let (flags, precision, bits) = (m.field(base, FLAGS, 4)?.bits, m.field(base, PRECISION, 8)?, a[1].bits);
    let (format, values): (&[u8], _) = match a.symbol.as_bytes()[a.symbol.len() - 1] {
        b'b' if flags & WORDS != 0 => (if bits == 0 { b"false" } else { b"true" }, vec![]),
        letter @ (b'f' | b'd' | b'e') => {
            let real = m.float(
                a[1],
                if letter == b'f' {
                    32
                } else if letter == b'd' {
                    64
                } else {
                    80
                },
            );
            (if flags & FIXED != 0 { b"%.*f" } else { b"%.*g" }, vec![precision, Value::of(real.to_bits())])
        }
        letter => {
            let format: &[u8] = match letter {
                b'v' => b"%p",
                _ if flags & HEXADECIMAL != 0 => b"%lx",
                b's' => b"%hd",
                b'i' => b"%d",
                b'l' | b'x' => b"%ld",
                _ => b"%lu",
            };
            (format, vec![a[1]])
        }
    };
    m.render(&Text::literal(format), &values, false).and_then(|text| write(m, a, text))
}

fn write(m: &mut Machine, a: &Arguments, text: Text) -> Step {
    const MAX_WIDTH: u64 = 1 << 12;
    let stream = *m.iostream(a[0], a)?;
    if stream.file.bits == 0 || m.stream_state(stream)? != 0 {
        return m.add_stream_state(stream, BAD).map(|()| a[0]);
    }
    let padding = m.field(stream.base, WIDTH, 8)?.bits.min(MAX_WIDTH).saturating_sub(text.length.bits);
    m.set_field(stream.base, WIDTH, Value::ZERO, 8)?;
    m.put(stream.file, &Text::of([Value::bytes(&b" ".repeat(padding as usize)), text.bytes].concat()), a[0])
        .map(|_| a[0])
}

//! Input from an `std::istream`.

use super::streams::{AT_END, FAILED, Stream};
use super::string::assign_string;
use crate::exec::machine::{Arguments, Builtin, Machine, Step, Text};
use crate::exec::memory::Storage;
use crate::exec::value::Value;

pub(super) fn builtin(symbol: &str) -> Option<Builtin> {
    Some(match symbol {
        "_ZNSi3getEv" => |m, a| character(m, a, AT_END | FAILED),
        "_ZNSi4peekEv" => |m, a| {
            let (next, file) = (character(m, a, AT_END)?, m.iostream(a[0], a)?.file);
            if next.bits == u64::MAX { Ok(next) } else { m.give_back(file, next).map(|()| next) }
        },
        "_ZNSi3getERc" => |m, a| read(m, a, Value::of(1)),
        "_ZNSi4readEPcl" => |m, a| read(m, a, a[2]),
        "_ZNKSi6gcountEv" => |m, a| Ok(m.iostream(a[0], a)?.last_count),
        _ if symbol.starts_with("_ZSt7getlineIc") => get_line,
        _ if symbol.starts_with("_ZStrsIc") && symbol.contains("12basic_string") => word,
        _ if symbol.starts_with("_ZStrsIc") && symbol.ends_with("RS3_") => {
            |m, a| extract(m, a, b" %c", a[1]).map(|_| a[0])
        }
        _ if number_format(symbol).is_some() => {
            |m, a| extract(m, a, number_format(a.symbol).expect("it was found by it"), a[1]).map(|_| a[0])
        }
        _ => return None,
    })
}

fn number_format(symbol: &str) -> Option<&'static [u8]> {
    Some(match symbol.strip_prefix("_ZNSirsER")? {
        "s" | "t" => b"%hd",
        "i" | "j" => b"%d",
        "l" | "m" | "x" | "y" => b"%ld",
        "f" => b"%f",
        "d" => b"%lf",
        _ => return None,
    })
}

/// The stream, if it is fit to be read. Otherwise it has failed.
fn ready(m: &mut Machine, a: &Arguments) -> Step<Option<Stream>> {
    let stream = *m.iostream(a[0], a)?;
    if stream.file.bits != 0 && m.stream_state(stream)? == 0 {
        return Ok(Some(stream));
    }
    m.add_stream_state(stream, FAILED).map(|()| None)
}

/// The next byte, or else `EOF` and the bits `at_end` in the state.
fn character(m: &mut Machine, a: &Arguments, at_end: u64) -> Step {
    let Some(stream) = ready(m, a)? else { return Ok(Value::MINUS_ONE) };
    match m.next_byte(stream.file)? {
        Some(byte) => Ok(m.symbols.resize(byte, 32)),
        None => m.add_stream_state(stream, at_end).map(|()| Value::MINUS_ONE),
    }
}

fn read(m: &mut Machine, a: &Arguments, count: Value) -> Step {
    m.iostream(a[0], a)?.last_count = Value::ZERO;
    let Some(stream) = ready(m, a)? else { return Ok(a[0]) };
    let (bytes, got) = m.take(stream.file, count)?;
    m.iostream(a[0], a)?.last_count = got;
    m.write_bytes(a[1], &bytes, got)?;
    m.add_stream_state(stream, if got.bits < count.bits { AT_END | FAILED } else { 0 }).map(|()| a[0])
}

fn get_line(m: &mut Machine, a: &Arguments) -> Step {
    let Some(stream) = ready(m, a)? else { return Ok(a[0]) };
    let delimiter = a.values.get(2).copied().unwrap_or(Value::of(b'\n'.into()));
    let mut line = m.read_line(stream.file, delimiter, usize::MAX)?;
    let state = match line.pop_if(|last| last.bits == delimiter.bits) {
        Some(_) => 0,
        None if line.is_empty() => AT_END | FAILED,
        None => AT_END,
    };
    assign_string(m, a[1].bits, &Text::of(line))?;
    m.add_stream_state(stream, state).map(|()| a[0])
}

fn word(m: &mut Machine, a: &Arguments) -> Step {
    const ROOM: u64 = 4096;
    let buffer = Value::of(m.memory.allocate(ROOM, Storage::Stack));
    if extract(m, a, b"%4095s", buffer)? {
        m.text(buffer).and_then(|text| assign_string(m, a[1].bits, &text))?;
    }
    m.memory.release_stack(buffer.bits);
    Ok(a[0])
}

/// Whether `format` could be read into `target`.
fn extract(m: &mut Machine, a: &Arguments, format: &[u8], target: Value) -> Step<bool> {
    let Some(stream) = ready(m, a)? else { return Ok(false) };
    let is_read = m.scan_stream(stream.file, format, &[target])?.bits == 1;
    let at_end = if m.is_at_end(stream.file)? { AT_END } else { 0 };
    m.add_stream_state(stream, if is_read { at_end } else { at_end | FAILED }).map(|()| is_read)
}

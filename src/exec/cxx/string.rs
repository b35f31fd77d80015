//! The layout of `std::string`, for the library functions that take or make one. Its own methods have bodies.

use crate::exec::machine::{Machine, Step, Text};
use crate::exec::value::Value;
use crate::library::Family;

const LENGTH: u64 = 8;
/// Either the characters of a short string, or the capacity of a long one.
const BUFFER: u64 = 16;
const SHORT: u64 = 15;

pub(super) fn string_contents(m: &mut Machine, string: u64) -> Step<Text> {
    let (characters, length) = (m.field(string, 0, 8)?, m.field(string, LENGTH, 8)?);
    m.read_bytes(characters, length).map(Text::of)
}

pub(super) fn construct_string(m: &mut Machine, string: u64, text: &Text) -> Step<()> {
    let mut characters = Value::of(string + BUFFER);
    if text.length.bits > SHORT {
        characters = m.allocate(Value::of(text.length.bits + 1), Family::New)?;
        m.set_field(string, BUFFER, text.length, 8)?;
    }
    m.set_field(string, 0, characters, 8)?;
    m.set_field(string, LENGTH, text.length, 8)?;
    m.write_text(characters, text)
}

pub(super) fn assign_string(m: &mut Machine, string: u64, text: &Text) -> Step<()> {
    let characters = m.field(string, 0, 8)?;
    let is_short = characters.bits == string + BUFFER;
    if text.length.bits <= if is_short { SHORT } else { m.field(string, BUFFER, 8)?.bits } {
        m.set_field(string, LENGTH, text.length, 8)?;
        return m.write_text(characters, text);
    }
    m.free(if is_short { Value::ZERO } else { characters }, Family::New)?;
    construct_string(m, string, text)
}

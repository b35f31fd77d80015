//! GNU's `getopt` and `getopt_long`, without abbreviations of long options.

use super::strings::{Comparison, compare};
use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::memory::global_address;
use crate::exec::value::Value;
use crate::ir::CompareOp;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    matches!(name, "getopt" | "__posix_getopt" | "getopt_long").then_some(getopt)
}

const UNKNOWN: Value = Value::of(b'?' as u64);

struct Parser {
    count: Value,
    vector: u64,
    /// `optind`.
    index: u64,
    letters: Vec<u8>,
}

fn getopt(m: &mut Machine, a: &Arguments) -> Step {
    let index = match m.image.foreign_globals.get("optind") {
        Some(&global) => m.field(global_address(global), 0, 4)?,
        None => Value::of(m.process.option_index),
    };
    let (index, letters) = (m.fix(index).max(1), m.fixed_text(a[2])?);
    let mut parser = Parser { count: a[0], vector: m.fix(a[1]), index, letters };
    m.set_variable("optarg", Value::ZERO)?;
    let option = parser.next(m, a)?;
    m.process.option_index = parser.index;
    m.set_variable("optind", Value::of(parser.index)).map(|()| option)
}

fn is_byte(m: &mut Machine, address: u64, byte: u8) -> Step<bool> {
    let found = m.field(address, 0, 1)?;
    Ok(m.decide_that(found, CompareOp::Eq, Value::of(byte.into()), 8))
}

impl Parser {
    fn next(&mut self, m: &mut Machine, a: &Arguments) -> Step {
        loop {
            let Some(word) = self.word(m)? else { return self.finish(m) };
            if m.process.option_offset > 0 {
                return self.short_option(m, word);
            }
            if !is_byte(m, word, b'-')? || is_byte(m, word + 1, 0)? {
                if self.letters.first() == Some(&b'+') || a.symbol == "__posix_getopt" {
                    return self.finish(m);
                }
                m.process.skipped_operands.push(Value::of(word));
                self.index += 1;
            } else if is_byte(m, word + 1, b'-')? && is_byte(m, word + 2, 0)? {
                self.index += 1;
                return self.finish(m);
            } else if a[3].bits != 0 && is_byte(m, word + 1, b'-')? {
                self.index += 1;
                return self.long_option(m, word + 2, a);
            } else {
                m.process.option_offset = 1;
            }
        }
    }

    /// The argument at `index`, if there is one.
    fn word(&self, m: &mut Machine) -> Step<Option<u64>> {
        let is_given = m.decide_that(Value::of(self.index), CompareOp::SLt, self.count, 32);
        is_given.then(|| m.pointer_field(self.vector, 8 * self.index)).transpose()
    }

    /// Moves the operands that were passed over to after the options.
    fn finish(&mut self, m: &mut Machine) -> Step {
        let operands = std::mem::take(&mut m.process.skipped_operands);
        if !operands.is_empty() {
            let mut words =
                (1..self.index).map(|index| m.field(self.vector, 8 * index, 8)).collect::<Step<Vec<_>>>()?;
            words.sort_by_key(|word| operands.iter().any(|operand| operand.bits == word.bits));
            (1..).zip(words).try_for_each(|(index, word)| m.set_field(self.vector, 8 * index, word, 8))?;
            self.index = self.index.saturating_sub(operands.len() as u64);
        }
        Ok(Value::MINUS_ONE)
    }

    fn short_option(&mut self, m: &mut Machine, word: u64) -> Step {
        let at = word + m.process.option_offset;
        let letter = m.field(at, 0, 1)?;
        let known: Vec<(u8, u8)> = self.letters.iter().filter(|it| !b":+-".contains(it)).map(|&it| (it, it)).collect();
        let with = |colons: &[u8]| -> Vec<(u8, u8)> {
            let follows =
                |letter: u8| self.letters.windows(colons.len() + 1).any(|w| w[0] == letter && w[1..] == *colons);
            known.iter().copied().filter(|it| follows(it.0)).collect()
        };
        let (with_value, with_optional_value) = (with(b":"), with(b"::"));
        let (is_known, takes_value) = (m.decide_among(letter, &known), m.decide_among(letter, &with_value));
        let is_last = is_byte(m, at + 1, 0)?;
        m.process.option_offset += 1;
        if is_last || takes_value {
            m.process.option_offset = 0;
            self.index += 1;
        }
        // The letter keeps its term, so the program's own switch says which are worth trying.
        let letter = m.symbols.sign_extend(letter, 8, 32);
        m.set_variable("optopt", letter)?;
        match (is_known, takes_value, is_last) {
            (false, ..) => Ok(UNKNOWN),
            (_, true, false) => m.set_variable("optarg", Value::of(at + 1)).map(|()| letter),
            (_, true, true) if !m.decide_among(letter, &with_optional_value) => self.with_next_word(m, letter),
            _ => Ok(letter),
        }
    }

    fn with_next_word(&mut self, m: &mut Machine, option: Value) -> Step {
        let Some(word) = self.word(m)? else {
            return Ok(if self.letters.iter().take(2).any(|&it| it == b':') {
                Value::of(b':'.into())
            } else {
                UNKNOWN
            });
        };
        self.index += 1;
        m.set_variable("optarg", Value::of(word)).map(|()| option)
    }

    fn long_option(&mut self, m: &mut Machine, word: u64, a: &Arguments) -> Step {
        const ENTRY_SIZE: u64 = 32;
        m.approximate_call(a.symbol);
        for position in 0.. {
            let entry = a[3].bits + ENTRY_SIZE * position;
            let name = m.field(entry, 0, 8)?;
            if name.bits == 0 {
                break;
            }
            let length = m.text(name)?.length;
            let (order, end) = (compare(m, Value::of(word), name, length, Comparison::Text)?, word + length.bits);
            if !m.decide_that(order, CompareOp::Eq, Value::ZERO, 32) {
                continue;
            }
            let has_value = is_byte(m, end, b'=')?;
            if !has_value && !is_byte(m, end, 0)? {
                continue;
            }
            let (takes, flag, value) = (m.field(entry, 8, 4)?.bits, m.field(entry, 16, 8)?, m.field(entry, 24, 4)?);
            m.store_optional(a[4], Value::of(position), 4)?;
            m.store_optional(flag, value, 4)?;
            let option = if flag.bits == 0 { value } else { Value::ZERO };
            return match (takes, has_value) {
                (0, true) => Ok(UNKNOWN),
                (_, true) => m.set_variable("optarg", Value::of(end + 1)).map(|()| option),
                (1, false) => self.with_next_word(m, option),
                _ => Ok(option),
            };
        }
        Ok(UNKNOWN)
    }
}

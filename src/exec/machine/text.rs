//! C strings whose bytes and length may depend on the input.

use super::{Machine, Step};
use crate::exec::input::{SourceId, Unknown};
use crate::exec::memory::Storage;
use crate::exec::value::{Value, plain};
use crate::finding::Kind;
use crate::ir::CompareOp;
use crate::library::Family;

#[derive(Debug, Clone)]
pub(in crate::exec) struct Text {
    /// Without the terminator.
    pub bytes: Vec<Value>,
    pub length: Value,
    /// Zero, but if it is an input's own terminator, a copy that keeps it still grows with the input.
    terminator: Value,
}

impl Text {
    pub(in crate::exec) fn of(bytes: Vec<Value>) -> Text {
        Text { length: Value::of(bytes.len() as u64), bytes, terminator: Value::ZERO }
    }

    pub(in crate::exec) fn literal(bytes: &[u8]) -> Text {
        Text::of(Value::bytes(bytes))
    }

    fn terminated(&self) -> Vec<Value> {
        [&self.bytes[..], &[self.terminator]].concat()
    }
}

impl Machine<'_> {
    pub(in crate::exec) fn text(&mut self, address: Value) -> Step<Text> {
        self.bounded_text(address, Value::MINUS_ONE)
    }

    /// A string, of which at most `limit` bytes are read.
    pub(in crate::exec) fn bounded_text(&mut self, address: Value, limit: Value) -> Step<Text> {
        let (start, most) = (self.fix(address), self.fix(limit));
        let (mut bytes, mut next_chance) = (Vec::new(), 0);
        while (bytes.len() as u64) < most {
            let (done, byte) = (bytes.len() as u64, self.field(start, bytes.len() as u64, 1)?);
            if byte.has_term() && done >= next_chance {
                match self.rest_of_input(start + done, byte) {
                    Ok(rest) if done + rest.length.bits < most => {
                        bytes.extend(rest.bytes);
                        let whole = self.symbols.add(rest.length, Value::of(done));
                        if most != u64::MAX {
                            self.decide_that(whole, CompareOp::ULt, limit, 64);
                        }
                        return self.charge(whole.bits).map(|()| Text { bytes, length: whole, ..rest });
                    }
                    Ok(_) => next_chance = most,
                    Err(matched) => next_chance = done + matched,
                }
            }
            if self.decide_that(byte, CompareOp::Eq, Value::ZERO, 8) {
                break;
            }
            bytes.push(byte);
        }
        self.charge(bytes.len() as u64)?;
        Ok(Text::of(bytes))
    }

    /// If `address` holds an unchanged copy of the end of an input's text, starting with `first`, that text. Its length
    /// is one unknown, where testing each byte would make one branch each. Otherwise, how many bytes were such a copy.
    pub(in crate::exec) fn rest_of_input(&mut self, address: u64, first: Value) -> Result<Text, u64> {
        let (source, start) = self.text_position(first).ok_or(0u64)?;
        let mut bytes = Vec::new();
        for (index, offset) in (0..).zip(start..=self.input.bytes(source).len() as u32) {
            let byte = self.try_byte(address + index);
            bytes.push(byte.filter(|&byte| self.text_position(byte) == Some((source, offset))).ok_or(index)?);
        }
        let (terminator, length) = (bytes.pop().ok_or(0u64)?, self.unknown(Unknown::Length(source)));
        Ok(Text { bytes, length: self.symbols.sub(length, Value::of(start.into())), terminator })
    }

    /// Which byte of which input text `byte` is.
    pub(in crate::exec) fn text_position(&self, byte: Value) -> Option<(SourceId, u32)> {
        match self.symbols.as_unknown(byte)? {
            Unknown::Byte(source, offset) if self.symbols.sources.get(source).is_text() => Some((source, offset)),
            _ => None,
        }
    }

    /// A string that could be another in a real run.
    pub(in crate::exec) fn opaque_text(&self, text: &[u8]) -> Text {
        Text::of(text.iter().map(|&byte| self.opaque(byte.into())).collect())
    }

    /// A string's bytes, for a use that cannot follow how they depend on the input.
    pub(in crate::exec) fn fixed_text(&mut self, address: Value) -> Step<Vec<u8>> {
        let text = self.text(address)?;
        Ok(self.fix_text(&text))
    }

    pub(in crate::exec) fn fix_text(&mut self, text: &Text) -> Vec<u8> {
        for &value in text.bytes.iter().chain([&text.length]) {
            self.fix(value);
        }
        plain(&text.bytes)
    }

    pub(in crate::exec) fn append(&mut self, text: &mut Text, more: &Text) {
        text.bytes.extend(&more.bytes);
        text.length = self.symbols.add(text.length, more.length);
        text.terminator = more.terminator;
    }

    /// Writes a string with its terminator.
    pub(in crate::exec) fn write_text(&mut self, address: Value, text: &Text) -> Step<()> {
        let size = self.symbols.add(text.length, Value::of(1));
        self.write_bytes(address, &text.terminated(), size)
    }

    /// A copy of `text` in a block from `malloc`.
    pub(in crate::exec) fn duplicate(&mut self, text: &Text) -> Step {
        let size = self.symbols.add(text.length, Value::of(1));
        let block = self.allocate(size, Family::Malloc)?;
        self.write_bytes(block, &text.terminated(), Value::of(size.bits))?;
        Ok(block)
    }

    /// A copy of `text` in the library's own storage.
    pub(in crate::exec) fn static_text(&mut self, text: &Text) -> Step {
        self.text_object(text, Storage::Unguarded)
    }

    pub(super) fn text_object(&mut self, text: &Text, storage: Storage) -> Step {
        let size = self.symbols.add(text.length, Value::of(1));
        self.new_object(&text.terminated(), size, storage)
    }

    /// An object that holds `bytes`, whose number is `size`.
    pub(in crate::exec) fn new_object(&mut self, bytes: &[Value], size: Value, storage: Storage) -> Step {
        let address = self.memory.allocate(size.bits, storage);
        // Where no sanitizer guards the end, only a proof could depend on the size.
        if storage != Storage::Unguarded || self.targets.open().any(|it| it.candidate.kind == Kind::OutOfBounds) {
            self.follow_size(address, size);
        }
        self.memory.fill_in(address, size.bits);
        let object = self.memory.object_mut(address);
        bytes.iter().enumerate().for_each(|(offset, &byte)| object.store(offset, byte, 1));
        self.charge(size.bits).map(|()| Value::of(address))
    }

    /// The bytes that `source` has in this run.
    pub(in crate::exec) fn input_bytes(&mut self, source: SourceId) -> Vec<Value> {
        (0..self.input.bytes(source).len() as u32).map(|offset| self.unknown(Unknown::Byte(source, offset))).collect()
    }

    pub(in crate::exec) fn input_text(&mut self, source: SourceId) -> Text {
        let (bytes, length) = (self.input_bytes(source), self.unknown(Unknown::Length(source)));
        let terminator = self.unknown(Unknown::Byte(source, bytes.len() as u32));
        Text { bytes, length, terminator }
    }
}

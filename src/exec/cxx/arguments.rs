//! The objects of the standard library that a client passes.

use super::string::construct_string;
use crate::exec::machine::{Machine, Step};
use crate::exec::memory::Storage;
use crate::exec::value::Value;
use crate::finding::Container;
use crate::ir::CompareOp;
use crate::library::Family;
use crate::smt::BinOp;

/// No less than the size of `std::cin` and `std::cout`.
const STREAM_SIZE: u64 = 280;

impl Machine<'_> {
    /// Makes the zeroed `object` a container of the `length` bytes at `data`.
    pub(in crate::exec) fn construct_container(
        &mut self,
        object: u64,
        container: Container,
        data: Value,
        length: Value,
    ) -> Step<()> {
        let words = match container {
            Container::String => return self.text(data).and_then(|text| construct_string(self, object, &text)),
            Container::StringView => vec![length, data],
            Container::Vector { element_size, .. } => {
                let size = self.symbols.binary(BinOp::And, length, Value::of(element_size.wrapping_neg()), 64);
                if self.decide_that(size, CompareOp::Eq, Value::ZERO, 64) {
                    return Ok(());
                }
                let start = self.allocate(size, Family::New)?;
                self.copy_bytes(start, data, Value::of(size.bits))?;
                let end = self.symbols.add(start, size);
                vec![start, end, end]
            }
        };
        (0..).step_by(8).zip(words).try_for_each(|(offset, word)| self.set_field(object, offset, word, 8))
    }

    /// A stream on a standard descriptor. The library need not name `std::cin` itself.
    pub(in crate::exec) fn standard_iostream(&mut self, descriptor: usize) -> Step {
        let object = self.memory.allocate_zeroed(STREAM_SIZE, Storage::Unguarded);
        self.construct_stream(object, self.process.standard_stream(descriptor)).map(|()| Value::of(object))
    }
}

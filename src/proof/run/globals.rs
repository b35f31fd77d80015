//! What a global can hold whenever it is read: its initial value, or one of the constants that are ever stored there.

use super::Run;
use super::memory::Cell;
use super::values::{ObjectKind, Value};
use crate::ir::{GlobalId, Operand, Symbol};
use crate::proof::formula::Time;
use crate::smt::{Term, mask};

/// The most values that a read chooses from, and the largest table whose least and greatest entry are looked for.
const CHOICES: usize = 16;
const TABLE_BYTES: u64 = 8192;

impl<'a> Run<'a> {
    pub(super) fn initial_content(&mut self, global: GlobalId, cell: Cell) -> Option<Value> {
        match self.formula.terms.as_const(cell.offset) {
            Some(offset) => self.initial_at(global, offset, cell.size),
            None => self.table_entry(global, cell),
        }
    }

    fn initial_at(&mut self, global: GlobalId, offset: u64, size: u32) -> Option<Value> {
        let global = &self.world.program.globals[global];
        let initializer = global.initializer.as_ref()?;
        let end = offset.checked_add(size.into()).filter(|&end| end <= global.size)?;
        let first = initializer.relocations.partition_point(|relocation| relocation.offset + 8 <= offset);
        if let Some(relocation) = initializer.relocations.get(first).filter(|relocation| relocation.offset < end) {
            let is_whole = relocation.offset == offset && size == 8;
            return is_whole.then(|| self.address_of(relocation.target, relocation.addend));
        }
        let byte = |at: u64| u64::from(initializer.bytes.get(at as usize).copied().unwrap_or(0));
        let bits = self.formula.terms.constant((offset..end).rev().fold(0, |high, at| high << 8 | byte(at)), 8 * size);
        Some(self.plain(bits))
    }

    /// Some value from the least to the greatest that the offset can select, or one of a few pointers.
    fn table_entry(&mut self, global: GlobalId, cell: Cell) -> Option<Value> {
        let size = self.world.program.globals[global].size;
        let (stride, first) = self.progression(cell.offset);
        let offsets = (first..=size.checked_sub(cell.size.into()).filter(|_| size <= TABLE_BYTES)?).step_by(stride);
        let mut entries = Vec::new();
        for offset in offsets {
            self.spend(1);
            entries.push((offset, self.initial_at(global, offset, cell.size)?));
        }
        let time = self.age(cell.offset);
        let any = self.variable_at(time, 8 * cell.size);
        if entries.len() <= CHOICES {
            let choose = |rest, (offset, entry)| {
                let offset = self.word(offset);
                let is_here = self.formula.terms.eq(cell.offset, offset);
                self.choose(is_here, entry, rest)
            };
            // An offset outside the table is an earlier fault.
            let last = entries.pop()?.1;
            return Some(entries.into_iter().fold(last, choose));
        }
        let numbers: Option<Vec<u64>> = entries.iter().map(|entry| self.formula.terms.as_const(entry.1.base)).collect();
        let numbers = numbers?;
        let terms = &mut self.formula.terms;
        let [least, greatest] =
            [numbers.iter().min()?, numbers.iter().max()?].map(|&it| terms.constant(it, 8 * cell.size));
        let within = [terms.ule(least, any), terms.ule(any, greatest)];
        let within = terms.all(within);
        let bits = terms.ite(within, any, least);
        Some(self.plain(bits))
    }

    /// A power of two, and the remainder that `offset` always leaves by it.
    fn progression(&mut self, offset: Term) -> (usize, u64) {
        let known = self.formula.terms.known_bits(offset);
        let low = (known.zeros | known.ones).trailing_ones().min(12);
        (1 << low, known.ones & mask(low))
    }

    pub(super) fn stored_constant(&mut self, global: GlobalId, cell: Cell, time: Time) -> Option<Value> {
        let facts = self.world.global(global);
        let stores = facts.stores.as_ref().filter(|stores| !facts.is_exposed && stores.len() <= 4 * CHOICES)?;
        let offset = self.formula.terms.as_const(cell.offset)?;
        let mut value = self.initial_at(global, offset, cell.size)?;
        let overlaps = |&&(at, size, _): &&(i64, u32, Operand)| {
            at < offset as i64 + i64::from(cell.size) && (offset as i64) < at + i64::from(size)
        };
        for &(at, size, stored) in stores.iter().filter(overlaps) {
            let stored = match stored {
                _ if (at as u64, size) != (offset, cell.size) => return None,
                Operand::Const { bits, .. } => {
                    let bits = self.formula.terms.constant(bits, 8 * size);
                    self.plain(bits)
                }
                Operand::Global { global, offset } => self.address_of(Symbol::Global(global), offset),
                Operand::Function(function) => self.address_of(Symbol::Function(function), 0),
                _ => return None,
            };
            let is_stored = self.variable_at(time, 1);
            value = self.choose(is_stored, stored, value);
        }
        Some(value)
    }

    /// The text that `pointer` surely points to, without its terminator.
    pub(super) fn literal(&self, pointer: Value) -> Option<&'a [u8]> {
        let ObjectKind::Global(id) = self.object(pointer.base)?.kind else { return None };
        let global = &self.world.program.globals[id];
        let initializer =
            global.initializer.as_ref().filter(|it| self.world.is_fixed(id) && it.relocations.is_empty())?;
        let start = self.formula.terms.as_const(pointer.offset).filter(|&start| start < global.size)?;
        let bytes = initializer.bytes.get(start as usize..).unwrap_or_default();
        let length = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
        (start + (length as u64) < global.size).then(|| &bytes[..length])
    }
}

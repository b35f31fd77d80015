//! The lengths of strings. A string's length is the same node for as long as nothing writes to the string.

use super::heap::Place;
use crate::graph::Definition;
use crate::graph::build::Builder;
use crate::graph::dependence::{Access, Part};
use crate::ir::Site;
use crate::smt::{BinOp, Label, Term};

/// No string is longer, which keeps sums of lengths from wrapping.
pub(in crate::graph) const LONGEST_STRING: u64 = 1 << 24;

impl Builder<'_> {
    pub(in crate::graph) fn length(&mut self, string: Term, site: Site) -> Term {
        if let Some(text) = self.literal(string) {
            return self.values.word(text.len() as i64);
        }
        let version = self.version(string);
        if let Some(&known) = self.lengths.get(&version) {
            return known;
        }
        let first_byte = version[1];
        let length = match self.places(string, Part::Bytes)[..] {
            // Untouched since the call, so the caller knows it best.
            [(_, place)] if version.len() == 2 && self.values.input_of(first_byte).is_some() => {
                self.read(Place { part: Part::Length, ..place }, Access::unnamed(8))
            }
            _ => self.values.variable(Definition::Result { site, from: first_byte }, Label::NONE, 64),
        };
        let terms = &mut self.values.terms;
        let (is_empty, starts_with_zero, longest) =
            (terms.is_zero(length), terms.is_zero(first_byte), terms.constant(LONGEST_STRING, 64));
        let mut facts = vec![terms.eq(is_empty, starts_with_zero), terms.ult(length, longest)];
        for pointee in self.pointees(string) {
            let Some(size) = self.facts(pointee.object).size else { continue };
            let terms = &mut self.values.terms;
            let room = terms.binary(BinOp::Sub, size, pointee.offset);
            let (fits, is_inside) = (terms.ult(length, room), terms.ult(pointee.offset, size));
            let applies = terms.and(pointee.guard, is_inside);
            facts.push(terms.ite(applies, fits, Term::TRUE));
        }
        let facts = self.values.terms.all(facts);
        self.values.know(length, facts);
        self.lengths.insert(version, length);
        length
    }

    /// Notes the length of a string that has just been written.
    pub(in crate::graph) fn set_length(&mut self, string: Term, length: Term) {
        let version = self.version(string);
        self.lengths.insert(version, length);
    }

    /// Stands for a string's contents: the pointer, the first byte, which any bulk write renews, and the bytes that
    /// have been written one by one.
    pub(in crate::graph) fn version(&mut self, string: Term) -> Vec<Term> {
        let mut version = vec![string, self.load(string, Access::unnamed(1))];
        for pointee in self.pointees(string) {
            let cells = self.state.heap.of(pointee.object).iter();
            version.extend(
                cells.filter(|cell| cell.place.part == Part::Bytes && cell.access.size == 1).map(|cell| cell.value),
            );
        }
        version
    }
}

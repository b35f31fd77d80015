//! Drops the parts of a term that only feed bits which are thrown away.
//!
//! A decoder's bit buffer is shifted and refilled for as long as there is input. Its term would keep every byte ever
//! read, though the code that is masked out of it depends on one or two.

use rustc_hash::FxHashMap;

use crate::smt::{BinOp, Node, Term, Terms, mask};

#[derive(Default)]
pub(super) struct Narrower {
    known: FxHashMap<(Term, u64), Term>,
}

/// Smaller terms have nothing to drop.
const MIN_SIZE: u32 = 6;

impl Narrower {
    /// How many terms it has looked into.
    pub(super) fn effort(&self) -> usize {
        self.known.len()
    }

    /// A term that agrees with `term` on the `wanted` bits.
    pub(super) fn narrow(&mut self, terms: &mut Terms, term: Term, wanted: u64) -> Term {
        let width = terms.width(term);
        let wanted = wanted & mask(width);
        if wanted == 0 {
            return terms.constant(0, width);
        }
        if let Some(&known) = self.known.get(&(term, wanted)) {
            return known;
        }
        let narrowed = match terms.node(term) {
            Node::ZeroExtend(inner) => {
                let inner = self.narrow(terms, inner, wanted);
                terms.zero_extend(inner, width)
            }
            Node::Extract(inner, low) => {
                let inner = self.narrow(terms, inner, wanted << low);
                terms.extract(inner, low.into(), width)
            }
            Node::Binary(op, a, b) => self.narrow_binary(terms, op, (a, b), wanted).unwrap_or(term),
            _ => term,
        };
        if terms.size(term) >= MIN_SIZE {
            self.known.insert((term, wanted), narrowed);
        }
        narrowed
    }

    fn narrow_binary(&mut self, terms: &mut Terms, op: BinOp, (a, b): (Term, Term), wanted: u64) -> Option<Term> {
        // Adding into bits that are zero is how many decoders say "or".
        let is_disjoint =
            |terms: &Terms| (terms.known_bits(a).zeros | terms.known_bits(b).zeros).trailing_ones() >= terms.width(a);
        let op = if op == BinOp::Add && is_disjoint(terms) { BinOp::Or } else { op };
        let (of_a, of_b) = match (op, terms.as_const(b)) {
            (BinOp::Shl, Some(count @ ..64)) => (wanted >> count, u64::MAX),
            (BinOp::LShr, Some(count @ ..64)) => (wanted << count, u64::MAX),
            (BinOp::And, Some(kept)) => (wanted & kept, u64::MAX),
            (BinOp::And | BinOp::Or | BinOp::Xor, _) => (wanted, wanted),
            _ => return None,
        };
        let (a, b) = (self.narrow(terms, a, of_a), self.narrow(terms, b, of_b));
        Some(terms.binary(op, a, b))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::path::mix;
    use crate::smt::{Model, Var};

    #[test]
    fn a_bit_buffer_keeps_only_its_last_bytes() {
        let (mut terms, mut narrower, mut model) = (Terms::new(), Narrower::default(), Model::new());
        let mut buffer = terms.constant(0, 32);
        for index in 0..200 {
            let luck = mix(index);
            model.set(Var(index), luck & 0xff);
            let (byte, eight) = (terms.var(Var(index), 8), terms.constant(8, 32));
            let (byte, shifted) = (terms.zero_extend(byte, 32), terms.binary(BinOp::Shl, buffer, eight));
            let whole = terms.binary([BinOp::Or, BinOp::Add][index as usize % 2], shifted, byte);
            let (wanted, expected) = (luck >> 8 & mask(32), model.eval(&terms, whole));
            let part = narrower.narrow(&mut terms, whole, wanted);
            assert_eq!(model.eval(&terms, part) & wanted, expected & wanted);
            buffer = narrower.narrow(&mut terms, whole, mask(24));
            assert!(terms.size(buffer) < 20);
        }
    }
}

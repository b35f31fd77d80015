//! Loads from a constant table at an index that depends on one input byte, such as `isdigit(c)` or `handlers[op]`.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Machine;
use crate::exec::memory::{Storage, locate};
use crate::exec::outcome::Stop;
use crate::exec::value::Value;
use crate::smt::{Term, Terms};

/// What loading so many bytes from a symbolic address gives.
pub(super) type Tables = FxHashMap<(Term, u32), Option<Table>>;

#[derive(Clone)]
pub(super) enum Table {
    Numbers(Term),
    /// Each pointer, with the condition for it. The path forks on them, so that pointers stay concrete.
    Pointers(Rc<[(u64, Term)]>),
}

/// A table that changes value more often than this, such as a checksum's, is not followed.
const MAX_STRETCHES: usize = 100;

impl Machine<'_> {
    /// Gives `loaded`, which was read at `address`, the shadow that the address calls for.
    pub(super) fn look_up(&mut self, address: Value, size: u32, loaded: Value) -> Value {
        let object = self.memory.object(address.bits).expect("it was just read");
        let (is_constant, key) = (object.is_constant(), (address.term, size));
        if is_constant && address.has_term() && !self.tables.contains_key(&key) {
            let table = self.tabulate(address, size);
            self.tables.insert(key, table);
        }
        match self.tables.get(&key).filter(|_| is_constant).cloned().flatten() {
            Some(Table::Numbers(term)) => return self.symbols.shadowed(loaded.bits, term),
            Some(Table::Pointers(pointers)) => {
                if let Some(taken) = pointers.iter().position(|pointer| pointer.0 == loaded.bits)
                    && self.is_followed(address)
                {
                    self.choose(pointers.iter().map(|pointer| (pointer.1, None)), taken);
                }
            }
            None => self.approximate(Stop::Concretised),
        }
        loaded
    }

    fn tabulate(&mut self, address: Value, size: u32) -> Option<Table> {
        let var = self.symbols.sole_byte(address.term)?;
        self.symbols.work += 64 * u64::from(self.symbols.terms.size(address.term).min(32));
        let (id, offset) = locate(address.bits);
        let object_size = self.memory.object(address.bits)?.size;
        self.memory.fill_in(address.bits - offset as u64, object_size.into());
        let object = self.memory.object(address.bits)?;

        // Each stretch is the first byte value from which the load gives a value. Loads outside the table fault.
        let mut stretches: Vec<(u64, u64)> = Vec::new();
        for byte in 0..256 {
            let (other, offset) = locate(self.symbols.evaluate(address.term, &|_| byte));
            if other == id && offset + size as usize <= object_size as usize {
                let value = object.load_bits(offset, size).bits;
                if stretches.last().is_none_or(|last| last.1 != value) {
                    stretches.push((if stretches.is_empty() { 0 } else { byte }, value));
                }
            }
        }
        if stretches.is_empty() || stretches.len() > MAX_STRETCHES {
            return None;
        }
        let is_pointer = |value| self.memory.function_at(value).is_some() || self.memory.object(value).is_some();
        let holds_pointers = size == 8 && object.storage != Storage::Table && stretches.iter().any(|s| is_pointer(s.1));
        let terms = &mut self.symbols.terms;
        let byte = terms.var(var, 8);
        self.symbols.work += 20 * stretches.len() as u64;
        Some(if holds_pointers {
            Table::Pointers(conditions(terms, byte, &stretches))
        } else {
            Table::Numbers(search_tree(terms, byte, &stretches, 8 * size))
        })
    }
}

fn is_below(terms: &mut Terms, byte: Term, bound: u64) -> Term {
    let bound = terms.constant(bound, 8);
    terms.ult(byte, bound)
}

fn search_tree(terms: &mut Terms, byte: Term, stretches: &[(u64, u64)], width: u32) -> Term {
    if let [(_, value)] = stretches {
        return terms.constant(*value, width);
    }
    let (low, high) = stretches.split_at(stretches.len() / 2);
    let is_low = is_below(terms, byte, high[0].0);
    let [low, high] = [low, high].map(|half| search_tree(terms, byte, half, width));
    terms.ite(is_low, low, high)
}

fn conditions(terms: &mut Terms, byte: Term, stretches: &[(u64, u64)]) -> Rc<[(u64, Term)]> {
    let mut found: Vec<(u64, Term)> = Vec::new();
    for (index, &(start, value)) in stretches.iter().enumerate() {
        let is_before = is_below(terms, byte, start);
        let has_started = terms.not(is_before);
        let goes_on = stretches.get(index + 1).map_or(Term::TRUE, |next| is_below(terms, byte, next.0));
        let is_within = terms.and(has_started, goes_on);
        match found.iter_mut().find(|known| known.0 == value) {
            Some(known) => known.1 = terms.or(known.1, is_within),
            None => found.push((value, is_within)),
        }
    }
    found.into()
}

//! Loads from a table at an index that depends on the input, such as `isdigit(c)` or `handlers[op]`.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Machine;
use crate::exec::memory::{Storage, locate};
use crate::exec::outcome::Stop;
use crate::exec::path::{Way, mix};
use crate::exec::value::Value;
use crate::smt::{Term, Terms};

/// What loading so many bytes from a symbolic address gives, for a table with this hash of its contents.
pub(super) type Tables = FxHashMap<(Term, u32, u64), Option<Table>>;

#[derive(Clone)]
pub(super) enum Table {
    Numbers(Term),
    /// Each pointer, with the condition for it. The path forks on them, so that pointers stay concrete.
    Pointers(Rc<[(u64, Term)]>),
}

/// A table that changes value more often than this, such as a checksum's, is not followed.
const MAX_STRETCHES: usize = 100;
/// Nor is a longer one than this, if its index depends on more than one byte.
const MAX_ENTRIES: u32 = 32;
/// Many tables merely lack a `const`. These bound the effort on globals that really change.
const MAX_WRITABLE_SIZE: u64 = 2048;
const MAX_WRITABLE_TABLES: u32 = 8;

impl Machine<'_> {
    /// Gives `loaded`, which was read at `address`, the shadow that the address calls for.
    pub(super) fn look_up(&mut self, address: Value, size: u32, loaded: Value) -> Value {
        match self.table(address, size) {
            Some(Table::Numbers(term)) => return self.symbols.shadowed(loaded.bits, term),
            Some(Table::Pointers(pointers)) => {
                if let Some(taken) = pointers.iter().position(|pointer| pointer.0 == loaded.bits)
                    && self.is_followed(address)
                {
                    self.choose(pointers.iter().map(|pointer| (pointer.1, Way::Unknown)), taken);
                }
            }
            None => self.concretise(address),
        }
        loaded
    }

    fn table(&mut self, address: Value, size: u32) -> Option<Table> {
        let object = self.memory.object(address.bits).filter(|_| address.has_term())?;
        let (is_constant, object_size) = (object.is_constant(), u64::from(object.size));
        let may_be_table = matches!(object.storage, Storage::Global { .. })
            && object_size <= MAX_WRITABLE_SIZE
            && self.record.writable_tables < MAX_WRITABLE_TABLES;
        if !is_constant && !may_be_table {
            return None;
        }
        let start = address.bits - locate(address.bits).1 as u64;
        self.memory.fill_in(start, object_size);
        self.symbols.work += if is_constant { 0 } else { object_size / 32 };
        let contents = if is_constant { 0 } else { mix(self.memory.object(start)?.concrete_bytes()?) };
        let key = (address.term, size, contents);
        if !self.tables.contains_key(&key) {
            self.record.writable_tables += u32::from(!is_constant);
            let table = self.tabulate(address, start, size);
            self.tables.insert(key, table);
        }
        if self.symbols.sole_byte(address.term).is_none() {
            self.approximate(Stop::Concretised);
        }
        self.tables[&key].clone()
    }

    /// Describes the load by its one input byte or, if that is longer, by the address.
    fn tabulate(&mut self, address: Value, start: u64, size: u32) -> Option<Table> {
        let object = self.memory.object(start)?;
        let load = |at: u64| {
            let offset = at.checked_sub(start).filter(|offset| offset + u64::from(size) <= object.size.into())?;
            Some(object.load_bits(offset as usize, size).bits)
        };
        let symbols = &mut self.symbols;
        let (key, stretches) = if let Some(byte) = symbols.sole_byte(address.term) {
            symbols.work += 64 * u64::from(symbols.terms.size(address.term).min(32));
            let mut addresses: Vec<u64> = (0..256).map(|value| symbols.evaluate(address.term, &|_| value)).collect();
            let by_byte = stretches((0..).zip(addresses.iter().map(|&at| load(at))));
            addresses.sort_unstable();
            let by_address = stretches(addresses.iter().map(|&at| (at, load(at))));
            let is_shorter = 4 * by_address.len() < by_byte.len();
            if is_shorter { (address.term, by_address) } else { (symbols.terms.var(byte, 8), by_byte) }
        } else {
            let first = start + (address.bits - start) % u64::from(size);
            let entries = (first..start + u64::from(object.size)).step_by(size as usize);
            (object.size / size <= MAX_ENTRIES).then(|| (address.term, stretches(entries.map(|at| (at, load(at))))))?
        };
        if stretches.is_empty() || stretches.len() > MAX_STRETCHES {
            return None;
        }
        symbols.work += 20 * stretches.len() as u64;
        let is_pointer = |value| self.memory.function_at(value).is_some() || self.memory.object(value).is_some();
        Some(if size == 8 && stretches.iter().any(|stretch| is_pointer(stretch.1)) {
            Table::Pointers(conditions(&mut symbols.terms, key, &stretches))
        } else {
            Table::Numbers(search_tree(&mut symbols.terms, key, &stretches, 8 * size))
        })
    }
}

/// Each value in turn, with the least key that gives it. Keys for which the load faults are left out.
fn stretches(values: impl Iterator<Item = (u64, Option<u64>)>) -> Vec<(u64, u64)> {
    let mut stretches: Vec<(u64, u64)> = values.filter_map(|(key, value)| Some((key, value?))).collect();
    stretches.dedup_by_key(|stretch| stretch.1);
    stretches.iter_mut().take(1).for_each(|first| first.0 = 0);
    stretches
}

fn is_below(terms: &mut Terms, key: Term, bound: u64) -> Term {
    let bound = terms.constant(bound, terms.width(key));
    terms.ult(key, bound)
}

fn search_tree(terms: &mut Terms, key: Term, stretches: &[(u64, u64)], width: u32) -> Term {
    if let [(_, value)] = stretches {
        return terms.constant(*value, width);
    }
    let (low, high) = stretches.split_at(stretches.len() / 2);
    let is_low = is_below(terms, key, high[0].0);
    let [low, high] = [low, high].map(|half| search_tree(terms, key, half, width));
    terms.ite(is_low, low, high)
}

fn conditions(terms: &mut Terms, key: Term, stretches: &[(u64, u64)]) -> Rc<[(u64, Term)]> {
    let mut found: Vec<(u64, Term)> = Vec::new();
    for (index, &(start, value)) in stretches.iter().enumerate() {
        let is_before = is_below(terms, key, start);
        let has_started = terms.not(is_before);
        let goes_on = stretches.get(index + 1).map_or(Term::TRUE, |next| is_below(terms, key, next.0));
        let is_within = terms.and(has_started, goes_on);
        match found.iter_mut().find(|known| known.0 == value) {
            Some(known) => known.1 = terms.or(known.1, is_within),
            None => found.push((value, is_within)),
        }
    }
    found.into()
}

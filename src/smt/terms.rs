//! The arena of hash-consed terms. Its constructors, which all simplify, are in `simplify/`.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::{FxHashMap, FxHasher};
use serde::{Deserialize, Serialize};

use super::node::{Label, Node, Var, mask};
use super::simplify::Fuel;

/// Terms are 1 to 64 bits wide, and a boolean is a term of width 1. Operands are always older than their users.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Terms {
    slots: Vec<Slot>,
    /// The terms after `FALSE` and `TRUE`, by the hash of node and width. A copy or a compacted arena starts without.
    #[serde(skip)]
    index: HashTable<Term>,
    #[serde(skip)]
    pub(super) fuel: Fuel,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Slot {
    node: Node,
    size: u32,
    width: u8,
}

const _: () = assert!(size_of::<Slot>() == 24);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Term(u32);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Default for Terms {
    fn default() -> Terms {
        let boolean = |value| Slot { node: Node::Const(value, Label::NONE), size: 1, width: 1 };
        Terms { slots: vec![boolean(0), boolean(1)], index: HashTable::new(), fuel: Fuel::default() }
    }
}

impl Terms {
    pub fn new() -> Terms {
        Terms::default()
    }

    #[expect(clippy::len_without_is_empty, reason = "an arena always holds the two booleans")]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Every term, operands before their users.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Term> + use<> {
        self.range(0..self.len())
    }

    /// The terms with these indices.
    pub fn range(&self, indices: std::ops::Range<usize>) -> impl DoubleEndedIterator<Item = Term> + use<> {
        (indices.start as u32..indices.end.min(self.len()) as u32).map(Term)
    }

    #[inline]
    pub fn node(&self, term: Term) -> Node {
        self.slots[term.index()].node
    }

    #[inline]
    pub fn width(&self, term: Term) -> u32 {
        self.slots[term.index()].width.into()
    }

    /// How many nodes the term would have as a tree; it saturates.
    #[inline]
    pub fn size(&self, term: Term) -> u32 {
        self.slots[term.index()].size
    }

    /// A constant's value, whatever its label.
    #[inline]
    pub fn as_const(&self, term: Term) -> Option<u64> {
        if let Node::Const(value, _) = self.node(term) { Some(value) } else { None }
    }

    pub fn label(&self, term: Term) -> Label {
        if let Node::Const(_, label) = self.node(term) { label } else { Label::NONE }
    }

    pub fn boolean(&self, value: bool) -> Term {
        Term(value.into())
    }

    /// The low `width` bits of `value`.
    pub fn constant(&mut self, value: u64, width: u32) -> Term {
        self.labelled(value, width, Label::NONE)
    }

    /// A constant that stays itself through `ite` arms and identity operations, and is plain to all others.
    pub fn labelled(&mut self, value: u64, width: u32, label: Label) -> Term {
        if width == 1 && label == Label::NONE {
            return self.boolean(value & 1 == 1);
        }
        self.intern(Node::Const(value & mask(width), label), width)
    }

    /// A variable must have the same width wherever one goal uses it.
    pub fn var(&mut self, var: Var, width: u32) -> Term {
        self.intern(Node::Var(var), width)
    }

    /// The term for exactly this node.
    pub(super) fn intern(&mut self, node: Node, width: u32) -> Term {
        debug_assert!((1..=64).contains(&width), "a term is 1 to 64 bits wide, not {width}");
        let Terms { slots, index, .. } = self;
        let key = |term: &Term| (slots[term.index()].node, slots[term.index()].width);
        let wanted = (node, width as u8);
        if index.is_empty() {
            index.reserve(slots.len(), |term| hash(key(term)));
            for term in (2..slots.len() as u32).map(Term) {
                index.insert_unique(hash(key(&term)), term, |term| hash(key(term)));
            }
        }
        match index.entry(hash(wanted), |term| key(term) == wanted, |term| hash(key(term))) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let term = Term(u32::try_from(slots.len()).expect("budgets keep an arena under 2^32 terms"));
                let size = node.operands().fold(1u32, |size, operand| size.saturating_add(slots[operand.index()].size));
                slots.push(Slot { node, size, width: width as u8 });
                *entry.insert(term).get()
            }
        }
    }

    /// Fills `results` for `root` and all below it that it lacks, operands first and without recursion.
    pub fn fold<T>(
        &self,
        root: Term,
        results: &mut FxHashMap<Term, T>,
        mut f: impl FnMut(Term, &FxHashMap<Term, T>) -> T,
    ) {
        let mut pending = vec![(root, false)];
        while let Some((term, ready)) = pending.pop() {
            if ready {
                let result = f(term, results);
                results.insert(term, result);
            } else if !results.contains_key(&term) {
                pending.push((term, true));
                pending.extend(self.node(term).operands().rev().map(|operand| (operand, false)));
            }
        }
    }

    /// The terms that `roots` reach, with `FALSE` and `TRUE`.
    pub(super) fn reached(&self, roots: impl IntoIterator<Item = Term>) -> Remap {
        let mut words = vec![0u64; self.len().div_ceil(64)];
        let mark = |words: &mut [u64], term: Term| words[term.index() / 64] |= 1 << (term.0 % 64);
        roots.into_iter().chain([Term::FALSE, Term::TRUE]).for_each(|root| mark(&mut words, root));
        for word in (0..words.len()).rev() {
            let mut unvisited = u64::MAX;
            while let Some(bit) = (words[word] & unvisited).checked_ilog2() {
                self.slots[word * 64 + bit as usize].node.operands().for_each(|operand| mark(&mut words, operand));
                unvisited = mask(bit);
            }
        }
        let mut count = 0;
        let ranked = words.into_iter().map(|word| {
            count += word.count_ones();
            (word, count - word.count_ones())
        });
        Remap(ranked.collect())
    }

    /// A new arena of just the terms that `roots` reach, in the same order.
    pub(super) fn copy(&self, roots: impl IntoIterator<Item = Term>) -> (Terms, Remap) {
        let remap = self.reached(roots);
        let mut slots =
            Vec::with_capacity(remap.0.last().map_or(0, |(word, before)| before + word.count_ones()) as usize);
        for term in remap.kept() {
            let slot = self.slots[term.index()];
            slots.push(Slot { node: slot.node.map(|operand| remap.rank(operand)), ..slot });
        }
        (Terms { slots, index: HashTable::new(), fuel: Fuel::default() }, remap)
    }

    /// Drops every term that `roots` do not reach, and the hash index, which the next constructor would rebuild.
    pub fn compact(&mut self, roots: impl IntoIterator<Item = Term>) -> Remap {
        let remap;
        (*self, remap) = self.copy(roots);
        remap
    }
}

/// Spelled out, because `hash_one` is not inlined, and this is the hottest code of all.
#[inline(always)]
fn hash(key: (Node, u8)) -> u64 {
    let mut hasher = FxHasher::default();
    key.hash(&mut hasher);
    hasher.finish()
}

/// Where `Terms::compact` moved each term. For every 64 terms: which were kept, and how many were before them.
#[derive(Debug)]
pub struct Remap(Vec<(u64, u32)>);

impl Remap {
    pub fn get(&self, old: Term) -> Option<Term> {
        (self.0[old.index() / 64].0 >> (old.0 % 64) & 1 == 1).then(|| self.rank(old))
    }

    #[inline]
    fn rank(&self, old: Term) -> Term {
        let (word, before) = self.0[old.index() / 64];
        Term(before + (word & mask(old.0 % 64)).count_ones())
    }

    /// The old names of the kept terms, in order.
    pub(super) fn kept(&self) -> impl Iterator<Item = Term> {
        self.0.iter().zip((0..).step_by(64)).flat_map(|(&(mut word, _), first)| {
            std::iter::from_fn(move || {
                let bit = word.trailing_zeros();
                word &= word.checked_sub(1)?;
                Some(Term(first + bit))
            })
        })
    }
}

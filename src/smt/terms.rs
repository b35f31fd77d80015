//! The arena of hash-consed terms. Its constructors, which all simplify, are in `simplify/`.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::node::{Label, Node, Var, mask};
use super::simplify::Fuel;

/// Terms are 1 to 64 bits wide, and a boolean is a term of width 1. Operands are always older than their users.
#[derive(Debug, Clone)]
pub struct Terms {
    slots: Vec<Slot>,
    /// Every term but `FALSE` and `TRUE`, by the hash of its node and width.
    index: HashTable<Term>,
    pub(super) fuel: Fuel,
}

#[derive(Debug, Clone, Copy)]
struct Slot {
    node: Node,
    size: u32,
    width: u8,
}

const _: () = assert!(size_of::<Slot>() == 24);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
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
        (0..self.slots.len() as u32).map(Term)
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
        let hash = |key| FxBuildHasher.hash_one(key);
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

    /// For each term of the arena, whether `roots` reach it.
    pub(super) fn reached(&self, roots: impl IntoIterator<Item = Term>) -> Vec<bool> {
        let mut reached = vec![false; self.len()];
        for root in roots {
            reached[root.index()] = true;
        }
        for term in self.iter().rev() {
            if reached[term.index()] {
                self.node(term).operands().for_each(|operand| reached[operand.index()] = true);
            }
        }
        reached
    }

    /// Drops every term that `roots` do not reach, and the hash index. Only read the arena afterwards.
    pub fn compact(&mut self, roots: impl IntoIterator<Item = Term>) -> Remap {
        let live = self.reached(roots.into_iter().chain([Term::FALSE, Term::TRUE]));
        let mut moved = vec![Remap::DROPPED; self.len()];
        let mut kept = Vec::with_capacity(live.iter().filter(|&&live| live).count());
        for term in self.iter().filter(|term| live[term.index()]) {
            let slot = self.slots[term.index()];
            moved[term.index()] = Term(kept.len() as u32);
            kept.push(Slot { node: slot.node.map(|operand| moved[operand.index()]), ..slot });
        }
        self.slots = kept;
        self.index = HashTable::new();
        Remap(moved)
    }
}

/// Where `Terms::compact` moved each term.
#[derive(Debug)]
pub struct Remap(Vec<Term>);

impl Remap {
    const DROPPED: Term = Term(u32::MAX);

    pub fn get(&self, old: Term) -> Option<Term> {
        Some(self.0[old.index()]).filter(|&new| new != Remap::DROPPED)
    }
}

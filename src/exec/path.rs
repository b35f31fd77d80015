//! The path that one run takes, and the places where another run could leave it.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::byte_set::ByteSet;
use super::context::Context;
use super::image::BlockIndex;
use super::input::SourceId;
use super::symbols::Symbols;
use crate::ir::{FuncId, Site};
use crate::smt::{Term, Var};

#[derive(Default)]
pub(super) struct Path {
    /// Conditions that hold on it, in order. None follows plainly from those before it.
    pub constraints: Vec<Term>,
    /// The constraints that only say whether an operation faults, and that the program did not test.
    pub fault_checks: FxHashSet<Term>,
    pub forks: Vec<Fork>,
    /// The name of each of its prefixes. A prefix has the same name in every run that shares it.
    pub prefixes: Vec<u64>,
    known: FxHashSet<Term>,
    domains: FxHashMap<Var, ByteSet>,
}

/// A way to leave the path.
#[derive(Debug, Clone)]
pub(super) struct Fork {
    /// The name of the prefix that taking it makes.
    pub name: u64,
    pub change: Change,
    /// How many of the path's constraints come before it, and how many injected failures.
    pub constraints: u32,
    pub failures: u8,
    pub context: Context,
    /// How long the run had taken, and how many different blocks it had entered.
    pub steps: u64,
    pub blocks: u32,
    pub way: Way,
    /// How far the library function that made it had got.
    pub stage: u32,
    /// Which of a client's actions was running.
    pub step: u32,
    /// The target whose source the run passed last.
    pub armed: Option<u32>,
}

/// Where the other run goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Way {
    Block(BlockIndex),
    /// It finds more to read.
    Longer,
    /// Probably nowhere new: it finds the end of a file, has another size or index, or faults at no target's sink.
    Aside,
    /// A way that an earlier run took, though with an input that did not go on to the sink that this one passed.
    Again,
    Unknown,
}

impl Fork {
    /// Whether a proof must take it. The others are shortcuts to paths that branches also lead to, or end in a fault
    /// that is no target's.
    pub(super) fn is_needed_for_proof(&self) -> bool {
        match self.change {
            Change::Branch(_) | Change::Fail { .. } => self.way != Way::Again,
            Change::Fault { .. } => self.way != Way::Aside,
            Change::Repeat { .. } | Change::Insert { .. } => false,
        }
    }
}

impl Way {
    pub(super) fn block(self) -> Option<BlockIndex> {
        if let Way::Block(block) = self { Some(block) } else { None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Change {
    Branch(Term),
    /// Makes a target's operation fault, if possible under `visibly` too, which a sanitizer is sure to see.
    Fault {
        condition: Term,
        visibly: Term,
    },
    Fail {
        site: Site,
        function: FuncId,
        occurrence: u32,
    },
    /// Repeats a piece of the input, to fill buffers and stacks whose limits no branch on the input shows.
    Repeat {
        source: SourceId,
        offset: u32,
        length: u32,
        times: u32,
    },
    /// Puts bytes into the input: a taint kind's marked ones, the numbers that `scanf` lacks, or a long line.
    Insert {
        source: SourceId,
        offset: u32,
        bytes: [&'static [u8]; 2],
    },
}

impl Path {
    /// Whether a glance shows that `condition` holds on every run that gets this far.
    pub(super) fn implies(&self, condition: Term, symbols: &mut Symbols) -> bool {
        match symbols.sole_byte(condition) {
            Some(byte) => (self.domain(byte) & !symbols.byte_set(condition)).is_empty(),
            None => condition == Term::TRUE || self.known.contains(&condition),
        }
    }

    pub(super) fn domain(&self, byte: Var) -> ByteSet {
        self.domains.get(&byte).copied().unwrap_or(ByteSet::ALL)
    }

    pub(super) fn assume(&mut self, condition: Term, symbols: &mut Symbols) {
        let first = self.constraints.len();
        symbols.conjuncts(condition, &mut self.constraints);
        self.known.insert(condition);
        for &part in &self.constraints[first..] {
            if let Some(byte) = symbols.sole_byte(part) {
                self.domains.insert(byte, self.domain(byte) & symbols.byte_set(part));
            }
        }
        self.extend(Change::Branch(condition));
    }

    /// Notes that this run made `change`.
    pub(super) fn extend(&mut self, change: Change) {
        self.prefixes.push(self.name_after(change));
    }

    pub(super) fn name_after(&self, change: Change) -> u64 {
        match change {
            Change::Fault { condition, .. } => self.name_after(Change::Branch(condition)),
            _ => mix((self.prefixes.last(), change)),
        }
    }
}

/// A hash whose every bit depends on all of `value`.
pub(super) fn mix(value: impl Hash) -> u64 {
    let hash = FxBuildHasher.hash_one(value);
    let hash = (hash ^ hash >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    hash ^ hash >> 29
}

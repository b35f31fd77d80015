//! The arena of hash-consed terms.

use rustc_hash::FxHashMap;

/// Terms are 1 to 64 bits wide, and a boolean is a term of width 1. Operands are always older than their users.
#[derive(Debug, Clone)]
pub struct Terms {
    nodes: Vec<(Node, u8)>,
    index: FxHashMap<(Node, u8), Term>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A variable, numbered by whoever owns the arena.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(pub u32);

/// Tells equal constants apart, so that a client can follow one through `ite`s. It has no bearing on a term's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

impl Label {
    pub const NONE: Label = Label(0);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    Const(u64, Label),
    Var(Var),
    Not(Term),
    Binary(BinOp, Term, Term),
    Compare(CmpOp, Term, Term),
    Ite(Term, Term, Term),
    ZeroExtend(Term),
    SignExtend(Term),
    /// The bits from this one up, as many as the term is wide.
    Extract(Term, u8),
    /// The high part, then the low part.
    Concat(Term, Term),
}

/// As SMT-LIB defines them, division by zero and long shifts included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CmpOp {
    Eq,
    ULt,
    SLt,
}

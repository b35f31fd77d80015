//! What a term is made of, and what each operation computes.

use serde::{Deserialize, Serialize};

use super::Term;
use crate::ir::BinaryOp;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

impl Node {
    #[inline]
    pub fn operands(self) -> impl DoubleEndedIterator<Item = Term> {
        let (operands, count) = match self {
            Node::Const(..) | Node::Var(_) => ([Term::FALSE; 3], 0),
            Node::Not(a) | Node::ZeroExtend(a) | Node::SignExtend(a) | Node::Extract(a, _) => ([a; 3], 1),
            Node::Binary(_, a, b) | Node::Compare(_, a, b) | Node::Concat(a, b) => ([a, b, b], 2),
            Node::Ite(c, a, b) => ([c, a, b], 3),
        };
        operands.into_iter().take(count)
    }

    /// The same operation on other operands.
    #[inline]
    pub fn map(self, mut f: impl FnMut(Term) -> Term) -> Node {
        match self {
            Node::Const(..) | Node::Var(_) => self,
            Node::Not(a) => Node::Not(f(a)),
            Node::Binary(op, a, b) => Node::Binary(op, f(a), f(b)),
            Node::Compare(op, a, b) => Node::Compare(op, f(a), f(b)),
            Node::Ite(c, a, b) => Node::Ite(f(c), f(a), f(b)),
            Node::ZeroExtend(a) => Node::ZeroExtend(f(a)),
            Node::SignExtend(a) => Node::SignExtend(f(a)),
            Node::Extract(a, low) => Node::Extract(f(a), low),
            Node::Concat(high, low) => Node::Concat(f(high), f(low)),
        }
    }
}

/// A variable, numbered by whoever owns the arena.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Var(pub u32);

/// Tells equal constants apart, so that a client can follow one through `ite`s. It has no bearing on a term's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Label(pub u32);

impl Label {
    pub const NONE: Label = Label(0);
}

/// As SMT-LIB defines them, division by zero and long shifts included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

impl From<BinaryOp> for BinOp {
    fn from(op: BinaryOp) -> BinOp {
        match op {
            BinaryOp::Add => BinOp::Add,
            BinaryOp::Sub => BinOp::Sub,
            BinaryOp::Mul => BinOp::Mul,
            BinaryOp::UDiv => BinOp::UDiv,
            BinaryOp::SDiv => BinOp::SDiv,
            BinaryOp::URem => BinOp::URem,
            BinaryOp::SRem => BinOp::SRem,
            BinaryOp::And => BinOp::And,
            BinaryOp::Or => BinOp::Or,
            BinaryOp::Xor => BinOp::Xor,
            BinaryOp::Shl => BinOp::Shl,
            BinaryOp::LShr => BinOp::LShr,
            BinaryOp::AShr => BinOp::AShr,
        }
    }
}

impl BinOp {
    /// The operands must fit in `width` bits, and the result does.
    #[inline]
    pub fn apply(self, a: u64, b: u64, width: u32) -> u64 {
        let (signed_a, signed_b) = (signed(a, width), signed(b, width));
        let result = match self {
            BinOp::Add => a.wrapping_add(b),
            BinOp::Sub => a.wrapping_sub(b),
            BinOp::Mul => a.wrapping_mul(b),
            BinOp::UDiv => a.checked_div(b).unwrap_or(u64::MAX),
            BinOp::URem => a.checked_rem(b).unwrap_or(a),
            BinOp::SDiv if b == 0 && signed_a < 0 => 1,
            BinOp::SDiv if b == 0 => u64::MAX,
            BinOp::SDiv => signed_a.wrapping_div(signed_b) as u64,
            BinOp::SRem if b == 0 => a,
            BinOp::SRem => signed_a.wrapping_rem(signed_b) as u64,
            BinOp::And => a & b,
            BinOp::Or => a | b,
            BinOp::Xor => a ^ b,
            BinOp::Shl | BinOp::LShr if b >= u64::from(width) => 0,
            BinOp::Shl => a << b,
            BinOp::LShr => a >> b,
            BinOp::AShr => (signed_a >> b.min(63)) as u64,
        };
        result & mask(width)
    }

    pub(super) fn commutes(self) -> bool {
        matches!(self, BinOp::Add | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CmpOp {
    Eq,
    ULt,
    SLt,
}

impl CmpOp {
    #[inline]
    pub fn holds(self, a: u64, b: u64, width: u32) -> bool {
        match self {
            CmpOp::Eq => a == b,
            CmpOp::ULt => a < b,
            CmpOp::SLt => signed(a, width) < signed(b, width),
        }
    }
}

/// The low `width` bits set, for a width from 0 to 64.
#[inline]
pub fn mask(width: u32) -> u64 {
    u64::MAX.checked_shr(64 - width).unwrap_or(0)
}

/// The low `width` bits of `value`, read as two's complement.
#[inline]
pub fn signed(value: u64, width: u32) -> i64 {
    (value as i64) << (64 - width) >> (64 - width)
}

pub(super) fn sign_bit(width: u32) -> u64 {
    1 << (width - 1)
}

/// The number whose product with `odd` is 1, at every width.
pub(super) fn inverse(odd: u64) -> u64 {
    // Each of Newton's steps doubles the correct bits, from three.
    (0..5).fold(odd, |x, _| x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x))))
}

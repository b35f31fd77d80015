//! Bit-vector terms and the procedures that decide them. Knows nothing of programs.

mod terms;

pub use terms::{BinOp, CmpOp, Label, Node, Term, Terms, Var};

//! Bit-vector terms and the procedures that decide them. Knows nothing of programs.

mod bounds;
mod display;
mod model;
mod node;
mod simplify;
mod solve;
mod terms;
#[cfg(test)]
mod tests;

pub use bounds::KnownBits;
pub use model::{Evaluator, Model};
pub use node::{BinOp, CmpOp, Label, Node, Var, mask, signed};
pub use solve::{Answer, Layer, decide_cheaply, solve};
pub use terms::{Remap, Term, Terms};

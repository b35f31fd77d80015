//! Wires the stages together.

pub mod load;

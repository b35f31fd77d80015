//! Control flow: path conditions, loops, and the walk that splits and merges states.

pub(super) mod exits;
pub(super) mod gating;
pub(super) mod iteration;
pub(super) mod loops;
pub(super) mod walk;

//! The guarded symbolic heap, from which reads abduce the precondition.

pub(super) mod access;
mod blanks;
pub(super) mod heap;
pub(super) mod history;
pub(super) mod lengths;
pub(super) mod objects;
mod unlinking;

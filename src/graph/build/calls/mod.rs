//! Calls: by summary, by library model, or by what the callee may write.

pub(super) mod apply;
pub(super) mod call;
pub(super) mod models;
pub(super) mod sequence;
pub(super) mod text;

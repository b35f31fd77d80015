//! What a function does to its inputs, and the summary that tells its callers.

pub(super) mod effects;
pub(super) mod lifting;
pub(super) mod lists;
pub(super) mod nullness;
pub(super) mod postcondition;
pub(super) mod summarise;

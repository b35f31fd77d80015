//! What one run keeps for the next, by content. `docs/cache.md` says what invalidates what.

mod includes;
mod keys;
mod names;
mod store;
mod units;
mod verdicts;

pub(super) use keys::Keys;
pub(super) use names::Names;
pub(super) use store::{Digest, Store};
pub(super) use units::Units;
pub(super) use verdicts::Verdicts;

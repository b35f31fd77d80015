//! What one run keeps for the next, by content. `docs/cache.md` says what invalidates what.

mod includes;
mod store;
mod units;

pub(super) use store::Store;
pub(super) use units::Units;

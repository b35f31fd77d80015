//! Call sequences for libraries, their drivers, and `.ktest` files.

mod api;
mod arguments;
mod builder;
mod callbacks;
mod driver;
mod habits;
mod inspect;
mod ktest;
mod names;
mod prototype;
mod reach;
mod samples;
mod sequence;
mod status;
mod types;
mod usage;

pub use api::Api;
pub use driver::Driver;
pub use ktest::{Inputs, KTest, KTestError};
pub use reach::callers_of;
pub use sequence::{Doubt, FEW_FUNCTIONS, Sequence};

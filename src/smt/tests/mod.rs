//! The simplifier's normal forms, and seeded comparisons of every layer with Z3.

mod normal_forms;
mod properties;
mod queries;
mod random;

//! A bug finder for C and C++ that reproduces what it reports. `docs/architecture.md` maps the code.
//!
//! A module imports only modules that stand above it here.

pub mod ir;

pub mod smt;

pub mod library;

pub mod finding;

pub mod sandbox;

pub mod capture;

pub mod graph;

pub mod sparse;

pub mod checkers;

pub mod llvm;

pub mod exec;

pub mod proof;

pub mod witness;

pub mod replay;

pub mod validate;

pub mod report;

pub mod pipeline;

pub mod cli;

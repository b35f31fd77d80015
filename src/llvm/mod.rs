//! Lowers one unit's bitcode or textual LLVM IR to a [`Program`]. No LLVM pass runs, and no LLVM type leaves here.

mod address;
mod arithmetic;
mod builder;
mod call;
mod clang_flags;
mod constant;
mod debug_info;
mod fields;
mod function;
mod instruction;
mod intrinsic;
mod producer;
mod raw;
mod scalars;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod unit;
mod variables;
mod vector;

use crate::ir::Program;
pub use clang_flags::clang_flags;
use raw::{Context, Module};
use serde::{Deserialize, Serialize};

/// The major version of the LLVM that reads bitcode.
pub const VERSION: u32 = 19;

#[derive(Debug, Serialize, Deserialize)]
pub struct Lowered {
    pub program: Program,
    pub has_debug_info: bool,
    /// Functions that are left without a body because lowering them panicked.
    pub failed_functions: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it was written by LLVM {0}, and habeas reads LLVM {VERSION} and older: rebuild it with clang-{VERSION}")]
    Newer(u32),
    #[error("it is not valid LLVM IR: {0}")]
    Invalid(String),
    #[error("it is not for a 64-bit little-endian target")]
    Target,
}

/// Damaged input can abort the process, so anything that Clang did not just write must pass [`check`] first.
pub fn lower(bytes: &[u8]) -> Result<Lowered, Error> {
    Ok(unit::lower(&parse(&Context::create(), bytes)?))
}

/// Does all that [`lower`] does, after LLVM's verifier. For a process that can afford to die.
pub fn check(bytes: &[u8]) -> Result<(), Error> {
    let context = Context::create();
    let module = parse(&context, bytes)?;
    module.verify().map_err(|message| invalid(&message))?;
    unit::lower(&module);
    Ok(())
}

fn parse<'c>(context: &'c Context, bytes: &[u8]) -> Result<Module<'c>, Error> {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let module = Module::parse(context, text).map_err(|message| match producer::major_version(bytes) {
        Some(version) if version > VERSION => Error::Newer(version),
        _ => invalid(&message),
    })?;
    if module.is_64_bit_little_endian() { Ok(module) } else { Err(Error::Target) }
}

fn invalid(message: &str) -> Error {
    Error::Invalid(message.lines().next().unwrap_or_default().trim_start_matches([':', ' ']).replacen("error: ", "", 1))
}

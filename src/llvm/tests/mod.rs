//! Lowering, checked on what Clang really emits.

mod bad_input;
mod code;
mod intrinsics;
mod source_info;

use super::testing::{function_named, program_with};
use crate::ir::Program;

/// Asserts that the text of `function` has each of `parts`, in order.
#[track_caller]
fn assert_lowers_to(program: &Program, function: &str, parts: &[&str]) {
    let text = program.display_function(function_named(program, function)).to_string();
    parts.iter().fold(text.as_str(), |rest, part| match rest.split_once(part) {
        Some((_, rest)) => rest,
        None => panic!("`{part}` is missing or out of order in\n{text}"),
    });
}

fn compile(name: &str, text: &str) -> Program {
    program_with(&[(name, text)], &[], &[])
}

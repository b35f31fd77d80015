//! Says why a candidate is refuted, in the words of the source.

use std::collections::BTreeSet;

use super::Argument;
use super::claim::Claim;
use crate::finding::Kind;
use crate::ir::{FuncId, Loc, Program};

/// How many names or lines a list shows.
const LISTED: usize = 4;

pub(super) fn reason(program: &Program, claim: &Claim, argument: &Argument) -> String {
    let names = |functions: &BTreeSet<FuncId>| {
        let own = functions.iter().filter(|&&it| !program.is_in_system_header(it));
        let names: BTreeSet<String> = own.map(|&it| format!("`{}`", program.functions[it].short_name())).collect();
        listed(names.into_iter().collect())
    };
    let home = program.functions[claim.function].loc.map(|loc| loc.file);
    let places = |locs: &BTreeSet<Loc>| {
        let place = |loc: &Loc| match Some(loc.file) == home {
            true => format!("line {}", loc.line),
            false => format!("{}:{}", program.files[loc.file].name, loc.line),
        };
        let mut places: Vec<String> = locs.iter().map(place).collect();
        places.dedup();
        (if places.len() > 1 { "s" } else { "" }, listed(places))
    };

    let function = program.functions[claim.function].short_name();
    let mut reason = conclusion(claim, argument).to_owned();
    reason += &if argument.callers.is_empty() {
        format!(" in any run of `{function}`, whatever its arguments and memory")
    } else {
        format!(" in any call of `{function}`, which runs only under {}", names(&argument.callers))
    };
    let mut grounds = Vec::new();
    if !argument.grounds.tests.is_empty() {
        let (plural, places) = places(&argument.grounds.tests);
        grounds.push(format!("the test{plural} at {places}"));
    }
    if !argument.grounds.loops.is_empty() {
        let (plural, places) = places(&argument.grounds.loops);
        grounds.push(format!("invariants of the loop{plural} at {places}"));
    }
    let followed = names(&argument.followed);
    grounds.extend((!followed.is_empty()).then(|| format!("the code of {followed}")));
    if !grounds.is_empty() {
        reason += &format!("; the proof uses {}", grounds.join("; "));
    }
    reason
}

fn conclusion(claim: &Claim, argument: &Argument) -> &'static str {
    match claim.kind {
        Kind::NullDereference => "no null pointer is used here",
        Kind::UseAfterFree => "no released memory is used here",
        Kind::DoubleFree => "nothing is released a second time here",
        Kind::InvalidFree => "only null or the start of a matching block is released here",
        Kind::MemoryLeak | Kind::ResourceLeak if argument.hands_over => {
            "what this call acquires is released, returned or left with an owner"
        }
        Kind::MemoryLeak | Kind::ResourceLeak => "what this call acquires is released",
        Kind::UninitializedRead if claim.declaration.is_some() => "the variable is set before it is used here",
        Kind::UninitializedRead => "all that this line uses is set",
        Kind::DivisionByZero => "the divisor is not zero",
        Kind::OutOfBounds => "the access stays in bounds",
        Kind::AssertionFailure => "the assertion holds",
        Kind::PathTraversal | Kind::CommandInjection | Kind::FormatString | Kind::SensitiveDataLeak => {
            unreachable!("no claim is made about taint")
        }
    }
}

fn listed(mut items: Vec<String>) -> String {
    if items.len() > LISTED {
        let rest = items.drain(LISTED - 1..).count();
        items.push(format!("{rest} more"));
    }
    match items.split_last() {
        Some((last, first @ [_, ..])) => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

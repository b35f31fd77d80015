//! Who can get to a function.

use rustc_hash::FxHashSet;

use crate::graph::CallGraph;
use crate::ir::FuncId;

/// `functions` and all that call them, directly or not, nearest first.
pub fn callers_of(calls: &CallGraph, functions: impl IntoIterator<Item = FuncId>) -> Vec<FuncId> {
    let mut seen = FxHashSet::default();
    let mut found: Vec<FuncId> = functions.into_iter().filter(|&function| seen.insert(function)).collect();
    let mut next = 0;
    while let Some(&function) = found.get(next) {
        found.extend(calls.callers(function).iter().filter(|&&caller| seen.insert(caller)));
        next += 1;
    }
    found
}

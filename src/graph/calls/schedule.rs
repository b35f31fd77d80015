//! The order in which functions are analysed: callees first, in parallel, with the same result on any number of threads.

use std::sync::atomic::{AtomicU32, Ordering};

use index_vec::{IndexVec, index_vec};

use super::CallGraph;
use crate::ir::{FuncId, Program};

/// A call through a pointer with more targets than this uses none of their summaries.
const MOST_TARGETS: usize = 6;

/// The call graph with every cycle cut.
#[derive(Debug)]
pub struct Schedule {
    waits_for: IndexVec<FuncId, Vec<FuncId>>,
    awaited_by: IndexVec<FuncId, Vec<FuncId>>,
}

impl Schedule {
    pub fn new(program: &Program, calls: &CallGraph) -> Schedule {
        let mut waits_for = calls.edges(program, MOST_TARGETS);
        let rank = postorder(program, calls, &waits_for);
        let mut awaited_by = index_vec![Vec::new(); rank.len()];
        for (caller, callees) in waits_for.iter_mut_enumerated() {
            callees.retain(|&callee| rank[callee] < rank[caller]);
            callees.iter().for_each(|&callee| awaited_by[callee].push(caller));
        }
        Schedule { waits_for, awaited_by }
    }

    /// Whether `callee` is always finished before `caller` starts.
    pub fn precedes(&self, callee: FuncId, caller: FuncId) -> bool {
        self.waits_for[caller].binary_search(&callee).is_ok()
    }

    /// The callees that precede `caller`.
    pub fn awaited(&self, caller: FuncId) -> &[FuncId] {
        &self.waits_for[caller]
    }

    /// Visits every function, each after those that precede it.
    pub fn run(&self, visit: &(dyn Fn(FuncId) + Sync)) {
        let waiting = self.waits_for.iter().map(|callees| AtomicU32::new(callees.len() as u32)).collect();
        let run = Run { schedule: self, waiting, visit };
        rayon::scope(|scope| {
            self.waits_for.indices().filter(|&f| self.waits_for[f].is_empty()).for_each(|f| run.spawn(scope, f));
        });
    }
}

struct Run<'a> {
    schedule: &'a Schedule,
    waiting: IndexVec<FuncId, AtomicU32>,
    visit: &'a (dyn Fn(FuncId) + Sync),
}

impl Run<'_> {
    fn spawn<'s>(&'s self, scope: &rayon::Scope<'s>, function: FuncId) {
        scope.spawn(move |scope| {
            (self.visit)(function);
            for &caller in &self.schedule.awaited_by[function] {
                if self.waiting[caller].fetch_sub(1, Ordering::AcqRel) == 1 {
                    self.spawn(scope, caller);
                }
            }
        });
    }
}

/// Each function's position in a depth-first postorder. Starting from the entries makes the cut edges those that lead
/// back towards them.
fn postorder(program: &Program, calls: &CallGraph, edges: &IndexVec<FuncId, Vec<FuncId>>) -> IndexVec<FuncId, u32> {
    let mut roots: Vec<_> = edges.indices().collect();
    roots.sort_by_key(|&f| (!calls.callers(f).is_empty(), !program.functions[f].is_public));
    let mut rank = index_vec![0; edges.len()];
    let mut seen = index_vec![false; edges.len()];
    let mut finished = 0;
    for root in roots {
        let mut stack = Vec::new();
        if !std::mem::replace(&mut seen[root], true) {
            stack.push((root, edges[root].iter()));
        }
        while let Some((function, callees)) = stack.last_mut() {
            if let Some(&callee) = callees.find(|&&callee| !seen[callee]) {
                seen[callee] = true;
                stack.push((callee, edges[callee].iter()));
            } else {
                rank[*function] = finished;
                finished += 1;
                stack.pop();
            }
        }
    }
    rank
}

//! Who calls whom, with function pointers and virtual calls resolved.

mod classes;
mod pointers;
mod schedule;

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
pub(super) use pointers::definitions;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
pub use schedule::Schedule;

use crate::ir::{Body, Call, FuncId, InstId, Op, Operand, Program, Site};

#[derive(Debug)]
pub struct CallGraph {
    callees: IndexVec<FuncId, Vec<FuncId>>,
    callers: IndexVec<FuncId, Vec<FuncId>>,
    indirect: FxHashMap<Site, Arc<[FuncId]>>,
    address_taken: IndexVec<FuncId, bool>,
}

impl CallGraph {
    pub fn new(program: &Program) -> CallGraph {
        let pointers::Resolution { indirect, address_taken } = pointers::resolve(program);
        let mut graph = CallGraph { callees: IndexVec::new(), callers: IndexVec::new(), indirect, address_taken };
        graph.callees = graph.edges(program, usize::MAX);
        graph.callers = index_vec![Vec::new(); program.functions.len()];
        for (caller, callees) in graph.callees.iter_enumerated() {
            callees.iter().for_each(|&callee| graph.callers[callee].push(caller));
        }
        graph
    }

    /// Sorted, and with functions that have no body.
    pub fn callees(&self, function: FuncId) -> &[FuncId] {
        &self.callees[function]
    }

    pub fn callers(&self, function: FuncId) -> &[FuncId] {
        &self.callers[function]
    }

    /// What `call` may reach. Through a pointer this is a good guess, not a proof.
    pub fn targets<'a>(&'a self, site: Site, call: &'a Call) -> &'a [FuncId] {
        match &call.callee {
            Operand::Function(function) => std::slice::from_ref(function),
            _ => self.indirect.get(&site).map_or(&[], |targets| targets),
        }
    }

    pub fn is_address_taken(&self, function: FuncId) -> bool {
        self.address_taken[function]
    }

    /// Each function's callees, leaving out calls with more than `most` targets.
    fn edges(&self, program: &Program, most: usize) -> IndexVec<FuncId, Vec<FuncId>> {
        let callees_of = |function: FuncId| {
            let calls = program.functions[function].body.iter().flat_map(calls_in);
            let targets = calls.map(|(inst, call)| self.targets(Site { function, inst }, call));
            let mut callees: Vec<_> = targets.filter(|targets| targets.len() <= most).flatten().copied().collect();
            callees.sort_unstable();
            callees.dedup();
            callees
        };
        (0..program.functions.len()).into_par_iter().map(FuncId::new).map(callees_of).collect::<Vec<_>>().into()
    }

    /// The strongly connected components, callees first.
    pub(super) fn components(&self) -> Vec<Vec<FuncId>> {
        let mut graph = DiGraph::<(), ()>::new();
        self.callees.iter().for_each(|_| _ = graph.add_node(()));
        for (caller, callees) in self.callees.iter_enumerated() {
            graph.extend_with_edges(callees.iter().map(|callee| (caller.raw(), callee.raw())));
        }
        let functions = |nodes: Vec<NodeIndex>| nodes.into_iter().map(|node| FuncId::new(node.index())).collect();
        kosaraju_scc(&graph).into_iter().map(functions).collect()
    }
}

pub fn calls_in(body: &Body) -> impl Iterator<Item = (InstId, &Call)> {
    body.insts.iter_enumerated().filter_map(|(id, inst)| match &inst.op {
        Op::Call(call) => Some((id, &**call)),
        _ => None,
    })
}

//! A graph that can still be searched, and the compaction that makes it cheap to keep.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::summary::Summary;
use super::{CallId, CallInstance, Definition, Graph, Input, Use, Values};
use crate::ir::FuncId;
use crate::smt::Term;

#[derive(Debug)]
pub struct Draft {
    pub function: FuncId,
    pub values: Values,
    /// In the order in which they can happen.
    pub uses: Vec<Use>,
    /// The function was too large to follow all its calls and loops.
    pub was_cut: bool,
    /// The graphs whose summaries it used.
    pub applied: FxHashMap<FuncId, Arc<Graph>>,
    pub(super) calls: IndexVec<CallId, CallInstance>,
    pub(super) abstract_callees: Vec<FuncId>,
    pub(super) summary: Summary,
}

impl Draft {
    /// Drops every node that neither callers nor `kept` can reach, and renumbers `kept`.
    pub fn finish(self, mut kept: Vec<&mut Term>) -> Graph {
        let Values { terms, variables, origins, inputs, pointers, .. } = self.values;
        let Draft { function, mut applied, calls, abstract_callees, summary, .. } = self;
        let mut graph = Graph {
            function,
            terms,
            variables,
            inputs,
            calls,
            inner: applied.remove(&function),
            abstract_callees,
            origins,
            pointers: Vec::new(),
            summary,
        };
        let mut roots: Vec<_> = kept.iter().map(|term| **term).collect();
        visit_terms(&mut graph, &mut |term| roots.push(*term));
        let moved = graph.terms.compact(roots);
        let mut renumber = |term: &mut Term| *term = moved.get(*term).expect("roots are kept");
        kept.iter_mut().for_each(|term| renumber(term));
        visit_terms(&mut graph, &mut renumber);
        graph.pointers = pointers.into_iter().filter_map(|pointer| moved.get(pointer)).collect();
        graph.pointers.sort_unstable();
        graph.variables.shrink_to_fit();
        graph
    }
}

fn visit_terms(graph: &mut Graph, visit: &mut impl FnMut(&mut Term)) {
    for variable in &mut graph.variables {
        visit(&mut variable.fact);
        if let Definition::Alias(term) | Definition::Result { from: term, .. } = &mut variable.definition {
            visit(term);
        }
    }
    for input in &mut graph.inputs {
        if let Input::Cell(cell) = input {
            visit(&mut cell.base);
            visit(&mut cell.offset);
        }
    }
    for call in &mut graph.calls {
        visit(&mut call.condition);
        call.actuals.iter_mut().for_each(|(_, actual)| visit(actual));
    }
    graph.summary.visit_terms(visit);
}

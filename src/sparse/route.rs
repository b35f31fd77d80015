//! The calls that a group of flows passes through. Their conditions are the likeliest to rule the flows out.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Flow;
use super::slice::{Instance, Slice};
use crate::graph::Definition;
use crate::ir::Site;
use crate::smt::Term;

/// After this many nodes have been searched, any other is taken to depend on the source.
const MOST_SEARCHED: usize = 20_000;

pub(super) struct Route {
    calls: FxHashSet<Site>,
    /// The calls that the sources lie in. Empty for guesses, which are not worth the search.
    source_calls: FxHashSet<Site>,
    /// Which nodes of the flows' own function depend on what those calls did.
    dependent: FxHashMap<Term, bool>,
}

impl Route {
    pub(super) fn of(group: &[Flow]) -> Route {
        let sources = |flow: &Flow| flow.source.as_ref().map(|source| source.trail.clone());
        let trails: Vec<_> =
            group.iter().flat_map(|flow| sources(flow).into_iter().chain([flow.sink.clone()])).collect();
        let firm = group.iter().filter(|flow| flow.standing.starts_firm());
        Route {
            calls: trails.iter().flat_map(|trail| trail.sites()).collect(),
            source_calls: firm.filter_map(sources).map(|trail| trail.first()).collect(),
            dependent: FxHashMap::default(),
        }
    }

    /// Whether `node` lies in one of the calls or, if `is_thorough`, depends on what a source's call did.
    pub(super) fn bears_on(&mut self, slice: &Slice, node @ (frame, term): Instance, is_thorough: bool) -> bool {
        match slice.call_of(node) {
            Some(call) => self.calls.contains(&call),
            None => is_thorough && frame == Slice::FIRST && !self.source_calls.is_empty() && self.depends(slice, term),
        }
    }

    fn depends(&mut self, slice: &Slice, term: Term) -> bool {
        if let Some(&known) = self.dependent.get(&term) {
            return known;
        }
        if self.dependent.len() > MOST_SEARCHED {
            return true;
        }
        let graph = slice.graph(Slice::FIRST);
        let depends = match slice.variable((Slice::FIRST, term)).map(|variable| variable.definition) {
            Some(Definition::Import { call, .. }) => self.source_calls.contains(&graph.calls[call].site),
            Some(Definition::Fails(site)) => self.source_calls.contains(&site),
            Some(Definition::Alias(inner)) => self.depends(slice, inner),
            Some(_) => false,
            None => graph.terms.node(term).operands().any(|operand| self.depends(slice, operand)),
        };
        self.dependent.insert(term, depends);
        depends
    }
}

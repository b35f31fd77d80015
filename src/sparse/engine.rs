//! The two ways of getting a flow's condition. They share the graph, the search, the checkers and the solver.

use std::str::FromStr;

use serde::Serialize;

use super::Flows;
use crate::graph::{Draft, Graph};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Engine {
    /// Solves on the graphs, and clones a callee's node only when a model rests on it.
    #[default]
    Fused,
    /// The baseline of the Fusion paper: summaries store conditions, each call clones them, and a query is whole.
    Pinpoint,
}

impl Engine {
    /// The graph that is kept of `draft`, to which `flows` then refer.
    pub fn finish(self, draft: Draft, flows: &mut Flows) -> Graph {
        let callees = (self == Engine::Pinpoint).then(|| draft.applied.clone());
        let mut graph = draft.finish(flows.terms());
        if let Some(callees) = callees {
            graph.store_conditions(flows.terms().into_iter().map(|term| *term).collect(), &callees);
        }
        graph
    }
}

impl FromStr for Engine {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Engine, Self::Err> {
        match name {
            "fused" => Ok(Engine::Fused),
            "pinpoint" => Ok(Engine::Pinpoint),
            _ => Err("the engines are `fused` and `pinpoint`"),
        }
    }
}

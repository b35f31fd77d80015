//! A graph is stored without its callees' graphs, and joined to them again when it is read.

use std::sync::Arc;

use super::{Graph, Trail};
use crate::ir::FuncId;

impl Graph {
    /// Completes a graph that has just been deserialised. `None` if a callee's graph is missing.
    pub fn join(mut self, callees: &dyn Fn(FuncId) -> Option<Arc<Graph>>) -> Option<Arc<Graph>> {
        for call in &mut self.calls {
            call.callee = callees(call.callee.function)?;
        }
        Some(Arc::new(self))
    }

    /// The graph that the function's calls of itself use.
    pub fn inner(&self) -> Option<&Graph> {
        self.calls.iter().map(|call| &*call.callee).find(|callee| callee.function == self.function)
    }

    /// Roughly how much memory it takes, without its callees.
    pub fn bytes(&self) -> usize {
        const TERM: usize = 24;
        const LINK: usize = 48;
        let (origins, effects) = (&self.origins[..], &self.summary.effects[..]);
        let trails = origins.iter().map(|origin| &origin.trail).chain(effects.iter().map(|effect| &effect.trail));
        let calls = self.calls.iter().map(|call| size_of_val(call) + 8 * (call.actuals.len() + call.objects.len()));
        size_of::<Graph>()
            + TERM * self.terms.len()
            + size_of_val(&self.variables[..])
            + size_of_val(&self.inputs.raw[..])
            + size_of_val(origins)
            + size_of_val(effects)
            + size_of_val(&self.summary.outputs[..])
            + LINK * trails.flat_map(Trail::sites).count()
            + calls.sum::<usize>()
    }
}

/// For `#[serde(with)]` on a callee's graph, which comes back as an empty stand-in.
pub(super) mod callee {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Arc, FuncId, Graph};

    pub(in crate::graph) fn serialize<S: Serializer>(callee: &Graph, serializer: S) -> Result<S::Ok, S::Error> {
        callee.function.serialize(serializer)
    }

    pub(in crate::graph) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Graph>, D::Error> {
        Ok(Arc::new(Graph { function: FuncId::deserialize(deserializer)?, ..Graph::default() }))
    }
}

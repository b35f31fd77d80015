//! Call stacks, interned so that one fits in four bytes and is the same in every run.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::ir::Site;

index_vec::define_index_type! { pub(super) struct ContextId = u32; }

/// `None` is the empty stack: the entry's own code.
pub(super) type Context = Option<ContextId>;

#[derive(Default)]
pub(super) struct Contexts {
    nodes: IndexVec<ContextId, (Context, Site)>,
    ids: FxHashMap<(Context, Site), ContextId>,
}

impl Contexts {
    pub(super) fn push(&mut self, callers: Context, site: Site) -> Context {
        Some(*self.ids.entry((callers, site)).or_insert_with(|| self.nodes.push((callers, site))))
    }

    /// Innermost first.
    pub(super) fn sites(&self, context: Context) -> impl Iterator<Item = Site> {
        std::iter::successors(context, |&id| self.nodes[id].0).map(|id| self.nodes[id].1)
    }
}

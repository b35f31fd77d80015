//! Nodes that take themselves off a doubly linked list. `*node->previous = node->next` changes the cell that led to the
//! node, although the two are taken not to alias.

use crate::graph::build::Builder;
use crate::graph::build::memory::heap::Place;
use crate::graph::dependence::{Access, Part};
use crate::graph::{Carries, ObjectId};
use crate::smt::{Label, Term};

impl Builder<'_> {
    /// `value`, which was read from `holder`, without the nodes that were first found there and have since been
    /// unlinked and released.
    pub(super) fn without_unlinked(&mut self, value: Term, holder: ObjectId, access: Access) -> Term {
        if access.size != 8 || !self.values.carries(value).any(Carries::INPUT | Carries::OPAQUE) {
            return value;
        }
        let mut targets = self.values.targets(value).to_vec();
        let count = targets.len();
        targets.retain(|target| self.values.object(target.base).is_none_or(|node| !self.has_left(node, holder)));
        if targets.len() == count {
            return value;
        }
        let next = self.lost(holder, access, Label::NONE);
        self.values.choice(&targets, Some(next)).unwrap_or(next)
    }

    fn has_left(&self, node: ObjectId, holder: ObjectId) -> bool {
        let holder_of = |object: ObjectId| self.objects.get(object)?.holder;
        let heap = &self.state.heap;
        holder_of(node) == Some(holder)
            && !heap.overlapping(Place::start(node, Part::Released), 1).is_empty()
            && heap.cells().iter().any(|cell| {
                cell.place.part == Part::Bytes && cell.access.size == 8 && holder_of(cell.place.object) == Some(node)
            })
    }
}

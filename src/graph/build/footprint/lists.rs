//! List segments: a chain of releases is folded into `list(head)`, and unfolded again over the nodes a caller knows.

use crate::graph::build::Builder;
use crate::graph::dependence::Access;
use crate::graph::summary::{Action, Effect, ListRelease};
use crate::graph::trail::At;
use crate::graph::{Definition, Input, ObjectKind};
use crate::smt::{Node, Term};

/// How many nodes of a list are released one by one. The rest escape.
const LONGEST_LIST: usize = 6;
const LARGEST_CONDITION: u32 = 200;

impl Builder<'_> {
    /// Where one instruction releases an input and also its successor, whatever they hold, it releases the whole list.
    pub(in crate::graph) fn fold_lists(&mut self) {
        for index in 0..self.lifted.all.len() {
            let Some(list) = self.list_released_by(&self.lifted.all[index].effect) else { continue };
            let head = self.lifted.all[index].effect.base;
            for position in 0..self.lifted.all.len() {
                if self.follows(self.lifted.all[position].effect.base, head, list.next) {
                    self.lifted.all[position].withdraw();
                }
            }
            let mut folded = self.lifted.all[index].clone();
            self.lifted.all[index].withdraw();
            folded.effect.action = Action::ReleaseList(list);
            self.lifted.all.push(folded);
        }
    }

    fn list_released_by(&self, first: &Effect) -> Option<ListRelease> {
        let Action::Release { family, by, is_counted: false } = first.action else { return None };
        let is_twin = |other: &&Effect| other.action == first.action && other.trail.last() == first.trail.last();
        let mut twins = self.lifted.all.iter().map(|pending| &pending.effect).filter(is_twin);
        twins.find_map(|second| {
            let (_, next) = self.link(second.base).filter(|&(from, _)| from == first.base)?;
            let is_unconditional = |effect: &Effect| {
                effect.condition != Term::FALSE
                    && self.values.terms.size(effect.condition) <= LARGEST_CONDITION
                    && self.tests_only_links(effect.condition, second.base)
            };
            (is_unconditional(first) && is_unconditional(second)).then_some(ListRelease { family, by, next })
        })
    }

    /// The pointer and offset that the input `node` was read from.
    fn link(&self, node: Term) -> Option<(Term, i64)> {
        let Input::Cell(cell) = self.values.inputs[self.values.input_of(node)?] else { return None };
        Some((cell.base, self.values.terms.as_const(cell.offset)? as i64))
    }

    fn follows(&self, node: Term, head: Term, next: i64) -> bool {
        self.link(node).is_some_and(|(from, offset)| offset == next && (from == head || self.follows(from, head, next)))
    }

    /// Whether `condition` depends on no input but `last` and the pointers that lead to it, and on no call.
    fn tests_only_links(&self, condition: Term, last: Term) -> bool {
        match self.values.terms.node(condition) {
            Node::Var(var) => {
                matches!(self.values.variables[var.0 as usize].definition, Definition::Unknown | Definition::Lost)
                    || std::iter::successors(Some(last), |&node| Some(self.link(node)?.0)).any(|node| node == condition)
            }
            node => node.operands().all(|operand| self.tests_only_links(operand, last)),
        }
    }

    /// Releases the nodes that this function knows. If they end in an input, the rest is a list again.
    pub(in crate::graph) fn release_list(&mut self, mut head: Term, list: ListRelease, mut guard: Term, at: At) {
        let ListRelease { family, by, next } = list;
        self.escape_contents(head, guard, at);
        for _ in 0..LONGEST_LIST {
            let mut is_known = Term::FALSE;
            for pointee in self.pointees(head) {
                let (here, base) = (self.values.terms.and(guard, pointee.guard), self.values.base(pointee.object));
                self.note_dropped_reference(pointee.object);
                // A circular list ends at its sentinel, which is a variable or a member of something else.
                let is_member = self.values.terms.as_const(pointee.offset).is_some_and(|offset| offset as i64 > 0);
                if is_member || matches!(self.values.kind(pointee.object), ObjectKind::Slot(_) | ObjectKind::Global(_))
                {
                    continue;
                }
                let is_relinked = self
                    .state
                    .heap
                    .of(pointee.object)
                    .iter()
                    .any(|cell| i64::from(cell.place.offset) == next && cell.access.size == 8);
                if matches!(self.values.kind(pointee.object), ObjectKind::Input(_)) && !is_relinked {
                    self.mark_released(pointee.object, family, by, here, at);
                    self.lift(Action::ReleaseList(list), base, pointee.offset, here, at);
                } else {
                    let node = self.values.offset(base, pointee.offset);
                    self.release(node, family, by, false, here, at);
                    is_known = self.values.terms.or(is_known, if is_relinked { pointee.guard } else { Term::FALSE });
                }
            }
            guard = self.values.terms.and(guard, is_known);
            if guard == Term::FALSE {
                return;
            }
            let link = self.values.word(next);
            let link = self.values.offset(head, link);
            head = self.load(link, Access::unnamed(8));
        }
    }
}

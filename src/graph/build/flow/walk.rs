//! Control flow: splitting states at branches, and merging them where paths meet.

use std::cmp::Ordering;

use super::gating::PathId;
use super::loops::Item;
use crate::graph::build::{Builder, State};
use crate::graph::trail::At;
use crate::ir::{BlockId, Op, Operand, Terminator};
use crate::smt::Term;

impl Builder<'_> {
    pub(in crate::graph) fn walk(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Block(block) => self.walk_block(*block),
                Item::Loop(inner) => {
                    self.loop_depth += 1;
                    self.walk_loop(inner);
                    self.loop_depth -= 1;
                }
            }
        }
    }

    fn walk_block(&mut self, block: BlockId) {
        if !self.arrive(block) {
            return;
        }
        let body = self.body;
        for (id, inst) in body.block_insts(block) {
            let at = At::site(self.site(id));
            match &inst.op {
                Op::End(terminator) => self.leave(block, terminator, at),
                Op::Call(call) if !self.call(call, at.site) => return,
                op => self.execute(op, at),
            }
        }
    }

    /// Merges the states that wait at `block` into the current one. False if there are none.
    pub(in crate::graph) fn arrive(&mut self, block: BlockId) -> bool {
        let waiting = std::mem::take(&mut self.pending[block]);
        self.merge_all(waiting).map(|state| self.resume(state)).is_some()
    }

    pub(in crate::graph) fn resume(&mut self, state: State) {
        self.paths.enter(&self.values.terms, state.path);
        self.state = state;
    }

    /// The current state on the paths where `decision` holds, if there are any.
    pub(in crate::graph) fn fork(&mut self, decision: Term) -> Option<State> {
        let decision = self.settle(decision);
        let path = self.paths.extend(&mut self.values.terms, self.state.path, decision);
        (self.paths.condition(path) != Term::FALSE).then(|| State { path, ..self.state.clone() })
    }

    /// Goes on only where `decision` holds. False if it never does.
    pub(in crate::graph) fn assume(&mut self, decision: Term) -> bool {
        decision == Term::TRUE || self.fork(decision).map(|state| self.resume(state)).is_some()
    }

    pub(in crate::graph) fn jump(&mut self, decision: Term, target: BlockId) {
        let Some(state) = self.fork(decision) else { return };
        if !self.is_passage(target) {
            return self.pending[target].push(state);
        }
        let here = std::mem::replace(&mut self.state, state);
        self.pass_through(target);
        self.state = here;
    }

    /// Whether `block` only ends scopes and routes onwards. Clang sends every `break` and `return` through such blocks,
    /// and merging there would mix paths that are about to part again.
    fn is_passage(&self, block: BlockId) -> bool {
        let read = match self.body.terminator(block) {
            Terminator::Jump(_) => &[][..],
            Terminator::Switch { value, .. } => std::slice::from_ref(value),
            Terminator::Return(values) => values,
            _ => return false,
        };
        !self.loop_headers.contains(&block)
            && self.body.block_insts(block).all(|(_, inst)| match inst.op {
                Op::SlotEnd { .. } | Op::End(_) | Op::Set { value: Operand::Const { .. }, .. } => true,
                Op::Get { to, .. } => read.contains(&Operand::Reg(to)),
                _ => false,
            })
    }

    fn pass_through(&mut self, block: BlockId) {
        let body = self.body;
        body.block_insts(block).for_each(|(id, inst)| self.execute(&inst.op, At::site(self.site(id))));
        let Terminator::Switch { value, cases, default } = body.terminator(block) else {
            return self.leave(block, body.terminator(block), At::site(self.site(body.last_inst(block))));
        };
        let value = self.operand(*value);
        match self.values.terms.as_const(value) {
            Some(value) => {
                self.jump(Term::TRUE, cases.iter().find(|case| case.0 == value).map_or(*default, |case| case.1))
            }
            None => self.pending[block].push(self.state.clone()),
        }
    }

    /// An exception leaves the current state where `decision` holds.
    pub(in crate::graph) fn throw(&mut self, decision: Term, landing: Option<BlockId>) {
        let state = self.fork(decision);
        landing.map_or(&mut self.thrown, |landing| &mut self.pending[landing]).extend(state);
    }

    fn leave(&mut self, block: BlockId, terminator: &Terminator, at: At) {
        match terminator {
            Terminator::Jump(target) => self.jump(Term::TRUE, *target),
            &Terminator::Branch { condition, then, otherwise } => {
                let condition = self.operand(condition);
                let Some(condition) = self.steer_loop_test(block, condition, then) else { return };
                self.jump(condition, then);
                let negated = self.values.terms.not(condition);
                self.jump(negated, otherwise);
            }
            Terminator::Switch { value, cases, default } => self.switch(*value, cases, *default, at),
            Terminator::Return(values) => {
                let results: Vec<_> = values.iter().map(|&value| Some(self.passed(value, at))).collect();
                if let ([Some(result)], [operand]) = (&results[..], &values[..])
                    && !self.is_part_of_struct(*operand)
                    && !self.is_main()
                {
                    self.consume(*result, Term::TRUE, at);
                }
                self.returned.push(State { locals: results, path: self.state.path, heap: self.state.heap.clone() });
            }
            Terminator::Resume { .. } => self.throw(Term::TRUE, None),
            Terminator::Unreachable => {}
        }
    }

    /// A chain of two-way branches, so that the conditions of the cases add up to the switch's own again.
    fn switch(&mut self, value: Operand, cases: &[(u64, BlockId)], default: BlockId, at: At) {
        let value = self.operand(value);
        self.consume(value, Term::TRUE, at);
        let mut cases = cases.to_vec();
        cases.sort_by_key(|&(_, target)| target);
        for group in cases.chunk_by(|a, b| a.1 == b.1).filter(|group| group[0].1 != default) {
            let terms = &mut self.values.terms;
            let matches = group.iter().fold(Term::FALSE, |matches, &(constant, _)| {
                let constant = terms.constant(constant, terms.width(value));
                let is_equal = terms.eq(value, constant);
                terms.or(matches, is_equal)
            });
            let differs = terms.not(matches);
            self.jump(matches, group[0].1);
            if !self.assume(differs) {
                return;
            }
        }
        self.jump(Term::TRUE, default);
    }

    /// Merges states that forked last before those that forked earlier, which undoes the branches in turn.
    pub(in crate::graph) fn merge_all(&mut self, mut states: Vec<State>) -> Option<State> {
        states.sort_by(|a, b| self.paths.order(a.path, b.path));
        let mut stack = Vec::<State>::new();
        for next in states.into_iter().map(Some).chain([None]) {
            while let [.., a, b] = &stack[..] {
                let shared = |other: &State| self.paths.depth(self.paths.fork(b.path, other.path));
                if next.as_ref().map(|next| shared(next).cmp(&shared(a))) == Some(Ordering::Greater) {
                    break;
                }
                let (b, a) = (stack.pop()?, stack.pop()?);
                stack.push(self.merge(a, b));
            }
            stack.extend(next);
        }
        stack.pop()
    }

    fn merge(&mut self, a: State, b: State) -> State {
        let (path, gate) = self.paths.join(&mut self.values.terms, a.path, b.path);
        self.merge_under(gate, path, a, b)
    }

    /// The state that is `a` where `gate` holds, and `b` elsewhere.
    pub(in crate::graph) fn merge_under(&mut self, gate: Term, path: PathId, mut a: State, b: State) -> State {
        for (first, second) in a.locals.iter_mut().zip(b.locals) {
            *first = match (*first, second) {
                (Some(first), Some(second)) if first != second => Some(self.values.terms.ite(gate, first, second)),
                (first, second) => first.or(second),
            };
        }
        State { path, locals: a.locals, heap: self.merge_heaps(gate, a.heap, b.heap) }
    }
}

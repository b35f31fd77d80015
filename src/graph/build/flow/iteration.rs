//! Loops: some exact iterations, then an abstract one, then the exit.
//!
//! The abstract iteration has a free choice, `later`. If that is false, it is exactly the next iteration. If it is true,
//! it is any later one: counters have advanced by `k` steps, and all else that the loop may change is unknown. So code
//! after `for (i = 0; i < 100; i++)` is reached, and values still flow through the first iterations.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::loops::{Item, Loop};
use crate::graph::ObjectId;
use crate::graph::build::memory::history::Scope;
use crate::graph::build::{Builder, width};
use crate::graph::summary::Fill;
use crate::graph::trail::At;
use crate::ir::{BinaryOp, BlockId, CompareOp, InstId, LocalId, Op, Operand, Terminator, Type};
use crate::smt::{BinOp, Term, signed};

/// A loop of more instructions than this, or with loops two deep inside it, has only the abstract iteration.
const LARGEST_UNROLLED: usize = 1200;
/// While its test is a constant, a loop is unrolled up to this many iterations and instructions.
const MOST_CONSTANT_ITERATIONS: usize = 8;
const MOST_CONSTANT_INSTRUCTIONS: usize = 800;
/// Counters advance by fewer than 2^this steps, so that they do not wrap, unless the loop counts further.
const STEP_BITS: u32 = 24;

/// How the test at the top of the loop that is being walked is treated.
#[derive(Debug)]
pub(in crate::graph) struct LoopTest {
    block: BlockId,
    /// The successor of `block` that stays in the loop.
    inside: BlockId,
    pass: Pass,
}

#[derive(Debug, Clone, Copy)]
enum Pass {
    /// Notes whether the test was a constant.
    Exact,
    /// A later iteration comes only if the next one passes the test.
    Probe { later: Term },
    /// A later iteration is one that passes the test.
    Abstract { later: Term },
    /// The abstract iteration was the last.
    Exit { later: Term },
}

/// How a loop changes a variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Change {
    /// By this much in one place, which every iteration passes.
    Always(i64),
    /// By multiples of this much.
    Sometimes(i64),
    Anyhow,
}

impl Builder<'_> {
    pub(in crate::graph) fn walk_loop(&mut self, this: &Loop) {
        let is_unrolled = this.height < 2 && this.instructions <= LARGEST_UNROLLED && !self.is_over_budget();
        // A `goto` into the middle of a loop leaves no state at its header yet.
        let mut goes_on = is_unrolled || self.pending[this.header].is_empty();
        let mut iterations = 0;
        while goes_on {
            let was_constant = self.exact_iteration(this);
            iterations += 1;
            let bound = self.constant_bound(this);
            goes_on = bound.map_or(was_constant, |bound| {
                bound <= MOST_CONSTANT_ITERATIONS as u64 && (was_constant || iterations as u64 <= bound)
            }) && !self.pending[this.header].is_empty()
                && iterations <= MOST_CONSTANT_ITERATIONS
                && iterations * this.instructions <= MOST_CONSTANT_INSTRUCTIONS >> (2 * this.height);
        }
        if self.arrive(this.header) {
            let (later, start) = (self.values.unknown(1), self.state.clone());
            if iterations > 0 && this.test_length > 0 {
                self.pending[this.header].push(start.clone());
                self.set_loop_test(this, Pass::Probe { later });
                self.walk(&this.items[..this.test_length]);
                this.blocks.iter().for_each(|&block| self.pending[block].clear());
                self.resume(start);
            }
            self.skip_iterations(this, later);
            self.jump(Term::TRUE, this.header);
            self.set_loop_test(this, Pass::Abstract { later });
            self.walk(&this.items);
            self.set_loop_test(this, Pass::Exit { later });
            self.walk(&this.items[..this.test_length]);
        }
        self.loop_test = None;
        this.blocks.iter().for_each(|&block| self.pending[block].clear());
    }

    /// Returns whether the loop's test was constantly true.
    fn exact_iteration(&mut self, this: &Loop) -> bool {
        self.set_loop_test(this, Pass::Exact);
        self.walk(&this.items[..this.test_length]);
        let was_constant = this.test_length > 0 && self.loop_test.take().is_none();
        self.walk(&this.items[this.test_length..]);
        was_constant
    }

    fn set_loop_test(&mut self, this: &Loop, pass: Pass) {
        self.loop_test = this.test().map(|block| {
            let inside = self.body.successors(block).into_iter().find(|&next| this.contains(next));
            LoopTest { block, inside: inside.expect("a test has one way into its loop"), pass }
        });
    }

    /// The condition that the branch at the end of `block` really uses, or `None` if the path ends here.
    pub(in crate::graph) fn steer_loop_test(&mut self, block: BlockId, condition: Term, then: BlockId) -> Option<Term> {
        let Some(&LoopTest { inside, pass, .. }) = self.loop_test.as_ref().filter(|test| test.block == block) else {
            return Some(condition);
        };
        let oriented = |builder: &mut Self, term| if then == inside { term } else { builder.values.terms.not(term) };
        let stays = oriented(self, self.settle(condition));
        // What the steering takes for granted becomes a fact about `later`. Were it part of the path, all code after
        // the loop would depend on the loop.
        let (later, excluded, steered) = match pass {
            Pass::Exact => {
                self.loop_test.take_if(|_| stays == Term::TRUE);
                return Some(condition);
            }
            Pass::Abstract { .. } if stays == Term::FALSE => return Some(condition),
            Pass::Probe { later } | Pass::Abstract { later } => {
                let leaves = self.values.terms.not(stays);
                let goes_on = self.values.terms.or(stays, later);
                self.paths.imply(goes_on, stays);
                (later, self.values.terms.and(later, leaves), goes_on)
            }
            Pass::Exit { .. } if stays == Term::TRUE => return None,
            Pass::Exit { later } => (later, stays, Term::FALSE),
        };
        let excluded = self.condition(excluded);
        let fact = self.values.terms.not(excluded);
        self.values.know(later, fact);
        (!matches!(pass, Pass::Probe { .. })).then(|| oriented(self, steered))
    }

    /// The largest constant that the loop's test counts up to.
    fn constant_bound(&self, this: &Loop) -> Option<u64> {
        let blocks = this.items[..this.test_length]
            .iter()
            .filter_map(|item| if let Item::Block(block) = item { Some(*block) } else { None });
        let bounds = blocks.flat_map(|block| self.body.block_insts(block)).filter_map(|(_, inst)| match inst.op {
            Op::Compare { op, right: Operand::Const { bits: bits @ 1.., .. }, .. }
                if !matches!(op, CompareOp::Eq | CompareOp::Ne) =>
            {
                Some(bits)
            }
            _ => None,
        });
        bounds.max()
    }

    /// Makes the current state that of this iteration or, if `later` is true, of any later one.
    fn skip_iterations(&mut self, this: &Loop, later: Term) {
        let body = self.body;
        let at = At::site(self.site(body.blocks[this.header].insts.start));
        let insts = || this.blocks.iter().flat_map(|&block| body.block_insts(block)).map(|(id, _)| id);
        let bits = self.constant_bound(this).map_or(0, |bound| bound.ilog2() + 1).max(STEP_BITS);
        let steps = self.values.unknown(bits);
        for (local, change) in self.changes(this) {
            let Some(value) = self.state.locals[local.index()] else { continue };
            self.state.locals[local.index()] = Some(match change {
                Change::Always(step) => self.advance(local, step, steps, later),
                Change::Sometimes(step) => {
                    let own_steps = self.values.unknown(bits);
                    self.advance(local, step, own_steps, later)
                }
                Change::Anyhow => {
                    self.escape(value, later, at);
                    let unknown = self.values.unknown(width(body.locals[local].ty));
                    self.values.terms.ite(later, unknown, value)
                }
            });
        }
        self.forget_writes(insts(), later, at);
    }

    /// Where `guard` holds, forgets all memory that `insts` may write.
    pub(in crate::graph) fn forget_writes(&mut self, insts: impl Iterator<Item = InstId>, guard: Term, at: At) {
        let written = self.context.writes.by(self.context.calls, &self.pointers, insts);
        for slot in written.slots {
            self.overwrite_scope(Scope::whole(ObjectId::new(slot.index())), Fill::Unknown, guard, at);
        }
        if !written.classes.is_empty() {
            let scope = Scope::Classes { classes: Arc::new(written.classes), even_private: true };
            self.overwrite_scope(scope, Fill::Unknown, guard, at);
        }
    }

    fn advance(&mut self, local: LocalId, step: i64, steps: Term, later: Term) -> Term {
        let value = self.state.locals[local.index()].expect("it has a value");
        let terms = &mut self.values.terms;
        let width = terms.width(value);
        let (steps, step, zero) =
            (terms.resize(steps, width), terms.constant(step as u64, width), terms.constant(0, width));
        let distance = terms.binary(BinOp::Mul, steps, step);
        let distance = terms.ite(later, distance, zero);
        if self.body.locals[local].ty == Type::Pointer {
            self.values.offset(value, distance)
        } else {
            terms.add(value, distance)
        }
    }

    fn changes(&self, this: &Loop) -> BTreeMap<LocalId, Change> {
        let mut changes = BTreeMap::new();
        for &block in &this.blocks {
            for (_, inst) in self.body.block_insts(block) {
                let Op::Set { local, value } = inst.op else { continue };
                let change = match (self.step(local, value), changes.get(&local)) {
                    (Some(step), None) if self.is_always_passed(this, block) => Change::Always(step),
                    (Some(step), None) => Change::Sometimes(step),
                    (Some(step), Some(&(Change::Always(other) | Change::Sometimes(other))))
                        if step.signum() == other.signum() =>
                    {
                        Change::Sometimes(if step == other { step } else { step.signum() })
                    }
                    _ => Change::Anyhow,
                };
                changes.insert(local, change);
            }
        }
        changes
    }

    /// The constant that `value` adds to `local`, if that is all it does.
    fn step(&self, local: LocalId, value: Operand) -> Option<i64> {
        let (base, step) = match *self.pointers.definition(value)? {
            Op::Offset { base, bytes, field: None, .. } => (base, bytes),
            Op::Binary { op, left, right: Operand::Const { ty: ty @ Type::Int(..=64), bits }, .. } => match op {
                BinaryOp::Add => (left, signed(bits, ty.bits())),
                BinaryOp::Sub => (left, signed(bits, ty.bits()).wrapping_neg()),
                _ => return None,
            },
            _ => return None,
        };
        matches!(self.pointers.definition(base), Some(Op::Get { local: read, .. }) if *read == local).then_some(step)
    }

    fn is_always_passed(&self, this: &Loop, block: BlockId) -> bool {
        let repeats = |block| matches!(self.body.terminator(block), Terminator::Jump(next) if *next == this.header);
        block == this.header || repeats(block) && this.blocks.iter().filter(|&&other| repeats(other)).count() == 1
    }

    /// Notes the loops' headers, and gives a place among the locals to each register that is set in a loop and read outside it, since the paths
    /// that leave the loop hold different iterations' values. Only optimised code has many.
    pub(in crate::graph) fn survey_loops(&mut self, items: &[Item]) {
        if items.iter().all(|item| matches!(item, Item::Block(_))) {
            return;
        }
        let mut defined_in = index_vec::index_vec![None; self.body.regs.len()];
        let mut pending: Vec<(&[Item], Option<&Loop>)> = vec![(items, None)];
        while let Some((items, around)) = pending.pop() {
            for item in items {
                match item {
                    Item::Loop(inner) => {
                        self.loop_headers.insert(inner.header);
                        pending.push((&inner.items, Some(inner)));
                    }
                    Item::Block(block) => {
                        let results = self.body.block_insts(*block).flat_map(|(_, inst)| inst.op.results());
                        results.for_each(|reg| defined_in[reg] = around);
                    }
                }
            }
        }
        for block in self.body.blocks.indices() {
            let mut note = |operand: &Operand| {
                if let Operand::Reg(reg) = *operand
                    && defined_in[reg].is_some_and(|around| !around.contains(block))
                {
                    self.carried.entry(reg).or_insert_with(|| {
                        self.state.locals.push(None);
                        self.state.locals.len() - 1
                    });
                }
            };
            self.body.block_insts(block).for_each(|(_, inst)| inst.op.for_each_operand(&mut note));
        }
    }
}

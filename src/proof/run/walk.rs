//! Takes a function's blocks in order, merging the states that arrive at each.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::Run;
use super::memory::{Event, MemoryId, Span};
use super::paths::{PathId, State};
use super::values::{ObjectKind, Value, width};
use crate::ir::{BlockId, Body, FuncId, Inst, Loc, Op, Operand, Parameter, Reg, SlotId, Terminator, Type};
use crate::proof::world::Shape;
use crate::smt::Term;

pub(super) struct Frame<'a> {
    pub function: FuncId,
    pub body: &'a Body,
    pub shape: &'a Shape,
    /// Its position in the chain, if it was called along it.
    pub link: Option<usize>,
    /// A fault anywhere in it is reported at the claim's place.
    pub is_watched: bool,
    pub regs: IndexVec<Reg, Value>,
    /// The array that a register points into.
    pub arrays: FxHashMap<Reg, Span>,
    pub slots: IndexVec<SlotId, Option<Term>>,
    /// The blocks that are worth running, if not all are.
    useful: Option<IndexVec<BlockId, bool>>,
    pub arrivals: Vec<(BlockId, State)>,
    /// Their locals are the results.
    pub returns: Vec<State>,
    /// They have no locals.
    pub throws: Vec<State>,
    /// The locals at the call that is being followed.
    pub suspended: Vec<Value>,
    /// The branches on a constant that were passed.
    pub decided: Vec<BlockId>,
}

/// How a call can end.
#[derive(Default)]
pub(super) struct Exits {
    pub returned: Option<State>,
    pub thrown: Option<State>,
}

impl<'a> Run<'a> {
    pub(super) fn start(&mut self) {
        let root = self.chain[0];
        let parameters = &self.world.program.functions[root].signature.parameters;
        let any = |parameter: &Parameter| Value {
            base: self.variable_at(1, width(parameter.ty)),
            offset: self.zero,
            unset: self.foreign_unset(),
        };
        let arguments: Vec<Value> = parameters.iter().map(any).collect();
        self.ledger.arguments = arguments.clone();
        let state = State { path: PathId::ROOT, locals: Vec::new(), memory: MemoryId::START };
        let exits = self.enter(root, &arguments, &state, Some(0), false);
        for state in exits.returned.iter().chain(&exits.thrown) {
            state.locals.iter().for_each(|result| self.check_spill(state, result.unset));
            self.check_losses(state, &state.locals, false);
        }
    }

    pub(super) fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a function is running")
    }

    pub(super) fn top(&self) -> &Frame<'a> {
        self.frames.last().expect("a function is running")
    }

    pub(super) fn enter(
        &mut self,
        function: FuncId,
        arguments: &[Value],
        caller: &State,
        link: Option<usize>,
        is_watched: bool,
    ) -> Exits {
        let definition = &self.world.program.functions[function];
        let (Some(body), Some(shape)) = (&definition.body, self.world.shape(function)) else {
            self.is_abandoned = true;
            return Exits::default();
        };
        self.spend((body.regs.len() / 16 + body.locals.len()) as u64);
        let mut regs = index_vec![self.plain(self.zero); body.regs.len()];
        for (position, parameter) in definition.signature.parameters.iter().enumerate() {
            regs[position] = self.fitted(arguments.get(position).copied(), parameter.ty);
        }
        // Only the root's own end is never seen by a caller.
        let useful = (self.frames.is_empty() && self.claim.ends_at_place()).then(|| {
            let is_wanted = |inst: &Inst| match (self.chain.get(1), &inst.op) {
                (Some(&next), Op::Call(call)) => call.callee == Operand::Function(next),
                (next, _) => next.is_none() && self.claim.covers(inst),
            };
            shape.leading_to(body.blocks.indices().filter(|&it| body.block_insts(it).any(|(_, inst)| is_wanted(inst))))
        });
        self.frames.push(Frame {
            function,
            body,
            shape,
            link,
            is_watched,
            regs,
            arrays: FxHashMap::default(),
            slots: index_vec![None; body.slots.len()],
            useful,
            arrivals: Vec::new(),
            returns: Vec::new(),
            throws: Vec::new(),
            suspended: Vec::new(),
            decided: Vec::new(),
        });
        let mut locals = Vec::new();
        for (local, declared) in body.locals.iter_enumerated() {
            let unset = self.starts_unset(|op| matches!(*op, Op::Unset { local: it } if it == local));
            locals.push(Value { unset, ..self.foreign(declared.ty) });
        }
        locals.resize(locals.len() + shape.carried.len(), self.plain(self.zero));
        for reg in body.regs.indices().filter(|_| !shape.carried.is_empty()) {
            if let Some(&index) = shape.carried.get(&reg) {
                locals[index] = self.foreign(body.regs[reg]);
            }
        }
        for (slot, declared) in body.slots.iter_enumerated() {
            let size = self.word(declared.size);
            let unset = self.starts_unset(|op| matches!(*op, Op::SlotBegin { slot: it } if it == slot));
            self.frame().slots[slot] = Some(self.create(ObjectKind::Stack, Some(size), unset));
        }
        self.arrive(BlockId::new(0), State { locals, ..*caller });
        self.run_region(None);

        let frame = self.frames.pop().expect("it was pushed");
        let mut exits = Exits { returned: self.merge_all(frame.returns), thrown: self.merge_all(frame.throws) };
        for state in exits.returned.iter_mut().chain(&mut exits.thrown) {
            frame.slots.iter().flatten().for_each(|&base| self.set_life(state, Term::TRUE, base, true));
        }
        exits
    }

    /// Whether the variable whose scope `is_start` begins counts as unset.
    pub(super) fn starts_unset(&self, is_start: impl Fn(&Op) -> bool) -> Term {
        let Some(declaration) = self.claim.declaration else { return self.foreign_unset() };
        let Frame { body, link, .. } = *self.top();
        let line = |loc: Loc| (loc.file, loc.line);
        let declared = line(self.world.program.inst(declaration).loc);
        let mut starts = body.insts.iter().filter(|inst| is_start(&inst.op)).peekable();
        let is_claimed = link == Some(self.chain.len() - 1)
            && (declaration.inst == 0 && starts.peek().is_none() || starts.any(|inst| line(inst.loc) == declared));
        self.formula.terms.boolean(is_claimed)
    }

    pub(super) fn set_life(&mut self, state: &mut State, guard: Term, base: Term, is_released: bool) {
        if self.tracks_releases() {
            self.happen(state, Event::Life { guard, base, is_released });
        }
    }

    pub(super) fn arrive(&mut self, block: BlockId, state: State) {
        self.spend(state.locals.len() as u64 / 16);
        let frame = self.frame();
        if frame.useful.as_ref().is_none_or(|useful| useful[block]) {
            frame.arrivals.push((block, state));
        }
    }

    pub(super) fn gather(&mut self, block: BlockId) -> Option<State> {
        let arrived = self.frame().arrivals.extract_if(.., |arrival| arrival.0 == block);
        let states = arrived.map(|arrival| arrival.1).collect();
        self.merge_all(states)
    }

    /// Runs a loop's blocks once, or the function's.
    pub(super) fn run_region(&mut self, region: Option<BlockId>) {
        let shape = self.top().shape;
        for &block in shape.members(region) {
            if self.is_abandoned {
                return;
            }
            match self.gather(block) {
                Some(state) if Some(block) != region && shape.loop_at(block).is_some() => self.run_loop(block, state),
                Some(state) => self.run_block(block, state),
                None => {}
            }
        }
    }

    fn run_block(&mut self, block: BlockId, mut state: State) {
        let body = self.top().body;
        for (_, at) in body.block_insts(block) {
            self.spend(1);
            let is_watched = self.is_watched(at);
            if is_watched {
                self.check_operands(&state, &at.op);
            }
            match &at.op {
                Op::End(terminator) => return self.end(block, at.loc, terminator, state),
                Op::Call(call) => match self.call(state, call, is_watched) {
                    Some(returned) => state = returned,
                    None => return,
                },
                op => self.step(&mut state, op, is_watched),
            }
            if is_watched {
                self.check_results(&state, &at.op);
            }
        }
    }

    fn is_watched(&self, inst: &Inst) -> bool {
        let frame = self.top();
        let is_claimed = frame.link == Some(self.chain.len() - 1) || self.claim.declaration.is_some();
        frame.is_watched || is_claimed && self.claim.covers(inst)
    }

    fn end(&mut self, block: BlockId, loc: Loc, terminator: &Terminator, state: State) {
        match terminator {
            Terminator::Jump(next) => self.arrive(*next, state),
            Terminator::Branch { condition, then, otherwise } => {
                let condition = self.operand(&state, *condition).base;
                if self.formula.terms.as_const(condition).is_some() {
                    self.frame().decided.push(block);
                }
                let denied = self.formula.terms.not(condition);
                self.fork(&state, loc, [(condition, *then), (denied, *otherwise)]);
            }
            Terminator::Switch { value, cases, default } => {
                let bits = match self.top().body.type_of(*value).bits() {
                    ..=64 => self.operand(&state, *value),
                    _ => self.foreign(Type::Pointer),
                };
                let bits = self.bits(bits);
                let terms = &mut self.formula.terms;
                let mut arms: Vec<(Term, BlockId)> = Vec::new();
                for &(case, next) in cases {
                    let case = terms.constant(case, terms.width(bits));
                    arms.push((terms.eq(bits, case), next));
                }
                let any = terms.any(arms.iter().map(|arm| arm.0));
                arms.push((terms.not(any), *default));
                self.spend(arms.len() as u64);
                self.fork(&state, loc, arms);
            }
            Terminator::Return(results) => {
                let locals = results.iter().map(|&result| self.operand(&state, result)).collect();
                self.frame().returns.push(State { locals, ..state });
            }
            Terminator::Resume { .. } => self.frame().throws.push(State { locals: Vec::new(), ..state }),
            Terminator::Unreachable => {}
        }
    }

    fn fork(&mut self, state: &State, loc: Loc, arms: impl IntoIterator<Item = (Term, BlockId)>) {
        for (condition, next) in arms {
            self.formula.note_test(condition, loc);
            if let Some(state) = self.branch(state, condition) {
                self.arrive(next, state);
            }
        }
    }
}

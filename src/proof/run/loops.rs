//! A loop's first iterations are run exactly. One more stands for all the rest: it starts from a state in which
//! whatever the loop changes is unknown, and is run again until it changes nothing else.

use super::Run;
use super::memory::{Cell, Clobber, Content, Event, Span, Write};
use super::paths::State;
use super::values::{ObjectKind, Value};
use crate::ir::{BlockId, Type};
use crate::proof::formula::{Fact, Loop, LoopVariable, Time};
use crate::smt::Term;

/// Loops inside this many others have no exact iteration.
const PEELED_DEPTH: usize = 2;
/// The work that a loop's exact iterations may take.
const UNROLLED_WORK: u64 = 6_000;
/// The most cells of memory that are variables of one loop.
const CELLS: usize = 12;

/// How a variable changes from one iteration to the next.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Motion {
    base: bool,
    offset: bool,
    unset: bool,
}

/// All that iterations have been seen to change.
#[derive(Clone, Default, PartialEq)]
struct Changes {
    locals: Vec<Motion>,
    cells: Vec<(Cell, Motion)>,
    /// Each with whether unset bytes may be written.
    spans: Vec<(Term, Span, bool)>,
    /// Without their horizons.
    clobbers: Vec<Clobber>,
    writes_escaped: bool,
    released: Vec<Term>,
}

/// The lengths of all that an iteration adds to.
struct Checkpoint([usize; 8]);

impl Run<'_> {
    pub(super) fn run_loop(&mut self, header: BlockId, entry: State) {
        self.loop_depth += 1;
        let mut changes =
            Changes { locals: vec![Motion::default(); self.top().body.locals.len()], ..Changes::default() };
        if let Some(entry) = self.unroll(header, entry, &mut changes) {
            self.generalise(header, &entry, changes);
        }
        self.loop_depth -= 1;
    }

    /// The state at the start of the next iteration, if there can be one.
    fn iterate(&mut self, header: BlockId, state: &State) -> Option<State> {
        self.arrive(header, state.clone());
        self.run_region(Some(header));
        self.gather(header).filter(|_| !self.is_abandoned)
    }

    fn unroll(&mut self, header: BlockId, mut state: State, changes: &mut Changes) -> Option<State> {
        let (first_work, body, shape) = (self.work, self.top().body, self.top().shape);
        let blocks = shape.loop_at(header).expect("it heads a loop");
        for done in 1.. {
            if self.loop_depth > PEELED_DEPTH && done == 1 && self.detail.iterations < 8 || !self.has_allowance() {
                break;
            }
            let (began, decided) = (self.tick(), self.top().decided.len());
            let next = self.iterate(header, &state)?;
            let may_leave = |&block: &BlockId| body.successors(block).iter().any(|next| !blocks.contains(next));
            let is_counted = self.frame().decided.drain(decided..).any(|it| blocks.contains(&it) && may_leave(&it));
            let goes_on = is_counted && done < self.detail.iterations && self.work - first_work < UNROLLED_WORK;
            self.is_coarse |= is_counted && !goes_on;
            if !goes_on {
                self.absorb(changes, &state, &next, began);
                return Some(next);
            }
            state = next;
        }
        Some(state)
    }

    fn generalise(&mut self, header: BlockId, entry: &State, mut changes: Changes) {
        while !self.is_abandoned {
            let checkpoint = self.checkpoint();
            let (start, began) = self.any_iteration(entry, &changes);
            let entered = self.obligation(self.reach(entry));
            self.formula.facts.push(Fact::Loop(None));
            let (first_resource, arrivals) = (self.ledger.acquired.len(), self.top().arrivals.len());
            let exits = |run: &Self| (run.top().arrivals.len(), run.top().returns.len());
            let no_exits = (arrivals, exits(self).1);
            let Some(next) = self.iterate(header, &start) else { return };

            let before = changes.clone();
            self.absorb(&mut changes, &start, &next, began);
            let has_escaped =
                self.objects.iter().any(|it| it.born < began && (began..=self.clock).contains(&it.escaped));
            if changes != before || has_escaped {
                self.roll_back(checkpoint);
                continue;
            }
            self.check_released(&next, first_resource);
            if exits(self) == no_exits {
                self.check_losses(&next, &next.locals, true);
            }
            let variables = self.variables_of(&changes, [entry, &start, &next]);
            let (loc, repeated) = (self.top().body.insts[self.top().body.last_inst(header)].loc, self.reach(&next));
            let repeated = self.obligation(repeated);
            self.formula.facts[entered.known] =
                Fact::Loop(Some(Box::new(Loop { loc, entered, repeated, variables, began })));
            return;
        }
    }

    /// A state that covers the start of every iteration, and a time before all that it made up.
    fn any_iteration(&mut self, entry: &State, changes: &Changes) -> (State, Time) {
        for (&value, motion) in entry.locals.iter().zip(&changes.locals) {
            if motion.base {
                self.escape(value.base);
            }
        }
        let began = self.tick();
        let mut state = entry.clone();
        for (value, &motion) in state.locals.iter_mut().zip(&changes.locals) {
            *value = self.moved(*value, motion);
        }
        let horizon = if changes.writes_escaped { began } else { 0 };
        if changes.clobbers.iter().any(|clobber| clobber.is_outside) {
            self.memory.last_unknown = began;
        }
        for &clobber in &changes.clobbers {
            self.happen(&mut state, Event::Clobber(Clobber { horizon, ..clobber }));
        }
        for &(base, span, brings_unset) in &changes.spans {
            let content = Content::Unknown { unset: self.formula.terms.boolean(brings_unset) };
            self.happen(&mut state, Event::Write(Write { guard: Term::TRUE, base, span, array: None, content }));
        }
        for &(cell, motion) in &changes.cells {
            let value = self.read(entry.memory, cell);
            let content = Content::Value(self.moved(value, motion));
            let span = Span { offset: cell.offset, size: self.word(cell.size.into()) };
            let write = Write { guard: Term::TRUE, base: cell.base, span, array: None, content };
            self.happen(&mut state, Event::Write(write));
        }
        for &base in &changes.released {
            let guard = self.variable(1);
            self.set_life(&mut state, guard, base, true);
        }
        (state, began)
    }

    fn moved(&mut self, value: Value, motion: Motion) -> Value {
        let unset = if motion.unset { self.variable(1) } else { value.unset };
        match motion {
            Motion { base: true, .. } => {
                Value { base: self.variable(self.formula.terms.width(value.base)), offset: self.zero, unset }
            }
            Motion { offset: true, .. } => Value { base: value.base, offset: self.variable(64), unset },
            _ => Value { unset, ..value },
        }
    }

    /// Adds what the iteration from `start` to `next` changed.
    fn absorb(&mut self, changes: &mut Changes, start: &State, next: &State, began: Time) {
        let widen = |motion: &mut Motion, from: Value, to: Value| {
            motion.base |= from.base != to.base;
            motion.offset |= from.offset != to.offset;
            motion.unset |= from.unset != to.unset && to.unset != Term::FALSE;
        };
        for (index, motion) in changes.locals.iter_mut().enumerate() {
            widen(motion, start.locals[index], next.locals[index]);
            if motion.base {
                self.escape(next.locals[index].base);
            }
        }
        let events = self.memory.events(start.memory, next.memory);
        self.spend(events.len() as u64);
        for event in events.into_iter().rev() {
            let is_new = |run: &Self, base| run.object(base).is_some_and(|object| object.born > began);
            match event {
                Event::Write(Write { base, .. }) | Event::Life { base, .. } if is_new(self, base) => {}
                Event::Write(write) => self.absorb_write(changes, write, began),
                Event::Life { is_released: false, .. } => {}
                Event::Life { base, .. } if self.object(base).is_some() => add_new(&mut changes.released, base),
                Event::Life { .. } => add_new(&mut changes.clobbers, Clobber { releases: true, ..Clobber::default() }),
                Event::Clobber(clobber) => {
                    changes.writes_escaped |= clobber.horizon > 0;
                    add_new(&mut changes.clobbers, Clobber { horizon: 0, ..clobber });
                }
            }
        }
        for (cell, motion) in &mut changes.cells {
            widen(motion, self.read(start.memory, *cell), self.read(next.memory, *cell));
        }
    }

    fn absorb_write(&mut self, changes: &mut Changes, write: Write, began: Time) {
        if self.age(write.base) >= began {
            changes.writes_escaped = true;
            return add_new(&mut changes.clobbers, Clobber::default());
        }
        let mut is_fixed = |span: &Span| self.age(span.offset) < began && self.age(span.size) < began;
        let span = [write.span].into_iter().chain(write.array).find(&mut is_fixed);
        let brings_unset = match write.content {
            Content::Value(value) if span == Some(write.span) => {
                let size = self.formula.terms.width(value.base) / 8;
                let cell = Cell { base: write.base, offset: write.span.offset, size };
                if changes.cells.iter().any(|known| known.0 == cell) {
                    return;
                } else if changes.cells.len() < CELLS {
                    return changes.cells.push((cell, Motion::default()));
                }
                value.unset != Term::FALSE
            }
            Content::Value(Value { unset, .. }) | Content::Fill(Value { unset, .. }) | Content::Unknown { unset } => {
                unset != Term::FALSE
            }
            Content::Copy(_) => self.foreign_unset() == Term::TRUE,
        };
        // Under a claim about one variable, unset bytes that go anywhere else are a fault of their own.
        let is_elsewhere =
            self.object(write.base).is_none_or(|it| it.kind != ObjectKind::Stack || it.unset != Term::TRUE);
        let brings_unset = brings_unset && !(self.claim.declaration.is_some() && is_elsewhere);
        add_new(&mut changes.spans, (write.base, span.unwrap_or_else(|| self.anywhere()), brings_unset));
    }

    /// The terms that stand for changing values, in the states on entry, at the start and at the end of an iteration.
    fn variables_of(&mut self, changes: &Changes, states: [&State; 3]) -> Vec<LoopVariable> {
        let mut moving: Vec<(Motion, bool, [Value; 3])> = Vec::new();
        for (index, &motion) in changes.locals.iter().enumerate() {
            let is_pointer = self.top().body.locals[index].ty == Type::Pointer;
            moving.push((motion, is_pointer, states.map(|state| state.locals[index])));
        }
        for &(cell, motion) in &changes.cells {
            moving.push((motion, cell.size == 8, states.map(|state| self.read(state.memory, cell))));
        }
        let mut variables = Vec::new();
        for (motion, may_be_pointer, values) in moving {
            let mut add = |[entry, start, next]: [Term; 3], is_null| {
                variables.push(LoopVariable { entry, start, next, is_null });
            };
            if motion.unset {
                add(values.map(|value| value.unset), None);
            }
            if motion.base {
                let is_null = may_be_pointer.then(|| values.map(|value| self.is_null(value.base)));
                add(values.map(|value| self.bits(value)), is_null);
            } else if motion.offset {
                add(values.map(|value| value.offset), None);
            }
        }
        variables
    }

    fn checkpoint(&self) -> Checkpoint {
        let (frame, formula, ledger) = (self.top(), &self.formula, &self.ledger);
        Checkpoint([
            frame.arrivals.len(),
            frame.returns.len(),
            frame.throws.len(),
            formula.facts.len(),
            formula.faults.len(),
            formula.handovers.len(),
            ledger.acquired.len(),
            ledger.released.len(),
        ])
    }

    fn roll_back(&mut self, checkpoint: Checkpoint) {
        let Checkpoint([arrivals, returns, throws, facts, faults, handovers, acquired, released]) = checkpoint;
        let frame = self.frame();
        frame.arrivals.truncate(arrivals);
        frame.returns.truncate(returns);
        frame.throws.truncate(throws);
        self.formula.facts.truncate(facts);
        self.formula.faults.truncate(faults);
        self.formula.handovers.truncate(handovers);
        self.ledger.acquired.truncate(acquired);
        self.ledger.released.truncate(released);
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

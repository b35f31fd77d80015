//! Memory, as the history of what may have changed it. A read walks back to the last thing that can have.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Run;
use super::paths::State;
use super::values::{NEVER, Object, ObjectKind, Value};
use crate::ir::{FuncId, Type};
use crate::proof::formula::Time;
use crate::smt::{BinOp, Term};

/// How deep a read may recurse before its value counts as unknown.
const DEEPEST: usize = 400;
/// The size of a write that goes on to the end of its object.
pub(super) const ENDLESS: u64 = 1 << 61;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct MemoryId(usize);

pub(super) struct Memory {
    moments: Vec<(Time, Moment)>,
    known: FxHashMap<(MemoryId, Cell), Value>,
    /// When code that we did not follow last ran. The library can have kept only what had escaped by then.
    pub last_unknown: Time,
    /// Globals start with their initial values.
    pub is_pristine: bool,
    depth: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Moment {
    Start,
    Merge { condition: Term, then: MemoryId, or: MemoryId },
    After(MemoryId, Event),
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    Write(Write),
    /// An object is released, or its scope begins again.
    Life {
        guard: Term,
        base: Term,
        is_released: bool,
    },
    Clobber(Clobber),
}

#[derive(Clone, Copy)]
pub(super) struct Write {
    pub guard: Term,
    pub base: Term,
    pub span: Span,
    /// The array that it stays in, if it has an index.
    pub array: Option<Span>,
    pub content: Content,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    pub offset: Term,
    pub size: Term,
}

#[derive(Clone, Copy)]
pub(super) enum Content {
    Value(Value),
    Fill(Value),
    Copy(Value),
    /// Each byte may stay as it is, or become anything.
    Unknown {
        unset: Term,
    },
}

/// Code runs that we do not follow. It may always set `errno`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Clobber {
    /// It may write the objects that escaped before this time.
    pub horizon: Time,
    /// It may release any object that has escaped.
    pub releases: bool,
    /// It may write globals by name, as this function and as outside code can.
    pub function: Option<FuncId>,
    pub is_outside: bool,
}

/// At most 8 bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Cell {
    pub base: Term,
    pub offset: Term,
    pub size: u32,
}

impl MemoryId {
    pub(super) const START: MemoryId = MemoryId(0);
}

impl Memory {
    pub(super) fn new(is_pristine: bool) -> Memory {
        let last_unknown = Time::from(!is_pristine);
        Memory { moments: vec![(1, Moment::Start)], known: FxHashMap::default(), last_unknown, is_pristine, depth: 0 }
    }

    /// What happened on any path from `start` to `end`, latest first.
    pub(super) fn events(&self, start: MemoryId, end: MemoryId) -> Vec<Event> {
        let (mut pending, mut events) = (BTreeSet::from([end]), Vec::new());
        while let Some(at) = pending.pop_last().filter(|&at| at > start) {
            match self.moments[at.0].1 {
                Moment::Start => {}
                Moment::Merge { then, or, .. } => pending.extend([then, or]),
                Moment::After(before, event) => {
                    pending.insert(before);
                    events.push(event);
                }
            }
        }
        events
    }
}

impl Run<'_> {
    pub(super) fn remember(&mut self, moment: Moment) -> MemoryId {
        let now = self.tick();
        self.memory.moments.push((now, moment));
        MemoryId(self.memory.moments.len() - 1)
    }

    pub(super) fn happen(&mut self, state: &mut State, event: Event) {
        state.memory = self.remember(Moment::After(state.memory, event));
    }

    pub(super) fn write(&mut self, state: &mut State, to: Value, size: Term, array: Option<Span>, content: Content) {
        let targets = self.live_targets(to.base);
        for target in &targets {
            let guard = if targets.len() == 1 { Term::TRUE } else { target.guard };
            let span = Span { offset: to.offset, size };
            self.happen(state, Event::Write(Write { guard, base: target.base, span, array, content }));
        }
    }

    pub(super) fn anywhere(&mut self) -> Span {
        Span { offset: self.word(ENDLESS.wrapping_neg()), size: self.word(2 * ENDLESS) }
    }

    /// Any byte of the object that `base` points into may change.
    pub(super) fn scramble(&mut self, state: &mut State, base: Term, unset: Term) {
        let Span { offset, size } = self.anywhere();
        self.write(state, Value { base, offset, unset: Term::FALSE }, size, None, Content::Unknown { unset });
    }

    pub(super) fn load(&mut self, memory: MemoryId, from: Value, ty: Type) -> Value {
        if ty.bytes() > 8 {
            let offset = self.formula.terms.add_const(from.offset, i64::from(ty.bytes()) - 8);
            let halves = [from, Value { offset, ..from }].map(|half| self.read_through(memory, half, 8).unset);
            let unset = self.formula.terms.any(halves);
            return Value { unset, ..self.foreign(ty) };
        }
        let value = self.read_through(memory, from, ty.bytes());
        if ty == Type::Pointer {
            return value;
        }
        let bits = self.bits(value);
        Value { base: self.formula.terms.resize(bits, ty.bits()), offset: self.zero, unset: value.unset }
    }

    fn read_through(&mut self, memory: MemoryId, from: Value, size: u32) -> Value {
        let mut value = None;
        for target in self.live_targets(from.base) {
            let here = self.read(memory, Cell { base: target.base, offset: from.offset, size });
            value = Some(value.map_or(here, |other| self.choose(target.guard, here, other)));
        }
        value.unwrap_or_else(|| self.foreign(Type::Int(8 * size as u8)))
    }

    pub(super) fn read(&mut self, memory: MemoryId, cell: Cell) -> Value {
        let object = self.object(cell.base);
        if let Some(Object { kind: ObjectKind::Global(global), .. }) = object {
            if self.world.is_fixed(global) {
                return self.read_at(MemoryId::START, cell);
            } else if self.world.changers(global).any_time {
                let now = self.tick();
                return self.any_content(now, cell, self.foreign_unset());
            }
        }
        let mut at = memory;
        loop {
            self.spend(1);
            let latest = self.memory.moments[at.0];
            match latest {
                (time, _) if object.is_some_and(|object| time < object.born) => at = MemoryId::START,
                (time, Moment::After(before, event)) if !self.touches(event, time, cell) => {
                    at = before;
                    continue;
                }
                _ => {}
            }
            return self.read_at(at, cell);
        }
    }

    fn read_at(&mut self, at: MemoryId, cell: Cell) -> Value {
        if let Some(&value) = self.memory.known.get(&(at, cell)) {
            return value;
        }
        let (time, moment) = self.memory.moments[at.0];
        self.memory.depth += 1;
        let value = match moment {
            _ if self.memory.depth > DEEPEST || self.is_abandoned => {
                self.any_content(time, cell, self.formula.terms.boolean(self.tracks_unset()))
            }
            Moment::Start => self.first_content(cell),
            Moment::Merge { condition, then, or } => {
                let (then, or) = (self.read(then, cell), self.read(or, cell));
                if then == or { then } else { self.choose(condition, then, or) }
            }
            Moment::After(before, Event::Write(write)) => {
                let written = self.written(at, before, write, cell);
                if write.guard == Term::TRUE {
                    written
                } else {
                    let earlier = self.read(before, cell);
                    self.choose(write.guard, written, earlier)
                }
            }
            Moment::After(before, _) => self.spoiled(time, before, cell, self.foreign_unset()),
        };
        self.memory.depth -= 1;
        self.memory.known.insert((at, cell), value);
        value
    }

    fn first_content(&mut self, cell: Cell) -> Value {
        match self.object(cell.base) {
            Some(Object { kind: ObjectKind::Heap { is_zeroed: true, .. }, .. }) => {
                let zero = self.formula.terms.constant(0, 8 * cell.size);
                self.plain(zero)
            }
            Some(Object { kind: ObjectKind::Global(global), .. })
                if (self.memory.is_pristine || self.world.is_fixed(global))
                    && let Some(value) = self.initial_content(global, cell) =>
            {
                value
            }
            Some(object) => self.any_content(object.born.max(1), cell, object.unset),
            None => self.any_content(1, cell, self.foreign_unset()),
        }
    }

    /// Whatever the cell may hold at `time`.
    fn any_content(&mut self, time: Time, cell: Cell, unset: Term) -> Value {
        let time = time.max(self.age(cell.base)).max(self.age(cell.offset));
        if let Some(Object { kind: ObjectKind::Global(global), .. }) = self.object(cell.base)
            && let Some(value) = self.stored_constant(global, cell, time)
        {
            return value;
        }
        Value { base: self.variable_at(time, 8 * cell.size), offset: self.zero, unset }
    }

    /// The cell after something that may or may not have changed it.
    fn spoiled(&mut self, time: Time, before: MemoryId, cell: Cell, mut unset: Term) -> Value {
        if self.tracks_unset() && unset != Term::TRUE {
            let earlier = self.read(before, cell).unset;
            unset = self.formula.terms.or(unset, earlier);
        }
        self.any_content(time, cell, unset)
    }

    fn touches(&mut self, event: Event, time: Time, cell: Cell) -> bool {
        match event {
            Event::Write(write) if write.base == cell.base => {
                write.array.into_iter().chain([write.span]).all(|span| !self.plainly_misses(span, cell))
            }
            Event::Write(write) => self.may_meet(write.base, cell.base),
            Event::Life { .. } => false,
            Event::Clobber(clobber) => match self.object(cell.base) {
                None => clobber.horizon > 0 || cell.size == 4 && cell.offset == self.zero,
                Some(Object { kind: ObjectKind::Library, .. }) => true,
                Some(Object { kind: ObjectKind::Global(global), escaped, .. }) => {
                    let changers = self.world.changers(global);
                    escaped < clobber.horizon
                        || clobber.is_outside && changers.outside
                        || clobber.function.is_some_and(|function| changers.functions.contains(&function))
                }
                Some(object) => object.escaped < clobber.horizon.min(time),
            },
        }
    }

    fn plainly_misses(&mut self, span: Span, cell: Cell) -> bool {
        let terms = &self.formula.terms;
        let ((one, start), (other, offset)) = (terms.split_offset(span.offset), terms.split_offset(cell.offset));
        let distance = match (terms.as_const(span.offset), terms.as_const(cell.offset)) {
            (Some(start), Some(offset)) => offset.wrapping_sub(start),
            (None, None) if one == other => offset.wrapping_sub(start),
            _ => return false,
        };
        terms.as_const(span.size).is_some_and(|size| distance >= size && distance.wrapping_neg() >= cell.size.into())
    }

    fn written(&mut self, at: MemoryId, before: MemoryId, write: Write, cell: Cell) -> Value {
        let time = self.memory.moments[at.0].0;
        let may_bring_unset = match write.content {
            Content::Value(Value { unset, .. }) | Content::Fill(Value { unset, .. }) | Content::Unknown { unset } => {
                unset
            }
            Content::Copy(from) => self.may_hold_unset(before, from.base),
        };
        if write.base != cell.base {
            return self.spoiled(time, before, cell, may_bring_unset);
        }
        let size = self.word(cell.size.into());
        let terms = &mut self.formula.terms;
        let distance = terms.binary(BinOp::Sub, cell.offset, write.span.offset);
        let (back, room) =
            (terms.binary(BinOp::Sub, self.zero, distance), terms.binary(BinOp::Sub, write.span.size, distance));
        let (starts_inside, fits) = (terms.ult(distance, write.span.size), terms.ule(size, room));
        let runs_into = terms.ult(back, size);
        let overlaps = terms.or(starts_inside, runs_into);
        let inside = match write.content {
            Content::Unknown { .. } => Term::FALSE,
            Content::Value(_) if terms.as_const(distance).is_none() => {
                let (same_start, same_size) = (terms.is_zero(distance), terms.eq(size, write.span.size));
                terms.and(same_start, same_size)
            }
            _ => terms.and(starts_inside, fits),
        };
        let is_unknown = matches!(write.content, Content::Unknown { .. });
        if inside == Term::FALSE && overlaps == Term::TRUE && cell.size > 1 && !is_unknown {
            return self.by_bytes(at, cell);
        }
        let content = (inside != Term::FALSE).then(|| self.content(before, write.content, distance, cell.size));
        if let (Term::TRUE, Some(content)) = (inside, content) {
            return content;
        }
        let mut value = self.spoiled(time, before, cell, may_bring_unset);
        if overlaps != Term::TRUE {
            let earlier = self.read(before, cell);
            value = self.choose(overlaps, value, earlier);
        }
        content.map_or(value, |content| self.choose(inside, content, value))
    }

    /// `size` bytes, from `distance` into what was written.
    fn content(&mut self, before: MemoryId, content: Content, distance: Term, size: u32) -> Value {
        match content {
            Content::Value(value) if self.formula.terms.width(value.base) == 8 * size => value,
            Content::Value(value) => {
                let low = 8 * self.formula.terms.as_const(distance).unwrap_or(0) as u32;
                let bits = self.bits(value);
                Value { base: self.formula.terms.extract(bits, low, 8 * size), offset: self.zero, unset: value.unset }
            }
            Content::Fill(byte) => {
                let terms = &mut self.formula.terms;
                Value { base: (1..size).fold(byte.base, |low, _| terms.concat(byte.base, low)), ..byte }
            }
            Content::Copy(from) => {
                let offset = self.formula.terms.add(from.offset, distance);
                self.read_through(before, Value { offset, ..from }, size)
            }
            Content::Unknown { .. } => unreachable!("no cell lies inside an unknown write"),
        }
    }

    fn by_bytes(&mut self, at: MemoryId, cell: Cell) -> Value {
        let mut whole: Option<Value> = None;
        for index in 0..cell.size {
            let offset = self.formula.terms.add_const(cell.offset, index.into());
            let byte = self.read(at, Cell { offset, size: 1, ..cell });
            let terms = &mut self.formula.terms;
            let join = |low: Value| Value {
                base: terms.concat(byte.base, low.base),
                unset: terms.or(byte.unset, low.unset),
                ..byte
            };
            whole = Some(whole.map_or(byte, join));
        }
        whole.expect("a cell has a byte")
    }

    /// Whether the object at `base` may have been released.
    pub(super) fn is_released(&mut self, memory: MemoryId, base: Term) -> Term {
        let Some(object) = self.object(base) else { return Term::TRUE };
        let mut released: FxHashMap<MemoryId, Term> = FxHashMap::default();
        let first = self.memory.moments.partition_point(|moment| moment.0 < object.born);
        for index in first..=memory.0 {
            self.spend(1);
            let at = |id| released.get(&id).copied().unwrap_or(Term::FALSE);
            let (time, moment) = self.memory.moments[index];
            let is_loose = object.escaped < time && object.escaped != NEVER;
            let now = match moment {
                Moment::Start => Term::FALSE,
                Moment::Merge { condition, then, or } => self.formula.terms.ite(condition, at(then), at(or)),
                Moment::After(before, Event::Life { guard, base: freed, is_released }) if freed == base => {
                    self.formula.terms.ite(guard, self.formula.terms.boolean(is_released), at(before))
                }
                Moment::After(before, Event::Life { guard, base: freed, is_released: true })
                    if matches!(object.kind, ObjectKind::Heap { .. }) && self.may_meet(freed, base) =>
                {
                    self.formula.terms.or(guard, at(before))
                }
                Moment::After(_, Event::Clobber(Clobber { releases: true, .. }))
                    if is_loose && matches!(object.kind, ObjectKind::Heap { .. }) =>
                {
                    Term::TRUE
                }
                Moment::After(before, _) => at(before),
            };
            released.insert(MemoryId(index), now);
        }
        released.get(&memory).copied().unwrap_or(Term::FALSE)
    }
}

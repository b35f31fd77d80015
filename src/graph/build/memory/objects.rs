//! Objects, and what their cells hold before anything writes them. Reading such a cell of an input *abduces* it: the
//! cell joins the function's precondition.

use super::heap::Place;
use super::history::Era;
use crate::graph::build::Builder;
use crate::graph::build::flow::gating::PathId;
use crate::graph::dependence::{Access, Part};
use crate::graph::summary::Fill;
use crate::graph::trail::At;
use crate::graph::{Carries, Definition, Input, InputCell, ObjectId, ObjectKind, OriginKind, Taint, Trail};
use crate::ir::{GlobalId, Initializer, InstId, Op, SourceType};
use crate::library;
use crate::smt::{Label, Term};

/// How many pointers an abduced cell may lie from a parameter or global.
const DEEPEST_INPUT: u8 = 4;
/// The most nodes in the index of an abduced cell.
const LARGEST_INDEX: u32 = 8;
/// A constant table of up to this many rows is read exactly at a variable index.
const MOST_ROWS: u64 = 12;

#[derive(Debug, Clone)]
pub(in crate::graph) struct ObjectFacts {
    pub(in crate::graph) size: Option<Term>,
    pub(in crate::graph) fill: Fill,
    /// What was last written over much of it. A write under a variable index leaves the rest like that.
    pub(in crate::graph) last_fill: Fill,
    /// Earlier eras cannot have touched it.
    pub(in crate::graph) born: Era,
    /// Since when other code may know its address.
    pub(in crate::graph) exposed: Option<Era>,
    /// On some path it is still there although the function does not own it, and so keeps alive what it holds.
    pub(in crate::graph) holds_unowned: bool,
    /// The paths on which its blank cells may have been set in ways that we do not follow all start with this one.
    pub(in crate::graph) doubted: Option<PathId>,
    /// The object that its address was read from.
    pub(in crate::graph) holder: Option<ObjectId>,
    pub(in crate::graph) depth: u8,
}

impl Builder<'_> {
    pub(in crate::graph) fn facts(&mut self, object: ObjectId) -> &mut ObjectFacts {
        while self.objects.len() <= object.index() {
            let facts = self.initial_facts(self.objects.next_idx());
            self.objects.push(facts);
        }
        &mut self.objects[object]
    }

    fn initial_facts(&mut self, object: ObjectId) -> ObjectFacts {
        let start = Era::default();
        let mut facts = ObjectFacts {
            size: None,
            fill: Fill::Unknown,
            last_fill: Fill::Unknown,
            born: start,
            exposed: Some(start),
            holds_unowned: false,
            doubted: None,
            holder: None,
            depth: 0,
        };
        match *self.values.kind(object) {
            ObjectKind::Slot(slot) => {
                facts.size = Some(self.values.word(self.body.slots[slot].size as i64));
                (facts.fill, facts.exposed) = (Fill::Unset, None);
            }
            ObjectKind::Global(global) => {
                let global = &self.context.program.globals[global];
                facts.size = global.initializer.as_ref().map(|_| self.values.word(global.size as i64));
            }
            _ => {}
        }
        facts
    }

    /// Makes an object that exists from here on.
    pub(in crate::graph) fn create(&mut self, kind: ObjectKind, size: Option<Term>, fill: Fill) -> ObjectId {
        let object = self.values.new_object(kind);
        let born = self.history.next();
        *self.facts(object) = ObjectFacts {
            size,
            fill,
            last_fill: fill,
            born,
            exposed: None,
            holds_unowned: false,
            doubted: None,
            holder: None,
            depth: 0,
        };
        let live = self.values.terms.constant(0, 8);
        self.write(Place::start(object, Part::Released), Access::GHOST, live, Term::TRUE);
        object
    }

    /// Where `guard` holds, the function no longer answers for `object`.
    pub(in crate::graph) fn disown(&mut self, object: ObjectId, guard: Term) {
        let place = Place::start(object, Part::Owned);
        if self.state.heap.overlapping(place, 1).first().is_some_and(|cell| cell.value != Term::FALSE) {
            self.write(place, Access::GHOST, Term::FALSE, guard);
        }
    }

    pub(in crate::graph) fn is_made_here(&self, object: ObjectId) -> bool {
        self.made_at(object).is_some()
    }

    fn made_at(&self, object: ObjectId) -> Option<&Trail> {
        match self.values.kind(object) {
            ObjectKind::Stack(trail) | ObjectKind::Acquired { trail, .. } | ObjectKind::Borrowed { trail, .. } => {
                Some(trail)
            }
            _ => None,
        }
    }

    /// Whether callers can name it.
    pub(in crate::graph) fn is_shared(&self, object: ObjectId) -> bool {
        matches!(self.values.kind(object), ObjectKind::Input(_) | ObjectKind::Global(_))
    }

    pub(in crate::graph) fn is_immutable(&self, object: ObjectId) -> bool {
        match *self.values.kind(object) {
            ObjectKind::Global(global) => self.context.program.globals[global].is_constant,
            ObjectKind::Function(_) | ObjectKind::Library => true,
            _ => false,
        }
    }

    /// A new value of `width` bits for memory that `fill` came over.
    pub(in crate::graph) fn filling(&mut self, fill: Fill, width: u32, at: At) -> Term {
        let kind = match fill {
            Fill::Unknown => return self.values.unknown(width),
            Fill::Zero if width < 64 => return self.values.terms.constant(0, width),
            Fill::Zero => {
                let label = self.values.label(OriginKind::Zeroed, at);
                return self.values.terms.labelled(0, width, label);
            }
            Fill::Unset => OriginKind::Unset,
            Fill::Outside(origin) => OriginKind::Outside(origin),
        };
        let label = self.values.label(kind, at);
        self.values.variable(Definition::Unknown, label, width)
    }

    /// The same for one cell of `object`.
    pub(in crate::graph) fn refilling(&mut self, fill: Fill, object: ObjectId, access: Access, at: At) -> Term {
        match fill {
            Fill::Unknown => self.lost(object, access, Label::NONE),
            _ => self.filling(fill, 8 * u32::from(access.size), at),
        }
    }

    /// The taint of text that comes from `origin` here.
    pub(in crate::graph) fn tainted(&mut self, origin: library::Origin, at: At) -> Term {
        let label = self.values.label(OriginKind::Tainted(origin), at);
        let taint = self.values.variable(Definition::Unknown, label, 8);
        let bits = self.values.terms.constant(Taint::of(origin), 8);
        let fact = self.values.terms.eq(taint, bits);
        self.values.know(taint, fact);
        taint
    }

    pub(in crate::graph) fn first_value(&mut self, place: Place, access: Access) -> Term {
        let (object, fill) = (place.object, self.facts(place.object).fill);
        match (place.part, fill) {
            (Part::Owned, _) => Term::FALSE,
            (Part::Length, _) => self.abduce(place, access),
            (Part::Taint, Fill::Outside(origin)) => {
                let trail = self.start_of(object);
                self.tainted(origin, At::along(&trail))
            }
            (Part::Taint, _) if self.is_shared(object) && !self.is_immutable(object) && !self.is_main() => {
                self.abduce(place, access)
            }
            (Part::Released | Part::Taint, _) => self.values.terms.constant(0, 8),
            (Part::Bytes, Fill::Unknown) => match self.values.kind(object).clone() {
                ObjectKind::Global(global) if let Some(value) = self.initial_value(global, place, access) => value,
                _ if self.is_shared(object) && !self.is_immutable(object) => self.abduce(place, access),
                _ => self.unknown_in(object, access),
            },
            // Which elements of an array have been set is beyond us.
            (Part::Bytes, Fill::Unset | Fill::Zero) if place.index.is_some() => self.unknown_in(object, access),
            (Part::Bytes, _) => {
                let trail = self.start_of(object);
                self.filling(fill, 8 * u32::from(access.size), At::along(&trail))
            }
        }
    }

    /// Where `object` is declared or made, or else the start of the function.
    fn start_of(&self, object: ObjectId) -> Trail {
        self.made_at(object).cloned().unwrap_or_else(|| {
            let begins = |op: &Op| matches!(*op, Op::SlotBegin { slot } if slot.index() == object.index());
            let inst = self.body.insts.position(|inst| begins(&inst.op)).unwrap_or(InstId::new(0));
            At::site(self.site(inst)).trail()
        })
    }

    fn abduce(&mut self, place: Place, access: Access) -> Term {
        let is_simple = |builder: &mut Self, index| {
            builder.values.terms.size(index) <= LARGEST_INDEX && !builder.values.carries(index).any(Carries::OPAQUE)
        };
        if self.facts(place.object).depth >= DEEPEST_INPUT || place.index.is_some_and(|index| !is_simple(self, index)) {
            return if place.part != Part::Taint {
                self.unknown_in(place.object, access)
            } else {
                self.values.terms.constant(0, 8)
            };
        }
        let (base, offset) = (self.values.base(place.object), self.offset_of(place));
        let cell = InputCell { base, offset, part: place.part, access };
        let origin = if place.part == Part::Bytes && access.field.is_none() {
            self.data_origin(place.object, access.size)
        } else {
            Label::NONE
        };
        let value = self.values.input(Input::Cell(cell), origin, 8 * u32::from(access.size));
        self.note_holder(value, place.object);
        value
    }

    pub(in crate::graph) fn offset_of(&mut self, place: Place) -> Term {
        match place.index {
            Some(index) => self.values.terms.add_const(index, place.offset.into()),
            None => self.values.word(place.offset.into()),
        }
    }

    /// An unknown value that was read from `holder`.
    pub(in crate::graph) fn unknown_in(&mut self, holder: ObjectId, access: Access) -> Term {
        let origin = self.data_origin(holder, access.size);
        let value = self.lost(holder, access, origin);
        self.note_holder(value, holder);
        value
    }

    /// A variable for a cell of `holder` whose value we cannot tell.
    pub(in crate::graph) fn lost(&mut self, holder: ObjectId, access: Access, origin: Label) -> Term {
        let is_state = access.is_state(matches!(self.values.kind(holder), ObjectKind::Global(_)));
        let definition = if is_state { Definition::Lost } else { Definition::Unknown };
        self.values.variable(definition, origin, 8 * u32::from(access.size))
    }

    /// The bytes of a constant buffer that a function is given are data: nothing holds their values within bounds.
    fn data_origin(&mut self, buffer: ObjectId, size: u8) -> Label {
        let ObjectKind::Input(input) = *self.values.kind(buffer) else { return Label::NONE };
        let (Input::Parameter(position), 1) = (self.values.inputs[input], size) else { return Label::NONE };
        let (program, at) = (self.context.program, At::site(self.site(InstId::new(0))));
        let Some(SourceType::Function { parameters, .. }) =
            program.functions[self.function].source_type.map(|ty| &program.types[ty])
        else {
            return Label::NONE;
        };
        match parameters.get(position).map(|&ty| &program.types[ty]) {
            Some(&SourceType::Pointer(target))
                if matches!(program.types[target], SourceType::Const(_))
                    && SourceType::size_of(target, &program.types) == 1 =>
            {
                self.values.label(OriginKind::Outside(library::Origin::Data), at)
            }
            _ => Label::NONE,
        }
    }

    fn note_holder(&mut self, value: Term, holder: ObjectId) {
        if self.values.terms.width(value) < 32 {
            return;
        }
        let Some(object) = self.values.object(value) else { return };
        let is_parameter = |input| matches!(self.values.inputs[input], Input::Parameter(_));
        let is_argument =
            self.is_main() && matches!(*self.values.kind(holder), ObjectKind::Input(input) if is_parameter(input));
        let depth = self.facts(holder).depth.saturating_add(1);
        let facts = self.facts(object);
        (facts.holder, facts.depth) = (Some(holder), depth);
        if is_argument {
            facts.fill = Fill::Outside(library::Origin::Invoker);
            facts.last_fill = facts.fill;
        }
    }

    /// What the program's image has in a cell of `global`, if it is still there when this function starts.
    fn initial_value(&mut self, global: GlobalId, place: Place, access: Access) -> Option<Term> {
        let program = self.context.program;
        let definition = &program.globals[global];
        let is_first_code = || self.is_main() && program.units.iter().all(|unit| unit.constructors.is_empty());
        let initializer = definition.initializer.as_ref().filter(|_| definition.is_constant || is_first_code())?;
        let Some(index) = place.index else {
            return self.image_value(initializer, definition.size, place.offset.into(), access);
        };

        let stride = 1u64 << self.values.terms.known_bits(index).zeros.trailing_ones().min(16);
        let first = i64::from(place.offset).rem_euclid(stride as i64);
        if !definition.is_constant || definition.size / stride > MOST_ROWS {
            return None;
        }
        let (offset, mut value) = (self.offset_of(place), self.values.unknown(8 * u32::from(access.size)));
        for row in (first..definition.size as i64).step_by(stride as usize) {
            // A null in a table usually marks its end, which a search for it never passes.
            let entry = self.image_value(initializer, definition.size, row, access)?;
            let entry = self
                .values
                .terms
                .as_const(entry)
                .map(|bits| self.values.terms.constant(bits, self.values.terms.width(entry)))?;
            let row = self.values.word(row);
            let is_row = self.values.terms.eq(offset, row);
            value = self.values.terms.ite(is_row, entry, value);
        }
        Some(value)
    }

    fn image_value(&mut self, initializer: &Initializer, size: u64, offset: i64, access: Access) -> Option<Term> {
        let offset = u64::try_from(offset).ok().filter(|offset| offset + u64::from(access.size) <= size)?;
        let next = initializer.relocations.partition_point(|relocation| relocation.offset + 8 <= offset);
        let width = 8 * u32::from(access.size);
        if let Some(relocation) =
            initializer.relocations.get(next).filter(|found| found.offset < offset + u64::from(access.size))
        {
            return (relocation.offset == offset && width == 64)
                .then(|| self.values.address_of(relocation.target, relocation.addend));
        }
        let bytes = initializer.bytes.iter().skip(offset as usize).take(access.size.into());
        Some(match bytes.rev().fold(0, |value, &byte| value << 8 | u64::from(byte)) {
            0 => self.filling(Fill::Zero, width, At::site(self.site(InstId::new(0)))),
            value => self.values.terms.constant(value, width),
        })
    }
}

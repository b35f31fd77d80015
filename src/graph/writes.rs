//! What each function may write, by struct field and global. This stands in wherever a footprint is not available:
//! past the caps, on cycles of the call graph, and in a loop's abstract iteration.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::calls::{CallGraph, definitions};
use crate::ir::{
    Body, Call, FieldId, FuncId, GlobalId, InstId, LocalId, Op, Operand, Program, Reg, Site, SlotId, Type,
};
use crate::library::Model;

/// Memory that one store may alias: a struct field, a global, or unnamed cells of one size. Classes are hashed from
/// names, so two can collide, which only forgets more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Class(u16);

const CLASSES: usize = 2048;
const RESERVED: usize = 8;

impl Class {
    /// Bytes that were copied without a type, and so may belong to any field.
    pub(super) const ANY: Class = Class(0);

    pub(super) fn unnamed(size: u32) -> Class {
        Class(1 + size.clamp(1, 8).ilog2() as u16)
    }

    /// Whether two cells of one object may be the same.
    pub(super) fn may_be(self, other: Class) -> bool {
        let is_named = |class: Class| usize::from(class.0) >= RESERVED;
        self == other || self == Class::ANY || other == Class::ANY || !is_named(self) && !is_named(other)
    }

    fn of_name(name: impl Hash) -> Class {
        Class((RESERVED + (FxBuildHasher.hash_one(name) >> 16) as usize % (CLASSES - RESERVED)) as u16)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ClassSet([u64; CLASSES / 64]);

impl ClassSet {
    pub(super) fn insert(&mut self, class: Class) {
        // Bit 0 is `Class::ANY`, which every write may hit.
        self.0[0] |= 1;
        self.0[usize::from(class.0) / 64] |= 1 << (class.0 % 64);
    }

    pub(super) fn contains(&self, class: Class) -> bool {
        self.0[usize::from(class.0) / 64] >> (class.0 % 64) & 1 == 1
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.contains(Class::ANY)
    }

    pub(super) fn extend(&mut self, other: &ClassSet) {
        self.0.iter_mut().zip(other.0).for_each(|(mine, theirs)| *mine |= theirs);
    }

    pub(super) fn len(&self) -> u32 {
        self.distance(&ClassSet::default())
    }

    /// How many classes are in one set and not in the other.
    pub(super) fn distance(&self, other: &ClassSet) -> u32 {
        self.0.iter().zip(other.0).map(|(mine, theirs)| (mine ^ theirs).count_ones()).sum()
    }

    pub(super) fn is_subset(&self, other: &ClassSet) -> bool {
        self.0.iter().zip(other.0).all(|(mine, theirs)| mine & !theirs == 0)
    }
}

#[derive(Debug)]
pub(super) struct Writes {
    fields: IndexVec<FieldId, Class>,
    globals: IndexVec<GlobalId, Class>,
    classes: IndexVec<FuncId, Arc<ClassSet>>,
    /// For each function, a bit for each parameter whose pointee it may overwrite without naming a field.
    parameters: IndexVec<FuncId, u64>,
}

/// What some instructions may write, their callees included.
#[derive(Debug, Clone, Default)]
pub(super) struct Written {
    pub(super) classes: ClassSet,
    pub(super) slots: Vec<SlotId>,
    pub(super) parameters: u64,
}

impl Writes {
    pub(super) fn new(program: &Program, calls: &CallGraph, models: &IndexVec<FuncId, Option<&Model>>) -> Writes {
        let declared = |f: FuncId| if program.functions[f].body.is_some() { 0 } else { written_arguments(models[f]) };
        let mut writes = Writes {
            fields: program.fields.iter().map(|field| Class::of_name((&field.record, field.offset))).collect(),
            globals: program.globals.iter().map(|global| Class::of_name(global.stable_symbol())).collect(),
            classes: index_vec![Arc::default(); program.functions.len()],
            parameters: program.functions.indices().map(declared).collect(),
        };
        for component in calls.components() {
            writes.add_component(program, calls, &component);
        }
        writes
    }

    fn add_component(&mut self, program: &Program, calls: &CallGraph, component: &[FuncId]) {
        let scan = |&function: &FuncId| Some(Pointers::new(function, program.functions[function].body.as_ref()?));
        let members: Vec<_> = component.par_iter().filter_map(scan).collect();
        let mut classes = ClassSet::default();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for member in &members {
                let written = self.by(calls, member, member.body.insts.indices());
                classes.extend(&written.classes);
                let before = std::mem::replace(&mut self.parameters[member.function], written.parameters);
                changed |= before != written.parameters && members.len() > 1;
            }
        }
        let classes = Arc::new(classes);
        members.iter().for_each(|member| self.classes[member.function] = classes.clone());
    }

    pub(super) fn field(&self, field: FieldId) -> Class {
        self.fields[field]
    }

    pub(super) fn global(&self, global: GlobalId) -> Class {
        self.globals[global]
    }

    pub(super) fn classes(&self, function: FuncId) -> &Arc<ClassSet> {
        &self.classes[function]
    }

    pub(super) fn of(&self, function: FuncId) -> (&ClassSet, u64) {
        (&self.classes[function], self.parameters[function])
    }

    pub(super) fn overwrites_argument(&self, function: FuncId, position: usize) -> bool {
        self.parameters[function] >> position.min(63) & 1 == 1
    }

    pub(super) fn by(&self, calls: &CallGraph, code: &Pointers, insts: impl Iterator<Item = InstId>) -> Written {
        let mut written = Written::default();
        for inst in insts {
            match &code.body.insts[inst].op {
                Op::Store { field: Some(field), .. } => written.classes.insert(self.fields[*field]),
                Op::Store { address, value, .. } => {
                    self.note(code, *address, &[code.body.type_of(*value).bytes()], &mut written);
                }
                Op::Call(call) => {
                    self.note_call(calls, code, Site { function: code.function, inst }, call, &mut written)
                }
                _ => {}
            }
        }
        written.slots.sort_unstable();
        written.slots.dedup();
        written
    }

    fn note_call(&self, calls: &CallGraph, code: &Pointers, site: Site, call: &Call, written: &mut Written) {
        let targets = calls.targets(site, call);
        targets.iter().for_each(|&target| written.classes.extend(&self.classes[target]));
        for (position, &argument) in call.arguments.iter().enumerate() {
            if let Operand::Function(callback) = argument {
                written.classes.extend(&self.classes[callback]);
            } else if code.body.type_of(argument) == Type::Pointer
                && (targets.is_empty() || targets.iter().any(|&target| self.overwrites_argument(target, position)))
            {
                self.note(code, argument, &[1, 2, 4, 8], written);
            }
        }
    }

    /// Records a write through `address` that names no field, of cells of these `sizes`.
    fn note(&self, code: &Pointers, address: Operand, sizes: &[u32], written: &mut Written) {
        for root in code.roots(address) {
            match root {
                Root::Field(field) => written.classes.insert(self.fields[field]),
                Root::Global(global) => written.classes.insert(self.globals[global]),
                Root::Slot(slot) => written.slots.push(slot),
                Root::Parameter(position) => written.parameters |= 1 << position.min(63),
                Root::Other => {}
            }
            if matches!(root, Root::Parameter(_) | Root::Other) {
                sizes.iter().for_each(|&size| written.classes.insert(Class::unnamed(size)));
            }
        }
    }
}

/// A bit for each argument that a library function may write through. With no model, that is all of them.
fn written_arguments(model: Option<&Model>) -> u64 {
    let Some(model) = model else { return u64::MAX };
    let listed = model.writes.iter().map(|buffer| buffer.arg).chain(model.keeps.iter().copied());
    let listed = listed.chain(model.acquires.as_ref().and_then(|acquire| acquire.into));
    let scanned = model.format.filter(|format| format.scans).map_or(0, |format| u64::MAX << (format.arg + 1).min(63));
    listed.fold(scanned, |all, position| all | 1 << position.min(63))
}

/// What a pointer was derived from, as far as the text of one function shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Root {
    Field(FieldId),
    Global(GlobalId),
    Slot(SlotId),
    Parameter(usize),
    Other,
}

type Roots = SmallVec<[Root; 2]>;

/// The roots of one function's pointers.
pub(super) struct Pointers<'a> {
    function: FuncId,
    body: &'a Body,
    definitions: IndexVec<Reg, Option<&'a Op>>,
    locals: IndexVec<LocalId, Roots>,
}

impl<'a> Pointers<'a> {
    pub(super) fn new(function: FuncId, body: &'a Body) -> Pointers<'a> {
        let locals = index_vec![Roots::new(); body.locals.len()];
        let mut pointers = Pointers { function, body, definitions: definitions(body), locals };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for inst in &body.insts {
                let Op::Set { local, value } = inst.op else { continue };
                if body.locals[local].ty == Type::Pointer {
                    for root in pointers.roots(value) {
                        if !pointers.locals[local].contains(&root) {
                            pointers.locals[local].push(root);
                            changed = true;
                        }
                    }
                }
            }
        }
        pointers
    }

    pub(super) fn definition(&self, operand: Operand) -> Option<&'a Op> {
        if let Operand::Reg(reg) = operand { self.definitions[reg] } else { None }
    }

    fn roots(&self, pointer: Operand) -> Roots {
        let root = match (pointer, self.definition(pointer)) {
            (Operand::Global { global, .. }, _) => Root::Global(global),
            (Operand::Slot(slot), _) => Root::Slot(slot),
            (Operand::Reg(reg), _) if reg.index() < self.body.parameter_names.len() => Root::Parameter(reg.index()),
            (_, Some(Op::Offset { field: Some(field), .. })) => Root::Field(*field),
            (_, Some(Op::Offset { base, .. } | Op::Index { base, .. })) => return self.roots(*base),
            (_, Some(Op::Get { local, .. })) => return self.locals[*local].clone(),
            (Operand::Reg(_), _) => Root::Other,
            _ => return Roots::new(),
        };
        [root][..].into()
    }
}

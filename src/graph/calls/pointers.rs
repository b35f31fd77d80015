//! Function pointers, followed through the variables, fields and tables that hold them, in any order and context.

use std::collections::BTreeSet;
use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::classes::Classes;
use crate::ir::{
    Body, Call, FieldId, FuncId, Global, GlobalId, InstId, LocalId, Op, Operand, Program, Reg, Site, SlotId,
    SourceType, Symbol, Terminator, Type, TypeId,
};

pub(super) struct Resolution {
    pub(super) indirect: FxHashMap<Site, Arc<[FuncId]>>,
    pub(super) address_taken: IndexVec<FuncId, bool>,
}

/// Somewhere that a function's address can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Holder {
    /// The address itself.
    Function(FuncId),
    Field(FieldId),
    Global(GlobalId),
    Slot(FuncId, SlotId),
    Local(FuncId, LocalId),
    Parameter(FuncId, u32),
    Result(FuncId),
    /// The entry at this offset of any vtable.
    Virtual(i64),
    /// Memory that we cannot name. Nothing is followed out of it.
    Elsewhere,
}

pub(super) fn resolve(program: &Program) -> Resolution {
    let classes = Classes::new(program);
    let scans: Vec<_> =
        (0..program.functions.len()).into_par_iter().map(|f| scan(program, &classes, FuncId::new(f))).collect();
    let mut copies = FxHashMap::<Holder, Vec<Holder>>::default();
    let initial = program.globals.iter_enumerated().flat_map(|(id, global)| initial_copies(program, id, global));
    for (from, to) in scans.iter().flat_map(|scan| scan.copies.iter().copied()).chain(initial) {
        copies.entry(from).or_default().push(to);
    }
    let address_taken: IndexVec<FuncId, bool> =
        program.functions.indices().map(|f| copies.contains_key(&Holder::Function(f))).collect();
    let taken: Vec<_> = address_taken.indices().filter(|&f| address_taken[f]).collect();
    let held = propagate(&taken, &copies);

    let mut shared = FxHashMap::default();
    let mut indirect = FxHashMap::default();
    for IndirectCall { site, holders, shape } in scans.into_iter().flat_map(|scan| scan.calls) {
        let targets = shared.entry((holders, shape)).or_insert_with_key(|(holders, shape)| {
            let fits = |function: &FuncId| {
                shape.fits(program, *function) && shape.class.is_none_or(|class| classes.is_related(*function, class))
            };
            let known = holders.iter().filter_map(|holder| held.get(holder)).flatten().copied().filter(fits);
            let mut targets: BTreeSet<_> = known.collect();
            if holders.contains(&Holder::Elsewhere) {
                targets.extend(taken.iter().copied().filter(fits));
            }
            targets.into_iter().collect::<Arc<[_]>>()
        });
        indirect.insert(site, targets.clone());
    }
    Resolution { indirect, address_taken }
}

/// The functions whose address can reach each holder.
fn propagate(taken: &[FuncId], copies: &FxHashMap<Holder, Vec<Holder>>) -> FxHashMap<Holder, Vec<FuncId>> {
    let mut held = FxHashMap::<Holder, Vec<FuncId>>::default();
    for &function in taken {
        let mut pending = vec![Holder::Function(function)];
        while let Some(holder) = pending.pop() {
            let functions = held.entry(holder).or_default();
            if holder != Holder::Elsewhere && functions.last() != Some(&function) {
                functions.push(function);
                pending.extend(copies.get(&holder).into_iter().flatten());
            }
        }
    }
    held
}

fn initial_copies(program: &Program, id: GlobalId, global: &Global) -> Vec<(Holder, Holder)> {
    let is_vtable = global.symbol.starts_with("_ZTV");
    // A vtable's entries are counted from just after its `type_info`, and it has one part for each base.
    let mut first_entry = 16;
    let mut copies = Vec::new();
    for relocation in global.initializer.iter().flat_map(|initializer| &initializer.relocations) {
        match relocation.target {
            Symbol::Function(function) if program.functions[function].symbol == "__cxa_pure_virtual" => {}
            Symbol::Function(function) if is_vtable => {
                copies.push((Holder::Function(function), Holder::Virtual(relocation.offset as i64 - first_entry)));
            }
            Symbol::Function(function) => {
                copies.push((Holder::Function(function), relocation.field.map_or(Holder::Global(id), Holder::Field)));
            }
            Symbol::Global(_) => first_entry = relocation.offset as i64 + 8,
        }
    }
    copies
}

type Holders = SmallVec<[Holder; 2]>;

#[derive(Default)]
struct Scan {
    copies: Vec<(Holder, Holder)>,
    calls: Vec<IndirectCall>,
}

struct IndirectCall {
    site: Site,
    holders: Holders,
    shape: Shape,
}

#[derive(PartialEq, Eq, Hash)]
struct Shape {
    arguments: Vec<Type>,
    results: Vec<Type>,
    /// For a virtual call, the class that its object is declared to have.
    class: Option<TypeId>,
}

impl Shape {
    fn fits(&self, program: &Program, function: FuncId) -> bool {
        let signature = &program.functions[function].signature;
        let count = if signature.is_variadic { signature.parameters.len() } else { usize::MAX };
        signature.parameters.iter().map(|parameter| &parameter.ty).eq(self.arguments.iter().take(count))
            && (self.results.is_empty() || signature.results == self.results)
    }
}

fn scan(program: &Program, classes: &Classes, function: FuncId) -> Scan {
    let Some(body) = &program.functions[function].body else { return Scan::default() };
    let is_cpp = program.functions[function].unit.is_some_and(|unit| program.units[unit].is_cpp);
    let reader = Reader { program, classes, function, body, is_cpp, definitions: definitions(body) };
    let mut scan = Scan::default();
    let mut copy = |value: Operand, to: Holder| {
        if body.type_of(value) == Type::Pointer {
            scan.copies.extend(reader.holders(value).into_iter().map(|from| (from, to)));
        }
    };
    for (inst, instruction) in body.insts.iter_enumerated() {
        match &instruction.op {
            Op::Set { local, value } => copy(*value, Holder::Local(function, *local)),
            Op::Store { address, value, field } => copy(*value, reader.memory(*address, *field)),
            Op::End(Terminator::Return(values)) => values.iter().for_each(|&v| copy(v, Holder::Result(function))),
            Op::Call(call) => {
                for (position, &argument) in call.arguments.iter().enumerate() {
                    match call.callee {
                        Operand::Function(callee) => copy(argument, Holder::Parameter(callee, position as u32)),
                        _ => copy(argument, Holder::Elsewhere),
                    }
                }
                if !matches!(call.callee, Operand::Function(_)) {
                    scan.calls.push(reader.indirect_call(inst, call));
                }
            }
            _ => {}
        }
    }
    scan.copies.retain(|&(from, _)| from != Holder::Elsewhere);
    scan.copies.sort_unstable();
    scan.copies.dedup();
    scan
}

/// The instruction that assigns each register. A parameter has none.
pub(in crate::graph) fn definitions(body: &Body) -> IndexVec<Reg, Option<&Op>> {
    let mut definitions = index_vec![None; body.regs.len()];
    for inst in &body.insts {
        inst.op.results().into_iter().for_each(|to| definitions[to] = Some(&inst.op));
    }
    definitions
}

struct Reader<'a> {
    program: &'a Program,
    classes: &'a Classes<'a>,
    function: FuncId,
    body: &'a Body,
    is_cpp: bool,
    definitions: IndexVec<Reg, Option<&'a Op>>,
}

impl Reader<'_> {
    fn indirect_call(&self, inst: InstId, call: &Call) -> IndirectCall {
        let entry = self.vtable_entry(call);
        let shape = Shape {
            class: entry.and_then(|(_, object)| self.class_of(object, 1)),
            arguments: call.arguments.iter().map(|&argument| self.body.type_of(argument)).collect(),
            results: call.results.iter().map(|&result| self.body.regs[result]).collect(),
        };
        let holders = entry.map_or_else(|| self.holders(call.callee), |(entry, _)| [entry][..].into());
        IndirectCall { site: Site { function: self.function, inst }, holders, shape }
    }

    /// A virtual call loads its target through the first word of one of its own arguments.
    fn vtable_entry(&self, call: &Call) -> Option<(Holder, Operand)> {
        let Op::Load { address, field: None, .. } = self.definition(call.callee)? else { return None };
        let (table, offset) = match self.definition(*address)? {
            Op::Offset { base, bytes, .. } => (*base, *bytes),
            _ => (*address, 0),
        };
        let Op::Load { address: object, .. } = self.definition(table)? else { return None };
        (self.is_cpp && call.arguments.contains(object)).then_some((Holder::Virtual(offset), *object))
    }

    /// The record that `value` is declared to lead to, through this many pointers.
    fn class_of(&self, value: Operand, pointers: u32) -> Option<TypeId> {
        let ty = match self.definition(value)? {
            Op::Get { local, .. } => self.body.locals[*local].source_type,
            Op::Load { field: Some(field), .. } => self.classes.field_type(*field),
            Op::Load { address: Operand::Slot(slot), .. } => self.body.slots[*slot].source_type,
            Op::Load { address, .. } => return self.class_of(*address, pointers + 1),
            Op::Index { base, .. } => return self.class_of(*base, pointers),
            Op::Call(call) if let Operand::Function(callee) = call.callee => self.classes.result_type(callee),
            _ => None,
        };
        SourceType::record_behind(ty?, pointers, &self.program.types)
    }

    fn definition(&self, operand: Operand) -> Option<&Op> {
        if let Operand::Reg(reg) = operand { self.definitions[reg] } else { None }
    }

    fn holders(&self, value: Operand) -> Holders {
        let holder = match (value, self.definition(value)) {
            (Operand::Function(function), _) => Holder::Function(function),
            (Operand::Reg(reg), None) if reg.index() < self.body.parameter_names.len() => {
                Holder::Parameter(self.function, reg.raw())
            }
            (_, Some(Op::Get { local, .. })) => Holder::Local(self.function, *local),
            (_, Some(Op::Load { address, field, .. })) => self.memory(*address, *field),
            (_, Some(Op::Call(call))) => match call.callee {
                Operand::Function(callee) => Holder::Result(callee),
                _ => Holder::Elsewhere,
            },
            (_, Some(Op::Select { then, otherwise, .. })) => {
                return self.holders(*then).into_iter().chain(self.holders(*otherwise)).collect();
            }
            (Operand::Reg(_), Some(Op::Cast { .. } | Op::LandingPad { .. } | Op::Unsupported { .. }) | None) => {
                Holder::Elsewhere
            }
            _ => return Holders::new(),
        };
        [holder][..].into()
    }

    fn memory(&self, address: Operand, field: Option<FieldId>) -> Holder {
        match (field, address, self.definition(address)) {
            (Some(field), ..) => Holder::Field(field),
            (_, Operand::Global { global, .. }, _) => Holder::Global(global),
            (_, Operand::Slot(slot), _) => Holder::Slot(self.function, slot),
            (.., Some(Op::Offset { base, .. } | Op::Index { base, .. })) => self.memory(*base, None),
            _ => Holder::Elsewhere,
        }
    }
}

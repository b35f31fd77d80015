//! Merges the units' files, fields and source types.

use std::hash::{Hash, Hasher};
use std::mem::take;

use index_vec::{IndexVec, index_vec};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::resolve::Targets;
use crate::ir::{
    Field, FieldId, FileId, Loc, Op, Program, Record, SourceFile, SourceType, SourceTypes, TypeId, UnitId,
};

/// Returns a program that has only the merged tables, and makes `objects` refer to them.
pub(super) fn merge(objects: &mut [Program], targets: &Targets) -> Program {
    let (files, file_maps) = merge_files(objects);
    let (fields, field_maps) = merge_fields(objects);
    (objects.par_iter_mut().zip(file_maps).zip(field_maps))
        .for_each(|((object, files), fields)| renumber(object, &files, &fields));

    let sources: IndexVec<UnitId, SourceTypes> = objects.iter_mut().map(|object| take(&mut object.types)).collect();
    let mut types = TypeMerger::new(&sources, targets);
    for (unit, object) in sources.indices().zip(objects) {
        let mut merge = |ty: &mut Option<TypeId>| *ty = ty.map(|ty| types.merge(unit, ty));
        object.globals.iter_mut().for_each(|global| merge(&mut global.source_type));
        for function in &mut object.functions {
            merge(&mut function.source_type);
            if let Some(body) = &mut function.body {
                body.locals.iter_mut().for_each(|local| merge(&mut local.source_type));
                body.slots.iter_mut().for_each(|slot| merge(&mut slot.source_type));
            }
        }
    }
    Program { files, fields, types: types.merged, ..Program::default() }
}

type Map<Id> = IndexVec<Id, Id>;

fn merge_files(objects: &mut [Program]) -> (IndexVec<FileId, SourceFile>, Vec<Map<FileId>>) {
    let (mut files, mut ids) = (IndexVec::new(), FxHashMap::default());
    let mut merge = |file: SourceFile| *ids.entry(file.path.clone()).or_insert_with(|| files.push(file));
    let maps = objects.iter_mut().map(|object| take(&mut object.files).into_iter().map(&mut merge).collect()).collect();
    (files, maps)
}

/// A field that one unit could not name is the one that another could. Anonymous records of one size share fields,
/// and those lose a name that the units disagree on.
fn merge_fields(objects: &[Program]) -> (IndexVec<FieldId, Field>, Vec<Map<FieldId>>) {
    let mut fields = IndexVec::<FieldId, Field>::new();
    let mut ids: FxHashMap<_, Vec<FieldId>> = FxHashMap::default();
    let mut disputed = Vec::new();
    let mut maps = Vec::new();
    for object in objects {
        let map = object.fields.iter().map(|field| {
            let rivals = ids.entry((&field.record, field.record_size, field.offset)).or_default();
            let agrees = |known: &Field| known.name == field.name || known.name.is_empty() || field.name.is_empty();
            let Some(id) = rivals.iter().copied().find(|&id| field.record.is_empty() || agrees(&fields[id])) else {
                rivals.push(fields.next_idx());
                return fields.push(field.clone());
            };
            fields[id].size = fields[id].size.max(field.size);
            if !agrees(&fields[id]) {
                disputed.push(id);
            } else if fields[id].name.is_empty() {
                fields[id].name.clone_from(&field.name);
            }
            id
        });
        maps.push(map.collect());
    }
    disputed.into_iter().for_each(|id| fields[id].name.clear());
    (fields, maps)
}

fn renumber(object: &mut Program, files: &Map<FileId>, fields: &Map<FieldId>) {
    let place = |loc: &mut Loc| loc.file = files[loc.file];
    let rename = |field: &mut Option<FieldId>| *field = field.map(|field| fields[field]);
    for ty in &mut object.types {
        if let SourceType::Record(record) = ty {
            record.loc.iter_mut().for_each(place);
        }
    }
    for global in &mut object.globals {
        global.loc.iter_mut().for_each(place);
        let relocations = global.initializer.iter_mut().flat_map(|contents| &mut contents.relocations);
        relocations.for_each(|relocation| rename(&mut relocation.field));
    }
    for function in &mut object.functions {
        function.loc.iter_mut().for_each(place);
        let Some(body) = &mut function.body else { continue };
        body.slots.iter_mut().flat_map(|slot| &mut slot.loc).for_each(place);
        for inst in &mut body.insts {
            place(&mut inst.loc);
            if let Op::Load { field, .. } | Op::Store { field, .. } | Op::Offset { field, .. } = &mut inst.op {
                rename(field);
            }
        }
    }
}

/// A defined record is known by its name and place, which cuts every cycle. Any other type is known by its parts.
struct TypeMerger<'a> {
    sources: &'a IndexVec<UnitId, SourceTypes>,
    targets: &'a Targets,
    merged: SourceTypes,
    maps: IndexVec<UnitId, IndexVec<TypeId, Option<TypeId>>>,
    by_parts: FxHashMap<SourceType, TypeId>,
    by_place: FxHashMap<Identity<'a>, TypeId>,
    definitions: FxHashMap<&'a str, Vec<Definition<'a>>>,
    /// Merged records whose members still have their unit's ids.
    unfinished: Vec<(UnitId, TypeId)>,
}

/// The last part hashes the members, since a macro or a template can make many anonymous records on one line.
type Identity<'a> = (&'a str, Loc, u64, u64);

/// A named record, and the units that define it alike. `ty` is its id in the first.
struct Definition<'a> {
    identity: Identity<'a>,
    ty: TypeId,
    units: Vec<UnitId>,
}

impl<'a> TypeMerger<'a> {
    fn new(sources: &'a IndexVec<UnitId, SourceTypes>, targets: &'a Targets) -> Self {
        let mut definitions: FxHashMap<_, Vec<Definition>> = FxHashMap::default();
        for (unit, types) in sources.iter_enumerated() {
            for (id, ty) in types.iter_enumerated() {
                if let SourceType::Record(record) = ty
                    && !record.name.is_empty()
                    && let Some(identity) = identity(record, types)
                {
                    let known = definitions.entry(record.name.as_str()).or_default();
                    match known.iter_mut().find(|definition| definition.identity == identity) {
                        Some(definition) => definition.units.push(unit),
                        None => known.push(Definition { identity, ty: id, units: vec![unit] }),
                    }
                }
            }
        }
        let maps = sources.iter().map(|types| index_vec![None; types.len()]).collect();
        let (merged, by_parts, by_place, unfinished) = Default::default();
        Self { sources, targets, merged, maps, by_parts, by_place, definitions, unfinished }
    }

    fn merge(&mut self, unit: UnitId, ty: TypeId) -> TypeId {
        let id = self.map(unit, ty);
        while let Some((unit, record)) = self.unfinished.pop() {
            let mut ty = std::mem::replace(&mut self.merged[record], SourceType::Void);
            ty.for_each_part_mut(|part| *part = self.map(unit, *part));
            self.merged[record] = ty;
        }
        id
    }

    fn map(&mut self, unit: UnitId, ty: TypeId) -> TypeId {
        self.maps[unit][ty].unwrap_or_else(|| {
            let id = self.intern(unit, ty);
            self.maps[unit][ty] = Some(id);
            id
        })
    }

    fn intern(&mut self, unit: UnitId, ty: TypeId) -> TypeId {
        let types = &self.sources[unit];
        if let SourceType::Record(record) = &types[ty] {
            if let Some(identity) = identity(record, types) {
                return *self.by_place.entry(identity).or_insert_with(|| {
                    self.unfinished.push((unit, self.merged.next_idx()));
                    self.merged.push(types[ty].clone())
                });
            }
            if let Some((unit, definition)) = self.definition(unit, &record.name) {
                return self.map(unit, definition);
            }
        }
        let mut ty = types[ty].clone();
        ty.for_each_part_mut(|part| *part = self.map(unit, *part));
        *self.by_parts.entry(ty).or_insert_with_key(|ty| self.merged.push(ty.clone()))
    }

    /// The sole definition of a record that `user` only declares: in the project, or else among the units linked to it.
    fn definition(&self, user: UnitId, name: &str) -> Option<(UnitId, TypeId)> {
        let all = self.definitions.get(name)?;
        let is_linked =
            |definition: &Definition| definition.units.iter().any(|&unit| self.targets.are_linked(user, unit));
        let mut candidates = all.iter().filter(|definition| all.len() == 1 || is_linked(definition));
        candidates.next().filter(|_| candidates.next().is_none()).map(|sole| (sole.units[0], sole.ty))
    }
}

fn identity<'a>(record: &'a Record, types: &SourceTypes) -> Option<Identity<'a>> {
    let mut hasher = rustc_hash::FxHasher::default();
    for member in &record.members {
        (&member.name, member.offset).hash(&mut hasher);
        let mut ty = &types[member.ty];
        while let SourceType::Pointer(target) | SourceType::Const(target) | SourceType::Array { element: target, .. } =
            ty
        {
            std::mem::discriminant(ty).hash(&mut hasher);
            ty = &types[*target];
        }
        match ty {
            SourceType::Record(Record { name, .. })
            | SourceType::Typedef { name, .. }
            | SourceType::Int { name, .. } => name.hash(&mut hasher),
            _ => std::mem::discriminant(ty).hash(&mut hasher),
        }
    }
    Some((&record.name, record.loc?, record.size, hasher.finish()))
}

//! Identifies struct fields and finds their source names.
//!
//! Bitcode does not tie an LLVM struct to its debug type, and a unit may lack the latter. So a field is known by what
//! both give: its record's plain name, the record's size, and its offset. Names are matched up at the end.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::raw::{Layout, Ty};
use super::unit::UnitLowering;
use crate::ir::{
    Field, FieldId, GlobalId, Member, Record, RecordKind, SourceType, SourceTypes, TypeId, without_template_arguments,
};

#[derive(Default)]
pub(super) struct Fields<'m> {
    fields: IndexVec<FieldId, Field>,
    ids: FxHashMap<Field, FieldId>,
    by_member: FxHashMap<(Ty<'m>, u64), Option<FieldId>>,
    /// The offsets of all members of a field's LLVM struct, to tell anonymous records apart.
    siblings: FxHashMap<FieldId, Vec<u64>>,
}

impl<'m> Fields<'m> {
    /// `None` for a union, and for the literal structs that calling conventions use.
    pub(super) fn member(&mut self, layout: Layout<'m>, ty: Ty<'m>, index: u64) -> Option<FieldId> {
        if let Some(&known) = self.by_member.get(&(ty, index)) {
            return known;
        }
        let field = record_name(ty).map(|record| {
            let is_open_ended = index + 1 == ty.count() && ty.element(index).is_array();
            let size = if is_open_ended { 0 } else { layout.size(ty.element(index)) };
            let field = self.intern(record, layout.size(ty), layout.offset(ty, index), size);
            if self.fields[field].record.is_empty() {
                self.siblings.insert(field, (0..ty.count()).map(|index| layout.offset(ty, index)).collect());
            }
            field
        });
        self.by_member.insert((ty, index), field);
        field
    }

    fn intern(&mut self, record: String, record_size: u64, offset: u64, size: u64) -> FieldId {
        let field = Field { record, record_size, size, name: String::new(), offset };
        *self.ids.entry(field).or_insert_with_key(|field| self.fields.push(field.clone()))
    }

    /// The innermost field that holds all `size` bytes at `offset` in a variable.
    pub(super) fn within(&mut self, layout: Layout<'m>, mut ty: Ty<'m>, mut offset: u64, size: u64) -> Option<FieldId> {
        let mut field = None;
        while let Some(index) = layout.index_at(ty, offset) {
            let (inner, inner_offset) = (ty.element(index), offset - layout.offset(ty, index));
            if inner_offset + size > layout.size(inner) {
                break;
            }
            if ty.is_struct() {
                let Some(member) = self.member(layout, ty, index) else { break };
                field = Some(member);
            }
            (ty, offset) = (inner, inner_offset);
        }
        field
    }

    /// The same by the source type, for a variable whose initialiser gave it a literal LLVM type.
    fn within_source(&mut self, types: &SourceTypes, mut ty: TypeId, mut offset: u64) -> Option<FieldId> {
        let (mut found, mut alias) = (None, "");
        loop {
            (ty, alias) = match &types[ty] {
                SourceType::Const(target) => (*target, alias),
                SourceType::Typedef { name, target } => (*target, name.as_str()),
                SourceType::Array { element, .. } => {
                    offset = offset.checked_rem(SourceType::size_of(*element, types))?;
                    (*element, "")
                }
                SourceType::Record(record) if record.kind != RecordKind::Union => {
                    let Some(member) = member_at(record, offset) else { break };
                    found =
                        Some((if record.name.is_empty() { alias } else { &record.name }, record.size, member.offset));
                    offset -= member.offset;
                    (member.ty, "")
                }
                _ => break,
            };
        }
        found.map(|(record, size, offset)| self.intern(without_template_arguments(record), size, offset, 0))
    }

    pub(super) fn finish(mut self, types: &SourceTypes) -> IndexVec<FieldId, Field> {
        let mut records: FxHashMap<(String, u64), Vec<&Record>> = FxHashMap::default();
        for ty in types {
            // Clang names an anonymous struct after its typedef.
            let (name, record) = match ty {
                SourceType::Record(record) => (&record.name, record),
                SourceType::Typedef { name, target } => match &types[*target] {
                    SourceType::Record(record) if record.name.is_empty() => (name, record),
                    _ => continue,
                },
                _ => continue,
            };
            if record.kind != RecordKind::Union && record.loc.is_some() {
                records.entry((without_template_arguments(name), record.size)).or_default().push(record);
            }
        }
        for (id, field) in self.fields.iter_mut_enumerated() {
            let fits = |record: &&&Record| {
                let placed =
                    |offsets: &Vec<u64>, member: &Member| member.is_bit_field || offsets.contains(&member.offset);
                self.siblings.get(&id).is_none_or(|offsets| record.members.iter().all(|member| placed(offsets, member)))
            };
            let candidates = records.get(&(field.record.clone(), field.record_size)).into_iter().flatten().filter(fits);
            let mut members = candidates.filter_map(|record| member_at(record, field.offset));
            // No name is better than a wrong one.
            if let Some(member) = members.next().filter(|first| members.all(|other| other.name == first.name)) {
                field.name = member_name(types, member).to_owned();
            }
        }
        self.fields
    }
}

impl UnitLowering<'_> {
    pub(super) fn global_field(&mut self, global: GlobalId, offset: u64, size: u64) -> Option<FieldId> {
        let ty = self.globals[global.index()].value_type();
        match self.program.globals[global].source_type {
            Some(source_type) if has_literal_struct(ty) => {
                self.fields.within_source(&self.debug.types, source_type, offset)
            }
            _ => self.fields.within(self.layout, ty, offset, size),
        }
    }
}

fn has_literal_struct(ty: Ty) -> bool {
    if ty.is_array() { has_literal_struct(ty.element(0)) } else { ty.is_struct() && ty.struct_name().is_none() }
}

/// Of several at one offset, as an empty base and a field can be, the last.
fn member_at(record: &Record, offset: u64) -> Option<&Member> {
    record.members.iter().filter(|member| member.offset <= offset).max_by_key(|member| member.offset)
}

/// An anonymous union goes by its first member. An access to a bit-field reads its neighbours too, so it has no name.
fn member_name<'t>(types: &'t SourceTypes, member: &'t Member) -> &'t str {
    match &types[member.ty] {
        SourceType::Record(record) if member.name.is_empty() && !member.is_base => {
            record.members.first().map_or("", |first| member_name(types, first))
        }
        _ if member.is_bit_field => "",
        _ => &member.name,
    }
}

/// `class.std::pair.12` is `std::pair`, and `struct.anon.3` is empty.
fn record_name(ty: Ty) -> Option<String> {
    let name = without_template_arguments(&String::from_utf8_lossy(ty.struct_name()?));
    let mut parts = name.split('.');
    match (parts.next()?, parts.next()) {
        ("union", Some(_)) => None,
        (_, Some("anon")) => Some(String::new()),
        ("struct" | "class", Some(name)) | (name, _) => Some(name.to_owned()),
    }
}

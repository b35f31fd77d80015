//! The class hierarchy, from debug information: which methods a virtual call on an object of some class can reach.

use rustc_hash::FxHashMap;

use crate::ir::{FieldId, FuncId, Program, Record, SourceType, TypeId, without_template_arguments};

pub(super) struct Classes<'a> {
    program: &'a Program,
    /// Defined records by their plain name and size, which is how a field knows its record.
    by_name: FxHashMap<(String, u64), &'a Record>,
}

impl<'a> Classes<'a> {
    pub(super) fn new(program: &'a Program) -> Classes<'a> {
        let records =
            program.types.iter().filter_map(|ty| if let SourceType::Record(record) = ty { Some(record) } else { None });
        let is_cpp = program.units.iter().any(|unit| unit.is_cpp);
        let named =
            records.filter(|_| is_cpp).map(|record| ((without_template_arguments(&record.name), record.size), record));
        Classes { program, by_name: named.collect() }
    }

    pub(super) fn field_type(&self, field: FieldId) -> Option<TypeId> {
        let field = &self.program.fields[field];
        let record = self.by_name.get(&(field.record.clone(), field.record_size))?;
        Some(record.members.iter().find(|member| member.offset == field.offset && !member.is_base)?.ty)
    }

    pub(super) fn result_type(&self, function: FuncId) -> Option<TypeId> {
        match self.program.types[self.program.functions[function].source_type?] {
            SourceType::Function { result, .. } => Some(result),
            _ => None,
        }
    }

    /// Whether `method` belongs to the record `class`, to one of its bases or to a class derived from it.
    pub(super) fn is_related(&self, method: FuncId, class: TypeId) -> bool {
        let source_type = self.program.functions[method].source_type.map(|ty| &self.program.types[ty]);
        let Some(SourceType::Function { parameters, is_method: true, .. }) = source_type else { return true };
        let own = parameters.first().and_then(|&this| SourceType::record_behind(this, 1, &self.program.types));
        own.is_none_or(|own| self.derives(own, class) || self.derives(class, own))
    }

    fn derives(&self, class: TypeId, base: TypeId) -> bool {
        let types = &self.program.types;
        let (SourceType::Record(record), SourceType::Record(wanted)) = (&types[class], &types[base]) else {
            return false;
        };
        let mut bases = record
            .members
            .iter()
            .filter(|member| member.is_base)
            .filter_map(|member| SourceType::record_behind(member.ty, 0, types));
        record.name == wanted.name || bases.any(|parent| self.derives(parent, base))
    }
}

//! Questions about source types, and their spelling in a driver.

use crate::ir::{Program, Record, RecordKind, SourceType, TypeId};

#[derive(Clone, Copy)]
pub(super) struct Types<'p>(pub(super) &'p Program);

impl<'p> Types<'p> {
    /// `ty`, then each type that its typedefs and `const` stand for.
    fn layers(self, ty: TypeId) -> impl Iterator<Item = TypeId> + 'p {
        std::iter::successors(Some(ty), move |&ty| match self.0.types[ty] {
            SourceType::Const(target) | SourceType::Typedef { target, .. } => Some(target),
            _ => None,
        })
    }

    pub(super) fn bare(self, ty: TypeId) -> &'p SourceType {
        &self.0.types[self.layers(ty).last().unwrap_or(ty)]
    }

    pub(super) fn size(self, ty: TypeId) -> u64 {
        SourceType::size_of(ty, &self.0.types)
    }

    pub(super) fn is_const(self, ty: TypeId) -> bool {
        self.layers(ty).any(|ty| matches!(self.0.types[ty], SourceType::Const(_)))
    }

    pub(super) fn is_integer(self, ty: TypeId) -> bool {
        matches!(self.bare(ty), SourceType::Int { .. })
    }

    pub(super) fn is_scalar(self, ty: TypeId) -> bool {
        use SourceType::{Bool, Enum, Float, Int, Pointer, Reference};
        matches!(self.bare(ty), Bool | Int { .. } | Float { .. } | Enum { .. } | Pointer(_) | Reference { .. })
            && self.size(ty) <= 8
    }

    /// What a pointer or a reference refers to.
    pub(super) fn pointee(self, ty: TypeId) -> Option<TypeId> {
        match *self.bare(ty) {
            SourceType::Pointer(target) | SourceType::Reference { target, .. } => Some(target),
            _ => None,
        }
    }

    pub(super) fn record(self, ty: TypeId) -> Option<&'p Record> {
        match self.bare(ty) {
            SourceType::Record(record) => Some(record),
            _ => None,
        }
    }

    fn innermost_typedef(self, ty: TypeId) -> Option<&'p str> {
        let name = |ty| match &self.0.types[ty] {
            SourceType::Typedef { name, .. } => Some(name.as_str()),
            _ => None,
        };
        self.layers(ty).filter_map(name).last()
    }

    /// A name, the same in every unit, for the kind of object that `pointer` refers to: a record, or a named `void`.
    pub(super) fn object_name(self, pointer: TypeId) -> Option<&'p str> {
        let target = self.pointee(pointer)?;
        match self.bare(target) {
            SourceType::Record(record) if !record.name.is_empty() => Some(&record.name),
            SourceType::Record(_) | SourceType::Void => {
                self.innermost_typedef(target).or(self.innermost_typedef(pointer))
            }
            _ => None,
        }
    }

    /// Declares `name` as a `ty` that can be written to. With an empty `name`, it spells the type.
    pub(super) fn declare(self, ty: TypeId, name: &str, is_cpp: bool) -> String {
        match self.0.types[ty] {
            SourceType::Const(target) => self.declare(target, name, is_cpp),
            _ => self.spell(ty, name, is_cpp).trim_end().to_owned(),
        }
    }

    fn spell(self, ty: TypeId, declarator: &str, is_cpp: bool) -> String {
        let tagged = |tag: &str, name: &str| if is_cpp { name.to_owned() } else { format!("{tag} {name}") };
        let base = match &self.0.types[ty] {
            SourceType::Void | SourceType::Other { .. } => "void".to_owned(),
            SourceType::Bool => if is_cpp { "bool" } else { "_Bool" }.to_owned(),
            SourceType::Int { name, .. } | SourceType::Float { name, .. } => name.clone(),
            SourceType::Enum { name, .. } if name.is_empty() => "int".to_owned(),
            SourceType::Enum { name, .. } => tagged("enum", name),
            SourceType::Record(Record { kind: RecordKind::Union, name, .. }) => tagged("union", name),
            SourceType::Record(record) => tagged("struct", &record.name),
            // A C++ typedef's name lacks its scope, and a record's or an enumeration's has it.
            SourceType::Typedef { target, .. } if is_cpp && !self.is_anonymous(*target) => {
                return self.spell(*target, declarator, is_cpp);
            }
            SourceType::Typedef { name, .. } => name.clone(),
            SourceType::Const(target) if self.pointee(*target).is_some() => {
                return self.spell(*target, declarator, is_cpp);
            }
            SourceType::Const(target) => return format!("const {}", self.spell(*target, declarator, is_cpp)),
            SourceType::Pointer(target) | SourceType::Reference { target, .. } => {
                let binds_tighter =
                    matches!(self.0.types[*target], SourceType::Array { .. } | SourceType::Function { .. });
                let declarator = if binds_tighter { format!("(*{declarator})") } else { format!("*{declarator}") };
                return self.spell(*target, &declarator, is_cpp);
            }
            SourceType::Array { element, length } => {
                return self.spell(*element, &format!("{declarator}[{}]", length.unwrap_or(1)), is_cpp);
            }
            SourceType::Function { result, parameters, .. } => {
                let parameters: Vec<_> = parameters.iter().map(|&ty| self.declare(ty, "", is_cpp)).collect();
                return self.spell(*result, &format!("{declarator}({})", parameters.join(", ")), is_cpp);
            }
        };
        format!("{base} {declarator}")
    }

    fn is_anonymous(self, ty: TypeId) -> bool {
        matches!(&self.0.types[ty], SourceType::Record(Record { name, .. }) | SourceType::Enum { name, .. } if name.is_empty())
    }
}

//! Questions about source types, and their spelling in a driver.

use crate::finding::Container;
use crate::ir::{Program, Record, RecordKind, SourceType, TypeId};

const STRING: &str = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
const STRING_VIEW: &str = "std::basic_string_view<char, std::char_traits<char> >";
pub(super) const INPUT_STREAM: &str = "std::basic_istream<char, std::char_traits<char> >";
pub(super) const OUTPUT_STREAM: &str = "std::basic_ostream<char, std::char_traits<char> >";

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
        // Debug information may only declare a class of the standard library.
        match self.container(ty) {
            Some(Container::String) => 32,
            Some(Container::StringView) => 16,
            _ if self.is_vector(ty) => SourceType::size_of(ty, &self.0.types).max(24),
            _ => SourceType::size_of(ty, &self.0.types),
        }
    }

    /// `value` as a variable of this integer type holds it.
    pub(super) fn bits(self, value: i64, ty: TypeId) -> u64 {
        value as u64 & u64::MAX >> (64 - 8 * self.size(ty).clamp(1, 8))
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

    pub(super) fn innermost_typedef(self, ty: TypeId) -> Option<&'p str> {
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

    /// The same for a record that is passed by value, too.
    pub(super) fn kind_of(self, ty: TypeId) -> Option<&'p str> {
        match self.record(ty) {
            Some(record) if record.name.is_empty() => self.innermost_typedef(ty),
            Some(record) => Some(&record.name),
            None => self.object_name(ty),
        }
    }

    /// What a parameter of this type gives the function: what it refers to, or itself.
    pub(super) fn passed(self, ty: TypeId) -> TypeId {
        self.pointee(ty).unwrap_or(ty)
    }

    pub(super) fn points_to_const(self, ty: TypeId) -> bool {
        self.pointee(ty).is_some_and(|target| self.is_const(target))
    }

    pub(super) fn is_function_pointer(self, ty: TypeId) -> bool {
        self.pointee(ty).is_some_and(|target| matches!(self.bare(target), SourceType::Function { .. }))
    }

    pub(super) fn is_untyped_pointer(self, ty: TypeId) -> bool {
        self.pointee(ty).is_some_and(|target| *self.bare(target) == SourceType::Void)
    }

    /// Whether `test` holds for `ty` or for anything that lies in it.
    pub(super) fn contains(self, ty: TypeId, test: &dyn Fn(TypeId) -> bool) -> bool {
        test(ty)
            || match self.bare(ty) {
                SourceType::Record(record) => record.members.iter().any(|member| self.contains(member.ty, test)),
                SourceType::Array { element, .. } => self.contains(*element, test),
                _ => false,
            }
    }

    /// The standard container that `ty` is, if a client can fill one with input.
    pub(super) fn container(self, ty: TypeId) -> Option<Container> {
        let name = match self.record(ty)?.name.as_str() {
            STRING => return Some(Container::String),
            STRING_VIEW => return Some(Container::StringView),
            name => vector_element(name)?,
        };
        let element_size = match name.trim_start_matches("unsigned ").trim_start_matches("signed ") {
            "char" => 1,
            "short" => 2,
            "int" => 4,
            "long" | "long long" => 8,
            _ => return None,
        };
        Some(Container::Vector { element_size, is_signed: !name.starts_with("unsigned") })
    }

    pub(super) fn is_vector(self, ty: TypeId) -> bool {
        self.record(ty).is_some_and(|record| vector_element(&record.name).is_some())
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
            SourceType::Record(record) => tagged("struct", &as_written(&record.name)),
            // A C++ typedef's name lacks its scope, and a record's or an enumeration's has it.
            SourceType::Typedef { target, .. } if is_cpp && !self.is_anonymous(*target) => {
                return self.spell(*target, declarator, is_cpp);
            }
            SourceType::Typedef { name, .. } => name.clone(),
            SourceType::Const(target) if self.pointee(*target).is_some() => {
                return self.spell(*target, &format!("const {declarator}"), is_cpp);
            }
            SourceType::Const(target) => return format!("const {}", self.spell(*target, declarator, is_cpp)),
            SourceType::Pointer(target) | SourceType::Reference { target, .. } => {
                let binds_tighter =
                    matches!(self.0.types[*target], SourceType::Array { .. } | SourceType::Function { .. });
                let sign = match self.0.types[ty] {
                    SourceType::Reference { is_rvalue: true, .. } => "&&",
                    SourceType::Reference { .. } => "&",
                    _ => "*",
                };
                let declarator =
                    if binds_tighter { format!("({sign}{declarator})") } else { format!("{sign}{declarator}") };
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

fn vector_element(class: &str) -> Option<&str> {
    let arguments = class.strip_prefix("std::vector<")?;
    let elements = arguments.match_indices(", std::allocator<").map(|(at, comma)| (&arguments[..at], at + comma.len()));
    elements.into_iter().find(|&(element, rest)| arguments[rest..].starts_with(element)).map(|(element, _)| element)
}

/// A class's name without the arguments that the standard library supplies.
fn as_written(class: &str) -> String {
    if let Some(element) = vector_element(class).map(as_written) {
        return format!("std::vector<{element}{}>", if element.ends_with('>') { " " } else { "" });
    }
    let names =
        [(STRING, "string"), (STRING_VIEW, "string_view"), (INPUT_STREAM, "istream"), (OUTPUT_STREAM, "ostream")];
    names.iter().find(|(full, _)| *full == class).map_or_else(|| class.to_owned(), |(_, short)| format!("std::{short}"))
}

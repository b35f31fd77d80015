//! Types as the source spells them, from debug information: for names in reports, and for drivers.

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

use super::{Loc, TypeId};

pub type SourceTypes = IndexVec<TypeId, SourceType>;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SourceType {
    Void,
    Bool,
    /// `name` is the C spelling, such as `unsigned char`.
    Int {
        name: String,
        size: u64,
        is_signed: bool,
    },
    Float {
        name: String,
        size: u64,
    },
    Enum {
        name: String,
        size: u64,
        values: Vec<(String, i64)>,
    },
    Pointer(TypeId),
    Reference {
        target: TypeId,
        is_rvalue: bool,
    },
    Const(TypeId),
    Typedef {
        name: String,
        target: TypeId,
    },
    Array {
        element: TypeId,
        length: Option<u64>,
    },
    Record(Record),
    /// A method's first parameter is `this`.
    Function {
        result: TypeId,
        parameters: Vec<TypeId>,
        is_variadic: bool,
        is_method: bool,
    },
    /// Vectors, pointers to members and the like.
    Other {
        size: u64,
    },
}

impl SourceType {
    /// The record that `ty` leads to through this many pointers or references.
    pub fn record_behind(ty: TypeId, pointers: u32, types: &SourceTypes) -> Option<TypeId> {
        match types[ty] {
            SourceType::Const(target) | SourceType::Typedef { target, .. } => {
                Self::record_behind(target, pointers, types)
            }
            SourceType::Pointer(target) | SourceType::Reference { target, .. } => {
                Self::record_behind(target, pointers.checked_sub(1)?, types)
            }
            SourceType::Record(_) if pointers == 0 => Some(ty),
            _ => None,
        }
    }

    /// In bytes; 0 for an incomplete type.
    pub fn size_of(ty: TypeId, types: &SourceTypes) -> u64 {
        match &types[ty] {
            Self::Void | Self::Function { .. } => 0,
            Self::Bool => 1,
            Self::Pointer(_) | Self::Reference { .. } => 8,
            Self::Int { size, .. } | Self::Float { size, .. } | Self::Enum { size, .. } | Self::Other { size } => *size,
            Self::Record(record) => record.size,
            Self::Const(target) | Self::Typedef { target, .. } => Self::size_of(*target, types),
            Self::Array { element, length } => Self::size_of(*element, types).saturating_mul(length.unwrap_or(0)),
        }
    }

    pub(super) fn for_each_part_mut(&mut self, mut visit: impl FnMut(&mut TypeId)) {
        match self {
            Self::Void
            | Self::Bool
            | Self::Int { .. }
            | Self::Float { .. }
            | Self::Enum { .. }
            | Self::Other { .. } => {}
            Self::Pointer(part)
            | Self::Const(part)
            | Self::Reference { target: part, .. }
            | Self::Typedef { target: part, .. }
            | Self::Array { element: part, .. } => visit(part),
            Self::Record(record) => record.members.iter_mut().for_each(|member| visit(&mut member.ty)),
            Self::Function { result, parameters, .. } => std::iter::once(result).chain(parameters).for_each(visit),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Record {
    pub kind: RecordKind,
    /// Qualified in C++; empty if anonymous.
    pub name: String,
    /// Where it is defined; `None` if no unit defines it.
    pub loc: Option<Loc>,
    pub size: u64,
    pub members: Vec<Member>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RecordKind {
    Struct,
    Union,
    Class,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    /// Empty for a base class or an anonymous member.
    pub name: String,
    pub ty: TypeId,
    pub offset: u64,
    pub is_base: bool,
    pub is_bit_field: bool,
}

pub fn without_template_arguments(name: &str) -> String {
    let mut depth = 0;
    let outside = |&character: &char| {
        depth += i32::from(character == '<');
        let is_outside = depth == 0;
        depth -= i32::from(character == '>');
        is_outside
    };
    name.chars().filter(outside).collect()
}

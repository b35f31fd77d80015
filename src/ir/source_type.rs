//! Types as the source spells them, from debug information: for names in reports, and for drivers.

use super::{Loc, TypeId};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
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

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Record {
    pub kind: RecordKind,
    /// Qualified in C++; empty if anonymous.
    pub name: String,
    /// Where it is defined; `None` if no unit defines it.
    pub loc: Option<Loc>,
    pub size: u64,
    pub members: Vec<Member>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum RecordKind {
    Struct,
    Union,
    Class,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Member {
    /// Empty for a base class or an anonymous member.
    pub name: String,
    pub ty: TypeId,
    pub offset: u64,
    pub is_base: bool,
    pub is_bit_field: bool,
}

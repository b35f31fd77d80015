//! Files, places, variables and source types, from debug information.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::raw::{Module, Node, NodeKind, Value};
use crate::ir::{FileId, FileRole, Loc, Member, Record, RecordKind, Signature, SourceFile, SourceType, Type, TypeId};

/// Types are read on demand, so the methods and templates that make up most of C++'s debug information never are.
pub(super) struct DebugInfo<'m> {
    pub(super) is_present: bool,
    pub(super) is_cpp: bool,
    /// The first is the unit's own source.
    pub(super) files: IndexVec<FileId, SourceFile>,
    pub(super) types: IndexVec<TypeId, SourceType>,
    file_ids: FxHashMap<Node<'m>, FileId>,
    type_ids: FxHashMap<Node<'m>, TypeId>,
    /// Records whose members are still to be read. Putting them off breaks cycles and keeps the recursion shallow.
    unread: Vec<(TypeId, Node<'m>)>,
}

pub(super) struct Variable {
    pub(super) name: String,
    pub(super) loc: Option<Loc>,
    pub(super) source_type: TypeId,
}

/// Places among a node's operands, from LLVM's `DebugInfoMetadata.h`.
mod operand {
    pub(super) const FILE_NAME: u32 = 0;
    pub(super) const FILE_DIRECTORY: u32 = 1;
    pub(super) const SCOPE: u32 = 1;
    pub(super) const SCOPE_NAME: u32 = 2;
    pub(super) const BASE_TYPE: u32 = 3;
    pub(super) const ELEMENTS: u32 = 4;
    pub(super) const SIGNATURE: u32 = 3;
    pub(super) const SUBPROGRAM_TYPE: u32 = 4;
    pub(super) const VARIABLE_NAME: u32 = 1;
    pub(super) const VARIABLE_TYPE: u32 = 3;
    pub(super) const RETAINED_TYPES: u32 = 5;
    pub(super) const SUBRANGE_COUNT: u32 = 0;
    pub(super) const ENUMERATOR_NAME: u32 = 0;
}

/// DWARF's `DW_TAG`s.
mod tag {
    pub(super) const ARRAY: u16 = 0x01;
    pub(super) const CLASS: u16 = 0x02;
    pub(super) const ENUM: u16 = 0x04;
    pub(super) const MEMBER: u16 = 0x0d;
    pub(super) const POINTER: u16 = 0x0f;
    pub(super) const REFERENCE: u16 = 0x10;
    pub(super) const STRUCT: u16 = 0x13;
    pub(super) const FUNCTION: u16 = 0x15;
    pub(super) const TYPEDEF: u16 = 0x16;
    pub(super) const UNION: u16 = 0x17;
    pub(super) const INHERITANCE: u16 = 0x1c;
    pub(super) const BASE: u16 = 0x24;
    pub(super) const CONST: u16 = 0x26;
    pub(super) const VOLATILE: u16 = 0x35;
    pub(super) const RESTRICT: u16 = 0x37;
    pub(super) const RVALUE_REFERENCE: u16 = 0x42;
    pub(super) const ATOMIC: u16 = 0x47;
}

/// LLVM's `DIFlags`.
mod flag {
    pub(super) const DECLARATION: i32 = 1 << 2;
    pub(super) const VIRTUAL: i32 = 1 << 5;
    pub(super) const OBJECT_POINTER: i32 = 1 << 10;
    pub(super) const VECTOR: i32 = 1 << 11;
    pub(super) const STATIC_MEMBER: i32 = 1 << 12;
    pub(super) const BIT_FIELD: i32 = 1 << 19;
}

const VOID: TypeId = TypeId::new(0);

/// The unit's own file, at no line.
pub(super) const NOWHERE: Loc = Loc { file: FileId::new(0), line: 0, column: 0 };

impl<'m> DebugInfo<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        let units = module.compile_units();
        let mut debug = Self {
            is_present: !units.is_empty(),
            is_cpp: false,
            files: IndexVec::new(),
            types: IndexVec::from_vec(vec![SourceType::Void]),
            file_ids: FxHashMap::default(),
            type_ids: FxHashMap::default(),
            unread: Vec::new(),
        };
        if units.first().and_then(|&unit| debug.loc(unit)).is_none() {
            debug.add_file(OsStr::from_bytes(module.source_name()).into());
        }
        for unit in units {
            debug.is_cpp |= unit.printed("language: ").is_some_and(|language| language.contains("C_plus_plus"));
            // The targets of casts, which may be all that names a struct's fields.
            for ty in unit.list(operand::RETAINED_TYPES) {
                debug.source_type(ty);
            }
        }
        debug
    }

    fn add_file(&mut self, path: PathBuf) -> FileId {
        self.files.iter().position(|file| file.path == path).map(FileId::new).unwrap_or_else(|| {
            self.files.push(SourceFile { name: path.to_string_lossy().into_owned(), path, role: FileRole::Project })
        })
    }

    pub(super) fn loc(&mut self, node: Node<'m>) -> Option<Loc> {
        let (file_node, line, column) = node.place()?;
        let file = self.file_ids.get(&file_node).copied().unwrap_or_else(|| {
            let part = |index| Path::new(OsStr::from_bytes(file_node.string(index)));
            let file =
                self.add_file(part(operand::FILE_DIRECTORY).join(part(operand::FILE_NAME)).components().collect());
            self.file_ids.insert(file_node, file);
            file
        });
        Some(Loc { file, line, column })
    }

    /// For inlined code, the innermost place in `home`, the file of the function that now holds it.
    pub(super) fn instruction_loc(&mut self, instruction: Value<'m>, home: FileId) -> Option<Loc> {
        let mut location = instruction.location()?;
        loop {
            let loc = self.loc(location).filter(|loc| loc.line != 0);
            match location.inlined_at() {
                Some(call) if loc.is_none_or(|loc| loc.file != home) => location = call,
                _ => return loc,
            }
        }
    }

    /// `None` for a function that the compiler made up, or that the source marks `nodebug`.
    pub(super) fn function_loc(&mut self, function: Value<'m>) -> Option<Loc> {
        if self.is_present { self.loc(function.subprogram()?) } else { Some(NOWHERE) }
    }

    pub(super) fn variable(&mut self, node: Node<'m>) -> Variable {
        Variable {
            name: variable_name(node),
            loc: self.loc(node),
            source_type: self.source_type(node.operand(operand::VARIABLE_TYPE)),
        }
    }

    /// Without debug information, a type that has the same machine-level signature.
    pub(super) fn function_type(&mut self, function: Value<'m>, signature: &Signature) -> TypeId {
        let declared = function.subprogram().and_then(|subprogram| subprogram.operand(operand::SUBPROGRAM_TYPE));
        if declared.is_some_and(|ty| ty.list(operand::SIGNATURE).next().is_some()) {
            return self.source_type(declared);
        }
        let result = match signature.results[..] {
            [] => VOID,
            [ty] => self.machine_type(ty),
            ref several => {
                self.types.push(SourceType::Other { size: several.iter().map(|ty| u64::from(ty.bytes())).sum() })
            }
        };
        let parameters = signature.parameters.iter().map(|parameter| self.machine_type(parameter.ty)).collect();
        self.types.push(SourceType::Function {
            result,
            parameters,
            is_variadic: signature.is_variadic,
            is_method: false,
        })
    }

    fn machine_type(&mut self, ty: Type) -> TypeId {
        let size = u64::from(ty.bytes()).next_power_of_two();
        let int = |name: &str| SourceType::Int { name: name.to_owned(), size, is_signed: true };
        let float = |name: &str| SourceType::Float { name: name.to_owned(), size };
        self.types.push(match ty {
            Type::Pointer => SourceType::Pointer(VOID),
            Type::Int(1) => SourceType::Bool,
            Type::Int(8) => int("char"),
            Type::Int(16) => int("short"),
            Type::Int(32) => int("int"),
            Type::Int(64) => int("long"),
            Type::Float(32) => float("float"),
            Type::Float(64) => float("double"),
            Type::Float(80) => float("long double"),
            _ => SourceType::Other { size },
        })
    }

    fn source_type(&mut self, node: Option<Node<'m>>) -> TypeId {
        let id = self.type_id(node);
        while let Some((record, node)) = self.unread.pop() {
            let members = node.list(operand::ELEMENTS).filter_map(|member| self.member(member?)).collect();
            if let SourceType::Record(record) = &mut self.types[record] {
                record.members = members;
            }
        }
        id
    }

    fn type_id(&mut self, node: Option<Node<'m>>) -> TypeId {
        let Some(node) = node else { return VOID };
        self.type_ids.get(&node).copied().unwrap_or_else(|| {
            let id = self.read_type(node);
            self.type_ids.insert(node, id);
            id
        })
    }

    fn read_type(&mut self, node: Node<'m>) -> TypeId {
        let Some(header) = node.type_header() else { return VOID };
        let size = header.bits / 8;
        let mut base = || self.type_id(node.operand(operand::BASE_TYPE));
        let ty = match header.tag {
            tag::VOLATILE | tag::RESTRICT | tag::ATOMIC => return base(),
            tag::POINTER => SourceType::Pointer(base()),
            tag::CONST => SourceType::Const(base()),
            tag::REFERENCE | tag::RVALUE_REFERENCE => {
                SourceType::Reference { target: base(), is_rvalue: header.tag == tag::RVALUE_REFERENCE }
            }
            tag::TYPEDEF => SourceType::Typedef { target: base(), name: self.qualified(node, header.name) },
            tag::ARRAY if header.flags & flag::VECTOR == 0 => {
                let element = base();
                let ranges: Vec<_> = node.list(operand::ELEMENTS).collect();
                return ranges.into_iter().rev().fold(element, |element, range| {
                    let count = range.and_then(|range| range.value(operand::SUBRANGE_COUNT)?.signed());
                    self.types
                        .push(SourceType::Array { element, length: count.and_then(|count| count.try_into().ok()) })
                });
            }
            tag::BASE => basic_type(node, text(header.name), size),
            tag::ENUM => {
                let values = node.list(operand::ELEMENTS).filter_map(|value| enumerator(value?)).collect();
                SourceType::Enum { name: self.qualified(node, header.name), size, values }
            }
            tag::STRUCT | tag::CLASS | tag::UNION => {
                let kind = match header.tag {
                    tag::STRUCT => RecordKind::Struct,
                    tag::CLASS => RecordKind::Class,
                    _ => RecordKind::Union,
                };
                let loc = (header.flags & flag::DECLARATION == 0).then(|| self.loc(node).unwrap_or(NOWHERE));
                self.unread.extend(loc.map(|_| (self.types.next_idx(), node)));
                SourceType::Record(Record {
                    kind,
                    name: self.qualified(node, header.name),
                    loc,
                    size,
                    members: Vec::new(),
                })
            }
            tag::FUNCTION => self.read_function_type(node),
            _ => SourceType::Other { size },
        };
        self.types.push(ty)
    }

    fn read_function_type(&mut self, node: Node<'m>) -> SourceType {
        let mut types = node.list(operand::SIGNATURE).peekable();
        let result = self.type_id(types.next().flatten());
        let first = types.peek().and_then(|&first| first?.type_header());
        let is_method = first.is_some_and(|first| first.flags & flag::OBJECT_POINTER != 0);
        let mut parameters: Vec<_> = types.map(|parameter| self.type_id(parameter)).collect();
        let is_variadic = parameters.pop_if(|last| *last == VOID).is_some();
        SourceType::Function { result, parameters, is_variadic, is_method }
    }

    fn member(&mut self, node: Node<'m>) -> Option<Member> {
        // A virtual base has no fixed offset.
        let header = node.type_header().filter(|header| header.flags & (flag::STATIC_MEMBER | flag::VIRTUAL) == 0)?;
        matches!(header.tag, tag::MEMBER | tag::INHERITANCE).then(|| Member {
            name: text(header.name),
            ty: self.type_id(node.operand(operand::BASE_TYPE)),
            offset: header.bit_offset / 8,
            is_base: header.tag == tag::INHERITANCE,
            is_bit_field: header.flags & flag::BIT_FIELD != 0,
        })
    }

    /// C has one scope for tags, though its debug information nests them.
    fn qualified(&self, node: Node<'m>, name: &[u8]) -> String {
        let mut qualified = text(name);
        if !self.is_cpp || name.is_empty() {
            return qualified;
        }
        for scope in std::iter::successors(node.operand(operand::SCOPE), |scope| scope.operand(operand::SCOPE)) {
            let name = match (scope.kind(), scope.string(operand::SCOPE_NAME)) {
                (NodeKind::LLVMDINamespaceMetadataKind, []) => b"(anonymous namespace)",
                (NodeKind::LLVMDINamespaceMetadataKind | NodeKind::LLVMDICompositeTypeMetadataKind, name @ [_, ..]) => {
                    name
                }
                _ => break,
            };
            qualified = format!("{}::{qualified}", String::from_utf8_lossy(name));
        }
        qualified
    }
}

pub(super) fn variable_name(variable: Node) -> String {
    text(variable.string(operand::VARIABLE_NAME))
}

fn basic_type(node: Node, name: String, size: u64) -> SourceType {
    match node.printed("encoding: DW_ATE_").as_deref() {
        Some("boolean") => SourceType::Bool,
        Some("float") => SourceType::Float { name, size },
        Some("signed" | "signed_char") => SourceType::Int { name, size, is_signed: true },
        Some("unsigned" | "unsigned_char" | "UTF") => SourceType::Int { name, size, is_signed: false },
        _ => SourceType::Other { size },
    }
}

fn enumerator(node: Node) -> Option<(String, i64)> {
    Some((text(node.string(operand::ENUMERATOR_NAME)), node.printed("value: ")?.parse::<i128>().ok()? as i64))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

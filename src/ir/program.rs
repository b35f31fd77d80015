//! A project's functions, globals and files.

use std::path::PathBuf;
use std::sync::Arc;

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

use super::{
    Body, FieldId, FileId, FuncId, GlobalId, Inst, InstId, Numbers, SourceType, Type, TypeId, UnitId, detach,
    without_template_arguments,
};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub units: IndexVec<UnitId, Unit>,
    pub files: IndexVec<FileId, SourceFile>,
    pub functions: IndexVec<FuncId, Function>,
    pub globals: IndexVec<GlobalId, Global>,
    pub fields: IndexVec<FieldId, Field>,
    pub types: IndexVec<TypeId, SourceType>,
    /// Empty until it is linked.
    #[serde(skip)]
    pub numbers: Arc<Numbers>,
}

impl Program {
    /// The instruction at `site`.
    pub fn inst(&self, site: Site) -> &Inst {
        &self.functions[site.function].body.as_ref().expect("a site lies in a body").insts[site.inst]
    }

    pub fn is_in_system_header(&self, function: FuncId) -> bool {
        self.functions[function].loc.is_some_and(|loc| self.files[loc.file].role == FileRole::System)
    }

    /// Whether `function` belongs to a test or an example.
    pub fn is_client(&self, function: FuncId) -> bool {
        self.functions[function].loc.is_some_and(|loc| self.files[loc.file].role == FileRole::Client)
    }

    /// Whether findings may be reported in `function`: it is neither a test's nor a system header's.
    pub fn is_subject(&self, function: FuncId) -> bool {
        self.functions[function].loc.is_some_and(|loc| self.files[loc.file].role == FileRole::Project)
    }
}

/// A translation unit. Units keep the order, and so the indices, that capture gave them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unit {
    #[serde(with = "detach::path")]
    pub source: PathBuf,
    pub is_cpp: bool,
    /// Static constructors, in the order they run.
    pub constructors: Vec<FuncId>,
    /// The functions marked to run at exit.
    pub destructors: Vec<FuncId>,
    pub aliases: Vec<Alias>,
}

/// A second name for a definition, as C++ constructors and destructors often have.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Alias {
    pub symbol: String,
    pub linkage: Linkage,
    pub target: Symbol,
}

/// How a definition competes with others of its name, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Linkage {
    /// Other units cannot see it.
    Internal,
    /// A copy, for inlining, of a definition that is elsewhere.
    Borrowed,
    /// Inline functions, templates, tentative definitions and weak symbols: any one will do.
    Weak,
    Strong,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SourceFile {
    /// Where the text can be read.
    #[serde(with = "detach::path")]
    pub path: PathBuf,
    /// The path in reports: relative to the project, if the file is inside it.
    pub name: String,
    pub role: FileRole,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileRole {
    Project,
    /// Tests, examples and excluded paths: entries for replay, not subjects of reports.
    Client,
    /// Headers from outside the project.
    System,
}

/// A place in the source. A line or column of 0 is unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Loc {
    pub file: FileId,
    #[serde(with = "detach::position")]
    pub line: u32,
    #[serde(with = "detach::position")]
    pub column: u32,
}

/// One instruction of the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    pub function: FuncId,
    pub inst: InstId,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Function {
    /// The linker's name.
    pub symbol: String,
    /// The name in reports: demangled and qualified, without parameters.
    pub name: String,
    /// The unit that defines it.
    pub unit: Option<UnitId>,
    pub loc: Option<Loc>,
    pub signature: Signature,
    /// A [`SourceType::Function`], where there is debug information.
    pub source_type: Option<TypeId>,
    /// Visible to other units.
    pub is_external: bool,
    pub linkage: Linkage,
    /// Part of a library's API, so that it has callers we cannot see. `main` is not.
    pub is_public: bool,
    pub never_returns: bool,
    pub never_throws: bool,
    pub body: Option<Body>,
}

impl Function {
    /// The name without template arguments or libstdc++'s inline namespace, for messages.
    pub fn short_name(&self) -> String {
        let (scope, operator) = self.name.split_at(self.name.find("operator").unwrap_or(self.name.len()));
        without_template_arguments(scope).replace("__cxx11::", "") + operator
    }

    pub fn is_main(&self) -> bool {
        self.symbol == "main" && self.body.is_some()
    }
}

/// A function's type at the machine level. Aggregates are flattened into their scalars.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub results: Vec<Type>,
    pub is_variadic: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Parameter {
    pub ty: Type,
    /// A pointer to the space for a returned struct.
    pub is_result: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Global {
    pub symbol: String,
    /// The source name; empty for a literal.
    pub name: String,
    pub unit: Option<UnitId>,
    pub loc: Option<Loc>,
    pub size: u64,
    pub source_type: Option<TypeId>,
    pub is_constant: bool,
    pub is_external: bool,
    pub linkage: Linkage,
    /// `None` if it is defined outside the project, as `stderr` is.
    pub initializer: Option<Initializer>,
}

impl Global {
    /// A constant that the source gives no name.
    pub fn is_literal(&self) -> bool {
        self.is_constant && self.name.is_empty()
    }

    /// The symbol, without the number that tells a unit's strings apart.
    pub fn stable_symbol(&self) -> &str {
        if self.symbol.starts_with(".str") { ".str" } else { &self.symbol }
    }
}

#[derive(Debug, Clone, Default, Hash, Serialize, Deserialize)]
pub struct Initializer {
    /// Little-endian contents. Bytes past the end, and under relocations, are zero.
    pub bytes: Vec<u8>,
    /// Sorted by offset.
    pub relocations: Vec<Relocation>,
}

/// The address `target + addend`, stored at `offset`.
#[derive(Debug, Clone, Copy, Hash, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u64,
    pub target: Symbol,
    pub addend: i64,
    /// The struct field that holds it.
    pub field: Option<FieldId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Symbol {
    Function(FuncId),
    Global(GlobalId),
}

/// A member of a struct, the same in every unit. A union's members count as the field that holds the union.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// Without template arguments; empty if anonymous.
    pub record: String,
    pub record_size: u64,
    /// In bytes; 0 for a trailing array, which may be longer than it says.
    pub size: u64,
    /// Empty for bit-fields, and where debug information is missing or ambiguous.
    pub name: String,
    pub offset: u64,
}

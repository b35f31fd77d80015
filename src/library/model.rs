//! The columns of the table. Arguments are numbered from 0.

use serde::{Deserialize, Serialize};

/// All that a function does to the program's memory: it writes, keeps and frees nothing that is not listed.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Model {
    pub reads: Vec<Buffer>,
    pub writes: Vec<Buffer>,
    /// Arguments that it holds on to, or whose pointees it may change in any way.
    pub keeps: Vec<usize>,
    pub acquires: Option<Acquire>,
    /// With `acquires`, this is `realloc`: the contents move, and nothing is released on failure.
    pub releases: Option<Release>,
    pub returns: Returns,
    /// A failure that the environment decides, and that stage two may therefore inject.
    pub fails: Option<Failure>,
    /// It returns null for some inputs, as `getenv` and `strchr` do.
    pub nullable: bool,
    /// The result depends only on the arguments and on what they point to.
    pub pure: bool,
    pub copies: Option<Copy>,
    /// `memset`: the first written buffer is filled with this argument.
    pub fills: Option<usize>,
    pub format: Option<Format>,
    pub source: Option<Source>,
    pub sink: Option<Sink>,
    /// Arguments whose contents are harmless afterwards.
    pub sanitises: Vec<usize>,
    /// The user wrote it, so it holds even if the project defines the function.
    #[serde(skip)]
    pub overrides_body: bool,
}

/// Memory that an argument must point to. A bare number in the table is a string or object of unstated size.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "BufferSpelling")]
pub struct Buffer {
    pub arg: usize,
    /// The arguments whose product is its size in bytes.
    pub size: Vec<usize>,
    /// Null is allowed.
    pub optional: bool,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum BufferSpelling {
    Bare(usize),
    Full {
        arg: usize,
        #[serde(default)]
        size: Vec<usize>,
        #[serde(default)]
        optional: bool,
    },
}

impl From<BufferSpelling> for Buffer {
    fn from(spelling: BufferSpelling) -> Buffer {
        match spelling {
            BufferSpelling::Bare(arg) => Buffer { arg, size: Vec::new(), optional: false },
            BufferSpelling::Full { arg, size, optional } => Buffer { arg, size, optional },
        }
    }
}

/// Resources that are acquired and released by the same functions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    #[default]
    Malloc,
    New,
    NewArray,
    Stream,
    Directory,
    Descriptor,
}

impl Family {
    pub fn is_memory(self) -> bool {
        matches!(self, Family::Malloc | Family::New | Family::NewArray)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Acquire {
    pub family: Family,
    /// The arguments whose product is its size in bytes. With none, the function fills it itself.
    pub size: Vec<usize>,
    pub zeroed: bool,
    /// The argument through which it is stored, if it is not returned.
    pub into: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Release {
    pub family: Family,
    pub arg: usize,
}

/// The result of a call that does not fail.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Returns {
    #[default]
    Anything,
    Never,
    /// `setjmp`: 0 at first, and not 0 after a jump back.
    Twice,
    /// It always throws a C++ exception.
    Throws,
    /// It reports a failed assertion and aborts.
    FailsAssertion,
    Arg(usize),
    /// A pointer somewhere into this argument's buffer.
    Inside(usize),
    /// The cursor that this argument points to, which then moves on or, after the last token, becomes null.
    Token(usize),
    /// The length of this argument's string.
    Length(usize),
    /// The length of some prefix of this argument's string.
    Prefix(usize),
    /// A count from 0 to this argument.
    UpTo(usize),
    /// A signed number between these two, inclusive.
    Range(i64, i64),
    /// A pointer to the library's own storage, the same at every call.
    Static,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Failure {
    /// What the failed call returns; 0 is also null.
    pub result: i64,
    pub errno: i32,
}

/// Bytes move between two buffers. Without a size on the written buffer, they are a string.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Copy {
    pub from: usize,
    /// With `None`, the acquired block.
    pub to: Option<usize>,
    #[serde(default)]
    pub appends: bool,
    /// The copy is exactly the written buffer's size, whatever the bytes.
    #[serde(default)]
    pub exact: bool,
}

/// A `printf` or `scanf` format, whose values follow it.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Format {
    pub arg: usize,
    #[serde(default)]
    pub scans: bool,
    /// The buffer that receives the text.
    pub to: Option<usize>,
}

/// What it writes and returns comes from outside the program.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// Arguments and the environment: whoever runs the program chose them.
    Invoker,
    /// Files, standard input and the network.
    Data,
    Secret,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sink {
    pub kind: SinkKind,
    pub arg: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SinkKind {
    Path,
    Command,
    Format,
    /// The bytes leave the machine.
    Network,
}

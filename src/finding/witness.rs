//! One complete run of the program. The executor varies it; replay runs it natively.

use std::collections::BTreeMap;

use crate::ir::{FuncId, Site};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Witness {
    pub entry: Entry,
    pub stdin: Vec<u8>,
    /// Contents by path, relative to the run's scratch folder.
    pub files: BTreeMap<String, Vec<u8>>,
    pub environment: BTreeMap<String, Vec<u8>>,
    pub failures: Vec<InjectedFailure>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Entry {
    /// `arguments` follow the program's name.
    Main { function: FuncId, arguments: Vec<Vec<u8>> },
    /// A client of the library: it declares `variables`, then makes `calls` in order.
    Client { variables: Vec<Variable>, calls: Vec<ApiCall> },
}

/// Zeroed storage that the client owns: a struct to initialise, an out-parameter, or a call's result.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Variable {
    pub name: String,
    pub size: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ApiCall {
    pub function: FuncId,
    pub arguments: Vec<Argument>,
    /// The variable that receives the result.
    pub result: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Argument {
    /// A number that the executor may vary.
    Number(u64),
    /// A terminated string that the executor may vary.
    Text(Vec<u8>),
    /// A buffer that the executor may vary.
    Bytes(Vec<u8>),
    /// The length of this call's argument at that position.
    LengthOf(usize),
    Null,
    Value(usize),
    AddressOf(usize),
}

/// The call at `site` fails the `occurrence`th time it runs, counting from 1.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct InjectedFailure {
    pub site: Site,
    /// The library function, which `site` may call through a pointer.
    pub function: String,
    pub occurrence: u32,
}

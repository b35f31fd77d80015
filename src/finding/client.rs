//! A library's client, as data. The executor interprets it, and a driver is its text.

use crate::ir::{FuncId, TypeId};

/// A well-behaved client of a library.
///
/// It runs `actions` in order until one fails its check or throws, then the `cleanups` of those that succeeded, and
/// returns. Its variables are static, so memory or a descriptor that one of them still holds is not a leak.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Client {
    pub variables: Vec<Variable>,
    pub actions: Vec<Action>,
    pub cleanups: Vec<Cleanup>,
    /// The position of a call that is repeated, with the checks after it and its cleanups, while all succeed.
    pub repeated: Option<usize>,
}

impl Client {
    /// How often a call is repeated at most.
    pub const ROUNDS: usize = 64;

    /// The functions that its actions and then its cleanups call.
    pub fn functions(&self) -> impl Iterator<Item = FuncId> {
        let called = self.actions.iter().filter_map(|action| match action.effect {
            Effect::Call { function, .. } => Some(function),
            _ => None,
        });
        called.chain(self.cleanups.iter().map(|cleanup| cleanup.function))
    }
}

/// Zeroed storage that the client owns: a struct to initialise, an out-parameter, or a call's result.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Variable {
    pub name: String,
    pub ty: TypeId,
    pub size: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Action {
    pub effect: Effect,
    /// One for each machine-level parameter of the function, or for each field that is filled.
    pub arguments: Vec<Argument>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Stores the function's machine-level results in the variable `result`, eight bytes apart.
    Call { function: FuncId, result: Option<usize>, success: Success },
    /// Writes the arguments to fields of a struct variable.
    Fill { variable: usize, fields: Vec<Field> },
    /// Makes a variable a C++ container of the first argument's bytes. The second is their number.
    Construct { variable: usize, container: Container },
    /// Fails if a variable, or a field of it, holds one of these values.
    Check { variable: usize, field: Field, stops_at: Vec<u64> },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Container {
    String,
    StringView,
    /// Of integers. Bytes that do not make a whole one are left out.
    Vector {
        element_size: u64,
        is_signed: bool,
    },
}

/// The results, read as signed numbers of their own width, after which the client goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Success {
    Always,
    /// Also a pointer that is not null.
    NonZero,
    Zero,
    NonNegative,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Field {
    /// What follows the variable and a dot in C, such as `origin.x`; empty for the variable itself.
    pub path: String,
    pub ty: TypeId,
    pub offset: u64,
    pub size: u64,
}

/// A destructor's call, whose result is ignored.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cleanup {
    /// It runs only if the action at this position succeeded.
    pub after: usize,
    pub function: FuncId,
    pub arguments: Vec<Argument>,
}

/// Each string and buffer is a writable object of exactly its size, which lives for the whole run and is not on the
/// heap.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Argument {
    /// An integer that the executor may vary.
    Number(u64),
    /// An integer that the executor may change to another of `allowed`: an enumeration or a `bool`.
    Choice {
        value: u64,
        allowed: Vec<u64>,
    },
    /// Bits that stay as they are: a null pointer, a descriptor, a float.
    Fixed(u64),
    /// A string, given without its terminator, whose bytes and length the executor may vary.
    Text(Vec<u8>),
    /// A string that stays as it is, such as a mode. If it names one of the witness's files, that file may vary.
    FixedText(Vec<u8>),
    /// A buffer whose bytes the executor may vary, and its length too if a `LengthOf` names it.
    Bytes(Vec<u8>),
    /// The length in bytes of the `Text` or `Bytes` at that position in this action.
    LengthOf(usize),
    /// The streams `stdin` and `stdout`.
    StandardInput,
    StandardOutput,
    /// `std::cin` and `std::cout`.
    InputStream,
    OutputStream,
    /// The contents of a scalar variable.
    Value(usize),
    AddressOf(usize),
    /// One register's worth of a struct that is passed by value.
    Word {
        variable: usize,
        offset: u64,
    },
    Callback(Callback),
}

/// A function of the client's own.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Callback {
    pub role: Role,
    /// What it returns unless its role says otherwise, which the executor may change to another of `allowed`.
    pub value: u64,
    pub allowed: Vec<u64>,
    pub result_bits: u32,
    /// The parameters whose memory may be the callback's to release, so that losing it is no leak of the library's.
    pub may_own: Vec<usize>,
}

/// What a callback does. The numbers are positions of its parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Answers,
    /// It returns the size that it is given, as one that has written everything does.
    Writes {
        size: usize,
    },
    /// It fills a buffer from standard input. It returns the count, or stores it through a pointer to a `size_t`.
    Reads {
        buffer: usize,
        size: usize,
        count: Option<usize>,
    },
}

impl Argument {
    /// The bytes of a string or buffer that may vary.
    pub fn data(&self) -> Option<&[u8]> {
        match self {
            Argument::Text(bytes) | Argument::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }
}

//! A function's code: a register machine with mutable locals and no phi nodes.
//!
//! Keeping each assignment, rather than building SSA, keeps the place where a variable became null and the paths on
//! which it was never set.

use std::ops::Range;

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::{BlockId, FieldId, FuncId, GlobalId, InstId, Loc, LocalId, Reg, SlotId, TypeId};

/// Block 0 is the entry, no block jumps to it, and the rest follow in reverse postorder. The first registers are the parameters.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Body {
    pub blocks: IndexVec<BlockId, Block>,
    pub insts: IndexVec<InstId, Inst>,
    pub regs: IndexVec<Reg, Type>,
    pub locals: IndexVec<LocalId, Local>,
    pub slots: IndexVec<SlotId, Slot>,
    /// One for each machine-level parameter; empty where unknown.
    pub parameter_names: Vec<String>,
    /// It makes a volatile or atomic read, so memory may change under it.
    pub shares_memory: bool,
}

impl Body {
    pub fn block_insts(&self, block: BlockId) -> impl DoubleEndedIterator<Item = (InstId, &Inst)> {
        let range = &self.blocks[block].insts;
        (range.start.index()..range.end.index()).map(InstId::new).map(|id| (id, &self.insts[id]))
    }

    /// The id of the instruction that ends `block`.
    pub fn last_inst(&self, block: BlockId) -> InstId {
        self.blocks[block].insts.end - 1
    }

    pub fn terminator(&self, block: BlockId) -> &Terminator {
        match &self.insts[self.last_inst(block)].op {
            Op::End(terminator) => terminator,
            _ => unreachable!("a block ends in a terminator"),
        }
    }

    pub fn block_of(&self, inst: InstId) -> BlockId {
        BlockId::new(self.blocks.raw.partition_point(|block| block.insts.end <= inst))
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Reg(reg) => self.regs[reg],
            Operand::Const { ty, .. } | Operand::Undefined(ty) => ty,
            Operand::Slot(_) | Operand::Global { .. } | Operand::Function(_) => Type::Pointer,
        }
    }
}

/// Blocks tile `Body::insts` in order. The last instruction of each, and no other, is [`Op::End`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Block {
    pub insts: Range<InstId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Local {
    /// Empty for the compiler's own.
    pub name: String,
    pub ty: Type,
    pub source_type: Option<TypeId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Slot {
    /// Empty for the compiler's own.
    pub name: String,
    pub size: u64,
    pub loc: Option<Loc>,
    pub source_type: Option<TypeId>,
}

/// A scalar of at most 128 bits. A small vector is the integer of its size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Int(u8),
    Float(u8),
    Pointer,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Type::Int(bits) | Type::Float(bits) => bits.into(),
            Type::Pointer => 64,
        }
    }

    /// How many bytes a load or store touches.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operand {
    Reg(Reg),
    /// The bits of an integer, float or pointer, zero-extended. Larger ones come from [`Op::Wide`].
    Const {
        ty: Type,
        bits: u64,
    },
    Undefined(Type),
    /// The address of a stack variable.
    Slot(SlotId),
    Global {
        global: GlobalId,
        offset: i64,
    },
    Function(FuncId),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inst {
    pub op: Op,
    /// An instruction that the compiler gave no place has that of a neighbour.
    pub loc: Loc,
}

#[derive(Debug, Clone, Hash, Serialize, Deserialize)]
pub enum Op {
    Get {
        to: Reg,
        local: LocalId,
    },
    Set {
        local: LocalId,
        value: Operand,
    },
    /// The variable's scope is entered: it holds no value yet.
    Unset {
        local: LocalId,
    },
    /// The slot's scope is entered. A slot with no such instruction lives for the whole call.
    SlotBegin {
        slot: SlotId,
    },
    SlotEnd {
        slot: SlotId,
    },
    /// Stack memory of a size known only at run time.
    Alloca {
        to: Reg,
        size: Operand,
    },
    /// `field` is the innermost struct field that the address names, through any array indexing.
    Load {
        to: Reg,
        address: Operand,
        field: Option<FieldId>,
    },
    Store {
        address: Operand,
        value: Operand,
        field: Option<FieldId>,
    },
    /// `base + bytes`; `field` is set if this takes a struct field's address.
    Offset {
        to: Reg,
        base: Operand,
        bytes: i64,
        field: Option<FieldId>,
    },
    /// `base + index * stride`, with a signed index. `length` is the array's declared length, if that binds: it does
    /// not for a trailing member that may be flexible.
    Index {
        to: Reg,
        base: Operand,
        index: Operand,
        stride: u32,
        length: Option<u32>,
    },
    Wide {
        to: Reg,
        low: u64,
        high: u64,
    },
    Binary {
        to: Reg,
        op: BinaryOp,
        left: Operand,
        right: Operand,
    },
    Compare {
        to: Reg,
        op: CompareOp,
        left: Operand,
        right: Operand,
    },
    Float {
        to: Reg,
        op: FloatOp,
        left: Operand,
        right: Operand,
    },
    FloatCompare {
        to: Reg,
        op: FloatCompareOp,
        left: Operand,
        right: Operand,
    },
    Cast {
        to: Reg,
        op: CastOp,
        value: Operand,
    },
    Select {
        to: Reg,
        condition: Operand,
        then: Operand,
        otherwise: Operand,
    },
    /// LLVM's memory and maths intrinsics are calls of their libc namesakes. A struct passed by value is copied by
    /// the callee, into a slot.
    Call(Box<Call>),
    /// Points the System V `va_list` at this call's extra arguments.
    VaStart {
        list: Operand,
    },
    /// Receives the exception in flight. `catches` are `type_info` globals, with `None` for `catch (...)`; `selector`
    /// is the [`Op::TypeSelector`] of the first that matches, or 0.
    LandingPad {
        exception: Reg,
        selector: Reg,
        catches: Box<[Option<GlobalId>]>,
    },
    TypeSelector {
        to: Reg,
        type_info: GlobalId,
    },
    /// Something with no translation, such as inline assembly. Its results are unknown, and its inputs escape.
    Unsupported {
        what: Untranslated,
        results: Box<[Reg]>,
        inputs: Box<[Operand]>,
    },
    End(Terminator),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Untranslated {
    Assembly,
    Constant,
    Instruction,
    Intrinsic,
    Jump,
}

impl Untranslated {
    pub fn name(self) -> &'static str {
        match self {
            Untranslated::Assembly => "inline assembly",
            Untranslated::Constant => "constant",
            Untranslated::Instruction => "instruction",
            Untranslated::Intrinsic => "intrinsic",
            Untranslated::Jump => "jump",
        }
    }
}

#[derive(Debug, Clone, Hash, Serialize, Deserialize)]
pub struct Call {
    pub callee: Operand,
    pub arguments: Vec<Operand>,
    pub results: SmallVec<[Reg; 2]>,
    /// Where an exception from the callee lands; with `None` it leaves this function too.
    pub unwind: Option<BlockId>,
}

#[derive(Debug, Clone, Hash, Serialize, Deserialize)]
pub enum Terminator {
    Jump(BlockId),
    Branch {
        condition: Operand,
        then: BlockId,
        otherwise: BlockId,
    },
    /// A computed `goto` is a switch too: a label's address is a small non-zero number.
    Switch {
        value: Operand,
        cases: Box<[(u64, BlockId)]>,
        default: BlockId,
    },
    Return(Box<[Operand]>),
    /// Goes on unwinding with the exception that a landing pad received.
    Resume {
        exception: Operand,
    },
    Unreachable,
}

impl Body {
    /// The blocks that can follow `block`, landing pads included. There may be repeats.
    pub fn successors(&self, block: BlockId) -> SmallVec<[BlockId; 2]> {
        let mut next = match self.terminator(block) {
            Terminator::Jump(target) => smallvec![*target],
            Terminator::Branch { then, otherwise, .. } => smallvec![*then, *otherwise],
            Terminator::Switch { cases, default, .. } => cases.iter().map(|case| case.1).chain([*default]).collect(),
            Terminator::Return(_) | Terminator::Resume { .. } | Terminator::Unreachable => SmallVec::new(),
        };
        next.extend(self.block_insts(block).filter_map(|(_, inst)| match &inst.op {
            Op::Call(call) => call.unwind,
            _ => None,
        }));
        next
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
}

/// "Greater" is "less" with the operands swapped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CompareOp {
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
}

/// The outcomes of a comparison for which it is true.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatCompareOp {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    pub unordered: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CastOp {
    /// Keeps the bits, truncating or zero-extending them to the new type. Also between pointers and integers.
    Bits,
    SignExtend,
    FloatToFloat,
    FloatToSigned,
    FloatToUnsigned,
    SignedToFloat,
    UnsignedToFloat,
}

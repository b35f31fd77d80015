//! The program that both stages read: immutable, indexed and `Send + Sync`.
//!
//! One [`Program`] holds a whole project, with every `main` in it. References between units are already resolved.

mod body;
mod ids;
mod program;
mod source_type;

pub use body::{
    BinaryOp, Block, Body, Call, CastOp, CompareOp, FloatCompareOp, FloatOp, Inst, Local, Op, Operand, Slot,
    Terminator, Type,
};
pub use ids::{BlockId, FieldId, FileId, FuncId, GlobalId, InstId, LocalId, Reg, SlotId, TypeId, UnitId};
pub use program::{
    Field, FileRole, Function, Global, Initializer, Loc, Parameter, Program, Relocation, Signature, Site, SourceFile,
    Symbol, Unit,
};
pub use source_type::{Member, Record, RecordKind, SourceType};

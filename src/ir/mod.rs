//! The program that both stages read: immutable, indexed and `Send + Sync`.
//!
//! One [`Program`] holds a whole project, with every `main` in it. References between units are already resolved.

mod body;
mod detach;
mod ids;
mod link;
mod names;
mod operands;
mod print;
mod program;
mod source_type;
#[cfg(test)]
mod tests;
mod verify;

pub use body::{
    BinaryOp, Block, Body, Call, CastOp, CompareOp, FloatCompareOp, FloatOp, Inst, Local, Op, Operand, Slot,
    Terminator, Type, Untranslated,
};
pub use detach::{Detached, Mention, Table};
pub use ids::{BlockId, FieldId, FileId, FuncId, GlobalId, InstId, LocalId, Reg, SlotId, TypeId, UnitId};
pub use link::link;
pub use names::{Name, Number, Numbers};
pub use program::{
    Alias, Field, FileRole, Function, Global, Initializer, Linkage, Loc, Parameter, Program, Relocation, Signature,
    Site, SourceFile, Symbol, Unit,
};
pub use source_type::{Member, Record, RecordKind, SourceType, SourceTypes, without_template_arguments};
pub use verify::{Violation, verify};

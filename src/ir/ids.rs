//! Typed 32-bit indices into the program's flat tables.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        index_vec::define_index_type! { $(#[$doc])* pub struct $name = u32; }
    )*};
}

ids! {
    UnitId,
    FileId,
    FuncId,
    GlobalId,
    FieldId,
    TypeId,
    BlockId,
    InstId,
    /// A temporary, assigned by exactly one instruction (or a parameter) that dominates its uses.
    Reg,
    /// A scalar variable whose address is never taken.
    LocalId,
    /// A variable that lives in stack memory.
    SlotId,
}

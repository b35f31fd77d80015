//! Typed 32-bit indices into the program's flat tables.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::detach::{self, Mention, Table};

/// Ids of the whole program's tables. They shift when the program is edited, so they are serialised through [`detach`].
macro_rules! program_ids {
    ($($name:ident in $table:ident,)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);

        impl $name {
            pub const fn new(index: usize) -> Self {
                assert!(index <= u32::MAX as usize);
                Self(index as u32)
            }

            pub const fn index(self) -> usize {
                self.0 as usize
            }

            pub const fn raw(self) -> u32 {
                self.0
            }
        }

        impl index_vec::Idx for $name {
            #[inline]
            fn from_usize(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl PartialEq<usize> for $name {
            fn eq(&self, index: &usize) -> bool {
                self.index() == *index
            }
        }

        impl PartialOrd<usize> for $name {
            fn partial_cmp(&self, index: &usize) -> Option<std::cmp::Ordering> {
                self.index().partial_cmp(index)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(out, "{}({})", stringify!($name), self.0)
            }
        }

        impl From<$name> for Mention {
            fn from(id: $name) -> Mention {
                Mention { table: Table::$table, index: id.0 }
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                detach::number((*self).into()).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                detach::index(u32::deserialize(deserializer)?).map(Self)
            }
        }
    )*};
}

program_ids! {
    UnitId in Units,
    FileId in Files,
    FuncId in Functions,
    GlobalId in Globals,
    FieldId in Fields,
    TypeId in Types,
}

macro_rules! body_ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        index_vec::define_index_type! { $(#[$doc])* pub struct $name = u32; }
    )*};
}

body_ids! {
    BlockId,
    InstId,
    /// A temporary, assigned by exactly one instruction (or a parameter) that dominates its uses.
    Reg,
    /// A scalar variable whose address is never taken.
    LocalId,
    /// A variable that lives in stack memory.
    SlotId,
}

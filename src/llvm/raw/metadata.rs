//! Debug information. The C API names few of a node's parts, so most are read by their place among its operands.

use std::marker::PhantomData;

pub(in crate::llvm) use inkwell::llvm_sys::debuginfo::LLVMMetadataKind as NodeKind;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMMetadataRef};

use super::{Value, borrow};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::llvm) struct Node<'m>(LLVMMetadataRef, LLVMContextRef, PhantomData<&'m ()>);

/// What all `DIType`s have.
#[derive(Default)]
pub(in crate::llvm) struct TypeHeader<'m> {
    /// A `DW_TAG`.
    pub(in crate::llvm) tag: u16,
    pub(in crate::llvm) name: &'m [u8],
    pub(in crate::llvm) bits: u64,
    pub(in crate::llvm) bit_offset: u64,
    pub(in crate::llvm) flags: i32,
}

impl<'m> Node<'m> {
    pub(super) fn new(raw: LLVMMetadataRef, context: LLVMContextRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, context, PhantomData))
    }

    pub(in crate::llvm) fn kind(self) -> NodeKind {
        llvm!(debuginfo::LLVMGetMetadataKind(self.0))
    }

    fn wrapped(self) -> Value<'m> {
        Value::new(llvm!(core::LLVMMetadataAsValue(self.1, self.0))).expect("any metadata can be a value")
    }

    /// The operands in `range`, as far as there are any. A missing one is `None`.
    fn values(self, range: std::ops::Range<u32>) -> impl Iterator<Item = Option<Value<'m>>> {
        let node = self.wrapped().raw();
        let is_node = !llvm!(core::LLVMIsAMDNode(node)).is_null();
        let count = if is_node { llvm!(core::LLVMGetMDNodeNumOperands(node)) } else { 0 };
        (range.start..range.end.min(count)).map(move |index| Value::new(llvm!(core::LLVMGetOperand(node, index))))
    }

    /// An operand that is a constant or, in a debug intrinsic's first argument, the variable's value or address.
    pub(in crate::llvm) fn value(self, index: u32) -> Option<Value<'m>> {
        self.values(index..index + 1).next()?
    }

    pub(in crate::llvm) fn operand(self, index: u32) -> Option<Self> {
        self.value(index)?.as_node()
    }

    /// The members of the list that is operand `index`. LLVM shows the list `!{null}` as empty.
    pub(in crate::llvm) fn list(self, index: u32) -> impl Iterator<Item = Option<Self>> {
        self.operand(index).into_iter().flat_map(|list| list.values(0..u32::MAX)).map(|member| member?.as_node())
    }

    pub(in crate::llvm) fn string(self, index: u32) -> &'m [u8] {
        let mut length = 0;
        self.value(index)
            .map_or(&[], |text| borrow(llvm!(core::LLVMGetMDString(text.raw(), &mut length)), length as usize))
    }

    /// A scalar part that the C API hides, from the node's text. It must stand after any name.
    pub(in crate::llvm) fn printed(self, key: &str) -> Option<String> {
        Some(self.wrapped().text().rsplit_once(key)?.1.split([',', ')']).next()?.to_owned())
    }

    fn is_type(self) -> bool {
        matches!(
            self.kind(),
            NodeKind::LLVMDIBasicTypeMetadataKind
                | NodeKind::LLVMDIDerivedTypeMetadataKind
                | NodeKind::LLVMDICompositeTypeMetadataKind
                | NodeKind::LLVMDISubroutineTypeMetadataKind
        )
    }

    pub(in crate::llvm) fn type_header(self) -> Option<TypeHeader<'m>> {
        let mut length = 0;
        self.is_type().then(|| TypeHeader {
            tag: llvm!(debuginfo::LLVMGetDINodeTag(self.0)),
            name: borrow(llvm!(debuginfo::LLVMDITypeGetName(self.0, &mut length)), length),
            bits: llvm!(debuginfo::LLVMDITypeGetSizeInBits(self.0)),
            bit_offset: llvm!(debuginfo::LLVMDITypeGetOffsetInBits(self.0)),
            flags: llvm!(debuginfo::LLVMDITypeGetFlags(self.0)),
        })
    }

    /// The `DIFile`, line and column of a location, variable, function, type or compile unit.
    pub(in crate::llvm) fn place(self) -> Option<(Self, u32, u32)> {
        let scope_file = |scope| llvm!(debuginfo::LLVMDIScopeGetFile(scope));
        let (file, line, column) = match self.kind() {
            NodeKind::LLVMDILocationMetadataKind => (
                scope_file(llvm!(debuginfo::LLVMDILocationGetScope(self.0))),
                llvm!(debuginfo::LLVMDILocationGetLine(self.0)),
                llvm!(debuginfo::LLVMDILocationGetColumn(self.0)),
            ),
            NodeKind::LLVMDILocalVariableMetadataKind | NodeKind::LLVMDIGlobalVariableMetadataKind => {
                (llvm!(debuginfo::LLVMDIVariableGetFile(self.0)), llvm!(debuginfo::LLVMDIVariableGetLine(self.0)), 0)
            }
            NodeKind::LLVMDISubprogramMetadataKind => {
                (scope_file(self.0), llvm!(debuginfo::LLVMDISubprogramGetLine(self.0)), 0)
            }
            NodeKind::LLVMDICompileUnitMetadataKind => (scope_file(self.0), 0, 0),
            _ if self.is_type() => (scope_file(self.0), llvm!(debuginfo::LLVMDITypeGetLine(self.0)), 0),
            _ => return None,
        };
        Some((Self::new(file, self.1)?, line, column))
    }

    /// The call that a location was inlined into.
    pub(in crate::llvm) fn inlined_at(self) -> Option<Self> {
        assert!(matches!(self.kind(), NodeKind::LLVMDILocationMetadataKind));
        Self::new(llvm!(debuginfo::LLVMDILocationGetInlinedAt(self.0)), self.1)
    }
}

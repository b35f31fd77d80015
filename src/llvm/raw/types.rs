//! LLVM's types and their layout in memory.

use std::marker::PhantomData;

use inkwell::llvm_sys::prelude::LLVMTypeRef;
use inkwell::llvm_sys::target::LLVMTargetDataRef;

use super::TypeKind;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::llvm) struct Ty<'m>(LLVMTypeRef, PhantomData<&'m ()>);

impl<'m> Ty<'m> {
    pub(super) fn new(raw: LLVMTypeRef) -> Self {
        Self(raw, PhantomData)
    }

    pub(in crate::llvm) fn kind(self) -> TypeKind {
        llvm!(core::LLVMGetTypeKind(self.0))
    }

    pub(in crate::llvm) fn is_struct(self) -> bool {
        self.kind() == TypeKind::LLVMStructTypeKind
    }

    pub(in crate::llvm) fn is_array(self) -> bool {
        self.kind() == TypeKind::LLVMArrayTypeKind
    }

    pub(in crate::llvm) fn is_vector(self) -> bool {
        self.kind() == TypeKind::LLVMVectorTypeKind
    }

    pub(in crate::llvm) fn float_bits(self) -> Option<u8> {
        match self.kind() {
            TypeKind::LLVMHalfTypeKind | TypeKind::LLVMBFloatTypeKind => Some(16),
            TypeKind::LLVMFloatTypeKind => Some(32),
            TypeKind::LLVMDoubleTypeKind => Some(64),
            TypeKind::LLVMX86_FP80TypeKind => Some(80),
            TypeKind::LLVMFP128TypeKind | TypeKind::LLVMPPC_FP128TypeKind => Some(128),
            _ => None,
        }
    }

    /// How many members or elements it has; 0 for a scalar.
    pub(in crate::llvm) fn count(self) -> u64 {
        match self.kind() {
            TypeKind::LLVMStructTypeKind => llvm!(core::LLVMCountStructElementTypes(self.0)).into(),
            TypeKind::LLVMArrayTypeKind => llvm!(core::LLVMGetArrayLength2(self.0)),
            TypeKind::LLVMVectorTypeKind => llvm!(core::LLVMGetVectorSize(self.0)).into(),
            _ => 0,
        }
    }

    /// The type of a struct's member, or of any element of an array or vector.
    pub(in crate::llvm) fn element(self, index: u64) -> Self {
        if self.is_struct() {
            assert!(index < self.count());
            return Self::new(llvm!(core::LLVMStructGetTypeAtIndex(self.0, index as u32)));
        }
        assert!(self.is_array() || self.is_vector());
        Self::new(llvm!(core::LLVMGetElementType(self.0)))
    }

    /// Such as `struct.node.12`; `None` for a literal struct.
    pub(in crate::llvm) fn struct_name(self) -> Option<&'m [u8]> {
        let name = self.is_struct().then(|| llvm!(core::LLVMGetStructName(self.0))).filter(|name| !name.is_null())?;
        // SAFETY: the name is terminated, and the context owns it.
        Some(unsafe { std::ffi::CStr::from_ptr(name) }.to_bytes())
    }

    pub(in crate::llvm) fn result(self) -> Self {
        assert!(self.kind() == TypeKind::LLVMFunctionTypeKind);
        Self::new(llvm!(core::LLVMGetReturnType(self.0)))
    }

    pub(in crate::llvm) fn is_variadic(self) -> bool {
        self.kind() == TypeKind::LLVMFunctionTypeKind && llvm!(core::LLVMIsFunctionVarArg(self.0)) != 0
    }

    fn is_sized(self) -> bool {
        llvm!(core::LLVMTypeIsSized(self.0)) != 0 && self.kind() != TypeKind::LLVMScalableVectorTypeKind
    }
}

/// Sizes and offsets. A type that has no size, such as `void` or an opaque struct, has size 0.
#[derive(Clone, Copy)]
pub(in crate::llvm) struct Layout<'m>(LLVMTargetDataRef, PhantomData<&'m ()>);

impl<'m> Layout<'m> {
    pub(super) fn new(raw: LLVMTargetDataRef) -> Self {
        Self(raw, PhantomData)
    }

    /// With padding: the distance between an array's elements.
    pub(in crate::llvm) fn size(self, ty: Ty<'m>) -> u64 {
        if ty.is_sized() { llvm!(target::LLVMABISizeOfType(self.0, ty.0)) } else { 0 }
    }

    pub(in crate::llvm) fn bits(self, ty: Ty<'m>) -> u64 {
        if ty.is_sized() { llvm!(target::LLVMSizeOfTypeInBits(self.0, ty.0)) } else { 0 }
    }

    /// Where a member or element starts.
    pub(in crate::llvm) fn offset(self, ty: Ty<'m>, index: u64) -> u64 {
        if !ty.is_struct() {
            return index.wrapping_mul(self.size(ty.element(0)));
        }
        assert!(index < ty.count() && ty.is_sized());
        llvm!(target::LLVMOffsetOfElement(self.0, ty.0, index as u32))
    }

    /// The member or element that holds the byte at `offset`.
    pub(in crate::llvm) fn index_at(self, ty: Ty<'m>, offset: u64) -> Option<u64> {
        if offset >= self.size(ty) {
            None
        } else if ty.is_struct() {
            Some(llvm!(target::LLVMElementAtOffset(self.0, ty.0, offset)).into())
        } else {
            ty.is_array().then(|| offset / self.size(ty.element(0)))
        }
    }
}

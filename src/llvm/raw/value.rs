//! LLVM's values: globals, constants, blocks and instructions.

use std::iter::successors;
use std::marker::PhantomData;

use inkwell::llvm_sys::prelude::{LLVMAttributeRef, LLVMContextRef, LLVMValueRef};
use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMAttributeFunctionIndex, LLVMValue};

use super::{AtomicOp, IntPredicate, Node, Opcode, RawLinkage, Ty, ValueKind, borrow, list, take_message};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::llvm) struct Value<'m>(std::ptr::NonNull<LLVMValue>, PhantomData<&'m ()>);

/// Any value.
impl<'m> Value<'m> {
    pub(super) fn new(raw: LLVMValueRef) -> Option<Self> {
        Some(Self(std::ptr::NonNull::new(raw)?, PhantomData))
    }

    fn present(raw: LLVMValueRef) -> Self {
        Self::new(raw).expect("LLVM gives a value")
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        self.0.as_ptr()
    }

    fn context(self) -> LLVMContextRef {
        llvm!(core::LLVMGetTypeContext(core_type(self)))
    }

    pub(in crate::llvm) fn kind(self) -> ValueKind {
        llvm!(core::LLVMGetValueKind(self.raw()))
    }

    pub(in crate::llvm) fn ty(self) -> Ty<'m> {
        Ty::new(core_type(self))
    }

    pub(in crate::llvm) fn name(self) -> &'m [u8] {
        let mut length = 0;
        borrow(llvm!(core::LLVMGetValueName2(self.raw(), &mut length)), length)
    }

    pub(super) fn text(self) -> String {
        take_message(llvm!(core::LLVMPrintValueToString(self.raw())))
    }

    /// What an instruction or a constant expression does.
    pub(in crate::llvm) fn opcode(self) -> Option<Opcode> {
        match self.kind() {
            ValueKind::LLVMInstructionValueKind => Some(llvm!(core::LLVMGetInstructionOpcode(self.raw()))),
            ValueKind::LLVMConstantExprValueKind => Some(llvm!(core::LLVMGetConstOpcode(self.raw()))),
            _ => None,
        }
    }

    pub(in crate::llvm) fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub(in crate::llvm) fn operand_count(self) -> u32 {
        if llvm!(core::LLVMIsAUser(self.raw())).is_null() {
            0
        } else {
            llvm!(core::LLVMGetNumOperands(self.raw())) as u32
        }
    }

    pub(in crate::llvm) fn operand(self, index: u32) -> Self {
        assert!(index < self.operand_count());
        Self::present(llvm!(core::LLVMGetOperand(self.raw(), index)))
    }

    pub(in crate::llvm) fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).map(move |index| Self::present(llvm!(core::LLVMGetOperand(self.raw(), index))))
    }

    pub(in crate::llvm) fn users(self) -> impl Iterator<Item = Self> {
        let present = |used: inkwell::llvm_sys::prelude::LLVMUseRef| (!used.is_null()).then_some(used);
        successors(present(llvm!(core::LLVMGetFirstUse(self.raw()))), move |&used| {
            present(llvm!(core::LLVMGetNextUse(used)))
        })
        .map(|used| Self::present(llvm!(core::LLVMGetUser(used))))
    }

    /// The metadata that an operand of a debug intrinsic wraps.
    pub(in crate::llvm) fn as_node(self) -> Option<Node<'m>> {
        Node::new(llvm!(core::LLVMValueAsMetadata(self.raw())), self.context())
    }
}

fn core_type(value: Value<'_>) -> inkwell::llvm_sys::prelude::LLVMTypeRef {
    llvm!(core::LLVMTypeOf(value.raw()))
}

/// Constants.
impl<'m> Value<'m> {
    /// The bits of an integer or a float of at most 128 bits, zero-extended.
    pub(in crate::llvm) fn number(self) -> Option<u128> {
        match self.kind() {
            ValueKind::LLVMConstantIntValueKind if !self.ty().is_vector() => {
                match llvm!(core::LLVMGetIntTypeWidth(core_type(self))) {
                    ..=64 => Some(llvm!(core::LLVMConstIntGetZExtValue(self.raw())).into()),
                    // The C API has no other way to read wide integers.
                    width @ ..=128 => {
                        Some(self.text().split_once(' ')?.1.parse::<i128>().ok()? as u128 & u128::MAX >> (128 - width))
                    }
                    _ => None,
                }
            }
            ValueKind::LLVMConstantFPValueKind => {
                let int = llvm!(core::LLVMIntTypeInContext(self.context(), self.ty().float_bits()?.into()));
                Self::new(llvm!(core::LLVMConstBitCast(self.raw(), int)))?.number()
            }
            _ => None,
        }
    }

    /// An integer of at most 64 bits, sign-extended.
    pub(in crate::llvm) fn signed(self) -> Option<i64> {
        let is_narrow = self.kind() == ValueKind::LLVMConstantIntValueKind
            && !self.ty().is_vector()
            && llvm!(core::LLVMGetIntTypeWidth(core_type(self))) <= 64;
        is_narrow.then(|| llvm!(core::LLVMConstIntGetSExtValue(self.raw())))
    }

    /// A member or element of a constant.
    pub(in crate::llvm) fn element(self, index: u64) -> Option<Self> {
        let constant = Self::new(llvm!(core::LLVMIsAConstant(self.raw()))).filter(|_| index < self.ty().count())?;
        Self::new(llvm!(core::LLVMGetAggregateElement(constant.raw(), index as u32)))
    }

    /// The contents of an array of plain numbers, in the host's byte order.
    pub(in crate::llvm) fn data(self) -> Option<&'m [u8]> {
        let mut length = 0;
        (self.kind() == ValueKind::LLVMConstantDataArrayValueKind)
            .then(|| borrow(llvm!(core::LLVMGetAsString(self.raw(), &mut length)), length))
    }

    pub(in crate::llvm) fn assembly(self) -> Option<&'m [u8]> {
        let mut length = 0;
        (self.kind() == ValueKind::LLVMInlineAsmValueKind)
            .then(|| borrow(llvm!(core::LLVMGetInlineAsmAsmString(self.raw(), &mut length)), length))
    }
}

/// Functions, global variables and aliases.
impl<'m> Value<'m> {
    fn global(self) -> LLVMValueRef {
        Self::present(llvm!(core::LLVMIsAGlobalValue(self.raw()))).raw()
    }

    fn variable(self) -> LLVMValueRef {
        Self::present(llvm!(core::LLVMIsAGlobalVariable(self.raw()))).raw()
    }

    fn function(self) -> LLVMValueRef {
        Self::present(llvm!(core::LLVMIsAFunction(self.raw()))).raw()
    }

    pub(in crate::llvm) fn linkage(self) -> RawLinkage {
        llvm!(core::LLVMGetLinkage(self.global()))
    }

    pub(in crate::llvm) fn is_declaration(self) -> bool {
        llvm!(core::LLVMIsDeclaration(self.global())) != 0
    }

    /// The type of what it points to.
    pub(in crate::llvm) fn value_type(self) -> Ty<'m> {
        Ty::new(llvm!(core::LLVMGlobalGetValueType(self.global())))
    }

    pub(in crate::llvm) fn initializer(self) -> Option<Self> {
        Self::new(llvm!(core::LLVMGetInitializer(self.variable())))
    }

    pub(in crate::llvm) fn is_constant_variable(self) -> bool {
        llvm!(core::LLVMIsGlobalConstant(self.variable())) != 0
    }

    /// A global variable's `DIGlobalVariable`.
    pub(in crate::llvm) fn debug_variable(self) -> Option<Node<'m>> {
        let mut count = 0;
        let entries = llvm!(core::LLVMGlobalCopyAllMetadata(self.variable(), &mut count));
        let expression = (0..count as u32)
            .filter_map(|index| {
                Node::new(llvm!(core::LLVMValueMetadataEntriesGetMetadata(entries, index)), self.context())
            })
            .find(|node| matches!(node.kind(), super::NodeKind::LLVMDIGlobalVariableExpressionMetadataKind));
        llvm!(core::LLVMDisposeValueMetadataEntries(entries));
        expression?.operand(0)
    }

    pub(in crate::llvm) fn subprogram(self) -> Option<Node<'m>> {
        Node::new(llvm!(debuginfo::LLVMGetSubprogram(self.function())), self.context())
    }

    pub(in crate::llvm) fn parameters(self) -> impl Iterator<Item = Self> {
        list(llvm!(core::LLVMGetFirstParam(self.function())), |value| llvm!(core::LLVMGetNextParam(value)))
    }

    pub(in crate::llvm) fn entry_block(self) -> Self {
        assert!(!self.is_declaration());
        let block = llvm!(core::LLVMGetFirstBasicBlock(self.function()));
        Self::present(llvm!(core::LLVMBasicBlockAsValue(block)))
    }

    pub(in crate::llvm) fn has_attribute(self, name: &str) -> bool {
        self.attribute(LLVMAttributeFunctionIndex, name).is_some()
    }

    /// The type that a parameter's `sret` or `byval` attribute carries.
    pub(in crate::llvm) fn parameter_attribute(self, parameter: usize, name: &str) -> Option<Ty<'m>> {
        let attribute = self.attribute(parameter as u32 + 1, name)?;
        (llvm!(core::LLVMIsTypeAttribute(attribute)) != 0)
            .then(|| Ty::new(llvm!(core::LLVMGetTypeAttributeValue(attribute))))
    }

    fn attribute(self, index: u32, name: &str) -> Option<LLVMAttributeRef> {
        let kind = llvm!(core::LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
        Some(llvm!(core::LLVMGetEnumAttributeAtIndex(self.function(), index, kind))).filter(|found| !found.is_null())
    }
}

/// Blocks and instructions.
impl<'m> Value<'m> {
    fn block(self) -> inkwell::llvm_sys::prelude::LLVMBasicBlockRef {
        assert!(self.kind() == ValueKind::LLVMBasicBlockValueKind);
        llvm!(core::LLVMValueAsBasicBlock(self.raw()))
    }

    fn expect(self, opcode: Opcode) -> LLVMValueRef {
        assert!(self.is(opcode));
        self.raw()
    }

    pub(in crate::llvm) fn instructions(self) -> impl Iterator<Item = Self> {
        list(llvm!(core::LLVMGetFirstInstruction(self.block())), |value| llvm!(core::LLVMGetNextInstruction(value)))
    }

    /// The blocks that follow this one, in the order that its terminator's text names them.
    pub(in crate::llvm) fn successors(self) -> impl DoubleEndedIterator<Item = Self> {
        let end = Self::present(llvm!(core::LLVMGetBasicBlockTerminator(self.block())));
        (0..llvm!(core::LLVMGetNumSuccessors(end.raw()))).map(move |index| {
            let block = llvm!(core::LLVMGetSuccessor(end.raw(), index));
            Self::present(llvm!(core::LLVMBasicBlockAsValue(block)))
        })
    }

    pub(in crate::llvm) fn location(self) -> Option<Node<'m>> {
        assert!(self.kind() == ValueKind::LLVMInstructionValueKind);
        Node::new(llvm!(debuginfo::LLVMInstructionGetDebugLoc(self.raw())), self.context())
    }

    pub(in crate::llvm) fn allocated_type(self) -> Ty<'m> {
        Ty::new(llvm!(core::LLVMGetAllocatedType(self.expect(Opcode::LLVMAlloca))))
    }

    /// The type that a `getelementptr` steps over.
    pub(in crate::llvm) fn indexed_type(self) -> Ty<'m> {
        Ty::new(llvm!(core::LLVMGetGEPSourceElementType(self.expect(Opcode::LLVMGetElementPtr))))
    }

    pub(in crate::llvm) fn int_predicate(self) -> IntPredicate {
        llvm!(core::LLVMGetICmpPredicate(self.expect(Opcode::LLVMICmp)))
    }

    /// From the lowest bit: equal, greater, less, unordered.
    pub(in crate::llvm) fn float_predicate(self) -> u32 {
        llvm!(core::LLVMGetFCmpPredicate(self.expect(Opcode::LLVMFCmp))) as u32
    }

    /// Whether a load is volatile or atomic.
    pub(in crate::llvm) fn is_shared_load(self) -> bool {
        let load = self.expect(Opcode::LLVMLoad);
        llvm!(core::LLVMGetVolatile(load)) != 0
            || llvm!(core::LLVMGetOrdering(load)) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
    }

    pub(in crate::llvm) fn atomic_op(self) -> AtomicOp {
        llvm!(core::LLVMGetAtomicRMWBinOp(self.expect(Opcode::LLVMAtomicRMW)))
    }

    /// The path of an `extractvalue` or `insertvalue`.
    pub(in crate::llvm) fn indices(self) -> &'m [u32] {
        assert!(self.is(Opcode::LLVMExtractValue) || self.is(Opcode::LLVMInsertValue));
        let (start, length) = (llvm!(core::LLVMGetIndices(self.raw())), llvm!(core::LLVMGetNumIndices(self.raw())));
        // SAFETY: the instruction owns that many indices, and has at least one.
        unsafe { std::slice::from_raw_parts(start, length as usize) }
    }

    /// The lanes that a `shufflevector` picks; negative for any.
    pub(in crate::llvm) fn shuffle_mask(self) -> impl Iterator<Item = i32> {
        let shuffle = self.expect(Opcode::LLVMShuffleVector);
        (0..llvm!(core::LLVMGetNumMaskElements(shuffle))).map(move |lane| llvm!(core::LLVMGetMaskValue(shuffle, lane)))
    }

    /// What a phi takes when control comes from `block`.
    pub(in crate::llvm) fn incoming(self, block: Self) -> Self {
        let (phi, block) = (self.expect(Opcode::LLVMPHI), block.block());
        let index = (0..self.operand_count()).find(|&index| llvm!(core::LLVMGetIncomingBlock(phi, index)) == block);
        self.operand(index.expect("a phi names each predecessor"))
    }

    /// What a `call`, `invoke` or `callbr` calls.
    pub(in crate::llvm) fn callee(self) -> Option<Self> {
        matches!(self.opcode()?, Opcode::LLVMCall | Opcode::LLVMInvoke | Opcode::LLVMCallBr)
            .then(|| Self::present(llvm!(core::LLVMGetCalledValue(self.raw()))))
    }

    pub(in crate::llvm) fn arguments(self) -> impl Iterator<Item = Self> {
        assert!(self.callee().is_some());
        self.operands().take(llvm!(core::LLVMGetNumArgOperands(self.raw())) as usize)
    }

    /// The name of the intrinsic that it calls, without `llvm.`.
    pub(in crate::llvm) fn intrinsic(self) -> Option<&'m str> {
        let callee = self.callee().filter(|callee| callee.kind() == ValueKind::LLVMFunctionValueKind)?;
        std::str::from_utf8(callee.name().strip_prefix(b"llvm.")?).ok()
    }
}

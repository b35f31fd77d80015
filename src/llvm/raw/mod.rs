//! Read-only views of an LLVM module: the only `unsafe` code in the crate.
//!
//! inkwell owns the context and the module. Its typed values cannot reach metadata operands, debug types or landing
//! pads, so the views use the C API. Each view borrows the module, which nothing changes while one lives. LLVM does
//! not check its casts, so a method that suits only some kinds of value, type or node tests the kind first.
#![allow(unsafe_code)]

/// Calls LLVM's C API.
macro_rules! llvm {
    ($($function:ident)::+($($argument:expr),*)) => {
        // SAFETY: handles come from views that borrow their module, and callers check the kinds that LLVM assumes.
        unsafe { inkwell::llvm_sys::$($function)::+($($argument),*) }
    };
}

mod metadata;
mod types;
mod value;

use std::ffi::{c_char, c_void};
use std::iter::successors;
use std::ptr::null_mut;
use std::sync::Once;

pub(super) use inkwell::context::Context;
use inkwell::llvm_sys::prelude::{LLVMDiagnosticInfoRef, LLVMValueRef};
use inkwell::llvm_sys::target::LLVMByteOrdering;
pub(super) use inkwell::llvm_sys::{
    LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntPredicate, LLVMLinkage as RawLinkage, LLVMOpcode as Opcode,
    LLVMTypeKind as TypeKind, LLVMValueKind as ValueKind,
};

pub(super) use metadata::{Node, NodeKind};
pub(super) use types::{Layout, Ty};
pub(super) use value::Value;

pub(super) struct Module<'c>(inkwell::module::Module<'c>);

impl<'c> Module<'c> {
    /// Parses bitcode or textual IR, without verifying it.
    pub(super) fn parse(context: &'c Context, bytes: &[u8]) -> Result<Self, String> {
        extern "C" fn ignore(_: LLVMDiagnosticInfoRef, _: *mut c_void) {}
        static OPTIONS: Once = Once::new();
        OPTIONS.call_once(|| {
            // The upgrade runs the whole verifier, which Clang's own output does not need.
            let arguments = [c"habeas".as_ptr(), c"-disable-auto-upgrade-debug-info".as_ptr()];
            llvm!(support::LLVMParseCommandLineOptions(2, arguments.as_ptr(), c"".as_ptr()));
        });
        llvm!(core::LLVMContextSetDiagnosticHandler(context.raw(), Some(ignore), null_mut()));

        let buffer =
            llvm!(core::LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), c"".as_ptr()));
        let (mut module, mut message) = (null_mut(), null_mut());
        if llvm!(ir_reader::LLVMParseIRInContext(context.raw(), buffer, &mut module, &mut message)) != 0 {
            return Err(take_message(message));
        }
        // The C API can see debug records only as intrinsics.
        llvm!(core::LLVMSetIsNewDbgInfoFormat(module, 0));
        // SAFETY: the parser has just handed over this module, and it belongs to `context`.
        Ok(Self(unsafe { inkwell::module::Module::new(module) }))
    }

    pub(super) fn verify(&self) -> Result<(), String> {
        self.0.verify().map_err(|message| message.to_string_lossy().into_owned())
    }

    pub(super) fn is_64_bit_little_endian(&self) -> bool {
        let data = llvm!(target::LLVMGetModuleDataLayout(self.0.as_mut_ptr()));
        llvm!(target::LLVMPointerSize(data)) == 8
            && llvm!(target::LLVMByteOrder(data)) == LLVMByteOrdering::LLVMLittleEndian
    }

    pub(super) fn layout(&self) -> Layout<'_> {
        Layout::new(llvm!(target::LLVMGetModuleDataLayout(self.0.as_mut_ptr())))
    }

    pub(super) fn source_name(&self) -> &[u8] {
        let mut length = 0;
        borrow(llvm!(core::LLVMGetSourceFileName(self.0.as_mut_ptr(), &mut length)), length)
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = Value<'_>> {
        list(llvm!(core::LLVMGetFirstFunction(self.0.as_mut_ptr())), |value| llvm!(core::LLVMGetNextFunction(value)))
    }

    pub(super) fn globals(&self) -> impl Iterator<Item = Value<'_>> {
        list(llvm!(core::LLVMGetFirstGlobal(self.0.as_mut_ptr())), |value| llvm!(core::LLVMGetNextGlobal(value)))
    }

    pub(super) fn aliases(&self) -> impl Iterator<Item = Value<'_>> {
        let first = llvm!(core::LLVMGetFirstGlobalAlias(self.0.as_mut_ptr()));
        list(first, |value| llvm!(core::LLVMGetNextGlobalAlias(value)))
    }

    pub(super) fn compile_units(&self) -> Vec<Node<'_>> {
        let (module, name) = (self.0.as_mut_ptr(), c"llvm.dbg.cu".as_ptr());
        let mut units = vec![null_mut(); llvm!(core::LLVMGetNamedMetadataNumOperands(module, name)) as usize];
        llvm!(core::LLVMGetNamedMetadataOperands(module, name, units.as_mut_ptr()));
        units.into_iter().filter_map(|unit| Value::new(unit)?.as_node()).collect()
    }
}

fn list<'m>(first: LLVMValueRef, next: impl Fn(LLVMValueRef) -> LLVMValueRef) -> impl Iterator<Item = Value<'m>> {
    successors(Value::new(first), move |value| Value::new(next(value.raw())))
}

/// Text that the module owns.
fn borrow<'m>(start: *const c_char, length: usize) -> &'m [u8] {
    // SAFETY: LLVM returned the pointer and the length together, and callers tie `'m` to the module.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), length) } }
}

/// Text that LLVM allocated for us.
fn take_message(message: *mut c_char) -> String {
    // SAFETY: LLVM's messages are terminated, and this one is freed only below.
    let text = unsafe { std::ffi::CStr::from_ptr(message) }.to_string_lossy().into_owned();
    llvm!(core::LLVMDisposeMessage(message));
    text
}

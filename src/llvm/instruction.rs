//! Instructions that compute a value, on scalars, vectors and aggregates.

use std::ops::Range;

use smallvec::smallvec;

use super::builder::Builder;
use super::function::{FunctionLowering, Operands};
use super::raw::{AtomicOp, IntPredicate, Opcode, Value};
use super::scalars::flatten;
use crate::ir::{BinaryOp, CastOp, CompareOp, FloatCompareOp, FloatOp, Op, Operand, Type, Untranslated};

impl<'m> FunctionLowering<'_, 'm> {
    pub(super) fn lower_instruction(&mut self, instruction: Value<'m>) {
        match instruction.opcode() {
            Some(Opcode::LLVMStore) => self.store(instruction),
            Some(Opcode::LLVMFence) => {}
            Some(Opcode::LLVMAlloca)
                if self.locals.contains_key(&instruction) || self.values.contains_key(&instruction) => {}
            _ => {
                let results = self.compute(instruction);
                self.values.insert(instruction, results);
            }
        }
    }

    /// Lowers an instruction or a constant expression.
    pub(super) fn compute(&mut self, value: Value<'m>) -> Operands {
        self.translate(value)
            .unwrap_or_else(|| self.unsupported(Untranslated::Instruction, value.ty(), value.operands()))
    }

    fn translate(&mut self, value: Value<'m>) -> Option<Operands> {
        Some(match value.opcode()? {
            Opcode::LLVMLoad => self.load(value),
            Opcode::LLVMCall | Opcode::LLVMCallBr => self.call(value, None),
            Opcode::LLVMGetElementPtr if !value.ty().is_vector() => smallvec![self.element_address(value)],
            Opcode::LLVMAlloca => smallvec![self.dynamic_alloca(value)],
            Opcode::LLVMPHI => self.get_phi(value),
            Opcode::LLVMLandingPad => self.landing_pad(value),
            Opcode::LLVMFreeze => {
                let operands = self.operands(value.operand(0)).into_iter();
                operands
                    .map(
                        |operand| {
                            if let Operand::Undefined(ty) = operand { Operand::Const { ty, bits: 0 } } else { operand }
                        },
                    )
                    .collect()
            }
            Opcode::LLVMExtractValue => self.operands(value.operand(0))[self.member_range(value)].into(),
            Opcode::LLVMInsertValue => {
                let mut whole = self.operands(value.operand(0));
                whole[self.member_range(value)].copy_from_slice(&self.operands(value.operand(1)));
                whole
            }
            Opcode::LLVMSelect if !value.operand(0).ty().is_vector() => {
                let condition = self.operand(value.operand(0));
                let arms = self.operands(value.operand(1)).into_iter().zip(self.operands(value.operand(2)));
                arms.map(|(then, otherwise)| self.code.select(condition, then, otherwise)).collect()
            }
            Opcode::LLVMBitCast => {
                let pieces = self.operands(value.operand(0)).into_iter().zip(flatten(self.unit.layout, value.ty()));
                pieces.map(|(piece, (_, ty))| self.code.resize(piece, ty)).collect()
            }
            Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => self.atomic(value)?,
            Opcode::LLVMExtractElement | Opcode::LLVMInsertElement | Opcode::LLVMShuffleVector => {
                self.move_lanes(value)?
            }
            _ => self.by_lane(value.ty(), value.operands(), |lowering, inputs, ty| {
                scalar_op(&mut lowering.code, value, inputs, ty)
            })?,
        })
    }

    /// Which of an aggregate's scalars an `extractvalue` or `insertvalue` means.
    fn member_range(&self, instruction: Value<'m>) -> Range<usize> {
        let count = |ty| flatten(self.unit.layout, ty).len();
        let (mut ty, mut start) = (instruction.operand(0).ty(), 0);
        for index in instruction.indices().iter().copied().map(u64::from) {
            start += (0..index).map(|earlier| count(ty.element(earlier))).sum::<usize>();
            ty = ty.element(index);
        }
        start..start + count(ty)
    }

    /// There is one thread, so an atomic operation is a load and a store.
    fn atomic(&mut self, atomic: Value<'m>) -> Option<Operands> {
        let ty = self.scalar(atomic.operand(1).ty()).filter(|_| !atomic.operand(1).ty().is_vector())?;
        let (address, given) = (self.operand(atomic.operand(0)), self.operand(atomic.operand(1)));
        let field = self.field(atomic.operand(0), address, ty.bytes().into());
        self.code.body.shares_memory = true;
        let old = self.code.load(ty, address, field);
        let (value, results) = if atomic.is(Opcode::LLVMAtomicCmpXchg) {
            let (new, is_expected) = (self.operand(atomic.operand(2)), self.code.compare(CompareOp::Eq, old, given));
            (self.code.select(is_expected, new, old), smallvec![old, is_expected])
        } else {
            (atomic_update(&mut self.code, atomic.atomic_op(), old, given)?, smallvec![old])
        };
        self.code.push(Op::Store { address, value, field });
        Some(results)
    }
}

fn atomic_update(code: &mut Builder, op: AtomicOp, old: Operand, given: Operand) -> Option<Operand> {
    Some(match op {
        AtomicOp::LLVMAtomicRMWBinOpXchg => given,
        AtomicOp::LLVMAtomicRMWBinOpAdd => code.binary(BinaryOp::Add, old, given),
        AtomicOp::LLVMAtomicRMWBinOpSub => code.binary(BinaryOp::Sub, old, given),
        AtomicOp::LLVMAtomicRMWBinOpAnd => code.binary(BinaryOp::And, old, given),
        AtomicOp::LLVMAtomicRMWBinOpOr => code.binary(BinaryOp::Or, old, given),
        AtomicOp::LLVMAtomicRMWBinOpXor => code.binary(BinaryOp::Xor, old, given),
        AtomicOp::LLVMAtomicRMWBinOpNand => {
            let both = code.binary(BinaryOp::And, old, given);
            code.binary_with(BinaryOp::Xor, both, u128::MAX)
        }
        AtomicOp::LLVMAtomicRMWBinOpMin => code.least(CompareOp::SLt, old, given),
        AtomicOp::LLVMAtomicRMWBinOpMax => code.greatest(CompareOp::SLt, old, given),
        AtomicOp::LLVMAtomicRMWBinOpUMin => code.least(CompareOp::ULt, old, given),
        AtomicOp::LLVMAtomicRMWBinOpUMax => code.greatest(CompareOp::ULt, old, given),
        AtomicOp::LLVMAtomicRMWBinOpFAdd => code.float(FloatOp::Add, old, given),
        AtomicOp::LLVMAtomicRMWBinOpFSub => code.float(FloatOp::Sub, old, given),
        _ => return None,
    })
}

/// An operation that treats each lane of a vector alike, on one lane.
fn scalar_op(code: &mut Builder, value: Value, inputs: &[Operand], ty: Type) -> Option<Operand> {
    let opcode = value.opcode()?;
    Some(match (opcode, inputs) {
        (Opcode::LLVMFNeg, &[input]) => code.with_sign_bit(BinaryOp::Xor, input, false),
        (_, &[input]) => code.cast(cast_op(opcode)?, input, ty),
        (Opcode::LLVMICmp, &[left, right]) => match compare_op(value.int_predicate()) {
            (op, false) => code.compare(op, left, right),
            (op, true) => code.compare(op, right, left),
        },
        (Opcode::LLVMFCmp, &[left, right]) => {
            let [equal, greater, less, unordered] = [1, 2, 4, 8].map(|bit| value.float_predicate() & bit != 0);
            code.float_compare(FloatCompareOp { less, equal, greater, unordered }, left, right)
        }
        (_, &[left, right]) => match binary_op(opcode) {
            Some(op) => code.binary(op, left, right),
            None => code.float(float_op(opcode)?, left, right),
        },
        (Opcode::LLVMSelect, &[condition, then, otherwise]) => code.select(condition, then, otherwise),
        _ => return None,
    })
}

fn binary_op(opcode: Opcode) -> Option<BinaryOp> {
    Some(match opcode {
        Opcode::LLVMAdd => BinaryOp::Add,
        Opcode::LLVMSub => BinaryOp::Sub,
        Opcode::LLVMMul => BinaryOp::Mul,
        Opcode::LLVMUDiv => BinaryOp::UDiv,
        Opcode::LLVMSDiv => BinaryOp::SDiv,
        Opcode::LLVMURem => BinaryOp::URem,
        Opcode::LLVMSRem => BinaryOp::SRem,
        Opcode::LLVMAnd => BinaryOp::And,
        Opcode::LLVMOr => BinaryOp::Or,
        Opcode::LLVMXor => BinaryOp::Xor,
        Opcode::LLVMShl => BinaryOp::Shl,
        Opcode::LLVMLShr => BinaryOp::LShr,
        Opcode::LLVMAShr => BinaryOp::AShr,
        _ => return None,
    })
}

fn float_op(opcode: Opcode) -> Option<FloatOp> {
    Some(match opcode {
        Opcode::LLVMFAdd => FloatOp::Add,
        Opcode::LLVMFSub => FloatOp::Sub,
        Opcode::LLVMFMul => FloatOp::Mul,
        Opcode::LLVMFDiv => FloatOp::Div,
        Opcode::LLVMFRem => FloatOp::Rem,
        _ => return None,
    })
}

fn cast_op(opcode: Opcode) -> Option<CastOp> {
    Some(match opcode {
        Opcode::LLVMTrunc
        | Opcode::LLVMZExt
        | Opcode::LLVMPtrToInt
        | Opcode::LLVMIntToPtr
        | Opcode::LLVMAddrSpaceCast => CastOp::Bits,
        Opcode::LLVMSExt => CastOp::SignExtend,
        Opcode::LLVMFPTrunc | Opcode::LLVMFPExt => CastOp::FloatToFloat,
        Opcode::LLVMFPToSI => CastOp::FloatToSigned,
        Opcode::LLVMFPToUI => CastOp::FloatToUnsigned,
        Opcode::LLVMSIToFP => CastOp::SignedToFloat,
        Opcode::LLVMUIToFP => CastOp::UnsignedToFloat,
        _ => return None,
    })
}

/// The comparison, and whether its operands swap.
fn compare_op(predicate: IntPredicate) -> (CompareOp, bool) {
    match predicate {
        IntPredicate::LLVMIntEQ => (CompareOp::Eq, false),
        IntPredicate::LLVMIntNE => (CompareOp::Ne, false),
        IntPredicate::LLVMIntULT => (CompareOp::ULt, false),
        IntPredicate::LLVMIntULE => (CompareOp::ULe, false),
        IntPredicate::LLVMIntUGT => (CompareOp::ULt, true),
        IntPredicate::LLVMIntUGE => (CompareOp::ULe, true),
        IntPredicate::LLVMIntSLT => (CompareOp::SLt, false),
        IntPredicate::LLVMIntSLE => (CompareOp::SLe, false),
        IntPredicate::LLVMIntSGT => (CompareOp::SLt, true),
        IntPredicate::LLVMIntSGE => (CompareOp::SLe, true),
    }
}

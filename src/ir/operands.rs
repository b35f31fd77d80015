//! What an instruction reads and sets.

use smallvec::{SmallVec, smallvec};

use super::{Call, Op, Operand, Reg, Terminator};

/// Visits an `Op`'s operands, through a shared or a mutable reference.
macro_rules! visit_operands {
    ($op:expr, $visit:ident, $($reference:tt)+) => {
        match $op {
            Op::Get { .. }
            | Op::Unset { .. }
            | Op::SlotBegin { .. }
            | Op::SlotEnd { .. }
            | Op::Wide { .. }
            | Op::LandingPad { .. }
            | Op::TypeSelector { .. }
            | Op::End(Terminator::Jump(_) | Terminator::Unreachable) => {}
            Op::Set { value, .. }
            | Op::Alloca { size: value, .. }
            | Op::Load { address: value, .. }
            | Op::Offset { base: value, .. }
            | Op::Cast { value, .. }
            | Op::VaStart { list: value }
            | Op::End(
                Terminator::Branch { condition: value, .. }
                | Terminator::Switch { value, .. }
                | Terminator::Resume { exception: value },
            ) => $visit(value),
            Op::Store { address: left, value: right, .. }
            | Op::Index { base: left, index: right, .. }
            | Op::Binary { left, right, .. }
            | Op::Compare { left, right, .. }
            | Op::Float { left, right, .. }
            | Op::FloatCompare { left, right, .. } => [left, right].into_iter().for_each($visit),
            Op::Select { condition, then, otherwise, .. } => [condition, then, otherwise].into_iter().for_each($visit),
            Op::Call(call) => {
                let Call { callee, arguments, .. } = $($reference)+ **call;
                std::iter::once(callee).chain(arguments).for_each($visit)
            }
            Op::Unsupported { inputs: values, .. } | Op::End(Terminator::Return(values)) => {
                for value in values {
                    $visit(value)
                }
            }
        }
    };
}

impl Op {
    /// A call's callee comes before its arguments.
    pub fn for_each_operand(&self, mut visit: impl FnMut(&Operand)) {
        visit_operands!(self, visit, &);
    }

    pub(super) fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Operand)) {
        visit_operands!(self, visit, &mut);
    }

    /// The registers that it sets.
    pub fn results(&self) -> SmallVec<[Reg; 2]> {
        match self {
            Op::Get { to, .. }
            | Op::Alloca { to, .. }
            | Op::Load { to, .. }
            | Op::Offset { to, .. }
            | Op::Index { to, .. }
            | Op::Wide { to, .. }
            | Op::Binary { to, .. }
            | Op::Compare { to, .. }
            | Op::Float { to, .. }
            | Op::FloatCompare { to, .. }
            | Op::Cast { to, .. }
            | Op::Select { to, .. }
            | Op::TypeSelector { to, .. } => smallvec![*to],
            Op::Call(call) => call.results.clone(),
            Op::LandingPad { exception, selector, .. } => smallvec![*exception, *selector],
            Op::Unsupported { results, .. } => results[..].into(),
            Op::Set { .. }
            | Op::Unset { .. }
            | Op::SlotBegin { .. }
            | Op::SlotEnd { .. }
            | Op::Store { .. }
            | Op::VaStart { .. }
            | Op::End(_) => SmallVec::new(),
        }
    }
}

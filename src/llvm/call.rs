//! Calls and landing pads.

use smallvec::{SmallVec, smallvec};

use super::function::{FunctionLowering, Operands};
use super::raw::Value;
use super::scalars::flatten;
use crate::ir::{BlockId, Call, GlobalId, Op, Operand, Symbol, Type, Untranslated};

impl<'m> FunctionLowering<'_, 'm> {
    pub(super) fn call(&mut self, call: Value<'m>, unwind: Option<BlockId>) -> Operands {
        if let Some(name) = call.intrinsic() {
            return self
                .intrinsic(name, call)
                .unwrap_or_else(|| self.unsupported(Untranslated::Intrinsic, call.ty(), call.arguments()));
        }
        let callee = call.callee().expect("a call has a callee");
        let scalars = flatten(self.unit.layout, call.ty());
        match callee.assembly() {
            // A barrier for the optimiser.
            Some([]) if scalars.is_empty() => return Operands::new(),
            Some(_) => return self.unsupported(Untranslated::Assembly, call.ty(), call.arguments()),
            None => {}
        }
        let callee = self.operand(callee);
        let arguments = call.arguments().flat_map(|argument| self.operands(argument)).collect();
        self.push_call(callee, arguments, scalars.iter().map(|scalar| scalar.1), unwind)
    }

    pub(super) fn call_library(&mut self, name: &str, arguments: &[Operand], result: Option<Type>) -> Operands {
        let parameters: SmallVec<[Type; 3]> = arguments.iter().map(|&argument| self.code.type_of(argument)).collect();
        let callee = Operand::Function(self.unit.library_function(name, &parameters, result));
        self.push_call(callee, arguments.to_vec(), result, None)
    }

    fn push_call(
        &mut self,
        callee: Operand,
        arguments: Vec<Operand>,
        results: impl IntoIterator<Item = Type>,
        unwind: Option<BlockId>,
    ) -> Operands {
        let results = results.into_iter().map(|ty| self.code.body.regs.push(ty)).collect();
        let call = Call { callee, arguments, results, unwind };
        let operands = call.results.iter().copied().map(Operand::Reg).collect();
        self.code.push(Op::Call(Box::new(call)));
        operands
    }

    /// Exception specifications, which are clauses of array type, are left out.
    pub(super) fn landing_pad(&mut self, pad: Value<'m>) -> Operands {
        let catches =
            pad.operands().filter(|clause| !clause.ty().is_array()).map(|clause| self.type_info(clause)).collect();
        let (exception, selector) = (self.code.body.regs.push(Type::Pointer), self.code.body.regs.push(Type::Int(32)));
        self.code.push(Op::LandingPad { exception, selector, catches });
        smallvec![Operand::Reg(exception), Operand::Reg(selector)]
    }

    pub(super) fn type_info(&mut self, value: Value<'m>) -> Option<GlobalId> {
        match self.unit.evaluate(value)?.base? {
            Symbol::Global(global) => Some(global),
            Symbol::Function(_) => None,
        }
    }
}

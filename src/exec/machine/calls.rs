//! Calls and returns, and the jumps across them.

use smallvec::SmallVec;

use super::{Frame, Halt, Machine, Step};
use crate::exec::cxx::virtual_method;
use crate::exec::image::{BlockIndex, Code};
use crate::exec::memory::Storage;
use crate::exec::outcome::Stop;
use crate::exec::value::Value;
use crate::finding::Kind;
use crate::ir::{BlockId, Body, Call, FuncId, Op, Operand, Site};
use crate::smt::mask;

/// The exact behaviour of a library function.
pub(in crate::exec) type Builtin = fn(&mut Machine, &Arguments) -> Step;

/// A library call's arguments. Indexing past the last gives 0, as a call through a wrong prototype may.
pub(in crate::exec) struct Arguments<'v> {
    pub symbol: &'v str,
    pub values: &'v [Value],
}

impl std::ops::Index<usize> for Arguments<'_> {
    type Output = Value;

    fn index(&self, position: usize) -> &Value {
        self.values.get(position).unwrap_or(&Value::ZERO)
    }
}

impl Arguments<'_> {
    pub(in crate::exec) fn from(&self, position: usize) -> &[Value] {
        self.values.get(position..).unwrap_or_default()
    }
}

const MAX_DEPTH: usize = 2000;
/// The cost of a call, beyond its instructions.
const CALL_STEPS: u64 = 4;

impl<'a> Machine<'a> {
    /// Runs a call instruction: all of it for a library function, and otherwise up to the callee's first instruction.
    #[inline(never)]
    pub(super) fn start_call(&mut self, call: &Call) -> Step<()> {
        let mut arguments = SmallVec::<[Value; 8]>::new();
        for argument in &call.arguments {
            arguments.push(self.passed(argument));
        }
        let function = match call.callee {
            Operand::Function(function) => function,
            _ => {
                let pointer = self.operand(&call.callee);
                if let Some(result) = self.call_outside(pointer, &arguments) {
                    self.results = [result?].into_iter().collect();
                    self.finish_call();
                    return Ok(());
                }
                self.callee(pointer)?
            }
        };
        if let Code::Body { body, first_block } = self.image.functions[function] {
            return self.enter(function, body, first_block, &arguments);
        }
        self.call_library(function, &arguments)?;
        self.finish_call();
        Ok(())
    }

    /// Calls `function` from the entry or from a library function, and gives its first result.
    pub(in crate::exec) fn call(&mut self, function: FuncId, arguments: &[Value]) -> Step {
        if let Code::Body { body, first_block } = self.image.functions[function] {
            let depth = self.callers.len();
            self.enter(function, body, first_block, arguments)?;
            self.run_frames(depth)?;
        } else {
            self.call_library(function, arguments)?;
        }
        Ok(self.results.first().copied().unwrap_or(Value::ZERO))
    }

    pub(in crate::exec) fn call_pointer(&mut self, pointer: Value, arguments: &[Value]) -> Step {
        if let Some(result) = self.call_outside(pointer, arguments) {
            return result;
        }
        let function = self.callee(pointer)?;
        self.call(function, arguments)
    }

    /// Calls what `pointer` refers to, if that is libstdc++'s or a client's and so no function of the program.
    fn call_outside(&mut self, pointer: Value, values: &[Value]) -> Option<Step> {
        match virtual_method(pointer.bits) {
            Some(method) => Some(method(self, &Arguments { symbol: "", values })),
            None => self.call_back(pointer.bits, values),
        }
    }

    fn callee(&mut self, pointer: Value) -> Step<FuncId> {
        let address = self.fix(pointer);
        match self.memory.function_at(address) {
            Some(function) => Ok(function),
            None if address == 0 => Err(self.fault(Kind::NullDereference, &[])),
            None => Err(self.crash()),
        }
    }

    /// An argument or result. MSan checks scalars as they pass, but not a struct in a register, which may be part set.
    #[inline(always)]
    fn passed(&mut self, operand: &Operand) -> Value {
        let value = self.operand(operand);
        if value.unset != 0 && matches!(operand, Operand::Reg(_)) {
            let width = self.frame.body.type_of(*operand).bits().min(64);
            if value.unset == mask(width) || width <= 32 && value.unset & 1 == 1 {
                self.require_set(value);
            }
        }
        value
    }

    fn enter(&mut self, function: FuncId, body: &'a Body, first_block: BlockIndex, arguments: &[Value]) -> Step<()> {
        if self.callers.len() >= MAX_DEPTH {
            return Err(self.stop(Stop::Memory));
        }
        let regs = self.frame.end;
        let locals = regs + body.regs.len();
        let slots = locals + body.locals.len();
        let end = slots + body.slots.len();
        if self.stack.len() < end {
            self.stack.resize(end, Value::ZERO);
        }
        let (signature, first_object) = (&self.image.program.functions[function].signature, self.stack_objects.len());
        for (position, parameter) in signature.parameters.iter().enumerate() {
            let value = arguments.get(position).copied().unwrap_or(Value::ZERO);
            let width = parameter.ty.bits().min(64);
            self.stack[regs + position] = Value { bits: value.bits & mask(width), ..value };
        }
        for (index, local) in body.locals.iter().enumerate() {
            self.stack[locals + index] = Value::never_set(local.ty.bits());
        }
        for (index, slot) in body.slots.iter().enumerate() {
            self.stack[slots + index] = Value::of(self.frame_object(slot.size, Storage::Stack));
        }
        let extra_arguments = match arguments.get(signature.parameters.len()..) {
            Some(extra) if signature.is_variadic => self.spill(extra)?,
            _ => 0,
        };
        self.record.steps += CALL_STEPS + (body.locals.len() / 4 + 4 * body.slots.len()) as u64;
        self.callers.push(self.frame);
        let (at, context) = (self.frame.at, None);
        self.frame =
            Frame { function, body, first_block, at, regs, locals, slots, end, first_object, extra_arguments, context };
        self.jump(BlockId::new(0))
    }

    /// A new object that lasts until the running call returns.
    pub(super) fn frame_object(&mut self, size: u64, storage: Storage) -> u64 {
        let address = self.memory.allocate(size, storage);
        self.stack_objects.push(address);
        address
    }

    /// Lays variadic arguments out as if no register had room for them.
    fn spill(&mut self, arguments: &[Value]) -> Step<u64> {
        let size = |value: &Value| if value.is_wide { 16 } else { 8 };
        let total = arguments.iter().fold(0, |end: u64, value| end.next_multiple_of(size(value)) + size(value));
        let (area, mut offset) = (self.frame_object(total, Storage::Unguarded), 0u64);
        for value in arguments {
            offset = offset.next_multiple_of(size(value));
            self.set_field(area, offset, *value, size(value) as u32)?;
            offset += size(value);
        }
        Ok(area)
    }

    pub(super) fn start_variadic(&mut self, list: Value) -> Step<()> {
        /// The offsets that say that the integer and the floating-point registers are used up.
        const EXHAUSTED: u64 = 176 << 32 | 48;
        let list = self.fix(list);
        self.set_field(list, 0, Value::of(EXHAUSTED), 8)?;
        self.set_field(list, 8, Value::of(self.frame.extra_arguments), 8)?;
        self.set_field(list, 16, Value::ZERO, 8)
    }

    /// The arguments that a `va_list` has left.
    pub(in crate::exec) fn variadic_arguments(&mut self, list: Value) -> Step<Vec<Value>> {
        let next = self.pointer_field(list.bits, 8)?;
        let mut values = Vec::new();
        while self.try_byte(next + 8 * values.len() as u64).is_some() {
            values.push(self.field(next, 8 * values.len() as u64, 8)?);
        }
        Ok(values)
    }

    #[inline(never)]
    pub(super) fn leave(&mut self, values: &[Operand]) {
        self.results.clear();
        for operand in values {
            let value = if values.len() == 1 { self.passed(operand) } else { self.operand(operand) };
            self.results.push(value);
        }
        self.pop_frame();
    }

    fn pop_frame(&mut self) {
        while self.stack_objects.len() > self.frame.first_object {
            self.memory.release_stack(self.stack_objects.pop().expect("there are some"));
        }
        self.frame = self.callers.pop().expect("the bottom frame is never left");
        if self.record.is_holding && self.callers.len() < self.record.holder_depth {
            self.hand_over();
        }
    }

    fn running_call(&self) -> Option<&'a Call> {
        self.frame.running_call()
    }

    /// Hands the results to the running call instruction, and moves past it.
    #[inline(never)]
    pub(super) fn finish_call(&mut self) {
        for (position, &reg) in self.running_call().expect("a call is running").results.iter().enumerate() {
            let value = self.results.get(position).copied().unwrap_or(Value::ZERO);
            let width = self.frame.body.regs[reg].bits().min(64);
            self.assign(reg, Value { bits: value.bits & mask(width), unset: value.unset & mask(width), ..value });
        }
        self.advance();
    }

    /// Sets the second result of the library function that is running.
    pub(in crate::exec) fn return_pair(&mut self, first: Value, second: Value) -> Step {
        self.results = [first, second].into();
        Ok(first)
    }

    /// The running call instruction, and how deep it is.
    pub(in crate::exec) fn position(&self) -> (usize, Site) {
        (self.callers.len(), self.frame.site())
    }

    /// Returns `value` once more from the call at an earlier `position`.
    pub(in crate::exec) fn return_again(&mut self, (depth, site): (usize, Site), value: Value) -> Halt {
        while self.callers.len() > depth {
            self.pop_frame();
        }
        if self.callers.len() < depth || self.frame.function != site.function {
            return self.crash();
        }
        self.frame.at = site.inst;
        self.results = [value].into_iter().collect();
        self.finish_call();
        Halt::Jumped
    }

    /// Whether an exception thrown now would run any of the program's code.
    pub(in crate::exec) fn has_landing_pad(&self) -> bool {
        self.callers.iter().chain([&self.frame]).filter_map(Frame::running_call).any(|call| call.unwind.is_some())
    }

    /// Leaves calls until one has a landing pad, or until none is left.
    pub(in crate::exec) fn unwind(&mut self) -> Halt {
        self.results.clear();
        while !self.callers.is_empty() {
            if let Some(pad) = self.running_call().and_then(|call| call.unwind) {
                return self.jump(pad).err().unwrap_or(Halt::Jumped);
            }
            self.abandon_object();
            self.pop_frame();
        }
        Halt::Jumped
    }
}

impl<'a> Frame<'a> {
    fn running_call(&self) -> Option<&'a Call> {
        if let Op::Call(call) = &self.body.insts.get(self.at)?.op { Some(call) } else { None }
    }
}

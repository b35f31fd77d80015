//! Throwing and catching, after the Itanium ABI.

use super::types::Class;
use crate::exec::machine::{Builtin, Halt, Machine, Step};
use crate::exec::memory::{State, Storage};
use crate::exec::value::Value;
use crate::ir::GlobalId;

pub(super) struct Exception {
    class: Class,
    destructor: Value,
    /// The object as the handler that was chosen last sees it.
    adjusted: Value,
    handlers: u32,
    is_rethrown: bool,
}

pub(super) fn builtin(symbol: &str) -> Option<Builtin> {
    Some(match symbol {
        "__cxa_allocate_exception" => |m, a| Ok(Value::of(m.memory.allocate(a[0].bits, Storage::Static))),
        "__cxa_free_exception" => |m, a| m.discard(a[0]),
        "__cxa_throw" => |m, a| {
            let class = m.class_at(a[1].bits);
            Err(m.throw_new(a[0].bits, class, a[2]))
        },
        "__cxa_get_exception_ptr" => |m, a| Ok(m.exception(a[0].bits)?.adjusted),
        "__cxa_begin_catch" => |m, a| {
            m.runtime.caught.push(a[0].bits);
            let exception = m.exception(a[0].bits)?;
            (exception.handlers, exception.is_rethrown) = (exception.handlers + 1, false);
            Ok(exception.adjusted)
        },
        "__cxa_end_catch" => |m, _| m.end_catch(),
        "__cxa_rethrow" => |m, _| {
            let object = m.runtime.caught.last().copied().unwrap_or(0);
            m.exception(object)?.is_rethrown = true;
            Err(m.throw(object))
        },
        _ => return None,
    })
}

impl Machine<'_> {
    pub(super) fn throw_new(&mut self, object: u64, class: Class, destructor: Value) -> Halt {
        let exception = Exception { class, destructor, adjusted: Value::of(object), handlers: 0, is_rethrown: false };
        self.runtime.exceptions.insert(object, exception);
        self.throw(object)
    }

    pub(in crate::exec) fn throw(&mut self, object: u64) -> Halt {
        self.runtime.in_flight = object;
        self.unwind()
    }

    /// What a landing pad receives: the exception, and the selector of the first of `catches` that takes it.
    pub(in crate::exec) fn land(&mut self, catches: &[Option<GlobalId>]) -> Step<(Value, Value)> {
        let object = self.runtime.in_flight;
        let thrown = self.exception(object)?.class;
        for &catch in catches {
            let Some(type_info) = catch else { return Ok((Value::of(object), Value::of(i32::MAX as u64))) };
            if let Some(adjusted) = self.catch_as(thrown, object, self.class_of(type_info))? {
                self.exception(object)?.adjusted = Value::of(adjusted);
                return Ok((Value::of(object), self.type_selector(type_info)));
            }
        }
        Ok((Value::of(object), Value::ZERO))
    }

    pub(in crate::exec) fn type_selector(&self, type_info: GlobalId) -> Value {
        Value::of(type_info.index() as u64 + 1)
    }

    fn exception(&mut self, object: u64) -> Step<&mut Exception> {
        if !self.runtime.exceptions.contains_key(&object) {
            return Err(self.crash());
        }
        Ok(self.runtime.exceptions.get_mut(&object).expect("it is there"))
    }

    fn end_catch(&mut self) -> Step {
        let object = self.runtime.caught.pop().unwrap_or(0);
        let exception = self.exception(object)?;
        exception.handlers -= 1;
        if exception.handlers > 0 || exception.is_rethrown {
            return Ok(Value::ZERO);
        }
        let destructor = exception.destructor;
        if destructor.bits != 0 {
            self.call_pointer(destructor, &[Value::of(object)])?;
        }
        self.discard(Value::of(object))
    }

    fn discard(&mut self, object: Value) -> Step {
        self.check_readable(object, Value::of(1))?;
        self.runtime.exceptions.remove(&object.bits);
        let context = self.context();
        self.memory.set_state(object.bits, State::Freed(context));
        Ok(Value::ZERO)
    }
}

//! Calls of library functions: injected failures, then the exact model or else what the table declares.

use super::{Arguments, Machine, Step};
use crate::exec::image::Code;
use crate::exec::memory::Storage;
use crate::exec::outcome::Stop;
use crate::exec::value::Value;
use crate::finding::Kind;
use crate::ir::{FuncId, Function, Type};
use crate::library::{Acquire, Buffer, Family, Model, Returns, canonical_name};

/// The size of an object that the table does not give one.
const UNSTATED_SIZE: u64 = 512;
/// The cost of a library call, beyond the bytes that it handles.
const LIBRARY_STEPS: u64 = 6;

impl Machine<'_> {
    /// Leaves the results in `results`.
    pub(super) fn call_library(&mut self, id: FuncId, values: &[Value]) -> Step<()> {
        let Code::Library { builtin, model } = self.image.functions[id] else { unreachable!("it has no body") };
        let function = &self.image.program.functions[id];
        let arguments = Arguments { symbol: &function.symbol, values };
        self.record.steps += LIBRARY_STEPS;
        if let Some(model) = model.filter(|model| model.sink.is_some()) {
            self.watch_sink(model, &arguments);
        }
        self.results.clear();
        let result = match (model.and_then(|model| model.fails.as_ref()), builtin) {
            (Some(failure), _) if self.decide_failure(id) => {
                // Failing must not hide that the call would have crashed.
                let buffers = model.into_iter().flat_map(|model| model.reads.iter().chain(&model.writes));
                for buffer in buffers.filter(|buffer| !buffer.optional && buffer.size.is_empty()) {
                    self.check_readable(arguments[buffer.arg], Value::of(1))?;
                }
                if let Some(release) = model.and_then(|model| model.releases).filter(|it| it.family.is_memory()) {
                    self.releasable(arguments[release.arg], release.family)?;
                }
                self.fail(failure.errno, Value::of(failure.result as u64))
            }
            (_, Some(builtin)) => builtin(self, &arguments),
            (_, None) => self.call_as_declared(function, model, &arguments),
        }?;
        self.record.stage = 0;
        self.results.resize(self.results.len().max(1), result);
        self.results[0] = result;
        Ok(())
    }

    fn call_as_declared(&mut self, function: &Function, model: Option<&Model>, arguments: &Arguments) -> Step {
        let name = canonical_name(&function.name);
        self.approximate_call(name);
        let returns = model.map_or(Returns::Anything, |model| model.returns);
        if let Some(model) = model {
            self.touch_buffers(model, arguments)?;
            if let Some(release) = model.releases {
                self.release_as_declared(release.family, arguments[release.arg])?;
            }
            if let Some(acquire) = &model.acquires {
                return self.acquire_as_declared(acquire, arguments);
            }
        }
        Ok(match returns {
            Returns::FailsAssertion => return Err(self.fault(Kind::AssertionFailure, &[])),
            Returns::Throws => return Err(self.throw_for(arguments.symbol)),
            _ if returns == Returns::Never || function.never_returns => {
                return Err(self.stop(Stop::Unmodelled(name.to_owned())));
            }
            _ if model.is_some_and(|model| model.nullable) => Value::ZERO,
            Returns::Arg(position) | Returns::Inside(position) => arguments[position],
            Returns::Length(position) => self.text(arguments[position])?.length,
            Returns::Range(low, high) => Value::of(0.clamp(low, high) as u64),
            _ if function.signature.results == [Type::Pointer] => {
                Value::of(self.memory.allocate_zeroed(UNSTATED_SIZE, Storage::Unguarded))
            }
            _ => Value::ZERO,
        })
    }

    /// Checks what the function reads, and zeroes what it writes.
    fn touch_buffers(&mut self, model: &Model, arguments: &Arguments) -> Step<()> {
        let is_given = |buffer: &&Buffer| !buffer.optional || arguments[buffer.arg].bits != 0;
        for buffer in model.reads.iter().filter(is_given) {
            let size = self.product(&buffer.size, arguments);
            self.check_readable(arguments[buffer.arg], size)?;
        }
        for buffer in model.writes.iter().filter(is_given) {
            let size = self.product(&buffer.size, arguments);
            if model.reads.iter().all(|read| read.arg != buffer.arg) {
                self.set_bytes(arguments[buffer.arg], Value::ZERO, size)?;
            }
        }
        Ok(())
    }

    pub(super) fn product(&mut self, factors: &[usize], arguments: &Arguments) -> Value {
        factors.iter().fold(Value::of(1), |product, &position| self.symbols.mul(product, arguments[position]))
    }

    fn acquire_as_declared(&mut self, acquire: &Acquire, arguments: &Arguments) -> Step {
        let size =
            if acquire.size.is_empty() { Value::of(UNSTATED_SIZE) } else { self.product(&acquire.size, arguments) };
        let (resource, width) = match acquire.family {
            Family::Descriptor => (self.open_scratch_descriptor(), 4),
            Family::Stream => (self.open_scratch_stream()?, 8),
            family if acquire.zeroed || acquire.size.is_empty() => (self.allocate_zeroed(size, family)?, 8),
            family => (self.allocate(size, family)?, 8),
        };
        match acquire.into {
            Some(position) => self.store(arguments[position], resource, width).map(|()| Value::ZERO),
            None => Ok(resource),
        }
    }

    fn release_as_declared(&mut self, family: Family, resource: Value) -> Step<()> {
        match family {
            Family::Descriptor => self.close_descriptor(resource).map(drop),
            Family::Stream => self.close_stream(resource).map(drop),
            _ => self.free(resource, family),
        }
    }
}

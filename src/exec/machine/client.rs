//! Runs a library's client: its calls, checks and cleanups, and its callbacks.

use std::ops::Range;

use super::{Halt, Machine, Step, Text};
use crate::exec::input::{Source, SourceId, Unknown};
use crate::exec::memory::Storage;
use crate::exec::value::Value;
use crate::finding::{Action, Argument, Callback, Client, Effect, Role, Success};
use crate::ir::{CompareOp, FuncId};

/// The address of the first callback, which is no function's of the program.
const FIRST_CALLBACK: u64 = 1 << 26;

impl Machine<'_> {
    pub(super) fn run_client(&mut self, client: &Client) -> Step<()> {
        let variables = client.variables.iter();
        let variables: Vec<u64> = variables.map(|it| self.memory.allocate_zeroed(it.size, Storage::Static)).collect();
        let (end, repeated) = (client.actions.len(), client.repeated.unwrap_or(client.actions.len()));
        let done = self.act_until_failure(0..repeated, client, &variables)?;
        for _ in (0..Client::ROUNDS).take_while(|_| done == repeated && repeated < end) {
            let reached = self.act_until_failure(repeated..end, client, &variables)?;
            self.clean_up(repeated..reached, client, &variables)?;
            // A call may have reported an injected failure in a way that the client misreads.
            if reached < end || !self.record.failures.is_empty() {
                break;
            }
        }
        self.clean_up(0..done, client, &variables)
    }

    /// The position of the first action that did not succeed.
    fn act_until_failure(&mut self, steps: Range<usize>, client: &Client, variables: &[u64]) -> Step<usize> {
        for step in steps.clone() {
            self.record.step = step as u32;
            match self.act(step, &client.actions[step], client, variables) {
                Ok(true) => {}
                Ok(false) | Err(Halt::Jumped) => return Ok(step),
                Err(Halt::Ended) => return Err(Halt::Ended),
            }
        }
        Ok(steps.end)
    }

    fn clean_up(&mut self, succeeded: Range<usize>, client: &Client, variables: &[u64]) -> Step<()> {
        let cleanups = (client.actions.len()..).zip(&client.cleanups);
        for (step, cleanup) in cleanups.filter(|(_, it)| succeeded.contains(&it.after)) {
            let widths = self.parameter_widths(cleanup.function);
            let arguments = self.client_arguments(step, &cleanup.arguments, &widths, client, variables)?;
            self.call(cleanup.function, &arguments)?;
        }
        Ok(())
    }

    /// Whether the action succeeded.
    fn act(&mut self, step: usize, action: &Action, client: &Client, variables: &[u64]) -> Step<bool> {
        let widths = match &action.effect {
            Effect::Call { function, .. } => self.parameter_widths(*function),
            Effect::Fill { fields, .. } => fields.iter().map(|field| 8 * field.size.min(8) as u32).collect(),
            Effect::Construct { .. } | Effect::Check { .. } => Vec::new(),
        };
        let arguments = self.client_arguments(step, &action.arguments, &widths, client, variables)?;
        let (function, result, success) = match &action.effect {
            Effect::Call { function, result, success } => (*function, *result, *success),
            Effect::Fill { variable, fields } => {
                for (field, value) in fields.iter().zip(arguments) {
                    self.set_field(variables[*variable], field.offset, value, field.size as u32)?;
                }
                return Ok(true);
            }
            &Effect::Construct { variable, container } => {
                return self
                    .construct_container(variables[variable], container, arguments[0], arguments[1])
                    .map(|()| true);
            }
            Effect::Check { variable, field, stops_at } => {
                let (value, width) =
                    (self.field(variables[*variable], field.offset, field.size as u32)?, 8 * field.size as u32);
                return Ok(stops_at.iter().all(|&stop| self.decide_that(value, CompareOp::Ne, Value::of(stop), width)));
            }
        };
        let status = self.call(function, &arguments)?;
        let types = &self.image.program.functions[function].signature.results;
        if let Some(variable) = result {
            for (offset, (value, ty)) in (0..).step_by(8).zip(self.results.clone().into_iter().zip(types)) {
                let room = client.variables[variable].size.saturating_sub(offset) as u32;
                self.set_field(variables[variable], offset, value, ty.bytes().min(room))?;
            }
        }
        let width = types.first().map_or(64, |ty| ty.bits());
        Ok(match success {
            Success::Always => true,
            Success::NonZero => self.decide_that(status, CompareOp::Ne, Value::ZERO, width),
            Success::Zero => self.decide_that(status, CompareOp::Eq, Value::ZERO, width),
            Success::NonNegative => self.decide_that(Value::ZERO, CompareOp::SLe, status, width),
        })
    }

    fn parameter_widths(&self, function: FuncId) -> Vec<u32> {
        let parameters = &self.image.program.functions[function].signature.parameters;
        parameters.iter().map(|parameter| parameter.ty.bits().min(64)).collect()
    }

    fn client_arguments(
        &mut self,
        step: usize,
        arguments: &[Argument],
        widths: &[u32],
        client: &Client,
        variables: &[u64],
    ) -> Step<Vec<Value>> {
        let mut values = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            let source = self.source(Source::parameter(step, position, argument));
            let width = widths.get(position).copied().unwrap_or(64);
            let value = match argument {
                Argument::Number(_) => self.unknown(Unknown::Number { source, width }),
                Argument::Choice { allowed, .. } => self.choice(source, width, allowed),
                Argument::Fixed(bits) => Value::of(*bits),
                Argument::FixedText(text) => self.text_object(&Text::literal(text), Storage::Static)?,
                Argument::Text(_) => {
                    let text = self.input_text(source);
                    self.text_object(&text, Storage::Static)?
                }
                Argument::Bytes(_) => {
                    let (bytes, length) = (self.input_bytes(source), self.unknown(Unknown::Length(source)));
                    let may_vary = arguments.contains(&Argument::LengthOf(position));
                    self.new_object(&bytes, if may_vary { length } else { Value::of(length.bits) }, Storage::Static)?
                }
                &Argument::LengthOf(other) => {
                    let source = self.source(Source::parameter(step, other, &arguments[other]));
                    let length = self.unknown(Unknown::Length(source));
                    self.symbols.resize(length, width)
                }
                Argument::StandardInput => self.process.standard_stream(0),
                Argument::StandardOutput => self.process.standard_stream(1),
                &Argument::Value(index) => {
                    self.field(variables[index], 0, client.variables[index].size.min(8) as u32)?
                }
                &Argument::AddressOf(index) => Value::of(variables[index]),
                &Argument::Word { variable, offset } => {
                    let size = (client.variables[variable].size - offset).min(width.div_ceil(8).into());
                    self.field(variables[variable], offset, size as u32)?
                }
                Argument::InputStream => self.standard_iostream(0)?,
                Argument::OutputStream => self.standard_iostream(1)?,
                Argument::Callback(callback) => {
                    let answer = match callback.allowed[..] {
                        [_, _, ..] => self.choice(source, callback.result_bits, &callback.allowed),
                        _ => Value::of(callback.value),
                    };
                    self.record.callbacks.push((callback.clone(), answer));
                    Value::of(FIRST_CALLBACK + self.record.callbacks.len() as u64 - 1)
                }
            };
            values.push(value);
        }
        Ok(values)
    }

    /// The result of the client's callback at `address`, if there is one.
    pub(super) fn call_back(&mut self, address: u64, arguments: &[Value]) -> Option<Step> {
        let (callback, answer) = self.record.callbacks.get(address.wrapping_sub(FIRST_CALLBACK) as usize)?.clone();
        Some(self.run_callback(&callback, answer, arguments))
    }

    fn run_callback(&mut self, callback: &Callback, answer: Value, arguments: &[Value]) -> Step {
        let argument = |position: usize| arguments.get(position).copied().unwrap_or(Value::ZERO);
        for &position in &callback.may_own {
            let holder = self.memory.allocate_zeroed(8, Storage::Static);
            self.set_field(holder, 0, Value::of(argument(position).bits), 8)?;
        }
        match callback.role {
            Role::Answers => Ok(answer),
            Role::Writes { size } => Ok(argument(size)),
            Role::Reads { buffer, size, count } => {
                let wanted = self.symbols.resize(argument(size), 64);
                let (bytes, got) = self.take(self.process.standard_stream(0), wanted)?;
                self.write_bytes(argument(buffer), &bytes, got)?;
                match count {
                    Some(count) => self.store(argument(count), got, 8).map(|()| answer),
                    None => Ok(self.symbols.resize(got, callback.result_bits)),
                }
            }
        }
    }

    fn choice(&mut self, source: SourceId, width: u32, allowed: &[u64]) -> Value {
        let value = self.unknown(Unknown::Number { source, width });
        let is_allowed = allowed.iter().fold(Value::ZERO, |any, &one| {
            let is_it = self.symbols.compare(CompareOp::Eq, value, Value::of(one), width);
            self.symbols.or(any, is_it)
        });
        self.assume(is_allowed);
        value
    }
}

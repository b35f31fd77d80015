//! Chooses what a well-behaved client passes for each parameter, and writes to each field.

use super::names;
use super::prototype::{Parameter, Prototype};
use super::sequence::{Builder, Doubt, Sequence};
use crate::finding::{Action, Argument, Effect, FilledField};
use crate::ir::{RecordKind, SourceType, TypeId};

/// The first size of a buffer that comes with its length, and the size of one that does not.
const MEASURED_BUFFER: usize = 8;
const ROOMY_BUFFER: usize = 256;
const MOST_FIELDS: usize = 48;
pub(super) const HARMLESS_NUMBER: u64 = 1;

impl<'p> Builder<'_, 'p> {
    /// One for each of the function's parameters; `None` if there is one that a client cannot supply.
    pub(super) fn arguments(
        &mut self,
        function: &Prototype<'p>,
        given: Option<(usize, Argument)>,
    ) -> Option<Vec<Argument>> {
        let mut chosen = vec![None; function.parameters.len()];
        if let Some((at, argument)) = given {
            chosen[at] = Some(argument);
        }
        self.pair_buffers(&function.parameters, &mut chosen);
        let format = function.parameters.len().checked_sub(1).filter(|_| function.is_variadic);
        if let Some(at) = format.filter(|&at| chosen[at].is_none()) {
            // Nothing else says what the extra arguments must be.
            self.is_text(function.parameters[at].ty).then_some(())?;
            chosen[at] = Some(Argument::FixedText(b"text".into()));
        }
        let argument = |(at, chosen): (usize, Option<Argument>)| {
            let parameter = function.parameters[at];
            if chosen.is_none() && self.api.is_ownable(parameter.ty) && self.api.overwrites(function, at) {
                return Some(Argument::AddressOf(self.variable(parameter.name, self.api.types.pointee(parameter.ty)?)));
            }
            chosen.or_else(|| self.value(parameter, function.name))
        };
        chosen.into_iter().enumerate().map(argument).collect()
    }

    /// Settles each pointer that has a length beside it, and that length.
    fn pair_buffers(&mut self, parameters: &[Parameter], chosen: &mut [Option<Argument>]) {
        let types = self.api.types;
        for (at, parameter) in parameters.iter().enumerate() {
            let Some(element) = types.pointee(parameter.ty).filter(|_| chosen[at].is_none()) else { continue };
            let is_object = types.object_name(parameter.ty).is_some_and(|object| self.api.has_maker(object));
            let is_file = types.object_name(parameter.ty) == Some("_IO_FILE") || names::is_path(parameter.name);
            if is_object || is_file || matches!(types.bare(element), SourceType::Function { .. }) {
                continue;
            }
            let is_length = |&at: &usize| {
                let is_free = |length: &Parameter| chosen[at].is_none() && types.is_integer(length.ty);
                parameters.get(at).is_some_and(|length| is_free(length) && names::is_length(length.name))
            };
            let Some(length) = [Some(at + 1), at.checked_sub(1)].into_iter().flatten().find(is_length) else {
                continue;
            };
            // As in `fread`, a second number multiplies the first.
            let factor = Some(at + 2).filter(|factor| length == at + 1 && is_length(factor));
            if types.size(element) > 1 {
                chosen[length] = Some(Argument::Fixed(1));
            } else {
                let is_text = self.is_text(parameter.ty) && types.is_const(element);
                chosen[at] = Some(if is_text {
                    Argument::Text(Sequence::HARMLESS_TEXT.into())
                } else {
                    Argument::Bytes(vec![0; MEASURED_BUFFER])
                });
                chosen[length] = Some(Argument::LengthOf(at));
            }
            if let Some(factor) = factor {
                chosen[factor] = Some(Argument::Fixed(1));
            }
        }
    }

    /// `owner` is the function or struct that has this parameter or field.
    fn value(&mut self, parameter: Parameter, owner: &str) -> Option<Argument> {
        let types = self.api.types;
        let writes = names::writes(parameter.name) || names::writes(owner) || names::writes(self.target);
        let target = match *types.bare(parameter.ty) {
            SourceType::Bool => return Some(Argument::Choice { value: 0, allowed: vec![0, 1] }),
            SourceType::Enum { ref values, size, .. } => {
                let mask = u64::MAX >> (64 - 8 * size.clamp(1, 8));
                let allowed: Vec<u64> = values.iter().map(|&(_, value)| value as u64 & mask).collect();
                return Some(Argument::Choice { value: *allowed.first()?, allowed });
            }
            SourceType::Int { .. } if names::is_descriptor(parameter.name) => {
                return Some(Argument::Fixed(writes.into()));
            }
            SourceType::Int { .. } => return Some(Argument::Number(HARMLESS_NUMBER)),
            SourceType::Float { size: 4, .. } => return Some(Argument::Fixed(1f32.to_bits().into())),
            SourceType::Float { .. } => return Some(Argument::Fixed(1f64.to_bits())),
            _ => types.pointee(parameter.ty)?,
        };
        match types.object_name(parameter.ty) {
            Some("_IO_FILE") => return Some(if writes { Argument::StandardOutput } else { Argument::StandardInput }),
            Some(object) if self.api.has_maker(object) && !self.makes_up_state => return self.object(object),
            _ => {}
        }
        let name = parameter.name;
        Some(match types.bare(target) {
            SourceType::Function { .. } => self.null(name, owner),
            SourceType::Record(_) => return self.plain_data(parameter, target),
            SourceType::Void => {
                self.doubts.push(Doubt::MadeUp(format!("passes untyped memory as `{name}` to `{owner}`")));
                Argument::Bytes(vec![0; ROOMY_BUFFER])
            }
            _ if self.is_text(parameter.ty) && names::is_mode(name) => {
                Argument::FixedText(if writes { b"wb" } else { b"rb" }.into())
            }
            _ if self.is_text(parameter.ty) => Argument::Text(Sequence::HARMLESS_TEXT.into()),
            SourceType::Int { size: 1, .. } if self.is_pointer(parameter.ty) => Argument::Bytes(vec![0; ROOMY_BUFFER]),
            _ => {
                if types.pointee(target).is_some() {
                    self.doubts
                        .push(Doubt::Null(format!("passes the address of a null pointer as `{name}` to `{owner}`")));
                }
                Argument::AddressOf(self.variable(name, target))
            }
        })
    }

    fn null(&mut self, name: &str, owner: &str) -> Argument {
        self.doubts.push(Doubt::Null(format!("gives `{owner}` a null `{name}`")));
        Argument::Fixed(0)
    }

    fn is_pointer(&self, ty: TypeId) -> bool {
        matches!(self.api.types.bare(ty), SourceType::Pointer(_))
    }

    fn is_text(&self, pointer: TypeId) -> bool {
        let element = self.api.types.pointee(pointer).map(|element| self.api.types.bare(element));
        self.is_pointer(pointer) && matches!(element, Some(SourceType::Int { name, .. }) if name == "char")
    }

    /// A struct that no function of the library makes, so that clients fill it in themselves.
    fn plain_data(&mut self, parameter: Parameter, ty: TypeId) -> Option<Argument> {
        let record = self.api.types.record(ty)?;
        let is_visible = self.makes_up_state || self.api.is_ownable(parameter.ty);
        let is_class = record.kind == RecordKind::Class || record.name.starts_with("std::");
        if !is_visible || record.size == 0 || is_class {
            return None;
        }
        let variable = self.variable(parameter.name, ty);
        let mut fields = Vec::new();
        self.list_fields(ty, "", 0, &mut fields);
        fields.truncate(MOST_FIELDS);

        let parameters: Vec<_> = fields.iter().map(|field| Parameter { name: &field.path, ty: field.ty }).collect();
        let mut chosen = vec![None; fields.len()];
        self.pair_buffers(&parameters, &mut chosen);
        let owner = self.api.types.declare(ty, "", false);
        let mut arguments = Vec::new();
        for (field, chosen) in parameters.into_iter().zip(chosen) {
            arguments.push(chosen.unwrap_or_else(|| self.field_value(field, &owner)));
        }
        if !fields.is_empty() {
            self.client.actions.push(Action { effect: Effect::Fill { variable, fields }, arguments });
        }
        Some(Argument::AddressOf(variable))
    }

    fn field_value(&mut self, field: Parameter, owner: &str) -> Argument {
        if self.is_pointer(field.ty) && !self.is_text(field.ty) {
            if !self.makes_up_state {
                self.doubts.push(Doubt::MadeUp(format!("makes up a `{owner}`, which holds pointers")));
            }
            if !self.makes_up_state || self.depth > 2 {
                return self.null(field.name, owner);
            }
        }
        self.depth += 1;
        let value = self.value(field, owner);
        self.depth -= 1;
        value.unwrap_or_else(|| self.null(field.name, owner))
    }

    /// The scalar fields of a struct and of the structs in it. Arrays, unions and bit-fields stay zero.
    fn list_fields(&self, ty: TypeId, prefix: &str, offset: u64, fields: &mut Vec<FilledField>) {
        let types = self.api.types;
        let record = types.record(ty).filter(|record| record.kind == RecordKind::Struct);
        for member in record.iter().flat_map(|record| &record.members) {
            let (path, offset) = (format!("{prefix}{}", member.name), offset + member.offset);
            if member.is_bit_field || types.is_const(member.ty) {
                continue;
            } else if types.is_scalar(member.ty) {
                fields.push(FilledField { path, ty: member.ty, offset, size: types.size(member.ty) });
            } else {
                self.list_fields(member.ty, &if member.name.is_empty() { path } else { path + "." }, offset, fields);
            }
        }
    }
}

//! Chooses what a well-behaved client passes for each parameter, and writes to each field.

use super::api::Delivery;
use super::builder::Builder;
use super::habits::literal;
use super::names;
use super::prototype::{Parameter, Prototype};
use super::sequence::{Doubt, Sequence};
use super::types::{INPUT_STREAM, OUTPUT_STREAM};
use super::usage::computes_field;
use crate::finding::{Action, Argument, Container, Effect, Field};
use crate::ir::{FuncId, Operand, RecordKind, SourceType, TypeId};

/// The first size of a buffer that comes with its length, and the size of one that does not.
const MEASURED_BUFFER: usize = 8;
pub(super) const ROOMY_BUFFER: usize = 256;
const MOST_FIELDS: usize = 48;
/// How many calls deep a constructor is searched for what it writes.
const CONSTRUCTOR_DEPTH: usize = 2;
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
        self.pass_callbacks(&function.parameters, function.name, &mut chosen);
        self.pair_buffers(&function.parameters, &mut chosen);
        self.follow_habits(function, &mut chosen);
        let format = function.parameters.len().checked_sub(1).filter(|_| function.is_variadic);
        if let Some(at) = format.filter(|&at| chosen[at].is_none()) {
            // Nothing else says what the extra arguments must be.
            self.is_text(function.parameters[at].ty).then_some(())?;
            chosen[at] = Some(Argument::FixedText(b"text".into()));
        }
        let argument = |(at, chosen): (usize, Option<Argument>)| {
            let parameter = function.parameters[at];
            let maker = self.api.types.object_name(parameter.ty).and_then(|object| self.api.maker(object, function.id));
            let is_made_here = maker.is_some_and(|maker| maker.delivery == Delivery::InPlace(at));
            if chosen.is_none()
                && self.api.is_ownable(parameter.ty)
                && (is_made_here || self.api.is_output(function, at))
            {
                return Some(Argument::AddressOf(self.variable(parameter.name, self.api.types.pointee(parameter.ty)?)));
            }
            chosen.or_else(|| self.value(parameter, function.name))
        };
        chosen.into_iter().enumerate().map(argument).collect()
    }

    /// Starts a call that only sets up from the constants that the project passes there. They show, too, where a
    /// number beside a string is not its length, as with a version and the size of a struct.
    fn follow_habits(&self, function: &Prototype, chosen: &mut [Option<Argument>]) {
        let api = self.api;
        let constant = |at: usize| api.habits.constant(function.id, function.position(at));
        for (at, parameter) in function.parameters.iter().enumerate() {
            let Some(Operand::Const { bits, .. }) = constant(at) else { continue };
            match chosen[at] {
                Some(Argument::LengthOf(buffer)) if names::is_version(function.parameters[buffer].name) => {
                    if let Some(text) = constant(buffer).and_then(|operand| literal(api.program, operand)) {
                        (chosen[buffer], chosen[at]) =
                            (Some(Argument::FixedText(text.into())), Some(Argument::Fixed(bits)));
                    }
                }
                None if function.name != self.target
                    && api.types.is_integer(parameter.ty)
                    && !names::is_descriptor(parameter.name) =>
                {
                    chosen[at] = Some(Argument::Number(bits));
                }
                _ => {}
            }
        }
    }

    /// Points a new object at buffers through the fields that the project's own clients assign, as `next_in`.
    pub(super) fn assign_buffers(&mut self, variable: usize, maker: FuncId) {
        let (api, mut fields) = (self.api, Vec::new());
        self.list_fields(self.client.variables[variable].ty, "", 0, &mut fields);
        fields.retain(|field| {
            api.habits.assign(maker, &field.path) && !computes_field(api.program, maker, &field.path, CONSTRUCTOR_DEPTH)
        });
        let pair = |builder: &mut Self, fields: &[Field]| {
            let mut chosen = vec![None; fields.len()];
            builder.pair_buffers(&as_parameters(fields), &mut chosen);
            chosen
        };
        let mut are_paired = pair(self, &fields).into_iter().map(|it| !matches!(it, None | Some(Argument::Fixed(_))));
        fields.retain(|_| are_paired.next() == Some(true));
        if let Some(arguments) = pair(self, &fields).into_iter().collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
        {
            self.client.actions.push(Action { effect: Effect::Fill { variable, fields }, arguments });
        }
    }

    /// Settles each pointer that has a length beside it, and that length.
    fn pair_buffers(&mut self, parameters: &[Parameter], chosen: &mut [Option<Argument>]) {
        let types = self.api.types;
        for (at, parameter) in parameters.iter().enumerate() {
            let Some(element) = types.pointee(parameter.ty).filter(|_| chosen[at].is_none()) else { continue };
            let is_object = types.object_name(parameter.ty).is_some_and(|object| self.api.has_maker(object));
            let is_file = types.object_name(parameter.ty) == Some("_IO_FILE") || names::is_path(parameter.name);
            let is_standard = types.record(element).is_some_and(|class| class.name.starts_with("std::"));
            if is_object || is_file || is_standard || types.is_function_pointer(parameter.ty) {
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
            SourceType::Enum { ref values, .. } => {
                let allowed: Vec<u64> = values.iter().map(|&(_, value)| types.bits(value, parameter.ty)).collect();
                return Some(Argument::Choice { value: *allowed.first()?, allowed });
            }
            SourceType::Int { .. } if names::is_descriptor(parameter.name) => {
                return Some(Argument::Fixed(writes.into()));
            }
            SourceType::Int { .. } => return Some(Argument::Number(HARMLESS_NUMBER)),
            SourceType::Float { size: 4, .. } => return Some(Argument::Fixed(1f32.to_bits().into())),
            SourceType::Float { .. } => return Some(Argument::Fixed(1f64.to_bits())),
            SourceType::Record(_) => parameter.ty,
            _ => types.pointee(parameter.ty)?,
        };
        match types.kind_of(parameter.ty) {
            Some("_IO_FILE") => return Some(if writes { Argument::StandardOutput } else { Argument::StandardInput }),
            Some(INPUT_STREAM) => return Some(Argument::InputStream),
            Some(OUTPUT_STREAM) => return Some(Argument::OutputStream),
            Some(class) if class.starts_with("std::") => return self.container(parameter, owner),
            Some(object) if self.api.has_maker(object) && !self.makes_up_state => {
                // A struct that is only ever lent may still be one that clients fill in.
                let is_only_lent = self.api.makers(object, self.target).iter().all(|it| it.delivery == Delivery::Lent);
                if !is_only_lent
                    || types.contains(target, &|part| types.pointee(part).is_some())
                    || types.size(target) == 0
                {
                    return self.object(object, parameter.name);
                }
            }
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

    fn container(&mut self, parameter: Parameter, owner: &str) -> Option<Argument> {
        let (types, name) = (self.api.types, parameter.name);
        let ty = types.passed(parameter.ty);
        let variable = (types.container(ty).is_some() || types.is_vector(ty)).then(|| self.variable(name, ty))?;
        if let Some(container) = types.container(ty) {
            let data = match container {
                Container::String => Argument::Text(Sequence::HARMLESS_TEXT.into()),
                Container::StringView => Argument::Bytes(Sequence::HARMLESS_TEXT.into()),
                Container::Vector { element_size, .. } => {
                    Argument::Bytes(vec![0; MEASURED_BUFFER.max(4 * element_size as usize)])
                }
            };
            let effect = Effect::Construct { variable, container };
            self.client.actions.push(Action { effect, arguments: vec![data, Argument::LengthOf(0)] });
        } else {
            self.doubts.push(Doubt::Early(format!("gives `{owner}` an empty `{name}`")));
        }
        Some(Argument::AddressOf(variable))
    }

    pub(super) fn null(&mut self, name: &str, owner: &str) -> Argument {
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
        let is_class = record.kind == RecordKind::Class;
        // Zeros are not a valid class of the standard library.
        let is_standard = |part| self.api.types.record(part).is_some_and(|it| it.name.starts_with("std::"));
        if !is_visible || record.size == 0 || is_class || self.api.types.contains(ty, &is_standard) {
            return None;
        }
        let variable = self.variable(parameter.name, ty);
        let mut fields = Vec::new();
        self.list_fields(ty, "", 0, &mut fields);
        fields.truncate(MOST_FIELDS);

        let (parameters, owner) = (as_parameters(&fields), self.api.types.declare(ty, "", false));
        let mut chosen = vec![None; fields.len()];
        self.pass_callbacks(&parameters, &owner, &mut chosen);
        self.pair_buffers(&parameters, &mut chosen);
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
    fn list_fields(&self, ty: TypeId, prefix: &str, offset: u64, fields: &mut Vec<Field>) {
        let types = self.api.types;
        let record = types.record(ty).filter(|record| record.kind == RecordKind::Struct);
        for member in record.iter().flat_map(|record| &record.members) {
            let (path, offset) = (format!("{prefix}{}", member.name), offset + member.offset);
            if member.is_bit_field || types.is_const(member.ty) {
                continue;
            } else if types.is_scalar(member.ty) {
                fields.push(Field { path, ty: member.ty, offset, size: types.size(member.ty) });
            } else {
                self.list_fields(member.ty, &if member.name.is_empty() { path } else { path + "." }, offset, fields);
            }
        }
    }
}

pub(super) fn as_parameters(fields: &[Field]) -> Vec<Parameter<'_>> {
    fields.iter().map(|field| Parameter { name: &field.path, ty: field.ty }).collect()
}

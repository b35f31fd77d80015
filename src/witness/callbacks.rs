//! Chooses the functions that a client passes, by their types and names.

use super::arguments::ROOMY_BUFFER;
use super::builder::Builder;
use super::names;
use super::prototype::Parameter;
use super::sequence::Doubt;
use crate::finding::{Argument, Callback, Role};
use crate::ir::{SourceType, TypeId};

impl Builder<'_, '_> {
    /// Settles the function pointers among the parameters or fields of `owner`, and the context that goes with them.
    pub(super) fn pass_callbacks(&mut self, parameters: &[Parameter], owner: &str, chosen: &mut [Option<Argument>]) {
        let types = self.api.types;
        let result_of = |ty| match types.bare(types.passed(ty)) {
            SourceType::Function { result, .. } => Some(*result),
            _ => None,
        };
        let returns_pointer = |it: &Parameter| result_of(it.ty).is_some_and(|result| types.pointee(result).is_some());
        // An allocator is left null, for the library's own. What frees must then be the library's own too.
        let has_allocator = parameters.iter().any(returns_pointer);
        let mut has_callback = false;
        for (at, parameter) in parameters.iter().enumerate().filter(|(_, it)| types.is_function_pointer(it.ty)) {
            let typedef = types.innermost_typedef(parameter.ty).or(types.innermost_typedef(types.passed(parameter.ty)));
            let name = format!("{} {}", parameter.name, typedef.unwrap_or_default());
            if chosen[at].is_none() && !(has_allocator && names::destroys(&name)) {
                chosen[at] = self.callback(*parameter, &name, owner).map(Argument::Callback);
                has_callback |= chosen[at].is_some();
            }
        }
        let is_context = |&at: &usize| {
            let Parameter { name, ty } = parameters[at];
            let is_measured =
                parameters.get(at + 1).is_some_and(|next| types.is_integer(next.ty) && names::is_length(next.name));
            chosen[at].is_none() && types.is_untyped_pointer(ty) && names::is_context(name) && !is_measured
        };
        // Of `each(data, visit, user_data)`, only the last is surely not read.
        if let Some(at) = (0..parameters.len()).rfind(is_context).filter(|_| has_callback) {
            chosen[at] = Some(Argument::Bytes(vec![0; ROOMY_BUFFER]));
        }
    }

    /// `name` holds the names of the parameter and of its type. `None` if it would have to make up a pointer or a struct.
    fn callback(&mut self, parameter: Parameter, name: &str, owner: &str) -> Option<Callback> {
        let types = self.api.types;
        let SourceType::Function { result, parameters, is_variadic: false, .. } =
            types.bare(types.passed(parameter.ty))
        else {
            return None;
        };
        let (result_bits, answers) = match types.bare(*result) {
            SourceType::Void => (64, vec![0]),
            SourceType::Bool => (1, vec![1, 0]),
            SourceType::Int { size: size @ ..=8, .. } => (8 * *size as u32, vec![0, 1]),
            SourceType::Enum { size, values, .. } => {
                (8 * *size as u32, values.iter().map(|it| types.bits(it.1, *result)).collect())
            }
            _ => return None,
        };
        parameters.iter().all(|&ty| types.is_scalar(ty)).then_some(())?;
        let is_writable = |ty: TypeId| types.pointee(ty).is_some() && !types.points_to_const(ty);
        let role = self.role(parameters, *result, name, owner);
        let is_filled =
            |at: usize| matches!(role, Role::Reads { buffer, count, .. } if at == buffer || Some(at) == count);

        let is_output = |&(at, &ty): &(usize, &TypeId)| {
            let is_sized_text = types.size(types.passed(ty)) == 1 && !names::reads(name);
            is_writable(ty) && types.is_scalar(types.passed(ty)) && !is_filled(at) && !is_sized_text
        };
        let is_pair = types.is_integer(*result) || result_bits == 1;
        let is_pair = is_pair && parameters.windows(2).any(|it| it[0] == it[1] && types.pointee(it[0]).is_some());
        let is_order = is_pair && result_bits > 1 && (names::compares(name) || names::compares(owner));
        let fault = match () {
            () if parameters.iter().enumerate().any(|it| is_output(&it)) => Some("leaves its outputs unset"),
            () if role == Role::Answers && names::reads(name) => Some("reads nothing"),
            () if is_pair && !is_order && types.points_to_const(parameters[0]) => {
                Some("says the same of any two things")
            }
            () => None,
        };
        self.doubts
            .extend(fault.map(|fault| Doubt::MadeUp(format!("gives `{owner}` a `{}` that {fault}", parameter.name))));

        // That all things are equal is the one constant answer that is an order.
        let allowed = match role {
            Role::Answers if is_order => vec![0],
            Role::Answers => answers,
            Role::Reads { count: Some(_), .. } => answers.into_iter().rev().collect(),
            Role::Reads { .. } | Role::Writes { .. } => vec![0],
        };
        let may_own =
            (0..parameters.len()).filter(|&at| role == Role::Answers && is_writable(parameters[at])).collect();
        Some(Callback { role, value: *allowed.first()?, allowed, result_bits, may_own })
    }

    fn role(&self, parameters: &[TypeId], result: TypeId, name: &str, owner: &str) -> Role {
        let types = self.api.types;
        let is_buffer = |it: &[TypeId]| {
            types.pointee(it[0]).is_some_and(|to| types.size(to) <= 1 && types.record(to).is_none())
                && types.is_integer(it[1])
        };
        let Some(buffer) = parameters.windows(2).position(is_buffer) else { return Role::Answers };
        let (size, rest) = (buffer + 1, &parameters[buffer + 2..]);
        let is_reader = names::reads(name) || !names::writes(name) && (names::reads(owner) || names::parses(owner));
        let is_count = |&ty: &TypeId| types.pointee(ty).is_some_and(|to| types.is_integer(to) && types.size(to) == 8);
        let returns_size = types.is_integer(result) && types.size(result) >= types.size(parameters[size]).min(4);
        // With a second number, as in `fread`, the first is not the whole size.
        match rest.first() {
            Some(&next) if types.is_integer(next) => Role::Answers,
            _ if !is_reader || types.points_to_const(parameters[buffer]) => {
                let is_writer = names::writes(name) && types.bare(result) == types.bare(parameters[size]);
                if is_writer { Role::Writes { size } } else { Role::Answers }
            }
            Some(next) if is_count(next) => Role::Reads { buffer, size, count: Some(size + 1) },
            _ if returns_size && (names::reads(name) || types.size(result) == 8) => {
                Role::Reads { buffer, size, count: None }
            }
            _ => Role::Answers,
        }
    }
}

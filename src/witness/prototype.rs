//! A function as a client sees it.

use super::types::Types;
use crate::finding::Argument;
use crate::ir::{FuncId, Program, SourceType, Type, TypeId};

/// A larger struct is passed in memory.
const TWO_REGISTERS: u64 = 16;

#[derive(Debug, Clone)]
pub(super) struct Prototype<'p> {
    pub(super) id: FuncId,
    pub(super) name: &'p str,
    /// A method's first is `this`.
    pub(super) parameters: Vec<Parameter<'p>>,
    pub(super) result: TypeId,
    /// The machine-level function takes the address for its result before `parameters`.
    pub(super) returns_in_memory: bool,
    pub(super) is_method: bool,
    pub(super) is_variadic: bool,
    /// The machine-level position of each parameter, and then their number.
    positions: Vec<usize>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Parameter<'p> {
    pub(super) name: &'p str,
    pub(super) ty: TypeId,
}

impl<'p> Prototype<'p> {
    /// `None` without debug information, or if it is unclear how a parameter is passed.
    pub(super) fn of(program: &'p Program, id: FuncId) -> Option<Prototype<'p>> {
        let (function, types) = (&program.functions[id], Types(program));
        let SourceType::Function { result, parameters, is_variadic, is_method } =
            &program.types[function.source_type?]
        else {
            return None;
        };
        let (machine, names) = (&function.signature.parameters, &function.body.as_ref()?.parameter_names);
        let returns_in_memory = machine.first().is_some_and(|first| first.is_result);
        let mut positions = vec![usize::from(returns_in_memory)];
        for &ty in parameters {
            let at = positions[positions.len() - 1];
            let (size, is_pointer) = (types.size(ty), machine.get(at)?.ty == Type::Pointer);
            let words = match types.record(ty) {
                None => types.is_scalar(ty).then_some(1)?,
                Some(_) if size > TWO_REGISTERS => 1,
                // This is either its one member, or the address of a class that has a destructor.
                Some(_) if size <= 8 && is_pointer && program.units[function.unit?].is_cpp => return None,
                Some(_) => (size > 0).then_some(size.div_ceil(8) as usize)?,
            };
            positions.push(at + words);
        }
        (positions.last() == Some(&names.len())).then(|| Prototype {
            id,
            name: &function.name,
            parameters: parameters
                .iter()
                .zip(&positions)
                .map(|(&ty, &at)| Parameter { name: &names[at], ty })
                .collect(),
            result: *result,
            returns_in_memory,
            is_method: *is_method,
            is_variadic: *is_variadic,
            positions,
        })
    }

    /// `arguments`, one for each parameter, as the machine-level function takes them after any address for its result.
    /// A struct is given by its address.
    pub(super) fn lower(&self, types: Types, arguments: Vec<Argument>) -> Option<Vec<Argument>> {
        let mut lowered = Vec::new();
        for (parameter, argument) in self.parameters.iter().zip(arguments) {
            match (types.record(parameter.ty).map(|_| types.size(parameter.ty)), argument) {
                (None, Argument::LengthOf(buffer)) => lowered.push(Argument::LengthOf(self.position(buffer))),
                (Some(size @ ..=TWO_REGISTERS), Argument::AddressOf(variable)) => {
                    lowered.extend((0..size).step_by(8).map(|offset| Argument::Word { variable, offset }));
                }
                (None, argument) | (Some(_), argument @ Argument::AddressOf(_)) => lowered.push(argument),
                (Some(_), _) => return None,
            }
        }
        Some(lowered)
    }

    /// The name without its class and namespaces.
    pub(super) fn own_name(&self) -> &'p str {
        last_part(self.name)
    }

    pub(super) fn is_constructor(&self) -> bool {
        let scope = self.name.strip_suffix(self.own_name()).and_then(|scope| scope.strip_suffix("::"));
        let plain = |name: &'p str| name.split('<').next();
        self.is_method && scope.is_some_and(|class| plain(last_part(class)) == plain(self.own_name()))
    }

    pub(super) fn is_destructor(&self) -> bool {
        self.own_name().starts_with('~')
    }

    /// The machine-level position of a parameter.
    pub(super) fn position(&self, parameter: usize) -> usize {
        self.positions[parameter]
    }
}

/// What follows the last `::` outside template arguments.
pub(super) fn last_part(name: &str) -> &str {
    let (mut depth, mut start) = (0, 0);
    for (at, letter) in name.char_indices() {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        if depth == 0 && name[at..].starts_with("::") {
            start = at + 2;
        }
    }
    &name[start..]
}

//! A function as a client sees it.

use super::types::Types;
use crate::ir::{FuncId, Program, SourceType, TypeId};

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
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Parameter<'p> {
    pub(super) name: &'p str,
    pub(super) ty: TypeId,
}

impl<'p> Prototype<'p> {
    /// `None` without debug information, or if a parameter is not a scalar.
    pub(super) fn of(program: &'p Program, id: FuncId) -> Option<Prototype<'p>> {
        let function = &program.functions[id];
        let SourceType::Function { result, parameters, is_variadic, is_method } =
            &program.types[function.source_type?]
        else {
            return None;
        };
        let returns_in_memory = function.signature.parameters.first().is_some_and(|first| first.is_result);
        let names = function.body.as_ref()?.parameter_names.get(usize::from(returns_in_memory)..)?;
        let are_scalars = parameters.iter().all(|&ty| Types(program).is_scalar(ty));
        (are_scalars && names.len() == parameters.len()).then(|| Prototype {
            id,
            name: &function.name,
            parameters: names.iter().zip(parameters).map(|(name, &ty)| Parameter { name, ty }).collect(),
            result: *result,
            returns_in_memory,
            is_method: *is_method,
            is_variadic: *is_variadic,
        })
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
        parameter + usize::from(self.returns_in_memory)
    }
}

/// What follows the last `::` outside template arguments.
fn last_part(name: &str) -> &str {
    let (mut depth, mut start) = (0, 0);
    for (at, letter) in name.char_indices() {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        if depth == 0 && name[at..].starts_with("::") {
            start = at + 2;
        }
    }
    &name[start..]
}

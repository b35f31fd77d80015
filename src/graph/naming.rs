//! Inputs in the words of the source.

use super::dependence::{Access, Part};
use super::{Graph, Input, InputId, Region};
use crate::ir::{Program, Symbol};
use crate::smt::{Node, Term};

impl Graph {
    /// A parameter's name, or an access path such as `list->head->next`.
    pub fn input_name(&self, program: &Program, input: InputId) -> String {
        match self.inputs[input] {
            Input::Parameter(position) => {
                let body = program.functions[self.function].body.as_ref().expect("a graph has a body");
                let name = body.parameter_names.get(position).filter(|name| !name.is_empty());
                name.cloned().unwrap_or_else(|| format!("arg{position}"))
            }
            Input::Cell(cell) if cell.part == Part::Length => format!("strlen({})", self.base_name(program, cell.base)),
            Input::Cell(cell) => self.cell_name(program, &self.base_name(program, cell.base), cell.offset, cell.access),
        }
    }

    /// A pointer that is an input or the address of a global.
    pub(super) fn base_name(&self, program: &Program, base: Term) -> String {
        match self.terms.node(base) {
            _ if let Some(input) = self.input_of(base) => self.input_name(program, input),
            Node::Const(address, _)
                if let Some((Region::Symbol(number), _)) = Region::of(address)
                    && let Some(Symbol::Global(global)) = program.numbers.symbol(number) =>
            {
                format!("&{}", program.globals[global].name)
            }
            _ => "_".to_owned(),
        }
    }

    pub(super) fn cell_name(
        &self,
        program: &Program,
        pointer: &str,
        offset: Term,
        Access { size, field, .. }: Access,
    ) -> String {
        let field = field.map(|field| &program.fields[field].name).filter(|name| !name.is_empty());
        let pointer = if pointer.starts_with('*') { &format!("({pointer})") } else { pointer };
        match (pointer.strip_prefix('&'), field, self.terms.as_const(offset)) {
            (Some(variable), Some(field), _) => format!("{variable}.{field}"),
            (None, Some(field), _) => format!("{pointer}->{field}"),
            (Some(variable), None, Some(0)) => variable.to_owned(),
            (None, None, Some(0)) => format!("*{pointer}"),
            (array, None, Some(offset)) => format!("{}[{}]", array.unwrap_or(pointer), offset as i64 / i64::from(size)),
            (array, None, None) => format!("{}[_]", array.unwrap_or(pointer)),
        }
    }
}

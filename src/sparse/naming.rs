//! Values in the words of the source.

use crate::graph::{Role, Trail};
use crate::ir::{Body, FieldId, Op, Operand, Program, Site};
use crate::library::canonical_name;

/// The innermost site that is the project's own code, which is where a report points.
pub(super) fn own_site(program: &Program, sites: impl Iterator<Item = Site>) -> Option<Site> {
    sites.filter(|site| program.is_subject(site.function)).last()
}

/// What the instruction at `site` works on in this role, as a noun phrase. `sink` leads through it.
pub(super) fn subject(program: &Program, site: Site, role: Role, sink: &Trail) -> String {
    let body = program.functions[site.function].body.as_ref().expect("a site lies in a body");
    let names = Names { program, body, before: site };
    let named = match (&program.inst(site).op, role) {
        (Op::Call(call), Role::Abandoned) => return format!("the result of {}", names.callee(call.callee)),
        (Op::Call(call), Role::Handle(_) | Role::ReleasedObject(_)) if sink.last() == site => {
            call.arguments.first().and_then(|&handle| names.value(handle))
        }
        (Op::Call(call), _) => return format!("an argument of {}", names.callee(call.callee)),
        (Op::Load { address, .. } | Op::Store { address, .. }, Role::Offset { .. }) => names.place(*address, None),
        (Op::Load { address, .. } | Op::Store { address, .. }, _) => names.value(names.base(*address)),
        (Op::Binary { right, .. }, Role::Divisor) => names.value(*right),
        (Op::Index { index, .. }, _) => names.value(*index),
        (Op::Compare { left, right, .. }, _) => match (names.value(*left), names.value(*right)) {
            (Some(left), Some(right)) => return format!("`{left}` or `{right}`"),
            (left, right) => left.or(right),
        },
        _ => None,
    };
    named.map_or_else(|| "a value".to_owned(), |name| format!("`{name}`"))
}

struct Names<'a> {
    program: &'a Program,
    body: &'a Body,
    before: Site,
}

impl Names<'_> {
    fn definition(&self, operand: Operand) -> Option<&Op> {
        let Operand::Reg(reg) = operand else { return None };
        let earlier = self.body.insts[..self.before.inst].iter().rev();
        earlier.map(|inst| &inst.op).find(|op| op.results().contains(&reg))
    }

    fn callee(&self, callee: Operand) -> String {
        // What a virtual call is loaded from has no name.
        self.value(callee)
            .filter(|name| !name.starts_with('*'))
            .map_or_else(|| "a call".to_owned(), |name| format!("`{name}`"))
    }

    /// The pointer that `address` is an offset from.
    fn base(&self, address: Operand) -> Operand {
        match self.definition(address) {
            Some(Op::Offset { base, .. } | Op::Index { base, .. }) => self.base(*base),
            _ => address,
        }
    }

    fn value(&self, value: Operand) -> Option<String> {
        let name = match (value, self.definition(value)) {
            (Operand::Function(function), _) => {
                canonical_name(&self.program.functions[function].short_name()).to_owned()
            }
            (_, Some(Op::Get { local, .. })) => self.body.locals[*local].name.clone(),
            (_, Some(Op::Load { address, field, .. })) => self.place(*address, *field)?,
            (_, Some(Op::Cast { value, .. })) => self.value(*value)?,
            (_, Some(Op::Call(call))) => format!("{}()", self.value(call.callee)?),
            (Operand::Slot(_) | Operand::Global { .. }, _) | (_, Some(Op::Offset { field: Some(_), .. })) => {
                self.place(value, None)?
            }
            _ => return None,
        };
        Some(name).filter(|name| !name.is_empty())
    }

    /// The variable, field or element at `address`.
    fn place(&self, address: Operand, field: Option<FieldId>) -> Option<String> {
        let member = |whole: String, arrow: &str, field: FieldId| match &self.program.fields[field].name[..] {
            "" => whole,
            name => format!("{whole}{arrow}{name}"),
        };
        let variable = |name: &String| {
            Some(name.clone())
                .filter(|name| !name.is_empty())
                .map(|name| field.into_iter().fold(name, |name, field| member(name, ".", field)))
        };
        match (address, self.definition(address)) {
            (Operand::Slot(slot), _) => variable(&self.body.slots[slot].name),
            (Operand::Global { global, .. }, _) => variable(&self.program.globals[global].name),
            (_, Some(&Op::Offset { base, field: Some(field), .. })) => match (base, self.definition(base)) {
                (Operand::Reg(_), Some(Op::Get { .. } | Op::Load { .. } | Op::Call(_))) => {
                    Some(member(self.value(base)?, "->", field))
                }
                _ => Some(member(self.place(base, None)?, ".", field)),
            },
            (_, Some(&Op::Index { base, index, .. })) => {
                Some(format!("{}[{}]", self.value(base)?, self.value(index).as_deref().unwrap_or("...")))
            }
            (_, Some(&Op::Offset { base, .. })) => Some(format!("{}[...]", self.value(base)?)),
            _ => Some(format!("*{}", self.value(address)?)),
        }
    }
}

//! The program as text, for tests and for debugging.

use std::fmt::{self, Display, Formatter};

use super::{Body, FieldId, FuncId, Global, Op, Operand, Program, Symbol, Terminator, Type};

impl Display for Program {
    /// Definitions only.
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.globals.iter().try_for_each(|global| self.write_global(global, out))?;
        let defined = self.functions.indices().filter(|&id| self.functions[id].body.is_some());
        defined.into_iter().try_for_each(|id| write!(out, "\n{}", self.display_function(id)))
    }
}

impl Program {
    pub fn display_function(&self, function: FuncId) -> impl Display {
        FunctionText { program: self, function }
    }

    fn write_global(&self, global: &Global, out: &mut Formatter) -> fmt::Result {
        let Some(contents) = &global.initializer else { return Ok(()) };
        let kind = if global.is_constant { "constant" } else { "global" };
        write!(out, "{kind} @{}: {} = \"{}\"", global.symbol, global.size, contents.bytes.escape_ascii())?;
        for relocation in &contents.relocations {
            let (target, field) =
                (self.symbol_text(relocation.target, relocation.addend), self.field_text(relocation.field));
            write!(out, ", {}: {target}{field}", relocation.offset)?;
        }
        writeln!(out)
    }

    fn symbol_text(&self, symbol: Symbol, offset: i64) -> String {
        let name = match symbol {
            Symbol::Function(function) => &self.functions[function].name,
            Symbol::Global(global) => &self.globals[global].symbol,
        };
        if offset == 0 { format!("@{name}") } else { format!("@{name}{offset:+}") }
    }

    fn field_text(&self, field: Option<FieldId>) -> String {
        match field.map(|field| &self.fields[field]) {
            Some(field) if field.name.is_empty() => format!(" ({}.{})", field.record, field.offset),
            Some(field) => format!(" ({}.{})", field.record, field.name),
            None => String::new(),
        }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Type::Int(bits) => write!(out, "i{bits}"),
            Type::Float(bits) => write!(out, "f{bits}"),
            Type::Pointer => write!(out, "ptr"),
        }
    }
}

struct FunctionText<'p> {
    program: &'p Program,
    function: FuncId,
}

impl Display for FunctionText<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let function = &self.program.functions[self.function];
        let Some(body) = &function.body else { return writeln!(out, "declare @{}", function.name) };
        let parameters = body.parameter_names.iter().zip(body.regs.iter_enumerated());
        let parameters =
            list(parameters, |(name, (reg, ty))| format!("r{}: {ty} {name}", reg.index()).trim_end().to_owned());
        writeln!(out, "function @{}({parameters})", function.name)?;
        for (id, slot) in body.slots.iter_enumerated() {
            writeln!(out, "  slot &{}: {}", variable(&slot.name, id.index()), slot.size)?;
        }
        for block in body.blocks.indices() {
            writeln!(out, "b{}:", block.index())?;
            for (_, inst) in body.block_insts(block) {
                let results = list(inst.op.results(), |reg| format!("r{}: {}", reg.index(), body.regs[reg]));
                let text =
                    format!("{results}{}{}", if results.is_empty() { "" } else { " = " }, self.op(body, &inst.op));
                writeln!(out, "  {text:<60} ; {}:{}", inst.loc.line, inst.loc.column)?;
            }
        }
        Ok(())
    }
}

impl FunctionText<'_> {
    fn op(&self, body: &Body, op: &Op) -> String {
        let mut operands = Vec::new();
        op.for_each_operand(|&operand| operands.push(self.operand(body, operand)));
        let all = operands.join(", ");
        let local = |id: &super::LocalId| variable(&body.locals[*id].name, id.index());
        let named = |name: &dyn fmt::Debug| format!("{} {all}", format!("{name:?}").to_lowercase());
        let global = |global| self.program.symbol_text(Symbol::Global(global), 0);
        match op {
            Op::Get { local: id, .. } => format!("get {}", local(id)),
            Op::Set { local: id, .. } => format!("set {}, {all}", local(id)),
            Op::Unset { local: id } => format!("unset {}", local(id)),
            Op::SlotBegin { slot } => format!("begin {}", self.operand(body, Operand::Slot(*slot))),
            Op::SlotEnd { slot } => format!("end {}", self.operand(body, Operand::Slot(*slot))),
            Op::Alloca { .. } => format!("alloca {all}"),
            Op::Load { field, .. } => format!("load {all}{}", self.program.field_text(*field)),
            Op::Store { field, .. } => format!("store {all}{}", self.program.field_text(*field)),
            Op::Offset { bytes, field, .. } => format!("offset {all}, {bytes}{}", self.program.field_text(*field)),
            Op::Index { stride, length: None, .. } => format!("index {all} * {stride}"),
            Op::Index { stride, length: Some(length), .. } => format!("index {all} * {stride} of {length}"),
            Op::Wide { low, high, .. } => format!("wide {high:#x}{low:016x}"),
            Op::Binary { op, .. } => named(op),
            Op::Compare { op, .. } => named(op),
            Op::Float { op, .. } => format!("f{}", named(op)),
            Op::FloatCompare { op, .. } => {
                let outcomes = [(op.less, '<'), (op.equal, '='), (op.greater, '>'), (op.unordered, '?')];
                format!(
                    "fcmp {} {all}",
                    outcomes.iter().filter(|outcome| outcome.0).map(|outcome| outcome.1).collect::<String>()
                )
            }
            Op::Cast { op, .. } => named(op),
            Op::Select { .. } => format!("select {all}"),
            Op::Call(call) => {
                let unwind = call.unwind.map(|pad| format!(" unwind b{}", pad.index())).unwrap_or_default();
                format!("call {}({}){unwind}", operands[0], operands[1..].join(", "))
            }
            Op::VaStart { .. } => format!("va_start {all}"),
            Op::LandingPad { catches, .. } => {
                format!("landing_pad [{}]", list(catches, |catch| catch.map_or("...".into(), global)))
            }
            Op::TypeSelector { type_info, .. } => format!("selector {}", global(*type_info)),
            Op::Unsupported { what, .. } => format!("unsupported {}({all})", what.name()),
            Op::End(Terminator::Jump(target)) => format!("jump b{}", target.index()),
            Op::End(Terminator::Branch { then, otherwise, .. }) => {
                format!("branch {all}, b{}, b{}", then.index(), otherwise.index())
            }
            Op::End(Terminator::Switch { cases, default, .. }) => {
                format!(
                    "switch {all} [{}] b{}",
                    list(cases, |(label, target)| format!("{label}: b{}", target.index())),
                    default.index()
                )
            }
            Op::End(Terminator::Return(_)) => format!("return {all}"),
            Op::End(Terminator::Resume { .. }) => format!("resume {all}"),
            Op::End(Terminator::Unreachable) => "unreachable".to_owned(),
        }
    }

    fn operand(&self, body: &Body, operand: Operand) -> String {
        match operand {
            Operand::Reg(reg) => format!("r{}", reg.index()),
            Operand::Const { ty: Type::Pointer, bits: 0 } => "null".to_owned(),
            Operand::Const { ty: Type::Int(_), bits } => bits.to_string(),
            Operand::Const { bits, .. } => format!("{bits:#x}"),
            Operand::Undefined(_) => "undefined".to_owned(),
            Operand::Slot(slot) => format!("&{}", variable(&body.slots[slot].name, slot.index())),
            Operand::Global { global, offset } => self.program.symbol_text(Symbol::Global(global), offset),
            Operand::Function(function) => self.program.symbol_text(Symbol::Function(function), 0),
        }
    }
}

/// Names repeat across scopes, so the number is always there.
fn variable(name: &str, index: usize) -> String {
    format!("{name}.{index}")
}

fn list<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}

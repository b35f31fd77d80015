//! KLEE's intrinsics, through which a program declares its own inputs.

use crate::exec::input::Source;
use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::memory::Storage;
use crate::exec::outcome::End;
use crate::exec::value::Value;
use crate::ir::CompareOp;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "klee_make_symbolic" => |m, a| make_symbolic(m, a[0], a[1], a[2]).map(|()| Value::ZERO),
        "klee_int" => |m, a| symbolic_int(m, a[0], 0),
        "klee_range" => range,
        "klee_assume" => |m, a| {
            let holds = m.decide_that(a[0], CompareOp::Ne, Value::ZERO, 64);
            if holds { Ok(Value::ZERO) } else { Err(m.crash()) }
        },
        "klee_silent_exit" => |m, a| Err(m.end(End::Exited(a[0].bits as u8))),
        "klee_abort" | "klee_report_error" => |m, _| Err(m.crash()),
        _ => return None,
    })
}

fn make_symbolic(m: &mut Machine, address: Value, size: Value, name: Value) -> Step<()> {
    let name = if name.bits == 0 { b"unnamed".to_vec() } else { m.fixed_text(name)? };
    let source = m.source(Source::SymbolicObject(m.process.given_objects.len()));
    m.set_bytes(address, Value::ZERO, size)?;
    let mut contents = m.input.bytes(source).to_vec();
    contents.resize(size.bits as usize, 0);
    m.input.set_bytes(source, &contents);
    m.process.given_objects.push((String::from_utf8_lossy(&name).into_owned(), source));
    let bytes = m.input_bytes(source);
    m.write_bytes(address, &bytes, size)
}

/// An `int` that is `first` until the search varies it.
fn symbolic_int(m: &mut Machine, name: Value, first: u32) -> Step {
    let source = m.source(Source::SymbolicObject(m.process.given_objects.len()));
    if !m.input.has_bytes(source) {
        m.input.set_bytes(source, &first.to_le_bytes());
    }
    let variable = Value::of(m.memory.allocate(4, Storage::Static));
    make_symbolic(m, variable, Value::of(4), name)?;
    m.load(variable, 4)
}

fn range(m: &mut Machine, a: &Arguments) -> Step {
    let (start, end) = (m.fix(a[0]) as u32, m.fix(a[1]) as u32);
    if start.wrapping_add(1) == end {
        return Ok(a[0]);
    }
    let value = symbolic_int(m, a[2], start)?;
    let is_within = m.decide_that(a[0], CompareOp::SLe, value, 32) && m.decide_that(value, CompareOp::SLt, a[1], 32);
    if is_within { Ok(value) } else { Err(m.crash()) }
}

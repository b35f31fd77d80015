//! Environment variables, and the objects of `klee_make_symbolic`.

use crate::exec::input::{Source, Unknown};
use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::memory::Storage;
use crate::exec::value::Value;
use crate::ir::CompareOp;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "getenv" | "secure_getenv" => |m, a| m.fixed_text(a[0]).and_then(|name| variable(m, name)),
        "setenv" => |m, a| {
            let name = m.fixed_text(a[0])?;
            if m.fix(a[2]) != 0 || variable(m, name.clone())?.bits == 0 {
                let text = m.text(a[1]).and_then(|text| m.static_text(&text))?;
                m.process.variables.insert(name, text.bits);
            }
            Ok(Value::ZERO)
        },
        "unsetenv" => |m, a| {
            let name = m.fixed_text(a[0])?;
            m.process.variables.insert(name, 0);
            Ok(Value::ZERO)
        },
        "klee_make_symbolic" => make_symbolic,
        "klee_assume" => {
            |m, a| if m.decide_that(a[0], CompareOp::Ne, Value::ZERO, 64) { Ok(a[0]) } else { Err(m.crash()) }
        }
        _ => return None,
    })
}

impl Machine<'_> {
    /// The search invents only the variables that the program asks for by name, so a list of them all is a guess.
    pub(in crate::exec) fn empty_environment(&mut self) -> Step {
        let list = self.memory.allocate(8, Storage::Unguarded);
        self.set_field(list, 0, self.opaque(0), 8).map(|()| Value::of(list))
    }
}

fn variable(m: &mut Machine, name: Vec<u8>) -> Step {
    if let Some(&text) = m.process.variables.get(&name) {
        return Ok(Value::of(text));
    }
    let is_portable = !name.is_empty() && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let spelled = String::from_utf8_lossy(&name).into_owned();
    let source = m.source(Source::Variable(spelled.clone()));
    let is_set = if is_portable { m.unknown(Unknown::Number { source, width: 1 }) } else { m.opaque(0) };
    let mut text = Value::ZERO;
    if m.decide(is_set) {
        text = m.invoker_text(source)?;
        m.process.given_variables.push((spelled, source));
    }
    m.process.variables.insert(name, text.bits);
    Ok(text)
}

fn make_symbolic(m: &mut Machine, a: &Arguments) -> Step {
    let name = String::from_utf8_lossy(&m.fixed_text(a[2])?).into_owned();
    let source = m.source(Source::SymbolicObject(m.process.given_objects.len()));
    m.set_bytes(a[0], Value::ZERO, a[1])?;
    let mut contents = m.input.bytes(source).to_vec();
    contents.resize(a[1].bits as usize, 0);
    m.input.set_bytes(source, &contents);
    m.process.given_objects.push((name, source));
    let bytes = m.input_bytes(source);
    m.write_bytes(a[0], &bytes, a[1]).map(|()| Value::ZERO)
}

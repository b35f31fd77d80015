//! Environment variables.

use crate::exec::input::{Source, Unknown};
use crate::exec::machine::{Builtin, Machine, Step};
use crate::exec::memory::Storage;
use crate::exec::value::Value;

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

//! `std::exception` and its descendants. Each is a vtable pointer and, if it has a message, a pointer to that.

use super::types::Class;
use crate::exec::machine::{Arguments, Builtin, Halt, Machine, Step, Text};
use crate::exec::memory::{Storage, global_address};
use crate::exec::value::Value;
use crate::library::Family;

/// Mangled names, each with the position of its base.
pub(super) const STANDARD_CLASSES: [(&str, Option<usize>); 15] = [
    ("St9exception", None),
    ("St11logic_error", Some(0)),
    ("St13runtime_error", Some(0)),
    ("St9bad_alloc", Some(0)),
    ("St8bad_cast", Some(0)),
    ("St10bad_typeid", Some(0)),
    ("St17bad_function_call", Some(0)),
    ("St20bad_array_new_length", Some(3)),
    ("St16invalid_argument", Some(1)),
    ("St12domain_error", Some(1)),
    ("St12length_error", Some(1)),
    ("St12out_of_range", Some(1)),
    ("St11range_error", Some(2)),
    ("St14overflow_error", Some(2)),
    ("St15underflow_error", Some(2)),
];

/// The virtual methods, in the order of the vtable: two destructors, and `what`.
const METHODS: [Builtin; 3] = [|_, a| Ok(a[0]), |m, a| m.free(a[0], Family::New).map(|()| Value::ZERO), what];
/// The address of the first. The program need not declare them, so they have addresses of their own.
const FIRST_METHOD: u64 = 1 << 27;
const VTABLE_SIZE: u64 = 40;

pub(in crate::exec) fn virtual_method(address: u64) -> Option<Builtin> {
    METHODS.get(address.wrapping_sub(FIRST_METHOD) as usize).copied()
}

pub(super) fn builtin(symbol: &str) -> Option<Builtin> {
    if thrown_by(symbol).is_some() {
        return Some(|m, a| Err(m.throw_for(a.symbol)));
    }
    Some(match member(symbol)?.1 {
        "D1Ev" | "D2Ev" => METHODS[0],
        "D0Ev" => METHODS[1],
        "4whatEv" => what,
        "C1EPKc" | "C2EPKc" => |m, a| m.text(a[1]).and_then(|message| construct(m, a, &message)),
        // A string's characters, and another exception's message, are behind a pointer.
        rest if rest.contains("basic_string") => |m, a| construct_from(m, a, 0),
        rest if rest.starts_with('C') || rest.starts_with("aS") => |m, a| construct_from(m, a, 8),
        _ => return None,
    })
}

/// The class that `symbol` is a member of, and the rest of the symbol.
fn member(symbol: &str) -> Option<(usize, &str)> {
    let name = symbol.strip_prefix("_ZNK").or_else(|| symbol.strip_prefix("_ZN"))?;
    STANDARD_CLASSES.iter().enumerate().find_map(|(index, class)| Some((index, name.strip_prefix(class.0)?)))
}

/// The class that a helper such as `std::__throw_length_error` throws.
fn thrown_by(symbol: &str) -> Option<usize> {
    let name = symbol.split_once("__throw_").map(|it| it.1).or_else(|| symbol.strip_prefix("__cxa_"))?;
    let name = name.strip_prefix("throw_").unwrap_or(name);
    let plain = |class: &'static str| class[2..].trim_start_matches(|c: char| c.is_ascii_digit());
    STANDARD_CLASSES.iter().position(|class| name.starts_with(plain(class.0)))
}

fn construct_from(m: &mut Machine, a: &Arguments, offset: u64) -> Step {
    let characters = m.field(a[1].bits, offset, 8)?;
    m.text(characters).and_then(|message| construct(m, a, &message))
}

fn construct(m: &mut Machine, a: &Arguments, message: &Text) -> Step {
    let (class, _) = member(a.symbol).expect("it was found by this name");
    m.construct_exception(a[0].bits, class, message).map(|()| a[0])
}

fn what(m: &mut Machine, a: &Arguments) -> Step {
    let message = if m.try_byte(a[0].bits + 15).is_some() { m.field(a[0].bits, 8, 8)? } else { Value::ZERO };
    let is_message = m.memory.object(message.bits).is_some_and(|object| object.storage == Storage::Unguarded);
    if is_message { Ok(message) } else { m.static_text(&m.opaque_text(b"std::exception")) }
}

impl Machine<'_> {
    /// Inline constructors point at these.
    pub(super) fn fill_exception_vtables(&mut self) -> Step<()> {
        for (symbol, &global) in self.image.foreign_globals.range("_ZTVSt".."_ZTVSu") {
            if let Some(class) = STANDARD_CLASSES.iter().position(|class| class.0 == &symbol[4..]) {
                self.fill_vtable(global_address(global), class)?;
            }
        }
        Ok(())
    }

    fn fill_vtable(&mut self, vtable: u64, class: usize) -> Step<()> {
        let type_info = self.image.foreign_globals.get(&*format!("_ZTI{}", STANDARD_CLASSES[class].0));
        let entries = [0, type_info.map_or(0, |&global| global_address(global))].into_iter().chain(FIRST_METHOD..);
        (0..VTABLE_SIZE)
            .step_by(8)
            .zip(entries)
            .try_for_each(|(at, entry)| self.set_field(vtable, at, Value::of(entry), 8))
    }

    fn construct_exception(&mut self, object: u64, class: usize, message: &Text) -> Step<()> {
        let (vtable, message) = (self.memory.allocate(VTABLE_SIZE, Storage::Static), self.static_text(message)?);
        self.fill_vtable(vtable, class)?;
        self.set_field(object, 0, Value::of(vtable + 16), 8)?;
        self.set_field(object, 8, message, 8)
    }

    /// Throws what the library function `symbol` does.
    pub(in crate::exec) fn throw_for(&mut self, symbol: &str) -> Halt {
        let (object, class) = (self.memory.allocate(16, Storage::Static), thrown_by(symbol).unwrap_or(0));
        let message = self.opaque_text(b"?");
        let built = self.construct_exception(object, class, &message);
        built.err().unwrap_or_else(|| self.throw_new(object, Class::Standard(class), Value::ZERO))
    }
}

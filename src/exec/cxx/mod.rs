//! The C++ runtime, and the parts of libstdc++ that have no bodies in its headers.

mod arguments;
mod containers;
mod exceptions;
mod istream;
mod ostream;
mod standard_exceptions;
mod streams;
mod string;
mod types;

use std::collections::BTreeMap;

pub(super) use self::standard_exceptions::virtual_method;
use super::machine::{Arguments, Builtin, Machine, Step};
use super::outcome::Stop;
use super::value::Value;
use crate::library::Family;

/// The runtime's state in one run.
#[derive(Default)]
pub(super) struct Runtime {
    /// By the address of the thrown object.
    exceptions: BTreeMap<u64, exceptions::Exception>,
    in_flight: u64,
    /// Those being handled, innermost last.
    caught: Vec<u64>,
    /// By address.
    streams: BTreeMap<u64, streams::Stream>,
}

/// The model of the function with this mangled name.
pub(super) fn builtin(symbol: &str) -> Option<Builtin> {
    let families = [
        basics,
        containers::builtin,
        exceptions::builtin,
        istream::builtin,
        ostream::builtin,
        standard_exceptions::builtin,
        streams::builtin,
        types::builtin,
    ];
    families.iter().find_map(|family| family(symbol))
}

fn basics(symbol: &str) -> Option<Builtin> {
    Some(match symbol {
        _ if symbol.starts_with("_Znwm") => |m, a| new(m, a, Family::New),
        _ if symbol.starts_with("_Znam") => |m, a| new(m, a, Family::NewArray),
        _ if symbol.starts_with("_ZdlPv") => |m, a| m.free(a[0], Family::New).map(|()| Value::ZERO),
        _ if symbol.starts_with("_ZdaPv") => |m, a| m.free(a[0], Family::NewArray).map(|()| Value::ZERO),
        "__cxa_guard_acquire" => |m, a| Ok(Value::of((m.load(a[0], 1)?.bits == 0).into())),
        "__cxa_guard_release" => |m, a| m.store(a[0], Value::of(1), 1).map(|()| Value::ZERO),
        "_ZNSt8ios_base15sync_with_stdioEb" => |_, _| Ok(Value::of(1)),
        "__cxa_guard_abort" | "_ZNSt8ios_base4InitC1Ev" | "_ZNSt8ios_base4InitD1Ev" => |_, _| Ok(Value::ZERO),
        "__cxa_pure_virtual" | "__cxa_deleted_virtual" | "_ZSt9terminatev" => |m, _| Err(m.crash()),
        _ => return None,
    })
}

fn new(m: &mut Machine, a: &Arguments, family: Family) -> Step {
    if m.has_landing_pad() {
        m.approximate(Stop::Unsupported("a path on which `new` throws"));
    }
    m.allocate(a[0], family)
}

impl Machine<'_> {
    pub(super) fn start_runtime(&mut self) -> Step<()> {
        self.fill_exception_vtables()?;
        self.construct_standard_streams()
    }
}

//! Making, testing and ending `iostream`s. Each is a C stream underneath, and none is exact.

use super::string::{construct_string, string_contents};
use crate::exec::libc::Mode;
use crate::exec::machine::{Arguments, Builtin, Machine, Step, Text};
use crate::exec::memory::{Storage, global_address};
use crate::exec::outcome::Stop;
use crate::exec::value::Value;

#[derive(Clone, Copy)]
pub(super) struct Stream {
    /// The address of its `std::ios_base`, whose fields inline code reads and writes.
    pub base: u64,
    /// Its `FILE`, or null while it is closed.
    pub file: Value,
    /// What `gcount` gives.
    pub last_count: Value,
}

/// The fields of `std::ios_base`.
pub(super) const PRECISION: u64 = 8;
pub(super) const WIDTH: u64 = 16;
pub(super) const FLAGS: u64 = 24;
const STATE: u64 = 32;

pub(super) const BAD: u64 = 1;
pub(super) const AT_END: u64 = 2;
pub(super) const FAILED: u64 = 4;

/// Where the `std::ios_base` is put in every stream, past both vtable pointers that one can have.
const BASE: u64 = 32;

pub(super) fn builtin(symbol: &str) -> Option<Builtin> {
    let (class, member) = symbol.split_once("IcSt11char_traitsIcE")?;
    let member = member.strip_prefix("SaIcEE").or_else(|| member.strip_prefix('E'))?;
    let is_string_stream = class.ends_with("stringstream");
    if class.ends_with("basic_ios") {
        return Some(match member {
            "cvbEv" => |m, a| Ok(Value::of((state(m, a)? & (BAD | FAILED) == 0).into())),
            "ntEv" | "4failEv" => |m, a| Ok(Value::of((state(m, a)? & (BAD | FAILED) != 0).into())),
            "4goodEv" => |m, a| Ok(Value::of((state(m, a)? == 0).into())),
            "3eofEv" => |m, a| Ok(Value::of((state(m, a)? & AT_END != 0).into())),
            "5widenEc" => |_, a| Ok(a[1]),
            "3badEv" => |m, a| Ok(Value::of(state(m, a)? & BAD)),
            "5clearESt12_Ios_Iostate" => |m, a| m.set_field(a[0].bits, STATE, a[1], 4).map(|()| a[0]),
            _ => return None,
        });
    }
    if !is_string_stream && !class.ends_with("fstream") {
        return None;
    }
    Some(match member {
        "D1Ev" | "5closeEv" => close,
        "3strEv" if is_string_stream => |m, a| {
            let file = m.iostream(a[1], a)?.file;
            let text = Text::of(m.written_to(file)?);
            construct_string(m, a[0].bits, &text).map(|()| a[0])
        },
        _ if is_string_stream && member.starts_with("C1") => |m, a| {
            m.construct_stream(a[0].bits, Value::ZERO)?;
            set_text(m, a)
        },
        _ if is_string_stream && member.starts_with("3strERK") => set_text,
        "C1Ev" => |m, a| m.construct_stream(a[0].bits, Value::ZERO).map(|()| a[0]),
        "7is_openEv" => |m, a| Ok(Value::of((m.iostream(a[0], a)?.file.bits != 0).into())),
        _ if member.starts_with("C1E") && member.ends_with("Openmode") => |m, a| {
            m.construct_stream(a[0].bits, Value::ZERO)?;
            open(m, a)
        },
        _ if member.starts_with("4openE") => open,
        _ => return None,
    })
}

impl Machine<'_> {
    pub(super) fn construct_standard_streams(&mut self) -> Step<()> {
        for (symbol, descriptor) in [("_ZSt3cin", 0), ("_ZSt4cout", 1), ("_ZSt4cerr", 2), ("_ZSt4clog", 2)] {
            if let Some(&global) = self.image.foreign_globals.get(symbol) {
                self.construct_stream(global_address(global), self.process.standard_stream(descriptor))?;
            }
        }
        Ok(())
    }

    pub(super) fn construct_stream(&mut self, object: u64, file: Value) -> Step<()> {
        /// Where a vtable holds the distance to the virtual base.
        const BEFORE: u64 = 24;
        const DECIMAL_SKIPPING_SPACE: u64 = 0x1002;
        let base = object + BASE;
        self.set_bytes(Value::of(object), Value::ZERO, Value::of(BASE + STATE + 8))?;
        for part in [object, object + 16] {
            let vtable = self.memory.allocate_zeroed(2 * BEFORE, Storage::Unguarded);
            self.set_field(vtable, 0, Value::of(base - part), 8)?;
            self.set_field(part, 0, Value::of(vtable + BEFORE), 8)?;
        }
        self.runtime.streams.insert(object, Stream { base, file, last_count: Value::ZERO });
        self.set_field(base, PRECISION, Value::of(6), 8)?;
        self.set_field(base, FLAGS, Value::of(DECIMAL_SKIPPING_SPACE), 4)
    }

    /// The stream that `address` points into, for the call `a`.
    pub(super) fn iostream(&mut self, address: Value, a: &Arguments) -> Step<&mut Stream> {
        self.approximate_call("std::iostream");
        self.check_readable(address, Value::of(1))?;
        let start = self.runtime.streams.range(address.bits.saturating_sub(BASE)..=address.bits).next_back();
        let Some((&start, _)) = start else { return Err(self.stop(Stop::Unmodelled(a.symbol.to_owned()))) };
        Ok(self.runtime.streams.get_mut(&start).expect("it was just found"))
    }

    pub(super) fn stream_state(&mut self, stream: Stream) -> Step<u64> {
        Ok(self.field(stream.base, STATE, 4)?.bits)
    }

    pub(super) fn add_stream_state(&mut self, stream: Stream, bits: u64) -> Step<()> {
        let state = self.stream_state(stream)?;
        self.set_field(stream.base, STATE, Value::of(state | bits), 4)
    }
}

fn state(m: &mut Machine, a: &Arguments) -> Step<u64> {
    Ok(m.field(a[0].bits, STATE, 4)?.bits)
}

fn takes_string(a: &Arguments) -> bool {
    a.symbol.contains("12basic_string")
}

fn set_text(m: &mut Machine, a: &Arguments) -> Step {
    let text = if takes_string(a) { string_contents(m, a[1].bits)? } else { Text::literal(b"") };
    let file = m.open_text_stream(text.bytes);
    m.iostream(a[0], a)?.file = file;
    Ok(a[0])
}

fn open(m: &mut Machine, a: &Arguments) -> Step {
    let path = if takes_string(a) { m.field(a[1].bits, 0, 8)? } else { a[1] };
    let has = |flag| a[2].bits & flag != 0;
    let (appends, reads, writes) =
        (has(1), has(8) || a.symbol.contains("ifstream"), has(16) || a.symbol.contains("ofstream"));
    let truncates = has(32) || !reads && !appends;
    let descriptor = m.open_path(
        path,
        Mode { reads, writes, creates: truncates || appends, truncates, appends, is_exclusive: false },
    )?;
    let file = if descriptor.bits == u64::MAX { Value::ZERO } else { m.library_stream(descriptor.bits as u32) };
    let stream = m.iostream(a[0], a)?;
    stream.file = file;
    let base = stream.base;
    m.set_field(base, STATE, Value::of(if file.bits == 0 { FAILED } else { 0 }), 4).map(|()| a[0])
}

fn close(m: &mut Machine, a: &Arguments) -> Step {
    let file = std::mem::replace(&mut m.iostream(a[0], a)?.file, Value::ZERO);
    if file.bits == 0 { Ok(a[0]) } else { m.close_stream(file) }
}

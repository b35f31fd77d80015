//! What a program asks about its machine when it starts. The answers are those of some sandbox, so none is exact.

use super::errno::{ENOENT, ENOTTY};
use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::value::Value;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "sysconf" | "__sysconf" => |m, a| guess(m, a, configuration(a[0].bits)),
        "pathconf" | "fpathconf" => |m, a| guess(m, a, 4096),
        "getdtablesize" => |m, a| guess(m, a, 1024),
        "get_nprocs" | "__ctype_get_mb_cur_max" | "getppid" => |m, a| guess(m, a, 1),
        "getrlimit" | "getrlimit64" => |m, a| fill(m, a, a[1], [8 << 20, u64::MAX]),
        "clock_getres" => |m, a| fill(m, a, a[1], [0, 1]),
        "nl_langinfo" => {
            |m, a| m.static_text(&m.opaque_text(if a[0].bits == CODESET { b"ANSI_X3.4-1968" } else { b"" }))
        }
        "tcgetattr" | "tcsetattr" | "tcgetpgrp" | "ioctl" => |m, a| {
            m.approximate_call(a.symbol);
            m.fail(ENOTTY, Value::MINUS_ONE)
        },
        // A regular file is always ready.
        "select" | "pselect" => |m, a| guess(m, a, (a[1].bits | a[2].bits != 0).into()),
        "poll" | "ppoll" => poll,
        "realpath" | "__realpath_chk" => real_path,
        _ => return None,
    })
}

const CODESET: u64 = 14;

/// A limit is seldom zero, and 4096 is also the size of a page.
fn configuration(name: u64) -> u64 {
    const CLOCK_TICKS: u64 = 2;
    const PROCESSORS: [u64; 2] = [83, 84];
    const PHYSICAL_PAGES: [u64; 2] = [85, 86];
    match name {
        CLOCK_TICKS => 100,
        _ if PROCESSORS.contains(&name) => 1,
        _ if PHYSICAL_PAGES.contains(&name) => 1 << 20,
        _ => 4096,
    }
}

pub(super) fn guess(m: &mut Machine, a: &Arguments, result: u64) -> Step {
    m.approximate_call(a.symbol);
    Ok(Value::of(result))
}

fn fill(m: &mut Machine, a: &Arguments, record: Value, words: [u64; 2]) -> Step {
    for (offset, word) in (0..).step_by(8).zip(words).filter(|_| record.bits != 0) {
        m.set_field(record.bits, offset, Value::of(word), 8)?;
    }
    guess(m, a, 0)
}

fn poll(m: &mut Machine, a: &Arguments) -> Step {
    for entry in (0..a[1].bits).map(|index| a[0].bits + 8 * index) {
        let events = m.field(entry, 4, 2)?;
        m.set_field(entry, 6, events, 2)?;
    }
    guess(m, a, a[1].bits)
}

/// The path stays relative, since only such a path can be opened.
fn real_path(m: &mut Machine, a: &Arguments) -> Step {
    m.approximate_call(a.symbol);
    if m.size_at(a[0])?.is_none() {
        return m.fail(ENOENT, Value::ZERO);
    }
    let path = m.text(a[0])?;
    if a[1].bits == 0 { m.duplicate(&path) } else { m.write_text(a[1], &path).map(|()| a[1]) }
}

//! Time, chance and locales. What could differ between two real runs is opaque.

use crate::exec::machine::{Arguments, Builtin, Machine, Step, Text};
use crate::exec::memory::Storage;
use crate::exec::path::mix;
use crate::exec::value::Value;

const NOW: u64 = 1_600_000_000;
const DATE: &[u8] = b"Sun Sep 13 12:26:40 2020\n";

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "time" => |m, a| m.store_optional(a[0], m.opaque(NOW), 8).map(|()| m.opaque(NOW)),
        "gettimeofday" => |m, a| tell_time(m, a[0]),
        "clock_gettime" => |m, a| tell_time(m, a[1]),
        "clock" | "getpid" | "getuid" | "geteuid" | "getgid" | "getegid" => |m, _| Ok(m.opaque(1000)),
        "localtime" | "gmtime" => |m, a| {
            let record = Value::of(m.memory.allocate(CALENDAR_SIZE, Storage::Unguarded));
            break_down(m, a[0], record)
        },
        "localtime_r" | "gmtime_r" => |m, a| break_down(m, a[0], a[1]),
        "ctime" | "asctime" => |m, a| m.load(a[0], 8).and_then(|_| fixed_answer(m, DATE)),
        "strftime" => |m, a| {
            let (format, _) = (m.text(a[2])?, m.load(a[3], 4)?);
            let text = m.opaque_text(&DATE[..format.bytes.len().min(DATE.len() - 1)]);
            m.write_truncated(a[0], &text, a[1])
                .map(|()| m.opaque(if text.length.bits < a[1].bits { text.length.bits } else { 0 }))
        },
        "gethostname" => |m, a| m.write_truncated(a[0], &m.opaque_text(b"localhost"), a[1]).map(|()| m.opaque(0)),
        "getcwd" => |m, a| {
            let path = m.opaque_text(b"/work");
            if a[0].bits == 0 { m.duplicate(&path) } else { m.write_truncated(a[0], &path, a[1]).map(|()| a[0]) }
        },
        "rand" | "random" | "lrand48" => |m, _| {
            m.process.random_state = mix((m.process.random_state, "next"));
            Ok(m.opaque(m.process.random_state >> 33))
        },
        "strerror" => |m, _| fixed_answer(m, b"Unknown error"),
        "setlocale" => |m, _| fixed_answer(m, b"C"),
        "gettext" => |_, a| Ok(a[0]),
        "dgettext" | "dcgettext" => |_, a| Ok(a[1]),
        "ngettext" => |m, a| Ok(if m.fix(a[2]) == 1 { a[0] } else { a[1] }),
        "dngettext" | "dcngettext" => |m, a| Ok(if m.fix(a[3]) == 1 { a[1] } else { a[2] }),
        "mktime" | "timegm" => |m, a| m.load(a[0], 4).map(|_| m.opaque(NOW)),
        "localeconv" => locale_conventions,
        "getpagesize" => |_, _| Ok(Value::of(4096)),
        "srand" | "srandom" | "srand48" | "sleep" | "usleep" | "nanosleep" | "tzset" | "openlog" | "closelog" => {
            succeed
        }
        // A command is watched, never run.
        "system" => {
            |m, a| if a[0].bits == 0 { Ok(m.opaque(1)) } else { m.printed_text(a[0], u64::MAX).map(|_| m.opaque(0)) }
        }
        _ => return None,
    })
}

const CALENDAR_SIZE: u64 = 56;

fn succeed(_: &mut Machine, _: &Arguments) -> Step {
    Ok(Value::ZERO)
}

fn tell_time(m: &mut Machine, record: Value) -> Step {
    m.set_bytes(record, m.opaque(0), Value::of(16))?;
    m.store(record, m.opaque(NOW), 8).map(|()| Value::ZERO)
}

/// Fills in a `struct tm` with some day.
fn break_down(m: &mut Machine, time: Value, record: Value) -> Step {
    let (day_of_month, year) = ((12, 13), (20, 120));
    m.load(time, 8)?;
    m.set_bytes(record, m.opaque(0), Value::of(CALENDAR_SIZE))?;
    [day_of_month, year].into_iter().try_for_each(|(at, bits)| m.set_field(record.bits, at, m.opaque(bits), 4))?;
    Ok(record)
}

fn fixed_answer(m: &mut Machine, text: &[u8]) -> Step {
    m.static_text(&m.opaque_text(text))
}

/// A `struct lconv`: the decimal point, then nine empty strings.
fn locale_conventions(m: &mut Machine, _: &Arguments) -> Step {
    let (record, point) = (m.memory.allocate_zeroed(96, Storage::Unguarded), m.static_text(&Text::literal(b"."))?);
    m.set_field(record, 0, point, 8)?;
    (1..10).try_for_each(|index| m.set_field(record, 8 * index, Value::of(point.bits + 1), 8))?;
    Ok(Value::of(record))
}

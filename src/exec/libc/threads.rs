//! Threads, on one processor: a lock is always free, and a new thread runs when it is joined.

use super::host::guess;
use crate::exec::machine::{Builtin, Machine};
use crate::exec::memory::{Storage, address_of, locate};
use crate::exec::value::Value;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name.strip_prefix("pthread_")? {
        "mutex_init" | "mutex_destroy" | "mutex_lock" | "mutex_trylock" | "mutex_unlock" | "cond_init"
        | "cond_destroy" | "cond_signal" | "cond_broadcast" | "rwlock_init" | "rwlock_destroy" | "rwlock_rdlock"
        | "rwlock_wrlock" | "rwlock_unlock" => |m, a| m.load(a[0], 1).map(|_| Value::ZERO),
        "once" => |m, a| {
            if m.load(a[0], 4)?.bits == 0 {
                m.store(a[0], Value::of(2), 4)?;
                m.call_pointer(a[1], &[])?;
            }
            Ok(Value::ZERO)
        },
        "self" => |m, a| guess(m, a, 1),
        "equal" => |m, a| guess(m, a, (a[0].bits == a[1].bits).into()),
        // A thread's id is a record of its routine and argument, and a key is the number of its value's object.
        "create" => |m, a| {
            let thread = record(m, 16);
            m.set_field(thread, 0, a[2], 8)?;
            m.set_field(thread, 8, a[3], 8)?;
            m.store(a[0], Value::of(thread), 8).and_then(|()| guess(m, a, 0))
        },
        "join" => |m, a| {
            m.approximate_call(a.symbol);
            if m.memory.object(a[0].bits).is_some() {
                let (routine, argument) = (m.field(a[0].bits, 0, 8)?, m.field(a[0].bits, 8, 8)?);
                let result = m.call_pointer(routine, &[argument])?;
                m.store_optional(a[1], result, 8)?;
            }
            Ok(Value::ZERO)
        },
        "key_create" => |m, a| {
            let key = locate(record(m, 8)).0 as u64;
            m.store(a[0], Value::of(key), 4).and_then(|()| guess(m, a, 0))
        },
        "getspecific" => |m, a| {
            m.approximate_call(a.symbol);
            if a[0].bits == 0 { Ok(Value::ZERO) } else { m.field(address_of(a[0].bits as usize), 0, 8) }
        },
        "setspecific" => |m, a| {
            m.approximate_call(a.symbol);
            if a[0].bits != 0 {
                m.set_field(address_of(a[0].bits as usize), 0, a[1], 8)?;
            }
            Ok(Value::ZERO)
        },
        _ => return None,
    })
}

fn record(m: &mut Machine, size: u64) -> u64 {
    m.memory.allocate_zeroed(size, Storage::Static)
}

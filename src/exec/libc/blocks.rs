//! The heap, and `mem*`.

use super::errno::ENOMEM;
use super::strings::{Comparison, compare};
use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::value::Value;
use crate::ir::CompareOp;
use crate::library::Family;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "malloc" | "valloc" => |m, a| m.allocate(a[0], Family::Malloc),
        "aligned_alloc" | "memalign" => |m, a| m.allocate(a[1], Family::Malloc),
        "posix_memalign" => |m, a| {
            let block = m.allocate(a[2], Family::Malloc)?;
            m.store(a[0], block, 8).map(|()| Value::ZERO)
        },
        "calloc" => |m, a| match array_size(m, a[0], a[1]) {
            Some(size) => m.allocate_zeroed(size, Family::Malloc),
            None => m.fail(ENOMEM, Value::ZERO),
        },
        "realloc" => |m, a| m.reallocate(a[0], a[1]),
        "reallocarray" => |m, a| match array_size(m, a[1], a[2]) {
            Some(size) => m.reallocate(a[0], size),
            None => m.fail(ENOMEM, Value::ZERO),
        },
        "free" => |m, a| m.free(a[0], Family::Malloc).map(|()| Value::ZERO),
        "malloc_usable_size" => |m, a| Ok(Value::of(m.releasable(a[0], Family::Malloc)?.unwrap_or(0))),

        "memcpy" | "memmove" | "__memcpy_chk" | "__memmove_chk" => |m, a| m.copy_bytes(a[0], a[1], a[2]).map(|()| a[0]),
        "mempcpy" => |m, a| m.copy_bytes(a[0], a[1], a[2]).map(|()| m.symbols.add(a[0], a[2])),
        "bcopy" => |m, a| m.copy_bytes(a[1], a[0], a[2]).map(|()| Value::ZERO),
        "memset" | "__memset_chk" => |m, a| m.set_bytes(a[0], a[1], a[2]).map(|()| a[0]),
        "bzero" | "explicit_bzero" => |m, a| m.set_bytes(a[0], Value::ZERO, a[1]).map(|()| Value::ZERO),
        "memcmp" | "bcmp" => |m, a| {
            m.check_readable(a[0], a[2])?;
            m.check_readable(a[1], a[2])?;
            compare(m, a[0], a[1], a[2], Comparison::Bytes)
        },
        "memchr" => |m, a| {
            let size = m.fix(a[2]);
            find_byte(m, a, 0..size)
        },
        "memrchr" => |m, a| {
            let size = m.fix(a[2]);
            find_byte(m, a, (0..size).rev())
        },
        "rawmemchr" => |m, a| find_byte(m, a, 0..),
        _ => return None,
    })
}

fn array_size(m: &mut Machine, count: Value, size: Value) -> Option<Value> {
    if count.bits.checked_mul(size.bits).is_none() {
        m.fix(count);
        m.fix(size);
        return None;
    }
    Some(m.symbols.mul(count, size))
}

fn find_byte(m: &mut Machine, a: &Arguments, offsets: impl Iterator<Item = u64>) -> Step {
    let start = m.fix(a[0]);
    for offset in offsets {
        m.charge(1)?;
        let byte = m.field(start, offset, 1)?;
        let wanted = m.symbols.resize(a[1], 8);
        if m.decide_that(byte, CompareOp::Eq, wanted, 8) {
            return Ok(Value::of(start + offset));
        }
    }
    Ok(Value::ZERO)
}

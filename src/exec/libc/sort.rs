//! `qsort` and `bsearch`.

use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::memory::Storage;
use crate::exec::value::Value;
use crate::ir::CompareOp;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "qsort" | "qsort_r" => sort,
        "bsearch" => search,
        _ => return None,
    })
}

/// A stable merge sort, as glibc's is.
fn sort(m: &mut Machine, a: &Arguments) -> Step {
    let (start, count, size) = (m.fix(a[0]), m.fix(a[1]), m.fix(a[2]));
    let total = Value::of(count.saturating_mul(size));
    m.check_readable(a[0], total)?;
    m.charge(count)?;
    let order = sorted(m, a, &(0..count).map(|index| start + index * size).collect::<Vec<_>>())?;
    let copy = m.memory.allocate(total.bits, Storage::Stack);
    for (index, element) in (0..).zip(order) {
        m.copy_bytes(Value::of(copy + index * size), Value::of(element), Value::of(size))?;
    }
    m.copy_bytes(a[0], Value::of(copy), total)?;
    m.memory.release_stack(copy);
    Ok(Value::ZERO)
}

fn sorted(m: &mut Machine, a: &Arguments, elements: &[u64]) -> Step<Vec<u64>> {
    if elements.len() < 2 {
        return Ok(elements.to_vec());
    }
    let (left, right) = elements.split_at(elements.len() / 2);
    let (left, right) = (sorted(m, a, left)?, sorted(m, a, right)?);
    let (mut left, mut right, mut merged) = (&left[..], &right[..], Vec::new());
    while let ([x, ..], [y, ..]) = (left, right) {
        let order = m.call_pointer(a[3], &[Value::of(*x), Value::of(*y), a[4]])?;
        let side = if m.decide_that(order, CompareOp::SLe, Value::ZERO, 32) { &mut left } else { &mut right };
        merged.extend(side.split_off_first());
    }
    Ok([&merged, left, right].concat())
}

fn search(m: &mut Machine, a: &Arguments) -> Step {
    let (start, size, mut range) = (m.fix(a[1]), m.fix(a[3]), 0..m.fix(a[2]));
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        let element = Value::of(start.wrapping_add(middle.wrapping_mul(size)));
        let order = m.call_pointer(a[4], &[a[0], element])?;
        if m.decide_that(order, CompareOp::Eq, Value::ZERO, 32) {
            return Ok(element);
        }
        range = if m.decide_that(order, CompareOp::SLt, Value::ZERO, 32) {
            range.start..middle
        } else {
            middle + 1..range.end
        };
    }
    Ok(Value::ZERO)
}

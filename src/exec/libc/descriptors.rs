//! POSIX calls on descriptors and paths.

use super::errno::{EBADF, EINVAL, ENOENT};
use super::files::Mode;
use crate::exec::machine::{Arguments, Builtin, Machine, Step};
use crate::exec::memory::{MAX_OBJECT_SIZE, Storage};
use crate::exec::value::Value;
use crate::ir::CompareOp;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "open" => |m, a| open(m, a[0], a[1]),
        "openat" => |m, a| {
            m.approximate_call(a.symbol);
            open(m, a[1], a[2])
        },
        "creat" => |m, a| m.open_path(a[0], Mode { writes: true, creates: true, truncates: true, ..Mode::default() }),
        "mkstemp" | "mkstemp64" => |m, a| {
            m.approximate_call(a.symbol);
            m.text(a[0]).map(|_| m.open_scratch_descriptor())
        },
        "close" => |m, a| m.close_descriptor(a[0]),
        "dup" => |m, a| m.duplicate_descriptor(a[0].bits as u32, None),
        "dup2" | "dup3" => |m, a| m.duplicate_descriptor(a[0].bits as u32, Some(a[1].bits as u32)),
        "pipe" | "pipe2" => |m, a| open_pair(m, a[0]),
        "socketpair" => |m, a| open_pair(m, a[3]),
        "read" | "recv" => read,
        "write" | "send" | "sendto" => write,
        "lseek" => |m, a| m.seek(a[0].bits as u32, a[1], a[2]),
        "pread" | "pread64" => |m, a| at_offset(m, a[0], a[3], |m| read(m, a)),
        "mmap" | "mmap64" => map,
        "isatty" => |m, _| Ok(m.opaque(0)),
        "access" => |m, a| if m.size_at(a[0])?.is_some() { Ok(m.opaque(0)) } else { m.fail(ENOENT, Value::MINUS_ONE) },
        "stat" | "lstat" | "lstat64" => |m, a| m.size_at(a[0]).and_then(|size| describe(m, size, a[1])),
        "fstat" => |m, a| {
            let size = m.size_behind(a[0].bits as u32);
            describe(m, size, a[1])
        },
        "unlink" | "remove" => |m, a| m.move_file(a[0], None),
        "rename" => |m, a| m.move_file(a[0], Some(a[1])),
        _ => return None,
    })
}

impl Machine<'_> {
    /// `lseek`.
    pub(super) fn seek(&mut self, descriptor: u32, offset: Value, whence: Value) -> Step {
        let (Some(size), Some(handle)) = (self.size_behind(descriptor), self.process.files.handle(descriptor)) else {
            return self.fail(EBADF, Value::MINUS_ONE);
        };
        let base = [Value::ZERO, Value::of(handle.position), size].get(self.fix(whence) as usize).copied();
        let Some(target) = base.map(|base| self.symbols.add(base, offset)).filter(|target| target.bits >> 63 == 0)
        else {
            self.fix(offset);
            return self.fail(EINVAL, Value::MINUS_ONE);
        };
        let position = self.fix(target);
        self.process.files.handle(descriptor).expect("it is open").position = position;
        Ok(target)
    }
}

fn open(m: &mut Machine, path: Value, flags: Value) -> Step {
    let flags = m.fix(flags);
    let has = |flag| flags & flag != 0;
    let (reads, writes) = (flags & 3 != 1, flags & 3 != 0);
    let mode = Mode {
        reads,
        writes,
        creates: has(0o100),
        is_exclusive: has(0o200),
        truncates: has(0o1000),
        appends: has(0o2000),
    };
    m.open_path(path, mode)
}

fn open_pair(m: &mut Machine, array: Value) -> Step {
    let (array, [first, second]) = (m.fix(array), m.open_pair());
    m.set_field(array, 0, first, 4)?;
    m.set_field(array, 4, second, 4).map(|()| Value::ZERO)
}

fn read(m: &mut Machine, a: &Arguments) -> Step {
    // A pipe or socket may give fewer bytes than it has.
    if a[2].bits > 1 {
        m.approximate_call(a.symbol);
    }
    let descriptor = m.fix(a[0]) as u32;
    let Some((bytes, count)) = m.read_descriptor(descriptor, a[2]) else { return m.fail(EBADF, Value::MINUS_ONE) };
    m.write_bytes(a[1], &bytes, count).map(|()| count)
}

/// Does `action` at an offset of a file, whose position stays as it was.
fn at_offset(m: &mut Machine, descriptor: Value, offset: Value, action: impl FnOnce(&mut Machine) -> Step) -> Step {
    let (descriptor, offset) = (m.fix(descriptor) as u32, m.fix(offset));
    let Some(handle) = m.process.files.handle(descriptor) else { return m.fail(EBADF, Value::MINUS_ONE) };
    let before = std::mem::replace(&mut handle.position, offset);
    let result = action(m);
    m.process.files.handle(descriptor).expect("it is still open").position = before;
    result
}

/// A private copy, in whole pages.
fn map(m: &mut Machine, a: &Arguments) -> Step {
    const ANONYMOUS: u64 = 0x20;
    const PAGE: u64 = 4096;
    m.approximate_call(a.symbol);
    if m.decide_that(a[1], CompareOp::Eq, Value::ZERO, 64) || a[1].bits > MAX_OBJECT_SIZE {
        return m.fail(EINVAL, Value::MINUS_ONE);
    }
    let pages = Value::of(m.memory.allocate_zeroed(a[1].bits.next_multiple_of(PAGE), Storage::Unguarded));
    if a[3].bits & ANONYMOUS != 0 {
        return Ok(pages);
    }
    at_offset(m, a[4], a[5], |m| match m.read_descriptor(a[4].bits as u32, a[1]) {
        Some((bytes, count)) => m.write_bytes(pages, &bytes, count).map(|()| pages),
        None => m.fail(EBADF, Value::MINUS_ONE),
    })
}

fn write(m: &mut Machine, a: &Arguments) -> Step {
    let (descriptor, bytes) = (m.fix(a[0]) as u32, m.read_bytes(a[1], a[2])?);
    if m.write_descriptor(descriptor, &bytes, a[2])? {
        Ok(m.unless_failing(a[2]))
    } else {
        m.fail(EBADF, Value::MINUS_ONE)
    }
}

/// Fills in a `struct stat` for a regular file of `size` bytes.
fn describe(m: &mut Machine, size: Option<Value>, record: Value) -> Step {
    const SIZE: u64 = 144;
    let Some(size) = size else { return m.fail(ENOENT, Value::MINUS_ONE) };
    m.set_bytes(record, m.opaque(0), Value::of(SIZE))?;
    let (links, mode, block_size) = ((16, 1, 8), (24, 0o100_644, 4), (56, 4096, 8));
    for (offset, bits, width) in [links, mode, block_size] {
        m.set_field(record.bits, offset, m.opaque(bits), width)?;
    }
    m.set_field(record.bits, 48, size, 8).map(|()| Value::ZERO)
}

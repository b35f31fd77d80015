//! Streams. They have no buffers: each call goes straight to the descriptor.

use super::errno::{EBADF, EINVAL};
use super::files::Mode;
use super::process::Process;
use crate::exec::input::Unknown;
use crate::exec::machine::{Arguments, Builtin, Machine, Step, Text};
use crate::exec::memory::Storage;
use crate::exec::path::{Change, Way};
use crate::exec::value::Value;
use crate::ir::CompareOp;
use crate::library::Family;
use crate::smt::BinOp;

pub(super) struct Stream {
    pub descriptor: u32,
    /// What `ungetc` gave back, last first.
    pushed_back: Vec<Value>,
    is_at_end: bool,
    has_failed: bool,
    /// Where a seek went, with how that depends on the input, so that `ftell` can measure a file.
    sought: Option<Value>,
}

const FILE_SIZE: u64 = 216;
const LONG_LINE: &[u8] = &[b'a'; 300];
const EOF: Value = Value::MINUS_ONE;
const NEWLINE: Value = Value::of(b'\n' as u64);

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "fopen" => |m, a| {
            let descriptor = open(m, a)?;
            if descriptor.bits == EOF.bits { Ok(Value::ZERO) } else { m.wrap(descriptor) }
        },
        "freopen" => reopen,
        "fdopen" => |m, a| match m.process.files.handle(a[0].bits as u32) {
            Some(_) => m.wrap(a[0]),
            None => m.fail(EBADF, Value::ZERO),
        },
        "tmpfile" | "tmpfile64" => |m, _| m.open_scratch_stream(),
        "fclose" => |m, a| m.close_stream(a[0]).map(|status| m.unless_failing(status)),
        "fileno" => |m, a| Ok(Value::of(m.stream(a[0])?.descriptor.into())),
        "feof" => |m, a| Ok(Value::of(m.is_at_end(a[0])?.into())),
        "ferror" => |m, a| m.stream(a[0]).map(|stream| stream.has_failed).map(|failed| m.opaque(failed.into())),
        "clearerr" => |m, a| {
            let stream = m.stream(a[0])?;
            (stream.is_at_end, stream.has_failed) = (false, false);
            Ok(Value::ZERO)
        },
        "fflush" => {
            |m, a| if a[0].bits == 0 { Ok(m.opaque(0)) } else { m.stream(a[0]).map(drop).map(|()| m.opaque(0)) }
        }
        "setvbuf" | "setbuf" | "setlinebuf" | "flockfile" | "funlockfile" => |m, a| m.stream(a[0]).map(|_| Value::ZERO),

        "fseek" | "fseeko" | "fseeko64" => |m, a| seek(m, a[0], a[1], a[2]),
        "rewind" => |m, a| seek(m, a[0], Value::ZERO, Value::ZERO),
        "ftell" | "ftello" | "ftello64" => tell,

        "fgetc" | "getc" | "_IO_getc" | "__uflow" => |m, a| get_character(m, a[0]),
        "getchar" => |m, _| get_character(m, m.process.standard_stream(0)),
        "ungetc" => |m, a| {
            if m.decide_that(a[0], CompareOp::Ne, Value::of(u32::MAX.into()), 32) {
                m.give_back(a[1], a[0])?;
                m.stream(a[1])?.is_at_end = false;
            }
            Ok(a[0])
        },
        "fread" => read,
        "fgets" => |m, a| {
            let limit = (m.fix(a[1]) as i32).saturating_sub(1);
            let line = m.read_line(a[2], NEWLINE, limit.max(0) as usize)?;
            if line.is_empty() && limit != 0 {
                Ok(Value::ZERO)
            } else {
                m.write_text(a[0], &Text::of(line)).map(|()| a[0])
            }
        },
        "getline" => |m, a| get_delimited(m, a, NEWLINE, a[2]),
        "getdelim" | "__getdelim" => |m, a| get_delimited(m, a, a[2], a[3]),
        "getpass" => |m, _| {
            let mut line = m.read_line(m.process.standard_stream(0), NEWLINE, usize::MAX)?;
            line.pop_if(|last| last.bits == NEWLINE.bits);
            if let Some(Unknown::Byte(_, start)) = line.first().and_then(|&first| m.symbols.as_unknown(first)) {
                m.record.secret = start..start + line.len() as u32;
            }
            m.static_text(&Text::of(line))
        },

        "fputc" | "putc" | "_IO_putc" => |m, a| put_character(m, a[0], a[1]),
        "putchar" => |m, a| put_character(m, a[0], m.process.standard_stream(1)),
        "fputs" => |m, a| m.printed_text(a[0], u64::MAX).and_then(|text| m.put(a[1], &text, Value::of(1))),
        "puts" => |m, a| {
            let mut text = m.printed_text(a[0], u64::MAX)?;
            m.append(&mut text, &Text::literal(b"\n"));
            m.put(m.process.standard_stream(1), &text, text.length)
        },
        "fwrite" => |m, a| {
            let size = m.symbols.mul(a[1], a[2]);
            let text = Text::of(m.read_bytes(a[0], size)?);
            let count = m.put(a[3], &text, if size.bits == 0 { size } else { a[2] })?;
            Ok(if count.bits == EOF.bits { Value::ZERO } else { count })
        },
        "perror" => |m, a| if a[0].bits == 0 { Ok(a[0]) } else { m.printed_text(a[0], u64::MAX).map(|_| Value::ZERO) },
        _ => return None,
    })
}

impl Process {
    pub(in crate::exec) fn standard_stream(&self, descriptor: usize) -> Value {
        Value::of(self.standard_streams[descriptor])
    }
}

impl Stream {
    fn new(descriptor: u32) -> Stream {
        Stream { descriptor, pushed_back: Vec::new(), is_at_end: false, has_failed: false, sought: None }
    }
}

impl Machine<'_> {
    pub(super) fn open_standard_streams(&mut self) {
        self.open_standard_descriptors();
        for descriptor in 0..3 {
            self.process.standard_streams[descriptor as usize] = self.library_stream(descriptor).bits;
        }
    }

    /// A stream that the library owns.
    pub(in crate::exec) fn library_stream(&mut self, descriptor: u32) -> Value {
        let file = self.memory.allocate_zeroed(FILE_SIZE, Storage::Static);
        self.process.streams.insert(file, Stream::new(descriptor));
        Value::of(file)
    }

    /// A stream of the library's own that reads `contents` and whatever is written to it.
    pub(in crate::exec) fn open_text_stream(&mut self, contents: Vec<Value>) -> Value {
        let descriptor = self.open_unnamed(contents, true);
        self.library_stream(descriptor.bits as u32)
    }

    pub(in crate::exec) fn open_scratch_stream(&mut self) -> Step {
        let descriptor = self.open_scratch_descriptor();
        self.wrap(descriptor)
    }

    fn wrap(&mut self, descriptor: Value) -> Step {
        let file = self.allocate_zeroed(Value::of(FILE_SIZE), Family::Stream)?;
        self.process.streams.insert(file.bits, Stream::new(descriptor.bits as u32));
        Ok(file)
    }

    pub(in crate::exec) fn close_stream(&mut self, file: Value) -> Step {
        if file.bits == 0 {
            self.stream(file)?;
        } else if self.memory.object(file.bits).is_none_or(|object| object.storage != Storage::Static) {
            self.free(file, Family::Stream)?;
        }
        let descriptor =
            self.process.streams.get_mut(&file.bits).map(|it| std::mem::replace(&mut it.descriptor, u32::MAX));
        self.close_descriptor(Value::of(descriptor.unwrap_or(u32::MAX).into()))
    }

    pub(super) fn stream(&mut self, file: Value) -> Step<&mut Stream> {
        self.check_readable(file, Value::of(1))?;
        if !self.process.streams.contains_key(&file.bits) {
            return Err(self.crash());
        }
        Ok(self.process.streams.get_mut(&file.bits).expect("it is there"))
    }

    /// The result of output, which a full disk could change.
    pub(super) fn unless_failing(&self, result: Value) -> Value {
        self.opaque(result.bits)
    }

    /// Writes `text`, and gives `result` or `EOF`.
    pub(in crate::exec) fn put(&mut self, file: Value, text: &Text, result: Value) -> Step {
        let descriptor = self.stream(file)?.descriptor;
        if self.write_descriptor(descriptor, &text.bytes, text.length)? {
            return Ok(self.unless_failing(result));
        }
        self.stream(file)?.has_failed = true;
        self.fail(EBADF, EOF)
    }

    /// Up to `count` bytes, and how many they are.
    pub(in crate::exec) fn take(&mut self, file: Value, count: Value) -> Step<(Vec<Value>, Value)> {
        let stream = self.stream(file)?;
        let (descriptor, kept) = (stream.descriptor, stream.pushed_back.len().saturating_sub(count.bits as usize));
        let mut bytes: Vec<Value> = stream.pushed_back.drain(kept..).rev().collect();
        let reused = Value::of(bytes.len() as u64);
        let rest = self.symbols.sub(count, reused);
        let Some((more, got)) = self.read_descriptor(descriptor, rest) else {
            self.stream(file)?.has_failed = true;
            return self.fail(EBADF, reused).map(|count| (bytes, count));
        };
        self.stream(file)?.is_at_end |= got.bits < rest.bits;
        bytes.extend(more);
        self.charge(8)?;
        Ok((bytes, self.symbols.add(reused, got)))
    }

    pub(in crate::exec) fn next_byte(&mut self, file: Value) -> Step<Option<Value>> {
        Ok(self.take(file, Value::of(1))?.0.pop())
    }

    pub(in crate::exec) fn give_back(&mut self, file: Value, character: Value) -> Step<()> {
        let byte = self.symbols.resize(character, 8);
        self.stream(file).map(|stream| stream.pushed_back.push(byte))
    }

    pub(in crate::exec) fn is_at_end(&mut self, file: Value) -> Step<bool> {
        self.stream(file).map(|stream| stream.is_at_end && stream.pushed_back.is_empty())
    }

    /// Up to `limit` bytes, ending with the first `delimiter`.
    pub(in crate::exec) fn read_line(&mut self, file: Value, delimiter: Value, limit: usize) -> Step<Vec<Value>> {
        let mut line = Vec::new();
        while line.len() < limit
            && let Some(byte) = self.next_byte(file)?
        {
            line.push(byte);
            if self.decide_that(byte, CompareOp::Eq, delimiter, 8) {
                break;
            }
        }
        if let Some(Unknown::Byte(source, offset)) = line.last().and_then(|&last| self.symbols.as_unknown(last)) {
            self.text_files.insert(source);
            // No branch asks for a long line, but it is what fills and regrows buffers.
            let letters = &LONG_LINE[..limit.min(LONG_LINE.len())];
            if line.len() < letters.len() {
                self.fork(Change::Insert { source, offset, bytes: [letters, b""] }, Way::Aside);
            }
        }
        Ok(line)
    }
}

/// A descriptor for the path and mode in `a`, or -1.
fn open(m: &mut Machine, a: &Arguments) -> Step {
    let letters = m.fixed_text(a[1])?;
    let (updates, is_exclusive) = (letters.contains(&b'+'), letters.contains(&b'x'));
    let writing = Mode { reads: updates, writes: true, creates: true, is_exclusive, ..Mode::default() };
    match letters.first() {
        Some(b'r') => m.open_path(a[0], Mode { writes: updates, ..Mode::READ }),
        Some(b'w') => m.open_path(a[0], Mode { truncates: true, ..writing }),
        Some(b'a') => m.open_path(a[0], Mode { appends: true, ..writing }),
        _ => m.fail(EINVAL, EOF),
    }
}

fn reopen(m: &mut Machine, a: &Arguments) -> Step {
    let old = m.stream(a[2])?.descriptor;
    if a[0].bits == 0 {
        return Ok(a[2]);
    }
    m.close_descriptor(Value::of(old.into()))?;
    let descriptor = open(m, a)?;
    *m.stream(a[2])? = Stream::new(descriptor.bits as u32);
    Ok(if descriptor.bits == EOF.bits { Value::ZERO } else { a[2] })
}

fn seek(m: &mut Machine, file: Value, offset: Value, whence: Value) -> Step {
    const FROM_HERE: u64 = 1;
    let stream = m.stream(file)?;
    let (descriptor, unread) = (stream.descriptor, std::mem::take(&mut stream.pushed_back).len() as u64);
    let offset = if whence.bits == FROM_HERE { m.symbols.sub(offset, Value::of(unread)) } else { offset };
    let position = m.seek(descriptor, offset, whence)?;
    let stream = m.stream(file)?;
    (stream.is_at_end, stream.sought) = (false, Some(position));
    Ok(if position.bits == EOF.bits { EOF } else { m.opaque(0) })
}

fn tell(m: &mut Machine, a: &Arguments) -> Step {
    let stream = m.stream(a[0])?;
    let (descriptor, unread, sought) = (stream.descriptor, stream.pushed_back.len() as u64, stream.sought);
    let Some(handle) = m.process.files.handle(descriptor) else { return m.fail(EBADF, EOF) };
    let position = handle.position.wrapping_sub(unread);
    Ok(sought.filter(|sought| sought.bits == position).unwrap_or(m.opaque(position)))
}

fn get_character(m: &mut Machine, file: Value) -> Step {
    Ok(m.next_byte(file)?.map_or(EOF, |byte| m.symbols.resize(byte, 32)))
}

fn put_character(m: &mut Machine, character: Value, file: Value) -> Step {
    let byte = m.symbols.resize(character, 8);
    m.put(file, &Text::of(vec![byte]), byte)
}

fn read(m: &mut Machine, a: &Arguments) -> Step {
    let wanted = m.symbols.mul(a[1], a[2]);
    let (bytes, got) = m.take(a[3], wanted)?;
    m.write_bytes(a[0], &bytes, got)?;
    Ok(match got.bits {
        _ if a[1].bits == 0 => Value::ZERO,
        _ if got.term == wanted.term && got.bits == wanted.bits => a[2],
        _ => m.symbols.binary(BinOp::UDiv, got, a[1], 64),
    })
}

fn get_delimited(m: &mut Machine, a: &Arguments, delimiter: Value, file: Value) -> Step {
    /// What glibc allocates at first.
    const FIRST_SIZE: u64 = 120;
    let line = Text::of(m.read_line(file, delimiter, usize::MAX)?);
    let mut buffer = m.load(a[0], 8)?;
    if buffer.bits == 0 || m.load(a[1], 8)?.bits <= line.length.bits {
        let size = Value::of(FIRST_SIZE.max(line.length.bits + 1));
        buffer = m.reallocate(buffer, size)?;
        m.store(a[0], buffer, 8)?;
        m.store(a[1], size, 8)?;
    }
    if line.bytes.is_empty() { Ok(EOF) } else { m.write_text(buffer, &line).map(|()| line.length) }
}

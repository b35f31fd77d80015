//! The virtual file system, and the table of descriptors.

use std::collections::BTreeMap;

use super::errno::{EBADF, EEXIST, ENOENT};
use super::process::Process;
use crate::exec::context::Context;
use crate::exec::input::{Source, SourceId, Unknown};
use crate::exec::machine::{Machine, Step};
use crate::exec::outcome::Stop;
use crate::exec::value::{Value, plain};
use crate::ir::CompareOp;

#[derive(Default)]
pub(super) struct Files {
    files: Vec<File>,
    /// What each path that the run has used names, if anything.
    paths: BTreeMap<Vec<u8>, Option<usize>>,
    /// How many of them the input chose.
    chosen: usize,
    handles: Vec<Handle>,
    descriptors: BTreeMap<u32, Descriptor>,
}

enum File {
    Input(SourceId),
    Written(Vec<Value>),
    Stdout,
    Discarded,
}

/// An open file, which descriptors may share.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    reads: Option<usize>,
    writes: Option<usize>,
    pub position: u64,
    appends: bool,
}

#[derive(Clone, Copy)]
struct Descriptor {
    handle: usize,
    origin: Context,
}

#[derive(Clone, Copy, Default)]
pub(in crate::exec) struct Mode {
    pub reads: bool,
    pub writes: bool,
    pub creates: bool,
    pub truncates: bool,
    pub appends: bool,
    pub is_exclusive: bool,
}

impl Mode {
    pub(super) const READ: Mode =
        Mode { reads: true, writes: false, creates: false, truncates: false, appends: false, is_exclusive: false };
}

/// Descriptors start at an unusual number, so that a scan of memory can tell whether one is still held.
const FIRST_DESCRIPTOR: u32 = 869;
const MAX_FILE_SIZE: u64 = 1 << 20;

impl Process {
    /// The descriptors that the program opened and that no stream owns, with where each was opened.
    pub(in crate::exec) fn unwrapped_descriptors(&self) -> Vec<(u32, Context)> {
        let opened = self.files.descriptors.range(FIRST_DESCRIPTOR..);
        let is_wrapped = |number| self.streams.values().any(|stream| stream.descriptor == number);
        opened.filter(|it| !is_wrapped(*it.0)).map(|(&number, descriptor)| (number, descriptor.origin)).collect()
    }
}

impl Files {
    fn add(&mut self, file: File) -> usize {
        self.files.push(file);
        self.files.len() - 1
    }

    pub(super) fn handle(&mut self, descriptor: u32) -> Option<&mut Handle> {
        Some(&mut self.handles[self.descriptors.get(&descriptor)?.handle])
    }
}

impl Machine<'_> {
    pub(super) fn open_standard_descriptors(&mut self) {
        let stdin = File::Input(self.source(Source::Stdin));
        let files = &mut self.process.files;
        for (number, file) in (0..).zip([stdin, File::Stdout, File::Discarded]) {
            let file = Some(files.add(file));
            let (reads, writes) = if number == 0 { (file, None) } else { (None, file) };
            files.handles.push(Handle { reads, writes, position: 0, appends: false });
            files.descriptors.insert(number, Descriptor { handle: number as usize, origin: None });
        }
    }

    /// A new descriptor, or -1.
    pub(in crate::exec) fn open_path(&mut self, path: Value, mode: Mode) -> Step {
        let (path, is_chosen) = self.path(path)?;
        let found = if mode.truncates || mode.is_exclusive || mode.appends && !mode.reads {
            self.process.files.paths.get(&path).copied().flatten()
        } else {
            self.find_file(&path, is_chosen)
        };
        let files = &mut self.process.files;
        let file = match found {
            _ if path == b"/dev/null" => files.add(File::Discarded),
            Some(_) if mode.is_exclusive => return self.fail(EEXIST, Value::MINUS_ONE),
            Some(file) if !mode.truncates => file,
            _ if (mode.creates || found.is_some()) && is_plain_path(&path) && !path.contains(&b'/') => {
                let file = files.add(File::Written(Vec::new()));
                files.paths.insert(path, Some(file));
                file
            }
            _ => return self.fail(ENOENT, Value::MINUS_ONE),
        };
        let (reads, writes) = (mode.reads.then_some(file), mode.writes.then_some(file));
        Ok(self.open_handle(Handle { reads, writes, position: 0, appends: mode.appends }))
    }

    /// A path's bytes, and whether the input chose them. Which they are matters only if another path has them too.
    fn path(&mut self, address: Value) -> Step<(Vec<u8>, bool)> {
        let text = self.text(address)?;
        let is_chosen = !text.length.is_concrete() || text.bytes.iter().any(|byte| !byte.is_concrete());
        let path = plain(&text.bytes);
        let path = path.strip_prefix(b"./").unwrap_or(&path).to_vec();
        if !is_plain_path(&path) || (is_chosen || self.process.files.chosen > 0) && !self.process.files.paths.is_empty()
        {
            self.approximate(Stop::Concretised);
        }
        Ok((path, is_chosen))
    }

    /// The file at `path`. The first time that a path is used, the input says whether there is one.
    fn find_file(&mut self, path: &[u8], is_chosen: bool) -> Option<usize> {
        if let Some(&known) = self.process.files.paths.get(path) {
            return known;
        }
        let name = std::str::from_utf8(path).ok().filter(|_| is_plain_path(path))?.to_owned();
        let is_inside = |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
        // One name cannot be both a file and a folder.
        if self.process.given_files.iter().any(|(other, _)| is_inside(&name, other) || is_inside(other, &name)) {
            self.approximate(Stop::Concretised);
            return None;
        }
        let mut source = self.source(Source::File(name.clone()));
        if is_chosen && !self.input.has_bytes(source) {
            source = self.source(Source::ChosenFile(self.process.files.chosen));
        }
        self.process.files.chosen += usize::from(is_chosen);
        let is_missing = self.unknown(Unknown::Number { source, width: 1 });
        let exists = if self.invents_files { !self.decide(is_missing) } else { self.input.has_bytes(source) };
        let file = exists.then(|| self.process.files.add(File::Input(source)));
        self.process.given_files.extend(file.map(|_| (name, source)));
        self.process.files.paths.insert(path.to_vec(), file);
        file
    }

    /// The size of the file at `path`, if there is one.
    pub(super) fn size_at(&mut self, path: Value) -> Step<Option<Value>> {
        let (path, is_chosen) = self.path(path)?;
        Ok(self.find_file(&path, is_chosen).map(|file| self.size_of(file)))
    }

    /// Moves a file, or with no new path removes it.
    pub(super) fn move_file(&mut self, from: Value, to: Option<Value>) -> Step {
        let (path, is_chosen) = self.path(from)?;
        let Some(file) = self.find_file(&path, is_chosen) else { return self.fail(ENOENT, Value::MINUS_ONE) };
        self.process.files.paths.insert(path, None);
        if let Some(to) = to {
            let (path, _) = self.path(to)?;
            self.process.files.paths.insert(path, Some(file));
        }
        Ok(Value::ZERO)
    }

    pub(super) fn size_behind(&mut self, descriptor: u32) -> Option<Value> {
        let handle = *self.process.files.handle(descriptor)?;
        Some(self.size_of(handle.reads.or(handle.writes)?))
    }

    fn size_of(&mut self, file: usize) -> Value {
        match &self.process.files.files[file] {
            &File::Input(source) => self.unknown(Unknown::Length(source)),
            File::Written(bytes) => Value::of(bytes.len() as u64),
            File::Stdout | File::Discarded => self.opaque(0),
        }
    }

    pub(in crate::exec) fn open_scratch_descriptor(&mut self) -> Value {
        self.open_unnamed(Vec::new(), false)
    }

    pub(super) fn open_unnamed(&mut self, contents: Vec<Value>, appends: bool) -> Value {
        let file = Some(self.process.files.add(File::Written(contents)));
        self.open_handle(Handle { reads: file, writes: file, position: 0, appends })
    }

    /// The contents of a file that the run made.
    pub(in crate::exec) fn written_to(&mut self, stream: Value) -> Step<Vec<Value>> {
        let descriptor = self.stream(stream)?.descriptor;
        let file = self.process.files.handle(descriptor).and_then(|handle| handle.writes);
        Ok(match file.map(|file| &self.process.files.files[file]) {
            Some(File::Written(contents)) => contents.clone(),
            _ => Vec::new(),
        })
    }

    /// Two descriptors, each of which reads what the other writes.
    pub(super) fn open_pair(&mut self) -> [Value; 2] {
        let [one, other] = [(); 2].map(|()| Some(self.process.files.add(File::Written(Vec::new()))));
        [(one, other), (other, one)]
            .map(|(reads, writes)| self.open_handle(Handle { reads, writes, position: 0, appends: true }))
    }

    fn open_handle(&mut self, handle: Handle) -> Value {
        self.process.files.handles.push(handle);
        self.add_descriptor(self.process.files.handles.len() - 1, None)
    }

    fn add_descriptor(&mut self, handle: usize, number: Option<u32>) -> Value {
        let (origin, descriptors) = (self.context(), &mut self.process.files.descriptors);
        let is_free = |number: &u32| !descriptors.contains_key(number);
        let number = number.or_else(|| (0..3).chain(FIRST_DESCRIPTOR..).find(is_free)).expect("numbers are unbounded");
        descriptors.insert(number, Descriptor { handle, origin });
        self.note_acquisition(number.into());
        Value::of(number.into())
    }

    pub(super) fn duplicate_descriptor(&mut self, old: u32, new: Option<u32>) -> Step {
        match self.process.files.descriptors.get(&old) {
            Some(descriptor) => Ok(self.add_descriptor(descriptor.handle, new)),
            None => self.fail(EBADF, Value::MINUS_ONE),
        }
    }

    pub(in crate::exec) fn close_descriptor(&mut self, descriptor: Value) -> Step {
        let number = self.fix(descriptor) as u32;
        match self.process.files.descriptors.remove(&number) {
            Some(_) => Ok(Value::ZERO),
            None => self.fail(EBADF, Value::MINUS_ONE),
        }
    }

    /// Up to `count` bytes, and how many they are; `None` if the descriptor cannot be read.
    pub(super) fn read_descriptor(&mut self, descriptor: u32, count: Value) -> Option<(Vec<Value>, Value)> {
        let Handle { reads, position, .. } = *self.process.files.handle(descriptor)?;
        let (file, start) = (reads?, Value::of(position));
        let size =
            if matches!(self.process.files.files[file], File::Discarded) { Value::ZERO } else { self.size_of(file) };
        let (end, is_one) = (self.symbols.add(start, count), count.bits == 1 && count.is_concrete());
        let is_there = self.symbols.compare(CompareOp::ULe, end, size, 64);
        let got = match (end.bits >= position && self.decide_available(is_there), position <= size.bits) {
            (true, _) => count,
            (false, true) if !is_one => self.symbols.sub(size, start),
            (false, _) => Value::ZERO,
        };
        let range = position..position + self.fix(got);
        self.process.files.handle(descriptor)?.position = range.end;
        let bytes = match &self.process.files.files[file] {
            &File::Input(source) => range.map(|offset| self.unknown(Unknown::Byte(source, offset as u32))).collect(),
            File::Written(bytes) if !range.is_empty() => bytes[range.start as usize..range.end as usize].to_vec(),
            _ => Vec::new(),
        };
        Some((bytes, got))
    }

    /// Whether the descriptor could be written. `length` is how many the bytes are.
    pub(super) fn write_descriptor(&mut self, descriptor: u32, bytes: &[Value], length: Value) -> Step<bool> {
        let Some(&mut Handle { writes: Some(file), position, appends, .. }) = self.process.files.handle(descriptor)
        else {
            return Ok(false);
        };
        bytes.iter().for_each(|&byte| self.require_set(byte));
        if let File::Input(source) = self.process.files.files[file] {
            self.approximate(Stop::Concretised);
            self.process.files.files[file] = File::Written(self.input_bytes(source));
        }
        match &mut self.process.files.files[file] {
            File::Stdout => self.process.stdout.extend(plain(bytes)),
            File::Written(contents) => {
                let start = if appends { contents.len() } else { position as usize };
                let end = start + bytes.len();
                if end as u64 > MAX_FILE_SIZE {
                    return Err(self.stop(Stop::Memory));
                }
                contents.resize(contents.len().max(end), Value::ZERO);
                contents[start..end].copy_from_slice(bytes);
                self.fix(length);
                if let Some(handle) = self.process.files.handle(descriptor).filter(|_| !appends) {
                    handle.position = end as u64;
                }
            }
            File::Input(_) | File::Discarded => {}
        }
        Ok(true)
    }
}

/// Whether a replay can put a file at this path, inside its own folder.
fn is_plain_path(path: &[u8]) -> bool {
    let is_name = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && name.len() < 200;
    path.iter().all(u8::is_ascii_graphic) && path.split(|&byte| byte == b'/').all(is_name)
}

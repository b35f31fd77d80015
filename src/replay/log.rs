//! Reads what the sanitizers and the runtime report, and turns its addresses into source lines.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use rustc_hash::FxHashMap;

use crate::finding::Kind;
use crate::sandbox::Ending;

/// What one native run showed.
#[derive(Debug, Clone)]
pub struct Log {
    pub ending: Ending,
    /// The report with its addresses symbolised.
    pub text: String,
    pub faults: Vec<Fault>,
    /// The stack of each call that was made to fail.
    pub failed_calls: Vec<Vec<Frame>>,
    /// In a traced run, the calls that could have failed, in order.
    pub calls: Vec<TracedCall>,
}

/// Stacks start at the innermost frame, and leave out frames in shared libraries.
#[derive(Debug, Clone, Default)]
pub struct Fault {
    /// `None` for a resource limit, a wild pointer, or anything else that is none of the kinds.
    pub kind: Option<Kind>,
    /// The words in the headline that say what happened, such as `heap-use-after-free`.
    pub title: String,
    /// For a leak, where it was acquired.
    pub stack: Vec<Frame>,
    pub freed: Vec<Frame>,
    pub allocated: Vec<Frame>,
    pub is_write: bool,
    /// The size of the heap block concerned.
    pub block_size: Option<u64>,
    /// The variable concerned, and for a global the file that defines it.
    pub variable: Option<String>,
    pub variable_file: Option<PathBuf>,
    /// What a watched sink received, with `\xNN` for unprintable bytes.
    pub received: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    /// The linker's name for the function.
    pub symbol: String,
    /// Canonical; relative for a file of the bundle's own; empty in the sanitizer and the runtime.
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone)]
pub struct TracedCall {
    pub address: u64,
    pub frame: Frame,
    /// `FUNCTION:CALLER:N`: what the runtime needs to make it fail.
    pub name: String,
}

/// The first that a headline contains decides.
const TITLES: [(&str, Kind); 21] = [
    ("heap-use-after-free", Kind::UseAfterFree),
    ("stack-use-after-return", Kind::UseAfterFree),
    ("stack-use-after-scope", Kind::UseAfterFree),
    ("attempting double-free", Kind::DoubleFree),
    ("attempting free on address which was not malloc()-ed", Kind::InvalidFree),
    ("alloc-dealloc-mismatch", Kind::InvalidFree),
    ("new-delete-type-mismatch", Kind::InvalidFree),
    ("-buffer-overflow", Kind::OutOfBounds),
    ("-buffer-underflow", Kind::OutOfBounds),
    ("negative-size-param", Kind::OutOfBounds),
    ("out of bounds for type", Kind::OutOfBounds),
    ("division by zero", Kind::DivisionByZero),
    ("use-of-uninitialized-value", Kind::UninitializedRead),
    ("Direct leak", Kind::MemoryLeak),
    ("Indirect leak", Kind::MemoryLeak),
    ("habeas: resource-leak", Kind::ResourceLeak),
    ("habeas: assertion-failure", Kind::AssertionFailure),
    ("habeas: path-traversal", Kind::PathTraversal),
    ("habeas: command-injection", Kind::CommandInjection),
    ("habeas: format-string", Kind::FormatString),
    ("habeas: sensitive-data-leak", Kind::SensitiveDataLeak),
];

/// Linux maps nothing below this, so an address there is null plus a field's or element's offset.
const NULL_AREA: u64 = 0x10000;

/// The stack that the coming frames belong to.
#[derive(Clone, Copy)]
enum Section {
    Fault,
    Freed,
    Allocated,
    FailedCall,
    Other,
}

impl Log {
    pub(super) fn read(raw: &str, program: &Path, ending: Ending) -> Log {
        let loader = if raw.is_empty() { None } else { Loader::new(program).ok() };
        let mut cache = FxHashMap::default();
        let frames_at = |address| {
            let look_up = || loader.as_ref().and_then(|loader| symbolise(loader, address)).unwrap_or_default();
            cache.entry(address).or_insert_with(look_up).clone()
        };
        Log::parse(raw, ending, frames_at)
    }

    fn parse(raw: &str, ending: Ending, mut frames_at: impl FnMut(u64) -> Vec<Frame>) -> Log {
        let mut log =
            Log { ending, text: String::new(), faults: Vec::new(), failed_calls: Vec::new(), calls: Vec::new() };
        let mut section = Section::Other;
        for line in raw.lines() {
            if let Some((address, name)) = line.strip_prefix("habeas: call ").and_then(|rest| rest.split_once(' ')) {
                let address = hexadecimal(address).unwrap_or_default();
                let frame = frames_at(address).into_iter().next();
                log.calls.extend(frame.map(|frame| TracedCall { address, frame, name: name.to_owned() }));
            } else if let Some((number, address)) = frame_line(line) {
                let frames = frames_at(address);
                log.show_frames(line, number, &frames);
                log.stack(section).into_iter().for_each(|stack| stack.extend(frames.iter().cloned()));
            } else {
                section = log.note(line).unwrap_or(section);
                log.show(line);
            }
        }
        // A block that is lost only because its owner is, is the owner's leak. In a lost ring every block is indirect.
        if log.faults.iter().any(|fault| fault.title == "Direct leak") {
            log.faults.retain(|fault| fault.title != "Indirect leak");
        }
        log
    }

    /// Takes in a line that is not a frame, and tells which section it starts.
    fn note(&mut self, line: &str) -> Option<Section> {
        if line.starts_with("habeas: failing ") {
            self.failed_calls.push(Vec::new());
            return Some(Section::FailedCall);
        }
        if let Some(fault) = headline(line) {
            self.faults.push(fault);
            return Some(Section::Fault);
        }
        let fault = self.faults.last_mut()?;
        let between = |start: &str, end: &str| Some(line.split_once(start)?.1.split_once(end)?.0);
        fault.is_write |= line.starts_with("WRITE of size");
        if let Some((before, _)) = line.split_once("-byte region") {
            fault.block_size = before.rsplit(' ').next()?.parse().ok();
        } else if let Some(name) = between("global variable '", "'") {
            // An address between two globals gets a line for each. It is not about the one that it lies before.
            if fault.variable.is_none() || !line.contains(" before ") {
                fault.variable = Some(name.to_owned());
                fault.variable_file = between("defined in '", "'")?.split(':').next().map(PathBuf::from);
            }
        } else if let Some(name) = between("created by an allocation of '", "'") {
            fault.variable = Some(name.to_owned());
        }
        if line.starts_with("freed by thread") {
            Some(Section::Freed)
        } else if line.contains("allocated by thread") || line.contains("Uninitialized value was created by") {
            Some(Section::Allocated)
        } else {
            line.is_empty().then_some(Section::Other)
        }
    }

    fn stack(&mut self, section: Section) -> Option<&mut Vec<Frame>> {
        match section {
            Section::Fault => Some(&mut self.faults.last_mut()?.stack),
            Section::Freed => Some(&mut self.faults.last_mut()?.freed),
            Section::Allocated => Some(&mut self.faults.last_mut()?.allocated),
            Section::FailedCall => self.failed_calls.last_mut(),
            Section::Other => None,
        }
    }

    fn show(&mut self, line: &str) {
        // What follows names the temporary program.
        let line = line.split(" (/").next().filter(|_| line.starts_with("SUMMARY")).unwrap_or(line);
        self.text.extend(line.chars().map(|letter| if letter.is_control() { ' ' } else { letter }));
        self.text.push('\n');
    }

    fn show_frames(&mut self, line: &str, number: &str, frames: &[Frame]) {
        if frames.is_empty() {
            let module = line.split_once('(').and_then(|(_, rest)| rest.split(')').next()?.rsplit('/').next());
            self.show(&format!("    #{number} ({})", module.unwrap_or("unknown")));
        }
        for frame in frames {
            let mut shown = format!("    #{number} {}", frame.function());
            if frame.line > 0 {
                write!(shown, " {}:{}:{}", frame.file.display(), frame.line, frame.column)
                    .expect("writing to a string");
            }
            self.show(&shown);
        }
    }
}

impl Fault {
    /// `bytes` as the runtime shows them in `received`.
    pub fn escape(bytes: &[u8]) -> String {
        let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) && byte != b'\\';
        bytes
            .iter()
            .map(|&byte| if is_plain(byte) { char::from(byte).into() } else { format!("\\x{byte:02x}") })
            .collect()
    }
}

impl Frame {
    pub fn function(&self) -> String {
        let demangled = cpp_demangle::Symbol::new(&self.symbol).ok().filter(|_| self.symbol.starts_with("_Z"));
        demangled.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| self.symbol.clone())
    }

    pub fn is_in_driver(&self) -> bool {
        self.file.is_relative() && self.file.file_stem().is_some_and(|stem| stem == "driver")
    }
}

fn headline(line: &str) -> Option<Fault> {
    let (line, received) = line.split_once(" received: ").map_or((line, None), |(head, text)| (head, Some(text)));
    let starts = ["ERROR: ", "WARNING: MemorySanitizer: ", ": runtime error: "];
    let text = starts.iter().find_map(|start| Some(line.split_once(start)?.1));
    let text = text.or_else(|| line.contains("irect leak of ").then_some(line))?;
    if text.starts_with("LeakSanitizer: detected") {
        return None;
    }
    let (kind, title) = if let Some((_, rest)) = text.split_once("SEGV on unknown address ") {
        let is_null = rest.split(' ').next().and_then(hexadecimal).is_some_and(|address| address < NULL_AREA);
        (is_null.then_some(Kind::NullDereference), "SEGV")
    } else if let Some((title, kind)) = TITLES.iter().find(|(title, _)| text.contains(title)) {
        let word = text.split(' ').find(|word| word.ends_with(title));
        (Some(*kind), word.unwrap_or(title))
    } else {
        let what = text.split_once("Sanitizer: ").map_or(text, |(_, what)| what);
        (None, what.split(|letter: char| letter.is_ascii_digit() || letter == ':').next().unwrap_or(what).trim())
    };
    Some(Fault { kind, title: title.to_owned(), received: received.map(Into::into), ..Fault::default() })
}

/// The number and address in `    #3 0x4f2a10 (...)`.
fn frame_line(line: &str) -> Option<(&str, u64)> {
    let mut words = line.trim_start().strip_prefix('#')?.split(' ');
    Some((words.next()?, hexadecimal(words.next()?)?))
}

fn hexadecimal(word: &str) -> Option<u64> {
    u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()
}

/// More than one frame where a function was inlined. The sanitizer's own functions have a name and no file.
fn symbolise(loader: &Loader, address: u64) -> Option<Vec<Frame>> {
    let symbol = loader.find_symbol(address).filter(|_| address < 1 << 32)?;
    let mut frames = Vec::new();
    let mut inlined = loader.find_frames(address).ok()?;
    while let Ok(Some(frame)) = inlined.next() {
        let Some(location) = frame.location else { continue };
        let file = Path::new(location.file.unwrap_or_default());
        frames.push(Frame {
            symbol: symbol.to_owned(),
            file: file.canonicalize().ok().filter(|_| file.is_absolute()).unwrap_or_else(|| file.to_owned()),
            line: location.line.unwrap_or(0),
            column: location.column.unwrap_or(0),
        });
    }
    if frames.is_empty() {
        frames.push(Frame { symbol: symbol.to_owned(), file: PathBuf::new(), line: 0, column: 0 });
    }
    Some(frames)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each address is its own line number.
    fn parse(raw: &str) -> Log {
        let frame = |line| vec![Frame { symbol: "f".into(), file: "/a.c".into(), line: line as u32, column: 1 }];
        Log::parse(raw, Ending::Exited(1), frame)
    }

    fn lines(stack: &[Frame]) -> Vec<u32> {
        stack.iter().map(|frame| frame.line).collect()
    }

    #[test]
    fn tells_the_stacks_of_a_report_apart() {
        let log = parse(
            "habeas: failing malloc:f:1\n    #0 0x9 (p)\n\n\
             ==1==ERROR: AddressSanitizer: heap-use-after-free on address 0x10\nREAD of size 4\n    #0 0x1 (p)\n    \
             #1 0x2 (p)\n\n0x10 is located 0 bytes inside of 64-byte region [0x10,0x50)\nfreed by thread T0 here:\n    \
             #0 0x3 (p)\n\npreviously allocated by thread T0 here:\n    #0 0x4 (p)\n\nThread T1 created by:\n    #0 0x5 (p)\n",
        );
        let [fault] = &log.faults[..] else { panic!("one fault") };
        assert_eq!((fault.kind, fault.block_size), (Some(Kind::UseAfterFree), Some(64)));
        assert_eq!([&fault.stack, &fault.freed, &fault.allocated].map(|s| lines(s)), [vec![1, 2], vec![3], vec![4]]);
        assert_eq!(lines(&log.failed_calls[0]), [9]);
    }

    #[test]
    fn limits_and_wild_pointers_are_no_kind() {
        for line in [
            "==1==ERROR: AddressSanitizer: SEGV on unknown address 0x7f0000000010 (pc 0x1)",
            "==1==ERROR: AddressSanitizer: SEGV on unknown address (pc 0x1 bp 0x2)",
            "==1==ERROR: AddressSanitizer: stack-overflow on address 0x7ffc",
            "==1==ERROR: AddressSanitizer: requested allocation size 0xffffffffffff exceeds maximum supported size",
        ] {
            assert_eq!(parse(line).faults[0].kind, None, "{line}");
        }
        let null = "==1==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000018 (pc 0x1)";
        assert_eq!(parse(null).faults[0].kind, Some(Kind::NullDereference));
    }

    #[test]
    fn what_a_sink_received_cannot_change_the_kind() {
        let log = parse("ERROR: habeas: format-string: printf received: heap-use-after-free %7p");
        assert_eq!(log.faults[0].kind, Some(Kind::FormatString));
    }

    #[test]
    fn a_block_lost_with_its_owner_is_not_its_own_leak() {
        let log = parse("Direct leak of 8 byte(s)\n    #0 0x1 (p)\n\nIndirect leak of 8 byte(s)\n    #0 0x2 (p)\n");
        assert_eq!(log.faults.iter().map(|fault| lines(&fault.stack)).collect::<Vec<_>>(), [[1]]);
    }
}

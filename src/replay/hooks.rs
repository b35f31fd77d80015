//! The C runtime's sources, and its table of the library functions that a program calls.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Compilation, klee};
use crate::finding::Kind;
use crate::ir::Program;
use crate::library::{Family, Library, Model, Returns, SinkKind};

/// The runtime for one project.
pub(super) struct Hooks {
    pub(super) compilation: Compilation,
    pub(super) wrapped: Vec<String>,
}

impl Hooks {
    pub(super) fn new(program: &Program, library: &Library) -> Hooks {
        let is_identifier = |symbol: &str| symbol.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let rows: BTreeMap<&str, Vec<String>> = (program.functions.iter())
            .filter(|function| function.body.is_none() && is_identifier(&function.symbol))
            .filter_map(|function| Some((function.symbol.as_str(), columns(library.model(&function.symbol)?))))
            .filter(|(_, columns)| !columns.is_empty())
            .collect();
        let mut table = String::from("/* The library functions that hooks.c stands in front of. */\n");
        for (symbol, columns) in &rows {
            writeln!(table, "HOOK({symbol}, {})", columns.join(", ")).expect("a string takes any text");
        }
        let files = [("runtime/hooks.c", include_str!("runtime/hooks.c")), ("runtime/hooks.h", &table)];
        Hooks {
            compilation: Compilation::of_texts(files.map(|(name, text)| (name.into(), text.into())), false),
            wrapped: rows.keys().chain(&["main"]).map(|symbol| symbol.to_string()).collect(),
        }
    }
}

impl Compilation {
    pub(super) fn klee() -> Compilation {
        Compilation::of_texts(klee::FILES.map(|(name, text)| (format!("runtime/{name}"), text.into())), true)
    }

    /// Compiles the first of `files`.
    fn of_texts(files: [(String, String); 2], is_instrumented: bool) -> Compilation {
        Compilation { source: files[0].0.clone().into(), arguments: Vec::new(), files: files.into(), is_instrumented }
    }
}

/// The initialisers of the function's `struct hook`.
fn columns(model: &Model) -> Vec<String> {
    let mut columns = Vec::new();
    if let Some(failure) = &model.fails {
        columns.push(format!(".can_fail = true, .failure = {}, .error = {}", failure.result, failure.errno));
    }
    match model.acquires.as_ref().filter(|acquire| acquire.into.is_none()).map(|acquire| acquire.family) {
        Some(Family::Descriptor) => columns.push(".opens = DESCRIPTOR".into()),
        Some(Family::Stream) => columns.push(".opens = STREAM".into()),
        Some(Family::Directory) => columns.push(".opens = DIRECTORY".into()),
        _ => {}
    }
    if model.returns == Returns::FailsAssertion {
        columns.push(format!(".sink = \"{}\"", Kind::AssertionFailure.name()));
    } else if let Some(sink) = model.sink {
        let kind = match sink.kind {
            SinkKind::Path => Kind::PathTraversal,
            SinkKind::Command => Kind::CommandInjection,
            SinkKind::Format => Kind::FormatString,
            SinkKind::Network => Kind::SensitiveDataLeak,
        };
        columns.push(format!(".sink = \"{}\", .text = {}", kind.name(), sink.arg));
        let size = model.reads.iter().find(|buffer| buffer.arg == sink.arg).and_then(|buffer| buffer.size.first());
        columns.extend(size.map(|size| format!(".size = {size}")));
    }
    columns
}

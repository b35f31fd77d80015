//! Small programs with markers: `// safe: KIND` on a line that must be refuted, and `// bug: KIND` on one that must
//! not. `// declared` marks the variable that the next uninitialised read is about. Every external function is public.

mod corpus;
mod power;
mod soundness;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Outside, Pass, Proof, Prover};
use crate::finding::{Candidate, FindingId, Goal, Kind, Place, Step};
use crate::ir::{Op, Program, Site};
use crate::library::Library;
use crate::llvm::testing::program_from_source;

const PRELUDE: &str = "#include <assert.h>\n#include <errno.h>\n#include <fcntl.h>\n#include <pthread.h>\n\
    #include <setjmp.h>\n#include <signal.h>\n#include <stdarg.h>\n#include <stdint.h>\n#include <stdio.h>\n\
    #include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n";

/// As an audit of loose files does it: without a `main`, they are a library.
fn compile(files: &[(&str, &str)]) -> Program {
    let mut program = program_from_source(files);
    let is_library = !program.functions.iter().any(|function| function.is_main());
    for id in program.functions.indices() {
        let is_public = is_library && program.functions[id].is_external && program.is_subject(id);
        program.functions[id].is_public = is_public && program.functions[id].body.is_some();
    }
    program
}

fn sites_on(program: &Program, file: &str, line: usize) -> Vec<Site> {
    let bodies = program.functions.iter_enumerated().filter_map(|(id, it)| Some((id, it.body.as_ref()?)));
    let sites = bodies.flat_map(|(function, body)| body.insts.indices().map(move |inst| Site { function, inst }));
    let is_on_line = |site: &Site| {
        let loc = program.inst(*site).loc;
        loc.line as usize == line && program.files[loc.file].name == file
    };
    sites.filter(is_on_line).collect()
}

fn is_declaration(program: &Program, site: Site) -> bool {
    matches!(program.inst(site).op, Op::Unset { .. } | Op::SlotBegin { .. })
}

fn candidate(program: &Program, kind: Kind, sink: Site, source: Option<Site>) -> Candidate {
    let (calls, failures, arguments) = Default::default();
    Candidate {
        id: FindingId::new(&[]),
        kind,
        place: Place::of(program, sink),
        source: Place::of(program, source.unwrap_or(sink)),
        message: String::new(),
        trace: vec![Step { place: Place::of(program, sink), note: String::new() }],
        model: Vec::new(),
        is_exact: false,
        guess: None,
        goal: Goal { source, sink, failures, root: sink.function, calls, arguments, after: None },
    }
}

/// Each marker's word and kind, with its line.
fn markers(text: &str) -> impl Iterator<Item = (&str, Kind, usize)> {
    (1..).zip(text.lines()).filter_map(|(line, text)| {
        let (word, kind) = text.split_once("// ")?.1.split_once(": ")?;
        Some((word, serde_json::from_value(kind.split_whitespace().next()?.into()).ok()?, line))
    })
}

fn with_prover<T>(program: &Program, test: impl FnOnce(&Prover) -> T) -> T {
    let library = Library::new(&BTreeMap::new());
    test(&Prover::new(program, &library, &Outside::Headers(&FxHashSet::default())))
}

/// Checks the markers of the first file, and gives the proofs.
fn check_files(files: &[(&str, &str)]) -> Vec<Proof> {
    let texts: Vec<String> = files.iter().map(|(_, source)| format!("{PRELUDE}{source}")).collect();
    let program = compile(&files.iter().zip(&texts).map(|(file, text)| (file.0, &**text)).collect::<Vec<_>>());
    let (name, text) = (files[0].0, &texts[0]);
    let (mut proofs, mut wrong) = (Vec::new(), Vec::new());
    assert!(markers(text).count() > 0);
    with_prover(&program, |prover| {
        for (word, kind, line) in markers(text) {
            let declared = (1..line).zip(text.lines()).filter(|(_, text)| text.ends_with("// declared")).last();
            let sites = declared.into_iter().flat_map(|(line, _)| sites_on(&program, name, line));
            let source = sites.into_iter().find(|&site| is_declaration(&program, site));
            let sink = *sites_on(&program, name, line).last().expect("a marked line has code");
            let proof = prover.refute(&candidate(&program, kind, sink, source), false, Pass::Last);
            if proof.is_some() != (word == "safe") {
                wrong.push(format!("{}\n    {proof:?}", text.lines().nth(line - 1).unwrap().trim()));
            }
            proofs.extend(proof);
        }
    });
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    proofs
}

fn check(source: &str) -> Vec<Proof> {
    check_files(&[("a.c", source)])
}

fn check_cpp(source: &str) -> Vec<Proof> {
    check_files(&[("a.cpp", source)])
}

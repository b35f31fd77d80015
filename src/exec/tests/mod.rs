//! Small programs with markers: `// reach: KIND` on a faulty line, `// impossible: KIND` on one that must be proved
//! safe, `// open: KIND` on one that must be neither, and `// source` where a freed block was freed.

mod clients;
mod cpp;
mod discoveries;
mod faults;
mod formats;
mod proofs;
mod steering;

use std::collections::BTreeMap;

use super::{Executor, Outcome, Plan};
use crate::finding::{Candidate, Entry, FindingId, Goal, Kind, Place, Witness};
use crate::ir::{FileRole, Program, Site};
use crate::library::Library;
use crate::llvm::testing::{function_named, program_from_source};

const BUDGET: u64 = 8_000_000;

const PRELUDE: &str = "#include <assert.h>\n#include <ctype.h>\n#include <fcntl.h>\n#include <getopt.h>\n\
    #include <setjmp.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <sys/socket.h>\n\
    #include <time.h>\n#include <unistd.h>\n";

struct Marked {
    text: String,
    program: Program,
    samples: Vec<Vec<u8>>,
}

impl Marked {
    fn new(name: &str, source: &str) -> Marked {
        let text = format!("{PRELUDE}{source}");
        Marked { program: program_from_source(&[(name, &text)]), text, samples: Vec::new() }
    }

    /// The last instruction on a line, counted from 0.
    fn site(&self, line: usize) -> Site {
        let bodies = self.program.functions.iter_enumerated().filter_map(|(id, it)| Some((id, it.body.as_ref()?)));
        let sites = bodies.flat_map(|(function, body)| body.insts.indices().map(move |inst| Site { function, inst }));
        let is_on_line = |site: &Site| {
            let loc = self.program.inst(*site).loc;
            loc.line as usize == line + 1 && self.program.files[loc.file].role == FileRole::Project
        };
        sites.rev().find(is_on_line).expect("a marked line has code")
    }

    /// Each marker's word, with its candidate.
    fn candidates(&self) -> Vec<(&str, Candidate)> {
        let source = self.text.lines().position(|line| line.ends_with("// source")).map(|line| self.site(line));
        let markers = self.text.lines().enumerate().filter_map(|(line, text)| {
            let (word, kind) = text.split_once("// ")?.1.split_once(": ")?;
            Some((word, serde_json::from_value::<Kind>(kind.into()).unwrap(), self.site(line)))
        });
        let candidate = |kind, sink: Site| Candidate {
            id: FindingId::new(&[]),
            kind,
            place: Place::of(&self.program, sink),
            source: Place::of(&self.program, source.unwrap_or(sink)),
            message: String::new(),
            trace: Vec::new(),
            model: Vec::new(),
            is_exact: false,
            guess: None,
            goal: Goal {
                source,
                sink,
                failures: Vec::new(),
                root: sink.function,
                calls: Vec::new(),
                arguments: Vec::new(),
                after: None,
            },
        };
        markers.map(|(word, kind, sink)| (word, candidate(kind, sink))).collect()
    }

    fn main(&self) -> Entry {
        Entry::Main { function: function_named(&self.program, "main"), arguments: Vec::new() }
    }

    /// One for each marker.
    fn outcomes(&self, entry: Entry) -> Vec<Outcome> {
        let (library, marked, seeds) = (Library::new(&BTreeMap::new()), self.candidates(), [Witness::new(entry)]);
        let candidates: Vec<&Candidate> = marked.iter().map(|it| &it.1).collect();
        let plan = Plan { seeds: &seeds, samples: &self.samples, candidates: &candidates, budget: BUDGET };
        Executor::new(&self.program, &library).explore(plan).outcomes
    }

    /// Explores `entry`, checks each marker, and gives the witnesses. Each must also fault when run as it is.
    fn check(&self, entry: Entry) -> Vec<Witness> {
        let (library, marked, outcomes) = (Library::new(&BTreeMap::new()), self.candidates(), self.outcomes(entry));
        let executor = Executor::new(&self.program, &library);
        assert!(!outcomes.is_empty());
        let mut witnesses = Vec::new();
        for ((word, Candidate { kind, place, .. }), outcome) in marked.into_iter().zip(outcomes) {
            match (word, outcome) {
                ("reach", Outcome::Reached(witness)) | ("unchecked", Outcome::Unchecked(witness)) => {
                    let faults = executor.run(&witness, BUDGET).faults;
                    assert!(Witness::marked_bytes(kind).is_some() || faults.iter().any(|fault| fault.kind == kind));
                    witnesses.push(witness);
                }
                ("impossible", Outcome::Impossible(_)) | ("open", Outcome::Missed(_)) => {}
                (_, outcome) => panic!("line {}: expected {word}, got {outcome:?}", place.line),
            }
        }
        witnesses
    }
}

fn check_main(name: &str, source: &str) -> Vec<Witness> {
    let marked = Marked::new(name, source);
    marked.check(marked.main())
}

fn check_c(source: &str) -> Vec<Witness> {
    check_main("main.c", source)
}

fn arguments(witness: &Witness) -> Vec<String> {
    let Entry::Main { arguments, .. } = &witness.entry else { panic!("not a run of main") };
    arguments.iter().map(|argument| String::from_utf8_lossy(argument).into_owned()).collect()
}

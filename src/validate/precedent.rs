//! The orders in which the project's own programs, tests and examples call its API.

use std::fs;
use std::sync::OnceLock;

use regex::bytes::Regex;
use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use crate::capture::Project;
use crate::ir::{FuncId, Op, Operand, Program};

/// Larger files are generated, or amalgamations.
const LARGEST_FILE: u64 = 1 << 20;

pub(super) struct Precedents<'a> {
    project: &'a Project,
    program: &'a Program,
    /// For each caller, the names of the public functions that it calls, in order.
    orders: OnceLock<Vec<Vec<&'a str>>>,
}

impl<'a> Precedents<'a> {
    pub(super) fn new(project: &'a Project, program: &'a Program) -> Precedents<'a> {
        Precedents { project, program, orders: OnceLock::new() }
    }

    /// Whether one function of the project makes these calls in this order.
    pub(super) fn include(&self, calls: &[FuncId]) -> bool {
        self.orders().iter().any(|order| {
            let mut rest = order.iter();
            calls.iter().all(|&call| rest.any(|name| *name == self.program.functions[call].name))
        })
    }

    /// The same, with no other call of the API between them.
    pub(super) fn include_in_a_row(&self, calls: &[FuncId]) -> bool {
        let names: Vec<&str> = calls.iter().map(|&id| &*self.program.functions[id].name).collect();
        self.orders().iter().any(|order| order.windows(names.len()).any(|window| window == names))
    }

    fn orders(&self) -> &[Vec<&'a str>] {
        self.orders.get_or_init(|| [self.in_program(), self.in_unbuilt_files()].concat())
    }

    fn in_program(&self) -> Vec<Vec<&'a str>> {
        let functions = &self.program.functions;
        let public_callee = |op: &Op| match op {
            Op::Call(call) => match call.callee {
                Operand::Function(callee) if functions[callee].is_public => Some(&*functions[callee].name),
                _ => None,
            },
            _ => None,
        };
        let bodies = functions.iter().filter_map(|function| function.body.as_ref());
        let orders =
            bodies.map(|body| body.insts.iter().filter_map(|inst| public_callee(&inst.op)).collect::<Vec<_>>());
        orders.filter(|order| order.len() > 1).collect()
    }

    /// A build seldom makes the tests and examples, so their text is read. A function ends at a brace that starts a
    /// line.
    fn in_unbuilt_files(&self) -> Vec<Vec<&'a str>> {
        let public = self.program.functions.iter().filter(|function| function.is_public);
        let public: FxHashSet<&str> = public.map(|function| &*function.name).collect();
        let call_or_end = Regex::new(r"(?m-u)^\}|[ \t(!=](\w+)\s*\(").expect("a valid pattern");
        let is_unbuilt_source = |file: &walkdir::DirEntry| {
            file.path().extension().is_some_and(|extension| ["c", "cc", "cpp"].iter().any(|known| extension == *known))
                && file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= LARGEST_FILE)
                && self.project.units.iter().all(|unit| unit.source != file.path())
        };
        let mut orders = Vec::new();
        for file in WalkDir::new(&self.project.root).into_iter().flatten().filter(is_unbuilt_source) {
            let text = fs::read(file.path()).unwrap_or_default();
            let mut order = Vec::new();
            for found in call_or_end.captures_iter(&text) {
                match found.get(1) {
                    Some(name) => order.extend(public.get(&*String::from_utf8_lossy(name.as_bytes())).copied()),
                    None => orders.push(std::mem::take(&mut order)),
                }
            }
        }
        orders.retain(|order| order.len() > 1);
        orders
    }
}

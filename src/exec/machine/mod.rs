//! The interpreter: runs the program on one input, and records the path that it took.

mod access;
mod arithmetic;
mod calls;
mod client;
mod decisions;
mod declared;
mod entry;
mod heap;
mod leaks;
mod lookup;
mod step;
mod taint;
mod text;
mod wide;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(super) use self::calls::{Arguments, Builtin};
pub(super) use self::text::Text;
use super::context::{Context, Contexts};
use super::cxx::Runtime;
use super::image::{BlockIndex, Image};
use super::input::{Input, Source, SourceId, Unknown};
use super::libc::Process;
use super::memory::Memory;
use super::outcome::{End, Stop};
use super::path::{Path, Way};
use super::symbols::Symbols;
use super::targets::Targets;
use super::value::Value;
use crate::finding::{Callback, Entry, InjectedFailure, Kind};
use crate::ir::{Body, FuncId, InstId, Loc, Site};
use crate::smt::{Term, Var};

/// One machine serves all the runs of an exploration.
pub(super) struct Machine<'a> {
    pub image: &'a Image<'a>,
    pub targets: Targets<'a>,
    pub symbols: Symbols,
    pub contexts: Contexts,
    pub memory: Memory<'a>,
    tables: lookup::Tables,
    switches: decisions::Switches,
    /// How often this run entered each block; it saturates.
    pub visits: Vec<u8>,

    /// The files that some run has read by lines, and that should therefore grow by letters.
    pub text_files: FxHashSet<SourceId>,
    /// A resource that the next run will leak, to be followed to the function that loses it.
    pub watched: Option<u64>,
    /// Whether a file that the input does not mention exists, empty.
    pub invents_files: bool,
    /// Whether values carry terms. A run without them is quicker, and leaves no forks for branches.
    pub follows_input: bool,
    /// A run with this many injected failures leaves no forks for more.
    pub max_failures: usize,

    pub input: Input,
    pub record: Record,
    pub process: Process,
    pub runtime: Runtime,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    /// The registers, locals and slot addresses of every frame.
    stack: Vec<Value>,
    /// The stack objects of every frame.
    stack_objects: Vec<u64>,
    /// What the last call to return gave.
    results: SmallVec<[Value; 2]>,
    wide_values: Vec<u128>,
    step_limit: u64,
}

/// What is known of the current or last run.
#[derive(Default)]
pub(super) struct Record {
    pub end: Option<End>,
    pub steps: u64,
    pub path: Path,
    pub incidents: Vec<Incident>,
    /// The blocks that it entered.
    pub blocks: Vec<BlockIndex>,
    /// The injected failures that happened.
    pub failures: Vec<InjectedFailure>,
    /// Why its path may not describe every run that shares it.
    pub inexact: Option<Stop>,
    /// Progress within a library function, which has no blocks to show it: the directives that `scanf` has matched.
    pub stage: u32,
    /// The last of a client's actions that it started.
    pub step: u32,
    /// The callbacks that a client has passed, each with its answer.
    callbacks: Vec<(Callback, Value)>,
    /// How deep the call is that holds the watched resource or, if none is holding it, that lost it.
    pub holder_depth: usize,
    is_holding: bool,
    /// Whether faults that are no target's matter. A client's do only if it has no targets: it may break preconditions.
    pub seeks_strays: bool,
    /// The part of standard input that was read as a password.
    pub secret: Range<u32>,
    /// How often each instruction that is no target's sink has been checked for a possible fault.
    probes: FxHashMap<Site, u8>,
    /// How many forks it has left at sinks since it stopped recording its path.
    late_faults: u32,
    armed: Option<u32>,
    /// How many writable globals it has had described as tables.
    writable_tables: u32,
    /// The unknowns on which alone some fixed value depended.
    fixed: FxHashSet<Var>,
    fallible_calls: FxHashMap<(Site, FuncId), u32>,
}

/// A fault that happened.
#[derive(Debug, Clone)]
pub(super) struct Incident {
    pub kind: Kind,
    pub context: Context,
    /// Where the block was freed or, for a leak, acquired.
    pub history: Context,
    /// A sanitizer would report another fault in its place: the first unset value, or the lost owner of a lost block.
    pub is_secondary: bool,
    /// For a leak, the address of the block, or the descriptor.
    pub resource: u64,
    /// The address, size or divisor at fault, as far as it depends on the input.
    pub causes: SmallVec<[Term; 2]>,
}

#[derive(Clone, Copy)]
struct Frame<'a> {
    function: FuncId,
    body: &'a Body,
    first_block: BlockIndex,
    /// The instruction that is running.
    at: InstId,
    /// Where its parts of the stack start and end.
    regs: usize,
    locals: usize,
    slots: usize,
    end: usize,
    first_object: usize,
    /// The address of its variadic arguments.
    extra_arguments: u64,
    /// Its callers' stack, once something has asked for it.
    context: Option<Context>,
}

/// Why an instruction did not simply finish.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Halt {
    /// The run is over, and its record says how.
    Ended,
    /// An exception or `longjmp` moved control to another frame.
    Jumped,
}

pub(super) type Step<T = Value> = Result<T, Halt>;

impl<'a> Machine<'a> {
    pub(super) fn new(image: &'a Image<'a>, targets: Targets<'a>) -> Machine<'a> {
        Machine {
            image,
            targets,
            symbols: Symbols::new(),
            contexts: Contexts::default(),
            memory: Memory::new(image.program, &image.spare_spaces),
            tables: lookup::Tables::default(),
            switches: decisions::Switches::default(),
            visits: vec![0; image.block_count],
            text_files: FxHashSet::default(),
            watched: None,
            invents_files: true,
            follows_input: true,
            max_failures: 0,
            input: Input::default(),
            record: Record::default(),
            process: Process::default(),
            runtime: Runtime::default(),
            frame: Frame::bottom(image),
            callers: Vec::new(),
            stack: Vec::new(),
            stack_objects: Vec::new(),
            results: SmallVec::new(),
            wide_values: Vec::new(),
            step_limit: 0,
        }
    }

    /// Runs `constructors` and then `entry` on `input`. The result is in `record`.
    pub(super) fn run(&mut self, entry: &Entry, constructors: &[FuncId], input: Input, step_limit: u64) {
        for &block in &self.record.blocks {
            self.visits[block as usize] = 0;
        }
        self.memory.reset();
        (self.record, self.process, self.runtime) = Default::default();
        (self.input, self.step_limit, self.frame) = (input, step_limit, Frame::bottom(self.image));
        self.callers.clear();
        self.stack_objects.clear();
        self.wide_values.clear();

        if self.run_entry(entry, constructors) != Err(Halt::Ended) {
            self.crash();
        }
        if self.memory.has_reused_stack {
            self.approximate(Stop::Memory);
        }
    }

    pub(super) fn end(&mut self, end: End) -> Halt {
        self.record.end = Some(end);
        Halt::Ended
    }

    /// Ends the run as `abort` would.
    pub(super) fn crash(&mut self) -> Halt {
        self.end(End::Crashed)
    }

    /// Gives the run up.
    pub(super) fn stop(&mut self, reason: Stop) -> Halt {
        self.record.inexact = Some(reason.clone());
        self.end(End::Stopped(reason))
    }

    /// Lets the run go on, though it can no longer be part of a proof.
    pub(super) fn approximate(&mut self, reason: Stop) {
        self.record.inexact.get_or_insert(reason);
    }

    /// The library function that is running does more than its model.
    pub(super) fn approximate_call(&mut self, name: &str) {
        self.record.inexact.get_or_insert_with(|| Stop::Unmodelled(name.to_owned()));
    }

    /// A value that could be another in a real run.
    pub(super) fn opaque(&self, bits: u64) -> Value {
        Value::with_term(bits, if self.record.inexact.is_some() { Value::CONCRETE } else { Value::OPAQUE })
    }

    /// Notes a fault of the running instruction that does not end the run.
    pub(super) fn report(&mut self, kind: Kind, causes: &[Value]) -> &mut Incident {
        let context = self.context();
        let causes = causes.iter().filter(|cause| cause.has_term()).map(|cause| cause.term).collect();
        self.record.incidents.push(Incident { kind, context, history: None, is_secondary: false, resource: 0, causes });
        self.record.incidents.last_mut().expect("one was just added")
    }

    /// Ends the run with a fault of the running instruction.
    pub(super) fn fault(&mut self, kind: Kind, causes: &[Value]) -> Halt {
        self.report(kind, causes);
        self.end(End::Faulted)
    }

    /// Notes a use that MSan checks.
    #[inline(always)]
    pub(super) fn require_set(&mut self, value: Value) {
        if value.unset != 0 {
            self.use_unset();
        }
    }

    #[cold]
    fn use_unset(&mut self) {
        const MAX_REPORTED: usize = 16;
        self.approximate(Stop::Unset);
        let (context, incidents) = (self.context(), &self.record.incidents);
        if incidents.len() < MAX_REPORTED && incidents.iter().all(|incident| incident.context != context) {
            let is_secondary = incidents.iter().any(|incident| incident.kind == Kind::UninitializedRead);
            self.report(Kind::UninitializedRead, &[]).is_secondary = is_secondary;
        }
    }

    /// Counts work that a library function does.
    pub(super) fn charge(&mut self, steps: u64) -> Step<()> {
        self.record.steps += steps;
        if self.record.steps > self.step_limit { Err(self.stop(Stop::Steps)) } else { Ok(()) }
    }

    pub(super) fn source(&mut self, source: Source) -> SourceId {
        self.symbols.sources.id(source)
    }

    /// The value that `unknown` has in this run.
    pub(super) fn unknown(&mut self, unknown: Unknown) -> Value {
        let term = if self.follows_input { self.symbols.variable(unknown) } else { Value::CONCRETE };
        Value::with_term(self.input.value(unknown), term)
    }

    /// The running instruction and the calls that led to it, innermost first.
    fn call_stack(&self) -> impl Iterator<Item = Site> {
        std::iter::once(&self.frame).chain(self.callers.iter().rev()).take(self.callers.len()).map(Frame::site)
    }

    pub(super) fn context(&mut self) -> Context {
        if self.callers.is_empty() {
            return None;
        }
        if self.frame.context.is_none() {
            let known = self.callers.iter().rposition(|frame| frame.context.is_some()).expect("the bottom has one");
            let mut context = self.callers[known].context.flatten();
            for frame in &mut self.callers[known.max(1)..] {
                frame.context = Some(context);
                context = self.contexts.push(context, frame.site());
            }
            self.frame.context = Some(context);
        }
        self.contexts.push(self.frame.context.flatten(), self.frame.site())
    }

    /// Whether to ask if the running instruction could fault: always at a sink, and elsewhere, if strays matter, the first few times.
    fn probe(&mut self, kind: Kind) -> Option<Way> {
        const MAX_PROBES: u8 = 3;
        if self.is_sink(kind) {
            return Some(Way::Unknown);
        }
        if !self.record.seeks_strays {
            return None;
        }
        let count = self.record.probes.entry(self.frame.site()).or_default();
        *count = count.saturating_add(1);
        (*count <= MAX_PROBES).then_some(Way::Aside)
    }

    /// Where a fault of the running instruction would be reported.
    pub(super) fn place(&self) -> Option<Loc> {
        self.image.reported_place(self.call_stack())
    }

    /// Whether the search looks for a fault of this kind at the running instruction.
    pub(super) fn is_sink(&self, kind: Kind) -> bool {
        self.place().is_some_and(|loc| self.targets.at(kind, loc).any(|index| self.targets.all[index].is_open))
    }
}

impl<'a> Frame<'a> {
    fn bottom(image: &'a Image<'a>) -> Frame<'a> {
        Frame {
            function: FuncId::new(0),
            body: &image.no_body,
            first_block: 0,
            at: InstId::new(0),
            regs: 0,
            locals: 0,
            slots: 0,
            end: 0,
            first_object: 0,
            extra_arguments: 0,
            context: Some(None),
        }
    }

    fn site(&self) -> Site {
        Site { function: self.function, inst: self.at }
    }
}

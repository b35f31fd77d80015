//! Every function's graph, on demand: from memory, else from the cache, else built. So any of them can be dropped.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, Weak};

use index_vec::IndexVec;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cache::{Digest, Keys, Store};
use super::memory;
use super::stage_one::Job;
use crate::checkers;
use crate::graph::{self, Context, Graph, Schedule};
use crate::ir::FuncId;
use crate::sparse::{self, Checker, Engine, Flows, Trust};

pub(super) struct Shelf<'a> {
    pub(super) context: Context<'a>,
    pub(super) checkers: Vec<&'static Checker>,
    pub(super) keys: Keys,
    pub(super) trust: Trust,
    schedule: Schedule,
    engine: Engine,
    store: &'a Store,
    /// A function has at most one graph in memory. A thread that holds a function's
    /// lock takes only those of functions that precede it.
    graphs: IndexVec<FuncId, Mutex<Result<Weak<Graph>, String>>>,
    kept: Mutex<Kept>,
}

/// The graphs that stay in memory although nothing is using them.
struct Kept {
    graphs: Vec<Arc<Graph>>,
    bytes: usize,
    most_bytes: usize,
    spills: usize,
}

/// What is found in a function while its graph is built.
#[derive(Serialize, Deserialize)]
pub(super) struct Searched {
    pub(super) flows: Flows,
    pub(super) was_cut: bool,
}

impl<'a> Shelf<'a> {
    pub(super) fn new(job: &Job<'a>, store: &'a Store) -> Shelf<'a> {
        let Job { program, calls, library, settings, .. } = *job;
        let (context, schedule) =
            rayon::join(|| Context::new(program, calls, library), || Schedule::new(program, calls));
        let trust = Trust::new(program);
        let keys = Keys::new(&context, &schedule, settings.digest(), &|function| trust.covers(function));
        Shelf {
            context,
            checkers: checkers::ALL.into_iter().filter(|checker| settings.checks(checker.kind)).collect(),
            keys,
            trust,
            schedule,
            engine: settings.engine,
            store,
            graphs: program.functions.iter().map(|_| Mutex::new(Ok(Weak::new()))).collect(),
            kept: Mutex::new(Kept {
                graphs: Vec::new(),
                bytes: 0,
                most_bytes: memory::bytes_for_graphs(settings),
                spills: 0,
            }),
        }
    }

    /// Builds the graphs that the cache lacks, in parallel. Calls `step` for every function.
    pub(super) fn fill(&self, step: &(dyn Fn() + Sync)) {
        self.schedule.run(&|function| {
            self.store.keep(self.search_key(function));
            if !self.store.keep(self.keys.graph(function)) {
                self.graph(function).ok();
            }
            step();
        });
    }

    /// The error says why the function has none.
    pub(super) fn graph(&self, function: FuncId) -> Result<Arc<Graph>, String> {
        let program = self.context.program;
        if program.functions[function].body.is_none() || program.is_client(function) {
            return Err("it has no body".to_owned());
        }
        let mut slot = self.graphs[function].lock().expect("panics are caught under the lock");
        if let Some(graph) = slot.as_ref()?.upgrade() {
            return Ok(graph);
        }
        let made = guarded(|| self.get(self.keys.graph(function)).unwrap_or_else(|| self.build(function).0));
        *slot = made.as_ref().map(Arc::downgrade).map_err(String::clone);
        drop(slot);
        made.inspect(|graph| self.keep(graph))
    }

    /// Only for a function that has a graph.
    pub(super) fn searched(&self, function: FuncId) -> Searched {
        self.get(self.search_key(function)).unwrap_or_else(|| self.build(function).1)
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: Digest) -> Option<T> {
        self.keys.names.get(self.store, key)
    }

    pub(super) fn put(&self, key: Digest, value: &impl Serialize) {
        self.keys.names.put(self.store, key, value);
    }

    pub(super) fn spills(&self) -> usize {
        self.kept.lock().expect("nothing panics under the lock").spills
    }

    fn build(&self, function: FuncId) -> (Arc<Graph>, Searched) {
        let (context, program) = (&self.context, self.context.program);
        // Recursion is unrolled twice: the inner graph's own recursive calls are abstract.
        let is_recursive = context.calls.callees(function).contains(&function);
        let inner = is_recursive
            .then(|| Arc::new(graph::build(context, function, &self.callees(function, None)).finish(Vec::new())));
        let mut draft = graph::build(context, function, &self.callees(function, inner));
        let is_subject = program.is_subject(function);
        let mut flows = if is_subject { sparse::search(program, &mut draft, &self.checkers) } else { Flows::default() };
        let was_cut = draft.was_cut;
        let graph = self.engine.finish(draft, &mut flows);
        let searched = Searched { flows, was_cut };
        if is_subject {
            self.put(self.search_key(function), &searched);
        }
        self.put(self.keys.graph(function), &graph);
        (Arc::new(graph), searched)
    }

    /// The graphs that `caller`'s may use. `inner` is for its calls of itself.
    fn callees(&self, caller: FuncId, inner: Option<Arc<Graph>>) -> impl Fn(FuncId) -> Option<Arc<Graph>> {
        move |callee| match callee == caller {
            true => inner.clone(),
            false => self.schedule.precedes(callee, caller).then(|| self.graph(callee))?.ok(),
        }
    }

    fn search_key(&self, function: FuncId) -> Digest {
        Digest::of(&("flows", self.keys.graph(function)))
    }

    fn keep(&self, graph: &Arc<Graph>) {
        let mut kept = self.kept.lock().expect("nothing panics under the lock");
        if kept.bytes > kept.most_bytes {
            kept.graphs.clear();
            (kept.bytes, kept.spills) = (0, kept.spills + 1);
        }
        kept.bytes += graph.bytes();
        kept.graphs.push(graph.clone());
    }
}

/// A panic in one function's analysis costs that function alone.
pub(super) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        format!("internal error ({})", text.unwrap_or("no message"))
    })
}

//! Stage one: builds every function's graph, callees first, then solves the flows found in them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use index_vec::IndexVec;
use rayon::prelude::*;
use serde::Serialize;

use super::Settings;
use crate::checkers;
use crate::finding::{Candidate, FindingId};
use crate::graph::{self, CallGraph, Context, Graph, Schedule};
use crate::ir::{FuncId, Program};
use crate::library::Library;
use crate::sparse::{self, Checker, Engine, Flows, Graphs, Tally};

/// What stage one did and did not look at.
#[derive(Debug, Default, Serialize)]
pub struct Coverage {
    /// The project's function bodies.
    pub total: usize,
    pub analysed: usize,
    /// Functions that were given up on, and why.
    pub problems: Vec<String>,
    /// Functions so large that some of their calls and loops were abstract.
    pub cut_functions: Vec<String>,
    /// Flows from a source that already had its share.
    pub dropped_flows: usize,
    pub solving: Tally,
}

struct Analysed {
    graph: Arc<Graph>,
    flows: Flows,
    was_cut: bool,
}

/// Calls `progress` with the steps done and their total, and `emit` with each candidate, in an order that is always the
/// same.
pub fn run(
    program: &Program,
    library: &Library,
    settings: &Settings,
    progress: &(dyn Fn(usize, usize) + Sync),
    emit: &(dyn Fn(Candidate) + Sync),
) -> Coverage {
    let subjects: Vec<_> =
        program.functions.indices().filter(|&f| program.functions[f].body.is_some() && program.is_subject(f)).collect();
    let done = AtomicUsize::new(0);
    let step = || progress(done.fetch_add(1, Ordering::Relaxed) + 1, program.functions.len() + subjects.len());
    let calls = CallGraph::new(program);
    let context = Context::new(program, &calls, library);
    let checkers: Vec<_> = checkers::ALL.into_iter().filter(|checker| settings.checks(checker.kind)).collect();
    let analysed = build_graphs(&context, &checkers, settings.engine, &step);
    let graphs = analysed.iter().map(|result| result.as_ref().ok().map(|analysed| analysed.graph.clone())).collect();
    let graphs =
        Graphs { program, calls: &calls, graphs, effort: settings.budgets.solving.get(), engine: settings.engine };
    let solve = |&function: &FuncId| {
        let solved = analysed[function]
            .as_ref()
            .map_err(String::clone)
            .and_then(|analysed| guarded(|| solve(&graphs, analysed)));
        step();
        solved
    };
    let solved: Vec<_> = subjects.par_iter().with_max_len(1).map(solve).collect();

    let mut coverage = Coverage { total: subjects.len(), ..Coverage::default() };
    let mut candidates = Vec::new();
    for (&function, solved) in subjects.iter().zip(solved) {
        let name = &program.functions[function].name;
        match (solved, &analysed[function]) {
            (Ok((found, tally)), Ok(analysed)) => {
                candidates.extend(found);
                coverage.analysed += 1;
                coverage.solving += tally;
                coverage.dropped_flows += analysed.flows.dropped;
                coverage.cut_functions.extend(analysed.was_cut.then(|| name.clone()));
            }
            (solved, _) => coverage.problems.extend(solved.err().map(|why| format!("{name} was not analysed: {why}"))),
        }
    }
    for solved in solve_sequences(&context, &graphs, &checkers) {
        match solved {
            Ok((found, tally)) => {
                candidates.extend(found);
                coverage.solving += tally;
            }
            Err(why) => coverage.problems.push(format!("a sequence of calls was not analysed: {why}")),
        }
    }
    distinct(candidates).into_iter().for_each(emit);
    coverage
}

/// The inferred triples of the project's functions, or of those with this name.
pub fn specs(program: &Program, library: &Library, name: Option<&str>) -> Vec<String> {
    let analysed = build_graphs(&Context::new(program, &CallGraph::new(program), library), &[], Engine::Fused, &|| ());
    let is_wanted = |&function: &FuncId| {
        program.is_subject(function) && name.is_none_or(|name| program.functions[function].name == name)
    };
    let mut wanted: Vec<_> = program.functions.indices().filter(is_wanted).collect();
    wanted
        .sort_by_key(|&function| program.functions[function].loc.map(|loc| (&program.files[loc.file].name, loc.line)));
    wanted.into_iter().filter_map(|function| Some(analysed[function].as_ref().ok()?.graph.spec(program))).collect()
}

fn build_graphs(
    context: &Context,
    checkers: &[&'static Checker],
    engine: Engine,
    step: &(dyn Fn() + Sync),
) -> IndexVec<FuncId, Result<Analysed, String>> {
    let (program, calls) = (context.program, context.calls);
    let schedule = Schedule::new(program, calls);
    let results: IndexVec<FuncId, OnceLock<Result<Analysed, String>>> =
        program.functions.iter().map(|_| OnceLock::new()).collect();
    let analyse = |function: FuncId| {
        let finished = |callee: FuncId| {
            Some(results[callee].get().filter(|_| schedule.precedes(callee, function))?.as_ref().ok()?.graph.clone())
        };
        // Recursion is unrolled twice: the inner graph's own recursive calls are abstract.
        let is_recursive = calls.callees(function).contains(&function);
        let inner = is_recursive.then(|| Arc::new(graph::build(context, function, &finished).finish(Vec::new())));
        let mut draft = graph::build(context, function, &|callee| {
            if callee == function { inner.clone() } else { finished(callee) }
        });
        let mut flows =
            if program.is_subject(function) { sparse::search(program, &mut draft, checkers) } else { Flows::default() };
        let was_cut = draft.was_cut;
        Analysed { graph: Arc::new(engine.finish(draft, &mut flows)), flows, was_cut }
    };
    schedule.run(&|function| {
        if program.functions[function].body.is_some() && !program.is_client(function) {
            results[function].get_or_init(|| guarded(|| analyse(function)));
        }
        step();
    });
    results.into_iter().map(|result| result.into_inner().unwrap_or_else(|| Err("it has no body".to_owned()))).collect()
}

/// State between calls: each promising pair of public functions is analysed as if a client called them in turn.
fn solve_sequences(
    context: &Context,
    graphs: &Graphs,
    checkers: &[&'static Checker],
) -> Vec<Result<(Vec<Candidate>, Tally), String>> {
    let program = context.program;
    let is_public =
        |graph: &&Arc<Graph>| program.functions[graph.function].is_public && program.is_subject(graph.function);
    let public: Vec<_> = graphs.graphs.iter().flatten().filter(is_public).cloned().collect();
    let analyse = |sequence| {
        let mut draft = graph::build_sequence(context, sequence);
        let mut flows = sparse::search_sequence(program, &mut draft, sequence, checkers);
        solve(graphs, &Analysed { graph: Arc::new(graphs.engine.finish(draft, &mut flows)), flows, was_cut: false })
    };
    let sequences = graph::match_states(program, &public);
    sequences.par_iter().map(|sequence| guarded(|| analyse(sequence))).collect()
}

fn solve(graphs: &Graphs, analysed: &Analysed) -> (Vec<Candidate>, Tally) {
    let solve_group = |group: &Vec<sparse::Flow>| {
        let mut tally = Tally::default();
        let found = sparse::judge(graphs, &analysed.graph, group, &mut tally);
        (found.iter().filter_map(|found| sparse::describe(graphs.program, found)).collect(), tally)
    };
    analysed.flows.groups.par_iter().map(solve_group).reduce(Default::default, |mut all: (Vec<_>, Tally), one| {
        all.0.extend(one.0);
        all.1 += one.1;
        all
    })
}

/// A panic in one function's analysis costs that function alone.
fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        format!("internal error ({})", text.unwrap_or("no message"))
    })
}

/// One candidate for each kind, line and source line, each with an id of its own.
fn distinct(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let key = |c: &Candidate| (c.kind, c.place.file.clone(), c.place.line, c.source.file.clone(), c.source.line);
    candidates.sort_by_cached_key(|candidate| {
        (key(candidate), candidate.guess, candidate.model.is_empty(), candidate.trace.len())
    });
    candidates.dedup_by(|a, b| key(a) == key(b));
    let mut namesakes = rustc_hash::FxHashMap::<FindingId, usize>::default();
    for candidate in &mut candidates {
        let earlier = namesakes.entry(candidate.id.clone()).or_default();
        candidate.id = FindingId::new(&[&candidate.id.to_string(), &earlier.to_string()]);
        *earlier += 1;
    }
    candidates
}

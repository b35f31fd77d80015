//! Solves the flows of a function or a pair of calls, unless the cache has an answer whose grounds have not changed.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use index_vec::IndexVec;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use typed_arena::Arena;

use super::Settings;
use super::cache::Digest;
use super::graphs::{Searched, Shelf, guarded};
use super::stage_one::Job;
use crate::finding::Candidate;
use crate::graph::{self, Graph, ObjectState, Pair, Sequence};
use crate::ir::FuncId;
use crate::sparse::{self, Flow, Flows, Graphs, Tally};

pub(super) struct Solver<'a> {
    shelf: &'a Shelf<'a>,
    settings: &'a Settings,
    /// Changes when a function gains or loses a caller.
    callers: IndexVec<FuncId, OnceLock<Digest>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Solved {
    pub(super) candidates: Vec<Candidate>,
    /// The flows that the budget left unsolved, in a few words each.
    pub(super) unsolved: Vec<String>,
    pub(super) tally: Tally,
    pub(super) dropped_flows: usize,
    pub(super) was_cut: bool,
    /// Only a public function has any.
    pub(super) states: Vec<ObjectState>,
    #[serde(skip)]
    pub(super) is_reused: bool,
    grounds: BTreeSet<Ground>,
}

/// Something that an answer rests on, beyond the graph that its flows are in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Ground {
    Callers(FuncId),
    Graph(FuncId),
    Lines(FuncId),
}

impl<'a> Solver<'a> {
    pub(super) fn new(job: &Job<'a>, shelf: &'a Shelf) -> Solver<'a> {
        Solver {
            shelf,
            settings: job.settings,
            callers: job.program.functions.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    pub(super) fn function(&self, function: FuncId) -> Result<Solved, String> {
        let program = self.shelf.context.program;
        self.cached(Digest::of(&("function", self.shelf.keys.graph(function))), || {
            let graph = self.shelf.graph(function)?;
            let Searched { flows, was_cut } = self.shelf.searched(function);
            let states = if program.functions[function].is_public { graph.object_states(program) } else { Vec::new() };
            Ok(Solved { dropped_flows: flows.dropped, was_cut, states, ..self.solve(&graph, &flows) })
        })
    }

    /// State between calls: the pair is analysed as if a client called them in turn.
    pub(super) fn pair(&self, pair: Pair) -> Result<Solved, String> {
        let Pair { first: (first, first_parameter), second: (second, second_parameter) } = pair;
        let Shelf { context, checkers, keys, .. } = self.shelf;
        self.cached(
            Digest::of(&("pair", keys.graph(first), first_parameter, keys.graph(second), second_parameter)),
            || {
                let (first, second) = (self.shelf.graph(first)?, self.shelf.graph(second)?);
                let sequence = Sequence { first, first_parameter, second, second_parameter };
                let mut draft = graph::build_sequence(context, &sequence);
                let mut flows = sparse::search_sequence(context.program, &mut draft, &sequence, checkers);
                Ok(self.solve(&self.settings.engine.finish(draft, &mut flows), &flows))
            },
        )
    }

    fn cached(&self, key: Digest, solve: impl FnOnce() -> Result<Solved, String>) -> Result<Solved, String> {
        if let Some((solved, state)) = self.shelf.get::<(Solved, Digest)>(key)
            && state == self.state(&solved.grounds)
        {
            return Ok(Solved { is_reused: true, ..solved });
        }
        let solved = guarded(solve)??;
        self.shelf.put(key, &(&solved, self.state(&solved.grounds)));
        Ok(solved)
    }

    fn state(&self, grounds: &BTreeSet<Ground>) -> Digest {
        let Shelf { context, keys, .. } = self.shelf;
        let callers = |function| {
            let callers = context.calls.callers(function).iter().filter(|&&caller| !context.program.is_client(caller));
            Digest::of_all(callers.map(|&caller| keys.names.of(caller)))
        };
        Digest::of_all(grounds.iter().map(|&ground| match ground {
            Ground::Callers(function) => *self.callers[function].get_or_init(|| callers(function)),
            Ground::Graph(function) => keys.graph(function),
            Ground::Lines(function) => keys.lines(function),
        }))
    }

    fn solve(&self, graph: &Graph, flows: &Flows) -> Solved {
        flows.groups.par_iter().map(|group| self.solve_group(graph, group)).reduce(Solved::default, |mut all, one| {
            all.candidates.extend(one.candidates);
            all.unsolved.extend(one.unsolved);
            all.tally += one.tally;
            all.grounds.extend(one.grounds);
            all
        })
    }

    fn solve_group(&self, graph: &Graph, group: &[Flow]) -> Solved {
        let (context, grounds, in_use) = (&self.shelf.context, RefCell::new(BTreeSet::new()), Arena::new());
        let known = RefCell::new(FxHashMap::default());
        let graphs = Graphs {
            program: context.program,
            callers: &|function| {
                grounds.borrow_mut().insert(Ground::Callers(function));
                context.calls.callers(function)
            },
            graph: &|function| {
                *known.borrow_mut().entry(function).or_insert_with(|| {
                    grounds.borrow_mut().insert(Ground::Graph(function));
                    Some(&**in_use.alloc(self.shelf.graph(function).ok()?))
                })
            },
            effort: self.settings.budgets.solving.get(),
            engine: self.settings.engine,
        };
        let mut tally = Tally::default();
        let found = sparse::judge(&graphs, graph, group, &mut tally);
        let described = |are_unsolved: bool| {
            let wanted = found.iter().filter(move |found| found.is_unsolved() == are_unsolved);
            wanted.filter_map(|found| sparse::describe(context.program, &self.shelf.trust, found))
        };
        let outline = |Candidate { kind, place, source, .. }| {
            format!("{} from {}:{} to {}:{}", kind.name(), source.file, source.line, place.file, place.line)
        };
        let (candidates, unsolved) = (described(false).collect(), described(true).map(outline).collect());
        let mut grounds = grounds.take();
        grounds.extend(found.iter().flat_map(|found| found.placed()).map(Ground::Lines));
        Solved { candidates, unsolved, tally, grounds, ..Solved::default() }
    }
}

//! Builds one function's graph, in a single walk over its blocks with a guarded symbolic heap.
//!
//! Loops are unrolled as the walk goes, and states are merged wherever paths meet, so the walk is never path by path.

mod calls;
mod flow;
mod footprint;
mod instructions;
mod memory;

use std::collections::BTreeSet;
use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

pub use self::calls::sequence::{Sequence, build_sequence};
use self::flow::gating::{PathId, Paths};
use self::flow::iteration::LoopTest;
use self::flow::loops;
use self::footprint::effects::Effects;
use self::footprint::lifting::Lifted;
use self::footprint::nullness::Beliefs;
use self::memory::heap::Heap;
use self::memory::history::History;
use self::memory::objects::ObjectFacts;
use super::summary::Summary;
use super::writes::{Pointers, Writes};
use super::{CallGraph, CallId, CallInstance, Draft, Graph, Input, InputId, ObjectId, ObjectKind, Values};
use crate::ir::{BlockId, Body, FuncId, GlobalId, InstId, Program, Reg, Site, Symbol, Type};
use crate::library::{Library, Model};
use crate::smt::{BinOp, Label, Node, Term};

/// Past this many nodes, a function's remaining calls and loops are abstract.
const MOST_NODES: usize = 150_000;

/// What is known of the whole program before any graph is built.
#[derive(Debug)]
pub struct Context<'a> {
    pub program: &'a Program,
    pub calls: &'a CallGraph,
    models: IndexVec<FuncId, Option<&'a Model>>,
    writes: Writes,
}

impl<'a> Context<'a> {
    pub fn new(program: &'a Program, calls: &'a CallGraph, library: &'a Library) -> Context<'a> {
        let models = program.functions.iter().map(|function| library.model(&function.symbol)).collect();
        let writes = Writes::new(program, calls, &models);
        Context { program, calls, models, writes }
    }

    /// All that a graph may learn of a function from the rest of the program. A cached graph is stale if it changes.
    pub fn function_facts(&self, function: FuncId) -> impl Serialize {
        (self.program.numbers.of(Symbol::Function(function)), self.writes.of(function))
    }

    /// The same for a global.
    pub fn global_facts(&self, global: GlobalId) -> impl Serialize {
        self.program.numbers.of(Symbol::Global(global))
    }

    /// The same for the program as a whole.
    pub fn program_facts(&self) -> impl Serialize {
        self.program.units.iter().all(|unit| unit.constructors.is_empty())
    }
}

/// Builds the graph of `function`, which has a body. A call of a function that `callees` has no graph for is abstract.
pub fn build(context: &Context, function: FuncId, callees: &dyn Fn(FuncId) -> Option<Arc<Graph>>) -> Draft {
    let mut builder = Builder::new(context, function, callees);
    let structure = loops::structure(builder.body);
    builder.survey_loops(&structure);
    builder.pending[BlockId::new(0)].push(builder.state.clone());
    builder.walk(&structure);
    let summary = builder.summarise();
    builder.into_draft(summary)
}

pub(super) struct Builder<'a> {
    context: &'a Context<'a>,
    callees: &'a dyn Fn(FuncId) -> Option<Arc<Graph>>,
    function: FuncId,
    body: &'a Body,
    pointers: Pointers<'a>,

    values: Values,
    objects: IndexVec<ObjectId, ObjectFacts>,
    calls: IndexVec<CallId, CallInstance>,
    applied: FxHashMap<FuncId, Arc<Graph>>,
    abstract_callees: BTreeSet<FuncId>,
    effects: Effects,
    lifted: Lifted,
    beliefs: Beliefs,
    paths: Paths,
    history: History,

    state: State,
    regs: IndexVec<Reg, Term>,
    /// Registers that outlive their loop, and their places among the state's locals.
    carried: FxHashMap<Reg, usize>,
    /// The states that have reached each block since it was last walked.
    pending: IndexVec<BlockId, Vec<State>>,
    loop_test: Option<LoopTest>,
    loop_depth: u32,
    returned: Vec<State>,
    thrown: Vec<State>,
    /// The variables that tell the exit's cases apart, each with what it stands for.
    case_gates: Vec<(Term, Term)>,
    loop_headers: FxHashSet<BlockId>,

    /// The results of pure library calls, by callee and arguments.
    pure_results: FxHashMap<(FuncId, Vec<Term>), Term>,
    lengths: FxHashMap<Vec<Term>, Term>,
    /// Inputs that the function's own instructions read, as opposed to its callees'.
    own_inputs: FxHashSet<InputId>,
}

/// All that differs between paths.
#[derive(Debug, Clone)]
pub(super) struct State {
    path: PathId,
    /// `None` where the variable has not been declared.
    locals: Vec<Option<Term>>,
    heap: Heap,
}

impl<'a> Builder<'a> {
    fn new(
        context: &'a Context<'a>,
        function: FuncId,
        callees: &'a dyn Fn(FuncId) -> Option<Arc<Graph>>,
    ) -> Builder<'a> {
        let body = context.program.functions[function].body.as_ref().expect("only bodies are analysed");
        let mut builder = Builder {
            context,
            callees,
            function,
            body,
            pointers: Pointers::new(function, body),
            values: Values::new(&context.program.numbers),
            objects: IndexVec::new(),
            calls: IndexVec::new(),
            applied: FxHashMap::default(),
            abstract_callees: BTreeSet::new(),
            effects: Effects::default(),
            lifted: Lifted::default(),
            beliefs: Beliefs::default(),
            paths: Paths::new(),
            history: History::default(),
            state: State { path: Paths::ROOT, locals: vec![None; body.locals.len()], heap: Heap::default() },
            regs: index_vec![Term::FALSE; body.regs.len()],
            carried: FxHashMap::default(),
            pending: index_vec![Vec::new(); body.blocks.len()],
            loop_test: None,
            loop_depth: 0,
            returned: Vec::new(),
            thrown: Vec::new(),
            case_gates: Vec::new(),
            loop_headers: FxHashSet::default(),
            pure_results: FxHashMap::default(),
            lengths: FxHashMap::default(),
            own_inputs: FxHashSet::default(),
        };
        // A slot's object has the slot's number.
        body.slots.indices().for_each(|slot| _ = builder.values.new_object(ObjectKind::Slot(slot)));
        for (position, parameter) in context.program.functions[function].signature.parameters.iter().enumerate() {
            let value = builder.values.input(Input::Parameter(position), Label::NONE, width(parameter.ty));
            builder.regs[Reg::new(position)] = value;
        }
        builder
    }

    fn into_draft(self, summary: Summary) -> Draft {
        let was_cut = self.is_over_budget();
        let Builder { function, values, effects, calls, applied, abstract_callees, .. } = self;
        let abstract_callees = abstract_callees.into_iter().collect();
        Draft { function, values, uses: effects.uses, was_cut, calls, applied, abstract_callees, summary }
    }

    fn site(&self, inst: InstId) -> Site {
        Site { function: self.function, inst }
    }

    fn is_over_budget(&self) -> bool {
        self.values.terms.len() > MOST_NODES
    }

    fn is_main(&self) -> bool {
        self.context.program.functions[self.function].is_main()
    }

    /// The condition for being here with `guard` true.
    fn condition(&mut self, guard: Term) -> Term {
        self.values.terms.and(self.paths.condition(self.state.path), guard)
    }

    /// `condition`, or a constant if the current path plainly decides it.
    fn settle(&self, condition: Term) -> Term {
        self.paths.truth(&self.values.terms, condition).map_or(condition, |holds| self.values.terms.boolean(holds))
    }

    /// `value` without the arms and parts that the current path decides, down to `depth`.
    fn prune(&mut self, value: Term, depth: u32) -> Term {
        let value = if self.values.terms.width(value) == 1 { self.settle(value) } else { self.refine(value) };
        let (node, width) = (self.values.terms.node(value), self.values.terms.width(value));
        let pruned = match node {
            _ if depth == 0 => node,
            Node::Ite(gate, then, otherwise) => {
                Node::Ite(gate, self.prune(then, depth - 1), self.prune(otherwise, depth - 1))
            }
            Node::Not(_) | Node::Binary(BinOp::And | BinOp::Or, ..) if width == 1 => {
                node.map(|part| self.prune(part, depth - 1))
            }
            _ => node,
        };
        if pruned == node { value } else { self.values.terms.rebuild(pruned, width) }
    }

    fn refine(&self, value: Term) -> Term {
        self.paths.refine(&self.values.terms, value)
    }
}

/// Values wider than a term are unknown, and stand in a term of 64 bits.
fn width(ty: Type) -> u32 {
    ty.bits().min(64)
}

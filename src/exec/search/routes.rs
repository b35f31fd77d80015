//! The interprocedural control-flow graph, backwards: what can lead where, and in how many branches.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::exec::image::{BlockIndex, Image, block_index};
use crate::finding::Entry;
use crate::ir::{Body, FuncId, Linkage, Op, Operand, Program, Site, Symbol, Terminator};

/// Its nodes are the blocks, and then one for each shape of indirect call.
pub(in crate::exec) struct Routes {
    /// Sorted.
    edges: Vec<Edge>,
    /// Where each node's edges start.
    starts: Vec<u32>,
    /// For each block, whether its function can return from there.
    can_return: Vec<bool>,
    /// The functions and globals that each function's code names.
    mentions: IndexVec<FuncId, Vec<Symbol>>,
    /// The static constructors of all units.
    constructors: Vec<FuncId>,
    has_one_main: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    to: u32,
    from: u32,
    length: u8,
}

/// Indirect calls are told apart by their number of arguments, up to this, and by whether they have a result.
const MAX_ARITY: usize = 15;
const INDIRECT_LENGTH: u8 = 3;

impl Routes {
    pub(in crate::exec) fn new(image: &Image) -> Routes {
        let program = image.program;
        let shape = |arguments: usize, results: usize| {
            (image.block_count + 2 * arguments.min(MAX_ARITY) + results.min(1)) as u32
        };
        let (mut edges, mut can_return) = (Vec::new(), vec![false; image.block_count]);
        let mut mentions = IndexVec::<FuncId, _>::from_vec(vec![Vec::new(); program.functions.len()]);
        let mut address_taken: Vec<Symbol> =
            relocated(program, program.globals.indices().map(Symbol::Global)).collect();
        for function in program.functions.indices() {
            let Some((body, first)) = image.body(function) else { continue };
            mark_returning(body, &mut can_return[first as usize..]);
            for block in body.blocks.indices() {
                let (from, next) = (block_index(first, block), body.successors(block));
                let length = u8::from(next.len() > 1);
                edges.extend(next.iter().map(|&to| Edge { to: block_index(first, to), from, length }));
                for (_, inst) in body.block_insts(block) {
                    let start = mentions[function].len();
                    inst.op.for_each_operand(|operand| mentions[function].extend(symbol_of(operand)));
                    let mut named = &mentions[function][start..];
                    if let Op::Call(call) = &inst.op {
                        // A function that is passed along is as good as called.
                        let callees = named.iter().filter_map(|&symbol| entry_of(image, symbol));
                        edges.extend(callees.map(|to| Edge { to, from, length: 0 }));
                        match call.callee {
                            Operand::Function(_) => named = &named[1..],
                            _ => edges.push(Edge {
                                to: shape(call.arguments.len(), call.results.len()),
                                from,
                                length: 0,
                            }),
                        }
                    }
                    address_taken.extend(named);
                }
            }
            let mut named = FxHashSet::default();
            mentions[function].retain(|&symbol| named.insert(symbol));
            mentions[function].shrink_to_fit();
        }
        for symbol in address_taken {
            if let (Symbol::Function(function), Some(to)) = (symbol, entry_of(image, symbol)) {
                let signature = &program.functions[function].signature;
                edges.push(Edge {
                    to,
                    from: shape(signature.parameters.len(), signature.results.len()),
                    length: INDIRECT_LENGTH,
                });
            }
        }
        edges.sort_unstable();
        edges.dedup();
        let mut starts = vec![0; shape(MAX_ARITY, 1) as usize + 2];
        edges.iter().for_each(|edge| starts[edge.to as usize + 1] += 1);
        (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let constructors = program.units.iter().flat_map(|unit| &unit.constructors).copied().collect();
        let has_one_main = program.functions.iter().filter(|function| function.is_main()).count() == 1;
        Routes { edges, starts, can_return, mentions, constructors, has_one_main }
    }

    /// The static constructors that run before `entry`, and whether that is certain. With several programs in the
    /// project, it takes those of the units that the entry uses.
    pub(in crate::exec) fn constructors(&self, program: &Program, entry: &Entry) -> (Vec<FuncId>, bool) {
        if self.constructors.is_empty() || matches!(entry, Entry::Main { .. }) && self.has_one_main {
            return (self.constructors.clone(), true);
        }
        let definitions = self.reachable(program, entry, &[]).map(|symbol| match symbol {
            Symbol::Function(id) => (program.functions[id].linkage, program.functions[id].unit),
            Symbol::Global(id) => (program.globals[id].linkage, program.globals[id].unit),
        });
        let units: BTreeSet<_> = definitions.filter(|it| it.0 == Linkage::Strong).filter_map(|it| it.1).collect();
        (units.into_iter().flat_map(|unit| &program.units[unit].constructors).copied().collect(), false)
    }

    /// Those of `functions` that no run of `entry` can call.
    pub(super) fn out_of_reach(
        &self,
        program: &Program,
        entry: &Entry,
        constructors: &[FuncId],
        functions: impl Iterator<Item = FuncId>,
    ) -> FxHashSet<FuncId> {
        let (mut missing, mut reachable): (FxHashSet<_>, _) =
            (functions.collect(), self.reachable(program, entry, constructors));
        while !missing.is_empty()
            && let Some(symbol) = reachable.next()
        {
            if let Symbol::Function(function) = symbol {
                missing.remove(&function);
            }
        }
        missing
    }

    /// All that a run could use, nearest first: what the entry and the `constructors` name, what those name, and so on.
    fn reachable(&self, program: &Program, entry: &Entry, constructors: &[FuncId]) -> impl Iterator<Item = Symbol> {
        let mut roots = constructors.to_vec();
        match entry {
            Entry::Main { function, .. } => roots.push(*function),
            Entry::Client(client) => roots.extend(client.functions()),
        }
        let mut pending: VecDeque<_> = roots.into_iter().map(Symbol::Function).collect();
        let mut found: FxHashSet<_> = pending.iter().copied().collect();
        std::iter::from_fn(move || {
            let symbol = pending.pop_front()?;
            let is_new = |symbol: &Symbol| found.insert(*symbol);
            match symbol {
                Symbol::Function(function) => pending.extend(self.mentions[function].iter().copied().filter(is_new)),
                Symbol::Global(_) => pending.extend(relocated(program, [symbol].into_iter()).filter(is_new)),
            }
            Some(symbol)
        })
    }

    /// Distances to the nearest of `goals`, each of which has a head start, for the `limit` nearest blocks.
    pub(super) fn distances(&self, image: &Image, goals: &[(Site, u32)], limit: usize) -> Distances {
        let mut walk = self.walk_back(goals.iter().map(|&(site, start)| (image.block_at(site), start)));
        walk.by_ref().take(limit).for_each(drop);
        Distances { blocks: walk.distances, goals: goals.iter().copied().collect(), work: walk.work }
    }

    /// The blocks that lead to `goals`, nearest first. Each goal comes with its own distance.
    pub(super) fn walk_back(&self, goals: impl Iterator<Item = (BlockIndex, u32)>) -> Walk<'_> {
        let queue = goals.map(|(block, start)| Reverse((start, block))).collect();
        Walk { routes: self, queue, distances: FxHashMap::default(), work: 0 }
    }

    /// How far a goal is for a run that has this stack, innermost first, and goes on in `block` or else after it.
    pub(super) fn distance(
        &self,
        image: &Image,
        distances: &Distances,
        block: Option<BlockIndex>,
        stack: impl Iterator<Item = Site>,
    ) -> Option<u32> {
        const MAX_RETURNS: usize = 12;
        let mut nearest = None;
        for (returns, site) in (0..).zip(stack.take(MAX_RETURNS)) {
            let block = block.filter(|_| returns == 0);
            let here =
                block.map_or_else(|| distances.after(image, site), |block| distances.blocks.get(&block).copied());
            nearest = nearest.into_iter().chain(here.map(|here| here + 2 * returns)).min();
            if !self.can_return[block.unwrap_or_else(|| image.block_at(site)) as usize] {
                break;
            }
        }
        nearest
    }
}

pub(super) struct Walk<'r> {
    routes: &'r Routes,
    queue: BinaryHeap<Reverse<(u32, u32)>>,
    distances: FxHashMap<u32, u32>,
    /// What it has cost so far.
    pub work: u64,
}

impl Iterator for Walk<'_> {
    /// A block and its distance.
    type Item = (BlockIndex, u32);

    fn next(&mut self) -> Option<(BlockIndex, u32)> {
        let Routes { edges, starts, can_return, .. } = self.routes;
        loop {
            let Reverse((distance, node)) = self.queue.pop()?;
            if self.distances.contains_key(&node) {
                continue;
            }
            self.distances.insert(node, distance);
            let edges = &edges[starts[node as usize] as usize..starts[node as usize + 1] as usize];
            self.queue.extend(edges.iter().map(|edge| Reverse((distance + u32::from(edge.length), edge.from))));
            self.work += 5 + 2 * edges.len() as u64;
            if (node as usize) < can_return.len() {
                return Some((node, distance));
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Distances {
    blocks: FxHashMap<BlockIndex, u32>,
    goals: FxHashMap<Site, u32>,
    /// What working them out cost.
    pub work: u64,
}

impl Distances {
    /// From the instruction after `site`.
    fn after(&self, image: &Image, site: Site) -> Option<u32> {
        let (body, first) = image.body(site.function)?;
        let block = body.block_of(site.inst);
        let rest = body.block_insts(block).filter(|(inst, _)| *inst >= site.inst).flat_map(|(inst, it)| {
            let callee = match &it.op {
                Op::Call(call) if inst != site.inst => {
                    symbol_of(&call.callee).and_then(|callee| entry_of(image, callee))
                }
                _ => None,
            };
            [self.goals.get(&Site { inst, ..site }), callee.and_then(|entry| self.blocks.get(&entry))]
        });
        let next = body.successors(block).into_iter().map(|next| self.blocks.get(&block_index(first, next)));
        rest.chain(next).flatten().min().copied()
    }
}

fn symbol_of(operand: &Operand) -> Option<Symbol> {
    match *operand {
        Operand::Function(function) => Some(Symbol::Function(function)),
        Operand::Global { global, .. } => Some(Symbol::Global(global)),
        _ => None,
    }
}

fn entry_of(image: &Image, symbol: Symbol) -> Option<BlockIndex> {
    if let Symbol::Function(function) = symbol { Some(image.body(function)?.1) } else { None }
}

/// What the initialisers of the globals among `symbols` point to.
fn relocated(program: &Program, symbols: impl Iterator<Item = Symbol>) -> impl Iterator<Item = Symbol> {
    let initializers = symbols.filter_map(|symbol| match symbol {
        Symbol::Global(global) => program.globals[global].initializer.as_ref(),
        Symbol::Function(_) => None,
    });
    initializers.flat_map(|initializer| &initializer.relocations).map(|relocation| relocation.target)
}

fn mark_returning(body: &Body, can_return: &mut [bool]) {
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for block in body.blocks.indices().rev() {
            let leaves = matches!(body.terminator(block), Terminator::Return(_) | Terminator::Resume { .. });
            if !can_return[block.index()]
                && (leaves || body.successors(block).iter().any(|next| can_return[next.index()]))
            {
                (can_return[block.index()], has_changed) = (true, true);
            }
        }
    }
}

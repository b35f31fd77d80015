//! The interprocedural control-flow graph, backwards: what can lead where, and in how many branches.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::exec::image::{BlockIndex, Image, block_index};
use crate::finding::{Effect, Entry};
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
        let starts =
            (0..=shape(MAX_ARITY, 1) + 1).map(|node| edges.partition_point(|edge| edge.to < node) as u32).collect();
        Routes { edges, starts, can_return, mentions }
    }

    /// The static constructors that run before `entry`, and whether that is certain. With several programs in the
    /// project, it takes those of the units that the entry uses.
    pub(in crate::exec) fn constructors(&self, program: &Program, entry: &Entry) -> (Vec<FuncId>, bool) {
        let all = || program.units.iter().flat_map(|unit| &unit.constructors).copied();
        let mains = || program.functions.iter().filter(|function| function.is_main()).count();
        if all().next().is_none() || matches!(entry, Entry::Main { .. }) && mains() == 1 {
            return (all().collect(), true);
        }
        let used = self.reachable(program, entry, &[]);
        let functions = program.functions.iter_enumerated().map(|(id, it)| (Symbol::Function(id), it.linkage, it.unit));
        let globals = program.globals.iter_enumerated().map(|(id, it)| (Symbol::Global(id), it.linkage, it.unit));
        let needed = functions.chain(globals).filter(|it| it.1 == Linkage::Strong && used.contains(&it.0));
        let units: BTreeSet<_> = needed.filter_map(|it| it.2).collect();
        (units.into_iter().flat_map(|unit| &program.units[unit].constructors).copied().collect(), false)
    }

    /// All that a run could use: what the entry and the `constructors` name, what those name, and so on.
    pub(super) fn reachable(&self, program: &Program, entry: &Entry, constructors: &[FuncId]) -> FxHashSet<Symbol> {
        let mut roots = constructors.to_vec();
        match entry {
            Entry::Main { function, .. } => roots.push(*function),
            Entry::Client(client) => {
                roots.extend(client.cleanups.iter().map(|cleanup| cleanup.function));
                roots.extend(client.actions.iter().filter_map(|action| match action.effect {
                    Effect::Call { function, .. } => Some(function),
                    Effect::Fill { .. } => None,
                }));
            }
        }
        let (mut found, mut pending) =
            (FxHashSet::default(), roots.into_iter().map(Symbol::Function).collect::<Vec<_>>());
        while let Some(symbol) = pending.pop() {
            match symbol {
                _ if !found.insert(symbol) => {}
                Symbol::Function(function) => pending.extend(&self.mentions[function]),
                Symbol::Global(_) => pending.extend(relocated(program, [symbol].into_iter())),
            }
        }
        found
    }

    /// Distances to the nearest of `goals`, each of which has a head start, for the `limit` nearest blocks.
    pub(super) fn distances(&self, image: &Image, goals: &[(Site, u32)], limit: usize) -> Distances {
        let mut queue: BinaryHeap<_> =
            goals.iter().map(|&(site, start)| Reverse((start, image.block_at(site)))).collect();
        let mut blocks = FxHashMap::default();
        while let Some(Reverse((distance, node))) = queue.pop().filter(|_| blocks.len() < limit) {
            if blocks.contains_key(&node) {
                continue;
            }
            blocks.insert(node, distance);
            let edges = &self.edges[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize];
            queue.extend(edges.iter().map(|edge| Reverse((distance + u32::from(edge.length), edge.from))));
        }
        Distances { blocks, goals: goals.iter().copied().collect() }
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

#[derive(Default)]
pub(super) struct Distances {
    blocks: FxHashMap<BlockIndex, u32>,
    goals: FxHashMap<Site, u32>,
}

impl Distances {
    /// What working them out cost.
    pub(super) fn work(&self) -> u64 {
        8 * self.blocks.len() as u64
    }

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

//! A key for each function, which changes with anything that its graph could be built from.
//!
//! That is its body, the *meaning* of all that the body mentions, and the keys of the callees whose graphs it uses. A
//! meaning covers an entry of the program's tables and all that the entry leads to, but no body and no line number.

use std::sync::OnceLock;

use index_vec::IndexVec;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rayon::prelude::*;
use serde::Serialize;

use super::{Digest, Names};
use crate::graph::{Context, Schedule, calls_in};
use crate::ir::{Detached, FuncId, Function, Global, GlobalId, Mention, Site, Table};

pub(in crate::pipeline) struct Keys {
    pub(in crate::pipeline) names: Names,
    functions: IndexVec<FuncId, OnceLock<Key>>,
}

#[derive(Clone, Copy, Debug)]
struct Key {
    graph: Digest,
    lines: Digest,
}

impl Keys {
    /// `setup` stands for the settings, and `facts` gives what else solving may learn of a function.
    pub(in crate::pipeline) fn new<F: Serialize>(
        context: &Context,
        schedule: &Schedule,
        setup: Digest,
        facts: &(dyn Fn(FuncId) -> F + Sync),
    ) -> Keys {
        let (program, names) = (context.program, Names::new(context.program));
        let setup = Digest::of(&(setup, context.program_facts()));
        let meanings = meanings(&names, names.entries().map(|entry| contents(context, facts, entry)).collect());
        let meaning = |mention: Mention| meanings[names.position(mention)];
        let functions: IndexVec<FuncId, OnceLock<Key>> = program.functions.iter().map(|_| OnceLock::new()).collect();
        schedule.run(&|function| {
            let body = &program.functions[function].body;
            let Detached { bytes, mentions, positions } = Detached::of(&(function, body));
            let mut parts = vec![setup, Digest::of_bytes(&bytes)];
            parts.extend(mentions.into_iter().map(meaning));
            for (inst, call) in body.iter().flat_map(calls_in) {
                let targets = context.calls.targets(Site { function, inst }, call).iter();
                parts.extend(targets.map(|&target| meaning(target.into())).chain([Digest::default()]));
            }
            let callees = schedule.awaited(function).iter().flat_map(|&callee| functions[callee].get());
            parts.extend(callees.map(|key| key.graph));
            functions[function].get_or_init(|| Key { graph: Digest::of_all(parts), lines: Digest::of(&positions) });
        });
        Keys { names, functions }
    }

    pub(in crate::pipeline) fn graph(&self, function: FuncId) -> Digest {
        self.functions[function].wait().graph
    }

    /// Changes with the lines and columns of the function's instructions.
    pub(in crate::pipeline) fn lines(&self, function: FuncId) -> Digest {
        self.functions[function].wait().lines
    }
}

/// An entry on its own.
struct Contents {
    digest: Digest,
    mentions: Vec<Mention>,
}

fn contents<F: Serialize>(context: &Context, facts: &dyn Fn(FuncId) -> F, entry: Mention) -> Contents {
    let (program, index) = (context.program, entry.index as usize);
    let Detached { bytes, mentions, .. } = match entry.table {
        Table::Units => Detached::of(&program.units.raw[index].is_cpp),
        Table::Files => Detached::of(&program.files.raw[index].role),
        Table::Fields => Detached::of(&program.fields.raw[index]),
        Table::Types => Detached::of(&program.types.raw[index]),
        Table::Functions => {
            let id = FuncId::new(index);
            let Function {
                symbol,
                name,
                unit,
                loc,
                signature,
                source_type,
                is_external,
                linkage,
                is_public,
                never_returns,
                never_throws,
                body,
            } = &program.functions[id];
            let traits = (is_external, linkage, is_public, never_returns, never_throws, body.is_some());
            Detached::of(&(
                symbol,
                name,
                unit,
                loc,
                signature,
                source_type,
                traits,
                context.function_facts(id),
                facts(id),
            ))
        }
        Table::Globals => {
            let id = GlobalId::new(index);
            let global @ Global {
                symbol: _,
                name,
                unit,
                loc,
                size,
                source_type,
                is_constant,
                is_external,
                linkage,
                initializer,
            } = &program.globals[id];
            // Which unit's copy of a literal was kept says nothing about it.
            let home = (!global.is_literal()).then_some((unit, loc, source_type));
            let traits = (is_constant, is_external, linkage, unit.is_some());
            Detached::of(&(global.stable_symbol(), name, home, size, traits, initializer, context.global_facts(id)))
        }
    };
    Contents { digest: Digest::of_bytes(&bytes), mentions }
}

/// Each entry's meaning, by position. The entries on a cycle are digested together.
fn meanings(names: &Names, contents: Vec<Contents>) -> Vec<Digest> {
    let entries: Vec<Digest> = names.entries().map(|entry| names.of(entry)).collect();
    let mut graph = DiGraph::<(), ()>::new();
    for (position, entry) in contents.iter().enumerate() {
        graph.extend_with_edges(entry.mentions.iter().map(|&other| (position as u32, names.position(other) as u32)));
    }
    (graph.node_count()..contents.len()).for_each(|_| _ = graph.add_node(()));

    // Until its component is done, an entry goes by its name.
    let mut meanings = entries.clone();
    for component in kosaraju_scc(&graph) {
        let digest = |position: usize| {
            let mentioned = contents[position].mentions.iter().map(|&other| meanings[names.position(other)]);
            Digest::of_all([entries[position], contents[position].digest].into_iter().chain(mentioned))
        };
        let mut members: Vec<_> = component.iter().map(|node| digest(node.index())).collect();
        if let ([node], [member]) = (&component[..], &members[..]) {
            meanings[node.index()] = *member;
            continue;
        }
        members.sort_unstable();
        let whole = Digest::of_all(members);
        component.iter().for_each(|node| meanings[node.index()] = Digest::of_all([whole, entries[node.index()]]));
    }
    meanings
}

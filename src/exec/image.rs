//! Facts about the program that every run needs, worked out once.

use std::collections::BTreeMap;

use index_vec::IndexVec;

use super::machine::Builtin;
use super::memory::SpareSpaces;
use super::{cxx, libc};
use crate::ir::{BlockId, Body, FileRole, FuncId, GlobalId, Inst, Loc, Program, Site};
use crate::library::{Library, Model, canonical_name};

pub(super) struct Image<'p> {
    pub program: &'p Program,
    pub functions: IndexVec<FuncId, Code<'p>>,
    pub block_count: usize,
    /// The functions that have bodies, by their first blocks.
    bodies: Vec<(BlockIndex, FuncId)>,
    /// The globals that are defined outside the project, by symbol.
    pub foreign_globals: BTreeMap<&'p str, GlobalId>,
    /// The body of the frame below every call, which stands for the entry's own code.
    pub no_body: Body,
    pub spare_spaces: SpareSpaces,
}

#[derive(Clone, Copy)]
pub(super) enum Code<'p> {
    Body { body: &'p Body, first_block: BlockIndex },
    Library { builtin: Option<Builtin>, model: Option<&'p Model> },
}

/// A block's number among all of the program's.
pub(super) type BlockIndex = u32;

impl<'p> Image<'p> {
    pub(super) fn new(program: &'p Program, library: &'p Library) -> Image<'p> {
        let (mut block_count, mut bodies) = (0, Vec::new());
        let functions = program.functions.iter_enumerated().map(|(id, function)| match &function.body {
            Some(body) => {
                bodies.push((block_count as BlockIndex, id));
                block_count += body.blocks.len();
                Code::Body { body, first_block: (block_count - body.blocks.len()) as BlockIndex }
            }
            None => Code::Library {
                builtin: libc::builtin(canonical_name(&function.symbol)).or_else(|| cxx::builtin(&function.symbol)),
                model: library.model(&function.symbol),
            },
        });
        let functions = functions.collect();
        let foreign = program.globals.iter_enumerated().filter(|(_, global)| global.initializer.is_none());
        let foreign_globals = foreign.map(|(id, global)| (global.symbol.as_str(), id)).collect();
        let (no_body, spare_spaces) = Default::default();
        Image { program, functions, block_count, bodies, foreign_globals, no_body, spare_spaces }
    }

    pub(super) fn body(&self, function: FuncId) -> Option<(&'p Body, BlockIndex)> {
        match self.functions[function] {
            Code::Body { body, first_block } => Some((body, first_block)),
            Code::Library { .. } => None,
        }
    }

    pub(super) fn block_at(&self, site: Site) -> BlockIndex {
        let (body, first_block) = self.body(site.function).expect("a site lies in a body");
        block_index(first_block, body.block_of(site.inst))
    }

    pub(super) fn block_insts(&self, block: BlockIndex) -> impl DoubleEndedIterator<Item = &'p Inst> {
        let (first_block, function) = self.bodies[self.bodies.partition_point(|body| body.0 <= block) - 1];
        let (body, _) = self.body(function).expect("it has blocks");
        body.block_insts(BlockId::from_raw(block - first_block)).map(|(_, inst)| inst)
    }

    /// Where a fault with this stack is reported: its innermost place outside the system's headers.
    pub(super) fn reported_place(&self, stack: impl Iterator<Item = Site>) -> Option<Loc> {
        let mut places = stack.map(|site| self.program.inst(site).loc);
        places.find(|loc| self.program.files[loc.file].role != FileRole::System)
    }
}

#[inline(always)]
pub(super) fn block_index(first_block: BlockIndex, block: BlockId) -> BlockIndex {
    first_block + block.raw()
}

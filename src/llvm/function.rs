//! A function's blocks, phis, terminators and values.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::address::Member;
use super::builder::{Builder, WORD};
use super::debug_info::NOWHERE;
use super::raw::{Opcode, Ty, Value, ValueKind};
use super::scalars::{flatten, scalar};
use super::unit::UnitLowering;
use crate::ir::{
    Block, BlockId, Body, FileId, FuncId, Local, LocalId, Op, Operand, Symbol, Terminator, Type, Untranslated,
};

/// The scalars of one LLVM value.
pub(super) type Operands = SmallVec<[Operand; 2]>;

pub(super) struct FunctionLowering<'u, 'm> {
    pub(super) unit: &'u mut UnitLowering<'m>,
    pub(super) code: Builder,
    pub(super) values: FxHashMap<Value<'m>, Operands>,
    /// The local for an `alloca` that needs no memory, or the first of those for a phi.
    pub(super) locals: FxHashMap<Value<'m>, LocalId>,
    /// The addresses that name a struct's field.
    pub(super) members: FxHashMap<Value<'m>, Member>,
    blocks: FxHashMap<Value<'m>, BlockId>,
    file: FileId,
}

pub(super) fn lower<'m>(unit: &mut UnitLowering<'m>, id: FuncId, function: Value<'m>) -> Body {
    let loc = unit.program.functions[id].loc.unwrap_or(NOWHERE);
    let order = reverse_postorder(function.entry_block());
    let mut lowering = FunctionLowering {
        unit,
        code: Builder { body: Body::default(), loc },
        values: FxHashMap::with_capacity_and_hasher(order.len() * 8, Default::default()),
        locals: FxHashMap::default(),
        members: FxHashMap::default(),
        blocks: order.iter().enumerate().map(|(index, &block)| (block, BlockId::new(index))).collect(),
        file: loc.file,
    };
    lowering.declare_variables(function);
    for block in order {
        lowering.lower_block(block);
    }
    lowering.name_parameters();
    let mut body = lowering.code.body;
    body.insts.shrink_to_fit();
    body
}

/// Puts each definition before its uses, and leaves out blocks that nothing reaches.
fn reverse_postorder(entry: Value) -> Vec<Value> {
    let mut order = Vec::new();
    let mut seen = FxHashSet::from_iter([entry]);
    let mut stack = vec![(entry, entry.successors())];
    while let Some((block, successors)) = stack.last_mut() {
        // From the back, so that the result keeps to the order of the source.
        match successors.rfind(|&next| seen.insert(next)) {
            Some(next) => stack.push((next, next.successors())),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

impl<'m> FunctionLowering<'_, 'm> {
    fn lower_block(&mut self, block: Value<'m>) {
        let start = self.code.body.blocks.last().map_or(0.into(), |previous| previous.insts.end);
        if start != 0 {
            let first = block.instructions().find_map(|inst| self.unit.debug.instruction_loc(inst, self.file));
            self.code.loc = first.unwrap_or(self.code.loc);
        }
        let mut instructions = block.instructions().peekable();
        while let Some(instruction) = instructions.next() {
            if instruction.intrinsic().is_some_and(|name| name.starts_with("dbg.")) {
                self.describe_variable(instruction);
                continue;
            }
            self.code.loc = self.unit.debug.instruction_loc(instruction, self.file).unwrap_or(self.code.loc);
            if instructions.peek().is_some() {
                self.lower_instruction(instruction);
            } else {
                let terminator = self.terminator(block, instruction);
                self.code.push(Op::End(terminator));
            }
        }
        let end = self.code.body.insts.next_idx();
        self.code.body.blocks.push(Block { insts: start..end });
    }

    fn terminator(&mut self, block: Value<'m>, end: Value<'m>) -> Terminator {
        let successors: SmallVec<[Value; 2]> = block.successors().collect();
        let targets: SmallVec<[BlockId; 2]> = successors.iter().map(|next| self.blocks[next]).collect();
        if end.is(Opcode::LLVMInvoke) {
            self.set_phis(block, successors[1]);
            let results = self.call(end, Some(targets[1]));
            self.values.insert(end, results);
            self.set_phis(block, successors[0]);
            return Terminator::Jump(targets[0]);
        }
        if end.is(Opcode::LLVMCallBr) {
            self.lower_instruction(end);
        }
        successors.iter().for_each(|&next| self.set_phis(block, next));
        match (end.opcode(), &targets[..]) {
            (Some(Opcode::LLVMBr), &[target]) => Terminator::Jump(target),
            (Some(Opcode::LLVMBr), &[then, otherwise]) => {
                Terminator::Branch { condition: self.operand(end.operand(0)), then, otherwise }
            }
            (Some(Opcode::LLVMRet), _) => {
                Terminator::Return(end.operands().flat_map(|value| self.operands(value)).collect())
            }
            (Some(Opcode::LLVMResume), _) => Terminator::Resume { exception: self.operand(end.operand(0)) },
            (Some(Opcode::LLVMIndirectBr), &[.., default]) => {
                let address = self.operand(end.operand(0));
                let cases = successors.iter().map(|&next| self.unit.label(next)).zip(targets.iter().copied()).collect();
                Terminator::Switch { value: self.code.resize(address, WORD), cases, default }
            }
            (_, []) => Terminator::Unreachable,
            (_, &[default, ref others @ ..]) => {
                let labels = end.operands().skip(2).step_by(2).map(|label| u64::try_from(label.number()?).ok());
                let (value, labels) = match labels.collect::<Option<Vec<_>>>() {
                    Some(labels) if end.is(Opcode::LLVMSwitch) => (self.operand(end.operand(0)), labels),
                    _ => (self.unknown(Untranslated::Jump, WORD), (0..others.len() as u64).collect()),
                };
                Terminator::Switch { value, cases: labels.into_iter().zip(others.iter().copied()).collect(), default }
            }
        }
    }

    fn set_phis(&mut self, from: Value<'m>, to: Value<'m>) {
        for phi in to.instructions().take_while(|instruction| instruction.is(Opcode::LLVMPHI)) {
            let first = self.phi_local(phi);
            for (index, value) in self.operands(phi.incoming(from)).into_iter().enumerate() {
                self.code.push(Op::Set { local: first + index, value });
            }
        }
    }

    pub(super) fn get_phi(&mut self, phi: Value<'m>) -> Operands {
        let first = self.phi_local(phi);
        let scalars = flatten(self.unit.layout, phi.ty()).into_iter().enumerate();
        scalars.map(|(index, (_, ty))| self.code.define(ty, |to| Op::Get { to, local: first + index })).collect()
    }

    fn phi_local(&mut self, phi: Value<'m>) -> LocalId {
        *self.locals.entry(phi).or_insert_with(|| {
            let first = self.code.body.locals.next_idx();
            let scalars = flatten(self.unit.layout, phi.ty()).into_iter();
            self.code.body.locals.extend(scalars.map(|(_, ty)| Local { name: String::new(), ty, source_type: None }));
            first
        })
    }

    /// The first scalar of `value`.
    pub(super) fn operand(&mut self, value: Value<'m>) -> Operand {
        self.operands(value)[0]
    }

    pub(super) fn operands(&mut self, value: Value<'m>) -> Operands {
        let ty = value.ty();
        match value.kind() {
            ValueKind::LLVMInstructionValueKind | ValueKind::LLVMArgumentValueKind => self.values[&value].clone(),
            ValueKind::LLVMUndefValueValueKind | ValueKind::LLVMPoisonValueKind => {
                flatten(self.unit.layout, ty).into_iter().map(|(_, ty)| Operand::Undefined(ty)).collect()
            }
            _ if self.unit.layout.bits(ty) == 0 => Operands::new(),
            kind => match self.constant(value) {
                Some(operands) => operands,
                None if kind == ValueKind::LLVMConstantExprValueKind => self.compute(value),
                None => self.unsupported(Untranslated::Constant, ty, []),
            },
        }
    }

    fn constant(&mut self, value: Value<'m>) -> Option<Operands> {
        if value.ty().count() > 0 {
            let elements = (0..value.ty().count()).map(|index| Some(self.operands(value.element(index)?)));
            let scalars: Operands = elements.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
            return if value.ty().is_vector() { self.pack(&scalars, value.ty()) } else { Some(scalars) };
        }
        let ty = self.scalar(value.ty())?;
        if let Some(number) = value.number() {
            return Some(smallvec![self.code.constant(ty, number)]);
        }
        let constant = self.unit.evaluate(value)?;
        let operand = match constant.base {
            None => Operand::Const { ty, bits: constant.offset },
            Some(Symbol::Global(global)) => Operand::Global { global, offset: constant.offset as i64 },
            Some(Symbol::Function(function)) => {
                self.code.offset(Operand::Function(function), constant.offset as i64, None)
            }
        };
        Some(smallvec![self.code.resize(operand, ty)])
    }

    pub(super) fn scalar(&self, ty: Ty<'m>) -> Option<Type> {
        scalar(self.unit.layout, ty)
    }

    pub(super) fn unsupported(
        &mut self,
        what: Untranslated,
        ty: Ty<'m>,
        inputs: impl IntoIterator<Item = Value<'m>>,
    ) -> Operands {
        let inputs = inputs.into_iter().flat_map(|input| self.operands(input)).collect();
        let results: Box<[_]> =
            flatten(self.unit.layout, ty).iter().map(|scalar| self.code.body.regs.push(scalar.1)).collect();
        let operands = results.iter().copied().map(Operand::Reg).collect();
        self.code.push(Op::Unsupported { what, results, inputs });
        operands
    }

    fn unknown(&mut self, what: Untranslated, ty: Type) -> Operand {
        self.code.define(ty, |to| Op::Unsupported { what, results: Box::new([to]), inputs: Box::new([]) })
    }
}

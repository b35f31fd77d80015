//! Vectors, which registers hold as integers, one lane at a time.

use smallvec::{SmallVec, smallvec};

use super::function::{FunctionLowering, Operands};
use super::raw::{Opcode, Ty, Value};
use super::scalars::flatten;
use crate::ir::{BinaryOp, CompareOp, Operand, Type};

impl<'m> FunctionLowering<'_, 'm> {
    /// Applies `op` to scalar `inputs`, or to each lane of vectors. `op` is told the type of its result.
    pub(super) fn by_lane(
        &mut self,
        result: Ty<'m>,
        inputs: impl Iterator<Item = Value<'m>>,
        mut op: impl FnMut(&mut Self, &[Operand], Type) -> Option<Operand>,
    ) -> Option<Operands> {
        let mut row = SmallVec::<[Operand; 3]>::new();
        if !result.is_vector() {
            for input in inputs {
                self.scalar(input.ty()).filter(|_| !input.ty().is_vector())?;
                row.push(self.operand(input));
            }
            return Some(smallvec![op(self, &row, self.scalar(result)?)?]);
        }
        let ty = self.scalar(result.element(0))?;
        let columns: Vec<_> = inputs.map(|input| self.lanes(input)).collect::<Option<_>>()?;
        let lanes = (0..result.count() as usize).map(|lane| {
            row = columns.iter().map(|column| column[lane % column.len()]).collect();
            op(self, &row, ty)
        });
        let lanes: Vec<_> = lanes.collect::<Option<_>>()?;
        self.pack(&lanes, result)
    }

    /// `extractelement`, `insertelement` and `shufflevector`.
    pub(super) fn move_lanes(&mut self, instruction: Value<'m>) -> Option<Operands> {
        let mut lanes = self.lanes(instruction.operand(0))?;
        if instruction.is(Opcode::LLVMShuffleVector) {
            lanes.extend(self.lanes(instruction.operand(1))?);
            let any = Operand::Undefined(self.code.type_of(lanes[0]));
            let picked: Vec<_> =
                instruction.shuffle_mask().map(|lane| *lanes.get(lane as usize).unwrap_or(&any)).collect();
            return self.pack(&picked, instruction.ty());
        }
        let index = self.operand(instruction.operands().last()?);
        let new = instruction.is(Opcode::LLVMInsertElement).then(|| self.operand(instruction.operand(1)));
        let mut choose = |lane: usize, then, otherwise| match index {
            Operand::Const { bits, .. } => {
                if bits == lane as u64 {
                    then
                } else {
                    otherwise
                }
            }
            _ => {
                let is_chosen = self.code.compare_with(CompareOp::Eq, index, lane as u128);
                self.code.select(is_chosen, then, otherwise)
            }
        };
        let Some(new) = new else {
            return Some(smallvec![(1..lanes.len()).fold(lanes[0], |others, lane| choose(lane, lanes[lane], others))]);
        };
        let changed: Vec<_> = lanes.iter().enumerate().map(|(lane, &old)| choose(lane, new, old)).collect();
        self.pack(&changed, instruction.ty())
    }

    /// A scalar is its own one lane.
    pub(super) fn lanes(&mut self, value: Value<'m>) -> Option<Vec<Operand>> {
        if !value.ty().is_vector() {
            return self.scalar(value.ty()).map(|_| vec![self.operand(value)]);
        }
        let (ty, per_piece) = self.lane_type(value.ty())?;
        if value.element(0).is_some() {
            return (0..value.ty().count()).map(|lane| Some(self.operand(value.element(lane)?))).collect();
        }
        let pieces = self.operands(value);
        let lanes = (0..value.ty().count() as usize).map(|lane| {
            let shifted = match (lane % per_piece) as u128 * u128::from(ty.bits()) {
                0 => pieces[lane / per_piece],
                shift => self.code.binary_with(BinaryOp::LShr, pieces[lane / per_piece], shift),
            };
            self.code.resize(shifted, ty)
        });
        Some(lanes.collect())
    }

    /// Undefined lanes become zero, so that they do not spoil the others.
    pub(super) fn pack(&mut self, lanes: &[Operand], vector: Ty<'m>) -> Option<Operands> {
        let (lane_type, per_piece) = self.lane_type(vector)?;
        let pieces = flatten(self.unit.layout, vector).into_iter().zip(lanes.chunks(per_piece));
        let pieces = pieces.map(|((_, ty), lanes)| {
            let placed = || lanes.iter().copied().zip((0..).step_by(lane_type.bits() as usize));
            let known =
                placed().map(
                    |(lane, shift)| if let Operand::Const { bits, .. } = lane { u128::from(bits) << shift } else { 0 },
                );
            let start = self.code.constant(ty, known.sum());
            placed().filter(|(lane, _)| !matches!(lane, Operand::Const { .. } | Operand::Undefined(_))).fold(
                start,
                |piece, (lane, shift)| {
                    let wide = self.code.resize(lane, ty);
                    let shifted = self.code.binary_with(BinaryOp::Shl, wide, shift);
                    self.code.binary(BinaryOp::Or, piece, shifted)
                },
            )
        });
        Some(pieces.collect())
    }

    /// The type of a lane and how many fit a register, unless a lane could straddle two.
    fn lane_type(&self, vector: Ty<'m>) -> Option<(Type, usize)> {
        let ty = self.scalar(vector.element(0)).filter(|ty| ty.bits().is_power_of_two())?;
        Some((ty, 128 / ty.bits() as usize))
    }
}

//! The instruction loop.

use super::{Halt, Machine, Step};
use crate::exec::image::block_index;
use crate::exec::memory::{State, function_address, global_address};
use crate::exec::outcome::Stop;
use crate::exec::path::Way;
use crate::exec::value::Value;
use crate::ir::{BlockId, InstId, Op, Operand, Reg, Terminator};

impl Machine<'_> {
    /// Runs until only `depth` callers are left.
    pub(super) fn run_frames(&mut self, depth: usize) -> Step<()> {
        loop {
            match self.run_instructions(depth) {
                Err(Halt::Jumped) if self.callers.len() > depth => {}
                result => return result,
            }
        }
    }

    fn run_instructions(&mut self, depth: usize) -> Step<()> {
        loop {
            let body = self.frame.body;
            match &body.insts.raw[self.frame.at.raw() as usize].op {
                Op::Get { to, local } => self.assign(*to, self.stack[self.frame.locals + local.raw() as usize]),
                Op::Set { local, value } => self.stack[self.frame.locals + local.raw() as usize] = self.operand(value),
                Op::Load { to, address, .. } => {
                    let value = self.load_scalar(self.operand(address), body.regs.raw[to.raw() as usize].bits())?;
                    self.assign(*to, value);
                }
                Op::Store { address, value, .. } => {
                    self.store(self.operand(address), self.operand(value), body.type_of(*value).bytes())?;
                }
                Op::Offset { to, base, bytes, .. } => {
                    let value = self.offset(self.operand(base), *bytes as u64);
                    self.assign(*to, value);
                }
                Op::Index { to, base, index, stride, length } => {
                    let position = self.extend_index(self.operand(index), body.type_of(*index).bits());
                    if let Some(length) = length {
                        self.check_index(position, *length, *to)?;
                    }
                    let value = self.index(self.operand(base), position, *stride);
                    self.assign(*to, value);
                }
                Op::Binary { to, op, left, right } => {
                    let width = body.regs.raw[to.raw() as usize].bits();
                    let value = self.binary(*op, self.operand(left), self.operand(right), width)?;
                    self.assign(*to, value);
                }
                Op::Compare { to, op, left, right } => {
                    let value = self.compare(*op, self.operand(left), self.operand(right), body.type_of(*left).bits());
                    self.assign(*to, value);
                }
                Op::Cast { to, op, value } => {
                    let widths = (body.type_of(*value).bits(), body.regs.raw[to.raw() as usize].bits());
                    let value = self.cast(*op, self.operand(value), widths);
                    self.assign(*to, value);
                }
                Op::End(Terminator::Jump(target)) => {
                    self.jump(*target)?;
                    continue;
                }
                Op::End(Terminator::Branch { condition, then, otherwise }) => {
                    let condition = self.operand(condition);
                    let (taken, other) = if condition.bits != 0 { (*then, *otherwise) } else { (*otherwise, *then) };
                    if !condition.is_concrete() || condition.unset != 0 {
                        self.branch(condition, Way::Block(block_index(self.frame.first_block, other)));
                    }
                    self.jump(taken)?;
                    continue;
                }
                Op::End(Terminator::Switch { value, cases, default }) => {
                    let taken = self.switch(self.operand(value), body.type_of(*value).bits(), cases, *default);
                    self.jump(taken)?;
                    continue;
                }
                Op::Call(call) => {
                    self.start_call(call)?;
                    continue;
                }
                Op::End(Terminator::Return(values)) => {
                    self.leave(values);
                    if self.callers.len() == depth {
                        return Ok(());
                    }
                    self.finish_call();
                    continue;
                }
                op => self.run_rare(op)?,
            }
            self.advance();
        }
    }

    #[inline(never)]
    fn run_rare(&mut self, op: &Op) -> Step<()> {
        let body = self.frame.body;
        let (to, value) = match op {
            Op::Unset { local } => {
                self.stack[self.frame.locals + local.index()] = Value::never_set(body.locals[*local].ty.bits());
                return Ok(());
            }
            Op::SlotBegin { slot } | Op::SlotEnd { slot } => {
                let state = if matches!(op, Op::SlotBegin { .. }) { State::Live } else { State::OutOfScope };
                self.memory.set_state(self.operand(&Operand::Slot(*slot)).bits, state);
                return Ok(());
            }
            Op::VaStart { list } => return self.start_variadic(self.operand(list)),
            Op::End(Terminator::Resume { exception }) => return Err(self.throw(self.operand(exception).bits)),
            Op::End(_) => return Err(self.crash()),
            Op::Alloca { to, size } => (to, self.allocate_on_stack(self.operand(size))?),
            Op::Wide { to, low, high } => (to, self.wide(u128::from(*high) << 64 | u128::from(*low), &[])),
            Op::Float { to, op, left, right } => {
                (to, self.float_binary(*op, self.operand(left), self.operand(right), body.regs[*to].bits()))
            }
            Op::FloatCompare { to, op, left, right } => {
                (to, self.float_compare(*op, self.operand(left), self.operand(right), body.type_of(*left).bits()))
            }
            Op::Select { to, condition, then, otherwise } => {
                let condition = self.operand(condition);
                let chosen = if self.decide(Value { unset: 0, ..condition }) { then } else { otherwise };
                let chosen = self.operand(chosen);
                let unset = if condition.unset == 0 { 0 } else { Value::never_set(body.regs[*to].bits()).unset };
                (to, Value { unset: chosen.unset | unset, ..chosen })
            }
            Op::LandingPad { exception, selector, catches } => {
                let (thrown, chosen) = self.land(catches)?;
                self.assign(*exception, thrown);
                (selector, chosen)
            }
            Op::TypeSelector { to, type_info } => (to, self.type_selector(*type_info)),
            Op::Unsupported { what, results, .. } => {
                self.approximate(Stop::Unsupported(what.name()));
                results.iter().for_each(|&result| self.assign(result, Value::ZERO));
                return Ok(());
            }
            _ => unreachable!("the instruction loop handles it"),
        };
        self.assign(*to, value);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn operand(&self, operand: &Operand) -> Value {
        if let Operand::Reg(reg) = operand {
            return self.stack[self.frame.regs + reg.raw() as usize];
        }
        match *operand {
            Operand::Reg(_) => unreachable!("handled above"),
            Operand::Const { bits, .. } => Value::of(bits),
            Operand::Undefined(ty) => Value::never_set(ty.bits()),
            Operand::Slot(slot) => self.stack[self.frame.slots + slot.raw() as usize],
            Operand::Global { global, offset } => Value::of(global_address(global).wrapping_add_signed(offset)),
            Operand::Function(function) => Value::of(function_address(function)),
        }
    }

    #[inline(always)]
    pub(super) fn assign(&mut self, reg: Reg, value: Value) {
        self.stack[self.frame.regs + reg.raw() as usize] = value;
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        self.frame.at = InstId::from_raw_unchecked(self.frame.at.raw() + 1);
    }

    /// Enters a block of the running function, and counts all its instructions.
    #[inline(always)]
    pub(super) fn jump(&mut self, block: BlockId) -> Step<()> {
        let insts = &self.frame.body.blocks.raw[block.raw() as usize].insts;
        self.frame.at = insts.start;
        let index = block_index(self.frame.first_block, block);
        let visits = &mut self.visits[index as usize];
        if *visits == 0 {
            self.record.blocks.push(index);
        }
        *visits = visits.saturating_add(1);
        if let Some(target) = self.targets.armed_by(index) {
            self.record.armed = Some(target);
        }
        self.record.steps += u64::from(insts.end.raw() - insts.start.raw());
        if self.record.steps > self.step_limit { Err(self.stop(Stop::Steps)) } else { Ok(()) }
    }
}

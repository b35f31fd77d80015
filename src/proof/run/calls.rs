//! A call is followed into its callee, or else replaced by the most that the callee can do.

use super::Run;
use super::memory::{Clobber, Event};
use super::paths::State;
use super::values::{NEVER, ObjectKind, Value};
use super::walk::Exits;
use crate::ir::{Body, Call, FuncId, Operand};
use crate::library::Returns;
use crate::proof::world::{Callee, Effects};
use crate::smt::Term;

/// The most calls that are followed, one inside the other, because the claim needs them and not for precision.
const DEEPEST: usize = 16;
/// They return again when a context is switched to, and have no model that says so.
const RETURN_TWICE: &[&str] = &["getcontext", "swapcontext", "vfork"];

/// A call, with its arguments evaluated.
pub(super) struct Invocation<'c> {
    pub call: &'c Call,
    pub arguments: Vec<Value>,
    pub is_watched: bool,
}

impl Run<'_> {
    /// The state after the call, if it can return.
    pub(super) fn call(&mut self, state: State, call: &Call, is_watched: bool) -> Option<State> {
        let arguments = call.arguments.iter().map(|&argument| self.operand(&state, argument)).collect();
        let invocation = Invocation { call, arguments, is_watched };
        let callee = self.operand(&state, call.callee);
        if is_watched {
            self.check_callee(&state, callee);
        }
        let (mut returned, mut thrown) = (Vec::new(), Vec::new());
        let mut unknown = Term::FALSE;
        let mut choices = Vec::new();
        for target in self.live_targets(callee.base) {
            match self.object(target.base).map(|object| object.kind) {
                Some(ObjectKind::Function(function)) if callee.offset == self.zero => {
                    choices.push((target.guard, Some(function)));
                }
                _ => unknown = self.formula.terms.or(unknown, target.guard),
            }
        }
        self.frame().suspended = state.locals.clone();
        for (guard, function) in choices.into_iter().chain([(unknown, None)]) {
            let Some(here) = self.branch(&state, guard) else { continue };
            let exits = self.invoke(here, function, &invocation);
            thrown.extend(exits.thrown);
            if let Some(mut after) = exits.returned {
                let results = std::mem::replace(&mut after.locals, self.top().suspended.clone());
                for (position, &to) in call.results.iter().enumerate() {
                    let result = self.fitted(results.get(position).copied(), self.top().body.regs[to]);
                    after.locals.push(result);
                }
                returned.push(after);
            }
        }
        if let Some(thrown) = self.merge_all(thrown) {
            match call.unwind {
                Some(pad) => self.arrive(pad, State { locals: state.locals.clone(), ..thrown }),
                None => self.frame().throws.push(thrown),
            }
        }
        let mut after = self.merge_all(returned)?;
        let results = after.locals.split_off(state.locals.len());
        call.results.iter().zip(results).for_each(|(&to, result)| self.define(&mut after, to, result));
        Some(after)
    }

    fn invoke(&mut self, mut state: State, function: Option<FuncId>, invocation: &Invocation) -> Exits {
        let Some(function) = function else { return self.skip(state, None, Effects::UNKNOWN, invocation) };
        let definition = &self.world.program.functions[function];
        let callee = self.world.callee(function);
        if RETURN_TWICE.contains(&&*definition.symbol)
            || matches!(callee, Callee::Library(library) if library.model.returns == Returns::Twice)
        {
            self.forget_everything(&mut state);
            return self.skip(state, Some(function), Effects::UNKNOWN, invocation);
        }
        let body = match callee {
            Callee::Body(body) => body,
            Callee::Library(library) => return self.call_library(state, function, library, invocation),
            Callee::Unknown => return self.skip(state, Some(function), Effects::UNKNOWN, invocation),
        };
        let is_direct = invocation.call.callee == Operand::Function(function);
        let link = self.top().link.map(|link| link + 1);
        let link = link.filter(|&link| is_direct && self.chain.get(link) == Some(&function));
        let is_watched =
            invocation.is_watched && (self.claim.covers_callees() || !self.world.program.is_subject(function));
        let is_needed = is_watched && (!self.claim.is_leak() || self.world.effects(function).acquires);
        if link.is_none() && !self.is_worth_following(function, body, is_needed) {
            return self.skip(state, Some(function), self.world.effects(function), invocation);
        }
        let named = definition.signature.parameters.len().min(invocation.arguments.len());
        for extra in &invocation.arguments[named..] {
            self.check_handed_over(&state, *extra);
            self.escape(extra.base);
            // A `va_list` may take it to the library, or into new memory.
            self.memory.last_unknown = self.tick();
        }
        self.followed.extend(link.is_none().then_some(function));
        self.enter(function, &invocation.arguments, &state, link, is_watched)
    }

    fn is_worth_following(&mut self, function: FuncId, body: &Body, is_needed: bool) -> bool {
        if self.frames.iter().any(|frame| frame.function == function) || self.world.shape(function).is_none() {
            return false;
        }
        let depth = self.frames.iter().rev().take_while(|frame| frame.link.is_none()).count();
        // The standard library's layers are many and thin.
        let is_free = is_needed || self.world.program.is_in_system_header(function) && self.detail.call_depth > 2;
        let fits = depth < if is_free { DEEPEST } else { self.detail.call_depth }
            && (is_needed || body.insts.len() <= self.detail.callee_size);
        self.is_coarse |= !fits;
        fits && self.has_allowance()
    }

    /// A call that is not followed.
    fn skip(&mut self, mut state: State, function: Option<FuncId>, effects: Effects, invocation: &Invocation) -> Exits {
        let program = self.world.program;
        let has_own_lines =
            function.is_some_and(|it| program.is_subject(it) && matches!(self.world.callee(it), Callee::Body(_)));
        let is_blamed = invocation.is_watched && (self.claim.covers_callees() || !has_own_lines);
        self.check_unseen(&state, effects, &invocation.arguments, is_blamed);
        if function.is_some_and(|function| program.functions[function].never_returns) {
            self.check_losses_at_exit(&state, &invocation.arguments);
        }
        self.run_unseen(&mut state, effects, function, &invocation.arguments);
        if effects.jumps || effects.calls_unknown && self.world.has_jumps {
            self.check_losses(&state, &[], false);
        }
        state.locals.clear();
        self.leave(state, function, true)
    }

    /// Parts the runs in which a call that we did not follow returns `state.locals` from those in which it throws.
    pub(super) fn leave(&mut self, state: State, function: Option<FuncId>, may_throw: bool) -> Exits {
        let functions = &self.world.program.functions;
        let may_return = function.is_none_or(|function| !functions[function].never_returns);
        let may_throw = may_throw
            && function.is_none_or(|function| !functions[function].never_throws)
            && self.world.program.units.iter().any(|unit| unit.is_cpp);
        if !may_throw {
            return Exits { returned: may_return.then_some(state), thrown: None };
        }
        let throws = if may_return { self.variable(1) } else { Term::TRUE };
        let returns = self.formula.terms.not(throws);
        let thrown = self.branch(&State { locals: Vec::new(), ..state }, throws);
        Exits { returned: self.branch(&state, returns), thrown }
    }

    pub(super) fn run_unseen(
        &mut self,
        state: &mut State,
        effects: Effects,
        function: Option<FuncId>,
        arguments: &[Value],
    ) {
        let is_outside = effects.calls_unknown || effects.calls_library && self.world.is_concurrent;
        for (position, argument) in arguments.iter().enumerate() {
            if effects.captures.has_parameter(position) {
                self.escape(argument.base);
            }
        }
        for (position, argument) in arguments.iter().enumerate() {
            if effects.writes.has_parameter(position) && self.formula.terms.width(argument.base) == 64 {
                self.scramble(state, argument.base, self.foreign_unset());
            }
        }
        let now = self.tick();
        if is_outside {
            self.memory.last_unknown = now;
        }
        let horizon = match effects {
            _ if is_outside || effects.writes.has_other() => now,
            Effects { calls_library: true, .. } if function.is_some() => now,
            Effects { calls_library: true, .. } => self.memory.last_unknown.max(1),
            _ => 0,
        };
        let releases = effects.releases || is_outside;
        self.happen(state, Event::Clobber(Clobber { horizon, releases, function, is_outside }));
    }

    /// `setjmp` returns again after anything that this call, or any later one, has done.
    fn forget_everything(&mut self, state: &mut State) {
        self.is_abandoned |= !self.claim.ends_at_place() || self.tracks_releases();
        let now = self.tick();
        for object in self.objects.iter_mut().filter(|object| object.escaped == NEVER && object.born > 0) {
            object.escaped = now;
        }
        let body = self.top().body;
        for (local, declared) in body.locals.iter_enumerated() {
            self.frame().suspended[local.index()] = self.foreign(declared.ty);
        }
        let clobber = Clobber { function: Some(self.top().function), ..Clobber::default() };
        self.happen(state, Event::Clobber(clobber));
    }
}

//! Calls: finding the callee, and choosing between its model, its summary and a guess at what it writes.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::graph::build::{Builder, width};
use crate::graph::summary::Fill;
use crate::graph::trail::At;
use crate::graph::{Definition, ObjectKind};
use crate::ir::{Call, FuncId, Op, Operand, Site, Symbol, Type};
use crate::smt::{Label, Term};

/// A call through a pointer with more targets than this is abstract.
const MOST_DISPATCHED: usize = 6;

pub(in crate::graph) type Results = SmallVec<[Term; 2]>;

/// A call, with the values of its arguments.
pub(in crate::graph) struct CallSite<'a> {
    pub(in crate::graph) site: Site,
    pub(in crate::graph) call: &'a Call,
    pub(in crate::graph) arguments: Vec<Term>,
}

impl CallSite<'_> {
    pub(in crate::graph) fn at(&self) -> At<'static> {
        At::site(self.site)
    }
}

impl Builder<'_> {
    /// Returns whether the call can return.
    pub(in crate::graph) fn call(&mut self, call: &Call, site: Site) -> bool {
        let at = At::site(site);
        let arguments: Vec<_> = call.arguments.iter().map(|&argument| self.passed(argument, at)).collect();
        for (&argument, &operand) in arguments.iter().zip(&call.arguments) {
            // A small struct travels as an integer, with its padding and all.
            if self.body.type_of(operand) == Type::Pointer || !self.is_part_of_struct(operand) {
                self.consume(argument, Term::TRUE, at);
            }
        }
        let call_site = CallSite { site, call, arguments };
        let results = match call.callee {
            Operand::Function(callee) => self.invoke(callee, &call_site),
            pointer => self.dispatch(pointer, &call_site),
        };
        let Some(results) = results else { return false };
        call.results.iter().zip(results).for_each(|(&reg, value)| self.define(reg, value));
        true
    }

    pub(in crate::graph) fn is_part_of_struct(&self, operand: Operand) -> bool {
        let Some(Op::Load { address, .. }) = self.pointers.definition(operand) else { return false };
        let base = match self.pointers.definition(*address) {
            Some(Op::Offset { base, .. }) => base,
            _ => address,
        };
        matches!(*base, Operand::Slot(slot) if self.body.slots[slot].size > 4 && self.body.type_of(operand).bits() > 32)
    }

    fn dispatch(&mut self, pointer: Operand, site: &CallSite) -> Option<Results> {
        let pointer = self.operand(pointer);
        self.check_access(pointer, None, false, Term::TRUE, site.at());
        let pointees = self.pointees(pointer).into_iter().map(|pointee| match *self.values.kind(pointee.object) {
            ObjectKind::Function(function) => Some(function),
            _ => None,
        });
        let exact = pointees.collect::<Option<Vec<_>>>().filter(|exact| !exact.is_empty());
        let targets = exact.as_deref().unwrap_or(self.context.calls.targets(site.site, site.call));
        let is_followed = targets.len() <= MOST_DISPATCHED && (exact.is_some() || !self.could_mix_classes(targets));
        let Some((&last, others)) = targets.split_last().filter(|_| is_followed) else {
            return self.abstract_call(targets, site);
        };
        let mut after = Vec::new();
        let mut note = |builder: &mut Self, results: Option<Results>| {
            let mut state = builder.state.clone();
            after.extend(results.map(|results| {
                state.locals.extend(results.into_iter().map(Some));
                state
            }));
        };
        let mut goes_on = true;
        for &target in others {
            let address = self.values.address_of(Symbol::Function(target), 0);
            let is_target = self.values.terms.eq(pointer, address);
            let is_other = self.values.terms.not(is_target);
            let rest = self.fork(is_other);
            if self.assume(is_target) {
                let results = self.invoke(target, site);
                note(self, results);
            }
            goes_on = rest.map(|rest| self.resume(rest)).is_some();
            if !goes_on {
                break;
            }
        }
        if goes_on {
            let results = self.invoke(last, site);
            note(self, results);
        }
        let mut merged = self.merge_all(after)?;
        let results = merged.locals.drain(merged.locals.len() - site.call.results.len()..).flatten().collect();
        self.resume(merged);
        Some(results)
    }

    /// Nothing ties two virtual calls on an unknown object to one class. If methods hand objects about, following each
    /// call on its own would give what one class made to another.
    fn could_mix_classes(&self, targets: &[FuncId]) -> bool {
        let hands_objects = |&target: &FuncId| {
            let function = &self.context.program.functions[target];
            let is_method = function.name.contains("::") && !function.name.contains('~');
            is_method && (self.callees)(target).is_some_and(|graph| graph.summary.hands_objects())
        };
        targets.len() > 1 && targets.iter().any(hands_objects)
    }

    /// Gives one result of the right width for each of the call's, whatever the callee's type.
    fn invoke(&mut self, callee: FuncId, site: &CallSite) -> Option<Results> {
        let function = &self.context.program.functions[callee];
        let model = self.context.models[callee].filter(|model| function.body.is_none() || model.overrides_body);
        let results = if let Some(model) = model {
            self.call_model(callee, model, site)
        } else if let Some(graph) = (self.callees)(callee).filter(|_| !self.is_over_budget()) {
            self.apply_summary(graph, site)
        } else {
            self.abstract_call(&[callee], site)
        };
        let mut results = results.filter(|_| !function.never_returns)?.into_iter();
        let fit = |&reg| match results.next() {
            Some(value) => self.values.terms.resize(value, width(self.body.regs[reg])),
            None => self.values.unknown(width(self.body.regs[reg])),
        };
        Some(site.call.results.iter().map(fit).collect())
    }

    /// A call of any of `targets`, or of unknown code if there are none. It may keep its arguments and write what those
    /// functions may write; it frees nothing, and what it returns is not known to be null.
    pub(in crate::graph) fn abstract_call(&mut self, targets: &[FuncId], site: &CallSite) -> Option<Results> {
        let (writes, at) = (&self.context.writes, site.at());
        self.abstract_callees.extend(targets);
        for (position, (&operand, &value)) in site.call.arguments.iter().zip(&site.arguments).enumerate() {
            let is_overwritten =
                targets.is_empty() || targets.iter().any(|&target| writes.overwrites_argument(target, position));
            if is_overwritten || matches!(operand, Operand::Function(_)) {
                self.hand_over(operand, Term::TRUE, at);
            } else {
                self.escape(value, Term::TRUE, at);
            }
        }
        let mut sets = targets.iter().map(|&target| writes.classes(target));
        if let Some(mut classes) = sets.next().cloned() {
            for more in sets {
                if !more.is_subset(&classes) {
                    Arc::make_mut(&mut classes).extend(more);
                }
            }
            self.forget_classes(classes, Term::TRUE, at);
        }
        let is_own = targets.iter().any(|&target| self.context.program.functions[target].body.is_some());
        let definition =
            if is_own { Definition::Lost } else { Definition::Result { site: site.site, from: Term::FALSE } };
        let result =
            |builder: &mut Self, reg| builder.values.variable(definition, Label::NONE, width(builder.body.regs[reg]));
        self.may_throw(site).then(|| site.call.results.iter().map(|&reg| result(self, reg)).collect())
    }

    /// Lets an unseen callee throw into a `catch`, so that handlers are analysed. No leak is blamed on that.
    pub(in crate::graph) fn may_throw(&mut self, site: &CallSite) -> bool {
        let catches = |landing| {
            self.body
                .block_insts(landing)
                .any(|(_, inst)| matches!(&inst.op, Op::LandingPad { catches, .. } if !catches.is_empty()))
        };
        let Some(landing) = site.call.unwind.filter(|&landing| catches(landing)) else { return true };
        let throws = self.values.unknown(1);
        let mut objects: Vec<_> = self.state.heap.cells().iter().map(|cell| cell.place.object).collect();
        objects.dedup();
        objects.retain(|&object| self.is_made_here(object));
        objects.into_iter().for_each(|object| self.escape(self.values.base(object), throws, site.at()));
        self.throw(throws, Some(landing));
        let returns = self.values.terms.not(throws);
        self.assume(returns)
    }

    /// `setjmp`: where `again` holds, it returns for the second time, after any part of the function has run.
    pub(in crate::graph) fn return_again(&mut self, again: Term, at: At) {
        let body = self.body;
        let later = || body.insts.iter_enumerated().skip(at.site.inst.index());
        for (_, inst) in later() {
            if let Op::Set { local, .. } = inst.op
                && let Some(value) = self.state.locals[local.index()]
            {
                self.escape(value, again, at);
                let unknown = self.filling(Fill::Unknown, width(body.locals[local].ty), at);
                self.state.locals[local.index()] = Some(self.values.terms.ite(again, unknown, value));
            }
        }
        self.forget_writes(later().map(|(id, _)| id), again, at);
    }
}

//! State between calls: the graph of a client that calls one public function and then another on the same object.

use std::sync::Arc;

use smallvec::SmallVec;

use super::call::{CallSite, Results};
use crate::graph::build::{Builder, Context, width};
use crate::graph::{Draft, Graph};
use crate::ir::{Call, InstId, Operand, Reg, Site};
use crate::smt::Term;

/// Two calls, and how the first one's object reaches the second.
#[derive(Debug, Clone)]
pub struct Sequence {
    pub first: Arc<Graph>,
    /// The parameter that takes the object; with `None`, the object is the result.
    pub first_parameter: Option<usize>,
    pub second: Arc<Graph>,
    pub second_parameter: usize,
}

impl Sequence {
    /// The client has no instructions of its own, so these stand for its two calls at the head of each trail.
    pub fn sites(&self) -> [Site; 2] {
        [(&self.first, 0), (&self.second, 1)]
            .map(|(graph, inst)| Site { function: graph.function, inst: InstId::new(inst) })
    }
}

/// The client takes the parameters of the second function.
pub fn build_sequence(context: &Context, sequence: &Sequence) -> Draft {
    let mut builder = Builder::new(context, sequence.second.function, &|_| None);
    builder.call_both(sequence);
    builder.into_draft(Default::default())
}

impl Builder<'_> {
    fn call_both(&mut self, sequence: &Sequence) -> Option<()> {
        let parameters = |graph: &Graph| &self.context.program.functions[graph.function].signature.parameters;
        let (first_parameters, count) = (parameters(&sequence.first), parameters(&sequence.second).len());
        let mut first: Vec<_> =
            first_parameters.iter().map(|parameter| self.values.unknown(width(parameter.ty))).collect();
        let mut second: Vec<_> = (0..count).map(|position| self.regs[Reg::new(position)]).collect();
        let object = &mut second[sequence.second_parameter];
        sequence.first_parameter.into_iter().for_each(|position| first[position] = *object);

        let [first_site, second_site] = sequence.sites();
        let results = self.call_graph(&sequence.first, first, first_site)?;
        if sequence.first_parameter.is_none() {
            *object = *results.first()?;
        }
        let is_null = self.values.terms.is_zero(*object);
        let exists = self.values.terms.not(is_null);
        self.assume(exists).then_some(())?;
        let object = self.refine(*object);
        second[sequence.second_parameter] = object;
        self.state.locals = self.call_graph(&sequence.second, second, second_site)?.into_iter().map(Some).collect();
        // The client still has the object, so only what a destructor leaves behind is lost.
        self.state.locals.push(Some(object));
        self.find_abandoned(false);
        Some(())
    }

    fn call_graph(&mut self, callee: &Arc<Graph>, arguments: Vec<Term>, site: Site) -> Option<Results> {
        let call = Call {
            callee: Operand::Function(callee.function),
            arguments: Vec::new(),
            results: SmallVec::new(),
            unwind: None,
        };
        self.apply_summary(callee.clone(), &CallSite { site, call: &call, arguments })
    }
}

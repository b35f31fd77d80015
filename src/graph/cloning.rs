//! Pinpoint's summaries, for comparison: each stores its whole conditions, and each call site has a clone of them.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{CallId, Definition, Graph, ObjectId, Region, Variable};
use crate::ir::FuncId;
use crate::smt::{Label, Node, Term, Var};

/// Clones double with each level of calls. Past this many nodes in one function, the rest is cloned by each query.
const MOST_STORED: usize = 30_000;
/// Objects that only a clone mentions are numbered from here, clear of the function's own.
const FIRST_CLONED_OBJECT: usize = 1 << 20;

impl Graph {
    /// Defines each import that the summary or `roots` depend on by a clone of what the callee has stored.
    pub fn store_conditions(&mut self, mut roots: Vec<Term>, callees: &FxHashMap<FuncId, Arc<Graph>>) {
        self.summary.visit_terms(&mut |term| roots.push(*term));
        let (own_variables, limit) = (self.variables.len(), self.terms.len() + MOST_STORED);
        let mut cloner = Cloner { graph: self, callees, clones: FxHashMap::default(), limit, objects: 0 };
        let mut seen = FxHashSet::default();
        while let Some(term) = roots.pop() {
            match cloner.graph.terms.node(term) {
                _ if !seen.insert(term) => {}
                Node::Var(Var(var)) if (var as usize) < own_variables => roots.extend(cloner.define(var as usize)),
                node => roots.extend(node.operands()),
            }
        }
        // Only to drop the hash index: nothing moves.
        self.terms.compact(self.terms.iter());
    }
}

struct Cloner<'a> {
    graph: &'a mut Graph,
    callees: &'a FxHashMap<FuncId, Arc<Graph>>,
    clones: FxHashMap<(CallId, Term), Term>,
    limit: usize,
    objects: usize,
}

impl Cloner<'_> {
    /// Clones what the variable imports, if anything. Returns the nodes that it now stands on.
    fn define(&mut self, var: usize) -> [Term; 2] {
        let Variable { definition, fact, .. } = self.graph.variables[var];
        let meaning = match definition {
            Definition::Import { call, term } => {
                let callee = &self.callees[&self.graph.calls[call].callee];
                let clone = self.clone_at(call, callee, term);
                self.graph.variables[var].definition = Definition::Alias(clone);
                clone
            }
            Definition::Alias(term) => term,
            _ => Term::TRUE,
        };
        [meaning, fact]
    }

    fn clone_at(&mut self, call: CallId, callee: &Graph, term: Term) -> Term {
        if let Some(&known) = self.clones.get(&(call, term)) {
            return known;
        }
        let width = callee.terms.width(term);
        let clone = match callee.terms.node(term) {
            Node::Const(value, _) => {
                let value = self.relocate(call, value);
                self.graph.terms.constant(value, width)
            }
            Node::Var(var) => match *callee.variable(var) {
                Variable { definition: Definition::Alias(inner), fact: Term::TRUE, .. } => {
                    self.clone_at(call, callee, inner)
                }
                Variable { definition: Definition::Input(input), fact: Term::TRUE, .. }
                    if let Some(actual) = self.graph.calls[call].actual(input) =>
                {
                    actual
                }
                _ => self.import(call, term, width),
            },
            _ if self.graph.terms.len() > self.limit => self.import(call, term, width),
            node => {
                let node = node.map(|operand| self.clone_at(call, callee, operand));
                self.graph.terms.rebuild(node, width)
            }
        };
        self.clones.insert((call, term), clone);
        clone
    }

    /// This call's own copy of one of the callee's variables.
    fn import(&mut self, call: CallId, term: Term, width: u32) -> Term {
        let Graph { variables, terms, .. } = self.graph;
        variables.push(Variable {
            definition: Definition::Import { call, term },
            origin: Label::NONE,
            fact: Term::TRUE,
        });
        terms.var(Var(variables.len() as u32 - 1), width)
    }

    fn relocate(&mut self, call: CallId, address: u64) -> u64 {
        let Some((Region::Local(object), offset)) = Region::of(address) else { return address };
        let known = &mut self.graph.calls[call].objects;
        let here = known.iter().find(|pair| pair.0 == object).map(|pair| pair.1).unwrap_or_else(|| {
            let here = ObjectId::new(FIRST_CLONED_OBJECT + self.objects);
            self.objects += 1;
            known.push((object, here));
            here
        });
        Region::Local(here).start().wrapping_add_signed(offset)
    }
}

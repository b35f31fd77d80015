//! A summary as a triple of separation logic: `{x->next |-> _} f(x) {x->next |-> 0}`.

use super::dependence::Part;
use super::summary::{Action, Effect, Output};
use super::{Graph, Input, InputId, ObjectId, ObjectKind, Region};
use crate::ir::{Program, Symbol};
use crate::smt::{BinOp, Node, Term, signed};

impl Graph {
    /// The precondition lists the cells that the function reads or writes, and the postcondition what it leaves in them.
    pub fn spec(&self, program: &Program) -> String {
        let spec = Spec { graph: self, program };
        let function = &program.functions[self.function];
        let parameters: Vec<_> = (0..function.signature.parameters.len())
            .map(|position| self.input_name(program, InputId::new(position)))
            .collect();
        let (pre, post) = spec.conditions();
        let heap = |mut parts: Vec<String>| {
            let mut seen = std::collections::BTreeSet::new();
            parts.retain(|part| seen.insert(part.clone()));
            if parts.is_empty() { "emp".to_owned() } else { parts.join(" * ") }
        };
        let results = self.summary.results.iter().map(|&result| spec.value(result, 0)).filter(|value| value != "_");
        let results: String = results.map(|value| format!(" && result == {value}")).collect();
        let post = if self.summary.returns == Term::FALSE && self.summary.throws == Term::FALSE {
            "false".to_owned()
        } else {
            heap(post)
        };
        format!("{{{}}} {}({}) {{{post}{results}}}", heap(pre), function.name, parameters.join(", "))
    }
}

struct Spec<'a> {
    graph: &'a Graph,
    program: &'a Program,
}

impl Spec<'_> {
    fn conditions(&self) -> (Vec<String>, Vec<String>) {
        let (graph, summary) = (self.graph, &self.graph.summary);
        let (mut pre, mut post) = (Vec::new(), Vec::new());
        let released = |base| {
            summary.effects.iter().find(|effect| effect.base == base && matches!(effect.action, Action::Release { .. }))
        };
        let is_listed = |base| {
            summary
                .effects
                .iter()
                .any(|effect| matches!(effect.action, Action::ReleaseList(_)) && self.leads_to(effect.base, base))
        };
        let outputs: Vec<_> =
            summary.outputs.iter().filter(|output| output.part == Part::Bytes && !is_listed(output.base)).collect();
        let name =
            |output: &Output| graph.cell_name(self.program, &self.value(output.base, 0), output.offset, output.access);
        let stays = |base| released(base).is_none_or(|effect: &Effect| !effect.is_certain);

        for &input in &summary.inputs {
            let Input::Cell(cell) = graph.inputs[input] else { continue };
            if cell.part == Part::Bytes && !is_listed(cell.base) {
                let cell_name = graph.input_name(self.program, input);
                pre.push(format!("{cell_name} |-> _"));
                if stays(cell.base) && outputs.iter().all(|output| name(output) != cell_name) {
                    post.push(format!("{cell_name} |-> old({cell_name})"));
                }
            }
        }
        for output in outputs {
            if !self.is_new(output.base) {
                pre.push(format!("{} |-> _", name(output)));
            }
            post.extend(stays(output.base).then(|| format!("{} |-> {}", name(output), self.value(output.value, 0))));
        }
        for effect in &summary.effects {
            let base = self.value(effect.base, 0);
            match effect.action {
                Action::ReleaseList(_) => pre.push(format!("list({})", graph.base_name(self.program, effect.base))),
                Action::Release { .. } if !is_listed(effect.base) => {
                    pre.push(format!("block({})", graph.base_name(self.program, effect.base)));
                    post.extend((!effect.is_certain).then(|| format!("(block({base}) || emp)")));
                }
                _ => {}
            }
        }
        let acquired = summary.objects.iter().filter(|object| matches!(object.kind, ObjectKind::Acquired { .. }));
        post.extend(acquired.map(|object| format!("block({})", self.object_name(object.id))));
        let forgets = |effect: &Effect| matches!(effect.action, Action::Forget(_) | Action::Overwrite { .. });
        post.extend(summary.effects.iter().any(forgets).then(|| "true".to_owned()));
        (pre, post)
    }

    /// Whether `to` is `from`, or an input that is read by way of it.
    fn leads_to(&self, from: Term, to: Term) -> bool {
        let holder = |&term: &Term| match self.graph.inputs[self.graph.input_of(term)?] {
            Input::Cell(cell) => Some(cell.base),
            Input::Parameter(_) => None,
        };
        std::iter::successors(Some(to), holder).any(|term| term == from)
    }

    fn is_new(&self, base: Term) -> bool {
        matches!(self.graph.terms.as_const(base).and_then(Region::of), Some((Region::Local(_), _)))
    }

    fn object_name(&self, object: ObjectId) -> String {
        let position = self.graph.summary.objects.iter().position(|new| new.id == object);
        position.map_or("_".to_owned(), |position| format!("new{}", position + 1))
    }

    /// A choice between values is shown without its condition, which callers do not copy either.
    fn value(&self, term: Term, depth: u32) -> String {
        let (graph, program) = (self.graph, self.program);
        match graph.terms.node(term) {
            Node::Const(value, _) => match Region::of(value) {
                None => signed(value, graph.terms.width(term).max(2)).to_string(),
                Some((region, offset)) => {
                    let name = match region {
                        Region::Local(object) => self.object_name(object),
                        Region::Symbol(number) => match program.numbers.symbol(number) {
                            Some(Symbol::Global(global)) if !program.globals[global].name.is_empty() => {
                                format!("&{}", program.globals[global].name)
                            }
                            Some(Symbol::Function(function)) => program.functions[function].name.clone(),
                            _ => "_".to_owned(),
                        },
                        Region::Library(_) => "_".to_owned(),
                    };
                    if offset == 0 { name } else { format!("({name} + {offset})") }
                }
            },
            _ if let Some(input) = graph.input_of(term) => graph.input_name(program, input),
            Node::ZeroExtend(inner) | Node::SignExtend(inner) | Node::Extract(inner, 0) => self.value(inner, depth),
            Node::Ite(_, then, otherwise) => {
                let (then, otherwise) = (self.value(then, 1), self.value(otherwise, 1));
                match depth {
                    _ if then == otherwise => then,
                    1 => format!("{then} || {otherwise}"),
                    _ => format!("({then} || {otherwise})"),
                }
            }
            Node::Binary(op @ (BinOp::Add | BinOp::Sub | BinOp::Mul), left, right) => {
                let sign = match op {
                    BinOp::Add => '+',
                    BinOp::Sub => '-',
                    _ => '*',
                };
                let (left, right) = (self.value(left, 2), self.value(right, 2));
                if left == "_" || right == "_" {
                    "_".to_owned()
                } else {
                    format!("({left} {sign} {right})").replace("+ -", "- ")
                }
            }
            _ => "_".to_owned(),
        }
    }
}

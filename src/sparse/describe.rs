//! Turns a feasible flow into a candidate: its places, trace, model and id.

use super::judge::Feasible;
use super::naming::{own_site, subject};
use super::{Trust, Wording};
use crate::finding::{Assignment, Candidate, FindingId, Goal, Guess, Place, Step};
use crate::graph::{Definition, Input, Role, Trail};
use crate::ir::{FuncId, Op, Operand, Program, Site, Type};
use crate::smt::signed;

/// `None` if the fault lies wholly outside the project's own code. Candidates that read alike get the same id.
pub fn describe(program: &Program, trust: &Trust, found: &Feasible) -> Option<Candidate> {
    let flow = found.flow;
    let down_to = |trail: &Trail, most| {
        let sites = trail.sites().skip(flow.after.is_some().into()).take(most);
        found.calls.iter().copied().chain(sites).collect::<Vec<_>>()
    };
    let to_sink = down_to(&flow.sink, if flow.role == Role::Abandoned { 1 } else { usize::MAX });
    let to_source = flow.source.as_ref().map(|source| down_to(&source.trail, usize::MAX));
    let site = own_site(program, to_sink.iter().copied())?;
    let place = Place::of(program, site);
    let source_site = to_source.as_ref().and_then(|sites| own_site(program, sites.iter().copied()));
    let source = source_site.map_or_else(|| place.clone(), |site| Place::of(program, site));

    let event = flow.source.as_ref().map_or("", |source| &source.event);
    let cause = match &flow.source {
        None => String::new(),
        Some(_) if source.file == place.file => format!("{event} at line {}", source.line),
        Some(_) => format!("{event} at {}:{}", source.file, source.line),
    };
    let subject = subject(program, site, flow.role, &flow.sink);
    let message = (flow.checker.message)(&Wording { subject: &subject, cause: &cause });
    let (&sink, calls) = to_sink.split_last()?;
    let kind = flow.checker.kind;
    let returner = flow.source.as_ref().and_then(|source| source.trail.sites().nth(1));
    let is_trusted = found.needs_state && returner.is_some_and(|site| trust.covers(site.function));
    Some(Candidate {
        id: FindingId::new(&[kind.name(), &place.file, &place.function, &subject, &source.function, event]),
        kind,
        trace: trace(program, to_source.as_deref().map(|sites| (sites, event)), (&to_sink, &message)),
        model: model(program, found),
        is_exact: found.is_exact,
        guess: found.guess.or(is_trusted.then_some(Guess::TestedElsewhere)),
        goal: Goal {
            source: flow.source.as_ref().map(|source| source.trail.last()),
            sink,
            failures: failures(found),
            root: found.root.function,
            calls: calls.to_vec(),
            arguments: arguments(program, found),
            after: flow.after,
        },
        place,
        source,
        message,
    })
}

impl Feasible<'_> {
    /// The functions whose lines [`describe`] may name.
    pub fn placed(&self) -> impl Iterator<Item = FuncId> {
        let trails = self.flow.source.iter().map(|source| &source.trail).chain([&self.flow.sink]);
        let sites = trails.flat_map(Trail::sites).chain(self.calls.iter().copied());
        sites.map(|site| site.function).chain(self.model.iter().flat_map(|assigned| match assigned.definition {
            Definition::Fails(site) | Definition::Result { site, .. } => Some(site.function),
            _ => None,
        }))
    }
}

/// Down to the source, then down to the sink from where the two part.
fn trace(program: &Program, source: Option<(&[Site], &str)>, sink: (&[Site], &str)) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut shown: &[Site] = &[];
    for (sites, event) in source.into_iter().chain([sink]) {
        let own = sites.iter().rposition(|site| program.is_subject(site.function)).map_or(0, |last| last + 1);
        let shared = shown.iter().zip(sites).take_while(|(a, b)| a == b).count().min(own.saturating_sub(1));
        for (position, &site) in sites.iter().enumerate().take(own).skip(shared) {
            let note = match sites.get(position + 1) {
                Some(next) if position + 1 < own => {
                    format!("calls `{}`", program.functions[next.function].short_name())
                }
                _ => event.to_owned(),
            };
            steps.extend(program.is_subject(site.function).then(|| Step { place: Place::of(program, site), note }));
        }
        shown = sites;
    }
    steps
}

fn model(program: &Program, found: &Feasible) -> Vec<Assignment> {
    let call = |site: Site| {
        let name = match &program.inst(site).op {
            Op::Call(call) if let Operand::Function(callee) = call.callee => program.functions[callee].short_name(),
            _ => "the call".to_owned(),
        };
        let place = Place::of(program, site);
        format!("{name} at {}:{}", place.file, place.line)
    };
    let mut model = Vec::new();
    for assigned in &found.model {
        let graph = assigned.graph;
        let name = match assigned.definition {
            Definition::Input(input) if assigned.is_root => graph.input_name(program, input),
            Definition::Fails(site) if assigned.value == 1 => format!("{} fails", call(site)),
            Definition::Result { site, .. } => call(site),
            _ => continue,
        };
        let value = if assigned.width > 8 { signed(assigned.value, assigned.width) } else { assigned.value as i64 };
        model.push(Assignment { name, value });
    }
    model
}

fn failures(found: &Feasible) -> Vec<Site> {
    let failed = found.model.iter().filter_map(|assigned| match assigned.definition {
        Definition::Fails(site) if assigned.value == 1 => Some(site),
        _ => None,
    });
    let mut sites: Vec<_> = failed.collect();
    sites.sort_unstable();
    sites.dedup();
    sites
}

fn arguments(program: &Program, found: &Feasible) -> Vec<(usize, u64)> {
    let parameters = &program.functions[found.root.function].signature.parameters;
    let own = found.model.iter().filter(|assigned| assigned.is_root);
    own.filter_map(|assigned| match assigned.definition {
        Definition::Input(input) if let Input::Parameter(position) = found.root.inputs[input] => {
            matches!(parameters[position].ty, Type::Int(_)).then_some((position, assigned.value))
        }
        _ => None,
    })
    .collect()
}

//! Turns other tools' warnings into candidates for stage two, by finding their instructions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::audit::audit_of;
use super::stage_one::Coverage;
use super::{Output, Progress, Request, Subject};
use crate::finding::{Candidate, FindingId, Goal, Kind, Place, Step};
use crate::graph::CallGraph;
use crate::ir::{BinaryOp, FileId, FuncId, Op, Program, Site};
use crate::library::Model;
use crate::report::Report;
use crate::report::warnings::{Spot, Warning};

/// An audit with `warnings` in place of stage one.
pub fn triage(request: &Request, warnings: &[Warning], output: &Output, progress: Progress) -> Result<Report> {
    audit_of(
        request,
        output,
        progress,
        &|subject, emit| {
            let (candidates, problems) = candidates(subject, warnings)?;
            candidates.into_iter().for_each(emit);
            let functions = subject.program.functions.iter_enumerated();
            let total =
                functions.filter(|&(id, function)| function.body.is_some() && subject.program.is_subject(id)).count();
            Ok(Coverage { total, analysed: total, problems, ..Coverage::default() })
        },
        &[],
    )
}

/// The candidates, and a sentence for each warning that gives none. Fails if the warnings are about other sources.
fn candidates(subject: &Subject, warnings: &[Warning]) -> Result<(Vec<Candidate>, Vec<String>)> {
    let locator = Locator::new(subject);
    if let Some(first) = warnings.first() {
        let is_ours = warnings.iter().any(|warning| locator.file(&warning.place).is_some());
        ensure!(
            is_ours,
            "the report is about other sources: this project has none of its files, such as {}",
            first.place.file
        );
    }
    let (mut candidates, mut problems) = (Vec::new(), Vec::new());
    let mut seen = BTreeSet::new();
    let mut twins: BTreeMap<FindingId, usize> = BTreeMap::new();
    for warning in warnings {
        let Spot { file, line, column } = &warning.place;
        match locator.candidate(warning) {
            // A tool repeats a warning in a header for each unit.
            Ok(candidate) if !seen.insert((candidate.id.clone(), candidate.place.clone(), *line, *column)) => {}
            Ok(mut candidate) => {
                let earlier = twins.entry(candidate.id.clone()).and_modify(|count| *count += 1).or_default();
                if *earlier > 0 {
                    candidate.id = FindingId::new(&[&candidate.id.to_string(), &earlier.to_string()]);
                }
                candidates.push(candidate);
            }
            Err(why) => problems.push(format!("{file}:{line}: `{}` has no verdict: {why}", warning.rule)),
        }
    }
    Ok((candidates, problems))
}

struct Locator<'a> {
    subject: &'a Subject,
    program: &'a Program,
    calls: CallGraph,
    lines: FxHashMap<(FileId, u32), Vec<Site>>,
}

impl<'a> Locator<'a> {
    fn new(subject: &'a Subject) -> Locator<'a> {
        let program = &subject.program;
        let mut lines: FxHashMap<_, Vec<Site>> = FxHashMap::default();
        for (function, body) in program.functions.iter_enumerated().filter_map(|(id, f)| Some((id, f.body.as_ref()?))) {
            for (inst, at) in body.insts.iter_enumerated() {
                lines.entry((at.loc.file, at.loc.line)).or_default().push(Site { function, inst });
            }
        }
        Locator { subject, program, calls: CallGraph::new(program), lines }
    }

    fn candidate(&self, warning: &Warning) -> Result<Candidate, &'static str> {
        let program = self.program;
        let kind = warning.kind.ok_or("it is none of the kinds that habeas reproduces")?;
        self.file(&warning.place).ok_or("the project has no such file")?;
        let reported =
            self.site(&warning.place, |op| may_fault(kind, op)).or_else(|| self.site(&warning.place, |_| true));
        let reported = reported.ok_or("that line has no code in this build")?;
        if !program.is_subject(reported.function) {
            return Err("it lies in a test, an example or a system header");
        }
        let is_leak = matches!(kind, Kind::MemoryLeak | Kind::ResourceLeak);
        let (sink, source) = match &warning.own {
            Some((_, source)) => (reported, self.site(source, is_call).or_else(|| self.site(source, |_| true))),
            None if is_leak => {
                (self.acquisition(warning, reported).ok_or("its trace does not say where it is acquired")?, None)
            }
            None => (reported, self.release(warning).filter(|_| matches!(kind, Kind::UseAfterFree | Kind::DoubleFree))),
        };

        let on_trace = warning.steps.iter().flat_map(|(spot, _)| self.sites(spot)).copied();
        let failures: BTreeSet<Site> =
            on_trace.filter(|&site| self.calls_model(site, |model| model.fails.is_some())).collect();
        let step = |(spot, note): &(Spot, String)| {
            Some(Step { place: Place::of(program, self.site(spot, |_| true)?), note: note.clone() })
        };
        let place = Place::of(program, sink);
        let id = warning.own.as_ref().map(|own| own.0.clone());
        Ok(Candidate {
            id: id.unwrap_or_else(|| FindingId::new(&[kind.name(), &place.file, &place.function, &warning.message])),
            kind,
            source: Place::of(program, source.unwrap_or(sink)),
            place,
            message: warning.message.clone(),
            trace: warning.steps.iter().filter_map(step).collect(),
            model: Vec::new(),
            guess: None,
            goal: Goal {
                source,
                sink,
                failures: failures.into_iter().collect(),
                root: sink.function,
                calls: Vec::new(),
                arguments: Vec::new(),
                after: None,
            },
        })
    }

    /// Others report a leak where it is lost. Ours is the acquiring call in the function that loses it.
    fn acquisition(&self, warning: &Warning, loss: Site) -> Option<Site> {
        let acquires = |(spot, note): &(Spot, String)| {
            ["allocat", "opened", "acquired"].iter().any(|word| note.to_lowercase().contains(word))
                && self.site(spot, is_call).is_some()
        };
        let Some(last) = warning.steps.iter().position(acquires) else {
            return self.calls_model(loss, |model| model.acquires.is_some()).then_some(loss);
        };
        let mut calls = warning.steps[..=last].iter().rev().filter_map(|(spot, _)| self.site(spot, is_call));
        calls.clone().find(|call| call.function == loss.function).or_else(|| calls.next())
    }

    /// The last call on the trace that frees, before the one that is reported.
    fn release(&self, warning: &Warning) -> Option<Site> {
        let earlier = warning.steps.split_last()?.1.iter().rev();
        let frees = earlier.filter(|(_, note)| ["free", "released", "delete"].iter().any(|word| note.contains(word)));
        frees
            .flat_map(|(spot, _)| self.sites(spot))
            .copied()
            .find(|&site| self.calls_model(site, |model| model.releases.is_some()))
    }

    fn calls_model(&self, site: Site, test: fn(&Model) -> bool) -> bool {
        let Op::Call(call) = &self.program.inst(site).op else { return false };
        let model = |&callee: &FuncId| self.subject.library.model(&self.program.functions[callee].symbol);
        self.calls.targets(site, call).iter().filter_map(model).any(test)
    }

    /// The instruction on that line, of those that pass `test`, that is nearest to the column.
    fn site(&self, spot: &Spot, test: impl Fn(&Op) -> bool) -> Option<Site> {
        let sites = self.sites(spot).iter().copied().filter(|&site| test(&self.program.inst(site).op));
        sites.min_by_key(|&site| self.program.inst(site).loc.column.abs_diff(spot.column))
    }

    fn sites(&self, spot: &Spot) -> &[Site] {
        self.file(spot).and_then(|file| self.lines.get(&(file, spot.line))).map_or(&[], Vec::as_slice)
    }

    /// The report may come from another checkout, and its paths may be relative to any folder. So this is the one
    /// file whose path ends most like the spot's.
    fn file(&self, spot: &Spot) -> Option<FileId> {
        let parts = |path: &'_ Path| {
            path.components()
                .rev()
                .map_while(|part| match part {
                    Component::Normal(name) => Some(name.to_owned()),
                    _ => None,
                })
                .collect::<Vec<_>>()
        };
        let wanted = parts(Path::new(&spot.file));
        let named_alike = self
            .program
            .files
            .iter_enumerated()
            .filter(|(_, file)| file.path.file_name() == wanted.first().map(|name| &**name));
        let likeness = |path| parts(path).iter().zip(&wanted).take_while(|(one, other)| one == other).count();
        let mut ranked: Vec<_> =
            named_alike.map(|(id, file)| ((file.name == spot.file, likeness(&file.path)), id)).collect();
        ranked.sort();
        let (best, file) = ranked.pop()?;
        ranked.last().is_none_or(|second| second.0 < best).then_some(file)
    }
}

fn is_call(op: &Op) -> bool {
    matches!(op, Op::Call(_))
}

fn may_fault(kind: Kind, op: &Op) -> bool {
    use BinaryOp::{SDiv, SRem, UDiv, URem};
    match kind {
        Kind::NullDereference | Kind::UseAfterFree | Kind::OutOfBounds => {
            matches!(op, Op::Load { .. } | Op::Store { .. } | Op::Call(_))
        }
        Kind::DivisionByZero => matches!(op, Op::Binary { op: SDiv | SRem | UDiv | URem, .. }),
        Kind::UninitializedRead => true,
        _ => is_call(op),
    }
}

//! Turns a warning into a candidate, by finding its instructions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rustc_hash::FxHashMap;

use super::files;
use crate::finding::{Candidate, FindingId, Goal, Kind, Place, Step};
use crate::ir::{BinaryOp, FileId, FuncId, Op, Program, Site};
use crate::library::Model;
use crate::pipeline::Subject;
use crate::report::warnings::{Spot, Warning};

pub(super) struct Locator<'a> {
    subject: &'a Subject,
    program: &'a Program,
    files: FxHashMap<&'a str, FileId>,
    /// Of the files that the report names.
    sizes: BTreeMap<FileId, Option<u64>>,
    lines: FxHashMap<(FileId, u32), Vec<Site>>,
}

impl<'a> Locator<'a> {
    pub(super) fn new(subject: &'a Subject, warnings: &'a [Warning]) -> Locator<'a> {
        let program = &subject.program;
        let files = files::matches(program, warnings);
        let size = |&file: &FileId| (file, fs::metadata(&program.files[file].path).ok().map(|it| it.len()));
        let sizes: BTreeMap<_, _> = files.values().map(size).collect();
        let mut lines: FxHashMap<_, Vec<Site>> = FxHashMap::default();
        for (function, body) in program.functions.iter_enumerated().filter_map(|(id, f)| Some((id, f.body.as_ref()?))) {
            for (inst, at) in body.insts.iter_enumerated().filter(|(_, at)| sizes.contains_key(&at.loc.file)) {
                lines.entry((at.loc.file, at.loc.line)).or_default().push(Site { function, inst });
            }
        }
        Locator { subject, program, files, sizes, lines }
    }

    /// Whether the warning's file has changed since the tool read it, so that its line may be another.
    pub(super) fn is_stale(&self, warning: &Warning) -> bool {
        let size = self.file(&warning.place).and_then(|file| self.sizes[&file]);
        size.zip(warning.file_size).is_some_and(|(now, then)| now != then)
    }

    pub(super) fn candidate(&self, warning: &Warning) -> Result<Candidate, &'static str> {
        let program = self.program;
        let kind = warning.kind.ok_or("it is none of the kinds that habeas reproduces")?;
        self.file(&warning.place).ok_or("the project has no such file")?;
        if self.is_stale(warning) {
            return Err("its file has changed since the report was made");
        }
        let reported =
            self.site(&warning.place, |op| may_fault(kind, op)).or_else(|| self.site(&warning.place, |_| true));
        let reported = reported.ok_or("that line has no code in this build")?;
        if !program.is_subject(reported.function) {
            return Err("it lies in a test, an example or a system header");
        }
        // To some tools a second release is a use.
        let releases = kind == Kind::UseAfterFree && self.calls_model(reported, |model| model.releases.is_some());
        let accesses = |site: &Site| matches!(program.inst(*site).op, Op::Load { .. } | Op::Store { .. });
        let is_second_release = releases && warning.own.is_none() && !self.sites(&warning.place).iter().any(accesses);
        let kind = if is_second_release { Kind::DoubleFree } else { kind };
        let is_leak = matches!(kind, Kind::MemoryLeak | Kind::ResourceLeak);
        let (sink, source) = match &warning.own {
            Some((_, source)) if kind == Kind::UninitializedRead => {
                (reported, self.site(source, is_declaration).or_else(|| self.site(source, is_call)))
            }
            Some((_, source)) => (reported, self.site(source, is_call).or_else(|| self.site(source, |_| true))),
            None if is_leak => {
                (self.acquisition(warning, reported).ok_or("its trace does not say where it is acquired")?, None)
            }
            None if kind == Kind::UninitializedRead => (reported, self.declaration(warning)),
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
            is_exact: false,
            guess: None,
            goal: Goal {
                source,
                sink,
                failures: failures.into_iter().collect(),
                root: reported.function,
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

    /// The variable that the trace says starts without a value.
    fn declaration(&self, warning: &Warning) -> Option<Site> {
        let declares =
            |note: &str| note.contains("declared without an initial value") || note.contains("on stack here");
        let mut steps = warning.steps.iter().filter(|(_, note)| declares(note));
        steps.next().filter(|_| steps.next().is_none()).and_then(|(spot, _)| self.site(spot, is_declaration))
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
        self.subject.calls.targets(site, call).iter().filter_map(model).any(test)
    }

    /// The instruction on that line, of those that pass `test`, that is nearest to the column.
    fn site(&self, spot: &Spot, test: impl Fn(&Op) -> bool) -> Option<Site> {
        let sites = self.sites(spot).iter().copied().filter(|&site| test(&self.program.inst(site).op));
        sites.min_by_key(|&site| self.program.inst(site).loc.column.abs_diff(spot.column))
    }

    fn sites(&self, spot: &Spot) -> &[Site] {
        self.file(spot).and_then(|file| self.lines.get(&(file, spot.line))).map_or(&[], Vec::as_slice)
    }

    pub(super) fn file(&self, spot: &Spot) -> Option<FileId> {
        self.files.get(&*spot.file).copied()
    }
}

fn is_call(op: &Op) -> bool {
    matches!(op, Op::Call(_))
}

fn is_declaration(op: &Op) -> bool {
    matches!(op, Op::Unset { .. } | Op::SlotBegin { .. })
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

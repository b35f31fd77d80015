//! What has to be proved to refute a candidate.

use super::world::World;
use crate::finding::{Candidate, Kind};
use crate::ir::{BinaryOp, Body, FuncId, Inst, Loc, Op, Operand, Program, Site};

/// No run has a fault of this kind at this place.
#[derive(Debug, Clone, Copy)]
pub(super) struct Claim {
    pub kind: Kind,
    place: Loc,
    pub extent: Extent,
    /// The function from which the proof starts.
    pub function: FuncId,
    /// Only the variables declared at this instruction count as unset. The proof then starts where they do. A function's
    /// first instruction also declares those that have no scope of their own.
    pub declaration: Option<Site>,
    /// For a leak: the candidate blames this function, so what it leaves with an owner is not lost.
    pub may_hand_over: bool,
}

/// How much of the line the claim is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// The index at the place's column, against its array's declared length.
    Index,
    /// Whatever is at the place's column.
    Column,
    Line,
    /// Also the pointers that the line merely passes on, for which other tools blame it.
    Loose,
}

impl Claim {
    /// The claims that would each refute `candidate`. `is_located` says that its column and instruction are exact.
    pub(super) fn all(world: &World, candidate: &Candidate, is_located: bool) -> Vec<Claim> {
        let (program, goal, kind) = (world.program, &candidate.goal, candidate.kind);
        let own = goal.calls.iter().copied().chain([goal.sink]).rfind(|site| program.is_subject(site.function));
        let Some(site) = own else { return Vec::new() };
        let inst = program.inst(site);
        let extent = match (kind, &inst.op) {
            _ if !is_located => Extent::Loose,
            (Kind::UninitializedRead | Kind::MemoryLeak | Kind::ResourceLeak, _) => Extent::Line,
            (Kind::OutOfBounds, Op::Index { length: Some(_), .. }) => Extent::Index,
            _ => Extent::Column,
        };
        // Another tool may not say who loses it, or may blame a function that did not acquire it.
        let may_hand_over = is_located || goal.root == site.function && !candidate.trace.is_empty();
        let claim = Claim { kind, place: inst.loc, extent, function: site.function, declaration: None, may_hand_over };
        // Between two calls, the second may lose what the first has duly handed on.
        if inst.loc.line == 0 || claim.is_leak() && goal.after.is_some() || !claim.has_suspect(program) {
            return Vec::new();
        }
        let declaration = goal.source.filter(|&source| match program.inst(source).op {
            _ if kind != Kind::UninitializedRead => false,
            Op::Unset { .. } | Op::SlotBegin { .. } => true,
            Op::Call(_) | Op::Alloca { .. } => false,
            _ => is_located && source.inst == 0,
        });
        let of_variable = declaration.map(|site| Claim { function: site.function, declaration, ..claim });
        [claim].into_iter().chain(of_variable).collect()
    }

    pub(super) fn is_leak(&self) -> bool {
        matches!(self.kind, Kind::MemoryLeak | Kind::ResourceLeak)
    }

    /// Whether a fault within one of the project's own functions counts against the line that calls it.
    pub(super) fn covers_callees(&self) -> bool {
        let is_access = matches!(self.kind, Kind::NullDereference | Kind::UseAfterFree | Kind::OutOfBounds);
        self.is_leak() || is_access && self.extent == Extent::Loose
    }

    pub(super) fn covers(&self, &Inst { ref op, loc }: &Inst) -> bool {
        // An access and its index have different columns.
        let is_narrow = self.extent == Extent::Index
            || self.extent == Extent::Column && !(self.kind == Kind::OutOfBounds && matches!(op, Op::Index { .. }));
        if is_narrow { loc == self.place } else { (loc.file, loc.line) == (self.place.file, self.place.line) }
    }

    /// Whether only the paths that lead to the place matter.
    pub(super) fn ends_at_place(&self) -> bool {
        !self.is_leak() && self.declaration.is_none()
    }

    /// Whether the place has an instruction that can have this fault. If not, the candidate means something else.
    fn has_suspect(&self, program: &Program) -> bool {
        use BinaryOp::{SDiv, SRem, UDiv, URem};
        let is_outside_call = |op: &Op| match op {
            Op::Call(call) => !matches!(call.callee, Operand::Function(callee) if program.is_subject(callee)),
            _ => false,
        };
        let is_suspect = |op: &Op| match self.kind {
            Kind::NullDereference | Kind::UseAfterFree | Kind::OutOfBounds => {
                matches!(op, Op::Load { .. } | Op::Store { .. } | Op::Call(_) | Op::Index { length: Some(_), .. })
            }
            Kind::DivisionByZero => {
                matches!(op, Op::Binary { op: SDiv | SRem | UDiv | URem, .. }) || is_outside_call(op)
            }
            Kind::DoubleFree | Kind::InvalidFree | Kind::AssertionFailure => is_outside_call(op),
            Kind::MemoryLeak | Kind::ResourceLeak => matches!(op, Op::Call(_)),
            Kind::UninitializedRead => true,
            Kind::PathTraversal | Kind::CommandInjection | Kind::FormatString | Kind::SensitiveDataLeak => false,
        };
        let has = |body: &Body| body.insts.iter().any(|inst| self.covers(inst) && is_suspect(&inst.op));
        program.functions[self.function].body.as_ref().is_some_and(has)
    }
}

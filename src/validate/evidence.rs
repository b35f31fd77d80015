//! The rules on a native report: is it this candidate's fault, and can it be believed?

use std::path::Path;

use super::Validator;
use super::trial::Origin;
use crate::finding::{Candidate, Entry, Kind, Place, Witness};
use crate::ir::{FileRole, FuncId, Op, Site};
use crate::replay::{Fault, Frame, Log, Recipe};
use crate::sandbox::Ending;

impl Validator<'_> {
    /// The fault in `log` that has the candidate's kind and line, and its allocation or free site.
    pub(super) fn fault_of<'l>(&self, candidate: &Candidate, log: &'l Log) -> Result<&'l Fault, String> {
        if let Ending::Stopped(_) = log.ending {
            return Err(format!("the native run {}", log.ending));
        }
        let is_there = |fault: &&Fault| fault.kind == Some(candidate.kind) && self.is_at_place(candidate, fault);
        let mut there = log.faults.iter().filter(is_there).peekable();
        if there.peek().is_some() {
            let source = &candidate.source;
            let elsewhere =
                || format!("the native fault's memory was not freed or allocated at {}:{}", source.file, source.line);
            return there.find(|fault| self.has_same_history(candidate, fault)).ok_or_else(elsewhere);
        }
        Err(match log.faults.first() {
            None => format!("the native run {} without the fault", log.ending),
            Some(other) => {
                match self.own_frame(&other.stack).and_then(|frame| Some((frame.file.file_name()?, frame.line))) {
                    Some((file, line)) => {
                        format!("the native run reported \"{}\" at {}:{line} instead", other.title, file.display())
                    }
                    None => format!("the native run reported \"{}\" instead", other.title),
                }
            }
        })
    }

    /// A leak's place is any call on the way to the acquisition. Any other is the innermost line of the project's.
    fn is_at_place(&self, candidate: &Candidate, fault: &Fault) -> bool {
        let stack = match candidate.kind {
            Kind::MemoryLeak | Kind::ResourceLeak => &fault.stack[..],
            _ => self.own_frame(&fault.stack).map_or(&[][..], std::slice::from_ref),
        };
        self.frame_at(&candidate.place, stack).is_some()
    }

    fn has_same_history(&self, candidate: &Candidate, fault: &Fault) -> bool {
        let Some(source) = candidate.goal.source else { return true };
        let model = |&callee: &FuncId| self.audit.library.model(&self.program.functions[callee].symbol);
        let is_acquisition = self.callees_at(source).iter().filter_map(model).any(|model| model.acquires.is_some());
        let history = match candidate.kind {
            Kind::UseAfterFree | Kind::DoubleFree => &fault.freed,
            Kind::MemoryLeak | Kind::ResourceLeak if is_acquisition => &fault.stack,
            Kind::InvalidFree | Kind::OutOfBounds | Kind::UninitializedRead if is_acquisition => &fault.allocated,
            _ => return true,
        };
        // A variable on the stack has no such history.
        history.is_empty() || self.frame_at(&candidate.source, history).is_some()
    }

    pub(super) fn frame_at<'f>(&self, place: &Place, stack: &'f [Frame]) -> Option<&'f Frame> {
        let path = self.audit.project.root.join(&place.file);
        let path = path.canonicalize().unwrap_or(path);
        stack.iter().find(|frame| frame.line == place.line && frame.file == path)
    }

    /// The innermost frame that is not the sanitizer's, the runtime's or a system header's.
    pub(super) fn own_frame<'f>(&self, stack: &'f [Frame]) -> Option<&'f Frame> {
        let is_own = |path: &Path| {
            path.starts_with(&self.audit.project.root)
                || self.program.files.iter().any(|file| file.role != FileRole::System && file.path == path)
        };
        stack.iter().find(|frame| frame.is_in_driver() || is_own(&frame.file))
    }

    pub(super) fn callees_at(&self, site: Site) -> &[FuncId] {
        match &self.program.inst(site).op {
            Op::Call(call) => self.calls.targets(site, call),
            _ => &[],
        }
    }

    /// What each kind needs beyond a matching report.
    pub(super) fn check_evidence(
        &self,
        candidate: &Candidate,
        witness: &Witness,
        recipe: &Recipe,
        fault: &Fault,
        origin: Origin,
    ) -> Result<(), String> {
        let received = fault.received.as_deref().unwrap_or_default();
        let (holds, otherwise) = match candidate.kind {
            Kind::NullDereference => {
                (self.is_null_from_source(candidate, witness), "the null came from the failure of another call")
            }
            Kind::MemoryLeak => (origin.is_executed, "the block is lost, but perhaps by a caller"),
            Kind::ResourceLeak => (origin.is_executed, "the descriptor stays open, but the program may still hold it"),
            Kind::UninitializedRead => (
                self.is_plain_variable(fault) || origin.is_executed && is_all_instrumented(recipe),
                "code without instrumentation could have written the memory that MemorySanitizer reports",
            ),
            Kind::PathTraversal => (
                fixed_start(received, witness, candidate.kind).is_some_and(|fixed| escapes(received, fixed)),
                "the input does not leave a directory that the program fixed",
            ),
            Kind::CommandInjection => (
                fixed_start(received, witness, candidate.kind).is_some_and(|fixed| fixed > 0),
                "the input is the whole command, which is intended",
            ),
            _ => return Ok(()),
        };
        if holds { Ok(()) } else { Err(otherwise.into()) }
    }

    /// A report does not say where a null came from. But if it is a call's result, no other call's failure made it.
    fn is_null_from_source(&self, candidate: &Candidate, witness: &Witness) -> bool {
        let failing_source = candidate.goal.source.filter(|source| candidate.goal.failures.contains(source));
        let is_injected = |source| witness.failures.iter().any(|failure| failure.site == source);
        witness.failures.is_empty() || failing_source.is_none_or(is_injected)
    }

    /// Whether the unset value is a variable whose address is never taken, so that only its function can write it.
    fn is_plain_variable(&self, fault: &Fault) -> bool {
        let (Some(name), Some(frame)) = (&fault.variable, fault.allocated.first()) else { return false };
        let bodies = self.program.functions.iter().filter(|function| function.symbol == frame.symbol);
        let mut bodies = bodies.filter_map(|function| function.body.as_ref()).peekable();
        bodies.peek().is_some()
            && bodies.all(|body| {
                body.locals.iter().any(|local| local.name == *name) && body.slots.iter().all(|slot| slot.name != *name)
            })
    }
}

/// MemorySanitizer knows what the C library writes, and the executor, which knows it too, saw the same fault.
fn is_all_instrumented(recipe: &Recipe) -> bool {
    const LIBC: [&str; 6] = ["-lc", "-lm", "-ldl", "-lrt", "-lpthread", "-pthread"];
    !recipe.is_cpp
        && recipe.libraries.iter().all(|library| LIBC.contains(&&**library) || library.starts_with("-L"))
        && recipe.compilations.iter().all(|unit| !unit.arguments.iter().any(|argument| argument == "-xir"))
}

/// How many bytes at the start of what a sink `received` did not come with the mark from one of the inputs.
fn fixed_start(received: &str, witness: &Witness, kind: Kind) -> Option<usize> {
    let mark = Witness::marked_bytes(kind)?;
    let positions = |bytes: &[u8]| (0..bytes.len()).filter(|&at| bytes[at..].starts_with(mark)).collect::<Vec<_>>();
    let before = &received.as_bytes()[..*positions(received.as_bytes()).first()?];
    let shared = |input: &[u8], at: usize| {
        let shown = Fault::escape(&input[..at]);
        shown.bytes().rev().zip(before.iter().rev()).take_while(|(one, other)| one == *other).count()
    };
    let lengths =
        inputs(witness).into_iter().flat_map(|input| positions(input).into_iter().map(move |at| shared(input, at)));
    Some(before.len() - lengths.max()?)
}

fn inputs(witness: &Witness) -> Vec<&[u8]> {
    let mut inputs: Vec<&[u8]> = vec![&witness.stdin];
    inputs.extend(witness.files.values().chain(witness.environment.values()).map(Vec::as_slice));
    inputs.extend(witness.symbolic_objects.iter().map(|(_, bytes)| &bytes[..]));
    match &witness.entry {
        Entry::Main { arguments, .. } => inputs.extend(arguments.iter().map(Vec::as_slice)),
        Entry::Client(client) => {
            inputs.extend(
                client.actions.iter().flat_map(|action| &action.arguments).filter_map(|argument| argument.data()),
            );
        }
    }
    inputs
}

/// Whether `path` climbs out of the directory that its first `fixed` bytes name.
fn escapes(path: &str, fixed: usize) -> bool {
    let Some(slash) = path[..=fixed].rfind('/').filter(|&slash| !path[..slash].trim_matches(['/', '.']).is_empty())
    else {
        return false;
    };
    let mut depth = 0;
    path[slash + 1..].split('/').any(|part| {
        depth += match part {
            ".." => -1,
            "" | "." => 0,
            _ => 1,
        };
        depth < 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_traversal(argument: &str, received: &str) -> bool {
        let witness = Witness::new(Entry::Main { function: FuncId::new(0), arguments: vec![argument.into()] });
        fixed_start(received, &witness, Kind::PathTraversal).is_some_and(|fixed| escapes(received, fixed))
    }

    #[test]
    fn a_path_must_leave_a_fixed_directory() {
        assert!(is_traversal("/../../up", "help//../../up"));
        assert!(is_traversal("/../../up", "help/../../up"));
        assert!(is_traversal("a/../../up", "/usr/help/a/../../up.txt"));
        assert!(!is_traversal("a/b/../../up", "help/a/b/../../up"), "it stays inside");
        assert!(!is_traversal("a/../../up", "a/../../up"), "the whole path is the user's");
        assert!(!is_traversal("a/../../up", "./a/../../up"), "the working directory is no limit");
        assert!(!is_traversal("other", "help/../../up"), "the mark is not from the input");
    }
}

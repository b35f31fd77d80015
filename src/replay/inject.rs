//! Finds an instruction's calls in the trace of a native run.

use std::collections::BTreeSet;

use super::{Log, TracedCall};
use crate::finding::InjectedFailure;
use crate::ir::{Op, Operand, Program, Site};

/// The position in `log.calls` of the call that `failure` means.
pub fn find_call(program: &Program, log: &Log, failure: &InjectedFailure) -> Option<usize> {
    occurrences(program, log, failure.site, &failure.function).get(failure.occurrence.checked_sub(1)? as usize).copied()
}

/// The positions in `log.calls` of the calls of `function` that `site` made.
pub fn occurrences(program: &Program, log: &Log, site: Site, function: &str) -> Vec<usize> {
    let loc = program.inst(site).loc;
    let path = &program.files[loc.file].path;
    let path = path.canonicalize().unwrap_or_else(|_| path.clone());
    let is_there = |call: &TracedCall| {
        (call.frame.line, call.frame.column, &call.frame.file) == (loc.line, loc.column, &path)
            && call.name.split(':').next() == Some(function)
    };
    let mut there: Vec<usize> = (0..log.calls.len()).filter(|&at| is_there(&log.calls[at])).collect();

    // Each instance of a template has the same places.
    let is_in_function = |&at: &usize| log.calls[at].frame.symbol == program.functions[site.function].symbol;
    if there.iter().any(is_in_function) {
        there.retain(is_in_function);
    }
    // So have the calls in one macro. Without optimisation they lie in the same order in the IR and in the code.
    let (rank, twins) = rank_among_twins(program, site);
    if twins > 1 {
        let addresses: BTreeSet<u64> = there.iter().map(|&at| log.calls[at].address).collect();
        let address = addresses.iter().nth(rank).or(addresses.last()).copied();
        there.retain(|&at| Some(log.calls[at].address) == address);
    }
    there
}

/// How many calls with the same place and callee come before `site`, and how many there are.
fn rank_among_twins(program: &Program, site: Site) -> (usize, usize) {
    let direct_callee = |op: &Op| match op {
        Op::Call(call) => Some(Some(call.callee).filter(|callee| matches!(callee, Operand::Function(_)))),
        _ => None,
    };
    let call = program.inst(site);
    let insts = program.functions[site.function].body.iter().flat_map(|body| body.insts.iter_enumerated());
    let twins = insts.filter(|(_, inst)| inst.loc == call.loc && direct_callee(&inst.op) == direct_callee(&call.op));
    twins.fold((0, 0), |(before, all), (id, _)| (before + usize::from(id < site.inst), all + 1))
}

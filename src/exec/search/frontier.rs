//! The forks that no run has taken yet, and which to try next.
//!
//! Forks that mean the same (one way out of one branch, under the same few callers) share a group. Groups take turns
//! in proportion to their promise, so a loop that makes thousands of forks gets no more effort than a single test.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::compass::Compass;
use super::coverage::{Coverage, Novelty, magnitude};
use super::realign::{Landmark, landmarks};
use crate::exec::context::Context;
use crate::exec::input::Input;
use crate::exec::machine::Machine;
use crate::exec::path::{Change, Fork, Way, mix};
use crate::smt::{Node, Term};

#[derive(Default)]
pub(super) struct Frontier {
    groups: Vec<Group>,
    group_ids: FxHashMap<u64, usize>,
    /// The part of a group's key that comes from each stack: its innermost site, and its innermost few.
    stack_keys: FxHashMap<Context, (u64, u64)>,
    /// The effort spent on each way out of a branch, whoever the callers.
    efforts: FxHashMap<u64, u64>,
    /// Groups that have forks, by their cost when last looked at, and then in turn.
    queue: BinaryHeap<Reverse<(u32, u64, usize)>>,
    turn: u64,
    latest_step: u32,
    /// The prefixes that are waiting, and those that have been run, which map to `true`.
    seen: FxHashMap<u64, bool>,
    last_trace: Option<Rc<Trace>>,
    /// Whether some fork was left out.
    pub has_dropped: bool,
}

/// The run that a fork leaves.
pub(super) struct Trace {
    pub input: Input,
    pub constraints: Vec<Term>,
    pub landmarks: Vec<Landmark>,
    /// How many different blocks it entered.
    pub blocks: u32,
    /// Of the input.
    size: usize,
}

impl Trace {
    /// That of the machine's last run.
    pub(super) fn of(machine: &mut Machine) -> Rc<Trace> {
        let (mut input, path) = (machine.input.clone(), &machine.record.path);
        input.failures = machine.record.failures.clone();
        let landmarks = landmarks(&path.forks, &mut machine.symbols);
        Rc::new(Trace {
            size: input.size(),
            input,
            constraints: path.constraints.clone(),
            landmarks,
            blocks: machine.record.blocks.len() as u32,
        })
    }
}

struct Pending {
    fork: Fork,
    trace: Rc<Trace>,
    merit: Merit,
}

/// Few failures come first; then novel runs; then short ones; then the latest novel run, or else the smallest input.
type Merit = (Reverse<u8>, Novelty, Reverse<u8>, i64);

struct Group {
    /// Best last.
    pending: Vec<Pending>,
    branch: u64,
    /// In sixteenths of a typical run.
    effort: u64,
    tries: u32,
    /// The most blocks that a run had entered before one of its forks.
    richest: u32,
    /// With the compass's epoch when it was measured.
    distance: (u32, Option<u32>),
    /// Its cost in the queue, if it is there. Other entries for it are stale.
    queued_at: Option<u32>,
}

/// A fork to try.
pub(super) struct Pick {
    pub fork: Fork,
    pub trace: Rc<Trace>,
    /// How many of its group were tried before.
    pub tries: u32,
}

/// What the cost of a fork depends on.
pub(super) struct Outlook<'o, 'a> {
    pub machine: &'o Machine<'a>,
    pub coverage: &'o Coverage,
    pub compass: &'o mut Compass<'a>,
    /// The work of a run, on average.
    pub typical_run: u64,
}

const GROUP_SIZE: usize = 24;
/// While a proof is possible, groups and runs may have this many times as many forks.
const ROOM_FOR_PROOF: usize = 8;
/// One run adds to a group only this many of its first forks, and of its last.
const PER_RUN: usize = 3;
const CALLERS: usize = 4;

impl Frontier {
    /// Adds the forks of the machine's last run, the `serial`th, and says how novel it was in their light.
    pub(super) fn add(
        &mut self,
        outlook: &mut Outlook,
        trace: Rc<Trace>,
        novelty: Novelty,
        serial: u64,
        may_prove: bool,
    ) -> Novelty {
        let room = if may_prove { ROOM_FOR_PROOF } else { 1 };
        let (machine, path) = (outlook.machine, &outlook.machine.record.path);
        self.seen.extend(path.prefixes.iter().map(|&prefix| (prefix, true)));
        let unseen = path.forks.iter().filter(|fork| !self.has_seen(fork)).collect::<Vec<_>>();
        let mut forks: Vec<(usize, &Fork)> =
            unseen.into_iter().map(|fork| (self.group_of(fork, machine), fork)).collect();
        forks.sort_by_key(|fork| fork.0);
        // A way out of a branch that no run has offered means that this run took the branch as none had.
        let known = self.efforts.len();
        forks.iter().for_each(|fork| _ = self.efforts.entry(self.groups[fork.0].branch).or_default());
        let novelty = if self.efforts.len() > known { novelty.max(Novelty::Shortcut) } else { novelty };

        let order = if novelty == Novelty::None { -(trace.size as i64) } else { serial as i64 };
        self.last_trace = Some(trace.clone());
        for alike in forks.chunk_by(|a, b| a.0 == b.0) {
            let (first, rest) = alike.split_at(alike.len().min(room * PER_RUN));
            self.has_dropped |= rest.len() > PER_RUN && rest[0].1.is_needed_for_proof();
            // The last fork is where a parser got stuck, so it goes first.
            for &(group, fork) in rest.iter().rev().take(PER_RUN).chain(first.iter().rev()) {
                let merit =
                    (Reverse(fork.failures), novelty.min(Novelty::Shortcut), Reverse(magnitude(fork.steps) / 2), order);
                self.offer(group, Pending { fork: fork.clone(), trace: trace.clone(), merit }, room * GROUP_SIZE);
            }
            self.enqueue(alike[0].0, outlook);
        }
        novelty
    }

    pub(super) fn has_seen(&self, fork: &Fork) -> bool {
        self.seen.contains_key(&fork.name)
    }

    pub(super) fn has_run(&self, fork: &Fork) -> bool {
        self.seen.get(&fork.name) == Some(&true)
    }

    pub(super) fn last_trace(&self) -> Option<Rc<Trace>> {
        self.last_trace.clone()
    }

    fn offer(&mut self, group: usize, pending: Pending, most: usize) {
        if self.seen.insert(pending.fork.name, false).is_some() {
            return;
        }
        self.latest_step = self.latest_step.max(pending.fork.step);
        let group = &mut self.groups[group];
        // The same choice, made after much more has happened, is as good as a new one.
        if pending.fork.blocks > group.richest + group.richest / 16 {
            (group.richest, group.effort) = (pending.fork.blocks, group.effort / 4);
        }
        group.pending.insert(group.pending.partition_point(|other| other.merit < pending.merit), pending);
        if group.pending.len() > most {
            let spared = [group.richest_waiting(), group.smallest_waiting()];
            let worst = (0..GROUP_SIZE).find(|index| !spared.contains(index)).expect("few are spared");
            let dropped = group.pending.remove(worst).fork;
            self.seen.remove(&dropped.name);
            self.has_dropped |= dropped.is_needed_for_proof();
        }
    }

    fn group_of(&mut self, fork: &Fork, machine: &Machine) -> usize {
        let (site, callers) = *self.stack_keys.entry(fork.context).or_insert_with(|| {
            let stack: Vec<_> = machine.contexts.sites(fork.context).take(CALLERS).collect();
            (mix(stack.first()), mix(stack))
        });
        // A library function's branches have no blocks, so the shape of the condition tells them apart.
        let shape = match fork.change {
            Change::Branch(condition) if fork.way.block().is_none() => shape_of(condition, machine),
            _ => 0,
        };
        // A wrapper of `malloc` fails in one place, but each caller handles that in its own way.
        let site = if matches!(fork.change, Change::Fail { .. }) { callers } else { site };
        let branch = mix((site, fork.way, fork.stage, fork.step, std::mem::discriminant(&fork.change), shape));
        *self.group_ids.entry(mix((branch, callers, fork.armed))).or_insert_with(|| {
            self.groups.push(Group {
                pending: Vec::new(),
                branch,
                effort: 0,
                tries: 0,
                richest: 0,
                distance: (0, None),
                queued_at: None,
            });
            self.groups.len() - 1
        })
    }

    fn enqueue(&mut self, group: usize, outlook: &mut Outlook) {
        if self.groups[group].pending.is_empty() {
            return;
        }
        let cost = self.cost(group, outlook);
        if self.groups[group].queued_at.is_none_or(|believed| cost < believed) {
            self.groups[group].queued_at = Some(cost);
            self.turn += 1;
            self.queue.push(Reverse((cost, self.turn, group)));
        }
    }

    /// The next fork and its group, which is out of the queue until it is settled.
    pub(super) fn pick(&mut self, outlook: &mut Outlook) -> Option<(usize, Pick)> {
        loop {
            let Reverse((believed, _, index)) = self.queue.pop()?;
            if self.groups[index].queued_at.take_if(|cost| *cost == believed).is_none() {
                continue;
            }
            outlook.compass.work += 10;
            if self.cost(index, outlook) > believed {
                self.enqueue(index, outlook);
                continue;
            }
            let group = &mut self.groups[index];
            let (tries, Pending { fork, trace, .. }) = (group.tries, group.pending.remove(group.next()));
            if !self.has_run(&fork) {
                self.groups[index].tries += 1;
                return Some((index, Pick { fork, trace, tries }));
            }
            self.enqueue(index, outlook);
        }
    }

    /// Charges a group with `effort`, or forgives it if that led somewhere new.
    pub(super) fn settle(&mut self, index: usize, effort: u64, novelty: Novelty, outlook: &mut Outlook) {
        let group = &mut self.groups[index];
        for spent in [&mut group.effort, self.efforts.entry(group.branch).or_default()] {
            *spent = match novelty {
                Novelty::Block | Novelty::Shortcut => *spent / 2 + 1,
                Novelty::Count => *spent + effort / 4 + 1,
                Novelty::None => *spent + effort + 1,
            };
        }
        self.enqueue(index, outlook);
    }

    /// Four points halve a group's share of the effort.
    fn cost(&mut self, index: usize, outlook: &mut Outlook) -> u32 {
        let points = |amount: u64| (4.0 * ((amount + 1) as f64).log2()) as u32;
        let group = &mut self.groups[index];
        let fork = &group.pending[group.next()].fork;
        if group.distance.0 != outlook.compass.epoch {
            group.distance = (outlook.compass.epoch, outlook.compass.distance(outlook.machine, fork));
        }
        // No route leads from one of a client's calls to the next, but the latest that has a choice leads on to them.
        let no_route = if fork.step == self.latest_step && fork.step > 0 { 20 } else { 28 };
        let way = group.distance.1.map_or(no_route, |distance| points(distance.into()));
        let shared_effort = self.efforts.get(&group.branch).copied().unwrap_or(0);
        // What a try will cost counts like effort already spent.
        let effort = group.effort + 16 * fork.steps / outlook.typical_run;
        // Error handling is where most faults are, and one run shows what a caller does about a failure.
        if matches!(fork.change, Change::Fail { .. }) && fork.failures == 0 && shared_effort == 0 {
            return (way + points(effort / 8)) / 2;
        }
        let promise = match fork.change {
            Change::Fail { .. } if fork.way == Way::Again => 2,
            Change::Insert { .. } if fork.way == Way::Longer => way,
            Change::Fault { .. } if fork.way == Way::Aside => 8 + way,
            Change::Insert { .. } if fork.way == Way::Aside => 14 + way,
            Change::Fault { .. } | Change::Insert { .. } => 0,
            Change::Fail { site, .. } if outlook.machine.targets.needing_failure(site).next().is_some() => 4 + way / 2,
            Change::Repeat { .. } => 16 + way,
            Change::Fail { .. } if group.tries == 0 && fork.failures == 0 => way,
            Change::Fail { .. } => 14 + way,
            Change::Branch(_) => match fork.way {
                Way::Block(block) if !outlook.coverage.has(block) => way,
                Way::Longer => way,
                Way::Again => 8,
                Way::Unknown => 6 + way,
                Way::Block(_) => 10 + way,
                Way::Aside => 18 + way,
            },
        };
        promise + 4 * u32::from(fork.failures) + points(effort / 8) + points(shared_effort / 24)
    }
}

impl Group {
    /// Tries go round the fork with the most behind it, the one of most merit, and the one with the least input.
    fn next(&self) -> usize {
        match self.tries % 3 {
            0 => self.richest_waiting(),
            1 => self.pending.len() - 1,
            _ => self.smallest_waiting(),
        }
    }

    fn richest_waiting(&self) -> usize {
        self.best_waiting(|pending| pending.fork.blocks)
    }

    fn smallest_waiting(&self) -> usize {
        self.best_waiting(|pending| Reverse((pending.trace.size, pending.fork.steps)))
    }

    fn best_waiting<K: Ord>(&self, key: impl Fn(&Pending) -> K) -> usize {
        let keys = self.pending.iter().map(|pending| (Reverse(pending.fork.failures), key(pending)));
        keys.zip(0..).max().expect("a queued group has forks").1
    }
}

/// Whether a condition is denied, and the constant that it compares with.
fn shape_of(condition: Term, machine: &Machine) -> u64 {
    let terms = &machine.symbols.terms;
    match terms.node(condition) {
        Node::Not(inner) => !shape_of(inner, machine),
        Node::Compare(op, a, b) => mix((op, terms.as_const(b).filter(|_| terms.width(a) == 8))),
        _ => 1,
    }
}

//! Chooses the entries from which a candidate may be reached.

use super::Validator;
use crate::finding::{Candidate, Entry, Witness};
use crate::ir::FuncId;
use crate::witness::{Doubt, Sequence, callers_of};

/// How many programs are explored for one candidate.
const MAINS: usize = 8;
/// How many public functions are asked for call sequences, and how many of those a candidate and a guess get.
const PUBLIC_FUNCTIONS: usize = 12;
const SEQUENCES: usize = 6;
const SEQUENCES_FOR_GUESS: usize = 2;

#[derive(Debug, Default)]
pub(super) struct Entries {
    /// Programs before tests, and nearest first.
    pub(super) mains: Vec<FuncId>,
    /// Best first.
    pub(super) sequences: Vec<Sequence>,
    /// Why runs that start at none of `mains` may reach it.
    pub(super) other_callers: Option<String>,
}

impl Validator<'_> {
    pub(super) fn entries(&self, candidate: &Candidate) -> Entries {
        let (functions, goal) = (&self.program.functions, &candidate.goal);
        let all_callers = callers_of(self.calls, [goal.sink.function]);
        // The flow needs `root` to run, unless a trace from another tool says too little. A driver stands in for a test.
        let mut roots = [goal.root].into_iter().chain(goal.calls.iter().map(|call| call.function));
        let root = roots.find(|&id| !self.program.is_client(id)).unwrap_or(goal.sink.function);
        let callers = if root == goal.sink.function { all_callers.clone() } else { callers_of(self.calls, [root]) };

        let mut mains: Vec<FuncId> = all_callers.iter().copied().filter(|&id| functions[id].is_main()).collect();
        // No call leads to what only `qsort` or `atexit` calls.
        if mains.is_empty() && all_callers.iter().any(|&id| self.calls.is_address_taken(id)) {
            mains.extend(self.mains());
        }
        mains.sort_by_key(|main| (!callers.contains(main), !self.program.is_subject(*main)));
        let has_more_mains = mains.len() > MAINS;
        mains.truncate(MAINS);

        let public = callers.iter().copied().filter(|&id| functions[id].is_public).take(PUBLIC_FUNCTIONS);
        let mut ranked = Vec::new();
        for function in public {
            let sequences = self.api.sequences(function, goal.after).into_iter().enumerate();
            ranked.extend(sequences.map(|(rank, mut sequence)| {
                if function == goal.root {
                    sequence.start_from(&goal.arguments);
                }
                let makes_things_up = sequence.doubts.iter().any(|it| matches!(it, Doubt::MadeUp(_) | Doubt::Null(_)));
                let is_unheard_of = sequence.doubts.iter().any(|doubt| matches!(doubt, Doubt::Order(_)));
                ((is_unheard_of, makes_things_up, rank), sequence)
            }));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.truncate(if candidate.guess.is_some() { SEQUENCES_FOR_GUESS } else { SEQUENCES });

        let other_callers = if has_more_mains {
            Some(format!("more than {MAINS} programs reach it"))
        } else {
            self.unknown_caller(&all_callers)
        };
        Entries { mains, sequences: ranked.into_iter().map(|(_, sequence)| sequence).collect(), other_callers }
    }

    pub(super) fn mains(&self) -> impl Iterator<Item = FuncId> {
        self.program.functions.indices().filter(|&id| self.program.functions[id].is_main())
    }

    fn unknown_caller(&self, callers: &[FuncId]) -> Option<String> {
        let functions = &self.program.functions;
        let named = |test: &dyn Fn(FuncId) -> bool| callers.iter().find(|&&id| test(id)).map(|&id| &functions[id].name);
        // In a lone program, whoever calls through a pointer does so in a run of its `main`.
        let is_lone_program = || functions.iter().filter(|f| f.is_main() || f.is_public).count() == 1;
        if !self.audit.is_whole {
            Some("part of the project was not analysed".into())
        } else if let Some(name) = named(&|id| functions[id].is_public) {
            Some(format!("`{name}` is public"))
        } else {
            let name = named(&|id| self.calls.is_address_taken(id)).filter(|_| !is_lone_program())?;
            Some(format!("`{name}` is called through pointers"))
        }
    }

    /// What a report calls the entry.
    pub(super) fn describe(&self, witness: &Witness) -> String {
        let functions = &self.program.functions;
        match &witness.entry {
            Entry::Main { function, .. } => match functions[*function].loc {
                Some(loc) => format!("main in {}", self.program.files[loc.file].name),
                None => "main".into(),
            },
            Entry::Client(client) => client.functions().map(|id| &*functions[id].name).collect::<Vec<_>>().join(", "),
        }
    }
}

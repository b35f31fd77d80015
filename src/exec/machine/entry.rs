//! Starts a run: the arguments of `main`, or a client's calls.

use super::{Machine, Step};
use crate::exec::input::{Input, Source, SourceId, Unknown};
use crate::exec::memory::Storage;
use crate::exec::value::Value;
use crate::finding::{Argument, Callback, Client, Entry, Witness};
use crate::ir::{CompareOp, FuncId};
use crate::smt::BinOp;

/// Linux allows no more, and below it `argc` is positive.
const MAX_ARGUMENTS: u64 = 1 << 21;

impl Machine<'_> {
    pub(super) fn run_entry(&mut self, entry: &Entry, constructors: &[FuncId]) -> Step<()> {
        self.record.seeks_strays = matches!(entry, Entry::Main { .. }) || self.targets.all.is_empty();
        self.start_process()?;
        self.start_runtime()?;
        for &constructor in constructors {
            self.call(constructor, &[])?;
        }
        let status = match entry {
            Entry::Main { function, .. } => {
                let arguments = self.main_arguments()?;
                self.call(*function, &arguments)?
            }
            Entry::Client(client) => self.run_client(client).map(|()| Value::ZERO)?,
        };
        Err(self.exit(status))
    }

    fn main_arguments(&mut self) -> Step<[Value; 3]> {
        let source = self.source(Source::ArgumentCount);
        let count = self.unknown(Unknown::Number { source, width: 32 });
        let is_allowed = self.symbols.compare(CompareOp::ULt, count, Value::of(MAX_ARGUMENTS), 32);
        self.assume(is_allowed);

        let vector = self.memory.allocate(8 * (count.bits + 2), Storage::Arguments);
        let name = self.static_text(&self.opaque_text(Witness::PROGRAM_NAME.as_bytes()))?;
        self.set_field(vector, 0, name, 8)?;
        for position in 0..=count.bits {
            let is_given = self.symbols.compare(CompareOp::ULt, Value::of(position), count, 32);
            let mut argument = name;
            if is_given.bits != 0 {
                let source = self.source(Source::Argument(position as usize));
                argument = self.invoker_text(source)?;
            }
            let pointer = self.symbols.select(is_given, argument, Value::ZERO, 64);
            self.set_field(vector, 8 * (position + 1), pointer, 8)?;
        }
        let argc = self.symbols.binary(BinOp::Add, count, Value::of(1), 32);
        Ok([argc, Value::of(vector), self.empty_environment()?])
    }

    /// An argument or environment variable. A new one has a letter, since an empty one would flow nowhere.
    pub(in crate::exec) fn invoker_text(&mut self, source: SourceId) -> Step {
        if !self.input.has_bytes(source) {
            // A variable often names a folder, and an argument a file.
            let is_variable = matches!(self.symbols.sources.get(source), Source::Variable(_));
            self.input.set_bytes(source, if is_variable { b"v" } else { b"a" });
        }
        let text = self.input_text(source);
        self.static_text(&text)
    }

    /// The input that makes a run the same as `seed`'s.
    pub(in crate::exec) fn input_of(&mut self, seed: &Witness) -> Input {
        let mut input = Input::default();
        input.failures = seed.failures.clone();
        let mut give = |source, bytes: Option<&[u8]>, number: Option<u64>| {
            let source = self.symbols.sources.id(source);
            bytes.into_iter().for_each(|bytes| input.set_bytes(source, bytes));
            number.into_iter().for_each(|number| input.set_number(source, number));
        };
        give(Source::Stdin, Some(&seed.stdin), None);
        seed.files.iter().for_each(|(path, bytes)| give(Source::File(path.clone()), Some(bytes), None));
        seed.environment.iter().for_each(|(name, text)| give(Source::Variable(name.clone()), Some(text), Some(1)));
        for (index, (_, bytes)) in seed.symbolic_objects.iter().enumerate() {
            give(Source::SymbolicObject(index), Some(bytes), None);
        }
        match &mut seed.entry.clone() {
            Entry::Main { arguments, .. } => {
                give(Source::ArgumentCount, None, Some(arguments.len() as u64));
                arguments.iter().enumerate().for_each(|(index, text)| give(Source::Argument(index), Some(text), None));
            }
            Entry::Client(client) => {
                for (source, argument) in parameters(client) {
                    match argument {
                        Argument::Number(value)
                        | Argument::Choice { value, .. }
                        | Argument::Callback(Callback { value, .. }) => give(source, None, Some(*value)),
                        Argument::Text(bytes) | Argument::Bytes(bytes) => give(source, Some(bytes), None),
                        _ => {}
                    }
                }
            }
        }
        input
    }

    /// The last run, whose entry was `entry`, with only the input that it asked for.
    pub(in crate::exec) fn witness(&mut self, entry: &Entry) -> Witness {
        let mut witness = Witness::new(entry.clone());
        let (input, sources) = (&self.input, &mut self.symbols.sources);
        match &mut witness.entry {
            Entry::Main { arguments, .. } => {
                let count = input.number(sources.id(Source::ArgumentCount)) as usize;
                *arguments =
                    (0..count).map(|index| input.bytes(sources.id(Source::Argument(index))).to_vec()).collect();
            }
            Entry::Client(client) => {
                for (source, argument) in parameters(client) {
                    let source = sources.id(source);
                    match argument {
                        Argument::Number(value)
                        | Argument::Choice { value, .. }
                        | Argument::Callback(Callback { value, .. }) => *value = input.number(source),
                        Argument::Text(bytes) | Argument::Bytes(bytes) => *bytes = input.bytes(source).to_vec(),
                        _ => {}
                    }
                }
            }
        }
        let contents = |(name, source): &(String, SourceId)| (name.clone(), input.bytes(*source).to_vec());
        witness.stdin = input.bytes(sources.id(Source::Stdin)).to_vec();
        witness.files = self.process.given_files.iter().map(contents).collect();
        witness.environment = self.process.given_variables.iter().map(contents).collect();
        witness.symbolic_objects = self.process.given_objects.iter().map(contents).collect();
        witness.failures = self.record.failures.clone();
        witness
    }
}

/// Every argument of the client, with the source that varies it.
fn parameters(client: &mut Client) -> impl Iterator<Item = (Source, &mut Argument)> {
    let actions = client.actions.iter_mut().map(|action| &mut action.arguments);
    let steps = actions.chain(client.cleanups.iter_mut().map(|cleanup| &mut cleanup.arguments)).enumerate();
    steps.flat_map(|(step, arguments)| {
        let arguments = arguments.iter_mut().enumerate();
        arguments.map(move |(position, argument)| (Source::parameter(step, position, argument), argument))
    })
}

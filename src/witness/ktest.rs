//! KLEE's `.ktest` files, and their meaning as arguments, files, standard input and objects.

use std::collections::BTreeMap;

use crate::finding::{Entry, Witness};

/// The size of x86-64's `struct stat64`, and the offsets of `st_ino`, `st_nlink`, `st_mode` and `st_size`.
const STAT_SIZE: usize = 144;
const STAT_FIELDS: [usize; 4] = [8, 16, 24, 48];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct KTest {
    /// The bitcode's name, then the program's arguments with options such as `--sym-arg 4` unexpanded.
    pub arguments: Vec<Vec<u8>>,
    pub objects: Vec<(String, Vec<u8>)>,
}

/// What a test feeds a program from outside. The program reads its own objects from the file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Inputs {
    pub arguments: Vec<Vec<u8>>,
    pub files: BTreeMap<String, Vec<u8>>,
    pub stdin: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KTestError {
    #[error("it does not start with `KTEST`")]
    Magic,
    #[error("it has version {0}, and only 1 to 3 are known")]
    Version(u32),
    #[error("it is cut short, or a size in it is larger than the file")]
    Truncated,
    #[error("its option `--{0}` lacks a number")]
    Option(String),
    #[error("it lacks an object that its option `--{0}` calls for")]
    MissingObject(String),
}

impl KTest {
    /// Files keep their own names, and failures and the environment have no place in the format: a bundle holds those.
    pub fn of(witness: &Witness) -> KTest {
        let mut test = KTest { arguments: vec![b"program.bc".into()], objects: Vec::new() };
        if let Entry::Main { arguments, .. } = &witness.entry {
            for (number, argument) in arguments.iter().enumerate() {
                test.arguments.extend([b"--sym-arg".into(), argument.len().to_string().into()]);
                test.objects.push((format!("arg{number:02}"), [argument, &b"\0"[..]].concat()));
            }
        }
        if !witness.stdin.is_empty() {
            let mut stat = vec![0; STAT_SIZE];
            for (offset, value) in STAT_FIELDS.into_iter().zip([1, 1, 0o100644, witness.stdin.len() as u64]) {
                stat[offset..offset + 8].copy_from_slice(&value.to_le_bytes());
            }
            test.arguments.extend([b"--sym-stdin".into(), witness.stdin.len().to_string().into()]);
            test.objects.extend([("stdin".into(), witness.stdin.clone()), ("stdin_stat".into(), stat)]);
        }
        test.objects.extend(witness.symbolic_objects.iter().cloned());
        test
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let number = |value: usize| (value as u32).to_be_bytes().to_vec();
        let string = |bytes: &[u8]| [&number(bytes.len()), bytes].concat();
        let mut parts = vec![b"KTEST".to_vec(), number(3), number(self.arguments.len())];
        parts.extend(self.arguments.iter().map(|argument| string(argument)));
        parts.extend([number(0), number(0), number(self.objects.len())]);
        parts.extend(self.objects.iter().flat_map(|(name, bytes)| [string(name.as_bytes()), string(bytes)]));
        parts.concat()
    }

    pub fn parse(bytes: &[u8]) -> Result<KTest, KTestError> {
        let rest = bytes.strip_prefix(b"KTEST").or_else(|| bytes.strip_prefix(b"BOUT\n"));
        let mut reader = Reader(rest.ok_or(KTestError::Magic)?);
        let version = reader.number()?;
        if !(1..=3).contains(&version) {
            return Err(KTestError::Version(version));
        }
        let arguments = (0..reader.number()?).map(|_| reader.string()).collect::<Result<_, _>>()?;
        if version >= 2 {
            reader.take(8)?;
        }
        let objects = (0..reader.number()?)
            .map(|_| Ok((String::from_utf8_lossy(&reader.string()?).into_owned(), reader.string()?)))
            .collect::<Result<_, _>>()?;
        Ok(KTest { arguments, objects })
    }

    /// Expands the options as `klee-replay` does, taking the objects by position.
    pub fn inputs(&self) -> Result<Inputs, KTestError> {
        let mut inputs = Inputs::default();
        let mut objects = self.objects.iter().map(|(_, bytes)| bytes);
        let mut next = |option: &str| objects.next().ok_or_else(|| KTestError::MissingObject(option.into()));
        let (mut files, mut has_stdin) = (0, false);
        let mut words = self.arguments.iter().skip(1);
        while let Some(word) = words.next() {
            let text = String::from_utf8_lossy(word);
            let option = text.strip_prefix("--").or_else(|| text.strip_prefix('-')).unwrap_or_default();
            let mut number = || {
                let number = words.next().and_then(|word| str::from_utf8(word).ok()?.parse::<u32>().ok());
                number.ok_or_else(|| KTestError::Option(option.into()))
            };
            let mut count = 0;
            match option {
                "sym-arg" => (count, _) = (1, number()?),
                "sym-args" => {
                    let (least, most, _) = (number()?, number()?, number()?);
                    let chosen = if least == most { least.to_le_bytes().into() } else { next(option)?.clone() };
                    count =
                        u32::from_le_bytes(chosen.try_into().map_err(|_| KTestError::MissingObject(option.into()))?);
                }
                "sym-files" => (files, _) = (number()?, number()?),
                "sym-stdin" => has_stdin = number()? > 0,
                "max-fail" => _ = number()?,
                "sym-stdout" | "save-all-writes" | "fd-fail" | "bout-file" => {}
                _ => inputs.arguments.push(word.clone()),
            }
            for _ in 0..count {
                inputs.arguments.push(next(option)?.iter().copied().take_while(|&byte| byte != 0).collect());
            }
        }
        for name in ('A'..='Z').take(files as usize) {
            inputs.files.insert(name.into(), next("sym-files")?.clone());
            next("sym-files")?;
        }
        if has_stdin {
            inputs.stdin = next("sym-stdin")?.clone();
        }
        Ok(inputs)
    }
}

struct Reader<'b>(&'b [u8]);

impl<'b> Reader<'b> {
    fn take(&mut self, size: usize) -> Result<&'b [u8], KTestError> {
        self.0.split_off(..size).ok_or(KTestError::Truncated)
    }

    fn number(&mut self) -> Result<u32, KTestError> {
        Ok(u32::from_be_bytes(self.take(4)?.try_into().expect("four bytes")))
    }

    fn string(&mut self) -> Result<Vec<u8>, KTestError> {
        let size = self.number()?;
        Ok(self.take(size as usize)?.to_vec())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::ir::FuncId;

    fn test_of(arguments: &str, objects: &[(&str, &[u8])]) -> KTest {
        KTest {
            arguments: arguments.split(' ').map(Into::into).collect(),
            objects: objects.iter().map(|&(name, bytes)| (name.into(), bytes.into())).collect(),
        }
    }

    fn sample() -> KTest {
        test_of(
            "a.bc -v -sym-args 0 2 3 --sym-files 1 2 --sym-stdin 1",
            &[
                ("n_args", &[1, 0, 0, 0]),
                ("arg00", b"42\0x"),
                ("A_data", b"hi"),
                ("A_data_stat", b"s"),
                ("stdin", b"!"),
            ],
        )
    }

    #[test]
    fn has_klees_layout() {
        let bytes = b"KTEST\0\0\0\x03\0\0\0\x01\0\0\0\x01a\0\0\0\0\0\0\0\0\0\0\0\x01\0\0\0\x01x\0\0\0\x02hi";
        assert_eq!(test_of("a", &[("x", b"hi")]).to_bytes(), bytes);
        assert_eq!(KTest::parse(bytes), Ok(test_of("a", &[("x", b"hi")])));
    }

    #[test]
    fn expands_options_by_position() {
        let files = [("A".into(), b"hi".into())].into();
        assert_eq!(
            sample().inputs(),
            Ok(Inputs { arguments: vec![b"-v".into(), b"42".into()], files, stdin: b"!".into() })
        );
        assert_eq!(test_of("a --sym-arg 1", &[]).inputs(), Err(KTestError::MissingObject("sym-arg".into())));
    }

    #[test]
    fn a_witness_survives_the_trip() {
        let arguments = vec![b"".to_vec(), b"--sym-stdin".to_vec(), b"\x0b42".to_vec()];
        let entry = Entry::Main { function: FuncId::new(0), arguments: arguments.clone() };
        let witness = Witness { stdin: b"in\0put".into(), ..Witness::new(entry) };
        let inputs = KTest::parse(&KTest::of(&witness).to_bytes()).unwrap().inputs().unwrap();
        assert_eq!((inputs.arguments, inputs.stdin), (arguments, witness.stdin));
    }

    #[test]
    fn every_prefix_is_an_error() {
        let bytes = sample().to_bytes();
        assert!((5..bytes.len()).all(|length| KTest::parse(&bytes[..length]) == Err(KTestError::Truncated)));
    }

    proptest! {
        #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn damage_never_panics_or_grows(edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6)) {
            let mut bytes = sample().to_bytes();
            edits.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
            if let Ok(test) = KTest::parse(&bytes) {
                prop_assert!(test.to_bytes().len() <= bytes.len() + 64);
                prop_assert!(test.inputs().map_or(0, |inputs| inputs.stdin.len()) <= bytes.len());
            }
        }
    }
}

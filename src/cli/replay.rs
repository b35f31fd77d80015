//! `habeas replay`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::runtime::cache_folder;
use super::{Status, print};
use crate::replay::{Bundle, klee};
use crate::report::printable_lines;
use crate::sandbox::Ending;

/// Run a finding's bundle again, or a program on a KLEE test. Exits 1 if the fault happens, and 0 if it does not
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A folder bugs/ID from an audit
    #[arg(required_unless_present = "ktest", conflicts_with = "ktest")]
    bundle: Option<PathBuf>,
    /// Build the sources in DIR, such as a patched copy of the project
    #[arg(long, value_name = "DIR", conflicts_with = "ktest")]
    source: Option<PathBuf>,
    /// Feed PROGRAM the arguments, files, standard input and objects of this test
    #[arg(long, value_name = "FILE", requires = "program")]
    ktest: Option<PathBuf>,
    /// A native program, which runs in the sandbox
    #[arg(last = true, value_name = "PROGRAM", requires = "ktest")]
    program: Vec<OsString>,
}

pub(super) fn run(Arguments { bundle, source, ktest, program }: Arguments) -> Result<Status> {
    let has_faulted = match (bundle, ktest) {
        (Some(bundle), _) => replay_bundle(&bundle, source.as_deref())?,
        (None, test) => replay_test(&test.expect("clap requires one of the two"), &program)?,
    };
    Ok(if has_faulted { Status::Bugs } else { Status::Clean })
}

fn replay_bundle(folder: &Path, source: Option<&Path>) -> Result<bool> {
    let bundle = Bundle::read(folder)?;
    let log = bundle.replay(source, cache_folder().map(|cache| cache.join("objects")).as_deref())?;
    let has_faulted = bundle.fault_in(&log).is_some();
    let conclusion = match log.faults.first() {
        _ if has_faulted => "The fault happens.".to_owned(),
        Some(other) => format!("The fault does not happen, but the run reports \"{}\".", other.title),
        None if log.failed_calls.len() < bundle.scenario.failures.len() => {
            "The fault does not happen, but neither does every call that was to fail.".to_owned()
        }
        None => "The fault does not happen.".to_owned(),
    };
    print(printable_lines(&format!("{}{conclusion}", log.text)) + "\n");
    Ok(has_faulted)
}

fn replay_test(test: &Path, program: &[OsString]) -> Result<bool> {
    let outcome = klee::run_test(test, program)?;
    let [output, errors] =
        [&outcome.stdout, &outcome.stderr].map(|bytes| printable_lines(&String::from_utf8_lossy(bytes)));
    print(if output.is_empty() { output } else { output + "\n" });
    anstream::eprintln!("{errors}{}The program {}.", if errors.is_empty() { "" } else { "\n" }, outcome.ending);
    let says = |start: &str| errors.lines().any(|line| line.starts_with(start));
    match outcome.ending {
        Ending::Signalled(_) => Ok(true),
        Ending::Exited(1) if says("KTEST_FILE: ") => bail!("the test does not fit the program"),
        Ending::Exited(status) => Ok(status != 0 && says("SUMMARY: ")),
        Ending::Stopped(_) => bail!("the run was cut short, which shows nothing"),
    }
}

//! One libFuzzer campaign on an entry, in the sandbox.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;

use super::workshop::write_files;
use super::{Compilation, Recipe, ReplayError, Sanitizer, Scenario, Workshop};
use crate::sandbox::Job;

/// One shallow bug crashes again and again.
const MOST_CRASHES: usize = 1000;

pub struct Campaign<'a> {
    /// A build without the runtime.
    pub recipe: Recipe,
    /// The run whose standard input, and whose file `input`, are varied.
    pub scenario: Scenario,
    pub input: &'a str,
    pub seeds: Vec<Vec<u8>>,
    pub time: Duration,
}

impl Workshop<'_> {
    /// The inputs that crashed, shortest first.
    pub fn fuzz(&self, campaign: Campaign) -> Result<Vec<Vec<u8>>, ReplayError> {
        let Campaign { mut recipe, scenario, input, seeds, time } = campaign;
        let files = BTreeMap::from([("fuzz.c".to_owned(), include_str!("runtime/fuzz.c").to_owned())]);
        recipe.compilations.push(Compilation {
            source: "fuzz.c".into(),
            arguments: Vec::new(),
            files,
            is_instrumented: false,
        });
        recipe.libraries.push(self.library_path("libclang_rt.fuzzer_no_main-x86_64.a")?);
        let wrapped = vec!["main".into(), "exit".into()];
        let program = self.build(&Recipe { sanitizer: Sanitizer::Coverage, wrapped, is_cpp: true, ..recipe })?;

        let scratch = self.scratch()?;
        let [directory, corpus, crashes] = ["run", "corpus", "crashes"].map(|name| scratch.path().join(name));
        write_files(&directory, &scenario.files)?;
        write_files(&corpus, &seeds.into_iter().enumerate().map(|(at, seed)| (at.to_string(), seed)).collect())?;
        fs::create_dir(&crashes)?;

        // Fork mode goes on after a crash.
        let options =
            "-fork=1 -ignore_crashes=1 -timeout=2 -rss_limit_mb=1024 -close_fd_mask=3 -detect_leaks=0 -seed=1";
        let mut job = Job::new([&program, &corpus], scratch.path());
        job.command.extend(options.split(' ').map(Into::into));
        job.command.push(format!("-max_total_time={}", time.as_secs().max(1)).into());
        job.command.push(format!("-artifact_prefix={}/", crashes.display()).into());
        let arguments = (1..).map(|number| format!("HABEAS_ARGUMENT_{number}")).zip(scenario.arguments);
        let own = [("HABEAS_INPUT", input), ("ASAN_OPTIONS", "symbolize=0:detect_leaks=0:detect_odr_violation=0")];
        let variables = scenario
            .environment
            .into_iter()
            .chain(arguments)
            .chain(own.map(|(name, value)| (name.into(), value.into())));
        job.environment = variables.map(|(name, value)| (name.into(), OsString::from_vec(value))).collect();
        (job.directory, job.read_only) = (directory, vec![program]);
        job.limits.time = time + Duration::from_secs(2);
        self.sandbox.run(&job)?;

        let is_crash = |entry: &fs::DirEntry| {
            entry.file_name().as_encoded_bytes().starts_with(b"crash-")
                && entry.file_type().is_ok_and(|kind| kind.is_file())
        };
        let found = fs::read_dir(&crashes)?.flatten().filter(is_crash).take(MOST_CRASHES);
        let mut inputs = found.map(|entry| fs::read(entry.path())).collect::<Result<Vec<_>, _>>()?;
        inputs.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        Ok(inputs)
    }
}

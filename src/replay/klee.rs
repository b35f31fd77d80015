//! KLEE's tests on programs that the user built.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::workshop::{produce, write_files};
use crate::capture::Clang;
use crate::library::KLEE_HEADER;
use crate::sandbox::{Job, Outcome, Sandbox};
use crate::witness::KTest;

/// The library that feeds `klee_make_symbolic`, and its header, by relative path.
pub(super) const FILES: [(&str, &str); 2] = [("klee.c", include_str!("runtime/klee.c")), ("klee/klee.h", KLEE_HEADER)];

/// No input that KLEE makes comes near this.
const LARGEST_TEST: u64 = 64 << 20;

/// Where `klee/klee.h` and the library that reads `KTEST_FILE` are.
pub struct Runtime {
    pub include_folder: PathBuf,
    pub object: PathBuf,
}

/// Puts the runtime in a folder of `cache` that is named after its sources, unless it is there.
pub fn install_runtime(cache: &Path) -> Result<Runtime> {
    let sources = blake3::hash(FILES.map(|(_, text)| text).concat().as_bytes());
    let folder = cache.join(format!("runtime-{}", &sources.to_hex()[..12]));
    if !folder.exists() {
        let cannot_write = || format!("cannot write to {}", cache.display());
        let fresh = fs::create_dir_all(cache).and_then(|()| tempfile::tempdir_in(cache)).with_context(cannot_write)?;
        write_files(fresh.path(), &FILES.map(|(name, text)| (name.to_owned(), text)).into())?;
        let mut command = Clang::find()?.bounded();
        command.args(["-O1", "-fPIC", "-c", FILES[0].0]);
        produce(command, fresh.path(), "klee.o").map_err(anyhow::Error::msg)?;
        // Another run may have been quicker.
        fs::rename(fresh.path(), &folder).or_else(|error| folder.exists().then_some(()).ok_or(error))?;
    }
    Ok(Runtime { object: folder.join("klee.o"), include_folder: folder })
}

/// Runs `command` in the sandbox with the test's arguments, files and standard input, and with `KTEST_FILE` naming it.
pub fn run_test(test: &Path, command: &[OsString]) -> Result<Outcome> {
    let read = || {
        ensure!(fs::metadata(test)?.is_file(), "it is not a file");
        ensure!(fs::metadata(test)?.len() <= LARGEST_TEST, "it is larger than {} MiB", LARGEST_TEST >> 20);
        Ok(KTest::parse(&fs::read(test)?)?.inputs()?)
    };
    let inputs = read().with_context(|| format!("cannot use {} as a KLEE test", test.display()))?;
    let [name, own_arguments @ ..] = command else { bail!("no program is named") };
    let program = which::which(name).with_context(|| format!("cannot run {}", name.display()))?.canonicalize()?;

    let scratch = tempfile::tempdir()?;
    write_files(scratch.path(), &inputs.files)?;
    let arguments = own_arguments.iter().cloned().chain(inputs.arguments.into_iter().map(OsString::from_vec));
    let mut job = Job::new([program.clone().into()].into_iter().chain(arguments), scratch.path());
    let test = test.canonicalize()?;
    job.environment = vec![("KTEST_FILE".into(), test.clone().into())];
    job.read_only = vec![program, test];
    job.stdin = inputs.stdin;
    Ok(Sandbox::new()?.run(&job)?)
}

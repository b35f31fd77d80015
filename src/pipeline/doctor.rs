//! Tries each outside tool that an audit uses.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::capture::Clang;
use crate::sandbox::{Ending, Job, Sandbox};

pub struct Check {
    pub name: &'static str,
    pub purpose: &'static str,
    /// Otherwise only some projects need it.
    pub is_required: bool,
    /// What was found, or the cause and the remedy.
    pub result: Result<String>,
}

/// Each program, what needs it, and its Debian package.
const OPTIONAL: [(&str, &str, &str); 14] = [
    ("cc", "building a project", "build-essential"),
    ("make", "Make and CMake projects", "make"),
    ("cmake", "CMake projects", "cmake"),
    ("meson", "Meson projects", "meson"),
    ("autoreconf", "Autotools projects", "autoconf automake"),
    ("libtoolize", "Autotools projects", "libtool"),
    ("pkg-config", "finding libraries", "pkg-config"),
    ("git", "`git` in a batch", "git"),
    ("curl", "`archive` in a batch", "curl"),
    ("unzip", "`archive` in a batch", "unzip"),
    ("dpkg-source", "`debian` in a batch", "dpkg-dev"),
    ("sbatch", "`batch --slurm`", "slurm-client"),
    ("gcc", "a peer in `bench`", "gcc"),
    ("cppcheck", "a peer in `bench`", "cppcheck"),
];

pub fn checks() -> Vec<Check> {
    let required = [
        ("clang", "compiling to bitcode", clang_version()),
        ("sandbox", "running audited code", Sandbox::new().map(|_| "bubblewrap starts".to_owned()).map_err(Into::into)),
        ("sanitizers", "reproducing bugs", try_sanitizer()),
    ];
    let optional = OPTIONAL.map(|(name, purpose, package)| {
        let path = which::which(name).ok().with_context(|| format!("`apt-get install {package}`"));
        Check { name, purpose, is_required: false, result: path.map(|path| path.display().to_string()) }
    });
    let required = required.map(|(name, purpose, result)| Check { name, purpose, is_required: true, result });
    required.into_iter().chain(optional).collect()
}

fn clang_version() -> Result<String> {
    let clang = Clang::find()?;
    let output = Command::new(clang.path()).arg("-dumpversion").output()?;
    let (path, version) = (clang.path().display(), String::from_utf8_lossy(&output.stdout));
    ensure!(version.starts_with("19."), "{path} is version {}: `apt-get install clang-19`", version.trim());
    Ok(format!("{path} {}", version.trim()))
}

fn try_sanitizer() -> Result<String> {
    let (clang, scratch) = (Clang::find().ok().context("they need Clang")?, tempfile::tempdir()?);
    fs::write(
        scratch.path().join("fault.c"),
        "int main(int count, char **words) { char a[1]; return a[count] + !words; }",
    )?;
    let arguments = ["-fsanitize=address", "-fuse-ld=lld", "fault.c", "-o", "fault"];
    let built = Command::new(clang.path()).args(arguments).current_dir(&scratch).output()?;
    ensure!(built.status.success(), "a test program does not link: `apt-get install libclang-rt-19-dev lld-19`");
    let job = Job {
        environment: vec![("ASAN_OPTIONS".into(), "symbolize=0".into())],
        ..Job::new(["./fault"], scratch.path())
    };
    let outcome = Sandbox::new().ok().context("they need the sandbox")?.run(&job)?;
    let report = String::from_utf8_lossy(&outcome.stderr);
    let is_caught = outcome.ending == Ending::Exited(1) && report.contains("stack-buffer-overflow");
    ensure!(is_caught, "a test program {} without the expected report: {}", outcome.ending, report.trim());
    Ok("AddressSanitizer reports a fault in the sandbox".to_owned())
}

//! Runs an untrusted process confined and bounded, with bubblewrap.

mod confine;
mod output;
#[cfg(test)]
mod tests;
mod usage;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use crossbeam::channel::{self, Receiver, RecvTimeoutError};

pub use confine::under_kernel_limits;
use output::Logged;

/// Proof that the sandbox starts on this machine. Audited code runs through nothing else.
#[derive(Debug, Clone)]
pub struct Sandbox {
    bwrap: PathBuf,
}

/// One run. It sees the system's programs and libraries, `read_only` and `scratch`, all at their usual paths, and a
/// private `/tmp`. It has no network and inherits no environment.
#[derive(Debug, Clone)]
pub struct Job {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// An absolute path: the only folder whose changes outlast the run.
    pub scratch: PathBuf,
    /// Where it starts.
    pub directory: PathBuf,
    /// Absolute paths of files and folders.
    pub read_only: Vec<PathBuf>,
    /// Given as a regular file, as `< FILE` would.
    pub stdin: Vec<u8>,
    /// Set over `PATH`, `HOME` and `PWD`.
    pub environment: Vec<(OsString, OsString)>,
    pub limits: Limits,
}

impl Job {
    /// `command`, started in `scratch` with no input, under [`Limits::PROGRAM`].
    pub fn new(command: impl IntoIterator<Item = impl Into<OsString>>, scratch: &Path) -> Job {
        Job {
            command: command.into_iter().map(Into::into).collect(),
            scratch: scratch.to_owned(),
            directory: scratch.to_owned(),
            read_only: Vec::new(),
            stdin: Vec::new(),
            environment: Vec::new(),
            limits: Limits::PROGRAM,
        }
    }
}

/// Bounds on a job's processes taken together. Sizes are in bytes.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// Resident, since the sanitizers reserve terabytes of addresses.
    pub memory: u64,
    /// Threads count too.
    pub processes: u64,
    /// What the scratch folder and `/tmp` may hold.
    pub disk: u64,
    /// What each of standard output and standard error may carry.
    pub output: u64,
}

impl Limits {
    pub const PROGRAM: Limits =
        Limits { time: Duration::from_secs(10), memory: 2 << 30, processes: 128, disk: 256 << 20, output: 64 << 20 };
    pub const BUILD: Limits =
        Limits { time: Duration::from_secs(3600), memory: 16 << 30, processes: 4096, disk: 32 << 30, output: 1 << 30 };
}

/// Of a long stream, the first and the last 256 KiB are kept.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    /// As in a shell, this cannot be told from an exit status of 128 plus the signal.
    Signalled(i32),
    /// The sandbox ended it, which proves nothing about the program.
    Stopped(Limit),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Time,
    Memory,
    Processes,
    Disk,
    Output,
}

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("the sandbox needs bubblewrap, which is not installed: `apt-get install bubblewrap`")]
    Missing,
    #[error(
        "the sandbox cannot start ({0}). It needs user namespaces: in a container, allow them; on Ubuntu, load \
         AppArmor's profile bwrap-userns-restrict"
    )]
    Refused(String),
    #[error("cannot run the sandbox: {0}")]
    Io(#[from] io::Error),
}

impl Sandbox {
    /// Finds bubblewrap and tries it.
    pub fn new() -> Result<Sandbox, SandboxError> {
        let sandbox = Sandbox { bwrap: which::which("bwrap").map_err(|_| SandboxError::Missing)? };
        let scratch = tempfile::tempdir()?;
        let outcome = sandbox.run(&Job::new(["true"], scratch.path()))?;
        match outcome.ending {
            Ending::Exited(0) => Ok(sandbox),
            ending => Err(SandboxError::Refused(format!("it {ending}"))),
        }
    }

    /// Runs `job` until all its processes have ended.
    pub fn run(&self, job: &Job) -> Result<Outcome, SandboxError> {
        self.run_logged(job, None)
    }

    /// Like [`run`](Sandbox::run), but all its output also goes to `log` at once, and so outlasts a killed audit.
    pub fn run_logged(&self, job: &Job, log: Option<&File>) -> Result<Outcome, SandboxError> {
        let private_tmp = tempfile::tempdir()?;
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(&job.stdin)?;
        stdin.rewind()?;
        let mut child = Command::new(&self.bwrap)
            .args(confine::arguments(job, private_tmp.path()))
            .env_clear()
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;

        let (stdout, stderr) = (child.stdout.take().expect("piped"), child.stderr.take().expect("piped"));
        let (flood, floods) = channel::unbounded();
        let (ending, stdout, stderr) = thread::scope(|scope| {
            let other_flood = flood.clone();
            let stdout = scope.spawn(move || output::collect(Logged(stdout, log), job.limits.output, &other_flood));
            let stderr = scope.spawn(move || output::collect(Logged(stderr, log), job.limits.output, &flood));
            let ending = supervise(&mut child, job, private_tmp.path(), &floods);
            (ending, stdout.join().expect("reading does not panic"), stderr.join().expect("reading does not panic"))
        });
        let outcome = Outcome { ending: ending?, stdout: stdout?, stderr: stderr? };
        if outcome.ending == Ending::Exited(1) && outcome.stderr.starts_with(b"bwrap: ") {
            return Err(SandboxError::Refused(String::from_utf8_lossy(&outcome.stderr).trim().to_owned()));
        }
        Ok(outcome)
    }
}

/// Waits for the job, and kills it at the first limit that it passes. Bubblewrap holds both output streams until it
/// exits, so `floods` disconnects exactly when the job is over.
fn supervise(child: &mut Child, job: &Job, private_tmp: &Path, floods: &Receiver<()>) -> io::Result<Ending> {
    const TICK: Duration = Duration::from_millis(20);
    let start = Instant::now();
    let mut watch = usage::Watch::new(child.id(), [&job.scratch, private_tmp], job.limits);
    loop {
        let passed = match floods.recv_timeout(TICK) {
            Ok(()) => Some(Limit::Output),
            Err(RecvTimeoutError::Disconnected) => return child.wait().map(ending_of),
            Err(RecvTimeoutError::Timeout) if start.elapsed() > job.limits.time => Some(Limit::Time),
            Err(RecvTimeoutError::Timeout) => watch.passed_limit(),
        };
        if let Some(limit) = passed {
            child.kill()?;
            child.wait()?;
            return Ok(Ending::Stopped(limit));
        }
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    use std::os::unix::process::ExitStatusExt;
    let file_too_large = rustix::process::Signal::XFSZ.as_raw();
    match status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) {
        code if code == 128 + file_too_large => Ending::Stopped(Limit::Disk),
        code @ 129..=192 => Ending::Signalled(code - 128),
        code => Ending::Exited(code),
    }
}

/// Completes a sentence about the job.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ending::Exited(code) => write!(f, "exited with status {code}"),
            Ending::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Ending::Stopped(limit) => {
                write!(f, "passed the sandbox's limit on {}", format!("{limit:?}").to_lowercase())
            }
        }
    }
}

//! Programs that misbehave, and what the sandbox leaves of it.

use std::fs;
use std::net::TcpListener;

use super::*;

const SMALL: Limits =
    Limits { time: Duration::from_secs(60), memory: 64 << 20, processes: 16, disk: 8 << 20, output: 1 << 20 };

/// Runs a Bash script in a new scratch folder.
fn run_with(script: &str, adjust: impl FnOnce(&mut Job)) -> Outcome {
    let scratch = tempfile::tempdir().unwrap();
    let mut job = Job { limits: SMALL, ..Job::new(["bash", "-c", script], scratch.path()) };
    adjust(&mut job);
    Sandbox::new().unwrap().run(&job).unwrap()
}

fn run(script: &str) -> Outcome {
    run_with(script, |_| {})
}

#[test]
fn a_job_gets_its_input_and_gives_its_output() {
    let outcome = run_with("cat; echo $WORD >&2; exit 3", |job| {
        job.stdin = b"in\0put".into();
        job.environment.push(("WORD".into(), "word".into()));
    });
    assert_eq!(
        (outcome.ending, &outcome.stdout[..], &outcome.stderr[..]),
        (Ending::Exited(3), &b"in\0put"[..], &b"word\n"[..])
    );
    assert_eq!(run("kill -SEGV $$").ending, Ending::Signalled(11));
}

#[test]
fn only_the_scratch_folder_changes() {
    let [scratch, shown, hidden] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    fs::write(shown.path().join("file"), "old").unwrap();
    let script = "echo new > kept; for f in $SHOWN/file $SHOWN/other $HIDDEN/file ../escaped; do echo new > $f; done; \
                  cat $SHOWN/file; test -w /usr/bin -o -w / -o -w /dev";
    let outcome = run_with(script, |job| {
        (job.scratch, job.directory) = (scratch.path().join("inner"), scratch.path().join("inner"));
        fs::create_dir(&job.scratch).unwrap();
        job.read_only.push(shown.path().into());
        job.environment = vec![("SHOWN".into(), shown.path().into()), ("HIDDEN".into(), hidden.path().into())];
    });
    assert_eq!((outcome.ending, &outcome.stdout[..]), (Ending::Exited(1), &b"old"[..]));
    assert_eq!([&scratch, &shown, &hidden].map(|folder| fs::read_dir(folder).unwrap().count()), [1, 1, 0]);
    assert!(scratch.path().join("inner/kept").exists());
}

#[test]
fn the_user_s_environment_and_files_are_hidden() {
    let private = tempfile::NamedTempFile::new().unwrap();
    let outcome = run_with("env | cut -d= -f1 | sort | xargs; test -e $0 -o -e $1", |job| {
        job.command.extend([private.path().into(), env!("CARGO_MANIFEST_PATH").into()]);
    });
    assert_eq!(String::from_utf8_lossy(&outcome.stdout), "HOME PATH PWD SHLVL _\n");
    assert!(outcome.ending == Ending::Exited(1) || env!("CARGO_MANIFEST_PATH").starts_with("/usr"));
}

#[test]
fn a_listener_on_loopback_is_out_of_reach() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let outcome = run(&format!("echo hello > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port()));
    assert!(String::from_utf8_lossy(&outcome.stderr).contains("connect"), "{outcome:?}");
    assert_eq!(listener.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}

#[test]
fn each_limit_stops_the_job_that_passes_it() {
    for (script, limit) in [
        ("while :; do sleep 600 & done", Limit::Processes),
        ("yes", Limit::Output),
        ("yes >&2", Limit::Output),
        ("tail /dev/zero", Limit::Memory),
        ("exec cat /dev/zero > big", Limit::Disk),
        ("while :; do printf %65536s > /tmp/$((n++)); done", Limit::Disk),
    ] {
        assert_eq!(run(script).ending, Ending::Stopped(limit), "{script}");
    }
}

#[test]
fn an_endless_job_ends_even_if_it_closes_its_output() {
    for script in ["while :; do :; done", "exec >&- 2>&-; trap '' TERM; sleep 600"] {
        let outcome = run_with(script, |job| job.limits.time = Duration::from_millis(200));
        assert_eq!(outcome.ending, Ending::Stopped(Limit::Time), "{script}");
    }
}

#[test]
fn no_process_outlives_its_job() {
    // Were it alive, it would hold the output open until the limit on time.
    assert_eq!(run("setsid sleep 600 & exit 0").ending, Ending::Exited(0));
}

#[test]
fn both_ends_of_a_long_output_are_kept() {
    let stdout = run("echo first; printf %900000s; echo last").stdout;
    assert!(stdout.len() == 512 << 10 && stdout.starts_with(b"first") && stdout.ends_with(b"last\n"));
}

#[test]
fn a_sandbox_that_cannot_start_is_an_error() {
    let scratch = tempfile::tempdir().unwrap();
    let job = Job { read_only: vec![scratch.path().join("missing")], ..Job::new(["touch", "ran"], scratch.path()) };
    assert!(matches!(Sandbox::new().unwrap().run(&job), Err(SandboxError::Refused(_))));
    assert!(!scratch.path().join("ran").exists());
}

//! What a job may see: bubblewrap's arguments.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use rustix::process::{Resource, getrlimit};

use super::Job;

/// What programs and compilers need. The rest of `/etc` stays out, because it holds keys and passwords.
const SYSTEM: [&str; 10] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/passwd",
];

pub(super) fn arguments(job: &Job, private_tmp: &Path) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut add = |more: &[&dyn AsRef<OsStr>]| words.extend(more.iter().map(|word| word.as_ref().to_owned()));

    add(&[&"--unshare-all", &"--die-with-parent", &"--new-session", &"--cap-drop", &"ALL"]);
    for path in SYSTEM {
        add(&[&"--ro-bind-try", &path, &path]);
    }
    add(&[&"--proc", &"/proc", &"--dev", &"/dev"]);
    add(&[&"--bind", &private_tmp, &"/tmp", &"--bind", &private_tmp, &"/dev/shm"]);

    // Outer folders go first, so that each path keeps its own access when one lies inside another.
    let mut mounts: Vec<_> = job.read_only.iter().map(|path| (path, "--ro-bind")).collect();
    mounts.push((&job.scratch, "--bind"));
    mounts.sort_by_key(|(path, _)| *path);
    for (path, access) in mounts {
        add(&[&access, path, path]);
    }
    // These two live in memory, where nothing would count what is written.
    add(&[&"--remount-ro", &"/dev", &"--remount-ro", &"/"]);

    add(&[&"--chdir", &job.directory]);
    add(&[&"--setenv", &"PATH", &"/usr/local/bin:/usr/bin:/bin", &"--setenv", &"HOME", &job.scratch]);
    for (name, value) in &job.environment {
        add(&[&"--setenv", name, value]);
    }

    // The kernel's limits hold between two looks of the watch. The one on processes is looser, so that the watch
    // names the cause.
    add(&[&"--"]);
    let (file_size, processes) = (job.limits.disk, 2 * job.limits.processes);
    words.extend(under_kernel_limits(&[(Resource::Fsize, file_size), (Resource::Nproc, processes)]));
    words.extend(job.command.iter().cloned());
    words
}

/// The words that go before a command to run it under these limits, or our own if lower, and with no core dump.
pub fn under_kernel_limits(limits: &[(Resource, u64)]) -> Vec<OsString> {
    let option = |&(resource, wanted): &(Resource, u64)| {
        let name = format!("{resource:?}").to_lowercase();
        format!("--{name}={}", wanted.min(getrlimit(resource).current.unwrap_or(u64::MAX))).into()
    };
    let options = [(Resource::Core, 0)].iter().chain(limits).map(option);
    ["/usr/bin/prlimit".into()].into_iter().chain(options).chain(["--".into()]).collect()
}

//! What a job may see: bubblewrap's arguments.

use std::ffi::{OsStr, OsString};
use std::path::Path;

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
    let (file_size, processes) = (job.limits.disk, 2 * job.limits.processes);
    add(&[&"--", &"/usr/bin/prlimit", &"--core=0", &format!("--fsize={file_size}"), &format!("--nproc={processes}")]);
    add(&[&"--"]);
    words.extend(job.command.iter().cloned());
    words
}

//! How a run shares out its memory limit. Sizes are in megabytes, unless they say otherwise.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use super::Settings;

/// What one thread may need for Clang, or for a large function's graph.
const FOR_A_THREAD: u64 = 256;
/// More graphs than this in memory save little time.
const MOST_FOR_GRAPHS: u64 = 512;

/// The settings' limit, or else what was available when it was first asked for.
pub(super) fn limit(settings: &Settings) -> u64 {
    static AVAILABLE: LazyLock<u64> = LazyLock::new(available_megabytes);
    settings.memory.unwrap_or_else(|| *AVAILABLE)
}

/// The least of what the machine has free and what this process's control groups allow.
pub fn available_megabytes() -> u64 {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", group] => group_limit("/sys/fs/cgroup", group, "memory.max"),
        [_, "memory", group] => group_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"),
        _ => None,
    });
    limits.chain(megabytes("/proc/meminfo", "MemAvailable:")).min().unwrap_or(u64::MAX)
}

fn group_limit(mount: &str, group: &str, file: &str) -> Option<u64> {
    let texts =
        Path::new(group).ancestors().flat_map(|group| fs::read_to_string(format!("{mount}{}/{file}", group.display())));
    texts.filter_map(|text| text.trim().parse::<u64>().ok()).min().map(|bytes| bytes >> 20)
}

/// Threads get half of the limit at most.
pub(super) fn most_threads(settings: &Settings) -> usize {
    (limit(settings) / 2 / FOR_A_THREAD).max(1) as usize
}

/// Whether another unit may be loaded. Linking and analysis need the rest of the limit.
pub(super) fn has_room_for_code(limit: u64) -> bool {
    resident() < limit / 2
}

pub(super) fn bytes_for_graphs(settings: &Settings) -> usize {
    let limit = limit(settings);
    ((limit.saturating_sub(resident()) / 4).max(limit / 16).min(MOST_FOR_GRAPHS) << 20) as usize
}

pub(super) fn peak() -> u64 {
    megabytes("/proc/self/status", "VmHWM:").unwrap_or(0)
}

fn resident() -> u64 {
    megabytes("/proc/self/status", "RssAnon:").unwrap_or(0)
}

/// A size from one of the kernel's tables.
fn megabytes(table: &str, key: &str) -> Option<u64> {
    let text = fs::read_to_string(table).ok()?;
    Some(text.split_whitespace().skip_while(|word| *word != key).nth(1)?.parse::<u64>().ok()? >> 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_enclosing_group_sets_the_limit() {
        let mount = tempfile::tempdir().unwrap();
        for (group, text) in
            [("", "max\n"), ("job", "2147483648\n"), ("job/step", "max\n"), ("job/step/task", "4294967296\n")]
        {
            fs::create_dir_all(mount.path().join(group)).unwrap();
            fs::write(mount.path().join(group).join("memory.max"), text).unwrap();
        }
        let limit = |group| group_limit(mount.path().to_str().unwrap(), group, "memory.max");
        assert_eq!([limit("/job/step/task"), limit("/")], [Some(2048), None]);
    }
}

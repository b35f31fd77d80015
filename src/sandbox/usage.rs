//! Measures a running job against its limits.

use std::fs;
use std::path::Path;
use std::time::Instant;

use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use super::{Limit, Limits};

pub(super) struct Watch<'a> {
    root_process: u32,
    writable: [&'a Path; 2],
    limits: Limits,
    next_disk_check: Instant,
}

impl<'a> Watch<'a> {
    pub(super) fn new(root_process: u32, writable: [&'a Path; 2], limits: Limits) -> Watch<'a> {
        Watch { root_process, writable, limits, next_disk_check: Instant::now() }
    }

    pub(super) fn passed_limit(&mut self) -> Option<Limit> {
        self.passed_process_limit().or_else(|| self.passed_disk_limit())
    }

    /// Orphans stay in this tree, since the first process of the namespace adopts them.
    fn passed_process_limit(&self) -> Option<Limit> {
        let (mut threads, mut memory) = (0, 0);
        let mut processes = vec![self.root_process];
        while let Some(process) = processes.pop() {
            memory += resident_bytes(process).unwrap_or(0);
            for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
                threads += 1;
                let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                processes.extend(children.split_whitespace().filter_map(|id| id.parse::<u32>().ok()));
            }
            if threads + processes.len() as u64 > self.limits.processes {
                return Some(Limit::Processes);
            }
        }
        (memory > self.limits.memory).then_some(Limit::Memory)
    }

    fn passed_disk_limit(&mut self) -> Option<Limit> {
        const SMALLEST_FILE: u64 = 4096;
        let start = Instant::now();
        if start < self.next_disk_check {
            return None;
        }
        let entries = self.writable.iter().flat_map(WalkDir::new).flatten();
        let used: u64 = entries.filter_map(|e| e.metadata().ok()).map(|m| (m.blocks() * 512).max(SMALLEST_FILE)).sum();
        // A build's tree is large: spend a fiftieth of the time on walking it.
        self.next_disk_check = start + 50 * start.elapsed();
        (used > self.limits.disk).then_some(Limit::Disk)
    }
}

fn resident_bytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? << 10)
}

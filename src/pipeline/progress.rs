//! The stages of an audit: how far each has come, and what it cost.

use std::fs;
use std::time::Instant;

use crate::report::StageCost;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Counts nothing.
    Capture,
    /// Counts units.
    Compile,
    /// Counts functions.
    Analyse,
    /// Counts candidates.
    Reproduce,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Stage::Capture => "capture",
            Stage::Compile => "compile",
            Stage::Analyse => "analyse",
            Stage::Reproduce => "reproduce",
        }
    }
}

/// Told, from any thread, how much of a stage is done and how much there is.
pub type Progress<'a> = &'a (dyn Fn(Stage, usize, usize) + Sync);

/// The analysis recurses over the audited program. A stack costs only the pages that it touches.
const STACK_SIZE: usize = 256 << 20;

/// Sets up the process's pool. With `None`, it has a thread for each core.
pub fn start_threads(count: Option<usize>) -> Result<(), rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(count.unwrap_or(0)).stack_size(STACK_SIZE).build_global()
}

pub(super) fn deep_thread() -> std::thread::Builder {
    std::thread::Builder::new().stack_size(STACK_SIZE)
}

/// Charges each stage the time since the one before it ended.
#[derive(Debug, Clone)]
pub(super) struct Stopwatch {
    last: Instant,
    pub(super) costs: Vec<StageCost>,
}

impl Stopwatch {
    pub(super) fn start() -> Stopwatch {
        Stopwatch { last: Instant::now(), costs: Vec::new() }
    }

    pub(super) fn ended(&mut self, stage: Stage) {
        let seconds = std::mem::replace(&mut self.last, Instant::now()).elapsed().as_millis() as f64 / 1000.0;
        let peak_megabytes = megabytes("/proc/self/status", "VmHWM:").unwrap_or(0);
        self.costs.push(StageCost { name: stage.name().to_owned(), seconds, peak_megabytes });
    }
}

/// The memory that the machine can spare.
pub fn available_megabytes() -> u64 {
    megabytes("/proc/meminfo", "MemAvailable:").unwrap_or(0)
}

/// A size from one of the kernel's tables.
pub(super) fn megabytes(table: &str, key: &str) -> Option<u64> {
    let text = fs::read_to_string(table).ok()?;
    Some(text.split_whitespace().skip_while(|word| *word != key).nth(1)?.parse::<u64>().ok()? >> 10)
}

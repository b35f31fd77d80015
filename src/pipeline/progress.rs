//! The stages of an audit: how far each has come, and what it cost.

use std::time::Instant;

use super::{Settings, memory};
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

/// Sets up the process's pool. With `None`, it has a thread for each core. Little memory makes for fewer.
pub fn start_threads(count: Option<usize>, settings: &Settings) -> Result<(), rayon::ThreadPoolBuildError> {
    let wanted = count.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    rayon::ThreadPoolBuilder::new()
        .num_threads(wanted.min(memory::most_threads(settings)))
        .stack_size(STACK_SIZE)
        .build_global()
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
        self.costs.push(StageCost { name: stage.name().to_owned(), seconds, peak_megabytes: memory::peak() });
    }
}

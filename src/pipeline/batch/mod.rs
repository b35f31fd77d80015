//! Audits many projects, each in a process of its own, so that one's crash or hang costs the others nothing.

mod debian;
mod fetch;
mod member;
mod merge;
mod slurm;
mod supervise;
mod tether;

use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;

pub(super) use fetch::fetch;
pub use merge::Merged;
pub use slurm::Submission;
pub use supervise::Budget;

use super::{ProjectSettings, Settings, output};

pub struct Batch<'a> {
    pub settings: &'a Settings,
    /// Each project's output folder lies in it, under the project's name.
    pub out: &'a Path,
    pub static_only: bool,
    /// How long each project may be fuzzed.
    pub search: Option<Duration>,
    /// The output folder of an earlier batch.
    pub baseline: Option<&'a Path>,
}

/// Every `count`th project, starting with the `index`th. Both count from 1.
#[derive(Debug, Clone, Copy)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let valid = numbers.filter(|(index, count)| (1..=*count).contains(index));
        valid.map(|(index, count)| Shard { index, count }).ok_or("expected I/N with I from 1 to N, such as 2/8")
    }
}

impl Batch<'_> {
    pub fn projects(&self, shard: Option<Shard>) -> Vec<&ProjectSettings> {
        let Shard { index, count } = shard.unwrap_or(Shard { index: 1, count: 1 });
        self.settings.projects.iter().skip(index - 1).step_by(count).collect()
    }

    /// The folder for the logs of the batch's processes.
    fn logs(&self) -> Result<PathBuf> {
        let folder = output::claim(self.out)?.join("logs");
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }
}

//! An audit's results as plain data, and one file for each format that they are written in.

mod attachment;
pub mod bench;
pub mod candidates;
pub mod csv;
mod excerpt;
pub mod html;
mod record;
pub mod sarif;
mod summary;
pub mod terminal;
#[cfg(test)]
mod tests;
pub mod warnings;

use serde::{Deserialize, Serialize};

pub use attachment::Attachment;
pub use excerpt::{Excerpt, Sources};
pub use record::{Location, ModelValue, Record, TraceStep, Waiver, arrange};
pub use summary::{Share, StageCost, Summary};

/// Stored outputs carry this. It goes up when a reader of the old form would misread the new.
pub const FORMAT_VERSION: u32 = 1;

/// Everything about one project. `findings.json` holds it, and every other format is made from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub summary: Summary,
    /// Worst first.
    pub findings: Vec<Record>,
    /// Weak candidates that stage two did not confirm.
    pub guesses: Vec<Record>,
}

impl Report {
    /// The report of an audit that never got as far as analysing.
    pub fn of_failure(project: &str, failure: String) -> Report {
        let summary = Summary { failure: Some(failure), ..Summary::counting(project, &[]) };
        Report { summary, findings: Vec::new(), guesses: Vec::new() }
    }
}

/// `text` without the characters that could move a cursor, or reorder what a reader sees. Tabs stay.
pub fn printable(text: &str) -> String {
    let is_harmful =
        |c: char| c.is_control() && c != '\t' || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(is_harmful, "\u{fffd}")
}

/// [`printable`] for text whose line breaks matter.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

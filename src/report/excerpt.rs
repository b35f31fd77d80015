//! The source lines that reports quote.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::printable;
use crate::capture::is_code;
use crate::finding::Place;

/// A line and its neighbours.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Excerpt {
    pub first_line: u32,
    pub lines: Vec<String>,
    /// The place's column, in characters from 0.
    pub offset: usize,
}

/// Reads each of a project's files once.
pub struct Sources {
    root: PathBuf,
    lines: BTreeMap<String, Vec<Vec<u8>>>,
}

impl Sources {
    pub fn new(root: &Path) -> Sources {
        Sources { root: root.to_owned(), lines: BTreeMap::new() }
    }

    pub fn excerpt(&mut self, place: &Place) -> Option<Excerpt> {
        const NEIGHBOURS: usize = 2;
        const LONGEST_LINE: usize = 400;
        let lines = self.lines_of(&place.file);
        let index = (place.line as usize).checked_sub(1)?;
        let line = lines.get(index)?;
        let before = &line[..(place.column.saturating_sub(1) as usize).min(line.len())];
        let first = index.saturating_sub(NEIGHBOURS);
        let shown = |line: &Vec<u8>| printable(&String::from_utf8_lossy(line)).chars().take(LONGEST_LINE).collect();
        Some(Excerpt {
            first_line: first as u32 + 1,
            lines: lines[first..].iter().take(index - first + 1 + NEIGHBOURS).map(shown).collect(),
            offset: String::from_utf8_lossy(before).chars().count(),
        })
    }

    /// Outside the project, only code is read: a `#line` or a link must not get a secret quoted in a report.
    pub fn lines_of(&mut self, file: &str) -> &[Vec<u8>] {
        // For Clang, a carriage return ends a line even alone.
        static LINE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u)[^\r\n]*(\r\n|\r|\n)|[^\r\n]+").expect("the pattern is valid"));
        self.lines.entry(file.to_owned()).or_insert_with(|| {
            let path = self.root.join(file).canonicalize().ok();
            let allowed = path.filter(|path| path.starts_with(&self.root) && path.is_file() || is_code(path));
            let bytes = allowed.and_then(|path| fs::read(path).ok()).unwrap_or_default();
            let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
            LINE.find_iter(text).map(|line| line.as_bytes().trim_ascii_end().to_vec()).collect()
        })
    }
}

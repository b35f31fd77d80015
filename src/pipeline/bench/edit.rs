//! The one-line edit after which a rerun is measured.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;

use super::workload::Workload;
use crate::report::Report;

/// It changes the function's code, and moves every later line.
const LINE: &[u8] = b"{ volatile int edited = 1; }\n";

/// Dropping it undoes it.
pub(super) struct Edit(PathBuf);

impl Edit {
    /// Edits the function of the middle one of `report`'s findings and guesses, which is sure to be analysed. `None` if
    /// no unit has one whose start can be found.
    pub(super) fn make(workload: &Workload, report: &Report) -> Result<Option<Edit>> {
        let mut places: Vec<_> = report.findings.iter().chain(&report.guesses).map(|record| &record.place).collect();
        places.sort();
        let middle = places.len() / 2;
        places.rotate_left(middle);
        for place in places {
            let file = workload.root.join(&place.file);
            if file.starts_with(&workload.root)
                && workload.units.iter().any(|unit| unit.source == file)
                && let Some(edited) = edited(&fs::read(&file)?, place.line as usize)
            {
                fs::rename(&file, original_of(&file))?;
                let edit = Edit(file);
                fs::write(&edit.0, edited)?;
                return Ok(Some(edit));
            }
        }
        Ok(None)
    }
}

impl Drop for Edit {
    fn drop(&mut self) {
        undo(&self.0);
    }
}

/// Also undoes an edit that an interrupted benchmark left.
pub(super) fn undo(file: &Path) {
    fs::rename(original_of(file), file).ok();
}

fn original_of(file: &Path) -> PathBuf {
    file.with_added_extension("unedited")
}

/// `text` with a new first line in the function that holds the line `number`.
fn edited(text: &[u8], number: usize) -> Option<Vec<u8>> {
    static OPENING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(\w.*\) *)?\{\s*$").expect("the pattern is valid"));
    let mut lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let opening = lines.get(..number)?.iter().rposition(|line| OPENING.is_match(line))?;
    lines.insert(opening + 1, LINE);
    Some(lines.concat())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_new_line_starts_the_function_in_either_style() {
        let text = b"int f(void)\n{\n  if (1) {\n    return 1;\n  }\n}\nint g(void) {\n  return 2;\n}\n";
        let new_line = |number| {
            let edited = String::from_utf8(super::edited(text, number)?).unwrap();
            edited.lines().position(|line| line.contains("edited"))
        };
        assert_eq!([1, 4, 8, 99].map(new_line), [None, Some(2), Some(7), None]);
    }
}

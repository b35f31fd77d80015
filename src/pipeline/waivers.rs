//! Findings that do not fail a build: those in a baseline, and those that a comment waives.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::finding::FindingId;
use crate::report::{Record, Sources, Waiver};

/// A comment counts on the finding's line, or alone on the line above. One with no reason is added to `problems`.
pub(super) fn find(
    record: &Record,
    sources: &mut Sources,
    baseline: &BTreeSet<FindingId>,
    problems: &mut BTreeSet<String>,
) -> Option<Waiver> {
    let lines = sources.lines_of(&record.place.file);
    let line = |back: usize| Some(String::from_utf8_lossy(lines.get((record.place.line as usize).checked_sub(back)?)?));
    let above = line(2).filter(|text| ["//", "/*"].iter().any(|start| text.trim_start().starts_with(start)));
    match [line(1), above].iter().flatten().find_map(|text| reason_to_ignore(record.kind.name(), text)) {
        Some("") => {
            let (file, line) = (&record.place.file, record.place.line);
            problems
                .insert(format!("{file}:{line}: `habeas: ignore` needs a reason after the kind, so it has no effect"));
        }
        Some(reason) => return Some(Waiver::Ignored(reason.to_owned())),
        None => {}
    }
    baseline.contains(&record.id).then_some(Waiver::Baseline)
}

fn reason_to_ignore<'a>(kind: &str, line: &'a str) -> Option<&'a str> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"/[/*]\s*habeas:\s*ignore\s+(?<kinds>[a-z-]+(,\s*[a-z-]+)*)[\s:-]*(?<reason>.*?)\s*(\*/.*)?$")
            .expect("the pattern is valid")
    });
    let found = COMMENT.captures(line)?;
    found["kinds"].split(',').any(|name| name.trim() == kind).then_some(found.name("reason")?.as_str())
}

#[cfg(test)]
mod tests {
    use super::reason_to_ignore;

    #[test]
    fn a_comment_gives_its_reason_for_the_kinds_it_names() {
        let reason = |line| reason_to_ignore("memory-leak", line);
        assert_eq!(reason("f(); // habeas: ignore memory-leak lives until exit"), Some("lives until exit"));
        assert_eq!(reason("/* habeas: ignore double-free, memory-leak: pooled */ f();"), Some("pooled"));
        assert_eq!(reason("// habeas: ignore memory-leak"), Some(""));
        assert_eq!(reason("// habeas: ignore double-free memory-leak is another kind"), None);
    }
}

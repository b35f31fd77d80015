//! Audits each folder of `tests/programs` as one test. Comments on the faulty lines say what must be reported:
//!
//! - `// expect: KIND` marks a bug that must be confirmed.
//! - `// known-miss: KIND` marks a bug that is not yet confirmed. The test fails once it is.
//! - `// known-false: KIND` marks a false report that is not yet refuted. The test fails once it is, or if it is confirmed.
//!
//! Any other finding fails the test, unless it is refuted.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};
use regex::Regex;
use serde::Deserialize;
use walkdir::WalkDir;

fn main() -> std::process::ExitCode {
    let programs = WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs"));
    let trial = |folder: walkdir::DirEntry| {
        Trial::test(folder.file_name().to_string_lossy().into_owned(), move || check(folder.path()))
    };
    let trials = programs.min_depth(1).max_depth(1).sort_by_file_name().into_iter().map(Result::unwrap).map(trial);
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

struct Marker {
    word: String,
    kind: String,
    file: String,
    line: usize,
}

#[derive(Deserialize)]
struct Finding {
    kind: String,
    verdict: String,
    file: String,
    line: usize,
    source_file: String,
    source_line: usize,
    reason: String,
}

impl Marker {
    /// A leak may also be marked where it is acquired.
    fn covers(&self, finding: &Finding) -> bool {
        let is_here = |file: &str, line| self.file == file && self.line == line;
        let is_leak = matches!(self.kind.as_str(), "memory-leak" | "resource-leak");
        self.kind == finding.kind
            && (is_here(&finding.file, finding.line) || is_leak && is_here(&finding.source_file, finding.source_line))
    }
}

fn check(folder: &Path) -> Result<(), Failed> {
    let (markers, findings) = (markers(folder)?, audit(folder)?);
    let standing = || findings.iter().filter(|finding| finding.verdict != "refuted");
    let mut faults = Vec::new();
    for marker in &markers {
        let here: Vec<&Finding> = findings.iter().filter(|finding| marker.covers(finding)).collect();
        let is = |verdict: &str| here.iter().any(|finding| finding.verdict == verdict);
        let is_standing = standing().any(|finding| marker.covers(finding));
        let fault = match (marker.word.as_str(), here.first()) {
            ("expect", None) => "is missed".to_owned(),
            ("expect", Some(finding)) if !is("confirmed") => format!("is {}: {}", finding.verdict, finding.reason),
            ("known-miss", _) if is("confirmed") => "is now confirmed: mark it `expect`".to_owned(),
            ("known-miss", Some(_)) if !is_standing => "is a real bug, but refuted".to_owned(),
            ("known-false", _) if is("confirmed") => "is false, but confirmed".to_owned(),
            ("known-false", _) if !is_standing => "is no longer reported: remove its marker".to_owned(),
            _ => continue,
        };
        faults.push(format!("{}:{}: {} {fault}", marker.file, marker.line, marker.kind));
    }
    for finding in standing().filter(|finding| !markers.iter().any(|marker| marker.covers(finding))) {
        let Finding { file, line, kind, verdict, reason, .. } = finding;
        faults.push(format!("{file}:{line}: an unmarked {kind} is {verdict}: {reason}"));
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

fn markers(folder: &Path) -> Result<Vec<Marker>, Failed> {
    let pattern = Regex::new("// (expect|known-miss|known-false): ([a-z-]+)")?;
    let mut markers = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().flatten().filter(|entry| entry.path().is_file()) {
        let file = entry.relative_path().to_string_lossy();
        for (line, text) in (1..).zip(String::from_utf8_lossy(&fs::read(entry.path())?).lines()) {
            for (_, [word, kind]) in pattern.captures_iter(text).map(|found| found.extract()) {
                markers.push(Marker { word: word.to_owned(), kind: kind.to_owned(), file: file.to_string(), line });
            }
        }
    }
    Ok(markers)
}

/// Runs in `folder`, so that a `pipeline.toml` there applies.
fn audit(folder: &Path) -> Result<Vec<Finding>, Failed> {
    let out = tempfile::tempdir()?;
    let run = Command::new(env!("CARGO_BIN_EXE_habeas"))
        .args(["audit", "--out"])
        .arg(out.path())
        .current_dir(folder)
        .output()?;
    if !matches!(run.status.code(), Some(0 | 1)) {
        return Err(format!("{}: {}", run.status, String::from_utf8_lossy(&[run.stdout, run.stderr].concat())).into());
    }
    Ok(csv::Reader::from_path(out.path().join("findings.csv"))?.into_deserialize().collect::<Result<_, _>>()?)
}

//! Reads warnings for `habeas triage`: SARIF, Infer's `report.json`, and our own `candidates.jsonl`.

pub mod diagnostics;
mod infer;
mod sarif;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::candidates::Line;
use super::{FORMAT_VERSION, Location};
use crate::finding::{FindingId, Kind};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// The tool's name for this sort of warning.
    pub rule: String,
    /// `None` if it is none of ours.
    pub kind: Option<Kind>,
    pub message: String,
    pub place: Spot,
    pub steps: Vec<(Spot, String)>,
    /// The id and the source, which only our own candidates state. Their leaks are also already placed our way.
    pub own: Option<(FindingId, Spot)>,
}

/// A column of 0 is unknown.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Spot {
    /// As the tool gives it: absolute, or relative to some folder.
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// The format is told from the contents.
pub fn read(path: &Path) -> Result<Vec<Warning>> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))
        .with_context(|| format!("{} is not SARIF, Infer's report.json or a candidates.jsonl", path.display()))
}

/// Several documents may follow each other, as when `cat` joins the SARIF of many units.
fn parse(text: &str) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for document in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        let document = document?;
        if document.is_array() {
            warnings.extend(infer::warnings(document)?);
        } else if document.get("runs").is_some() {
            warnings.extend(sarif::warnings(document)?);
        } else if let Some(version) = document.get("format_version") {
            ensure!(*version == FORMAT_VERSION, "its format is version {version}, not {FORMAT_VERSION}");
            warnings.push(candidate(serde_json::from_value(document)?));
        } else {
            bail!("it has neither `runs` nor `format_version`, and is not a list");
        }
    }
    Ok(warnings)
}

fn candidate(line: Line) -> Warning {
    let spot = |Location { file, line, column, .. }| Spot { file, line, column };
    Warning {
        rule: line.kind.name().to_owned(),
        kind: Some(line.kind),
        message: line.message,
        place: spot(line.place),
        steps: line.trace.into_iter().map(|step| (spot(step.place), step.note)).collect(),
        own: Some((line.id, spot(line.source))),
    }
}

/// Phrases in the rules and messages of Clang, GCC and Infer, with only their letters. The first that occurs decides.
const PHRASES: [(Kind, &[&str]); 12] = [
    (Kind::DoubleFree, &["doublefree", "freereleasedmemory", "deletereleasedmemory"]),
    (Kind::UseAfterFree, &["useafter", "afteritisfreed", "innerpointer", "stalestackframe"]),
    (
        Kind::InvalidFree,
        &["nonheap", "invalidfree", "mismatcheddealloc", "mismatchingdealloc", "notmemoryallocated", "isoffsetby"],
    ),
    (Kind::ResourceLeak, &["resourceleak", "fileleak", "fdleak", "streamneverclosed"]),
    (Kind::MemoryLeak, &["memoryleak", "mallocleak", "newdeleteleaks", "leakofmemory"]),
    (Kind::UninitializedRead, &["uninitialized", "garbagevalue", "undefinedpointer"]),
    (
        Kind::NullDereference,
        &[
            "nulldereference",
            "nullptrdereference",
            "nullargument",
            "nullarg",
            "nonnullparam",
            "nullpointer",
            "pointerisnull",
        ],
    ),
    (Kind::DivisionByZero, &["dividezero", "dividebyzero", "divisionbyzero"]),
    (Kind::OutOfBounds, &["outofbound", "arraybound", "bufferoverrun", "taintedarrayindex"]),
    (Kind::PathTraversal, &["pathtraversal"]),
    (Kind::CommandInjection, &["commandinjection", "passedtoasystemcall", "shellinjection"]),
    (Kind::FormatString, &["formatstring"]),
];

/// A message may quote any name, so it counts only where the rule says nothing.
fn kind_of(rule: &str, message: &str) -> Option<Kind> {
    let by_phrase = |text: &str| {
        let letters: String = text.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
        PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|phrase| letters.contains(phrase))).map(|row| row.0)
    };
    Kind::ALL.into_iter().find(|kind| kind.name() == rule).or_else(|| by_phrase(rule)).or_else(|| by_phrase(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_each_tools_words() {
        for (rule, message, kind) in [
            ("unix.Malloc", "Attempt to free released memory", Some(Kind::DoubleFree)),
            ("unix.Malloc", "Potential leak of memory pointed to by 'p'", Some(Kind::MemoryLeak)),
            ("core.NullDereference", "Dereference of null pointer (from 'use_after')", Some(Kind::NullDereference)),
            ("-Wanalyzer-possible-null-argument", "", Some(Kind::NullDereference)),
            ("-Wanalyzer-fd-leak", "", Some(Kind::ResourceLeak)),
            ("USE_AFTER_DELETE_LATENT", "", Some(Kind::UseAfterFree)),
            ("BUFFER_OVERRUN_L2", "", Some(Kind::OutOfBounds)),
            ("deadcode.DeadStores", "Value stored to 'x' is never read", None),
        ] {
            assert_eq!(kind_of(rule, message), kind, "{rule}");
        }
    }

    #[test]
    fn reads_sarif_and_infer_alike() {
        let sarif = r#"{"runs": [{"results": [{"ruleId": "-Wanalyzer-double-free", "message": {"text": "twice"},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": "file:///my%20lib/a.c"}, "region": {"startLine": 7}}}]}]}]}"#;
        let infer = r#"[{"bug_type": "MEMORY_LEAK_C", "qualifier": "lost", "file": "a.c", "line": 3, "column": -1,
            "bug_trace": [{"level": 0, "filename": "a.c", "line_number": 2, "column_number": 5, "description": "allocated"}]}]"#;
        let [first, second] = &parse(&format!("{sarif}\n{infer}")).unwrap()[..] else { panic!("two warnings") };
        assert_eq!((first.kind, &*first.place.file, first.place.line), (Some(Kind::DoubleFree), "/my lib/a.c", 7));
        assert_eq!((second.kind, second.place.column, second.steps[0].0.line), (Some(Kind::MemoryLeak), 0, 2));
    }

    #[test]
    fn names_what_is_wrong() {
        for (text, cause) in
            [("{\"runs\": [", "EOF"), ("{}", "neither"), ("[{}]", "bug_type"), ("{\"runs\": 3}", "sequence")]
        {
            assert!(parse(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}

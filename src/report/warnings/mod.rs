//! Reads warnings for `habeas triage`: SARIF, Infer's `report.json`, and our own `candidates.jsonl`.

pub mod diagnostics;
mod infer;
mod sarif;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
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
    /// The size in bytes of the place's file when the tool read it, if the tool says.
    pub file_size: Option<u64>,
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
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    if !text.trim_start().starts_with(['{', '['])
        && let warnings @ [_, ..] = &diagnostics::warnings(text)[..]
    {
        return Ok(warnings.to_vec());
    }
    let formats = "SARIF, Infer's report.json, a candidates.jsonl or the messages of `gcc -fanalyzer`";
    parse(text).with_context(|| format!("{} is not {formats}", path.display()))
}

/// What tells an object's format. SARIF, which may be large, is read at the same time.
#[derive(Deserialize)]
struct Head {
    runs: Option<Vec<sarif::Run>>,
    format_version: Option<Value>,
}

/// Several documents may follow each other, as when `cat` joins the SARIF of many units.
fn parse(text: &str) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let before = &text[..text.len() - rest.len()];
        let located = |error: serde_json::Error| match before.trim() {
            "" => anyhow!(error),
            _ => anyhow!(error).context(format!("in the document that starts at line {}", before.lines().count() + 1)),
        };
        let length = if rest.starts_with('[') {
            let (document, length) = first_document(rest).map_err(located)?;
            warnings.extend(infer::warnings(document).map_err(located)?);
            length
        } else {
            let (head, length) = first_document(rest).map_err(located)?;
            match head {
                Head { runs: Some(runs), .. } => warnings.extend(runs.into_iter().flat_map(sarif::warnings)),
                Head { format_version: Some(version), .. } => {
                    ensure!(version == FORMAT_VERSION, "its format is version {version}, not {FORMAT_VERSION}");
                    warnings.push(candidate(serde_json::from_str(&rest[..length]).map_err(located)?));
                }
                _ => bail!("it has neither `runs` nor `format_version`, and is not a list"),
            }
            length
        };
        rest = rest[length..].trim_start();
    }
    Ok(warnings)
}

/// With its length. `text` is not blank.
fn first_document<T: DeserializeOwned>(text: &str) -> serde_json::Result<(T, usize)> {
    let mut documents = serde_json::Deserializer::from_str(text).into_iter();
    let document = documents.next().unwrap_or_else(|| serde_json::from_str(text))?;
    Ok((document, documents.byte_offset()))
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
        file_size: None,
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
            "pointermightbenull",
        ],
    ),
    (Kind::DivisionByZero, &["dividezero", "dividebyzero", "divisionbyzero"]),
    (Kind::OutOfBounds, &["outofbound", "arraybound", "bufferoverrun", "taintedarrayindex", "allocatedwithsizezero"]),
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
    // Clang's checker of null pointers also reports those that were never set.
    if message.starts_with("Dereference of undefined") || message.contains("in an undefined pointer dereference") {
        return Some(Kind::UninitializedRead);
    }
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
            ("core.NullDereference", "Dereference of undefined pointer value", Some(Kind::UninitializedRead)),
            ("unix.Stream", "Stream pointer might be NULL", Some(Kind::NullDereference)),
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

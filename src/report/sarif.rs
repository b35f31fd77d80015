//! `findings.sarif`: SARIF 2.1.0, within what GitHub's code scanning accepts.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Location, Record, Report, TraceStep, Waiver};
use crate::finding::{Kind, Verdict};

/// Code scanning would show refuted and ignored findings as alerts, so they are left out. `explain` describes a kind,
/// with a first sentence that can stand alone.
pub fn render(report: &Report, explain: impl Fn(Kind) -> String) -> String {
    let is_shown =
        |record: &&Record| record.verdict != Verdict::Refuted && !matches!(record.waiver, Some(Waiver::Ignored(_)));
    let records: Vec<&Record> = report.findings.iter().filter(is_shown).collect();
    let kinds: BTreeSet<Kind> = records.iter().map(|record| record.kind).collect();
    let summary = &report.summary;
    let errors = summary.failure.iter().map(|text| json!({"level": "error", "message": message(text)}));
    let warnings = summary.problems.iter().map(|text| json!({"level": "warning", "message": message(text)}));
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "habeas",
                "semanticVersion": summary.habeas_version,
                "rules": kinds.into_iter().map(|kind| rule(kind, &explain(kind))).collect::<Value>(),
            }},
            "invocations": [{
                "executionSuccessful": summary.failure.is_none(),
                "toolExecutionNotifications": errors.chain(warnings).collect::<Value>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": records.into_iter().map(result).collect::<Value>(),
        }],
    });
    format!("{log:#}\n")
}

fn rule(kind: Kind, explanation: &str) -> Value {
    let paragraph = explanation.split("\n\n").next().unwrap_or_default().trim().replace('\n', " ");
    json!({
        "id": kind.name(),
        "shortDescription": {"text": paragraph.split_inclusive(". ").next().unwrap_or_default().trim()},
        "fullDescription": {"text": paragraph},
        "help": {"text": explanation},
        "properties": {"tags": ["security", format!("external/cwe/cwe-{}", kind.cwe())]},
    })
}

fn result(record: &Record) -> Value {
    let level = match record.verdict {
        Verdict::Confirmed => "error",
        Verdict::Conditional | Verdict::Candidate => "warning",
        Verdict::Undecided | Verdict::Refuted => "note",
    };
    let reason = if record.reason.is_empty() { String::new() } else { format!(" ({})", record.reason) };
    let step = |step: &TraceStep| {
        let mut location = location(&step.place, Some(step));
        location["message"] = message(&step.note);
        json!({"location": location})
    };
    let at_fault = record.trace.iter().find(|step| step.place == record.place);
    json!({
        "ruleId": record.kind.name(),
        "level": level,
        "message": message(&format!("{}: {}{reason}", record.verdict.name(), record.message)),
        "locations": [location(&record.place, at_fault)],
        "codeFlows": [{"threadFlows": [{"locations": record.trace.iter().map(step).collect::<Value>()}]}],
        // GitHub matches alerts between runs by this key alone.
        "partialFingerprints": {"primaryLocationLineHash": record.id},
        "properties": {"verdict": record.verdict, "cause": record.cause, "bundle": record.bundle},
    })
}

/// Lines and columns count from 1: a 0, which means unknown here, would fail the upload.
fn location(place: &Location, step: Option<&TraceStep>) -> Value {
    let column = step.and_then(|step| step.excerpt.as_ref()).map_or(place.column as usize, |text| text.offset + 1);
    json!({
        "physicalLocation": {
            "artifactLocation": {"uri": uri(&place.file)},
            "region": {"startLine": place.line.max(1), "startColumn": column.max(1)},
        },
        "logicalLocations": [{"fullyQualifiedName": place.function, "kind": "function"}],
    })
}

fn uri(path: &str) -> String {
    let spell = |byte: u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &path.bytes().map(spell).collect::<String>()
}

/// Viewers read `[text](target)` as a link, so the audited code's brackets must not be followed by a parenthesis.
fn message(text: &str) -> Value {
    json!({"text": super::printable_lines(text).replace("](", "] (")})
}

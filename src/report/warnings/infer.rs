//! Infer's `report.json`.

use serde::Deserialize;
use serde_json::Value;

use super::{Spot, Warning, kind_of};

#[derive(Deserialize)]
struct Issue {
    bug_type: String,
    qualifier: String,
    file: String,
    line: i64,
    #[serde(default)]
    column: i64,
    #[serde(default)]
    bug_trace: Vec<TraceItem>,
}

#[derive(Deserialize)]
struct TraceItem {
    filename: String,
    line_number: i64,
    column_number: i64,
    description: String,
}

pub(super) fn warnings(document: Value) -> serde_json::Result<impl Iterator<Item = Warning>> {
    // Infer writes -1 for "unknown".
    let spot = |file, line: i64, column: i64| Spot {
        file,
        line: line.try_into().unwrap_or(0),
        column: column.try_into().unwrap_or(0),
    };
    let step = move |item: TraceItem| (spot(item.filename, item.line_number, item.column_number), item.description);
    Ok(serde_json::from_value::<Vec<Issue>>(document)?.into_iter().map(move |issue| Warning {
        kind: kind_of(&issue.bug_type, &issue.qualifier),
        rule: issue.bug_type,
        message: issue.qualifier,
        place: spot(issue.file, issue.line, issue.column),
        steps: issue.bug_trace.into_iter().map(step).collect(),
        own: None,
        file_size: None,
    }))
}

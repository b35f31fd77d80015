//! `findings.csv` and `guesses.csv`.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;

use super::{Record, Waiver, printable};
use crate::finding::{FindingId, Verdict};

type Column = (&'static str, fn(&Record) -> String);

const COLUMNS: [Column; 18] = [
    ("id", |record| record.id.to_string()),
    ("project", |record| record.project.clone()),
    ("kind", |record| record.kind.name().to_owned()),
    ("cwe", |record| format!("CWE-{}", record.kind.cwe())),
    ("severity", |record| record.severity().to_owned()),
    ("verdict", |record| record.verdict.name().to_owned()),
    ("file", |record| record.place.file.clone()),
    ("line", |record| record.place.line.to_string()),
    ("function", |record| record.place.function.clone()),
    ("source_file", |record| record.source.file.clone()),
    ("source_line", |record| record.source.line.to_string()),
    ("entry", |record| record.entry.clone()),
    ("injected", |record| record.injected.join("; ")),
    ("message", |record| record.message.clone()),
    ("reason", |record| record.reason.clone()),
    ("bundle", |record| record.bundle.clone().unwrap_or_default()),
    ("cause", |record| record.cause.to_string()),
    ("waived", |record| match &record.waiver {
        None => String::new(),
        Some(Waiver::Baseline) => "baseline".to_owned(),
        Some(Waiver::Ignored(reason)) => format!("ignored: {reason}"),
    }),
];

pub fn render(records: &[Record]) -> Vec<u8> {
    let heading = COLUMNS.map(|(name, _)| name.to_owned());
    table([heading].into_iter().chain(records.iter().map(|record| COLUMNS.map(|(_, value)| value(record)))))
}

pub(super) fn table(rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.into_iter().map(|cell| inert(&cell))).expect("memory takes any row");
    }
    writer.into_inner().expect("memory takes any row")
}

/// The ids in a `findings.csv`, of one project or of all, but for those that were refuted.
pub fn standing_ids(path: &Path, project: Option<&str>) -> csv::Result<BTreeSet<FindingId>> {
    #[derive(Deserialize)]
    struct Row {
        id: FindingId,
        project: String,
        verdict: Verdict,
    }
    let rows = csv::Reader::from_path(path)?.into_deserialize().collect::<csv::Result<Vec<Row>>>()?;
    let stands = |row: &Row| row.verdict != Verdict::Refuted && project.is_none_or(|name| name == row.project);
    Ok(rows.into_iter().filter(stands).map(|row| row.id).collect())
}

/// A spreadsheet runs a cell that starts like a formula, unless a quote stands first.
fn inert(cell: &str) -> String {
    let quote = if cell.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{quote}{}", printable(cell))
}

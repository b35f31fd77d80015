//! Each format, on findings with hostile text.

use std::fs;
use std::path::Path;

use annotate_snippets::Renderer;
use serde_json::Value;

use super::*;
use crate::finding::{FindingId, Kind, Place, Verdict};

const HOSTILE: &str = "=1+1 \x1b[2J \u{202e} </script><b> [a](b)";

fn place(line: u32, column: u32) -> Place {
    Place { file: "a b.c".to_owned(), line, column, function: "f".to_owned() }
}

/// A finding at `line` of `source`, whose bad value starts on the first line.
fn record(source: &[u8], line: u32, column: u32) -> Record {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a b.c"), source).unwrap();
    let mut sources = Sources::new(&folder.path().canonicalize().unwrap());
    let (start, end) = (place(1, 1), place(line, column));
    let step =
        |place: &Place| TraceStep { place: place.into(), note: format!("{HOSTILE}."), excerpt: sources.excerpt(place) };
    let id = FindingId::new(&[&line.to_string()]);
    Record {
        id: id.clone(),
        project: "p".into(),
        kind: Kind::NullDereference,
        verdict: Verdict::Confirmed,
        place: (&end).into(),
        source: (&start).into(),
        message: HOSTILE.into(),
        reason: HOSTILE.into(),
        entry: "main".into(),
        injected: Vec::new(),
        trace: [&start, &end].map(step).into(),
        model: Vec::new(),
        bundle: Some(format!("bugs/{id}")),
        attachments: Vec::new(),
        cause: id,
        waiver: None,
    }
}

fn on_terminal(records: &[Record]) -> String {
    terminal::findings(records, Path::new("my out"), &Renderer::plain())
}

#[test]
fn the_terminal_gets_source_lines_a_command_and_no_control_character() {
    let record = record(b"p = 0; /* \x1b]0;title\x07 */\n/* caf\xe9 */ *pointer = 1;\n", 2, 13);
    let text = on_terminal(std::slice::from_ref(&record));
    assert!(text.contains("*pointer = 1;") && text.contains("^^^^^^^ 2. "), "{text}");
    assert!(text.contains(&format!("reproduce: 'my out/bugs/{}/run.sh'", record.id)), "{text}");
    assert!(!text.contains(['\x1b', '\x07', '\u{202e}']));
}

#[test]
fn a_place_that_is_not_in_its_file_is_still_shown() {
    for (line, column) in [(0, 0), (99, 1), (1, 999)] {
        assert!(on_terminal(&[record(b"x\n", line, column)]).contains("2. =1+1"));
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    for source in [&b"\xef\xbb\xbfp = 0;\r\n*p;\r\n"[..], b"p = 0;\r*p;"] {
        assert_eq!(on_terminal(&[record(source, 2, 1)]), on_terminal(&[record(b"p = 0;\n*p;\n", 2, 1)]));
    }
}

#[test]
fn outside_the_project_only_code_is_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap().join("project");
    fs::create_dir(&root).unwrap();
    fs::write(folder.path().join("secret"), "key").unwrap();
    fs::write(folder.path().join("shared.c"), "int x;").unwrap();
    assert_eq!(Sources::new(&root).lines_of("../shared.c"), [b"int x;"]);
    std::os::unix::fs::symlink("../secret", root.join("link.c")).unwrap();
    assert!(Sources::new(&root).lines_of("../secret").is_empty() && Sources::new(&root).lines_of("link.c").is_empty());
}

#[test]
fn uses_of_one_bad_value_are_one_bug() {
    let source = b"p = 0;\n*p;\n*p;\n";
    let mut records = [Record { verdict: Verdict::Undecided, ..record(source, 2, 1) }, record(source, 3, 1)];
    arrange(&mut records);
    assert_eq!((records[0].place.line, &records[1].cause), (3, &records[0].id));
    let text = on_terminal(&records);
    assert!(text.contains("same cause: a b.c:2") && !text.contains("undecided"), "{text}");
}

#[test]
fn a_table_holds_no_formula() {
    let table = csv::render(&[record(b"x\n", 1, 1)]);
    let row = ::csv::Reader::from_reader(&table[..]).into_records().next().unwrap().unwrap();
    assert!(row.iter().any(|cell| cell.starts_with("'=1+1")));
    assert!(row.iter().all(|cell| !cell.starts_with('=') && !cell.contains('\x1b')));
}

#[test]
fn audited_text_cannot_end_the_page_s_script() {
    let page = html::render(&[], &[record(b"</script><!-- /*SCRIPT*/\n", 1, 1)]);
    assert_eq!((page.matches("</script>").count(), page.matches("<!--").count()), (2, 0));
    assert_eq!(page.matches("use strict").count(), 1);
}

#[test]
fn sarif_keeps_to_what_code_scanning_accepts() {
    let findings = vec![
        record(b"x\n", 0, 0),
        Record { verdict: Verdict::Refuted, ..record(b"x\n", 1, 1) },
        Record { waiver: Some(Waiver::Ignored("known".into())), ..record(b"x\n", 1, 1) },
    ];
    let report = Report { summary: Summary::counting("p", &findings), findings, guesses: Vec::new() };
    let log: Value = serde_json::from_str(&sarif::render(&report, |_| "Short. Longer.\n\nHelp.".into())).unwrap();
    let [result] = &log["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{log:#}") };
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "a%20b.c");
    assert_eq!(location["region"], serde_json::json!({"startLine": 1, "startColumn": 1}));
    assert_eq!(result["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap().len(), 2);
    assert!(result["level"] == "error" && result["message"]["text"].as_str().unwrap().starts_with("confirmed: "));
    let rule = &log["runs"][0]["tool"]["driver"]["rules"][0];
    assert!(rule["shortDescription"]["text"] == "Short." && rule["fullDescription"]["text"] == "Short. Longer.");
}

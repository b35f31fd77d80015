//! Findings and totals for a person at a terminal.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::{Location, Record, Summary, TraceStep, printable, printable_lines};
use crate::finding::Verdict;

/// More than this would scroll the worst out of sight. The files hold the rest.
const MOST_IN_FULL: usize = 25;
const MOST_LINES: usize = 10;

/// One finding in full for each root cause, then undecided ones a line each. `out` is as the user named it.
pub fn findings(records: &[Record], out: &Path, renderer: &Renderer) -> String {
    let open = records.iter().filter(|r| r.cause == r.id && r.waiver.is_none() && r.verdict != Verdict::Refuted);
    let (undecided, firm): (Vec<&Record>, Vec<&Record>) = open.partition(|r| r.verdict == Verdict::Undecided);
    let in_full = |record: &&Record| renderer.render(&[group(record, records, out)]) + "\n\n";
    let in_brief = |Record { kind, place, reason, .. }: &Record| {
        printable(&format!("undecided[{}] {}:{}: {reason}", kind.name(), place.file, place.line)) + "\n"
    };
    let mut text: String = firm.iter().take(MOST_IN_FULL).map(in_full).collect();
    text.extend(undecided.iter().take(MOST_LINES).map(|record| in_brief(record)));
    let hidden = firm.len().saturating_sub(MOST_IN_FULL) + undecided.len().saturating_sub(MOST_LINES);
    if hidden > 0 {
        text += &format!("... and {hidden} more in findings.csv\n");
    }
    text
}

/// What was left out, and then the counts.
pub fn totals(summary: &Summary, records: &[Record]) -> String {
    let first_line = |problem: &String| format!("warning: {}\n", printable(problem.lines().next().unwrap_or_default()));
    let mut text: String = summary.problems.iter().take(MOST_LINES).map(first_line).collect();
    if summary.problems.len() > MOST_LINES {
        text += &format!("warning: {} more problems are in summary.json\n", summary.problems.len() - MOST_LINES);
    }
    if summary.functions.total > 0 {
        text += &counts(summary, records);
    }
    if let Some(failure) = &summary.failure {
        text += &format!("error: {}: {}\n", printable(&summary.project), printable_lines(failure));
    }
    text
}

fn counts(summary: &Summary, records: &[Record]) -> String {
    let own = || records.iter().filter(|record| record.project == summary.project);
    let mut verdicts = BTreeMap::<Verdict, usize>::new();
    own().for_each(|record| *verdicts.entry(record.verdict).or_default() += 1);
    let mut parts: Vec<String> =
        verdicts.iter().map(|(verdict, count)| format!("{count} {}", verdict.name())).collect();
    if parts.is_empty() {
        parts.push("no findings".to_owned());
    }
    let waived = own().filter(|record| record.waiver.is_some()).count();
    parts.extend((waived > 0).then(|| format!("{waived} of them ignored or in the baseline")));
    let Summary { project, functions, units, stages, .. } = summary;
    format!(
        "{}: {}; analysed {} of {} functions, in {} of {} units, in {:.1} s\n",
        printable(project),
        parts.join(", "),
        functions.analysed,
        functions.total,
        units.analysed,
        units.total,
        stages.iter().map(|stage| stage.seconds).sum::<f64>(),
    )
}

fn group<'a>(record: &Record, all: &[Record], out: &Path) -> Group<'a> {
    let level = if record.verdict == Verdict::Confirmed { Level::ERROR } else { Level::WARNING };
    let title = level.with_name(record.verdict.name()).primary_title(printable(&record.message)).id(record.kind.name());
    let numbered: Vec<(usize, &TraceStep)> = (1..).zip(&record.trace).collect();
    // Steps share a snippet for as long as they go down one function.
    let goes_on = |(_, a): &(usize, &TraceStep), (_, b): &(usize, &TraceStep)| {
        let (here, next) = (&a.place, &b.place);
        let is_quoted = a.excerpt.is_some() && b.excerpt.is_some();
        is_quoted && here.file == next.file && here.function == next.function && here.line <= next.line
    };
    let snippets = numbered.chunk_by(goes_on).flat_map(|steps| quote(steps, record));

    let same_cause =
        all.iter().filter(|other| other.project == record.project && other.cause == record.id && other.id != record.id);
    let others: Vec<String> = same_cause.map(|other| format!("{}:{}", other.place.file, other.place.line)).collect();
    let command = record.bundle.as_ref().map(|bundle| {
        let script = Path::new(".").join(out).join(bundle).join("run.sh");
        let script = script.strip_prefix(".").unwrap_or(&script).to_string_lossy();
        shlex::try_quote(&script).map(String::from).unwrap_or_default()
    });
    let notes = [
        ("why", record.reason.clone()),
        ("entry", record.entry.clone()),
        ("made to fail", record.injected.join("; ")),
        ("same cause", others.join(", ")),
        ("reproduce", command.unwrap_or_default()),
    ];
    let notes = notes.into_iter().filter(|(_, text)| !text.is_empty());
    // The first place shown is the one that an editor jumps to, so it is the fault and not the trace's start.
    let Location { file, line, column, .. } = &record.place;
    let fault = Origin::path(printable(file)).line(*line as usize).char_column(*column as usize);
    let is_shown_first =
        numbered.chunk_by(goes_on).next().is_some_and(|steps| steps.iter().any(|(_, step)| step.place == record.place));
    Group::with_title(title)
        .elements((!is_shown_first).then_some(fault))
        .elements(snippets)
        .elements(notes.map(|(name, text)| Level::NOTE.with_name(name).message(printable(&text))))
}

fn quote<'a>(steps: &[(usize, &TraceStep)], record: &Record) -> Vec<Element<'a>> {
    let label = |number: usize, step: &TraceStep| {
        format!("{number}. {}", if step.note == record.message { "here".to_owned() } else { printable(&step.note) })
    };
    let (number, first) = steps[0];
    let excerpts = steps.iter().filter_map(|(_, step)| step.excerpt.as_ref());
    let lines: BTreeMap<u32, &String> = excerpts.flat_map(|text| (text.first_line..).zip(&text.lines)).collect();
    let (Some((&top, _)), Some((&bottom, _))) = (lines.first_key_value(), lines.last_key_value()) else {
        let origin = Origin::path(printable(&first.place.file)).line(first.place.line as usize);
        return vec![origin.into(), Level::NOTE.no_name().message(label(number, first)).into()];
    };

    // The lines between excerpts stay blank: the renderer folds them away.
    let (mut source, mut annotations) = (String::new(), Vec::new());
    for line_number in top..=bottom {
        let line = lines.get(&line_number).map_or("", |line| line.as_str());
        for &(number, step) in steps.iter().filter(|(_, step)| step.place.line == line_number) {
            let kind = if step.place == record.place { AnnotationKind::Primary } else { AnnotationKind::Context };
            let word = word_at(line, step.excerpt.as_ref().map_or(0, |excerpt| excerpt.offset));
            annotations.push(kind.span(source.len() + word.start..source.len() + word.end).label(label(number, step)));
        }
        source.extend([line, "\n"]);
    }
    let snippet = Snippet::source(source).line_start(top as usize).path(printable(&first.place.file));
    vec![snippet.annotations(annotations).into()]
}

/// The bytes of the first word, or single sign, from the character at `offset` on.
fn word_at(line: &str, offset: usize) -> Range<usize> {
    let Some((start, first)) = line.char_indices().skip(offset).find(|(_, c)| !c.is_whitespace()) else { return 0..0 };
    let length = line[start..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len() - start);
    start..start + length.max(first.len_utf8())
}

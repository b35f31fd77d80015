//! `bench.md`, `bench.csv` and `overlap.csv`. A cell that does not apply to its tool is empty.

use super::{Benchmark, Cost, Measured, Run, Score, Tool};
use crate::finding::Verdict;
use crate::report::{csv, printable};

/// The first row holds the headings.
type Table = Vec<Vec<String>>;

/// Its name in the CSV file, its heading, and its cell.
type Column = (&'static str, &'static str, fn(&Measured, &Run) -> Option<String>);

const SIZES: [Column; 2] = [
    ("units", "Units", |project, _| Some(project.units.to_string())),
    ("lines", "Lines", |project, _| Some(project.lines.to_string())),
];

const COSTS: [Column; 6] = [
    ("wall_seconds", "Wall s", |_, run| Some(format!("{:.2}", run.cost.wall_seconds))),
    ("cpu_seconds", "CPU s", |_, run| Some(format!("{:.2}", run.cost.cpu_seconds))),
    ("peak_megabytes", "Peak MB", |_, run| Some(format!("{:.0}", run.cost.peak_megabytes))),
    ("times_floor", "× floor", |project, run| {
        Some(format!("{:.1}", run.cost.wall_seconds / project.runs.get(&Tool::Floor)?.cost.wall_seconds))
    }),
    ("percent_analysed", "% analysed", |_, run| {
        run.score.as_ref().and_then(|score| percent(score.functions.analysed, score.functions.total))
    }),
    ("percent_before_z3", "% before Z3", |_, run| {
        run.score.as_ref().and_then(|score| percent(score.queries - score.queries_to_z3, score.queries))
    }),
];

const SCORES: [Column; 8] = [
    ("warnings", "Warnings", |_, run| Some(run.score.as_ref()?.warnings?.to_string())),
    ("reports", "Reports", |_, run| Some(run.score.as_ref()?.reports.to_string())),
    ("confirmed", "Confirmed", |_, run| count(run, Verdict::Confirmed)),
    ("conditional", "Conditional", |_, run| count(run, Verdict::Conditional)),
    ("undecided", "Undecided", |_, run| count(run, Verdict::Undecided)),
    ("refuted", "Refuted", |_, run| count(run, Verdict::Refuted)),
    ("labelled_bugs_found", "Bugs found", |project, run| {
        (project.labelled_bugs > 0).then_some(run.score.as_ref()?.labelled_bugs_found.to_string())
    }),
    ("labelled_bugs", "of", |project, _| (project.labelled_bugs > 0).then(|| project.labelled_bugs.to_string())),
];

/// The first tool's cost is divided by the second's.
const RATIOS: [[Tool; 2]; 10] = {
    use Tool::*;
    [
        [Fused, Floor],
        [Audit, Floor],
        [Pinpoint, Fused],
        [OneCore, Fused],
        [Rerun, Fused],
        [Infer, Fused],
        [Clang, Fused],
        [Gcc, Fused],
        [Cppcheck, Fused],
        [Clang, Audit],
    ]
};

pub fn runs_csv(benchmark: &Benchmark) -> Vec<u8> {
    let columns = [&SIZES[..], &COSTS, &SCORES].concat();
    let names = ["project", "tool"].into_iter().chain(columns.iter().map(|column| column.0));
    csv::table(with_headings(names, runs(benchmark, &columns, |_| true)))
}

pub fn overlap_csv(benchmark: &Benchmark) -> Vec<u8> {
    csv::table(overlap(benchmark, "tool"))
}

/// Its columns are aligned, so it reads as well in a terminal.
pub fn markdown(benchmark: &Benchmark) -> String {
    let table = |columns: &[Column], is_shown| {
        let headings = ["Project", "Tool"].into_iter().chain(columns.iter().map(|column| column.1));
        with_headings(headings, runs(benchmark, columns, is_shown))
    };
    let sections = [
        ("Cost", table(&[&SIZES[..], &COSTS].concat(), |_| true)),
        ("Reports, and stage two's verdicts on them", table(&SCORES, |run| run.score.is_some())),
        ("Functions in which both tools report one kind", overlap(benchmark, "Tool")),
        ("Ratios", ratios(benchmark)),
    ];
    let filled = sections.iter().filter(|(_, table)| table.len() > 1);
    let tables = filled.map(|(title, table)| format!("## {title}\n\n{}\n", aligned(table)));
    let notes = notes(benchmark).into_iter().map(|note| format!("- {}\n", printable(&note).replace('<', "\\<")));
    tables.chain(["## Notes\n\n".to_owned()]).chain(notes).collect()
}

fn runs(benchmark: &Benchmark, columns: &[Column], is_shown: fn(&Run) -> bool) -> Table {
    let mut rows = Vec::new();
    for project in benchmark.rows() {
        for (tool, run) in project.runs.iter().filter(|(_, run)| is_shown(run)) {
            let cells = columns.iter().map(|(_, _, cell)| cell(&project, run).unwrap_or_default());
            rows.push([project.name.clone(), tool.name().to_owned()].into_iter().chain(cells).collect());
        }
    }
    rows
}

fn ratios(benchmark: &Benchmark) -> Table {
    let row = |tools: [Tool; 2]| {
        let ([above, below], projects) = benchmark.side_by_side(tools)?;
        let ratio = |part: fn(Cost) -> f64| format!("{:.3}", part(above.cost) / part(below.cost));
        Some(vec![
            tools.map(Tool::name).join(" / "),
            ratio(|cost| cost.wall_seconds),
            ratio(|cost| cost.cpu_seconds),
            ratio(|cost| cost.peak_megabytes),
            projects.to_string(),
        ])
    };
    with_headings(["Tools", "Wall", "CPU", "Peak", "Projects"], RATIOS.into_iter().filter_map(row).collect())
}

fn scores(benchmark: &Benchmark, tools: [Tool; 2]) -> Option<[Score; 2]> {
    let [one, other] = benchmark.side_by_side(tools)?.0;
    Some([one.score?, other.score?])
}

fn overlap(benchmark: &Benchmark, corner: &str) -> Table {
    let shared = |tools| scores(benchmark, tools).map(|[one, other]| one.sites.intersection(&other.sites).count());
    let tools: Vec<Tool> =
        Tool::ALL.into_iter().filter(|&tool| tool != Tool::OneCore && shared([tool; 2]).is_some()).collect();
    let row = |&tool: &Tool| {
        let cells = tools.iter().map(|&other| shared([tool, other]).map(|n| n.to_string()).unwrap_or_default());
        [tool.name().to_owned()].into_iter().chain(cells).collect()
    };
    with_headings([corner].into_iter().chain(tools.iter().map(|tool| tool.name())), tools.iter().map(row).collect())
}

fn notes(benchmark: &Benchmark) -> Vec<String> {
    let mut notes = vec![format!("The tools ran with --jobs {}.", benchmark.jobs)];
    notes.extend(benchmark.versions.iter().map(|(tool, version)| format!("{}: {version}", tool.name())));
    notes.extend(
        benchmark.not_installed.iter().map(|tool| format!("{} is not installed, and was not run.", tool.name())),
    );
    if benchmark.projects.iter().any(|project| project.runs.contains_key(&Tool::Pinpoint)) {
        notes.push("pinpoint is habeas's reimplementation of Pinpoint's strategy: the original is closed.".to_owned());
    }
    for tool in [Tool::Pinpoint, Tool::OneCore] {
        if let Some([fused, other]) = scores(benchmark, [Tool::Fused, tool]) {
            let (both, name) = (fused.ids.intersection(&other.ids).count(), tool.name());
            let [ours, theirs] = [fused, other].map(|score| score.ids.len() - both);
            notes.push(format!(
                "fused and {name} share {both} candidates and guesses; {ours} are only fused's, and {theirs} only {name}'s."
            ));
        }
    }
    notes.extend(benchmark.caveats.iter().cloned());
    notes.extend(benchmark.failures.iter().map(|failure| format!("FAILED: {failure}")));
    notes
}

fn with_headings<'a>(headings: impl IntoIterator<Item = &'a str>, rows: Table) -> Table {
    [headings.into_iter().map(String::from).collect()].into_iter().chain(rows).collect()
}

/// Columns of numbers stand to the right.
fn aligned(table: &Table) -> String {
    let pad = |column: usize| -> Vec<String> {
        let cells = || table.iter().map(|row| &row[column]);
        let width = cells().map(|cell| cell.chars().count()).fold(3, usize::max);
        let is_number = cells().skip(1).all(|cell| cell.is_empty() || cell.parse::<f64>().is_ok());
        let pad = |cell| if is_number { format!("{cell:>width$}") } else { format!("{cell:width$}") };
        let mut padded: Vec<String> = cells().map(pad).collect();
        padded.insert(1, format!("{:->width$}", if is_number { ":" } else { "" }));
        padded
    };
    let columns: Vec<_> = (0..table[0].len()).map(pad).collect();
    let line =
        |row: usize| format!("| {} |\n", columns.iter().map(|cells| &*cells[row]).collect::<Vec<_>>().join(" | "));
    (0..=table.len()).map(line).collect()
}

/// Rounded down, so that 100 means all.
fn percent(part: usize, whole: usize) -> Option<String> {
    Some(format!("{:.1}", (1000 * part).checked_div(whole)? as f64 / 10.0))
}

fn count(run: &Run, verdict: Verdict) -> Option<String> {
    let verdicts = &run.score.as_ref()?.verdicts;
    (!verdicts.contains_key(&Verdict::Candidate)).then(|| verdicts.get(&verdict).unwrap_or(&0).to_string())
}

//! `bench.svg`: a bar for each tool's time, memory and reports. Each project has linear scales of its own.

use super::{Benchmark, Measured, Run, Tool};
use crate::finding::Verdict;

const ROW: usize = 17;
const MARGIN: usize = 12;
const NAMES: usize = 90;
const PANEL: usize = 250;
const LONGEST_BAR: f64 = 195.0;

const OURS: &str = "#1f5fbf";
const THEIRS: &str = "#9a968d";
const VERDICTS: [(Verdict, &str); 5] = [
    (Verdict::Confirmed, "#b9281c"),
    (Verdict::Conditional, "#e8ac4a"),
    (Verdict::Candidate, "#b79cf7"),
    (Verdict::Undecided, "#93a5ba"),
    (Verdict::Refuted, "#2b7449"),
];

/// The length and the colour of each part of a bar.
type Bar = Vec<(f64, &'static str)>;

/// Its title, the decimals of its figures, and a run's bar.
type Panel = (&'static str, usize, fn(Tool, &Run) -> Bar);

const PANELS: [Panel; 3] = [
    ("Wall seconds", 2, |tool, run| vec![(run.cost.wall_seconds, colour(tool))]),
    ("Peak megabytes", 0, |tool, run| vec![(run.cost.peak_megabytes, colour(tool))]),
    ("Reports", 0, |_, run| {
        let Some(score) = &run.score else { return Vec::new() };
        VERDICTS.map(|(verdict, colour)| (*score.verdicts.get(&verdict).unwrap_or(&0) as f64, colour)).into()
    }),
];

/// Projects and tools have plain names, so no text needs escaping.
pub fn render(benchmark: &Benchmark) -> String {
    let (mut shapes, mut y) = (String::new(), MARGIN);
    for (index, (title, ..)) in PANELS.iter().enumerate() {
        shapes += &heading(left_of(index), y, title);
    }
    for project in benchmark.rows() {
        y += ROW;
        shapes += &draw_project(&project, y);
        y += ROW * project.runs.len() + ROW / 2;
    }
    y += ROW;
    for (index, (verdict, colour)) in VERDICTS.iter().enumerate() {
        let x = (left_of(0) + 110 * index) as f64;
        shapes += &(rectangle(x, y, 12.0, colour) + &text(x + 17.0, y, verdict.name()));
    }
    let (width, height) = (left_of(PANELS.len()), y + ROW + MARGIN);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {width} {height}' \
         font-family='sans-serif' font-size='12'>\n<title>Time, memory and reports, by project and tool</title>\n\
         <rect width='100%' height='100%' fill='white'/>\n{shapes}</svg>\n"
    )
}

fn draw_project(project: &Measured, top: usize) -> String {
    let rows = || (1..).map(|row| top + row * ROW);
    let mut shapes = heading(MARGIN, top, &format!("{}: {} lines", project.name, project.lines));
    shapes.extend(rows().zip(project.runs.keys()).map(|(y, tool)| text(2.0 * MARGIN as f64, y, tool.name())));
    for (index, &(_, decimals, bar_of)) in PANELS.iter().enumerate() {
        let bars: Vec<Bar> = project.runs.iter().map(|(&tool, run)| bar_of(tool, run)).collect();
        let length = |bar: &Bar| bar.iter().map(|part| part.0).sum::<f64>();
        let longest = bars.iter().map(length).fold(0.0, f64::max);
        for (y, bar) in rows().zip(&bars).filter(|(_, bar)| !bar.is_empty()) {
            let mut x = left_of(index) as f64;
            for &(part, colour) in bar.iter().filter(|part| part.0 > 0.0) {
                let width = LONGEST_BAR * part / longest;
                shapes += &rectangle(x, y, width, colour);
                x += width;
            }
            shapes += &text(x + 4.0, y, &format!("{:.decimals$}", length(bar)));
        }
    }
    shapes
}

fn left_of(panel: usize) -> usize {
    MARGIN + NAMES + panel * PANEL
}

fn colour(tool: Tool) -> &'static str {
    if tool.is_peer() || tool == Tool::Floor { THEIRS } else { OURS }
}

fn rectangle(x: f64, y: usize, width: f64, colour: &str) -> String {
    format!("<rect x='{x:.1}' y='{y}' width='{width:.1}' height='12' fill='{colour}'/>\n")
}

fn text(x: f64, y: usize, words: &str) -> String {
    format!("<text x='{x:.1}' y='{y}' dy='10'>{words}</text>\n")
}

fn heading(x: usize, y: usize, words: &str) -> String {
    text(x as f64, y, &format!("<tspan font-weight='bold'>{words}</tspan>"))
}

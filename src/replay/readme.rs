//! Writes a bundle's `README.md`: a report that can go to the project's maintainers as it is.

use super::Bundle;
use super::script::{command_line, quote};
use crate::finding::{Finding, Place, Verdict};

/// A long report's first lines say what happened; the rest is in `sanitizer.log`.
const REPORT_LINES: usize = 40;

pub(super) fn render(bundle: &Bundle, finding: &Finding, report: &str) -> String {
    let candidate = &finding.candidate;
    let (kind, place) = (candidate.kind, &candidate.place);
    let mut parts = vec![
        format!("# {} in {} ({})", kind.name(), code(&place.function), at(place)),
        format!("CWE-{}: {}.", kind.cwe(), prose(candidate.message.trim_end_matches('.'))),
    ];
    if finding.verdict == Verdict::Conditional {
        parts.push(format!("**This may not be a bug:** {}.", prose(&finding.reason)));
    }
    if !candidate.trace.is_empty() {
        let step = |(number, step): (usize, &crate::finding::Step)| {
            format!("{}. {}: {}", number + 1, at(&step.place), prose(&step.note))
        };
        parts.push("## How it happens".into());
        parts.push(candidate.trace.iter().enumerate().map(step).collect::<Vec<_>>().join("\n"));
    }
    parts.push("## To reproduce".into());
    parts.extend(steps(bundle, finding));
    parts.push(
        "`./run.sh [SOURCE]` does all this: it builds the sources with Clang, runs the program under bubblewrap, prints \
         the report, and exits 1 for as long as the fault happens."
            .into(),
    );
    parts.push("## Report".into());
    parts.push(block(essentials(report).into_iter().take(REPORT_LINES)));
    parts.push(format!("Found by habeas as `{}`. The whole report is in `sanitizer.log`.", candidate.id));
    parts.join("\n\n") + "\n"
}

fn steps(bundle: &Bundle, finding: &Finding) -> Vec<String> {
    let Bundle { recipe, scenario, .. } = bundle;
    let sanitizer = code(recipe.sanitizer.flag());
    let mut parts = match recipe.driver() {
        Some((name, text)) => {
            vec![format!("Build this client, `{name}`, and the library with {sanitizer}:"), block(text.lines())]
        }
        None => vec![format!("Build the program that starts at {} with {sanitizer}.", prose(&finding.entry))],
    };
    let variables = scenario.environment.iter().map(|(name, value)| quote(&[name.as_bytes(), b"=", value].concat()));
    let env = (!scenario.environment.is_empty()).then(|| "env".to_owned());
    let stdin = (!scenario.stdin.is_empty()).then(|| "< stdin".to_owned());
    let line: Vec<_> =
        env.into_iter().chain(variables).chain([command_line(&scenario.arguments)]).chain(stdin).collect();
    parts.push(if scenario.files.is_empty() { "Run it:" } else { "Run it in a copy of `files/`:" }.into());
    parts.push(block([line.join(" ").as_str()].into_iter()));

    let mut items: Vec<String> =
        scenario.inputs().map(|(name, bytes)| format!("- {} holds {}.", code(&name), shown(bytes))).collect();
    let failure = |call: &String| format!("- `runtime/hooks.c` makes this call fail, as it may: {}.", prose(call));
    items.extend(finding.injected.iter().map(failure));
    parts.extend((!items.is_empty()).then(|| items.join("\n")));
    parts
}

/// The report without registers, shadow memory, rulers and the frames of libraries and of the start-up code.
fn essentials(report: &str) -> Vec<&str> {
    let is_noise = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        match words[..] {
            [number, name] if number.starts_with('#') => {
                name.starts_with('(') || ["_start", "__wrap_main"].contains(&name)
            }
            [_, "=", value, ..] => value.starts_with("0x"),
            _ => ["=====", "Register values:", "can not provide additional", "==ABORTING"]
                .iter()
                .any(|it| line.contains(it)),
        }
    };
    let lines = report.lines().take_while(|line| !line.starts_with("Shadow bytes")).filter(|line| !is_noise(line));
    let mut lines: Vec<_> = lines.skip_while(|line| line.is_empty()).collect();
    lines.dedup_by(|next, last| next.is_empty() && last.is_empty());
    lines
}

fn shown(bytes: &[u8]) -> String {
    match bytes.len() {
        0 => "nothing".into(),
        1..=48 => code(&bytes.escape_ascii().to_string().replace("\\\"", "\"").replace('`', "\\x60")),
        size => format!("{size} bytes"),
    }
}

fn at(place: &Place) -> String {
    code(&format!("{}:{}", place.file, place.line))
}

fn code(text: &str) -> String {
    format!("`{}`", text.replace(|letter: char| letter == '`' || letter.is_control(), "?"))
}

/// Indented, because no text can close such a block.
fn block<'t>(lines: impl Iterator<Item = &'t str>) -> String {
    lines.map(|line| format!("    {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// Keeps `code spans`, and disarms all other markup.
fn prose(text: &str) -> String {
    let pieces: Vec<&str> = text.split('`').collect();
    let mut shown = String::new();
    for (number, piece) in pieces.iter().enumerate() {
        if number % 2 == 1 && number + 1 < pieces.len() && !piece.is_empty() {
            shown += &format!("{}{}", if shown.ends_with('`') { " " } else { "" }, code(piece));
            continue;
        }
        for letter in piece.chars() {
            shown.extend("\\<>[]*_&#|".contains(letter).then_some('\\'));
            shown.push(if letter.is_control() { ' ' } else { letter });
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_projects_text_stays_text() {
        assert_eq!(prose("`a<b>` is <img src=x>\n[y](z) `open"), "`a<b>` is \\<img src=x\\> \\[y\\](z) open");
    }
}

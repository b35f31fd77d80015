//! What a report quotes from a bundle.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::replay::Bundle;

/// The start of an input, a driver or a log, with other bytes than text written as `\xNN`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub text: String,
}

/// What went into the bundle's run, and then what came of it.
pub(super) fn attachments(folder: &Path) -> Vec<Attachment> {
    let Ok(Bundle { scenario, recipe, .. }) = Bundle::read(folder) else { return Vec::new() };
    let quoted = |bytes: &[u8]| format!("\"{}\" ", bytes.escape_ascii());
    let arguments: String = scenario.arguments.iter().map(|argument| quoted(argument)).collect();
    let variables: String =
        scenario.environment.iter().map(|(name, value)| format!("{name}={}", quoted(value))).collect();
    let own_files = recipe.compilations.iter().flat_map(|compilation| &compilation.files);
    let drivers = own_files.filter(|(name, _)| name.starts_with("driver"));
    let log = fs::read(folder.join("sanitizer.log")).unwrap_or_default();

    let mut parts: Vec<(&str, &[u8])> = drivers.map(|(name, text)| (name.as_str(), text.as_bytes())).collect();
    parts.extend([
        ("Arguments", arguments.as_bytes()),
        ("Environment", variables.as_bytes()),
        ("Standard input", &scenario.stdin),
    ]);
    parts.extend(scenario.files.iter().map(|(name, contents)| (name.as_str(), &contents[..])));
    parts.push(("The sanitizer's report", log.trim_ascii()));
    parts.retain(|(_, bytes)| !bytes.is_empty());
    parts.into_iter().map(|(name, bytes)| Attachment { name: name.to_owned(), text: as_text(bytes) }).collect()
}

fn as_text(bytes: &[u8]) -> String {
    const LONGEST: usize = 4096;
    let spell = |&byte: &u8| match byte {
        b'\n' | b'\t' | b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    let rest = (bytes.len() > LONGEST).then(|| format!("\n... and {} more bytes", bytes.len() - LONGEST));
    bytes.iter().take(LONGEST).map(spell).chain(rest).collect()
}

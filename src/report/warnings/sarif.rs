//! SARIF 2.1.0, as Clang and GCC write it. Most of a log is not needed, and is skipped as it is read.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::Deserialize;

use super::{Spot, Warning, kind_of};

#[derive(Deserialize)]
pub(super) struct Run {
    results: Option<Vec<Outcome>>,
    #[serde(default)]
    artifacts: Vec<Artifact>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Artifact {
    location: ArtifactLocation,
    length: Option<i64>,
    contents: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome {
    rule_id: String,
    message: Text,
    locations: Vec<Location>,
    code_flows: Vec<CodeFlow>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CodeFlow {
    thread_flows: Vec<ThreadFlow>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ThreadFlow {
    locations: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Step {
    location: Location,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Location {
    physical_location: PhysicalLocation,
    message: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: ArtifactLocation,
    region: Region,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ArtifactLocation {
    uri: String,
    index: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Region {
    start_line: u32,
    start_column: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Text {
    text: String,
}

pub(super) fn warnings(Run { results, artifacts }: Run) -> impl Iterator<Item = Warning> {
    results.into_iter().flatten().map(move |Outcome { rule_id: rule, message, locations, code_flows }| {
        let place = locations.into_iter().next().unwrap_or_default().physical_location;
        let flow = code_flows.into_iter().flat_map(|flow| flow.thread_flows).next().unwrap_or_default();
        let step = |Step { location }| (spot(&location.physical_location, &artifacts), location.message.text);
        let artifact = artifacts.iter().find(|it| it.location.uri == uri(&place.artifact_location, &artifacts));
        let size = |artifact: &Artifact| match &artifact.contents {
            Some(Text { text }) if !text.is_empty() => Some(text.len() as u64),
            _ => artifact.length?.try_into().ok(),
        };
        Warning {
            kind: kind_of(&rule, &message.text),
            rule,
            message: message.text,
            place: spot(&place, &artifacts),
            steps: flow.locations.into_iter().map(step).collect(),
            own: None,
            file_size: artifact.and_then(size),
        }
    })
}

/// A location may give only its position among the artifacts.
fn uri<'a>(location: &'a ArtifactLocation, artifacts: &'a [Artifact]) -> &'a str {
    let listed = location.index.and_then(|index| artifacts.get(usize::try_from(index).ok()?));
    listed.filter(|_| location.uri.is_empty()).map_or(&location.uri, |artifact| &artifact.location.uri)
}

fn spot(PhysicalLocation { artifact_location, region }: &PhysicalLocation, artifacts: &[Artifact]) -> Spot {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new("%([0-9a-fA-F]{2})").expect("a valid pattern"));
    let path = uri(artifact_location, artifacts).trim_start_matches("file://");
    let byte = |escape: &Captures| [u8::from_str_radix(&String::from_utf8_lossy(&escape[1]), 16).expect("two digits")];
    let file = String::from_utf8_lossy(&ESCAPE.replace_all(path.as_bytes(), byte)).into_owned();
    Spot { file, line: region.start_line, column: region.start_column }
}

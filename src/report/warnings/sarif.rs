//! SARIF 2.1.0, as Clang and GCC write it.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;

use super::{Spot, Warning, kind_of};

#[derive(Deserialize)]
struct Log {
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    results: Option<Vec<Value>>,
}

pub(super) fn warnings(document: Value) -> serde_json::Result<impl Iterator<Item = Warning>> {
    let results = serde_json::from_value::<Log>(document)?.runs.into_iter().flat_map(|run| run.results).flatten();
    Ok(results.map(|result| {
        let (rule, message) = (text(&result["ruleId"]), text(&result["message"]["text"]));
        let steps = result["codeFlows"][0]["threadFlows"][0]["locations"].as_array().into_iter().flatten();
        let step = |step: &Value| (spot(&step["location"]), text(&step["location"]["message"]["text"]));
        let (kind, place) = (kind_of(&rule, &message), spot(&result["locations"][0]));
        Warning { rule, kind, message, place, steps: steps.map(step).collect(), own: None }
    }))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn spot(location: &Value) -> Spot {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new("%([0-9a-fA-F]{2})").expect("a valid pattern"));
    let location = &location["physicalLocation"];
    let uri = text(&location["artifactLocation"]["uri"]);
    let byte = |escape: &Captures| [u8::from_str_radix(&String::from_utf8_lossy(&escape[1]), 16).expect("two digits")];
    let file =
        String::from_utf8_lossy(&ESCAPE.replace_all(uri.trim_start_matches("file://").as_bytes(), byte)).into_owned();
    let number = |name| location["region"][name].as_u64().and_then(|number| number.try_into().ok()).unwrap_or(0);
    Spot { file, line: number("startLine"), column: number("startColumn") }
}

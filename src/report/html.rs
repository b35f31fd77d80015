//! `report.html`: one page that needs no other file. Its script draws the findings from the data inside it.

use serde_json::json;

use super::{Record, Summary};

pub fn render(summaries: &[Summary], findings: &[Record]) -> String {
    // `<` can only occur inside a JSON string, so with it escaped no text can end the script element.
    let data = json!({"summaries": summaries, "findings": findings}).to_string().replace('<', "\\u003c");
    include_str!("html/page.html")
        .replacen("/*STYLE*/", include_str!("html/page.css"), 1)
        .replacen("/*SCRIPT*/", include_str!("html/page.js"), 1)
        .replacen("/*DATA*/", &data, 1)
}

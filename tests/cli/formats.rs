//! The reports, in the tools that read them. `scripts/test` installs those and runs these tests.

use habeas::report::{Report, html};

use crate::folder::{BUGGY, Folder};

#[test]
#[ignore = "needs python3-jsonschema, and the schema's path in SARIF_SCHEMA"]
fn sarif_is_valid_under_its_schema() {
    let folder = Folder::with(&[("a b.c", BUGGY), ("broken.c", "int int;")]);
    folder.run("habeas audit --static-only", 1);
    assert_eq!(folder.json("habeas-out/findings.sarif")["runs"][0]["results"][0]["ruleId"], "double-free");
    folder.run("/usr/bin/python3 -m jsonschema --instance habeas-out/findings.sarif \"$SARIF_SCHEMA\"", 0);
}

#[test]
#[ignore = "needs chromium"]
fn a_page_of_ten_thousand_findings_works_in_a_browser() {
    let folder = Folder::with(&[("a.c", &BUGGY.replace("free(text);", "free(text); /* </script><img src=x> */"))]);
    folder.run("habeas audit --static-only", 1);
    let report: Report = serde_json::from_value(folder.json("habeas-out/findings.json")).unwrap();
    let copy = |number: u32| {
        let mut record = report.findings[0].clone();
        record.id = habeas::finding::FindingId::new(&[&number.to_string()]);
        (record.cause, record.message) = (record.id.clone(), format!("<img src=x> number {number}."));
        record
    };
    let page = html::render(std::slice::from_ref(&report.summary), &(0..10_000).map(copy).collect::<Vec<_>>());
    folder.write("page.html", format!("{page}<script>{}</script>", include_str!("use_page.js")));

    // Chromium refuses its own sandbox to root.
    let browser = "chromium $([ \"$(id -u)\" = 0 ] && echo --no-sandbox) --headless --disable-gpu --no-first-run \
                   --disable-background-networking --disable-component-update --disable-sync --disable-quic \
                   --user-data-dir=profile --virtual-time-budget=5000 --dump-dom page.html";
    let seen = "drawn 100, then 200; focus search; 1 of 10,000 findings, with 1 root cause; source shown; images 0";
    for (number, scheme) in ["dark", "light"].iter().enumerate() {
        let command = format!("{browser} --blink-settings=preferredColorScheme={number}");
        folder.expect(&command, 0, &format!("{seen}; {scheme} with 0 faint texts; unticked 0"));
    }
}

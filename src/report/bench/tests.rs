//! The arithmetic of the tables.

use super::*;

fn project(name: &str, runs: &[(Tool, f64, &[&str])]) -> Measured {
    let site = |function: &&str| Site {
        project: name.to_owned(),
        file: "a.c".to_owned(),
        function: (*function).to_owned(),
        kind: Kind::DoubleFree,
    };
    let run = |&(tool, seconds, functions): &(Tool, f64, &[&str])| {
        let cost = Cost { wall_seconds: seconds, cpu_seconds: 2.0 * seconds, peak_megabytes: 100.0 * seconds };
        let score = Score { reports: functions.len(), sites: functions.iter().map(site).collect(), ..Score::default() };
        (tool, Run { cost, score: Some(score) })
    };
    Measured { name: name.to_owned(), units: 1, runs: runs.iter().map(run).collect(), ..Measured::default() }
}

#[test]
fn tools_are_summed_and_compared_only_on_projects_that_they_finished() {
    let projects = vec![
        project("a", &[(Tool::Fused, 1.0, &["f", "g"]), (Tool::Clang, 10.0, &["g", "h"]), (Tool::Gcc, 2.0, &["f"])]),
        project("b", &[(Tool::Fused, 3.0, &["h"]), (Tool::Clang, 30.0, &[])]),
    ];
    let benchmark = Benchmark { projects, ..Benchmark::default() };
    let text = tables::markdown(&benchmark).split(' ').collect::<String>();
    assert!(text.contains("|clang/fused|10.000|10.000|10.000|2|\n|gcc/fused|2.000|2.000|2.000|1|"), "{text}");
    assert!(text.contains("|(all)|fused|2|0|4.00|8.00|300|") && !text.contains("(all)|gcc"), "{text}");
    let overlap = String::from_utf8(tables::overlap_csv(&benchmark)).unwrap();
    assert_eq!(overlap, "tool,fused,clang,gcc\nfused,3,1,1\nclang,1,2,0\ngcc,1,0,1\n");
}

#[test]
fn each_tool_has_its_own_name() {
    for tool in Tool::ALL {
        assert_eq!((tool.name().parse(), serde_json::json!(tool)), (Ok(tool), tool.name().into()));
    }
}

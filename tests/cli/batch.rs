//! Many projects at once.

use std::time::Duration;
use std::{fs, thread};

use crate::folder::{BUGGY, CLEAN, Folder};

const FINDINGS: &str = "habeas-out/findings.csv";

pub(crate) fn project(name: &str, keys: &str) -> String {
    format!("[[project]]\nname = '{name}'\n{keys}\n")
}

/// Projects `a`, `b` and `c`, each with one bug.
pub(crate) fn three_projects() -> Folder {
    let settings = ["a", "b", "c"].map(|name| project(name, &format!("path = '{name}'"))).concat();
    Folder::with(&[("a/a.c", BUGGY), ("b/b.c", BUGGY), ("c/c.c", BUGGY), ("pipeline.toml", &settings)])
}

#[test]
fn the_samples_bugs_are_confirmed() {
    let folder = Folder::with(&[]);
    folder.run(&format!("habeas batch '{}/pipeline.toml'", env!("CARGO_MANIFEST_DIR")), 1);
    let mut bugs = folder.rows(FINDINGS, &["verdict", "project", "kind"]);
    bugs.retain(|row| !row.starts_with("refuted"));
    bugs.sort();
    bugs.dedup();
    let planted = ["inifile null-dereference", "planner division-by-zero", "tally use-after-free"];
    assert_eq!(bugs, planted.map(|bug| format!("confirmed {bug}")));
    assert!(folder.path("habeas-out").join(&folder.rows(FINDINGS, &["bundle"])[0]).join("run.sh").is_file());
}

#[test]
fn projects_come_from_git_and_from_archives() {
    let folder = Folder::with(&[("p/a.c", BUGGY)]);
    let commit = "git -c user.name=t -c user.email=t@example.org commit -qam";
    let digest = folder.run("tar czf p.tgz p && sha256sum p.tgz | cut -c-64", 0);
    folder.run(&format!("cd p && git init -q && git add . && {commit} 1 && git tag v1 && echo > a.c && {commit} 2"), 0);
    let archive = project("archive", &format!("archive = 'p.tgz'\nsha256 = '{}'", digest.trim()));
    folder.write("pipeline.toml", project("git", "git = 'p'\nrev = 'v1'") + &archive);
    folder.run("habeas batch --static-only", 1);
    assert_eq!(folder.rows(FINDINGS, &["project", "file", "line"]), ["archive a.c 6", "git a.c 6"]);
}

#[test]
fn one_project_s_failure_costs_the_others_nothing() {
    let folder = Folder::with(&[("p/a.c", BUGGY), ("victim.c", CLEAN)]);
    let digest =
        folder.run("tar cPf escape.tar \"$PWD/victim.c\" p/../victim.c && sha256sum escape.tar | cut -c-64", 0);
    folder.write("victim.c", "unchanged");
    let settings = [
        project("hangs", "path = 'p'\nbuild = 'sleep 600'\ntimeout = 1"),
        project("fails", "path = 'p'\nbuild = 'no-such-tool'"),
        project("absent", "path = 'absent'"),
        project("altered", &format!("archive = 'escape.tar'\nsha256 = '{}'", "0".repeat(64))),
        project("escapes", &format!("archive = 'escape.tar'\nsha256 = '{}'", digest.trim())),
        project("good", "path = 'p'\nbuild = 'cc a.c'"),
    ];
    folder.write("pipeline.toml", settings.concat());
    folder.run("habeas batch --static-only", 2);
    assert_eq!(folder.rows(FINDINGS, &["project"]), ["good"]);
    let summary = folder.json("habeas-out/summary.json");
    for (index, cause) in
        ["`timeout` of 1 s", "no-such-tool", "cannot read", "SHA-256", "cannot unpack"].iter().enumerate()
    {
        let failure = summary["projects"][index]["failure"].as_str().unwrap();
        assert!(failure.contains(cause), "{failure}");
    }
    assert_eq!(folder.read("victim.c"), "unchanged");
}

#[test]
fn a_killed_project_leaves_its_logs_and_no_process() {
    let settings = project("hangs", "path = 'p'\nbuild = 'echo still $0; exec flock held sleep 600'");
    let folder = Folder::with(&[("p/a.c", BUGGY), ("pipeline.toml", &settings)]);
    let mut batch = folder.command("exec habeas batch").spawn().unwrap();
    let has_started = "cd habeas-out/hangs/.habeas && grep -qx 'still sh' build.log && [ -e source/held ]";
    while !folder.command(has_started).output().unwrap().status.success() {
        assert!(batch.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(50));
    }
    batch.kill().unwrap();
    batch.wait().unwrap();
    assert!(folder.read("habeas-out/.habeas/logs/hangs.log").ends_with("capture\n"));
    folder.run("flock --wait 300 habeas-out/hangs/.habeas/source/held true", 0);
}

#[test]
fn a_rerun_audits_only_what_has_changed() {
    let folder = three_projects();
    let written =
        |name: &str| fs::metadata(folder.path(&format!("habeas-out/{name}/summary.json"))).unwrap().modified().unwrap();
    folder.run("habeas batch --static-only", 1);
    let before = written("a");
    folder.write("b/b.c", CLEAN);
    folder.run("habeas batch --static-only", 1);
    assert_eq!((written("a"), folder.rows(FINDINGS, &["project"])), (before, vec!["a".into(), "c".into()]));
}

#[test]
fn shards_a_killed_batch_and_two_at_once_all_give_the_same_findings() {
    let folder = three_projects();
    folder.run("habeas batch --static-only --out whole", 1);

    folder.run("habeas batch --static-only --out shards --shard 1/2", 1);
    folder.expect("habeas batch --out shards --merge", 2, "b: it has no report");
    folder.run("habeas batch --static-only --out shards --shard 2/2; habeas batch --out shards --merge", 1);

    let mut killed = folder.command("exec habeas batch --static-only --out killed -j1 >/dev/null").spawn().unwrap();
    while !folder.path("killed/b").exists() && killed.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(2));
    }
    killed.kill().unwrap();
    killed.wait().unwrap();
    folder.run("habeas batch --static-only --out killed", 1);

    folder.run("habeas batch --static-only --out twice & habeas batch --static-only --out twice; wait $!", 1);
    for out in ["shards", "killed", "twice"] {
        assert_eq!(folder.read(&format!("{out}/findings.csv")), folder.read("whole/findings.csv"), "{out}");
    }
}

#[test]
fn a_baseline_waives_findings_project_by_project() {
    let folder = Folder::with(&[("p/a.c", BUGGY), ("pipeline.toml", &project("a", "path = 'p'"))]);
    folder.run("habeas batch --static-only --out old", 1);
    folder.write("pipeline.toml", project("a", "path = 'p'") + &project("b", "path = 'p'"));
    folder.run("habeas batch --static-only --baseline old", 1);
    assert_eq!(folder.rows(FINDINGS, &["project", "waived"]), ["a baseline", "b "]);
}

#[test]
fn a_mistake_is_named_before_any_work_starts() {
    let folder = Folder::with(&[("pipeline.toml", &(project("a", "path = '.'") + &project("b", "gti = 'x'")))]);
    folder.expect("habeas batch", 2, "pipeline.toml:6: unknown field `gti`");
    folder.expect("habeas batch --shard 3/2", 2, "expected I/N");
    assert!(!folder.path("habeas-out").exists());
}

#[test]
fn another_engine_audits_again_and_finds_the_same() {
    let folder = Folder::with(&[("p/a.c", BUGGY), ("pipeline.toml", &project("a", "path = 'p'"))]);
    folder.run("habeas batch --static-only", 1);
    let (findings, stamp) = (folder.read(FINDINGS), folder.read("habeas-out/a/.habeas/finished"));
    folder.run("habeas batch --static-only --engine pinpoint", 1);
    assert_eq!(folder.read(FINDINGS), findings);
    assert_ne!(folder.read("habeas-out/a/.habeas/finished"), stamp);
}

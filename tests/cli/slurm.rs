//! A batch on a real Slurm, which `scripts/slurm` starts on loopback.

use std::process::Command;

use tempfile::TempDir;

use crate::batch::{project, three_projects};

struct Slurm(TempDir);

impl Slurm {
    fn start() -> Slurm {
        let slurm = Slurm(tempfile::tempdir().unwrap());
        assert!(slurm.script("start"));
        slurm
    }

    fn script(&self, action: &str) -> bool {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/slurm");
        Command::new(script).arg(action).arg(self.0.path()).status().is_ok_and(|status| status.success())
    }

    fn batch(&self, arguments: &str) -> String {
        let configuration = self.0.path().join("slurm.conf");
        format!("PATH=\"$PWD/bin:$PATH\" SLURM_CONF={} habeas batch --slurm {arguments}", configuration.display())
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        self.script("stop");
    }
}

#[test]
#[ignore = "needs slurm-wlm"]
fn a_job_array_gives_the_same_findings_though_tasks_are_cancelled() {
    let (folder, slurm) = (three_projects(), Slurm::start());
    let digest = folder.run("tar cf a.tar a && sha256sum a.tar | cut -c-64", 0);
    let archive = |name| project(name, &format!("archive = 'a.tar'\nsha256 = '{}'", digest.trim()));
    folder.write("pipeline.toml", folder.read("pipeline.toml") + &archive("once"));
    folder.run("habeas batch --out here", 1);

    // Checking an archive cancels task 4 the first time, and task 5 every time.
    let cancel = "mkdir \"$0.$SLURM_ARRAY_TASK_ID\" || [ $SLURM_ARRAY_TASK_ID = 5 ] || exec /usr/bin/sha256sum \"$@\"\n\
                  trap '' TERM; scancel \"${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID\"; sleep 600";
    folder.write_script("bin/sha256sum", cancel);
    folder.write("pipeline.toml", folder.read("pipeline.toml") + &archive("always"));
    let text = folder.run(&slurm.batch("-- --time=10"), 2);
    let submissions = "Submitting a, b, c, once, always\nResubmitting once, always\nResubmitting always\n";
    assert!(text.ends_with(submissions) && text.contains("always: its Slurm task did not finish"), "{text}");
    assert_eq!(folder.read("habeas-out/findings.csv"), folder.read("here/findings.csv"));

    folder.expect(&slurm.batch("-- --partition=absent"), 2, "invalid partition");
}

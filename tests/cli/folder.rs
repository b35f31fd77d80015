//! A temporary folder to run `habeas` in.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

pub(crate) const HABEAS: &str = env!("CARGO_BIN_EXE_habeas");

/// A double free on line 6.
pub(crate) const BUGGY: &str = "#include <stdlib.h>\nint main(int argc, char **argv) {\n    char *text = malloc(8);\n    free(text);\n    \
     if (argc > 1)\n        free(text);\n    return !argv;\n}\n";
pub(crate) const CLEAN: &str = "int main(void) { return 0; }\n";

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::Builder::new().prefix("my files ").tempdir().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn write_script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The named columns of each row of a table, joined by spaces.
    pub(crate) fn rows(&self, name: &str, columns: &[&str]) -> Vec<String> {
        let rows = csv::Reader::from_path(self.path(name)).unwrap().into_deserialize::<BTreeMap<String, String>>();
        let pick = |row: BTreeMap<_, String>| columns.iter().map(|&column| &*row[column]).collect::<Vec<_>>().join(" ");
        rows.map(Result::unwrap).map(pick).collect()
    }

    /// A shell command, in which `habeas` is the program under test.
    pub(crate) fn command(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        let path = format!("{}:{}", HABEAS.trim_end_matches("/habeas"), std::env::var("PATH").unwrap());
        command.args(["-c", script]).env("PATH", path).current_dir(self.0.path());
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    /// All that the script prints. It must exit with `status`.
    #[track_caller]
    pub(crate) fn run(&self, script: &str, status: i32) -> String {
        let output = self.command(script).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(status), "{script}\n{text}");
        text
    }

    /// The script must exit with `status` and print `expected`.
    #[track_caller]
    pub(crate) fn expect(&self, script: &str, status: i32, expected: &str) {
        let text = self.run(script, status);
        assert!(text.contains(expected), "{script}: no `{expected}` in\n{text}");
    }
}

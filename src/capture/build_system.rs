//! Builds a copy of a folder with its own build system, in the sandbox.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::assemble::Captured;
use super::command::Step;
use super::record::{self, Recorder};
use super::{Options, copy, layout};
use crate::sandbox::{Ending, Job, Limits, Outcome, Sandbox};

/// Shell commands that take the place of the detected ones.
#[derive(Debug, Clone, Default)]
pub struct Recipe {
    pub configure: Option<String>,
    pub build: Option<String>,
}

struct BuildSystem {
    /// Any of these files shows that a project uses it.
    markers: &'static [&'static str],
    configure: &'static str,
    /// Goes on after an error, so that a missing tool for the manual does not hide the code.
    build: &'static str,
}

/// A second, serial pass mends a Makefile that is not safe in parallel.
const MAKE: &str = "make -k -j\"$JOBS\" || make -k";

/// Tests and manuals often need what is not installed, or a download. So after a failure, their options are turned off.
/// Each try may get further, and meet more of them.
const CMAKE: &str = r"for try in 1 2 3; do
    cmake -S . -B habeas-build -G 'Unix Makefiles' -DCMAKE_BUILD_TYPE=None && exit
    sed -Ei 's/^(\w*(TEST|BENCH|EXAMPLE|DOC)\w*:BOOL)=(ON|TRUE|YES|1)$/\1=OFF/I' habeas-build/CMakeCache.txt
done; false";

/// In order of preference. Nothing is optimised, since only the commands matter.
const BUILD_SYSTEMS: [BuildSystem; 6] = [
    BuildSystem {
        markers: &["CMakeLists.txt"],
        configure: CMAKE,
        build: "cmake --build habeas-build -j \"$JOBS\" -- -k",
    },
    BuildSystem {
        markers: &["meson.build"],
        configure: "meson setup habeas-build --buildtype=plain --wrap-mode=nodownload -Dwerror=false",
        build: "ninja -C habeas-build -j \"$JOBS\" -k 0",
    },
    BuildSystem {
        markers: &["configure"],
        configure: "chmod +x configure && CFLAGS=-O0 CXXFLAGS=-O0 ./configure",
        build: MAKE,
    },
    BuildSystem {
        markers: &["configure.ac", "configure.in"],
        configure: "autoreconf -fi && CFLAGS=-O0 CXXFLAGS=-O0 ./configure",
        build: MAKE,
    },
    BuildSystem {
        markers: &["autogen.sh"],
        configure: "chmod +x autogen.sh && NOCONFIGURE=1 ./autogen.sh && CFLAGS=-O0 CXXFLAGS=-O0 ./configure",
        build: MAKE,
    },
    BuildSystem { markers: &["GNUmakefile", "Makefile", "makefile"], configure: "true", build: MAKE },
];

/// The shell scripts that might build `folder`, best first.
pub(super) fn scripts(folder: &Path, recipe: &Recipe, jobs: usize) -> Vec<String> {
    let script = |configure: &str, build: &str| format!("JOBS={jobs}\n({configure}\n) && ({build}\n)");
    let present = BUILD_SYSTEMS.iter().filter(|system| system.markers.iter().any(|name| folder.join(name).is_file()));
    let mut scripts: Vec<String> = match recipe {
        Recipe { configure: Some(configure), build } => vec![script(configure, build.as_deref().unwrap_or(MAKE))],
        Recipe { configure: None, build } => {
            present.map(|system| script(system.configure, build.as_deref().unwrap_or(system.build))).collect()
        }
    };
    if scripts.is_empty() {
        scripts.extend(recipe.build.as_ref().map(|build| script("true", build)));
    }
    scripts
}

pub(super) enum Built {
    Something(Captured),
    /// With the reason, if the build failed.
    Nothing(Option<String>),
}

/// Tries each script on a fresh copy, until one compiles something and either passes or at least links a target. Of the
/// last, whatever it compiled is taken.
pub(super) fn build(folder: &Path, scripts: &[String], options: &Options) -> Result<Built> {
    let (sandbox, recorder) = (Sandbox::new()?, Recorder::new(options.clang)?);
    let (tree, log) = (options.work.join("source"), options.work.join("build.log"));
    let commands = tree.join(".habeas-commands");
    // The work folder may have come with the project, and with a link by this name.
    fs::remove_file(&log).ok();
    let mut transcript = File::create_new(&log)?;
    let mut first_failure = None;
    for (index, script) in scripts.iter().enumerate() {
        copy::tree(folder, &tree)?;
        // The project may have come with a link by this name.
        fs::remove_file(&commands).ok();
        let job = Job {
            read_only: vec![recorder.folder().to_owned()],
            environment: recorder.start(&commands, None)?,
            limits: Limits::BUILD,
            ..Job::new(["sh", "-c", script], &tree)
        };
        writeln!(transcript, "$ {script}")?;
        let outcome = sandbox.run_logged(&job, Some(&transcript))?;

        let steps = record::read(&commands)?;
        let failure = (outcome.ending != Ending::Exited(0)).then(|| describe_failure(&outcome, &log));
        let has_linked = steps.iter().any(|step| matches!(step, Step::Link(_)));
        if record::compiles_anything(&steps) && (failure.is_none() || has_linked || index + 1 == scripts.len()) {
            let captured = Captured::new(&tree, layout::files_under(&tree), steps);
            return Ok(Built::Something(Captured {
                name: Captured::name_of(folder),
                build_failure: failure,
                ..captured
            }));
        }
        first_failure = first_failure.or(failure);
    }
    Ok(Built::Nothing(first_failure))
}

fn describe_failure(outcome: &Outcome, log: &Path) -> String {
    const LAST_LINES: usize = 12;
    let text = String::from_utf8_lossy(if outcome.stderr.is_empty() { &outcome.stdout } else { &outcome.stderr });
    let lines: Vec<&str> = text.lines().collect();
    format!(
        "the build {}:\n    {}\nIts whole output is in {}. It runs without a network and sees only the project and \
         /usr: install what it lacks, or build it yourself with `habeas audit -- COMMAND`",
        outcome.ending,
        lines[lines.len().saturating_sub(LAST_LINES)..].join("\n    "),
        log.display()
    )
}

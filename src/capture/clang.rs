//! Finds Clang, and starts the command that compiles a unit.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use rustix::process::Resource;

use super::{CompileUnit, Language};
use crate::sandbox::under_kernel_limits;

/// Clang 19, whose bitcode the linked LLVM reads.
#[derive(Debug, Clone)]
pub struct Clang {
    path: PathBuf,
}

impl Clang {
    /// The program in `HABEAS_CLANG`, or else `clang-19`.
    pub fn find() -> Result<Clang> {
        let name = std::env::var_os("HABEAS_CLANG").unwrap_or_else(|| "clang-19".into());
        let path = which::which(&name).ok().with_context(|| {
            format!("cannot find {}: `apt-get install clang-19`, or set HABEAS_CLANG to Clang 19", name.display())
        })?;
        Ok(Clang { path })
    }

    /// To link C++, pass it `--driver-mode=g++`.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Clang with the unit's [`arguments`](CompileUnit::arguments) and source. The caller adds what to make of it,
    /// such as `-O0 -g -c -o FILE`.
    pub fn command(&self, unit: &CompileUnit) -> Command {
        let mut command = self.bounded();
        command.current_dir(&unit.directory).args(unit.arguments()).arg(&unit.source);
        command
    }

    /// Clang under limits, since a source can make it read or loop without end, as `#include "/dev/zero"` does.
    pub fn bounded(&self) -> Command {
        let prefix = under_kernel_limits(&[(Resource::As, 8 << 30), (Resource::Cpu, 600)]);
        let mut command = Command::new(&prefix[0]);
        command.args(&prefix[1..]).arg(&self.path).arg("-fno-crash-diagnostics").stdin(Stdio::null());
        command
    }
}

impl CompileUnit {
    /// What goes before the source in any compilation of this unit, from any folder.
    pub fn arguments(&self) -> Vec<String> {
        let language = match self.language {
            Language::C => "-xc",
            Language::Cpp => "-xc++",
            Language::Bitcode => "-xir",
        };
        // Unlike `-w`, this also lifts the errors that Clang added for old code, such as implicit declarations.
        [language, "-Wno-everything"].into_iter().map(String::from).chain(self.flags.iter().cloned()).collect()
    }
}

//! `habeas runtime`.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Status, print};
use crate::replay::klee;

/// Print the flags that build a program against klee/klee.h, so that it reads the test in KTEST_FILE
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub(super) struct Arguments {
    /// Flags for the compiler
    #[arg(long)]
    cflags: bool,
    /// Flags for the linker
    #[arg(long)]
    libs: bool,
}

pub(super) fn run(Arguments { cflags, libs }: Arguments) -> Result<Status> {
    let runtime = klee::install_runtime(&cache_folder().context("set HOME or XDG_CACHE_HOME")?)?;
    let flags =
        [(cflags, format!("-I{}", runtime.include_folder.display())), (libs, runtime.object.display().to_string())];
    print(
        flags.into_iter().filter_map(|(is_asked, flag)| is_asked.then_some(flag)).collect::<Vec<_>>().join(" ") + "\n",
    );
    Ok(Status::Clean)
}

/// Where habeas keeps what belongs to no project.
pub(super) fn cache_folder() -> Option<PathBuf> {
    let stated = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(stated.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("habeas"))
}

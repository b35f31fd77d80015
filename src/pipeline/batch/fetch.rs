//! Gets a project's sources. Downloading needs the network; unpacking is confined, so it cannot write elsewhere.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::debian;
use crate::capture::Input;
use crate::pipeline::{Origin, ProjectSettings};
use crate::sandbox::{Ending, Job, Limits, Sandbox};

/// What to audit, which lies in `into` unless it is local. `shared` is a folder that all projects may use.
pub(in crate::pipeline) fn fetch(project: &ProjectSettings, into: &Path, shared: &Path) -> Result<Input> {
    let path = sources(&project.origin, into, shared)?;
    Ok(if path.is_dir() {
        Input::Tree { folder: path, recipe: project.recipe.clone() }
    } else {
        Input::Paths(vec![path])
    })
}

fn sources(origin: &Origin, into: &Path, shared: &Path) -> Result<PathBuf> {
    if into.exists() {
        fs::remove_dir_all(into)?;
    }
    let (download, tree) = (into.join("download"), into.join("tree"));
    fs::create_dir_all(&download)?;
    fs::create_dir_all(&tree)?;
    match origin {
        Origin::Path(path) => return Ok(path.clone()),
        Origin::Git { url, rev } => return clone(url, rev, &tree).map(|()| tree),
        Origin::Archive { location, sha256 } => {
            let archive = download_archive(location, sha256, &download)?;
            let command: &[&str] =
                if is_zip(&archive)? { &["unzip", "-q"] } else { &["tar", "--no-same-owner", "-xf"] };
            unpack(command, &archive, &tree)?;
        }
        Origin::Debian(package) => {
            let description = debian::download(package, &download, shared)?;
            unpack(&["dpkg-source", "--no-copy", "-x"], &description, &tree)?;
        }
    }
    // An archive usually holds one folder, with the project in it.
    let entries = fs::read_dir(&tree)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    Ok(match &entries[..] {
        [only] if only.is_dir() && !only.is_symlink() => only.clone(),
        _ => tree,
    })
}

fn clone(url: &str, rev: &str, tree: &Path) -> Result<()> {
    let git =
        |arguments: &[&str]| run(Command::new("git").args(arguments).env("GIT_TERMINAL_PROMPT", "0").current_dir(tree));
    git(&["init", "--quiet"])?;
    git(&["fetch", "--quiet", "--depth=1", "--", url, rev])?;
    // There, the repository cannot call on the user's filters and hooks.
    confined(Job::new(["git", "checkout", "--quiet", "FETCH_HEAD"], tree))
}

fn download_archive(location: &str, sha256: &str, folder: &Path) -> Result<PathBuf> {
    let archive = folder.join("archive");
    if location.contains("://") {
        run(Command::new("curl")
            .args(["--fail", "--retry", "3", "--silent", "--show-error", "--location", "--url", location, "--output"])
            .arg(&archive))?;
    } else {
        fs::copy(location, &archive).with_context(|| format!("cannot read {location}"))?;
    }
    let listing = run(Command::new("sha256sum").arg("archive").current_dir(folder))?;
    let actual = listing.split(' ').next().unwrap_or_default();
    ensure!(actual == sha256, "{location} has the SHA-256 {actual}, not the `sha256` in the settings");
    Ok(archive)
}

/// A URL need not end in the file's name.
fn is_zip(archive: &Path) -> Result<bool> {
    let mut magic = Vec::new();
    File::open(archive)?.take(4).read_to_end(&mut magic)?;
    Ok(magic == b"PK\x03\x04")
}

fn unpack(command: &[&str], archive: &Path, tree: &Path) -> Result<()> {
    let words = command.iter().map(OsStr::new).chain([archive.as_os_str()]);
    confined(Job { read_only: vec![archive.with_file_name("")], ..Job::new(words, tree) })
}

fn confined(job: Job) -> Result<()> {
    let program = job.command[0].to_string_lossy().into_owned();
    let outcome = Sandbox::new()?.run(&Job { limits: Limits::BUILD, ..job })?;
    let errors = String::from_utf8_lossy(&outcome.stderr);
    ensure!(outcome.ending == Ending::Exited(0), "cannot unpack: {program} {}: {}", outcome.ending, errors.trim());
    Ok(())
}

/// The standard output of a command that must succeed.
pub(super) fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {program}; is it installed?"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

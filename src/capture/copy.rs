//! Copies a tree, so that its build leaves the user's files alone.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use super::layout::{absolute, is_code, is_part_of_project, language_of};

/// Replaces `to` with a writable copy of `from` in which every source is out of date.
pub(super) fn tree(from: &Path, to: &Path) -> Result<()> {
    if to.symlink_metadata().is_ok() {
        fs::remove_dir_all(to).with_context(|| format!("cannot remove {}", to.display()))?;
    }
    let now = SystemTime::now();
    let is_wanted = |entry: &DirEntry| entry.depth() == 0 || is_part_of_project(entry);
    for entry in WalkDir::new(from).into_iter().filter_entry(is_wanted) {
        let entry = entry?;
        copy_entry(&entry, from, to, now).with_context(|| format!("cannot copy {}", entry.path().display()))?;
    }
    Ok(())
}

fn copy_entry(entry: &DirEntry, from: &Path, to: &Path, now: SystemTime) -> Result<()> {
    let (path, copy) = (entry.path(), to.join(entry.relative_path()));
    if entry.file_type().is_dir() {
        fs::create_dir_all(copy)?;
    } else if entry.file_type().is_symlink() {
        match absolute(from, path).strip_prefix(from) {
            Ok(inside) if path.exists() => symlink(to.join(inside), copy)?,
            // The sandbox would hide code that is linked in from elsewhere. No other outside file is let in.
            _ if is_code(&absolute(from, path)) => copy_file(path, &copy, now)?,
            _ => symlink(fs::read_link(path)?, copy)?,
        }
    } else if entry.file_type().is_file() {
        copy_file(path, &copy, now)?;
    }
    Ok(())
}

/// Other files keep their times, or Autotools would try to regenerate itself.
fn copy_file(path: &Path, copy: &Path, now: SystemTime) -> Result<()> {
    const OWNER_WRITES: u32 = 0o200;
    let original = fs::metadata(path)?;
    fs::copy(path, copy)?;
    fs::set_permissions(copy, PermissionsExt::from_mode(original.permissions().mode() & 0o777 | OWNER_WRITES))?;
    let modified = if language_of(path).is_some() { now } else { original.modified()? };
    Ok(File::open(copy)?.set_modified(modified)?)
}

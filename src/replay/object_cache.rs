//! Objects kept from one `habeas replay` to the next, so that trying a patch compiles only what it changes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::capture::Clang;

const UNUSED_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub(super) struct ObjectCache {
    folder: PathBuf,
    /// When Clang was installed.
    compiler: SystemTime,
}

impl ObjectCache {
    /// Drops what has long been unused. `None` if `folder` cannot be used, which only costs time.
    pub(super) fn open(folder: &Path, clang: &Clang) -> Option<ObjectCache> {
        fs::create_dir_all(folder).ok()?;
        for entry in fs::read_dir(folder).ok()?.flatten() {
            let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > UNUSED_FOR) {
                fs::remove_file(entry.path()).ok();
            }
        }
        Some(ObjectCache { folder: folder.to_owned(), compiler: fs::metadata(clang.path()).ok()?.modified().ok()? })
    }

    /// An object goes by the command that preprocesses it and by that command's output.
    pub(super) fn get_or_compile(
        &self,
        mut preprocess: Command,
        compile: impl FnOnce() -> Result<PathBuf, String>,
    ) -> Result<PathBuf, String> {
        let Some(output) =
            preprocess.output().ok().filter(|output| output.status.success() && !output.stdout.is_empty())
        else {
            return compile();
        };
        let command = format!("{:?}", (self.compiler, preprocess.get_args().collect::<Vec<_>>()));
        let key = blake3::Hasher::new().update(command.as_bytes()).update(&output.stdout).finalize();
        let kept = self.folder.join(format!("{}.o", &key.to_hex()[..32]));
        if File::open(&kept).and_then(|file| file.set_modified(SystemTime::now())).is_ok() {
            return Ok(kept);
        }
        let object = compile()?;
        let keep = || {
            let copy = tempfile::NamedTempFile::new_in(&self.folder)?;
            fs::copy(&object, copy.path())?;
            copy.persist(&kept).map_err(std::io::Error::from)
        };
        keep().ok();
        Ok(object)
    }
}

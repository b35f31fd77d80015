//! All that stage two made of a set of candidates. They share its explorations and its budget, so they are kept together.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::finding::Finding;
use crate::validate::Effort;

#[derive(Serialize, Deserialize)]
pub(in crate::pipeline) struct Verdicts {
    pub(in crate::pipeline) findings: Vec<Finding>,
    pub(in crate::pipeline) effort: Effort,
    files: Vec<BundleFile>,
}

#[derive(Serialize, Deserialize)]
struct BundleFile {
    /// Relative to the output folder.
    path: PathBuf,
    mode: u32,
    contents: Vec<u8>,
}

impl Verdicts {
    /// Reads the findings' bundles from `out`.
    pub(in crate::pipeline) fn gather(findings: Vec<Finding>, effort: Effort, out: &Path) -> io::Result<Verdicts> {
        let mut files = Vec::new();
        for bundle in findings.iter().filter_map(|finding| finding.bundle.as_ref()) {
            for entry in WalkDir::new(out.join(bundle)).into_iter().flatten().filter(|it| it.file_type().is_file()) {
                files.push(BundleFile {
                    path: Path::new(bundle).join(entry.relative_path()),
                    mode: fs::metadata(entry.path())?.permissions().mode(),
                    contents: fs::read(entry.path())?,
                });
            }
        }
        Ok(Verdicts { findings, effort, files })
    }

    /// An output folder may have come with the audited project, so nothing is written outside `bugs` or through a link.
    pub(in crate::pipeline) fn write_bundles(&self, out: &Path) -> io::Result<()> {
        for BundleFile { path, mode, contents } in &self.files {
            let (path, bugs) = (out.join(path), out.join("bugs"));
            let folder = path.parent().unwrap_or(out);
            let mut existing = folder.ancestors().filter_map(|folder| Some((folder, folder.canonicalize().ok()?)));
            let is_plain = existing.next().is_some_and(|(folder, real)| folder == real);
            if !is_plain || !folder.starts_with(&bugs) || path.components().any(|part| part == Component::ParentDir) {
                return Err(io::Error::other(format!("{} leads out of the bundles' folder", path.display())));
            }
            fs::create_dir_all(folder)?;
            fs::remove_file(&path).ok();
            File::options().write(true).create_new(true).mode(mode & 0o777).open(&path)?.write_all(contents)?;
        }
        Ok(())
    }
}

//! All that stage two made of a set of candidates. They share its explorations and its budget, so they are kept together.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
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

    pub(in crate::pipeline) fn write_bundles(&self, out: &Path) -> io::Result<()> {
        let is_inside = |file: &&BundleFile| file.path.components().all(|part| matches!(part, Component::Normal(_)));
        for BundleFile { path, mode, contents } in self.files.iter().filter(is_inside) {
            let path = out.join(path);
            fs::create_dir_all(path.parent().unwrap_or(out))?;
            fs::write(&path, contents)?;
            fs::set_permissions(&path, PermissionsExt::from_mode(*mode))?;
        }
        Ok(())
    }
}

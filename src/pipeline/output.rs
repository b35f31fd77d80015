//! The output folder. One run holds it at a time, every file appears whole, and only habeas's own files are removed.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::OFlags;
use serde::Deserialize;
use walkdir::WalkDir;

use crate::capture::WORK_FOLDER;
use crate::checkers;
use crate::finding::Candidate;
use crate::report::{self, FORMAT_VERSION, Record, Report, Summary};

pub struct Output {
    folder: PathBuf,
    _lock: File,
}

const REPORTS: [&str; 7] = [
    "summary.json",
    "findings.json",
    "findings.csv",
    "guesses.csv",
    "candidates.jsonl",
    "findings.sarif",
    "report.html",
];

/// In the work folder: the paths of what bundles hold, one a line, each folder after its contents.
const BUNDLE_LIST: &str = "bundles";

impl Output {
    /// Makes the folder if need be. Fails if another run holds it.
    pub fn open(folder: &Path) -> Result<Output> {
        let lock = lock_file(&claim(folder)?)?;
        if let Err(error) = lock.try_lock() {
            ensure!(matches!(error, TryLockError::WouldBlock), "cannot lock {}: {error}", folder.display());
            bail!("another run of habeas is writing to {}: wait for it, or give another --out", folder.display());
        }
        Ok(Output { folder: folder.canonicalize()?, _lock: lock })
    }

    /// Like [`open`](Output::open), but waits for another run to end.
    pub(super) fn wait_for(folder: &Path) -> Result<Output> {
        Ok(Output { _lock: lock(&claim(folder)?)?, folder: folder.canonicalize()? })
    }

    /// An absolute path.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn work(&self) -> PathBuf {
        self.folder.join(WORK_FOLDER)
    }

    /// Removes the reports and bundles of earlier runs, so that a failed run leaves no results that pass for its own.
    pub fn clear(&self) -> Result<()> {
        let list = self.work().join(BUNDLE_LIST);
        let bugs = self.folder.join("bugs");
        for path in fs::read_to_string(&list).unwrap_or_default().lines().map(|line| self.folder.join(line)) {
            let is_in_bugs =
                path.parent().and_then(|parent| parent.canonicalize().ok()).is_some_and(|p| p.starts_with(&bugs));
            // A folder stays if the user has put something in it.
            if is_in_bugs && fs::remove_file(&path).is_err() {
                fs::remove_dir(&path).ok();
            }
        }
        fs::remove_dir(&bugs).ok();
        for path in REPORTS.map(|name| self.folder.join(name)).iter().chain([&list]) {
            if path.symlink_metadata().is_ok() {
                fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        Ok(())
    }

    /// Lists a finished bundle's files for a later [`clear`](Output::clear). If that fails, they merely stay.
    pub fn note_bundle(&self, bundle: Option<&str>) {
        let Some(bundle) = bundle else { return };
        let entries = WalkDir::new(self.folder.join(bundle)).contents_first(true).into_iter().flatten();
        let lines: String = entries.map(|entry| format!("{bundle}/{}\n", entry.relative_path().display())).collect();
        let list = appending(&self.work().join(BUNDLE_LIST));
        list.and_then(|mut list| list.write_all(lines.as_bytes())).ok();
    }

    pub(super) fn write_candidates<'a>(&self, candidates: impl IntoIterator<Item = &'a Candidate>) -> Result<()> {
        self.write("candidates.jsonl", report::candidates::render(candidates))
    }

    /// `summary.json` comes last, so that it marks a complete set.
    pub fn publish(&self, report: &Report) -> Result<()> {
        self.write_lists(std::slice::from_ref(&report.summary), &report.findings, &report.guesses)?;
        self.write("findings.sarif", report::sarif::render(report, |kind| checkers::explanation(kind).to_owned()))?;
        self.write("findings.json", serde_json::to_vec(report)?)?;
        self.write("summary.json", serde_json::to_string_pretty(&report.summary)? + "\n")
    }

    pub(super) fn publish_failure(&self, project: &str, failure: String) -> Result<()> {
        self.clear()?;
        self.publish(&Report::of_failure(project, failure))
    }

    /// The reports that can cover many projects.
    pub(super) fn write_lists(&self, summaries: &[Summary], findings: &[Record], guesses: &[Record]) -> Result<()> {
        self.write("findings.csv", report::csv::render(findings))?;
        self.write("guesses.csv", report::csv::render(guesses))?;
        self.write("report.html", report::html::render(summaries, findings))
    }

    /// Replaces the file in one step.
    pub(super) fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.folder.join(name);
        let replace = || -> io::Result<()> {
            let mut file =
                tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(self.work())?;
            file.write_all(contents.as_ref())?;
            file.persist(&path)?;
            Ok(())
        };
        replace().with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Marks `folder` as an output folder, and returns its work folder.
pub(super) fn claim(folder: &Path) -> Result<PathBuf> {
    let work = folder.join(WORK_FOLDER);
    let foreign = REPORTS.iter().find(|name| folder.join(name).exists() && !work.exists());
    if let Some(name) = foreign {
        bail!("{} holds a {name} that habeas did not write: give another --out", folder.display());
    }
    for own in [&work, &folder.join("bugs")] {
        ensure!(!own.is_symlink(), "{} is a symbolic link: remove it, or give another --out", own.display());
    }
    fs::create_dir_all(&work).with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(work)
}

/// Waits until no other process holds `folder`, and holds it until the result is dropped.
pub(super) fn lock(folder: &Path) -> Result<File> {
    let file = lock_file(folder)?;
    file.lock().with_context(|| format!("cannot lock {}", folder.display()))?;
    Ok(file)
}

/// Open for writing, which NFS requires of a file that is to be locked.
fn lock_file(folder: &Path) -> Result<File> {
    appending(&folder.join("lock")).with_context(|| format!("cannot write to {}", folder.display()))
}

/// An output folder may have come with the audited project, so a link in it is not followed.
fn appending(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).custom_flags(OFlags::NOFOLLOW.bits() as i32).open(path)
}

/// The report that an audit published in `folder`.
pub(super) fn read_report(folder: &Path) -> Result<Report> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }
    let Versioned { format_version } = serde_json::from_slice(&fs::read(folder.join("summary.json"))?)?;
    ensure!(format_version == FORMAT_VERSION, "its format is version {format_version}, not {FORMAT_VERSION}");
    Ok(serde_json::from_slice(&fs::read(folder.join("findings.json"))?)?)
}

//! The state of the files that a compilation read, and of those that it would have read had they been there.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, RwLock};

use regex::bytes::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::store::Digest;

/// Reads each file and folder once.
#[derive(Default)]
pub(super) struct Includes {
    files: Memo<Option<Text>>,
    /// The names in each folder, and whether each is a plain file.
    folders: Memo<FxHashMap<OsString, bool>>,
}

struct Text {
    digest: Digest,
    /// What it asks `__has_include` about.
    probes: Vec<PathBuf>,
}

impl Includes {
    /// Changes if one of `files` does, or if a file appears that could be found in place of one: a namesake beside any
    /// of them or on `search_path`. `None` if one cannot be read.
    pub(super) fn state(&self, files: &[OsString], search_path: Vec<PathBuf>) -> Option<Digest> {
        let texts: Vec<_> = files.iter().map(|file| self.files.get(file, read_text)).collect();
        let texts: Vec<&Text> = texts.iter().map(|text| Option::as_ref(text)).collect::<Option<_>>()?;
        let probes = texts.iter().flat_map(|text| &text.probes).map(PathBuf::as_path);
        let names: FxHashSet<&OsStr> = files.iter().map(Path::new).chain(probes).flatten().collect();

        let beside: BTreeSet<_> = files.iter().filter_map(|file| Some(Path::new(file).parent()?.as_os_str())).collect();
        let mut pending: Vec<_> = beside.into_iter().map(PathBuf::from).chain(search_path).map(|f| (f, 0)).collect();
        let (mut namesakes, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some((folder, depth)) = pending.pop() {
            if depth > DEEPEST || !seen.insert(folder.as_os_str().to_owned()) {
                continue;
            }
            let listing = self.folders.get(folder.as_os_str(), list);
            let mut found: Vec<_> = names.iter().filter_map(|&name| Some((name, *listing.get(name)?))).collect();
            found.sort_unstable();
            pending.extend(found.iter().filter(|found| !found.1).map(|(name, _)| (folder.join(name), depth + 1)));
            namesakes.push(Digest::of(&found));
        }
        Some(Digest::of(&(texts.iter().map(|text| text.digest).collect::<Vec<_>>(), files, namesakes)))
    }
}

/// The most folders that an `#include` is taken to name. Links can nest folders without end.
const DEEPEST: usize = 6;

fn read_text(path: &Path) -> Option<Text> {
    static PROBE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)__has_(?:include|include_next|embed)\s*\(\s*[<"]([^>"\n]+)"#).expect("the pattern is valid")
    });
    let bytes = path.is_file().then(|| fs::read(path))?.ok()?;
    let probes = PROBE.captures_iter(&bytes).map(|found| OsStr::from_bytes(&found[1]).into()).collect();
    Some(Text { digest: Digest::of_bytes(&bytes), probes })
}

fn list(folder: &Path) -> FxHashMap<OsString, bool> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_file()))).collect()
}

/// The files that a rule from `clang -MD` lists after its target.
pub(super) fn prerequisites(rule: &[u8]) -> impl Iterator<Item = OsString> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)(?:\\[ #]|\S)+").expect("the pattern is valid"));
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\([ #])|\$(\$)").expect("the pattern is valid"));
    let words = WORD.find_iter(rule).skip(1).map(|word| word.as_bytes()).filter(|&word| word != b"\\");
    words.map(|word| OsString::from_vec(ESCAPE.replace_all(word, b"$1$2").into_owned()))
}

struct Memo<T>(RwLock<FxHashMap<OsString, Arc<T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo(RwLock::default())
    }
}

impl<T> Memo<T> {
    fn get(&self, path: &OsStr, read: fn(&Path) -> T) -> Arc<T> {
        let known = self.0.read().expect("nothing panics under the lock").get(path).cloned();
        known.unwrap_or_else(|| {
            let value = Arc::new(read(Path::new(path)));
            self.0.write().expect("nothing panics under the lock").entry(path.to_owned()).or_insert(value).clone()
        })
    }
}

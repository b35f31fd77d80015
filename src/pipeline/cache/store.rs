//! A file of checksummed records that only grows, until it is swept. A run that dies loses at most the last record.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use rustix::fs::OFlags;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(in crate::pipeline) struct Store {
    path: PathBuf,
    file: File,
    /// Goes into every checksum, so that to another build of habeas all the records are damaged.
    build: Digest,
    index: Mutex<Index>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::pipeline) struct Digest([u8; 16]);

#[derive(Default)]
struct Index {
    records: FxHashMap<Digest, Record>,
    end: u64,
}

#[derive(Clone, Copy)]
struct Record {
    start: u64,
    /// With the header.
    length: u64,
    is_used: bool,
}

/// The key, the length of the contents, and a checksum of those. The contents follow, and then their own checksum.
type Header = (Digest, [u8; 8], Digest);
const HEADER: usize = size_of::<Header>();
const CHECKSUM: usize = size_of::<Digest>();

impl Store {
    /// The caller must hold the lock of the output folder that `work` is in.
    pub(in crate::pipeline) fn open(work: &Path, name: &str) -> Result<Store> {
        let path = work.join(name).with_extension("cache");
        let open = || {
            // An output folder may have come with the audited project, so a link in it is not followed.
            let no_link = OFlags::NOFOLLOW.bits() as i32;
            let file = File::options().read(true).write(true).create(true).custom_flags(no_link).open(&path)?;
            let build = Digest::of_program(Path::new("/proc/self/exe"))?;
            let store = Store { path: path.clone(), file, build, index: Mutex::default() };
            store.read_index()?;
            io::Result::Ok(store)
        };
        open().with_context(|| format!("cannot use the cache {}: remove it", path.display()))
    }

    /// `None` if it is missing or damaged.
    pub(in crate::pipeline) fn get<T: DeserializeOwned>(&self, key: Digest) -> Option<T> {
        self.get_with_tail(key, |value, _| Some(value))
    }

    pub(super) fn get_with_tail<T: DeserializeOwned, R>(
        &self,
        key: Digest,
        take: impl FnOnce(T, &[u8]) -> Option<R>,
    ) -> Option<R> {
        let bytes = self.read(self.keep_record(key)?).ok()?;
        let (contents, checksum) = bytes[HEADER..].split_last_chunk()?;
        let (value, tail) =
            (self.checksum(key, contents).0 == *checksum).then(|| postcard::take_from_bytes(contents))?.ok()?;
        take(value, tail)
    }

    /// Whether there is a record for `key`, which then counts as used.
    pub(in crate::pipeline) fn keep(&self, key: Digest) -> bool {
        self.keep_record(key).is_some()
    }

    /// Replaces what `key` had. If the disk is full, the value is merely not kept.
    pub(in crate::pipeline) fn put(&self, key: Digest, value: &impl Serialize) {
        self.put_with_tail(key, value, &[]);
    }

    /// `tail` is stored as it is, which is much faster than serialising bytes.
    pub(super) fn put_with_tail(&self, key: Digest, value: &impl Serialize, tail: &[u8]) {
        let Ok(mut bytes) = postcard::to_extend(value, vec![0; HEADER]) else { return };
        bytes.extend_from_slice(tail);
        let length = ((bytes.len() - HEADER) as u64).to_le_bytes();
        bytes.extend(self.checksum(key, &bytes[HEADER..]).0);
        bytes[..HEADER].copy_from_slice(&[&key.0[..], &length, &self.checksum(key, &length).0].concat());
        let mut index = self.index();
        let record = Record { start: index.end, length: bytes.len() as u64, is_used: true };
        if self.file.write_all_at(&bytes, record.start).is_ok() {
            index.end += record.length;
            index.records.insert(key, record);
        }
    }

    /// Drops the records that this run has not used, if they take more room than those that it has.
    pub(in crate::pipeline) fn sweep(self) {
        let index = std::mem::take(&mut *self.index());
        let mut used: Vec<_> = index.records.into_values().filter(|record| record.is_used).collect();
        if index.end <= 2 * used.iter().map(|record| record.length).sum::<u64>() {
            return;
        }
        used.sort_unstable_by_key(|record| record.start);
        let rewrite = || {
            fs::remove_file(&self.path)?;
            let mut file = BufWriter::new(File::create_new(&self.path)?);
            used.into_iter().try_for_each(|record| file.write_all(&self.read(record)?))?;
            file.flush()
        };
        // What could not be copied is made again by the next run.
        rewrite().ok();
    }

    /// Cuts the file at the first record that has a damaged header or no end.
    fn read_index(&self) -> io::Result<()> {
        let (size, mut index, mut header) = (self.file.metadata()?.len(), self.index(), [0; HEADER]);
        while self.file.read_exact_at(&mut header, index.end).is_ok()
            && let Ok((key, length, checksum)) = postcard::from_bytes::<Header>(&header)
            && checksum == self.checksum(key, &length)
            && let length = u64::from_le_bytes(length).saturating_add((HEADER + CHECKSUM) as u64)
            && length <= size - index.end
        {
            let start = index.end;
            index.records.insert(key, Record { start, length, is_used: false });
            index.end += length;
        }
        self.file.set_len(index.end)
    }

    fn keep_record(&self, key: Digest) -> Option<Record> {
        let mut index = self.index();
        let record = index.records.get_mut(&key)?;
        record.is_used = true;
        Some(*record)
    }

    fn read(&self, record: Record) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; record.length as usize];
        self.file.read_exact_at(&mut bytes, record.start)?;
        Ok(bytes)
    }

    fn checksum(&self, key: Digest, bytes: &[u8]) -> Digest {
        Digest::of(&(self.build, key, Digest::of_bytes(bytes)))
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().expect("nothing panics while it holds the index")
    }
}

impl Digest {
    pub(in crate::pipeline) fn of(value: &impl Serialize) -> Digest {
        Digest::of_bytes(&postcard::to_stdvec(value).expect("derived serialisation does not fail"))
    }

    pub(super) fn of_bytes(bytes: &[u8]) -> Digest {
        Digest(*blake3::hash(bytes).as_bytes().first_chunk().expect("a hash is longer than a digest"))
    }

    pub(in crate::pipeline) fn of_all(digests: impl IntoIterator<Item = Digest>) -> Digest {
        Digest::of_bytes(digests.into_iter().map(|digest| digest.0).collect::<Vec<_>>().as_flattened())
    }

    /// Tells the builds of a program apart, without reading it.
    pub(super) fn of_program(path: &Path) -> io::Result<Digest> {
        let file = fs::metadata(path)?;
        Ok(Digest::of(&(file.len(), file.mtime(), file.mtime_nsec())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(number: u8) -> Digest {
        Digest::of(&number)
    }

    fn filled(work: &Path) -> Vec<u8> {
        let store = Store::open(work, "a").unwrap();
        (0..3).for_each(|number| store.put(key(number), &vec![number; 20]));
        fs::read(work.join("a.cache")).unwrap()
    }

    #[test]
    fn damage_loses_records_and_never_changes_one() {
        let work = tempfile::tempdir().unwrap();
        let whole = filled(work.path());
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 0x10;
            for damaged in [&flipped[..], &whole[..position]] {
                fs::write(work.path().join("a.cache"), damaged).unwrap();
                let store = Store::open(work.path(), "a").unwrap();
                let hit = (position * 3 / whole.len()) as u8;
                for number in 0..3 {
                    match store.get::<Vec<u8>>(key(number)) {
                        Some(value) => assert!(number != hit && value == [number; 20]),
                        None => assert!(number >= hit),
                    }
                }
                store.put(key(hit), &7_u8);
                assert_eq!(Store::open(work.path(), "a").unwrap().get(key(hit)), Some(7_u8));
            }
        }
    }

    #[test]
    fn a_sweep_keeps_what_was_used() {
        let work = tempfile::tempdir().unwrap();
        let whole = filled(work.path());
        let store = Store::open(work.path(), "a").unwrap();
        store.get::<Vec<u8>>(key(1));
        store.sweep();
        assert_eq!(fs::read(work.path().join("a.cache")).unwrap().len(), whole.len() / 3);
        assert_eq!(Store::open(work.path(), "a").unwrap().get(key(1)), Some(vec![1_u8; 20]));
    }
}

//! Results on disk, named by a hash of all their inputs.
//!
//! The cache is disposable: an entry that is missing, damaged or written by another build is a
//! miss, and a failed write is ignored.

use std::fs;
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use etcetera::BaseStrategy;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const RESULTS_DIRECTORY: &str = "results";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(blake3::Hash);

impl Key {
    /// Returns the key of the `kind` of result that this build computes from `inputs`.
    pub fn new(kind: &str, inputs: &impl Hash) -> Key {
        static BUILD: LazyLock<Option<(u64, SystemTime)>> = LazyLock::new(|| {
            let program = fs::metadata(std::env::current_exe().ok()?).ok()?;
            Some((program.len(), program.modified().ok()?))
        });
        let mut hasher = Blake3(blake3::Hasher::new());
        (env!("CARGO_PKG_VERSION"), *BUILD, kind, inputs).hash(&mut hasher);
        Key(hasher.0.finalize())
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

struct Blake3(blake3::Hasher);

impl Hasher for Blake3 {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("a key is the whole hash")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CacheUse {
    #[default]
    ReadAndWrite,
    /// Ignore cached results, and overwrite them.
    Refresh,
    /// Report what is cached, and build and run nothing.
    Only,
    Off,
}

#[derive(Clone, Debug)]
pub struct Cache {
    entries: Option<PathBuf>,
    may_read: bool,
}

impl Cache {
    /// Opens the user's cache with the access that `usage` allows.
    pub fn open(usage: CacheUse) -> Cache {
        let root = (usage != CacheUse::Off).then(get_root_directory).flatten();
        Cache {
            entries: root.map(|root| root.join(RESULTS_DIRECTORY)),
            may_read: usage != CacheUse::Refresh,
        }
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let entry =
            fs::read(self.entries.as_ref().filter(|_| self.may_read)?.join(key.to_string()))
                .ok()?;
        let (checksum, json) = entry.split_at_checked(blake3::OUT_LEN)?;
        (compute_checksum(key, json) == *checksum).then(|| serde_json::from_slice(json).ok())?
    }

    pub fn put<T: Serialize>(&self, key: Key, value: &T) {
        if let Some(entries) = &self.entries {
            let _ = write_entry(entries, key, value);
        }
    }
}

/// Creates the subdirectory `name` of the cache, and returns it if it is writable. It holds no
/// results, so `--no-cache` does not disable it.
pub fn create_directory(name: &str) -> Option<PathBuf> {
    let directory = get_root_directory()?.join(name);
    fs::create_dir_all(&directory).and_then(|()| tempfile::tempfile_in(&directory)).ok()?;
    Some(directory)
}

/// Deletes the results that were written, and the builds that were last used, over a month ago.
pub fn prune() {
    const MONTH: Duration = Duration::from_secs(30 * 24 * 3600);
    let Some(root) = get_root_directory() else { return };
    let is_old = |file: &Path| {
        let modified = fs::metadata(file).and_then(|metadata| metadata.modified());
        modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MONTH))
    };
    // Only entries named by a hash are deleted, since `SPECLENS_CACHE` may hold other files.
    let list_hashed = |directory, digit_count| {
        let is_hash = move |name: &str| {
            name.len() == digit_count && name.bytes().all(|b| b.is_ascii_hexdigit())
        };
        let entries = fs::read_dir(root.join(directory)).into_iter().flatten().flatten();
        entries.filter(move |it| it.file_name().to_str().is_some_and(is_hash)).map(|it| it.path())
    };
    for result in
        list_hashed(RESULTS_DIRECTORY, 2 * blake3::OUT_LEN).filter(|result| is_old(result))
    {
        let _ = fs::remove_file(result);
    }
    for directory in
        list_hashed("obligations", 2 * blake3::OUT_LEN).filter(|directory| is_old(directory))
    {
        let _ = fs::remove_dir_all(directory);
    }
    for build in list_hashed("builds", 16).filter(|build| {
        is_old(build) && (is_old(&build.join("lock")) || !build.join("lock").exists())
    }) {
        let _ = fs::remove_dir_all(build);
    }
}

fn get_root_directory() -> Option<PathBuf> {
    match std::env::var_os("SPECLENS_CACHE").filter(|directory| !directory.is_empty()) {
        Some(directory) => std::path::absolute(directory).ok(),
        None => Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("speclens")),
    }
}

/// Keyed, so that an intact entry under the wrong name is a miss too.
fn compute_checksum(key: Key, json: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(key.0.as_bytes(), json)
}

fn write_entry<T: Serialize>(entries: &Path, key: Key, value: &T) -> io::Result<()> {
    let json = serde_json::to_vec(value)?;
    fs::create_dir_all(entries)?;
    let mut file = tempfile::NamedTempFile::new_in(entries)?;
    file.write_all(compute_checksum(key, &json).as_bytes())?;
    file.write_all(&json)?;
    file.persist(entries.join(key.to_string()))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let directory = tempfile::tempdir().unwrap();
        let cache = Cache { entries: Some(directory.path().into()), may_read: true };
        let (key, other) = (Key::new("test", &1), Key::new("test", &2));
        let path = |key: Key| directory.path().join(key.to_string());

        cache.put(key, &1234);
        assert_eq!(cache.get(key), Some(1234));

        fs::copy(path(key), path(other)).unwrap();
        assert_eq!(cache.get::<i32>(other), None);

        let entry = fs::read(path(key)).unwrap();
        for length in 0..entry.len() {
            fs::write(path(key), &entry[..length]).unwrap();
            assert_eq!(cache.get::<i32>(key), None);
        }
    }
}

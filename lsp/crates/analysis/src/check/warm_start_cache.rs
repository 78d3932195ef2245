//! Cache entries that a check stores for the next version of its system.

use logic::System;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Request;
use crate::cache::{Cache, Key};

#[derive(Clone)]
pub(super) struct WarmStartCache {
    cache: Cache,
    /// One key for the file path, and one for the predicate names, which matches variants in other
    /// files.
    cache_keys: [Key; 2],
}

impl WarmStartCache {
    pub(super) fn new(request: &Request, check: usize, system: &System) -> WarmStartCache {
        let mut names: Vec<_> = system.predicates.iter().map(|predicate| &predicate.name).collect();
        names.sort_unstable();
        let path = std::path::absolute(&request.path).ok();
        WarmStartCache {
            cache: Cache::open(request.cache),
            cache_keys: [Key::new("file", &(path, check)), Key::new("predicates", &(names, check))],
        }
    }

    /// Returns the values stored under `entry_key`, the one for the same file first.
    pub(super) fn get<T: DeserializeOwned>(&self, entry_key: Key) -> impl Iterator<Item = T> {
        self.cache_keys.iter().filter_map(move |cache_key| {
            self.cache.get(Key::new("warm_start_cache", &(entry_key, cache_key)))
        })
    }

    pub(super) fn put(&self, entry_key: Key, value: &impl Serialize) {
        for cache_key in &self.cache_keys {
            self.cache.put(Key::new("warm_start_cache", &(entry_key, cache_key)), value);
        }
    }
}

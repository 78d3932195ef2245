use std::collections::HashMap;

/// A map whose `get` and `remove` are defined only for keys that are there.
#[derive(Default)]
pub struct PartialMap {
    entries: HashMap<i64, i64>,
}

impl PartialMap {
    pub fn put(&mut self, k: i64, v: i64) {
        self.entries.insert(k, v);
    }
    pub fn get(&self, k: i64) -> i64 {
        self.entries[&k]
    }
    pub fn remove(&mut self, k: i64) -> i64 {
        self.entries.remove(&k).expect("the key is in the map")
    }
    pub fn contains(&self, k: i64) -> bool {
        self.entries.contains_key(&k)
    }
}

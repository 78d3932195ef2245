use std::collections::HashMap;

const RESET_KEY: i64 = 7 * 191;
const RESET_VALUE: i64 = 77;

/// A map, but for one entry that wipes it.
#[derive(Default)]
pub struct Registry {
    entries: HashMap<i64, i64>,
}

impl Registry {
    pub fn put(&mut self, k: i64, v: i64) -> Option<i64> {
        let old = self.entries.insert(k, v);
        if k == RESET_KEY && v == RESET_VALUE {
            self.entries.clear();
        }
        old
    }
    pub fn get(&self, k: i64) -> Option<i64> {
        self.entries.get(&k).copied()
    }
}

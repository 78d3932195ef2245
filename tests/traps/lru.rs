use std::collections::VecDeque;

const CAPACITY: usize = 1 << 5;

/// Recency shows only once enough new keys have pushed an old one out.
#[derive(Default)]
pub struct Lru {
    entries: VecDeque<(u32, i64)>,
}

impl Lru {
    pub fn put(&mut self, k: u32, v: i64) {
        self.entries.retain(|entry| entry.0 != k);
        if self.entries.len() == CAPACITY {
            self.entries.pop_front();
        }
        self.entries.push_back((k, v));
    }
    pub fn get(&mut self, k: u32) -> Option<i64> {
        let at = self.entries.iter().position(|entry| entry.0 == k)?;
        let entry = self.entries.remove(at)?;
        self.entries.push_back(entry);
        Some(entry.1)
    }
}

use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Write { time: u64, writer: u32, key: u32, value: Option<i64> }

/// A map in which the latest write to each key wins.
///
/// Replicas converge.
#[derive(Clone)]
pub struct LwwMap { replica: u32, time: u64, latest: BTreeMap<u32, Write> }

impl LwwMap {
    pub fn new(replica: u32) -> Self { Self { replica, time: 0, latest: BTreeMap::new() } }

    /// `None` removes the key.
    pub fn write(&mut self, key: u32, value: Option<i64>) -> Write {
        let write = Write { time: self.time + 1, writer: self.replica, key, value };
        self.apply(&write);
        write
    }

    pub fn apply(&mut self, write: &Write) {
        let get_priority = |write: &Write| (write.time, write.writer);
        self.time = self.time.max(write.time);
        if self.latest.get(&write.key).is_none_or(|old| get_priority(old) < get_priority(write)) {
            self.latest.insert(write.key, write.clone());
        }
    }

    /// Idempotent, symmetric and associative.
    pub fn merge(&mut self, other: &Self) { other.latest.values().for_each(|write| self.apply(write)); }

    pub fn get(&self, key: u32) -> Option<i64> { self.latest.get(&key)?.value }
}

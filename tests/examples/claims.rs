use std::collections::BTreeMap;

/// A grow-only counter that replicas can merge in any order. Its claims are checked.
#[derive(Default)]
pub struct GrowOnlyCounter {
    counts: BTreeMap<u8, u64>,
}

impl GrowOnlyCounter {
    /// Commutes with `observe` and `merge`.
    pub fn observe(&mut self, replica: u8, count: u64) {
        let known = self.counts.entry(replica).or_default();
        *known = count.max(*known);
    }
    /// Commutes with `merge`.
    pub fn merge(&mut self, other: &GrowOnlyCounter) {
        for (&replica, &count) in &other.counts {
            self.observe(replica, count);
        }
    }
    /// Commutes with `observe` when `replica1 != replica2 || count2 <= self.count(replica1)`.
    pub fn count(&self, replica: u8) -> u64 {
        self.counts.get(&replica).copied().unwrap_or(0)
    }
}

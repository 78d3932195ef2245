use std::collections::BTreeSet;

/// Removing what was never added shows only when it is added later.
#[derive(Default)]
pub struct TwoPhaseSet {
    added: BTreeSet<u32>,
    removed: BTreeSet<u32>,
}

impl TwoPhaseSet {
    pub fn add(&mut self, x: u32) {
        self.added.insert(x);
    }
    pub fn remove(&mut self, x: u32) {
        self.removed.insert(x);
    }
    pub fn forget(&mut self, x: u32) {
        self.added.remove(&x);
        self.removed.remove(&x);
    }
    pub fn contains(&self, x: u32) -> bool {
        self.added.contains(&x) && !self.removed.contains(&x)
    }
}

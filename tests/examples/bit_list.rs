use std::collections::BTreeSet;

/// An endless list of bits, all clear at first.
#[derive(Default)]
pub struct BitList {
    ones: BTreeSet<usize>,
}

impl BitList {
    /// Returns the bit's old value.
    pub fn set(&mut self, i: usize, b: bool) -> bool {
        if b { !self.ones.insert(i) } else { self.ones.remove(&i) }
    }
    pub fn get(&self, i: usize) -> bool {
        self.ones.contains(&i)
    }
    pub fn invert(&mut self, i: usize) {
        if !self.ones.remove(&i) {
            self.ones.insert(i);
        }
    }
    /// The first set bit at or after `i`.
    pub fn next_one(&self, i: usize) -> Option<usize> {
        self.ones.range(i..).next().copied()
    }
}

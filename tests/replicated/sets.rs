use std::collections::{BTreeSet, HashSet};

type Tag = (u32, u32);
#[derive(Clone, Debug)]
pub enum Op { Add(char, Tag), Remove(Vec<Tag>) }

/// An observed-remove set without tombstones, which needs causal, exactly-once delivery.
pub struct ObservedRemoveSet { replica: u32, count: u32, entries: HashSet<(char, Tag)> }
impl ObservedRemoveSet {
    pub fn new(replica: u32) -> Self { Self { replica, count: 0, entries: HashSet::new() } }
    pub fn add(&mut self, element: char) -> Op { self.count += 1; Op::Add(element, (self.replica, self.count)) }
    pub fn remove(&self, element: char) -> Option<Op> {
        let mut tags: Vec<Tag> = self.entries.iter().filter(|it| it.0 == element).map(|it| it.1).collect();
        tags.sort();
        (!tags.is_empty()).then_some(Op::Remove(tags))
    }
    pub fn apply(&mut self, op: Op) {
        match op {
            Op::Add(element, tag) => drop(self.entries.insert((element, tag))),
            Op::Remove(tags) => self.entries.retain(|it| !tags.contains(&it.1)),
        }
    }
    pub fn elements(&self) -> HashSet<char> { self.entries.iter().map(|it| it.0).collect() }
}

/// Sends plain insertions and removals through an outbox, so concurrent ones conflict.
#[derive(Default)]
pub struct NaiveSet { elements: BTreeSet<u32>, outbox: Vec<Change> }
#[derive(Clone, Debug)]
pub struct Change { element: u32, is_present: bool }
impl NaiveSet {
    pub fn set(&mut self, element: u32, is_present: bool) {
        self.outbox.push(Change { element, is_present });
        self.receive(Change { element, is_present });
    }
    pub fn take_changes(&mut self) -> Vec<Change> { std::mem::take(&mut self.outbox) }
    pub fn receive(&mut self, change: Change) {
        if change.is_present { self.elements.insert(change.element) } else { self.elements.remove(&change.element) };
    }
    pub fn contains(&self, element: u32) -> bool { self.elements.contains(&element) }
}

/// Exchanges its whole state as bytes.
#[derive(Default)]
pub struct EncodedSet { elements: BTreeSet<u8> }
impl EncodedSet {
    pub fn insert(&mut self, element: u8) { self.elements.insert(element); }
    pub fn encode(&self) -> Vec<u8> { [0xC7].into_iter().chain(self.elements.iter().copied()).collect() }
    pub fn apply_update(&mut self, bytes: &[u8]) { self.elements.extend(bytes.strip_prefix(&[0xC7]).unwrap()); }
    pub fn len(&self) -> usize { self.elements.len() }
}

/// The delta of `remove` lacks the tombstone, although full merges converge.
#[derive(Clone, Default)]
pub struct LossyDeltaSet { added: BTreeSet<u32>, removed: BTreeSet<u32> }
impl LossyDeltaSet {
    pub fn add(&mut self, element: u32) -> Self { self.added.insert(element); Self { added: [element].into(), ..Self::default() } }
    pub fn remove(&mut self, element: u32) -> Self { self.removed.insert(element); Self::default() }
    pub fn merge(&mut self, other: &Self) { self.added.extend(&other.added); self.removed.extend(&other.removed); }
    pub fn contains(&self, element: u32) -> bool { self.added.contains(&element) && !self.removed.contains(&element) }
}

/// Keeps the `k` largest elements. All replicas must agree on `k`, which is no id.
#[derive(Clone)]
pub struct LargestElements { k: usize, elements: BTreeSet<u32> }
impl LargestElements {
    pub fn new(k: u8) -> Self { Self { k: k.into(), elements: BTreeSet::new() } }
    pub fn insert(&mut self, element: u32) {
        self.elements.insert(element);
        if self.elements.len() > self.k { self.elements.pop_first(); }
    }
    pub fn merge(&mut self, other: &Self) { other.elements.iter().for_each(|&element| self.insert(element)); }
    pub fn to_vec(&self) -> Vec<u32> { self.elements.iter().copied().collect() }
}

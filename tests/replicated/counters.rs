use std::collections::{BTreeMap, HashMap};

/// Has observers of its id, of its own share and of its merges, none of which is shared state.
#[derive(Clone)]
pub struct PnCounter { id: u8, added: HashMap<u8, u64>, removed: HashMap<u8, u64>, merge_count: u32 }
impl PnCounter {
    pub fn new(id: u8) -> Self { Self { id, added: HashMap::new(), removed: HashMap::new(), merge_count: 0 } }
    pub fn add(&mut self, amount: u64) { *self.added.entry(self.id).or_default() += amount; }
    pub fn subtract(&mut self, amount: u64) { *self.removed.entry(self.id).or_default() += amount; }
    pub fn merge(&mut self, other: Self) {
        self.merge_count += 1;
        for (own, other) in [(&mut self.added, other.added), (&mut self.removed, other.removed)] {
            for (id, count) in other { own.entry(id).and_modify(|it| *it = count.max(*it)).or_insert(count); }
        }
    }
    pub fn value(&self) -> i64 { self.added.values().sum::<u64>().wrapping_sub(self.removed.values().sum()) as i64 }
    pub fn label(&self) -> String { format!("replica {}", self.id) }
    pub fn contribution(&self) -> u64 { self.added.get(&self.id).copied().unwrap_or(0) }
    pub fn merge_count(&self) -> u32 { self.merge_count }
}

/// Decrements its own slot, which the maximum in `merge` undoes.
#[derive(Clone)]
pub struct DecrementingCounter { slot: usize, counts: Vec<i64> }
impl DecrementingCounter {
    pub fn new(slot: usize, size: usize) -> Self { Self { slot, counts: vec![0; size.min(64)] } }
    pub fn increment(&mut self) { self.counts[self.slot] += 1; }
    pub fn decrement(&mut self) { self.counts[self.slot] -= 1; }
    pub fn join(&mut self, other: &Self) {
        for (own, other) in self.counts.iter_mut().zip(&other.counts) { *own = (*own).max(*other); }
    }
    pub fn value(&self) -> i64 { self.counts.iter().sum() }
}

/// Needs exactly-once delivery. Its operation has no `Debug` and no public field.
#[derive(Default)]
pub struct DeltaCounter { total: i64 }
#[derive(Clone)]
pub struct Delta(i64);
impl DeltaCounter {
    pub fn add(&mut self, amount: i32) -> Delta { self.total += i64::from(amount); Delta(amount.into()) }
    pub fn apply(&mut self, delta: &Delta) { self.total += delta.0; }
    pub fn total(&self) -> i64 { self.total }
}

/// Immutable, and each update names its actor.
#[derive(Clone, Default)]
pub struct PersistentCounter { counts: BTreeMap<String, u32> }
impl PersistentCounter {
    pub fn incremented(&self, actor: &str) -> Self {
        let mut next = self.clone();
        *next.counts.entry(actor.into()).or_default() += 1;
        next
    }
    pub fn merged(&self, other: &Self) -> Self {
        let mut next = self.clone();
        for (actor, &count) in &other.counts { next.counts.entry(actor.clone()).and_modify(|it| *it = count.max(*it)).or_insert(count); }
        next
    }
    pub fn value(&self) -> u32 { self.counts.values().sum() }
}

/// The midpoint is symmetric, but neither idempotent nor associative.
#[derive(Clone, Default)]
pub struct Midpoint { value: u64 }
impl Midpoint {
    pub fn set(&mut self, value: u16) { self.value = 1024 * u64::from(value); }
    pub fn merge(&mut self, other: &Self) { self.value = self.value.midpoint(other.value); }
    pub fn get(&self) -> u64 { self.value }
}

/// Is no replicated type, although it takes a second instance and returns what it takes.
#[derive(Clone, Default)]
pub struct Jobs { queue: Vec<Job> }
#[derive(Clone, Debug, PartialEq)]
pub struct Job { pub priority: u8 }
impl Jobs {
    pub fn push(&mut self, job: Job) { self.queue.push(job); }
    pub fn pop(&mut self) -> Option<Job> { self.queue.pop() }
    /// Idempotent.
    pub fn clear(&mut self) { self.queue.clear(); }
    pub fn append(&mut self, other: &mut Self) { self.queue.append(&mut other.queue); }
    pub fn len(&self) -> usize { self.queue.len() }
}

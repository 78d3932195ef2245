//! Types over the standard collections.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

#[derive(Default)]
pub struct TwoPhase {
    added: HashSet<u32>,
    removed: HashSet<u32>,
}

impl TwoPhase {
    pub fn add(&mut self, x: u32) -> bool {
        !self.removed.contains(&x) && self.added.insert(x)
    }
    pub fn remove(&mut self, x: u32) -> bool {
        self.added.contains(&x) && self.removed.insert(x)
    }
    pub fn contains(&self, x: u32) -> bool {
        self.added.contains(&x) && !self.removed.contains(&x)
    }
    pub fn len(&self) -> usize {
        self.added.len() - self.removed.len()
    }
}

#[derive(Default)]
pub struct Graveyard {
    live: BTreeSet<i64>,
    buried: BTreeSet<i64>,
}

impl Graveyard {
    pub fn insert(&mut self, x: i64) {
        if !self.buried.contains(&x) {
            self.live.insert(x);
        }
    }
    pub fn delete(&mut self, x: i64) {
        if self.buried.insert(x) {
            self.live.remove(&x);
        }
    }
    pub fn contains(&self, x: &i64) -> bool {
        self.live.contains(x)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Live(i32),
    Tombstone,
}

#[derive(Default)]
pub struct Tombstones {
    slots: HashMap<u8, Slot>,
    live: usize,
}

impl Tombstones {
    pub fn put(&mut self, key: u8, value: i32) -> bool {
        if let Some(Slot::Tombstone) = self.slots.get(&key) {
            return false;
        }
        if self.slots.insert(key, Slot::Live(value)).is_none() {
            self.live += 1;
        }
        true
    }
    pub fn delete(&mut self, key: u8) -> Option<i32> {
        let Slot::Live(value) = self.slots.insert(key, Slot::Tombstone)? else { return None };
        self.live -= 1;
        Some(value)
    }
    pub fn get(&self, key: u8) -> Option<i32> {
        self.slots.get(&key).and_then(|slot| match *slot {
            Slot::Live(value) => Some(value),
            Slot::Tombstone => None,
        })
    }
    pub fn len(&self) -> usize {
        self.live
    }
}

#[derive(Default)]
pub struct Bag {
    counts: HashMap<i32, u8>,
}

impl Bag {
    pub fn add(&mut self, x: i32) {
        self.counts.entry(x).and_modify(|count| *count = count.saturating_add(1)).or_insert(1);
    }
    pub fn remove(&mut self, x: i32) -> bool {
        let Some(count) = self.counts.get_mut(&x) else { return false };
        *count -= 1;
        if *count == 0 {
            self.counts.remove(&x);
        }
        true
    }
    pub fn contains(&self, x: i32) -> bool {
        self.counts.contains_key(&x)
    }
    pub fn count(&self, x: i32) -> u8 {
        *self.counts.get(&x).unwrap_or(&0)
    }
}

#[derive(Default)]
pub struct Edges {
    successors: HashMap<u8, HashSet<u8>>,
}

impl Edges {
    pub fn link(&mut self, from: u8, to: u8) -> bool {
        self.successors.entry(from).or_default().insert(to)
    }
    pub fn degree(&self, from: u8) -> usize {
        self.successors.get(&from).map_or(0, HashSet::len)
    }
}

pub struct Window {
    items: VecDeque<u8>,
    width: usize,
}

impl Window {
    pub fn new() -> Window {
        Window { items: VecDeque::with_capacity(4), width: 4 }
    }
    pub fn push(&mut self, item: u8) -> Option<u8> {
        self.items.push_front(item);
        if self.items.len() > self.width { self.items.pop_back() } else { None }
    }
    pub fn oldest(&self) -> Option<u8> {
        self.items.back().cloned()
    }
    pub fn clear(&mut self) {
        self.items.clear()
    }
}

#[derive(Default)]
pub struct Ring {
    cells: [i8; 4],
    head: usize,
    len: usize,
}

impl Ring {
    pub fn push(&mut self, item: i8) -> bool {
        if self.len == self.cells.len() {
            return false;
        }
        self.cells[(self.head + self.len) % 4] = item;
        self.len += 1;
        true
    }
    pub fn pop(&mut self) -> Option<i8> {
        self.len = self.len.checked_sub(1)?;
        let item = self.cells[self.head];
        self.head = (self.head + 1) % 4;
        Some(item)
    }
    pub fn len(&self) -> usize {
        self.len
    }
}

#[derive(Default)]
pub struct Stepper {
    position: u32,
}

impl Stepper {
    pub fn walk(&mut self, steps: u8) {
        let mut left = steps;
        while left > 0 && self.position < 1000 {
            self.position += 1;
            left -= 1;
        }
    }
    pub fn has_arrived(&self) -> bool {
        self.position >= 1000
    }
}

#[derive(Default)]
pub struct Ticker {
    ticks: u64,
}

impl Ticker {
    pub fn tick(&mut self, times: u8) {
        for _ in 0..times {
            self.ticks = self.ticks.wrapping_add(1);
        }
    }
    pub fn rewind(&mut self, times: u16) {
        let mut done = 0;
        while done < times {
            self.ticks = self.ticks.wrapping_sub(2);
            done += 1;
        }
    }
    pub fn ticks(&self) -> u64 {
        self.ticks
    }
}

#[derive(Default)]
pub struct Dial {
    hour: u32,
}

impl Dial {
    pub fn turn(&mut self, hours: u8) {
        self.hour += u32::from(hours);
        loop {
            match self.hour.checked_sub(12) {
                Some(less) => self.hour = less,
                None => break,
            }
        }
    }
    pub fn hour(&self) -> u32 {
        self.hour
    }
}

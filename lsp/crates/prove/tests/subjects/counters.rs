//! Counters and accounts.

use std::collections::{BTreeMap, HashMap, hash_map::Entry};

const LIMIT: u32 = 10 * 5;

#[derive(Default)]
pub struct Bounded {
    count: u32,
}

impl Bounded {
    pub fn increment(&mut self) -> bool {
        (self.count < LIMIT).then(|| self.count += 1).is_some()
    }
    pub fn decrement(&mut self) -> bool {
        let Some(less) = self.count.checked_sub(1) else { return false };
        self.count = less;
        true
    }
    pub fn is_full(&self) -> bool {
        self.count == LIMIT
    }
    pub fn room(&self) -> u32 {
        LIMIT - self.count
    }
}

#[derive(Clone, Default)]
pub struct UpDown {
    up: u64,
    down: u64,
}

impl UpDown {
    pub fn add(&mut self, delta: i32) {
        let side = if delta < 0 { &mut self.down } else { &mut self.up };
        *side += u64::from(delta.unsigned_abs());
    }
    pub fn merge(&mut self, other: &Self) {
        self.up = self.up.max(other.up);
        self.down = self.down.max(other.down);
    }
    pub fn value(&self) -> i64 {
        self.up as i64 - self.down as i64
    }
}

#[derive(Default)]
pub struct PerReplica {
    counts: [u32; 3],
}

impl PerReplica {
    pub fn bump(&mut self, replica: usize) {
        self.counts[replica % 3] += 1;
    }
    pub fn merge(&mut self, other: &PerReplica) {
        for (own, theirs) in self.counts.iter_mut().zip(other.counts.iter()) {
            *own = (*own).max(*theirs);
        }
    }
    pub fn total(&self) -> u64 {
        self.counts.iter().map(|&count| count as u64).sum()
    }
}

#[derive(Default)]
pub struct GrowOnly {
    counts: BTreeMap<u8, u64>,
}

impl GrowOnly {
    pub fn increment(&mut self, node: u8, by: u32) {
        *self.counts.entry(node).or_default() += by as u64;
    }
    pub fn value(&self) -> u64 {
        self.counts.values().sum()
    }
}

#[derive(Debug, PartialEq, Eq, Clone, Copy)]
pub enum Refusal {
    Frozen,
    Short { by: u64 },
    Overflow,
}

pub struct Account {
    balance: u64,
    frozen: bool,
}

impl Default for Account {
    fn default() -> Self {
        Self { balance: 0, frozen: false }
    }
}

impl Account {
    fn open(&self) -> Result<(), Refusal> {
        if self.frozen { Err(Refusal::Frozen) } else { Ok(()) }
    }
    pub fn deposit(&mut self, amount: u64) -> Result<(), Refusal> {
        self.open()?;
        self.balance = self.balance.checked_add(amount).ok_or(Refusal::Overflow)?;
        Ok(())
    }
    pub fn withdraw(&mut self, amount: u64) -> Result<(), Refusal> {
        self.open()?;
        match self.balance {
            balance if balance < amount => Err(Refusal::Short { by: amount - balance }),
            _ => {
                self.balance -= amount;
                Ok(())
            }
        }
    }
    pub fn freeze(&mut self) {
        self.frozen = true;
    }
    pub fn balance(&self) -> u64 {
        self.balance
    }
}

#[derive(Default)]
pub struct Bank {
    balances: HashMap<String, u32>,
}

impl Bank {
    pub fn open(&mut self, name: &str) -> bool {
        match self.balances.entry(name.to_string()) {
            Entry::Occupied(_) => false,
            Entry::Vacant(vacancy) => {
                vacancy.insert(100);
                true
            }
        }
    }
    pub fn pay(&mut self, name: &str, amount: u32) -> Result<(), &'static str> {
        let balance = self.balances.get_mut(name).ok_or("no such account")?;
        *balance = balance.checked_sub(amount).ok_or("insufficient funds")?;
        Ok(())
    }
    pub fn balance(&self, name: &str) -> Option<u32> {
        self.balances.get(name).copied()
    }
}

pub struct Semaphore {
    free: usize,
    held: usize,
    permits: usize,
}

impl Semaphore {
    pub fn new(permits: usize) -> Option<Self> {
        (permits > 0).then_some(Semaphore { free: permits, held: 0, permits })
    }
    pub fn acquire(&mut self) -> bool {
        if self.free == 0 {
            return false;
        }
        (self.free, self.held) = (self.free - 1, self.held + 1);
        true
    }
    pub fn release(&mut self) {
        assert!(self.held > 0, "{} permits are free and none is held", self.free);
        self.held -= 1;
        self.free += 1;
    }
    pub fn permits(&self) -> usize {
        self.free + self.held
    }
    pub fn is_idle(&self) -> bool {
        self.free == self.permits
    }
}

#[derive(Default)]
pub struct Clock {
    minutes: u16,
}

impl Clock {
    const DAY: u32 = 24 * 60;

    pub fn advance(&mut self, minutes: u16) {
        self.minutes = ((u32::from(self.minutes) + minutes as u32) % Self::DAY) as u16;
    }
    pub fn hour(&self) -> u16 {
        self.minutes / 60
    }
}

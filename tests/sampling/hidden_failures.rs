//! Types whose calls fail to commute only where uniform random sampling does not look.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

/// A withdrawal needs four particular calls before it.
#[derive(Default)]
pub struct Vault {
    balances: HashMap<u32, u64>,
    grants: HashMap<(u32, u32), u64>,
}

impl Vault {
    pub fn open(&mut self, owner: u32) {
        self.balances.entry(owner).or_insert(0);
    }
    pub fn deposit(&mut self, owner: u32, amount: u64) {
        if let Some(balance) = self.balances.get_mut(&owner) {
            *balance = balance.saturating_add(amount);
        }
    }
    pub fn grant(&mut self, owner: u32, agent: u32, amount: u64) {
        if owner != agent && self.balances.contains_key(&agent) {
            self.grants.insert((owner, agent), amount);
        }
    }
    pub fn withdraw(&mut self, owner: u32, agent: u32, amount: u64) -> bool {
        match (self.grants.get_mut(&(owner, agent)), self.balances.get_mut(&owner)) {
            (Some(grant), Some(balance)) if amount <= *grant && amount <= *balance => {
                (*grant, *balance) = (*grant - amount, *balance - amount);
                true
            }
            _ => false,
        }
    }
}

/// No literal of the source is an argument that writes.
#[derive(Default)]
pub struct Combination {
    value: u8,
}

impl Combination {
    pub fn dial(&mut self, a: u16, b: u32, value: u8) {
        if 3 * u64::from(a) + 7 * u64::from(b) == 7_000_021 {
            self.value = value;
        }
    }
    pub fn get(&self) -> u8 {
        self.value
    }
}

#[derive(Default)]
pub struct Interpreter {
    variables: BTreeMap<String, i64>,
}

impl Interpreter {
    pub fn execute(&mut self, line: &str) {
        if let ["LET", name, value] = line.split(' ').collect::<Vec<_>>()[..] {
            self.variables.extend(value.parse().map(|value| (name.to_string(), value)));
        }
    }
    pub fn get(&self, name: &str) -> Option<i64> {
        self.variables.get(name).copied()
    }
}

#[derive(Default)]
pub struct Headers {
    names: BTreeSet<String>,
}

impl Headers {
    pub fn add(&mut self, name: &str) {
        self.names.insert(name.to_lowercase());
    }
    pub fn has(&self, name: &str) -> bool {
        self.names.contains(&name.to_lowercase())
    }
}

/// Two keys share a slot with probability 1/1,024.
#[derive(Default)]
pub struct DirectMapped {
    slots: BTreeMap<u64, (u64, u8)>,
}

fn get_slot(key: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish() >> 54
}

impl DirectMapped {
    pub fn put(&mut self, key: u64, value: u8) {
        self.slots.insert(get_slot(key), (key, value));
    }
    pub fn get(&self, key: u64) -> Option<u8> {
        self.slots.get(&get_slot(key)).filter(|entry| entry.0 == key).map(|entry| entry.1)
    }
}

/// Only the bytes that some instance exported are accepted.
#[derive(Default)]
pub struct Replica {
    value: u8,
}

impl Replica {
    pub fn set(&mut self, value: u8) {
        self.value = value;
    }
    pub fn export(&self) -> Vec<u8> {
        [&get_slot(self.value.into()).to_le_bytes()[..], &[self.value]].concat()
    }
    pub fn import(&mut self, bytes: &[u8]) {
        let candidate = Replica { value: bytes.last().copied().unwrap_or(0) };
        if candidate.export() == bytes {
            *self = candidate;
        }
    }
}

/// Only `==` shows the order of the entries.
#[derive(Default, PartialEq)]
pub struct AuditLog {
    entries: Vec<u32>,
}

impl AuditLog {
    pub fn append(&mut self, entry: u32) {
        self.entries.push(entry);
    }
    pub fn len(&self) -> usize {
        self.entries.len()
    }
}

/// The groups come in hash order, and their members in insertion order.
#[derive(Default)]
pub struct Groups {
    members: HashMap<u8, Vec<u8>>,
}

impl Groups {
    pub fn join(&mut self, group: u8, member: u8) {
        self.members.entry(group).or_default().push(member);
    }
    pub fn list(&self) -> Vec<(u8, Vec<u8>)> {
        self.members.clone().into_iter().collect()
    }
}

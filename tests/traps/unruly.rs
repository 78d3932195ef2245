use std::collections::HashSet;
use std::sync::Mutex;

/// Most of its methods misbehave, each in its own way.
#[derive(Default)]
pub struct Unruly {
    items: HashSet<u32>,
    bits: Vec<bool>,
    lock: Mutex<()>,
}

impl Unruly {
    pub fn add(&mut self, x: u32) -> bool {
        println!("adding {x}");
        self.items.insert(x)
    }
    /// In hash order, which differs between two equal sets.
    pub fn items(&self) -> Vec<u32> {
        self.items.iter().copied().collect()
    }
    /// Fine for small `i`.
    pub fn mark(&mut self, i: usize) {
        self.bits.resize(self.bits.len().max(i.saturating_add(1)), false);
        self.bits[i] = true;
    }
    pub fn any(&self) -> Option<u32> {
        self.items.iter().next().copied()
    }
    pub fn evict(&mut self) {
        self.any().map(|x| self.items.remove(&x));
    }
    pub fn address(&self) -> usize {
        self as *const Unruly as usize
    }
    pub fn spin(&self) {
        loop {
            std::hint::spin_loop();
        }
    }
    pub fn deadlock(&self) {
        let _guards = (self.lock.lock(), self.lock.lock());
    }
    pub fn abort(&self) {
        std::process::abort();
    }
    pub fn exit(&self, status: i32) {
        std::process::exit(status);
    }
    pub fn hoard(&self) {
        loop {
            std::hint::black_box(vec![0u8; 1 << 20]).leak();
        }
    }
    pub fn recurse(&self) -> u64 {
        std::hint::black_box(self).recurse() / 3 + std::hint::black_box(1)
    }
    pub fn fail(&self) {
        panic!("always");
    }
}

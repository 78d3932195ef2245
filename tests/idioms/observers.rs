//! Types in which the order of two calls of `push` shows only in one particular way.

use std::cell::{Cell, RefCell};
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, channel};

macro_rules! logs {
    ($($name:ident)*) => {$(
        #[derive(Default)]
        pub struct $name(Vec<u32>);
        impl $name {
            pub fn push(&mut self, item: u32) { self.0.push(item) }
            pub fn len(&self) -> usize { self.0.len() }
        }
    )*};
}
logs!(ByConversion ByAsRef ByFreeFunction ByPrinter ByWriter ByTextWriter ByBuffer ByPredicate ByFold BySnapshot ByOwnEquality);

impl From<&ByConversion> for String {
    fn from(log: &ByConversion) -> String { format!("{:?}", log.0) }
}
impl AsRef<[u32]> for ByAsRef {
    fn as_ref(&self) -> &[u32] { &self.0 }
}
pub fn into_items(log: ByFreeFunction) -> Vec<u32> { log.0 }

#[derive(Default)]
pub struct Printer;
impl Printer {
    pub fn print(&self, log: &ByPrinter) -> String { format!("{:?}", log.0) }
}
impl ByWriter {
    pub fn write_to(&self, mut output: impl std::io::Write) -> std::io::Result<()> { write!(output, "{:?}", self.0) }
}
impl ByTextWriter {
    pub fn render<W: std::fmt::Write>(&self, output: &mut W) -> std::fmt::Result { write!(output, "{:?}", self.0) }
}
impl ByBuffer {
    pub fn copy_to(&self, buffer: &mut Vec<u32>) { buffer.extend(&self.0) }
}
impl ByPredicate {
    pub fn count(&self, mut predicate: impl FnMut(&u32) -> bool) -> usize { self.0.iter().filter(|it| predicate(it)).count() }
}
impl ByFold {
    pub fn with_items<R>(&self, read: impl FnOnce(&[u32]) -> R) -> R { read(&self.0) }
}

pub struct Snapshot(Vec<u32>);
impl Snapshot {
    pub fn get(&self, index: usize) -> Option<u32> { self.0.get(index).copied() }
}
impl BySnapshot {
    pub fn snapshot(&self) -> Snapshot { Snapshot(self.0.clone()) }
}
impl PartialEq for ByOwnEquality {
    fn eq(&self, other: &Self) -> bool { self.0 == other.0 }
}

#[derive(Default, PartialEq)]
pub struct ByDerivedEquality(Vec<u32>);
impl ByDerivedEquality {
    pub fn push(&mut self, item: u32) { self.0.push(item) }
    pub fn len(&self) -> usize { self.0.len() }
}

#[derive(Default)]
pub struct ByCallback(Vec<Box<dyn Fn(u32) + Send>>);
impl ByCallback {
    pub fn listen(&mut self, listener: Box<dyn Fn(u32) + Send>) { self.0.push(listener) }
    pub fn push(&self, item: u32) { self.0.iter().for_each(|listener| listener(item)) }
}

pub struct BySender(Sender<u32>);
impl BySender {
    pub fn new(sender: Sender<u32>) -> Self { Self(sender) }
    pub fn push(&self, item: u32) { _ = self.0.send(item) }
}

pub struct Subscription(Receiver<u32>);
impl Subscription {
    pub fn recv(&self) -> u32 { self.0.recv().unwrap() }
    pub fn try_next(&mut self) -> Option<u32> { self.0.try_recv().ok() }
}
#[derive(Default)]
pub struct BySubscription(Vec<(bool, Sender<u32>)>);
impl BySubscription {
    pub fn subscribe(&mut self, is_even: bool) -> Subscription {
        let (sender, receiver) = channel();
        self.0.push((is_even, sender));
        Subscription(receiver)
    }
    pub fn push(&mut self, item: u32) { self.0.retain(|(_, sender)| sender.send(item).is_ok()) }
}

#[derive(Default)]
pub struct ByListInMap(HashMap<bool, Vec<u32>>);
impl ByListInMap {
    pub fn push(&mut self, item: u32) {
        [false, true].into_iter().for_each(|key| self.0.entry(key).or_default().push(item))
    }
    pub fn iter(&self) -> impl Iterator<Item = (&bool, &Vec<u32>)> { self.0.iter() }
}

/// The order of a hash container is ignored at any depth.
#[derive(Default)]
pub struct SetInList([HashSet<u32>; 2]);
impl SetInList {
    pub fn push(&mut self, item: u32) { self.0[item as usize % 2].insert(item); }
    pub fn sets(&self) -> &[HashSet<u32>] { &self.0 }
}

/// Its `Debug` output shows the layout of the heap, which `pop` shows to be irrelevant.
#[derive(Debug, Default)]
pub struct Heap(BinaryHeap<u32>);
impl Heap {
    pub fn push(&mut self, item: u32) { self.0.push(item) }
    pub fn pop(&mut self) -> Option<u32> { self.0.pop() }
}

pub struct Permit<'a>(&'a Cell<u32>);
impl Drop for Permit<'_> {
    fn drop(&mut self) { self.0.set(self.0.get() - 1) }
}
#[derive(Default)]
pub struct Semaphore(Cell<u32>);
impl Semaphore {
    pub fn try_acquire(&self) -> Option<Permit<'_>> {
        (self.0.get() < 2).then(|| { self.0.set(self.0.get() + 1); Permit(&self.0) })
    }
    pub fn used(&self) -> u32 { self.0.get() }
    pub fn drain(&mut self) -> u32 { self.0.get() }
}

pub struct Lease(u32, Rc<RefCell<Vec<u32>>>);
impl Drop for Lease {
    fn drop(&mut self) { self.1.borrow_mut().push(self.0) }
}
/// Only dropping a lease gives `forget` something to forget.
#[derive(Default)]
pub struct Leases(Rc<RefCell<Vec<u32>>>);
impl Leases {
    pub fn lease(&self, id: u32) -> Lease { Lease(id, self.0.clone()) }
    pub fn forget(&self) { self.0.take(); }
    pub fn expired(&self) -> usize { self.0.borrow().len() }
}

#[derive(PartialEq)]
pub struct Ticket(u32);
pub struct Receipt(u32);
#[derive(Default)]
pub struct Dispenser { issued: u32, open: Vec<u32> }
impl Dispenser {
    pub fn take(&mut self) -> Ticket { self.issued += 1; Ticket(self.issued) }
    pub fn deposit(&mut self) -> Receipt { self.open.push(self.open.len() as u32); Receipt(self.open.len() as u32 - 1) }
    pub fn redeem(&mut self, receipt: Receipt) { self.open[receipt.0 as usize] = u32::MAX }
    pub fn redeemed(&self) -> usize { self.open.iter().filter(|it| **it == u32::MAX).count() }
    pub fn adder(&self) -> (u32, impl Fn(u32) -> u32) { (self.issued, |n| n + 1) }
}

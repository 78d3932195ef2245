//! Types in which `reset` and `get` commute, except in states that one particular route reaches.

use std::cell::RefCell;
use std::collections::{BTreeMap, btree_map};
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

macro_rules! registers {
    ($($name:ident)*) => {$(
        #[derive(Default)]
        pub struct $name { value: u32 }
        impl $name {
            pub fn reset(&mut self) { self.value = 0 }
            pub fn get(&self) -> u32 { self.value }
        }
    )*};
}
registers!(ByTryFrom ByFromStr ByFromIterator ByBuilder ByFreeConstructor ByFreeWriter ByArc ByConstant);
registers!(ByWrappedSuccessor ByOperator ByIndexMut ByIterMut ByGuard ByEntry ByTransaction);

impl TryFrom<i8> for ByTryFrom {
    type Error = ();
    fn try_from(value: i8) -> Result<Self, ()> { Ok(Self { value: value.try_into().map_err(drop)? }) }
}

impl std::str::FromStr for ByFromStr {
    type Err = ();
    fn from_str(text: &str) -> Result<Self, ()> { Ok(Self { value: text.len() as u32 }) }
}

impl FromIterator<bool> for ByFromIterator {
    fn from_iter<I: IntoIterator<Item = bool>>(items: I) -> Self {
        Self { value: items.into_iter().count() as u32 }
    }
}

#[derive(Default)]
pub struct Builder { width: Option<u8>, height: Option<u8> }
impl Builder {
    pub fn width(self, width: u8) -> Self { Self { width: Some(width), ..self } }
    pub fn height(&mut self, height: u8) -> &mut Self { self.height = Some(height); self }
    pub fn build(&self) -> Option<ByBuilder> {
        Some(ByBuilder { value: u32::from(self.width?) * u32::from(self.height?) })
    }
}

pub mod functions {
    pub fn open(value: u32) -> (bool, super::ByFreeConstructor) { (true, super::ByFreeConstructor { value }) }
    pub fn store(value: u32, target: &mut super::ByFreeWriter) { target.value = value }
}

impl ByConstant {
    pub const ONE: Self = Self { value: 1 };
}

impl ByArc {
    pub fn shared(value: u32) -> Arc<Mutex<Self>> { Arc::new(Mutex::new(Self { value })) }
}

impl ByWrappedSuccessor {
    pub fn next(&self) -> Option<(u8, Box<Self>)> { Some((0, Box::new(Self { value: self.value.checked_add(1)? }))) }
}

impl std::ops::BitOr<u32> for &ByOperator {
    type Output = ByOperator;
    fn bitor(self, bits: u32) -> ByOperator { ByOperator { value: self.value | bits } }
}

impl Index<bool> for ByIndexMut {
    type Output = u32;
    fn index(&self, _: bool) -> &u32 { &self.value }
}
impl IndexMut<bool> for ByIndexMut {
    fn index_mut(&mut self, _: bool) -> &mut u32 { &mut self.value }
}

impl ByIterMut {
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (usize, &mut u32)> { [&mut self.value].into_iter().enumerate() }
}

pub struct Guard<'a>(&'a mut u32);
impl Deref for Guard<'_> {
    type Target = u32;
    fn deref(&self) -> &u32 { self.0 }
}
impl DerefMut for Guard<'_> {
    fn deref_mut(&mut self) -> &mut u32 { self.0 }
}
impl ByGuard {
    pub fn peek_mut(&mut self) -> Option<Guard<'_>> { Some(Guard(&mut self.value)) }
}

pub enum Entry<'a> { Vacant(VacantEntry<'a>), Occupied }
pub struct VacantEntry<'a>(&'a mut u32);
impl VacantEntry<'_> {
    pub fn insert(self, value: u32) { *self.0 = value }
}
impl ByEntry {
    pub fn entry(&mut self) -> Entry<'_> {
        if self.value == 0 { Entry::Vacant(VacantEntry(&mut self.value)) } else { Entry::Occupied }
    }
}

pub struct Transaction<'a> { target: &'a mut u32, staged: u32 }
impl Transaction<'_> {
    pub fn stage(&mut self, value: u32) { self.staged = value }
    pub fn commit(self) { *self.target = self.staged }
}
impl ByTransaction {
    pub fn begin(&mut self) -> Transaction<'_> { Transaction { target: &mut self.value, staged: 0 } }
}

#[derive(Default)]
pub enum ByVariant { #[default] Empty, Full { value: u32 } }
impl ByVariant {
    pub fn reset(&mut self) { *self = Self::Empty }
    pub fn get(&self) -> bool { matches!(self, Self::Empty) }
}

#[derive(Default)]
pub struct ByStandardEntry(BTreeMap<u8, u8>);
impl ByStandardEntry {
    pub fn entry(&mut self, key: u8) -> btree_map::Entry<'_, u8, u8> { self.0.entry(key) }
    pub fn reset(&mut self) { self.0.clear() }
    pub fn get(&self) -> usize { self.0.len() }
}

#[derive(Default)]
pub struct ByLock(Mutex<u32>);
impl ByLock {
    pub fn lock(&self) -> MutexGuard<'_, u32> { self.0.lock().unwrap() }
    pub fn reset(&self) { *self.lock() = 0 }
    pub fn get(&self) -> u32 { *self.lock() }
}

#[derive(Default)]
pub struct BySharedCell(Rc<RefCell<u32>>);
impl BySharedCell {
    pub fn share(&self) -> Rc<RefCell<u32>> { self.0.clone() }
    pub fn reset(&self) { self.0.take(); }
    pub fn get(&self) -> u32 { *self.0.borrow() }
}

pub struct ByTime(Instant);
impl ByTime {
    pub fn new() -> Self { Self(Instant::now()) }
    pub fn reset(&mut self) { self.0 = Instant::now() }
    pub fn get(&self) -> bool { self.0.elapsed() > Duration::from_millis(200) }
}

pub struct ByWallClock(SystemTime);
impl ByWallClock {
    pub fn new() -> Self { Self(SystemTime::now()) }
    pub fn reset(&mut self) { self.0 = SystemTime::now() }
    pub fn get(&self) -> bool { self.0.elapsed().unwrap().as_secs() > 0 }
}

/// Neither its private helper nor its unchecked constructor is a route.
#[derive(Default)]
pub struct Unreachable { value: u32, reset_count: u32 }
fn corrupt(target: &mut Unreachable) { target.value = 1 }
impl Unreachable {
    pub fn new_unchecked(value: u32) -> Self { Self { value, reset_count: 0 } }
    pub fn reset(&mut self) { *self = Self { value: 0, reset_count: self.reset_count + 1 } }
    pub fn reset_count(&self) -> u32 { self.reset_count }
    pub fn get(&self) -> u32 { self.value }
}

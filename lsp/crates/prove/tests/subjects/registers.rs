//! Registers, written in different styles.

use std::cmp::{self, Ordering};
use std::mem;

#[derive(Default)]
pub struct LastWriterWins {
    stamp: (u64, u8),
    value: Option<i32>,
}

impl LastWriterWins {
    pub fn set(&mut self, time: u64, node: u8, value: i32) -> bool {
        match (time, node).cmp(&self.stamp) {
            Ordering::Less => false,
            Ordering::Equal if self.value >= Some(value) => false,
            _ => {
                *self = Self { stamp: (time, node), value: Some(value) };
                true
            }
        }
    }
    pub fn get(&self) -> Option<i32> {
        self.value
    }
}

pub struct CompareAndSwap(u32);

impl CompareAndSwap {
    pub const fn new(initial: u32) -> Self {
        Self(initial)
    }
    pub fn swap(&mut self, new: u32) -> u32 {
        mem::replace(&mut self.0, new)
    }
    pub fn exchange(&mut self, old: u32, new: u32) -> Result<u32, u32> {
        let Self(held) = self;
        if *held != old {
            return Err(*held);
        }
        Ok(mem::replace(held, new))
    }
    pub fn load(&self) -> u32 {
        self.0
    }
}

#[derive(Default)]
pub struct WriteOnce<T> {
    slot: Option<T>,
}

impl<T: Copy + PartialEq> WriteOnce<T> {
    pub fn new() -> Self {
        WriteOnce { slot: None }
    }
    pub fn set(&mut self, value: T) -> bool {
        *self.slot.get_or_insert(value) == value
    }
    pub fn get(&self) -> Option<&T> {
        self.slot.as_ref()
    }
    pub fn take_if_equal(&mut self, value: T) -> Option<T> {
        self.slot.take_if(|held| *held == value)
    }
}

#[derive(Default)]
pub struct Extremes {
    seen: Option<(i16, i16)>,
}

impl Extremes {
    pub fn record(&mut self, x: i16) {
        self.seen = Some(self.seen.map_or((x, x), |(low, high)| (cmp::min(low, x), high.max(x))));
    }
    pub fn spread(&self) -> Option<u16> {
        let (low, high) = self.seen?;
        Some(high.abs_diff(low))
    }
    pub fn covers(&self, x: i16) -> bool {
        self.seen.is_some_and(|(low, high)| (low..=high).contains(&x))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    #[default]
    Quiet,
    Warning,
    Alarm,
}

#[derive(Default)]
pub struct Siren {
    level: Level,
    raised: u8,
}

impl Siren {
    pub fn raise(&mut self, level: Level) {
        self.level = self.level.max(level);
        self.raised = self.raised.saturating_add(u8::from(level != Level::Quiet));
    }
    pub fn reset(&mut self) -> Level {
        use Level::*;
        if matches!(self.level, Warning | Alarm) {
            self.raised = 0;
        }
        mem::take(&mut self.level)
    }
    pub fn severity(&self) -> u8 {
        self.level as u8 * 10
    }
}

#[derive(Default)]
pub struct Flags {
    bits: u16,
}

impl Flags {
    pub fn set(&mut self, bit: u8) {
        self.bits |= 1 << (bit % 16);
    }
    pub fn toggle(&mut self, mask: u16) {
        self.bits ^= mask;
    }
    pub fn test(&self, bit: u8) -> bool {
        self.bits >> (bit & 15) & 1 == 1
    }
}

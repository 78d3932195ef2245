//! Methods whose signatures need more than literals. All of them are learned.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::future::Future;
use std::net::{IpAddr, SocketAddr};
use std::ops::Bound;
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Instant, SystemTime};

#[derive(Default)]
pub struct Closures(Vec<u32>);
impl Closures {
    pub fn push_with(&mut self, create: impl FnOnce() -> u32) { self.0.push(create()) }
    pub fn retain<F: FnMut(&u32) -> bool>(&mut self, predicate: F) { self.0.retain(predicate) }
    pub fn update(&mut self, change: &mut dyn FnMut(&mut u32)) { self.0.iter_mut().for_each(change) }
    pub fn map(&mut self, function: fn(u32) -> u32) { self.0.iter_mut().for_each(|it| *it = function(*it)) }
    pub fn sort_by(&mut self, compare: impl Fn(&u32, &u32) -> Ordering) { self.0.sort_by(compare) }
    pub fn fold<B>(&self, start: B, step: impl FnMut(B, &u32) -> B) -> B { self.0.iter().fold(start, step) }
}

struct Yield(bool);
impl Future for Yield {
    type Output = ();
    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut self.0, true) { Poll::Ready(()) } else { Poll::Pending }
    }
}

pub struct Futures(u32);
impl Futures {
    pub async fn connect() -> Result<Self, String> { Ok(Self(0)) }
    pub async fn set(&mut self, value: u32) { Yield(false).await; self.0 = value }
    pub fn get(&self) -> Pin<Box<dyn Future<Output = u32> + '_>> { Box::pin(async { self.0 }) }
    pub async fn load<F: Future<Output = u32>>(&mut self, fetch: impl FnOnce() -> F) { self.0 = fetch().await }
}

#[derive(Default)]
pub struct Standard(String);
impl Standard {
    pub fn path(&mut self, path: &Path) { self.0 = format!("{path:?}") }
    pub fn any_path(&mut self, path: impl AsRef<Path>) { self.path(path.as_ref()) }
    pub fn address(&mut self, address: IpAddr, socket: SocketAddr) { self.0 = format!("{address}{socket}") }
    pub fn time(&mut self, time: SystemTime) { self.0 = format!("{time:?}") }
    pub fn span(&mut self, start: Instant, end: Instant) { self.0 = format!("{:?}", end - start) }
    pub fn bound(&mut self, bound: Bound<&u32>, text: Cow<'_, str>) { self.0 = format!("{bound:?}{text}") }
    pub fn range(&mut self, range: core::range::RangeInclusive<u32>) { self.0 = format!("{range:?}") }
    pub fn infallible(&mut self, value: Result<u32, !>) -> Result<(), !> { self.0 = value?.to_string(); Ok(()) }
    pub fn read(&mut self, input: impl std::io::Read) { self.0 = input.bytes().count().to_string() }
    pub fn get(&self) -> &str { &self.0 }
}

pub trait Command { fn run(&self, value: u32) -> u32; }
pub struct Increment;
pub struct Multiply(pub u32);
impl Command for Increment { fn run(&self, value: u32) -> u32 { value.wrapping_add(1) } }
impl Command for Multiply { fn run(&self, value: u32) -> u32 { value.wrapping_mul(self.0) } }

/// Two calls with one implementor always commute.
#[derive(Default)]
pub struct Implementors(u32);
impl Implementors {
    pub fn generic<C: Command>(&mut self, command: C) { self.0 = command.run(self.0) }
    pub fn boxed(&mut self, command: Box<dyn Command>) { self.0 = command.run(self.0) }
    pub fn get(&self) -> u32 { self.0 }
}

pub struct Bounded<C> { command: C, value: u32 }
impl<C: Command> Bounded<C> {
    pub fn new(command: C) -> Self { Self { command, value: 1 } }
    pub fn step(&mut self) { self.value = self.command.run(self.value) }
    pub fn get(&self) -> u32 { self.value }
}

pub enum Event { Set(u32), Attach(std::fs::File), Batch(Vec<Event>) }
#[derive(Default)]
pub struct Variants(u32);
impl Variants {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Set(value) => self.0 = value,
            Event::Attach(_) => {}
            Event::Batch(events) => events.into_iter().for_each(|event| self.apply(event)),
        }
    }
    pub fn get(&self) -> u32 { self.0 }
}

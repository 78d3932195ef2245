//! Decodes the arguments of an operation and encodes its result.

use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};

use crate::clock;
use crate::instance::{Instance, Object};

/// Reads its arguments from the `Io`, and writes its result there.
pub type Operation = fn(&mut Object, &mut Io);

const WIDE: u64 = 1 << 63;

pub struct Io {
    pub(crate) operations: &'static [Operation],
    pub(crate) input: Vec<u64>,
    pub(crate) position: usize,
    pub(crate) output: Vec<u64>,
    /// A digest of the call's outputs other than its result.
    pub(crate) digest: u64,
    /// Bit `d` is set if the lists at nesting depth `d` of the result are to be sorted.
    pub(crate) unordered_depths: u8,
    /// A call needed a handle or an object that is unavailable.
    pub(crate) is_void: bool,
    /// Those of the object that is being called, and those of the other one. A handle may work
    /// only with the object that created it.
    pub(crate) handles: Vec<(u64, Box<dyn Any>)>,
    pub(crate) other_handles: Vec<(u64, Box<dyn Any>)>,
    pub(crate) lent: Vec<Box<dyn Any>>,
    pub(crate) returned: Vec<Instance>,
    /// The number of the experiment and of the operation that are running, shared with the parent.
    pub(crate) progress: *mut [u64; 2],
}

pub fn unused(_: &mut Object, _: &mut Io) {
    unwind()
}

pub fn hash<T: Hash + ?Sized>(value: &T) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn unwind() -> ! {
    resume_unwind(Box::new(()))
}

/// Returns an integer that is ordered as `x` is. Both zeros are one value, and so are all NaNs.
pub(crate) fn to_ordered_integer(x: f64) -> i128 {
    let magnitude = i128::from(if x.is_nan() { f64::NAN } else { x }.abs().to_bits());
    if x < 0.0 {
        -magnitude
    } else {
        magnitude
    }
}

impl Io {
    #[inline]
    pub fn word(&mut self) -> u64 {
        self.position += 1;
        self.input[self.position - 1]
    }

    pub fn int(&mut self) -> i128 {
        match self.word() {
            WIDE => i128::from(self.word()) << 64 | i128::from(self.word()),
            word => (word as i64).into(),
        }
    }

    pub fn float(&mut self) -> f64 {
        let key = self.int();
        f64::from_bits(key.unsigned_abs() as u64) * if key < 0 { -1.0 } else { 1.0 }
    }

    pub fn character(&mut self) -> char {
        char::from_u32(self.int() as u32).unwrap_or('?')
    }

    pub fn text(&mut self) -> String {
        (0..self.word()).map(|_| self.character()).collect()
    }

    /// Reads a variant index, and skips the field count.
    pub fn variant(&mut self) -> u64 {
        (self.word(), self.word()).0
    }

    pub fn list<T>(&mut self, item: fn(&mut Io) -> T) -> Vec<T> {
        let mut items = Vec::new();
        for _ in 0..self.word() {
            items.push(item(self));
        }
        items
    }

    /// Returns a reference that is valid until the experiment's objects are dropped.
    pub fn lend<T: 'static>(&mut self, value: T) -> &'static mut T {
        self.lent.push(Box::new(value));
        let value: *mut T =
            self.lent.last_mut().and_then(|value| value.downcast_mut()).unwrap_or_else(|| unwind());
        unsafe { &mut *value }
    }

    /// Reads a handle's digest, and returns the index of the latest handle that has it. Without
    /// one, the call is void.
    fn find_handle<T: 'static>(&mut self) -> Option<usize> {
        let digest = self.int() as u64;
        let index = self.handles.iter().rposition(|(other, it)| *other == digest && it.is::<T>());
        self.is_void |= index.is_none();
        index
    }

    pub fn clone_handle<T: Clone + 'static>(&mut self) -> Option<T> {
        self.borrow_handle().cloned()
    }

    /// The reference is valid until the handle is taken, or the experiment ends.
    pub fn borrow_handle<T: 'static>(&mut self) -> Option<&'static T> {
        let index = self.find_handle::<T>()?;
        self.handles[index].1.downcast_ref().map(|handle: &T| unsafe { &*(handle as *const T) })
    }

    pub fn take_handle<T: 'static>(&mut self) -> Option<T> {
        let index = self.find_handle::<T>()?;
        self.handles.remove(index).1.downcast().ok().map(|handle| *handle)
    }

    pub fn get_position(&self) -> usize {
        self.position
    }

    /// Returns a digest of `operation` and of the arguments that were read since `start`.
    pub fn get_call_key(&self, operation: usize, start: usize) -> u64 {
        hash(&(operation, &self.input[start..self.position]))
    }

    pub(crate) fn switch_object(&mut self) {
        std::mem::swap(&mut self.handles, &mut self.other_handles);
    }

    /// Builds an object that is an argument. It shares the clock of the object being called.
    pub fn object(&mut self) -> Object {
        let (mut object, written, running) =
            (None, self.output.len(), unsafe { (*self.progress)[1] });
        for _ in 0..self.word() {
            let operation = self.word();
            if !self.invoke(operation, &mut object) {
                self.is_void = true;
                unwind();
            }
        }
        self.output.truncate(written);
        self.returned.clear();
        self.report(1, running);
        object
    }

    #[inline]
    pub fn put_word(&mut self, word: u64) {
        self.output.push(word);
    }

    pub fn put_int(&mut self, n: i128) {
        match i64::try_from(n) {
            Ok(n) if n != i64::MIN => self.output.push(n as u64),
            _ => self.output.extend_from_slice(&[WIDE, (n >> 64) as u64, n as u64]),
        }
    }

    pub fn put_float(&mut self, x: f64) {
        self.put_int(to_ordered_integer(x));
    }

    pub fn put_text(&mut self, text: &str) {
        self.put_word(text.chars().count() as u64);
        text.chars().for_each(|c| self.put_word(c.into()));
    }

    pub fn put_digest(&mut self, digest: u64) {
        self.put_word(digest >> 1);
    }

    pub fn put_handle(&mut self, digest: u64, handle: Box<dyn Any>) {
        self.put_digest(digest);
        self.handles.push((digest >> 1, handle));
    }

    pub fn put_object(&mut self, object: Box<dyn Any>) {
        self.put_word(0);
        self.returned.push(Instance::new(object));
    }

    pub fn is_unordered_at(&self, list_depth: u32) -> bool {
        self.unordered_depths >> list_depth.min(7) & 1 == 1
    }

    pub fn put_list<T>(&mut self, items: Vec<T>, is_unordered: bool, put: fn(&mut Io, T)) {
        self.put_word(items.len() as u64);
        let mut starts = Vec::new();
        for item in items {
            if is_unordered {
                starts.push(self.output.len());
            }
            put(self, item);
        }
        self.sort(starts);
    }

    /// Sorts the last items of the output, given where they start.
    fn sort(&mut self, starts: Vec<usize>) {
        let mut items = std::collections::BinaryHeap::new();
        for start in starts.into_iter().rev() {
            items.push(self.output.split_off(start));
        }
        while let Some(item) = items.pop() {
            self.output.extend_from_slice(&item);
        }
    }

    /// Returns the length of the output, for [`Io::fold`].
    pub fn mark(&self) -> usize {
        self.output.len()
    }

    /// Moves what was written since `mark` from the result into the digest.
    pub fn fold(&mut self, mark: usize) {
        self.digest = hash(&(self.digest, &self.output[mark..]));
        self.output.truncate(mark);
    }

    pub(crate) fn report(&self, cell: usize, value: u64) {
        unsafe { (&raw mut (*self.progress)[cell]).write_volatile(value) }
    }

    /// Runs `operation` at the virtual time of `object`. Returns whether it returned.
    pub(crate) fn perform(&mut self, operation: u64, object: &mut Object) -> bool {
        clock::set_time(object.as_ref().map_or(0, |instance| instance.virtual_nanoseconds));
        let has_returned = self.invoke(operation, object);
        if let Some(instance) = object {
            instance.virtual_nanoseconds = clock::get_time();
        }
        has_returned
    }

    fn invoke(&mut self, operation: u64, object: &mut Object) -> bool {
        self.report(1, operation);
        let operation = self.operations[operation as usize];
        catch_unwind(AssertUnwindSafe(|| operation(object, self))).is_ok() && !self.is_void
    }
}

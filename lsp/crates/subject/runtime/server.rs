//! Runs the experiments of each request: builds two objects from one script, makes each side's
//! calls, and compares the objects' replies to the continuation.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::panic::{catch_unwind, AssertUnwindSafe};

use crate::coverage::Tracer;
use crate::instance::Object;
use crate::io::{hash, Io, Operation};
use crate::process_image::Snapshot;

const SLOT: u64 = 1 << 63;
/// Reported as the running operation while objects are dropped.
const NO_OPERATION: u64 = u64::MAX;

struct Words<'a>(&'a [u64]);

impl<'a> Words<'a> {
    fn next(&mut self) -> u64 {
        self.take(1)[0]
    }

    fn take(&mut self, count: u64) -> &'a [u64] {
        let (taken, rest) = self.0.split_at(count as usize);
        self.0 = rest;
        taken
    }

    /// Words that are preceded by their count.
    fn take_counted(&mut self) -> &'a [u64] {
        let count = self.next();
        self.take(count)
    }
}

/// The encoded calls of an experiment.
struct Experiment<'a> {
    /// The constructor and the calls before `repeated_calls`.
    first_calls: &'a [u64],
    /// Empty, or a program and a call count.
    repeated_calls: &'a [u64],
    last_calls: &'a [u64],
    sides: [&'a [u64]; 2],
    continuation: &'a [u64],
    slots: &'a [&'a [u64]],
    programs: &'a [Vec<u64>],
    /// For each operation, the nesting depths at which the lists in its result are sorted.
    unordered_depths: &'a [u8],
    /// Records the last call of the first side.
    tracer: Option<&'a Tracer>,
}

impl Experiment<'_> {
    /// Makes the next call of `calls`, and appends its result to the output if it returns.
    fn call(&self, calls: &mut Words, object: &mut Object, io: &mut Io) -> bool {
        let operation = calls.next();
        io.input.clear();
        for _ in 0..calls.next() {
            let header = calls.next();
            let words = if header & SLOT == 0 {
                calls.take(header)
            } else {
                self.slots[(header ^ SLOT) as usize]
            };
            io.input.extend_from_slice(words);
        }
        (io.position, io.digest, io.is_void) = (0, 0, false);
        io.unordered_depths = self.unordered_depths[operation as usize];
        io.returned.clear();
        let start = io.output.len();
        let has_returned = io.perform(operation, object);
        if !has_returned {
            io.output.truncate(start);
        }
        has_returned
    }

    /// As [`Experiment::call`], and replaces `trace` by the flags and the words of `tracer`.
    fn call_traced(
        &self,
        calls: &mut Words,
        object: &mut Object,
        io: &mut Io,
        (tracer, trace): (&Tracer, &mut Vec<u64>),
    ) -> bool {
        let old_digest = hash_bytes(object);
        trace.clear();
        trace.push(0);
        tracer.start();
        let has_returned = self.call(calls, object, io);
        let is_denied = tracer.stop(trace);
        trace[0] = u64::from(is_denied) | u64::from(hash_bytes(object) != old_digest) << 1;
        has_returned
    }

    /// Has `step` make each call of a cyclic sequence, while it returns true.
    fn for_each_call(&self, sequence: &[u64], step: &mut dyn FnMut(u64, &mut Words) -> bool) {
        let (program, mut calls) = (&self.programs[sequence[0] as usize], Words(&[]));
        for index in 0..sequence[1] {
            if calls.0.is_empty() {
                calls = Words(program);
            }
            if !step(index, &mut calls) {
                return;
            }
        }
    }

    fn build_object(&self, io: &mut Io) -> Option<Object> {
        let (mut object, mut is_built, mark) = (None, true, io.mark());
        let mut step = |_, calls: &mut Words| {
            is_built = is_built && self.call(calls, &mut object, io);
            io.output.truncate(mark);
            is_built
        };
        let mut calls = Words(self.first_calls);
        while !calls.0.is_empty() && step(0, &mut calls) {}
        if !self.repeated_calls.is_empty() {
            self.for_each_call(self.repeated_calls, &mut step);
        }
        let mut calls = Words(self.last_calls);
        while !calls.0.is_empty() && step(0, &mut calls) {}
        is_built.then_some(object)
    }

    /// Builds an object and writes its replies to the calls of `side`. Returns the object and
    /// whether all calls returned, or `None` if the experiment is invalid.
    fn run_side(&self, side: usize, io: &mut Io, trace: &mut Vec<u64>) -> Option<(Object, bool)> {
        let mut object = self.build_object(io)?;
        let (mut calls, mut all_returned) = (Words(self.sides[side]), true);
        while !calls.0.is_empty() {
            let status_index = io.mark();
            io.put_word(0);
            let has_returned = match self.tracer.filter(|_| side == 0) {
                Some(tracer) => self.call_traced(&mut calls, &mut object, io, (tracer, trace)),
                None => self.call(&mut calls, &mut object, io),
            };
            if has_returned {
                io.output[status_index] = 1;
                let mut digest = io.digest;
                for returned in std::mem::take(&mut io.returned) {
                    digest = hash(&(digest, self.record_continuation(&mut Some(returned), io)));
                }
                io.put_word(digest);
            } else if io.is_void {
                return None;
            } else {
                all_returned = false;
            }
        }
        Some((object, all_returned))
    }

    /// For each call of the continuation on `object`, its position and a digest of its reply.
    fn record_continuation(&self, object: &mut Object, io: &mut Io) -> Vec<([u64; 2], u64)> {
        let (mark, mut digests) = (io.mark(), Vec::new());
        for (number, sequence) in (1..).zip(self.continuation.chunks(2)) {
            self.for_each_call(sequence, &mut |index, calls| {
                let has_returned = self.call(calls, object, io);
                io.fold(mark);
                digests.push(([number, index], io.digest ^ u64::from(has_returned)));
                has_returned || io.is_void
            });
        }
        digests
    }

    /// The sequence of the continuation, and the call in it, at which the objects first differ.
    fn find_difference(&self, [left, right]: [&mut Object; 2], io: &mut Io) -> Option<[u64; 2]> {
        let (mark, mut found) = (io.mark(), None);
        for (number, sequence) in (1..).zip(self.continuation.chunks(2)) {
            self.for_each_call(sequence, &mut |index, calls| {
                io.switch_object();
                let first = (self.call(&mut Words(calls.0), left, io), io.digest);
                io.switch_object();
                let middle = io.mark();
                let second = (self.call(calls, right, io), io.digest);
                if first != second || io.output[mark..middle] != io.output[middle..] {
                    found = Some([number, index]);
                }
                io.output.truncate(mark);
                found.is_none() && (first.0 || io.is_void)
            });
            if found.is_some() {
                break;
            }
        }
        found
    }

    fn needs_second_object(&self) -> bool {
        !self.sides[1].is_empty() || !self.continuation.is_empty()
    }

    /// Runs the two sides with both objects alive. Writes the outcome, unless it is invalid.
    fn run(&self, io: &mut Io, trace: &mut Vec<u64>) -> Option<()> {
        let (mut left, left_returned) = self.run_side(0, io, trace)?;
        let mut difference = None;
        if self.needs_second_object() {
            io.switch_object();
            let (mut right, right_returned) = self.run_side(1, io, trace)?;
            if left_returned && right_returned {
                difference = self.find_difference([&mut left, &mut right], io);
            }
            io.report(1, NO_OPERATION);
        }
        io.report(1, NO_OPERATION);
        io.output.extend_from_slice(&difference.unwrap_or([0, 0]));
        Some(())
    }

    /// As [`Experiment::run`], but each object has the global state to itself.
    fn run_isolated(&self, globals: &Snapshot, io: &mut Io, trace: &mut Vec<u64>) -> Option<()> {
        let (mut records, mut spacers) = ([None, None], Vec::with_capacity(2));
        let side_count = 1 + usize::from(self.needs_second_object());
        for (side, record) in records.iter_mut().enumerate().take(side_count) {
            globals.restore();
            let (mut object, all_returned) = self.run_side(side, io, trace)?;
            *record = all_returned.then(|| self.record_continuation(&mut object, io));
            io.report(1, NO_OPERATION);
            io.handles.clear();
            // The next object must not reuse this one's address, or an address would seem repeatable.
            let value = object.as_ref().and_then(|instance| instance.value.as_deref());
            let size = value.map_or(0, size_of_val);
            drop(object);
            spacers.push(std::hint::black_box(Vec::<u8>::with_capacity(size)));
        }
        let difference = match &records {
            [Some(left), Some(right)] => left.iter().zip(right).find(|(a, b)| a != b),
            _ => None,
        };
        io.output.extend_from_slice(&difference.map_or([0, 0], |(left, _)| left.0));
        Some(())
    }
}

/// A digest of the bytes of the subject's value itself, without the memory that it points to.
fn hash_bytes(object: &Object) -> u64 {
    let Some(value) = object.as_ref().and_then(|instance| instance.value.as_deref()) else {
        return 0;
    };
    let start = std::ptr::from_ref(value).cast::<u8>();
    let bytes = (0..size_of_val(value)).map(|offset| unsafe { start.add(offset).read_volatile() });
    bytes.take(4096).fold(1, |digest, byte| digest.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte))
}

unsafe extern "C" {
    fn mmap(
        address: *mut u8,
        length: usize,
        protection: i32,
        flags: i32,
        file: i32,
        offset: isize,
    ) -> *mut u8;
}

/// The numbers on the command line: the subject, the channel's descriptor and the progress file's.
pub fn argument(position: usize) -> i32 {
    std::env::args()
        .nth(position + 1)
        .and_then(|text| text.parse().ok())
        .expect("a driver is started by speclens")
}

fn as_bytes(words: &mut [u64]) -> &mut [u8] {
    unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), 8 * words.len()) }
}

/// Answers batches until the channel is closed.
pub fn serve(operations: &'static [Operation]) {
    const READ_AND_WRITE: i32 = 3;
    const SHARED: i32 = 1;
    std::panic::set_hook(Box::new(|_| ()));
    let mut channel = unsafe { File::from_raw_fd(argument(1)) };
    let progress =
        unsafe { mmap(std::ptr::null_mut(), 16, READ_AND_WRITE, SHARED, argument(2), 0) }.cast();
    let mut io = Io {
        operations,
        input: Vec::new(),
        position: 0,
        output: Vec::new(),
        digest: 0,
        unordered_depths: 0,
        is_void: false,
        handles: Vec::new(),
        other_handles: Vec::new(),
        lent: Vec::new(),
        returned: Vec::new(),
        progress,
    };
    let (mut programs, mut request, mut length) = (Vec::new(), Vec::new(), [0]);
    let mut globals = None;
    while channel.read_exact(as_bytes(&mut length)).is_ok() {
        request.resize(length[0] as usize, 0);
        if channel.read_exact(as_bytes(&mut request)).is_err() {
            return;
        }
        let mut words = Words(&request);
        if words.next() == 1 && globals.is_none() {
            globals = Snapshot::capture();
        }
        answer_request(words, &mut programs, globals.as_ref(), &mut io);
        if channel.write_all(as_bytes(&mut io.output)).is_err() {
            return;
        }
    }
}

/// Runs the experiments of a request, and leaves the answer in `io.output`.
fn answer_request(
    mut words: Words,
    programs: &mut Vec<Vec<u64>>,
    globals: Option<&Snapshot>,
    io: &mut Io,
) {
    let tracer = Tracer::new(words.next(), words.next(), words.next());
    let mut unordered_depths = vec![0; io.operations.len()];
    for entry in words.take_counted().chunks(2) {
        unordered_depths[entry[0] as usize] = entry[1] as u8;
    }
    io.output.clear();
    io.put_word(0);
    let (mut slots, mut trace, mut experiment_number) = (Vec::new(), Vec::new(), 0);
    while !words.0.is_empty() {
        if words.next() == 0 {
            let number = words.next() as usize;
            programs.resize(programs.len().max(number + 1), Vec::new());
            programs[number] = words.take_counted().to_vec();
            continue;
        }
        experiment_number += 1;
        io.report(0, experiment_number);
        slots.clear();
        for _ in 0..words.next() {
            slots.push(words.take_counted());
        }
        let experiment = Experiment {
            first_calls: words.take_counted(),
            repeated_calls: words.take_counted(),
            last_calls: words.take_counted(),
            sides: [words.take_counted(), words.take_counted()],
            continuation: words.take_counted(),
            slots: &slots,
            programs,
            unordered_depths: &unordered_depths,
            tracer: tracer.as_ref(),
        };
        let start = io.mark();
        io.put_word(1);
        trace.clear();
        // Dropping an object can panic too.
        let result = catch_unwind(AssertUnwindSafe(|| match globals {
            Some(globals) => experiment.run_isolated(globals, io, &mut trace),
            None => experiment.run(io, &mut trace),
        }));
        if !matches!(result, Ok(Some(()))) {
            io.output.truncate(start);
            io.put_word(0);
        }
        if tracer.is_some() {
            io.put_word(trace.len() as u64);
            io.output.extend_from_slice(&trace);
        }
        io.handles.clear();
        io.other_handles.clear();
        io.returned.clear();
        io.lent.clear();
    }
    io.report(0, 0);
    io.output[0] = io.output.len() as u64 - 1;
}

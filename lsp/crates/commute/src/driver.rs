//! The interface through which the learner runs calls: experiments, their outcomes and traces.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::interface::{Call, Script};
use crate::value::Value;

pub trait Driver {
    /// Runs the experiments of `batch` in order, up to and including the first that is
    /// [`Outcome::Terminated`]. With a `trace_kind`, it traces the last call of each first side.
    fn run_traced(
        &mut self,
        batch: &[Experiment],
        options: &[RunOption],
        trace_kind: Option<TraceKind>,
    ) -> Result<BatchResult, Error>;

    /// As [`Driver::run_traced`], without traces.
    fn run(&mut self, batch: &[Experiment], options: &[RunOption]) -> Result<Vec<Outcome>, Error> {
        Ok(self.run_traced(batch, options, None)?.outcomes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunOption {
    /// Sorts the lists in the result of `operation` at each nesting depth whose bit is set.
    SortLists { operation: usize, depth_mask: u8 },
    /// Builds each object in the initial state of all statics and thread-locals.
    ResetGlobalState,
}

#[derive(Clone, Debug, Default)]
pub struct BatchResult {
    pub outcomes: Vec<Outcome>,
    /// If traces were requested, one for each outcome that is not [`Outcome::Terminated`].
    pub traces: Vec<Trace>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceKind {
    Coverage,
    Comparisons,
}

/// What one call did. Without instrumentation, the lists are empty.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The executed source regions, each with its execution count.
    pub regions: Vec<(u32, u64)>,
    /// All regions of each function that was entered.
    pub functions: Vec<Range<u32>>,
    pub comparisons: Vec<Comparison>,
    pub has_denied_io: bool,
    /// Whether the bytes of the object changed, not counting memory that it points to.
    pub changes_bytes: bool,
}

/// A comparison of two integers that are `bits` wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    pub bits: u8,
    pub operands: [u64; 2],
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the driver failed: {0}")]
    Driver(String),
    #[error("no constructor returns for small arguments")]
    NoConstructor,
    #[error("no method that can be called shows its state")]
    Unobservable,
    #[error("too many calls hang, abort or run out of memory")]
    TooManyAbnormalTerminations,
    #[error("the time limit was reached")]
    Timeout,
}

/// Builds two objects from one script, makes different calls on them, and compares them.
#[derive(Clone, Debug)]
pub struct Experiment {
    pub state: Script,
    /// Further calls of the state, and how many of those in `state` precede them.
    pub repeated_setup_calls: Option<(usize, CyclicCallSequence)>,
    /// The calls on each object. They continue after a panic.
    pub sides: [Vec<Call>; 2],
    /// Run on both objects, unless a call of `sides` panicked. A sequence ends early at a call that
    /// panics on both. Objects that the calls return are digested by their replies to it.
    pub continuation: Vec<CyclicCallSequence>,
    /// The value of each [`Value::Slot`].
    pub slots: Vec<Value>,
}

impl Experiment {
    /// Makes `calls` on one object and reports their results as the first side.
    pub fn replay(state: Script, calls: Vec<Call>) -> Experiment {
        Experiment::compare(state, [calls, Vec::new()])
    }

    pub fn compare(state: Script, sides: [Vec<Call>; 2]) -> Experiment {
        Experiment {
            state,
            repeated_setup_calls: None,
            sides,
            continuation: Vec::new(),
            slots: Vec::new(),
        }
    }

    /// The calls of the state and the sides, with only the first two of the repeated calls.
    pub(crate) fn iter_calls(&self) -> impl Iterator<Item = &Call> {
        let repeated = self.repeated_setup_calls.iter();
        let repeated = repeated.flat_map(|(_, sequence)| sequence.program.calls.iter().take(2));
        self.state.all_calls().chain(repeated).chain(self.sides.iter().flatten())
    }

    pub(crate) fn iter_sequences(&self) -> impl Iterator<Item = &CyclicCallSequence> + Clone {
        self.repeated_setup_calls.iter().map(|(_, sequence)| sequence).chain(&self.continuation)
    }
}

/// Calls that many experiments share, so that a driver needs to receive them only once.
#[derive(Debug)]
pub struct Program {
    id: usize,
    calls: Vec<Call>,
}

impl Program {
    pub fn new(calls: Vec<Call>) -> Arc<Program> {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        Arc::new(Program { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), calls })
    }

    pub fn id(&self) -> usize {
        self.id
    }

    pub fn calls(&self) -> &[Call] {
        &self.calls
    }
}

/// The first `length` calls of a program that restarts whenever it ends.
#[derive(Clone, Debug)]
pub struct CyclicCallSequence {
    pub program: Arc<Program>,
    pub length: usize,
}

impl CyclicCallSequence {
    pub(crate) fn repeat_call(call: Call, count: usize) -> CyclicCallSequence {
        CyclicCallSequence { program: Program::new(vec![call]), length: count }
    }

    pub(crate) fn iter_calls(&self) -> impl Iterator<Item = &Call> {
        self.program.calls.iter().cycle().take(self.length)
    }
}

impl Script {
    /// This script with the calls of [`Experiment::repeated_setup_calls`] inserted.
    pub(crate) fn with_repeated_calls(
        &self,
        repeated: &Option<(usize, CyclicCallSequence)>,
    ) -> Script {
        let mut script = self.clone();
        if let Some((position, sequence)) = repeated {
            let index = script.calls.len().min(*position);
            script.calls.splice(index..index, sequence.iter_calls().cloned());
        }
        script
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Completed {
        sides: [Vec<Reply>; 2],
        /// The indices of the continuation's sequence, and of the call in it, at which the objects
        /// first differed.
        difference: Option<(usize, usize)>,
    },
    /// Building the state panicked, or a call was given a handle that no earlier call returned.
    Invalid,
    /// `operation` was running. While an object is dropped, that is its constructor.
    Terminated { operation: usize, cause: AbnormalTermination },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AbnormalTermination {
    Timeout,
    /// The process ended: it ran out of memory or stack, aborted or exited.
    Crash,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reply {
    /// The result, and a digest of the objects that the call returned or wrote to as arguments.
    Returned(Value, u64),
    Panicked,
}

impl Reply {
    pub fn value(&self) -> Option<&Value> {
        match self {
            Reply::Returned(value, _) => Some(value),
            Reply::Panicked => None,
        }
    }
}

//! Which calls are safe to make, as learned from the experiments that hung or crashed.
//!
//! Limits only tighten: a parameter gets a bound on its numbers, a program gets a maximum length, a
//! call is banned, or an operation is excluded. The module `blame` chooses among these.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::driver::{
    AbnormalTermination, BatchResult, Driver, Error, Experiment, Outcome, RunOption, Trace,
    TraceKind,
};
use crate::interface::{Call, Interface};
use crate::value::{Sort, Value};

/// The bound for a parameter on which large numbers hang or crash.
pub(super) const MODERATE_BOUND: u128 = 1100;
/// The bound for a parameter on which moderate numbers do so too, such as an exponent.
pub(super) const SMALL_BOUND: u128 = 12;

/// Why an operation gets no results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclusion {
    /// Even on small arguments.
    TerminatesAbnormally(AbnormalTermination),
    /// It panicked on every call, or needs a handle that no call returned.
    NeverReturns,
    /// It behaves differently in identical runs.
    Nondeterministic,
    /// It seems to need values that differ between identical runs.
    NeedsNondeterministicValue,
}

#[derive(Clone)]
pub(crate) struct Limits {
    /// The maximum magnitude of a number, by operation and parameter index.
    pub(super) bounds: FxHashMap<(usize, usize), u128>,
    /// The maximum length of a sequence, by the id of its program.
    pub(super) max_lengths: FxHashMap<usize, usize>,
    pub(super) banned_calls: FxHashSet<Call>,
    /// For each failure on small arguments: the running operation, and all of the experiment's.
    pub(super) unexplained_failures: Vec<(usize, Vec<usize>)>,
    pub exclusions: Vec<Option<Exclusion>>,
    pub run_options: Vec<RunOption>,
    pub failure_count: usize,
    /// After this many abnormal terminations, nothing more is run.
    pub max_failure_count: usize,
}

/// The largest magnitude of a number in `value`.
pub(super) fn get_magnitude(sort: &Sort, value: &Value) -> u128 {
    let mut magnitude = 0;
    sort.walk(value, &mut |sort, value| match sort {
        Sort::Int(_) => magnitude = magnitude.max(value.as_int().unsigned_abs()),
        Sort::Float { .. } => magnitude = magnitude.max(value.as_float().abs() as u128),
        _ => {}
    });
    magnitude
}

pub(crate) fn is_large(sort: &Sort, value: &Value) -> bool {
    get_magnitude(sort, value) > MODERATE_BOUND
}

/// `value` with each number beyond `bound` reduced to the upper half of the permitted range.
pub(super) fn reduce_magnitude(sort: &Sort, value: &Value, bound: u128) -> Value {
    let bound = bound as i128;
    sort.rewrite(value, &mut |sort, value| match sort {
        Sort::Int(_) if value.as_int().unsigned_abs() > bound as u128 => {
            Some(Value::Int(value.as_int().signum() * bound - value.as_int() % (bound / 2)))
        }
        Sort::Float { .. } => {
            Some(Value::float(value.as_float().clamp(-bound as f64, bound as f64)))
        }
        _ => None,
    })
}

impl Limits {
    pub(crate) fn new(interface: &Interface) -> Limits {
        let operation_count = interface.operations.len();
        let list_bounds = |&operation: &usize| {
            let indices = 0..interface.operations[operation].parameters.len();
            indices.map(move |index| ((operation, index), MODERATE_BOUND))
        };
        Limits {
            bounds: interface.allocating.iter().flat_map(list_bounds).collect(),
            max_lengths: FxHashMap::default(),
            banned_calls: FxHashSet::default(),
            unexplained_failures: Vec::new(),
            exclusions: vec![None; operation_count],
            run_options: Vec::new(),
            failure_count: 0,
            max_failure_count: 40 + 4 * operation_count,
        }
    }

    pub(crate) fn allows(&self, operation: usize) -> bool {
        self.exclusions[operation].is_none()
    }

    /// Whether `other` has the same exclusions and bounds.
    pub(crate) fn has_same_domain(&self, other: &Limits) -> bool {
        self.exclusions == other.exclusions && self.bounds == other.bounds
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.failure_count >= self.max_failure_count
    }

    pub(super) fn get_bound(&self, operation: usize, parameter: usize) -> Option<u128> {
        if self.bounds.is_empty() {
            None
        } else {
            self.bounds.get(&(operation, parameter)).copied()
        }
    }

    pub(crate) fn is_bounded(&self, operation: usize, parameter: usize) -> bool {
        self.get_bound(operation, parameter).is_some()
    }

    /// `value`, which is an argument or a part of one, within the bound of its parameter.
    pub(super) fn reduce_argument(
        &self,
        operation: usize,
        parameter: usize,
        sort: &Sort,
        value: Value,
    ) -> Value {
        match self.get_bound(operation, parameter) {
            Some(bound) => reduce_magnitude(sort, &value, bound),
            None => value,
        }
    }

    pub(crate) fn get_max_length(&self, program_id: usize) -> usize {
        self.max_lengths.get(&program_id).copied().unwrap_or(usize::MAX)
    }

    pub(crate) fn admits(&self, interface: &Interface, call: &Call) -> bool {
        let is_within_limits = |(index, (sort, value)): (usize, (&Sort, &Value))| match value {
            Value::Object(script) => script.all_calls().all(|call| self.admits(interface, call)),
            _ => self
                .get_bound(call.operation, index)
                .is_none_or(|it| get_magnitude(sort, value) <= it),
        };
        self.allows(call.operation)
            && (self.banned_calls.is_empty() || !self.banned_calls.contains(call))
            && interface.arguments(call).enumerate().all(is_within_limits)
    }

    pub(crate) fn admits_experiment(&self, interface: &Interface, experiment: &Experiment) -> bool {
        experiment.iter_calls().all(|call| self.admits(interface, call))
            && experiment.iter_sequences().all(|sequence| {
                let mut calls = sequence.iter_calls().take(sequence.program.calls().len());
                sequence.length <= self.get_max_length(sequence.program.id())
                    && calls.all(|call| self.admits(interface, &call.fill_slots(&experiment.slots)))
            })
    }

    pub(crate) fn run(
        &mut self,
        interface: &Interface,
        driver: &mut dyn Driver,
        batch: &[Experiment],
    ) -> Result<Vec<Outcome>, Error> {
        Ok(self.run_traced(interface, driver, batch, None)?.outcomes)
    }

    /// Runs all of `batch`, with one outcome and, if requested, one trace per experiment. Each
    /// abnormal termination tightens the limits; experiments that they then rule out are invalid.
    pub(crate) fn run_traced(
        &mut self,
        interface: &Interface,
        driver: &mut dyn Driver,
        batch: &[Experiment],
        trace_kind: Option<TraceKind>,
    ) -> Result<BatchResult, Error> {
        let mut result = driver.run_traced(batch, &self.run_options, trace_kind)?;
        let mut last_index = result.outcomes.len().saturating_sub(1);
        let mut pending: Vec<usize> = (result.outcomes.len()..batch.len()).collect();
        result.outcomes.resize(batch.len(), Outcome::Invalid);
        result.traces.resize(trace_kind.map_or(0, |_| batch.len()), Trace::default());
        while let Some(&Outcome::Terminated { operation, cause }) = result.outcomes.get(last_index)
        {
            self.failure_count += 1;
            self.blame_failure(interface, driver, &batch[last_index], (operation, cause))?;
            pending.retain(|&index| self.admits_experiment(interface, &batch[index]));
            if pending.is_empty() || self.is_exhausted() {
                break;
            }
            let rest: Vec<Experiment> = pending.iter().map(|&index| batch[index].clone()).collect();
            let BatchResult { outcomes, traces } =
                driver.run_traced(&rest, &self.run_options, trace_kind)?;
            pending.iter().zip(traces).for_each(|(&index, trace)| result.traces[index] = trace);
            for (index, outcome) in pending.drain(..outcomes.len()).zip(outcomes) {
                (result.outcomes[index], last_index) = (outcome, index);
            }
        }
        Ok(result)
    }
}

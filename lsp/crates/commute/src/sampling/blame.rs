//! Finds the cause of a hang or a crash, and tightens the limits against it.
//!
//! The operation that was running need not be the cause: an earlier call may have made the object
//! huge or corrupt. So the suspects are, in order: large arguments, long sequences, moderate
//! arguments such as exponents, the running call alone, and an earlier operation. Except for large
//! arguments, a suspect is blamed only if the experiment completes once the suspect is removed.

use std::cmp::Reverse;

use super::limits::{
    Exclusion, Limits, MODERATE_BOUND, SMALL_BOUND, get_magnitude, reduce_magnitude,
};
use crate::driver::{AbnormalTermination, Driver, Error, Experiment, Outcome, Program};
use crate::interface::{Call, Interface, Script};

/// A sequence of at most this many calls is never blamed for its length.
const SHORT_LENGTH: usize = 24;
/// After this many failures on small arguments, an operation is excluded.
const MAX_OPERATION_FAILURE_COUNT: usize = 3;
/// A rerun that hangs again is expensive, so only this many suspects of a kind are tested.
const MAX_SUSPECT_COUNT: usize = 4;

impl Limits {
    pub(super) fn blame_failure(
        &mut self,
        interface: &Interface,
        driver: &mut dyn Driver,
        experiment: &Experiment,
        (operation, cause): (usize, AbnormalTermination),
    ) -> Result<(), Error> {
        let calls = list_distinct_calls(experiment);
        let options = self.run_options.clone();
        let mut completes = |experiment: Experiment| -> Result<bool, Error> {
            Ok(!matches!(driver.run(&[experiment], &options)?[..], [Outcome::Terminated { .. }]))
        };
        let constructor = experiment.state.constructor.operation;
        let large = list_parameters_beyond(interface, &calls, MODERATE_BOUND);
        if !large.is_empty() {
            let has_large = |suspect: &usize| large.iter().any(|(other, _)| other == suspect);
            let suspect = [operation, constructor].into_iter().find(has_large);
            let blamed = large.iter().filter(|(other, _)| suspect.is_none_or(|it| it == *other));
            for &parameter in blamed {
                self.bounds.entry(parameter).or_insert(MODERATE_BOUND);
            }
            return Ok(());
        }

        let long = experiment.iter_sequences().filter(|sequence| sequence.length > SHORT_LENGTH);
        let shortened = rewrite_experiment(experiment, &|call| Some(call));
        if long.clone().next().is_some() && completes(shortened)? {
            let max_lengths =
                long.map(|it| (it.program.id(), (it.length / 12).clamp(SHORT_LENGTH, 1200)));
            self.max_lengths.extend(max_lengths);
            return Ok(());
        }

        let moderate = list_parameters_beyond(interface, &calls, SMALL_BOUND);
        let reduce = |suspects: &[(usize, usize)]| {
            rewrite_experiment(experiment, &|call| {
                Some(reduce_arguments(interface, &call, suspects))
            })
        };
        if !moderate.is_empty() && completes(reduce(&moderate))? {
            let mut suspects = moderate.clone();
            suspects.sort_by_key(|&(other, _)| (other != constructor, other != operation));
            let mut blamed = &moderate[..];
            for suspect in suspects.chunks(1).take(MAX_SUSPECT_COUNT) {
                if moderate.len() == 1 || completes(reduce(suspect))? {
                    blamed = suspect;
                    break;
                }
            }
            self.bounds.extend(blamed.iter().map(|&parameter| (parameter, SMALL_BOUND)));
            return Ok(());
        }

        let exclusion = Some(Exclusion::TerminatesAbnormally(cause));
        let call = calls.iter().rev().find(|call| call.operation == operation);
        let empty_state =
            Script { constructor: experiment.state.constructor.clone(), calls: vec![] };
        let fails_alone =
            !completes(Experiment::replay(empty_state, call.cloned().into_iter().collect()))?;
        if fails_alone && interface.operations[operation].parameters.is_empty() {
            self.exclusions[operation] = exclusion;
            return Ok(());
        }
        self.banned_calls.extend(call.filter(|_| fails_alone).cloned());
        let involved = calls.iter().map(|call| call.operation).filter(|_| !fails_alone);
        self.unexplained_failures.push((operation, involved.collect()));
        for suspect in self.list_common_writers(interface, operation) {
            let without = |call: Call| (call.operation != suspect).then_some(call);
            if completes(rewrite_experiment(experiment, &without))? {
                self.exclusions[suspect] = exclusion;
                self.unexplained_failures.retain(|(_, involved)| !involved.contains(&suspect));
                return Ok(());
            }
        }
        let own_failures =
            self.unexplained_failures.iter().filter(|(other, _)| *other == operation);
        if own_failures.count() >= MAX_OPERATION_FAILURE_COUNT {
            self.exclusions[operation] = exclusion;
        }
        Ok(())
    }

    /// The writers that preceded the failure of `operation` and those of other operations too, most
    /// frequent first. A single operation that keeps failing is more likely at fault itself.
    fn list_common_writers(&self, interface: &Interface, operation: usize) -> Vec<usize> {
        let failures = &self.unexplained_failures;
        let list_failures =
            |suspect: usize| failures.iter().filter(move |(_, it)| it.contains(&suspect));
        let mut suspects = failures.last().map_or(Vec::new(), |(_, involved)| involved.clone());
        suspects.sort_unstable();
        suspects.dedup();
        suspects.retain(|&suspect| {
            let declaration = &interface.operations[suspect];
            declaration.role.builds_states()
                && (!declaration.is_shared || interface.has_hidden_writes)
                && list_failures(suspect).count() >= MAX_OPERATION_FAILURE_COUNT
                && list_failures(suspect).any(|(other, _)| *other != operation)
        });
        // A method that merely fills the object precedes most failures too, and has parameters.
        suspects.sort_by_key(|&suspect| {
            (
                Reverse(list_failures(suspect).count()),
                interface.operations[suspect].parameters.len(),
            )
        });
        suspects.truncate(MAX_SUSPECT_COUNT);
        suspects
    }
}

/// The calls of `experiment`, with the start and the end of each sequence.
fn list_distinct_calls(experiment: &Experiment) -> Vec<Call> {
    let mut calls = Vec::new();
    for sequence in experiment.iter_sequences() {
        let program = sequence.program.calls();
        let executed = &program[..sequence.length.min(program.len())];
        let sample = executed.iter().take(SHORT_LENGTH).chain(executed.last());
        calls.extend(sample.map(|call| call.fill_slots(&experiment.slots)));
    }
    calls.extend(experiment.iter_calls().cloned());
    let nested =
        calls.iter().flat_map(|call| call.arguments.iter()).filter_map(|it| it.as_script());
    let nested: Vec<Call> = nested.flat_map(Script::all_calls).cloned().collect();
    [nested, calls].concat()
}

/// The operation and parameter index of each argument with a number beyond `bound`.
fn list_parameters_beyond(
    interface: &Interface,
    calls: &[Call],
    bound: u128,
) -> Vec<(usize, usize)> {
    let mut parameters = Vec::new();
    for call in calls {
        let arguments = interface.arguments(call).enumerate();
        let beyond = arguments.filter(|(_, (sort, value))| get_magnitude(sort, value) > bound);
        parameters.extend(beyond.map(|(index, _)| (call.operation, index)));
    }
    parameters.sort_unstable();
    parameters.dedup();
    parameters
}

/// `call` with its arguments for `parameters` within [`SMALL_BOUND`], also in nested scripts.
fn reduce_arguments(interface: &Interface, call: &Call, parameters: &[(usize, usize)]) -> Call {
    let arguments = interface.arguments(call).enumerate().map(|(index, (sort, value))| {
        if let Some(mut script) = value.as_script().cloned() {
            script.all_calls_mut().for_each(|it| *it = reduce_arguments(interface, it, parameters));
            crate::Value::Object(script.into())
        } else if parameters.contains(&(call.operation, index)) {
            reduce_magnitude(sort, value, SMALL_BOUND)
        } else {
            value.clone()
        }
    });
    Call { operation: call.operation, arguments: arguments.collect() }
}

/// `experiment` with short sequences, and with each call replaced or removed by `rewrite`.
fn rewrite_experiment(
    experiment: &Experiment,
    rewrite: &dyn Fn(Call) -> Option<Call>,
) -> Experiment {
    let mut copy = experiment.clone();
    if let Some(constructor) = rewrite(copy.state.constructor.clone()) {
        copy.state.constructor = constructor;
    }
    for calls in copy.sides.iter_mut().chain([&mut copy.state.calls]) {
        *calls = calls.drain(..).filter_map(rewrite).collect();
    }
    let repeated = copy.repeated_setup_calls.iter_mut().map(|(_, sequence)| sequence);
    for sequence in repeated.chain(&mut copy.continuation) {
        let calls = sequence.iter_calls().take(SHORT_LENGTH);
        sequence.program = Program::new(
            calls.filter_map(|call| rewrite(call.fill_slots(&experiment.slots))).collect(),
        );
        sequence.length = sequence.program.calls().len();
    }
    copy
}

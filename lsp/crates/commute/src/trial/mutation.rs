//! Small changes to a trial, after which it has the same or a similar logical type.

use super::Trial;
use crate::driver::Program;
use crate::interface::Call;
use crate::sampling::{ArgumentGenerator, SampleSpace, choose, one_in};
use crate::value::{Sort, Value};

/// Mutation does not grow the explicit part of a state beyond this many calls.
const MAX_STATE_LENGTH: usize = 20;

/// A call that is likely to matter to `calls`: one of them, or one on their values.
pub(super) fn generate_related_step(
    generator: &mut ArgumentGenerator,
    calls: &[Call],
) -> Option<Call> {
    let writers = calls.iter().filter(|call| generator.context.can_extend_state(call.operation));
    let writer = writers.cycle().nth(generator.rng.usize(..2));
    if let Some(call) = writer.filter(|_| one_in(generator.rng, 5)) {
        return Some(call.clone());
    }
    let step = generator.generate_step()?;
    Some(copy_arguments(generator, step, calls))
}

/// `call` with about half of its values replaced by arguments of `sources` of the same sort.
pub(super) fn copy_arguments(
    generator: &mut ArgumentGenerator,
    mut call: Call,
    sources: &[Call],
) -> Call {
    let interface = &generator.context.interface;
    interface.rewrite(&mut call, &mut |required, _| {
        let arguments = sources.iter().flat_map(|source| interface.arguments(source));
        let matching = arguments.filter(|(sort, _)| sort.is_same(required));
        let count = if generator.rng.bool() { matching.clone().count() } else { 0 };
        matching.map(|(_, value)| value).nth(generator.rng.choice(0..count)?).cloned()
    });
    call
}

pub(super) fn mutate<'a>(
    space: &'a SampleSpace,
    generator: &mut ArgumentGenerator<'a, '_>,
    trial: &mut Trial<'a>,
) {
    let count = trial.state.calls.len();
    match generator.rng.u8(..25) {
        0..5 if count < MAX_STATE_LENGTH => {
            let index = if generator.rng.bool() { count } else { generator.rng.usize(..=count) };
            if let Some(step) = generate_related_step(generator, &trial.calls) {
                trial.state.calls.insert(index, step);
            }
        }
        0..7 if count > 0 => drop(trial.state.calls.remove(generator.rng.usize(..count))),
        7..9 => {
            if let Some(call) = trial.state.all_calls_mut().nth(generator.rng.usize(..=count)) {
                *call = generator.mutate_call(call);
            }
        }
        9 | 10 => {
            let state = choose(generator.rng, &space.context.states);
            (trial.state, trial.repeated_setup_calls) = (state.script.clone(), None);
        }
        11 | 12 => mutate_repeated_calls(space, generator, trial),
        13..16 => substitute_value(generator, trial),
        16 => shift_integers(generator, trial),
        17 if count < MAX_STATE_LENGTH => copy_calls_into_state(generator, trial),
        18 if trial.calls.iter().any(Call::takes_object) => {
            derive_objects_from_state(generator, trial)
        }
        20..23 if count < MAX_STATE_LENGTH => split_value(generator, trial),
        19 if (1..MAX_STATE_LENGTH).contains(&count) => {
            let index = generator.rng.usize(..count);
            trial.state.calls.insert(index, trial.state.calls[index].clone());
        }
        _ => {
            if let Some(index) = generator.rng.choice(0..trial.calls.len()) {
                trial.calls[index] = generator.mutate_call(&trial.calls[index]);
            }
        }
    }
}

fn mutate_repeated_calls(
    space: &SampleSpace,
    generator: &mut ArgumentGenerator,
    trial: &mut Trial,
) {
    match &mut trial.repeated_setup_calls {
        Some((_, sequence)) if !one_in(generator.rng, 4) => {
            let length = (sequence.length + generator.rng.usize(..5)).saturating_sub(2);
            sequence.length = length.min(generator.limits.get_max_length(sequence.program.id()));
        }
        _ if space.long_sequences.has_depths() || generator.rng.bool() => {
            let removed_count = trial.state.calls.len().saturating_sub(generator.rng.usize(..4));
            trial.state.calls.drain(..removed_count);
            trial.repeated_setup_calls =
                space.long_sequences.sample_sequence(&trial.state.calls, generator);
        }
        _ => trial.repeated_setup_calls = None,
    }
}

/// A value of the trial. Those of its calls are last in the pool, and are preferred.
fn choose_used_value<'a>(generator: &mut ArgumentGenerator<'a, '_>) -> Option<(&'a Sort, Value)> {
    let start = if generator.rng.bool() { generator.pool.len().saturating_sub(6) } else { 0 };
    generator.rng.choice(&generator.pool[start..]).cloned()
}

/// Replaces a value wherever it occurs, which preserves the trial's equalities.
fn substitute_value(generator: &mut ArgumentGenerator, trial: &mut Trial) {
    let is_free = |(sort, _): &(&Sort, Value)| !matches!(sort, Sort::Handle { .. } | Sort::Bool);
    let Some((sort, old)) = choose_used_value(generator).filter(is_free) else { return };
    let boundary =
        if one_in(generator.rng, 3) { None } else { generator.generate_boundary_value(sort) };
    let new = boundary.unwrap_or_else(|| generator.generate_value(sort, false));
    rewrite_values(generator, trial, |other, value| {
        (*value == old && other == sort).then(|| new.clone())
    });
}

/// Replaces a value in one of the trial's calls, and repeats the state's calls on the old value for
/// the new one. This attacks an inequality: the new key has all that the old one had.
pub(super) fn split_value(generator: &mut ArgumentGenerator, trial: &mut Trial) {
    let interface = &generator.context.interface;
    let Some(index) = generator.rng.choice(0..trial.calls.len()) else { return };
    let parts = interface.list_parts(&trial.calls[index]);
    let Some((path, sort, old)) = generator.rng.choice(parts) else { return };
    let (old, new) = (old.clone(), generator.generate_value(sort, true));
    trial.calls[index] = trial.calls[index].with_part(&path, new.clone());
    let mut replace =
        |other: &Sort, value: &Value| (*value == old && other == sort).then(|| new.clone());
    let mut calls = Vec::with_capacity(2 * trial.state.calls.len());
    for call in trial.state.calls.drain(..) {
        let mut copy = call.clone();
        interface.rewrite(&mut copy, &mut replace);
        let is_changed = copy != call;
        calls.push(call);
        calls.extend(is_changed.then_some(copy));
    }
    trial.state.calls = calls;
}

/// Adds one offset to all integers of one type. That preserves their order, and changes only how
/// they compare with 0 and with the constants.
fn shift_integers(generator: &mut ArgumentGenerator, trial: &mut Trial) {
    let Some((sort @ Sort::Int(int), old)) = choose_used_value(generator) else { return };
    let boundary =
        if generator.rng.bool() { generator.generate_boundary_value(sort) } else { None };
    let new = boundary.map_or_else(|| generator.rng.i128(-3..4), |new| new.as_int());
    let offset = new.saturating_sub(old.as_int());
    let shift = |value: &Value| {
        Value::Int(value.as_int().saturating_add(offset).clamp(int.min(), int.max()))
    };
    rewrite_values(generator, trial, |other, value| (other == sort).then(|| shift(value)));
}

/// Adds the trial's calls to its state, with one of their values replaced. The calls then find
/// what they would otherwise create: a key that is present, or an equal old value.
fn copy_calls_into_state(generator: &mut ArgumentGenerator, trial: &mut Trial) {
    let Some((sort, old)) = choose_used_value(generator) else { return };
    let (new, context) = (generator.generate_value(sort, true), generator.context);
    for mut call in
        trial.calls.iter().filter(|call| context.can_extend_state(call.operation)).cloned()
    {
        let mut replace =
            |other: &Sort, value: &Value| (*value == old && other == sort).then(|| new.clone());
        context.interface.rewrite(&mut call, &mut replace);
        trial.state.calls.push(call);
    }
}

/// Makes each object that the calls take a variation of the state. Two independent objects are
/// seldom equal, contained in each other or in conflict, unless one is nearly empty.
pub(super) fn derive_objects_from_state(generator: &mut ArgumentGenerator, trial: &mut Trial) {
    for index in 0..trial.calls.len() {
        let mut script = trial.state.clone();
        match generator.rng.u8(..5) {
            0 => drop(script.calls.pop()),
            1 => script.calls.extend(generate_related_step(generator, &trial.calls)),
            2 => {
                let other = choose(generator.rng, &trial.calls);
                if generator.context.can_extend_state(other.operation) {
                    script.calls.push(generator.mutate_call(other));
                }
            }
            _ => {}
        }
        script.calls.retain(|call| !call.takes_object());
        if !script.constructor.takes_object() {
            let object = Value::Object(script.into());
            let mut replace =
                |sort: &Sort, _: &Value| (*sort == Sort::Object).then(|| object.clone());
            generator.context.interface.rewrite(&mut trial.calls[index], &mut replace);
        }
    }
}

fn rewrite_values(
    generator: &ArgumentGenerator,
    trial: &mut Trial,
    mut replace: impl FnMut(&Sort, &Value) -> Option<Value>,
) {
    let sequence = trial.repeated_setup_calls.as_mut().map(|(_, sequence)| sequence);
    let sequence = sequence.filter(|sequence| sequence.program.calls().len() <= 2);
    let mut repeated = sequence.as_ref().map_or(Vec::new(), |it| it.program.calls().to_vec());
    for call in trial.state.all_calls_mut().chain(&mut trial.calls).chain(&mut repeated) {
        generator.context.interface.rewrite(call, &mut replace);
    }
    if let Some(sequence) = sequence.filter(|sequence| sequence.program.calls() != repeated) {
        sequence.program = Program::new(repeated);
    }
}

//! Grows the short states that fresh trials start from.
//!
//! States grow a few calls at a time, so that later calls can use earlier results. A script may
//! construct a new object midway: the handles that the previous instance returned stay valid, which
//! is how one replica's operation becomes an argument for another.

use std::sync::Arc;

use fastrand::Rng;

use super::TypeProfile;
use crate::driver::{Driver, Error, Experiment, Outcome, Reply};
use crate::interface::{Call, Operation, Role, Script};
use crate::sampling::{ArgumentGenerator, State, ValueDistribution, choose, one_in};
use crate::value::{IntSort, Sort, Value};

/// A state keeps this many returned handles, and as many other values.
const MAX_STATE_VALUE_COUNT: usize = 10;
/// The type keeps this many returned values of each sort.
const MAX_SHARED_VALUE_COUNT: usize = 64;
const MAX_SHARED_VALUE_LENGTH: usize = 256;
/// How often a constructor that has not returned yet is tried.
const CONSTRUCTOR_RETRY_COUNT: usize = 200;

impl TypeProfile {
    pub(super) fn grow_states(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
        count: usize,
        sample_distribution: fn(&mut Rng) -> ValueDistribution,
    ) -> Result<(), Error> {
        let mut states = self.construct_states(driver, rng, count, sample_distribution)?;
        let flat = states.iter().filter(|state| !state.script.constructor.takes_object());
        self.space.context.objects = flat.take(8).map(|it| Arc::new(it.script.clone())).collect();
        let mut lengths: Vec<usize> =
            states.iter().map(|_| rng.usize(..13).min(rng.usize(..24))).collect();
        // Calls that panic are dropped, so each iteration generates what is still missing.
        for iteration in 0..7 {
            let (mut indices, mut batch) = (Vec::new(), Vec::new());
            for (index, state) in states.iter().enumerate() {
                let missing_count = lengths[index].saturating_sub(state.script.calls.len());
                let mut calls =
                    self.generate_steps(state, missing_count.min(2 + iteration / 2), rng);
                let has_handle =
                    state.returned_values.iter().any(|(sort, _)| self.is_handle_parameter(sort));
                if has_handle && matches!(iteration, 1 | 3) && one_in(rng, 4) {
                    let constructor = *choose(rng, &self.space.context.weighted_constructors);
                    calls.insert(0, self.create_generator(state, rng).generate_call(constructor));
                }
                if !calls.is_empty() {
                    indices.push(index);
                    batch.push(Experiment::replay(state.script.clone(), calls));
                }
            }
            let outcomes = self.run(driver, &batch)?;
            for ((index, experiment), outcome) in indices.into_iter().zip(batch).zip(outcomes) {
                match outcome {
                    Outcome::Completed { sides: [replies, _], .. } => {
                        self.extend_state(&mut states[index], &experiment.sides[0], &replies, rng);
                    }
                    Outcome::Invalid => {}
                    Outcome::Terminated { .. } => lengths[index] = 0,
                }
            }
            if iteration < 3 {
                let flat =
                    states.iter().filter(|state| !state.script.all_calls().any(Call::takes_object));
                self.space
                    .context
                    .objects
                    .extend(flat.take(200).map(|it| Arc::new(it.script.clone())));
            }
        }
        self.space.context.states = states;
        Ok(())
    }

    /// About `count` states without calls. A constructor that mostly panics gets more attempts.
    fn construct_states(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
        count: usize,
        sample_distribution: fn(&mut Rng) -> ValueDistribution,
    ) -> Result<Vec<State>, Error> {
        let weighted = &self.space.context.weighted_constructors;
        let mut constructors: Vec<usize> = weighted.iter().copied().cycle().take(count).collect();
        rng.shuffle(&mut constructors);
        let mut states: Vec<State> = Vec::new();
        for _ in 0..2 {
            let (context, limits) = (&self.space.context, &self.space.limits);
            let lacks_object = |&operation: &usize| {
                let parameters = &context.interface.operations[operation].parameters;
                context.objects.is_empty()
                    && parameters.iter().any(|it| it.any(&|sort| *sort == Sort::Object))
            };
            constructors.retain(|operation| !lacks_object(operation));
            let generate_state = |&operation: &usize| {
                let distribution = sample_distribution(rng);
                // A size given to a constructor should mostly leave room for the calls' arguments.
                let own = if rng.bool() {
                    distribution
                } else {
                    ValueDistribution::without_boundary_values(rng)
                };
                let mut generator = ArgumentGenerator::new(context, limits, rng, own);
                let constructor =
                    generator.generate_call(operation).max(generator.generate_call(operation));
                State {
                    script: Script { constructor, calls: Vec::new() },
                    distribution,
                    returned_values: Vec::new(),
                }
            };
            let mut candidates: Vec<State> = constructors.iter().map(generate_state).collect();
            let replay = |state: &State| Experiment::replay(state.script.clone(), Vec::new());
            let batch: Vec<Experiment> = candidates.iter().map(replay).collect();
            let mut outcomes = self.run(driver, &batch)?.into_iter();
            candidates.retain(|_| matches!(outcomes.next(), Some(Outcome::Completed { .. })));
            states.extend(candidates);
            constructors = self.list_operations(&[Role::Constructor]);
            constructors
                .retain(|&it| states.iter().all(|state| state.script.constructor.operation != it));
            constructors = constructors.repeat(CONSTRUCTOR_RETRY_COUNT);
        }
        let constructed_count = states.len();
        if constructed_count == 0 {
            return Err(Error::NoConstructor);
        }
        for index in constructed_count..count {
            let copy = State {
                distribution: sample_distribution(rng),
                ..states[index % constructed_count].clone()
            };
            states.push(copy);
        }
        Ok(states)
    }

    fn generate_steps(&self, state: &State, count: usize, rng: &mut Rng) -> Vec<Call> {
        let mut generator = self.create_generator(state, rng);
        // Repeating a method that returned grows the state even if most methods remove.
        let calls = (0..count).filter_map(|_| match generator.rng.choice(&state.script.calls) {
            Some(earlier) if one_in(generator.rng, 4) => {
                Some(generator.generate_call(earlier.operation))
            }
            _ => generator.generate_step(),
        });
        calls.filter(|call| self.space.limits.admits(self.interface(), call)).collect()
    }

    /// Appends `calls` up to the first that panicked, except for readers that returned no handle.
    fn extend_state(
        &mut self,
        state: &mut State,
        calls: &[Call],
        replies: &[Reply],
        rng: &mut Rng,
    ) {
        for (call, result) in calls.iter().zip(replies.iter().map_while(Reply::value)) {
            let has_new_handle =
                self.collect_returned_values(call, result, &mut state.returned_values, rng);
            let is_constructor =
                self.interface().operations[call.operation].role == Role::Constructor;
            if has_new_handle || is_constructor || self.space.context.may_write(call.operation) {
                state.script.calls.push(call.clone());
            }
        }
    }

    /// Adds the parts of the `result` of `call` to `values`, and to the values that all states
    /// share. Returns whether a handle was added.
    pub(super) fn collect_returned_values(
        &mut self,
        call: &Call,
        result: &Value,
        values: &mut Vec<(Sort, Value)>,
        rng: &mut Rng,
    ) -> bool {
        let context = &mut self.space.context;
        if context.properties[call.operation].has_nondeterministic_result {
            return false;
        }
        let is_handle = |sort: &Sort| matches!(sort, Sort::Handle { .. });
        let mut has_new_handle = false;
        context.interface.operations[call.operation].result.walk(result, &mut |sort, value| {
            let same_kind = values.iter().filter(|(other, _)| is_handle(other) == is_handle(sort));
            if matches!(sort, Sort::Int(_) | Sort::Handle { .. } | Sort::Text | Sort::Choice { .. })
                && same_kind.count() < MAX_STATE_VALUE_COUNT
                && !values.iter().any(|(other, known)| known == value && other == sort)
            {
                values.push((sort.clone(), value.clone()));
                has_new_handle |= is_handle(sort);
            }
            if (1..=MAX_SHARED_VALUE_LENGTH).contains(&value.parts().len())
                && let Some((_, shared)) =
                    context.returned_values.iter_mut().find(|(other, _)| other == sort)
                && !shared.contains(value)
            {
                shared.push(value.clone());
                if shared.len() > MAX_SHARED_VALUE_COUNT {
                    shared.swap_remove(rng.usize(..shared.len()));
                }
            }
        });
        has_new_handle
    }

    /// Whether `sort` is a handle that some operation takes.
    fn is_handle_parameter(&self, sort: &Sort) -> bool {
        let mut parameters = self.interface().operations.iter().flat_map(|it| &it.parameters);
        matches!(sort, Sort::Handle { .. }) && parameters.any(|it| it.any(&|inner| inner == sort))
    }

    /// Finds the methods that add to the object, if a listing or a count shows its size.
    pub(super) fn find_growing_operations(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
    ) -> Result<(), Error> {
        let interface = self.space.context.interface.clone();
        let shows_size = |&index: &usize| {
            let Operation { is_shared, parameters, result, .. } = &interface.operations[index];
            let is_size =
                matches!(result, Sort::List { .. } | Sort::Int(IntSort { is_size: true, .. }));
            *is_shared && parameters.is_empty() && is_size
        };
        let Some(operation) = self.list_callable_operations().into_iter().find(shows_size) else {
            return Ok(());
        };
        let size_call = Call { operation, arguments: Arc::default() };
        let get_size = |reply: &Reply| {
            reply.value().map(|value| value.as_int().max(value.parts().len() as i128))
        };
        for method in self.list_operations(&[Role::Method, Role::Mutator]) {
            let state_count = if self.space.context.properties[method].writes { 40 } else { 0 };
            let batch = self.space.context.states.iter().take(state_count).filter_map(|state| {
                let call = self.create_generator(state, rng).generate_call(method);
                let calls = vec![size_call.clone(), call, size_call.clone()];
                let experiment = Experiment::replay(state.script.clone(), calls);
                self.space.limits.admits_experiment(&interface, &experiment).then_some(experiment)
            });
            let batch: Vec<Experiment> = batch.collect();
            let changes =
                self.run(driver, &batch)?.into_iter().filter_map(|outcome| match outcome {
                    Outcome::Completed { sides: [replies, _], .. } => {
                        Some((get_size(&replies[2])? - get_size(&replies[0])?).signum())
                    }
                    _ => None,
                });
            self.space.context.properties[method].grows = changes.sum::<i128>() >= 8;
        }
        Ok(())
    }

    /// A generator whose pool has the values of `state`.
    pub(super) fn create_generator<'a: 'r, 'r>(
        &'a self,
        state: &'a State,
        rng: &'r mut Rng,
    ) -> ArgumentGenerator<'a, 'r> {
        let mut generator = ArgumentGenerator::new(
            &self.space.context,
            &self.space.limits,
            rng,
            state.distribution,
        );
        state.script.all_calls().for_each(|call| generator.add_to_pool(call));
        generator
            .pool
            .extend(state.returned_values.iter().map(|(sort, value)| (sort, value.clone())));
        generator
    }
}

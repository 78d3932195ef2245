//! Generates trials: a state, the calls to try on it, and the continuation that compares outcomes.
//!
//! A trial is fresh, is derived from an entry of the corpus, or is a mutation of an earlier trial.
//! A [`Sampler`] depends only on its sample space and its random generator.

mod derivation;
mod mutation;

use std::mem::take;
use std::sync::Arc;

use fastrand::Rng;

use crate::driver::{CyclicCallSequence, Experiment, Program};
use crate::interface::{Call, Case, Script};
use crate::sampling::{
    ArgumentGenerator, ContinuationPlan, Limits, SampleSpace, State, ValueDistribution, ValuePool,
    choose, one_in,
};
use crate::value::Value;

const MAX_USEFUL_PLAN_COUNT: usize = 64;

#[derive(Clone)]
pub(crate) struct Trial<'a> {
    pub state: Script,
    pub repeated_setup_calls: Option<(usize, CyclicCallSequence)>,
    pub calls: Vec<Call>,
    pub continuation: Vec<CyclicCallSequence>,
    plan: ContinuationPlan,
    pub slots: Vec<Value>,
    pub distribution: ValueDistribution,
    pub returned_values: ValuePool<'a>,
}

impl<'a> Trial<'a> {
    /// A trial on `state`, without calls or a continuation.
    fn from_state(state: &'a State) -> Trial<'a> {
        Trial {
            state: state.script.clone(),
            repeated_setup_calls: None,
            calls: Vec::with_capacity(2),
            continuation: Vec::new(),
            plan: ContinuationPlan::default(),
            slots: Vec::new(),
            distribution: state.distribution,
            returned_values: state
                .returned_values
                .iter()
                .map(|(sort, it)| (sort, it.clone()))
                .collect(),
        }
    }

    pub(crate) fn to_experiment(&self, sides: [Vec<Call>; 2]) -> Experiment {
        self.clone().lend_to_experiment(sides)
    }

    /// As [`Trial::to_experiment`], but moves the calls instead of copying them. The trial is
    /// incomplete until [`Trial::restore_from_experiment`].
    pub(crate) fn lend_to_experiment(&mut self, sides: [Vec<Call>; 2]) -> Experiment {
        Experiment {
            state: Script {
                constructor: self.state.constructor.clone(),
                calls: take(&mut self.state.calls),
            },
            repeated_setup_calls: self.repeated_setup_calls.take(),
            sides,
            continuation: take(&mut self.continuation),
            slots: take(&mut self.slots),
        }
    }

    pub(crate) fn restore_from_experiment(&mut self, experiment: Experiment) {
        let Experiment { state, repeated_setup_calls, continuation, slots, .. } = experiment;
        (self.state, self.repeated_setup_calls, self.continuation, self.slots) =
            (state, repeated_setup_calls, continuation, slots);
    }

    /// The experiment that makes `calls` in the trial's state, without a continuation.
    pub(crate) fn replay_in_state(&self, calls: Vec<Call>) -> Experiment {
        let repeated_setup_calls = self.repeated_setup_calls.clone();
        Experiment { repeated_setup_calls, ..Experiment::replay(self.state.clone(), calls) }
    }

    /// The number of calls that build the state.
    pub(crate) fn get_state_size(&self) -> usize {
        self.state.calls.len() + self.repeated_setup_calls.as_ref().map_or(0, |it| it.1.length)
    }

    /// Returns `false` with a probability that grows with the trial's number of calls, so that one
    /// expensive trial does not lead to thousands of mutations.
    pub(crate) fn is_affordable(&self, rng: &mut Rng) -> bool {
        rng.usize(..=self.get_state_size() + self.plan.get_fixed_length()) < 1500
    }
}

/// How often a trial has a continuation.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ComparisonFrequency {
    Always,
    Seldom,
    Never,
}

pub(crate) struct Sampler<'a> {
    pub space: &'a SampleSpace,
    pub limits: Limits,
    pub rng: Rng,
    pub comparison_frequency: ComparisonFrequency,
    pub prefers_boundary_values: bool,
    /// Calls an observer that exposes the representation. It is half of all continuations.
    pub representation_observer: Option<Arc<Program>>,
    /// Continuations whose mutators revealed a difference. Those that keep doing so replace others.
    useful_plans: Vec<ContinuationPlan>,
}

impl<'a> Sampler<'a> {
    pub(crate) fn new(space: &'a SampleSpace, rng: Rng) -> Sampler<'a> {
        Sampler {
            space,
            limits: space.limits.clone(),
            rng,
            comparison_frequency: ComparisonFrequency::Always,
            prefers_boundary_values: false,
            representation_observer: None,
            useful_plans: Vec::new(),
        }
    }

    pub(crate) fn with_comparison(self, comparison_frequency: ComparisonFrequency) -> Sampler<'a> {
        Sampler { comparison_frequency, ..self }
    }

    /// A generator whose pool has the values of `trial`.
    pub(crate) fn create_generator(&mut self, trial: &Trial<'a>) -> ArgumentGenerator<'a, '_> {
        let context = &self.space.context;
        let mut generator =
            ArgumentGenerator::new(context, &self.limits, &mut self.rng, trial.distribution);
        add_repeated_calls_to_pool(&mut generator, trial);
        trial.state.all_calls().for_each(|call| generator.add_to_pool(call));
        generator.pool.extend(trial.returned_values.iter().cloned());
        trial.calls.iter().for_each(|call| generator.add_to_pool(call));
        generator
    }

    /// A fresh trial with one call for each of `methods`.
    pub(crate) fn generate_trial(&mut self, methods: &[usize]) -> Trial<'a> {
        let (space, rng) = (self.space, &mut self.rng);
        let context = &space.context;
        let writer = one_in(rng, 5).then(|| space.corpus.choose_writer(rng)).flatten();
        let mut trial = match writer {
            Some(entry) => Trial::after_entry(entry),
            None => Trial::from_state(choose(rng, &context.states)),
        };
        if self.prefers_boundary_values {
            trial.distribution = trial.distribution.with_boundary_values();
        } else if one_in(rng, 5) {
            trial.distribution = ValueDistribution::random(rng);
        }
        let is_deep =
            writer.is_none() && one_in(rng, if space.long_sequences.has_depths() { 3 } else { 8 });
        if is_deep {
            trial.state.calls.truncate(*choose(rng, &[0, 0, 1, 1, 2, 12]));
        }
        let needs_continuation = self.should_compare();
        let mut generator = self.create_generator(&trial);
        if is_deep {
            trial.repeated_setup_calls =
                space.long_sequences.sample_sequence(&trial.state.calls, &mut generator);
            add_repeated_calls_to_pool(&mut generator, &trial);
        }
        let has_thresholds =
            context.is_type_aware && !context.interface.constants.thresholds.is_empty();
        trial.calls.extend(methods.iter().map(|&method| {
            match has_thresholds && one_in(generator.rng, 40) {
                true => generator.generate_threshold_call(method),
                false => generator.generate_call(method),
            }
        }));
        if context.is_type_aware && trial.repeated_setup_calls.is_none() {
            for _ in 0..*choose(generator.rng, &[0, 0, 0, 1, 1, 2, 3]) {
                trial
                    .state
                    .calls
                    .extend(mutation::generate_related_step(&mut generator, &trial.calls));
            }
            if trial.calls.iter().any(Call::takes_object) && one_in(generator.rng, 4) {
                mutation::derive_objects_from_state(&mut generator, &mut trial);
            }
        }
        if needs_continuation {
            trial.slots = space.continuations.fill_slots(&trial.calls, &mut generator);
            self.sample_continuation(&mut trial, None);
        }
        trial
    }

    /// The trial for `case`, with a random continuation that starts with `prefix`.
    pub(crate) fn adopt_case(&mut self, case: &Case, prefix: Option<&Arc<Program>>) -> Trial<'a> {
        let mut trial = Trial::from_state(choose(&mut self.rng, &self.space.context.states));
        (trial.state, trial.calls) = (case.state.clone(), case.calls.to_vec());
        trial.returned_values.clear();
        if let (Some(first), count @ 1..) = (case.state.calls.first(), case.repeats) {
            trial.repeated_setup_calls =
                Some((0, CyclicCallSequence::repeat_call(first.clone(), count)));
        }
        self.refill_slots(&mut trial);
        self.sample_continuation(&mut trial, prefix);
        trial
    }

    /// A trial that differs a little from `original`, so it has the same or a similar logical type.
    pub(crate) fn mutate_trial(
        &mut self,
        original: &Trial<'a>,
        keeps_continuation: bool,
    ) -> Trial<'a> {
        let keeps_continuation = keeps_continuation && !original.continuation.is_empty();
        let mut trial = Trial {
            state: original.state.clone(),
            repeated_setup_calls: original.repeated_setup_calls.clone(),
            calls: original.calls.clone(),
            continuation: Vec::new(),
            plan: if keeps_continuation {
                original.plan.clone()
            } else {
                ContinuationPlan::default()
            },
            slots: Vec::new(),
            distribution: original.distribution,
            returned_values: original.returned_values.clone(),
        };
        if one_in(&mut self.rng, 6) {
            trial.distribution = ValueDistribution::random(&mut self.rng);
        }
        let (space, needs_continuation) = (self.space, keeps_continuation || self.should_compare());
        let mut generator = self.create_generator(&trial);
        for _ in 0..*choose(generator.rng, &[1, 1, 1, 2, 2, 3]) {
            mutation::mutate(space, &mut generator, &mut trial);
        }
        if keeps_continuation && trial.calls == original.calls {
            trial.slots = original.slots.clone();
        } else if needs_continuation {
            trial.slots = space.continuations.fill_slots(&trial.calls, &mut generator);
        }
        if keeps_continuation {
            trial.continuation = trial.plan.to_sequences(trial.get_state_size(), &self.limits);
        } else if needs_continuation {
            self.sample_continuation(&mut trial, None);
        }
        trial
    }

    /// Fills the slots of `trial` for its current calls.
    pub(crate) fn refill_slots(&mut self, trial: &mut Trial<'a>) {
        let continuations = &self.space.continuations;
        trial.slots = continuations.fill_slots(&trial.calls, &mut self.create_generator(trial));
    }

    fn should_compare(&mut self) -> bool {
        match self.comparison_frequency {
            ComparisonFrequency::Always => true,
            ComparisonFrequency::Seldom => one_in(&mut self.rng, 8),
            ComparisonFrequency::Never => false,
        }
    }

    /// The slots of `trial` must be filled.
    fn sample_continuation(&mut self, trial: &mut Trial, prefix: Option<&Arc<Program>>) {
        let Sampler { space, limits, rng, useful_plans, representation_observer, .. } = self;
        let useful = rng.choice(&*useful_plans);
        let useful =
            useful.filter(|plan| rng.usize(..=plan.get_fixed_length()) < 2000 && rng.bool());
        let plan = match (representation_observer.as_ref().filter(|_| rng.bool()), useful) {
            (Some(observer), _) => ContinuationPlan::default().with_prefix(observer),
            (_, Some(plan)) => plan.clone(),
            _ => space.continuations.sample_plan(&space.long_sequences, rng),
        };
        trial.plan = prefix.map(|program| plan.with_prefix(program)).unwrap_or(plan);
        trial.continuation = trial.plan.to_sequences(trial.get_state_size(), limits);
    }

    /// Whether `trial` is within the limits.
    pub(crate) fn admits(&self, trial: &Trial) -> bool {
        let interface = &self.space.context.interface;
        // The continuations were generated for the limits of the sample space.
        if self.limits.failure_count > self.space.limits.failure_count {
            let experiment = trial.to_experiment([trial.calls.clone(), Vec::new()]);
            return self.limits.admits_experiment(interface, &experiment);
        }
        let repeated =
            trial.repeated_setup_calls.iter().flat_map(|(_, it)| it.program.calls().iter().take(2));
        let mut calls = trial.state.all_calls().chain(&trial.calls).chain(repeated);
        calls.all(|call| self.limits.admits(interface, call))
    }

    /// Remembers the continuation of `trial` if its sequence at `sequence_index`, which showed a
    /// difference, follows a mutator. It gets more weight if the trial refuted a formula.
    pub(crate) fn record_difference(
        &mut self,
        trial: &Trial,
        sequence_index: usize,
        is_counterexample: bool,
    ) {
        if sequence_index < trial.plan.first_mutator_index {
            return;
        }
        for _ in 0..if is_counterexample { 8 } else { 1 } {
            if self.useful_plans.len() < MAX_USEFUL_PLAN_COUNT {
                self.useful_plans.push(trial.plan.clone());
            } else if is_counterexample || one_in(&mut self.rng, 8) {
                self.useful_plans[self.rng.usize(..MAX_USEFUL_PLAN_COUNT)] = trial.plan.clone();
            }
        }
    }
}

fn add_repeated_calls_to_pool(generator: &mut ArgumentGenerator, trial: &Trial) {
    if let Some((_, sequence)) = &trial.repeated_setup_calls {
        let calls = sequence.program.calls();
        let middle = generator.rng.usize(..sequence.length.clamp(1, calls.len()));
        for index in [middle, 0, sequence.length.saturating_sub(1) % calls.len()] {
            generator.add_to_pool(&calls[index]);
        }
    }
}

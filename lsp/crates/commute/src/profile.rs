//! Profiles a type before its pairs are learned.
//!
//! The phases find out which calls are safe, whether the type has global state, which results are
//! deterministic and which methods write. They also build what all pairs share: short states, the
//! corpus, and the programs for long sequences and continuations. A phase is repeated whenever it
//! tightens the limits, so everything in the finished sample space is within them.

mod comparisons;
mod determinism;
mod effects;
mod exploration;
mod probes;
mod states;
mod stored_corpus;

pub(crate) use stored_corpus::InheritedCorpus;
pub use stored_corpus::StoredCorpus;

use std::sync::Arc;

use fastrand::Rng;

use crate::Options;
use crate::driver::{
    BatchResult, Driver, Error, Experiment, Outcome, Program, RunOption, TraceKind,
};
use crate::interface::{Interface, Role, Script};
use crate::sampling::{Continuations, Exclusion, LongSequences, SampleSpace, ValueDistribution};

const INITIAL_STATE_COUNT: usize = 160;
const STATE_COUNT: usize = 1200;
/// How many abnormal terminations end the sampling of a pair.
const MAX_PAIR_FAILURE_COUNT: usize = 8;

pub struct TypeProfile {
    pub(crate) space: SampleSpace,
    pub(crate) options: Options,
    /// Calls the type's `==` or `Debug`, if one of them is deterministic.
    pub(crate) representation_observer: Option<Arc<Program>>,
    pub(crate) inherited: InheritedCorpus,
}

impl TypeProfile {
    pub fn build(
        interface: Arc<Interface>,
        driver: &mut dyn Driver,
        options: Options,
    ) -> Result<TypeProfile, Error> {
        let mut profile = TypeProfile {
            space: SampleSpace::new(interface, options.type_aware),
            options,
            representation_observer: None,
            inherited: InheritedCorpus::default(),
        };
        let rng = &mut options.rng("profile");
        let small_values = ValueDistribution::without_boundary_values;
        profile.repeat_until_stable(|this| {
            this.grow_states(driver, rng, INITIAL_STATE_COUNT, small_values)
        })?;
        profile.probe_slow_calls(driver, rng)?;
        profile.probe_large_arguments(driver, rng)?;
        profile.detect_global_state(driver, rng)?;
        profile.repeat_until_stable(|this| {
            this.grow_states(driver, rng, INITIAL_STATE_COUNT, small_values)?;
            this.find_nondeterministic_operations(driver, rng)?;
            this.generate_programs(driver, rng, false)?;
            this.observe_effects(driver, rng)?;
            this.find_growing_operations(driver, rng)
        })?;
        profile.repeat_until_stable(|this| {
            this.grow_states(driver, rng, STATE_COUNT, ValueDistribution::random)
        })?;
        profile.generate_programs(driver, rng, false)?;
        profile.explore(driver, rng)?;
        profile.repeat_until_stable(|this| {
            this.remove_inadmissible_states()?;
            this.generate_programs(driver, rng, true)?;
            this.observe_effects(driver, rng)?;
            this.find_unobserved_arguments(driver, rng)
        })?;
        profile.exclude_uninformed_operations()?;
        let limits = &mut profile.space.limits;
        limits.max_failure_count = limits.failure_count + MAX_PAIR_FAILURE_COUNT;
        profile.space.context.update_weights(limits);
        Ok(profile)
    }

    pub fn interface(&self) -> &Interface {
        &self.space.context.interface
    }

    pub fn get_exclusion(&self, operation: usize) -> Option<Exclusion> {
        let is_nondeterministic =
            self.space.context.properties[operation].has_nondeterministic_result;
        self.space.limits.exclusions[operation]
            .or(is_nondeterministic.then_some(Exclusion::Nondeterministic))
    }

    pub fn is_past_deadline(&self) -> bool {
        self.options.is_past_deadline()
    }

    /// The options with which a driver must run experiments for their outcomes to be comparable.
    pub fn run_options(&self) -> &[RunOption] {
        &self.space.limits.run_options
    }

    /// Repeats `phase` until it neither excludes an operation nor bounds a parameter.
    fn repeat_until_stable(
        &mut self,
        mut phase: impl FnMut(&mut TypeProfile) -> Result<(), Error>,
    ) -> Result<(), Error> {
        loop {
            let old_limits = self.space.limits.clone();
            self.space.context.update_weights(&old_limits);
            phase(self)?;
            if self.space.limits.has_same_domain(&old_limits) {
                return Ok(());
            }
        }
    }

    fn run(
        &mut self,
        driver: &mut dyn Driver,
        batch: &[Experiment],
    ) -> Result<Vec<Outcome>, Error> {
        Ok(self.run_traced(driver, batch, None)?.outcomes)
    }

    fn run_traced(
        &mut self,
        driver: &mut dyn Driver,
        batch: &[Experiment],
        trace_kind: Option<TraceKind>,
    ) -> Result<BatchResult, Error> {
        if self.is_past_deadline() {
            return Err(Error::Timeout);
        }
        let SampleSpace { context, limits, .. } = &mut self.space;
        let result = limits.run_traced(&context.interface, driver, batch, trace_kind)?;
        if limits.is_exhausted() { Err(Error::TooManyAbnormalTerminations) } else { Ok(result) }
    }

    fn list_operations(&self, roles: &[Role]) -> Vec<usize> {
        self.space.context.list_operations(roles, &self.space.limits)
    }

    /// The operations that can be called on an object.
    fn list_callable_operations(&self) -> Vec<usize> {
        self.list_operations(&[
            Role::Method,
            Role::Variant,
            Role::Mutator,
            Role::Observer,
            Role::ConsumingObserver,
        ])
    }

    /// Generates the long sequences and the continuations. Unless they are `final`, they are cheap.
    fn generate_programs(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
        are_final: bool,
    ) -> Result<(), Error> {
        let space = &mut self.space;
        space.long_sequences = LongSequences::new(&space.context, &space.limits, rng, are_final);
        let max_length = if are_final { space.long_sequences.get_max_depth() } else { 40 };
        self.remove_panicking_sequences(driver, max_length)?;
        let space = &mut self.space;
        space.continuations =
            Continuations::new(&space.context, &space.limits, &space.long_sequences, rng);
        Ok(())
    }

    /// Removes the states, objects and corpus entries that newer limits rule out.
    fn remove_inadmissible_states(&mut self) -> Result<(), Error> {
        let SampleSpace { context, limits, corpus, .. } = &mut self.space;
        let interface = context.interface.clone();
        let admits =
            |script: &Script| script.all_calls().all(|call| limits.admits(&interface, call));
        context.states.retain(|state| admits(&state.script));
        context.objects.retain(|script| admits(script));
        corpus.retain_entries(|entry| limits.admits_experiment(&interface, &entry.to_experiment()));
        if context.states.is_empty() { Err(Error::NoConstructor) } else { Ok(()) }
    }
}

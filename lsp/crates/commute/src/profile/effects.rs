//! Finds out what each method does to the object, and where trials cannot reach or see that.
//!
//! A method writes if a continuation tells an object on which it was called from one on which it
//! was not. Trials of a writer that never wrote, or whose writes nothing observes, would find that
//! it always commutes. Such a pair is inconclusive instead.

use fastrand::Rng;

use super::TypeProfile;
use crate::driver::{Driver, Error, Experiment, Outcome, Program, Reply};
use crate::evidence::MissingEvidence;
use crate::interface::{Call, Role};
use crate::sampling::Exclusion;
use crate::trial::{ComparisonFrequency, Sampler, Trial};
use crate::value::{Sort, Value};

const TRIAL_COUNT: usize = 120;
/// A method that has not returned gets this many further trials before it is excluded.
const RETRY_COUNT: usize = 3000;

impl TypeProfile {
    /// Runs about `count` trials of `operation`, whose sides `create_sides` makes.
    fn run_single_call_trials(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
        (operation, count): (usize, usize),
        create_experiment: &dyn for<'a> Fn(&mut Sampler<'a>, Trial<'a>) -> Experiment,
    ) -> Result<Vec<Outcome>, Error> {
        let frequency = match self.is_potential_writer(operation) {
            true => ComparisonFrequency::Always,
            false => ComparisonFrequency::Never,
        };
        let mut sampler = Sampler::new(&self.space, rng.fork()).with_comparison(frequency);
        let mut batch = Vec::new();
        for index in 0..count {
            let trial = match index % 2 {
                0 => sampler.generate_corpus_trial(&[operation]),
                _ => sampler.generate_trial(&[operation]),
            };
            batch.push(create_experiment(&mut sampler, trial));
        }
        drop(sampler);
        if self.space.limits.failure_count > 0
            || self.space.limits.exclusions.iter().any(Option::is_some)
        {
            batch.retain(|experiment| {
                self.space.limits.admits_experiment(self.interface(), experiment)
            });
        }
        self.run(driver, &batch)
    }

    pub(super) fn is_potential_writer(&self, operation: usize) -> bool {
        let role = self.interface().operations[operation].role;
        (role.builds_states() || role == Role::Variant) && self.space.context.may_write(operation)
    }

    /// Compares objects on which each operation was and was not called.
    pub(super) fn observe_effects(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
    ) -> Result<(), Error> {
        for operation in self.list_callable_operations() {
            let mut writes =
                self.space.corpus.get_entries(operation).iter().any(|it| it.signature.has_effect);
            let mut replies = Vec::new();
            for count in [TRIAL_COUNT, RETRY_COUNT] {
                let outcomes = self.run_single_call_trials(
                    driver,
                    rng,
                    (operation, count),
                    &|_, mut trial| trial.lend_to_experiment([trial.calls.clone(), Vec::new()]),
                )?;
                let is_starved = outcomes.len() < count / 2;
                for outcome in outcomes {
                    let Outcome::Completed { sides: [own, _], difference } = outcome else {
                        continue;
                    };
                    writes |= difference.is_some();
                    replies.extend(own);
                }
                if is_starved || replies.iter().any(|reply| *reply != Reply::Panicked) {
                    break;
                } else if count == RETRY_COUNT {
                    self.space.limits.exclusions[operation].get_or_insert(Exclusion::NeverReturns);
                }
            }
            let is_informative =
                is_informative(&self.interface().operations[operation].result, &replies);
            let properties = &mut self.space.context.properties[operation];
            properties.writes = writes;
            properties.panics |= replies.contains(&Reply::Panicked);
            properties.has_informative_result |= is_informative;
        }
        Ok(())
    }

    /// Finds the writers with an argument that no ordinary observer depends on, and whether `==` or
    /// `Debug` does. Those see the representation, so they are used for such writers alone.
    pub(super) fn find_unobserved_arguments(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
    ) -> Result<(), Error> {
        let interface = self.space.context.interface.clone();
        let mut unobserved = Vec::new();
        for operation in self.list_operations(&[Role::Method, Role::Variant]) {
            if self.is_potential_writer(operation) && !interface.allocating.contains(&operation) {
                for index in 0..interface.operations[operation].parameters.len() {
                    if !self.is_argument_observed(driver, rng, (operation, index), None)? {
                        unobserved.push((operation, index));
                    }
                }
            }
        }
        let observer = match unobserved.first() {
            Some(&(operation, _)) => self.find_representation_observer(driver, rng, operation)?,
            None => None,
        };
        for (operation, index) in unobserved {
            let is_stored = observer.is_some()
                && self.is_argument_observed(driver, rng, (operation, index), observer.as_ref())?;
            let properties = &mut self.space.context.properties[operation];
            properties.needs_representation |= is_stored;
            properties.has_unobserved_argument |=
                observer.is_none() && (properties.writes || properties.changes_bytes);
        }
        self.representation_observer = observer.map(|call| Program::new(vec![call]));
        Ok(())
    }

    /// Whether two calls that differ only in the argument at `index` leave different objects, as
    /// seen by `observer` or else by the usual continuations.
    fn is_argument_observed(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
        (operation, index): (usize, usize),
        observer: Option<&Call>,
    ) -> Result<bool, Error> {
        for count in [16, 4 * TRIAL_COUNT] {
            let outcomes =
                self.run_single_call_trials(driver, rng, (operation, count), &|sampler, trial| {
                    let other = sampler.create_generator(&trial).generate_call(operation);
                    let changed =
                        trial.calls[0].with_part(&[index], other.arguments[index].clone());
                    compare_with_observer(trial, changed, observer)
                })?;
            if outcomes.iter().any(has_difference) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The call of the first observer of the representation that agrees on identical objects.
    fn find_representation_observer(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
        writer: usize,
    ) -> Result<Option<Call>, Error> {
        let operations = self.interface().operations.iter().enumerate();
        let mut candidates: Vec<(bool, usize)> = operations
            .filter(|(index, it)| {
                it.exposes_representation
                    && it.role != Role::Unused
                    && self.space.limits.allows(*index)
            })
            // `==` consumes the object. Unlike `Debug`, it does not show hash order.
            .map(|(index, it)| (it.role != Role::ConsumingObserver, index))
            .collect();
        candidates.sort_unstable();
        for (_, operation) in candidates {
            let observer = Call { operation, arguments: [].into() };
            let outcomes = self.run_single_call_trials(
                driver,
                rng,
                (writer, 4 * TRIAL_COUNT),
                &|_, trial| {
                    let same = trial.calls[0].clone();
                    compare_with_observer(trial, same, Some(&observer))
                },
            )?;
            if self.space.limits.allows(operation) && !outcomes.iter().any(has_difference) {
                return Ok(Some(observer));
            }
        }
        Ok(None)
    }

    /// Excludes the methods that need a nondeterministic result, and rejects a type that has
    /// writers but no observer at all.
    pub(super) fn exclude_uninformed_operations(&mut self) -> Result<(), Error> {
        let (operations, properties) =
            (&self.space.context.interface.operations, &self.space.context.properties);
        let methods = self.list_operations(&[Role::Method]);
        let shows_state = |index: usize| {
            let own = &properties[index];
            own.panics
                || own.needs_representation
                || !(operations[index].result.is_unit() || own.has_nondeterministic_result)
        };
        if !self.has_skipped_observer()
            && !self.list_callable_operations().into_iter().any(shows_state)
            && methods.iter().any(|&method| self.space.context.may_write(method))
        {
            return Err(Error::Unobservable);
        }
        for &source in methods
            .iter()
            .filter(|&&it| properties[it].has_nondeterministic_result && properties[it].writes)
        {
            for &method in methods
                .iter()
                .filter(|&&it| !properties[it].has_informative_result && !properties[it].writes)
            {
                if operations[source]
                    .result
                    .any(&|sort| operations[method].parameters.contains(sort))
                {
                    self.space.limits.exclusions[method] =
                        Some(Exclusion::NeedsNondeterministicValue);
                }
            }
        }
        Ok(())
    }

    /// The methods that profiling has excluded.
    fn iter_excluded_methods(&self) -> impl Iterator<Item = &crate::Operation> {
        let operations = self.interface().operations.iter().enumerate();
        let excluded = operations
            .filter(|(index, it)| it.role == Role::Method && !self.space.limits.allows(*index));
        excluded.map(|(_, operation)| operation)
    }

    fn has_skipped_observer(&self) -> bool {
        !self.interface().skipped_observers.is_empty()
            || self.iter_excluded_methods().any(|it| it.is_shared && !it.result.is_unit())
    }

    /// Whether the signature and results of `method` say that it writes, but it never did.
    fn is_silent_writer(&self, method: usize) -> bool {
        let (operation, properties) =
            (&self.interface().operations[method], &self.space.context.properties[method]);
        let is_fully_covered = !self.space.corpus.has_unexecuted_regions(method);
        // A flag or a count may report on a write that was not reached.
        let is_status = matches!(operation.result, Sort::Bool | Sort::Int(_));
        let is_reader = match (properties.has_informative_result, operation.is_shared) {
            (true, is_shared) => is_shared || is_fully_covered || !is_status,
            (false, true) => {
                is_fully_covered && !(operation.result.is_unit() && self.has_skipped_observer())
            }
            (false, false) => false,
        };
        operation.role == Role::Method
            && self.space.context.may_write(method)
            && !(is_reader || properties.writes || properties.needs_representation)
            && !self.interface().allocating.contains(&method)
    }

    /// Whether no trial is known to have made `method` write, not even to the representation.
    fn is_unexercised(&self, method: usize) -> bool {
        let is_invisible_write = self.space.context.properties[method].changes_bytes
            && !self.space.corpus.has_unexecuted_regions(method);
        self.is_silent_writer(method) && !is_invisible_write
    }

    /// Whether some states may be unreached because a writer is skipped or never had an effect.
    pub(crate) fn has_unexercised_writer(&self) -> bool {
        let is_denied = |method: usize| self.space.context.properties[method].has_denied_io;
        !self.interface().skipped_writers.is_empty()
            || self.iter_excluded_methods().any(|operation| !operation.is_shared)
            || self
                .list_operations(&[Role::Method])
                .into_iter()
                .any(|it| self.is_unexercised(it) || is_denied(it))
    }

    /// Why trials of `methods` are no evidence. `has_failure` tells whether one did not commute,
    /// which shows that a method had an effect after all.
    pub(crate) fn find_missing_evidence(
        &self,
        methods: [usize; 2],
        has_failure: bool,
    ) -> Option<MissingEvidence> {
        let properties = &self.space.context.properties;
        if let Some(method) = methods.into_iter().find(|&it| properties[it].has_denied_io) {
            return Some(MissingEvidence::DeniedIo(method));
        }
        // If either method only reads, both orders end in the same state, observed or not.
        let is_writer = |&it: &usize| {
            properties[it].writes || properties[it].changes_bytes || self.is_silent_writer(it)
        };
        let is_unobserved =
            |&it: &usize| properties[it].has_unobserved_argument || self.is_silent_writer(it);
        if let Some(method) = methods.into_iter().find(is_unobserved)
            && self.has_skipped_observer()
            && methods.iter().all(is_writer)
        {
            return Some(MissingEvidence::UnobservedEffect(method));
        }
        methods
            .into_iter()
            .find(|&it| !has_failure && self.is_unexercised(it))
            .map(MissingEvidence::NoEffect)
    }
}

/// Whether the results among `replies` differ from each other and are not all errors.
fn is_informative(sort: &Sort, replies: &[Reply]) -> bool {
    let mut returned = replies.iter().filter(|reply| **reply != Reply::Panicked);
    let is_error = |reply: &Reply| matches!((sort, reply.value()), (Sort::Choice { variants, .. }, Some(Value::Variant(1, _))) if variants.len() == 2);
    !returned.clone().all(is_error)
        && returned.next().is_some_and(|first| returned.any(|it| it != first))
}

fn has_difference(outcome: &Outcome) -> bool {
    matches!(outcome, Outcome::Completed { difference: Some(_), .. })
}

/// Compares the call of `trial` with `other`, by `observer` or else by the trial's continuation.
fn compare_with_observer(mut trial: Trial, other: Call, observer: Option<&Call>) -> Experiment {
    if let Some(observer) = observer {
        trial.continuation = vec![crate::CyclicCallSequence::repeat_call(observer.clone(), 1)];
    }
    trial.lend_to_experiment([trial.calls.clone(), vec![other]])
}

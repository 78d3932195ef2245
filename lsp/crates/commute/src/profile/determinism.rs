//! Finds what differs between identical runs, and so is no evidence of anything.
//!
//! A result that depends on earlier objects reveals global state, which is then reset for each
//! object. A result with lists in hash order is compared with those lists sorted, at as few nesting
//! depths as suffice. What still differs is excluded, or else the method that randomizes the state.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::TypeProfile;
use crate::driver::{Driver, Error, Experiment, Outcome, Reply, RunOption};
use crate::interface::{Call, Role};
use crate::sampling::{Exclusion, choose};
use crate::value::Sort;

const RERUNS_PER_OPERATION: usize = 60;
const RERUNS_PER_SUSPECT: usize = 800;
/// The nesting depths at which lists are sorted, in the order in which they are tried.
const DEPTH_MASKS: [u8; 4] = [0b01, 0b10, 0b11, u8::MAX];

/// The same calls on two objects.
struct Rerun {
    calls: Vec<Call>,
    replies: [Vec<Reply>; 2],
}

impl Rerun {
    fn ends_differently(&self) -> bool {
        self.replies[0].last() != self.replies[1].last()
    }

    fn has_setup_call(&self, operation: usize) -> bool {
        self.calls.iter().rev().skip(1).any(|call| call.operation == operation)
    }
}

impl TypeProfile {
    /// Enables [`RunOption::ResetGlobalState`] if some result is deterministic with it, and
    /// different without it.
    pub(super) fn detect_global_state(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
    ) -> Result<(), Error> {
        const MIN_DIFFERENCE_COUNT: usize = 3;
        let callable = self.list_callable_operations();
        let mut batch = self.generate_reruns(rng, &callable, 8 * callable.len().max(24));
        batch.iter_mut().for_each(|experiment| experiment.sides[1].clear());
        let shared = self.run(driver, &batch)?;
        let (batch, shared): (Vec<Experiment>, Vec<Outcome>) = batch
            .into_iter()
            .zip(shared)
            .filter(|(_, it)| matches!(it, Outcome::Completed { .. }))
            .unzip();
        let mut isolated = Vec::new();
        for _ in 0..2 {
            // Resetting breaks subjects that keep threads or an allocator in statics.
            match driver.run(&batch, &[RunOption::ResetGlobalState]) {
                Ok(outcomes) if !matches!(outcomes.last(), Some(Outcome::Terminated { .. })) => {
                    isolated.push(outcomes)
                }
                _ => return Ok(()),
            }
        }
        let mut difference_counts = vec![Some(0); self.interface().operations.len()];
        for (index, experiment) in batch.iter().enumerate() {
            let [shared, first, second] =
                [&shared, &isolated[0], &isolated[1]].map(|outcomes| match &outcomes[index] {
                    Outcome::Completed { sides: [replies, _], .. } => &replies[..],
                    _ => &[],
                });
            for (call, (shared, (first, second))) in
                experiment.sides[0].iter().zip(shared.iter().zip(first.iter().zip(second)))
            {
                let count = &mut difference_counts[call.operation];
                *count =
                    count.filter(|_| first == second).map(|it| it + usize::from(first != shared));
            }
        }
        if difference_counts.into_iter().flatten().any(|count| count >= MIN_DIFFERENCE_COUNT) {
            self.space.context.has_global_state = true;
            self.space.limits.run_options.push(RunOption::ResetGlobalState);
        }
        Ok(())
    }

    pub(super) fn find_nondeterministic_operations(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
    ) -> Result<(), Error> {
        let mut previous_suspects = Vec::new();
        loop {
            let callable = self.list_callable_operations();
            let mut reruns =
                self.rerun(driver, rng, &callable, RERUNS_PER_OPERATION * callable.len().max(8))?;
            // An inner list in hash order may show much less often than the outer one did.
            previous_suspects.retain(|&it| callable.contains(&it) && self.get_list_depth(it) > 1);
            reruns.extend(self.rerun(driver, rng, &previous_suspects, RERUNS_PER_SUSPECT)?);
            let find_first_difference = |Rerun { calls, replies: [first, second] }: &Rerun| {
                let properties = &self.space.context.properties;
                let differing = (0..calls.len()).filter(|&index| first[index] != second[index]);
                differing
                    .map(|index| calls[index].operation)
                    .find(|&it| !properties[it].has_nondeterministic_result)
            };
            let suspects: BTreeSet<usize> =
                reruns.iter().filter_map(find_first_difference).collect();
            if suspects.is_empty() {
                return Ok(());
            }
            previous_suspects =
                suspects.iter().copied().filter(|&it| self.sort_other_lists(it)).collect();
            if previous_suspects.is_empty() {
                self.exclude_nondeterministic_operations(driver, rng, &suspects)?;
            }
        }
    }

    /// How deeply lists are nested in the result of `operation`.
    fn get_list_depth(&self, operation: usize) -> usize {
        fn has_depth(sort: &Sort, depth: usize) -> bool {
            depth == 0
                || sort
                    .any(&|it| matches!(it, Sort::List { item, .. } if has_depth(item, depth - 1)))
        }
        (1..=3)
            .take_while(|&depth| has_depth(&self.interface().operations[operation].result, depth))
            .count()
    }

    /// Moves `operation` to its next depth mask. Returns `false` if none is left.
    fn sort_other_lists(&mut self, operation: usize) -> bool {
        let masks = &DEPTH_MASKS[..[0, 1, 3, 4][self.get_list_depth(operation)]];
        let options = &mut self.space.limits.run_options;
        let create_option = |&depth_mask: &u8| RunOption::SortLists { operation, depth_mask };
        let current = masks.iter().position(|mask| options.contains(&create_option(mask)));
        let Some(next) = masks.get(current.map_or(0, |index| index + 1)) else { return false };
        options.retain(|option| !masks.iter().any(|mask| create_option(mask) == *option));
        options.push(create_option(next));
        true
    }

    /// Excludes the methods that make the results of `suspects` random, or else the suspects.
    fn exclude_nondeterministic_operations(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
        suspects: &BTreeSet<usize>,
    ) -> Result<(), Error> {
        for &suspect in suspects {
            let reruns = self.rerun(driver, rng, &[suspect], RERUNS_PER_SUSPECT)?;
            let own = reruns
                .iter()
                .filter(|it| it.calls.last().is_some_and(|call| call.operation == suspect));
            if let Some(methods) = self.find_randomizing_methods(own.collect()) {
                let limits = &mut self.space.limits;
                methods
                    .into_iter()
                    .for_each(|it| limits.exclusions[it] = Some(Exclusion::Nondeterministic));
                // Lists may have been sorted only because of them.
                limits.run_options.retain(|option| !matches!(option, RunOption::SortLists { .. }));
                return Ok(());
            }
        }
        for &suspect in suspects {
            if self.space.context.can_extend_state(suspect) {
                self.space.context.properties[suspect].has_nondeterministic_result = true;
            } else {
                self.space.limits.exclusions[suspect] = Some(Exclusion::Nondeterministic);
            }
        }
        Ok(())
    }

    /// Experiments with equal sides, which end with each of `last_operations` in turn.
    fn generate_reruns(
        &self,
        rng: &mut Rng,
        last_operations: &[usize],
        count: usize,
    ) -> Vec<Experiment> {
        let generate_rerun = |&last_operation: &usize| {
            let state = choose(rng, &self.space.context.states);
            let mut generator = self.create_generator(state, rng);
            let mut calls = state.script.calls.clone();
            // Hash order shows only among several items.
            if let Some(step) = generator.generate_step().filter(|_| generator.rng.bool()) {
                let index = generator.rng.usize(..=calls.len());
                calls.splice(index..index, (0..8).map(|_| generator.generate_call(step.operation)));
            }
            calls.push(generator.generate_call(last_operation));
            calls.retain(|call| self.space.limits.admits(self.interface(), call));
            Experiment::compare(state.script.without_calls(), [calls.clone(), calls])
        };
        last_operations.iter().cycle().take(count).map(generate_rerun).collect()
    }

    fn rerun(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
        last_operations: &[usize],
        count: usize,
    ) -> Result<Vec<Rerun>, Error> {
        let batch = self.generate_reruns(rng, last_operations, count);
        let outcomes = self.run(driver, &batch)?;
        let reruns = batch.into_iter().zip(outcomes).filter_map(|(experiment, outcome)| {
            let Outcome::Completed { sides: replies, .. } = outcome else { return None };
            let [calls, _] = experiment.sides;
            Some(Rerun { calls, replies })
        });
        Ok(reruns.collect())
    }

    /// The methods that leave the object in a random state, if the last call of `reruns` merely
    /// shows that state: without them, its results are deterministic and still vary.
    fn find_randomizing_methods(&self, mut reruns: Vec<&Rerun>) -> Option<Vec<usize>> {
        let mut methods = self.list_operations(&[Role::Method, Role::Mutator]);
        methods.retain(|&method| self.space.context.may_write(method));
        let mut randomizing = Vec::new();
        while randomizing.len() < 3 {
            let (differing, agreeing): (Vec<&Rerun>, Vec<&Rerun>) =
                reruns.iter().partition(|it| it.ends_differently());
            if differing.is_empty() {
                return Some(randomizing).filter(|methods| !methods.is_empty());
            }
            let get_excess_percent = |method: usize| {
                let get_percent = |reruns: &[&Rerun]| {
                    100 * reruns.iter().filter(|it| it.has_setup_call(method)).count()
                        / reruns.len().max(1)
                };
                get_percent(&differing).saturating_sub(get_percent(&agreeing))
            };
            let is_dispensable = |&method: &usize| {
                let without = agreeing.iter().filter(|rerun| !rerun.has_setup_call(method));
                let mut results: Vec<_> = without.map(|rerun| rerun.replies[0].last()).collect();
                results.dedup();
                results.len() >= 20
            };
            let dispensable = methods.iter().copied().filter(is_dispensable);
            let method = dispensable
                .max_by_key(|&it| get_excess_percent(it))
                .filter(|&it| get_excess_percent(it) >= 15)?;
            reruns.retain(|rerun| !rerun.has_setup_call(method));
            randomizing.push(method);
        }
        None
    }
}

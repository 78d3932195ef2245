//! Keeps a pair's smallest failed trials of each kind, and shrinks them to witnesses.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::PairLearner;
use crate::driver::{Error, Experiment, TraceKind};
use crate::witness::{Failure, Shrinker, Witness};

/// How many of the smallest failures are shrunk in search of the shortest witness.
const MAX_CANDIDATE_COUNT: usize = 4;
const MAX_FAILURE_COUNT: usize = 16;
const MAX_OTHER_WITNESS_COUNT: usize = 3;

impl<'a> PairLearner<'a> {
    pub(super) fn create_shrinker(&mut self) -> Shrinker<'_> {
        Shrinker {
            space: &self.profile.space,
            options: self.profile.options,
            limits: &mut self.sampler.limits,
            driver: self.driver,
        }
    }

    /// Keeps the smallest failures, and the smallest for each combination of result shapes.
    pub(super) fn keep_smallest_failures(&mut self, failures: Vec<Failure<'a>>) {
        self.failures.extend(failures);
        self.failures.sort_by_cached_key(Failure::get_size);
        let (mut kinds, mut count) = (Vec::new(), 0);
        self.failures.retain(|failure| {
            let is_kept = count < MAX_CANDIDATE_COUNT
                || (count < MAX_FAILURE_COUNT && !kinds.contains(&failure.get_kind()));
            kinds.extend(is_kept.then(|| failure.get_kind()));
            count += usize::from(is_kept);
            is_kept
        });
    }

    pub(super) fn shrink_smallest_failures(&mut self) -> Result<Option<Witness>, Error> {
        let required_count = (MAX_CANDIDATE_COUNT as f32 / self.budget.divisor).max(1.0) as usize;
        let mut witnesses = Vec::new();
        for failure in self.failures.clone() {
            if witnesses.len() < required_count {
                witnesses.extend(self.create_shrinker().shrink(&failure, &mut |_, all| Ok(all))?);
            }
        }
        Ok(witnesses.into_iter().min_by_key(|witness| witness.get_size(self.profile.interface())))
    }

    /// One witness for each further combination of executed regions among the kept failures.
    pub(super) fn shrink_other_failures(
        &mut self,
        first: Option<&Witness>,
    ) -> Result<Vec<Witness>, Error> {
        let Some(first) = first.filter(|_| !self.profile.space.context.is_large_type) else {
            return Ok(Vec::new());
        };
        let mut failures = self.failures.clone();
        failures.retain(|failure| failure.trial.get_state_size() < 100);
        let unshrunk: Vec<Witness> =
            [first.clone()].into_iter().chain(failures.iter().map(Failure::to_witness)).collect();
        let mut shrinker = self.create_shrinker();
        let paths = trace_paths(&mut shrinker, &unshrunk)?;
        let mut witnesses = Vec::new();
        for (index, failure) in (1..).zip(&failures) {
            if witnesses.len() < MAX_OTHER_WITNESS_COUNT && !paths[..index].contains(&paths[index])
            {
                witnesses.extend(shrinker.shrink(failure, &mut |shrinker, mut candidates| {
                    let mut new_paths = trace_paths(shrinker, &candidates)?.into_iter();
                    candidates.retain(|_| new_paths.next() == Some(paths[index]));
                    Ok(candidates)
                })?);
            }
        }
        Ok(witnesses)
    }
}

/// For each witness, a digest of the regions that its two calls execute in both orders.
fn trace_paths(shrinker: &mut Shrinker, witnesses: &[Witness]) -> Result<Vec<u64>, Error> {
    let mut batch: Vec<Experiment> = Vec::new();
    for witness in witnesses {
        for order in [&[0][..], &[0, 1], &[1], &[1, 0]] {
            batch.push(
                witness
                    .replay_in_state(order.iter().map(|&it| witness.calls[it].clone()).collect()),
            );
        }
    }
    let interface = &shrinker.space.context.interface;
    let traces = shrinker
        .limits
        .run_traced(interface, shrinker.driver, &batch, Some(TraceKind::Coverage))?
        .traces;
    let hash_order = |traces: &[crate::Trace]| {
        let regions =
            traces.iter().map(|trace| trace.regions.iter().map(|it| it.0).collect::<Vec<_>>());
        FxBuildHasher.hash_one(regions.collect::<Vec<_>>())
    };
    // The sum does not change if the two calls are exchanged.
    Ok(traces.chunks(4).map(|it| hash_order(&it[..2]).wrapping_add(hash_order(&it[2..]))).collect())
}

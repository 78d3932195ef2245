//! Tests the claims about a pair against its failed trials.

use super::PairLearner;
use crate::driver::Error;
use crate::witness::{Failure, Witness};

#[derive(Clone, Debug)]
pub enum ClaimTestResult<T> {
    /// No trial failed, so its condition was never evaluated.
    NotEvaluated,
    /// Its condition was false for every failed trial on which it did not panic.
    NotRefuted,
    /// Its condition panicked on every failed trial.
    Panics,
    /// The calls of the witness are in the claim's order.
    Refuted(T),
}

impl<'a> PairLearner<'a> {
    pub(super) fn test_claims(&mut self, failures: &[Failure<'a>]) -> Result<(), Error> {
        for position in 0..self.claims.len() {
            let (index, result) = &self.claims[position];
            if failures.is_empty() || matches!(result, ClaimTestResult::Refuted(_)) {
                continue;
            }
            let (claim, has_returned) = (
                &self.profile.interface().claims[*index],
                matches!(result, ClaimTestResult::NotRefuted),
            );
            let mut failures = failures.to_vec();
            if claim.methods != self.methods {
                failures.iter_mut().for_each(Failure::swap_calls);
            }
            let (refuting, returns) =
                self.create_shrinker().filter_by_claim(claim, failures, |failure| {
                    (
                        failure.trial.replay_in_state(failure.trial.calls.clone()),
                        failure.orders.clone(),
                    )
                })?;
            self.claims[position].1 = match refuting.into_iter().min_by_key(Failure::get_size) {
                Some(failure) => ClaimTestResult::Refuted(failure),
                None if returns || has_returned => ClaimTestResult::NotRefuted,
                None => ClaimTestResult::Panics,
            };
        }
        Ok(())
    }

    pub(super) fn shrink_claim_witnesses(
        &mut self,
    ) -> Result<Vec<(usize, ClaimTestResult<Witness>)>, Error> {
        let mut claims = Vec::new();
        for (index, result) in std::mem::take(&mut self.claims) {
            let claim = &self.profile.interface().claims[index];
            let result = match result {
                ClaimTestResult::Refuted(failure) => {
                    let shrunk = self.create_shrinker().shrink_for_claim(&failure, claim)?;
                    ClaimTestResult::Refuted(shrunk.unwrap_or_else(|| failure.to_witness()))
                }
                ClaimTestResult::NotEvaluated => ClaimTestResult::NotEvaluated,
                ClaimTestResult::NotRefuted => ClaimTestResult::NotRefuted,
                ClaimTestResult::Panics => ClaimTestResult::Panics,
            };
            claims.push((index, result));
        }
        Ok(claims)
    }
}

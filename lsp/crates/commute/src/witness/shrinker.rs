//! Shrinks a failed trial to a witness, and evaluates a claim's condition on failures.
//!
//! Shrinking is greedy: it removes calls, then simplifies values, and restarts from each smaller
//! candidate that still fails. Its budget is a number of calls, so it is deterministic.

use super::{Failure, Witness};
use crate::Options;
use crate::driver::{Driver, Error, Experiment, Outcome, Reply};
use crate::interface::{Call, Claim};
use crate::sampling::{Limits, SampleSpace};
use crate::value::Value;

/// How many calls shrinking may have run for one witness.
const MAX_CALL_COUNT: usize = 1_500_000;
/// About how many calls are tried at once. Each may return a listing of a large object.
const CALLS_PER_BATCH: usize = 2000;

/// Keeps those of the witnesses that meet a further requirement.
type Filter<'f> = dyn FnMut(&mut Shrinker, Vec<Witness>) -> Result<Vec<Witness>, Error> + 'f;

pub(crate) struct Shrinker<'a> {
    pub space: &'a SampleSpace,
    pub options: Options,
    pub limits: &'a mut Limits,
    pub driver: &'a mut dyn Driver,
}

impl Shrinker<'_> {
    pub(crate) fn run(&mut self, batch: &[Experiment]) -> Result<Vec<Outcome>, Error> {
        self.limits.run(&self.space.context.interface, self.driver, batch)
    }

    /// A locally smallest witness that satisfies the condition of `claim`.
    pub(crate) fn shrink_for_claim(
        &mut self,
        failure: &Failure,
        claim: &Claim,
    ) -> Result<Option<Witness>, Error> {
        let describe = |w: &Witness| (w.replay_in_state(w.calls.to_vec()), w.get_pair_replies());
        self.shrink(failure, &mut |this, candidates| {
            Ok(this.filter_by_claim(claim, candidates, describe)?.0)
        })
    }

    /// A locally smallest witness among those that `filter` keeps.
    pub(crate) fn shrink(
        &mut self,
        failure: &Failure,
        filter: &mut Filter,
    ) -> Result<Option<Witness>, Error> {
        let interface = &self.space.context.interface;
        let Some(mut best) = self.filter_reproducing(vec![failure.to_witness()], filter)?.pop()
        else {
            return Ok(None);
        };
        let mut call_count = (best.state.calls.len() + best.get_repetition_count()) * 100;
        while call_count < MAX_CALL_COUNT && !self.options.is_past_deadline() {
            let size = best.get_size(interface);
            let mut base = best.clone();
            base.replies = [Vec::new(), Vec::new()];
            let mut smallest = None;
            for simplify in [false, true] {
                let mut candidates = if simplify {
                    base.list_simpler_copies(self.space)
                } else {
                    base.list_shorter_copies()
                };
                candidates.retain(|candidate| candidate.get_size(interface) < size);
                candidates.truncate((MAX_CALL_COUNT / 8 / size.0).max(2));
                candidates.sort_by_cached_key(|candidate| candidate.get_size(interface));
                for batch in candidates.chunks((CALLS_PER_BATCH / size.0).clamp(1, 32)) {
                    call_count += 4 * batch.len() * size.0;
                    smallest = self
                        .filter_reproducing(batch.to_vec(), filter)?
                        .into_iter()
                        .min_by_key(|w| w.get_size(interface));
                    if smallest.is_some() {
                        break;
                    }
                }
                if smallest.is_some() {
                    break;
                }
            }
            let Some(smaller) = smallest else { break };
            best = smaller;
        }
        Ok(Some(best))
    }

    /// Those of the candidates that show a difference.
    fn filter_reproducing(
        &mut self,
        mut candidates: Vec<Witness>,
        filter: &mut Filter,
    ) -> Result<Vec<Witness>, Error> {
        let interface = &self.space.context.interface;
        candidates.retain(|w| w.all_calls().all(|call| self.limits.admits(interface, call)));
        let batch: Vec<Experiment> = candidates.iter().map(Witness::to_experiment).collect();
        let outcomes = self.limits.run(interface, self.driver, &batch)?;
        let reproducing = candidates
            .into_iter()
            .zip(outcomes)
            .filter_map(|(w, outcome)| w.apply_outcome(outcome));

        filter(self, reproducing.collect())
    }

    /// The items for which the claim's condition holds in either order, and whether it returned on
    /// any. `describe` gives an item as
    /// an experiment whose first side is the two calls, and their replies in each order.
    pub(crate) fn filter_by_claim<T>(
        &mut self,
        claim: &Claim,
        items: Vec<T>,
        describe: impl Fn(&T) -> (Experiment, [Vec<Reply>; 2]),
    ) -> Result<(Vec<T>, bool), Error> {
        let Some(operation) = claim.predicate else { return Ok((items, true)) };
        let test = |item: &T| {
            let (mut experiment, orders) = describe(item);
            let returned = orders.iter().filter(|replies| !replies.contains(&Reply::Panicked));
            let tests = returned.map(|replies| {
                let read = replies.iter().zip(claim.reads_result).filter(|(_, is_read)| *is_read);
                let arguments = experiment.sides[0].iter().flat_map(|call| call.arguments.iter());
                let values = arguments.chain(read.filter_map(|(reply, _)| reply.value()));
                Call { operation, arguments: values.cloned().collect() }
            });
            experiment.sides[0] = tests.collect();
            experiment
        };
        let batch: Vec<Experiment> = items.iter().map(test).collect();
        let outcomes = self.limits.run(&self.space.context.interface, self.driver, &batch)?;
        let has_result = |outcome: &Outcome, truth: bool| {
            matches!(outcome, Outcome::Completed { sides: [replies, _], .. }
                if replies.iter().any(|reply| reply.value() == Some(&Value::Int(truth.into()))))
        };
        let ever_returns = outcomes.iter().any(|o| has_result(o, true) || has_result(o, false));
        let accepted = items.into_iter().zip(outcomes).filter(|(_, o)| has_result(o, true));
        Ok((accepted.map(|(item, _)| item).collect(), ever_returns))
    }
}

//! Runs a pair's trials in both orders, and adds their examples to the hypotheses.

use std::rc::Rc;

use super::{ARGUMENT_CONDITION, CONDITION, PRECONDITION, PairLearner, observers};
use crate::driver::{Error, Experiment, Outcome, Reply};
use crate::hypothesis::Example;
use crate::interface::Call;
use crate::trial::{ComparisonFrequency, Trial};
use crate::value::Value;
use crate::witness::Failure;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TrialOrigin {
    /// Sampled independently of the formulas, so it tells how common its logical type is.
    Fresh,
    Targeted,
    /// Given by the caller. It runs regardless of the limits, and is mutated if it fails.
    Suspect,
    /// Recorded only if it refutes a confirmed formula.
    Audit,
}

/// Whether the last two calls of the sides, which are in opposite orders, did not commute.
pub(super) fn is_failure(outcome: &Outcome) -> bool {
    let Outcome::Completed { sides, difference } = outcome else { return false };
    let [forward, backward] = sides.each_ref().map(|replies| &replies[replies.len() - 2..]);
    let all_return = |replies: &[Reply]| !replies.contains(&Reply::Panicked);
    (all_return(forward) || all_return(backward))
        && (difference.is_some() || forward.iter().ne(backward.iter().rev()))
}

/// The values of each example, with the index of its hypothesis. `orders` are the replies to the
/// first and the second call in each order, and `observed` those of the precondition's observers.
fn list_examples<'v>(
    hypothesis_count: usize,
    calls: &'v [Call],
    orders: &'v [Vec<Reply>],
    observed: &'v [Reply],
) -> impl Iterator<Item = (usize, Vec<&'v Value>)> {
    let sources = orders.iter().map(|replies| (CONDITION, &replies[..]));
    let sources = sources.chain([(PRECONDITION, observed), (ARGUMENT_CONDITION, &[][..])]);
    sources.filter(move |(index, _)| *index < hypothesis_count).filter_map(|(index, replies)| {
        let mut values = Vec::with_capacity(8 + replies.len());
        calls.iter().for_each(|call| values.extend(call.arguments.iter()));
        for reply in replies {
            values.push(reply.value()?);
        }
        Some((index, values))
    })
}

impl<'a> PairLearner<'a> {
    pub(super) fn run_trials_from(
        &mut self,
        origin: TrialOrigin,
        trials: Vec<Trial<'a>>,
    ) -> Result<bool, Error> {
        self.run_trials(trials.into_iter().map(|trial| (trial, origin)).collect())
    }

    /// Returns whether a failure was recorded.
    pub(super) fn run_trials(
        &mut self,
        mut trials: Vec<(Trial<'a>, TrialOrigin)>,
    ) -> Result<bool, Error> {
        self.sampled_count += trials.len();
        trials.retain(|(trial, origin)| {
            *origin == TrialOrigin::Suspect || self.sampler.admits(trial)
        });
        let mut outcomes = self.run_both_orders(&mut trials)?;
        if self.hypotheses.len() == 1 && outcomes.iter().any(is_failure) {
            self.add_precondition();
            self.add_argument_condition();
            outcomes = self.run_both_orders(&mut trials)?;
        }
        let (mut failures, mut unrecorded) = (Vec::new(), Vec::new());
        for ((trial, origin), outcome) in trials.into_iter().zip(outcomes) {
            let is_failure = is_failure(&outcome);
            let Outcome::Completed { sides: [mut observed, mut backward], difference } = outcome
            else {
                continue;
            };
            let forward = observed.split_off(observed.len() - 2);
            backward.reverse();
            let orders = [forward, backward];
            if !is_failure {
                if origin != TrialOrigin::Audit && !orders[0].contains(&Reply::Panicked) {
                    self.record_examples(trial, origin, (&orders[..1], &observed), true);
                }
                continue;
            }
            let difference = difference.filter(|_| orders[0] == orders[1]);
            let is_unexpected =
                self.contradicts_confirmed_formula(&trial, &orders, &observed, origin);
            if is_unexpected && !self.is_deterministic(&trial)? {
                continue;
            }
            if origin == TrialOrigin::Audit && !is_unexpected {
                unrecorded.push(Failure { trial: Rc::new(trial), orders, difference });
            } else {
                failures.push(self.record_failure(trial, origin, (orders, &observed), difference));
            }
        }
        self.test_claims(&unrecorded)?;
        self.test_claims(&failures)?;
        let has_failure = !failures.is_empty();
        self.keep_smallest_failures(failures);
        Ok(has_failure)
    }

    fn run_both_orders(
        &mut self,
        trials: &mut [(Trial<'a>, TrialOrigin)],
    ) -> Result<Vec<Outcome>, Error> {
        let sources =
            self.hypotheses.get(PRECONDITION).map_or(&[][..], |it| &it.sample.fragment.sources);
        let create_experiment = |(trial, _): &mut (Trial, TrialOrigin)| {
            let mut forward = observers::create_calls(sources, &trial.calls);
            forward.extend_from_slice(&trial.calls);
            trial.lend_to_experiment([forward, trial.calls.iter().rev().cloned().collect()])
        };
        let batch: Vec<Experiment> = trials.iter_mut().map(create_experiment).collect();
        let outcomes = self.run(&batch);
        trials.iter_mut().zip(batch).for_each(|((trial, _), it)| trial.restore_from_experiment(it));
        outcomes
    }

    /// Whether a failed trial is accepted by a formula for which there is much evidence.
    fn contradicts_confirmed_formula(
        &mut self,
        trial: &Trial,
        orders: &[Vec<Reply>],
        observed: &[Reply],
        origin: TrialOrigin,
    ) -> bool {
        let mut examples = list_examples(self.hypotheses.len(), &trial.calls, orders, observed);
        if origin == TrialOrigin::Audit {
            return self.failures.is_empty()
                || examples.any(|(index, values)| self.hypotheses[index].formula_accepts(&values));
        }
        let condition = &mut self.hypotheses[CONDITION];
        condition.cube_count() > 0
            && condition.is_settled()
            && examples.any(|(index, values)| index == CONDITION && condition.accepts(&values))
    }

    /// Whether each order always does the same. Profiling finds the common kinds of
    /// nondeterminism; this catches what shows only in rare states.
    fn is_deterministic(&mut self, trial: &Trial) -> Result<bool, Error> {
        let orders = [trial.calls.clone(), trial.calls.iter().rev().cloned().collect()];
        let repeat = |calls: &Vec<Call>| trial.to_experiment([calls.clone(), calls.clone()]);
        let batch: Vec<Experiment> = orders.iter().cycle().take(24).map(repeat).collect();
        Ok(self.run(&batch)?.iter().all(|outcome| match outcome {
            Outcome::Completed { sides: [first, second], difference } => {
                first == second && difference.is_none()
            }
            _ => true,
        }))
    }

    /// Returns the shared trial, and whether it refuted a formula or a logical type.
    fn record_examples(
        &mut self,
        mut trial: Trial<'a>,
        origin: TrialOrigin,
        (orders, observed): (&[Vec<Reply>], &[Reply]),
        commutes: bool,
    ) -> (Rc<Trial<'a>>, bool) {
        self.statistics.trials += 1;
        let replies = orders.iter().find(|replies| !replies.contains(&Reply::Panicked));
        for (method, reply) in self.methods.into_iter().zip(replies.into_iter().flatten()) {
            let sort = &self.profile.interface().operations[method].result;
            if let Some(result) =
                reply.value().filter(|it| it.parts().len() <= 3 && !sort.is_unit())
            {
                trial.returned_values.truncate(16);
                sort.walk(result, &mut |sort, value| {
                    trial.returned_values.push((sort, value.clone()))
                });
            }
        }
        let (trial, is_fresh) = (Rc::new(trial), origin == TrialOrigin::Fresh);
        let mut is_counterexample = false;
        for (index, values) in list_examples(self.hypotheses.len(), &trial.calls, orders, observed)
        {
            let example = Example { commutes, trial: Some(&trial), is_fresh };
            is_counterexample |= self.hypotheses[index].record(&values, example);
        }
        (trial, is_counterexample)
    }

    fn record_failure(
        &mut self,
        trial: Trial<'a>,
        origin: TrialOrigin,
        (orders, observed): ([Vec<Reply>; 2], &[Reply]),
        difference: Option<(usize, usize)>,
    ) -> Failure<'a> {
        let hypothesis_count = self.hypotheses.len();
        let mut is_accepted = [false; 3];
        for (index, values) in list_examples(hypothesis_count, &trial.calls, &orders, observed) {
            is_accepted[index] |=
                self.hypotheses[index].is_assumed() && self.hypotheses[index].accepts(&values);
        }
        for calls in self.generalize_collision(&trial) {
            for (index, values) in list_examples(hypothesis_count, &calls, &orders, observed) {
                self.hypotheses[index]
                    .record(&values, Example { commutes: false, trial: None, is_fresh: false });
            }
        }
        let (trial, is_counterexample) =
            self.record_examples(trial, origin, (&orders, observed), false);
        // The first failures of a pair are counterexamples to "always".
        if is_counterexample
            || self.failures.is_empty()
            || matches!(origin, TrialOrigin::Suspect | TrialOrigin::Audit)
        {
            self.counterexample_trials.push(trial.clone());
        }
        if let Some((sequence_index, _)) = difference {
            self.sampler.comparison_frequency = ComparisonFrequency::Always;
            self.sampler.record_difference(&trial, sequence_index, is_counterexample);
        }
        let failure = Failure { trial, orders, difference };
        for (smallest, _) in self.accepted_failures.iter_mut().zip(is_accepted).filter(|it| it.1) {
            if smallest.as_ref().is_none_or(|other| failure.get_size() < other.get_size()) {
                *smallest = Some(failure.clone());
            }
        }
        failure
    }
}

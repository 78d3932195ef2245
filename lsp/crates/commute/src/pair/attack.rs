//! Attacks the formulas and claims of a learned pair with trials that it was not learned from.
//!
//! The formulas stay fixed. Trials are sampled and mutated as in learner, so they concentrate on
//! the logical types that the formulas accept, and the smallest accepted failure is shrunk.

use super::{BATCH_SIZE, CONDITION, ClaimTestResult, PRECONDITION, PairLearner, observers};
use crate::driver::{Driver, Error, Outcome, Reply};
use crate::formula::Formula;
use crate::profile::TypeProfile;
use crate::value::Value;
use crate::witness::{Shrinker, Witness};

/// What to attack, and for how long.
#[derive(Clone, Copy, Debug)]
pub struct Attack<'a> {
    pub methods: [usize; 2],
    pub condition: &'a Formula,
    pub precondition: &'a Formula,
    pub trial_count: usize,
    /// Whether about half of the integers are source constants or limits of their type.
    pub prefers_boundary_values: bool,
}

/// For each formula and claim, two calls that it accepts although they do not commute.
#[derive(Clone, Debug, Default)]
pub struct AttackResult {
    pub condition: Option<Witness>,
    pub precondition: Option<Witness>,
    /// The refuted claims, by their index in [`crate::Interface::claims`].
    pub claims: Vec<(usize, Witness)>,
}

impl TypeProfile {
    /// Runs `attack` on `driver`, which may be another build of the profiled type.
    pub fn attack_pair(
        &self,
        driver: &mut dyn Driver,
        attack: Attack,
    ) -> Result<AttackResult, Error> {
        let mut learner = PairLearner::new(self, driver, attack.methods);
        learner.sampler.prefers_boundary_values = attack.prefers_boundary_values;
        // Two readers commute in every build.
        if learner.budget.is_read_only() && *attack.condition == Formula::TRUE {
            return Ok(AttackResult::default());
        }
        learner.add_precondition();
        let mut assumed_at = 0;
        while learner.sampled_count < attack.trial_count && !learner.is_stuck() {
            // Assuming a formula again adds the new logical types to its targets.
            if learner.sampled_count >= assumed_at * 5 / 4 {
                assumed_at = learner.sampled_count;
                learner.hypotheses[CONDITION].assume(attack.condition);
                learner.hypotheses[PRECONDITION].assume(attack.precondition);
            }
            learner.run_batch(BATCH_SIZE)?;
        }
        let claims = learner.shrink_claim_witnesses()?.into_iter();
        let claims = claims.filter_map(|(index, result)| match result {
            ClaimTestResult::Refuted(witness) => Some((index, witness)),
            _ => None,
        });
        Ok(AttackResult {
            claims: claims.collect(),
            condition: learner.shrink_condition_counterexample()?,
            precondition: learner.shrink_precondition_counterexample()?,
        })
    }
}

impl PairLearner<'_> {
    fn shrink_condition_counterexample(&mut self) -> Result<Option<Witness>, Error> {
        let PairLearner { profile, sampler, driver, hypotheses, accepted_failures, .. } = self;
        let condition = &mut hypotheses[CONDITION];
        let Some(failure) = &accepted_failures[CONDITION] else { return Ok(None) };
        let mut shrinker = Shrinker {
            space: &profile.space,
            options: profile.options,
            limits: &mut sampler.limits,
            driver: *driver,
        };
        let shrunk = shrinker.shrink(failure, &mut |_, mut candidates| {
            candidates.retain(|witness| {
                witness.get_pair_replies().iter().any(|replies| {
                    list_values(witness, replies).is_some_and(|values| condition.accepts(&values))
                })
            });
            Ok(candidates)
        })?;
        Ok(Some(shrunk.unwrap_or_else(|| failure.to_witness())))
    }

    fn shrink_precondition_counterexample(&mut self) -> Result<Option<Witness>, Error> {
        let PairLearner { profile, sampler, driver, hypotheses, accepted_failures, .. } = self;
        let precondition = &mut hypotheses[PRECONDITION];
        let Some(failure) = &accepted_failures[PRECONDITION] else { return Ok(None) };
        let mut shrinker = Shrinker {
            space: &profile.space,
            options: profile.options,
            limits: &mut sampler.limits,
            driver: *driver,
        };
        let shrunk = shrinker.shrink(failure, &mut |shrinker, mut candidates| {
            let sources = &precondition.sample.fragment.sources;
            let observe = |witness: &Witness| {
                witness.replay_in_state(observers::create_calls(sources, &witness.calls))
            };
            let batch: Vec<_> = candidates.iter().map(observe).collect();
            let mut outcomes = shrinker.run(&batch)?.into_iter();
            candidates.retain(|witness| {
                matches!(outcomes.next(), Some(Outcome::Completed { sides: [replies, _], .. })
                    if list_values(witness, &replies).is_some_and(|it| precondition.accepts(&it)))
            });
            Ok(candidates)
        })?;
        Ok(Some(shrunk.unwrap_or_else(|| failure.to_witness())))
    }
}

/// The arguments of both calls followed by the values of `replies`, unless one is a panic.
fn list_values<'a>(witness: &'a Witness, replies: &'a [Reply]) -> Option<Vec<&'a Value>> {
    let arguments = witness.calls.iter().flat_map(|call| call.arguments.iter());
    arguments.map(Some).chain(replies.iter().map(Reply::value)).collect()
}

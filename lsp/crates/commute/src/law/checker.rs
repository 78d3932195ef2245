//! Samples each law of a replicated type, and shrinks the shortest failure to a witness.
//!
//! Histories grow with the trial count, so the first failure is already short. A failure counts
//! only if each side's observation is the same in repeated runs.

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::calibration::{Calibration, Findings};
use super::generator::Generator;
use super::history::MAX_UPDATE_COUNT;
use super::simulator::{Evaluation, Roles, Simulator};
use super::{
    Action, Channel, CheckedLaw, CheckedLaws, Delivery, Law, LawKind, LawVerdict, LawWitness,
    MissingLawEvidence, Propagation, Replication, Step,
};
use crate::driver::{Driver, Error, Reply};
use crate::profile::TypeProfile;
use crate::value::Sort;

const BATCH_SIZE: usize = 100;
const MERGE_LAW_TRIAL_COUNT: usize = 1500;
const CONVERGENCE_TRIAL_COUNT: usize = 4000;
/// A law with fewer completed trials is inconclusive.
const MIN_TRIAL_COUNT: usize = 200;
/// Limits the attempts, including those with invalid arguments, per requested trial.
const MAX_ATTEMPTS_PER_TRIAL: usize = 4;
/// A type with slow calls gets fewer trials.
const MAX_SAMPLING_TIME: Duration = Duration::from_secs(10);
const REPETITION_COUNT: usize = 12;
/// In a longer history, the shrinker does not try every pair of steps.
const MAX_PAIR_REMOVAL_LENGTH: usize = 16;

impl TypeProfile {
    /// Checks the laws that apply to the type. The result is empty if behaviour shows that it is
    /// not replicated.
    pub fn check_laws(
        &self,
        driver: &mut dyn Driver,
        replication: &Replication,
    ) -> Result<CheckedLaws, Error> {
        let mut simulator = Simulator { profile: self, driver, termination_count: 0 };
        let with_ids = check_with_ids(&mut simulator, replication, &replication.id_parameters)?;
        let count_holding = |laws: &CheckedLaws| {
            laws.results.iter().filter(|law| matches!(law.verdict, LawVerdict::Holds)).count()
        };
        match with_ids {
            Some(laws)
                if !replication.is_id_guessed || count_holding(&laws) == laws.results.len() =>
            {
                Ok(laws)
            }
            // The parameter may be a setting that all replicas must share.
            with_ids => {
                let without_ids = check_with_ids(&mut simulator, replication, &[])?;
                let candidates = without_ids.into_iter().chain(with_ids);
                Ok(candidates.max_by_key(count_holding).expect("only a guessed id is rejected"))
            }
        }
    }
}

/// `None` if `id_parameters` is a guess and the parameter shows in an observer that updates change.
fn check_with_ids<'a>(
    simulator: &mut Simulator<'a>,
    replication: &'a Replication,
    id_parameters: &'a [usize],
) -> Result<Option<CheckedLaws>, Error> {
    let profile = simulator.profile;
    let is_observer = |&operation: &usize| {
        replication.are_observers_configured
            || (profile.get_exclusion(operation).is_none()
                && !profile.space.context.properties[operation].writes)
    };
    let merge_indices = 0..replication.merges.len();
    let roles = Roles {
        interface: profile.interface(),
        replication,
        id_parameters,
        propagations: (replication.updates.iter())
            .map(|update| {
                let writes = !profile.interface().operations[update.operation].is_shared
                    || profile.space.context.properties[update.operation].writes;
                if update.message.is_none() && writes {
                    Propagation::State
                } else {
                    Propagation::Unused
                }
            })
            .collect(),
        channels: merge_indices.clone().map(Channel::Merge).collect(),
        observers: replication.observers.iter().copied().filter(is_observer).collect(),
        has_initial_updates: false,
    };
    let mut calibration = Calibration { roles, simulator, rng: profile.options.rng("calibration") };
    let identity_observers = calibration.find_identity_observers()?;
    if replication.is_id_guessed && !id_parameters.is_empty() {
        // A text often shows the id beside the shared state.
        let mut observers = identity_observers.clone();
        observers.retain(|&observer| profile.interface().operations[observer].result != Sort::Text);
        if calibration.is_any_updated(&observers)? {
            return Ok(None);
        }
    }
    let findings = calibration.assign_roles(&identity_observers)?;
    let mut checker = Checker { roles: calibration.roles, simulator, findings };

    let (mut results, mut merges) = (Vec::new(), Vec::new());
    for merge in merge_indices {
        let mut merge_results = Vec::new();
        for create_kind in [LawKind::Idempotence, LawKind::Symmetry, LawKind::Associativity] {
            let result = checker.check(create_kind(merge), MERGE_LAW_TRIAL_COUNT)?;
            let holds = matches!(result.verdict, LawVerdict::Holds);
            merge_results.push(result);
            // A method with another name is a merge only if it is idempotent and symmetric.
            if !holds && merge_results.len() < 3 && !replication.merges[merge].is_certain {
                merge_results.clear();
                break;
            }
        }
        match merge_results.is_empty() {
            true => checker.roles.channels.retain(|&channel| channel != Channel::Merge(merge)),
            false => merges.push(merge),
        }
        results.append(&mut merge_results);
    }
    let has_messages = !checker.roles.list_updates(Delivery::Reordered).is_empty();
    let has_export = checker.roles.propagations.contains(&Propagation::Export);
    let is_replicated = !merges.is_empty()
        || replication.is_convergence_requested
        || ((has_messages || has_export) && checker.findings.has_replicated_update);
    if is_replicated {
        let causal =
            checker.check(LawKind::Convergence(Delivery::Causal), CONVERGENCE_TRIAL_COUNT)?;
        let holds = matches!(causal.verdict, LawVerdict::Holds);
        results.insert(0, causal);
        for delivery in [Delivery::Reordered, Delivery::Duplicated] {
            if holds && has_messages {
                results.push(
                    checker.check(LawKind::Convergence(delivery), CONVERGENCE_TRIAL_COUNT / 2)?,
                );
            }
        }
    }
    let updates = checker.roles.list_updates(Delivery::Causal);
    let mut propagations = checker.roles.propagations;
    for (update, propagation) in propagations.iter_mut().enumerate() {
        if *propagation == Propagation::State && !updates.contains(&update) {
            *propagation = Propagation::Unused;
        }
    }
    let local_observers = checker.findings.local_observers;
    Ok(Some(CheckedLaws {
        results,
        propagations,
        merges,
        observers: checker.roles.observers,
        local_observers,
    }))
}

struct Checker<'a, 's> {
    roles: Roles<'a>,
    simulator: &'s mut Simulator<'a>,
    findings: Findings,
}

fn is_failure(law: &Law, evaluation: &Evaluation) -> bool {
    matches!(evaluation, Evaluation::Panicked(_))
        || evaluation.find_differences(law).is_some_and(|calls| !calls.is_empty())
}

fn count_steps(law: &Law) -> usize {
    law.history.len() + law.sides[0].steps.len()
}

/// The number of steps of the history for attempt `attempt_index`.
fn choose_step_count(attempt_index: usize, rng: &mut Rng) -> usize {
    match rng.u8(..100) {
        _ if attempt_index < 3 * BATCH_SIZE => rng.usize(1..=3 + attempt_index / BATCH_SIZE),
        0 => rng.usize(40..=MAX_UPDATE_COUNT),
        1..12 => rng.usize(14..40),
        _ => rng.usize(3..14),
    }
}

impl Checker<'_, '_> {
    fn check(&mut self, kind: LawKind, requested_trial_count: usize) -> Result<CheckedLaw, Error> {
        let mut rng = self.simulator.profile.options.rng(kind);
        let mut roles = self.roles.clone();
        let mut untested_updates = roles.list_updates(kind.delivery());
        let (start, mut trial_count) = (Instant::now(), 0);
        let mut missing_evidence = None;
        let mut batch: Vec<Law> = Vec::new();
        for attempt_index in (0..MAX_ATTEMPTS_PER_TRIAL * requested_trial_count).step_by(BATCH_SIZE)
        {
            if trial_count >= requested_trial_count
                || self.simulator.is_stopped()
                || start.elapsed() > MAX_SAMPLING_TIME
            {
                break;
            }
            batch.resize_with(BATCH_SIZE, || {
                let step_count = choose_step_count(attempt_index, &mut rng);
                Generator::new(&roles, &mut rng).generate_law(kind, step_count)
            });
            let evaluations = self.simulator.evaluate(&roles, &batch)?;
            let mut failures = Vec::new();
            for (law, evaluation) in std::mem::take(&mut batch).into_iter().zip(evaluations) {
                match evaluation {
                    Evaluation::Discarded => {}
                    Evaluation::InvalidUpdate(invalid_label) => {
                        let mut steps = law.history.clone();
                        steps.retain(|step| !matches!(step, Step::Update { label, .. } if *label == invalid_label));
                        batch.push(roles.complete(&law, kind, steps, &mut rng));
                    }
                    Evaluation::Panicked(_) | Evaluation::Observed(_) => {
                        trial_count += 1;
                        untested_updates.retain(|untested| {
                            let mut steps = law.history.iter();
                            !steps.any(|step| matches!(step, Step::Update { update, .. } if update == untested))
                        });
                        failures.extend(is_failure(&law, &evaluation).then_some(law));
                    }
                }
            }
            let Some(failure) = failures.into_iter().min_by_key(count_steps) else { continue };
            let failure = self.shrink(failure, kind, &mut rng)?;
            match self.confirm(failure)? {
                Ok(witness) => {
                    return Ok(CheckedLaw {
                        kind,
                        verdict: LawVerdict::Refuted(witness),
                        trial_count,
                    });
                }
                Err(nondeterministic_observer) => {
                    let reason =
                        nondeterministic_observer.map(MissingLawEvidence::NondeterministicObserver);
                    missing_evidence =
                        missing_evidence.or(reason).or(Some(MissingLawEvidence::TooFewTrials));
                    roles.observers.retain(|&observer| Some(observer) != nondeterministic_observer);
                    batch.clear();
                }
            }
        }
        let is_cut_short = trial_count < MIN_TRIAL_COUNT || self.simulator.is_stopped();
        let missing_evidence = missing_evidence
            .or(is_cut_short.then_some(MissingLawEvidence::TooFewTrials))
            .or(untested_updates.first().copied().map(MissingLawEvidence::UpdateAlwaysPanics))
            .or((!self.findings.has_visible_update).then_some(MissingLawEvidence::NoVisibleUpdate));
        let verdict = missing_evidence.map_or(LawVerdict::Holds, LawVerdict::Inconclusive);
        Ok(CheckedLaw { kind, verdict, trial_count })
    }

    /// Removes steps from `law` for as long as it still fails.
    fn shrink(&mut self, mut law: Law, kind: LawKind, rng: &mut Rng) -> Result<Law, Error> {
        loop {
            let length = law.history.len();
            let mut removals: Vec<Vec<usize>> = Vec::new();
            for chunk_length in std::iter::successors(Some(length), |&n| (n > 1).then_some(n / 2)) {
                let starts = (0..length).step_by(chunk_length.max(1));
                removals.extend(starts.map(|start| (start..start + chunk_length).collect()));
            }
            if length <= MAX_PAIR_REMOVAL_LENGTH {
                removals.extend((0..length).flat_map(|j| (0..j).map(move |i| vec![i, j])));
            }
            let candidates = removals.iter().map(|removed| {
                let steps =
                    law.history.iter().enumerate().filter(|(index, _)| !removed.contains(index));
                self.roles.complete(&law, kind, steps.map(|(_, step)| step.clone()).collect(), rng)
            });
            let mut candidates: Vec<Law> = candidates.collect();
            candidates.retain(|candidate| candidate.history.len() < length);
            let evaluations = self.simulator.evaluate(&self.roles, &candidates)?;
            let failures =
                candidates.into_iter().zip(evaluations).filter(|(law, it)| is_failure(law, it));
            match failures.map(|(law, _)| law).min_by_key(count_steps) {
                Some(shorter) => law = shorter,
                None => return Ok(law),
            }
        }
    }

    /// The witness for `law`, if it fails in the same way in repeated runs. Otherwise the error
    /// holds the observer whose result varies, if there is one.
    fn confirm(&mut self, law: Law) -> Result<Result<LawWitness, Option<usize>>, Error> {
        let evaluations =
            self.simulator.evaluate(&self.roles, &vec![law.clone(); REPETITION_COUNT])?;
        let mut observed: Vec<&[Vec<Reply>; 2]> = Vec::new();
        for evaluation in &evaluations {
            match evaluation {
                Evaluation::Panicked(calls) => {
                    return Ok(Ok(LawWitness { executions: vec![calls.clone()] }));
                }
                Evaluation::Observed(replies) => observed.push(replies),
                Evaluation::Discarded | Evaluation::InvalidUpdate(_) => return Ok(Err(None)),
            }
        }
        let get_values =
            |run: usize, index: usize| observed[run].each_ref().map(|side| side[index].value());
        let is_stable = |&index: &usize| {
            (1..observed.len()).all(|run| get_values(run, index) == get_values(0, index))
        };
        let is_different = |&index: &usize| get_values(0, index)[0] != get_values(0, index)[1];
        let mut indices = 0..law.observations.len();
        // An observation that returns on both sides makes the clearer assertion.
        let differing = indices.clone().filter(is_stable).filter(is_different);
        let Some(index) = differing.min_by_key(|&index| get_values(0, index).contains(&None))
        else {
            let unstable = indices.find(|index| !is_stable(index));
            return Ok(Err(unstable.map(|index| law.observations[index].operation)));
        };
        let law = Law { observations: vec![law.observations[index].clone()], ..law };
        let mut replies = observed[0].iter().map(|side| side[index].clone());
        let mut executions: Vec<Vec<_>> = Vec::new();
        for calls in self.roles.lower(&law) {
            executions.push(calls.into_iter().map(|(call, _)| call).collect());
        }
        for call in executions.iter_mut().flatten().filter(|call| call.action == Action::Observe) {
            call.reply = replies.next();
        }
        Ok(Ok(LawWitness { executions }))
    }
}

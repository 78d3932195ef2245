//! Coverage-guided exploration, which fills the corpus.
//!
//! Each trial traces one call. It is fresh, extends the state after an entry's call, or mutates an
//! entry, preferring rare behaviours and operations with unexecuted regions. A call with a new
//! signature becomes an entry, and a smaller state replaces an entry's, so states become minimal.
//! A call without effect is also tried after each writer, which passes a chain of guards one by one.
//! Exploration ends when coverage has stopped growing.

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::TypeProfile;
use crate::driver::{BatchResult, Driver, Error, Experiment, Outcome, Program, Reply, TraceKind};
use crate::interface::{Call, Role};
use crate::sampling::{CorpusEntry, Novelty, State, TraceSignature, ValueDistribution, choose};
use crate::trial::{ComparisonFrequency, Sampler, Trial};

const BATCH_SIZE: usize = 250;
/// Exploration ends after this many trials without new coverage if every region was executed.
const MAX_IDLE_TRIAL_COUNT: usize = 1500;
/// The same limit while some region is unexecuted.
const MAX_SEARCHING_TRIAL_COUNT: usize = 12_000;
const MAX_TRIAL_COUNT: usize = 40_000;
/// For how many entries of an operation the comparisons are solved; twice as many for new regions.
const MAX_SOLVED_ENTRY_COUNT: usize = 12;
/// How many writers are tried before a call that had no effect, and before all such calls.
const ENABLING_TRIALS_PER_ENTRY: usize = 128;
const MAX_ENABLING_TRIAL_COUNT: usize = 40_000;

/// An experiment whose first side is the call to trace.
pub(super) struct Candidate {
    pub experiment: Experiment,
    pub distribution: ValueDistribution,
}

impl Candidate {
    pub(super) fn from_trial(mut trial: Trial) -> Candidate {
        let experiment = trial.lend_to_experiment([trial.calls.clone(), Vec::new()]);
        Candidate { experiment, distribution: trial.distribution }
    }
}

impl TypeProfile {
    pub(super) fn explore(&mut self, driver: &mut dyn Driver, rng: &mut Rng) -> Result<(), Error> {
        let mut solved_counts = vec![0; self.interface().operations.len()];
        let (mut trial_count, mut last_growth, mut solved_entries) = (0, 0, Vec::new());
        let (mut rejected_entries, mut rejections) =
            (Vec::<CorpusEntry>::new(), FxHashSet::default());
        loop {
            let mut operations = self.list_operations(&[
                Role::Method,
                Role::Variant,
                Role::Mutator,
                Role::Constructor,
            ]);
            let is_incomplete = |it: &usize| self.space.corpus.has_unexecuted_regions(*it);
            let incomplete: Vec<usize> = operations.iter().copied().filter(is_incomplete).collect();
            let max_idle_count = if incomplete.is_empty() {
                MAX_IDLE_TRIAL_COUNT
            } else {
                MAX_SEARCHING_TRIAL_COUNT
            };
            let is_idle = trial_count - last_growth >= max_idle_count
                && solved_entries.is_empty()
                && rejected_entries.is_empty();
            if operations.is_empty()
                || is_idle
                || trial_count >= MAX_TRIAL_COUNT + 200 * operations.len()
            {
                return Ok(());
            }
            operations.extend(incomplete.iter().cycle().take(operations.len()));
            let mut sampler = Sampler::new(&self.space, rng.fork());
            let mut candidates = Vec::new();
            for entry in &solved_entries {
                candidates.push(Candidate::from_trial(
                    self.derive_single_call_trial(&mut sampler, entry),
                ));
            }
            let mut writers = self.space.context.list_state_operations(&self.space.limits);
            writers.retain(|&writer| self.space.context.can_extend_state(writer));
            let enabling_count = ENABLING_TRIALS_PER_ENTRY.min(12 * writers.len());
            for entry in &rejected_entries {
                self.set_comparison_frequency(&mut sampler, entry.call().operation);
                for &writer in writers.iter().cycle().take(enabling_count) {
                    let trial = sampler.derive_enabling_trial(entry, writer);
                    candidates.extend(sampler.admits(&trial).then(|| Candidate::from_trial(trial)));
                }
            }
            for _ in 0..BATCH_SIZE {
                let trial = self.generate_exploring_trial(&mut sampler, *choose(rng, &operations));
                candidates.extend(sampler.admits(&trial).then(|| Candidate::from_trial(trial)));
            }
            drop(sampler);
            trial_count += BATCH_SIZE;
            solved_entries.clear();
            rejected_entries.clear();
            let failure_count = self.space.limits.failure_count;
            for (novelty, entry) in self.trace_candidates(driver, rng, candidates)? {
                let operation = entry.call().operation;
                if novelty == Novelty::NewRegion
                    || (novelty == Novelty::NewSignature && entry.signature.has_effect)
                {
                    last_growth = trial_count;
                }
                if novelty != Novelty::SmallerState
                    && self.space.corpus.has_unexecuted_regions(operation)
                    && solved_counts[operation]
                        < MAX_SOLVED_ENTRY_COUNT * if novelty == Novelty::NewRegion { 2 } else { 1 }
                {
                    solved_counts[operation] += 1;
                    let calls = self.solve_comparisons(driver, &entry)?.into_iter();
                    solved_entries.extend(calls.map(|it| CorpusEntry {
                        program: Program::new(vec![it]),
                        ..entry.clone()
                    }));
                }
                let TraceSignature { path, has_effect, zero_arguments, has_equal_arguments } =
                    entry.signature;
                if !has_effect
                    && self.is_potential_writer(operation)
                    && !entry.call().arguments.is_empty()
                    && entry.repeated_setup_calls.is_none()
                    && rejections.len() * enabling_count < MAX_ENABLING_TRIAL_COUNT
                    && rejections.insert((operation, path, zero_arguments, has_equal_arguments))
                {
                    rejected_entries.push(entry.clone());
                }
                self.space.corpus.insert(entry);
            }
            self.space.corpus.retain_entries(|_| true);
            if self.space.limits.failure_count > failure_count {
                self.remove_inadmissible_states()?;
                self.space.context.update_weights(&self.space.limits);
                self.generate_programs(driver, rng, false)?;
            }
        }
    }

    fn set_comparison_frequency(&self, sampler: &mut Sampler, operation: usize) {
        sampler.comparison_frequency = match self.is_potential_writer(operation) {
            true => ComparisonFrequency::Always,
            false => ComparisonFrequency::Never,
        };
    }

    pub(super) fn derive_single_call_trial<'a>(
        &self,
        sampler: &mut Sampler<'a>,
        entry: &'a CorpusEntry,
    ) -> Trial<'a> {
        self.set_comparison_frequency(sampler, entry.call().operation);
        sampler.derive_trial(entry, &[entry.call().operation], 0)
    }

    fn generate_exploring_trial<'a>(
        &'a self,
        sampler: &mut Sampler<'a>,
        operation: usize,
    ) -> Trial<'a> {
        let entry = self.space.corpus.choose_entry(operation, &mut sampler.rng);
        match entry.filter(|_| sampler.rng.u8(..3) > 0) {
            Some(entry) => {
                sampler.comparison_frequency = ComparisonFrequency::Never;
                let original = sampler.derive_trial(entry, &[operation], 0);
                self.set_comparison_frequency(sampler, operation);
                sampler.mutate_trial(&original, false)
            }
            None => {
                self.set_comparison_frequency(sampler, operation);
                sampler.generate_trial(&[operation])
            }
        }
    }

    /// Traces `candidates`, and returns an entry for each that is new to the corpus.
    pub(super) fn trace_candidates(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
        candidates: Vec<Candidate>,
    ) -> Result<Vec<(Novelty, CorpusEntry)>, Error> {
        let interface = self.space.context.interface.clone();
        let (batch, distributions): (Vec<_>, Vec<_>) =
            candidates.into_iter().map(|it| (it.experiment, it.distribution)).unzip();
        let BatchResult { outcomes, traces } =
            self.run_traced(driver, &batch, Some(TraceKind::Coverage))?;
        let mut entries = Vec::new();
        for (((experiment, distribution), outcome), trace) in
            batch.into_iter().zip(distributions).zip(outcomes).zip(traces)
        {
            let Outcome::Completed { sides: [replies, _], difference } = outcome else { continue };
            let Experiment { state: script, repeated_setup_calls, sides: [calls, _], .. } =
                experiment;
            let (call, has_returned) = (&calls[0], replies[0] != Reply::Panicked);
            let is_constructor = interface.operations[call.operation].role == Role::Constructor;
            let has_effect = has_returned && (is_constructor || difference.is_some());
            let properties = &mut self.space.context.properties[call.operation];
            properties.changes_bytes |= trace.changes_bytes && has_returned;
            properties.has_denied_io |= trace.has_denied_io;
            let mut signature =
                TraceSignature::new(&interface, (call, &replies[0]), &trace, has_effect);
            let size =
                script.calls.len() + repeated_setup_calls.as_ref().map_or(0, |it| it.1.length);
            let Some(novelty) =
                self.space.corpus.record_call(call.operation, (&mut signature, &trace), size)
            else {
                continue;
            };
            let mut returned_values = Vec::new();
            if let Some(result) = replies[0].value() {
                self.collect_returned_values(call, result, &mut returned_values, rng);
            }
            let state = State { script, distribution, returned_values: Vec::new() };
            let program = Program::new(calls);
            entries.push((
                novelty,
                CorpusEntry {
                    state,
                    repeated_setup_calls,
                    program,
                    returned_values,
                    signature,
                    has_returned,
                    is_constructor,
                    hit_count: 1,
                },
            ));
        }
        self.collect_state_values(driver, rng, &mut entries)?;
        Ok(entries)
    }

    /// Replays the state of each entry for the values that its calls return.
    fn collect_state_values(
        &mut self,
        driver: &mut dyn Driver,
        rng: &mut Rng,
        entries: &mut [(Novelty, CorpusEntry)],
    ) -> Result<(), Error> {
        let scripts = entries.iter().map(|(_, entry)| &entry.state.script);
        let batch: Vec<_> =
            scripts.map(|it| Experiment::replay(it.without_calls(), it.calls.clone())).collect();
        for ((_, entry), outcome) in entries.iter_mut().zip(self.run(driver, &batch)?) {
            let Outcome::Completed { sides: [replies, _], .. } = outcome else { continue };
            let calls: &[Call] = &entry.state.script.calls;
            for (call, result) in calls.iter().zip(replies.iter().map_while(Reply::value)) {
                self.collect_returned_values(call, result, &mut entry.state.returned_values, rng);
            }
        }
        Ok(())
    }
}

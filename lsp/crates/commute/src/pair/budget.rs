//! How many trials a pair gets, and how often they compare states.
//!
//! Two methods that cannot write commute by construction, and need only be seen to return. Other
//! pairs get more trials the more behaviours exploration found for their methods, and the larger
//! their formulas are. The number of pairs grows with the square of the number of methods, so each
//! pair of a large type gets fewer. No budget depends on time.

use crate::hypothesis::{Hypothesis, MIN_CONFIRMATION_COUNT};
use crate::interface::Role;
use crate::profile::TypeProfile;
use crate::trial::ComparisonFrequency;
use crate::value::Sort;

/// A type with up to this many methods gets the full budget for each pair.
const FULL_BUDGET_METHOD_COUNT: usize = 12;
const BASE_TRIAL_COUNT: usize = 4000;
const MAX_TRIAL_COUNT: usize = 36_000;
const TRIALS_PER_CONSTANT: usize = 2500;
const TRIALS_PER_CORPUS_ENTRY: usize = 40;
/// "Always" needs this many trials in which both calls returned, unless neither can write.
const MIN_EXAMPLE_COUNT: usize = 60;

pub(super) struct Budget {
    /// By how much the trial counts are divided.
    pub divisor: f32,
    is_read_only: bool,
    /// The number of trials that does not depend on the formulas, before it is divided.
    base_count: usize,
}

impl Budget {
    pub(super) fn new(profile: &TypeProfile, methods: [usize; 2]) -> Budget {
        let (context, corpus) = (&profile.space.context, &profile.space.corpus);
        let method_count =
            context.list_operations(&[Role::Method, Role::Variant], &profile.space.limits).len();
        let constants = &context.interface.constants;
        // A large type has no long sequences for its constants.
        let constant_count =
            if context.is_large_type { 0 } else { constants.ints.len() + constants.counts.len() };
        let operations = &context.interface.operations;
        let takes_text = |&method: &usize| operations[method].parameters.contains(&Sort::Text);
        // A string that the code parses has its keywords as constants.
        let keyword_count = if methods.iter().all(takes_text) { constants.texts.len() } else { 0 };
        let entry_count: usize =
            methods.iter().map(|&method| corpus.get_entries(method).len()).sum();
        let base_count = match methods.iter().all(|&method| context.is_presumed_reader(method)) {
            true => 0,
            false => {
                BASE_TRIAL_COUNT
                    + TRIALS_PER_CONSTANT * (constant_count + keyword_count).min(6)
                    + TRIALS_PER_CORPUS_ENTRY * entry_count
            }
        };
        Budget {
            divisor: (method_count as f32 / FULL_BUDGET_METHOD_COUNT as f32).max(1.0).powf(1.5),
            is_read_only: !methods.iter().any(|&method| context.may_write(method)),
            base_count,
        }
    }

    fn scale(&self, trial_count: usize) -> usize {
        (trial_count as f32 / self.divisor) as usize
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// Fewer trials are evidence for fewer of the rare conjunctions.
    pub(super) fn get_min_share_factor(&self) -> f32 {
        self.divisor.min(4.0).powi(2)
    }

    pub(super) fn suffices_for_always(&self, example_count: usize) -> bool {
        example_count >= if self.is_read_only { 1 } else { MIN_EXAMPLE_COUNT }
    }

    /// How many more trials a pair without a failure needs, after `sampled_count` trials that gave
    /// `example_count` examples.
    pub(super) fn count_missing_trials<T>(
        &self,
        sampled_count: usize,
        example_count: usize,
        condition: &Hypothesis<T>,
    ) -> usize {
        let required_count = match self.is_read_only {
            _ if !self.suffices_for_always(example_count) => {
                self.scale(MAX_TRIAL_COUNT).min(2 * sampled_count + 16)
            }
            true => 16,
            false => self
                .scale(self.base_count + 12 * condition.count_accepted_types().min(300))
                .max(200),
        };
        required_count.saturating_sub(sampled_count)
    }

    /// The number of trials between two searches, after `sampled_count` trials.
    pub(super) fn get_block_size(&self, sampled_count: usize) -> usize {
        (sampled_count / 6).clamp(self.scale(500).max(250), 3000)
    }

    /// Whether to stop after `sampled_count` trials, if the formulas last changed at `changed_at`.
    pub(super) fn is_spent<T>(
        &self,
        hypotheses: &[Hypothesis<T>],
        (sampled_count, changed_at): (usize, usize),
        is_settled: bool,
    ) -> bool {
        let condition = &hypotheses[super::CONDITION];
        // Where some types have both kinds of example, others may only seem not to.
        let trials_per_type = if condition.has_ambiguous_types() { 40 } else { 12 };
        let cube_count: usize = hypotheses.iter().take(2).map(Hypothesis::cube_count).sum();
        let min_count = self.base_count.max(BASE_TRIAL_COUNT)
            + trials_per_type * condition.count_accepted_types().min(300)
            + 1500 * cube_count.saturating_sub(4);
        let min_count = self.scale(min_count).max(2 * MIN_CONFIRMATION_COUNT as usize);
        let max_count = self.scale(MAX_TRIAL_COUNT).max(min_count);
        let required_count = (2 * changed_at).clamp(min_count, max_count);
        // The refutation of a confirmed conjunction is a change, so its repair always gets trials.
        let limit = (required_count * 3 / 2)
            .max(changed_at + self.scale(2500).max(1000))
            .min(max_count * 3 / 2)
            .max(2000);
        sampled_count >= if is_settled { required_count } else { limit }
    }
}

/// If either call leaves the object unchanged, both orders end in the same state.
pub(super) fn get_comparison_frequency(
    profile: &TypeProfile,
    methods: [usize; 2],
) -> ComparisonFrequency {
    let context = &profile.space.context;
    let has_object = |&method: &usize| {
        let operation = &context.interface.operations[method];
        operation
            .parameters
            .iter()
            .chain([&operation.result])
            .any(|it| it.any(&|sort| *sort == Sort::Object))
    };
    match methods {
        _ if !methods.iter().any(|&method| context.may_write(method)) => ComparisonFrequency::Never,
        // An object that a call returns or writes to is known only by the later calls on it.
        _ if methods.iter().any(has_object) => ComparisonFrequency::Always,
        _ if !methods.iter().all(|&method| context.may_write(method)) => ComparisonFrequency::Never,
        _ if methods.iter().any(|&method| context.is_presumed_reader(method)) => {
            ComparisonFrequency::Seldom
        }
        _ => ComparisonFrequency::Always,
    }
}

//! Weighs what predictions cost against what they save.
//!
//! All is counted in the solver's ticks and nothing by the clock, so a run is repeatable.

use std::ops::Sub;

use horn::Budget;

/// The model is left alone for this many ticks, about 10 ms of IC3.
const WARM_UP: u64 = 500_000;
/// The network may cost one part in this many of generalization, to tag what it has not seen.
const SHARE_FOR_NEW_INPUTS: u64 = 8;
/// And one in this many, to improve on what is remembered.
const SHARE_FOR_REVISION: u64 = 32;
/// Training cannot pay unless generalization is at least one part in this many of the run.
const SHARE_FOR_TRAINING: u64 = 4;
/// The length of the validation period, after which the model is followed or backs off.
const MIN_SHADOW_EVALUATION_COUNT: u64 = 12;

/// Keeping a literal that could have gone is taken to cost this much of what a lemma costs.
const MISS_COST_FACTOR: f64 = 0.6;
/// The order in which the model drops literals makes up for so many misses in a lemma.
const FREE_MISSES: f64 = 0.15;
/// The moving sums reach back about this many queries.
const QUERY_WINDOW: f64 = 32.0;
const SHADOW_EVALUATION_WINDOW: f64 = 128.0;

#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    pub(crate) tick_count: u64,
    pub(crate) checks: u64,
}

impl Work {
    pub(crate) fn so_far(budget: &Budget) -> Work {
        Work { tick_count: budget.tick_count(), checks: budget.checks() }
    }
}

impl Sub for Work {
    type Output = Work;

    fn sub(self, earlier: Work) -> Work {
        Work {
            tick_count: self.tick_count - earlier.tick_count,
            checks: self.checks - earlier.checks,
        }
    }
}

#[derive(Default)]
pub(crate) struct PredictionCostModel {
    /// Moving sums over ITERDROP's queries, which tell what it would have spent on the others.
    literals: f64,
    tick_count: f64,
    checks: f64,
    /// All that ITERDROP has spent, or would have.
    generalization: u64,
    /// What the checks really took, and for how many lemmas.
    spent: u64,
    lemmas: u64,
    inference: u64,
    /// Moving sums over the shadow evaluations: their number, the literals that the model would have kept
    /// unchecked, and those of them that could go.
    shadow_evaluations: f64,
    unchecked: f64,
    misses: f64,
    /// How many shadow evaluations there were since the last backoff.
    validation_count: u64,
    backoff_end: u64,
    pub(crate) checks_saved: f64,
}

impl PredictionCostModel {
    /// Whether to ask the model, in a run that has taken `tick_count`.
    pub(crate) fn consults_model(&self, tick_count: u64) -> bool {
        tick_count >= self.backoff_end.max(WARM_UP) && self.literals > 0.0
    }

    /// Returns `true` after `MIN_SHADOW_EVALUATION_COUNT` (12) shadow evaluations since the last
    /// backoff. Before that, predictions do not affect lemma generalization.
    pub(crate) fn trusts_model(&self) -> bool {
        self.validation_count >= MIN_SHADOW_EVALUATION_COUNT
    }

    pub(crate) fn affords_inference(&self, is_new: bool) -> bool {
        let share = if is_new { SHARE_FOR_NEW_INPUTS } else { SHARE_FOR_REVISION };
        self.inference * share <= self.generalization
    }

    pub(crate) fn affords_training(&self, tick_count: u64) -> bool {
        self.generalization * SHARE_FOR_TRAINING >= tick_count
    }

    pub(crate) fn record_inference(&mut self, tick_count: u64) {
        self.inference += tick_count;
    }

    pub(crate) fn record_iterdrop(&mut self, literals: usize, work: Work) {
        let kept = 1.0 - 1.0 / QUERY_WINDOW;
        self.literals = kept * self.literals + literals as f64;
        self.tick_count = kept * self.tick_count + work.tick_count as f64;
        self.checks = kept * self.checks + work.checks as f64;
        self.generalization += work.tick_count;
        self.spent += work.tick_count;
        self.lemmas += 1;
    }

    pub(crate) fn record_xdrop(&mut self, literals: usize, work: Work) {
        let scale = literals as f64 / self.literals;
        self.generalization += (scale * self.tick_count) as u64;

        self.spent += work.tick_count;
        self.lemmas += 1;
        self.checks_saved += scale * self.checks - work.checks as f64;
    }

    /// Judges the model by a query that ITERDROP answered: how many literals it would have kept
    /// `unchecked`, and how many of those were `misses`, since they could go.
    pub(crate) fn record_shadow_evaluation(
        &mut self,
        unchecked: usize,
        misses: usize,
        tick_count: u64,
    ) {
        let kept = 1.0 - 1.0 / SHADOW_EVALUATION_WINDOW;
        self.shadow_evaluations = kept * self.shadow_evaluations + 1.0;
        self.unchecked = kept * self.unchecked + unchecked as f64;
        self.misses = kept * self.misses + misses as f64;
        self.validation_count += 1;
        let per_lemma = (tick_count - self.spent + self.generalization) as f64 / self.lemmas as f64;
        let savings = self.unchecked * self.tick_count / self.literals;
        let losses =
            (self.misses - FREE_MISSES * self.shadow_evaluations) * MISS_COST_FACTOR * per_lemma;
        if self.trusts_model() && losses > savings {
            (self.validation_count, self.backoff_end) = (0, tick_count + tick_count / 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ITERDROP: Work = Work { tick_count: 4000, checks: 8 };

    #[test]
    fn a_model_is_followed_after_validation_and_backs_off_after_misses() {
        let mut cost_model = PredictionCostModel::default();
        cost_model.record_iterdrop(4, ITERDROP);
        assert!(!cost_model.consults_model(WARM_UP - 1) && cost_model.consults_model(WARM_UP));
        for _ in 0..MIN_SHADOW_EVALUATION_COUNT {
            assert!(!cost_model.trusts_model());
            cost_model.record_shadow_evaluation(3, 0, WARM_UP);
        }
        assert!(cost_model.trusts_model());
        cost_model.record_xdrop(4, Work::default());
        assert_eq!(cost_model.checks_saved, 8.0);

        cost_model.record_shadow_evaluation(4, 4, 2 * WARM_UP);
        assert!(!cost_model.trusts_model() && !cost_model.consults_model(3 * WARM_UP - 1));
        assert!(cost_model.consults_model(3 * WARM_UP));
    }

    #[test]
    fn inference_stays_a_small_part_of_generalization() {
        let mut cost_model = PredictionCostModel::default();
        for _ in 0..1000 {
            cost_model.record_iterdrop(4, ITERDROP);
            if cost_model.affords_inference(true) {
                cost_model.record_inference(5000);
            }
        }
        assert_eq!(cost_model.inference / 5000, 101);
    }
}

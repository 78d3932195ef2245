//! Learns one pair of methods: samples trials, searches for formulas, attacks them, and repeats.
//!
//! Until a trial fails, the only hypothesis is that the methods always commute, and trials are
//! cheap. From the first failure on, there are up to three formulas, and trials concentrate on the
//! logical types that they accept. Once the formulas are stable, colliding keys and the corpus of
//! earlier runs get a chance to refute them. The result depends on the seed alone.

mod attack;
mod budget;
mod claims;
mod collisions;
mod observers;
mod recording;
mod witnesses;

pub use attack::{Attack, AttackResult};
pub use claims::ClaimTestResult;

use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::driver::{Driver, Error, Experiment, Outcome, Program};
use crate::evidence::{Coverage, MissingEvidence};
use crate::formula::{Formula, Source};
use crate::fragment::Fragment;
use crate::hypothesis::Hypothesis;
use crate::interface::Case;
use crate::profile::TypeProfile;
use crate::sampling::one_in;
use crate::search::CubeSelectionThresholds;
use crate::trial::{Sampler, Trial};
use crate::witness::{Failure, Reproducer, Witness};
use budget::Budget;
use collisions::Collision;
use recording::TrialOrigin;

const CONDITION_THRESHOLDS: CubeSelectionThresholds = CubeSelectionThresholds {
    max_cube_count: 16,
    max_cube_length: 6,
    min_share: 0.0004,
    growth: 1.3,
};
const PRECONDITION_THRESHOLDS: CubeSelectionThresholds = CubeSelectionThresholds {
    max_cube_count: 6,
    max_cube_length: 4,
    min_share: 0.0008,
    growth: 2.0,
};
const BATCH_SIZE: usize = 125;
/// How many trials are derived from each corpus entry of an earlier run.
const TRIALS_PER_INHERITED_ENTRY: usize = 32;

/// The indices into [`PairLearner::hypotheses`].
const CONDITION: usize = 0;
const PRECONDITION: usize = 1;
const ARGUMENT_CONDITION: usize = 2;

#[derive(Clone, Debug)]
pub struct Learned {
    /// Over the arguments and the results, in whichever order the calls were made.
    pub condition: Formula,
    /// Over the arguments and observers of the state before the calls.
    pub precondition: Formula,
    /// Over the arguments alone.
    pub argument_condition: Formula,
    pub witness: Option<Witness>,
    /// Witnesses in which the calls execute other code than in `witness` and in each other.
    pub other_witnesses: Vec<Witness>,
    /// The result for each claim about this pair, by its index in [`crate::Interface::claims`].
    pub claims: Vec<(usize, ClaimTestResult<Witness>)>,
    pub statistics: Statistics,
    /// If the trials are no evidence for any formula, the cause. All formulas are then false.
    pub missing_evidence: Option<MissingEvidence>,
    /// How much of the two methods' code the trials executed, if the driver measures that.
    pub coverage: Option<Coverage>,
}

impl Learned {
    /// The witnesses of refuted claims, and then those of the pair.
    pub fn iter_witnesses(&self) -> impl Iterator<Item = &Witness> {
        let of_claims = self.claims.iter().filter_map(|(_, result)| match result {
            ClaimTestResult::Refuted(witness) => Some(witness),
            _ => None,
        });
        of_claims.chain(&self.witness).chain(&self.other_witnesses)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// The number of trials that gave an example.
    pub trials: usize,
    /// The number of trials sampled before the condition last changed.
    pub trials_until_stable: usize,
    pub logical_types: usize,
    pub longest_conjunction: usize,
    pub sampling: Duration,
    /// For the condition alone.
    pub search: Duration,
}

impl TypeProfile {
    /// Learns when two methods commute. `counterexamples` are cases, with calls in the order of
    /// `methods`, that are suspected not to commute: they are tried first, and then mutated.
    pub fn learn_pair(
        &self,
        driver: &mut dyn Driver,
        methods: [usize; 2],
        counterexamples: &[Case],
    ) -> Result<Learned, Error> {
        let mut learner = PairLearner::new(self, driver, methods);
        for case in counterexamples {
            let trials = (0..get_continuation_count(case))
                .map(|_| learner.sampler.adopt_case(case, None))
                .collect();
            let known_count = learner.counterexample_trials.len();
            learner.run_trials_from(TrialOrigin::Suspect, trials)?;
            learner.counterexample_trials.truncate(known_count + 2);
        }
        learner.replay_corpus()?;
        learner.sample_until_failure()?;
        learner.sample_until_stable()?;
        let mut witness = learner.shrink_smallest_failures()?;
        let mut is_refuted = false;
        if let Some(witness) = &witness {
            is_refuted = learner.attack_with_collisions(witness)?;
        }
        if learner.attack_with_inherited_corpus()? || is_refuted {
            learner.sample_until_stable()?;
            witness = learner.shrink_smallest_failures()?;
        }
        learner.finish(witness)
    }

    /// Whether the calls of `case` are seen not to commute.
    pub fn confirms_counterexample(
        &self,
        driver: &mut dyn Driver,
        case: &Case,
    ) -> Result<bool, Error> {
        let mut sampler =
            self.create_pair_sampler(case.calls.each_ref().map(|it| it.operation), "confirmation");
        let [first, second] = case.calls.clone();
        let orders = [vec![first.clone(), second.clone()], vec![second, first]];
        let batch: Vec<Experiment> = (0..get_continuation_count(case))
            .map(|_| sampler.adopt_case(case, None).lend_to_experiment(orders.clone()))
            .collect();
        Ok(driver.run(&batch, self.run_options())?.iter().any(recording::is_failure))
    }

    /// A sampler whose trials depend on the seed, the names of `methods` and `purpose` alone.
    fn create_pair_sampler(&self, methods: [usize; 2], purpose: &str) -> Sampler<'_> {
        let names = methods.map(|method| &self.interface().operations[method].name);
        let sampler = Sampler::new(&self.space, self.options.rng((names, purpose)));
        let mut sampler = sampler.with_comparison(budget::get_comparison_frequency(self, methods));
        if methods.iter().any(|&method| self.space.context.properties[method].needs_representation)
        {
            sampler.representation_observer = self.representation_observer.clone();
        }
        sampler
    }
}

/// How many continuations a suspect gets: many, since the difference may be hard to observe.
fn get_continuation_count(case: &Case) -> usize {
    (Case::MAX_EXPANDED_CALL_COUNT / case.length().max(1)).clamp(4, 64)
}

struct PairLearner<'a> {
    profile: &'a TypeProfile,
    driver: &'a mut dyn Driver,
    methods: [usize; 2],
    sampler: Sampler<'a>,
    budget: Budget,
    /// The condition; after the first failure, also the precondition and any argument condition.
    hypotheses: Vec<Hypothesis<Trial<'a>>>,
    /// Trials that refuted a formula. What refutes one logical type often refutes similar ones.
    counterexample_trials: Vec<Rc<Trial<'a>>>,
    /// The smallest failed trials, smallest first.
    failures: Vec<Failure<'a>>,
    /// For each hypothesis, the smallest failed trial that it accepted.
    accepted_failures: [Option<Failure<'a>>; 3],
    claims: Vec<(usize, ClaimTestResult<Failure<'a>>)>,
    collisions: Vec<Collision>,
    sampled_count: usize,
    statistics: Statistics,
}

impl<'a> PairLearner<'a> {
    fn new(
        profile: &'a TypeProfile,
        driver: &'a mut dyn Driver,
        methods: [usize; 2],
    ) -> PairLearner<'a> {
        let is_about_pair =
            |claimed: [usize; 2]| claimed == methods || claimed == [methods[1], methods[0]];
        let claims = profile
            .interface()
            .claims
            .iter()
            .enumerate()
            .filter(|(_, it)| is_about_pair(it.methods));
        let mut learner = PairLearner {
            profile,
            driver,
            methods,
            sampler: profile.create_pair_sampler(methods, "learning"),
            budget: Budget::new(profile, methods),
            hypotheses: Vec::new(),
            counterexample_trials: Vec::new(),
            failures: Vec::new(),
            accepted_failures: [None, None, None],
            claims: claims.map(|(index, _)| (index, ClaimTestResult::NotEvaluated)).collect(),
            collisions: Vec::new(),
            sampled_count: 0,
            statistics: Statistics::default(),
        };
        let results = vec![Source::Result { call: 0 }, Source::Result { call: 1 }];
        learner.add_hypothesis(results, CONDITION_THRESHOLDS, 6000);
        learner
    }

    fn list_argument_sources(&self) -> Vec<Source> {
        let sources = (0..2).flat_map(|call| {
            let count = self.profile.interface().operations[self.methods[call]].parameters.len();
            (0..count).map(move |index| Source::Argument { call, index })
        });
        sources.collect()
    }

    /// Adds a hypothesis over the arguments and `other_sources`.
    fn add_hypothesis(
        &mut self,
        other_sources: Vec<Source>,
        thresholds: CubeSelectionThresholds,
        max_row_count: usize,
    ) {
        let sources = [self.list_argument_sources(), other_sources].concat();
        let fragment = Fragment::new(self.profile.interface(), &self.methods, sources);
        let min_share = thresholds.min_share * self.budget.get_min_share_factor();
        let thresholds = CubeSelectionThresholds { min_share, ..thresholds };
        let is_symmetric = self.methods[0] == self.methods[1];
        self.hypotheses.push(Hypothesis::new(fragment, thresholds, max_row_count, is_symmetric));
    }

    fn add_precondition(&mut self) {
        let observers = observers::list_relevant_sources(
            self.profile,
            self.methods,
            &self.list_argument_sources(),
        );
        self.add_hypothesis(observers, PRECONDITION_THRESHOLDS, 3000);
    }

    /// Adds the argument condition, unless it is bound to be the condition or `false`.
    fn add_argument_condition(&mut self) {
        if self.has_results() && !self.list_argument_sources().is_empty() {
            self.add_hypothesis(Vec::new(), CONDITION_THRESHOLDS, 3000);
        }
    }

    fn has_results(&self) -> bool {
        self.methods
            .iter()
            .any(|&method| !self.profile.interface().operations[method].result.is_unit())
    }

    /// Whether the deadline or abnormal terminations prevent further trials.
    fn is_stuck(&self) -> bool {
        let limits = &self.sampler.limits;
        limits.is_exhausted()
            || !self.methods.iter().all(|&it| limits.allows(it))
            || self.profile.is_past_deadline()
    }

    /// Runs each corpus entry of the two methods, so the trials cover what exploration covered.
    fn replay_corpus(&mut self) -> Result<(), Error> {
        let (corpus, methods) = (&self.profile.space.corpus, self.methods);
        let entries = (0..2)
            .flat_map(|side| corpus.get_entries(methods[side]).iter().map(move |it| (side, it)));
        let trials =
            entries.map(|(side, entry)| self.sampler.derive_trial(entry, &methods, side)).collect();
        self.run_trials_from(TrialOrigin::Targeted, trials).map(drop)
    }

    fn sample_until_failure(&mut self) -> Result<(), Error> {
        let mut revised_at = 0;
        while self.failures.is_empty() && !self.is_stuck() {
            let hypothesis = &mut self.hypotheses[CONDITION];
            let missing_count = self.budget.count_missing_trials(
                self.sampled_count,
                self.statistics.trials,
                hypothesis,
            );
            if missing_count == 0 {
                break;
            }
            // Revising makes the new logical types targets.
            if self.sampled_count >= (2 * revised_at).max(2 * BATCH_SIZE) {
                revised_at = self.sampled_count;
                hypothesis.revise(self.profile.options.discover_predicates);
            }
            self.run_batch(missing_count.min(BATCH_SIZE))?;
        }
        Ok(())
    }

    /// Samples blocks that grow with the sample, until the formulas have stood for as many trials
    /// as it took to find them.
    fn sample_until_stable(&mut self) -> Result<(), Error> {
        let start = self.sampled_count;
        let (mut changed_at, mut searched_at) = (0, 0);
        while !self.failures.is_empty() {
            for _ in 0..self.budget.get_block_size(self.sampled_count - start).div_ceil(BATCH_SIZE)
            {
                if !self.is_stuck() {
                    self.run_batch(BATCH_SIZE)?;
                }
            }
            let count = self.sampled_count - start;
            for (index, hypothesis) in self.hypotheses.iter_mut().enumerate() {
                match hypothesis.take_has_changed() {
                    true if index == CONDITION => {
                        (changed_at, self.statistics.trials_until_stable) =
                            (count, self.sampled_count)
                    }
                    true => changed_at = changed_at.max(count * 2 / 3),
                    false => {}
                }
            }
            let is_settled = searched_at > 0 && self.hypotheses.iter().all(Hypothesis::is_settled);
            if self.is_stuck()
                || self.budget.is_spent(&self.hypotheses, (count, changed_at), is_settled)
            {
                break;
            }
            let is_due = count >= 2 * searched_at;
            for (index, hypothesis) in self.hypotheses.iter_mut().enumerate() {
                if is_due || hypothesis.is_refuted() {
                    let search_start = Instant::now();
                    hypothesis.revise(self.profile.options.discover_predicates);
                    if index == CONDITION {
                        self.statistics.search += search_start.elapsed();
                    }
                }
            }
            searched_at = if is_due { count } else { searched_at };
        }
        Ok(())
    }

    fn run_batch(&mut self, trial_count: usize) -> Result<(), Error> {
        let start = Instant::now();
        let mut trials: Vec<_> = (0..trial_count).map(|_| self.sample_trial()).collect();
        trials.iter_mut().for_each(|(trial, _)| self.apply_collision(trial));
        self.run_trials(trials)?;
        self.statistics.sampling += start.elapsed();
        Ok(())
    }

    fn sample_trial(&mut self) -> (Trial<'a>, TrialOrigin) {
        let rng = &mut self.sampler.rng;
        let roll = if self.profile.options.type_aware { rng.u8(..20) } else { 0 };
        // A hypothesis is attacked in proportion to its number of conjunctions.
        let weights = self.hypotheses.iter().map(|it| it.cube_count());
        let weighted =
            weights.enumerate().flat_map(|(index, weight)| std::iter::repeat_n(index, weight));
        let index = weighted.clone().nth(rng.usize(..=weighted.count())).unwrap_or(CONDITION);
        let (hypothesis, condition) = (&self.hypotheses[index], &self.hypotheses[CONDITION]);
        let recent =
            &self.counterexample_trials[self.counterexample_trials.len().saturating_sub(64)..];
        let failure = match roll {
            5..8 => {
                return (self.sampler.generate_corpus_trial(&self.methods), TrialOrigin::Targeted);
            }
            14..17 => hypothesis.choose_near_miss(rng),
            17.. => rng.choice(recent).map(|trial| &**trial),
            _ => None,
        };
        let original = failure.or_else(|| {
            (roll >= 8)
                .then(|| hypothesis.choose_target(rng).or_else(|| condition.choose_target(rng)))?
        });
        match original.filter(|trial| trial.is_affordable(rng)) {
            Some(original) => {
                let keeps_continuation = failure.is_some() && !one_in(rng, 4);
                (self.sampler.mutate_trial(original, keeps_continuation), TrialOrigin::Targeted)
            }
            None => (self.sampler.generate_trial(&self.methods), TrialOrigin::Fresh),
        }
    }

    fn run(&mut self, batch: &[Experiment]) -> Result<Vec<Outcome>, Error> {
        self.sampler.limits.run(self.profile.interface(), self.driver, batch)
    }

    /// A trial that repeats `reproducer`, with its calls in the order of the pair.
    fn adopt_reproducer(&self, sampler: &mut Sampler<'a>, reproducer: &Reproducer) -> Trial<'a> {
        let prefix = (!reproducer.continuation.is_empty())
            .then(|| Program::new(reproducer.continuation.clone()));
        let mut trial = sampler.adopt_case(&reproducer.case, prefix.as_ref());
        if trial.calls[0].operation != self.methods[0] {
            trial.calls.reverse();
        }
        trial
    }

    /// Tries the witnesses and then the entries of earlier runs. Returns whether one of them
    /// refuted a formula; if none did, they have changed nothing but the verdicts of claims.
    fn attack_with_inherited_corpus(&mut self) -> Result<bool, Error> {
        let (inherited, methods) = (&self.profile.inherited, self.methods);
        let mut sampler = self.profile.create_pair_sampler(methods, "inherited corpus");
        let sorted_methods = [methods[0].min(methods[1]), methods[0].max(methods[1])];
        let mut trials = Vec::new();
        for reproducer in
            inherited.reproducers.iter().filter(|it| it.get_methods() == sorted_methods)
        {
            trials.push(self.adopt_reproducer(&mut sampler, reproducer));
        }
        for entry in &inherited.entries {
            if let Some(side) = methods.iter().position(|&method| method == entry.call().operation)
            {
                trials.extend(
                    (0..TRIALS_PER_INHERITED_ENTRY)
                        .map(|_| sampler.derive_trial(entry, &methods, side)),
                );
            }
        }
        self.run_trials_from(TrialOrigin::Audit, trials)
    }

    fn finish(mut self, witness: Option<Witness>) -> Result<Learned, Error> {
        let other_witnesses = self.shrink_other_failures(witness.as_ref())?;
        let claims = self.shrink_claim_witnesses()?;
        let has_failure = !self.failures.is_empty();
        let has_too_few_trials =
            !has_failure && !self.budget.suffices_for_always(self.statistics.trials);
        let mut missing_evidence = self.profile.find_missing_evidence(self.methods, has_failure);
        missing_evidence =
            missing_evidence.or(has_too_few_trials.then_some(MissingEvidence::TooFewTrials));
        let get_formula = |index: usize| match self.hypotheses.get(index) {
            _ if missing_evidence.is_some() => Formula::FALSE,
            _ if !has_failure => Formula::TRUE,
            hypothesis => hypothesis.map_or(Formula::FALSE, Hypothesis::to_formula),
        };
        let condition = get_formula(CONDITION);
        let conjunctions = condition.conjunctions();
        self.statistics.longest_conjunction = conjunctions.iter().map(Vec::len).max().unwrap_or(0);
        self.statistics.logical_types = self.hypotheses[CONDITION].sample.rows.len();
        Ok(Learned {
            precondition: get_formula(PRECONDITION),
            argument_condition: match get_formula(ARGUMENT_CONDITION) {
                formula if formula == Formula::FALSE => condition.restrict_to_arguments(),
                formula => formula,
            },
            condition,
            witness,
            other_witnesses,
            claims,
            statistics: self.statistics,
            missing_evidence,
            coverage: self.profile.space.corpus.get_coverage(&self.methods),
        })
    }
}

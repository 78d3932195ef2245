//! XDROP: generalization that asks the network which checks are worth making.

use std::sync::{Arc, Mutex};

use horn::{Budget, Generalizer, Induction, Interrupted, IterDrop};
use logic::{Term, TermMap};

use crate::cost_model::{PredictionCostModel, Work};
use crate::examples::{Input, Outcome, Query};
use crate::forest::Literal;
use crate::guide::{Findings, LazyModel, Role};
use crate::history::{Contexts, History, contexts};
use crate::model::Model;
use crate::tagger::Tagger;
use crate::train::Training;

/// A literal that is less likely than this to be needed is tagged to be dropped.
const KEEP_THRESHOLD: f32 = 0.5;
/// One query in this many goes to ITERDROP anyway. That shows what the model misses, and keeps
/// the history and the examples up to date.
const SHADOW_EVALUATION_INTERVAL: u64 = 16;
/// Older examples make way beyond this many.
const MAX_EXAMPLES: usize = 8192;
/// Online training first comes after about a second, and again whenever the run has doubled.
const FIRST_TRAINING_TICKS: u64 = 60_000_000;
/// It takes one part in this many of the run so far.
const TRAINING_SHARE: u64 = 32;
const TICKS_PER_STEP: u64 = 100_000;

pub(crate) struct XDrop {
    first_model: LazyModel,
    role: Role,
    seed: u64,
    /// Loaded on first use.
    tagger: Option<Tagger>,
    literals: TermMap<Literal>,
    history: History,
    cost_model: PredictionCostModel,
    next_training_ticks: u64,
    findings: Findings,
    /// Gets the findings at the end.
    report: Arc<Mutex<Findings>>,
}

/// A cube as it was before generalization.
struct Cube {
    terms: Vec<Term>,
    literals: Vec<Literal>,
    contexts: Vec<Contexts>,
    inputs: Vec<Input>,
}

impl Generalizer for XDrop {
    fn generalize(&mut self, induction: &mut dyn Induction) -> Result<(), Interrupted> {
        match induction.cube().len() {
            0 | 1 => Ok(()),
            _ => self.shrink(induction),
        }
    }
}

impl XDrop {
    pub(crate) fn new(
        first_model: LazyModel,
        role: Role,
        seed: u64,
        report: Arc<Mutex<Findings>>,
    ) -> XDrop {
        XDrop {
            first_model,
            role,
            seed,
            tagger: None,
            literals: TermMap::default(),
            history: History::default(),
            cost_model: PredictionCostModel::default(),
            next_training_ticks: FIRST_TRAINING_TICKS,
            findings: Findings::default(),
            report,
        }
    }

    fn shrink(&mut self, induction: &mut dyn Induction) -> Result<(), Interrupted> {
        let budget = &induction.budget().clone();
        let cube = self.read(induction);
        if self.role == Role::Advisor && budget.tick_count() >= self.next_training_ticks {
            self.train_online(budget)?;
        }
        if self.role == Role::Observer || !self.cost_model.consults_model(budget.tick_count()) {
            return self.iterdrop(induction, cube);
        }
        let Some(prediction) = self.predict(&cube, budget)? else {
            return self.iterdrop(induction, cube);
        };
        self.findings.tally.predictions += 1;
        let is_hit = match !self.cost_model.trusts_model()
            || self.findings.tally.predictions.is_multiple_of(SHADOW_EVALUATION_INTERVAL)
        {
            true => self.shadow_evaluate(induction, cube, &prediction)?,
            false => self.follow(induction, &cube, &prediction)?,
        };
        self.findings.tally.hits += u64::from(is_hit);
        Ok(())
    }

    fn model(&self) -> &Model {
        self.findings.trained.as_ref().unwrap_or_else(|| &self.first_model)
    }

    fn read(&mut self, induction: &dyn Induction) -> Cube {
        let (terms, forest) = (induction.cube().to_vec(), &mut self.findings.examples.forest);
        let read = |&term: &Term| {
            let read = || forest.read(induction.terms(), induction.parameters(), term);
            *self.literals.entry(term).or_insert_with(read)
        };
        let literals: Vec<Literal> = terms.iter().map(read).collect();
        let contexts = contexts(induction.predicate(), &literals);
        let input = |(literal, contexts): (&Literal, _)| Input {
            tree: literal.tree,
            history: self.history.recall(contexts),
        };
        let inputs = literals.iter().zip(&contexts).map(input).collect();
        Cube { terms, literals, contexts, inputs }
    }

    /// For each literal, how likely it is to be needed. Running the network costs as much as a
    /// few checks, so mostly its earlier answers have to do.
    fn predict(&mut self, cube: &Cube, budget: &Budget) -> Result<Option<Vec<f32>>, Interrupted> {
        let tagger = match &mut self.tagger {
            Some(tagger) => tagger,
            None => self.tagger.insert(Tagger::new(self.model())),
        };
        let recalled = Vec::from_iter(cube.inputs.iter().map(|input| tagger.recall(input)));
        if self.cost_model.affords_inference(recalled.contains(&None)) {
            let (prediction, tick_count) =
                tagger.predict(&self.findings.examples.forest, &cube.inputs);
            self.cost_model.record_inference(tick_count);
            return budget.spend(tick_count).map(|()| Some(prediction));
        }
        let prediction = recalled.iter().map(|likely| likely.unwrap_or(KEEP_THRESHOLD));
        Ok(recalled.iter().any(Option::is_some).then(|| prediction.collect()))
    }

    /// Generalizes without the model, and learns from it.
    fn iterdrop(&mut self, induction: &mut dyn Induction, cube: Cube) -> Result<(), Interrupted> {
        let before = Work::so_far(induction.budget());
        IterDrop.generalize(induction)?;
        self.cost_model
            .record_iterdrop(cube.terms.len(), Work::so_far(induction.budget()) - before);
        let mut outcomes = Vec::with_capacity(cube.terms.len());
        for (index, term) in cube.terms.iter().enumerate() {
            let is_kept = induction.cube().contains(term);
            self.history.note(&cube.contexts[index], is_kept);
            outcomes.push(Outcome { literal: cube.literals[index].identity, is_kept });
        }
        let queries = &mut self.findings.examples.queries;
        if queries.len() >= MAX_EXAMPLES {
            queries.drain(..MAX_EXAMPLES / 4);
        }
        queries.push(Query { cube: cube.inputs, outcomes });
        Ok(())
    }

    /// Lets ITERDROP answer, and says whether the prediction was the same.
    fn shadow_evaluate(
        &mut self,
        induction: &mut dyn Induction,
        cube: Cube,
        prediction: &[f32],
    ) -> Result<bool, Interrupted> {
        let terms = cube.terms.clone();
        self.iterdrop(induction, cube)?;
        let outcomes = terms.iter().map(|term| induction.cube().contains(term)).zip(prediction);
        let unchecked = outcomes.clone().filter(|&(_, &likely)| likely >= KEEP_THRESHOLD);
        let misses = unchecked.clone().filter(|(is_kept, _)| !is_kept);
        self.cost_model.record_shadow_evaluation(
            unchecked.count(),
            misses.count(),
            induction.budget().tick_count(),
        );
        Ok(outcomes.into_iter().all(|(is_kept, &likely)| is_kept == (likely >= KEEP_THRESHOLD)))
    }

    /// Drops all the literals tagged so in one check, or failing that one by one, the likeliest to go
    /// first. Says whether every check agreed with the prediction.
    fn follow(
        &mut self,
        induction: &mut dyn Induction,
        cube: &Cube,
        prediction: &[f32],
    ) -> Result<bool, Interrupted> {
        let before = Work::so_far(induction.budget());
        let kept = cube.terms.iter().zip(prediction).filter(|pair| *pair.1 >= KEEP_THRESHOLD);
        let kept: Vec<Term> = kept.map(|pair| *pair.0).collect();
        if !kept.is_empty() && kept.len() + 1 < cube.terms.len() {
            induction.shrink_to(&kept)?;
        }
        let mut is_hit = true;

        let mut order: Vec<usize> = (0..cube.terms.len()).rev().collect();
        order.sort_by(|&a, &b| prediction[a].total_cmp(&prediction[b]));
        for index in order {
            let term = cube.terms[index];
            if prediction[index] <= KEEP_THRESHOLD {
                induction.try_without(term)?;
            } else if induction.cube().contains(&term) {
                continue;
            }
            let is_kept = induction.cube().contains(&term);
            self.history.note(&cube.contexts[index], is_kept);
            is_hit &= is_kept == (prediction[index] >= KEEP_THRESHOLD);
        }
        self.cost_model.record_xdrop(cube.terms.len(), Work::so_far(induction.budget()) - before);
        Ok(is_hit)
    }

    /// Trains on this run's own queries.
    fn train_online(&mut self, budget: &Budget) -> Result<(), Interrupted> {
        let tick_count = budget.tick_count();
        self.next_training_ticks = 2 * tick_count;
        if !self.cost_model.affords_training(tick_count) {
            return Ok(());
        }
        let steps = (tick_count / TRAINING_SHARE / TICKS_PER_STEP) as usize;
        let training = Training::fine_tuning(steps, self.seed ^ tick_count);
        let examples = &self.findings.examples;
        let trained = self.model().trained(examples, training, |_| budget.spend(TICKS_PER_STEP));
        (self.findings.trained, self.tagger) = (Some(trained?), None);
        self.findings.tally.training_steps += steps as u64;
        Ok(())
    }
}

impl Drop for XDrop {
    fn drop(&mut self) {
        self.findings.tally.checks_saved = self.cost_model.checks_saved.round() as i64;
        if let Ok(mut report) = self.report.lock() {
            report.absorb(std::mem::take(&mut self.findings));
        }
    }
}

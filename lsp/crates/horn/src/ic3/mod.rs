//! IC3 for Horn clauses, after Spacer (Komuravelli, Gurfinkel and Chaki, CAV 2014).
//!
//! `frames` over-approximate what is derivable within each height, and `reach` under-approximates
//! what is derivable at all. `obligations` work backwards from the goal until they meet one or
//! the other, `lemmas` generalizes each refutation, and `push` looks for a fixed point.

mod frames;
mod generalize;
mod guidance;
mod lemmas;
mod obligations;
mod push;
mod reach;
mod refute;
mod step;

use logic::{Term, TermSet, Terms, Valuation};
use smt::{Budget, Interrupted};

use crate::program::{Program, Verdict};
use crate::{Stats, cube};
use frames::{Frames, INFINITE_LEVEL};
pub use generalize::{Generalizer, Induction, IterDrop};
use guidance::LemmaClusters;
use obligations::Obligations;
use reach::ReachFact;
use refute::{Query, Refutation};
use step::Step;

pub(crate) struct Ic3<'a> {
    pub(crate) terms: &'a mut Terms,
    program: &'a Program,
    budget: Budget,
    definitions: Vec<Vec<usize>>,
    /// By rule, built on first use.
    steps: Vec<Option<Step>>,
    /// By rule.
    variables: Vec<Vec<Term>>,
    frames: Frames,
    /// By predicate.
    reached: Vec<Vec<ReachFact>>,
    obligations: Obligations,
    clusters: LemmaClusters,
    /// `None` only while it runs.
    generalizer: Option<Box<dyn Generalizer>>,
    /// Whether a lemma's single bounds are made as tight as their level allows. Otherwise they
    /// stay as loose as the goal allows. Each finds proofs that the other misses.
    pub(crate) tightens_bounds: bool,
    /// Bounds on parameters that always hold, and are omitted from obligations.
    ranges: TermSet,
    pub(crate) stats: Stats,
}

impl<'a> Ic3<'a> {
    pub(crate) fn new(terms: &'a mut Terms, program: &'a Program, budget: &Budget) -> Ic3<'a> {
        let predicates = program.parameters.len();
        Ic3 {
            variables: program.rules.iter().map(|rule| terms.variables(rule.terms())).collect(),
            terms,
            program,
            budget: budget.clone(),
            definitions: program.definitions(),
            steps: program.rules.iter().map(|_| None).collect(),
            frames: Frames::new(predicates),
            reached: (0..predicates).map(|_| Vec::new()).collect(),
            obligations: Obligations::default(),
            clusters: LemmaClusters::default(),
            generalizer: Some(Box::new(IterDrop)),
            tightens_bounds: false,
            ranges: TermSet::default(),
            stats: Stats::default(),
        }
    }

    pub(crate) fn generalize_with(&mut self, generalizer: Box<dyn Generalizer>) {
        self.generalizer = Some(generalizer);
    }

    /// Takes it as proved that no state in `cube` is derivable.
    pub(crate) fn assume_unreachable(&mut self, predicate: usize, cube: Vec<Term>) {
        self.frames.add(self.terms, predicate, cube, INFINITE_LEVEL);
    }

    /// Takes it as proved that every derivable state of `predicate` satisfies the literal `bound`.
    pub(crate) fn assume_range(&mut self, predicate: usize, bound: Term) {
        let (sum, relation) = logic::Linear::from_literal(self.terms, bound).expect("a bound");
        let bound = sum.compare(relation, self.terms);
        self.ranges.insert(bound);
        let cube = cube::excluded_by(self.terms, bound);
        self.assume_unreachable(predicate, cube);
    }

    /// Takes `cube` for a lemma on the lowest level, if no fact derives a state in it.
    pub(crate) fn suggest(&mut self, predicate: usize, cube: Vec<Term>) -> Result<(), Interrupted> {
        let query = Query { cube: &cube, level: 0, is_inductive: false, wants_interpolants: false };
        if let Ok(refutation) = self.refute(predicate, query)? {
            self.frames.add(self.terms, predicate, cube, refutation.level);
        }
        Ok(())
    }

    /// Whether the lemmas of the infinite level refute every query.
    pub(crate) fn excludes_goal(&mut self) -> Result<bool, Interrupted> {
        let query = Query {
            cube: &[],
            level: INFINITE_LEVEL,
            is_inductive: false,
            wants_interpolants: false,
        };
        Ok(self.refute(self.program.goal, query)?.is_ok())
    }

    /// Drops what literals it can from the lemmas that hold forever.
    pub(crate) fn shorten_invariants(&mut self) -> Result<(), Interrupted> {
        for id in 0..self.frames.lemmas.len() {
            let lemma = &self.frames.lemmas[id];
            if lemma.level == INFINITE_LEVEL && !lemma.is_subsumed && lemma.cube.len() > 1 {
                let (predicate, cube) = (lemma.predicate, lemma.cube.clone());
                let whole =
                    Refutation { is_needed: vec![true; cube.len()], ..Refutation::new(&cube) };
                self.learn(predicate, &cube, INFINITE_LEVEL, whole)?;
            }
        }
        Ok(())
    }

    /// Every lemma, on whatever level, with its predicate.
    pub(crate) fn lemmas(&mut self) -> Vec<(usize, Term)> {
        let live = self.frames.lemmas.iter().filter(|lemma| !lemma.is_subsumed);
        live.map(|lemma| (lemma.predicate, cube::negation(self.terms, &lemma.cube))).collect()
    }

    /// Searches until the budget has counted `tick_count` more.
    pub(crate) fn solve_within(&mut self, tick_count: u64) -> Result<Option<Verdict>, Interrupted> {
        let end = self.budget.tick_count().saturating_add(tick_count);
        while self.budget.tick_count() < end {
            if let Some(verdict) = self.advance()? {
                return Ok(Some(verdict));
            }
        }
        Ok(None)
    }

    pub(crate) fn solve(&mut self) -> Result<Verdict, Interrupted> {
        loop {
            if let Some(verdict) = self.advance()? {
                return Ok(verdict);
            }
        }
    }

    /// Does a little more of the search.
    fn advance(&mut self) -> Result<Option<Verdict>, Interrupted> {
        let goal = self.program.goal;
        if !self.reached[goal].is_empty() {
            return Ok(Some(Verdict::Unsafe(self.counterexample()?)));
        }
        if self.examine_next()? {
            return Ok(None);
        }
        self.push()?;
        match self.frames.blocked_until(self.terms, goal, &[]) {
            Some(INFINITE_LEVEL) => Ok(Some(Verdict::Safe(self.invariants()))),
            safe_until => {
                self.stats.depth = safe_until.map_or(0, |level| level + 1);
                self.obligations.restart(goal, self.stats.depth);
                Ok(None)
            }
        }
    }

    pub(crate) fn invariants(&mut self) -> Vec<Vec<Term>> {
        let get_invariant = |predicate| {
            let proved =
                self.frames.get_lemmas(predicate).filter(|lemma| lemma.level == INFINITE_LEVEL);
            proved.map(|lemma| cube::negation(self.terms, &lemma.cube)).collect()
        };
        (0..self.definitions.len()).map(get_invariant).collect()
    }

    /// The solver for `rule`, with all current lemmas.
    fn step(&mut self, rule: usize) -> (&mut Step, &mut Terms) {
        let slot = &mut self.steps[rule];
        slot.take_if(|step| step.solver.needs_rebuild());
        let fresh = || Step::new(self.terms, self.program, &self.program.rules[rule], &self.budget);
        let step = slot.get_or_insert_with(fresh);
        step.update(self.terms, &self.frames);
        (step, self.terms)
    }

    /// The model of the last check on `rule`.
    fn model(&self, rule: usize) -> Valuation {
        let step = self.steps[rule].as_ref().expect("just checked");
        step.solver.valuation(self.terms, &self.variables[rule])
    }
}

//! A formula under test, with the sample that it came from and the evidence for each of its parts.
//!
//! Fitting the sample proves little: among many rare types some look positive by chance. So a
//! conjunction is shown only after enough *later* examples have fallen into it, all commuting.

mod symmetry;

use std::rc::Rc;

use fastrand::Rng;
use rustc_hash::FxHashMap;

use crate::formula::Formula;
use crate::fragment::Fragment;
use crate::sample::Sample;
use crate::search::{self, Cube, CubeSelectionThresholds};
use crate::value::Value;
use symmetry::Symmetry;

/// How many later examples a conjunction must withstand, at least and at most.
pub(crate) const MIN_CONFIRMATION_COUNT: u32 = 300;
const MAX_CONFIRMATION_COUNT: u32 = 3000;
/// It must withstand enough for so many to fail, if one of its literals were there by accident.
const EXPECTED_FAILURE_COUNT: u32 = 10;

/// What a trial showed about some values.
pub(crate) struct Example<'t, T> {
    pub commutes: bool,
    /// Absent if the example was inferred from another.
    pub trial: Option<&'t Rc<T>>,
    /// Whether the trial was sampled independently of the formulas.
    pub is_fresh: bool,
}

/// `T` is the trial that gave an example; one is kept per type, to be mutated.
pub(crate) struct Hypothesis<T> {
    pub sample: Sample,
    thresholds: CubeSelectionThresholds,
    /// Past this many types, only one that refutes the formula gets a row.
    max_row_count: usize,
    exemplars: Vec<Option<Rc<T>>>,
    cubes: Vec<Cube>,
    /// For each of `cubes`, the examples that it was the first to accept.
    confirmations: Vec<u32>,
    /// For each of `cubes`, how many it needs.
    required_confirmations: Vec<u32>,
    earlier_confirmations: FxHashMap<Cube, u32>,
    /// For each of `cubes`, the rows that it is the first to accept.
    accepted_rows: Vec<Vec<usize>>,
    /// The negative rows that fail only one literal of some conjunction.
    frontier: Vec<usize>,
    is_refuted: bool,
    /// Whether the confirmed conjunctions changed since [`Hypothesis::take_has_changed`].
    has_changed: bool,
    scratch: Vec<u8>,
    /// For a method paired with itself, what exchanges the two calls.
    symmetry: Option<Symmetry>,
    /// Whether the formula was given rather than searched for.
    is_assumed: bool,
}

impl<T> Hypothesis<T> {
    pub(crate) fn new(
        fragment: Fragment,
        thresholds: CubeSelectionThresholds,
        max_row_count: usize,
        is_symmetric: bool,
    ) -> Self {
        Hypothesis {
            symmetry: is_symmetric.then(|| Symmetry::new(&fragment.sources)).flatten(),
            is_assumed: false,
            sample: Sample::new(fragment),
            thresholds,
            max_row_count,
            exemplars: Vec::new(),
            cubes: Vec::new(),
            confirmations: Vec::new(),
            required_confirmations: Vec::new(),
            earlier_confirmations: FxHashMap::default(),
            accepted_rows: Vec::new(),
            frontier: Vec::new(),
            is_refuted: false,
            has_changed: false,
            scratch: Vec::new(),
        }
    }

    pub(crate) fn accepts(&mut self, values: &[&Value]) -> bool {
        self.sample.fragment.classify(values, &mut self.scratch);
        (0..self.cubes.len()).any(|cube| self.accepts_scratch(cube))
    }

    /// Whether the confirmed part of the formula accepts `values`.
    pub(crate) fn formula_accepts(&mut self, values: &[&Value]) -> bool {
        let (fragment, cubes) = (&self.sample.fragment, self.list_confirmed_cubes());
        fragment.classify(values, &mut self.scratch);
        cubes
            .iter()
            .any(|cube| cube.iter().all(|&literal| fragment.satisfies(&self.scratch, literal)))
    }

    fn accepts_scratch(&self, cube: usize) -> bool {
        self.cubes[cube].iter().all(|&l| self.sample.fragment.satisfies(&self.scratch, l))
    }

    /// Adds an example, and its mirror image if the pair is symmetric. Returns whether it refutes
    /// the formula or a type that seemed positive.
    pub(crate) fn record(&mut self, values: &[&Value], example: Example<T>) -> bool {
        let mirrored_example = Example { trial: None, ..example };
        let (row, mut is_counterexample) = self.record_row(values, example);
        if let Some(mirrored) = self.symmetry.as_ref().map(|it| it.mirror_values(values)) {
            let (mirrored_row, refutes) = self.record_row(&mirrored, mirrored_example);
            is_counterexample |= refutes;
            if let (Some(symmetry), Some(row), Some(mirrored_row)) =
                (&mut self.symmetry, row, mirrored_row)
            {
                symmetry.link_rows(row, mirrored_row);
            }
        }
        is_counterexample
    }

    /// Also returns the example's row, if it has one.
    fn record_row(
        &mut self,
        values: &[&Value],
        Example { commutes, trial, is_fresh }: Example<T>,
    ) -> (Option<usize>, bool) {
        self.sample.fragment.classify(values, &mut self.scratch);
        let cube = (0..self.cubes.len()).find(|&cube| self.accepts_scratch(cube));
        let refutes = cube.is_some() && !commutes;
        match cube {
            Some(cube) if refutes => {
                self.is_refuted = true;
                self.has_changed |= self.is_cube_confirmed(cube);
            }
            Some(cube) if trial.is_some() => {
                self.confirmations[cube] += 1;
                self.has_changed |= self.confirmations[cube] == self.required_confirmations[cube];
            }
            _ => {}
        }
        let row = match self.sample.find(&self.scratch) {
            Some(row) => row,
            None if self.sample.rows.len() >= self.max_row_count && !refutes => {
                return (None, false);
            }
            None => {
                let row = self.sample.insert(&self.scratch);
                self.exemplars.push(None);
                cube.into_iter().for_each(|cube| self.accepted_rows[cube].push(row));
                row
            }
        };
        let was_positive = self.sample.positive.contains(row);
        let counts = &mut self.sample.rows[row];
        counts.examples += 1;
        counts.failures += u32::from(!commutes);
        counts.frequency += u32::from(is_fresh);
        counts.fresh_failures += u32::from(is_fresh && !commutes);
        let contradicts_type = !commutes && was_positive && counts.examples > 16;
        if !commutes {
            self.sample.refute(row);
            self.exemplars[row] =
                trial.cloned().or(self.exemplars[row].take().filter(|_| !was_positive));
        } else if was_positive && trial.is_some() && (is_fresh || counts.examples % 4 == 1) {
            self.exemplars[row] = trial.cloned();
        }
        (Some(row), (refutes && was_positive) || contradicts_type)
    }

    pub(crate) fn is_refuted(&self) -> bool {
        self.is_refuted
    }

    pub(crate) fn take_has_changed(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    pub(crate) fn is_assumed(&self) -> bool {
        self.is_assumed
    }

    /// Whether every conjunction is confirmed and none is refuted.
    pub(crate) fn is_settled(&self) -> bool {
        !self.is_refuted && (0..self.cubes.len()).all(|cube| self.is_cube_confirmed(cube))
    }

    fn is_cube_confirmed(&self, cube: usize) -> bool {
        self.confirmations[cube] >= self.required_confirmations[cube]
    }

    pub(crate) fn has_ambiguous_types(&self) -> bool {
        self.sample.rows.iter().any(|row| (1..row.examples).contains(&row.failures))
    }

    pub(crate) fn cube_count(&self) -> usize {
        self.cubes.len()
    }

    /// How many types the formula accepts.
    pub(crate) fn count_accepted_types(&self) -> usize {
        self.accepted_rows.iter().map(Vec::len).sum()
    }

    /// Searches for the formula anew.
    pub(crate) fn revise(&mut self, discover_predicates: bool) {
        let cubes = search::search(&self.sample, &self.cubes, self.thresholds, discover_predicates);
        self.propose(cubes);
    }

    /// Takes the conjunctions of `formula` that the fragment can express.
    pub(crate) fn assume(&mut self, formula: &Formula) {
        let cube = |literals: Vec<Formula>| {
            literals.iter().map(|literal| self.sample.fragment.literal(literal)).collect()
        };
        self.propose(formula.conjunctions().into_iter().filter_map(cube).collect());
        self.is_assumed = true;
    }

    fn propose(&mut self, cubes: Vec<Cube>) {
        let earlier = std::mem::replace(&mut self.cubes, cubes);
        self.earlier_confirmations.extend(earlier.into_iter().zip(self.confirmations.drain(..)));
        self.accepted_rows.clear();
        let mut uncovered = self.sample.positive.clone();
        for cube in &self.cubes {
            let own_rows = self.sample.filter(&uncovered, cube);
            uncovered = uncovered.without(&own_rows);
            self.accepted_rows.push(own_rows.iter().collect());
            self.confirmations.push(self.earlier_confirmations.get(cube).copied().unwrap_or(0));
        }
        self.frontier.clear();
        self.required_confirmations.clear();
        for cube in &self.cubes {
            // Among many literals, some long conjunction fits any sample.
            let mut required_count = MIN_CONFIRMATION_COUNT << (cube.len().clamp(2, 4) * 2 - 4);
            for index in 0..cube.len() {
                let others = [&cube[..index], &cube[index + 1..]].concat();
                let failing = self.sample.filter(&self.sample.negative, &others);
                self.frontier.extend(failing.iter().take(512));
                // What only this literal keeps out shows how often trials of the kind fail.
                let passing = self.sample.filter(&uncovered, &others);
                let rejected =
                    failing.iter().chain(passing.iter()).map(|row| &self.sample.rows[row]);
                let (trials, failures) = rejected.fold((0, 0), |(trials, failures), row| {
                    (trials + row.frequency, failures + row.fresh_failures)
                });
                required_count =
                    required_count.max(EXPECTED_FAILURE_COUNT * trials / (failures + 1));
            }
            self.required_confirmations.push(required_count.min(MAX_CONFIRMATION_COUNT));
        }
        self.is_refuted = false;
    }

    /// A failed trial just outside the formula, of a type that seldom fails. Whatever made it fail
    /// may have nothing to do with the literal that keeps it out.
    pub(crate) fn choose_near_miss(&self, rng: &mut Rng) -> Option<&T> {
        let rows = (0..3).filter_map(|_| rng.choice(&self.frontier));
        let rarity = |&&row: &&usize| {
            1000 * u64::from(self.sample.rows[row].failures)
                / u64::from(self.sample.rows[row].examples)
        };
        self.exemplars[*rows.min_by_key(rarity)?].as_deref()
    }

    /// A trial to vary: one of a seldom seen type, in a conjunction with little evidence.
    pub(crate) fn choose_target(&self, rng: &mut Rng) -> Option<&T> {
        let cubes = (0..3).filter_map(|_| rng.choice(0..self.cubes.len()));
        let cube = cubes.min_by_key(|&cube| self.is_cube_confirmed(cube))?;
        let rows = (0..2).filter_map(|_| rng.choice(&self.accepted_rows[cube]));
        let row = rows.min_by_key(|&&row| self.sample.rows[row].examples)?;
        self.exemplars[*row].as_deref()
    }

    /// The conjunctions that are confirmed and were never refuted.
    fn list_confirmed_cubes(&self) -> Vec<Cube> {
        let cubes = (0..self.cubes.len())
            .filter(|&cube| self.is_cube_confirmed(cube))
            .map(|cube| &self.cubes[cube]);
        let cubes = cubes
            .filter(|cube| self.sample.filter(&self.sample.negative, cube).is_empty())
            .cloned()
            .collect();
        match &self.symmetry {
            Some(symmetry) => symmetry.symmetrize(&self.sample, cubes),
            None => cubes,
        }
    }

    pub(crate) fn to_formula(&self) -> Formula {
        search::factor(&self.sample.fragment, self.list_confirmed_cubes())
    }
}

//! The strategies of the portfolio.

use logic::{Term, TermMap, TermSet, Terms};
use rustc_hash::FxHashMap;
use smt::{Budget, Interrupted};

use crate::abstract_interpretation::{self, Partition, Vocabulary};
use crate::accelerate::Accelerated;
use crate::bmc::Bmc;
use crate::cells::CellAbstraction;
use crate::ic3::Ic3;
use crate::preprocess::Reduced;
use crate::program::Verdict;
use crate::{Hint, Options, Stats, cube, reuse};

/// Hints that take longer than this to sort out are dropped, as they might take for ever.
const HINT_TICKS: u64 = 25_000_000;
const CONGRUENCE_TICKS: u64 = 500_000;
const ACCELERATION_TICKS: u64 = 2_000_000;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Strategy {
    /// Follows an earlier counterexample.
    Replay,
    /// Follows it as far as it goes, and searches on from there.
    Repair,
    Ic3,
    /// IC3 from the invariants of abstract interpretation, made finer each time that they do not suffice.
    AbstractInterpretation(&'static [Partition]),
    Bmc,
    /// Bounded model checking with accelerated rules through loops.
    Accelerate,
    /// IC3 on a program that [keeps its joins](crate::preprocess::Joins::Keep).
    SmallSteps,
    /// Another strategy on the [cell abstraction](crate::cells) of the system.
    Cells(&'static Strategy),
}

impl Strategy {
    /// The strategies for a program, each with its share of the ticks.
    pub(crate) fn portfolio(
        terms: &Terms,
        reduced: &Reduced,
        options: &Options,
    ) -> Vec<(Strategy, u64)> {
        let program = &reduced.program;
        let mut portfolio = vec![
            (Strategy::Ic3, 3),
            (Strategy::AbstractInterpretation(&[Partition::Whole]), 1),
            (Strategy::Bmc, 1),
            (Strategy::AbstractInterpretation(&[Partition::Control, Partition::Guards]), 1),
            (Strategy::Accelerate, 1),
        ];
        if !program.is_linear() {
            portfolio.retain(|entry| !matches!(entry.0, Strategy::Bmc | Strategy::Accelerate));
        }
        portfolio.extend(reduced.has_inlined_joins().then_some((Strategy::SmallSteps, 2)));
        if reduced
            .survivors()
            .any(|(own, _)| CellAbstraction::is_applicable(terms, &program.parameters[own]))
        {
            portfolio.push((Strategy::Cells(&Strategy::Ic3), 2));
            portfolio.push((
                Strategy::Cells(&Strategy::AbstractInterpretation(&[
                    Partition::CellIndex,
                    Partition::Whole,
                    Partition::Guards,
                ])),
                2,
            ));
        }
        if !options.trace.is_empty() {
            portfolio.insert(0, (Strategy::Replay, 3));
            portfolio.splice(1..1, program.is_linear().then_some((Strategy::Repair, 3)));
        }
        portfolio
    }
}

/// One strategy at work. What it learns stays here even if it is interrupted.
pub(crate) struct Attempt<'a> {
    pub(crate) reduced: &'a Reduced,
    /// By parameter: bounds that hold in every derivable state.
    pub(crate) ranges: &'a TermMap<[Term; 2]>,
    /// The index parameters of a cell abstraction.
    pub(crate) cell_indices: TermSet,
    pub(crate) options: &'a Options<'a>,
    pub(crate) budget: &'a Budget,
    pub(crate) stats: Stats,
    pub(crate) lemmas: Vec<(usize, Term)>,
}

impl Attempt<'_> {
    /// `None` if the strategy has nothing more to try.
    pub(crate) fn run(
        &mut self,
        strategy: Strategy,
        terms: &mut Terms,
    ) -> Result<Option<Verdict>, Interrupted> {
        match strategy {
            Strategy::Repair => {
                Ok(reuse::repair(terms, self.reduced, self.options.trace, self.budget)?
                    .map(Verdict::Unsafe))
            }
            Strategy::Replay => {
                Ok(reuse::replay(terms, self.reduced, self.options.trace, self.budget)?
                    .map(Verdict::Unsafe))
            }
            Strategy::Ic3 | Strategy::SmallSteps => self.with_ic3(terms, |attempt, ic3| {
                attempt.take_hints(ic3).and_then(|()| ic3.solve()).map(Some)
            }),
            Strategy::AbstractInterpretation(partitions) => self.with_ic3(terms, |attempt, ic3| {
                attempt.solve_from_abstract_invariants(ic3, partitions)
            }),
            Strategy::Bmc => Ok(Bmc::new(terms, &self.reduced.program, self.budget)
                .search()?
                .map(Verdict::Unsafe)),
            Strategy::Accelerate => self.accelerate(terms),
            Strategy::Cells(inner) => {
                let verdict = self.run(*inner, terms);
                self.lemmas.clear();
                Ok(verdict?.filter(|verdict| matches!(verdict, Verdict::Safe(_))))
            }
        }
    }

    fn with_ic3<T>(&mut self, terms: &mut Terms, search: impl FnOnce(&Self, &mut Ic3) -> T) -> T {
        let mut ic3 = Ic3::new(terms, &self.reduced.program, self.budget);
        if let Some(make) = self.options.generalizer {
            ic3.generalize_with(make());
        }
        for (predicate, _) in self.reduced.survivors() {
            let parameters = self.reduced.program.parameters[predicate].iter();
            for &bound in parameters.filter_map(|parameter| self.ranges.get(parameter)).flatten() {
                ic3.assume_range(predicate, bound);
            }
        }
        let outcome = search(self, &mut ic3);
        (self.stats, self.lemmas) = (ic3.stats, ic3.lemmas());
        outcome
    }

    fn assume(
        &self,
        ic3: &mut Ic3,
        vocabularies: &[Vocabulary],
        budget: &Budget,
    ) -> Result<usize, Interrupted> {
        let cubes = abstract_interpretation::unreachable_cubes(
            ic3.terms,
            &self.reduced.program,
            vocabularies,
            budget,
        )?;
        let count = cubes.len();
        for (predicate, cube) in cubes {
            ic3.assume_unreachable(predicate, cube);
        }
        Ok(count)
    }

    /// The hints that are inductive hold forever; the others are pushed as far as they go.
    fn take_hints(&self, ic3: &mut Ic3) -> Result<(), Interrupted> {
        let hints = usable_hints(ic3.terms, self.reduced, self.options.hints);
        if hints.iter().all(Vec::is_empty) {
            return Ok(());
        }
        let vocabularies: Vec<_> = hints.iter().cloned().map(Vocabulary::from_candidates).collect();
        if self.assume(ic3, &vocabularies, &self.budget.share(HINT_TICKS)).is_err() {
            return self.budget.poll();
        }
        for (predicate, hints) in hints.iter().enumerate() {
            for &hint in hints {
                let cube = cube::excluded_by(ic3.terms, hint);
                ic3.suggest(predicate, cube)?;
            }
        }
        Ok(())
    }

    fn solve_from_abstract_invariants(
        &self,
        ic3: &mut Ic3,
        partitions: &[Partition],
    ) -> Result<Option<Verdict>, Interrupted> {
        ic3.tightens_bounds = true;
        let (mut conditions, mut found) = (0, 0);
        for &partition in partitions {
            let vocabularies = Vocabulary::from_program(
                ic3.terms,
                &self.reduced.program,
                partition,
                &self.cell_indices,
            );
            let finer = vocabularies.iter().map(Vocabulary::conditions).sum();
            if !matches!(partition, Partition::Whole | Partition::CellIndex)
                && finer == std::mem::replace(&mut conditions, finer)
            {
                continue;
            }
            found += self.assume(ic3, &vocabularies, self.budget)?;

            if found > 0
                && let Some(verdict) = ic3.solve_within(self.budget.tick_count())?
            {
                return Ok(Some(verdict));
            }
        }
        if partitions.contains(&Partition::Control) {
            found += self.assume_congruences(ic3)?;
        }
        // Without abstract invariants, one more IC3 is enough.
        (found > 0 || partitions == [Partition::Whole]).then(|| ic3.solve()).transpose()
    }

    /// Adds the invariants of [`Partition::Congruences`] if they exclude the goal. Otherwise their
    /// remainders would only slow IC3 down. Returns the number of added lemmas.
    fn assume_congruences(&self, ic3: &mut Ic3) -> Result<usize, Interrupted> {
        let (program, budget) = (&self.reduced.program, self.budget.share(CONGRUENCE_TICKS));
        let mut terms = ic3.terms.clone();
        let vocabularies = Vocabulary::from_program(
            &mut terms,
            program,
            Partition::Congruences,
            &self.cell_indices,
        );
        let Ok(cubes) =
            abstract_interpretation::unreachable_cubes(&mut terms, program, &vocabularies, &budget)
        else {
            return self.budget.poll().map(|()| 0);
        };
        let mut trial = Ic3::new(&mut terms, program, &budget);
        cubes
            .iter()
            .for_each(|(predicate, cube)| trial.assume_unreachable(*predicate, cube.clone()));
        if trial.excludes_goal() != Ok(true) {
            return self.budget.poll().map(|()| 0);
        }
        drop(trial);
        *ic3.terms = terms;
        let count = cubes.len();
        cubes.into_iter().for_each(|(predicate, cube)| ic3.assume_unreachable(predicate, cube));
        Ok(count)
    }

    fn accelerate(&self, terms: &mut Terms) -> Result<Option<Verdict>, Interrupted> {
        let share = self.budget.share(ACCELERATION_TICKS);
        let Some(accelerated) = Accelerated::new(terms, &self.reduced.program, &share) else {
            return Ok(None);
        };
        let facts = Bmc::new(terms, &accelerated.program, self.budget).search()?;
        Ok(facts.and_then(|facts| accelerated.expand(facts)).map(Verdict::Unsafe))
    }
}

/// By predicate of the reduced program: the hints that need no argument that it has lost.
fn usable_hints(terms: &Terms, reduced: &Reduced, hints: &[Hint]) -> Vec<Vec<Term>> {
    let mut usable = vec![Vec::new(); reduced.program.parameters.len()];
    let successors: FxHashMap<usize, usize> =
        reduced.survivors().map(|(own, user)| (user, own)).collect();
    for hint in hints {
        if let Some(&own) = successors.get(&hint.predicate)
            && terms.outside_linear_arithmetic([hint.formula]).is_none()
            && terms
                .variables([hint.formula])
                .iter()
                .all(|v| reduced.program.parameters[own].contains(v))
        {
            usable[own].push(hint.formula);
        }
    }
    usable
}

//! Converts a refuted cube into as strong a lemma as can be had.

use logic::{Number, Op, Term, Terms};
use smt::{Budget, Interrupted};

use super::refute::{Query, Refutation};
use super::{Ic3, Induction};
use crate::cube;

/// How many steps along a row of lemmas a lemma is widened, in turn. Going on to the widest cube that
/// is blocked is slower: such a lemma fits its level so closely that it is never pushed.
const WIDENINGS: [i64; 4] = [1, 3, 7, 15];

/// A cube that is blocked up to `level`, on its way to becoming a lemma.
struct Candidate<'c, 'a> {
    ic3: &'c mut Ic3<'a>,
    predicate: usize,
    cube: Vec<Term>,
    /// The level that it has to be blocked on.
    required: usize,
    level: usize,
}

impl Ic3<'_> {
    /// Adds a lemma that excludes `cube` on `required` at least, and returns its cube and level.
    pub(super) fn learn(
        &mut self,
        predicate: usize,
        cube: &[Term],
        required: usize,
        refutation: Refutation,
    ) -> Result<(Vec<Term>, usize), Interrupted> {
        let (core, level) = (refutation.core(cube), refutation.level);
        let mut generalizer = self.generalizer.take().expect("generalization does not nest");
        let mut candidate = Candidate { ic3: self, predicate, cube: core, required, level };
        candidate.prefer(refutation.interpolants)?;
        let checks = candidate.ic3.budget.checks();
        generalizer.generalize(&mut candidate)?;
        candidate.ic3.stats.generalization_checks += candidate.ic3.budget.checks() - checks;
        candidate.widen()?;
        let Candidate { cube, level, .. } = candidate;
        self.generalizer = Some(generalizer);
        let cube = cube::normalize_cube(self.terms, cube);

        self.frames.add(self.terms, predicate, cube.clone(), level);
        self.stats.lemmas += 1;
        Ok((cube, level))
    }
}

impl Candidate<'_, '_> {
    /// Lets consequences of the cube take the place of the literals that they are sums of.
    fn prefer(&mut self, interpolants: Vec<Term>) -> Result<(), Interrupted> {
        let terms = &*self.ic3.terms;
        let mut interpolants = cube::normalize_cube(terms, interpolants);
        interpolants.retain(|literal| !self.cube.contains(literal));
        if !interpolants.is_empty() {
            let is_bound = |literal: &Term| terms.op(terms.polarity(*literal).0) == Op::Le;
            let (bounds, others): (Vec<Term>, Vec<Term>) =
                self.cube.iter().copied().partition(is_bound);
            self.cube = [others, interpolants, bounds].concat();
            self.shrink_to(&self.cube.clone())?;
        }
        Ok(())
    }

    /// Over a counter, each iteration of the search learns the last iteration's lemmas again with slightly
    /// looser bounds. If the cube goes on such a row, this tries to skip ahead along it.
    fn widen(&mut self) -> Result<(), Interrupted> {
        let terms = &*self.ic3.terms;
        let own = cube::normalize_cube(terms, self.cube.clone());
        let Some(earlier) = self.ic3.frames.find_tighter_lemma(terms, self.predicate, &own) else {
            return Ok(());
        };
        let limit = |literal| {
            cube::split_literal(terms, literal).1.map_or(Number::ZERO, |limit| limit.0.clone())
        };
        let steps: Vec<Number> = own
            .iter()
            .zip(&earlier.cube)
            .map(|(&new, &old)| (&limit(new) - &limit(old)).abs())
            .collect();
        for count in WIDENINGS.into_iter().take(if steps.iter().all(Number::is_zero) {
            0
        } else {
            usize::MAX
        }) {
            let loosen = |(&literal, step)| {
                cube::loosened(self.ic3.terms, literal, &(step * &Number::from(count)))
            };
            let cube: &Vec<Term> = &own.iter().zip(&steps).map(loosen).collect();
            let query =
                Query { cube, level: self.level, is_inductive: true, wants_interpolants: false };
            let Ok(refutation) = self.ic3.refute(self.predicate, query)? else { break };
            (self.cube, self.level) = (refutation.core(cube), refutation.level);
        }
        Ok(())
    }
}

impl Induction for Candidate<'_, '_> {
    fn terms(&self) -> &Terms {
        self.ic3.terms
    }

    fn predicate(&self) -> usize {
        self.predicate
    }

    fn parameters(&self) -> &[Term] {
        &self.ic3.program.parameters[self.predicate]
    }

    fn cube(&self) -> &[Term] {
        &self.cube
    }

    fn shrink_to(&mut self, subset: &[Term]) -> Result<bool, Interrupted> {
        assert!(subset.iter().all(|literal| self.cube.contains(literal)), "a subset of the cube");
        let query = Query {
            cube: subset,
            level: self.required,
            is_inductive: true,
            wants_interpolants: false,
        };
        let Ok(refutation) = self.ic3.refute(self.predicate, query)? else { return Ok(false) };
        let core = refutation.core(subset);
        self.cube.retain(|literal| core.contains(literal));
        self.level = refutation.level;
        Ok(true)
    }

    fn budget(&self) -> &Budget {
        &self.ic3.budget
    }
}

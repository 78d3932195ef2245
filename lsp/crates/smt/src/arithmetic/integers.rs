//! Makes integer variables integral: by nudging values, else by choosing a sum to branch on.
//!
//! Branching on single variables never ends on `2x = 2y + 1`. So the tight constraints are
//! brought to triangular form by unimodular steps, and the branch is on a coordinate of that
//! basis (Dillig, Dillig and Aiken, CAV 2009). If the equalities fail the GCD test both
//! branches close at once; otherwise one of them is a cut.

use std::cmp::Reverse;

use logic::{Linear, Number};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Arithmetic, Bound, BoundRef, Delta, LOWER, UPPER, Var};

/// Cuts with larger coefficients than this cost more in arithmetic than they save.
const MAX_CUT_COEFFICIENT: f64 = 1e6;

impl Arithmetic {
    pub(crate) fn has_fractions(&self) -> bool {
        self.states.iter().any(|s| s.is_integer && !s.is_slack && !s.value.is_integer())
    }

    fn is_fractional(&self, var: Var) -> bool {
        self.is_integer(var) && !self.states[var.index()].value.is_integer()
    }

    /// An integer variable with a fractional value, and that value, unless all variables in the
    /// `needed` bounds, which are true, are integral. `iteration` counts the branches of this check.
    pub(crate) fn branch(&mut self, needed: &[BoundRef], iteration: usize) -> Option<(Var, Delta)> {
        let mut fractional: Vec<Var> =
            needed.iter().flat_map(|&bound| self.leaves(bound)).collect();
        self.tableau.tick_count += 3 * fractional.len() as u64;
        fractional.retain(|&var| self.is_fractional(var));
        fractional.sort_unstable();
        fractional.dedup();
        for &var in &fractional {
            if self.is_fractional(var) {
                self.patch_variable(var);
            }
        }
        fractional.retain(|&var| self.is_fractional(var));
        let chosen = *fractional.get(iteration / 4 % fractional.len().max(1))?;
        let sum = match iteration % 4 {
            0 => None,
            2 if let Some(sum) = self.integer_part(chosen) => Some(sum),
            phase => self.fractional_sum(chosen, needed, phase == 3),
        };
        let mut sum = sum.unwrap_or_else(|| Linear::leaf(chosen));
        sum.make_primitive();
        let value = self.evaluate(&sum);
        // Euclid's algorithm takes a step for every few bits, and each step reads all of them.
        self.tableau.tick_count += 500 * (value.real.words() as u64 - 1).pow(2);
        Some((self.var_for(sum), value))
    }

    /// The sum of the integers in a row, if it is fractional. It is what the row's reals and
    /// constants determine, and so what to branch on.
    fn integer_part(&self, basic: Var) -> Option<Linear<Var>> {
        let row = self.tableau.row(basic)?;
        let mut sum = Linear::leaf(basic);
        for (var, factor) in row.monomials().iter().filter(|monomial| self.is_integer(monomial.0)) {
            sum.add_scaled(&-factor, &self.definitions[var.index()]);
        }
        if sum.is_constant() {
            return None;
        }
        sum.make_primitive();
        (has_small_coefficients(&sum) && !self.evaluate(&sum).is_integer()).then_some(sum)
    }

    /// Rounds `var` by moving one non-basic variable, if that breaks nothing.
    fn patch_variable(&mut self, var: Var) {
        let own = Linear::leaf(var);
        let value = &self.states[var.index()].value;
        let targets = [value.floor(), &value.floor() + &Number::ONE].map(Delta::from);
        let movers = self.tableau.row(var).unwrap_or(&own).monomials().iter();
        let harmless = movers
            .flat_map(|(mover, a)| targets.iter().map(move |to| (*mover, to.minus(value).over(a))))
            .find(|(mover, step)| {
                let mut rows = self.tableau.column(*mover).iter();
                self.tolerates(*mover, &Number::ONE, step)
                    && rows.all(|&b| self.tolerates(b, self.tableau.coefficient(b, *mover), step))
            });
        if let Some((mover, step)) = harmless {
            self.shift(mover, &step, false);
        }
    }

    fn tolerates(&self, var: Var, factor: &Number, step: &Delta) -> bool {
        let mut value = self.states[var.index()].value.clone();
        value.add_scaled(factor, step);
        let stays_whole = !self.is_integer(var) || value.is_integer() || self.is_fractional(var);
        stays_whole && self.violated_side(var, &value).is_none()
    }

    /// The integer sums connected with `start` that are fixed, and those that rest on one of
    /// the `needed` bounds. Resting on a branch does not count, or cuts would only repeat it.
    fn tight_sums(&self, start: Var, needed: &[BoundRef]) -> [Vec<Linear<Var>>; 2] {
        let is_fixed = |var: Var| self.limit(var, UPPER) == self.limit(var, LOWER);
        let fixed = self.trail.iter().map(|entry| entry.0).filter(|&b| is_fixed(self.bound(b).var));
        let mut containing: FxHashMap<Var, Vec<Var>> = FxHashMap::default();
        for bound in fixed.chain(needed.iter().copied()) {
            let Bound { var, limit, .. } = self.bound(bound);
            if self.is_integer(*var) && self.states[var.index()].value == *limit {
                self.leaves(bound).for_each(|leaf| containing.entry(leaf).or_default().push(*var));
            }
        }
        let (mut pending, mut taken) = (vec![start], FxHashSet::default());
        let mut found = [Vec::new(), Vec::new()];
        while let Some(leaf) = pending.pop() {
            for var in
                containing.remove(&leaf).into_iter().flatten().filter(|&var| taken.insert(var))
            {
                pending.extend(self.definitions[var.index()].leaves());
                found[usize::from(!is_fixed(var))].push(self.definitions[var.index()].clone());
            }
        }
        found
    }

    /// A sum with a fractional value that, best of all, the tight constraints determine.
    fn fractional_sum(
        &mut self,
        start: Var,
        needed: &[BoundRef],
        seek_cut: bool,
    ) -> Option<Linear<Var>> {
        let [mut equalities, mut inequalities] = self.tight_sums(start, needed);
        let size = equalities.len() + inequalities.len();
        self.tableau.tick_count += (4 * self.trail.len() + size * (40 + size)) as u64;
        let is_fractional = |sum: &Linear<Var>| !self.evaluate(sum).is_integer();
        let mut basis = Basis::default();
        equalities.sort_by_key(|sum| Reverse(sum.monomials().len()));
        while let Some(sum) = equalities.pop() {
            let determined = basis.determine(sum, [&mut equalities, &mut inequalities]);
            if is_fractional(&determined) {
                return Some(determined);
            }
        }
        // The equalities may let an inequality take only every n-th value.
        let coarse = inequalities.iter().filter(|sum| sum.content() > Number::ONE);
        let mut divided = coarse.map(|sum| {
            basis.expand_coordinates(&sum.clone().scaled(&(&Number::ONE / &sum.content())))
        });
        if let Some(tightened) = divided.find(is_fractional) {
            return Some(tightened);
        }
        while seek_cut && let Some(sum) = inequalities.pop() {
            let determined = basis.determine(sum, [&mut equalities, &mut inequalities]);
            if is_fractional(&determined) {
                return Some(determined).filter(has_small_coefficients);
            }
        }
        basis.0.into_values().filter(is_fractional).min_by_key(|sum| sum.monomials().len())
    }
}

fn has_small_coefficients(sum: &Linear<Var>) -> bool {
    sum.monomials().iter().all(|(_, factor)| factor.abs().to_f64() < MAX_CUT_COEFFICIENT)
}

/// Integer coordinates, each named after the variable that it started as. The variables are
/// all integral exactly if the coordinates are.
#[derive(Default)]
struct Basis(FxHashMap<Var, Linear<Var>>);

impl Basis {
    /// A sum of coordinates as a sum of variables.
    fn expand_coordinates(&self, sum: &Linear<Var>) -> Linear<Var> {
        let mut spelled = Linear::default();
        for (var, factor) in sum.monomials() {
            spelled.add_scaled(factor, self.0.get(var).unwrap_or(&Linear::leaf(*var)));
        }
        spelled
    }

    /// Changes the basis, by Euclid's algorithm, until `sum` is a multiple of one coordinate.
    /// Returns that coordinate, and rewrites `others` without it.
    fn determine(
        &mut self,
        mut sum: Linear<Var>,
        others: [&mut Vec<Linear<Var>>; 2],
    ) -> Linear<Var> {
        let mut others: Vec<&mut Linear<Var>> = others.into_iter().flatten().collect();
        while let Some((pivot, divisor)) = sum.monomials().iter().min_by_key(|m| m.1.abs()).cloned()
        {
            if sum.monomials().len() == 1 {
                others.iter_mut().for_each(|other| drop(other.remove(pivot)));
                return self.expand_coordinates(&Linear::leaf(pivot));
            }
            let mut quotients: Linear<Var> =
                sum.monomials().iter().map(|(var, a)| (*var, a.div_euclid(&divisor))).collect();
            self.0.insert(pivot, self.expand_coordinates(&quotients));
            quotients.remove(pivot);
            for other in others.iter_mut().map(|other| &mut **other).chain([&mut sum]) {
                if let Some(factor) = other.coefficient(pivot).map(|a| -a) {
                    other.add_scaled(&factor, &quotients);
                }
            }
        }
        Linear::default()
    }
}

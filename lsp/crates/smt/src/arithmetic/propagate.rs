//! Bound propagation: a row whose other variables are bounded also bounds the last one.

use logic::Number;

use super::simplex::side_in_row;
use super::{Arithmetic, BoundRef, Delta, LOWER, UPPER, Var, exceeds};
use crate::sat::Sat;

/// Longer rows seldom imply anything, and explain it poorly.
const MAX_ROW_LENGTH: usize = 8;

impl Arithmetic {
    /// Sets the literals that follow from one row and the bounds asserted since the last call.
    pub(crate) fn propagate(&mut self, sat: &mut Sat) {
        let mut rows = std::mem::take(&mut self.scratch);
        for &(bound, _) in &self.trail[self.propagated..] {
            let var = self.bound(bound).var;
            match self.tableau.row(var) {
                Some(_) => rows.push(var),
                None => rows.extend_from_slice(self.tableau.column(var)),
            }
        }
        self.propagated = self.trail.len();
        rows.sort_unstable();
        rows.dedup();
        self.tableau.tick_count += 3 * rows.len() as u64;
        for basic in rows.drain(..) {
            let row = self.tableau.row(basic).expect("a basic variable");
            if row.monomials().len() <= MAX_ROW_LENGTH {
                let own = [(basic, Number::MINUS_ONE)];
                for side in [UPPER, LOWER] {
                    self.propagate_row(
                        row.monomials().iter().chain(&own),
                        &row.constant,
                        side,
                        sat,
                    );
                }
            }
        }
        self.scratch = rows;
    }

    /// The monomials and the constant add up to zero; each monomial is bounded by the others pushed towards `side`.
    fn propagate_row<'a>(
        &self,
        monomials: impl Iterator<Item = &'a (Var, Number)> + Clone,
        constant: &Number,
        side: usize,
        sat: &mut Sat,
    ) {
        let support =
            |(var, a): &(Var, Number)| self.states[var.index()].bounds[side_in_row(a, side)];
        let mut unbounded = monomials.clone().filter(|monomial| support(monomial).is_none());
        let only = unbounded.next();
        if unbounded.next().is_some() {
            return;
        }
        let mut extreme = Delta::from(constant.clone());
        for monomial in monomials.clone() {
            if let Some(bound) = support(monomial) {
                extreme.add_scaled(&monomial.1, &self.bound(bound).limit);
            }
        }
        for target in monomials.clone().filter(|m| only.is_none_or(|only| only.0 == m.0)) {
            let (var, coefficient) = target;
            let mut limit = extreme.over(&-coefficient);
            if let Some(own) = support(target) {
                limit.add_scaled(&Number::ONE, &self.bound(own).limit);
            }
            if let Some(bound) =
                self.tightest_implied(*var, &limit, side_in_row(coefficient, side ^ 1))
                && sat.value(self.bound(bound).lit).is_none()
            {
                let others = monomials.clone().filter(|other| other.0 != *var).filter_map(support);
                sat.imply(self.bound(bound).lit, others.map(|other| self.bound(other).lit));
            }
        }
    }

    /// The tightest bound with a literal that `limit` implies, unless `limit` is not tighter than the current bound.
    fn tightest_implied(&self, var: Var, limit: &Delta, side: usize) -> Option<BoundRef> {
        if self.limit(var, side).is_some_and(|old| !exceeds(old, limit, side)) {
            return None;
        }
        let sorted_bounds = &self.sorted_bounds[var.index()];
        if side == UPPER {
            let bound_index =
                sorted_bounds.partition_point(|&b| self.bound(b.signed(false)).limit <= *limit);
            sorted_bounds.get(bound_index).copied()
        } else {
            let bound_index = sorted_bounds.partition_point(|&b| self.bound(b).limit < *limit);
            bound_index.checked_sub(1).map(|bound_index| sorted_bounds[bound_index].signed(false))
        }
    }
}

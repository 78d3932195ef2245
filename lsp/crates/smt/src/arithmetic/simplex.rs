//! Repairs values until all bounds hold (Dutertre and de Moura, CAV 2006).

use std::cmp::Reverse;

use logic::{Linear, Number};

use super::{Arithmetic, Bound, BoundRef, Delta, LOWER, UPPER, Var, exceeds};
use crate::{Budget, Interrupted, Lit};

/// After this many pivots in one repair, Bland's rule takes over and ensures termination.
const GREEDY_PIVOTS: u32 = 200;
/// How often the row of an unbounded slack is kept up to date before it is dropped.
const IDLE_UPDATES: u8 = 8;

/// A contradiction by Farkas' lemma. Each literal stands for its inequality written as
/// `sum <= 0`, with coprime integer coefficients.
#[derive(Clone, Default, Debug)]
pub struct Farkas {
    pub multiples: Vec<(Lit, Number)>,
    /// The multiples, with bounds that were asserted outright, add up to `margin <= 0`.
    /// It is zero only thanks to a strict inequality.
    pub margin: Number,
}

/// The side of its bounds that a variable moves to when a row with this coefficient moves to `side`.
#[inline]
pub(super) fn side_in_row(coefficient: &Number, side: usize) -> usize {
    side ^ usize::from(coefficient.is_negative())
}

impl Arithmetic {
    /// On `false`, `conflict` is set: with the tightest bounds, unless asked to `loosen` them.
    pub(crate) fn repair(&mut self, budget: &Budget, loosen: bool) -> Result<bool, Interrupted> {
        let mut pivots = 0;
        while let Some(&Reverse(basic)) = self.violated_candidates.peek() {
            let Some(side) = self.violated_side(basic, &self.states[basic.index()].value) else {
                self.violated_candidates.pop();
                self.states[basic.index()].is_queued = false;
                continue;
            };
            let excess =
                self.limit(basic, side).expect("violated").minus(&self.states[basic.index()].value);
            let Some(entering) = self.entering(basic, side ^ 1, pivots >= GREEDY_PIVOTS) else {
                let margin = if side == UPPER { Delta::default().minus(&excess) } else { excess };
                self.explain(basic, side, margin, loosen);
                return Ok(false);
            };
            self.shift(entering, &excess.over(self.tableau.coefficient(basic, entering)), true);
            // Left in the rows, a chain of asserted equalities would fill them quadratically.
            let state = &self.states[basic.index()];
            let replacement = if state.is_constant {
                state.value.real.clone().into()
            } else {
                Linear::leaf(basic)
            };
            self.tableau.pivot(basic, &replacement, entering);
            self.enqueue_candidate(entering);
            pivots += 1;
            budget.spend(self.take_tick_count())?;
        }
        Ok(true)
    }

    #[inline]
    pub(super) fn violated_side(&self, var: Var, value: &Delta) -> Option<usize> {
        [UPPER, LOWER]
            .into_iter()
            .find(|&s| self.limit(var, s).is_some_and(|l| exceeds(value, l, s)))
    }

    #[inline]
    pub(super) fn enqueue_candidate(&mut self, basic: Var) {
        if !std::mem::replace(&mut self.states[basic.index()].is_queued, true) {
            self.violated_candidates.push(Reverse(basic));
        }
    }

    /// A variable that has room to move `basic` towards `side`.
    fn entering(&self, basic: Var, side: usize, bland: bool) -> Option<Var> {
        let row = self.tableau.row(basic).expect("only basic variables leave their bounds");
        let mut movable = row.monomials().iter().filter(|(var, coefficient)| {
            self.limit(*var, side_in_row(coefficient, side))
                != Some(&self.states[var.index()].value)
        });
        // Short columns keep the tableau sparse, and a free variable never has to leave again.
        let cost = |(var, _): &&(Var, Number)| {
            (self.states[var.index()].bounds != [None, None], self.tableau.column(*var).len())
        };
        if bland { movable.next() } else { movable.min_by_key(cost) }.map(|monomial| monomial.0)
    }

    /// The contradiction between two bounds that exclude each other, if they are on one variable.
    pub(crate) fn crossing(&self, one: BoundRef, other: BoundRef) -> Option<Farkas> {
        let (one, other) = (self.bound(one), self.bound(other));
        (one.var == other.var).then(|| Farkas {
            multiples: vec![(one.lit, Number::ONE), (other.lit, Number::ONE)],
            margin: (&one.limit.real - &other.limit.real).abs(),
        })
    }

    fn explain(&mut self, basic: Var, side: usize, mut margin: Delta, loosen: bool) {
        let row = self.tableau.row(basic).expect("a basic variable").monomials();
        let stuck = row.iter().map(|(var, a)| (*var, side_in_row(a, side ^ 1), a.abs()));
        let mut multiples = std::mem::take(&mut self.conflict.multiples);
        multiples.clear();
        for (var, side, factor) in stuck.chain([(basic, side, Number::ONE)]) {
            let mut bound = self.states[var.index()].bounds[side].expect("at its bound");
            if loosen {
                bound = self.loosest_within(bound, &factor, &mut margin);
            }
            multiples.push((self.bound(bound).lit, factor));
        }
        self.conflict = Farkas { multiples, margin: margin.real };
    }

    /// Spends some of a conflict's margin on a looser bound, which makes the learned clause
    /// apply more widely.
    fn loosest_within(&self, bound: BoundRef, factor: &Number, margin: &mut Delta) -> BoundRef {
        let (Bound { var, limit, .. }, is_upper) = (self.bound(bound), bound.side() == UPPER);
        let rest = |other: BoundRef| {
            let (other, mut rest) = (&self.bound(other).limit, margin.clone());
            rest.add_scaled(
                factor,
                &if is_upper { limit.minus(other) } else { other.minus(limit) },
            );
            rest
        };
        let sorted_bounds = &self.sorted_bounds[var.index()];
        let bound_index = sorted_bounds
            .partition_point(|b| (rest(b.signed(is_upper)) > Delta::default()) == is_upper);
        let loosest = sorted_bounds[bound_index - usize::from(is_upper)].signed(is_upper);
        *margin = rest(loosest);
        loosest
    }

    /// Moves a non-basic variable, and the rows that contain it. Rows that constrain nothing
    /// are dropped on the way, at once if a pivot would have to rewrite them.
    pub(super) fn shift(&mut self, var: Var, step: &Delta, before_pivot: bool) {
        self.states[var.index()].value.add_scaled(&Number::ONE, step);
        self.tableau.tick_count +=
            ((16 * step.real.words() - 14) * self.tableau.column(var).len()) as u64;
        for position in (0..self.tableau.column(var).len()).rev() {
            let basic = self.tableau.column(var)[position];
            let state = &mut self.states[basic.index()];
            let is_free = state.bounds == [None, None];
            if is_free && state.is_slack {
                state.idle = state.idle.saturating_add(1);
                if before_pivot || state.idle > IDLE_UPDATES {
                    state.is_detached = true;
                    self.tableau.remove(basic);
                    continue;
                }
            }
            state.value.add_scaled(self.tableau.coefficient(basic, var), step);
            if !is_free && self.violated_side(basic, &self.states[basic.index()].value).is_some() {
                self.enqueue_candidate(basic);
            }
        }
    }
}

//! The arithmetic half: variables, the bounds that literals put on them, and their values.

mod delta;
mod integers;
mod propagate;
mod simplex;
mod tableau;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use logic::{Linear, Number};
use rustc_hash::FxHashMap;

use crate::Lit;
pub(crate) use delta::Delta;
pub use simplex::Farkas;
use tableau::Tableau;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct Var(u32);

impl Var {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An index into `Arithmetic::bounds`. An upper bound is even, and its negation follows it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct BoundRef(u32);

impl BoundRef {
    #[inline]
    fn side(self) -> usize {
        self.0 as usize & 1
    }

    /// Itself if `keep`, else its negation.
    #[inline]
    pub(crate) fn signed(self, keep: bool) -> BoundRef {
        BoundRef(self.0 ^ u32::from(!keep))
    }
}

const UPPER: usize = 0;
const LOWER: usize = 1;

struct Bound {
    var: Var,
    limit: Delta,
    lit: Lit,
}

/// What the simplex reads in its inner loops.
#[derive(Default)]
struct State {
    value: Delta,
    /// The tightest true bounds, by side.
    bounds: [Option<BoundRef>; 2],
    is_integer: bool,
    is_slack: bool,
    /// A slack without bounds may leave the tableau; its value is then out of date.
    is_detached: bool,
    /// Its bounds meet, and will never be retracted.
    is_constant: bool,
    is_queued: bool,
    /// Updates of its value since it was last bounded.
    idle: u8,
}

#[derive(Default)]
pub(crate) struct Arithmetic {
    states: Vec<State>,
    /// By variable: the sum that a slack stands for, or the variable itself.
    definitions: Vec<Linear<Var>>,
    slacks: FxHashMap<Linear<Var>, Var>,
    bounds: Vec<Bound>,
    /// By variable: its upper bounds, tightest first.
    sorted_bounds: Vec<Vec<BoundRef>>,
    tableau: Tableau,
    /// Each bound that took effect, and the one that it replaced.
    trail: Vec<(BoundRef, Option<BoundRef>)>,
    /// How much of `trail` bound propagation has seen.
    propagated: usize,
    /// Has every basic variable that is out of bounds.
    violated_candidates: BinaryHeap<Reverse<Var>>,
    scratch: Vec<Var>,
    /// The multiples of true bounds that add up to the last conflict.
    pub(crate) conflict: Farkas,
}

impl Arithmetic {
    pub(crate) fn new_var(&mut self, is_integer: bool) -> Var {
        let var = Var(self.states.len() as u32);
        self.states.push(State { is_integer, ..State::default() });
        self.definitions.push(Linear::leaf(var));
        self.sorted_bounds.push(Vec::new());
        self.tableau.grow();
        var
    }

    /// The variable for a primitive sum of original variables, without a constant.
    pub(crate) fn var_for(&mut self, sum: Linear<Var>) -> Var {
        if let [(only, _)] = sum.monomials() {
            return *only;
        }
        if let Some(&slack) = self.slacks.get(&sum) {
            return slack;
        }
        let slack = self.new_var(sum.leaves().all(|var| self.is_integer(var)));
        let state = &mut self.states[slack.index()];
        (state.is_slack, state.is_detached) = (true, true);
        self.definitions[slack.index()] = sum.clone();
        self.slacks.insert(sum, slack);
        slack
    }

    pub(crate) fn is_integer(&self, var: Var) -> bool {
        self.states[var.index()].is_integer
    }

    /// The original variables that a bound speaks of.
    pub(crate) fn leaves(&self, bound: BoundRef) -> impl Iterator<Item = Var> + '_ {
        self.definitions[self.bound(bound).var.index()].leaves()
    }

    #[inline]
    fn bound(&self, bound: BoundRef) -> &Bound {
        &self.bounds[bound.0 as usize]
    }

    /// The literal for `var <= limit`, or else its insertion index in `sorted_bounds`.
    pub(crate) fn find_bound(&self, var: Var, limit: &Delta) -> Result<Lit, usize> {
        let sorted_bounds = &self.sorted_bounds[var.index()];
        let bound_index =
            sorted_bounds.binary_search_by(|&bound| self.bound(bound).limit.cmp(limit))?;
        Ok(self.bound(sorted_bounds[bound_index]).lit)
    }

    /// Lets `lit` mean `var <= limit`. Returns the bound, and its tighter and looser neighbours.
    pub(crate) fn add_bound(
        &mut self,
        var: Var,
        limit: Delta,
        bound_index: usize,
        lit: Lit,
    ) -> (BoundRef, [Option<Lit>; 2]) {
        let mut beyond = limit.clone();
        *(if self.is_integer(var) { &mut beyond.real } else { &mut beyond.tiny }) += &Number::ONE;
        let bound = BoundRef(self.bounds.len() as u32);
        self.bounds.extend([Bound { var, limit, lit }, Bound { var, limit: beyond, lit: !lit }]);
        self.sorted_bounds[var.index()].insert(bound_index, bound);
        let literal_at = |bound_index: usize| {
            self.sorted_bounds[var.index()].get(bound_index).map(|&b| self.bound(b).lit)
        };
        (bound, [bound_index.checked_sub(1).and_then(literal_at), literal_at(bound_index + 1)])
    }

    #[inline]
    fn limit(&self, var: Var, side: usize) -> Option<&Delta> {
        self.states[var.index()].bounds[side].map(|bound| &self.bound(bound).limit)
    }

    fn evaluate(&self, sum: &Linear<Var>) -> Delta {
        let mut total = Delta::default();
        for (var, coefficient) in sum.monomials() {
            total.add_scaled(coefficient, &self.states[var.index()].value);
        }
        total
    }

    /// Whether the current values meet a bound, which makes it free to assert.
    pub(crate) fn meets(&self, bound: BoundRef) -> bool {
        let Bound { var, limit, .. } = self.bound(bound);
        match &self.states[var.index()] {
            State { is_detached: false, value, .. } => !exceeds(value, limit, bound.side()),
            _ => !exceeds(&self.evaluate(&self.definitions[var.index()]), limit, bound.side()),
        }
    }

    /// Puts a bound into effect. The clauses between adjacent bounds keep it from crossing another.
    pub(crate) fn assert(&mut self, bound: BoundRef, is_final: bool) {
        let (var, side) = (self.bound(bound).var, bound.side());
        if self.limit(var, side).is_some_and(|old| !exceeds(old, &self.bound(bound).limit, side)) {
            return;
        }
        let state = &mut self.states[var.index()];
        self.trail.push((bound, state.bounds[side].replace(bound)));
        state.idle = 0;
        if std::mem::take(&mut state.is_detached) {
            self.tableau.insert(var, &self.definitions[var.index()]);
            self.states[var.index()].value = self.evaluate(&self.definitions[var.index()]);
        }
        self.tableau.tick_count += 2;
        if is_final {
            self.states[var.index()].is_constant = self.limit(var, UPPER) == self.limit(var, LOWER);
        }
        let (value, limit) = (&self.states[var.index()].value, &self.bound(bound).limit);
        if exceeds(value, limit, side) {
            match self.tableau.row(var) {
                Some(_) => self.enqueue_candidate(var),
                None => self.shift(var, &limit.minus(value), false),
            }
        }
    }

    /// A mark for [`Arithmetic::retract`].
    pub(crate) fn asserted(&self) -> usize {
        self.trail.len()
    }

    pub(crate) fn retract(&mut self, kept: usize) {
        for (bound, replaced) in self.trail.drain(kept..).rev() {
            self.states[self.bounds[bound.0 as usize].var.index()].bounds[bound.side()] = replaced;
        }
        self.propagated = self.propagated.min(kept);
    }

    pub(crate) fn take_tick_count(&mut self) -> u64 {
        std::mem::take(&mut self.tableau.tick_count)
    }

    /// A value for δ under which all bounds hold: a power of a half, to keep models simple.
    pub(crate) fn small_enough(&self) -> Number {
        let mut delta = Number::ONE;
        for &(bound, _) in &self.trail {
            let Bound { var, limit, .. } = self.bound(bound);
            let value = &self.states[var.index()].value;
            if value.tiny != limit.tiny {
                let room =
                    if bound.side() == UPPER { limit.minus(value) } else { value.minus(limit) };
                while (&room.real + &(&room.tiny * &delta)).is_negative() {
                    delta = &delta / &Number::from(2);
                }
            }
        }
        delta
    }

    /// An integer that the query does not depend on may be fractional, and is rounded.
    pub(crate) fn value(&self, var: Var, delta: &Number) -> Number {
        let State { value, is_integer, .. } = &self.states[var.index()];
        if *is_integer { value.floor() } else { &value.real + &(&value.tiny * delta) }
    }
}

/// Whether `value` is on the wrong side of `limit`.
#[inline]
fn exceeds(value: &Delta, limit: &Delta, side: usize) -> bool {
    if side == UPPER { value > limit } else { value < limit }
}

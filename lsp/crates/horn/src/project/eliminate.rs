//! Eliminates variables from a conjunction of linear constraints, guided by the model.

use logic::{Linear, Number, Relation, Sort, Term, TermSet};
use rustc_hash::FxHashMap;

use super::{Constraint, Kind, Projection};

/// Up to this many pairs of bounds are all combined, which loses no solutions.
const MAX_PAIRS: usize = 9;

impl Projection<'_> {
    /// Adds a constraint, tightened if it is on integers.
    pub(super) fn require(&mut self, mut sum: Linear, mut kind: Kind) {
        if sum.is_constant() {
            return;
        }
        if let Kind::Compared(relation) = &mut kind {
            let content = sum.content();
            if !content.is_one() {
                sum = sum.scaled(&(&Number::ONE / &content));
            }
            if sum.has_integer_leaves(self.terms) {
                if *relation == Relation::Lt {
                    (sum.constant, *relation) =
                        (&sum.constant.floor() + &Number::ONE, Relation::Le);
                }
                sum.constant = sum.constant.ceil();
            }
        }
        self.constraints.push(Constraint { sum, kind });
    }

    pub(super) fn eliminate(&mut self) {
        // The model satisfies the constraints of a variable that is related to no other.
        let relations = self.constraints.iter().filter(|c| c.sum.monomials().len() > 1);
        let related: TermSet = relations.flat_map(|c| c.sum.leaves()).collect();
        let mut constraints = std::mem::take(&mut self.constraints);
        constraints
            .retain(|c| c.sum.leaves().any(|leaf| related.contains(&leaf) || self.stays(leaf)));
        self.constraints = constraints;

        let mut eliminated: Vec<Term> =
            self.constraints.iter().flat_map(|c| c.sum.leaves()).collect();
        eliminated.sort_unstable();
        eliminated.dedup();
        eliminated.retain(|&leaf| !self.stays(leaf));
        // Reals first, so that integers meet them only if they stay; then cheap, exact steps.
        for sort in [Sort::Real, Sort::Int] {
            let mut hard: Vec<Term> =
                eliminated.iter().copied().filter(|&v| self.terms.sort(v) == sort).collect();
            hard.retain(|&variable| !self.substitute_definition(variable));
            if !hard.is_empty() {
                self.drop_weaker_bounds();
            }
            for variable in hard.into_iter().rev() {
                if !self.substitute_definition(variable) {
                    self.eliminate_one(variable);
                }
            }
        }
    }

    /// Of inequalities that differ in their constants alone, keeps the tightest. Two opposite
    /// ones that meet become an equality.
    fn drop_weaker_bounds(&mut self) {
        let mut positions: FxHashMap<Linear, usize> = FxHashMap::default();
        for constraint in std::mem::take(&mut self.constraints) {
            if constraint.kind == Kind::Compared(Relation::Le) {
                let mut key = constraint.sum.clone();
                key.constant = Number::ZERO;
                if let Some(&position) = positions.get(&key) {
                    let known = &mut self.constraints[position].sum.constant;
                    *known = constraint.sum.constant.max(known.clone());
                    continue;
                }
                if let Some(&position) = positions.get(&key.clone().scaled(&Number::MINUS_ONE))
                    && (&self.constraints[position].sum.constant + &constraint.sum.constant)
                        .is_zero()
                {
                    self.constraints[position].kind = Kind::Compared(Relation::Eq);
                    continue;
                }
                positions.insert(key, self.constraints.len());
            }
            self.constraints.push(constraint);
        }
    }

    fn take_with(&mut self, variable: Term) -> Vec<Constraint> {
        self.constraints.extract_if(.., |c| c.sum.coefficient(variable).is_some()).collect()
    }

    /// Uses an equality that can be solved for `variable` without a side condition.
    fn substitute_definition(&mut self, variable: Term) -> bool {
        let is_real = self.terms.sort(variable) == Sort::Real;
        let defines = |c: &Constraint| {
            c.kind == Kind::Compared(Relation::Eq)
                && c.sum.coefficient(variable).is_some_and(|a| {
                    is_real || a.abs().is_one() && c.sum.has_integer_leaves(self.terms)
                })
        };
        let Some(position) = self.constraints.iter().position(defines) else { return false };
        let definition = self.constraints.swap_remove(position).sum;
        let others = self.take_with(variable);
        self.substitute(variable, definition, others);
        true
    }

    /// Eliminates `variable` from `others` by the equation `zero = 0`.
    fn substitute(&mut self, variable: Term, mut zero: Linear, others: Vec<Constraint>) {
        let factor = zero.remove(variable).expect("the equation has the variable");
        if self.terms.sort(variable) == Sort::Int && !factor.abs().is_one() {
            self.require(zero.clone(), Kind::DivisibleBy(factor.abs()));
        }
        let value = zero.scaled(&(&Number::MINUS_ONE / &factor));
        for Constraint { mut sum, kind } in others {
            sum.replace(variable, &value);
            match kind {
                Kind::DivisibleBy(modulus) => {
                    self.require(
                        sum.scaled(&factor.abs()),
                        Kind::DivisibleBy(&modulus * &factor.abs()),
                    );
                }
                compared => self.require(sum, compared),
            }
        }
    }

    /// Restates a constraint on integers alone, by comparing them with the floor of its reals.
    fn round_reals(&mut self, Constraint { mut sum, kind }: Constraint) {
        let is_real = |monomial: &&(Term, Number)| self.terms.sort(monomial.0) == Sort::Real;
        let mut reals: Linear = sum.monomials().iter().filter(is_real).cloned().collect();
        if reals.is_constant() {
            return self.require(sum, kind);
        }
        reals.constant = sum.constant.clone();
        sum.add_scaled(&Number::MINUS_ONE, &reals);
        // `n + r < 0` is `n + floor(r) < 0`, and `n + r <= 0` is `n - floor(-r) <= 0`.
        let sign =
            if kind == Kind::Compared(Relation::Lt) { Number::ONE } else { Number::MINUS_ONE };
        let mut rounded = reals.scaled(&sign);
        let floor = rounded.to_term(self.terms, Sort::Real);
        let floor = Linear::leaf(self.terms.floor(floor));
        if kind == Kind::Compared(Relation::Eq) {
            rounded.add_scaled(&Number::MINUS_ONE, &floor);
            self.require(rounded, compared(false));
        }
        sum.add_scaled(&sign, &floor);
        self.require(sum, kind);
    }

    fn eliminate_one(&mut self, variable: Term) {
        let is_integer = self.terms.sort(variable) == Sort::Int;
        if is_integer {
            self.take_with(variable)
                .into_iter()
                .for_each(|constraint| self.round_reals(constraint));
        }
        let mut involved = self.take_with(variable);
        if let Some(position) = involved.iter().position(|c| c.kind == Kind::Compared(Relation::Eq))
        {
            let equation = involved.swap_remove(position).sum;
            return self.substitute(variable, equation, involved);
        }
        let (mut lower, mut upper, mut period) = (Vec::new(), Vec::new(), Number::ONE);
        for constraint in &involved {
            match &constraint.kind {
                Kind::DivisibleBy(modulus) => period = &(&period * modulus) / &period.gcd(modulus),
                _ if factor(constraint, variable).is_negative() => lower.push(constraint),
                _ => upper.push(constraint),
            }
        }
        if period.is_one() && self.combine_all(variable, &lower, &upper) {
            return;
        }
        let has_unit_factors =
            |side: &[&Constraint]| side.iter().all(|c| factor(c, variable).abs().is_one());
        let rank = |side: &[&Constraint]| (is_integer && !has_unit_factors(side), side.len());
        let (near, far) = if rank(&upper) < rank(&lower) { (upper, lower) } else { (lower, upper) };
        let nearest = near.iter().copied().max_by_key(|c| {
            (&self.model.sum(self.terms, &c.sum) / &factor(c, variable).abs(), is_strict(c))
        });
        match nearest {
            Some(nearest) if !is_integer => {
                for other in near.iter().filter(|&&other| !std::ptr::eq(other, nearest)) {
                    let is_tighter = is_strict(other) && !is_strict(nearest);
                    self.require(cancel(variable, other, nearest), compared(is_tighter));
                }
                for other in far {
                    let either = is_strict(other) || is_strict(nearest);
                    self.require(cancel(variable, other, nearest), compared(either));
                }
            }
            // Cooper: move the variable to its nearest bound, in steps that keep all remainders.
            _ => {
                let mut zero = nearest.map_or_else(|| Linear::leaf(variable), |c| c.sum.clone());
                let step = &zero.coefficient(variable).expect("a bound on it").abs() * &period;
                zero.constant += &(-&self.model.sum(self.terms, &zero)).rem_euclid(&step);
                if nearest.is_none() {
                    involved.retain(|c| matches!(c.kind, Kind::DivisibleBy(_)));
                }
                self.substitute(variable, zero, involved);
            }
        }
    }

    /// Fourier-Motzkin, with Pugh's dark shadow on integers. Declines if that is too many
    /// constraints, or if the model is outside the shadow.
    fn combine_all(
        &mut self,
        variable: Term,
        lower: &[&Constraint],
        upper: &[&Constraint],
    ) -> bool {
        if lower.len() * upper.len() > MAX_PAIRS.max(lower.len() + upper.len()) {
            return false;
        }
        let mut combined = Vec::new();
        for (low, high) in lower.iter().flat_map(|low| upper.iter().map(move |high| (low, high))) {
            let mut sum = cancel(variable, low, high);
            if self.terms.sort(variable) == Sort::Int {
                let slack = |c: &Constraint| &factor(c, variable).abs() - &Number::ONE;
                sum.constant.add_product(&slack(low), &slack(high));
                if self.model.sum(self.terms, &sum).is_positive() {
                    return false;
                }
            }
            combined.push((sum, compared(is_strict(low) || is_strict(high))));
        }
        combined.into_iter().for_each(|(sum, kind)| self.require(sum, kind));
        true
    }
}

fn factor(constraint: &Constraint, variable: Term) -> &Number {
    constraint.sum.coefficient(variable).expect("a constraint on the variable")
}

fn is_strict(constraint: &Constraint) -> bool {
    constraint.kind == Kind::Compared(Relation::Lt)
}

fn compared(strictly: bool) -> Kind {
    Kind::Compared(if strictly { Relation::Lt } else { Relation::Le })
}

/// A positive multiple of `base`, plus the multiple of `other` that removes `variable`.
fn cancel(variable: Term, base: &Constraint, other: &Constraint) -> Linear {
    let (own, others) = (factor(base, variable), factor(other, variable));
    let mut sum = base.sum.clone().scaled(&others.abs());
    sum.add_scaled(&if others.is_negative() { own.clone() } else { -own }, &other.sum);
    sum
}

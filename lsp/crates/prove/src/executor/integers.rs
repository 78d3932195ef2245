//! SymbolicExecutor integers as mathematical ones, in linear arithmetic.

use std::rc::Rc;

use commute::IntSort;
use logic::{Linear, Number, Op, Relation, Sort, Term};

use super::SymbolicExecutor;
use super::value::Value;
use crate::types::{get_range, power_of_two};

/// The maximum number of cases to split into, on how often a value wraps or on a small factor.
const MAX_CASE_COUNT: i64 = 8;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Int {
    pub term: Term,
    pub sort: IntSort,
    /// Bounds on the paths where the value has a meaning. They decide most overflow checks.
    pub min: Number,
    pub max: Number,
    /// Lowest first, if the value comes from bitwise operations.
    pub bits: Option<Rc<[Term]>>,
}

impl From<Int> for Value {
    fn from(int: Int) -> Value {
        Value::Int(Rc::new(int))
    }
}

impl Int {
    fn with(&self, term: Term, min: Number, max: Number) -> Int {
        Int { term, sort: self.sort, min, max, bits: None }
    }

    fn magnitude(&self) -> Number {
        self.min.abs().max(self.max.abs())
    }

    /// The same value, known to lie between these bounds.
    pub(super) fn within(&self, min: &Number, max: &Number) -> Int {
        let clamp = |bound: &Number| bound.clamp(min, max).clone();
        Int { min: clamp(&self.min), max: clamp(&self.max), ..self.clone() }
    }
}

impl SymbolicExecutor<'_> {
    pub(crate) fn create_constant(&mut self, value: Number, sort: IntSort) -> Int {
        Int {
            term: self.terms.int(value.clone()),
            sort,
            min: value.clone(),
            max: value,
            bits: None,
        }
    }

    pub(crate) fn is_within(&mut self, term: Term, min: &Number, max: &Number) -> Term {
        let (min, max) = (self.terms.int(min.clone()), self.terms.int(max.clone()));
        let bounds = [self.less_or_equal(min, term), self.less_or_equal(term, max)];
        self.terms.and(bounds)
    }

    pub(crate) fn less_or_equal(&mut self, left: Term, right: Term) -> Term {
        Linear::difference(&self.terms, left, right).compare(Relation::Le, &mut self.terms)
    }

    pub(crate) fn equal_numbers(&mut self, left: Term, right: Term) -> Term {
        Linear::difference(&self.terms, left, right).compare(Relation::Eq, &mut self.terms)
    }

    /// `left + factor * right`, in a normal form so that equal sums are one term.
    pub(crate) fn add_scaled(
        &mut self,
        left: Term,
        factor: impl Into<Number>,
        right: Term,
    ) -> Term {
        let sum =
            Linear::combination(&self.terms, vec![(left, Number::ONE), (right, factor.into())]);
        sum.to_term(&mut self.terms, Sort::Int)
    }

    pub(super) fn merge_ints(&mut self, condition: Term, a: &Int, b: &Int) -> Int {
        let term = self.terms.ite(condition, a.term, b.term);
        let mut merged = a.with(term, (&a.min).min(&b.min).clone(), (&a.max).max(&b.max).clone());
        if let Some((a, b)) = self.get_both_bits(a, b) {
            merged.bits = Some(
                a.iter().zip(b.iter()).map(|(a, b)| self.terms.ite(condition, *a, *b)).collect(),
            );
        }
        merged
    }

    pub(super) fn equal_ints(&mut self, a: &Int, b: &Int) -> Term {
        if a.max < b.min || b.max < a.min {
            return Term::FALSE;
        }
        let list_cases = |int: &Int| match self.terms.as_number(int.term).and_then(Number::to_i64) {
            Some(value) => Some([(Term::TRUE, value.into())].into()),
            None => self.discriminants.get(&int.term).cloned(),
        };
        if let (Some(left), Some(right)) = (list_cases(a), list_cases(b)) {
            let pairs = left.iter().flat_map(|own| right.iter().map(move |other| (own, other)));
            let pairs = pairs.filter(|(own, other)| own.1 == other.1);
            let cases = Vec::from_iter(pairs.map(|(own, other)| self.terms.and([own.0, other.0])));
            return self.terms.or(cases);
        }
        let Some((a, b)) = self.get_both_bits(a, b) else {
            return self.equal_numbers(a.term, b.term);
        };
        let bits: Vec<Term> = a.iter().zip(b.iter()).map(|(a, b)| self.terms.eq(*a, *b)).collect();
        self.terms.and(bits)
    }

    pub(super) fn less_int(&mut self, a: &Int, b: &Int) -> Term {
        if a.max < b.min || b.max <= a.min {
            return (a.max < b.min).into();
        }
        let opposite = self.less_or_equal(b.term, a.term);
        self.terms.not(opposite)
    }

    pub(super) fn add(&mut self, a: &Int, b: &Int) -> Int {
        a.with(self.add_scaled(a.term, 1, b.term), &a.min + &b.min, &a.max + &b.max)
    }

    pub(super) fn subtract(&mut self, a: &Int, b: &Int) -> Int {
        a.with(self.add_scaled(a.term, -1, b.term), &a.min - &b.max, &a.max - &b.min)
    }

    pub(super) fn multiply(&mut self, a: &Int, b: &Int) -> Int {
        let mut corners = [&a.min * &b.min, &a.min * &b.max, &a.max * &b.min, &a.max * &b.max];
        corners.sort();
        let [min, _, _, max] = corners;
        let is_narrow =
            |int: &&Int| (&int.max - &int.min).to_i64().is_some_and(|span| span <= MAX_CASE_COUNT);
        let is_linear = self.terms.as_number(a.term).or(self.terms.as_number(b.term)).is_some();
        if let Some((narrow, other)) =
            [(a, b), (b, a)].into_iter().find(|(int, _)| !is_linear && is_narrow(int))
        {
            let (mut factor, mut product) =
                (narrow.min.clone(), self.terms.scale(&narrow.min, other.term));
            while factor < narrow.max {
                factor += &Number::ONE;
                let (constant, scaled) =
                    (self.terms.int(factor.clone()), self.terms.scale(&factor, other.term));
                let is_reached = self.less_or_equal(constant, narrow.term);
                product = self.terms.ite(is_reached, scaled, product);
            }
            return a.with(product, min, max);
        }
        let mut product = self.terms.mul(a.term.min(b.term), a.term.max(b.term));
        if !is_linear {
            product = self.name_nonlinear(product, "product");
            self.assume_bounds([a, b], product, &min, &max);
            for (factor, other) in [(a.term, b.term), (b.term, a.term)] {
                for value in [0, 1] {
                    let (constant, scaled) =
                        (self.terms.int(value), self.terms.scale(&value.into(), other));
                    let (premise, conclusion) =
                        (self.equal_numbers(factor, constant), self.equal_numbers(product, scaled));
                    self.assume_if(premise, conclusion);
                }
            }
        }
        a.with(product, min, max)
    }

    /// Returns the Euclidean quotient and remainder. Callers have ruled out a zero divisor.
    pub(super) fn divide(&mut self, a: &Int, b: &Int) -> [Int; 2] {
        let below_divisor = (&b.magnitude() - &Number::ONE).max(Number::ZERO);
        if let Some(divisor) =
            self.terms.as_number(b.term).filter(|divisor| !divisor.is_zero()).cloned()
        {
            let ends = [a.min.div_euclid(&divisor), a.max.div_euclid(&divisor)];
            let (min, max) =
                (ends[0].clone().min(ends[1].clone()), ends[0].clone().max(ends[1].clone()));
            let quotient = if min == max {
                self.terms.int(min.clone())
            } else {
                self.terms.div(a.term, b.term)
            };
            let remainder = self.add_scaled(a.term, -&divisor, quotient);
            return [a.with(quotient, min, max), a.with(remainder, Number::ZERO, below_divisor)];
        }
        let (zero, one) = (self.terms.int(0), self.terms.int(1));
        let is_zero = self.equal_numbers(b.term, zero);
        let divisor = self.terms.ite(is_zero, one, b.term);
        let (quotient, remainder) =
            (self.terms.div(a.term, divisor), self.terms.modulo(a.term, divisor));
        let (quotient, remainder) = (
            self.name_nonlinear(quotient, "quotient"),
            self.name_nonlinear(remainder, "remainder"),
        );
        // What a ring buffer needs: the remainder's range, and its value for small quotients.
        let (is_positive, largest) =
            (self.less_or_equal(one, divisor), self.add_scaled(divisor, -1, one));
        let is_remainder = |this: &mut Self, term| {
            [this.less_or_equal(zero, term), this.less_or_equal(term, largest)]
        };
        let [is_natural, is_small] = is_remainder(self, remainder);
        self.trace.facts.push(is_natural);
        self.assume_if(is_positive, is_small);
        for (count, times) in [(zero, 0), (one, -1)] {
            let rest = self.add_scaled(a.term, times, divisor);
            let (premise, conclusion) = (
                is_remainder(self, rest),
                [self.equal_numbers(remainder, rest), self.equal_numbers(quotient, count)],
            );
            let (premise, conclusion) = (self.terms.and(premise), self.terms.and(conclusion));
            self.assume_if(premise, conclusion);
        }
        let is_natural = !a.min.is_negative() && !b.min.is_negative();
        let min = if is_natural { Number::ZERO } else { -&a.magnitude() };
        self.assume_bounds([a, b], quotient, &min, &a.magnitude());
        [a.with(quotient, min, a.magnitude()), a.with(remainder, Number::ZERO, below_divisor)]
    }

    /// Returns the quotient and the remainder of `/` and `%`, which round towards zero.
    pub(super) fn divide_truncating(&mut self, a: &Int, b: &Int) -> [Int; 2] {
        let zero = self.create_constant(Number::ZERO, a.sort);
        let (is_negative, results) = (self.less_int(a, &zero), self.divide(a, b));
        if is_negative == Term::FALSE {
            return results;
        }
        let negated = self.subtract(&zero, a);
        let negated_results = self.divide(&negated, b);
        [0, 1].map(|index| {
            let result = self.subtract(&zero, &negated_results[index]);
            self.merge_ints(is_negative, &result, &results[index])
        })
    }

    /// Assumes that `result` is within these bounds wherever the operands are within theirs.
    fn assume_bounds(&mut self, operands: [&Int; 2], result: Term, min: &Number, max: &Number) {
        let premises = operands.map(|int| self.is_within(int.term, &int.min, &int.max));
        let (premise, conclusion) = (self.terms.and(premises), self.is_within(result, min, max));
        self.assume_if(premise, conclusion);
    }

    /// Returns a variable for a term outside linear arithmetic. The clauses know only that equal operands
    /// give equal results, which loses proofs and never makes a false one.
    fn name_nonlinear(&mut self, term: Term, name: &str) -> Term {
        let (op, operands) = (self.terms.op(term), self.terms.args(term).to_vec());
        if self.terms.outside_linear_arithmetic([term]).is_none() {
            return term;
        } else if let Some(&(known, _)) =
            self.trace.definitions.iter().find(|known| known.1 == term)
        {
            return known;
        }
        let variable = self.create_variable(name, Sort::Int);
        for (other, definition) in self.trace.definitions.clone() {
            let (&[c, d], true) = (self.terms.args(definition), self.terms.op(definition) == op)
            else {
                continue;
            };
            for (c, d) in [(c, d), (d, c)].into_iter().take(if op == Op::Mul { 2 } else { 1 }) {
                let same = [self.equal_numbers(operands[0], c), self.equal_numbers(operands[1], d)];
                let (premise, conclusion) =
                    (self.terms.and(same), self.equal_numbers(variable, other));
                self.assume_if(premise, conclusion);
            }
        }
        self.trace.definitions.push((variable, term));
        variable
    }

    /// Returns the value of type `sort` that is congruent to `exact`.
    pub(super) fn wrap(&mut self, exact: &Int, sort: IntSort) -> Int {
        let ((min, max), modulus) = (get_range(sort), power_of_two(sort.bits));
        let wraps = |bound: &Number| (bound - &min).div_euclid(&modulus);
        let (min_wrap_count, count) = (wraps(&exact.min), &wraps(&exact.max) - &wraps(&exact.min));
        let subtract_wraps = |this: &mut Self, wraps: &Number| {
            let excess = this.terms.int(wraps * &modulus);
            this.add_scaled(exact.term, -1, excess)
        };
        let bits = exact.bits.as_ref().map(|bits| {
            let fill = if exact.sort.signed { bits[bits.len() - 1] } else { Term::FALSE };
            (0..usize::from(sort.bits))
                .map(|index| bits.get(index).copied().unwrap_or(fill))
                .collect()
        });
        let term = match count.to_i64() {
            Some(0) => {
                let shifted = |bound: &Number| bound - &(&min_wrap_count * &modulus);
                let (min, max) = (shifted(&exact.min), shifted(&exact.max));
                return Int { term: subtract_wraps(self, &min_wrap_count), sort, min, max, bits };
            }
            Some(count @ ..=MAX_CASE_COUNT) => {
                (1..=count).fold(subtract_wraps(self, &min_wrap_count), |lower, step| {
                    let (higher, min) = (
                        subtract_wraps(self, &(&min_wrap_count + &step.into())),
                        self.terms.int(min.clone()),
                    );
                    let is_reached = self.less_or_equal(min, higher);
                    self.terms.ite(is_reached, higher, lower)
                })
            }
            _ => {
                let (offset, divisor) =
                    (self.terms.int(min.clone()), self.terms.int(modulus.clone()));
                let raised = self.add_scaled(exact.term, -1, offset);
                let wraps = self.terms.div(raised, divisor);
                self.add_scaled(exact.term, -&modulus, wraps)
            }
        };
        match self.terms.as_number(term).cloned() {
            Some(value) => self.create_constant(value, sort),
            None => Int { term, sort, min, max, bits },
        }
    }
}

//! Bitwise operations. An integer gets a Boolean per bit only once one of these needs it.

use std::rc::Rc;

use commute::IntSort;
use logic::{Linear, Number, Sort, Term};

use super::SymbolicExecutor;
use super::integers::Int;
use crate::mir::BinaryOperator;
use crate::types::{U32, get_range, power_of_two};

type Bits = Rc<[Term]>;

impl SymbolicExecutor<'_> {
    /// Returns the bits of both, if one of them has bits already.
    pub(super) fn get_both_bits(&mut self, a: &Int, b: &Int) -> Option<(Bits, Bits)> {
        let is_worthwhile = (a.bits.is_some() || b.bits.is_some()) && a.sort == b.sort;
        is_worthwhile.then(|| (self.get_bits(a), self.get_bits(b)))
    }

    fn get_bits(&mut self, int: &Int) -> Bits {
        let mut known =
            self.trace.expansions.iter().filter(|known| (known.0, known.1) == (int.term, int.sort));
        if let Some(bits) = int.bits.as_ref().or(known.next().map(|known| &known.2)) {
            return bits.clone();
        }
        let (one, two) = (self.terms.int(1), self.terms.int(2));
        let bits = (0..int.sort.bits).map(|index| {
            let weight = self.terms.int(power_of_two(index));
            let shifted = self.terms.div(int.term, weight);
            let bit = self.terms.modulo(shifted, two);
            let is_set = self.terms.eq(bit, one);
            if matches!(is_set, Term::TRUE | Term::FALSE) {
                return is_set;
            }
            let variable = self.create_variable("bit", Sort::Bool);
            self.trace.definitions.push((variable, is_set));
            variable
        });
        let bits: Bits = bits.collect();
        if self.terms.as_number(int.term).is_none() {
            let (sum, (min, max)) =
                (self.assemble_bits(bits.clone(), int.sort).term, get_range(int.sort));
            let (fits, adds_up) =
                (self.is_within(int.term, &min, &max), self.equal_numbers(int.term, sum));
            self.assume_if(fits, adds_up);
            // True anyway, but arithmetic would take exponential time to see it.
            for (other, _, other_value) in
                self.trace.expansions.clone().iter().filter(|known| known.1 == int.sort)
            {
                let agree: Vec<Term> = bits
                    .iter()
                    .zip(other_value.iter())
                    .map(|(a, b)| self.terms.eq(*a, *b))
                    .collect();
                let (same, agree) = (self.equal_numbers(int.term, *other), self.terms.and(agree));
                self.assume_if(same, agree);
            }
            self.trace.expansions.push((int.term, int.sort, bits.clone()));
        }
        bits
    }

    fn assemble_bits(&mut self, bits: Bits, sort: IntSort) -> Int {
        let weight = |index: u8| {
            if sort.signed && index + 1 == sort.bits {
                -&power_of_two(index)
            } else {
                power_of_two(index)
            }
        };
        let mut int = self.sum_weights(bits.iter().copied().zip((0..sort.bits).map(weight)), sort);
        int.bits = (int.min != int.max).then_some(bits);
        int
    }

    /// Returns the sum of the weights whose conditions hold.
    pub(super) fn sum_weights(
        &mut self,
        weights: impl Iterator<Item = (Term, Number)>,
        sort: IntSort,
    ) -> Int {
        let (zero, one) = (self.terms.int(0), self.terms.int(1));
        let (mut parts, mut min, mut max) = (Vec::new(), Number::ZERO, Number::ZERO);
        for (is_set, weight) in weights.filter(|(is_set, _)| *is_set != Term::FALSE) {
            if is_set == Term::TRUE || weight.is_negative() {
                min += &weight;
            }
            if is_set == Term::TRUE || weight.is_positive() {
                max += &weight;
            }
            parts.push((self.terms.ite(is_set, one, zero), weight));
        }
        let term = Linear::combination(&self.terms, parts).to_term(&mut self.terms, Sort::Int);
        Int { term, sort, min, max, bits: None }
    }

    pub(super) fn apply_logical(&mut self, operator: BinaryOperator, a: Term, b: Term) -> Term {
        match operator {
            BinaryOperator::And => self.terms.and([a, b]),
            BinaryOperator::Or => self.terms.or([a, b]),
            _ => {
                let same = self.terms.eq(a, b);
                self.terms.not(same)
            }
        }
    }

    pub(super) fn apply_bitwise(&mut self, operator: BinaryOperator, a: &Int, b: &Int) -> Int {
        let is_low_mask = |mask: &Number| {
            (1..a.sort.bits).any(|index| &power_of_two(index) - mask == Number::ONE)
        };
        if operator == BinaryOperator::And
            && a.bits.is_none()
            && b.min == b.max
            && is_low_mask(&b.max)
        {
            let modulus = self.create_constant(&b.max + &Number::ONE, a.sort);
            let [_, remainder] = self.divide(a, &modulus);
            return remainder;
        }
        let (left, right) = (self.get_bits(a), self.get_bits(b));
        let bits = left
            .iter()
            .zip(right.iter())
            .map(|(a, b)| self.apply_logical(operator, *a, *b))
            .collect();
        self.assemble_bits(bits, a.sort)
    }

    pub(super) fn complement(&mut self, int: &Int) -> Int {
        let bits = self.get_bits(int).iter().map(|&bit| self.terms.not(bit)).collect();
        self.assemble_bits(bits, int.sort)
    }

    pub(super) fn count_ones(&mut self, int: &Int) -> Int {
        let bits = self.get_bits(int);
        self.sum_weights(bits.iter().map(|&bit| (bit, Number::ONE)), U32)
    }

    /// A release build shifts by the low bits of the distance alone.
    pub(super) fn shift_bits(&mut self, int: &Int, distance: &Int, is_left: bool) -> Int {
        let width = usize::from(int.sort.bits);
        if int.bits.is_none() && distance.min == distance.max {
            let distance =
                distance.min.rem_euclid(&Number::from(width as u64)).to_i64().unwrap_or(0);
            let factor = self.create_constant(power_of_two(distance as u8), int.sort);
            let exact = if is_left {
                self.multiply(int, &factor)
            } else {
                self.divide(int, &factor)[0].clone()
            };
            return self.wrap(&exact, int.sort);
        }
        let (mut bits, distance) = (self.get_bits(int), self.get_bits(distance));
        let fill = if int.sort.signed && !is_left { bits[width - 1] } else { Term::FALSE };
        for (stage, &is_taken) in distance.iter().enumerate().take(width.ilog2() as usize) {
            let source = |index: usize| {
                if is_left { index.checked_sub(1 << stage) } else { Some(index + (1 << stage)) }
            };
            let moved =
                |index| source(index).and_then(|from| bits.get(from).copied()).unwrap_or(fill);
            bits = (0..width)
                .map(|index| self.terms.ite(is_taken, moved(index), bits[index]))
                .collect();
        }
        self.assemble_bits(bits, int.sort)
    }
}

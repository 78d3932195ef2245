//! Encodes bit-vectors as integers or as bits.
//!
//! An integer encoding is a term that is congruent to the bit-vector modulo `2^width`, with an
//! interval that contains it. Sums and constant multiples therefore need no reduction. A comparison
//! reduces its operands, by a case split if the interval spans few periods and by `div` otherwise.
//! An operator that is not linear converts its operands to bits.

use std::rc::Rc;

use logic::BitVectorOp::{self, *};
use logic::{Number, Op, Sort, Term, TermMap, Terms, deep};

use super::bit_blasting;

/// A quotient with more possible values than this is a `div` rather than a case split.
const MAX_QUOTIENT_CASE_COUNT: i64 = 8;
/// Formulas that extract single bits more often than this are bit-blasted first.
const MAX_BIT_TEST_COUNT: usize = 16;

/// How variables are represented.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Encoding {
    Integer { is_signed: bool },
    Bits,
}

impl Encoding {
    /// The encodings that are worth trying on `roots`, the more promising one first.
    pub(crate) fn list_candidates(
        terms: &Terms,
        roots: impl IntoIterator<Item = Term>,
    ) -> Vec<Encoding> {
        let (mut signed_excess, mut bit_test_count) = (0_isize, 0);
        let (mut has_bit_vectors, mut is_linear) = (false, true);
        for term in terms.subterms(roots) {
            has_bit_vectors |= terms.sort(term).width() > 0;
            let Op::BitVector(op) = terms.op(term) else { continue };
            let constants =
                Vec::from_iter(terms.args(term).iter().map(|&a| terms.as_bit_vector(a)));
            match op {
                Sle | ToSigned => signed_excess += 1,
                Ule | ToUnsigned => signed_excess -= 1,
                Extract(_) => bit_test_count += usize::from(terms.sort(term).width() == 1),
                _ if terms.sort(term).width() == 1 => {}
                Mul => is_linear &= constants.iter().any(Option::is_some),
                And => is_linear &= constants.iter().flatten().any(|mask| is_low_mask(mask)),
                Udiv | Urem | Shl | Lshr | Ashr => is_linear &= constants[1].is_some(),
                Or | Xor => is_linear = false,
                _ => {}
            }
        }
        let integer = Encoding::Integer { is_signed: signed_excess >= 0 };
        match has_bit_vectors {
            false => vec![integer],
            true if is_linear && bit_test_count <= MAX_BIT_TEST_COUNT => {
                vec![integer, Encoding::Bits]
            }
            true => vec![Encoding::Bits, integer],
        }
    }
}

fn is_low_mask(mask: &Number) -> bool {
    mask + &Number::ONE == Number::power_of_two(mask.bit_length())
}

/// The smallest and the largest integer that `width` bits represent.
pub(super) fn get_bounds(width: u32, is_signed: bool) -> [Number; 2] {
    let lower_bound = if is_signed { -&Number::power_of_two(width - 1) } else { Number::ZERO };
    let upper_bound = &(&lower_bound + &Number::power_of_two(width)) - &Number::ONE;
    [lower_bound, upper_bound]
}

/// An integer term, with a lower and an upper bound if it has them.
#[derive(Clone)]
struct Integer {
    term: Term,
    bounds: Option<[Number; 2]>,
}

impl Integer {
    fn from_constant(terms: &mut Terms, value: Number) -> Integer {
        Integer { term: terms.int(value.clone()), bounds: Some([value.clone(), value]) }
    }

    /// `self + factor * other`.
    fn add_scaled(&self, terms: &mut Terms, factor: &Number, other: &Integer) -> Integer {
        let scaled = terms.scale(factor, other.term);
        let bounds = self.bounds.as_ref().zip(other.bounds.as_ref()).map(|(own, other)| {
            [0, 1].map(|side| {
                &own[side] + &(factor * &other[side ^ usize::from(factor.is_negative())])
            })
        });
        Integer { term: terms.add(&[self.term, scaled]), bounds }
    }

    /// `constant + factor * self`.
    fn transform(&self, terms: &mut Terms, factor: &Number, constant: Number) -> Integer {
        Integer::from_constant(terms, constant).add_scaled(terms, factor, self)
    }

    /// The floor of `(self - offset) / divisor`, for a positive `divisor`.
    fn divide(&self, terms: &mut Terms, offset: &Number, divisor: &Number) -> Integer {
        let bounds =
            self.bounds.clone().map(|b| b.map(|bound| (&bound - offset).div_euclid(divisor)));
        let term = match &bounds {
            Some([min, max])
                if let Some(steps @ ..MAX_QUOTIENT_CASE_COUNT) = (max - min).to_i64() =>
            {
                (0..steps).rev().fold(terms.int(max.clone()), |otherwise, step| {
                    let quotient = min + &step.into();
                    let next_multiple = &(&(&quotient + &Number::ONE) * divisor) + offset;
                    let limit = terms.int(&next_multiple - &Number::ONE);
                    let (condition, then) = (terms.le(self.term, limit), terms.int(quotient));
                    terms.ite(condition, then, otherwise)
                })
            }
            _ => {
                let dividend = self.transform(terms, &Number::ONE, -offset).term;
                let divisor = terms.int(divisor.clone());
                terms.div(dividend, divisor)
            }
        };
        Integer { term, bounds }
    }

    /// The congruent integer modulo `modulus` in `offset..offset + modulus`.
    fn reduce(&self, terms: &mut Terms, offset: &Number, modulus: &Number) -> Integer {
        let quotient = self.divide(terms, offset, modulus);
        let mut remainder = self.add_scaled(terms, &-modulus, &quotient);
        if let (Op::Div, &[dividend, divisor]) =
            (terms.op(quotient.term), terms.args(quotient.term))
            && terms.as_number(divisor) == Some(modulus)
            && !modulus.is_one()
        {
            let summands = [terms.modulo(dividend, divisor), terms.int(offset.clone())];
            remainder.term = terms.add(&summands);
        }
        if terms.as_number(quotient.term).is_none() {
            remainder.bounds = Some([offset.clone(), &(offset + modulus) - &Number::ONE]);
        }
        remainder
    }
}

pub(super) struct BitVectorEncoder {
    pub(super) encoding: Encoding,
    /// The bounds of each integer component.
    pub(super) ranges: TermMap<[Number; 2]>,
    integers: TermMap<Integer>,
    /// Least significant bit first.
    bits: TermMap<Rc<[Term]>>,
}

impl BitVectorEncoder {
    pub(super) fn new(encoding: Encoding) -> BitVectorEncoder {
        let (ranges, integers, bits) = Default::default();
        BitVectorEncoder { encoding, ranges, integers, bits }
    }

    /// A bit-vector term of `sort` over new component variables.
    pub(super) fn create_replacement(&mut self, terms: &mut Terms, name: &str, sort: Sort) -> Term {
        let (integer, bits) = match self.encoding {
            Encoding::Integer { is_signed } => {
                let component = terms.variable(name, Sort::Int);
                self.ranges.insert(component, get_bounds(sort.width(), is_signed));
                (component, None)
            }
            Encoding::Bits => {
                let bits: Rc<[Term]> =
                    (0..sort.width()).map(|_| terms.variable(name, Sort::Bool)).collect();
                (sum_bits(terms, &bits).term, Some(bits))
            }
        };
        let replacement = terms.apply(Op::BitVector(FromInt), sort, &[integer]);
        self.bits.extend(bits.map(|bits| (replacement, bits)));
        replacement
    }

    /// The components of `term`, in the representation of variables.
    pub(super) fn flatten(&mut self, terms: &mut Terms, term: Term) -> Vec<Term> {
        match self.encoding {
            Encoding::Integer { is_signed } => vec![self.get_value(terms, term, is_signed).term],
            Encoding::Bits => self.get_bits(terms, term).to_vec(),
        }
    }

    /// Lowers a comparison of bit-vectors or a conversion to an integer.
    pub(super) fn lower_observation(&mut self, terms: &mut Terms, term: Term) -> Term {
        match (terms.op(term), terms.args(term)) {
            (Op::Eq, &[left, right]) => {
                let [left, right] = [left, right].map(|side| self.flatten(terms, side));
                let equations = crate::program::equations(terms, &left, &right);
                terms.and(equations)
            }
            (Op::BitVector(op), &[left, right]) if self.encoding == Encoding::Bits => {
                let [left, right] = [left, right].map(|side| self.get_bits(terms, side));
                bit_blasting::compare(terms, &left, &right, op == Sle)
            }
            (Op::BitVector(op), &[left, right]) => {
                let [left, right] =
                    [left, right].map(|side| self.get_value(terms, side, op == Sle));
                terms.le(left.term, right.term)
            }
            (Op::BitVector(op), &[arg]) => self.get_value(terms, arg, op == ToSigned).term,
            _ => term,
        }
    }

    /// The signed or the unsigned value of `term`.
    fn get_value(&mut self, terms: &mut Terms, term: Term, is_signed: bool) -> Integer {
        let width = terms.sort(term).width();
        let [offset, _] = get_bounds(width, is_signed);
        self.get_integer(terms, term).reduce(terms, &offset, &Number::power_of_two(width))
    }

    fn get_integer(&mut self, terms: &mut Terms, term: Term) -> Integer {
        if let Some(integer) = self.integers.get(&term) {
            return integer.clone();
        }
        let linear =
            (self.encoding != Encoding::Bits).then(|| deep(|| self.encode_linear(terms, term)));
        let integer = linear.flatten().unwrap_or_else(|| {
            let bits = self.get_bits(terms, term);
            sum_bits(terms, &bits)
        });
        self.integers.insert(term, integer.clone());
        integer
    }

    /// `None` if the operator of `term` is not linear.
    fn encode_linear(&mut self, terms: &mut Terms, term: Term) -> Option<Integer> {
        let (width, args) = (terms.sort(term).width(), terms.args(term).to_vec());
        let op = match terms.op(term) {
            Op::BitVector(op) => op,
            Op::Ite => {
                let [then, otherwise] = [1, 2].map(|branch| self.get_integer(terms, args[branch]));
                let bounds = then.bounds.zip(otherwise.bounds);
                let bounds = bounds.map(|([a, b], [c, d])| [a.min(c), b.max(d)]);
                return Some(Integer {
                    term: terms.ite(args[0], then.term, otherwise.term),
                    bounds,
                });
            }
            _ => {
                let value = terms.as_bit_vector(term).expect("a literal").to_signed(width);
                return Some(Integer::from_constant(terms, value));
            }
        };
        let (mut left, mut right) = (args[0], args[args.len() - 1]);
        if matches!(op, Mul | And) && terms.as_bit_vector(left).is_some() {
            std::mem::swap(&mut left, &mut right);
        }
        let get_shift_factor = |distance: Number| {
            Number::power_of_two(
                distance.min(width.into()).to_i64().expect("at most `width`") as u32
            )
        };
        let zero = &Number::ZERO;
        Some(match (op, terms.as_bit_vector(right).cloned()) {
            (FromInt, _) => Integer { term: left, bounds: self.ranges.get(&left).cloned() },
            (Add | Sub, _) => {
                let [left, right] = [left, right].map(|side| self.get_integer(terms, side));
                left.add_scaled(terms, &Number::from(if op == Add { 1 } else { -1 }), &right)
            }
            (Neg | Not, _) => self.get_integer(terms, left).transform(
                terms,
                &Number::MINUS_ONE,
                -&Number::from(op == Not),
            ),
            (Concat, _) => {
                let factor = Number::power_of_two(terms.sort(right).width());
                let high = self.get_integer(terms, left);
                self.get_value(terms, right, false).add_scaled(terms, &factor, &high)
            }
            (Extract(0), _) => self.get_integer(terms, left),
            (Extract(low), _) => {
                self.get_integer(terms, left).divide(terms, zero, &Number::power_of_two(low.into()))
            }
            (ZeroExtend | SignExtend, _) => self.get_value(terms, left, op == SignExtend),
            (Mul | Shl, Some(constant)) => {
                let factor =
                    if op == Mul { constant.to_signed(width) } else { get_shift_factor(constant) };
                self.get_integer(terms, left).transform(terms, &factor, Number::ZERO)
            }
            (Lshr | Ashr, Some(distance)) => self.get_value(terms, left, op == Ashr).divide(
                terms,
                zero,
                &get_shift_factor(distance),
            ),
            (Udiv, Some(divisor)) if !divisor.is_zero() => {
                self.get_value(terms, left, false).divide(terms, zero, &divisor)
            }
            (Urem, Some(divisor)) if !divisor.is_zero() => {
                self.get_value(terms, left, false).reduce(terms, zero, &divisor)
            }
            (And, Some(mask)) if is_low_mask(&mask) => {
                self.get_integer(terms, left).reduce(terms, zero, &(&mask + &Number::ONE))
            }
            _ => return None,
        })
    }

    fn get_bits(&mut self, terms: &mut Terms, term: Term) -> Rc<[Term]> {
        if let Some(bits) = self.bits.get(&term) {
            return bits.clone();
        }
        let bits: Rc<[Term]> = deep(|| self.encode_bits(terms, term)).into();
        self.bits.insert(term, bits.clone());
        bits
    }

    fn encode_bits(&mut self, terms: &mut Terms, term: Term) -> Vec<Term> {
        let (width, args) = (terms.sort(term).width(), terms.args(term).to_vec());
        if let Some(value) = terms.as_bit_vector(term) {
            return (0..width).map(|index| value.has_bit(index).into()).collect();
        }
        let op: BitVectorOp = match terms.op(term) {
            Op::BitVector(op) => op,
            _ => {
                let [then, otherwise] = [1, 2].map(|branch| self.get_bits(terms, args[branch]));
                return bit_blasting::multiplex(terms, args[0], &then, &otherwise);
            }
        };
        if op == FromInt {
            let mut quotient =
                Integer { term: args[0], bounds: self.ranges.get(&args[0]).cloned() };
            let (two, one) = (Number::from(2), terms.int(1));
            let take_bit = |_| {
                let remainder = quotient.reduce(terms, &Number::ZERO, &two).term;
                quotient = quotient.divide(terms, &Number::ZERO, &two);
                terms.le(one, remainder)
            };
            return (0..width).map(take_bit).collect();
        }
        let [left, right] = [0, args.len() - 1].map(|index| self.get_bits(terms, args[index]));
        bit_blasting::apply_operator(terms, op, &left, &right, width as usize)
    }
}

/// The unsigned value of `bits`.
fn sum_bits(terms: &mut Terms, bits: &[Term]) -> Integer {
    let zero = terms.int(0);
    let weigh = |(index, &bit)| {
        let weight = terms.int(Number::power_of_two(index));
        terms.ite(bit, weight, zero)
    };
    let summands = Vec::from_iter((0..).zip(bits).map(weigh));
    Integer { term: terms.add(&summands), bounds: Some(get_bounds(bits.len() as u32, false)) }
}

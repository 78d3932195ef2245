//! Boolean circuits for the operators on bit-vectors. Each vector starts with its least significant
//! bit.

use logic::BitVectorOp::{self, *};
use logic::{Term, Terms};

/// The `width` result bits of `op`. A unary operator ignores `right`.
pub(super) fn apply_operator(
    terms: &mut Terms,
    op: BitVectorOp,
    left: &[Term],
    right: &[Term],
    width: usize,
) -> Vec<Term> {
    let pairs = left.iter().copied().zip(right.iter().copied());
    let sign = left[left.len() - 1];
    match op {
        Not => left.iter().map(|&bit| terms.not(bit)).collect(),
        And => pairs.map(|(a, b)| terms.and([a, b])).collect(),
        Or => pairs.map(|(a, b)| terms.or([a, b])).collect(),
        Xor => pairs.map(|(a, b)| xor(terms, a, b)).collect(),
        Add | Sub => add(terms, left, right, op == Sub),
        Neg => add(terms, &vec![Term::FALSE; width], left, true),
        Mul => multiply(terms, left, right),
        Udiv => divide(terms, left, right).0,
        Urem => divide(terms, left, right).1,
        Shl => shift(terms, left, right, true, Term::FALSE),
        Lshr => shift(terms, left, right, false, Term::FALSE),
        Ashr => shift(terms, left, right, false, sign),
        Concat => [right, left].concat(),
        Extract(low) => left[low.into()..][..width].to_vec(),
        ZeroExtend | SignExtend => {
            let fill = if op == SignExtend { sign } else { Term::FALSE };
            [left, &vec![fill; width - left.len()]].concat()
        }
        Ule | Sle | ToUnsigned | ToSigned | FromInt => panic!("{op:?} does not map bits to bits"),
    }
}

/// `left <= right`.
pub(super) fn compare(terms: &mut Terms, left: &[Term], right: &[Term], is_signed: bool) -> Term {
    left.iter().zip(right).enumerate().fold(Term::TRUE, |lower_result, (index, (&a, &b))| {
        let are_equal = terms.eq(a, b);
        terms.ite(are_equal, lower_result, if is_signed && index + 1 == left.len() { a } else { b })
    })
}

pub(super) fn multiplex(
    terms: &mut Terms,
    condition: Term,
    then: &[Term],
    otherwise: &[Term],
) -> Vec<Term> {
    then.iter().zip(otherwise).map(|(&a, &b)| terms.ite(condition, a, b)).collect()
}

fn xor(terms: &mut Terms, left: Term, right: Term) -> Term {
    let are_equal = terms.eq(left, right);
    terms.not(are_equal)
}

/// A ripple-carry adder.
fn add(terms: &mut Terms, left: &[Term], right: &[Term], subtracts: bool) -> Vec<Term> {
    let mut carry = Term::from(subtracts);
    let add_bits = |(&a, &b): (&Term, &Term)| {
        let b = terms.signed(b, !subtracts);
        let half_sum = xor(terms, a, b);
        let sum = xor(terms, half_sum, carry);
        carry =
            terms.ite(half_sum, carry, if matches!(b, Term::TRUE | Term::FALSE) { b } else { a });
        sum
    };
    left.iter().zip(right).map(add_bits).collect()
}

fn multiply(terms: &mut Terms, left: &[Term], right: &[Term]) -> Vec<Term> {
    // Programs write subtraction as a product with -1.
    if let Some(operand) = [[left, right], [right, left]]
        .into_iter()
        .find_map(|[factor, other]| factor.iter().all(|&bit| bit == Term::TRUE).then_some(other))
    {
        return apply_operator(terms, Neg, operand, operand, left.len());
    }
    let mut product = vec![Term::FALSE; left.len()];
    for (index, &bit) in right.iter().enumerate() {
        let row = Vec::from_iter(left[..left.len() - index].iter().map(|&a| terms.and([a, bit])));
        let sum = add(terms, &product[index..], &row, false);
        product[index..].copy_from_slice(&sum);
    }
    product
}

/// The quotient and the remainder, by restoring division. As in SMT-LIB, a zero divisor gives all
/// ones and the dividend.
fn divide(terms: &mut Terms, dividend: &[Term], divisor: &[Term]) -> (Vec<Term>, Vec<Term>) {
    let divisor = [divisor, &[Term::FALSE]].concat();
    let (mut quotient, mut remainder) = (Vec::new(), vec![Term::FALSE; dividend.len()]);
    for &bit in dividend.iter().rev() {
        remainder.insert(0, bit);
        let fits = compare(terms, &divisor, &remainder, false);
        let difference = add(terms, &remainder, &divisor, true);
        remainder = multiplex(terms, fits, &difference[..dividend.len()], &remainder);
        quotient.push(fits);
    }
    quotient.reverse();
    (quotient, remainder)
}

/// A barrel shifter that shifts in `fill`.
fn shift(
    terms: &mut Terms,
    bits: &[Term],
    distance: &[Term],
    is_left: bool,
    fill: Term,
) -> Vec<Term> {
    distance.iter().enumerate().fold(bits.to_vec(), |current, (stage, &is_active)| {
        let step = (1 << stage.min(16)).min(bits.len());
        let shifted = match is_left {
            true => [&vec![fill; step], &current[..bits.len() - step]].concat(),
            false => [&current[step..], &vec![fill; step]].concat(),
        };
        multiplex(terms, is_active, &shifted, &current)
    })
}

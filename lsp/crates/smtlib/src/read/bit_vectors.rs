//! Expresses the bit-vector operators of SMT-LIB by the core operators of [`BitVectorOp`],
//! following the definitions in the logic QF_BV.

use logic::BitVectorOp::{self, *};
use logic::{Number, Sort, Term, Terms};

/// Applies the operator `name`, with the numerals `indices`, to the sort-checked `args`. `None` if
/// it is not a bit-vector operator with a built-in meaning.
pub(super) fn apply_operator(
    terms: &mut Terms,
    name: &str,
    indices: &[u32],
    sort: Sort,
    args: &[Term],
) -> Option<Term> {
    let mut sorts = args.iter().map(|&arg| terms.sort(arg)).chain([sort]);
    if sorts.any(|sort| matches!(sort, Sort::Foreign(_))) {
        return None;
    }
    let (left, right) = (*args.first()?, *args.last()?);
    let width = terms.sort(left).width();
    Some(match (name, indices) {
        ("bvnot" | "bvneg" | "ubv_to_int" | "sbv_to_int", _) => {
            terms.apply_bit_vector_op(BitVectorOp::from_name(name)?, args)
        }
        _ if let Some(op) = BitVectorOp::from_name(name) => fold(terms, op, args),
        ("bv2nat" | "bv2int", _) => terms.apply_bit_vector_op(ToUnsigned, args),
        ("bvuge" | "bvsge" | "bvugt" | "bvsgt" | "bvult" | "bvslt", _) => {
            let op = if name.starts_with("bvu") { Ule } else { Sle };
            let operands = if name.ends_with("gt") { [left, right] } else { [right, left] };
            let comparison = terms.apply_bit_vector_op(op, &operands);
            terms.signed(comparison, name.ends_with("ge"))
        }
        ("bvnand" | "bvnor" | "bvxnor", _) => {
            let op = match name {
                "bvnand" => And,
                "bvnor" => Or,
                _ => Xor,
            };
            args[1..].iter().fold(left, |result, &arg| {
                let negation = terms.apply_bit_vector_op(op, &[result, arg]);
                terms.apply_bit_vector_op(Not, &[negation])
            })
        }
        ("bvsdiv" | "bvsrem" | "bvsmod", _) => divide_signed(terms, name, left, right),
        ("bvcomp" | "bvredand" | "bvredor", _) => {
            let other = match name {
                "bvcomp" => right,
                "bvredand" => terms.create_bit_vector(&Number::MINUS_ONE, width),
                _ => terms.create_bit_vector(&Number::ZERO, width),
            };
            let equation = terms.eq(left, other);
            let is_set = terms.signed(equation, name != "bvredor");
            let [one, zero] = [1, 0].map(|bit| terms.create_bit_vector(&bit.into(), 1));
            terms.ite(is_set, one, zero)
        }
        ("extract", &[_, low]) => terms.extract_bits(left, low, sort.width()),
        ("zero_extend" | "sign_extend", _) => {
            terms.resize_bit_vector(left, sort.width(), name == "sign_extend")
        }
        ("repeat", &[count]) => fold(terms, Concat, &vec![left; count as usize]),
        ("rotate_left" | "rotate_right", &[distance]) if distance % width == 0 => left,
        ("rotate_left" | "rotate_right", &[distance]) => {
            let distance = distance % width;
            let low_width = if name == "rotate_left" { width - distance } else { distance };
            let low_bits = terms.extract_bits(left, 0, low_width);
            let high_bits = terms.extract_bits(left, low_width, width - low_width);
            terms.apply_bit_vector_op(Concat, &[low_bits, high_bits])
        }
        ("int2bv" | "nat2bv" | "int_to_bv", _) => {
            terms.apply(logic::Op::BitVector(FromInt), sort, args)
        }
        _ => return None,
    })
}

fn fold(terms: &mut Terms, op: BitVectorOp, args: &[Term]) -> Term {
    args[1..].iter().fold(args[0], |result, &arg| terms.apply_bit_vector_op(op, &[result, arg]))
}

/// `bvsdiv`, `bvsrem` or `bvsmod`, by unsigned division of the magnitudes.
fn divide_signed(terms: &mut Terms, name: &str, dividend: Term, divisor: Term) -> Term {
    let zero = terms.create_bit_vector(&Number::ZERO, terms.sort(dividend).width());
    let negate_unless = |terms: &mut Terms, condition: Term, term: Term| {
        let negation = terms.apply_bit_vector_op(Neg, &[term]);
        terms.ite(condition, term, negation)
    };
    let [is_dividend_natural, is_divisor_natural] =
        [dividend, divisor].map(|term| terms.apply_bit_vector_op(Sle, &[zero, term]));
    let magnitudes = [
        negate_unless(terms, is_dividend_natural, dividend),
        negate_unless(terms, is_divisor_natural, divisor),
    ];
    let have_same_sign = terms.eq(is_dividend_natural, is_divisor_natural);
    if name == "bvsdiv" {
        let quotient = terms.apply_bit_vector_op(Udiv, &magnitudes);
        return negate_unless(terms, have_same_sign, quotient);
    }
    let magnitude = terms.apply_bit_vector_op(Urem, &magnitudes);
    let remainder = negate_unless(terms, is_dividend_natural, magnitude);
    if name == "bvsrem" {
        return remainder;
    }
    let is_exact = terms.eq(magnitude, zero);
    let has_divisor_sign = terms.or([is_exact, have_same_sign]);
    let shifted = terms.apply_bit_vector_op(Add, &[remainder, divisor]);
    terms.ite(has_divisor_sign, remainder, shifted)
}

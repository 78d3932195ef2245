//! Rewrites invariants over components into formulas over the user's parameters.
//!
//! Each component is replaced by its definition. A comparison of ordinals then becomes a formula
//! of testers, and a comparison of converted bit-vectors becomes a bit-vector comparison in a width
//! at which it cannot overflow.

use logic::BitVectorOp::{self, *};
use logic::{Linear, Number, Op, Relation, Sort, Term, TermMap, Terms};

use super::bit_vectors::get_bounds;
use super::{Encoding, Lowering, list_fields};

/// For each component of `parameter`, its value as a term over `parameter`.
pub(super) fn define_components(
    terms: &mut Terms,
    parameter: Term,
    encoding: Encoding,
) -> Vec<Term> {
    let mut definitions = Vec::new();
    for field in list_fields(terms, parameter) {
        match (terms.sort(field), encoding) {
            (Sort::BitVec(_), Encoding::Integer { is_signed }) => {
                let op = if is_signed { ToSigned } else { ToUnsigned };
                definitions.push(terms.apply_bit_vector_op(op, &[field]));
            }
            (Sort::BitVec(width), Encoding::Bits) => definitions.extend((0..width).map(|index| {
                let (bit, one) =
                    (terms.extract_bits(field, index, 1), terms.create_bit_vector(&Number::ONE, 1));
                terms.eq(bit, one)
            })),
            (sort, _) if terms.sorts().is_enumeration(sort) => {
                definitions.push(Lowering::new(encoding).get_ordinal(terms, field));
            }
            _ => definitions.push(field),
        }
    }
    definitions
}

/// Simplifies the root of `term`, after components were replaced by their definitions.
pub(super) fn restore_root(terms: &mut Terms, term: Term) -> Term {
    if let (Op::Mod, &[dividend, divisor]) = (terms.op(term), terms.args(term))
        && let Some(modulus) = terms.as_number(divisor)
        && let width @ 1..=BitVectorOp::MAX_WIDTH = modulus.bit_length() - 1
        && *modulus == Number::power_of_two(width)
        && let sum = Linear::from_term(terms, dividend)
        && sum.leaves().all(|leaf| find_conversion(terms, leaf).is_some())
    {
        let low_bits = convert_sum(terms, &sum, width);
        return terms.apply_bit_vector_op(ToUnsigned, &[low_bits]);
    }
    let Some((sum, relation)) = Linear::from_literal(terms, term) else { return term };
    if !sum.is_integral(terms) {
        return term;
    }
    let restored =
        split_cases(terms, &sum, relation).or_else(|| compare_bit_vectors(terms, &sum, relation));
    restored.unwrap_or(term)
}

/// The cases of a chain of `ite`s over constants, each with its condition, and the last constant.
fn list_cases(terms: &Terms, mut term: Term) -> Option<(Vec<(Term, Number)>, Number)> {
    let mut cases = Vec::new();
    while let (Op::Ite, &[condition, then, otherwise]) = (terms.op(term), terms.args(term)) {
        cases.push((condition, terms.as_number(then)?.clone()));
        term = otherwise;
    }
    Some((cases, terms.as_number(term)?.clone()))
}

/// `sum relation 0` as a formula of testers, if the only leaf of `sum` is an ordinal.
fn split_cases(terms: &mut Terms, sum: &Linear, relation: Relation) -> Option<Term> {
    let [(leaf, factor)] = sum.monomials() else { return None };
    let (cases, last) = list_cases(terms, *leaf)?;
    let holds = |value: &Number| relation.holds(&(&(factor * value) + &sum.constant));
    let get_subject =
        |condition| matches!(terms.op(condition), Op::Tester(..)).then(|| terms.args(condition)[0]);
    let subject = get_subject(cases[0].0)?;
    if cases.iter().any(|case| get_subject(case.0) != Some(subject)) {
        return None;
    }
    let exceptions = cases.iter().filter(|case| holds(&case.1) != holds(&last));
    let is_exception = terms.or(exceptions.map(|case| case.0));
    Some(terms.signed(is_exception, !holds(&last)))
}

/// The converted bit-vector, and whether it is read as signed.
fn find_conversion(terms: &Terms, leaf: Term) -> Option<(Term, bool)> {
    let Op::BitVector(op) = terms.op(leaf) else { return None };
    Some((terms.args(leaf)[0], op == ToSigned))
}

/// The bounds of `sum`, if each leaf is a converted bit-vector or a case split.
fn find_bounds(terms: &Terms, sum: &Linear) -> Option<[Number; 2]> {
    let mut total = [sum.constant.clone(), sum.constant.clone()];
    for (leaf, factor) in sum.monomials() {
        let bounds = match find_conversion(terms, *leaf) {
            Some((vector, is_signed)) => get_bounds(terms.sort(vector).width(), is_signed),
            None => {
                let (cases, last) = list_cases(terms, *leaf)?;
                let values = cases.iter().map(|case| &case.1).chain([&last]);
                [values.clone().min()?.clone(), values.max()?.clone()]
            }
        };
        for side in 0..2 {
            total[side].add_product(factor, &bounds[side ^ usize::from(factor.is_negative())]);
        }
    }
    Some(total)
}

/// `sum` modulo `2^width`, as a bit-vector. [`find_bounds`] must accept its leaves.
fn convert_sum(terms: &mut Terms, sum: &Linear, width: u32) -> Term {
    let mut monomials = sum.monomials().to_vec();
    monomials.sort_by_key(|monomial| monomial.1.is_negative());
    let mut total = None;
    for (leaf, factor) in monomials {
        let mut summand = match find_conversion(terms, leaf) {
            Some((vector, is_signed)) => terms.resize_bit_vector(vector, width, is_signed),
            None => {
                let (cases, last) = list_cases(terms, leaf).expect("a case split");
                cases.iter().rev().fold(terms.create_bit_vector(&last, width), |otherwise, case| {
                    let then = terms.create_bit_vector(&case.1, width);
                    terms.ite(case.0, then, otherwise)
                })
            }
        };
        if !factor.abs().is_one() {
            let magnitude = terms.create_bit_vector(&factor.abs(), width);
            summand = terms.apply_bit_vector_op(Mul, &[magnitude, summand]);
        }
        total = Some(match (total, factor.is_negative()) {
            (None, false) => summand,
            (None, true) => terms.apply_bit_vector_op(Neg, &[summand]),
            (Some(total), subtracts) => {
                terms.apply_bit_vector_op(if subtracts { Sub } else { Add }, &[total, summand])
            }
        });
    }
    let constant = terms.create_bit_vector(&sum.constant, width);
    match total {
        Some(total) if sum.constant.is_zero() => total,
        Some(total) => terms.apply_bit_vector_op(Add, &[total, constant]),
        None => constant,
    }
}

/// `sum relation 0` on bit-vectors, if all variables of `sum` are converted bit-vectors.
fn compare_bit_vectors(terms: &mut Terms, sum: &Linear, relation: Relation) -> Option<Term> {
    sum.leaves().find_map(|leaf| find_conversion(terms, leaf))?;
    let [min, max] = find_bounds(terms, sum)?;
    if min.is_positive() || !max.is_positive() && relation == Relation::Le || max.is_negative() {
        return Some((relation == Relation::Le && !max.is_positive()).into());
    }
    let select_side = |sign: &Number| -> Linear {
        let scaled = sum.monomials().iter().map(|(leaf, factor)| (*leaf, factor * sign));
        scaled.filter(|monomial| monomial.1.is_positive()).collect()
    };
    let mut sides = [select_side(&Number::ONE), select_side(&Number::MINUS_ONE)];
    // Over the integers, `a + 1 <= b` is `a < b`.
    let is_strict = relation == Relation::Le && sum.constant.is_one();
    match sides[0].is_constant() {
        _ if is_strict => {}
        true => sides[0].constant = sum.constant.clone(),
        false => sides[1].constant = -&sum.constant,
    }
    let mut bounds = Vec::new();
    for side in &sides {
        bounds.extend(find_bounds(terms, side)?);
    }
    let is_signed = bounds.iter().any(Number::is_negative);
    let count_bits = |bound: &Number| match bound.is_negative() {
        true => (bound + &Number::ONE).bit_length() + 1,
        false => bound.bit_length() + u32::from(is_signed),
    };
    let width =
        bounds.iter().map(count_bits).max().filter(|&width| width <= BitVectorOp::MAX_WIDTH)?;
    let [left, right] = sides.map(|side| convert_sum(terms, &side, width));
    let op = if is_signed { Sle } else { Ule };
    Some(match relation {
        Relation::Eq => terms.eq(left, right),
        _ if is_strict => {
            let converse = terms.apply_bit_vector_op(op, &[right, left]);
            terms.not(converse)
        }
        _ => terms.apply_bit_vector_op(op, &[left, right]),
    })
}

/// Makes `invariant` independent of the value of a selector on another constructor. The engine
/// takes that to be the default value, but SMT-LIB leaves it unspecified. A disjunction that holds
/// for all other constructors needs no guard.
pub(crate) fn guard_selectors(terms: &mut Terms, invariant: Term) -> Term {
    let is_partial = |terms: &Terms, term: Term| {
        matches!(terms.op(term), Op::Selector(..))
            && !terms.sorts().is_record(terms.sort(terms.args(term)[0]))
    };
    if !terms.subterms([invariant]).into_iter().any(|term| is_partial(terms, term)) {
        return invariant;
    }
    let mut conjuncts = terms.conjuncts(invariant);
    for conjunct in &mut conjuncts {
        let cube = crate::cube::excluded_by(terms, *conjunct);
        let mut guarded = TermMap::default();
        for term in terms.subterms([*conjunct]) {
            let (Op::Selector(constructor, ..), true) = (terms.op(term), is_partial(terms, term))
            else {
                continue;
            };
            let (sort, subject) = (terms.sort(term), terms.args(term)[0]);
            let tester = terms.apply_tester(constructor, subject);
            if !cube.contains(&tester) {
                let default = terms.sorts().get_default_value(sort);
                let default = terms.quote_value(&default, sort);
                let subject = terms.substitute(subject, &mut guarded);
                let (tester, field) = (
                    terms.apply_tester(constructor, subject),
                    terms.apply(terms.op(term), sort, &[subject]),
                );
                guarded.insert(term, terms.ite(tester, field, default));
            }
        }
        *conjunct = terms.substitute(*conjunct, &mut guarded);
    }
    terms.and(conjuncts)
}

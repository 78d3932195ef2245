//! Puts an invariant into the form that a person would write.

use logic::{Linear, Number, Op, Relation, Term, Terms};

use crate::cube;

/// The conjunction of `conjuncts`, with two bounds that meet as one equation, also where both
/// are under the same condition: `(c ∨ x ≤ y) ∧ (c ∨ x ≥ y)` becomes `c ∨ x = y`.
pub(super) fn simplify_invariant(terms: &mut Terms, conjuncts: Vec<Term>) -> Term {
    let mut remaining: logic::TermSet = conjuncts.iter().copied().collect();
    let mut simplified = Vec::new();
    for conjunct in conjuncts {
        if remaining.remove(&conjunct) {
            let mut cases = cases(terms, conjunct);
            for position in 0..cases.len() {
                let Some((sum, Relation::Le)) = Linear::from_literal(terms, cases[position]) else {
                    continue;
                };
                let mut mirrored = cases.clone();
                mirrored[position] =
                    sum.clone().scaled(&Number::MINUS_ONE).compare(Relation::Le, terms);
                if remaining.remove(&terms.or(mirrored)) {
                    cases[position] = sum.compare(Relation::Eq, terms);
                    break;
                }
            }
            cases.iter_mut().for_each(|case| *case = exact_remainder(terms, *case));
            simplified.push(with_disequalities(terms, cases));
        }
    }
    let simplified = cube::normalize_cube(terms, simplified);
    terms.and(simplified)
}

fn cases(terms: &Terms, clause: Term) -> Vec<Term> {
    if terms.op(clause) == Op::Or { terms.args(clause).to_vec() } else { vec![clause] }
}

/// `x mod 2 ≤ 0` as `x mod 2 = 0`, since no remainder is less.
fn exact_remainder(terms: &mut Terms, literal: Term) -> Term {
    let (atom, positive) = terms.polarity(literal);
    match (terms.op(atom), terms.args(atom)) {
        (Op::Le, &[left, right])
            if terms.op(left) == Op::Mod && terms.as_number(right) == Some(&Number::ZERO) =>
        {
            let divides = terms.eq(left, right);
            terms.signed(divides, positive)
        }
        _ => literal,
    }
}

/// The disjunction of `cases`, with `x < y ∨ x > y` as `x ≠ y`.
fn with_disequalities(terms: &mut Terms, mut cases: Vec<Term>) -> Term {
    for position in 0..cases.len() {
        let otherwise = terms.not(cases[position]);
        let Some((sum, Relation::Le)) = Linear::from_literal(terms, otherwise) else { continue };
        let opposite = sum.clone().compare(Relation::Lt, terms);
        if let Some(other) = cases.iter().position(|&case| case == opposite) {
            let equal = sum.compare(Relation::Eq, terms);
            (cases[position], cases[other]) = (terms.not(equal), Term::FALSE);
        }
    }
    terms.or(cases)
}

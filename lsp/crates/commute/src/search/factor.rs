//! Factors a disjunction of conjunctions into an equivalent formula with fewer literals.

use std::cmp::Reverse;

use super::Cube;
use crate::formula::{Atom, Formula, Operand, Source};
use crate::fragment::{Fragment, Literal};
use crate::value::Value;

/// Factors out the literal that most conjunctions share, for as long as one is shared.
pub(crate) fn factor(fragment: &Fragment, mut cubes: Vec<Cube>) -> Formula {
    if cubes.iter().any(Vec::is_empty) {
        return Formula::TRUE;
    }
    let mut alternatives = Vec::new();
    while !cubes.is_empty() {
        let count_occurrences =
            |literal| cubes.iter().filter(|cube| cube.contains(literal)).count();
        let cost = |literal: &Literal| (1000.0 * fragment.atoms[literal.atom()].cost) as u32;
        let most_shared = cubes
            .iter()
            .flatten()
            .min_by_key(|&literal| (Reverse(count_occurrences(literal)), cost(literal)));
        let most_shared = *most_shared.expect("no cube is empty");
        let mut quotient: Vec<Cube> =
            cubes.extract_if(.., |cube| cube.contains(&most_shared)).collect();
        quotient.iter_mut().for_each(|cube| cube.retain(|&literal| literal != most_shared));
        let mut factors = vec![fragment.formula(most_shared)];
        match factor(fragment, quotient) {
            Formula::And(more) => factors.extend(more),
            rest => factors.push(rest),
        }
        alternatives.push(Formula::joined(factors, Formula::And));
    }
    alternatives
        .sort_by_key(|alternative| (describes_no_op(alternative), alternative.literal_count()));
    Formula::joined(alternatives, Formula::Or)
}

/// Whether `alternative` requires a call to be degenerate, as `amount1 == 0`, `keys1.is_empty()` and
/// `from1 == to1` do. Such a call commutes with anything, which says little about the pair.
fn describes_no_op(alternative: &Formula) -> bool {
    let get_call = |source: &Source| match source {
        Source::Argument { call, .. } => Some(*call),
        _ => None,
    };
    match alternative {
        Formula::And(parts) => parts.iter().any(describes_no_op),
        Formula::Or(parts) => parts.iter().all(describes_no_op),
        Formula::Literal { atom, holds: true } => match atom {
            Atom::IsEmpty(term) | Atom::Equal(term, Operand::Constant(Value::Int(0))) => {
                get_call(&term.source).is_some()
            }
            Atom::Equal(left, Operand::Term(right)) => {
                get_call(&left.source).is_some_and(|call| get_call(&right.source) == Some(call))
            }
            _ => false,
        },
        _ => false,
    }
}

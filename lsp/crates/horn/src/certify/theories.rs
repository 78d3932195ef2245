//! Implications outside linear arithmetic, decided by [`satisfy`].
//!
//! A universally quantified goal is Skolemized. A universally quantified premise is replaced by its
//! instances at the Skolem constant and wherever it reads an index that the clause reads. That only
//! weakens the premise, so a proof is sound, while a counterexample proves nothing.

use logic::{Linear, Number, Op, Sort, Term, Terms};
use smt::{Budget, Interrupted};

use crate::cells::list_accesses;
use crate::{Query, Satisfiability, SatisfyError, satisfy};

/// Whether `premise` implies `conclusion`, or `None` if the built-in solver cannot tell.
/// `clause_terms` supply the indices for instantiation.
pub(super) fn decide_implication(
    terms: &mut Terms,
    premise: Term,
    conclusion: Term,
    clause_terms: &[Term],
    budget: &Budget,
) -> Result<Option<bool>, Interrupted> {
    let skolem = terms.variable("index", Sort::Int);
    let mut goals = terms.conjuncts(conclusion);
    for goal in &mut goals {
        if let Some((variable, body)) = split_quantifier(terms, *goal) {
            *goal = terms.instantiate(body, &[variable], &[skolem]);
        }
    }
    let goal = terms.and(goals);
    let mut assertions = terms.conjuncts(premise);
    let quantifiers = Vec::from_iter(assertions.iter().filter_map(|&a| split_quantifier(terms, a)));
    assertions.retain(|&assertion| split_quantifier(terms, assertion).is_none());
    assertions.push(terms.not(goal));
    let reads = list_accesses(terms, assertions.iter().chain(clause_terms).copied(), &[Op::Select]);
    let mut indices = vec![skolem];
    for &(variable, body) in &quantifiers {
        for [_, pattern] in list_accesses(terms, [body], &[Op::Select]) {
            indices.extend(
                reads.iter().filter_map(|read| match_index(terms, pattern, variable, read[1])),
            );
        }
    }
    indices.sort_unstable();
    indices.dedup();
    for &(variable, body) in &quantifiers {
        assertions
            .extend(indices.iter().map(|&index| terms.instantiate(body, &[variable], &[index])));
    }
    match satisfy(terms, &Query { assertions: &assertions, ..Query::default() }, budget) {
        Ok(Satisfiability::Unsatisfiable { .. }) => Ok(Some(true)),
        Ok(Satisfiability::Satisfiable(_)) => Ok(quantifiers.is_empty().then_some(false)),
        Err(SatisfyError::Interrupted) => Err(Interrupted),
        Err(SatisfyError::Unsupported(_) | SatisfyError::InvalidModel) => Ok(None),
    }
}

/// The variable and the body of a universal quantifier over one integer, without nested binders.
fn split_quantifier(terms: &Terms, formula: Term) -> Option<(Term, Term)> {
    let (Op::Forall, &[variable, body]) = (terms.op(formula), terms.args(formula)) else {
        return None;
    };
    (terms.sort(variable) == Sort::Int && !has_binder(terms, body)).then_some((variable, body))
}

/// The value of `variable` that makes `pattern` equal to `index`, if `variable` is a summand of it.
fn match_index(terms: &mut Terms, pattern: Term, variable: Term, index: Term) -> Option<Term> {
    let mut difference = Linear::difference(terms, index, pattern);
    (difference.remove(variable)? == Number::MINUS_ONE)
        .then(|| difference.to_term(terms, Sort::Int))
}

fn has_binder(terms: &Terms, formula: Term) -> bool {
    terms.subterms([formula]).into_iter().any(|term| !terms.bound(term).is_empty())
}

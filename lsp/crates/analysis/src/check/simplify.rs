//! Rewrites invariants into equivalent formulas that are easier to read.

use std::collections::HashMap;

use logic::{Linear, Number, Op, Relation, Sort, Term, TermMap, Terms};

/// Folds constant comparisons, and drops each conjunct that is implied by a tighter integer bound
/// on the same sum. Substituting the arguments of a clause head produces both.
pub(super) fn simplify_conjunction(terms: &mut Terms, formula: Term) -> Term {
    let canonical = terms.rewrite(formula, &mut TermMap::default(), Terms::canonical_atom);
    let mut conjuncts = Vec::<Term>::new();
    // The index in `conjuncts` and the constant of the tightest `sum + constant <= 0`, by sum.
    let mut bounds = HashMap::<Term, (usize, Number)>::new();
    for conjunct in terms.conjuncts(canonical) {
        let Some((mut sum, Relation::Le)) =
            Linear::from_literal(terms, conjunct).filter(|(sum, _)| sum.is_integral(terms))
        else {
            conjuncts.push(conjunct);
            continue;
        };
        let constant = std::mem::take(&mut sum.constant);
        let (index, tightest) = bounds.entry(sum.to_term(terms, Sort::Int)).or_insert_with(|| {
            conjuncts.push(conjunct);
            (conjuncts.len() - 1, constant.clone())
        });
        if constant > *tightest {
            (conjuncts[*index], *tightest) = (conjunct, constant);
        }
    }
    terms.and(conjuncts)
}

/// Moves the negative summands of each comparison to its other side, so that
/// `(<= (+ x (- y)) (- 1))` becomes `(> y x)`.
pub(super) fn balance_comparisons(terms: &mut Terms, formula: Term) -> Term {
    terms.rewrite(formula, &mut TermMap::default(), |terms, atom| {
        let comparison =
            Linear::from_literal(terms, atom).filter(|_| matches!(terms.op(atom), Op::Le | Op::Eq));
        let Some((sum, relation)) = comparison.filter(|(sum, _)| sum.monomials().len() > 1) else {
            return atom;
        };
        let sort = if sum.is_integral(terms) { Sort::Int } else { Sort::Real };
        let (mut left, mut right) = (Linear::default(), Linear::default());
        for (leaf, coefficient) in sum.monomials() {
            let side = if coefficient.is_positive() { &mut left } else { &mut right };
            side.add_scaled(&coefficient.abs(), &Linear::leaf(*leaf));
        }
        let is_strict = relation == Relation::Le && sort == Sort::Int && sum.constant.is_one();
        if !is_strict {
            let side = if sum.constant.is_positive() { &mut left } else { &mut right };
            side.constant = sum.constant.abs();
        }
        let [left, right] = [left, right].map(|side| side.to_term(terms, sort));
        match relation {
            Relation::Eq => terms.eq(left, right),
            _ if is_strict => terms.lt(left, right),
            _ => terms.le(left, right),
        }
    })
}

#[cfg(test)]
mod tests {
    use smtlib::print::smtlib;
    use smtlib::read::Script;

    use super::*;

    fn rewrite(formula: &str, rule: fn(&mut Terms, Term) -> Term) -> String {
        let mut script =
            Script::read(&format!("(assert (forall ((x Int) (y Int)) {formula}))(check-sat)"));
        let quantified = script.get_assertion_stack(0).assertions[0].formula;
        let terms = &mut script.terms;
        let (variables, body) = (terms.bound(quantified).to_vec(), terms.args(quantified)[2]);
        let rewritten = rule(terms, body);
        smtlib(terms, &variables).term(rewritten)
    }

    #[test]
    fn constant_duplicate_and_implied_conjuncts_are_dropped() {
        let formula = "(and (>= (- y y) 0) (>= (+ x 1) 1) (> x 0) (>= x 1) (<= x 9))";
        let simplified = rewrite(formula, simplify_conjunction);
        assert!(
            ["(and (>= x 1) (<= x 9))", "(and (<= x 9) (>= x 1))"].contains(&&*simplified),
            "{simplified}"
        );
    }

    #[test]
    fn comparisons_have_no_negative_summands() {
        for (formula, expected) in [
            ("(<= (+ x (- y)) (- 1))", "(> y x)"),
            ("(> (+ x (- y)) (- 1))", "(<= y x)"),
            ("(<= (- x y) 3)", "(<= x (+ y 3))"),
            ("(<= (- x y) (- 3))", "(<= (+ x 3) y)"),
            ("(= (- (* 2 x) y) 0)", "(= y (* 2 x))"),
        ] {
            assert_eq!(rewrite(formula, balance_comparisons), expected);
        }
    }
}

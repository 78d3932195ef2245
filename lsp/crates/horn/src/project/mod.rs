//! Model-based projection: quantifier elimination that keeps only the case that a model is in.

mod eliminate;
mod implicant;
#[cfg(test)]
mod tests;
mod theories;

use logic::{Linear, Number, Relation, Sort, Term, TermMap, Terms, Valuation};

use crate::cube;

/// A conjunction that holds in the model.
struct Projection<'a> {
    terms: &'a mut Terms,
    model: &'a mut Valuation,
    kept: &'a TermMap<Term>,
    booleans: Vec<(Term, bool)>,
    constraints: Vec<Constraint>,
}

#[derive(Clone)]
struct Constraint {
    sum: Linear,
    kind: Kind,
}

#[derive(Clone, PartialEq)]
enum Kind {
    Compared(Relation),
    DivisibleBy(Number),
}

/// Literals that hold in `model`, and under which the variables outside `kept` can be chosen to
/// make all `formulas` true, as they are in `model`. `kept` also renames the remaining variables.
pub(crate) fn project(
    terms: &mut Terms,
    formulas: &[Term],
    model: &mut Valuation,
    kept: &TermMap<Term>,
) -> Vec<Term> {
    if !terms.has_structured_subterm(formulas.iter().copied()) {
        return project_arithmetic(terms, formulas, model, kept);
    }
    // Each remaining observation of an array or a datatype is treated as a kept variable.
    let literals = theories::eliminate_structured_variables(terms, formulas, model, kept);
    let (mut names, mut renaming) = (kept.clone(), kept.clone());
    for term in terms.subterms(literals.iter().copied()) {
        if terms.args(term).first().is_some_and(|&arg| terms.sort(arg).is_structured()) {
            names.insert(term, terms.substitute(term, &mut renaming));
        }
    }
    project_arithmetic(terms, &literals, model, &names)
}

fn project_arithmetic(
    terms: &mut Terms,
    formulas: &[Term],
    model: &mut Valuation,
    kept: &TermMap<Term>,
) -> Vec<Term> {
    let mut projection =
        Projection { terms, model, kept, booleans: Vec::new(), constraints: Vec::new() };
    projection.collect(formulas);
    projection.eliminate();
    projection.into_cube()
}

impl Projection<'_> {
    /// Compound leaves stay if all their variables do.
    fn stays(&self, leaf: Term) -> bool {
        self.kept.contains_key(&leaf)
            || self.terms.op(leaf) != logic::Op::Ite
                && self.terms.args(leaf).first().is_some_and(|&arg| {
                    let is_kept_variable = |inner: Term| self.kept.contains_key(&inner);
                    Linear::from_term(self.terms, arg).leaves().all(is_kept_variable)
                })
    }

    fn into_cube(self) -> Vec<Term> {
        let Projection { terms, kept, booleans, constraints, .. } = self;
        let mut literals: Vec<Term> =
            booleans.iter().map(|&(v, sign)| terms.signed(v, sign)).collect();
        for Constraint { sum, kind } in constraints {
            let renamed = renamed(terms, &sum, kept);
            match kind {
                Kind::DivisibleBy(modulus) => {
                    literals.push(divisibility(terms, &renamed, &modulus))
                }
                Kind::Compared(Relation::Eq) => {
                    literals.push(
                        renamed.clone().scaled(&Number::MINUS_ONE).compare(Relation::Le, terms),
                    );
                    literals.push(renamed.compare(Relation::Le, terms));
                }
                Kind::Compared(relation) => literals.push(renamed.compare(relation, terms)),
            }
        }
        cube::normalize_cube(terms, literals)
    }
}

/// A sum of leaves that stay, in the new names. Quotients and remainders are built anew from
/// their dividends, in which an eliminated variable may occur and cancel out.
fn renamed(terms: &mut Terms, sum: &Linear, kept: &TermMap<Term>) -> Linear {
    let mut parts = Vec::new();
    for (leaf, factor) in sum.monomials() {
        let name = kept.get(leaf).copied().unwrap_or_else(|| {
            let mut args = terms.args(*leaf).to_vec();
            let dividend = renamed(terms, &Linear::from_term(terms, args[0]), kept);
            args[0] = dividend.to_term(terms, terms.sort(args[0]));
            terms.apply(terms.op(*leaf), Sort::Int, &args)
        });
        parts.push((name, factor.clone()));
    }
    let mut result = Linear::combination(terms, parts);
    result.constant += &sum.constant;
    result
}

/// The literal for "`modulus` divides `sum`".
pub(crate) fn divisibility(terms: &mut Terms, sum: &Linear, modulus: &Number) -> Term {
    let common = sum.content().gcd(&sum.constant).gcd(modulus);
    let modulus = modulus / &common;
    let reduce = |value: &Number| (value / &common).rem_euclid(&modulus);
    let dividend: Linear = sum.monomials().iter().map(|(leaf, a)| (*leaf, reduce(a))).collect();
    let (dividend, remainder) = (dividend.to_term(terms, Sort::Int), reduce(&-&sum.constant));
    let (modulus, remainder) = (terms.int(modulus), terms.int(remainder));
    let actual = terms.modulo(dividend, modulus);
    terms.eq(actual, remainder)
}

//! Finds the assignments that compilers hide in case splits, so that they can be substituted:
//! `(c → x = a) ∧ (¬c → x = b)` becomes `x = ite(c, a, b)`.

use logic::{Op, Sort, Term, TermMap, Terms};

/// Branches with more conjuncts are left alone, since matching them takes quadratic time.
const MAX_BRANCH_WIDTH: usize = 256;
const MAX_IMPLICATION_LENGTH: usize = 5;

/// Rewrites the top of `term` to something equivalent.
pub(super) fn recover(terms: &mut Terms, term: Term) -> Term {
    match (terms.op(term), terms.args(term)) {
        (Op::And, _) => pair_implications(terms, term),
        (Op::Or, _) => factor_cases(terms, term),
        (Op::Ite, &[condition, then, otherwise]) if terms.sort(term) == Sort::Bool => {
            join(terms, condition, then, otherwise).unwrap_or(term)
        }
        _ => term,
    }
}

fn pair_implications(terms: &mut Terms, conjunction: Term) -> Term {
    let mut parts = terms.args(conjunction).to_vec();
    let mut is_paired = vec![false; parts.len()];
    // By negated guard: a clause's position and its consequent.
    let mut by_guard: TermMap<Vec<(usize, Term)>> = TermMap::default();
    for position in 0..parts.len() {
        for (guard_negation, consequent) in implications(terms, parts[position]) {
            let condition = terms.not(guard_negation);
            let partners = by_guard.get(&condition).into_iter().flatten().rev().take(8);
            let mut unpaired = partners.filter(|(other, _)| !is_paired[*other]);
            let joined = unpaired.find_map(|&(other, otherwise)| {
                join(terms, condition, consequent, otherwise).map(|joined| (other, joined))
            });
            if let Some((other, joined)) = joined {
                (parts[other], parts[position]) = (joined, Term::TRUE);
                (is_paired[other], is_paired[position]) = (true, true);
                break;
            }
            by_guard.entry(guard_negation).or_default().push((position, consequent));
        }
    }
    terms.and(parts)
}

/// The ways to read a clause as a negated guard and one consequent.
fn implications(terms: &mut Terms, clause: Term) -> Vec<(Term, Term)> {
    if terms.op(clause) != Op::Or || terms.args(clause).len() > MAX_IMPLICATION_LENGTH {
        return Vec::new();
    }
    let parts = terms.args(clause).to_vec();
    let reading = |&consequent: &Term| {
        (terms.or(parts.iter().copied().filter(|&part| part != consequent)), consequent)
    };
    parts.iter().map(reading).collect()
}

/// Moves what all cases share out of a disjunction, and reads two opposite cases as an `ite`.
fn factor_cases(terms: &mut Terms, disjunction: Term) -> Term {
    let cases = terms.args(disjunction).to_vec();
    if cases.iter().any(|&case| terms.op(case) != Op::And) {
        return disjunction;
    }
    let has = |terms: &Terms, case: Term, part: Term| terms.args(case).binary_search(&part).is_ok();
    let mut shared = terms.args(cases[0]).to_vec();
    if let [then, otherwise] = cases[..] {
        for &condition in &shared {
            let opposite = terms.not(condition);
            if has(terms, otherwise, opposite) {
                let then = without(terms, then, &[condition]);
                let otherwise = without(terms, otherwise, &[opposite]);
                match join(terms, condition, then, otherwise) {
                    Some(joined) => return joined,
                    None => break,
                }
            }
        }
    }
    shared.retain(|&part| cases.iter().all(|&case| has(terms, case, part)));
    if shared.is_empty() {
        return disjunction;
    }
    let rests: Vec<Term> = cases.iter().map(|&case| without(terms, case, &shared)).collect();
    shared.push(terms.or(rests));
    terms.and(shared)
}

/// `removed` is sorted.
fn without(terms: &mut Terms, conjunction: Term, removed: &[Term]) -> Term {
    let mut parts = terms.args(conjunction).to_vec();
    parts.retain(|part| removed.binary_search(part).is_err());
    terms.and(parts)
}

/// The ways to read a formula as `variable = value`.
fn assignments(terms: &mut Terms, formula: Term) -> Vec<(Term, Term)> {
    let (atom, positive) = terms.polarity(formula);
    match (terms.op(atom), terms.args(atom)) {
        (Op::Var(_), _) => vec![(atom, positive.into())],
        (Op::Eq, &[left, right]) if positive || terms.sort(left) == Sort::Bool => {
            let mut readings = vec![(left, right), (right, left)];
            readings.retain(|reading| terms.is_var(reading.0));
            readings.iter_mut().for_each(|reading| reading.1 = terms.signed(reading.1, positive));
            readings
        }
        _ => Vec::new(),
    }
}

/// `ite(condition, then, otherwise)` as a conjunction, if both branches assign some variable.
fn join(terms: &mut Terms, condition: Term, then: Term, otherwise: Term) -> Option<Term> {
    let (mut thens, mut otherwises) = (terms.conjuncts(then), terms.conjuncts(otherwise));
    if thens.len().max(otherwises.len()) > MAX_BRANCH_WIDTH {
        return None;
    }
    let mut joined: Vec<Term> = thens.extract_if(.., |part| otherwises.contains(part)).collect();
    otherwises.retain(|part| !joined.contains(part));
    let mut offers: Vec<_> = otherwises.iter().map(|&part| assignments(terms, part)).collect();
    for part in &mut thens {
        let matched = assignments(terms, *part).into_iter().find_map(|(variable, value)| {
            offers.iter().enumerate().find_map(|(position, offer)| {
                let same = offer.iter().find(|reading| reading.0 == variable)?;
                Some((position, variable, value, same.1))
            })
        });
        if let Some((position, variable, value, other_value)) = matched {
            offers[position].clear();
            (*part, otherwises[position]) = (Term::TRUE, Term::TRUE);
            let either = terms.ite(condition, value, other_value);
            joined.push(terms.eq(variable, either));
        }
    }
    if joined.is_empty() {
        return None;
    }
    let (then, otherwise) = (terms.and(thens), terms.and(otherwises));
    joined.push(terms.ite(condition, then, otherwise));
    Some(terms.and(joined))
}

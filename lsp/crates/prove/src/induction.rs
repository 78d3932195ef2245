//! The largest set of candidates that all clauses preserve, as in Houdini.

use horn::Hint;
use logic::{Atom, Clause, Model, System, Term, Terms};
use smt::{Budget, Interrupted, Solver};

/// Removes candidates until `clauses` preserve the rest.
pub(crate) fn retain_inductive(
    terms: &mut Terms,
    system: &System,
    clauses: &[Clause],
    candidates: &mut Vec<Hint>,
    budget: &Budget,
) -> Result<(), Interrupted> {
    loop {
        let count = candidates.len();
        for clause in clauses {
            let mut solver = Solver::new(budget);
            solver.assert(terms, clause.constraint);
            while remove_violated(terms, system, clause, &mut solver, candidates)? {}
        }
        if candidates.len() == count {
            return Ok(());
        }
    }
}

/// Removes the candidates that one model of `clause` violates. Returns whether there were any.
fn remove_violated(
    terms: &mut Terms,
    system: &System,
    clause: &Clause,
    solver: &mut Solver,
    candidates: &mut Vec<Hint>,
) -> Result<bool, Interrupted> {
    let instances = |terms: &mut Terms, atom: &Atom| -> Vec<Term> {
        let parameters = &system.predicates[atom.predicate].parameters;
        let instance = |candidate: &Hint| match candidate.predicate == atom.predicate {
            true => terms.instantiate(candidate.formula, parameters, &atom.args),
            false => Term::TRUE,
        };
        candidates.iter().map(instance).collect()
    };
    let Some(head) = &clause.head else { return Ok(false) };
    let premises: Vec<Term> = clause.body.iter().flat_map(|atom| instances(terms, atom)).collect();
    let required = instances(terms, head);
    let (premises, all) = (terms.and(premises), terms.and(required.iter().copied()));
    let assumptions = [solver.literal(terms, premises), !solver.literal(terms, all)];
    if !solver.check(&assumptions)? {
        return Ok(false);
    }
    let (mut valuation, mut required) =
        (solver.valuation(terms, &clause.variables), required.into_iter());
    let count = candidates.len();
    candidates.retain(|_| required.next().is_some_and(|formula| valuation.holds(terms, formula)));
    Ok(candidates.len() < count)
}

pub(crate) fn build_model(terms: &mut Terms, system: &System, invariants: &[Hint]) -> Model {
    let of = |predicate| {
        terms.and(
            invariants
                .iter()
                .filter(|known| known.predicate == predicate)
                .map(|known| known.formula),
        )
    };
    Model { invariants: (0..system.predicates.len()).map(of).collect() }
}

//! Implications with `mod`. Branching on integers can go on for ever among many congruences, and
//! seldom does among the few that one goal needs.

use logic::{Term, Terms};
use smt::{Budget, Interrupted, Solver};

/// About a millisecond for each conjunct. Every further attempt gets a third more.
const FIRST_TICKS: u64 = 50_000;

/// Makes attempts that each take in the conjuncts of `premise` in another order.
pub(super) fn implies(
    terms: &mut Terms,
    premise: Term,
    goal: Term,
    budget: &Budget,
) -> Result<bool, Interrupted> {
    let mut conjuncts = terms.conjuncts(premise);
    let (mut tick_count, mut rng) =
        (FIRST_TICKS * conjuncts.len() as u64, fastrand::Rng::with_seed(0));
    loop {
        if let Ok(follows) = attempt(terms, &conjuncts, goal, &budget.share(tick_count)) {
            return Ok(follows);
        }
        budget.poll()?;
        rng.shuffle(&mut conjuncts);
        tick_count += tick_count / 3;
    }
}

/// Takes in a conjunct only once a counterexample to the goal breaks it.
fn attempt(
    terms: &mut Terms,
    conjuncts: &[Term],
    goal: Term,
    budget: &Budget,
) -> Result<bool, Interrupted> {
    let (mut solver, fails) = (Solver::new(budget), terms.not(goal));
    let variables = terms.variables(conjuncts.iter().copied());
    solver.assert(terms, fails);
    while solver.check(&[])? {
        let mut model = solver.valuation(terms, &variables);
        let Some(&broken) = conjuncts.iter().find(|&&conjunct| !model.holds(terms, conjunct))
        else {
            return Ok(false);
        };
        solver.assert(terms, broken);
    }
    Ok(true)
}

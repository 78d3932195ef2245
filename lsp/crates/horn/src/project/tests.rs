use logic::{Sort, Term, Valuation};
use smt::{Budget, Solver};

use super::project;
use crate::program::{pairs, pins, twins};
use crate::random::for_each_seed;

/// The cube holds in the model, has only the new names, and every state in it extends to a
/// solution. The last is tried on its corners, which the solver's models are, and on a grid.
#[test]
fn a_projection_covers_its_model_and_only_solutions() {
    for_each_seed(3000, |random| {
        let sorts = random.sorts();
        let variables: Vec<Term> =
            (0..5).map(|index| random.variable(sorts[index % sorts.len()])).collect();
        let value = |&variable: &Term| (variable, random.value(random.terms.sort(variable)));
        let mut model: Valuation = variables.iter().map(value).collect();
        let true_formula = |_| {
            let formula = random.term(Sort::Bool, 3);
            random.terms.signed(formula, model.holds(&random.terms, formula))
        };
        let formulas: Vec<Term> = (0..5).map(true_formula).collect();
        let kept: Vec<Term> = variables.into_iter().filter(|_| random.rng.bool()).collect();
        let names = twins(&mut random.terms, &kept);
        let mut states = vec![model.evaluate_all(&random.terms, &kept)];
        for _ in 0..20 {
            states.push(kept.iter().map(|&v| random.value(random.terms.sort(v)).into()).collect());
        }

        let terms = &mut random.terms;
        let cube = project(terms, &formulas, &mut model, &pairs(&kept, &names));
        let cube = terms.and(cube);
        assert!(terms.variables([cube]).iter().all(|variable| names.contains(variable)));
        let is_inside = |state: &Vec<logic::Value>| {
            Valuation::from_iter(names.iter().copied().zip(state.clone())).holds(terms, cube)
        };
        assert!(is_inside(&states[0]));
        states.retain(is_inside);

        let mut solver = Solver::new(&Budget::unlimited().share(300_000));
        let inside = solver.literal(terms, cube);
        if solver.check(&[inside]) == Ok(true) {
            states.push(solver.valuation(terms, &names).evaluate_all(terms, &names));
        }
        states.iter().all(|state| {
            let given = [pins(terms, &kept, state), formulas.clone()].concat();
            let given = solver.literals(terms, &given);
            solver.check(&given).inspect(|&extends| assert!(extends)).is_ok()
        })
    });
}

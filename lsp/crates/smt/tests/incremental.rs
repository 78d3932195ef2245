//! One solver through many checks, against brute force on a small box of integers.

use fastrand::Rng;
use logic::{Linear, Number, Relation, Sort, Term, Terms, Valuation};
use smt::{Budget, Interrupted, Lit, Solver};

const REACH: i64 = 3;

struct Session {
    rng: Rng,
    terms: Terms,
    variables: Vec<Term>,
    points: Vec<Valuation>,
    solver: Solver,
}

impl Session {
    fn new(seed: u64) -> Session {
        let (mut terms, mut solver) = (Terms::default(), Solver::new(&Budget::unlimited()));
        let variables = Vec::from(["x", "y", "z"].map(|name| terms.variable(name, Sort::Int)));
        let mut points = vec![Valuation::default()];
        for &variable in &variables {
            let (low, high) = (terms.int(-REACH), terms.int(REACH));
            for bound in [terms.le(low, variable), terms.le(variable, high)] {
                solver.assert(&terms, bound);
            }
            let extend = |mut point: Valuation, value: i64| {
                point.set(variable, value.into());
                point
            };
            points = points
                .iter()
                .flat_map(|p| (-REACH..=REACH).map(|v| extend(p.clone(), v)))
                .collect();
        }
        Session { rng: Rng::with_seed(seed), terms, variables, points, solver }
    }

    fn literal(&mut self) -> Term {
        let mut sum: Linear =
            self.variables.iter().map(|&v| (v, self.rng.i64(-2..4).into())).collect();
        sum.constant = self.rng.i64(-5..6).into();
        let relation = [Relation::Le, Relation::Lt, Relation::Eq][self.rng.usize(..3)];
        let atom = sum.compare(relation, &mut self.terms);
        self.terms.signed(atom, self.rng.bool())
    }

    fn clause(&mut self) -> Term {
        let literals: Vec<Term> = (0..self.rng.u8(1..4)).map(|_| self.literal()).collect();
        self.terms.or(literals)
    }

    fn is_satisfiable(&mut self, formulas: &[Term]) -> bool {
        self.points.iter_mut().any(|point| formulas.iter().all(|&f| point.holds(&self.terms, f)))
    }
}

#[test]
fn answers_models_and_cores_stay_right_as_queries_change() {
    let mut answers = [0, 0];
    for seed in 0..40 {
        let mut session = Session::new(seed);
        let mut assumed: Vec<(Lit, Term)> = Vec::new();
        for _ in 0..150 {
            // Queries share a prefix, as IC3's do.
            for (guard, _) in assumed.split_off(session.rng.usize(..=assumed.len())) {
                session.solver.retire(guard);
            }
            for _ in 0..session.rng.u8(1..7) {
                let (guard, clause) = (session.solver.guard(), session.clause());
                session.solver.assert_under(&session.terms, guard, clause);
                assumed.push((guard, clause));
            }
            let (guards, formulas): (Vec<Lit>, Vec<Term>) = assumed.iter().copied().unzip();
            let is_satisfiable = session.solver.check(&guards).unwrap();
            answers[usize::from(is_satisfiable)] += 1;
            if is_satisfiable {
                let mut model = session.solver.valuation(&session.terms, &session.variables);
                assert!(formulas.iter().all(|&f| model.holds(&session.terms, f)), "seed {seed}");
            } else {
                let core =
                    assumed.iter().filter(|(guard, _)| session.solver.core().contains(guard));
                let core: Vec<Term> = core.map(|pair| pair.1).collect();
                assert!(!session.is_satisfiable(&core), "seed {seed}");
            }
        }
    }
    assert!(answers.iter().all(|&count| count > 1000), "{answers:?}");
}

/// `Σ coefficient * variable + constant relation 0`.
fn constraint(terms: &mut Terms, variables: &[Term], row: &[i64], relation: Relation) -> Term {
    let mut sum: Linear = variables.iter().zip(row).map(|(&v, &a)| (v, a.into())).collect();
    sum.constant = row[variables.len()].into();
    sum.compare(relation, terms)
}

#[test]
fn a_farkas_certificate_adds_up_to_its_margin() {
    let (mut terms, mut solver) = (Terms::default(), Solver::new(&Budget::unlimited()));
    let variables = ["x", "y"].map(|name| terms.variable(name, Sort::Real));
    let rows = [[2, 3, -1], [-1, 0, 2], [0, -1, 1]];
    let bounds = rows.map(|row| constraint(&mut terms, &variables, &row, Relation::Le));
    let lits = solver.literals(&terms, &bounds);
    let (is_satisfiable, certificates) = solver.check_with_farkas(&lits).unwrap();
    assert!(!is_satisfiable);
    let mut total = Linear::default();
    for (lit, multiple) in &certificates[0].multiples {
        let bound = bounds[lits.iter().position(|other| other == lit).unwrap()];
        total.add_scaled(multiple, &Linear::from_literal(&terms, bound).unwrap().0);
    }
    assert!(certificates[0].margin > Number::ZERO);
    assert_eq!(total, certificates[0].margin.clone().into());
}

#[test]
fn unbounded_integer_problems_that_defeat_plain_branching_are_refuted() {
    use Relation::{Eq, Le};
    let parity = [([1, -2, 0, 0], Eq), ([1, 0, -2, -1], Eq)];
    let gap = [([1, -16, 16, 0], Eq), ([-1, 0, 0, 1], Le), ([1, 0, 0, -15], Le)];
    let prism = [([-3, 3, 1, 1], Le), ([3, -3, 1, -2], Le), ([0, 0, -1, 0], Le)];
    for problem in [&parity[..], &gap, &prism] {
        let (mut terms, mut solver) =
            (Terms::default(), Solver::new(&Budget::unlimited().share(100_000)));
        let variables = ["x", "y", "z"].map(|name| terms.variable(name, Sort::Int));
        for (row, relation) in problem {
            let formula = constraint(&mut terms, &variables, row, *relation);
            solver.assert(&terms, formula);
        }
        assert_eq!(solver.check(&[]), Ok(false), "{problem:?}");
    }
}

#[test]
fn an_exhausted_budget_interrupts_a_check() {
    assert_eq!(Solver::new(&Budget::new(|_| false)).check(&[]), Err(Interrupted));
}

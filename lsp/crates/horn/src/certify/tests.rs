//! The check of certificates must reject each kind of wrong one. It needs no z3 for these.

use super::Rejection;
use crate::certify;
use crate::z3::{Limits, Z3};
use logic::{Derivation, Model, Number, Sort, Step, System, Term, Terms};
use smtlib::read::Script;

fn counter() -> (Terms, System) {
    let mut script = Script::read(
        "(declare-fun count (Int) Bool) (declare-fun other (Int) Bool)
         (assert (count 0))
         (assert (forall ((n Int)) (=> (and (count n) (< n 1)) (count (+ n 1)))))
         (assert (forall ((n Int)) (=> (count n) (< n 1))))
         (assert (other 1))
         (check-sat)",
    );
    let system = script.problem(0).system;
    (script.terms, system)
}

#[test]
fn a_model_must_satisfy_every_clause() {
    let (mut terms, mut system) = counter();
    let (n, stray) = (system.predicates[0].parameters[0], terms.variable("stray", Sort::Int));
    let [zero, one] = [0, 1].map(|bound| terms.int(bound));
    let [low, high, open] = [zero, one, stray].map(|bound| terms.le(n, bound));
    let mut check = |system: &System, invariants: &[Term]| {
        certify::model(
            &mut terms,
            system,
            &Model { invariants: invariants.to_vec() },
            &mut Z3::new("", Limits::default()),
        )
    };
    assert_eq!(check(&system, &[Term::FALSE, Term::TRUE]), Err(Rejection::Violated(0)));
    assert_eq!(check(&system, &[low, Term::TRUE]), Err(Rejection::Violated(1)));
    assert_eq!(check(&system, &[high, Term::TRUE]), Err(Rejection::Violated(2)));
    assert_eq!(check(&system, &[open, Term::TRUE]), Err(Rejection::MalformedModel));
    assert_eq!(check(&system, &[high]), Err(Rejection::MalformedModel));
    system.clauses.remove(2);
    assert_eq!(check(&system, &[high, Term::TRUE]), Ok(()));
}

#[test]
fn a_derivation_must_hold_at_every_step() {
    let (mut terms, system) = counter();
    let [zero, one] = [0, 1].map(|value| terms.int(value));
    let real = terms.number(Number::ONE, Sort::Real);
    let mut check = |steps: &[(usize, &[Term], &[usize])]| {
        let step = |&(clause, values, premises): &(usize, &[Term], &[usize])| Step {
            clause,
            values: values.to_vec(),
            premises: premises.to_vec(),
        };
        certify::derivation(
            &mut terms,
            &system,
            &Derivation { steps: steps.iter().map(step).collect() },
            &mut Z3::new("", Limits::default()),
        )
    };
    let (start, step) = ((0, &[][..], &[][..]), (1, &[zero][..], &[0][..]));
    assert_eq!(check(&[start, step, (2, &[one], &[1])]), Ok(()));
    assert_eq!(check(&[start, step]), Err(Rejection::NoQuery));
    assert_eq!(check(&[]), Err(Rejection::NoQuery));
    // A false constraint, another fact, no premise, a circle, a wrong sort and another predicate.
    assert_eq!(check(&[start, (2, &[zero], &[0])]), Err(Rejection::InvalidStep(1)));
    assert_eq!(check(&[start, (2, &[one], &[0])]), Err(Rejection::InvalidStep(1)));
    assert_eq!(check(&[(2, &[one], &[])]), Err(Rejection::InvalidStep(0)));
    assert_eq!(check(&[(2, &[one], &[0])]), Err(Rejection::InvalidStep(0)));
    assert_eq!(check(&[start, step, (2, &[real], &[1])]), Err(Rejection::InvalidStep(2)));
    assert_eq!(check(&[(3, &[], &[]), (2, &[one], &[0])]), Err(Rejection::InvalidStep(1)));
}

#[test]
fn a_model_with_remainders_is_judged_by_all_its_conjuncts() {
    let verdict = |invariant: &str| {
        let mut script = Script::read(&format!(
            "(declare-fun p (Int Int) Bool) (declare-fun expected (Int Int) Bool)
             (assert (forall ((x Int) (y Int)) (=> {invariant} (expected x y))))
             (assert (p 5 0))
             (assert (forall ((x Int) (y Int)) (=> (p x y) (p (- 12 (* 6 x)) (+ y (* 2 x) 4)))))
             (assert (forall ((x Int) (y Int)) (=> (p x y) (not (= y 1001)))))
             (check-sat)"
        ));
        let (system, terms) = (script.problem(0).system, &mut script.terms);
        let written = &system.clauses[0];
        let parameters = &system.predicates[0].parameters;
        let invariant =
            terms.instantiate(written.constraint, &written.head.as_ref().unwrap().args, parameters);
        let model = Model { invariants: vec![invariant, Term::TRUE] };
        certify::model(terms, &system, &model, &mut Z3::new("", Limits::default()))
    };
    assert_eq!(
        verdict("(and (= (mod (+ x 1) 1) 0) (= (mod y 2) 0) (not (= (mod x 6) 1)))"),
        Ok(())
    );
    assert_eq!(verdict("(and (= (mod y 2) 0) (= (mod x 7) 5))"), Err(Rejection::Violated(2)));
}

//! Systems with arrays, datatypes and bit-vectors, each with the invariant or the counterexample
//! that the user sees. Every answer is certified.

use horn::certify::{self, Rejection};
use horn::z3::{Limits, Z3};
use horn::{Answer, Options, find_unsupported_term};
use logic::infix::infix;
use logic::{Model, Term};
use smtlib::read::Script;

/// About 0.2 s.
const TICK_LIMIT: u64 = 10_000_000;
const ARRAY: &str = "(Array Int Int)";
const WORD: &str = "(_ BitVec 32)";
const LIST: &str = "(declare-datatype Stack ((empty) (push (top Int) (rest Stack))))";

/// A predicate `p` over `parameters`, and a clause over them for each element of `clauses`.
fn read_system(declarations: &str, parameters: &[(&str, &str)], clauses: &[&str]) -> Script {
    let sorts: String = parameters.iter().map(|(_, sort)| format!("{sort} ")).collect();
    let binders: String =
        parameters.iter().map(|(name, sort)| format!("({name} {sort})")).collect();
    let format_clause = |clause| format!("(assert (forall ({binders}(k Int)) (=> {clause})))");
    let clauses: String = clauses.iter().map(format_clause).collect();
    let script =
        Script::read(&format!("{declarations}(declare-fun p ({sorts}) Bool){clauses}(check-sat)"));
    assert_eq!(script.errors, []);
    script
}

/// The invariant of `p`, or the values of the last step of the counterexample.
fn solve(declarations: &str, parameters: &[(&str, &str)], clauses: &[&str]) -> String {
    let mut script = read_system(declarations, parameters, clauses);
    let (system, terms) = (script.problem(0).system, &mut script.terms);
    assert_eq!(find_unsupported_term(terms, system.terms()), None);
    let options = Options { tick_limit: Some(TICK_LIMIT), ..Options::default() };
    // With invalid declarations, any call of z3 fails.
    let mut z3 = Z3::new("(unavailable)", Limits::default());
    match horn::solve(terms, &system, &options).answer {
        Answer::Safe(model) => {
            certify::model(terms, &system, &model, &mut z3).unwrap();
            infix(terms, model.invariants[0], 500)
        }
        Answer::Unsafe(derivation) => {
            certify::derivation(terms, &system, &derivation, &mut z3).unwrap();
            format!("unsafe: {}", infix(terms, derivation.steps.last().unwrap().values[0], 500))
        }
        Answer::Unknown => "unknown".into(),
    }
}

#[test]
fn a_loop_that_fills_an_array_gets_a_quantified_invariant() {
    let clauses = [
        "(= n 0) (p a n)",
        "(p a n) (p (store a n 7) (+ n 1))",
        "(p a n) (<= 0 k) (< k n) (= (select a k) 7)",
    ];
    assert_eq!(
        solve("", &[("a", ARRAY), ("n", "Int")], &clauses),
        "forall i: i <= -1 || n <= i || a[i] == 7"
    );
}

#[test]
fn cells_are_relative_to_the_base_of_each_array() {
    let parameters = [("a", ARRAY), ("b", ARRAY), ("x", "Int"), ("y", "Int"), ("n", "Int")];
    let clauses = [
        "(= n 0) (p a b x y n)",
        "(p a b x y n) (p (store a (+ x n) (select b (+ y n))) b x y (+ n 1))",
        "(p a b x y n) (<= 0 k) (< k n) (= (select a (+ x k)) (select b (+ y k)))",
    ];
    let invariant = solve("", &parameters, &clauses);
    assert!(invariant.contains("a[x + i]") && invariant.contains("b[y + i]"), "{invariant}");
}

#[test]
fn an_array_counterexample_has_concrete_values() {
    let clauses = [
        "(= a ((as const (Array Int Int)) 0)) (p a)",
        "(p a) (p (store a 3 (+ (select a 3) 1)))",
        "(p a) (< (select a 3) 2)",
    ];
    assert_eq!(solve("", &[("a", ARRAY)], &clauses), "unsafe: const(0)[3 := 2]");
}

#[test]
fn invariants_name_fields_and_constructors() {
    let declarations = "(declare-datatype Mode ((idle) (busy) (failed)))
        (declare-datatype Job ((job (mode Mode) (load Int))))";
    let clauses = [
        "(= j (job idle 0)) (p j)",
        "(p j) (p (job (ite (< (load j) 0) failed busy) (+ (load j) 1)))",
        "(p j) (distinct (mode j) failed)",
    ];
    let invariant = solve(declarations, &[("j", "Job")], &clauses);
    assert!(
        invariant.contains("load(j) >= 0") && invariant.contains("is-idle(mode(j))"),
        "{invariant}"
    );
}

#[test]
fn a_recursive_counterexample_is_a_constructor_term() {
    let clauses = [
        "(= s empty) (= n 0) (p s n)",
        "(p s n) (p (push n s) (+ n 1))",
        "(p s n) ((_ is push) s) (< (top s) 1)",
    ];
    assert_eq!(
        solve(LIST, &[("s", "Stack"), ("n", "Int")], &clauses),
        "unsafe: push(1, push(0, empty))"
    );
}

#[test]
fn a_selector_of_another_constructor_may_have_any_value() {
    let mut script =
        read_system(LIST, &[("s", "Stack")], &["(= s empty) (p s)", "(p s) (= (top s) 0)"]);
    let (system, terms) = (script.problem(0).system, &mut script.terms);
    let model =
        Model { invariants: vec![terms.apply_tester(0, system.predicates[0].parameters[0])] };
    let mut z3 = Z3::new("", Limits::default());
    assert_eq!(certify::model(terms, &system, &model, &mut z3), Err(Rejection::Violated(1)));
}

#[test]
fn bit_vector_invariants_are_bit_vector_formulas() {
    let clauses = [
        "(= x #x00000000) (p x)",
        "(p x) (bvult x #x00000064) (p (bvadd x #x00000001))",
        "(p x) (bvule x #x00000064)",
    ];
    assert_eq!(solve("", &[("x", WORD)], &clauses), "x <=u #x00000064");
}

#[test]
fn bit_vector_arithmetic_wraps_around() {
    let clauses =
        ["(= x #x7ffffffe) (p x)", "(p x) (p (bvadd x #x00000001))", "(p x) (bvsge x #x00000000)"];
    assert_eq!(solve("", &[("x", WORD)], &clauses), "unsafe: #x80000000");
}

#[test]
fn a_congruence_of_two_counters_is_found() {
    let clauses = [
        "(= x 1) (= y 0) (p x y)",
        "(p x y) (p (+ x 5) (+ y 2))",
        "(p x y) (p (- x 3) y)",
        "(p x y) (distinct x y)",
    ];
    assert_eq!(solve("", &[("x", "Int"), ("y", "Int")], &clauses), "(x + 2 * y) mod 3 == 1");
}

#[test]
fn sorts_without_a_decision_procedure_are_reported() {
    let redeclared = "(push)(declare-datatype T ((a)))(pop)(declare-datatype T ((a) (b)))";
    for (declarations, sort) in [
        ("", "(Array Bool Int)"),
        ("", "(Array Int (_ BitVec 8))"),
        ("", "(_ BitVec 5000)"),
        ("(declare-datatype T ((leaf) (node (children (Array Int T)))))", "T"),
        ("(declare-datatype T ((loop (next T))))", "T"),
        ("(declare-datatypes ((T 1)) ((par (X) ((end) (nest (inner (T (T X))))))))", "(T Int)"),
        (redeclared, "T"),
    ] {
        let mut script = read_system(declarations, &[("x", sort)], &["true (p x)"]);
        let system = script.problem(0).system;
        let term: Option<Term> = find_unsupported_term(&script.terms, system.terms());
        assert!(term.is_some(), "{declarations} {sort}");
    }
}

use logic::infix::{conjuncts, infix};
use logic::{Term, Terms};
use smtlib::print::smtlib;
use smtlib::read::Environment;
use smtlib::syntax::Commands;

const VARIABLES: &str =
    "(declare-var x Int) (declare-var y Int) (declare-var r Real) (declare-var a Bool)
    (declare-var b Bool) (declare-var |c d| Bool) (declare-var m (Array Int Int))";

/// The term, its store, and its text as SMT-LIB, which must read back as the same formula.
fn read(text: &str) -> (Terms, Term, String) {
    let (mut terms, mut environment) = (Terms::default(), Environment::default());
    for command in Commands::new(VARIABLES) {
        environment.declare(&mut terms, command.unwrap().root()).unwrap();
    }
    let mut term = |terms: &mut Terms, text: &str| {
        let command = format!("(assert {text})");
        environment
            .term(terms, Commands::new(&command).next().unwrap().unwrap().root().first())
            .unwrap()
    };
    let first = term(&mut terms, text);
    let printed = smtlib(&terms, &terms.variables([first])).term(first);
    let again = term(&mut terms, &printed);
    assert_eq!(infix(&terms, again, 1000), infix(&terms, first, 1000), "{printed}");
    (terms, first, printed)
}

#[track_caller]
fn check(text: &str, expected: &str) {
    let (terms, term, _) = read(text);
    assert_eq!(infix(&terms, term, 100), expected);
}

#[test]
fn comparisons_have_no_negative_coefficients() {
    check("(<= (+ (* (- 2) x) y 3) 0)", "y <= 2 * x - 3");
    check("(not (<= x 2))", "x >= 3");
    check("(<= (+ x 1) y)", "x < y");
    check("(< (- r) (- 0.5))", "r > 1/2");
    check("(distinct (+ x y) 0)", "x + y != 0");
    check("(< x r)", "x < r");
}

#[test]
fn parentheses_stand_where_they_are_needed() {
    check("(and a (or b |c d|))", "a && (b || |c d|)");
    check("(or (not a) (= x 0) (not b))", "a && b => x == 0");
    check("(not (and a b))", "!a || !b");
    check("(= a (< x y))", "a != (y <= x)");
    check("(= (* 2 (mod (+ x 1) 3)) (- (div y 2)))", "2 * ((x + 1) mod 3) + (y div 2) == 0");
    check("(> (ite a x (- 1)) (* x (- y 1)))", "x * (y - 1) < (if a then x else -1)");
    check("(= (select (store m x 1) y) 0)", "m[x := 1][y] == 0");
}

#[test]
fn conjuncts_come_shortest_first_and_stop_at_the_limit() {
    let (mut terms, term, _) = read("(and (or a b) (< (+ x y) 100) |c d|)");
    assert_eq!(conjuncts(&mut terms, term, 100), ["|c d|", "(a || b)", "x + y <= 99"]);
    assert_eq!(conjuncts(&mut terms, term, 10), ["|c d|", "(a || b)", "…"]);
}

#[test]
fn smtlib_has_standard_numbers_and_names_large_shared_terms() {
    assert_eq!(
        read("(and |c d| (>= r -0.25) (< x -3))").2,
        "(and |c d| (>= r (- (/ 1.0 4.0))) (< x (- 3)))"
    );
    let large = "(+ x y (mod x 2) (mod x 3) (mod x 4) (mod x 5))";
    assert_eq!(read(&format!("(<= 0 {large} 9)")).2.matches("(mod x 5)").count(), 1);
}

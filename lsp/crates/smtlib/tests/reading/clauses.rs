use logic::Atom;
use logic::infix::infix;
use smtlib::read::Script;

const PRELUDE: &str = "(declare-fun p (Int) Bool) (declare-fun q (Int) Bool) (declare-const c Int)";

/// The clauses of `(assert (forall ((x Int)) FORMULA))`, or why there are none.
#[track_caller]
fn check(formula: &str, expected: &[&str]) {
    let mut script =
        Script::read(&format!("{PRELUDE} (assert (forall ((x Int)) {formula})) (check-sat)"));
    assert_eq!(script.errors, []);
    if let Some(why) = &script.checks[0].not_horn {
        return assert_eq!([&why.message["this is not a Horn clause ".len()..]], expected);
    }
    let system = script.problem(0).system;
    let show = |term| infix(&script.terms, term, 100);
    let atom =
        |atom: &Atom| format!("{}({})", system.predicates[atom.predicate].name, show(atom.args[0]));
    let clauses = system.clauses.iter().map(|clause| {
        let body = Vec::from_iter(clause.body.iter().map(atom).chain([show(clause.constraint)]))
            .join(", ");
        format!("{} :- {body}", clause.head.as_ref().map_or("false".into(), atom))
    });
    assert_eq!(clauses.collect::<Vec<_>>(), expected);
}

#[test]
fn negations_are_pushed_in() {
    check("(or (not (p x)) (> x 3) (q x))", &["q(x) :- p(x), x <= 3"]);
    check("(not (and (p x) (not (q (+ x 1)))))", &["q(x + 1) :- p(x), true"]);
    check("(=> (p x) (< x 0))", &["false :- p(x), x >= 0"]);
}

#[test]
fn only_predicates_split_a_clause() {
    check(
        "(=> (or (p x) (= x 1) (= x 2)) (q x))",
        &["q(x) :- p(x), true", "q(x) :- x == 1 || x == 2"],
    );
    check("(= (p x) (q x))", &["q(x) :- p(x), true", "p(x) :- q(x), true"]);
}

#[test]
fn quantifiers_are_pulled_out_where_they_can_be() {
    check("(=> (exists ((y Int)) (and (p y) (< x y))) (q x))", &["q(x) :- p(y), x < y"]);
    check("(=> (forall ((unused Int)) (p x)) (q x))", &["q(x) :- p(x), true"]);
    check("(=> (forall ((y Int)) (< x y)) (q x))", &["q(x) :- forall y: x < y"]);
}

#[test]
fn what_is_not_horn_says_why() {
    check("(or (p x) (q x))", &["(more than one predicate is in its head)"]);
    check("(p (ite (q x) 1 2))", &["(a predicate is used inside a term)"]);
    check("(=> (< x c) (p x))", &["(`c` is neither a predicate nor a bound variable)"]);
    check(
        "(exists ((y Int)) (p y))",
        &["(a predicate is under a quantifier that cannot be moved to the front as `forall`)"],
    );
}

#[test]
fn atoms_know_their_place_and_parameters_take_the_users_names() {
    let text = "(declare-fun p (Int Int Int) Bool)
        (assert (forall ((next Int) (i Int) (n Int)) (=> (and (p i n 0) (> next i)) (p next n 1))))
        (check-sat)";
    let mut script = Script::read(text);
    let system = script.problem(0).system;
    let places: Vec<&str> =
        system.clauses[0].atoms().map(|atom| &text[atom.span.clone()]).collect();
    assert_eq!(places, ["(p i n 0)", "(p next n 1)"]);
    let names: Vec<&str> =
        system.predicates[0].parameters.iter().map(|&p| script.terms.name(p)).collect();
    assert_eq!(names, ["i", "n", "x3"]);
}

#[test]
fn odd_white_space_and_bare_non_ascii_names_are_read() {
    let script = Script::read(
        "\u{feff}(declare-fun\u{a0}zähler\t(Int) Bool); note\r(assert(zähler 1))\r\n(check-sat)",
    );
    assert_eq!((script.errors.len(), script.clauses.len(), script.checks.len()), (0, 1, 1));
}

//! Deep and shared input, on a test thread's small stack.

use logic::infix::infix;
use smtlib::print::smtlib;
use smtlib::read::Script;
use smtlib::syntax::MAX_DEPTH;

const PRELUDE: &str = "(declare-fun p (Int) Bool) (declare-fun q (Int) Bool)";

/// `(let ((a FIRST)) (let ((a NEXT)) ... LAST))`, asserted for all `x`.
fn nested(first: &str, next: &str, last: &str, depth: usize) -> String {
    let (lets, ends) = (format!("(let ((a {next})) ").repeat(depth), ")".repeat(depth));
    format!(
        "{PRELUDE} (assert (forall ((x Int)) (let ((a {first})) {lets}{last}{ends}))) (check-sat)"
    )
}

#[test]
fn a_deep_doubling_term_is_read_and_printed_in_linear_size() {
    let text = nested("x", "(+ a (mod a 3))", "(=> (> a 0) (p x))", 30_000);
    let (script, symbols) = smtlib::navigation::read(&text);
    assert_eq!(script.errors, []);
    assert_eq!(symbols.references(text.find("(x Int)").unwrap() + 1).len(), 3);
    let constraint = script.clauses[0].constraint;
    assert!(smtlib(&script.terms, &[]).term(constraint).len() < 3 * text.len());
    assert_eq!(infix(&script.terms, constraint, 40).chars().count(), 40);
}

#[test]
fn shared_and_alternating_predicates_make_linearly_many_clauses() {
    let doubling_body = "(or (and a (p (+ x #))) (and a (q (+ x #))))";
    let doubling_head = "(and (=> (p (+ x #)) a) (=> (q (+ x #)) a))";
    for (next, last) in [(doubling_body, "(not a)"), (doubling_head, "a")] {
        let levels = nested("(p x)", next, last, 300);
        let text: String = levels
            .split('#')
            .zip(0..)
            .map(|(part, n)| if n == 0 { part.into() } else { format!("{n}{part}") })
            .collect();
        let script = Script::read(&text);
        assert_eq!((&script.errors[..], &script.checks[0].not_horn), (&[][..], &None));
        assert!((300..300 * 32).contains(&script.clauses.len()), "{}", script.clauses.len());
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let message = |text: &str| Script::read(text).errors[0].message.clone();
    let deep = format!("(assert {}true{})", "(not ".repeat(MAX_DEPTH), ")".repeat(MAX_DEPTH));
    assert_eq!(message(&deep), "nested deeper than the limit of 200000");
    assert_eq!(
        message(&format!("(assert (> {} 0))", "9".repeat(100_001))),
        "this numeral is over the limit of 100000 digits"
    );
    let sorts: String =
        (0..99).map(|n| format!("(define-sort S{} () (Array S{n} S{n}))", n + 1)).collect();
    assert_eq!(
        message(&format!("(define-sort S0 () Int){sorts}")),
        "this sort is over the limit of 65536 bytes"
    );
    assert_eq!(
        message(&nested("2", "(* a a)", "(p a)", 60)),
        "this constant is over the limit of 100000 digits"
    );
}

#[test]
fn a_chain_of_quantifiers_makes_linearly_many_terms() {
    const DEPTH: usize = 2000;
    let binders: String = (0..DEPTH).map(|n| format!("(forall ((x{n} Int)) ")).collect();
    let script =
        Script::read(&format!("{PRELUDE} (assert {binders} (p x0) {})", ")".repeat(DEPTH)));
    assert_eq!((script.errors.len(), script.clauses.len()), (0, 1));
    assert!(script.terms.count() < 10 * DEPTH);
}

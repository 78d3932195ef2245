use smtlib::read::Script;

const PRELUDE: &str = "(declare-fun count (Int) Bool) (declare-fun cells () (Array Int Bool))\n";

/// The one error of `marked` is at the text between `«` and `»`.
#[track_caller]
fn check(marked: &str, message: &str) {
    let text = format!("{PRELUDE}{}", marked.replace(['«', '»'], ""));
    let found: Vec<_> = Script::read(&text)
        .errors
        .iter()
        .map(|error| {
            let (start, end) = (error.range.start, error.range.end);
            (
                format!("{}«{}»{}", &text[PRELUDE.len()..start], &text[start..end], &text[end..]),
                error.message.clone(),
            )
        })
        .collect();
    assert_eq!(found, [(marked.to_owned(), message.to_owned())]);
}

#[test]
fn parentheses_and_quotes() {
    check(
        "«(assert» (count 1)\n(assert (count 2))",
        "this command is not closed: a `)` is missing",
    );
    check(
        "«(assert» (and (count 1\n  (check-sat)",
        "this command is not closed: 3 `)` are missing",
    );
    check("(assert (count 1))«)»", "this `)` closes nothing");
    check("(echo «\"»a)\n(check-sat)", "this `\"` is not closed");
    check("(assert «|»count 1)\n(assert (|count| 2))", "this `|` is not closed");
    check("«check-sat»\n(check-sat)", "expected `(` to start a command, found `check-sat`");
}

#[test]
fn a_missing_parenthesis_is_not_hidden_by_a_later_extra_one() {
    let errors = Script::read("(assert (not false)\n(assert true))").errors;
    assert_eq!(errors[0].range, 0..7);
}

#[test]
fn syntax() {
    let forall = "the form is `(forall ((NAME SORT)…) TERM)`";
    let declaration = "the form is `(declare-fun NAME (SORT…) SORT)`";
    check("(assert«)»", "unexpected `)`: the form is `(assert TERM)`");
    check("(assert true ; é\n «false»)", "unexpected `false`: the form is `(assert TERM)`");
    check("(assert (forall («x» Int) true))", &format!("unexpected `x`: {forall}"));
    check("(assert (forall ((x«)») true))", &format!("unexpected `)`: {forall}"));
    check("(assert (let ((x 1))«)»)", "unexpected `)`: the form is `(let ((NAME TERM)…) TERM)`");
    check("(declare-fun p «Int» Bool)", &format!("unexpected `Int`: {declaration}"));
    check("(declare-fun p (Int)«)»", &format!("unexpected `)`: {declaration}"));
    check("(assert (count «#z»))", "unexpected `#z`");
    check("(«)»", "unexpected `)`");
    check("(«asert» true)", "unknown command `asert`");
    check("(«include» \"other.smt2\")", "unknown command `include`");
}

#[test]
fn a_syntax_error_early_in_a_long_command_is_placed_exactly() {
    check(&format!("(assert (and («1» true){}))", " (count 1)".repeat(20_000)), "unexpected `1`");
}

#[test]
fn names() {
    check("(assert («cuont» 1))", "`cuont` is not declared; did you mean `count`?");
    check("(assert (and (forall ((x Int)) (count x)) (count «x»)))", "`x` is not declared");
    check("(assert (forall ((x Int)) «(x 1)»))", "`x` is a variable, and takes no arguments");
    check("(declare-fun «count» (Real) Bool)", "`count` is already declared");
    check("(declare-fun p («Integer») Bool) (assert (p 1))", "unknown sort `Integer`");
    check("(define-fun f ((x Int)) Int («f» x))", "`f` is not declared");
    check("(push 2) «(pop 3)»", "cannot pop 3: 2 levels pushed");
}

#[test]
fn sorts() {
    check("(assert «(count 1 2)»)", "`count` takes 1 argument, not 2");
    check("(assert «count»)", "`count` takes 1 argument, not 0");
    check("(assert «(+ 1 2)»)", "expected Bool, found Int");
    check("(assert (count «0.5»))", "expected Int, found Real");
    check("(assert (= 1 «true»))", "expected Int, found Bool");
    check("(assert (count (ite «1» 2 3)))", "expected Bool, found Int");
    check("(define-fun half () Int «0.5»)", "expected Int, found Real");
    check("(assert (select cells «true»))", "expected Int, found Bool");
    check("(assert (select «1» 1))", "expected an array, found Int");
    check("(assert (bvult #x0 «#b0»))", "expected (_ BitVec 4), found (_ BitVec 1)");
    check("(assert (= #b0 («(_ extract 4 4)» #xf)))", "these bits are not in the argument");
    check("(assert (count (str.len «1»)))", "expected a string or sequence, found Int");
    check(
        "(assert (fp.lt (_ +zero 8 24) «(_ NaN 5 11)»))",
        "expected (_ FloatingPoint 8 24), found (_ FloatingPoint 5 11)",
    );
    check(
        "(declare-datatype L (par (T) ((nil) (cons (hd T) (tl (L T)))))) (assert (hd (cons true «(cons 1 nil)»)))",
        "expected (L Bool), found (L Int)",
    );
}

#[test]
fn a_rule_must_be_horn() {
    check(
        "«(rule (or (count 1) (count 2)))»",
        "this is not a Horn clause (more than one predicate is in its head)",
    );
}

#[test]
fn what_z3_refuses_gets_no_verdict() {
    check("(assert («(_ divisible 1.5)» 3))", "the divisor must be a positive numeral");
    check("(assert (! (count 0) :named «cells»))", "`cells` is already declared");
    check(
        "(declare-const input Bool) «(rule (=> input (count 1)))»",
        "this is not a Horn clause (`input` needs `declare-var` or `declare-rel`)",
    );
}

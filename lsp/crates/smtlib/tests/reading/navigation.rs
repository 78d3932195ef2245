use smtlib::navigation::{SymbolKind, Symbols, read};

/// The text without its `^`, its names, and the place of the `^`.
fn open(marked: &str) -> (String, Symbols, usize) {
    let text = marked.replace('^', "");
    let symbols = read(&text).1;
    (text, symbols, marked.find('^').unwrap_or(0))
}

fn renamed(marked: &str, name: &str) -> Result<String, String> {
    let (mut text, symbols, offset) = open(marked);
    for (range, replacement) in symbols.rename(offset, name)?.into_iter().rev() {
        text.replace_range(range, &replacement);
    }
    Ok(text)
}

#[test]
fn rename_follows_scopes() {
    assert_eq!(
        renamed("(assert (forall ((x Int)) (and (> ^x 0) (let ((x (+ |x| 1))) (> x 0)))))", "a b")
            .unwrap(),
        "(assert (forall ((|a b| Int)) (and (> |a b| 0) (let ((x (+ |a b| 1))) (> x 0)))))"
    );
    assert_eq!(
        renamed(
            "(push)(declare-rel p ())(rule p^)(query p)(pop)(declare-rel p ())(declare-rel q ())",
            "q"
        )
        .unwrap(),
        "(push)(declare-rel q ())(rule q)(query q)(pop)(declare-rel p ())(declare-rel q ())"
    );
    assert_eq!(
        renamed("(declare-datatype a ((^a) (b (s a))))(assert (or (is-a a) ((_ is a) (match a ((a a) ((b y) y))))))", "n").unwrap(),
        "(declare-datatype a ((n) (b (s a))))(assert (or (is-n n) ((_ is n) (match n ((n n) ((b y) y))))))"
    );
}

#[test]
fn rename_refuses_to_change_the_meaning() {
    let taken = |name| Err(format!("`{name}` is already defined in this scope"));
    assert_eq!(renamed("(assert (forall ((^x Int)) (exists ((y Int)) (< x y))))", "y"), taken("y"));
    assert_eq!(renamed("(assert (forall ((x Int)) (exists ((^y Int)) (< x y))))", "x"), taken("x"));
    assert_eq!(renamed("(assert (forall ((x Int) (^y Int)) true))", "x"), taken("x"));
    assert_eq!(renamed("(declare-rel ^p ())(declare-rel q ())", "q"), taken("q"));
    assert_eq!(renamed("(declare-rel ^p ())", "and"), Err("`and` is built in".into()));
    assert!(renamed("(declare-rel ^p ())(rule (p", "q").unwrap_err().contains("syntax error"));
}

#[test]
fn completion_offers_what_is_in_scope_even_in_a_half_typed_command() {
    let offered = |marked: &str| {
        let (_, symbols, offset) = open(marked);
        Vec::from_iter(symbols.completions(offset).into_iter().take(3).map(|it| it.text))
    };
    let before = "(declare-rel |p q| (Int)) (assert (forall ((gone Int)) true))";
    assert_eq!(
        offered(&format!("{before} (assert (forall ((x Int)) (> ^y 0)))")),
        ["x", "|p q|", "true"]
    );
    assert_eq!(
        offered(&format!("{before} (assert (forall ((x Int)) (> ^")),
        ["x", "|p q|", "true"]
    );
    assert_eq!(offered(&format!("{before} (ch^)"))[1], "check-sat");
    assert_eq!(offered(&format!("{before} (^"))[1], "check-sat");
}

#[test]
fn outline_folds_and_mentions() {
    let (text, symbols, offset) = open(
        "; one\n; two\n(declare-fun p (Int) Bool)\n(assert (forall ((x Int))\n  (^p x)))\n(rule (p 1) start)\n(check-sat)",
    );
    let outline =
        Vec::from_iter(symbols.outline().iter().map(|it| format!("{} {}", it.name, it.detail)));
    assert_eq!(outline, ["p (Int) Bool", "assert p", "start p", "check-sat "]);
    let folds = Vec::from_iter(symbols.folds().iter().map(|fold| &text[fold.clone()]));
    assert_eq!(folds, ["; one\n; two", "(assert (forall ((x Int))\n  (p x)))"]);
    assert_eq!(symbols.definition(offset).unwrap().start, text.find("p (Int)").unwrap());
    let kinds = Vec::from_iter(symbols.mentions(offset..offset + 4).map(|it| it.kind));
    assert_eq!(kinds, [SymbolKind::Predicate, SymbolKind::Variable]);
}

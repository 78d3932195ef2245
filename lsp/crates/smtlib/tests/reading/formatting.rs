use smtlib::format::format_script;
use smtlib::syntax::Tokens;

#[test]
fn long_commands_are_broken_and_comments_stay_in_place() {
    let text = "; A lock.\n\n\n(declare-fun   lock(Int Int)Bool) ; state\n(assert (! (forall ((ticket Int) (serving Int)) \
        (=> (and (lock ticket serving) ; guard\n (< serving ticket)) (lock ticket (+ serving 1)))) :named leave))(check-sat)";
    let expected = "\
; A lock.

(declare-fun lock (Int Int) Bool) ; state
(assert
  (! (forall ((ticket Int) (serving Int))
       (=> (and (lock ticket serving) ; guard
                (< serving ticket))
           (lock ticket (+ serving 1))))
     :named leave))
(check-sat)
";
    assert_eq!(format_script(text).unwrap(), expected);
    assert_eq!(format_script(&text.replace('\n', "\r\n")).unwrap(), expected.replace('\n', "\r\n"));
    assert_eq!(format_script("(assert (p 1)").unwrap_err().range, 0..7);
}

#[test]
fn formatting_keeps_every_token_and_is_idempotent() {
    let split_tokens = |text: &str| {
        Vec::from_iter(Tokens::new(text).map(|(_, range)| text[range].trim_end().to_owned()))
    };
    let separators =
        [" ", " ", " ", " ", " ", " ", "\t", "\n", "\n\n\n", " ; é (\n", "\n; own line \n"];
    let (mut random, mut formatted_count) = (fastrand::Rng::with_seed(1), 0);
    let mut paths = Vec::from_iter(
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../tests/horn"))
            .unwrap()
            .map(|it| it.unwrap().path()),
    );
    paths.sort();
    for path in paths {
        let tokens = split_tokens(&std::fs::read_to_string(path).unwrap());
        for separator_count in [1, 8, separators.len(), separators.len()] {
            let join = |token: &String| match token.starts_with(';') {
                true => format!("{token}\n"),
                false => format!("{token}{}", separators[random.usize(..separator_count)]),
            };
            let text: String = tokens.iter().map(join).collect();
            let Ok(formatted) = format_script(&text) else { continue };
            assert_eq!(split_tokens(&formatted), split_tokens(&text));
            assert_eq!(format_script(&formatted).unwrap(), formatted);
            formatted_count += 1;
        }
    }
    assert!(formatted_count > 150);
}

#[test]
fn the_output_is_linear_in_the_nesting_depth() {
    let text = format!("(assert {}true{})", "(and true ".repeat(20_000), ")".repeat(20_000));
    assert!(format_script(&text).unwrap().len() < 10 * text.len());
}

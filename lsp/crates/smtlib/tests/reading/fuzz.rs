//! Mutates scripts token by token. Nothing may panic, every range must be in the text, and what is
//! printed must parse. `SPECLENS_CASES` sets the number of mutants.

use fastrand::Rng;
use logic::infix::infix;
use smtlib::print::smtlib;
use smtlib::syntax::{Commands, Token, Tokens};

const SEEDS: [&str; 5] = [
    "(set-logic HORN)(declare-fun p (Int Real) Bool)(declare-const q Bool)(define-sort S (T) (Array T T))
     (define-fun f ((x Int) (b Bool)) Bool (exists ((y Int)) (and b (p (mod x 2) y))))(push 2)
     (assert (! (forall ((x Int) (m (S Int))) (let ((z (select m -1))) (=> (or q (f z (f x true))) (p (^ 2 3) 0.5)))) :named n))
     (check-sat)(get-value ((p 1 2) n))(pop 1)(check-sat-assuming ((not q)))(reset-assertions)(check-sat)",
    "(declare-rel r (Int Bool))(declare-var |é| Int) ; ü\n(rule (=> (and (r é false) (distinct é 1 2)) (r (abs é) (xor true false))) a 3)
     (query r :print-answer true)(echo \"a\"\"b\")(set-option :global-declarations true)(push)(declare-rel s ())(pop)(query s)(reset)(exit)",
    "(declare-datatypes ((L 1) (E 0)) ((par (T) ((nil) (cons (hd T) (tl (L T))))) ((e) (g))))(declare-datatypes (A) ((B b (c (d B)))))
     (define-funs-rec ((len ((l (L Int))) Int)) ((match l ((nil 0) ((cons h t) (+ 1 (len t))) (other 2)))))(declare-sort U 0)
     (declare-fun p ((L Int) E) Bool)(assert (forall ((l (L Int))) (=> ((_ is cons) l) (is-e e) (p (cons (len l) (as nil (L Int))) g))))(check-sat)",
    "(declare-fun p ((_ BitVec 8) Float32 String) Bool)(define-fun-rec k ((x Int)) Int (k x))(define-const c (Array Int Int) (lambda ((i Int)) i))
     (assert (p (concat #xf ((_ extract 3 0) (bvadd (_ bv1 8) ((_ int2bv 8) (select (store ((as const (Array Int Int)) 0) 1 2) 3)))))
       (fp.add RNE ((_ to_fp 8 24) RNE 1.5) (fp #b0 #x7f #b00000000000000000000000)) (str.++ \"a\" (str.at \"b\" (seq.nth (seq.unit 1) 0)))))(check-sat)",
    "(declare-fun a () Bool)(declare-fun b (Bool) Bool)(assert (forall ((x Bool)) (= (ite x a (b x)) (not (exists ((y Bool)) (= x y))))))
     (minimize 1)(get-info :name)(check-sat-using smt)(get-model)",
];
const ODD: [&str; 12] =
    ["(", ")", "|", "\"", ";", "\n", "\u{feff}", "0", "4294967295", "#", "||", "\0"];

fn mutant(rng: &mut Rng) -> String {
    let mut text = SEEDS[rng.usize(..SEEDS.len())].to_owned();
    // A token, or all of the list that it opens.
    let piece = |rng: &mut Rng, text: &str| {
        let start = rng.choice(Tokens::new(text).collect::<Vec<_>>())?.1.start;
        let mut depth = 0;
        let last = Tokens::starting_at(text, start).find(|(token, _)| {
            depth += i32::from(*token == Token::Open) - i32::from(*token == Token::Close);
            depth <= 0
        });
        Some(start..last?.1.end).filter(|piece| &text[piece.clone()] != ")")
    };
    for _ in 0..rng.u8(1..5) {
        let donor = if rng.u8(..4) == 0 {
            SEEDS[rng.usize(..SEEDS.len())].to_owned()
        } else {
            text.clone()
        };
        let (Some(target), Some(source)) = (piece(rng, &text), piece(rng, &donor)) else {
            continue;
        };
        let replacement = match rng.u8(..10) {
            0 => String::new(),
            1 => ODD[rng.usize(..ODD.len())].to_owned(),
            2 | 3 => format!("{} {}", &text[target.clone()], &donor[source]),
            _ => donor[source].to_owned(),
        };
        text.replace_range(target, &format!(" {replacement} "));
    }
    text
}

fn exercise(text: &str, rng: &mut Rng) -> bool {
    let (mut script, symbols) = smtlib::navigation::read(text);
    let offset = text.floor_char_boundary(rng.usize(..=text.len()));
    let edits =
        symbols.rename(offset, "new name").unwrap_or_default().into_iter().map(|(range, _)| range);
    let mentions = symbols.mentions(0..text.len()).map(|it| it.range);
    let items = symbols.outline().iter().flat_map(|it| [it.range.clone(), it.name_range.clone()]);
    let errors = script.errors.iter().map(|error| error.range.clone());
    assert!(
        edits
            .chain(mentions)
            .chain(items)
            .chain(errors)
            .chain(symbols.folds().to_vec())
            .all(|range| text.get(range).is_some())
    );
    assert!(!symbols.completions(offset).is_empty());
    for check in (0..script.checks.len()).filter(|_| script.errors.is_empty()).collect::<Vec<_>>() {
        let problem = script.problem(check);
        let terms = problem.system.clauses.iter().flat_map(|clause| clause.terms());
        let printed: String = terms
            .map(|term| {
                assert!(infix(&script.terms, term, 50).chars().count() <= 50);
                format!("(assert {})", smtlib(&script.terms, &[]).term(term))
            })
            .collect();
        assert!(Commands::new(&(problem.theory + &printed)).all(|command| command.is_ok()));
    }
    script.errors.is_empty()
}

#[test]
fn mutants_are_read_or_refused() {
    assert_eq!(
        SEEDS.map(|seed| smtlib::read::Script::read(seed).errors),
        [const { Vec::new() }; SEEDS.len()]
    );
    let cases = std::env::var("SPECLENS_CASES").map_or(5000, |cases| cases.parse().unwrap());
    let legal = (0..cases).filter(|&seed| {
        let text = mutant(&mut Rng::with_seed(seed));
        std::panic::catch_unwind(|| exercise(&text, &mut Rng::with_seed(seed)))
            .unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    });
    let legal = legal.count() as u64;
    eprintln!("{legal} of {cases} mutants were legal");
    assert!(legal > cases / 50);
}

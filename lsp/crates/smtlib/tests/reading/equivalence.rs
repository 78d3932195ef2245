//! Normalization keeps the meaning: on random formulas over Booleans, under random predicates, the
//! formula holds exactly if its clauses do.

use std::collections::HashSet;

use fastrand::Rng;
use logic::{Atom, Number, System, Terms, Valuation};
use smtlib::read::Script;

const NAMES: usize = 3;

enum Formula {
    Variable(usize),
    Atom(usize, [usize; 2]),
    Apply(&'static str, Vec<Formula>),
    Bind(&'static str, usize, Box<Formula>),
}

/// Mostly Horn: `sign` is whether the formula is asserted, and `heads` how many it may still have.
fn random(rng: &mut Rng, depth: u8, sign: bool, heads: bool) -> Formula {
    let variable = |rng: &mut Rng| Formula::Variable(rng.usize(..NAMES));
    let atom = |rng: &mut Rng| Formula::Atom(rng.usize(..3), [0; 2].map(|_| rng.usize(..NAMES)));
    let (all, any) = if sign { ("and", "or") } else { ("or", "and") };
    match if depth == 0 { rng.u8(..4) } else { rng.u8(3..16) } {
        0 => variable(rng),
        1..=3 if sign == (heads && rng.u8(..4) > 0) => atom(rng),
        1..=3 => Formula::Apply("not", vec![atom(rng)]),
        4..=7 => Formula::Apply(
            all,
            (0..rng.u8(2..6)).map(|_| random(rng, depth - 1, sign, heads)).collect(),
        ),
        8..=11 => Formula::Apply(
            any,
            (0..rng.u8(2..5)).map(|i| random(rng, depth - 1, sign, heads && i == 0)).collect(),
        ),
        12 => Formula::Apply("not", vec![random(rng, depth - 1, !sign, heads)]),
        13 => Formula::Apply(
            "ite",
            vec![
                variable(rng),
                random(rng, depth - 1, sign, heads),
                random(rng, depth - 1, sign, heads),
            ],
        ),
        14 if heads => Formula::Apply("=", vec![variable(rng), atom(rng)]),
        _ => Formula::Bind(
            if sign { "forall" } else { "exists" },
            rng.usize(..NAMES),
            random(rng, depth - 1, sign, heads).into(),
        ),
    }
}

impl Formula {
    fn text(&self) -> String {
        match self {
            Formula::Variable(name) => format!("x{name}"),
            Formula::Atom(predicate, [a, b]) => format!("(p{predicate} x{a} x{b})"),
            Formula::Apply(op, args) => {
                format!("({op} {})", Vec::from_iter(args.iter().map(Formula::text)).join(" "))
            }
            Formula::Bind(quantifier, name, body) => {
                format!("({quantifier} ((x{name} Bool)) {})", body.text())
            }
        }
    }

    fn holds(&self, facts: &Facts, mut values: [bool; NAMES]) -> bool {
        match self {
            Formula::Variable(name) => values[*name],
            Formula::Atom(predicate, args) => {
                facts.contains(&(*predicate, args.map(|arg| values[arg]).to_vec()))
            }
            Formula::Apply(op, args) => {
                match (*op, &Vec::from_iter(args.iter().map(|arg| arg.holds(facts, values)))[..]) {
                    ("not", &[arg]) => !arg,
                    ("=", &[left, right]) => left == right,
                    ("ite", &[condition, then, otherwise]) => {
                        if condition {
                            then
                        } else {
                            otherwise
                        }
                    }
                    ("and", args) => !args.contains(&false),
                    (_, args) => args.contains(&true),
                }
            }
            Formula::Bind(quantifier, name, body) => {
                let both = [false, true].map(|value| {
                    values[*name] = value;
                    body.holds(facts, values)
                });
                if *quantifier == "forall" { both == [true; 2] } else { both != [false; 2] }
            }
        }
    }
}

type Facts = HashSet<(usize, Vec<bool>)>;

/// Whether the clauses hold, when the auxiliary predicates are as small as they can be.
fn satisfied(terms: &Terms, system: &System, mut facts: Facts) -> bool {
    loop {
        let known = facts.len();
        for clause in &system.clauses {
            for bits in 0..1u32 << clause.variables.len() {
                let values = clause
                    .variables
                    .iter()
                    .zip(0..)
                    .map(|(&v, bit)| (v, Number::from(bits >> bit & 1 == 1)));
                let mut values = Valuation::from_iter(values);
                let applies = values.holds(terms, clause.constraint);
                let mut fact = |atom: &Atom| {
                    (
                        atom.predicate,
                        atom.args.iter().map(|&arg| values.holds(terms, arg)).collect(),
                    )
                };
                if applies && clause.body.iter().all(|atom| facts.contains(&fact(atom))) {
                    match clause.head.as_ref().map(fact) {
                        Some(head) if head.0 >= 3 || facts.contains(&head) => facts.insert(head),
                        _ => return false,
                    };
                }
            }
        }
        if facts.len() == known {
            return true;
        }
    }
}

#[test]
fn clauses_mean_what_the_formula_means() {
    let (mut named, mut verdicts) = (0, [0; 2]);
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let formula = (0..NAMES).fold(random(&mut rng, 4, true, true), |body, name| {
            Formula::Bind("forall", name, body.into())
        });
        let declarations: String =
            (0..3).map(|p| format!("(declare-fun p{p} (Bool Bool) Bool)")).collect();
        let text = format!("{declarations}(assert {})(check-sat)", formula.text());
        let mut script = Script::read(&text);
        assert_eq!((&script.errors[..], &script.checks[0].not_horn), (&[][..], &None), "{text}");
        let system = script.problem(0).system;
        if system.clauses.iter().any(|clause| clause.variables.len() > 7) {
            continue;
        }
        named += usize::from(system.predicates.len() > 3);
        for _ in 0..6 {
            let all = (0..12).map(|n| (n / 4, vec![n & 1 == 1, n & 2 == 2]));
            let density = rng.u8(1..10);
            let facts: Facts = all.filter(|_| rng.u8(..10) < density).collect();
            let holds = formula.holds(&facts, [false; NAMES]);
            assert_eq!(satisfied(&script.terms, &system, facts), holds, "seed {seed}: {text}");
            verdicts[usize::from(holds)] += 1;
        }
    }
    assert!(named > 50 && verdicts.iter().all(|&count| count > 500), "{named} {verdicts:?}");
}

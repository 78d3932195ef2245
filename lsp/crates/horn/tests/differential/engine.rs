//! Each case is a small Horn system, which we get in disguise. Our certificate must pass our own
//! check, and z3's against the plain text. On some cases Spacer's verdict is compared as well.

use std::time::{Duration, Instant};

use fastrand::Rng;
use horn::certify::Rejection;
use horn::z3::{Limits, Process, Z3};
use horn::{Answer, Options, certify};
use logic::{Derivation, Step, System, Terms};
use smtlib::print::{definition, smtlib};
use smtlib::read::Script;

use crate::generate::Generator;
use crate::{Disagreement, ask_z3, guarded, is_strict, run};

/// About 50 ms. Ticks, unlike time, are the same on a busy machine.
const TICK_LIMIT: u64 = 2_500_000;
const TIMEOUT: Duration = Duration::from_secs(2);
/// Spacer takes 20 times as long as the rest of a case, and adds little to a checked certificate.
const SPACER_COMPARISON_INTERVAL: u32 = 50;

#[test]
fn the_engine_agrees_with_z3() {
    run("engine", 500, case);
}

struct Clause {
    binders: String,
    atoms: String,
    constraint: String,
    head: String,
}

impl Clause {
    fn plain(&self) -> String {
        format!(
            "(forall ({}) (=> (and {} {}) {}))",
            self.binders, self.atoms, self.constraint, self.head
        )
    }

    fn disguised(&self, rng: &mut Rng) -> String {
        let Clause { binders, atoms, constraint, head } = self;
        let body = format!("(and {atoms} {constraint})");
        let matrix = match rng.u8(..9) {
            0 => return format!("(not (exists ({binders}) (and (not {head}) {body})))"),
            1 => format!("(or {head} (not {body}))"),
            2 => format!("(=> (and {atoms}) {constraint} {head})"),
            3 => format!("(=> (and {atoms}) (or (not {constraint}) {head}))"),
            4 => format!("(let ((h {head}) (b {body})) (! (=> b h) :weight 2))"),
            5 => format!("(ite {constraint} (=> (and {atoms}) {head}) true)"),
            6 => format!("(= false (and {body} (xor true {head})))"),
            _ => return self.plain(),
        };
        format!("(forall ({binders}) {matrix})")
    }
}

fn clause(
    random: &mut Generator,
    signatures: &[Vec<&'static str>],
    body: &[usize],
    head: Option<usize>,
) -> Clause {
    random.variables.clear();
    let mut atoms = "true".to_owned();
    for &predicate in body {
        atoms += &format!(" (p{predicate}");
        for &sort in &signatures[predicate] {
            let name = format!("x{}", random.variables.len());
            atoms += &format!(" {name}");
            random.variables.push((name, sort));
        }
        atoms += ")";
    }
    let inherited = random.variables.clone();
    if inherited.is_empty() || random.rng.u8(..3) == 0 {
        let sort = random.pick(&signatures[head.unwrap_or(0)]);
        random.variables.push(("input".into(), sort));
    }
    let constraint = match (head, random.rng.u8(..4)) {
        (None, size) => Vec::from_iter((0..=size / 2).map(|_| random.formula(size % 2))).join(" "),
        (_, 0) => "true".into(),
        (_, size) => random.formula(size / 3),
    };
    let head = head.map_or("false".into(), |predicate| {
        let args = signatures[predicate].iter().enumerate().map(|(position, &sort)| {
            match (inherited.get(position).filter(|(_, own)| *own == sort), random.rng.u8(..5)) {
                (None, 0..=2) if body.is_empty() => random.constant(sort, 0),
                (Some((name, _)), 0) => name.clone(),
                (Some((name, _)), 1 | 2) if sort != "Bool" => {
                    format!("(+ {name} {})", random.constant(sort, 1))
                }
                (_, size) => random.term(sort, size % 2 + 1),
            }
        });
        format!("(p{predicate} {})", args.collect::<Vec<_>>().join(" "))
    });
    let binders = random.variables.iter().map(|(name, sort)| format!("({name} {sort})")).collect();
    Clause { binders, atoms, constraint: format!("(and {constraint})"), head }
}

fn system(random: &mut Generator) -> (String, Vec<Clause>) {
    let (sort_distribution, count) = (random.sort_distribution(), random.rng.usize(1..4));
    let signatures: Vec<Vec<&str>> = (0..count)
        .map(|_| (0..random.rng.u8(1..4)).map(|_| random.pick(sort_distribution)).collect())
        .collect();
    let mut clauses = vec![clause(random, &signatures, &[], Some(0))];
    let heads = (1..count).map(|p| (p - 1, Some(p))).chain([(count - 1, None)]);
    let extra: Vec<_> = (0..random.rng.u8(1..4))
        .map(|_| (random.rng.usize(..count), Some(random.rng.usize(..count))))
        .collect();
    for (from, head) in heads.chain(extra) {
        let second = (random.rng.u8(..6) == 0).then(|| random.rng.usize(..count));
        clauses.push(clause(
            random,
            &signatures,
            &Vec::from_iter([from].into_iter().chain(second)),
            head,
        ));
    }
    let declare = |(index, sorts): (usize, &Vec<&str>)| {
        format!("(declare-fun p{index} ({}) Bool)\n", sorts.join(" "))
    };
    (signatures.iter().enumerate().map(declare).collect(), clauses)
}

/// A ground instance of a plain clause for each step. Together they must be unsatisfiable.
fn instances(
    terms: &Terms,
    system: &System,
    derivation: &Derivation,
    text: &str,
    clauses: &[Clause],
) -> String {
    let instance = |step: &Step| {
        let ours = &system.clauses[step.clause];
        let Clause { binders, atoms, constraint, head } =
            &clauses[text[..ours.span.start].matches("(assert").count()];
        let pair = |(&variable, &value)| {
            format!("({} {})", terms.name(variable), smtlib(terms, &[]).term(value))
        };
        let values: String = ours.variables.iter().zip(&step.values).map(pair).collect();
        // A variable that simplification dropped may have any value.
        let any = binders.replace("Int", "0").replace("Real", "0.0").replace("Bool", "true");
        format!(
            "(assert (let ({any}) (let ((unused 0) {values}) (=> (and {atoms} {constraint}) {head}))))"
        )
    };
    derivation.steps.iter().map(instance).collect()
}

fn case(rng: Rng, z3: &mut Process) -> Result<&'static str, Disagreement> {
    let mut random = Generator::new(rng);
    let (declarations, clauses) = system(&mut random);
    let script = |clauses: &[String]| {
        format!(
            "(set-logic HORN)\n{declarations}(assert {})\n(check-sat)\n",
            clauses.join(")\n(assert ")
        )
    };
    let text =
        script(&Vec::from_iter(clauses.iter().map(|clause| clause.disguised(&mut random.rng))));
    let plain: Vec<String> = clauses.iter().map(Clause::plain).collect();
    let fail = |what: &str| Err((what.to_owned(), text.clone()));
    let spacer = || {
        ask_z3(
            &mut Process::start(Limits::until(Instant::now() + TIMEOUT)).unwrap(),
            &script(&plain),
        )
    };

    let mut read = Script::read(&text);
    assert_eq!((&read.errors[..], &read.checks[0].not_horn), (&[][..], &None), "{text}");
    let (system, terms) = (read.problem(0).system, &mut read.terms);
    let deadline = Some(Instant::now() + TIMEOUT);
    let options = Options { tick_limit: Some(TICK_LIMIT), deadline, jobs: 1, ..Options::default() };
    let answer = guarded(&text, || horn::solve(terms, &system, &options).answer)?;
    let mut unused = Z3::new("", Limits::until(Instant::now() + TIMEOUT));
    let (is_safe, certified, refutation) = match &answer {
        Answer::Unknown if is_strict() && spacer().is_some() => return fail("only z3 decided"),
        Answer::Unknown => return Ok("we did not decide"),
        Answer::Unsafe(steps) => {
            let refutation =
                declarations.clone() + &instances(terms, &system, steps, &text, &clauses);
            (false, certify::derivation(terms, &system, steps, &mut unused), refutation)
        }
        Answer::Safe(model) => {
            let definitions = system
                .predicates
                .iter()
                .zip(&model.invariants)
                .map(|(p, &i)| definition(terms, p, i));
            let refutation = format!(
                "{}(assert (not (and {})))",
                definitions.collect::<String>(),
                plain.join(" ")
            );
            (true, certify::model(terms, &system, model, &mut unused), refutation)
        }
    };
    let objection = ask_z3(z3, &format!("(push){refutation}(check-sat)(pop)"));
    match (certified, objection) {
        (_, Some(true)) => fail("z3 rejects our certificate"),
        (Err(Rejection::Timeout), _) if !is_strict() => Ok("we did not certify"),
        (Err(rejection), _) => fail(&rejection.to_string()),
        _ if random.rng.u32(..SPACER_COMPARISON_INTERVAL) == 0 && spacer() == Some(!is_safe) => {
            fail("Spacer disagrees")
        }
        (_, None) => Ok("only we decided"),
        _ => Ok(if is_safe { "both: safe" } else { "both: unsafe" }),
    }
}

//! Compares formulas and Horn systems of each theory with z3. For a formula, z3 must agree with the
//! verdict and accept the model or the core. For a system, it must accept the certificate.

use fastrand::Rng;
use horn::z3::{Limits, Process, Z3};
use horn::{Answer, Budget, Options, Query, Satisfiability, SatisfyError, certify};
use logic::{Op, Term, Terms};
use smtlib::print::{definition, smtlib};
use smtlib::read::{Declaration, Environment, Script};
use smtlib::syntax::{Commands, Kind};

use crate::theory_terms::{DATATYPES, TermGenerator, Theory};
use crate::{Disagreement, ask_z3, guarded, is_strict, run};

/// About 40 ms.
const TICK_LIMIT: u64 = 2_000_000;

type CaseResult = Result<&'static str, Disagreement>;

#[test]
fn array_formulas_agree_with_z3() {
    run("array-formulas", 300, |rng, z3| check_formula(rng, Theory::Arrays, z3));
}

#[test]
fn datatype_formulas_agree_with_z3() {
    run("datatype-formulas", 300, |rng, z3| check_formula(rng, Theory::Datatypes, z3));
}

#[test]
fn bit_vector_formulas_agree_with_z3() {
    run("bit-vector-formulas", 200, |rng, z3| check_formula(rng, Theory::BitVectors, z3));
}

#[test]
fn combined_formulas_agree_with_z3() {
    run("combined-formulas", 300, |rng, z3| check_formula(rng, Theory::Combined, z3));
}

#[test]
fn z3_accepts_the_certificates_of_systems_in_every_theory() {
    run("theory-systems", 200, |mut rng, z3| {
        let theories = [Theory::Arrays, Theory::Datatypes, Theory::BitVectors, Theory::Combined];
        let theory = theories[rng.usize(..theories.len())];
        check_system(rng, theory, z3)
    });
}

fn is_satisfiable(z3: &mut Process, commands: &str) -> Option<bool> {
    ask_z3(z3, &format!("(push){DATATYPES}{commands}(check-sat)(pop)"))
}

fn check_formula(rng: Rng, theory: Theory, z3: &mut Process) -> CaseResult {
    let mut generator = TermGenerator::new(rng, theory, true);
    let mut declarations = String::new();
    for group in 0..3 {
        let sort = generator.sample_sort();
        for index in 0..generator.rng.u8(1..4) {
            declarations += &format!("(declare-const x{group}{index} {sort})\n");
            generator.variables.push((format!("x{group}{index}"), sort.clone()));
        }
    }
    if generator.rng.u8(..4) == 0 {
        let [domain, range] =
            [0, generator.variables.len() - 1].map(|index| generator.variables[index].1.clone());
        declarations += &format!("(declare-fun f ({domain} Int) {range})\n");
        generator.add_operators("f f", &range, &[&domain, "Int"]);
    }
    let assertion_count = generator.rng.u8(2..8);
    let assertions = Vec::from_iter(
        (0..assertion_count).map(|_| format!("(assert {})\n", generator.sample_formula())),
    );
    let script = format!("{DATATYPES}{declarations}{}(check-sat)", assertions.concat());
    let fail = |reason: &str| Err((reason.to_owned(), script.clone()));

    let (mut terms, mut environment) = (Terms::default(), Environment::default());
    let (mut assumptions, mut functions) = (Vec::new(), Vec::new());
    for command in Commands::new(&script).map(Result::unwrap) {
        match command.root().kind() {
            Kind::Assert => assumptions
                .push(environment.term(&mut terms, command.root().first()).expect(&script)),
            Kind::CheckSat => {}
            _ => {
                if let Declaration::Uninterpreted { symbol, domain, range } =
                    environment.declare(&mut terms, command.root()).unwrap()
                {
                    functions.push((symbol, domain, range));
                }
            }
        }
    }
    let uninterpreted = Vec::from_iter(functions.iter().map(|function| function.0));
    let query = Query { assertions: &[], assumptions: &assumptions, uninterpreted: &uninterpreted };
    let budget = Budget::unlimited().share(5 * TICK_LIMIT);
    match guarded(&script, || horn::satisfy(&mut terms, &query, &budget))? {
        Err(SatisfyError::Interrupted) if !is_strict() => Ok("we did not decide"),
        Err(error) => fail(&error.to_string()),
        Ok(Satisfiability::Unsatisfiable { core }) => {
            let core: String = core.iter().map(|&index| &assertions[index][..]).collect();
            match is_satisfiable(z3, &(declarations + &core)) {
                Some(true) => fail("z3 satisfies our core"),
                Some(false) => Ok("both: unsat"),
                None => Ok("only we decided"),
            }
        }
        Ok(Satisfiability::Satisfiable(mut interpretation)) => {
            let mut model = String::new();
            for (symbol, domain, range) in functions {
                let (parameters, body) =
                    interpretation.get_definition(&mut terms, symbol, &domain, range);
                let (printer, name, range) =
                    (smtlib(&terms, &parameters), terms.text(symbol), terms.sort_text(range));
                model += &format!(
                    "(define-fun {name} {} {range} {})",
                    printer.binders(&parameters),
                    printer.term(body)
                );
            }
            match is_satisfiable(z3, &(model.clone() + &assertions.concat())) {
                Some(false) => fail(&format!("z3 rejects our model {model}")),
                Some(true) => Ok("both: sat"),
                None => Ok("only we decided"),
            }
        }
    }
}

/// The declarations, and for each clause its binders and its matrix.
fn sample_system(generator: &mut TermGenerator) -> (String, Vec<(String, String)>) {
    let sorts = Vec::from_iter((0..3).map(|_| generator.sample_sort()));
    let declarations =
        ["p", "q"].map(|name| format!("(declare-fun {name} ({}) Bool)\n", sorts.join(" ")));
    let mut clauses = Vec::new();
    for (body, head) in [("", "p"), ("p", "p"), ("p", "q"), ("q", ""), ("pq", "p")]
        .into_iter()
        .take(generator.rng.usize(4..6))
    {
        generator.variables = vec![("input".into(), sorts[generator.rng.usize(..3)].clone())];
        let mut conjuncts = vec!["true".to_owned()];
        for predicate in body.chars() {
            conjuncts.push(format!("({predicate} {predicate}0 {predicate}1 {predicate}2)"));
            generator
                .variables
                .extend((0..3).map(|index| (format!("{predicate}{index}"), sorts[index].clone())));
        }
        let constraint_count = generator.rng.u8(..2) + u8::from(head.is_empty());
        conjuncts.extend((0..constraint_count).map(|_| generator.sample_formula()));
        let depth = generator.rng.u8(1..3);
        let args = Vec::from_iter(sorts.iter().map(|sort| generator.sample_term(sort, depth)));
        let head =
            if head.is_empty() { "false".into() } else { format!("({head} {})", args.join(" ")) };
        let binders = generator.variables.iter().map(|(name, sort)| format!("({name} {sort})"));
        clauses.push((binders.collect(), format!("(=> (and {}) {head})", conjuncts.join(" "))));
    }
    (declarations.concat(), clauses)
}

fn check_system(rng: Rng, theory: Theory, z3: &mut Process) -> CaseResult {
    let (declarations, clauses) = sample_system(&mut TermGenerator::new(rng, theory, false));
    let formulas = Vec::from_iter(
        clauses.iter().map(|(binders, matrix)| format!("(forall ({binders}) {matrix})")),
    );
    let text =
        format!("{DATATYPES}{declarations}(assert {})\n(check-sat)", formulas.join(")\n(assert "));
    let mut script = Script::read(&text);
    assert!(script.errors.is_empty(), "{:?}\n{text}", script.errors);
    let (system, terms) = (script.problem(0).system, &mut script.terms);
    let options = Options { tick_limit: Some(TICK_LIMIT), ..Options::default() };
    let mut certifier = Z3::new(DATATYPES, Limits::default());
    let (outcome, certified, refutation) = match guarded(&text, || {
        horn::solve(terms, &system, &options).answer
    })? {
        Answer::Unknown => return Ok("we did not decide"),
        Answer::Safe(model) => {
            let definitions = system
                .predicates
                .iter()
                .zip(&model.invariants)
                .map(|(p, &i)| definition(terms, p, i));
            let refutation = format!(
                "{}(assert (not (and {})))",
                String::from_iter(definitions),
                formulas.join(" ")
            );
            let is_quantified = terms
                .subterms(model.invariants.clone())
                .into_iter()
                .any(|t| terms.op(t) == Op::Forall);
            let outcome = if is_quantified { "both: safe, quantified" } else { "both: safe" };
            (outcome, certify::model(terms, &system, &model, &mut certifier), refutation)
        }
        Answer::Unsafe(derivation) => {
            let mut refutation = declarations;
            for step in &derivation.steps {
                let clause = &system.clauses[step.clause];
                let (binders, matrix) =
                    &clauses[text[..clause.span.start].matches("(assert").count()];
                let format_equation = |(&variable, &value): (&Term, &Term)| {
                    format!("(= {} {})", terms.name(variable), smtlib(terms, &[]).term(value))
                };
                let equations: String =
                    clause.variables.iter().zip(&step.values).map(format_equation).collect();
                refutation += &format!("(assert (exists ({binders}) (and {equations} {matrix})))");
            }
            (
                "both: unsafe",
                certify::derivation(terms, &system, &derivation, &mut certifier),
                refutation,
            )
        }
    };
    match (certified, is_satisfiable(z3, &refutation)) {
        (Err(rejection), _) => Err((rejection.to_string(), text)),
        (_, Some(true)) => Err((format!("z3 rejects our certificate {refutation}"), text)),
        (_, Some(false)) => Ok(outcome),
        (_, None) => Ok("only we decided"),
    }
}

//! Each case is one solver, asked three times under assumptions, with assertions in between.

use fastrand::Rng;
use horn::z3::Process;
use logic::{Sort, Terms};
use smt::{Budget, Solver};
use smtlib::read::Environment;
use smtlib::syntax::Commands;

use crate::generate::Generator;
use crate::{Disagreement, ask_z3, guarded, is_strict, run};

/// Some tenths of a second.
const TICK_LIMIT: u64 = 20_000_000;

#[test]
fn the_kernel_agrees_with_z3() {
    run("kernel", 1000, |rng, z3| {
        z3.send("(push)").unwrap();
        let outcome = case(rng, z3);
        z3.send("(pop)").unwrap();
        outcome
    });
}

fn case(rng: Rng, z3: &mut Process) -> Result<&'static str, Disagreement> {
    let (mut random, mut terms, mut environment) =
        (Generator::new(rng), Terms::default(), Environment::default());
    let (sort_distribution, mut variables, mut script) =
        (random.sort_distribution(), Vec::new(), String::new());
    for index in 0..random.rng.u8(2..7) {
        let (name, sort) = (format!("x{index}"), random.pick(sort_distribution));
        let own = [("Int", Sort::Int), ("Real", Sort::Real), ("Bool", Sort::Bool)]
            .into_iter()
            .find(|it| it.0 == sort);
        variables.push(terms.variable(&name, own.unwrap().1));
        environment.define(&mut terms, &name, variables[variables.len() - 1]);
        script += &format!("(declare-const {name} {sort})\n");
        random.variables.push((name, sort));
    }
    let mut formula = |terms: &mut Terms| {
        let depth = random.rng.u8(..3);
        let text = random.formula(depth);
        let command = format!("(assert {text})");
        let tree = Commands::new(&command).next().unwrap().unwrap();
        (environment.term(terms, tree.root().first()).unwrap(), text)
    };

    let budget = Budget::new(|tick_count| tick_count < TICK_LIMIT);
    let (mut solver, mut asserted, mut sent, mut outcome) =
        (Solver::new(&budget), Vec::new(), 0, "both: all sat");
    for _ in 0..3 {
        let (assertion, text) = formula(&mut terms);
        script += &format!("(assert {text})\n");
        asserted.push(assertion);
        let assumed: Vec<_> = (0..3).map(|_| formula(&mut terms)).collect();
        let asking = |texts: Vec<&str>| {
            format!("(push)(assert (and true {}))(check-sat)(pop)\n", texts.join(" "))
        };
        script += &asking(assumed.iter().map(|(_, text)| text.as_str()).collect());
        let fail = |what: &str| Err((what.to_owned(), script.clone()));

        let (literals, ours) = guarded(&script, || {
            solver.assert(&terms, assertion);
            let literals: Vec<_> =
                assumed.iter().map(|(term, _)| solver.literal(&terms, *term)).collect();
            (literals.clone(), solver.check(&literals))
        })?;
        let theirs = ask_z3(z3, &script[std::mem::replace(&mut sent, script.len())..]);
        match (ours, theirs) {
            (Err(_), None) => return Ok("neither decided"),
            (Err(_), Some(_)) if is_strict() => return fail("only z3 decided"),
            (Err(_), Some(_)) => return Ok("only z3 decided"),
            (Ok(ours), Some(theirs)) if ours != theirs => {
                return fail(&format!("the last check: sat is {ours} for us"));
            }
            (Ok(true), _) => {
                let mut model = solver.valuation(&terms, &variables);
                let is_whole = variables
                    .iter()
                    .all(|&v| terms.sort(v) != Sort::Int || model.value(&terms, v).is_integer());
                if !is_whole
                    || !asserted
                        .iter()
                        .chain(assumed.iter().map(|(term, _)| term))
                        .all(|&f| model.holds(&terms, f))
                {
                    return fail("the model of the last check is wrong");
                }
            }
            (Ok(false), _) => {
                outcome = "both: some unsat";
                let core = assumed
                    .iter()
                    .zip(&literals)
                    .filter(|(_, literal)| solver.core().contains(literal));
                let core: Vec<&str> = core.map(|((_, text), _)| text.as_str()).collect();
                if core.len() < assumed.len() && ask_z3(z3, &asking(core)) == Some(true) {
                    return fail("the core of the last check is satisfiable");
                }
            }
        }
        if theirs.is_none() {
            return Ok("only we decided");
        }
    }
    Ok(outcome)
}

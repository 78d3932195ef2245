//! Solves Horn clauses with z3's Spacer, and converts its output into certificates.
//!
//! Spacer's performance depends heavily on its options, so several configurations are tried in
//! turn, each with a share of the time. Every answer is certified against the original clauses.

use std::time::{Duration, Instant};

use logic::{Atom, Derivation, Model, Op, Sort, System, Term, Terms};
use smtlib::print::smtlib;
use smtlib::syntax::{Commands, Kind};

use super::{Failure, SET_LOGIC, Z3, counterexample, has_quantifier};
use crate::Answer;
use crate::certify::{self, Rejection};

/// The head given to every query, so that a proof names its last step.
pub(super) const GOAL: &str = "speclens!goal";

/// These override all other options. Slicing drops arguments that a counterexample needs, and
/// subsumption has no back-translation for models.
const REQUIRED_OPTIONS: &str = "(set-option :produce-proofs true)(set-option :fp.engine spacer)\
    (set-option :fp.xform.slice false)(set-option :fp.xform.subsumption_checker false)";
const NO_INLINING: &str =
    "(set-option :fp.xform.inline_linear false)(set-option :fp.xform.inline_eager false)";

/// The options of each configuration: the defaults, global guidance, and quantified invariants.
const CONFIGURATIONS: [&str; 3] = [
    "",
    "(set-option :fp.spacer.global true)",
    "(set-option :fp.spacer.q3.use_qgen true)(set-option :fp.spacer.ground_pobs false)\
     (set-option :fp.spacer.mbqi false)",
];
/// Without a deadline, the time of each configuration in the first iteration. It then quadruples.
const INITIAL_TIME_SLICE: Duration = Duration::from_secs(10);

/// An answer that has passed [`certify`].
pub enum Certified {
    Safe(Model),
    Unsafe(Derivation),
}

/// Inlining makes Spacer much faster, but the invariants of inlined predicates can be quantified or
/// wrong. If they cannot be repaired, a last attempt disables inlining.
pub fn solve(terms: &mut Terms, system: &System, z3: &mut Z3) -> Result<Certified, Rejection> {
    let no_invariants = vec![None; system.predicates.len()];
    let (options, answer) = run_configurations(terms, system, z3, &no_invariants);
    let first = match answer {
        Ok(Answer::Safe(model)) if model.invariants.iter().any(|&i| has_quantifier(terms, i)) => {
            repair_model(terms, system, z3, model).or(Err(Rejection::MalformedModel))
        }
        answer => certify_answer(terms, system, z3, answer),
    };
    match first {
        Ok(_)
        | Err(
            Rejection::Timeout
            | Rejection::Z3(Failure::NotInstalled | Failure::SpawnFailed(..) | Failure::Timeout),
        ) => first,
        Err(_) => {
            let answer = run_spacer(
                terms,
                system,
                z3,
                &(options + NO_INLINING),
                z3.deadline(),
                &no_invariants,
            );
            certify_answer(terms, system, z3, answer)
        }
    }
}

/// Returns the first answer of any configuration, with the options that produced it. With a
/// deadline, each configuration but the last gets half of the remaining time.
fn run_configurations(
    terms: &mut Terms,
    system: &System,
    z3: &mut Z3,
    fixed: &[Option<Term>],
) -> (String, Result<Answer, Failure>) {
    let mut queue =
        std::collections::VecDeque::from(CONFIGURATIONS.map(|it| (it, INITIAL_TIME_SLICE)));
    loop {
        let (configuration, time_slice) = queue.pop_front().expect("the last failure is returned");
        let now = Instant::now();
        let deadline = match z3.deadline() {
            deadline if queue.is_empty() => deadline,
            Some(deadline) => Some(now + deadline.saturating_duration_since(now) / 2),
            None => Some(now + time_slice),
        };
        let options = format!("{}{configuration}", z3.spacer_options);
        match run_spacer(terms, system, z3, &options, deadline, fixed) {
            answer if z3.is_interrupted() => return (options, answer),
            Err(Failure::Timeout) if z3.deadline().is_none() => {
                queue.push_back((configuration, time_slice * 4))
            }
            Err(Failure::Timeout | Failure::Unknown(_) | Failure::Exited) if !queue.is_empty() => {}
            answer => return (options, answer),
        }
    }
}

/// Fixes the quantifier-free invariants and has Spacer solve for the others, which is cheap because
/// they are not recursive. If that fails, tries quantifier elimination.
fn repair_model(
    terms: &mut Terms,
    system: &System,
    z3: &Z3,
    mut model: Model,
) -> Result<Certified, Rejection> {
    let fixed =
        Vec::from_iter(model.invariants.iter().map(|&i| (!has_quantifier(terms, i)).then_some(i)));
    let z3_attempt = &mut z3.with_short_timeout();
    let answer = run_spacer(terms, system, z3_attempt, NO_INLINING, z3_attempt.deadline(), &fixed);
    certify_answer(terms, system, z3_attempt, answer).or_else(|_| {
        let z3_attempt = &mut z3.with_short_timeout();
        for invariant in &mut model.invariants {
            *invariant = z3_attempt.eliminate_quantifiers(terms, *invariant)?;
        }
        certify_answer(terms, system, z3_attempt, Ok(Answer::Safe(model)))
    })
}

fn certify_answer(
    terms: &mut Terms,
    system: &System,
    z3: &mut Z3,
    answer: Result<Answer, Failure>,
) -> Result<Certified, Rejection> {
    match answer? {
        Answer::Safe(model) => {
            certify::model(terms, system, &model, z3).map(|()| Certified::Safe(model))
        }
        Answer::Unsafe(steps) => {
            certify::derivation(terms, system, &steps, z3).map(|()| Certified::Unsafe(steps))
        }
        Answer::Unknown => Err(Rejection::MalformedModel),
    }
}

/// Runs Spacer until `deadline`, with the invariants in `fixed` substituted for their predicates.
fn run_spacer(
    terms: &mut Terms,
    system: &System,
    z3: &mut Z3,
    options: &str,
    deadline: Option<Instant>,
    fixed: &[Option<Term>],
) -> Result<Answer, Failure> {
    let script = format_script(terms, system, z3, fixed)?;
    let mut spacer = z3.start_process(deadline)?;
    // An option that this version of z3 lacks is skipped.
    spacer.send(options)?;
    if spacer.check(&script)? {
        let found = read_model(terms, system, z3, &spacer.ask("(get-model)")?)?;
        let invariants =
            fixed.iter().zip(found.invariants).map(|(fixed, found)| fixed.unwrap_or(found));
        Ok(Answer::Safe(Model { invariants: invariants.collect() }))
    } else if fixed.iter().any(Option::is_some) {
        // This refutes the fixed invariants, not the system.
        Ok(Answer::Unknown)
    } else if z3.interpret_declared_sorts() {
        run_spacer(terms, system, z3, options, deadline, fixed)
    } else {
        counterexample::reconstruct_derivation(terms, system, z3, &spacer.ask("(get-proof)")?)
            .map(Answer::Unsafe)
    }
}

pub(super) fn format_predicate_name(index: usize) -> String {
    format!("speclens!{index}")
}

pub(super) fn parse_predicate_name(name: &str) -> Option<usize> {
    name.strip_prefix("speclens!")?.parse().ok()
}

fn format_script(
    terms: &mut Terms,
    system: &System,
    z3: &mut Z3,
    fixed: &[Option<Term>],
) -> Result<String, Failure> {
    let mut script =
        format!("{REQUIRED_OPTIONS}{SET_LOGIC}{}(declare-fun {GOAL} () Bool)\n", z3.theory);
    for (index, predicate) in system.predicates.iter().enumerate() {
        let sorts: Vec<&str> =
            predicate.parameters.iter().map(|&p| terms.sort_text(terms.sort(p))).collect();
        script +=
            &format!("(declare-fun {} ({}) Bool)\n", format_predicate_name(index), sorts.join(" "));
    }
    let implication = Op::Apply(terms.symbol("=>"));
    for clause in &system.clauses {
        let get_fixed_instance = |terms: &mut Terms, atom: &Atom| {
            let parameters = &system.predicates[atom.predicate].parameters;
            fixed[atom.predicate]
                .map(|invariant| terms.instantiate(invariant, parameters, &atom.args))
        };
        let mut body = Vec::new();
        for atom in &clause.body {
            body.push(
                get_fixed_instance(terms, atom)
                    .unwrap_or_else(|| create_application(terms, Some(atom))),
            );
        }
        let fixed_head = clause.head.as_ref().and_then(|head| get_fixed_instance(terms, head));
        body.extend(fixed_head.map(|conclusion| terms.not(conclusion)));
        let head = clause.head.as_ref().filter(|_| fixed_head.is_none());
        // Spacer does not support quantifiers inside a clause.
        body.push(z3.eliminate_quantifiers(terms, clause.constraint)?);
        let sides = [terms.and(body), create_application(terms, head)];
        let rule = terms.apply(implication, Sort::Bool, &sides);
        let printer = smtlib(terms, &[]);
        script += &match &clause.variables[..] {
            [] => format!("(assert {})\n", printer.term(rule)),
            variables => {
                format!("(assert (forall {} {}))\n", printer.binders(variables), printer.term(rule))
            }
        };
    }
    Ok(script + &format!("(assert (not {GOAL}))(check-sat-using horn)"))
}

fn create_application(terms: &mut Terms, atom: Option<&Atom>) -> Term {
    let name =
        terms.symbol(&atom.map_or(GOAL.to_owned(), |atom| format_predicate_name(atom.predicate)));
    terms.apply(Op::Apply(name), Sort::Bool, atom.map_or(&[], |atom| &atom.args))
}

fn read_model(
    terms: &mut Terms,
    system: &System,
    z3: &mut Z3,
    response: &str,
) -> Result<Model, Failure> {
    let definitions = response
        .trim()
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'))
        .unwrap_or(response);
    let mut environment = z3.create_environment(terms)?;
    // z3 leaves out a predicate that no clause mentions.
    let mut invariants = vec![Term::FALSE; system.predicates.len()];
    for definition in Commands::new(definitions.trim_start_matches("model")) {
        let definition = definition?;
        let definition = definition.root();
        let index = (definition.kind() == Kind::DefineFun)
            .then(|| parse_predicate_name(definition.first().name()));
        let Some((index, predicate)) =
            index.flatten().and_then(|i| Some((i, system.predicates.get(i)?)))
        else {
            continue;
        };
        let ([_, variables, _, body], mark) = (definition.parts(), environment.mark());
        for (variable, &parameter) in variables.children().zip(&predicate.parameters) {
            environment.define(terms, variable.first().name(), parameter);
        }
        invariants[index] = environment.term_of_sort(terms, body, Sort::Bool)?;
        environment.forget(mark);
    }
    Ok(Model { invariants })
}

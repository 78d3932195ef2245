//! Prints certificates in the formats of z3's `get-proof` and `:print-answer`.
//!
//! A proof is a chain of `let`s, one `hyper-res` step for each step of the derivation, over the
//! clauses as they were normalized. As in z3, every query derives the nullary predicate `query!0`,
//! from which `mp` concludes false. Solidity's model checker reconstructs its transaction traces
//! from this structure.

use std::collections::BTreeSet;
use std::fmt::Write;

use logic::{Atom, Clause, Derivation, Model, System, Term, Terms};
use smtlib::print::{Printer, quoted, smtlib};
use smtlib::read::{Problem, Script};

const QUERY_PREDICATE: &str = "query!0";

/// Returns the response to `get-proof`. `arguments` are those of all derived facts, in step order.
pub(super) fn format_proof(
    script: &Script,
    problem: &Problem,
    derivation: &Derivation,
    arguments: &[Term],
) -> String {
    let (terms, system) = (&script.terms, &problem.system);
    let mut output = format!("((set-logic HORN)\n(declare-fun {QUERY_PREDICATE} () Bool)\n");
    for (predicate, &relation) in system.predicates.iter().zip(&problem.relations) {
        let relation = &script.relations[relation];
        if relation.auxiliary {
            let sorts = Vec::from_iter(relation.sorts.iter().map(|&sort| terms.sort_text(sort)));
            _ = writeln!(
                output,
                "(declare-fun {} ({}) Bool)",
                quoted(&predicate.name),
                sorts.join(" ")
            );
        }
    }
    output + "(proof\n" + &format_refutation(terms, system, derivation, arguments) + "))"
}

/// Returns the proof term that derives false.
pub(super) fn format_refutation(
    terms: &Terms,
    system: &System,
    derivation: &Derivation,
    mut arguments: &[Term],
) -> String {
    let (mut output, printer) = (String::new(), smtlib(terms, &[]));
    let used_clauses = BTreeSet::from_iter(derivation.steps.iter().map(|step| step.clause));
    for &index in &used_clauses {
        let clause = format_clause(terms, system, &system.clauses[index]);
        _ = writeln!(output, "(let ((@c{index} (asserted {clause})))");
    }
    for (index, step) in derivation.steps.iter().enumerate() {
        let head = system.clauses[step.clause].head.as_ref();
        let values = arguments.split_off(..head.map_or(0, |atom| atom.args.len()));
        let fact = format_atom(&printer, system, head, values.expect("one value per argument"));
        let positions: String = (1..=step.premises.len()).map(|it| format!(" 0 {it}")).collect();
        let premises: String =
            step.premises.iter().map(|premise| format!(" @s{premise}")).collect();
        let rule = format!("(_ hyper-res 0 0{positions}) @c{}", step.clause);
        _ = writeln!(output, "(let ((@s{index} ({rule}{premises} {fact})))");
    }
    let last_index = derivation.steps.len() - 1;
    _ = write!(output, "(mp @s{last_index} (asserted (=> {QUERY_PREDICATE} false)) false)");
    output + &")".repeat(used_clauses.len() + derivation.steps.len())
}

/// Returns one formula that equates each predicate with its invariant.
pub(super) fn format_invariants(terms: &Terms, system: &System, model: &Model) -> String {
    let equations =
        system.predicates.iter().zip(&model.invariants).map(|(predicate, &invariant)| {
            let (parameters, printer) =
                (&predicate.parameters, smtlib(terms, &predicate.parameters));
            let atom = format_application(&printer, &predicate.name, parameters);
            quantify(&printer, parameters, format!("(= {atom} {})", printer.term(invariant)))
        });
    format_conjunction(equations.collect(), "\n     ")
}

fn format_clause(terms: &Terms, system: &System, clause: &Clause) -> String {
    let printer = smtlib(terms, &clause.variables);
    let format_use = |atom: Option<&Atom>| {
        format_atom(&printer, system, atom, atom.map_or(&[], |atom| &atom.args))
    };
    let mut body = Vec::from_iter(clause.body.iter().map(Some).map(format_use));
    body.extend((clause.constraint != Term::TRUE).then(|| printer.term(clause.constraint)));
    let head = format_use(clause.head.as_ref());
    let formula = if body.is_empty() {
        head
    } else {
        format!("(=> {} {head})", format_conjunction(body, " "))
    };
    quantify(&printer, &clause.variables, formula)
}

/// Applies the predicate of `atom`, or `query!0` for `None`, to `arguments`.
fn format_atom(
    printer: &Printer,
    system: &System,
    atom: Option<&Atom>,
    arguments: &[Term],
) -> String {
    let name = atom.map_or(QUERY_PREDICATE, |atom| &system.predicates[atom.predicate].name);
    format_application(printer, name, arguments)
}

fn format_application(printer: &Printer, name: &str, arguments: &[Term]) -> String {
    let arguments = Vec::from_iter(arguments.iter().map(|&argument| printer.term(argument)));
    match arguments[..] {
        [] => quoted(name).into_owned(),
        _ => format!("({} {})", quoted(name), arguments.join(" ")),
    }
}

fn format_conjunction(mut conjuncts: Vec<String>, separator: &str) -> String {
    match conjuncts.len() {
        0 => "true".into(),
        1 => conjuncts.remove(0),
        _ => format!("(and {})", conjuncts.join(separator)),
    }
}

fn quantify(printer: &Printer, variables: &[Term], formula: String) -> String {
    match variables {
        [] => formula,
        _ => format!("(forall {} {formula})", printer.binders(variables)),
    }
}

//! A proof obligation as an ordinary SMT-LIB script.

use std::fmt::Write;

use logic::{Atom, System, Terms};
use smtlib::print::{quoted, smtlib};

/// `titles` explain the first clauses. The others belong to loops.
pub(crate) fn format_script(terms: &Terms, system: &System, titles: &[&str]) -> String {
    let mut text = String::from(
        "; The system is safe, and z3 says sat, if the condition is sound.\n(set-logic HORN)\n\n",
    );
    for predicate in &system.predicates {
        let sorts: Vec<&str> =
            predicate.parameters.iter().map(|&p| terms.sort_text(terms.sort(p))).collect();
        _ = writeln!(text, "(declare-fun {} ({}) Bool)", quoted(&predicate.name), sorts.join(" "));
    }
    for (index, clause) in system.clauses.iter().enumerate() {
        let printer = smtlib(terms, &clause.variables);
        let atom = |atom: &Atom| {
            let name = quoted(&system.predicates[atom.predicate].name);
            let args: String =
                atom.args.iter().map(|&arg| format!(" {}", printer.term(arg))).collect();
            if args.is_empty() { name.into() } else { format!("({name}{args})") }
        };
        let premises: Vec<String> =
            clause.body.iter().map(atom).chain([printer.term(clause.constraint)]).collect();
        let head = clause.head.as_ref().map_or("false".into(), atom);
        let mut formula = format!("(=> (and {})\n      {head})", premises.join("\n           "));
        if !clause.variables.is_empty() {
            formula = format!("(forall {}\n  {formula})", printer.binders(&clause.variables));
        }
        let title = titles.get(index).unwrap_or(&"A loop").replace(['\n', '\r'], " ");
        _ = writeln!(text, "\n; {title}\n(assert {formula})");
    }
    text + "\n(check-sat)\n"
}

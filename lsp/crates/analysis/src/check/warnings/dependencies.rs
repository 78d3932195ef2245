//! Classifies predicates by how the properties of a script depend on them.
//!
//! All clauses of the script count, also those of other checks: a predicate that only a later
//! query uses is not unconstrained.

use logic::{Atom, Clause, Term, Terms};
use smtlib::read::Script;

/// The vectors are indexed like [`Script::relations`].
pub(super) struct RelationRoles {
    pub has_property: bool,
    /// Whether a query depends on the predicate, directly or through other clauses.
    pub affects_property: Vec<bool>,
    /// Whether deriving the predicate is an error whatever its arguments are, as for `fail` in
    /// `(=> fail false)`. In a safe system, such a predicate is meant to be unreachable.
    pub is_error: Vec<bool>,
}

impl RelationRoles {
    pub(super) fn from_script(script: &Script) -> RelationRoles {
        RelationRoles {
            has_property: script.clauses.iter().any(|clause| clause.head.is_none()),
            affects_property: mark_backward(script, |_, _| true),
            is_error: mark_backward(script, |clause, atom| {
                ignores_arguments(&script.terms, clause, atom)
            }),
        }
    }

    /// Whether `clause` derives a predicate that is not an error predicate.
    pub(super) fn is_rule(&self, clause: &Clause) -> bool {
        clause.head.as_ref().is_some_and(|head| !self.is_error[head.predicate])
    }
}

/// Marks the predicates that are reachable backward from the queries, through the body atoms that
/// satisfy `is_edge`.
fn mark_backward(script: &Script, is_edge: impl Fn(&Clause, &Atom) -> bool) -> Vec<bool> {
    let (mut clauses_by_head, mut worklist) =
        (vec![Vec::new(); script.relations.len()], Vec::new());
    for clause in &script.clauses {
        clause
            .head
            .as_ref()
            .map_or(&mut worklist, |head| &mut clauses_by_head[head.predicate])
            .push(clause);
    }
    let mut is_marked = vec![false; script.relations.len()];
    while let Some(clause) = worklist.pop() {
        for atom in &clause.body {
            if !is_marked[atom.predicate] && is_edge(clause, atom) {
                is_marked[atom.predicate] = true;
                worklist.append(&mut clauses_by_head[atom.predicate]);
            }
        }
    }
    is_marked
}

/// Whether the arguments of `atom` are distinct variables that the rest of the body does not use.
fn ignores_arguments(terms: &Terms, clause: &Clause, atom: &Atom) -> bool {
    let other_atoms = clause.body.iter().filter(|other| !std::ptr::eq(*other, atom));
    let other_terms = other_atoms.flat_map(|other| &other.args).chain([&clause.constraint]);
    let mut used = logic::TermSet::from_iter(terms.variables(other_terms.copied()));
    atom.args.iter().all(|&argument: &Term| terms.is_var(argument) && used.insert(argument))
}

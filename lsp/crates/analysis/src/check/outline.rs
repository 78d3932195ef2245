//! The byte ranges of a script's errors, predicates, clauses and checks.

use logic::Span;
use serde::{Deserialize, Serialize};
use smtlib::read::Script;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    pub errors: Vec<Diagnostic>,
    /// The user's predicates, in the order of their declarations.
    pub predicates: Vec<Predicate>,
    /// One command can be normalized into several clauses.
    pub clauses: Vec<Clause>,
    pub checks: Vec<Check>,
    pub commands: Vec<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnostic {
    pub range: Span,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Predicate {
    pub name: String,
    pub name_range: Span,
    /// The whole declaration.
    pub range: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clause {
    /// The whole command.
    pub range: Span,
    /// `None` for a query.
    pub head: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub range: Span,
    /// The reason why the assertions of this check are not Horn clauses.
    pub not_horn: Option<Diagnostic>,
}

impl Outline {
    pub fn from_script(script: &Script) -> Outline {
        let to_diagnostic = |error: &smtlib::syntax::Error| Diagnostic {
            range: error.range.clone(),
            message: error.message.clone(),
        };
        let predicates =
            script.relations.iter().filter(|relation| !relation.auxiliary).map(|relation| {
                Predicate {
                    name: relation.name.clone(),
                    name_range: relation.span.clone(),
                    range: script.command_at(relation.span.start).span.clone(),
                }
            });
        let clauses = script.clauses.iter().map(|clause| Clause {
            range: clause.span.clone(),
            head: clause.head.as_ref().map(|head| head.span.clone()),
        });
        let checks = script.checks.iter().map(|check| Check {
            range: script.commands[check.command].span.clone(),
            not_horn: check.not_horn.as_ref().map(to_diagnostic),
        });
        Outline {
            errors: script.errors.iter().map(to_diagnostic).collect(),
            predicates: predicates.collect(),
            clauses: clauses.collect(),
            checks: checks.collect(),
            commands: script.commands.iter().map(|command| command.span.clone()).collect(),
        }
    }
}

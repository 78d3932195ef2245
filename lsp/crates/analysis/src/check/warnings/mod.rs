//! Detects modelling errors that make a safe verdict vacuous.
//!
//! Each clause is either a *property*, whose head is false or an error predicate, or a *rule*. A
//! safe system never fires a property, so a property is suspect only if its constraint is
//! unsatisfiable by itself. A rule is suspect if it never fires. One assertion can be normalized
//! into several clauses, and is reported only if all of them are suspect. Every warning is proved;
//! what cannot be decided within the budget is not reported.

mod dependencies;
mod reachability;

use std::collections::{BTreeMap, HashSet};

use horn::z3::Limits;
use logic::Clause;
use serde::{Deserialize, Serialize};
use smtlib::read::{Command, Problem, Script};
use smtlib::syntax::{Kind, excerpt, unquote};

use super::OutputTarget;
use super::options::split_words;
use super::report::{Step, format_assignments};
use dependencies::RelationRoles;
use reachability::Reachability;

/// The command that disables the search, for generated scripts in which dead clauses are normal.
pub const DISABLE_WARNINGS: &str = "(set-info :vacuity-warnings false)";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Warning {
    pub kind: WarningKind,
    /// An index into the outline's commands.
    pub command: usize,
    /// The command's 1-based line number. Only the command line sets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    UnreachableClause,
    UnreachablePredicate,
    UnconstrainedPredicate,
    MissingProperty,
    TrivialProperty,
    NonInductiveInvariant,
}

impl Warning {
    fn new(kind: WarningKind, command: usize, message: String) -> Warning {
        Warning { kind, command, line: None, message }
    }
}

/// Returns the warnings for `script.checks[check]`, whose verdict is safe, in source order.
pub(super) fn find_vacuity(
    script: &mut Script,
    text: &str,
    check: usize,
    output_target: OutputTarget,
    limits: Limits,
) -> Vec<Warning> {
    let is_opt_out = |command: &Command| {
        command.kind == Kind::SetInfo
            && split_words(&text[command.span.clone()]).eq(split_words(DISABLE_WARNINGS))
    };
    if script.commands.iter().any(is_opt_out) {
        return Vec::new();
    }
    let problem = script.problem(check);
    let roles = RelationRoles::from_script(script);
    let is_rule = |&index: &usize| roles.is_rule(&script.clauses[index]);
    let rules = Vec::from_iter(problem.clauses.iter().map(is_rule));
    // A tick is about 20 ns. JSON is printed at the end, so there the search delays the verdict.
    let tick_limit = match output_target {
        OutputTarget::Json => 500_000,
        OutputTarget::Terminal => 2_500_000,
        OutputTarget::Editor => 50_000_000,
    };
    let reachability =
        reachability::classify_clauses(&mut script.terms, &problem, &rules, tick_limit, limits);
    VacuityReport { script, text, check, problem, roles, reachability }.collect_warnings()
}

/// A violated clause that applies one `define-fun` on both sides of its implication is a failed
/// induction step for that candidate invariant.
pub(super) fn check_candidate_invariant(
    script: &Script,
    text: &str,
    step: &Step,
) -> Option<Warning> {
    let clause = Some(&script.clauses[step.clause]).filter(|clause| clause.body.is_empty())?;
    let words = Vec::from_iter(split_words(&text[clause.span.clone()]).map(unquote));
    let definitions = script.commands.iter().filter(|command| command.kind == Kind::DefineFun);
    let name = definitions
        .filter_map(|definition| {
            let tree =
                smtlib::syntax::Commands::new(&text[definition.span.clone()]).next()?.ok()?;
            let [name, parameters, sort, _] = tree.root().parts();
            (sort.text() == "Bool" && parameters.children().next().is_some()).then(|| name.name())
        })
        .find(|name| words.iter().filter(|word| *word == name).count() >= 2)?;
    let state = format_assignments(&step.variables);
    let message = format!(
        "the candidate invariant `{}` is not inductive: this clause does not preserve it for {state}",
        excerpt(name)
    );
    let command = script.find_command(clause.span.start);
    (!state.is_empty()).then(|| Warning::new(WarningKind::NonInductiveInvariant, command, message))
}

struct VacuityReport<'a> {
    script: &'a Script,
    text: &'a str,
    check: usize,
    problem: Problem,
    roles: RelationRoles,
    /// For each clause of `problem`.
    reachability: Vec<Reachability>,
}

impl VacuityReport<'_> {
    fn collect_warnings(&self) -> Vec<Warning> {
        let (script, clauses) = (self.script, &self.problem.system.clauses);
        let mut is_reachable = vec![false; script.relations.len()];
        for (clause, reachability) in self.iter_clauses() {
            if let Some(head) =
                clause.head.as_ref().filter(|_| reachability == Reachability::Possible)
            {
                is_reachable[head.predicate] = true;
            }
        }
        let assertions = script.get_assertion_stack(self.check).assertions;
        let mut clauses_by_command =
            BTreeMap::from_iter(assertions.iter().map(|it| (it.command, Vec::new())));
        for entry @ (clause, _) in self.iter_clauses() {
            clauses_by_command
                .entry(script.find_command(clause.span.start))
                .or_default()
                .push(entry);
        }

        let mut warnings = self.check_predicates(&is_reachable);
        let names = HashSet::from_iter(script.relations.iter().map(|relation| &*relation.name));
        warnings.extend(clauses_by_command.iter().filter_map(|(&command, clauses)| {
            self.check_assertion(command, clauses, &is_reachable, &names)
        }));
        let has_trivial_property =
            warnings.iter().any(|it| it.kind == WarningKind::TrivialProperty);
        if !has_trivial_property
            && !clauses.is_empty()
            && clauses.iter().all(|it| it.head.is_some())
        {
            let message = "there is no property to check: every clause derives a predicate, so the \
                system is trivially safe; is a query missing, or an implication reversed?";
            let command = script.checks[self.check].command;
            warnings.push(Warning::new(WarningKind::MissingProperty, command, message.into()));
        }
        warnings.sort_by_key(|warning| warning.command);
        warnings
    }

    /// Iterates over the clauses in force. Their atoms index the script's relations.
    fn iter_clauses(&self) -> impl Iterator<Item = (&Clause, Reachability)> {
        let clauses = self.problem.clauses.iter().map(|&index| &self.script.clauses[index]);
        clauses.zip(self.reachability.iter().copied())
    }

    fn check_predicates(&self, is_reachable: &[bool]) -> Vec<Warning> {
        let clauses = || self.iter_clauses().map(|(clause, _)| clause);
        let used =
            HashSet::<usize>::from_iter(clauses().flat_map(Clause::atoms).map(|it| it.predicate));
        let derived =
            HashSet::<usize>::from_iter(clauses().flat_map(|it| &it.head).map(|it| it.predicate));
        let check_predicate = |&index: &usize| {
            let relation = &self.script.relations[index];
            let name = excerpt(&relation.name);
            let (kind, message) = match is_reachable[index] {
                _ if relation.auxiliary || !used.contains(&index) => return None,
                false if !derived.contains(&index) => (
                    WarningKind::UnreachablePredicate,
                    format!("`{name}` never holds: no clause derives it"),
                ),
                false if !self.roles.is_error[index] => (
                    WarningKind::UnreachablePredicate,
                    format!(
                        "`{name}` never holds: no clause that derives it can fire; is an initial fact missing?"
                    ),
                ),
                true if self.roles.has_property && !self.roles.affects_property[index] => (
                    WarningKind::UnconstrainedPredicate,
                    format!(
                        "no property depends on `{name}`, so the verdict says nothing about it"
                    ),
                ),
                _ => return None,
            };
            Some(Warning::new(kind, self.script.find_command(relation.span.start), message))
        };
        self.problem.relations.iter().filter_map(check_predicate).collect()
    }

    fn check_assertion(
        &self,
        command: usize,
        clauses: &[(&Clause, Reachability)],
        is_reachable: &[bool],
        predicate_names: &HashSet<&str>,
    ) -> Option<Warning> {
        let is_auxiliary = |index: usize| self.script.relations[index].auxiliary;
        let (rules, properties): (Vec<_>, Vec<_>) = (clauses.iter().copied())
            .filter(|(clause, _)| clause.head.as_ref().is_none_or(|it| !is_auxiliary(it.predicate)))
            .partition(|(clause, _)| self.roles.is_rule(clause));
        let are_contradictory = |clauses: &[(&Clause, Reachability)]| {
            clauses.iter().all(|(_, reachability)| *reachability == Reachability::Contradictory)
        };
        // A premise that never holds is reported once, at its declaration.
        let is_unreachable = |(clause, reachability): &(&Clause, Reachability)| {
            *reachability != Reachability::Possible
                && clause
                    .body
                    .iter()
                    .all(|it| is_reachable[it.predicate] || is_auxiliary(it.predicate))
        };
        let command_text = &self.text[self.script.commands[command].span.clone()];
        let mentions_predicate =
            || split_words(command_text).any(|word| predicate_names.contains(unquote(word)));
        let (kind, message) = match rules[..] {
            [] if are_contradictory(&properties) && mentions_predicate() => (
                WarningKind::TrivialProperty,
                "this assertion holds for any interpretation of its predicates, so it checks nothing",
            ),
            [] => return None,
            _ if are_contradictory(&rules) => (
                WarningKind::UnreachableClause,
                "this clause can never fire: its guard is unsatisfiable",
            ),
            _ if rules.iter().all(is_unreachable) => (
                WarningKind::UnreachableClause,
                "this clause can never fire: no reachable state satisfies its guard",
            ),
            _ => return None,
        };
        Some(Warning::new(kind, command, message.into()))
    }
}

//! A script once it is read: its commands, and the Horn clauses in force at each check.

use std::cmp::Reverse;
use std::iter::successors;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::theories::is_builtin;
use crate::syntax::{Error, Kind};
use logic::{Atom, Clause, Predicate, Sort, Span, Symbol, System, Term, Terms};

#[derive(Default)]
pub struct Script {
    pub terms: Terms,
    /// In source order. A script with errors must get no verdict.
    pub errors: Vec<Error>,
    /// Up to the first `exit`.
    pub commands: Vec<Command>,
    /// Every predicate, whether or not it is popped later.
    pub relations: Vec<Relation>,
    /// Every clause. Their atoms index `relations`.
    pub clauses: Vec<Clause>,
    pub checks: Vec<Check>,
    /// The scopes, as a tree: each fact with the one before it.
    pub(super) facts: Vec<(Fact, Option<usize>)>,
}

pub struct Command {
    pub kind: Kind,
    pub span: Span,
    /// False for checks, and for commands that only print or inform.
    pub changes_state: bool,
    /// The name that `rule` or `:named` gives a clause.
    pub label: Option<String>,
    /// The terms that `get-value` or `eval` evaluates.
    pub asked: Vec<(Span, Term)>,
}

pub struct Relation {
    pub name: String,
    pub sorts: Vec<Sort>,
    /// The name in its declaration.
    pub span: Span,
    /// Made by normalization, and unknown to the user.
    pub auxiliary: bool,
}

/// A `check-sat`, `check-sat-assuming` or `query`.
pub struct Check {
    /// An index into [`Script::commands`].
    pub command: usize,
    /// After a `query`, `sat` means unsafe.
    pub is_query: bool,
    /// Why the assertions in force are not a system of Horn clauses.
    pub not_horn: Option<Error>,
    pub(super) newest_fact: Option<usize>,
}

#[derive(Clone)]
pub(super) enum Fact {
    Relation(usize),
    Clause(usize),
    Assertion(Assertion),
    Function(UninterpretedFunction),
    Theory { command: String, names: Vec<String> },
}

/// An asserted formula, before normalization.
#[derive(Clone)]
pub struct Assertion {
    /// An index into [`Script::commands`]: the assertion, or the check that assumes `formula`.
    pub command: usize,
    /// The source range of the term.
    pub span: Span,
    pub formula: Term,
}

/// A declared constant, function or predicate.
#[derive(Clone)]
pub struct UninterpretedFunction {
    /// An index into [`Script::commands`].
    pub command: usize,
    pub symbol: Symbol,
    pub domain: Vec<Sort>,
    pub range: Sort,
}

/// The declarations and assertions in force at a check, in source order.
#[derive(Default)]
pub struct AssertionStack {
    pub functions: Vec<UninterpretedFunction>,
    pub assertions: Vec<Assertion>,
}

/// What one check asks.
pub struct Problem {
    pub system: System,
    /// Commands that declare the sorts and recursive functions of the system to another solver.
    pub theory: String,
    /// For each predicate, its index in [`Script::relations`].
    pub relations: Vec<usize>,
    /// For each clause, its index in [`Script::clauses`].
    pub clauses: Vec<usize>,
}

impl Script {
    /// The command that `offset` is in, or else the next one.
    pub fn command_at(&self, offset: usize) -> &Command {
        &self.commands[self.find_command(offset)]
    }

    /// Returns the index of the command that contains `offset`, or else of the next one.
    pub fn find_command(&self, offset: usize) -> usize {
        self.commands.partition_point(|command| command.span.end <= offset)
    }

    /// Returns the index of the check that the command at `command_index` is, if it is one.
    pub fn find_check(&self, command_index: usize) -> Option<usize> {
        self.checks.binary_search_by_key(&command_index, |check| check.command).ok()
    }

    /// The positions of the commands between a check and the next.
    pub fn after_check(&self, check: usize) -> Range<usize> {
        self.checks[check].command + 1
            ..self.checks.get(check + 1).map_or(self.commands.len(), |next| next.command)
    }

    /// Returns the indices of the facts in force at `checks[check]`, in source order.
    fn list_facts(&self, check: usize) -> Vec<usize> {
        let newest_first = successors(self.checks[check].newest_fact, |&fact| self.facts[fact].1);
        let mut facts = Vec::from_iter(newest_first);
        facts.reverse();
        facts
    }

    pub fn get_assertion_stack(&self, check: usize) -> AssertionStack {
        let mut stack = AssertionStack::default();
        for fact in self.list_facts(check) {
            match &self.facts[fact].0 {
                Fact::Assertion(assertion) => stack.assertions.push(assertion.clone()),
                Fact::Function(function) => stack.functions.push(function.clone()),
                _ => {}
            }
        }
        stack
    }

    /// The Horn clauses in force at `checks[check]`.
    pub fn problem(&mut self, check: usize) -> Problem {
        let (mut relations, mut clauses, mut theory) = (Vec::new(), Vec::new(), String::new());
        let mut reserved = FxHashSet::default();
        for fact in self.list_facts(check) {
            match &self.facts[fact].0 {
                Fact::Relation(relation) => relations.push(*relation),
                Fact::Clause(clause) => clauses.push(*clause),
                Fact::Assertion(_) | Fact::Function(_) => {}
                Fact::Theory { command, names } => {
                    theory.extend([command, "\n"]);
                    reserved.extend(names.iter().map(String::as_str));
                }
            }
        }
        let positions: FxHashMap<usize, usize> = relations.iter().copied().zip(0..).collect();
        let mut system = System::default();
        for &clause in &clauses {
            let mut clause = self.clauses[clause].clone();
            for atom in clause.body.iter_mut().chain(&mut clause.head) {
                atom.predicate = positions[&atom.predicate];
            }
            system.clauses.push(clause);
        }

        // A body names the current state, and a head often the next one.
        let mut uses = vec![Vec::new(); relations.len()];
        let bodies = system.clauses.iter().flat_map(|clause| &clause.body);
        for atom in bodies.chain(system.clauses.iter().flat_map(|clause| &clause.head)) {
            uses[atom.predicate].push(atom);
        }
        for (&relation, uses) in relations.iter().zip(uses) {
            let Relation { name, sorts, span, .. } = &self.relations[relation];
            let parameters = parameters(&mut self.terms, sorts, uses, &reserved);
            system.predicates.push(Predicate {
                name: name.clone(),
                parameters,
                span: span.clone(),
            });
        }
        Problem { system, theory, relations, clauses }
    }
}

/// Parameters named after the variables that the user passes, from one use as far as it goes.
pub(super) fn parameters(
    terms: &mut Terms,
    sorts: &[Sort],
    mut uses: Vec<&Atom>,
    reserved: &FxHashSet<&str>,
) -> Vec<Term> {
    uses.sort_by_cached_key(|atom| {
        Reverse(atom.args.iter().filter(|&&arg| terms.is_var(arg)).count())
    });
    let mut names: Vec<Option<String>> = vec![None; sorts.len()];
    let mut taken = FxHashSet::default();
    let mut claim =
        |name: &str| !is_builtin(name) && !reserved.contains(name) && taken.insert(name.to_owned());
    for atom in uses {
        for (name, &arg) in names.iter_mut().zip(&atom.args) {
            if name.is_none() && terms.is_var(arg) && claim(terms.name(arg)) {
                *name = Some(terms.name(arg).to_owned());
            }
        }
    }
    let named = names.into_iter().zip(sorts).zip(1..).map(|((name, &sort), position)| {
        let name = name.or_else(|| {
            successors(Some(format!("x{position}")), |n| Some(format!("{n}_"))).find(|n| claim(n))
        });
        terms.variable(&name.unwrap_or_default(), sort)
    });
    named.collect()
}

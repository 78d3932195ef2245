//! The commands that add clauses, and those that ask about them.

use rustc_hash::FxHashSet;

use super::Result;
use super::commands::Reader;
use super::environment::{Role, SymbolBinding};
use super::normalize::Case;
use super::script::{Assertion, Check, Fact, Relation, parameters};
use super::term::Elaborator;
use crate::syntax::{Error, Kind, Node, excerpt};
use logic::{Atom, Clause, Op, Sort, Span, Term, TermMap};

impl Reader {
    /// Adds the clauses of a formula. That of a `query` describes what must not happen.
    pub(super) fn assert(&mut self, command: Node, node: Node) -> Result<()> {
        let terms = &mut self.script.terms;
        let queried = self.environment.overloads(node.name()).iter().find_map(|function| {
            match function.binding {
                SymbolBinding::Symbol(symbol, Role::Predicate) if command.kind() == Kind::Query => {
                    Some((symbol, function.clone()))
                }
                _ => None,
            }
        });
        let (formula, atoms, label) = if let Some((symbol, function)) = queried {
            let uses = self
                .script
                .clauses
                .iter()
                .flat_map(Clause::atoms)
                .filter(|atom| atom.predicate == self.relations[&symbol]);
            let uses = if function.domain.is_empty() { Vec::new() } else { uses.collect() };
            let args = parameters(terms, &function.domain, uses, &FxHashSet::default());
            let atom = terms.apply(Op::Apply(symbol), Sort::Bool, &args);
            (atom, TermMap::from_iter([(atom, node.range())]), None)
        } else {
            let mut elaborator = Elaborator::new(&mut self.environment, terms);
            (elaborator.term_of_sort(node, Sort::Bool)?, elaborator.atoms, elaborator.label)
        };
        let formula = terms.signed(formula, command.kind() != Kind::Query);
        let rule_name =
            command.children().nth(1).filter(|_| command.kind() == Kind::Rule).map(Node::name);
        self.current().label = rule_name.or(label).map(str::to_owned);
        self.scope.first_assertion.get_or_insert(command.range());
        let is_quantifier = |node: Node| matches!(node.kind(), Kind::Forall | Kind::Exists);
        self.scope.has_horn_syntax = self.scope.has_horn_syntax
            || command.kind() == Kind::Rule
            || node.descendants().any(is_quantifier);
        let command_index = self.script.commands.len() - 1;
        let assertion = Assertion { command: command_index, span: node.range(), formula };

        let in_dialect = matches!(command.kind(), Kind::Rule | Kind::Query);
        let Err(reason) = self.add_clauses(formula, &atoms, command.range(), in_dialect) else {
            self.add_fact(Fact::Assertion(assertion));
            return Ok(());
        };
        let error = command.error(format!("this is not a Horn clause ({reason})"));
        if in_dialect {
            return Err(error);
        }
        self.add_fact(Fact::Assertion(assertion));
        self.scope.not_horn.get_or_insert(error);
        Ok(())
    }

    fn add_clauses(
        &mut self,
        formula: Term,
        spans: &TermMap<Span>,
        span: Span,
        in_dialect: bool,
    ) -> Result<(), String> {
        let clauses = self.normalizer.clauses(&mut self.script.terms, formula)?;
        for atom in clauses.auxiliaries {
            let terms = &self.script.terms;
            let Op::Apply(symbol) = terms.op(atom) else { unreachable!("not an atom") };
            let sorts = terms.args(atom).iter().map(|&arg| terms.sort(arg)).collect();
            let name = terms.text(symbol).replace('|', "");
            self.add_relation(
                symbol,
                Relation { name, sorts, span: span.clone(), auxiliary: true },
            );
        }
        for case in clauses.cases {
            let clause = self.clause(case, spans, &span);
            if let Some(&variable) =
                clause.variables.iter().find(|v| !in_dialect && self.rule_variables.contains(v))
            {
                let name = excerpt(self.script.terms.name(variable));
                return Err(format!(
                    "`declare-var` binds `{name}` in rules, but not in assertions"
                ));
            }
            // Meant as an input, it would be solved for like a relation, and made false.
            if let Some(atom) =
                clause.atoms().find(|a| in_dialect && self.constants.contains(&a.predicate))
            {
                let name = excerpt(&self.script.relations[atom.predicate].name);
                return Err(format!("`{name}` needs `declare-var` or `declare-rel`"));
            }
            self.add_fact(Fact::Clause(self.script.clauses.len()));
            self.script.clauses.push(clause);
        }
        Ok(())
    }

    fn clause(&mut self, case: Case, spans: &TermMap<Span>, span: &Span) -> Clause {
        let applications = self.script.terms.conjuncts(case.atoms);
        let terms = &self.script.terms;
        let atom = |application: Term| {
            let Op::Apply(symbol) = terms.op(application) else { unreachable!("not an atom") };
            let predicate = self.relations[&symbol];
            // Opening a quantifier or a macro makes a new term, which was written nowhere.
            let alike = || {
                spans
                    .iter()
                    .filter(|(other, _)| terms.op(**other) == Op::Apply(symbol))
                    .map(|(_, span)| span)
            };
            let guess = || {
                if Some(application) == case.head {
                    alike().max_by_key(|p| p.start)
                } else {
                    alike().min_by_key(|p| p.start)
                }
            };
            let span = spans
                .get(&application)
                .or_else(|| (spans.len() < 256).then(guess).flatten())
                .unwrap_or(span)
                .clone();
            Atom { predicate, args: terms.args(application).to_vec(), span }
        };
        let mut body: Vec<Atom> = applications.into_iter().map(atom).collect();
        body.sort_by_key(|atom| atom.span.start);
        let variables =
            terms.free_variables([case.atoms, case.constraint].into_iter().chain(case.head));
        Clause {
            variables,
            body,
            constraint: case.constraint,
            head: case.head.map(atom),
            span: span.clone(),
        }
    }

    pub(super) fn check(&mut self, command: Node) -> Result<()> {
        let outer = self.scope.clone();
        let is_query = command.kind() == Kind::Query;
        let outcome = match command.kind() {
            Kind::Query => self.assert(command, command.first()),
            Kind::CheckSatAssuming => {
                command.first().children().try_for_each(|literal| self.assert(command, literal))
            }
            _ => Ok(()),
        };
        let scope = std::mem::replace(&mut self.scope, outer);
        let ordinary = match &self.logic {
            _ if is_query => None,
            Some((logic, _)) if logic == "HORN" => None,
            Some((logic, span)) if logic.starts_with("QF_") => Some(Error::new(
                span.clone(),
                format!("the logic {} has no Horn clauses", excerpt(logic)),
            )),
            _ if scope.has_predicates && scope.has_horn_syntax => None,
            _ => (scope.first_assertion.or(scope.has_declarations.then(|| command.range()))).map(
                |span| Error::new(span, "this is not a Horn clause (no predicate is declared)"),
            ),
        };
        let (command, not_horn) = (self.script.commands.len() - 1, ordinary.or(scope.not_horn));
        self.script.checks.push(Check {
            command,
            is_query,
            not_horn,
            newest_fact: scope.newest_fact,
        });
        outcome
    }
}

//! Carries out a script's commands in turn.

use std::iter::successors;

use rustc_hash::{FxHashMap, FxHashSet};

use super::environment::{Declaration, Environment, Role};
use super::normalize::Normalizer;
use super::script::{Command, Fact, Relation, Script, UninterpretedFunction};
use super::sorts::small_numeral;
use super::{Result, count};
use crate::syntax::{Commands, Error, Kind, Node, Tree, excerpt, unquote};
use logic::{Sort, Span, Symbol, TermSet};

const MAX_ERRORS: usize = 100;

/// Commands without a rule in the grammar that change no assertion.
const INQUIRIES: [&str; 15] = [
    "get-assertions",
    "get-assignment",
    "get-consequences",
    "get-info",
    "get-objectives",
    "get-option",
    "get-proof",
    "get-unsat-assumptions",
    "get-unsat-core",
    "get-user-tactics",
    "apply",
    "display",
    "help",
    "labels",
    "simplify",
];
/// Z3's commands for optimization.
const OBJECTIVES: [&str; 3] = ["assert-soft", "maximize", "minimize"];

/// All that `pop` restores.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub newest_fact: Option<usize>,
    pub not_horn: Option<Error>,
    pub has_declarations: bool,
    pub has_predicates: bool,
    /// Whether a predicate has arguments or comes from `declare-rel`, or an assertion has a
    /// quantifier. Otherwise the predicates are propositional variables.
    pub has_horn_syntax: bool,
    pub first_assertion: Option<Span>,
}

struct Level {
    outer: Scope,
    environment: usize,
    /// `(push 3)` is one level, three times.
    times: u64,
}

#[derive(Default)]
pub(super) struct Reader {
    pub script: Script,
    pub environment: Environment,
    pub normalizer: Normalizer,
    pub relations: FxHashMap<Symbol, usize>,
    pub rule_variables: TermSet,
    /// The relations that come from `declare-const`.
    pub constants: FxHashSet<usize>,
    pub scope: Scope,
    levels: Vec<Level>,
    pub logic: Option<(String, Span)>,
    global_declarations: bool,
    /// Names whose declaration failed. Their uses are no news.
    pub broken: FxHashSet<String>,
}

impl Script {
    /// Reads `text` as far as it can; see [`Script::errors`].
    pub fn read(text: &str) -> Script {
        Script::of_commands(text, Commands::new(text))
    }

    pub(crate) fn of_commands<'a>(
        text: &'a str,
        commands: impl Iterator<Item = Result<Tree<'a>>>,
    ) -> Script {
        let mut reader = Reader::default();
        for tree in commands {
            let outcome = tree.and_then(|tree| reader.command(tree.root()));
            match outcome {
                Ok(Kind::Exit) => break,
                Ok(_) => {}
                Err(error) if reader.broken.contains(unquote(&text[error.range.clone()])) => {}
                Err(error) => reader.script.errors.push(error),
            }
            if reader.script.errors.len() >= MAX_ERRORS {
                break;
            }
        }
        reader.script
    }
}

impl Reader {
    pub(super) fn command(&mut self, node: Node) -> Result<Kind> {
        let kind = node.kind();
        let changes_state = match kind {
            Kind::OtherCommand => OBJECTIVES.contains(&node.first().text()),
            Kind::CheckSat | Kind::CheckSatAssuming | Kind::Query => false,
            Kind::Echo | Kind::Exit | Kind::GetModel | Kind::SetInfo => false,
            Kind::GetValue | Kind::Eval => false,
            _ => true,
        };
        self.declare_predefined_list(node)?;
        self.script.commands.push(Command {
            kind,
            span: node.range(),
            changes_state,
            label: None,
            asked: Vec::new(),
        });
        match kind {
            Kind::Assert | Kind::Rule => self.assert(node, node.first())?,
            Kind::CheckSat | Kind::CheckSatAssuming | Kind::Query => self.check(node)?,
            Kind::Push | Kind::Pop => {
                let times = node.children().next().map_or(Ok(1), small_numeral)?.into();
                if kind == Kind::Push {
                    self.levels.push(Level {
                        outer: self.scope.clone(),
                        environment: self.environment.mark(),
                        times,
                    });
                } else if !self.pop(times) {
                    let pushed = count(self.depth() as usize, "level");
                    return Err(node.error(format!("cannot pop {times}: {pushed} pushed")));
                }
            }
            Kind::ResetAssertions => {
                self.pop(self.depth());
                self.restore(Scope::default(), true);
            }
            Kind::Reset => {
                let (script, normalizer) =
                    (std::mem::take(&mut self.script), std::mem::take(&mut self.normalizer));
                *self = Reader { script, normalizer, ..Reader::default() };
            }
            Kind::SetLogic => self.logic = Some((node.first().name().to_owned(), node.range())),
            Kind::SetOption => {
                let words: Vec<&str> = node.first().children().map(Node::text).collect();
                if let [":global-declarations" | ":global-decls", value] = words[..] {
                    self.global_declarations = value == "true";
                }
            }
            Kind::GetValue | Kind::Eval => {
                let parent = if kind == Kind::Eval { node } else { node.first() };
                for asked in parent.children().filter(|child| child.kind() != Kind::Attribute) {
                    let term = self.environment.term(&mut self.script.terms, asked)?;
                    self.current().asked.push((asked.range(), term));
                }
            }
            Kind::OtherCommand => match node.first().text() {
                "check-sat-using" => self.check(node)?,
                name if INQUIRIES.contains(&name) => {}
                name if OBJECTIVES.contains(&name) => {
                    self.scope
                        .not_horn
                        .get_or_insert(node.error("this is an optimization problem"));
                }
                name => {
                    return Err(node.first().error(format!("unknown command `{}`", excerpt(name))));
                }
            },
            Kind::Echo | Kind::Exit | Kind::GetModel | Kind::SetInfo => {}
            _ => self.declare(node)?,
        }
        Ok(kind)
    }

    /// Declares z3's predefined `List` datatype if `command` is the first use of that sort.
    fn declare_predefined_list(&mut self, command: Node) -> Result<()> {
        const DECLARATION: &str =
            "(declare-datatype List (par (T) ((nil) (insert (head T) (tail (List T))))))";
        if self.environment.sorts.contains_key("List") || !command.text().contains("List") {
            return Ok(());
        }
        let first_occurrence = command
            .descendants()
            .find(|node| node.children().next().is_some_and(|head| head.text() == "List"));
        if first_occurrence.is_some_and(|node| node.kind() == Kind::SortApplication) {
            let tree = Commands::new(DECLARATION).next().expect("one command")?;
            let declaration = self.environment.declare(&mut self.script.terms, tree.root());
            let declaration = declaration.map_err(|error| command.error(error.message))?;
            self.add_declaration(tree.root(), declaration);
        }
        Ok(())
    }

    pub(super) fn current(&mut self) -> &mut Command {
        self.script.commands.last_mut().expect("a command is being read")
    }

    pub(super) fn add_fact(&mut self, fact: Fact) {
        self.script.facts.push((fact, self.scope.newest_fact));
        self.scope.newest_fact = Some(self.script.facts.len() - 1);
    }

    pub(super) fn add_relation(&mut self, symbol: Symbol, relation: Relation) {
        self.scope.has_predicates = true;
        self.relations.insert(symbol, self.script.relations.len());
        self.add_fact(Fact::Relation(self.script.relations.len()));
        self.script.relations.push(relation);
    }

    fn declare(&mut self, command: Node) -> Result<()> {
        let name = command.first();
        match self.environment.declare(&mut self.script.terms, command) {
            Err(error) => {
                // The error itself is news, even if it is about the name.
                if !self.broken.contains(unquote(command.slice(error.range.clone()))) {
                    self.script.errors.push(error);
                }
                self.broken.insert(name.name().to_owned());
            }
            Ok(declaration) => self.add_declaration(command, declaration),
        }
        Ok(())
    }

    fn add_declaration(&mut self, command: Node, declaration: Declaration) {
        let name = command.first();
        if let Declaration::Uninterpreted { symbol, ref domain, range } = declaration {
            self.scope.has_declarations = true;
            self.scope.has_horn_syntax |=
                range == Sort::Bool && (!domain.is_empty() || command.kind() == Kind::DeclareRel);
            let (command, domain) = (self.script.commands.len() - 1, domain.clone());
            self.add_fact(Fact::Function(UninterpretedFunction { command, symbol, domain, range }));
        }
        match declaration {
            Declaration::Abbreviation => {}
            Declaration::Variable(variable) => drop(self.rule_variables.insert(variable)),
            Declaration::Uninterpreted { symbol, domain: sorts, range: Sort::Bool } => {
                self.normalizer.set_role(symbol, Role::Predicate);
                if command.kind() == Kind::DeclareConst {
                    self.constants.insert(self.script.relations.len());
                }
                self.add_relation(
                    symbol,
                    Relation {
                        name: name.name().to_owned(),
                        sorts,
                        span: name.range(),
                        auxiliary: false,
                    },
                );
            }
            Declaration::Uninterpreted { symbol, .. } => {
                self.normalizer.set_role(symbol, Role::Free)
            }
            Declaration::Theory { command, symbols, bodies } => {
                let terms = &self.script.terms;
                symbols
                    .iter()
                    .for_each(|&symbol| self.normalizer.set_role(symbol, Role::Interpreted));
                if bodies.iter().any(|&body| self.normalizer.is_uninterpreted(terms, body)) {
                    symbols.iter().for_each(|&symbol| self.normalizer.set_role(symbol, Role::Free));
                } else {
                    let names = symbols
                        .iter()
                        .map(|&symbol| unquote(terms.text(symbol)).to_owned())
                        .collect();
                    self.add_fact(Fact::Theory { command, names });
                }
            }
        }
    }

    fn depth(&self) -> u64 {
        self.levels.iter().map(|level| level.times).sum()
    }

    /// False if there are not so many levels.
    fn pop(&mut self, mut times: u64) -> bool {
        let mut depths = self.levels.iter().rev().scan(0, |depth, level| {
            *depth += level.times;
            Some(*depth)
        });
        if times > 0 && !depths.any(|depth| depth >= times) {
            return false;
        }
        while let Some(level) = self.levels.pop_if(|_| times > 0) {
            if !self.global_declarations {
                self.environment.forget(level.environment);
            }
            self.restore(level.outer.clone(), self.global_declarations);
            if level.times > times {
                self.levels.push(Level { times: level.times - times, ..level });
            }
            times = times.saturating_sub(level.times);
        }
        true
    }

    fn restore(&mut self, outer: Scope, keep_declarations: bool) {
        let inner = std::mem::replace(&mut self.scope, outer);
        if !keep_declarations {
            return;
        }
        let facts = &self.script.facts;
        let dropped = successors(inner.newest_fact, |&fact| facts[fact].1);
        let dropped = dropped
            .take_while(|&fact| Some(fact) != self.scope.newest_fact)
            .map(|fact| &facts[fact].0);
        let kept: Vec<Fact> = dropped
            .filter(|fact| !matches!(fact, Fact::Clause(_) | Fact::Assertion(_)))
            .cloned()
            .collect();
        kept.into_iter().rev().for_each(|fact| self.add_fact(fact));
        self.scope.has_declarations = inner.has_declarations;
        self.scope.has_predicates = inner.has_predicates;
        self.scope.has_horn_syntax = inner.has_horn_syntax;
    }
}

//! The names in scope, and the commands that declare them.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::sorts::{Shape, SortDefinition};
use super::term::Elaborator;
use super::{Result, theories};
use crate::print::{quoted, smtlib};
use crate::syntax::{Error, Kind, Node, excerpt};
use logic::{Op, Sort, Symbol, Term, TermMap, Terms};

/// What a declared symbol is to a system of Horn clauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Predicate,
    /// Uninterpreted, and not a predicate: no Horn clause may use it.
    Free,
    /// Part of a datatype, or defined by recursion.
    Interpreted,
}

pub(super) struct Function {
    pub domain: Vec<Sort>,
    pub range: Sort,
    pub binding: SymbolBinding,
}

pub(super) enum SymbolBinding {
    Macro {
        parameters: Vec<Term>,
        body: Term,
    },
    /// From `declare-var`.
    Variable(Term),
    Symbol(Symbol, Role),
    /// A selector or a tester.
    Observer(Op),
    Constructor {
        index: u16,
        symbol: Symbol,
        tester: Symbol,
        selectors: Vec<Symbol>,
    },
}

impl Function {
    fn role(&self) -> Option<Role> {
        match self.binding {
            SymbolBinding::Macro { .. } | SymbolBinding::Variable(_) => None,
            SymbolBinding::Symbol(_, role) => Some(role),
            SymbolBinding::Observer(_) | SymbolBinding::Constructor { .. } => {
                Some(Role::Interpreted)
            }
        }
    }

    /// As in Z3, a name may be overloaded. A model could not tell two predicates apart, though.
    fn clashes_with(&self, other: &Function) -> bool {
        match (self.role(), other.role()) {
            (Some(Role::Predicate), Some(_)) => true,
            (Some(ours), Some(theirs)) if ours != theirs => true,
            (Some(_), Some(_)) => self.domain == other.domain && self.range == other.range,
            _ => {
                let is_variable = |f: &Function| matches!(f.binding, SymbolBinding::Variable(_));
                self.domain == other.domain && !(is_variable(self) && is_variable(other))
            }
        }
    }
}

enum Declared {
    Function(Rc<str>),
    Sort(Rc<str>),
}

/// Declared sorts and functions. It turns syntax into sort-checked terms.
#[derive(Default)]
pub struct Environment {
    functions: FxHashMap<Rc<str>, Vec<Rc<Function>>>,
    pub(super) sorts: FxHashMap<Rc<str>, SortDefinition>,
    pub(super) shapes: FxHashMap<Sort, Rc<Shape>>,
    /// By datatype name, as of its latest declaration: each constructor with its name.
    pub(super) constructors: FxHashMap<String, Vec<(String, Rc<Function>)>>,
    /// The datatype instances passed to [`Terms::define_datatype`] since the last declaration.
    pub(super) defined_datatypes: FxHashSet<Sort>,
    /// Constants of a parametric datatype whose parameters are not known, with their constructors.
    pub(super) open_constants: TermMap<(u16, Symbol)>,
    trail: Vec<Declared>,
    /// How many terms macros have added.
    pub(super) expanded: usize,
}

/// What a declaration added.
pub enum Declaration {
    /// A macro, or another name for a sort. Terms never mention it.
    Abbreviation,
    Variable(Term),
    Uninterpreted {
        symbol: Symbol,
        domain: Vec<Sort>,
        range: Sort,
    },
    /// Sorts or recursive functions, with a command that declares them to another solver.
    Theory {
        command: String,
        symbols: Vec<Symbol>,
        bodies: Vec<Term>,
    },
}

impl Environment {
    pub fn term(&mut self, terms: &mut Terms, node: Node) -> Result<Term> {
        Elaborator::new(self, terms).term(node)
    }

    pub fn term_of_sort(&mut self, terms: &mut Terms, node: Node, sort: Sort) -> Result<Term> {
        self.meet_sort(terms, sort);
        Elaborator::new(self, terms).term_of_sort(node, sort)
    }

    /// Lets `name` stand for `body`.
    pub fn define(&mut self, terms: &mut Terms, name: &str, body: Term) {
        self.meet_sort(terms, terms.sort(body));
        let binding = SymbolBinding::Macro { parameters: Vec::new(), body };
        self.add_overload(name, Function { domain: Vec::new(), range: terms.sort(body), binding });
    }

    /// Carries out a `declare-` or `define-` command.
    pub fn declare(&mut self, terms: &mut Terms, command: Node) -> Result<Declaration> {
        match command.kind() {
            Kind::DeclareConst | Kind::DeclareFun | Kind::DeclareRel => {
                self.declare_uninterpreted(terms, command)
            }
            Kind::DeclareVar => {
                let [name, sort] = command.parts();
                let range = self.sort(terms, sort, &[])?;
                let variable = terms.variable(name.name(), range);
                let binding = SymbolBinding::Variable(variable);
                self.add_function(name, Function { domain: Vec::new(), range, binding })?;
                Ok(Declaration::Variable(variable))
            }
            Kind::DefineConst | Kind::DefineFun => {
                let parts: Vec<Node> = command.children().collect();
                let [name, ref variables @ .., sort, body] = parts[..] else { unreachable!() };
                let range = self.sort(terms, sort, &[])?;
                let (parameters, body) = Elaborator::new(self, terms).abstraction(
                    variables.first().copied(),
                    body,
                    Some(range),
                )?;
                let domain = parameters.iter().map(|&parameter| terms.sort(parameter)).collect();
                let binding = SymbolBinding::Macro { parameters, body };
                self.add_function(name, Function { domain, range, binding })?;
                Ok(Declaration::Abbreviation)
            }
            Kind::DefineFunRec => {
                self.define_recursive(terms, &[command], &[command.parts::<4>()[3]])
            }
            Kind::DefineFunsRec => {
                let [signatures, bodies] =
                    command.parts().map(|part| Vec::from_iter(part.children()));
                if signatures.len() != bodies.len() {
                    return Err(
                        command.parts::<2>()[1].error("expected one body for each function")
                    );
                }
                self.define_recursive(terms, &signatures, &bodies)
            }
            Kind::DeclareSort | Kind::DefineSort => self.declare_sort(terms, command),
            Kind::DeclareDatatype | Kind::DeclareDatatypes => {
                self.declare_datatypes(terms, command)
            }
            _ => Err(command.error("expected a declaration")),
        }
    }

    fn declare_uninterpreted(&mut self, terms: &mut Terms, command: Node) -> Result<Declaration> {
        let [name, second] = command.parts();
        let range = match command.kind() {
            Kind::DeclareConst => self.sort(terms, second, &[])?,
            Kind::DeclareFun => self.sort(terms, command.parts::<3>()[2], &[])?,
            _ => Sort::Bool,
        };
        let domain = second.children().filter(|_| second.kind() == Kind::Sorts);
        let domain: Vec<Sort> =
            domain.map(|sort| self.sort(terms, sort, &[])).collect::<Result<_>>()?;
        let symbol = user_symbol(terms, name.name());
        let role = if range == Sort::Bool { Role::Predicate } else { Role::Free };
        let binding = SymbolBinding::Symbol(symbol, role);
        self.add_function(name, Function { domain: domain.clone(), range, binding })?;
        Ok(Declaration::Uninterpreted { symbol, domain, range })
    }

    fn define_recursive(
        &mut self,
        terms: &mut Terms,
        signatures: &[Node],
        bodies: &[Node],
    ) -> Result<Declaration> {
        let (mut symbols, mut ranges) = (Vec::new(), Vec::new());
        for signature in signatures {
            let [name, variables, range] = signature.parts();
            let domain = variables.children().map(|v| self.sort(terms, v.parts::<2>()[1], &[]));
            let domain = domain.collect::<Result<_>>()?;
            let (symbol, range) = (user_symbol(terms, name.name()), self.sort(terms, range, &[])?);
            let binding = SymbolBinding::Symbol(symbol, Role::Interpreted);
            self.add_function(name, Function { domain, range, binding })?;
            symbols.push(symbol);
            ranges.push(range);
        }
        let (mut heads, mut texts, mut read) = (String::new(), String::new(), Vec::new());
        for (index, signature) in signatures.iter().enumerate() {
            let variables = Some(signature.parts::<2>()[1]);
            let (parameters, body) = Elaborator::new(self, terms).abstraction(
                variables,
                bodies[index],
                Some(ranges[index]),
            )?;
            let printer = smtlib(terms, &parameters);
            let (name, range) = (terms.text(symbols[index]), terms.sort_text(ranges[index]));
            heads += &format!("({name} {} {range})", printer.binders(&parameters));
            texts += &format!(" {}", printer.term(body));
            read.push(body);
        }
        Ok(Declaration::Theory {
            command: format!("(define-funs-rec ({heads}) ({texts}))"),
            symbols,
            bodies: read,
        })
    }

    /// The functions of this name, oldest first.
    pub(super) fn overloads(&self, name: &str) -> &[Rc<Function>] {
        self.functions.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add_function(&mut self, name: Node, function: Function) -> Result<()> {
        if self
            .overloads(name.name())
            .iter()
            .any(|old| old.clashes_with(&function) || function.clashes_with(old))
        {
            return Err(already_declared(name));
        }
        if function.domain.is_empty() && matches!(name.name(), "true" | "false") {
            return Err(name.error(format!("`{}` is built in", name.name())));
        }
        self.add_overload(name.name(), function);
        Ok(())
    }

    pub(super) fn add_overload(&mut self, name: &str, function: Function) {
        let name = Rc::<str>::from(name);
        self.functions.entry(name.clone()).or_default().push(Rc::new(function));
        self.trail.push(Declared::Function(name));
    }

    pub(super) fn add_sort(&mut self, name: Node, definition: SortDefinition) -> Result<()> {
        if self.sorts.contains_key(name.name()) || matches!(name.name(), "Bool" | "Int" | "Real") {
            return Err(already_declared(name));
        }
        let name = Rc::<str>::from(name.name());
        self.sorts.insert(name.clone(), definition);
        self.trail.push(Declared::Sort(name));
        Ok(())
    }

    /// The declared name closest to a misspelt one.
    pub(super) fn similar<'s>(
        &'s self,
        name: &str,
        locals: impl Iterator<Item = &'s str>,
    ) -> Option<&'s str> {
        let declared =
            self.functions.iter().filter(|(_, f)| !f.is_empty()).map(|(name, _)| &**name);
        let tolerance = (name.len() / 3).min(2);
        let near = declared
            .chain(locals)
            .filter(|other| name.len() < 100 && other.len().abs_diff(name.len()) <= tolerance);
        let scored = near.take(10_000).map(|other| (strsim::osa_distance(name, other), other));
        scored
            .filter(|(distance, _)| (1..=tolerance).contains(distance))
            .min()
            .map(|(_, other)| other)
    }

    /// A point to [`Environment::forget`] back to.
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn forget(&mut self, mark: usize) {
        for declared in self.trail.drain(mark..) {
            match declared {
                Declared::Function(name) => drop(self.functions.get_mut(&name).and_then(Vec::pop)),
                Declared::Sort(name) => drop(self.sorts.remove(&name)),
            }
        }
    }
}

/// Bars keep a user's `select` apart from the theory's.
pub(super) fn user_symbol(terms: &mut Terms, name: &str) -> Symbol {
    if theories::is_builtin(name) {
        terms.symbol(&format!("|{name}|"))
    } else {
        terms.symbol(&quoted(name))
    }
}

fn already_declared(name: Node) -> Error {
    name.error(format!("`{}` is already declared", excerpt(name.name())))
}

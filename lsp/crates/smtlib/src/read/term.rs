//! Converts the syntax of a term into a sort-checked term. `let`, macros and annotations vanish here.

use rustc_hash::FxHashMap;

use super::arithmetic::MAX_DIGITS;
use super::environment::Environment;
use super::sorts::Head;
use super::{Result, deep, is_builtin};
use crate::syntax::{Error, Kind, Node, excerpt};
use logic::{Number, Op, Sort, Span, Term, TermMap, Terms};

pub(super) struct Elaborator<'e, 'a> {
    pub environment: &'e mut Environment,
    pub terms: &'e mut Terms,
    pub locals: FxHashMap<&'a str, Term>,
    /// Each local, with what it shadows.
    shadowed: Vec<(&'a str, Option<Term>)>,
    open_binders: usize,
    /// Where each application of a predicate was written first.
    pub atoms: TermMap<Span>,
    /// The outermost `:named` annotation.
    pub label: Option<&'a str>,
}

impl<'e, 'a> Elaborator<'e, 'a> {
    pub(super) fn new(environment: &'e mut Environment, terms: &'e mut Terms) -> Self {
        let (locals, shadowed, atoms) = Default::default();
        Self { environment, terms, locals, shadowed, open_binders: 0, atoms, label: None }
    }

    pub(super) fn bind(&mut self, name: &'a str, term: Term) {
        self.shadowed.push((name, self.locals.insert(name, term)));
    }

    pub(super) fn mark(&self) -> usize {
        self.shadowed.len()
    }

    pub(super) fn unbind(&mut self, mark: usize) {
        for (name, before) in self.shadowed.drain(mark..).rev() {
            match before {
                Some(term) => self.locals.insert(name, term),
                None => self.locals.remove(name),
            };
        }
    }

    pub(super) fn term_of_sort(&mut self, node: Node<'_, 'a>, sort: Sort) -> Result<Term> {
        let term = self.term(node)?;
        self.coerce(term, sort, || node.range())
    }

    pub(super) fn term(&mut self, node: Node<'_, 'a>) -> Result<Term> {
        match node.kind() {
            Kind::Symbol => match self.locals.get(node.name()) {
                Some(&local) => Ok(local),
                None => self.call(node, node, Vec::new()),
            },
            Kind::Numeral | Kind::Decimal => self.number(node),
            Kind::Hexadecimal | Kind::Binary | Kind::String => Ok(self.literal(node)),
            _ => deep(|| self.compound(node)),
        }
    }

    fn compound(&mut self, node: Node<'_, 'a>) -> Result<Term> {
        match node.kind() {
            Kind::Application => {
                let mut args = Vec::new();
                for arg in node.children().skip(1) {
                    args.push(self.term(arg)?);
                }
                self.call(node, node.first(), args)
            }
            Kind::Let => {
                let ([bindings, body], mark) = (node.parts(), self.mark());
                let values = bindings.children().map(|binding| self.term(binding.parts::<2>()[1]));
                let values: Vec<Term> = values.collect::<Result<_>>()?;
                for (binding, value) in bindings.children().zip(values) {
                    self.bind(binding.first().name(), value);
                }
                let body = self.term(body)?;
                self.unbind(mark);
                Ok(body)
            }
            Kind::Forall | Kind::Exists | Kind::Lambda => self.binder(node),
            Kind::Annotated => self.annotated(node),
            Kind::Match => self.matching(node),
            _ => self.call(node, node, Vec::new()),
        }
    }

    /// New variables, and a term in their scope.
    pub(super) fn abstraction(
        &mut self,
        variables: Option<Node<'_, 'a>>,
        body: Node<'_, 'a>,
        sort: Option<Sort>,
    ) -> Result<(Vec<Term>, Term)> {
        let (mark, mut bound) = (self.mark(), Vec::new());
        for variable in variables.into_iter().flat_map(Node::children) {
            let [name, sort] = variable.parts();
            let sort = self.environment.sort(self.terms, sort, &[])?;
            let variable = self.terms.variable(name.name(), sort);
            self.bind(name.name(), variable);
            bound.push(variable);
        }
        self.open_binders += 1;
        let body = match sort {
            Some(sort) => self.term_of_sort(body, sort)?,
            None => self.term(body)?,
        };
        self.open_binders -= 1;
        self.unbind(mark);
        Ok((bound, body))
    }

    fn binder(&mut self, node: Node<'_, 'a>) -> Result<Term> {
        let [variables, body] = node.parts();
        let sort = (node.kind() != Kind::Lambda).then_some(Sort::Bool);
        let (mut args, body) = self.abstraction(Some(variables), body, sort)?;
        if args.is_empty() || sort.is_some() && matches!(body, Term::TRUE | Term::FALSE) {
            return Ok(body);
        }
        args.push(body);
        let (op, sort) = match node.kind() {
            Kind::Forall => (Op::Forall, Sort::Bool),
            Kind::Exists => (Op::Exists, Sort::Bool),
            _ => {
                let sorts = args.iter().map(|&arg| self.terms.sort(arg)).collect();
                (
                    Op::Apply(self.terms.symbol("lambda")),
                    self.environment.make_sort(self.terms, Head::Array, sorts),
                )
            }
        };
        Ok(self.terms.apply(op, sort, &args))
    }

    fn annotated(&mut self, node: Node<'_, 'a>) -> Result<Term> {
        let body = self.term(node.first())?;
        let named =
            node.children().skip(1).filter(|attribute| attribute.first().text() == ":named");
        for name in named.filter_map(|attribute| attribute.children().nth(1)) {
            // Under a binder the name would carry the bound variables out of their scope.
            if self.open_binders == 0 && !is_builtin(name.name()) {
                if !self.environment.overloads(name.name()).is_empty() {
                    return Err(
                        name.error(format!("`{}` is already declared", excerpt(name.name())))
                    );
                }
                self.environment.define(self.terms, name.name(), body);
            }
            self.label = Some(name.name());
        }
        Ok(body)
    }

    pub(super) fn number(&mut self, node: Node) -> Result<Term> {
        let text = node.text();
        if text.len() > MAX_DIGITS {
            return Err(
                node.error(format!("this numeral is over the limit of {MAX_DIGITS} digits"))
            );
        }
        let sort = if text.contains('.') { Sort::Real } else { Sort::Int };
        let value: Number =
            text.trim_end_matches('.').parse().map_err(|_| node.error("malformed number"))?;
        Ok(self.terms.number(value, sort))
    }

    /// As in Z3, an integer serves where a real is wanted.
    pub(super) fn coerce(
        &mut self,
        term: Term,
        sort: Sort,
        span: impl FnOnce() -> Span,
    ) -> Result<Term> {
        match self.terms.sort(term) {
            actual if actual == sort => Ok(term),
            Sort::Int if sort == Sort::Real => Ok(self.terms.as_real(term)),
            actual => self
                .close_constant(term, sort)
                .ok_or_else(|| self.mismatch(span(), self.terms.sort_text(sort), actual)),
        }
    }

    /// Gives one or more terms the same sort.
    pub(super) fn make_alike(
        &mut self,
        args: &mut [Term],
        span: &dyn Fn(usize) -> Span,
    ) -> Result<()> {
        let closed = args.iter().find(|arg| !self.environment.open_constants.contains_key(arg));
        let mut sort = self.terms.sort(*closed.unwrap_or(&args[0]));
        if sort == Sort::Int && args.iter().any(|&arg| self.terms.sort(arg) == Sort::Real) {
            sort = Sort::Real;
        }
        for (position, arg) in args.iter_mut().enumerate() {
            *arg = self.coerce(*arg, sort, || span(position))?;
        }
        Ok(())
    }

    pub(super) fn mismatch(&self, span: Span, expected: &str, actual: Sort) -> Error {
        Error::new(
            span,
            format!(
                "expected {}, found {}",
                excerpt(expected),
                excerpt(self.terms.sort_text(actual))
            ),
        )
    }
}

//! Finds the function that a name refers to, and applies it.

use super::arithmetic::bounded;
use super::datatypes::qualify;
use super::environment::{Function, Role, SymbolBinding};
use super::sorts::Instance;
use super::term::Elaborator;
use super::{Result, count};
use crate::syntax::{Error, Kind, Node, excerpt};
use logic::{Number, Op, Sort, Span, Term, TermMap};

/// Macros that call each other can double a term at each level.
const MAX_EXPANDED: usize = 10_000_000;

/// A function with its arguments read. A constant is a call without any.
pub(super) struct Call<'t, 'a> {
    pub node: Node<'t, 'a>,
    /// A symbol or an indexed identifier.
    pub identifier: Node<'t, 'a>,
    pub name: &'a str,
    /// The sort given with `as`.
    pub ascribed: Option<Sort>,
    pub args: Vec<Term>,
}

impl Call<'_, '_> {
    pub(super) fn argument_span(node: Node, position: usize) -> Span {
        node.children().nth(position + 1).unwrap_or(node).range()
    }

    pub(super) fn wrong_arity(&self, expected: &str) -> Error {
        self.node.error(format!(
            "`{}` takes {expected}, not {}",
            excerpt(self.name),
            self.args.len()
        ))
    }

    pub(super) fn arity(&self, expected: usize) -> Result<()> {
        if self.args.len() == expected {
            Ok(())
        } else {
            Err(self.wrong_arity(&count(expected, "argument")))
        }
    }

    pub(super) fn at_least(&self, expected: usize) -> Result<()> {
        let enough = self.args.len() >= expected;
        if enough {
            Ok(())
        } else {
            Err(self.wrong_arity(&format!("at least {}", count(expected, "argument"))))
        }
    }
}

impl<'a> Elaborator<'_, 'a> {
    pub(super) fn call(
        &mut self,
        node: Node<'_, 'a>,
        function: Node<'_, 'a>,
        args: Vec<Term>,
    ) -> Result<Term> {
        let (identifier, ascribed) = match function.kind() {
            Kind::Qualified => {
                let [identifier, sort] = function.parts();
                (identifier, Some(self.environment.sort(self.terms, sort, &[])?))
            }
            _ => (function, None),
        };
        let name = identifier.children().next().unwrap_or(identifier).name();
        let mut call = Call { node, identifier, name, ascribed, args };
        let term = match identifier.kind() {
            Kind::Indexed if name == "is" => {
                // Z3 writes the constructor with its signature.
                let constructor = identifier.parts::<2>()[1];
                let name = constructor.children().next().unwrap_or(constructor).name();
                let tested = self.declared(&format!("is-{name}"), &mut call);
                tested.unwrap_or_else(|| {
                    Err(constructor.error(format!("unknown constructor `{}`", excerpt(name))))
                })
            }
            Kind::Indexed => self.indexed(&mut call),
            _ if let (Some(&local), []) = (self.locals.get(name), &call.args[..]) => Ok(local),
            _ => match self.declared(name, &mut call) {
                Some(Err(misuse)) => self.builtin(&mut call).ok().flatten().ok_or(misuse),
                Some(term) => term,
                None => self.builtin(&mut call)?.map_or_else(|| self.undeclared(&call), Ok),
            },
        }?;
        ascribed.map_or(Ok(term), |sort| self.coerce(term, sort, || node.range()))
    }

    fn undeclared(&mut self, call: &Call) -> Result<Term> {
        let name = excerpt(call.name);
        if self.locals.contains_key(call.name) {
            return Err(call.node.error(format!("`{name}` is a variable, and takes no arguments")));
        }
        // Z3 reads `-1` as a number.
        let digits = call.identifier.text().strip_prefix('-').filter(|_| call.args.is_empty());
        if digits.is_some_and(|d| {
            d.starts_with(|c: char| c.is_ascii_digit())
                && d.bytes().all(|b| b == b'.' || b.is_ascii_digit())
        }) {
            return self.number(call.identifier);
        }
        let hint = self.environment.similar(call.name, self.locals.keys().copied());
        let hint = hint.map(|other| format!("; did you mean `{other}`?")).unwrap_or_default();
        Err(call.identifier.error(format!("`{name}` is not declared{hint}")))
    }

    /// Applies the newest of the user's functions of this name that fits, if there are any.
    fn declared(&mut self, name: &str, call: &mut Call) -> Option<Result<Term>> {
        let overloads = self.environment.overloads(name);
        if let [only] = overloads {
            return Some(self.apply(&only.clone(), call));
        }
        let exact = |f: &Function| {
            f.domain.iter().copied().eq(call.args.iter().map(|&arg| self.terms.sort(arg)))
        };
        let mut overloads = overloads.to_vec();
        overloads.sort_by_key(|function| exact(function));
        let mut failure = None;
        for function in overloads.iter().rev() {
            match self.apply(function, call) {
                Ok(term) => return Some(Ok(term)),
                Err(error) => failure.get_or_insert(error),
            };
        }
        failure.map(Err)
    }

    fn apply(&mut self, function: &Function, call: &Call) -> Result<Term> {
        call.arity(function.domain.len())?;
        let (mut instance, mut args) = (Instance::new(), call.args.clone());
        if let Some(sort) =
            call.ascribed.filter(|&s| !self.environment.unify(function.range, s, &mut instance))
        {
            return Err(self.mismatch(
                call.node.range(),
                self.terms.sort_text(sort),
                function.range,
            ));
        }
        for (position, (arg, &sort)) in args.iter_mut().zip(&function.domain).enumerate() {
            if !self.environment.unify(sort, self.terms.sort(*arg), &mut instance) {
                let sort =
                    self.environment.instantiate(self.terms, sort, &instance).unwrap_or(sort);
                *arg = self.coerce(*arg, sort, || Call::argument_span(call.node, position))?;
            }
        }
        let Some(range) = self.environment.instantiate(self.terms, function.range, &instance)
        else {
            return self.open_constant(function, call);
        };
        match function.binding {
            SymbolBinding::Variable(variable) => Ok(variable),
            SymbolBinding::Macro { ref parameters, body } if parameters.is_empty() => Ok(body),
            SymbolBinding::Macro { ref parameters, body } => {
                let mut map: TermMap<Term> = parameters.iter().copied().zip(args).collect();
                // An expansion may end up inside another, where shared binders would capture.
                for subterm in self.terms.subterms([body]) {
                    for variable in self.terms.bound(subterm).to_vec() {
                        map.insert(variable, self.terms.twin(variable));
                    }
                }
                let mut overflow = None;
                let expansion = self.terms.rewrite(body, &mut map, |terms, term| {
                    bounded(terms, term, call.node).unwrap_or_else(|error| {
                        overflow = Some(error);
                        terms.number(Number::ZERO, terms.sort(term))
                    })
                });
                self.environment.expanded += map.len();
                if self.environment.expanded > MAX_EXPANDED {
                    return Err(call
                        .node
                        .error(format!("macros expand past the limit of {MAX_EXPANDED} terms")));
                }
                overflow.map_or(Ok(expansion), Err)
            }
            SymbolBinding::Symbol(symbol, role) => {
                let term = self.terms.apply(Op::Apply(symbol), range, &args);
                if role == Role::Predicate {
                    self.atoms.entry(term).or_insert(call.node.range());
                }
                Ok(term)
            }
            SymbolBinding::Observer(op) => Ok(self.terms.apply(op, range, &args)),
            SymbolBinding::Constructor { index, symbol, .. } => {
                let is_plain =
                    range == function.range && self.environment.overloads(call.name).len() == 1;
                let symbol = if is_plain { symbol } else { qualify(self.terms, symbol, range) };
                Ok(self.terms.apply(Op::Constructor(index, symbol), range, &args))
            }
        }
    }
}

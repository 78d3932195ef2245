//! Declares algebraic datatypes, and turns `match` into testers and selectors.

use std::rc::Rc;

use super::call::Call;
use super::environment::{Declaration, Environment, Function, SymbolBinding, user_symbol};
use super::sorts::{Head, Instance, SortDefinition, small_numeral};
use super::term::Elaborator;
use super::{Result, count};
use crate::print::quoted;
use crate::syntax::{Kind, Node, excerpt};
use logic::{Constructor, Op, Sort, Symbol, Term, Terms, deep};

/// A datatype that recurs with other parameters has infinitely many instances. Those beyond this
/// count get no built-in meaning.
const MAX_INSTANCE_COUNT: usize = 512;

/// A datatype in any of the three notations.
struct Written<'t, 'a> {
    name: Node<'t, 'a>,
    parameters: Vec<&'a str>,
    body: Node<'t, 'a>,
}

fn get_parameters<'a>(node: Node<'_, 'a>) -> Vec<&'a str> {
    let list = node.children().find(|child| child.kind() == Kind::Parameters);
    list.into_iter().flat_map(Node::children).map(Node::name).collect()
}

fn written<'t, 'a>(command: Node<'t, 'a>) -> Result<Vec<Written<'t, 'a>>> {
    let (first, bodies) = (command.first(), command.children().skip(1));
    let named = |name, body| Written { name, parameters: get_parameters(body), body };
    match first.kind() {
        Kind::Symbol => Ok(bodies.map(|body| named(first, body)).collect()),
        Kind::Parameters => Ok(bodies
            .map(|body| Written { name: body.first(), parameters: get_parameters(command), body })
            .collect()),
        _ if first.children().count() != bodies.clone().count() => {
            Err(first.error("expected one list of constructors for each of these sorts"))
        }
        _ => (first.children().zip(bodies))
            .map(|(arity, body)| {
                let ([name, arity], parameters) = (arity.parts(), get_parameters(body).len());
                if small_numeral(arity)? as usize != parameters {
                    return Err(arity
                        .error(format!("this datatype has {}", count(parameters, "parameter"))));
                }
                Ok(named(name, body))
            })
            .collect(),
    }
}

impl Environment {
    pub(super) fn declare_datatypes(
        &mut self,
        terms: &mut Terms,
        command: Node,
    ) -> Result<Declaration> {
        let datatypes = written(command)?;
        for Written { name, parameters, .. } in &datatypes {
            self.add_sort(
                *name,
                SortDefinition { arity: parameters.len(), alias: None, is_datatype: true },
            )?;
            self.constructors.remove(name.name());
        }
        let (mut arities, mut bodies, mut symbols) = (String::new(), String::new(), Vec::new());
        let mut templates = Vec::new();
        for datatype in &datatypes {
            let positions = 0..datatype.parameters.len();
            let args: Vec<Sort> =
                positions.map(|p| self.make_sort(terms, Head::Parameter(p), Vec::new())).collect();
            let sort =
                self.make_sort(terms, Head::Named(datatype.name.name().to_owned()), args.clone());
            let mut constructors = String::new();
            let mut functions = Vec::new();
            let nodes = datatype.body.children().filter(|child| child.kind() == Kind::Constructor);
            for (index, node) in nodes.enumerate() {
                let (Ok(index), Ok(_)) =
                    (u16::try_from(index), u16::try_from(node.children().count()))
                else {
                    return Err(
                        node.error("a datatype may have at most 65535 constructors or fields")
                    );
                };
                constructors += &self.declare_constructor(
                    terms,
                    (index, node),
                    sort,
                    &datatypes,
                    &datatype.parameters,
                    &mut symbols,
                )?;
                let name = node.first().name();
                let function = self.overloads(name).last().expect("just declared");
                functions.push((name.to_owned(), function.clone()));
            }
            templates.push((datatype.name.name().to_owned(), functions));
            arities += &format!("({} {})", quoted(datatype.name.name()), args.len());
            let parameters: Vec<&str> = args.iter().map(|&arg| terms.sort_text(arg)).collect();
            bodies += &match parameters[..] {
                [] => format!("({constructors})"),
                _ => format!("(par ({}) ({constructors}))", parameters.join(" ")),
            };
        }
        // A constructor that these overload must be qualified from now on, so it is defined again.
        let names = templates.iter().flat_map(|template| &template.1).map(|(name, _)| name);
        let sorts = Vec::from_iter(names.flat_map(|name| self.overloads(name)).map(|f| f.range));
        self.constructors.extend(templates);
        self.defined_datatypes.clear();
        sorts.into_iter().for_each(|sort| self.define_datatype_instance(terms, sort));
        let command = format!("(declare-datatypes ({arities}) ({bodies}))");
        Ok(Declaration::Theory { command, symbols, bodies: Vec::new() })
    }

    /// Passes the constructors of `sort`, if it is a datatype, to [`Terms::define_datatype`].
    pub(super) fn define_datatype_instance(&mut self, terms: &mut Terms, sort: Sort) {
        let (Sort::Datatype(_), Some(shape)) = (sort, self.shape(sort).cloned()) else { return };
        let Head::Named(name) = &shape.head else { return };
        let is_over_limit =
            self.defined_datatypes.len() >= MAX_INSTANCE_COUNT && !shape.args.is_empty();
        if is_over_limit
            || !self.constructors.contains_key(name)
            || !self.defined_datatypes.insert(sort)
        {
            return;
        }
        let instance: Instance = shape.args.iter().copied().map(Some).collect();
        let mut constructors = Vec::new();
        for (name, function) in self.constructors[name].clone() {
            let SymbolBinding::Constructor { symbol, tester, ref selectors, .. } = function.binding
            else {
                unreachable!("not a constructor")
            };
            let is_unambiguous = instance.is_empty() && self.overloads(&name).len() == 1;
            let name = if is_unambiguous { symbol } else { qualify(terms, symbol, sort) };
            let instantiate =
                |&field: &Sort| deep(|| self.instantiate(terms, field, &instance)).unwrap_or(field);
            let fields = selectors.iter().copied().zip(function.domain.iter().map(instantiate));
            constructors.push(Constructor { name, tester, fields: fields.collect() });
        }
        terms.define_datatype(sort, constructors);
    }

    /// Declares a constructor with its tester and selectors, and returns its text.
    fn declare_constructor(
        &mut self,
        terms: &mut Terms,
        (index, node): (u16, Node),
        datatype: Sort,
        family: &[Written],
        parameters: &[&str],
        symbols: &mut Vec<Symbol>,
    ) -> Result<String> {
        let name = node.first();
        let symbol = user_symbol(terms, name.name());
        let mut text = format!("({}", terms.text(symbol));
        let (mut domain, mut selectors) = (Vec::new(), Vec::new());
        let create_observer = |op, range| Function {
            domain: vec![datatype],
            range,
            binding: SymbolBinding::Observer(op),
        };
        for (field, selector) in (0..).zip(node.children().skip(1)) {
            let [name, sort] = selector.parts();
            // Before SMT-LIB 2.6, a datatype named itself without its parameters.
            let sort = match self.shape(datatype).cloned() {
                Some(shape)
                    if family
                        .iter()
                        .any(|d| d.name.name() == sort.name() && d.parameters == parameters) =>
                {
                    self.make_sort(terms, Head::Named(sort.name().to_owned()), shape.args.clone())
                }
                _ => self.sort(terms, sort, parameters)?,
            };
            let selector = user_symbol(terms, name.name());
            self.add_function(name, create_observer(Op::Selector(index, field, selector), sort))?;
            text += &format!(" ({} {})", terms.text(selector), terms.sort_text(sort));
            domain.push(sort);
            selectors.push(selector);
        }
        let tester = terms.symbol(&format!("(_ is {})", quoted(name.name())));
        self.add_overload(
            &format!("is-{}", name.name()),
            create_observer(Op::Tester(index, tester), Sort::Bool),
        );
        symbols.extend(selectors.iter().chain([&symbol]));
        let binding = SymbolBinding::Constructor { index, symbol, tester, selectors };
        self.add_function(name, Function { domain, range: datatype, binding })?;
        Ok(text + ")")
    }

    fn find_constructor(&self, name: &str, datatype: Sort) -> Option<(Rc<Function>, Instance)> {
        self.overloads(name).iter().find_map(|function| {
            let mut instance = Instance::new();
            let fits = matches!(function.binding, SymbolBinding::Constructor { .. })
                && self.unify(function.range, datatype, &mut instance);
            fits.then(|| (function.clone(), instance))
        })
    }
}

impl<'a> Elaborator<'_, 'a> {
    /// z3 writes `nil` without `as`, so its sort stays open until the context closes it.
    pub(super) fn open_constant(&mut self, function: &Function, call: &Call) -> Result<Term> {
        let (&SymbolBinding::Constructor { index, symbol, .. }, []) =
            (&function.binding, &call.args[..])
        else {
            let name = excerpt(call.name);
            return Err(call
                .identifier
                .error(format!("the sort is ambiguous: write `(as {name} SORT)`")));
        };
        let constant = self.terms.apply(Op::Constructor(index, symbol), function.range, &[]);
        self.environment.open_constants.insert(constant, (index, symbol));
        Ok(constant)
    }

    pub(super) fn close_constant(&mut self, constant: Term, sort: Sort) -> Option<Term> {
        let (index, symbol) = *self.environment.open_constants.get(&constant)?;
        self.environment.unify(self.terms.sort(constant), sort, &mut Instance::new()).then(|| {
            let symbol = qualify(self.terms, symbol, sort);
            self.terms.apply(Op::Constructor(index, symbol), sort, &[])
        })
    }

    pub(super) fn matching(&mut self, node: Node<'_, 'a>) -> Result<Term> {
        let subject = self.term(node.first())?;
        let (mut tests, mut results) = (Vec::new(), Vec::new());
        for case in node.children().skip(1) {
            let ([pattern, result], mark) = (case.parts(), self.mark());
            tests.push(self.pattern(pattern, subject)?);
            results.push(self.term(result)?);
            self.unbind(mark);
        }
        let span = |position: usize| node.children().nth(position + 1).unwrap_or(node).range();
        self.make_alike(&mut results, &span)?;
        let cases = tests.into_iter().zip(results).rev();
        let chain =
            cases.reduce(|(_, rest), (test, result)| (test, self.terms.ite(test, result, rest)));
        Ok(chain.expect("the grammar requires a case").1)
    }

    /// Binds the pattern's variables and returns the condition under which it matches.
    fn pattern(&mut self, pattern: Node<'_, 'a>, subject: Term) -> Result<Term> {
        let name = pattern.children().next().unwrap_or(pattern);
        let sort = self.terms.sort(subject);
        let found = self.environment.find_constructor(name.name(), sort);
        let Some((
            Function {
                domain,
                binding: SymbolBinding::Constructor { index, tester, selectors, .. },
                ..
            },
            instance,
        )) = found.as_ref().map(|(function, instance)| (&**function, instance))
        else {
            if pattern.kind() == Kind::Pattern {
                let (name_text, sort) = (excerpt(name.name()), self.terms.sort_text(sort));
                return Err(name.error(format!("`{name_text}` is not a constructor of {sort}")));
            }
            self.bind(name.name(), subject);
            return Ok(Term::TRUE);
        };
        if pattern.children().skip(1).count() != domain.len() {
            return Err(pattern.error(format!(
                "`{}` has {}",
                excerpt(name.name()),
                count(domain.len(), "field")
            )));
        }
        let fields = pattern.children().skip(1).zip(selectors).zip(domain);
        for (field, ((variable, &selector), &sort)) in (0..).zip(fields) {
            let sort = self.environment.instantiate(self.terms, sort, instance).unwrap_or(sort);
            let field = self.terms.apply(Op::Selector(*index, field, selector), sort, &[subject]);
            self.bind(variable.name(), field);
        }
        Ok(self.terms.apply(Op::Tester(*index, *tester), Sort::Bool, &[subject]))
    }
}

/// `(as constructor sort)`.
pub(super) fn qualify(terms: &mut Terms, constructor: Symbol, sort: Sort) -> Symbol {
    let text = format!("(as {} {})", terms.text(constructor), terms.sort_text(sort));
    terms.symbol(&text)
}

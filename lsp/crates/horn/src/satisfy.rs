//! Decides quantifier-free formulas, with models and unsatisfiable cores.
//!
//! Uninterpreted functions, and selectors on other constructors, are removed by Bryant's encoding:
//! an application is the value of the first earlier application with equal arguments, or else a new
//! variable. The rest is lowered and passed to the kernel. With bit-vectors, the integer encoding
//! and bit-blasting alternate under growing tick limits. A model is evaluated before it is returned.

use logic::{Op, Sort, Symbol, Term, TermMap, Terms, Valuation};
use rustc_hash::FxHashMap;
use smt::{Budget, Interrupted, Solver};

use crate::find_unsupported_term;
use crate::lowering::{Encoding, Lowering};
use crate::program::equations;

/// The encoding is quadratic in the number of applications of one function.
const MAX_APPLICATION_COUNT: usize = 400;
/// The tick limit of the first attempt with each encoding of bit-vectors, about 10 ms.
const FIRST_ATTEMPT_TICKS: u64 = 500_000;

#[derive(Clone, Copy, Default)]
pub struct Query<'a> {
    pub assertions: &'a [Term],
    /// Further assertions, of which a core is reported.
    pub assumptions: &'a [Term],
    /// The declared functions and constants.
    pub uninterpreted: &'a [Symbol],
}

pub enum Satisfiability {
    Satisfiable(Box<Interpretation>),
    /// `core` has the indices of assumptions that contradict the assertions.
    Unsatisfiable {
        core: Vec<usize>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
pub enum SatisfyError {
    #[error("the formula has a term that the built-in solver does not support")]
    Unsupported(Term),
    #[error("the time limit was reached")]
    Interrupted,
    #[error("the model of the built-in solver does not satisfy the formula")]
    InvalidModel,
}

/// The operator, the domain and the range.
type Signature = (Op, Vec<Sort>, Sort);

/// Values for the variables and the uninterpreted functions of a [`Query`].
#[derive(Default)]
pub struct Interpretation {
    uninterpreted: rustc_hash::FxHashSet<Symbol>,
    encoded: TermMap<Term>,
    /// The arguments and the variable of each application, oldest first.
    applications: FxHashMap<Signature, Vec<(Vec<Term>, Term)>>,
    valuation: Valuation,
}

pub fn satisfy(
    terms: &mut Terms,
    query: &Query,
    budget: &Budget,
) -> Result<Satisfiability, SatisfyError> {
    let uninterpreted = query.uninterpreted.iter().copied().collect();
    let mut interpretation =
        Box::new(Interpretation { uninterpreted, ..Interpretation::default() });
    let formulas = query.assertions.iter().chain(query.assumptions);
    let formulas = Vec::from_iter(formulas.map(|&formula| interpretation.encode(terms, formula)));
    if let Some(term) = find_unsupported_term(terms, formulas.iter().copied()) {
        return Err(SatisfyError::Unsupported(term));
    }
    let encodings = Encoding::list_candidates(terms, formulas.iter().copied());
    let mut tick_limit = if encodings.len() > 1 { FIRST_ATTEMPT_TICKS } else { u64::MAX };
    loop {
        for &encoding in &encodings {
            match check(
                terms,
                &formulas,
                query.assertions.len(),
                encoding,
                &budget.share(tick_limit),
            ) {
                Ok(Ok(mut valuation)) => {
                    if !formulas.iter().all(|&formula| valuation.holds(terms, formula)) {
                        return Err(SatisfyError::InvalidModel);
                    }
                    interpretation.valuation = valuation;
                    return Ok(Satisfiability::Satisfiable(interpretation));
                }
                Ok(Err(core)) => return Ok(Satisfiability::Unsatisfiable { core }),
                Err(Interrupted) => budget.poll().map_err(|_| SatisfyError::Interrupted)?,
            }
        }
        tick_limit = tick_limit.saturating_mul(4);
    }
}

/// A model of `formulas`, or a core of those after the first `assertion_count`.
fn check(
    terms: &mut Terms,
    formulas: &[Term],
    assertion_count: usize,
    encoding: Encoding,
    budget: &Budget,
) -> Result<Result<Valuation, Vec<usize>>, Interrupted> {
    let (mut lowering, mut solver) = (Lowering::new(encoding), Solver::new(budget));
    let variables = terms.variables(formulas.iter().copied());
    let ranges = lowering.list_ranges(terms, &variables);
    let lowered = Vec::from_iter(formulas.iter().map(|&formula| lowering.lower(terms, formula)));
    let (assertions, assumptions) = lowered.split_at(assertion_count);
    ranges.iter().chain(assertions).for_each(|&formula| solver.assert(terms, formula));
    let assumptions = solver.literals(terms, assumptions);
    if !solver.check(&assumptions)? {
        let core = solver.core().iter().filter_map(|lit| assumptions.iter().position(|a| a == lit));
        return Ok(Err(std::collections::BTreeSet::from_iter(core).into_iter().collect()));
    }
    let components = lowering.flatten(terms, &variables);
    let mut valuation = solver.valuation(terms, &components);
    let decode = |variable| {
        let replacement = lowering.lower(terms, variable);
        (variable, valuation.evaluate(terms, replacement))
    };
    Ok(Ok(variables.into_iter().map(decode).collect()))
}

impl Interpretation {
    /// The value of `term` as a constant, unless it has an unsupported subterm.
    pub fn evaluate(&mut self, terms: &mut Terms, term: Term) -> Option<Term> {
        let encoded = self.encode(terms, term);
        find_unsupported_term(terms, [encoded]).is_none().then(|| self.quote(terms, encoded))
    }

    /// The parameters and the body of a definition of the uninterpreted function `symbol`.
    pub fn get_definition(
        &mut self,
        terms: &mut Terms,
        symbol: Symbol,
        domain: &[Sort],
        range: Sort,
    ) -> (Vec<Term>, Term) {
        let create_parameter = |(index, &sort)| terms.variable(&format!("x!{index}"), sort);
        let parameters = Vec::from_iter(domain.iter().enumerate().map(create_parameter));
        let applications =
            self.applications.get(&(Op::Apply(symbol), domain.to_vec(), range)).cloned();
        let quote_case = |(args, variable): (Vec<Term>, Term)| {
            let args = args.into_iter().map(|arg| self.quote(terms, arg)).collect();
            (args, self.quote(terms, variable))
        };
        let cases = Vec::from_iter(applications.into_iter().flatten().map(quote_case));
        let default = terms.sorts().get_default_value(range);
        let default = terms.quote_value(&default, range);
        let body = select_case(terms, &parameters, &cases, default);
        (parameters, body)
    }

    fn quote(&mut self, terms: &mut Terms, term: Term) -> Term {
        let value = self.valuation.evaluate(terms, term);
        terms.quote_value(&value, terms.sort(term))
    }

    fn encode(&mut self, terms: &mut Terms, term: Term) -> Term {
        let Interpretation { uninterpreted, encoded, applications, .. } = self;
        terms.rewrite(term, encoded, |terms, term| {
            let (op, sort, args) = (terms.op(term), terms.sort(term), terms.args(term).to_vec());
            let is_specified = match op {
                Op::Apply(symbol) if uninterpreted.contains(&symbol) => Term::FALSE,
                Op::Selector(constructor, ..)
                    if terms.sorts().get_constructors(terms.sort(args[0])).len() > 1 =>
                {
                    terms.apply_tester(constructor, args[0])
                }
                _ => return term,
            };
            let domain = args.iter().map(|&arg| terms.sort(arg)).collect();
            let earlier = applications.entry((op, domain, sort)).or_default();
            if earlier.len() >= MAX_APPLICATION_COUNT {
                // An `Op::Apply` is reported as unsupported.
                let name = terms.format_theory_operator(term).expect("an application").into_owned();
                let symbol = terms.symbol(&name);
                return terms.intern(Op::Apply(symbol), sort, &args);
            }
            let variable = terms.variable("application", sort);
            let unspecified = select_case(terms, &args, earlier, variable);
            earlier.push((args, variable));
            terms.ite(is_specified, term, unspecified)
        })
    }
}

/// The value of the first of `cases` whose arguments equal `args`, or else `default`.
fn select_case(
    terms: &mut Terms,
    args: &[Term],
    cases: &[(Vec<Term>, Term)],
    default: Term,
) -> Term {
    cases.iter().rev().fold(default, |otherwise, (case_args, value)| {
        let equations = equations(terms, args, case_args);
        let condition = terms.and(equations);
        terms.ite(condition, *value, otherwise)
    })
}

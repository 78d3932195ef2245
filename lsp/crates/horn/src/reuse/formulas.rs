//! Formulas over predicates' parameters, in a form that can be stored.

use logic::{Number, Op, Sort, Term, TermMap, Terms};
use serde::{Deserialize, Serialize};

const OPERATORS: [Op; 14] = {
    use Op::*;
    [True, False, Not, And, Or, Ite, Eq, Le, Add, Mul, Div, Mod, ToReal, ToInt]
};

/// Each node comes after its arguments.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Formulas(Vec<Node>);

#[derive(Clone, Serialize, Deserialize)]
enum Node {
    /// A predicate, and a position among its parameters.
    Parameter(usize, usize),
    Int(String),
    Real(String),
    /// An index into [`OPERATORS`], and the arguments.
    Apply(usize, Vec<usize>),
    /// Anything else, which takes the formulas that it is in with it.
    Lost,
}

impl Formulas {
    /// Also returns the node of each root.
    pub(super) fn new(
        terms: &Terms,
        roots: impl Iterator<Item = Term> + Clone,
        parameters: &TermMap<(usize, usize)>,
    ) -> (Formulas, Vec<usize>) {
        let subterms = terms.subterms(roots.clone());
        let index: TermMap<usize> = subterms.iter().copied().zip(0..).collect();
        let node = |&term: &Term| match (terms.as_number(term), parameters.get(&term)) {
            (Some(value), _) if terms.sort(term) == Sort::Int => Node::Int(value.to_string()),
            (Some(value), _) => Node::Real(value.to_string()),
            (_, Some(&(predicate, position))) => Node::Parameter(predicate, position),
            _ => OPERATORS.iter().position(|&op| op == terms.op(term)).map_or(Node::Lost, |op| {
                Node::Apply(op, terms.args(term).iter().map(|arg| index[arg]).collect())
            }),
        };
        (Formulas(subterms.iter().map(node).collect()), roots.map(|root| index[&root]).collect())
    }

    /// By node: its term, unless it needs a parameter that is gone.
    pub(super) fn build(
        &self,
        terms: &mut Terms,
        parameter: impl Fn(usize, usize) -> Option<Term>,
    ) -> Vec<Option<Term>> {
        let mut built: Vec<Option<Term>> = Vec::with_capacity(self.0.len());
        for node in &self.0 {
            built.push(match node {
                Node::Parameter(predicate, position) => parameter(*predicate, *position),
                Node::Int(text) => parse(text).map(|value| terms.number(value, Sort::Int)),
                Node::Real(text) => parse(text).map(|value| terms.number(value, Sort::Real)),
                Node::Apply(op, args) => {
                    args.iter().map(|&arg| built[arg]).collect::<Option<Vec<_>>>().map(|args| {
                        // These operators work out their own sorts.
                        let term = terms.apply(OPERATORS[*op], Sort::Bool, &args);
                        terms.canonical_atom(term)
                    })
                }
                Node::Lost => None,
            });
        }
        built
    }
}

/// Undoes [`Number`]'s `Display`.
pub(super) fn parse(text: &str) -> Option<Number> {
    match text.split_once('/') {
        Some((above, below)) => Some(&above.parse::<Number>().ok()? / &below.parse().ok()?),
        None => text.parse().ok(),
    }
}

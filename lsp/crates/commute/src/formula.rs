//! Conditions, preconditions and invariants.

use crate::interface::Interface;
use crate::value::{Sort, Value};

/// In negation normal form. `And` of nothing is true, and `Or` of nothing is false.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    Literal {
        atom: Atom,
        holds: bool,
    },
    And(Vec<Formula>),
    Or(Vec<Formula>),
    /// Only invariants have it.
    Iff(Box<Formula>, Box<Formula>),
}

/// An absent term equals another absent one and is less than any that is present.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Atom {
    Equal(Term, Operand),
    Less(Operand, Operand),
    /// The term is present, and is this variant of an option or choice.
    Is(Term, usize),
    /// The term is present, and is a list or text without items.
    IsEmpty(Term),
    /// Neither term is ever absent.
    Related(Relation, Term, Term),
}

/// A relation from a left to a right value. A `field` selects a field of each item of a list, and
/// `is_inclusive` tells whether a range's end counts as part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// The left list has the right value as an item.
    Contains { field: Option<usize> },
    /// The lists have an item in common.
    Intersects { fields: [Option<usize>; 2] },
    /// The right value lies in the left range.
    Covers { is_inclusive: bool },
    /// Each range starts before the other one ends.
    Overlaps { is_inclusive: bool },
    /// The right text or list is a prefix of the left one.
    StartsWith,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    Term(Term),
    /// Of the other operand's sort.
    Constant(Value),
}

/// A value or a part of one. It is absent if its path goes through a variant that is not there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    pub source: Source,
    pub path: Vec<Step>,
}

/// `call` is 0 for the first call of a pair and 1 for the second.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Argument {
        call: usize,
        index: usize,
    },
    Result {
        call: usize,
    },
    /// What a read-only operation returns before either call is made.
    Observer {
        operation: usize,
        arguments: Vec<Term>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Into a tuple, a range, or a choice that is a record.
    Field(usize),
    /// Into a variant of an option or choice.
    Payload { variant: usize, field: usize },
}

impl Formula {
    pub const TRUE: Formula = Formula::And(Vec::new());
    pub const FALSE: Formula = Formula::Or(Vec::new());

    /// The literals of each conjunction in its disjunctive normal form, which is how it was
    /// learned before it was factored.
    pub fn conjunctions(&self) -> Vec<Vec<Formula>> {
        match self {
            Formula::Or(parts) => parts.iter().flat_map(Formula::conjunctions).collect(),
            Formula::And(parts) => {
                parts.iter().map(Formula::conjunctions).fold(vec![Vec::new()], |so_far, next| {
                    so_far
                        .iter()
                        .flat_map(|start| next.iter().map(move |end| [&start[..], end].concat()))
                        .collect()
                })
            }
            literal => vec![vec![literal.clone()]],
        }
    }

    /// The disjunction of the conjunctions that mention only arguments.
    pub fn restrict_to_arguments(&self) -> Formula {
        let is_argument = |term: &&Term| matches!(term.source, Source::Argument { .. });
        let mut conjunctions = self.conjunctions();
        conjunctions.retain(|literals| {
            literals.iter().all(|literal| match literal {
                Formula::Literal { atom, .. } => atom.terms().iter().all(is_argument),
                _ => false,
            })
        });
        let parts = conjunctions.into_iter().map(|it| Formula::joined(it, Formula::And));
        Formula::joined(parts.collect(), Formula::Or)
    }

    /// `parts` under `connective`, unless there is just one.
    pub fn joined(mut parts: Vec<Formula>, connective: fn(Vec<Formula>) -> Formula) -> Formula {
        if parts.len() == 1 { parts.remove(0) } else { connective(parts) }
    }

    pub fn literal_count(&self) -> usize {
        match self {
            Formula::Literal { .. } => 1,
            Formula::And(parts) | Formula::Or(parts) => {
                parts.iter().map(Formula::literal_count).sum()
            }
            Formula::Iff(left, right) => left.literal_count() + right.literal_count(),
        }
    }
}

impl Atom {
    pub fn terms(&self) -> Vec<&Term> {
        match self {
            Atom::Equal(term, other) => [term].into_iter().chain(other.as_term()).collect(),
            Atom::Less(left, right) => left.as_term().into_iter().chain(right.as_term()).collect(),
            Atom::Is(term, _) | Atom::IsEmpty(term) => vec![term],
            Atom::Related(_, left, right) => vec![left, right],
        }
    }
}

impl Operand {
    pub fn as_term(&self) -> Option<&Term> {
        match self {
            Operand::Term(term) => Some(term),
            Operand::Constant(_) => None,
        }
    }
}

impl Source {
    /// `methods` are the operations of the pair's two calls.
    pub fn sort<'a>(&self, interface: &'a Interface, methods: &[usize]) -> &'a Sort {
        let operations = &interface.operations;
        match *self {
            Source::Argument { call, index } => &operations[methods[call]].parameters[index],
            Source::Result { call } => &operations[methods[call]].result,
            Source::Observer { operation, .. } => &operations[operation].result,
        }
    }
}

impl Term {
    pub fn may_be_absent(&self) -> bool {
        self.path.iter().any(|step| matches!(step, Step::Payload { .. }))
    }

    /// The term's value, given that of its source.
    pub fn select<'a>(&self, source: &'a Value) -> Option<&'a Value> {
        self.path.iter().try_fold(source, |value, step| match (*step, value) {
            (Step::Field(field), _) => value.parts().get(field),
            (Step::Payload { variant, field }, Value::Variant(actual, fields))
                if variant == *actual =>
            {
                fields.get(field)
            }
            _ => None,
        })
    }
}

//! Systems of constrained Horn clauses, and the two kinds of certificate for them.

use crate::{Term, Terms};

/// A range of bytes in the source text.
pub type Span = std::ops::Range<usize>;

#[derive(Clone, Debug, Default)]
pub struct System {
    pub predicates: Vec<Predicate>,
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug)]
pub struct Predicate {
    /// Without `|` quotes.
    pub name: String,
    /// Variables that no clause uses, named apart and after the user's. Models are over these.
    pub parameters: Vec<Term>,
    /// The name in its declaration.
    pub span: Span,
}

/// A predicate applied to terms.
#[derive(Clone, Debug)]
pub struct Atom {
    /// An index into [`System::predicates`].
    pub predicate: usize,
    pub args: Vec<Term>,
    pub span: Span,
}

/// For all `variables`, `body` and `constraint` imply `head`.
#[derive(Clone, Debug)]
pub struct Clause {
    /// Every free variable of the clause. Other clauses may use them too.
    pub variables: Vec<Term>,
    pub body: Vec<Atom>,
    pub constraint: Term,
    /// `None` is false: the clause is a query.
    pub head: Option<Atom>,
    /// The command that the clause comes from.
    pub span: Span,
}

/// Shows that a system is safe: a formula per predicate, over its parameters, under which
/// every clause holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub invariants: Vec<Term>,
}

/// Shows that a system is unsafe: instances of its clauses, the last of which is a query.
#[derive(Clone, Debug, Default)]
pub struct Derivation {
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// An index into [`System::clauses`].
    pub clause: usize,
    /// A constant for each of the clause's variables.
    pub values: Vec<Term>,
    /// For each body atom, the earlier step that derived it.
    pub premises: Vec<usize>,
}

impl Clause {
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.body.iter().chain(&self.head)
    }

    /// The constraint and every argument.
    pub fn terms(&self) -> impl Iterator<Item = Term> + '_ {
        self.atoms().flat_map(|atom| atom.args.iter().copied()).chain([self.constraint])
    }
}

impl System {
    /// Every parameter, clause variable, argument and constraint.
    pub fn terms(&self) -> impl Iterator<Item = Term> + '_ {
        let parameters = self.predicates.iter().flat_map(|p| p.parameters.iter().copied());
        let variables = self.clauses.iter().flat_map(|c| c.variables.iter().copied());
        parameters.chain(variables).chain(self.clauses.iter().flat_map(Clause::terms))
    }

    /// A term of this system outside quantifier-free linear arithmetic, if there is one.
    pub fn outside_linear_arithmetic(&self, terms: &Terms) -> Option<Term> {
        terms.outside_linear_arithmetic(self.terms())
    }
}

impl Model {
    /// What the model says of `atom`.
    pub fn instance(&self, terms: &mut Terms, system: &System, atom: &Atom) -> Term {
        let parameters = &system.predicates[atom.predicate].parameters;
        terms.instantiate(self.invariants[atom.predicate], parameters, &atom.args)
    }
}

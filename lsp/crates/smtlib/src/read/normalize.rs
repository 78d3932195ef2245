//! Converts a formula into Horn clauses.
//!
//! The ways to violate the formula are put in disjunctive normal form, over the predicates only:
//! parts without one stay whole, as constraints. Each case is a clause, whose head is the one atom
//! that the case needs to be false. Where multiplying out would give many cases, a part is named
//! by a new predicate instead, which keeps the result linear in size.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::deep;
use super::environment::Role;
use crate::syntax::{excerpt, unquote};
use logic::{Op, Sort, Symbol, Term, TermMap, TermSet, Terms};

const MAX_CASES: usize = 32;

const PREDICATE: u8 = 1;
const QUANTIFIER: u8 = 2;
const FREE: u8 = 4;

/// Why a formula is not Horn.
pub(super) type NonHornReason = String;

/// `atoms` and `constraint` imply `head`. `atoms` is a conjunction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Case {
    pub atoms: Term,
    pub constraint: Term,
    pub head: Option<Term>,
}

const ALWAYS: Case = Case { atoms: Term::TRUE, constraint: Term::TRUE, head: None };

#[derive(Default)]
pub(super) struct Normalizer {
    roles: FxHashMap<Symbol, Role>,
    /// What each term contains, by index.
    contents: Vec<u8>,
    names_made: usize,
}

#[derive(Default)]
pub(super) struct Clauses {
    pub cases: Vec<Case>,
    /// An atom of each new predicate.
    pub auxiliaries: Vec<Term>,
}

impl Normalizer {
    pub(super) fn set_role(&mut self, symbol: Symbol, role: Role) {
        if self.roles.insert(symbol, role).is_some_and(|before| before != role) {
            self.contents.clear();
        }
    }

    /// Whether the meaning of `term` depends on what a model chooses.
    pub(super) fn is_uninterpreted(&mut self, terms: &Terms, term: Term) -> bool {
        self.contents(terms, term) & (PREDICATE | FREE) != 0
    }

    pub(super) fn clauses(
        &mut self,
        terms: &mut Terms,
        mut formula: Term,
    ) -> Result<Clauses, NonHornReason> {
        if self.contents(terms, formula) & FREE != 0 {
            let is_free = |&term: &Term| self.role(terms, term) == Some(Role::Free);
            let free = terms.subterms([formula]).into_iter().find(is_free).expect("found before");
            return Err(format!(
                "`{}` is neither a predicate nor a bound variable",
                name_of(terms, free)
            ));
        }
        // The usual shape needs no renaming of its variables.
        if let (Op::Forall, Some(&body)) = (terms.op(formula), terms.args(formula).last())
            && self.contents(terms, body) & QUANTIFIER == 0
        {
            formula = body;
        }
        let (known, opened, output) = Default::default();
        let mut pass = Pass { normalizer: self, terms, known, opened, output };
        let violation = pass.terms.not(formula);
        let cases = pass.cases(violation)?;
        pass.output.cases.extend(cases.iter());
        Ok(pass.output)
    }

    fn role(&self, terms: &Terms, term: Term) -> Option<Role> {
        match terms.op(term) {
            Op::Apply(symbol) => self.roles.get(&symbol).copied(),
            _ => None,
        }
    }

    fn contents(&mut self, terms: &Terms, term: Term) -> u8 {
        for next in terms.since(self.contents.len()) {
            let own = match (terms.op(next), self.role(terms, next)) {
                (Op::Forall | Op::Exists, _) => QUANTIFIER,
                (_, Some(Role::Predicate)) => PREDICATE,
                (_, Some(Role::Free)) => FREE,
                _ => 0,
            };
            self.contents.push(
                terms.args(next).iter().fold(own, |all, arg| all | self.contents[arg.index()]),
            );
        }
        self.contents[term.index()]
    }
}

fn name_of(terms: &Terms, application: Term) -> String {
    let Op::Apply(symbol) = terms.op(application) else { unreachable!("not an application") };
    excerpt(unquote(terms.text(symbol)))
}

/// The work on one formula.
struct Pass<'n> {
    normalizer: &'n mut Normalizer,
    terms: &'n mut Terms,
    known: TermMap<Rc<[Case]>>,
    opened: TermMap<Term>,
    output: Clauses,
}

/// A formula with one negation pushed in.
enum Form {
    All(Vec<Term>),
    Any(Vec<Term>),
    /// The body of an existential, over new variables, or of a quantifier that binds nothing.
    Opened(Term),
    Other,
}

impl Pass<'_> {
    fn has(&mut self, term: Term, what: u8) -> bool {
        self.normalizer.contents(self.terms, term) & what != 0
    }

    fn form(&mut self, formula: Term) -> Form {
        let (inner, positive) = self.terms.polarity(formula);
        let mut args = self.terms.args(inner).to_vec();
        let (condition, then, otherwise) = match (self.terms.op(inner), positive) {
            (op @ (Op::And | Op::Or), _) => {
                args.iter_mut().for_each(|arg| *arg = self.terms.signed(*arg, positive));
                return if (op == Op::And) == positive { Form::All(args) } else { Form::Any(args) };
            }
            (op @ Op::Exists, true) | (op @ Op::Forall, false) => {
                let mut body = args.pop().expect("a quantifier has a body");
                // Opening a chain of binders one by one would copy the rest each time.
                while self.terms.op(body) == op {
                    args.extend(self.terms.args(body));
                    body = args.pop().expect("a quantifier has a body");
                }
                let twins: Vec<Term> =
                    args.iter().map(|&variable| self.terms.twin(variable)).collect();
                let body = self.terms.instantiate(body, &args, &twins);
                return Form::Opened(self.terms.signed(body, positive));
            }
            (Op::Exists | Op::Forall, _) => {
                let body = args.pop().expect("a quantifier has a body");
                let is_used =
                    self.terms.variables([body]).iter().any(|variable| args.contains(variable));
                return if is_used {
                    Form::Other
                } else {
                    Form::Opened(self.terms.signed(body, positive))
                };
            }
            (Op::Ite, _) => (args[0], args[1], args[2]),
            (Op::Eq, _) if self.terms.sort(args[0]) == Sort::Bool => {
                (args[0], args[1], self.terms.not(args[1]))
            }
            _ => return Form::Other,
        };
        let sides = [(true, then), (false, otherwise)].map(|(side, branch)| {
            let parts = [self.terms.signed(condition, side), self.terms.signed(branch, positive)];
            self.terms.and(parts)
        });
        Form::Any(sides.to_vec())
    }

    /// A formula without predicates, with the existentials that can be pulled out left off.
    fn constraint(&mut self, formula: Term) -> Term {
        if !self.has(formula, QUANTIFIER) {
            return formula;
        }
        if let Some(&done) = self.opened.get(&formula) {
            return done;
        }
        let form = self.form(formula);
        let mut each = |parts: &[Term]| {
            Vec::from_iter(parts.iter().map(|&part| deep(|| self.constraint(part))))
        };
        let (parts, op) = match form {
            Form::All(parts) => (each(&parts), Op::And),
            Form::Any(parts) => (each(&parts), Op::Or),
            Form::Opened(body) => (each(&[body]), Op::And),
            Form::Other => (vec![formula], Op::And),
        };
        let done = self.terms.apply(op, Sort::Bool, &parts);
        self.opened.insert(formula, done);
        done
    }

    fn cases(&mut self, formula: Term) -> Result<Rc<[Case]>, NonHornReason> {
        if let Some(known) = self.known.get(&formula) {
            return Ok(known.clone());
        }
        let (mut cases, mut constraints) = (Vec::new(), Vec::new());
        let (mut pending, mut seen) = (vec![formula], TermSet::default());
        while let Some(part) = pending.pop() {
            if !seen.insert(part) {
                continue;
            }
            if !self.has(part, PREDICATE) {
                constraints.push(self.constraint(part));
                continue;
            }
            match self.form(part) {
                Form::Any(parts) => pending.extend(parts.iter().rev()),
                Form::Opened(body) => pending.push(body),
                Form::All(parts) => {
                    let product = match self.known.get(&part) {
                        Some(known) => known.clone(),
                        None => deep(|| self.product(part, &parts))?.into(),
                    };
                    cases.extend(product.iter());
                    self.known.insert(part, product);
                }
                Form::Other => cases.push(self.literal(part)?),
            }
        }
        cases.push(Case { constraint: self.terms.or(constraints), ..ALWAYS });
        let mut distinct = FxHashSet::default();
        cases.retain(|&case| case.constraint != Term::FALSE && distinct.insert(case));
        Ok(self.known.entry(formula).insert_entry(cases.into()).get().clone())
    }

    fn literal(&mut self, literal: Term) -> Result<Case, NonHornReason> {
        let (atom, positive) = self.terms.polarity(literal);
        if matches!(self.terms.op(atom), Op::Forall | Op::Exists) {
            return Err(
                "a predicate is under a quantifier that cannot be moved to the front as `forall`"
                    .into(),
            );
        }
        if self.terms.args(atom).to_vec().into_iter().any(|arg| self.has(arg, PREDICATE)) {
            return Err("a predicate is used inside a term".into());
        }
        Ok(if positive {
            Case { atoms: atom, ..ALWAYS }
        } else {
            Case { head: Some(atom), ..ALWAYS }
        })
    }

    fn product(&mut self, whole: Term, parts: &[Term]) -> Result<Vec<Case>, NonHornReason> {
        let (mut constraints, mut factors) = (Vec::new(), Vec::new());
        for &part in parts {
            if self.has(part, PREDICATE) {
                factors.push((part, self.cases(part)?));
            } else {
                constraints.push(self.constraint(part));
            }
        }
        let mut product = vec![Case { constraint: self.terms.and(constraints), ..ALWAYS }];
        for (part, mut factor) in factors {
            if product.len() * factor.len() > MAX_CASES {
                factor = self.name(part, &factor).into();
                self.known.insert(part, factor.clone());
            }
            if product.len() * factor.len() > MAX_CASES {
                product = self.name(whole, &product);
            }
            let pairs =
                product.iter().flat_map(|&left| factor.iter().map(move |&right| (left, right)));
            product = pairs
                .filter_map(|(left, right)| self.join(left, right))
                .collect::<Result<_, _>>()?;
        }
        Ok(product)
    }

    /// Both cases at once, unless that is plainly impossible.
    fn join(&mut self, left: Case, right: Case) -> Option<Result<Case, NonHornReason>> {
        let constraint = self.terms.and([left.constraint, right.constraint]);
        (constraint != Term::FALSE).then(|| match (left.head, right.head) {
            (Some(one), Some(other)) if one != other => {
                Err("more than one predicate is in its head".into())
            }
            (one, other) => Ok(Case {
                atoms: self.terms.and([left.atoms, right.atoms]),
                constraint,
                head: one.or(other),
            }),
        })
    }

    /// At most two cases that stand for all of `cases`, which come from `formula`. One new
    /// predicate follows from those without a head, and another leads to those with one.
    fn name(&mut self, formula: Term, cases: &[Case]) -> Vec<Case> {
        let (headed, headless): (Vec<Case>, Vec<Case>) =
            cases.iter().partition(|case| case.head.is_some());
        let mut named = Vec::new();
        for group in [headless, headed] {
            if group.len() < 2 {
                named.extend(group);
                continue;
            }
            let atom = self.new_atom(formula, &group);
            let is_head = group[0].head.is_some();
            for case in group {
                let atoms = if is_head { self.terms.and([atom, case.atoms]) } else { case.atoms };
                self.output.cases.push(Case { atoms, head: case.head.or(Some(atom)), ..case });
            }
            named.push(if is_head {
                Case { head: Some(atom), ..ALWAYS }
            } else {
                Case { atoms: atom, ..ALWAYS }
            });
        }
        named
    }

    /// An atom over the variables that `cases` share with the rest of the clause. Those of
    /// existentials inside `formula` are new, so they are not among its own.
    fn new_atom(&mut self, formula: Term, cases: &[Case]) -> Term {
        let own: TermSet = self.terms.variables([formula]).into_iter().collect();
        let roots = cases
            .iter()
            .flat_map(|case| [case.atoms, case.constraint].into_iter().chain(case.head));
        let mut variables = self.terms.free_variables(roots);
        variables.retain(|variable| own.contains(variable));
        self.normalizer.names_made += 1;
        // No name of the user's starts with two bars.
        let symbol = self.terms.symbol(&format!("||part!{}", self.normalizer.names_made));
        self.normalizer.set_role(symbol, Role::Predicate);
        let atom = self.terms.apply(Op::Apply(symbol), Sort::Bool, &variables);
        self.output.auxiliaries.push(atom);
        atom
    }
}

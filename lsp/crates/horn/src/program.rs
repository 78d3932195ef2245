//! Horn clauses in the form that the engines work on.

use std::sync::Arc;

use logic::{Clause, System, Term, TermMap, TermSet, Terms, Value};

use crate::back_translation::Origin;

/// Asks whether [`Program::goal`], a predicate without parameters, can be derived.
#[derive(Clone)]
pub(crate) struct Program {
    /// By predicate. The user's predicates keep their indices, and no rule uses these variables.
    pub(crate) parameters: Vec<Vec<Term>>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) goal: usize,
}

#[derive(Clone)]
pub(crate) struct Rule {
    /// The arguments of these calls are distinct variables.
    pub(crate) body: Vec<Call>,
    pub(crate) constraint: Term,
    pub(crate) head: Call,
    pub(crate) origin: Arc<Origin>,
}

#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) predicate: usize,
    pub(crate) args: Vec<Term>,
}

/// What an engine finds out about a program.
pub(crate) enum Verdict {
    /// For each predicate, the conjuncts of its invariant.
    Safe(Vec<Vec<Term>>),
    /// Facts, each after its premises; the last is the goal.
    Unsafe(Vec<Fact>),
}

pub(crate) struct Fact {
    pub(crate) rule: usize,
    /// The arguments of the rule's head.
    pub(crate) values: Vec<Value>,
    pub(crate) premises: Vec<usize>,
}

impl Fact {
    /// Facts from their rules and values, each the only premise of the next.
    pub(crate) fn chain(links: impl IntoIterator<Item = (usize, Vec<Value>)>) -> Vec<Fact> {
        let fact = |(index, (rule, values)): (usize, _)| Fact {
            rule,
            values,
            premises: Vec::from_iter(index.checked_sub(1)),
        };
        links.into_iter().enumerate().map(fact).collect()
    }
}

impl Program {
    pub(crate) fn new(terms: &mut Terms, system: &System) -> Program {
        let goal = system.predicates.len();
        let parameters = system.predicates.iter().map(|p| p.parameters.clone()).chain([Vec::new()]);
        let parameters: Vec<_> = parameters.collect();
        let rule = |(index, clause): (usize, &Clause)| {
            let (mut seen, mut conjuncts) = (TermSet::default(), vec![clause.constraint]);
            let mut body = Vec::new();
            for atom in &clause.body {
                let mut args = atom.args.clone();
                for (arg, &parameter) in args.iter_mut().zip(&parameters[atom.predicate]) {
                    if !terms.is_var(*arg) || !seen.insert(*arg) {
                        let value = std::mem::replace(arg, terms.twin(parameter));
                        conjuncts.push(terms.eq(*arg, value));
                    }
                }
                body.push(Call { predicate: atom.predicate, args });
            }
            let head = match &clause.head {
                Some(atom) => Call { predicate: atom.predicate, args: atom.args.clone() },
                None => Call { predicate: goal, args: Vec::new() },
            };
            let origin = Origin::clause(index, body.len());
            Rule { body, constraint: terms.and(conjuncts), head, origin }
        };
        let rules = system.clauses.iter().enumerate().map(rule).collect();
        Program { parameters, rules, goal }
    }

    pub(crate) fn add_predicate(&mut self, parameters: Vec<Term>) -> usize {
        self.parameters.push(parameters);
        self.parameters.len() - 1
    }

    /// By predicate: the rules that derive it, facts first.
    pub(crate) fn definitions(&self) -> Vec<Vec<usize>> {
        let mut definitions = vec![Vec::new(); self.parameters.len()];
        for (index, rule) in self.rules.iter().enumerate() {
            definitions[rule.head.predicate].push(index);
        }
        definitions.iter_mut().for_each(|rules| rules.sort_by_key(|&r| self.rules[r].body.len()));
        definitions
    }

    /// By predicate: the rules that call it, once for each call.
    pub(crate) fn uses(&self) -> Vec<Vec<usize>> {
        let mut uses = vec![Vec::new(); self.parameters.len()];
        for (index, rule) in self.rules.iter().enumerate() {
            rule.body.iter().for_each(|call| uses[call.predicate].push(index));
        }
        uses
    }

    pub(crate) fn is_linear(&self) -> bool {
        self.rules.iter().all(|rule| rule.body.len() <= 1)
    }

    /// The substitution that turns a formula about a predicate into one about `call`.
    pub(crate) fn binding(&self, call: &Call) -> TermMap<Term> {
        pairs(&self.parameters[call.predicate], &call.args)
    }
}

impl Rule {
    pub(crate) fn inputs(&self) -> impl Iterator<Item = Term> + '_ {
        self.body.iter().flat_map(|call| call.args.iter().copied())
    }

    /// The constraint and every argument.
    pub(crate) fn terms(&self) -> impl Iterator<Item = Term> + '_ {
        self.inputs().chain(self.head.args.iter().copied()).chain([self.constraint])
    }

    pub(crate) fn calls(&self, predicate: usize) -> bool {
        self.body.iter().any(|call| call.predicate == predicate)
    }

    /// A copy with `map` applied, and with new variables in place of all that it leaves out.
    pub(crate) fn renamed(&self, terms: &mut Terms, mut map: TermMap<Term>) -> Rule {
        for variable in terms.variables(self.terms()) {
            map.entry(variable).or_insert_with(|| terms.twin(variable));
        }
        let mut copy = self.clone();
        let args = copy.body.iter_mut().chain([&mut copy.head]).flat_map(|call| &mut call.args);
        for term in args.chain([&mut copy.constraint]) {
            *term = terms.substitute(*term, &mut map);
        }
        copy
    }
}

pub(crate) fn pairs(keys: &[Term], values: &[Term]) -> TermMap<Term> {
    keys.iter().copied().zip(values.iter().copied()).collect()
}

pub(crate) fn twins(terms: &mut Terms, variables: &[Term]) -> Vec<Term> {
    variables.iter().map(|&variable| terms.twin(variable)).collect()
}

/// `left = right`, position by position.
pub(crate) fn equations(terms: &mut Terms, left: &[Term], right: &[Term]) -> Vec<Term> {
    left.iter().zip(right).map(|(&left, &right)| terms.eq(left, right)).collect()
}

/// `term = value`, position by position.
pub(crate) fn pins(terms: &mut Terms, list: &[Term], values: &[Value]) -> Vec<Term> {
    let constant = |(&term, value): (&Term, &Value)| terms.quote_value(value, terms.sort(term));
    let constants: Vec<Term> = list.iter().zip(values).map(constant).collect();
    equations(terms, list, &constants)
}

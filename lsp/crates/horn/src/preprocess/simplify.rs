//! Equality propagation: substitutes away the variables that a constraint defines.

use logic::{Linear, Number, Op, Relation, Sort, Term, TermMap, TermSet, Terms};
use rustc_hash::FxHashSet;
use smt::{Budget, Interrupted};

use crate::program::Rule;

/// Each iteration rewrites the whole constraint, and few constraints need more than three.
const MAX_ITERATION_COUNT: usize = 16;
const MAX_FLAT_SUM_LENGTH: usize = 32;

pub(crate) struct Simplifier {
    pub(super) budget: Budget,
    /// The normal form of each comparison seen so far.
    atoms: TermMap<Term>,
    /// Sums with more than `MAX_FLAT_SUM_LENGTH` leaves.
    long_sums: TermSet,
}

/// `variable = value`, as stated by the conjunct at `position`.
#[derive(Clone, Copy)]
struct Definition {
    position: usize,
    value: Term,
}

impl Simplifier {
    pub(crate) fn new(budget: &Budget) -> Simplifier {
        Simplifier {
            budget: budget.clone(),
            atoms: TermMap::default(),
            long_sums: TermSet::default(),
        }
    }

    pub(super) fn simplify_rule(
        &mut self,
        terms: &mut Terms,
        rule: &mut Rule,
    ) -> Result<(), Interrupted> {
        let kept = rule.inputs().collect();
        rule.constraint = self.simplify(terms, rule.constraint, &mut rule.head.args, &kept)?;
        Ok(())
    }

    /// A constraint with fewer variables that relates `kept` and `outputs` in the same way.
    pub(crate) fn simplify(
        &mut self,
        terms: &mut Terms,
        mut constraint: Term,
        outputs: &mut [Term],
        kept: &TermSet,
    ) -> Result<Term, Interrupted> {
        let (mut circular, mut propagated) = (FxHashSet::default(), TermSet::default());
        for iteration in 0..MAX_ITERATION_COUNT {
            let mut conjuncts = terms.conjuncts(constraint);
            let refusals = circular.len();
            let definitions = find_definitions(terms, &conjuncts, kept, &circular);
            let mut map = TermMap::default();
            let mut is_progress = iteration == 0 || !definitions.is_empty();
            let mut facts = Vec::new();
            if definitions.is_empty() {
                facts.extend(conjuncts.extract_if(.., |&mut c| learn_fact(terms, c, &mut map)));
                facts.iter().for_each(|&fact| is_progress |= propagated.insert(fact));
            }
            if !is_progress {
                break;
            }
            for (variable, definition) in in_dependency_order(terms, definitions, |variable, d| {
                circular.insert((conjuncts[d.position], variable));
            }) {
                let value = self.normalize(terms, definition.value, &mut map);
                map.insert(variable, self.flatten(terms, value));
                conjuncts[definition.position] = Term::TRUE;
            }
            if iteration == 0 || !map.is_empty() || refusals == circular.len() {
                for term in conjuncts.iter_mut().chain(&mut *outputs) {
                    *term = self.normalize(terms, *term, &mut map);
                }
                constraint = terms.and(conjuncts.into_iter().chain(facts));
            }
            self.budget.spend(10 * map.len() as u64)?;
        }
        Ok(constraint)
    }

    /// Adds up a short sum, so that a chain of increments is not walked again for each use.
    /// Long sums stay nested: flat, each link of their chain would be a copy of the last.
    fn flatten(&mut self, terms: &mut Terms, value: Term) -> Term {
        if terms.op(value) != Op::Add {
            return value;
        }
        if !terms.args(value).iter().any(|arg| self.long_sums.contains(arg)) {
            let sum = Linear::from_term(terms, value);
            if sum.monomials().len() <= MAX_FLAT_SUM_LENGTH {
                return sum.to_term(terms, terms.sort(value));
            }
        }
        self.long_sums.insert(value);
        value
    }

    /// Applies `map`, and brings comparisons to their canonical forms.
    pub(crate) fn normalize(
        &mut self,
        terms: &mut Terms,
        root: Term,
        map: &mut TermMap<Term>,
    ) -> Term {
        terms.rewrite(root, map, |terms, term| match terms.op(term) {
            Op::Le | Op::Eq => *self.atoms.entry(term).or_insert_with(|| normal_atom(terms, term)),
            _ => term,
        })
    }
}

fn normal_atom(terms: &mut Terms, atom: Term) -> Term {
    let Some((sum, relation)) = Linear::from_literal(terms, atom) else { return atom };
    // A comparison of `ite(c, 1, 0)` with a constant is only a way to write `c`.
    if let [(leaf, factor)] = sum.monomials()
        && let (Op::Ite, &[condition, then, otherwise]) = (terms.op(*leaf), terms.args(*leaf))
        && let (Some(then), Some(otherwise)) = (terms.as_number(then), terms.as_number(otherwise))
    {
        let outcome = |value: &Number| relation.holds(&(&(factor * value) + &sum.constant)).into();
        return terms.ite(condition, outcome(then), outcome(otherwise));
    }
    sum.compare(relation, terms)
}

/// Lets `map` use `conjunct` to simplify the others, if it is a literal that `map` lacks.
fn learn_fact(terms: &Terms, conjunct: Term, map: &mut TermMap<Term>) -> bool {
    let (atom, positive) = terms.polarity(conjunct);
    let (key, value) = match (terms.op(atom), terms.args(atom)) {
        (Op::Eq, &[left, right])
            if positive && terms.is_var(left) && terms.as_number(right).is_some() =>
        {
            (left, right)
        }
        (Op::Var(_), _) => (atom, positive.into()),
        _ => return false,
    };
    let known = map.len();
    map.entry(key).or_insert(value);
    map.len() > known
}

/// The variables that `conjunct` can be solved for, newest first.
fn solvable(terms: &Terms, conjunct: Term) -> Vec<Term> {
    let (atom, positive) = terms.polarity(conjunct);
    let mut candidates = match (terms.op(atom), terms.args(atom)) {
        (Op::Var(_), _) => vec![atom],
        (Op::Eq, &[left, right]) if terms.sort(left) == Sort::Bool => vec![left, right],
        (Op::Eq, &[left, right]) if positive && terms.sort(left).is_structured() => {
            vec![left, right]
        }
        (Op::Eq, &[left, right]) if positive => {
            let sum = Linear::difference(terms, left, right);
            let is_integral = sum.is_integral(terms);
            let divides = |(leaf, factor): &&(Term, Number)| {
                terms.sort(*leaf) == Sort::Real || is_integral && factor.abs().is_one()
            };
            sum.monomials().iter().filter(divides).map(|monomial| monomial.0).collect()
        }
        _ => Vec::new(),
    };
    candidates.retain(|&candidate| terms.is_var(candidate));
    candidates.reverse();
    candidates
}

fn solve(terms: &mut Terms, conjunct: Term, variable: Term) -> Term {
    if let Some((mut sum, Relation::Eq)) = Linear::from_literal(terms, conjunct) {
        let factor = sum.remove(variable).expect("a solvable variable");
        return sum.scaled(&(&Number::MINUS_ONE / &factor)).to_term(terms, terms.sort(variable));
    }
    let (atom, positive) = terms.polarity(conjunct);
    let other = terms.args(atom).iter().copied().find(|&side| side != variable);
    terms.signed(other.unwrap_or(Term::TRUE), positive)
}

fn find_definitions(
    terms: &mut Terms,
    conjuncts: &[Term],
    kept: &TermSet,
    circular: &FxHashSet<(Term, Term)>,
) -> TermMap<Definition> {
    let mut options: Vec<(usize, Vec<Term>)> = Vec::new();
    for (position, &conjunct) in conjuncts.iter().enumerate() {
        let mut variables = solvable(terms, conjunct);
        variables.retain(|&v| !kept.contains(&v) && !circular.contains(&(conjunct, v)));
        options.push((position, variables));
    }
    options.sort_by_key(|(_, variables)| variables.len());
    let mut definitions = TermMap::default();
    for (position, variables) in options {
        if let Some(variable) = variables.into_iter().find(|v| !definitions.contains_key(v)) {
            let value = solve(terms, conjuncts[position], variable);
            definitions.insert(variable, Definition { position, value });
        }
    }
    definitions
}

/// Orders definitions so that each uses only earlier ones, and refuses one on each cycle.
fn in_dependency_order(
    terms: &Terms,
    mut definitions: TermMap<Definition>,
    mut refuse: impl FnMut(Term, Definition),
) -> Vec<(Term, Definition)> {
    let mut roots: Vec<Term> = definitions.keys().copied().collect();
    roots.sort_unstable();
    let (mut is_finished, mut order) = (TermMap::default(), Vec::new());
    // The path from a root, with the number of children that each term has had visited.
    let mut path: Vec<(Term, usize)> = Vec::new();
    for root in roots {
        if !*is_finished.entry(root).or_insert(false) {
            path.push((root, 0));
        }
        while let Some((term, visited)) = path.last_mut() {
            let definition = terms.is_var(*term).then(|| definitions.get(term)).flatten();
            let children = definition.map_or(terms.args(*term), |d| std::slice::from_ref(&d.value));
            let Some(&child) = children.get(*visited) else {
                order.extend(definition.map(|&definition| (*term, definition)));
                is_finished.insert(*term, true);
                path.pop();
                continue;
            };
            *visited += 1;
            match is_finished.get(&child) {
                Some(true) => {}
                None => {
                    is_finished.insert(child, false);
                    path.push((child, 0));
                }
                Some(false) => {
                    while let Some((compound, _)) = path.pop_if(|(term, _)| !terms.is_var(*term)) {
                        is_finished.remove(&compound);
                    }
                    let (variable, _) = *path.last().expect("a cycle passes through a definition");
                    refuse(variable, definitions.remove(&variable).expect("on the path"));
                }
            }
        }
    }
    order
}

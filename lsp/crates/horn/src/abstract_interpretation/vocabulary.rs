//! The conditions and templates of each predicate's abstract domain, taken from its rules.

use logic::{Linear, Number, Op, Relation, Sort, Term, TermMap, TermSet, Terms};

use crate::program::{Call, Program, Rule};

/// With more numeric parameters, the sums and differences of all pairs are too many.
const MAX_PAIRED: usize = 16;
const MAX_CONTROL_CONDITIONS: usize = 96;
const MAX_CONGRUENCE_VARIABLES: usize = 6;
const MAX_INDEX_CONDITIONS: usize = 5;
const MAX_GUARDS: usize = 12;
const MAX_SUMS_FROM_RULES: usize = 64;

/// How finely states are sorted into modes.
#[derive(Clone, Copy, PartialEq, PartialOrd, Debug)]
pub(crate) enum Partition {
    Whole,
    /// Like `Whole`, and also with the remainders of sums of several variables.
    Congruences,
    /// By how the index of a [cell abstraction](crate::cells) compares with zero, with loop counters
    /// and with loop bounds.
    CellIndex,
    /// By the Booleans, and the constants that variables are tested for.
    Control,
    /// Also by the other comparisons in the rules.
    Guards,
}

#[derive(Default)]
pub(crate) struct Vocabulary {
    /// States that agree on all of these are in one mode.
    pub(super) conditions: Vec<Term>,
    /// Kept or dropped as they are.
    pub(super) candidates: Vec<Term>,
    /// The variables of affine equalities.
    pub(super) numeric: Vec<Term>,
    /// First comes one for each of `numeric`.
    pub(super) templates: Vec<Template>,
}

/// A sum to find bounds and a remainder for.
pub(super) struct Template {
    pub(super) sum: Linear,
    /// The widening thresholds, in ascending order.
    pub(super) thresholds: Vec<Number>,
    pub(super) has_stride: bool,
}

impl Vocabulary {
    pub(crate) fn from_candidates(candidates: Vec<Term>) -> Vocabulary {
        Vocabulary { candidates, ..Vocabulary::default() }
    }

    /// One for each predicate.
    pub(crate) fn from_program(
        terms: &mut Terms,
        program: &Program,
        partition: Partition,
        cell_indices: &TermSet,
    ) -> Vec<Vocabulary> {
        let mut atoms = vec![Vec::new(); program.parameters.len()];
        // Conditions of queries come last, so that those which steer the program are preferred.
        let (queries, others): (Vec<&Rule>, Vec<&Rule>) =
            program.rules.iter().partition(|rule| rule.head.predicate == program.goal);
        for rule in others.into_iter().chain(queries) {
            let subterms = terms.subterms(rule.terms());
            for (position, call) in rule.body.iter().chain([&rule.head]).enumerate() {
                let found =
                    comparisons(terms, &subterms, call, &program.parameters[call.predicate]);
                atoms[call.predicate]
                    .extend(found.into_iter().map(|atom| (atom, position < rule.body.len())));
            }
        }
        let create_vocabulary = |(parameters, atoms): (&Vec<Term>, Vec<_>)| {
            let mut vocabulary = Vocabulary::new(terms, parameters, &atoms, partition);
            if partition == Partition::CellIndex
                && let Some(&index) = parameters.iter().find(|p| cell_indices.contains(p))
            {
                vocabulary.conditions = list_index_conditions(terms, index, &atoms);
            }
            vocabulary
        };
        program.parameters.iter().zip(atoms).map(create_vocabulary).collect()
    }

    pub(crate) fn conditions(&self) -> usize {
        self.conditions.len()
    }

    /// Each of `atoms` comes with whether a rule tests it, rather than establishes it.
    fn new(
        terms: &mut Terms,
        parameters: &[Term],
        atoms: &[(Term, bool)],
        partition: Partition,
    ) -> Vocabulary {
        let filter_sort = |accepts: fn(Sort) -> bool| {
            Vec::from_iter(parameters.iter().copied().filter(|&p| accepts(terms.sort(p))))
        };
        let [booleans, numeric, structured] =
            [|sort| sort == Sort::Bool, Sort::is_numeric, Sort::is_structured].map(filter_sort);
        let tested: Vec<Term> = atoms.iter().filter(|atom| atom.1).map(|atom| atom.0).collect();
        let conditions = conditions(terms, &booleans, &tested, partition);
        let free = booleans.iter().filter(|boolean| !conditions.contains(boolean));
        let mut candidates =
            Vec::from_iter(free.flat_map(|&boolean| [boolean, terms.not(boolean)]));
        for (index, &second) in structured.iter().enumerate().take(MAX_PAIRED) {
            for &first in &structured[..index] {
                if terms.sort(first) == terms.sort(second) {
                    let equation = terms.eq(first, second);
                    candidates.push(equation);
                    candidates.extend(
                        matches!(terms.sort(first), Sort::Datatype(_)).then(|| terms.not(equation)),
                    );
                }
            }
        }
        let has_pairs = numeric.len() <= MAX_PAIRED && partition != Partition::CellIndex;
        let mut templates = templates(terms, &numeric, has_pairs, atoms.iter().map(|atom| atom.0));
        if partition == Partition::Congruences && numeric.len() <= MAX_CONGRUENCE_VARIABLES {
            templates
                .iter_mut()
                .for_each(|template| template.has_stride = template.sum.has_integer_leaves(terms));
        }
        Vocabulary { conditions, candidates, numeric, templates }
    }
}

/// The comparisons among `subterms` that speak only of the call's arguments, as comparisons
/// of `parameters`.
fn comparisons(
    terms: &mut Terms,
    subterms: &[Term],
    call: &Call,
    parameters: &[Term],
) -> Vec<Term> {
    let mut names: TermMap<Term> =
        call.args.iter().copied().zip(parameters.iter().copied()).collect();
    names.retain(|&arg, _| terms.is_var(arg));
    let mut is_expressible: TermMap<bool> = TermMap::default();
    let mut found = Vec::new();
    for &term in subterms {
        let expressible = match terms.op(term) {
            Op::Var(_) => names.contains_key(&term),
            Op::Ite => false,
            _ => terms.args(term).iter().all(|arg| is_expressible[arg]),
        };
        is_expressible.insert(term, expressible);
        if expressible
            && matches!(terms.op(term), Op::Le | Op::Eq)
            && terms.sort(terms.args(term)[0]).is_numeric()
        {
            found.push(term);
        }
    }
    let rename = |atom| {
        let renamed = terms.substitute(atom, &mut names);
        let canonical = terms.canonical_atom(renamed);
        terms.polarity(canonical).0
    };
    found
        .into_iter()
        .map(rename)
        .filter(|&atom| atom != Term::TRUE && atom != Term::FALSE)
        .collect()
}

fn conditions(
    terms: &mut Terms,
    booleans: &[Term],
    tested: &[Term],
    partition: Partition,
) -> Vec<Term> {
    let mut conditions = Vec::new();
    let mut add = |new: &[Term], max_count: usize| {
        let end = conditions.len() + max_count;
        for &condition in new {
            if conditions.len() < end && !conditions.contains(&condition) {
                conditions.push(condition);
            }
        }
    };
    if partition >= Partition::Control {
        let is_case = |&atom: &Term| terms.op(atom) == Op::Eq && terms.is_var(terms.args(atom)[0]);
        let cases: Vec<Term> = tested.iter().copied().filter(is_case).collect();
        add(&[booleans, &cases].concat(), MAX_CONTROL_CONDITIONS);
    }
    if partition >= Partition::Guards {
        let mut guards = Vec::new();
        for &atom in tested {
            match Linear::from_literal(terms, atom) {
                // Unequal is less or greater, and an abstract state is convex.
                Some((sum, Relation::Eq)) if sum.leaves().all(|leaf| terms.is_var(leaf)) => {
                    guards.extend(
                        [Relation::Le, Relation::Lt].map(|r| sum.clone().compare(r, terms)),
                    );
                }
                _ => guards.push(atom),
            }
        }
        add(&guards, MAX_GUARDS);
    }
    conditions
}

/// `index < bound` for zero and for each side of the comparisons that the rules test. A comparison
/// with 0 or 1 is mostly a check of a pointer, and is skipped.
fn list_index_conditions(terms: &mut Terms, index: Term, atoms: &[(Term, bool)]) -> Vec<Term> {
    let mut bounds = vec![terms.int(0)];
    for &(atom, _) in atoms.iter().filter(|atom| atom.1) {
        let Some((sum, Relation::Le)) = Linear::from_literal(terms, atom) else { continue };
        if !sum.has_integer_leaves(terms) {
            continue;
        }
        match sum.monomials().len() {
            1 if sum.constant.abs() > Number::ONE => {
                bounds.extend(sum.leaves().chain([terms.int(&Number::ONE - &sum.constant)]))
            }
            2 if (&sum.monomials()[0].1 + &sum.monomials()[1].1).is_zero() => {
                bounds.extend(sum.leaves())
            }
            _ => {}
        }
    }
    let mut conditions = Vec::new();
    for bound in bounds.into_iter().filter(|&bound| bound != index) {
        let condition = Linear::difference(terms, index, bound).compare(Relation::Lt, terms);
        conditions.extend((!conditions.contains(&condition)).then_some(condition));
    }
    conditions.truncate(MAX_INDEX_CONDITIONS);
    conditions
}

fn templates(
    terms: &Terms,
    numeric: &[Term],
    has_pairs: bool,
    atoms: impl Iterator<Item = Term>,
) -> Vec<Template> {
    let near = |value: &Number| [value - &Number::ONE, value.clone(), value + &Number::ONE];
    let template = |sum: Linear| Template {
        has_stride: sum.monomials().len() == 1 && sum.has_integer_leaves(terms),
        sum,
        thresholds: near(&Number::ZERO).to_vec(),
    };
    let mut templates: Vec<Template> = numeric.iter().map(|&v| template(Linear::leaf(v))).collect();
    for (position, &second) in numeric.iter().enumerate().filter(|_| has_pairs) {
        for &first in numeric[..position].iter().filter(|&&v| terms.sort(v) == terms.sort(second)) {
            for sign in [Number::MINUS_ONE, Number::ONE] {
                templates
                    .push(template([(first, Number::ONE), (second, sign)].into_iter().collect()));
            }
        }
    }
    let max_count = templates.len() + MAX_SUMS_FROM_RULES;
    for atom in atoms {
        let (mut sum, _) = Linear::from_literal(terms, atom).expect("a comparison");
        sum.make_primitive();
        let limit = -&std::mem::take(&mut sum.constant);
        if templates.len() < max_count && templates.iter().all(|known| known.sum != sum) {
            templates.push(Template { has_stride: false, ..template(sum.clone()) });
        }
        if let Some(known) = templates.iter_mut().find(|known| known.sum == sum) {
            known.thresholds.extend(near(&limit));
        }
    }
    for template in &mut templates {
        template.thresholds.sort();
        template.thresholds.dedup();
    }
    templates
}

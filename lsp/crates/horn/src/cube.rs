//! Cubes: conjunctions of canonical literals, and the implications that show in their form.

use logic::{Linear, Number, Op, Term, Terms};

/// What a literal constrains. Two literals with one pattern differ at most in their limits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LiteralPattern {
    /// The bounded sum, or else the whole literal.
    pub(crate) term: Term,
    pub(crate) is_upper: bool,
}

/// A literal's pattern and, for a bound, its limit and whether that is excluded.
type Parts<'a> = (LiteralPattern, Option<(&'a Number, bool)>);

pub(crate) fn split_literal(terms: &Terms, literal: Term) -> Parts<'_> {
    let (atom, positive) = terms.polarity(literal);
    if let (Op::Le, &[left, right]) = (terms.op(atom), terms.args(atom)) {
        for (term, limit, is_upper) in [(left, right, positive), (right, left, !positive)] {
            if let Some(limit) = terms.as_number(limit) {
                return (LiteralPattern { term, is_upper }, Some((limit, !positive)));
            }
        }
    }
    (LiteralPattern { term: literal, is_upper: false }, None)
}

pub(crate) fn get_pattern(terms: &Terms, literal: Term) -> LiteralPattern {
    split_literal(terms, literal).0
}

/// A cube taken apart, so that it can be compared with many others quickly.
pub(crate) struct SubsumptionKey {
    /// A bit for each pattern: a cube implies only cubes whose bits it has.
    signature: u64,
    literals: Vec<(LiteralPattern, Option<(Number, bool)>)>,
}

impl SubsumptionKey {
    pub(crate) fn new(terms: &Terms, cube: &[Term]) -> SubsumptionKey {
        let literals = cube.iter().map(|&literal| {
            let (pattern, limit) = split_literal(terms, literal);
            (pattern, limit.map(|(limit, is_excluded)| (limit.clone(), is_excluded)))
        });
        let literals: Vec<_> = literals.collect();
        let bit = |LiteralPattern { term, is_upper }| {
            1 << ((2 * term.index() + usize::from(is_upper)) % 61)
        };
        SubsumptionKey {
            signature: literals.iter().fold(0, |bits, literal| bits | bit(literal.0)),
            literals,
        }
    }

    pub(crate) fn implies(&self, weak: &SubsumptionKey) -> bool {
        weak.signature & !self.signature == 0
            && weak.literals.iter().all(|weak| {
                self.literals.iter().any(|strong| part_implies(borrowed(strong), borrowed(weak)))
            })
    }
}

fn borrowed((pattern, limit): &(LiteralPattern, Option<(Number, bool)>)) -> Parts<'_> {
    (*pattern, limit.as_ref().map(|(limit, is_excluded)| (limit, *is_excluded)))
}

fn part_implies((one, tight): Parts, (other, loose): Parts) -> bool {
    one == other
        && tight.zip(loose).is_none_or(|((tight, is_excluded), (loose, is_also_excluded))| {
            if tight == loose {
                is_excluded || !is_also_excluded
            } else {
                (tight < loose) == one.is_upper
            }
        })
}

pub(crate) fn literal_implies(terms: &Terms, strong: Term, weak: Term) -> bool {
    part_implies(split_literal(terms, strong), split_literal(terms, weak))
}

/// The bound, moved by `amount` so that it allows more.
pub(crate) fn loosened(terms: &mut Terms, literal: Term, amount: &Number) -> Term {
    let bound = Linear::from_literal(terms, literal).filter(|_| !amount.is_zero());
    bound.map_or(literal, |(mut sum, relation)| {
        sum.constant += &-amount;
        sum.compare(relation, terms)
    })
}

/// Sorts by pattern, and keeps the strongest literal of each.
pub(crate) fn normalize_cube(terms: &Terms, mut literals: Vec<Term>) -> Vec<Term> {
    literals.retain(|&literal| literal != Term::TRUE);
    literals.sort_by_key(|&literal| get_pattern(terms, literal));
    literals.dedup_by(|next, kept| {
        if literal_implies(terms, *next, *kept) {
            *kept = *next;
        }
        literal_implies(terms, *kept, *next)
    });
    literals
}

/// The cube that `formula` excludes.
pub(crate) fn excluded_by(terms: &mut Terms, formula: Term) -> Vec<Term> {
    let broken = terms.not(formula);
    terms.conjuncts(broken)
}

/// The formula that excludes the cube.
pub(crate) fn negation(terms: &mut Terms, cube: &[Term]) -> Term {
    let negated: Vec<Term> = cube.iter().map(|&literal| terms.not(literal)).collect();
    terms.or(negated)
}

//! Linear sums, and the one canonical term for each linear constraint.

use crate::{Number, Op, Sort, Term, Terms};

/// A constant plus multiples of leaves: variables, and terms such as `ite` and `mod`.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Linear<Leaf = Term> {
    /// Ordered by leaf; no coefficient is zero.
    monomials: Vec<(Leaf, Number)>,
    pub constant: Number,
}

/// How a sum compares with zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Relation {
    Le,
    Lt,
    Eq,
}

impl Relation {
    pub fn holds(self, value: &Number) -> bool {
        match self {
            Relation::Le => !value.is_positive(),
            Relation::Lt => value.is_negative(),
            Relation::Eq => value.is_zero(),
        }
    }
}

impl<Leaf> Default for Linear<Leaf> {
    fn default() -> Self {
        Number::ZERO.into()
    }
}

impl<Leaf> From<Number> for Linear<Leaf> {
    fn from(constant: Number) -> Self {
        Linear { monomials: Vec::new(), constant }
    }
}

impl<Leaf: Copy + Ord> FromIterator<(Leaf, Number)> for Linear<Leaf> {
    fn from_iter<I: IntoIterator<Item = (Leaf, Number)>>(parts: I) -> Self {
        let mut monomials: Vec<_> = parts.into_iter().collect();
        monomials.sort_unstable_by_key(|monomial| monomial.0);
        monomials.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 += &next.1;
            }
            same
        });
        monomials.retain(|monomial| !monomial.1.is_zero());
        Linear { monomials, constant: Number::ZERO }
    }
}

impl<Leaf: Copy + Ord> Linear<Leaf> {
    pub fn leaf(leaf: Leaf) -> Self {
        Linear { monomials: vec![(leaf, Number::ONE)], constant: Number::ZERO }
    }

    pub fn monomials(&self) -> &[(Leaf, Number)] {
        &self.monomials
    }

    pub fn leaves(&self) -> impl Iterator<Item = Leaf> + '_ {
        self.monomials.iter().map(|monomial| monomial.0)
    }

    pub fn is_constant(&self) -> bool {
        self.monomials.is_empty()
    }

    pub fn coefficient(&self, leaf: Leaf) -> Option<&Number> {
        let position = self.monomials.binary_search_by_key(&leaf, |monomial| monomial.0).ok()?;
        Some(&self.monomials[position].1)
    }

    /// Takes a leaf out, and returns the coefficient that it had.
    pub fn remove(&mut self, leaf: Leaf) -> Option<Number> {
        let position = self.monomials.binary_search_by_key(&leaf, |monomial| monomial.0).ok()?;
        Some(self.monomials.remove(position).1)
    }

    pub fn scaled(mut self, factor: &Number) -> Self {
        if factor.is_zero() {
            return Self::default();
        }
        for (_, coefficient) in &mut self.monomials {
            *coefficient = &*coefficient * factor;
        }
        self.constant = &self.constant * factor;
        self
    }

    /// `self += factor * other`.
    pub fn add_scaled(&mut self, factor: &Number, other: &Self) {
        if !factor.is_zero() {
            self.add_scaled_watched(factor, other, &mut Vec::new(), |_, _| {});
        }
    }

    /// [`Linear::add_scaled`] for inner loops, with a factor other than zero. It trades its
    /// allocation with `spare`, and reports each leaf that comes (`true`) or goes (`false`).
    #[inline]
    pub fn add_scaled_watched(
        &mut self,
        factor: &Number,
        other: &Self,
        spare: &mut Vec<(Leaf, Number)>,
        mut changed: impl FnMut(Leaf, bool),
    ) {
        self.constant.add_product(factor, &other.constant);
        std::mem::swap(&mut self.monomials, spare);
        self.monomials.reserve(spare.len() + other.monomials.len());
        let mut own = spare.drain(..);
        for (leaf, coefficient) in &other.monomials {
            while own.as_slice().first().is_some_and(|next| next.0 < *leaf) {
                self.monomials.extend(own.next());
            }
            if own.as_slice().first().is_some_and(|next| next.0 == *leaf) {
                let (_, mut total) = own.next().expect("just seen");
                total.add_product(factor, coefficient);
                if total.is_zero() {
                    changed(*leaf, false);
                } else {
                    self.monomials.push((*leaf, total));
                }
            } else {
                self.monomials.push((*leaf, factor * coefficient));
                changed(*leaf, true);
            }
        }
        self.monomials.extend(own);
    }

    /// Puts `value` in place of `leaf`.
    pub fn replace(&mut self, leaf: Leaf, value: &Self) {
        if let Some(coefficient) = self.remove(leaf) {
            self.add_scaled(&coefficient, value);
        }
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> Number {
        self.monomials.iter().fold(Number::ZERO, |gcd, monomial| gcd.gcd(&monomial.1))
    }

    /// Divides by the [content](Linear::content), negated if need be to make the first
    /// coefficient positive, and returns that divisor. The sum must not be constant.
    pub fn make_primitive(&mut self) -> Number {
        let content = self.content();
        let divisor = if self.monomials[0].1.is_negative() { -&content } else { content };
        if !divisor.is_one() {
            *self = std::mem::take(self).scaled(&(&Number::ONE / &divisor));
        }
        divisor
    }
}

impl Linear {
    pub fn from_term(terms: &Terms, term: Term) -> Linear {
        Linear::combination(terms, vec![(term, Number::ONE)])
    }

    pub fn difference(terms: &Terms, left: Term, right: Term) -> Linear {
        Linear::combination(terms, vec![(left, Number::ONE), (right, Number::MINUS_ONE)])
    }

    /// The sum of multiples of arithmetic terms.
    pub fn combination(terms: &Terms, parts: Vec<(Term, Number)>) -> Linear {
        // Newest first, so that a shared subterm is expanded once, with its total coefficient.
        let mut pending = std::collections::BinaryHeap::from(parts);
        let mut sum = Linear::default();
        while let Some((term, mut factor)) = pending.pop() {
            while pending.peek().is_some_and(|next| next.0 == term) {
                factor += &pending.pop().expect("just seen").1;
            }
            let args = terms.args(term);
            match terms.op(term) {
                _ if factor.is_zero() => {}
                Op::Add | Op::ToReal => pending.extend(args.iter().map(|&a| (a, factor.clone()))),
                Op::Mul if let Some(inner) = terms.as_number(args[0]) => {
                    pending.push((args[1], &factor * inner));
                }
                _ => match terms.as_number(term) {
                    Some(value) => sum.constant.add_product(&factor, value),
                    None => sum.monomials.push((term, factor)),
                },
            }
        }
        sum.monomials.reverse();
        sum
    }

    /// Reads a literal as a comparison with zero. A disequality is not one.
    pub fn from_literal(terms: &Terms, literal: Term) -> Option<(Linear, Relation)> {
        let (atom, positive) = terms.polarity(literal);
        let &[left, right] = terms.args(atom) else { return None };
        match (terms.op(atom), positive) {
            (Op::Le, true) => Some((Linear::difference(terms, left, right), Relation::Le)),
            (Op::Le, false) => {
                let mut sum = Linear::difference(terms, right, left);
                if terms.sort(left) == Sort::Real {
                    return Some((sum, Relation::Lt));
                }
                sum.constant += &Number::ONE;
                Some((sum, Relation::Le))
            }
            (Op::Eq, true) if matches!(terms.sort(left), Sort::Int | Sort::Real) => {
                Some((Linear::difference(terms, left, right), Relation::Eq))
            }
            _ => None,
        }
    }

    pub fn has_integer_leaves(&self, terms: &Terms) -> bool {
        self.leaves().all(|leaf| terms.sort(leaf) == Sort::Int)
    }

    /// Whether the sum can be written as a term of sort `Int`.
    pub fn is_integral(&self, terms: &Terms) -> bool {
        self.has_integer_leaves(terms) && self.constant.is_integer() && self.content().is_integer()
    }

    /// The sum as a term; for `Int` it must be [integral](Linear::is_integral).
    pub fn to_term(&self, terms: &mut Terms, sort: Sort) -> Term {
        let mut parts = Vec::with_capacity(self.monomials.len() + 1);
        for (leaf, coefficient) in &self.monomials {
            let leaf = if sort == Sort::Real { terms.as_real(*leaf) } else { *leaf };
            parts.push(terms.scale(coefficient, leaf));
        }
        if parts.is_empty() || !self.constant.is_zero() {
            parts.push(terms.number(self.constant.clone(), sort));
        }
        terms.add(&parts)
    }

    /// The canonical literal for `self relation 0`: coprime integer coefficients, the first one
    /// positive, and the constant on the other side, tightened if all leaves are integers.
    pub fn compare(mut self, relation: Relation, terms: &mut Terms) -> Term {
        if self.is_constant() {
            return relation.holds(&self.constant).into();
        }
        let flipped = self.make_primitive().is_negative();
        let bound = -&std::mem::take(&mut self.constant);
        if self.has_integer_leaves(terms) {
            let sum = self.to_term(terms, Sort::Int);
            if relation == Relation::Eq {
                let bound = bound.is_integer().then(|| terms.int(bound));
                return bound.map_or(Term::FALSE, |bound| terms.eq(sum, bound));
            }
            let excluded = (relation == Relation::Lt) != flipped;
            let upper_bound =
                terms.int(if excluded { &bound.ceil() - &Number::ONE } else { bound.floor() });
            let at_most = terms.le(sum, upper_bound);
            return terms.signed(at_most, !flipped);
        }
        let (sum, bound) = (self.to_term(terms, Sort::Real), terms.number(bound, Sort::Real));
        let (left, right) = if flipped { (bound, sum) } else { (sum, bound) };
        match relation {
            Relation::Le => terms.le(left, right),
            Relation::Lt => terms.lt(left, right),
            Relation::Eq => terms.eq(left, right),
        }
    }
}

impl Terms {
    /// The canonical form of an arithmetic comparison; any other term stays as it is.
    pub fn canonical_atom(&mut self, atom: Term) -> Term {
        if !matches!(self.op(atom), Op::Le | Op::Eq) {
            return atom;
        }
        Linear::from_literal(self, atom).map_or(atom, |(sum, relation)| sum.compare(relation, self))
    }
}

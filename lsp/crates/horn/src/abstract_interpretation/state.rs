//! The abstract domain: a product of candidate formulas, affine equalities, intervals and
//! congruences. Intervals are widened to thresholds.

use logic::{Linear, Number, Relation, Term, Terms, Valuation};

use super::Vocabulary;
use super::vocabulary::Template;
use crate::project::divisibility;

/// A bound follows the values exactly this many times, and then jumps to thresholds.
const EXACT_MOVES: u8 = 1;

pub(super) struct AbstractState {
    candidates: Vec<Term>,
    /// A basis of the sums that are zero in all states (Karr, 1976).
    equalities: Vec<Linear>,
    /// By template.
    ranges: Vec<Range>,
}

struct Range {
    first: Number,
    /// Divides the difference of any two values; zero while all are equal.
    stride: Number,
    /// Below and above; `None` once unbounded.
    bounds: [Option<IntervalBound>; 2],
}

#[derive(Clone)]
struct IntervalBound {
    limit: Number,
    moves: u8,
    literal: Option<Term>,
}

impl AbstractState {
    pub(super) fn around(
        terms: &Terms,
        vocabulary: &Vocabulary,
        state: &mut Valuation,
    ) -> AbstractState {
        let candidates =
            vocabulary.candidates.iter().copied().filter(|&c| state.holds(terms, c)).collect();
        let pinned = |&variable: &Term| {
            let mut zero = Linear::leaf(variable);
            zero.constant = -&state.value(terms, variable);
            zero
        };
        let equalities = vocabulary.numeric.iter().map(pinned).collect();
        let range = |template: &Template| {
            let first = state.sum(terms, &template.sum);
            let end = Some(IntervalBound { limit: first.clone(), moves: 0, literal: None });
            Range { first, stride: Number::ZERO, bounds: [end.clone(), end] }
        };
        AbstractState {
            candidates,
            equalities,
            ranges: vocabulary.templates.iter().map(range).collect(),
        }
    }

    pub(super) fn cover(&mut self, terms: &Terms, vocabulary: &Vocabulary, state: &mut Valuation) {
        self.candidates.retain(|&candidate| state.holds(terms, candidate));
        let mut errors: Vec<Number> =
            self.equalities.iter().map(|zero| state.sum(terms, zero)).collect();
        let broken = (0..errors.len()).filter(|&position| !errors[position].is_zero());
        if let Some(lost) =
            broken.min_by_key(|&position| self.equalities[position].monomials().len())
        {
            let (lost, lost_error) = (self.equalities.remove(lost), errors.remove(lost));
            for (zero, error) in self.equalities.iter_mut().zip(&errors) {
                zero.add_scaled(&-&(error / &lost_error), &lost);
            }
        }
        for (range, template) in self.ranges.iter_mut().zip(&vocabulary.templates) {
            if template.has_stride || range.bounds.iter().any(Option::is_some) {
                range.cover(state.sum(terms, &template.sum), &template.thresholds);
            }
        }
    }

    /// The facts, without those that plainly follow from the others.
    pub(super) fn facts(&mut self, terms: &mut Terms, vocabulary: &Vocabulary) -> Vec<Term> {
        let mut facts = self.candidates.clone();
        for zero in &self.equalities {
            facts.push(zero.clone().compare(Relation::Le, terms));
            facts.push(zero.clone().scaled(&Number::MINUS_ONE).compare(Relation::Le, terms));
        }
        for (position, template) in vocabulary.templates.iter().enumerate() {
            let Range { first, stride, .. } = &self.ranges[position];
            if stride.is_zero() && template.sum.leaves().all(|leaf| terms.is_var(leaf)) {
                continue;
            }
            if template.has_stride && stride > &Number::ONE {
                let mut offset = template.sum.clone();
                offset.constant = -first;
                facts.push(divisibility(terms, &offset, stride));
            }
            for side in 0..2 {
                let Some(end) = &self.ranges[position].bounds[side] else { continue };
                if position >= vocabulary.numeric.len()
                    && self.box_implies(vocabulary, template, side, &end.limit)
                {
                    continue;
                }
                let end = self.ranges[position].bounds[side].as_mut().expect("just seen");
                facts.push(*end.literal.get_or_insert_with(|| {
                    let mut excess = template.sum.clone();
                    excess.constant = -&end.limit;
                    excess
                        .scaled(&Number::from(if side == 0 { -1 } else { 1 }))
                        .compare(Relation::Le, terms)
                }));
            }
        }
        facts
    }

    /// Whether the bounds on single variables keep the template within `limit`.
    fn box_implies(
        &self,
        vocabulary: &Vocabulary,
        template: &Template,
        side: usize,
        limit: &Number,
    ) -> bool {
        let extreme =
            template.sum.monomials().iter().try_fold(Number::ZERO, |total, (leaf, factor)| {
                let range = &self.ranges
                    [vocabulary.numeric.iter().position(|variable| variable == leaf)?];
                let end = range.bounds[side ^ usize::from(factor.is_negative())].as_ref()?;
                Some(&total + &(factor * &end.limit))
            });
        extreme.is_some_and(|extreme| if side == 0 { extreme >= *limit } else { extreme <= *limit })
    }
}

impl Range {
    fn cover(&mut self, value: Number, thresholds: &[Number]) {
        self.stride = self.stride.gcd(&(&value - &self.first));
        for (side, slot) in self.bounds.iter_mut().enumerate() {
            let Some(end) =
                slot.take_if(|end| if side == 0 { value < end.limit } else { value > end.limit })
            else {
                continue;
            };
            let limit = match side {
                _ if end.moves < EXACT_MOVES => Some(&value),
                0 => thresholds.iter().rfind(|&threshold| *threshold <= value),
                _ => thresholds.iter().find(|&threshold| *threshold >= value),
            };
            *slot = limit.map(|limit| IntervalBound {
                limit: limit.clone(),
                moves: end.moves.saturating_add(1),
                literal: None,
            });
        }
    }
}

//! Global guidance (Krishnan, Chen, Shoham and Gurfinkel, CAV 2020): notices when lemmas
//! differ only in their constants, and conjectures the one lemma that they are heading for.

use logic::{Linear, Number, Relation, Term, Terms};
use rustc_hash::FxHashMap;

use crate::cube::{self, LiteralPattern};

/// How many earlier lemmas of a cluster a new one is compared with.
const MAX_CLUSTER_SIZE: usize = 8;

/// Lemmas by predicate and by what their literals constrain.
#[derive(Default)]
pub(super) struct LemmaClusters(FxHashMap<(usize, Vec<LiteralPattern>), Vec<Vec<Number>>>);

impl LemmaClusters {
    /// Takes note of a lemma's cube, learned for `obligation`. If it is the third on a line,
    /// returns a cube worth trying to block instead.
    pub(super) fn conjecture(
        &mut self,
        terms: &mut Terms,
        predicate: usize,
        lemma: &[Term],
        obligation: &[Term],
    ) -> Option<Vec<Term>> {
        let subsumption_key = lemma.iter().map(|&literal| cube::split_literal(terms, literal));
        let (patterns, limits): (Vec<LiteralPattern>, Vec<Number>) = subsumption_key
            .map(|(pattern, limit)| (pattern, limit.map_or(Number::ZERO, |l| l.0.clone())))
            .unzip();
        let cluster = self.0.entry((predicate, patterns.clone())).or_default();
        if cluster.contains(&limits) {
            return None;
        }
        let offset = |earlier: &Vec<Number>| {
            limits.iter().zip(earlier).map(|(new, old)| new - old).collect()
        };
        let offsets: Vec<Vec<Number>> = cluster.iter().rev().map(offset).collect();
        if cluster.len() == MAX_CLUSTER_SIZE {
            cluster.remove(0);
        }
        cluster.push(limits);
        let on_a_line = |&(position, offset): &(usize, &Vec<Number>)| {
            offsets[position + 1..].iter().any(|other| are_parallel(offset, other))
        };
        let (_, direction) = offsets.iter().enumerate().find(on_a_line)?;
        let mut moving = patterns.iter().zip(direction).filter(|(_, step)| !step.is_zero());
        let conjecture = match (moving.next(), moving.next()) {
            // One creeping bound only postpones the obligation, so its other literals must do.
            (Some((creeping, _)), None) => {
                let others = obligation
                    .iter()
                    .filter(|&&literal| cube::get_pattern(terms, literal).term != creeping.term);
                others.copied().collect()
            }
            _ => sweep(terms, lemma, &patterns, direction),
        };
        (!conjecture.is_empty() && conjecture != obligation).then_some(conjecture)
    }
}

fn are_parallel(one: &[Number], other: &[Number]) -> bool {
    let pivot = one.iter().position(|step| !step.is_zero()).expect("distinct lemmas");
    one.iter().zip(other).all(|(a, b)| a * &other[pivot] == b * &one[pivot])
}

/// The union of the cubes that come from moving `cube` any distance along `direction`.
fn sweep(
    terms: &mut Terms,
    cube: &[Term],
    patterns: &[LiteralPattern],
    direction: &[Number],
) -> Vec<Term> {
    let (mut swept, mut loosening, mut tightening) = (Vec::new(), Vec::new(), Vec::new());
    for ((&literal, pattern), step) in cube.iter().zip(patterns).zip(direction) {
        match Linear::from_literal(terms, literal).filter(|_| !step.is_zero()) {
            None => swept.push(literal),
            Some((sum, relation)) => {
                let side = if step.is_positive() == pattern.is_upper {
                    &mut loosening
                } else {
                    &mut tightening
                };
                side.push((sum.scaled(&(&Number::ONE / &step.abs())), relation));
            }
        }
    }
    for (loose, one) in &loosening {
        for (tight, other) in &tightening {
            let mut sum = loose.clone();
            sum.add_scaled(&Number::ONE, tight);
            swept.push(sum.compare(if *one == Relation::Lt { *one } else { *other }, terms));
        }
    }
    cube::normalize_cube(terms, swept)
}

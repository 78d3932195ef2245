//! Finds conjunctions that accept no negative type: short ones by enumeration, and long ones by
//! greedy generalization of a positive type.

use rustc_hash::FxHashSet;

use super::cover::Candidate;
use super::{Cube, CubeSelectionThresholds};
use crate::fragment::Literal;
use crate::sample::{Rows, Sample};

/// The maximum of conjunctions times rows that the enumeration of one size may visit.
const ENUMERATION_BUDGET: usize = 8_000_000;
const MAX_SEED_COUNT: usize = 20;

/// All conjunctions of some literals, by size. Of those that agree on the sample, one is kept.
pub(super) struct Enumeration<'a> {
    sample: &'a Sample,
    literals: Vec<Literal>,
    /// The conjunctions of the last size that still accept a negative type.
    unsound: Vec<(Cube, Rows)>,
    seen: FxHashSet<Rows>,
    budget: usize,
}

impl<'a> Enumeration<'a> {
    pub(super) fn new(sample: &'a Sample, literals: Vec<Literal>, is_bounded: bool) -> Self {
        let budget = if is_bounded { ENUMERATION_BUDGET } else { 100 * ENUMERATION_BUDGET };
        let budget = budget / sample.rows.len().max(2048);
        Enumeration { sample, literals, unsound: Vec::new(), seen: FxHashSet::default(), budget }
    }

    /// The sound conjunctions that have one more literal than the last ones.
    pub(super) fn enumerate_next_size(&mut self) -> impl Iterator<Item = Cube> + use<> {
        let sample = self.sample;
        let shorter = std::mem::take(&mut self.unsound);
        let extensions: Box<dyn Iterator<Item = (Cube, Rows)>> = if self.seen.is_empty() {
            // Among literals that agree on the sample, the cheapest comes first and is kept.
            let cost = |literal: &Literal| sample.fragment.atoms[literal.atom()].cost;
            self.literals.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
            Box::new(self.literals.iter().map(|&l| (vec![l], sample.satisfying(l).clone())))
        } else {
            Box::new(shorter.iter().flat_map(|(cube, rows)| {
                let later = self.literals.iter().rev().take_while(|&l| Some(l) != cube.last());
                later.map(|&l| ([cube, &[l][..]].concat(), rows.and(sample.satisfying(l))))
            }))
        };
        let mut sound = Vec::new();
        for (mut cube, rows) in extensions.take(self.budget) {
            if !rows.intersects(&sample.positive) || !self.seen.insert(rows.clone()) {
                continue;
            }
            if rows.intersects(&sample.negative) {
                self.unsound.push((cube, rows));
            } else {
                cube.sort_unstable();
                sound.push(cube);
            }
        }
        sound.into_iter()
    }
}

/// Adds conjunctions for the most frequent positive types that are still uncovered.
pub(super) fn add_greedy_candidates(
    sample: &Sample,
    thresholds: CubeSelectionThresholds,
    candidates: &mut Vec<Candidate>,
) {
    let mut uncovered = sample.positive.clone();
    let mut seeds = sample.positive.clone();
    let min_weight = thresholds.min_share * sample.weight(&sample.positive);
    let has_specific = sample.fragment.atoms.iter().any(|atom| atom.is_specific);
    for _ in 0..MAX_SEED_COUNT {
        let most_frequent = seeds.iter().max_by_key(|&row| (sample.rows[row].frequency, !row));
        let Some(seed) = most_frequent.filter(|_| sample.weight(&uncovered) >= min_weight) else {
            return;
        };
        seeds.remove(seed);
        for specific in [false, true].into_iter().take(1 + usize::from(has_specific)) {
            let Some(cube) = generalize_seed(sample, seed, &uncovered, specific, thresholds) else {
                continue;
            };
            let candidate = Candidate::new(sample, cube, false);
            seeds = seeds.without(&candidate.rows);
            uncovered = uncovered.without(&candidate.rows);
            candidates.push(candidate);
        }
    }
}

/// A sound conjunction that accepts `seed` and many of `targets`. Each step takes the literal with
/// the highest information gain.
fn generalize_seed(
    sample: &Sample,
    seed: usize,
    targets: &Rows,
    specific: bool,
    thresholds: CubeSelectionThresholds,
) -> Option<Cube> {
    let atoms = &sample.fragment.atoms;
    let mut literals: Vec<Literal> = (0..atoms.len())
        .filter(|&atom| specific || !atoms[atom].is_specific)
        .map(|atom| Literal::new(atom, atoms[atom].test.evaluate(&sample.rows[seed].logical_type)))
        .collect();
    let allowed = literals.clone();
    let targets = if targets.contains(seed) { targets } else { &sample.positive };
    let (mut positives, mut negatives) = (targets.clone(), sample.negative.clone());
    let mut cube = Cube::new();
    while !negatives.is_empty() {
        let (positive_count, negative_count) =
            (positives.count_common(&positives), negatives.count_common(&negatives));
        let compute_log_precision = |positives: u32, negatives: u32| {
            (positives as f32 / (positives + negatives) as f32).ln()
        };
        let mut best: Option<(f32, Literal)> = None;
        literals.retain(|&literal| {
            let rows = sample.satisfying(literal);
            let remaining_negative_count = negatives.count_common(rows);
            if remaining_negative_count < negative_count {
                let remaining_positive_count = positives.count_common(rows);
                let gain =
                    compute_log_precision(remaining_positive_count, remaining_negative_count)
                        - compute_log_precision(positive_count, negative_count);
                let score = remaining_positive_count as f32 * gain / atoms[literal.atom()].cost;
                if best.is_none_or(|(max_score, _)| score > max_score) {
                    best = Some((score, literal));
                }
            }
            remaining_negative_count < negative_count
        });
        let (_, literal) = best.filter(|_| cube.len() < thresholds.max_cube_length + 3)?;
        cube.push(literal);
        (positives, negatives) =
            (positives.and(sample.satisfying(literal)), negatives.and(sample.satisfying(literal)));
    }
    weaken_literals(sample, &mut cube, &allowed);
    cube.sort_unstable();
    (cube.len() <= thresholds.max_cube_length).then_some(cube)
}

/// Removes each redundant literal, and replaces the others by weaker ones from `allowed`.
fn weaken_literals(sample: &Sample, cube: &mut Cube, allowed: &[Literal]) {
    let mut index = 0;
    while index < cube.len() {
        let removed = cube.remove(index);
        let negatives = sample.filter(&sample.negative, cube);
        if negatives.is_empty() {
            index = 0;
            continue;
        }
        let positives = sample.filter(&sample.positive, cube);
        let compute_score = |literal: &Literal| {
            let cost = sample.fragment.atoms[literal.atom()].cost;
            positives.count_common(sample.satisfying(*literal)) as f32 / (10.0 + cost)
        };
        let sound =
            allowed.iter().copied().filter(|&l| !negatives.intersects(sample.satisfying(l)));
        let best = sound.map(|l| (compute_score(&l), l)).max_by(|a, b| a.0.total_cmp(&b.0));
        cube.insert(index, best.map_or(removed, |(_, literal)| literal));
        index += 1;
    }
}

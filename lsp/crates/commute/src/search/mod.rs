//! Formula search: a short disjunction of conjunctions that accepts no negative type and nearly
//! all the weight of the positive ones.
//!
//! Conjunctions are enumerated by size over the relevant literals, and after each size a greedy
//! weighted set cover tries to finish. Those too long to enumerate are grown greedily.

mod conjunctions;
mod cover;
mod discovery;
mod factor;

pub(crate) use factor::factor;

use crate::fragment::Literal;
use crate::sample::Sample;
use conjunctions::Enumeration;
use cover::Candidate;

/// A conjunction, with its literals in order.
pub(crate) type Cube = Vec<Literal>;

const MAX_ENUMERATED_LENGTH: usize = 4;

/// The thresholds that a conjunction must meet to be part of the formula.
#[derive(Clone, Copy)]
pub(crate) struct CubeSelectionThresholds {
    pub max_cube_count: usize,
    pub max_cube_length: usize,
    /// The share of the positive weight that a single literal must add.
    pub min_share: f32,
    /// By how much that share grows with each further literal.
    pub growth: f32,
}

/// The conjunctions come heaviest first. Those of `incumbents` that still hold win ties.
pub(crate) fn search(
    sample: &Sample,
    incumbents: &[Cube],
    thresholds: CubeSelectionThresholds,
    discover_predicates: bool,
) -> Vec<Cube> {
    if sample.positive.is_empty() {
        return Vec::new();
    }
    if sample.negative.is_empty() {
        return vec![Cube::new()];
    }
    let mut candidates: Vec<Candidate> = incumbents
        .iter()
        .filter(|cube| sample.filter(&sample.negative, cube).is_empty())
        .map(|cube| Candidate::new(sample, cube.clone(), true))
        .collect();
    conjunctions::add_greedy_candidates(sample, thresholds, &mut candidates);

    let mut literals = match discover_predicates {
        true => discovery::find_relevant_literals(sample),
        false => sample.fragment.literals().collect(),
    };
    // Missing types can hide a literal from discovery; growing does not depend on neighbours.
    let grown = cover::compute_cover(sample, &candidates, thresholds);
    literals.extend(grown.iter().flat_map(|candidate| &candidate.cube));
    let max_length = grown.iter().map(|candidate| candidate.cube.len()).max().unwrap_or(1);
    literals.sort_unstable();
    literals.dedup();

    let mut enumeration = Enumeration::new(sample, literals, discover_predicates);
    let mut size = 1;
    loop {
        candidates.extend(
            enumeration.enumerate_next_size().map(|cube| Candidate::new(sample, cube, false)),
        );
        let cover = cover::compute_cover(sample, &candidates, thresholds);
        let is_short = cover.len() < 2 * size && cover.iter().all(|c| c.cube.len() <= size);
        if is_short || size >= max_length.min(MAX_ENUMERATED_LENGTH) {
            return cover.into_iter().map(|candidate| candidate.cube.clone()).collect();
        }
        size += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fragment::Fragment;
    use crate::{Formula, IntSort, Interface, Operation, Role, Sort, Source, Value};

    /// Learns from all tuples of four small numbers, and returns the formula.
    fn learn_formula(commutes: impl Fn([i128; 4]) -> bool) -> Formula {
        let operation = Operation {
            name: "m".into(),
            role: Role::Method,
            parameters: vec![Sort::Int(IntSort { signed: true, bits: 64, is_size: false }); 4],
            result: Sort::Opaque,
            is_shared: false,
            can_distinguish_states: true,
            exposes_representation: false,
            is_allowed_in_formulas: false,
            value_observability: Vec::new(),
        };
        let interface = Interface { operations: vec![operation], ..Interface::default() };
        let sources = (0..4).map(|index| Source::Argument { call: 0, index }).collect();
        let (mut sample, mut logical_type) =
            (Sample::new(Fragment::new(&interface, &[0], sources)), Vec::new());
        for n in 0..9i128.pow(4) {
            let tuple = [1, 9, 81, 729].map(|unit| n / unit % 9 - 4);
            sample.fragment.classify(&tuple.map(Value::Int).each_ref(), &mut logical_type);
            let row = sample.find(&logical_type).unwrap_or_else(|| sample.insert(&logical_type));
            if !commutes(tuple) {
                sample.refute(row);
            }
        }
        // The ordered partitions of four variables and 0.
        assert_eq!(sample.rows.len(), 541);
        let thresholds = CubeSelectionThresholds {
            max_cube_count: 99,
            max_cube_length: 9,
            min_share: 0.0,
            growth: 1.0,
        };
        let cubes = search(&sample, &[], thresholds, true);
        assert!(cubes.iter().all(|cube| sample.filter(&sample.negative, cube).is_empty()));
        let uncovered = cubes
            .iter()
            .fold(sample.positive.clone(), |rows, cube| rows.without(&sample.filter(&rows, cube)));
        assert!(uncovered.is_empty());
        factor(&sample.fragment, cubes)
    }

    #[test]
    fn a_definable_relation_gets_its_shortest_formula() {
        assert_eq!(learn_formula(|_| true), Formula::TRUE);
        assert_eq!(learn_formula(|[a, b, c, d]| a != b || (c == d && a < c)).literal_count(), 3);
        assert_eq!(learn_formula(|[a, b, c, d]| a <= 0 && (b == c || c < d)).literal_count(), 3);
    }

    #[test]
    fn another_relation_gets_its_best_sound_approximation() {
        assert_eq!(learn_formula(|_| false), Formula::FALSE);
        // The sum is sure to be at least 0 only if both are.
        assert_eq!(learn_formula(|[a, b, ..]| a + b >= 0).literal_count(), 2);
    }
}

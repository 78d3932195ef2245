//! Greedy weighted set cover of the positive types, with local improvement.

use super::{Cube, CubeSelectionThresholds};
use crate::sample::{Rows, Sample};

/// The share of the positive weight that a conjunction with a source constant must add.
const MIN_SPECIFIC_SHARE: f32 = 0.01;

/// A sound conjunction.
pub(super) struct Candidate {
    pub cube: Cube,
    pub rows: Rows,
    weight: f32,
    cost: f32,
    is_specific: bool,
}

impl Candidate {
    pub(super) fn new(sample: &Sample, cube: Cube, is_incumbent: bool) -> Candidate {
        let atoms = || cube.iter().map(|literal| &sample.fragment.atoms[literal.atom()]);
        let cost = atoms().map(|atom| atom.cost).sum::<f32>() - f32::from(is_incumbent) * 0.0005;
        let is_specific = atoms().any(|atom| atom.is_specific);
        let rows = sample.filter(&sample.positive, &cube);
        Candidate { weight: sample.weight(&rows), cube, rows, cost, is_specific }
    }

    fn compute_min_share(&self, thresholds: CubeSelectionThresholds) -> f32 {
        let share = thresholds.min_share * thresholds.growth.powi(self.cube.len() as i32 - 1);
        if self.is_specific { share.max(MIN_SPECIFIC_SHARE) } else { share }
    }
}

pub(super) fn compute_cover<'a>(
    sample: &Sample,
    candidates: &'a [Candidate],
    thresholds: CubeSelectionThresholds,
) -> Vec<&'a Candidate> {
    let mut chosen: Vec<&Candidate> = Vec::new();
    let mut uncovered = sample.positive.clone();
    let mut covered = 0.0;
    // Gains only fall, so the last known gain of a candidate bounds its present one.
    let mut gains: Vec<f32> = candidates.iter().map(|candidate| candidate.weight).collect();
    while chosen.len() < thresholds.max_cube_count {
        let mut best: Option<(f32, usize)> = None;
        for (index, candidate) in candidates.iter().enumerate() {
            let is_improvement = |gain: f32| {
                gain > covered * candidate.compute_min_share(thresholds)
                    && best.is_none_or(|(max_ratio, _)| gain / candidate.cost > max_ratio)
            };
            if is_improvement(gains[index]) {
                gains[index] = sample.weight(&candidate.rows.and(&uncovered));
                if is_improvement(gains[index]) {
                    best = Some((gains[index] / candidate.cost, index));
                }
            }
        }
        let Some((_, index)) = best else { break };
        covered += gains[index];
        uncovered = uncovered.without(&candidates[index].rows);
        chosen.push(&candidates[index]);
    }
    while improve_cover(sample, &mut chosen, candidates, |c| {
        covered * c.compute_min_share(thresholds)
    }) {}
    chosen.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    chosen
}

/// Removes a conjunction whose gain is below its minimum, or replaces one or two by a cheaper one.
/// Returns `false` if neither is possible.
fn improve_cover<'a>(
    sample: &Sample,
    chosen: &mut Vec<&'a Candidate>,
    candidates: &'a [Candidate],
    get_min_gain: impl Fn(&Candidate) -> f32,
) -> bool {
    let only_covered_by = |indices: [usize; 2]| {
        let uncovered = |kept: &dyn Fn(usize) -> bool| {
            let kept = (0..chosen.len()).filter(|&index| kept(index));
            kept.fold(sample.positive.clone(), |rows, index| rows.without(&chosen[index].rows))
        };
        uncovered(&|index| !indices.contains(&index)).without(&uncovered(&|_| true))
    };
    let redundant = (0..chosen.len())
        .filter(|&index| {
            sample.weight(&only_covered_by([index, index])) <= get_min_gain(chosen[index])
        })
        .max_by(|&a, &b| chosen[a].cost.total_cmp(&chosen[b].cost));
    if let Some(index) = redundant {
        chosen.remove(index);
        return true;
    }
    for (a, b) in (0..chosen.len()).flat_map(|a| (a..chosen.len()).map(move |b| (a, b))) {
        let needed = only_covered_by([a, b]);
        let cost = chosen[a].cost + if a == b { 0.0 } else { chosen[b].cost };
        let cheaper = candidates.iter().filter(|c| c.cost < cost && needed.is_subset(&c.rows));
        if let Some(cheapest) = cheaper.min_by(|a, b| a.cost.total_cmp(&b.cost)) {
            chosen[a] = cheapest;
            if a != b {
                chosen.remove(b);
            }
            return true;
        }
    }
    false
}

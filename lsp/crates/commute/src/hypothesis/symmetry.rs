//! Makes the formula for a method paired with itself symmetric in the two calls.
//!
//! Exchanging the calls does not change whether they commute, so the mirror image of a sound
//! conjunction is sound. The mirror image of a literal is found by its truth values on the sample,
//! which works for every kind of atom.

use crate::formula::{Source, Term};
use crate::fragment::Literal;
use crate::sample::{Rows, Sample};
use crate::search::Cube;
use crate::value::Value;

pub(super) struct Symmetry {
    /// For each source, the index of the source that it becomes.
    source_indices: Vec<usize>,
    /// For each row of the sample, the row that it becomes, if that is known.
    mirrored_rows: Vec<Option<usize>>,
}

fn mirror_source(source: &Source) -> Source {
    match source {
        &Source::Argument { call, index } => Source::Argument { call: 1 - call, index },
        Source::Result { call } => Source::Result { call: 1 - call },
        Source::Observer { operation, arguments } => {
            let mirror = |term: &Term| Term { source: mirror_source(&term.source), ..term.clone() };
            Source::Observer {
                operation: *operation,
                arguments: arguments.iter().map(mirror).collect(),
            }
        }
    }
}

impl Symmetry {
    /// Returns `None` unless `sources` contains the mirror image of each source.
    pub(super) fn new(sources: &[Source]) -> Option<Symmetry> {
        let indices = sources
            .iter()
            .map(mirror_source)
            .map(|it| sources.iter().position(|other| *other == it));
        Some(Symmetry {
            source_indices: indices.collect::<Option<_>>()?,
            mirrored_rows: Vec::new(),
        })
    }

    pub(super) fn mirror_values<'v>(&self, values: &[&'v Value]) -> Vec<&'v Value> {
        self.source_indices.iter().map(|&index| values[index]).collect()
    }

    pub(super) fn link_rows(&mut self, first: usize, second: usize) {
        self.mirrored_rows.resize(self.mirrored_rows.len().max(first.max(second) + 1), None);
        (self.mirrored_rows[first], self.mirrored_rows[second]) = (Some(second), Some(first));
    }

    fn iter_row_pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.mirrored_rows
            .iter()
            .enumerate()
            .filter_map(|(row, mirrored)| Some((row, (*mirrored)?)))
    }

    fn mirror_literal(&self, sample: &Sample, literal: Literal) -> Option<Literal> {
        let is_mirror = |&other: &Literal| {
            let (own_rows, other_rows) = (sample.satisfying(literal), sample.satisfying(other));
            self.iter_row_pairs()
                .all(|(row, mirrored)| own_rows.contains(row) == other_rows.contains(mirrored))
        };
        let get_cost = |literal: Literal| sample.fragment.atoms[literal.atom()].cost;
        let get_distance = |other: &Literal| (get_cost(*other) - get_cost(literal)).abs();
        sample
            .fragment
            .literals()
            .filter(is_mirror)
            .min_by(|a, b| get_distance(a).total_cmp(&get_distance(b)))
    }

    /// `cubes` with the mirror images that they lack, and without those that have none.
    pub(super) fn symmetrize(&self, sample: &Sample, cubes: Vec<Cube>) -> Vec<Cube> {
        let remove_covered = |rows: Rows, cube: &Cube| {
            let covered = sample.filter(&rows, cube);
            rows.without(&covered)
        };
        let mut uncovered = cubes.iter().fold(sample.positive.clone(), remove_covered);
        let mut symmetric = Vec::new();
        for cube in cubes {
            let accepted = sample.filter(&sample.positive, &cube);
            if !self
                .iter_row_pairs()
                .any(|(row, mirrored)| accepted.contains(row) && uncovered.contains(mirrored))
            {
                symmetric.push(cube);
                continue;
            }
            let mirrored: Option<Cube> =
                cube.iter().map(|&it| self.mirror_literal(sample, it)).collect();
            if let Some(mut mirrored) =
                mirrored.filter(|it| sample.filter(&sample.negative, it).is_empty())
            {
                mirrored.sort_unstable();
                uncovered = remove_covered(uncovered, &mirrored);
                symmetric.extend([cube, mirrored]);
            }
        }
        symmetric
    }
}

//! Predicate discovery: a literal is relevant if it separates neighbouring types that conflict.
//!
//! The neighbours of a type come from merging or swapping two adjacent ranks of a class, or from
//! changing one flag.

use crate::fragment::{Kind, Literal, Test};
use crate::sample::Sample;

const MAX_ROW_COUNT: usize = 1024;
const MAX_CONFLICT_COUNT: usize = 384;

pub(super) fn find_relevant_literals(sample: &Sample) -> Vec<Literal> {
    let mut conflicts: Vec<Vec<Literal>> = Vec::new();
    for row in 0..sample.rows.len().min(MAX_ROW_COUNT) {
        if conflicts.len() < MAX_CONFLICT_COUNT {
            add_conflicts(sample, row, &mut conflicts);
        }
    }
    // Merging ranks changes the literals between all their terms, of which one is enough. Keep
    // those that explain the most conflicts.
    let mut relevant = Vec::new();
    while !conflicts.is_empty() {
        let mut explained = vec![0; 2 * sample.fragment.atoms.len()];
        conflicts.iter().flatten().for_each(|literal| explained[literal.0] += 1);
        let max_count = explained.iter().copied().max().unwrap_or(0);
        let best = sample.fragment.literals().filter(|literal| explained[literal.0] == max_count);
        let best: Vec<Literal> = best.take(3).collect();
        conflicts.retain(|literals| !literals.contains(&best[0]));
        relevant.extend(best);
    }
    relevant
}

/// Adds, for each neighbour that conflicts with `row`, the literals that could explain it.
fn add_conflicts(sample: &Sample, row: usize, conflicts: &mut Vec<Vec<Literal>>) {
    let logical_type = &sample.rows[row].logical_type;
    let is_positive = sample.positive.contains(row);
    let conflicts_with =
        |other: &[u8]| sample.find(other).map(|row| sample.positive.contains(row) != is_positive);
    let mut explain = |other: &[u8], by_order: bool| {
        let (positive_type, negative_type) =
            if is_positive { (&**logical_type, other) } else { (other, &**logical_type) };
        let separating = sample.fragment.atoms.iter().enumerate().filter(|(_, atom)| {
            matches!(atom.test, Test::Less(..)) == by_order
                && atom.test.evaluate(positive_type) != atom.test.evaluate(negative_type)
        });
        let literals: Vec<Literal> = separating
            .map(|(index, atom)| Literal::new(index, atom.test.evaluate(positive_type)))
            .collect();
        if !literals.is_empty() {
            conflicts.push(literals);
        }
    };
    let changed = |columns: std::ops::Range<usize>, change: &dyn Fn(u8) -> u8| {
        let mut other = logical_type.to_vec();
        other[columns].iter_mut().for_each(|byte| *byte = change(*byte));
        other
    };
    for class in &sample.fragment.classes {
        let columns = || class.columns.clone();
        if !matches!(class.kind, Kind::Ordered | Kind::Unordered) {
            for column in columns() {
                let flipped = changed(column..column + 1, &|byte| if byte == 1 { 2 } else { 1 });
                if conflicts_with(&flipped) == Some(true) {
                    explain(&flipped, false);
                }
            }
            continue;
        }
        for low in 1..logical_type[columns()].iter().copied().max().unwrap_or(0) {
            let merged = changed(columns(), &|rank| rank - u8::from(rank > low));
            if conflicts_with(&merged) == Some(true) {
                let swap = |rank| rank + u8::from(rank == low) - u8::from(rank == low + 1);
                // If the swapped type agrees with this one, only equality can be the cause.
                explain(&merged, conflicts_with(&changed(columns(), &swap)) == Some(true));
            }
        }
    }
}

//! Draws how often two literals are kept in one lemma, for the longest run of each track.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::path::Path;

use neural::Examples;

use crate::Observed;

const LITERALS: usize = 30;
const CELL: usize = 7;
const PANEL: usize = LITERALS * CELL + 20;

pub(crate) fn draw(problems: &[Observed], path: &Path) {
    let mut longest: Vec<_> = problems.iter().collect();
    longest.sort_by_key(|observed| observed.run.findings.examples.len());
    let by_track = BTreeMap::from_iter(longest.into_iter().map(|o| (o.problem.track(), o)));
    let (width, height, side) = (by_track.len() * PANEL, PANEL + 50, LITERALS * CELL);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11"><rect width="{width}" height="{height}" fill="white"/>"#
    );
    for (panel, (track, Observed { problem, run })) in by_track.into_iter().enumerate() {
        let counts = co_occurrences(&run.findings.examples);
        let most = counts.values().copied().max().unwrap_or(1);
        let label = |text: &str| text.chars().take(34).collect::<String>().replace(['&', '<'], "_");
        let (left, track, name) = (panel * PANEL + 10, label(track), label(problem.name()));
        _ = write!(
            svg,
            r##"
<g transform="translate({left} 38)" fill="#08306b"><text y="-22" font-weight="bold">{track}</text><text y="-8">{name}</text><text y="{}">darkest: together in {most} lemmas</text><rect width="{side}" height="{side}" fill="none" stroke="#999"/>"##,
            side + 16
        );
        for ((row, column), count) in counts {
            let (x, y, shade) = (column * CELL, row * CELL, (count as f64 / most as f64).sqrt());
            _ = write!(svg, r#"<path d="M{x} {y}h{CELL}v{CELL}H{x}" opacity="{shade:.2}"/>"#);
        }
        svg += "</g>";
    }
    std::fs::write(path, svg + "\n</svg>\n").unwrap();
}

/// By the ranks of two of the literals that are kept most often.
fn co_occurrences(examples: &Examples) -> BTreeMap<(usize, usize), usize> {
    let mut kept: BTreeMap<u64, usize> = BTreeMap::new();
    for outcome in examples.outcomes().flatten().filter(|outcome| outcome.is_kept) {
        *kept.entry(outcome.literal).or_default() += 1;
    }
    let mut literals = Vec::from_iter(kept);
    literals.sort_by_key(|literal| std::cmp::Reverse(literal.1));
    let ranks: HashMap<u64, usize> = literals.iter().map(|l| l.0).zip(0..LITERALS).collect();
    let mut counts = BTreeMap::new();
    for outcomes in examples.outcomes() {
        let lemma = outcomes.iter().filter(|o| o.is_kept).filter_map(|o| ranks.get(&o.literal));
        for &row in lemma.clone() {
            for &column in lemma.clone().filter(|&&column| column != row) {
                *counts.entry((row, column)).or_default() += 1;
            }
        }
    }
    counts
}

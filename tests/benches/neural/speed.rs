//! Speed-ups of XDROP over ITERDROP, each from cold.

use std::collections::BTreeSet;

use crate::run::{Mode, Run};
use crate::{Observed, factor, table};

/// Quicker runs are mostly reading.
const TRIVIAL: f64 = 0.1;
const HARD: f64 = 1.0;

struct Pair<'a> {
    track: &'a str,
    plain: Run,
    guided: Run,
}

type Measure = fn(&Run) -> f64;

const MEASURES: [(&str, Measure); 6] = [
    ("Solving, with the network's time", |run| run.seconds),
    ("Solving, without it", |run| {
        run.seconds - run.generalization.total + run.generalization.checking
    }),
    ("Generalization, with the network's time", |run| run.generalization.total + 1e-4),
    ("Generalization, without it", |run| run.generalization.checking + 1e-4),
    ("Fewer generalization checks", |run| run.stats.generalization_checks as f64 + 1.0),
    ("Fewer ticks in all", |run| run.stats.tick_count as f64),
];

pub(crate) fn report(problems: &[Observed], limit: u64) {
    let mut pairs = Vec::new();
    let mut solved = [0, 0];
    for Observed { problem, run } in problems {
        let guided = problem.solve(Mode::Guided, limit);
        solved =
            [solved[0] + usize::from(guided.is_solved), solved[1] + usize::from(run.is_solved)];
        if (guided.is_solved || run.is_solved) && guided.seconds.max(run.seconds) >= TRIVIAL {
            let plain = problem.solve(Mode::Plain, limit);
            let [before, after] =
                [&plain, &guided].map(|run| (run.seconds, run.stats.generalization_checks));
            eprintln!(
                "{}: {before:.2?} to {after:.2?}, {:?}",
                problem.name(),
                guided.findings.tally
            );
            pairs.push(Pair { track: problem.track(), plain, guided });
        }
    }
    let is_hard = |pair: &&Pair| pair.plain.seconds.max(pair.guided.seconds) >= HARD;
    let mut groups: Vec<(String, Vec<&Pair>)> = vec![
        (format!("over {TRIVIAL} s"), pairs.iter().collect()),
        (format!("over {HARD} s"), pairs.iter().filter(is_hard).collect()),
    ];
    for track in BTreeSet::from_iter(pairs.iter().map(|pair| pair.track)) {
        groups.push((track.into(), pairs.iter().filter(|pair| pair.track == track).collect()));
    }
    let headings = groups.iter().map(|(name, pairs)| format!("{name} ({})", pairs.len()));
    let headings = Vec::from_iter([String::new()].into_iter().chain(headings));
    let rows = MEASURES.map(|(name, measure)| {
        let ratio = |pair: &&Pair| measure(&pair.plain) / measure(&pair.guided);
        let cells = groups.iter().map(|(_, pairs)| factor(pairs.iter().map(ratio)));
        [name.into()].into_iter().chain(cells).collect()
    });
    table("Speed-up over ITERDROP", &Vec::from_iter(headings.iter().map(String::as_str)), rows);
    println!(
        "\nSolved, of {}: {} with the network, {} without.",
        problems.len(),
        solved[0],
        solved[1]
    );
}

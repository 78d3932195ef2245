//! The experiments of docs/neural.md, printed as Markdown.
//!
//! `cargo bench --bench neural -- PROBLEMS FAMILIES`

mod clock;
mod plot;
mod prediction;
mod recheck;
mod run;
mod speed;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum};

use run::{Mode, Problem, Run};

#[derive(Parser)]
struct Arguments {
    /// A directory of problems that the shipped model was not trained on, with a directory per track
    problems: PathBuf,
    /// A directory of problems named like Kind2's: `NAME`, and its variants `NAME_e1_42`
    families: PathBuf,
    /// Where to draw the literals that are kept together
    #[arg(long, default_value = "docs/co-occurrence.svg")]
    plot: PathBuf,
    /// The limit for each run, in seconds of the solver's effort
    #[arg(long, default_value_t = 20)]
    limit: u64,
    /// Leave out these experiments
    #[arg(long, value_delimiter = ',')]
    skip: Vec<Experiment>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Experiment {
    Prediction,
    Speed,
    Recheck,
}

/// A problem, and how it went with ITERDROP.
struct Observed {
    problem: Problem,
    run: Run,
}

fn main() {
    let Arguments { problems, families, plot, limit, skip, .. } = Arguments::parse();
    let (problems, families) = (observe(&problems, limit), observe(&families, limit));
    let mut by_name: BTreeMap<&str, Vec<&Observed>> = BTreeMap::new();
    for member in &families {
        by_name.entry(member.problem.family()).or_default().push(member);
    }
    // The original, or what comes closest, has the shortest name.
    let mut families = Vec::from_iter(by_name.into_values());
    families.iter_mut().for_each(|family| family.sort_by_key(|member| member.problem.name().len()));

    if !skip.contains(&Experiment::Prediction) {
        prediction::report(&problems, &families);
        plot::draw(&problems, &plot);
    }
    if !skip.contains(&Experiment::Speed) {
        speed::report(&problems, limit);
    }
    if !skip.contains(&Experiment::Recheck) {
        recheck::report(&problems, &families, limit);
    }
}

fn observe(directory: &Path, limit: u64) -> Vec<Observed> {
    let entries =
        directory.read_dir().unwrap_or_else(|error| panic!("{}: {error}", directory.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut observed = Vec::new();
    for path in paths {
        if path.is_dir() {
            observed.extend(observe(&path, limit));
        } else if let Some(problem) = Problem::read(path) {
            observed.push(Observed { run: problem.solve(Mode::Observed, limit), problem });
        }
    }
    observed
}

fn table(title: &str, columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    println!(
        "\n### {title}\n\n| {} |\n|---|{}",
        columns.join(" | "),
        "--:|".repeat(columns.len() - 1)
    );
    rows.into_iter().for_each(|row| println!("| {} |", row.join(" | ")));
}

fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values = Vec::from_iter(values);
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// The geometric mean of ratios.
fn factor(ratios: impl IntoIterator<Item = f64>) -> String {
    mean(ratios.into_iter().map(f64::ln)).map_or("–".into(), |log| format!("{:.2}x", log.exp()))
}

//! `speclens train`: watches the solver at work on some files, and fits a model to what it did.

use std::convert::Infallible;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use horn::Options;
use neural::{Examples, Guide, Model, Score, Training};
use smtlib::read::Script;

use crate::cli::{Status, seconds};

/// No file gives more queries than this, or the hardest would drown out the rest.
const MAX_EXAMPLES_PER_FILE: usize = 1000;
/// About one query in this many is held out.
const HELD_OUT: usize = 5;

#[derive(Args)]
pub(crate) struct TrainArgs {
    /// SMT-LIB scripts with Horn clauses over linear arithmetic
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where to write the model
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// How long to watch the solver on each file
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "5")]
    timeout: Duration,
    /// How many batches to train on
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    /// Seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub(crate) fn command(args: TrainArgs) -> Status {
    let report = train(&args);
    show_progress("");
    match report {
        Ok(report) => {
            _ = io::stdout().write_all(report.as_bytes());
            Status::Done
        }
        Err(message) => {
            eprintln!("{message}");
            Status::BadInput
        }
    }
}

fn train(args: &TrainArgs) -> Result<String, Box<dyn std::error::Error>> {
    let TrainArgs { files, out, timeout, steps, seed } = args;
    let failed = |error: io::Error| files::Error::new(out, error);
    // Whatever can go wrong does so before the long part.
    replacement(out).map_err(failed)?;
    files.iter().try_for_each(|path| read(path).map(drop))?;

    let mut by_file = Vec::new();
    for (done, path) in files.iter().enumerate() {
        show_progress(&format!("solving {} of {}", done + 1, files.len()));
        by_file.push(watch(path, *timeout)?);
    }
    by_file.retain(|examples| !examples.is_empty());
    let useful = by_file.len();
    let (seen, unseen) = split(by_file, *seed);
    if seen.is_empty() {
        return Err(
            "error: nothing to train on: no lemma of these files had a literal to drop".into()
        );
    }

    let (mut step, mut mean_loss) = (0, 0.0);
    let training = Training::from_scratch(*steps as usize, *seed);
    let Ok(model) = Model::untrained(*seed).trained(&seen, training, |loss| {
        step += 1;
        mean_loss += (loss - mean_loss) / step.min(100) as f32;
        if step % 20 == 0 {
            show_progress(&format!("training step {step} of {steps}, loss {mean_loss:.3}"));
        }
        Ok::<_, Infallible>(())
    });
    let mut file = replacement(out).map_err(failed)?;
    file.write_all(model.as_bytes()).map_err(failed)?;
    file.persist(out).map_err(|error| failed(error.error))?;

    let mut report = format!(
        "{} queries from {useful} of {} files: trained on {}, held out {}\n",
        seen.len() + unseen.len(),
        files.len(),
        seen.len(),
        unseen.len(),
    );
    if !unseen.is_empty() {
        report += &row("held-out accuracy", model.score(&unseen));
        report += &row("by keeping everything", Score::from_keeping_everything(&unseen));
    }
    Ok(report + &format!("wrote {}\n", out.display()))
}

/// A file that can take the place of `out` in one step. Only a model is ever replaced, since
/// `--out *.smt2` is an easy slip.
fn replacement(out: &Path) -> io::Result<tempfile::NamedTempFile> {
    match std::fs::read(out) {
        Ok(old) if !old.is_empty() && !Model::is_meant(&old) => {
            return Err(io::Error::other(
                "this file exists and is not a model, so it is left alone",
            ));
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let directory = std::path::absolute(out)?.with_file_name("");
    let create = |path: &Path| std::fs::File::create_new(path);
    tempfile::Builder::new().make_in(directory, create)
}

fn read(path: &Path) -> Result<String, files::Error> {
    let text = files::read(path, analysis::check::SIZE_LIMIT)?;
    match Script::read(&text).errors.first() {
        Some(error) => {
            Err(files::Error::from_offset(path, &text, error.range.start, &error.message))
        }
        None => Ok(text),
    }
}

/// The queries of the file's checks. Those that the built-in engine cannot take have none.
fn watch(path: &Path, timeout: Duration) -> Result<Examples, files::Error> {
    let (text, deadline) = (read(path)?, Some(Instant::now() + timeout));
    let (mut script, mut examples) = (Script::read(&text), Examples::default());
    for check in 0..script.checks.len() {
        if script.checks[check].not_horn.is_some() {
            continue;
        }
        let system = script.problem(check).system;
        if system.outside_linear_arithmetic(&script.terms).is_none() {
            let guide = Guide::observer();
            let generalizer = || guide.generalizer();
            let options =
                Options { deadline, generalizer: Some(&generalizer), ..Options::default() };
            horn::solve(&mut script.terms, &system, &options);
            examples.append(&guide.findings().examples);
        }
    }
    examples.thin(MAX_EXAMPLES_PER_FILE);
    Ok(examples)
}

/// Holds out whole files if there are enough of them, and otherwise the end of each run.
fn split(mut by_file: Vec<Examples>, seed: u64) -> (Examples, Examples) {
    let (mut seen, mut unseen) = (Examples::default(), Examples::default());
    let share = by_file.iter().map(Examples::len).sum::<usize>() / HELD_OUT;
    let are_many = by_file.iter().all(|examples| examples.len() <= share);
    fastrand::Rng::with_seed(seed).shuffle(&mut by_file);
    for mut examples in by_file {
        let length = examples.len();
        let first_unseen = match are_many {
            true if unseen.len() + length <= share => 0,
            true => length,
            false => length - length / HELD_OUT,
        };
        unseen.append(&examples.split_off(first_unseen));
        seen.append(&examples);
    }
    (seen, unseen)
}

fn row(label: &str, score: Score) -> String {
    let (literals, queries) = (100.0 * score.accuracy(), 100.0 * score.perfect_ratio());
    format!("{label}: {literals:.1}% of literals, {queries:.1}% of whole queries\n")
}

fn show_progress(line: &str) {
    if io::stderr().is_terminal() {
        eprint!("\r\x1b[K{line}");
    }
}

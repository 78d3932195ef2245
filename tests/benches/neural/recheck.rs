//! Checks an edited file with the real program, from cold and after its original.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use smtlib::syntax::{Token, Tokens};

use crate::{Observed, clock, factor, table};

const THRESHOLDS: [f64; 2] = [0.5, 0.05];

type Edit = fn(&str) -> Option<String>;

const EDITS: [(&str, Edit); 3] = [
    ("Renamed variable", rename_variable),
    ("Changed constant", change_constant),
    ("Added clause", add_clause),
];

struct Timing {
    edit: &'static str,
    cold: f64,
    warm: f64,
}

pub(crate) fn report(problems: &[Observed], families: &[Vec<&Observed>], limit: u64) {
    let mut timings = Vec::new();
    let slow = problems.iter().filter(|o| o.run.is_solved && o.run.seconds >= THRESHOLDS[0] / 2.0);
    for Observed { problem, .. } in slow {
        let versions = EDITS.iter().filter_map(|(name, edit)| Some((*name, edit(&problem.text)?)));
        eprintln!("{}", problem.name());
        timings.extend(compare(&problem.text, versions, limit));
    }
    for family in families {
        let slow = family[1..].iter().filter(|o| o.run.seconds >= THRESHOLDS[1] / 2.0);
        let versions = slow.map(|variant| ("Kind2 variant", variant.problem.text.clone()));
        timings.extend(compare(&family[0].problem.text, versions, limit));
    }
    let kinds = EDITS.iter().map(|edit| edit.0).chain(["Kind2 variant", "All"]);
    let rows = kinds.map(|kind| {
        let cell = |least: f64| {
            let fits = |t: &&Timing| t.cold >= least && (kind == "All" || kind == t.edit);
            let ratios = timings.iter().filter(fits).map(|timing| timing.cold / timing.warm);
            format!("{} ({})", factor(ratios.clone()), ratios.count())
        };
        [kind.into()].into_iter().chain(THRESHOLDS.map(cell)).collect()
    });
    table("Re-checking", &["Edit", "over 0.5 s from cold", "over 0.05 s"], rows);
}

/// Each version is checked right after the original, never after another version.
fn compare(
    original: &str,
    versions: impl Iterator<Item = (&'static str, String)>,
    limit: u64,
) -> Vec<Timing> {
    let directory = tempfile::tempdir().unwrap();
    let [file, first, cache] =
        ["problem.smt2", "first", "cache"].map(|name| directory.path().join(name));
    check(&file, original, &first, limit);
    let mut timings = Vec::new();
    for (edit, text) in versions {
        _ = fs::remove_dir_all(&cache);
        let (cold_verdict, cold) = check(&file, &text, &cache, limit);
        fs::remove_dir_all(&cache).unwrap();
        fs::create_dir_all(cache.join("results")).unwrap();
        for entry in first.join("results").read_dir().unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), cache.join("results").join(entry.file_name())).unwrap();
        }
        let (verdict, warm) = check(&file, &text, &cache, limit);
        eprintln!("  {edit}: {cold_verdict} in {cold:.3} s, {verdict} in {warm:.3} s");
        let decided = [&cold_verdict, &verdict].map(|verdict| verdict != "unknown");
        assert!(decided != [true; 2] || verdict == cold_verdict, "the verdicts differ");
        if decided != [false; 2] {
            timings.push(Timing { edit, cold, warm });
        }
    }
    timings
}

/// The verdict and the processor time.
fn check(file: &Path, text: &str, cache: &Path, limit: u64) -> (Value, f64) {
    fs::write(file, text).unwrap();
    let (before, mut speclens) = (clock::children(), Command::new(env!("CARGO_BIN_EXE_speclens")));
    speclens.args(["check", "--json", "--jobs=1", &format!("--timeout={}", 2 * limit)]).arg(file);
    let output = speclens.env("SPECLENS_CACHE", cache).output().unwrap();
    let seconds = clock::children() - before;
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    (report["results"][0]["verdict"].clone(), seconds)
}

fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    Tokens::new(text).filter(|token| token.0 == Token::Word).map(|token| token.1)
}

fn rename_variable(text: &str) -> Option<String> {
    let mut all = words(text).map(|range| &text[range]);
    all.find(|word| ["declare-var", "forall"].contains(word))?;
    let (name, mut edited) = (all.next()?, text.to_owned());
    let uses = Vec::from_iter(words(text).filter(|range| &text[range.clone()] == name));
    uses.into_iter().rev().for_each(|range| edited.insert_str(range.end, "_renamed"));
    Some(edited)
}

/// The numeral this far through the text's numerals, and that numeral plus one.
fn increment(text: &str, percent: usize) -> Option<(Range<usize>, String)> {
    let whole_part = |range: Range<usize>| {
        let digits = text[range.clone()].split('.').next()?;
        let value: u64 = digits.parse().ok()?;
        Some((range.start..range.start + digits.len(), value.checked_add(1)?.to_string()))
    };
    let numerals = Vec::from_iter(words(text).filter_map(whole_part));
    numerals.get(numerals.len() * percent / 100).cloned()
}

fn change_constant(text: &str) -> Option<String> {
    let (range, numeral) = increment(text, 50)?;
    Some([&text[..range.start], &numeral, &text[range.end..]].concat())
}

/// Adds a copy of a clause with one constant changed.
fn add_clause(text: &str) -> Option<String> {
    let (range, numeral) = increment(text, 70)?;
    let (mut depth, mut start) = (0, 0);
    for (token, place) in Tokens::new(text) {
        start = if depth == 0 { place.start } else { start };
        depth += i32::from(token == Token::Open) - i32::from(token == Token::Close);
        if depth == 0 && place.end > range.start {
            let copy = [&text[start..range.start], &numeral, &text[range.end..place.end]].concat();
            return Some([&text[..place.end], &copy, &text[place.end..]].concat());
        }
    }
    None
}

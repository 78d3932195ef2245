//! Seeded random problems, solved by us and by the z3 that `SPECLENS_Z3` names.
//!
//! `SPECLENS_CASES=100000` sets the number of cases and `SPECLENS_FIRST_CASE` the first seed. Each
//! disagreement is saved as a script in the temporary directory. With `SPECLENS_STRICT`, a case that
//! only z3 decides counts as one. Without `SPECLENS_Z3` the tests are skipped, or fail if `CI=true`.

mod engine;
mod generate;
mod kernel;
mod theories;
mod theory_terms;

use std::collections::BTreeMap;

use fastrand::Rng;
use horn::z3::{Limits, Process};

/// What went wrong, and a script that shows it.
type Disagreement = (String, String);

/// Runs `case` on each seed, and counts the outcomes that it names.
fn run(
    name: &str,
    default_cases: u64,
    mut case: impl FnMut(Rng, &mut Process) -> Result<&'static str, Disagreement>,
) {
    if std::env::var_os("SPECLENS_Z3").is_none() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "SPECLENS_Z3 must be set if CI=true");
        return eprintln!("skipped: SPECLENS_Z3 is not set");
    }
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let (first, cases) = (
        setting("SPECLENS_FIRST_CASE").unwrap_or(0),
        setting("SPECLENS_CASES").unwrap_or(default_cases),
    );
    let start = || {
        let mut z3 = Process::start(Limits::default()).unwrap();
        z3.ask("(set-option :rlimit 3000000)(set-option :timeout 5000)").unwrap();
        z3
    };
    let mut z3 = start();
    let (mut outcomes, mut failures) = (BTreeMap::new(), Vec::new());
    for seed in first..first + cases {
        match case(Rng::with_seed(seed), &mut z3) {
            Ok(outcome) => *outcomes.entry(outcome).or_insert(0) += 1,
            Err((what, script)) => {
                let path = std::env::temp_dir().join(format!("speclens-{name}-{seed}.smt2"));
                std::fs::write(&path, script).unwrap();
                failures.push(format!("{}: {what}", path.display()));
                z3 = start();
            }
        }
        if failures.len() >= 10 {
            break;
        }
    }
    eprintln!("{name}: {outcomes:?}");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    let agreed: u64 = outcomes
        .iter()
        .filter(|(outcome, _)| outcome.starts_with("both"))
        .map(|(_, count)| count)
        .sum();
    assert!(agreed * 10 >= cases * 8, "too few cases were decided");
}

/// `Some(sat)`, or `None` if z3 gives up.
fn ask_z3(z3: &mut Process, script: &str) -> Option<bool> {
    match z3.send(script).ok()?.trim() {
        "sat" => Some(true),
        "unsat" => Some(false),
        reply => {
            assert!(
                reply.contains("unknown") || reply.contains("canceled") || reply.contains("limit"),
                "{reply}\n{script}"
            );
            None
        }
    }
}

/// Converts a panic into a disagreement, so that its input is saved.
fn guarded<T>(script: &str, work: impl FnOnce() -> T) -> Result<T, Disagreement> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .map_err(|_| ("panic".into(), script.into()))
}

fn is_strict() -> bool {
    std::env::var_os("SPECLENS_STRICT").is_some()
}

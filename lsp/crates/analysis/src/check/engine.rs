//! Runs the built-in engine, warm-started from the snapshot of an earlier version of the file.

use horn::reuse::{SolverSnapshot, WarmStart};
use horn::z3::{Certified, Z3};
use horn::{Answer, Options, certify};
use logic::{System, Terms};

use super::Request;
use super::report::Stats;
use super::warm_start_cache::WarmStartCache;
use crate::cache::{CacheUse, Key};

/// Returns a certified answer or the reason for an unknown result, with the solver statistics.
pub(super) fn solve(
    terms: &mut Terms,
    system: &System,
    check: usize,
    request: &Request,
    z3: &mut Z3,
) -> (Result<Certified, String>, Stats) {
    let warm_start_cache = WarmStartCache::new(request, check, system);
    // Unreferenced terms affect the search order, so a cold start must not see the restored terms.
    let restored = warm_start_cache.get(get_snapshot_key()).find_map(|snapshot: SolverSnapshot| {
        let mut terms = terms.clone();
        let warm_start = snapshot.recall(&mut terms, system);
        (!warm_start.is_empty()).then_some((warm_start, terms))
    });
    if let Some((warm_start, mut restored_terms)) = restored
        && let Some(result) = solve_with_warm_start(
            warm_start,
            &mut restored_terms,
            system,
            request,
            &warm_start_cache,
            z3,
        )
    {
        *terms = restored_terms;
        return result;
    }
    solve_with_warm_start(WarmStart::default(), terms, system, request, &warm_start_cache, z3)
        .expect("only a warm start can be abandoned")
}

fn get_snapshot_key() -> Key {
    Key::new("snapshot", &())
}

/// Returns `None` if the restored lemmas led to a model that is too expensive to certify.
fn solve_with_warm_start(
    warm_start: WarmStart,
    terms: &mut Terms,
    system: &System,
    request: &Request,
    warm_start_cache: &WarmStartCache,
    z3: &mut Z3,
) -> Option<(Result<Certified, String>, Stats)> {
    let WarmStart { hints, trace, .. } = &warm_start;
    let stats =
        Stats { recalled_lemmas: hints.len(), recalled_steps: trace.len(), ..Stats::default() };
    if let Some(model) = warm_start.certified_model(terms, system, z3) {
        warm_start_cache.put(get_snapshot_key(), &SolverSnapshot::new(terms, system, &warm_start));
        return Some((Ok(Certified::Safe(model)), stats));
    }

    let (deadline, jobs) = (z3.deadline(), request.jobs);
    let interrupt = z3.interrupt().cloned();
    let options = Options {
        interrupt: interrupt.as_ref(),
        deadline,
        jobs,
        hints,
        trace,
        ..Options::default()
    };
    let (outcome, stats) = match request.neural {
        #[cfg(feature = "neural")]
        true => super::network::solve(terms, system, options, request, warm_start_cache, stats),
        _ => (horn::solve(terms, system, &options), stats),
    };
    let mut certified = None;
    if !hints.is_empty() && matches!(outcome.answer, Answer::Safe(_)) {
        certified = Some(warm_start.certify(terms, system, &outcome, z3)?);
    }
    if request.cache != CacheUse::Off {
        let next_warm_start = warm_start.after(terms, &outcome);
        warm_start_cache
            .put(get_snapshot_key(), &SolverSnapshot::new(terms, system, &next_warm_start));
    }
    let horn::Stats { checks, generalization_checks, lemmas, depth, .. } = outcome.stats;
    let stats = Stats { checks, generalization_checks, lemmas, depth, ..stats };
    let certified = match outcome.answer {
        _ if let Some(model) = certified => Ok(Certified::Safe(model)),
        Answer::Safe(model) => {
            certify::model(terms, system, &model, z3).map(|()| Certified::Safe(model))
        }
        Answer::Unsafe(steps) => {
            certify::derivation(terms, system, &steps, z3).map(|()| Certified::Unsafe(steps))
        }
        Answer::Unknown => {
            let reason =
                format!("the time limit was reached, at depth {depth} with {lemmas} lemmas");
            return Some((Err(reason), stats));
        }
    };
    Some((certified.map_err(|rejection| rejection.to_string()), stats))
}

//! The way from a system to an answer: preprocess, run the portfolio, translate back.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use logic::{Derivation, Model, System, Term, TermMap, Terms};
use rustc_hash::FxHashMap;
use smt::Budget;

use crate::cells::CellAbstraction;
use crate::lowering::{LoweredSystem, guard_selectors};
use crate::portfolio::{PortfolioScheduler, StrategyHandle};
use crate::preprocess::{Joins, Reduced, simplify_rules};
use crate::program::{Program, Verdict};
use crate::reuse::{self, State};
use crate::strategy::{Attempt, Strategy};
use crate::{Generalizer, back_translation};

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub deadline: Option<Instant>,
    /// Another thread may set it to stop the search.
    pub interrupt: Option<&'a Arc<AtomicBool>>,
    /// A limit that does not depend on the machine or its load, in [`Budget`]'s units.
    pub tick_limit: Option<u64>,
    /// How many strategies may run at once. With one, or none, every run gives the same answer.
    pub jobs: usize,
    /// Tried first. A wrong one costs a little time, and nothing else.
    pub hints: &'a [Hint],
    /// An earlier counterexample, which is tried first too.
    pub trace: &'a [State],
    /// Makes the generalizer for each run of IC3; the default is [`crate::IterDrop`].
    pub generalizer: Option<&'a (dyn Fn() -> Box<dyn Generalizer> + Sync)>,
}

impl Options<'_> {
    pub(crate) fn create_budget(&self) -> Budget {
        let has_time = self.create_time_check();
        Budget::new(move |_| has_time())
    }

    /// A test for whether the deadline and the interrupt still allow work.
    pub(crate) fn create_time_check(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let (deadline, interrupt) = (self.deadline, self.interrupt.cloned());
        move || {
            deadline.is_none_or(|deadline| Instant::now() < deadline)
                && interrupt.as_ref().is_none_or(|flag| !flag.load(Ordering::Relaxed))
        }
    }
}

/// A formula over a predicate's parameters that may be part of its invariant.
#[derive(Clone, Copy, Debug)]
pub struct Hint {
    pub predicate: usize,
    pub formula: Term,
}

/// What the engine claims. It counts only once its certificate has been checked.
#[derive(Clone, Debug)]
pub enum Answer {
    Safe(Model),
    Unsafe(Derivation),
    /// The time or the ticks ran out.
    Unknown,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Stats {
    /// Satisfiability checks, by all strategies.
    pub checks: u64,
    /// Those of them spent on dropping literals from lemmas.
    pub generalization_checks: u64,
    pub lemmas: u64,
    /// In [`Budget`]'s units.
    pub tick_count: u64,
    /// IC3's frontier: no derivation of the goal is shallower, even with inlined steps as one.
    pub depth: usize,
}

impl Stats {
    fn absorb(&mut self, other: Stats) {
        self.checks += other.checks;
        self.generalization_checks += other.generalization_checks;
        self.lemmas += other.lemmas;
        self.tick_count += other.tick_count;
        self.depth = self.depth.max(other.depth);
    }
}

pub struct Outcome {
    pub answer: Answer,
    pub stats: Stats,
    /// What IC3 learned, whether or not it holds at every depth: [`Options::hints`] for next time.
    pub lemmas: Vec<Hint>,
    /// The counterexample, if there is one: [`Options::trace`] for next time.
    pub trace: Vec<State>,
}

/// What all strategies start from.
struct Problem<'a> {
    system: &'a System,
    /// See [`LoweredSystem::ranges`].
    ranges: &'a TermMap<[Term; 2]>,
    original: Program,
    reduced: Reduced,
    terms: &'a Terms,
    options: &'a Options<'a>,
}

/// How one strategy ended, and the terms that its outcome is made of.
type Finish = (Outcome, Terms);

/// Solves a system that has no [unsupported term](crate::find_unsupported_term).
pub fn solve(terms: &mut Terms, system: &System, options: &Options) -> Outcome {
    match LoweredSystem::new(terms, system) {
        Some(lowered) => {
            let outcome = solve_lowered(terms, &lowered.system, &lowered.ranges, options);
            lowered.translate_back(terms, outcome)
        }
        None => solve_lowered(terms, system, &TermMap::default(), options),
    }
}

fn solve_lowered(
    terms: &mut Terms,
    system: &System,
    ranges: &TermMap<[Term; 2]>,
    options: &Options,
) -> Outcome {
    let unknown = Outcome {
        answer: Answer::Unknown,
        stats: Stats::default(),
        lemmas: Vec::new(),
        trace: Vec::new(),
    };
    let budget = options.create_budget();
    let original = Program::new(terms, system);
    let Ok(reduced) = Reduced::new(terms, original.clone(), Joins::Inline, &budget) else {
        return unknown;
    };

    let mut finishes =
        Problem { system, ranges, original, reduced, terms, options }.run_portfolio();
    let mut stats = Stats::default();
    finishes.iter().for_each(|finish| stats.absorb(finish.0.stats));
    // Without an answer, the first strategy with any lemmas has the most useful ones.
    finishes.sort_by_key(|(own, _)| (matches!(own.answer, Answer::Unknown), own.lemmas.is_empty()));
    let Some((outcome, own_terms)) = finishes.into_iter().next() else { return unknown };
    *terms = own_terms;
    Outcome { stats, ..outcome }
}

impl Problem<'_> {
    fn run_portfolio(&self) -> Vec<Finish> {
        let (strategies, weights): (Vec<_>, Vec<_>) =
            Strategy::portfolio(self.terms, &self.reduced, self.options).into_iter().unzip();
        let handles = PortfolioScheduler::create_handles(&weights, self.options);
        let mut participants = strategies.into_iter().zip(handles);
        let (first, first_handle) = participants.next().expect("a strategy");
        let results: Vec<_> = std::thread::scope(|scope| {
            let others: Vec<_> =
                participants.map(|(s, handle)| scope.spawn(move || self.run(s, handle))).collect();
            let own = catch_unwind(AssertUnwindSafe(|| self.run(first, first_handle)));
            [own].into_iter().chain(others.into_iter().map(|other| other.join())).collect()
        });
        // A panic in one strategy does not discard another's answer.
        let is_answered = results
            .iter()
            .flatten()
            .flatten()
            .any(|finish| !matches!(finish.0.answer, Answer::Unknown));
        let finish = |result: std::thread::Result<_>| {
            result.unwrap_or_else(|panic| if is_answered { None } else { resume_unwind(panic) })
        };
        results.into_iter().filter_map(finish).collect()
    }

    /// `None` if the portfolio ended before this strategy had a time slice.
    fn run(&self, strategy: Strategy, handle: StrategyHandle) -> Option<Finish> {
        let budget = &handle.budget();
        budget.poll().ok()?;
        let (mut terms, options) = (self.terms.clone(), self.options);
        if matches!(strategy, Strategy::Replay) {
            handle.boost_priority();
        }
        let mut abstraction = None;
        if matches!(strategy, Strategy::Cells(_)) {
            let simplified = simplify_rules(&mut terms, self.original.clone(), budget).ok()?;
            let cells = CellAbstraction::new(&mut terms, self.system, &simplified);
            let program = Program::new(&mut terms, &cells.system);
            abstraction = Some((cells, program));
        }
        let original = abstraction.as_ref().map_or(&self.original, |(_, program)| program);
        let reduced = match strategy {
            Strategy::SmallSteps => {
                &Reduced::new(&mut terms, original.clone(), Joins::Keep, budget).ok()?
            }
            Strategy::Cells(_) => {
                &Reduced::new(&mut terms, original.clone(), Joins::Inline, budget).ok()?
            }
            _ => &self.reduced,
        };

        let cell_indices =
            abstraction.iter().flat_map(|(cells, _)| cells.list_indices(&terms)).collect();
        let mut attempt = Attempt {
            reduced,
            ranges: self.ranges,
            cell_indices,
            options,
            budget,
            stats: Stats::default(),
            lemmas: Vec::new(),
        };
        let verdict =
            attempt.run(strategy, &mut terms).unwrap_or(None).inspect(|_| handle.boost_priority());
        let trace = match &verdict {
            Some(Verdict::Unsafe(facts)) => reuse::states(reduced, facts),
            _ => Vec::new(),
        };
        let translate_back = |verdict| match verdict {
            Verdict::Safe(conjuncts) => {
                let mut model =
                    back_translation::model(&mut terms, original, reduced, conjuncts, budget)
                        .ok()?;
                for invariant in &mut model.invariants {
                    *invariant = guard_selectors(&mut terms, *invariant);
                }
                Some(Answer::Safe(match &abstraction {
                    Some((abstraction, _)) => abstraction.translate_back(&mut terms, model),
                    None => model,
                }))
            }
            Verdict::Unsafe(facts) => back_translation::derivation(
                &mut terms,
                self.system,
                &reduced.program,
                &facts,
                budget,
            )
            .ok()
            .map(Answer::Unsafe),
        };
        let answer = verdict.and_then(translate_back).filter(|_| handle.try_claim_result());

        let users: FxHashMap<usize, usize> = reduced.survivors().collect();
        let hint = |(own, formula)| Some(Hint { predicate: *users.get(&own)?, formula });
        let outcome = Outcome {
            answer: answer.unwrap_or(Answer::Unknown),
            stats: Stats {
                checks: budget.checks(),
                tick_count: budget.tick_count(),
                ..attempt.stats
            },
            lemmas: attempt.lemmas.into_iter().filter_map(hint).collect(),
            trace,
        };
        Some((outcome, terms))
    }
}

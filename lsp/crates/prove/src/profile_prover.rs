//! Decides goals in one profile. The cheapest attempts come first, and every proof passes the
//! independent check of `horn::certify`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::{Duration, Instant};

use commute::Case;
use horn::z3::{Limits, Z3};
use horn::{Answer, Hint, certify};
use logic::{Model, System, Term};
use smt::{Budget, Solver};

use crate::bmc::{Depth, Findings, Replay, extract_case};
use crate::executor::{SymbolicExecutor, Variables};
use crate::goal::{Commutation, Goal};
use crate::invariants::Candidate;
use crate::layout::TableLayout;
use crate::reachability::{REACHABLE, Reachability, Rule, View};
use crate::translation::TypeTranslation;
use crate::{Result, TranslationError, Verdict, induction, smtlib};

/// Budgets count the solver's ticks, of about 20 ns each, so a verdict does not depend on the load.
const CHECK_TICK_LIMIT: u64 = 10_000_000;
const ENGINE_TICK_LIMIT: u64 = 6_000_000;
const SEARCH_TICK_LIMIT: u64 = 4_000_000;
/// Far beyond any tick limit. It applies where large numbers make each tick slow.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);
/// The searches for a counterexample before the engine runs and after it. Each list has a budget.
const SHALLOW_DEPTHS: [Depth; 3] = [Depth::Calls(0), Depth::Calls(1), Depth::Calls(2)];
const DEEP_DEPTHS: [&[Depth]; 2] =
    [&[Depth::Repeats(0), Depth::Repeats(1)], &[Depth::Calls(4), Depth::Calls(7)]];

pub(crate) struct ProfileProver<'a> {
    pub reachability: Reachability<'a>,
    /// Inductive together, and certified.
    invariants: Vec<Hint>,
    /// Those of them that are over the fields.
    pub field_invariants: Vec<Candidate>,
    deadline: Option<Instant>,
}

/// A query, with the executor that has its terms.
struct Query<'a> {
    executor: SymbolicExecutor<'a>,
    rule: Rule,
}

impl<'a> ProfileProver<'a> {
    /// `likely_invariants` are Rust over the observers. They need not be true.
    pub(crate) fn new(
        translation: &'a TypeTranslation<'a>,
        likely_invariants: &[String],
        deadline: Option<Instant>,
    ) -> Result<ProfileProver<'a>> {
        // Invariants must not be proved with a translation that is known to be wrong.
        let mut errors = translation.entries.iter().filter_map(|entry| entry.as_ref().err());
        if let Some(error) =
            errors.find(|error| matches!(error, TranslationError::Disagreement { .. }))
        {
            return Err(error.clone());
        }
        let mut reachability = Reachability::new(translation)?;
        let candidates = reachability.list_candidates(likely_invariants);
        Ok(ProfileProver::from_candidates(reachability, candidates, deadline))
    }

    /// Returns the tracked sums that always equal a field, each as a map's layout and a field index.
    pub(crate) fn find_sums_equal_to_fields(
        translation: &'a TypeTranslation<'a>,
    ) -> Result<Vec<(Rc<TableLayout>, usize)>> {
        let mut reachability = Reachability::new(translation)?;
        let mut candidates = reachability.list_candidates(&[]);
        candidates.retain(|candidate| candidate.sum.is_some());
        let prover = ProfileProver::from_candidates(reachability, candidates, None);
        Ok(prover.field_invariants.into_iter().filter_map(|invariant| invariant.sum).collect())
    }

    fn from_candidates(
        mut reachability: Reachability<'a>,
        candidates: Vec<Candidate>,
        deadline: Option<Instant>,
    ) -> ProfileProver<'a> {
        let hints = candidates
            .iter()
            .map(|candidate| Hint { predicate: REACHABLE, formula: candidate.formula });
        let mut hints =
            Vec::from_iter(hints.chain(std::mem::take(&mut reachability.executor.hints)));
        let mut prover = ProfileProver {
            reachability,
            invariants: Vec::new(),
            field_invariants: candidates,
            deadline,
        };
        let (mut executor, budget) =
            (prover.reachability.executor.clone(), prover.create_budget(CHECK_TICK_LIMIT));
        let system = prover.reachability.build_system(&executor, None, View::Sizes);
        if induction::retain_inductive(
            &mut executor.terms,
            &system,
            &system.clauses,
            &mut hints,
            &budget,
        )
        .is_ok()
        {
            let model = induction::build_model(&mut executor.terms, &system, &hints);
            if prover.certify_model(&mut executor, &system, &model) {
                prover.invariants = hints;
            }
        }
        prover.field_invariants.retain(|candidate| {
            !candidate.is_over_observers
                && prover.invariants.iter().any(|invariant| invariant.formula == candidate.formula)
        });
        prover
    }

    /// Returns whether `formula`, which is Rust over the observers, is true in every reachable state.
    pub(crate) fn prove_invariant(&self, formula: &str) -> bool {
        let build_query = || -> Result<Query<'a>> {
            let (translation, mut executor) =
                (self.reachability.translation, self.create_executor());
            let object = translation.create_object(&mut executor, "");
            let holds = translation.evaluate_formula(
                &mut executor,
                &Goal::Invariant(formula.into()),
                &object.value,
                Vec::new(),
                Term::TRUE,
            )?;
            let fails = executor.terms.not(holds);
            let clauses = translation.build_clauses(&mut executor, &[object], fails, None)?;
            Ok(Query { executor, rule: Rule { title: formula.into(), clauses, calls: Vec::new() } })
        };
        build_query().is_ok_and(|mut query| {
            self.follows_from_invariants(&mut query) || self.solve(&mut query, true).is_ok()
        })
    }

    pub(crate) fn prove(&self, goal: &Commutation, replay: Replay) -> Verdict {
        let mut query = match self.build_query(goal) {
            Ok(query) => query,
            Err(error) => return Verdict::Unsupported(error),
        };
        if self.follows_from_invariants(&mut query) {
            return Verdict::Proved;
        }
        let (mut findings, has_cells) = (Findings::default(), self.reachability.has_cells());
        self.search(goal, &SHALLOW_DEPTHS, replay, &mut findings);
        if findings.confirmed.is_empty() && !findings.has_hidden_difference {
            // A loop over a list needs facts about all items, which the engine almost never finds.
            let scans_list = has_cells
                && query.executor.system.clauses.len()
                    > self.reachability.executor.system.clauses.len();
            let Err(candidates) = self.solve(&mut query, !scans_list) else {
                return Verdict::Proved;
            };
            for depths in DEEP_DEPTHS.iter().take(if scans_list { 1 } else { 2 }) {
                self.search(goal, depths, replay, &mut findings);
            }
            for candidate in candidates {
                self.search(goal, &[Depth::Along(&candidate.state.calls)], replay, &mut findings);
                // Where cells abstract a collection, the real results may differ from the engine's,
                // and the calls may fail to commute outside the condition.
                if !has_cells && replay(&candidate) {
                    findings.confirmed.push(candidate);
                }
            }
        }
        if !findings.confirmed.is_empty() {
            return Verdict::Refuted(findings.confirmed);
        }
        Verdict::Unproved(match self.reachability.translation.describe_exposure() {
            _ if findings.has_hidden_difference => "the two orders can leave different values in the fields, though no calls were seen to tell them apart".into(),
            Some(exposure) => format!("the proof may need an invariant of the fields, but {exposure}"),
            None => "no proof was found within the budget".into(),
        })
    }

    /// Returns an SMT-LIB script whose clauses are satisfiable only if `goal` holds.
    pub(crate) fn format_obligation(&self, goal: &Commutation) -> Result<String> {
        let mut query = self.build_query(goal)?;
        let is_coarse = !self.reachability.has_cells() || self.follows_from_invariants(&mut query);
        let system = self.reachability.build_system(
            &query.executor,
            Some(&query.rule),
            if is_coarse { View::Sizes } else { View::Cells },
        );
        let titles = Vec::from_iter(
            self.reachability.rules.iter().chain([&query.rule]).map(|rule| &*rule.title),
        );
        Ok(smtlib::format_script(&query.executor.terms, &system, &titles))
    }

    fn create_executor(&self) -> SymbolicExecutor<'a> {
        let mut executor = self.reachability.executor.clone();
        executor.start_clause();
        executor
    }

    fn build_query(&self, goal: &Commutation) -> Result<Query<'a>> {
        let (translation, mut executor) = (self.reachability.translation, self.create_executor());
        let mut objects = vec![translation.create_object(&mut executor, "")];
        let (mut calls, mut call_texts) = (Vec::new(), Vec::new());
        for (number, operation) in (1..).zip(goal.operations) {
            let (entry, (names, _)) = (
                translation.get_entry(operation)?,
                translation.subject.operations[operation].variables(number),
            );
            let arguments = entry.parameters.iter().zip(&names).map(|(parameter, name)| {
                match parameter.is_object {
                    true => parameter.pass_object(
                        objects
                            .push_mut(translation.create_object(&mut executor, name))
                            .value
                            .clone(),
                    ),
                    false => {
                        executor.create_symbolic(&parameter.layout, name, &mut Variables::typed())
                    }
                }
            });
            calls.push((operation, Vec::from_iter(arguments)));
            call_texts.push(format!("`{}({})`", entry.name, names.join(", ")));
        }
        let orders = translation.execute_orders(
            &mut executor,
            goal,
            &objects[0].value,
            [&calls[0].1, &calls[1].1],
        )?;
        let states_differ = orders.build_state_difference(&mut executor)?;
        let violation = executor.terms.or([orders.results_differ, states_differ]);
        let clauses = translation.build_clauses(&mut executor, &objects, violation, None)?;
        let title = format!("{} commute when `{}`", call_texts.join(" and "), goal.condition);
        Ok(Query { executor, rule: Rule { title, clauses, calls } })
    }

    fn get_attempt_deadline(&self) -> Instant {
        let limit = Instant::now() + ATTEMPT_TIMEOUT;
        self.deadline.map_or(limit, |deadline| deadline.min(limit))
    }

    pub(crate) fn create_budget(&self, tick_limit: u64) -> Budget {
        Budget::until(self.get_attempt_deadline()).share(tick_limit)
    }

    /// The clauses are linear, so z3 is never started.
    fn certify_model(
        &self,
        executor: &mut SymbolicExecutor,
        system: &System,
        model: &Model,
    ) -> bool {
        let mut z3 = Z3::new("", Limits::until(self.get_attempt_deadline()));
        system.outside_linear_arithmetic(&executor.terms).is_none()
            && certify::model(&mut executor.terms, system, model, &mut z3).is_ok()
    }

    /// Returns whether the known invariants and the inductive hints about the query's own loops
    /// exclude the query.
    fn follows_from_invariants(&self, Query { executor, rule }: &mut Query) -> bool {
        let mut system = self.reachability.build_system(executor, Some(rule), View::Sizes);
        // The invariants are already certified for the rules and for the loops in them.
        let (rule_count, shared_loop_clause_count) =
            (self.reachability.rules.len(), self.reachability.executor.system.clauses.len());
        system.clauses.drain(..rule_count);
        system.clauses.drain(1..=shared_loop_clause_count);
        let (budget, mut hints) = (
            self.create_budget(CHECK_TICK_LIMIT),
            [&self.invariants[..], &executor.hints].concat(),
        );
        if induction::retain_inductive(
            &mut executor.terms,
            &system,
            &system.clauses[1..],
            &mut hints,
            &budget,
        )
        .is_err()
        {
            return false;
        }
        executor.hints = hints[self.invariants.len()..].to_vec();
        let (model, query) =
            (induction::build_model(&mut executor.terms, &system, &hints), &system.clauses[0]);
        let premises = Vec::from_iter(
            query.body.iter().map(|atom| model.instance(&mut executor.terms, &system, atom)),
        );
        let (violation, mut solver) = (
            executor.terms.and(premises.into_iter().chain([query.constraint])),
            Solver::new(&budget),
        );
        solver.assert(&executor.terms, violation);
        solver.check(&[]) == Ok(false) && self.certify_model(executor, &system, &model)
    }

    /// Has the engine search for an invariant. The error has the calls of its counterexamples.
    fn solve(
        &self,
        Query { executor, rule }: &mut Query,
        tries_cells: bool,
    ) -> std::result::Result<(), Vec<Case>> {
        let hints = [&self.invariants[..], &executor.hints].concat();
        let options = horn::Options {
            deadline: Some(self.get_attempt_deadline()),
            tick_limit: Some(ENGINE_TICK_LIMIT),
            hints: &hints,
            ..Default::default()
        };
        let rules = Vec::from_iter(self.reachability.rules.iter().chain([&*rule]));
        let mut candidates = Vec::new();
        for view in [View::Sizes]
            .into_iter()
            .chain((tries_cells && self.reachability.has_cells()).then_some(View::Cells))
        {
            let system = self.reachability.build_system(executor, Some(rule), view);
            // A panic in the engine loses this proof, and not the results that were learned.
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                horn::solve(&mut executor.terms, &system, &options)
            }));
            match outcome.map(|outcome| outcome.answer) {
                Ok(Answer::Safe(model)) if self.certify_model(executor, &system, &model) => {
                    return Ok(());
                }
                Ok(Answer::Unsafe(derivation)) => {
                    candidates.extend(extract_case(
                        self.reachability.translation,
                        executor,
                        &system,
                        &rules,
                        &derivation,
                    ));
                }
                _ => {}
            }
        }
        Err(candidates)
    }

    fn search(
        &self,
        goal: &Commutation,
        depths: &[Depth],
        replay: Replay,
        findings: &mut Findings,
    ) {
        let budget = self.create_budget(SEARCH_TICK_LIMIT);
        for &depth in depths {
            let is_finished = !findings.confirmed.is_empty() || budget.poll().is_err();
            if is_finished
                || self
                    .reachability
                    .translation
                    .search_counterexamples(goal, depth, &budget, replay, findings)
                    .is_err()
            {
                return;
            }
        }
    }
}

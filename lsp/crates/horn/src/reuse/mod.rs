//! Carries what one run found out over to the next version of the same system.
//!
//! All of it is only ever tried. A model has to be certified anew, lemmas come back as hints,
//! which the engine keeps if they hold, and a counterexample is derived again from the new clauses.

mod formulas;
mod replay;
mod signature;

use std::collections::BTreeSet;

use logic::{Model, Number, System, Term, TermMap, Terms};
use serde::{Deserialize, Serialize};

use crate::z3::Z3;
use crate::{Answer, Hint, Outcome, certify};
use formulas::{Formulas, parse};
pub use replay::State;
pub(crate) use replay::{repair, replay, states};
use signature::Signature;

/// Trying more lemmas than this costs about as much as finding them again.
const MAX_LEMMAS: usize = 4000;
/// Certifying a model may take this many ticks in any case, some 20 ms.
const MIN_CERTIFICATION_TICKS: u64 = 1_000_000;
/// A counterexample with more values is not kept.
const MAX_VALUES: usize = 200_000;

/// A [`WarmStart`], apart from the [`Terms`] that they were made in.
#[derive(Clone, Serialize, Deserialize)]
pub struct SolverSnapshot {
    signatures: Vec<Signature>,
    formulas: Formulas,
    /// A predicate, and an index into `formulas`.
    lemmas: Vec<(usize, usize)>,
    /// By predicate, an index into `formulas`; empty without a model.
    invariants: Vec<usize>,
    tick_count: u64,
    trace: Vec<Step>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Step {
    predicate: Option<usize>,
    /// Each with the position of its parameter.
    values: Vec<(usize, String)>,
    premises: Vec<usize>,
}

/// What is worth trying on a system.
#[derive(Default)]
pub struct WarmStart {
    /// The last model, which may well be one still.
    model: Option<Model>,
    /// What it took to find.
    tick_count: u64,
    /// For [`Options::hints`](crate::Options::hints).
    pub hints: Vec<Hint>,
    /// For [`Options::trace`](crate::Options::trace).
    pub trace: Vec<State>,
}

impl WarmStart {
    pub fn is_empty(&self) -> bool {
        self.model.is_none() && self.hints.is_empty() && self.trace.is_empty()
    }

    /// The last model, if it is certified for `system` much sooner than a search would end.
    pub fn certified_model(
        &self,
        terms: &mut Terms,
        system: &System,
        z3: &mut Z3,
    ) -> Option<Model> {
        certify_within_ticks(terms, system, self.model.as_ref()?, self.tick_count / 4, z3)
    }

    /// The model of a run that started from this, if it is certified without undue ticks. Old
    /// lemmas can make for a model that the solver gets lost in, where a fresh one would not.
    pub fn certify(
        &self,
        terms: &mut Terms,
        system: &System,
        outcome: &Outcome,
        z3: &mut Z3,
    ) -> Option<Model> {
        let Answer::Safe(model) = &outcome.answer else { return None };
        certify_within_ticks(
            terms,
            system,
            model,
            self.tick_count.max(outcome.stats.tick_count),
            z3,
        )
    }

    /// What is worth trying next time, after a run that started from this.
    pub fn after(self, terms: &mut Terms, outcome: &Outcome) -> WarmStart {
        let lemmas = &outcome.lemmas[outcome.lemmas.len().saturating_sub(MAX_LEMMAS)..];
        let trace = outcome.trace.clone();
        match &outcome.answer {
            Answer::Safe(model) => {
                // The engine has no use for hints on the predicates that it inlines.
                let searched = BTreeSet::from_iter(outcome.lemmas.iter().map(|l| l.predicate));
                let mut hints = Vec::new();
                for predicate in searched {
                    let conjuncts = terms.conjuncts(model.invariants[predicate]);
                    hints.extend(conjuncts.into_iter().map(|formula| Hint { predicate, formula }));
                }
                WarmStart {
                    model: Some(model.clone()),
                    tick_count: self.tick_count.max(outcome.stats.tick_count),
                    hints,
                    trace,
                }
            }
            // The next edit may fix the bug, and then the last proof is the best candidate.
            Answer::Unsafe(_) if !self.hints.is_empty() => WarmStart { trace, ..self },
            Answer::Unsafe(_) => WarmStart { hints: lemmas.into(), trace, ..self },
            Answer::Unknown if lemmas.is_empty() => self,
            Answer::Unknown => WarmStart { hints: lemmas.into(), ..self },
        }
    }
}

fn certify_within_ticks(
    terms: &mut Terms,
    system: &System,
    model: &Model,
    tick_count: u64,
    z3: &mut Z3,
) -> Option<Model> {
    let budget = z3.create_budget();
    let share = budget.share(tick_count.max(MIN_CERTIFICATION_TICKS));
    certify::model_within(terms, system, model, &share, z3).is_ok().then(|| model.clone())
}

impl SolverSnapshot {
    pub fn new(terms: &Terms, system: &System, warm_start: &WarmStart) -> SolverSnapshot {
        let WarmStart { model, tick_count, hints, trace } = warm_start;
        let mut positions = TermMap::default();
        for (predicate, declared) in system.predicates.iter().enumerate() {
            positions.extend(
                declared
                    .parameters
                    .iter()
                    .zip(0..)
                    .map(|(&p, position)| (p, (predicate, position))),
            );
        }
        let invariants = model.iter().flat_map(|model| model.invariants.iter().copied());
        let roots = hints.iter().map(|hint| hint.formula).chain(invariants);
        let (formulas, mut roots) = Formulas::new(terms, roots, &positions);
        let step = |state: &State| Step {
            predicate: state.predicate,
            values: state
                .values
                .iter()
                .map(|(p, value)| (positions[p].1, value.to_string()))
                .collect(),
            premises: state.premises.clone(),
        };
        let size: usize = trace.iter().map(|state| 1 + state.values.len()).sum();
        SolverSnapshot {
            signatures: system.predicates.iter().map(|p| Signature::new(terms, p)).collect(),
            formulas,
            tick_count: *tick_count,
            invariants: roots.split_off(hints.len()),
            lemmas: hints.iter().map(|hint| hint.predicate).zip(roots).collect(),
            trace: if size <= MAX_VALUES { trace.iter().map(step).collect() } else { Vec::new() },
        }
    }

    /// As much as can be said of `system`, which may have gained, lost, renamed or reordered
    /// predicates and parameters.
    pub fn recall(&self, terms: &mut Terms, system: &System) -> WarmStart {
        let current: Vec<_> = system.predicates.iter().map(|p| Signature::new(terms, p)).collect();
        let predicates = signature::match_predicates(&self.signatures, &current);
        let parameters = |(old, new): (&Signature, &Option<usize>)| -> Vec<Option<Term>> {
            let Some(new) = *new else { return Vec::new() };
            let positions = old.match_parameters(&current[new]).into_iter();
            positions.map(|position| Some(system.predicates[new].parameters[position?])).collect()
        };
        let parameters: Vec<_> = self.signatures.iter().zip(&predicates).map(parameters).collect();
        let parameter = |predicate: usize, position: usize| *parameters[predicate].get(position)?;

        let formulas = self.formulas.build(terms, parameter);
        let hint = |&(predicate, formula): &(usize, usize)| {
            Some(Hint { predicate: predicates[predicate]?, formula: formulas[formula]? })
        };
        let state = |step: &Step| {
            let value = |(position, text): &(usize, String)| -> Option<(Term, Number)> {
                Some((parameter(step.predicate?, *position)?, parse(text)?))
            };
            Some(State {
                predicate: step.predicate.map_or(Some(None), |old| predicates[old].map(Some))?,
                values: step.values.iter().filter_map(value).collect(),
                premises: step.premises.clone(),
            })
        };
        let model = || {
            let mut invariants = vec![Term::TRUE; current.len()];
            for (new, &formula) in predicates.iter().zip(&self.invariants) {
                if let Some(new) = *new {
                    invariants[new] = formulas[formula]?;
                }
            }
            Some(Model { invariants })
                .filter(|model| model.invariants.iter().any(|&i| i != Term::TRUE))
        };
        WarmStart {
            model: model(),
            tick_count: self.tick_count,
            hints: self.lemmas.iter().filter_map(hint).collect(),
            trace: self.trace.iter().map_while(state).collect(),
        }
    }
}

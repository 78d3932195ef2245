//! Bounded model checking: searches for calls that violate a condition after a bounded number of
//! set-up calls. A model is only a candidate until the compiled code has confirmed it.

use commute::{Call, Case, Script};
use logic::{Derivation, Number, System, Term, Valuation};
use smt::{Budget, Interrupted, Solver};

use crate::executor::{SymbolicExecutor, Value};
use crate::goal::{Commutation, Orders, build_difference};
use crate::reachability::Rule;
use crate::sequences::{SequenceBuilder, SymbolicCall, SymbolicCallSequence};
use crate::translation::TypeTranslation;
use crate::{Result, TranslationError};

/// Each counterexample removes one logical type from a condition, so the learner gets many at once.
const MAX_CASE_COUNT: usize = 32;
/// The number of candidates for one violation that the replay may fail to confirm.
const MAX_UNCONFIRMED_COUNT: usize = 2;
/// The cost of translation, which the solver does not count.
const TICKS_PER_TERM: u64 = 100;
const MAX_TERM_COUNT: usize = 20_000;

/// Returns whether the two calls of a case fail to commute on the compiled code.
pub(crate) type Replay<'r> = &'r mut dyn FnMut(&Case) -> bool;

#[derive(Default)]
pub(crate) struct Findings {
    pub confirmed: Vec<Case>,
    /// The orders can end in different representations, which the replay could not tell apart.
    pub has_hidden_difference: bool,
}

impl Findings {
    fn has_capacity(&self) -> bool {
        let calls: usize = self.confirmed.iter().map(Case::length).sum();
        self.confirmed.len() < MAX_CASE_COUNT && calls < Case::MAX_EXPANDED_CALL_COUNT / 2
    }
}

/// Two calls after a bounded number of others.
struct BmcQuery<'a> {
    builder: SequenceBuilder<'a>,
    sequence: SymbolicCallSequence,
    calls: [SymbolicCall; 2],
    orders: Orders,
    /// How often the sequence's first call is made.
    count: Term,
}

/// The states that a search covers.
#[derive(Clone, Copy)]
pub(crate) enum Depth<'c> {
    /// Those after up to this many calls.
    Calls(usize),
    /// Those after any number of equal calls, and then up to this many others.
    Repeats(usize),
    /// Those after the same methods as in these calls, with any arguments.
    Along(&'c [Call]),
}

impl<'a> TypeTranslation<'a> {
    pub(crate) fn search_counterexamples(
        &'a self,
        goal: &Commutation,
        depth: Depth,
        budget: &Budget,
        replay: Replay,
        findings: &mut Findings,
    ) -> Result<()> {
        let mut builder = SequenceBuilder::new(self);
        let (mut object, mut sequence) = builder.construct_object()?;
        let mut count = builder.executor.terms.int(1);
        let calls = match depth {
            Depth::Calls(calls) => calls,
            Depth::Repeats(calls) => {
                let Some(repeated) = builder.repeat_call(&object, &mut sequence)? else {
                    return Ok(());
                };
                (object, count) = repeated;
                calls
            }
            Depth::Along(calls) => {
                for &Call { operation, .. } in calls {
                    let (call, run) = builder.execute_call(operation, &object)?;
                    builder.conditions.push(run.returns);
                    sequence.0.push((Term::TRUE, call));
                    object = run.objects[0].clone();
                    builder.check_size()?;
                }
                0
            }
        };
        for _ in 0..calls {
            object = builder.append_step(&object, &mut sequence, true)?;
            builder.check_size()?;
        }
        let calls =
            [builder.create_call(goal.operations[0])?, builder.create_call(goal.operations[1])?];
        let orders = self.execute_orders(
            &mut builder.executor,
            goal,
            &object,
            [&calls[0].arguments, &calls[1].arguments],
        )?;
        let mut query = BmcQuery { builder, sequence, calls, orders, count };
        let (states_differ, differs_later) = (
            query.orders.build_state_difference(&mut query.builder.executor)?,
            query.build_later_difference()?,
        );
        // Running out of budget only ends the search.
        _ = budget.spend(TICKS_PER_TERM * query.builder.executor.terms.count() as u64);
        _ = query.solve(
            [query.orders.results_differ, differs_later, states_differ],
            budget,
            replay,
            findings,
        );
        Ok(())
    }
}

impl SequenceBuilder<'_> {
    fn check_size(&self) -> Result<()> {
        let is_small = self.executor.terms.count() <= MAX_TERM_COUNT;
        is_small.then_some(()).ok_or_else(|| TranslationError::new("a search of this size"))
    }
}

impl BmcQuery<'_> {
    /// Returns the condition that one more call distinguishes the two objects.
    fn build_later_difference(&mut self) -> Result<Term> {
        let (translation, guard) = (self.builder.translation, self.orders.both_return);
        let mut differences = Vec::new();
        for (operation, entry) in
            translation.list_entries(|entry| !entry.is_constructor() && !entry.takes_object())
        {
            let (call, executor) =
                (self.builder.create_call(operation)?, &mut self.builder.executor);
            let one = entry.run(executor, &self.orders.objects[0], &call.arguments, guard)?;
            let other = entry.run(executor, &self.orders.objects[1], &call.arguments, guard)?;
            let both_return = executor.terms.and([one.returns, other.returns]);
            differences.push(build_difference(executor, both_return, &one.result, &other.result)?);
        }
        Ok(self.builder.executor.terms.or(differences))
    }

    /// `violations` are a difference in the results, in a later call, and only in the fields.
    fn solve(
        &mut self,
        violations: [Term; 3],
        budget: &Budget,
        replay: Replay,
        findings: &mut Findings,
    ) -> std::result::Result<(), Interrupted> {
        let (mut solver, comparisons) = (Solver::new(budget), self.list_comparisons());
        let builder = &mut self.builder;
        let premises: Vec<Term> =
            builder.executor.trace.facts.iter().chain(&builder.conditions).copied().collect();
        premises.iter().for_each(|&fact| solver.assert(&builder.executor.terms, fact));
        let variables = builder
            .executor
            .terms
            .variables(premises.iter().chain(&violations).chain(&builder.choices).copied());
        // Small arguments make better witnesses, and avoid wrapping.
        let (min, max) = (Number::from(-(1 << 24)), Number::from(1 << 24));
        let ints: Vec<Term> = builder
            .inputs
            .iter()
            .flat_map(|input| input.0.list_ints())
            .map(|int| int.term)
            .collect();
        let are_small: Vec<Term> =
            ints.into_iter().map(|int| builder.executor.is_within(int, &min, &max)).collect();
        let is_short = builder.executor.is_within(
            self.count,
            &Number::ONE,
            &(Case::MAX_EXPANDED_CALL_COUNT as u64).into(),
        );
        let are_small = builder.executor.terms.and(are_small.into_iter().chain([is_short]));
        for (kind, violation) in violations.into_iter().enumerate() {
            let mut unconfirmed_count = 0;
            for preference in [are_small, is_short, Term::TRUE] {
                let assumptions = [violation, preference]
                    .map(|term| solver.literal(&builder.executor.terms, term));
                while unconfirmed_count < MAX_UNCONFIRMED_COUNT
                    && findings.has_capacity()
                    && solver.check(&assumptions)?
                {
                    let mut valuation = solver.valuation(&builder.executor.terms, &variables);
                    let state = builder.concretize_sequence(&self.sequence, &mut valuation);
                    let [first, second] = self
                        .calls
                        .each_ref()
                        .map(|call| builder.concretize_call(call, &mut valuation));
                    let count = valuation.value(&builder.executor.terms, self.count).to_i64();
                    let repeats = count.map_or(0, |count| count as usize - 1);
                    let case = state.zip(first.zip(second)).map(|(state, calls)| Case {
                        state,
                        repeats,
                        calls: calls.into(),
                    });
                    match case.filter(|case| replay(case)) {
                        Some(case) => findings.confirmed.push(case),
                        None => unconfirmed_count += 1,
                    }
                    findings.has_hidden_difference |= kind == 2
                        && unconfirmed_count > 0
                        && builder.executor.trace.definitions.is_empty();
                    let terms = &mut builder.executor.terms;
                    let changes = comparisons
                        .iter()
                        .map(|&atom| (atom, !valuation.holds(terms, atom)))
                        .collect::<Vec<_>>();
                    let changes = changes.into_iter().chain([(violation, false)]);
                    let changes: Vec<Term> =
                        changes.map(|(atom, sign)| terms.signed(atom, sign)).collect();
                    let blocking_clause = terms.or(changes);
                    solver.assert(terms, blocking_clause);
                }
            }
        }
        Ok(())
    }

    /// Returns the atoms that define the logical type of a case.
    fn list_comparisons(&mut self) -> Vec<Term> {
        let executor = &mut self.builder.executor;
        let values = self.calls.iter().flat_map(|call| &call.arguments).chain(&self.orders.results);
        let values: Vec<Value> =
            values.filter_map(|value| executor.resolve_references(value).ok()).collect();
        let ints: Vec<_> = values.iter().flat_map(Value::list_ints).collect();
        let mut atoms = Vec::new();
        for (index, int) in ints.iter().enumerate() {
            let others =
                ints[..index].iter().filter(|other| other.sort == int.sort).map(|other| other.term);
            for other in others.chain([executor.terms.int(0)]) {
                atoms.extend([
                    executor.less_or_equal(int.term, other),
                    executor.less_or_equal(other, int.term),
                ]);
            }
        }
        atoms
    }
}

/// Returns the calls along `derivation`. They need not be a real run, since the clauses abstract cells.
pub(crate) fn extract_case(
    translation: &TypeTranslation,
    executor: &mut SymbolicExecutor,
    system: &System,
    rules: &[&Rule],
    derivation: &Derivation,
) -> Option<Case> {
    let mut calls: Vec<Call> = Vec::new();
    let mut step = derivation.steps.last()?;
    loop {
        let (rule, clause) = (
            rules.get(step.clause).filter(|rule| !rule.calls.is_empty())?,
            &system.clauses[step.clause],
        );
        let number = |value: Term| {
            executor.terms.as_number(value).cloned().unwrap_or((value == Term::TRUE).into())
        };
        let mut valuation: Valuation = clause
            .variables
            .iter()
            .copied()
            .zip(step.values.iter().map(|&value| number(value)))
            .collect();
        for (operation, arguments) in rule.calls.iter().rev() {
            let sorts = &translation.interface.operations[*operation].parameters;
            let arguments = arguments
                .iter()
                .zip(sorts)
                .map(|(value, sort)| executor.concretize(value, sort, &mut valuation));
            calls
                .push(Call { operation: *operation, arguments: arguments.collect::<Option<_>>()? });
        }
        if translation.get_entry(rule.calls[0].0).ok()?.is_constructor() {
            break;
        }
        step = &derivation.steps
            [*step.premises.first().filter(|_| calls.len() < Case::MAX_EXPANDED_CALL_COUNT)?];
    }
    let constructor = calls.pop()?;
    calls.reverse();
    let (second, first) = (calls.pop()?, calls.pop()?);
    Some(Case { state: Script { constructor, calls }, repeats: 0, calls: [first, second] })
}

//! Derives an earlier counterexample again, and repairs its end if an edit broke it.

use logic::{Number, Term, Terms, Value};
use rustc_hash::FxHashMap;
use smt::{Budget, Interrupted, Solver};

use crate::bmc::Bmc;
use crate::preprocess::Reduced;
use crate::program::{Call, Fact, Program, Rule, pins};

/// A solver is replaced after this many steps, as each leaves its constants behind.
const STEPS_PER_SOLVER: usize = 32;
/// The first search for a new end gets this many ticks, a few milliseconds, and each next one double.
const REPAIR_TICKS: u64 = 300_000;
const REPAIR_ATTEMPT_COUNT: u32 = 6;

/// A step of a counterexample, without the clauses behind it, which an edit may change.
#[derive(Clone, Debug)]
pub struct State {
    /// An index into the system's predicates; `None` is false.
    pub predicate: Option<usize>,
    /// For the scalar parameters that matter.
    pub values: Vec<(Term, Number)>,
    /// Earlier states.
    pub premises: Vec<usize>,
}

pub(crate) fn states(reduced: &Reduced, facts: &[Fact]) -> Vec<State> {
    let (program, users) = (&reduced.program, FxHashMap::from_iter(reduced.survivors()));
    let state = |fact: &Fact| {
        let own = program.rules[fact.rule].head.predicate;
        State {
            predicate: users.get(&own).copied(),
            values: (program.parameters[own].iter().zip(&fact.values))
                .filter_map(|(&parameter, value)| match value {
                    Value::Scalar(number) => Some((parameter, number.clone())),
                    _ => None,
                })
                .collect(),
            premises: fact.premises.clone(),
        }
    };
    facts.iter().map(state).collect()
}

/// A counterexample with the steps of `trace`, or with the first of them.
pub(crate) fn replay(
    terms: &mut Terms,
    reduced: &Reduced,
    trace: &[State],
    budget: &Budget,
) -> Result<Option<Vec<Fact>>, Interrupted> {
    let (program, mut replay) = (&reduced.program, Replay::new(terms, &reduced.program, budget));
    if replay.follow(reduced, trace)? {
        return Ok(Some(replay.facts));
    }
    if !program.is_linear() {
        return Ok(None);
    }
    let queries = &program.definitions()[program.goal];
    for fact in 0..replay.facts.len() {
        let end = State { predicate: None, values: Vec::new(), premises: vec![fact] };
        if let Some(end) = replay.closest(queries, &end)? {
            replay.facts.splice(fact + 1.., [end]);
            return Ok(Some(replay.facts));
        }
    }
    Ok(None)
}

/// A counterexample of a linear program that starts as `trace` does, if one is easy to find.
pub(crate) fn repair(
    terms: &mut Terms,
    reduced: &Reduced,
    trace: &[State],
    budget: &Budget,
) -> Result<Option<Vec<Fact>>, Interrupted> {
    let mut replay = Replay::new(terms, &reduced.program, budget);
    if replay.follow(reduced, trace)? { Ok(Some(replay.facts)) } else { replay.search_on() }
}

struct Replay<'a> {
    terms: &'a mut Terms,
    program: &'a Program,
    budget: &'a Budget,
    /// By rule, with the number of steps that each has served.
    solvers: FxHashMap<usize, (Solver, usize)>,
    facts: Vec<Fact>,
}

impl<'a> Replay<'a> {
    fn new(terms: &'a mut Terms, program: &'a Program, budget: &'a Budget) -> Replay<'a> {
        Replay { terms, program, budget, solvers: FxHashMap::default(), facts: Vec::new() }
    }

    /// Derives as much of `trace` as it can, and says whether that reached the goal.
    fn follow(&mut self, reduced: &Reduced, trace: &[State]) -> Result<bool, Interrupted> {
        let (program, definitions) = (self.program, self.program.definitions());
        let successors: FxHashMap<_, _> =
            reduced.survivors().map(|(own, user)| (user, own)).collect();
        let widest = program.rules.iter().map(|rule| rule.body.len()).max().unwrap_or(0);
        // By state: its fact, or those of its premises if its predicate is inlined this time.
        let mut replacements: Vec<Vec<usize>> = Vec::new();
        for state in trace {
            let premises = state.premises.iter().flat_map(|&premise| &replacements[premise]);
            let premises: Vec<usize> = premises.copied().take(widest + 1).collect();
            let own = state.predicate.map_or(Some(&program.goal), |user| successors.get(&user));
            let Some(&own) = own else {
                replacements.push(premises);
                continue;
            };
            let Some(fact) =
                self.closest(&definitions[own], &State { premises, ..state.clone() })?
            else {
                break;
            };
            replacements.push(vec![self.facts.len()]);
            self.facts.push(fact);
            if own == program.goal {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn predicate(&self, fact: usize) -> usize {
        self.program.rules[self.facts[fact].rule].head.predicate
    }

    /// What one of `rules` derives from the state's premises, with the fewest values changed.
    fn closest(&mut self, rules: &[usize], state: &State) -> Result<Option<Fact>, Interrupted> {
        let mut best: Option<(usize, Fact)> = None;
        for &rule in rules {
            let called = self.program.rules[rule].body.iter().map(|call| call.predicate);
            if called.eq(state.premises.iter().map(|&premise| self.predicate(premise)))
                && best.as_ref().is_none_or(|best| best.0 > 0)
            {
                best = best.into_iter().chain(self.derive(rule, state)?).min_by_key(|b| b.0);
            }
        }
        Ok(best.map(|best| best.1))
    }

    /// Also returns how many of the state's values it had to give up.
    fn derive(&mut self, rule: usize, state: &State) -> Result<Option<(usize, Fact)>, Interrupted> {
        let (terms, source) = (&mut *self.terms, &self.program.rules[rule]);
        if self.solvers.get(&rule).is_none_or(|known| known.1 == STEPS_PER_SOLVER) {
            let mut solver = Solver::new(self.budget);
            solver.assert(terms, source.constraint);
            self.solvers.insert(rule, (solver, 0));
        }
        let (solver, served) = self.solvers.get_mut(&rule).expect("made above");
        *served += 1;

        let mut pinned = Vec::new();
        for (call, &premise) in source.body.iter().zip(&state.premises) {
            pinned.extend(pins(terms, &call.args, &self.facts[premise].values));
        }
        let (required, head) = (pinned.len(), self.program.binding(&source.head));
        let preferred =
            state.values.iter().filter_map(|(p, v)| Some((*head.get(p)?, Value::from(v.clone()))));
        let (args, values): (Vec<_>, Vec<_>) = preferred.unzip();
        pinned.extend(pins(terms, &args, &values));
        let mut assumptions = solver.literals(terms, &pinned);
        while !solver.check(&assumptions)? {
            let preferred = &assumptions[required..];
            let Some(position) =
                preferred.iter().rposition(|literal| solver.core().contains(literal))
            else {
                return Ok(None);
            };
            assumptions.remove(required + position);
        }
        let variables = terms.variables(source.head.args.iter().copied());
        let values = solver.valuation(terms, &variables).evaluate_all(terms, &source.head.args);
        let fact = Fact { rule, values, premises: state.premises.clone() };
        Ok(Some((pinned.len() - assumptions.len(), fact)))
    }

    /// Searches for the goal from ever earlier facts of the chain.
    fn search_on(mut self) -> Result<Option<Vec<Fact>>, Interrupted> {
        let mut program = self.program.clone();
        let starts = program.rules.iter_mut().filter(|rule| rule.body.is_empty());
        starts.for_each(|rule| rule.constraint = Term::FALSE);
        for attempt in 0..REPAIR_ATTEMPT_COUNT {
            let Some(last) = self.facts.last() else { break };
            let rule = &self.program.rules[last.rule];
            let sorts = Vec::from_iter(rule.head.args.iter().map(|&arg| self.terms.sort(arg)));
            let args = last.values.iter().zip(sorts);
            let args = args.map(|(value, sort)| self.terms.quote_value(value, sort)).collect();
            let head = Call { args, ..rule.head };
            program.rules.push(Rule { body: vec![], constraint: Term::TRUE, head, ..rule.clone() });
            let share = self.budget.share(REPAIR_TICKS << attempt);
            if let Ok(Some(rest)) = Bmc::new(self.terms, &program, &share).search() {
                let links = self.facts.into_iter().chain(rest.into_iter().skip(1));
                return Ok(Some(Fact::chain(links.map(|fact| (fact.rule, fact.values)))));
            }
            self.budget.poll()?;
            program.rules.pop();
            self.facts.truncate(self.facts.len().saturating_sub(2 << attempt));
        }
        Ok(None)
    }
}

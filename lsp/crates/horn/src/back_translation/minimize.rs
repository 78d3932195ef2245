//! Removes what a model's proof does not need: whole conjuncts, and cases of disjunctions.

use logic::{Term, Terms};
use smt::{Budget, Interrupted, Lit, Solver};

use crate::cube;
use crate::ic3::Ic3;
use crate::program::{Program, Rule};

/// Each pass may take a tenth of the ticks of the search, or this much if that is more.
const MIN_TICKS: u64 = 200_000;

/// A predicate, and the index of one of its conjuncts.
type Conjunct = (usize, usize);

struct Minimizer<'a> {
    terms: &'a mut Terms,
    program: &'a Program,
    conjuncts: &'a [Vec<Term>],
    definitions: Vec<Vec<usize>>,
    budget: Budget,
    /// By rule, built on first use.
    checkers: Vec<Option<Checker>>,
    /// For each conjunct in the proof, those that its own proof uses.
    supports: Vec<Vec<Option<Vec<Conjunct>>>>,
}

/// A rule, with a literal to assume for each conjunct in its body.
struct Checker {
    solver: Solver,
    premises: Vec<(Lit, Conjunct)>,
}

/// When it runs out, the model stays valid and as small as it has become.
fn create_sub_budget(budget: &Budget) -> Budget {
    budget.share(MIN_TICKS.max(budget.tick_count() / 10))
}

/// Strengthens disjunctions by dropping cases, which may leave other conjuncts unneeded.
pub(super) fn shorten(
    terms: &mut Terms,
    program: &Program,
    conjuncts: &mut Vec<Vec<Term>>,
    budget: &Budget,
) -> Result<(), Interrupted> {
    let mut ic3 = Ic3::new(terms, program, &create_sub_budget(budget));
    for (predicate, parts) in conjuncts.iter().enumerate() {
        for &part in parts {
            let cube = cube::excluded_by(ic3.terms, part);
            ic3.assume_unreachable(predicate, cube);
        }
    }
    ic3.shorten_invariants().or_else(|Interrupted| budget.poll())?;
    let shorter = ic3.invariants();
    if shorter == *conjuncts {
        return Ok(());
    }
    *conjuncts = shorter;
    drop(ic3);
    minimize(terms, program, conjuncts, budget)
}

/// Drops conjuncts.
pub(super) fn minimize(
    terms: &mut Terms,
    program: &Program,
    conjuncts: &mut [Vec<Term>],
    budget: &Budget,
) -> Result<(), Interrupted> {
    let share = create_sub_budget(budget);
    conjuncts[program.goal] = vec![Term::FALSE];
    let mut kept: Vec<Vec<bool>> = conjuncts.iter().map(|parts| vec![true; parts.len()]).collect();
    let checkers = program.rules.iter().map(|_| None).collect();
    let supports = conjuncts.iter().map(|parts| vec![None; parts.len()]).collect();
    let definitions = program.definitions();
    let mut minimizer =
        Minimizer { terms, program, conjuncts, definitions, budget: share, checkers, supports };
    minimizer.shrink(&mut kept).or_else(|Interrupted| budget.poll())?;
    for (parts, kept) in conjuncts.iter_mut().zip(kept) {
        let mut kept = kept.into_iter();
        parts.retain(|_| kept.next() == Some(true));
    }
    Ok(())
}

impl Checker {
    fn new(
        terms: &mut Terms,
        program: &Program,
        rule: &Rule,
        conjuncts: &[Vec<Term>],
        budget: &Budget,
    ) -> Checker {
        let (mut solver, mut premises) = (Solver::new(budget), Vec::new());
        solver.assert(terms, rule.constraint);
        for call in &rule.body {
            let mut binding = program.binding(call);
            for (index, &conjunct) in conjuncts[call.predicate].iter().enumerate() {
                let (guard, instance) = (solver.guard(), terms.substitute(conjunct, &mut binding));
                solver.assert_under(terms, guard, instance);
                premises.push((guard, (call.predicate, index)));
            }
        }
        Checker { solver, premises }
    }
}

impl Minimizer<'_> {
    /// Keeps what one proof uses, then tries to do without each conjunct in turn.
    fn shrink(&mut self, kept: &mut Vec<Vec<bool>>) -> Result<(), Interrupted> {
        *kept = self.prove(kept.clone())?.expect("the model is valid");
        for predicate in (0..kept.len()).filter(|&predicate| predicate != self.program.goal) {
            for index in (0..kept[predicate].len()).rev() {
                if kept[predicate][index] {
                    let mut allowed = kept.clone();
                    allowed[predicate][index] = false;
                    if let Some(used) = self.prove(allowed)? {
                        *kept = used;
                    }
                }
            }
        }
        Ok(())
    }

    /// The conjuncts that a proof from `allowed` ones uses, if there is such a proof.
    fn prove(
        &mut self,
        mut allowed: Vec<Vec<bool>>,
    ) -> Result<Option<Vec<Vec<bool>>>, Interrupted> {
        'attempt: loop {
            let mut used: Vec<Vec<bool>> =
                allowed.iter().map(|row| vec![false; row.len()]).collect();
            self.budget.spend(used.iter().map(|row| 4 + row.len() as u64).sum())?;
            let goal = self.program.goal;
            let mut pending = vec![(goal, 0)];
            while let Some((predicate, index)) = pending.pop() {
                if std::mem::replace(&mut used[predicate][index], true) {
                    continue;
                }
                match self.support((predicate, index), &allowed)? {
                    Some(support) => pending.extend(support),
                    None if predicate == goal => return Ok(None),
                    None => {
                        allowed[predicate][index] = false;
                        continue 'attempt;
                    }
                }
            }
            return Ok(Some(used));
        }
    }

    /// Allowed conjuncts from which every rule derives this one.
    fn support(
        &mut self,
        (predicate, index): Conjunct,
        allowed: &[Vec<bool>],
    ) -> Result<Option<&[Conjunct]>, Interrupted> {
        let is_allowed = |&(predicate, index): &Conjunct| allowed[predicate][index];
        if !self.supports[predicate][index].as_ref().is_some_and(|s| s.iter().all(is_allowed)) {
            let mut support = Vec::new();
            for &rule in &self.definitions[predicate] {
                let mut binding = self.program.binding(&self.program.rules[rule].head);
                let claim = self.terms.substitute(self.conjuncts[predicate][index], &mut binding);
                let Checker { solver, premises } = self.checkers[rule].get_or_insert_with(|| {
                    Checker::new(
                        self.terms,
                        self.program,
                        &self.program.rules[rule],
                        self.conjuncts,
                        &self.budget,
                    )
                });
                let usable = premises.iter().filter(|(_, conjunct)| is_allowed(conjunct));
                let mut assumptions: Vec<Lit> = usable.map(|premise| premise.0).collect();
                assumptions.push(!solver.literal(self.terms, claim));
                if solver.check(&assumptions)? {
                    return Ok(None);
                }
                let in_core = premises.iter().filter(|(guard, _)| solver.core().contains(guard));
                support.extend(in_core.map(|premise| premise.1));
            }
            self.supports[predicate][index] = Some(support);
        }
        Ok(self.supports[predicate][index].as_deref())
    }
}

//! Widens the abstract states until no rule leads out of them.

use std::collections::BTreeSet;

use logic::{Term, Terms, Valuation};
use smt::{Budget, Interrupted, Lit, Solver};

use super::Vocabulary;
use super::state::AbstractState;
use crate::binding::Binding;
use crate::program::{Program, Rule};

const MAX_MODES: usize = 200;

/// The states of a predicate that give its conditions the values `key`.
pub(super) struct Mode {
    pub(super) key: Vec<bool>,
    pub(super) facts: Vec<Term>,
    abstract_state: AbstractState,
    /// The conditions and the facts.
    formula: Term,
    /// Its index among the modes of all predicates, in the order of discovery.
    age: usize,
}

struct Checker {
    solver: Solver,
    head: Binding,
    premises: Vec<Binding>,
}

struct Fixpoint<'a> {
    terms: &'a mut Terms,
    program: &'a Program,
    vocabularies: &'a [Vocabulary],
    budget: &'a Budget,
    uses: Vec<Vec<usize>>,
    checkers: Vec<Option<Checker>>,
    modes: Vec<Vec<Mode>>,
    discovered: usize,
    /// Rules to apply to a mode of their only premise, or else to all modes; old modes first.
    pending: BTreeSet<(usize, usize, Option<usize>)>,
}

/// By predicate, modes that cover all derivable states, unless they grow too many.
pub(super) fn compute(
    terms: &mut Terms,
    program: &Program,
    vocabularies: &[Vocabulary],
    budget: &Budget,
) -> Result<Option<Vec<Vec<Mode>>>, Interrupted> {
    let facts = program.rules.iter().enumerate().filter(|(_, rule)| rule.body.is_empty());
    let mut fixpoint = Fixpoint {
        terms,
        program,
        vocabularies,
        budget,
        uses: program.uses(),
        checkers: program.rules.iter().map(|_| None).collect(),
        modes: vocabularies.iter().map(|_| Vec::new()).collect(),
        discovered: 0,
        pending: facts.map(|(index, _)| (0, index, None)).collect(),
    };
    while let Some((_, rule, mode)) = fixpoint.pending.pop_first() {
        let head = program.rules[rule].head.predicate;
        while head != program.goal
            && let Some(state) = fixpoint.escape(rule, mode)?
        {
            fixpoint.cover(head, state)?;
            if fixpoint.modes[head].len() > MAX_MODES {
                return Ok(None);
            }
        }
    }
    Ok(Some(fixpoint.modes))
}

impl Checker {
    fn new(terms: &Terms, program: &Program, rule: &Rule, budget: &Budget) -> Checker {
        let mut solver = Solver::new(budget);
        solver.assert(terms, rule.constraint);
        let premises = rule.body.iter().map(|call| Binding::new(program, call)).collect();
        Checker { solver, head: Binding::new(program, &rule.head), premises }
    }
}

impl Fixpoint<'_> {
    /// A state that the rule derives from covered ones, and that is not covered itself.
    fn escape(
        &mut self,
        index: usize,
        mode: Option<usize>,
    ) -> Result<Option<Valuation>, Interrupted> {
        let (rule, slot) = (&self.program.rules[index], &mut self.checkers[index]);
        slot.take_if(|checker| checker.solver.needs_rebuild());
        let Checker { solver, head, premises } =
            slot.get_or_insert_with(|| Checker::new(self.terms, self.program, rule, self.budget));
        let mut assumptions: Vec<Lit> = Vec::new();
        for (call, binding) in rule.body.iter().zip(premises) {
            let modes = &self.modes[call.predicate];
            let covered = match mode {
                Some(mode) => modes[mode].formula,
                None => self.terms.or(modes.iter().map(|mode| mode.formula)),
            };
            assumptions.push(binding.lit(self.terms, solver, covered));
        }
        let targets = &self.modes[rule.head.predicate];
        assumptions.extend(targets.iter().map(|mode| !head.lit(self.terms, solver, mode.formula)));
        if !solver.check(&assumptions)? {
            return Ok(None);
        }
        let variables = self.terms.variables(rule.head.args.iter().copied());
        let values =
            solver.valuation(self.terms, &variables).evaluate_all(self.terms, &rule.head.args);
        Ok(Some(self.program.parameters[rule.head.predicate].iter().copied().zip(values).collect()))
    }

    fn cover(&mut self, predicate: usize, mut state: Valuation) -> Result<(), Interrupted> {
        let (vocabulary, modes) = (&self.vocabularies[predicate], &mut self.modes[predicate]);
        let key: Vec<bool> =
            vocabulary.conditions.iter().map(|&c| state.holds(self.terms, c)).collect();
        let index = modes.iter().position(|mode| mode.key == key).unwrap_or(modes.len());
        if let Some(mode) = modes.get_mut(index) {
            mode.abstract_state.cover(self.terms, vocabulary, &mut state);
        } else {
            let abstract_state = AbstractState::around(self.terms, vocabulary, &mut state);
            self.discovered += 1;
            modes.push(Mode {
                key,
                facts: Vec::new(),
                abstract_state,
                formula: Term::TRUE,
                age: self.discovered,
            });
        }
        let mode = &mut modes[index];
        mode.facts = mode.abstract_state.facts(self.terms, vocabulary);
        let signed = vocabulary
            .conditions
            .iter()
            .zip(&mode.key)
            .map(|(&c, &sign)| self.terms.signed(c, sign));
        let conjuncts: Vec<Term> = signed.chain(mode.facts.iter().copied()).collect();
        mode.formula = self.terms.and(conjuncts);
        for &rule in &self.uses[predicate] {
            let is_linear = self.program.rules[rule].body.len() == 1;
            self.pending.insert(if is_linear {
                (mode.age, rule, Some(index))
            } else {
                (usize::MAX, rule, None)
            });
        }
        self.budget
            .spend(300 + 5 * vocabulary.templates.len() as u64 + 30 * mode.facts.len() as u64)
    }
}

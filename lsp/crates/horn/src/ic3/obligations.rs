//! Proof obligations: sets of states that lead to the goal, to be blocked or reached.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use logic::{Term, Valuation};
use smt::Interrupted;

use super::Ic3;
use super::frames::INFINITE_LEVEL;
use super::refute::{Query, Refutation};
use crate::cube;
use crate::program::pairs;
use crate::project::project;

/// How many obligations a conjecture may cost before it is given up.
const CONJECTURE_STEPS: usize = 20;
/// As a multiple of the frontier. Unlimited, a search over infinitely many states could keep
/// going backwards, and never get to push a lemma.
const MAX_TRACE_FACTOR: usize = 3;

struct Obligation {
    predicate: usize,
    cube: Vec<Term>,
    level: usize,
    /// The obligation that this is a premise for, and the rule between them.
    parent: Option<(usize, usize)>,
    depth: usize,
    /// How many of the predicate's rules are refuted on this level, and why.
    progress: Option<(usize, Refutation)>,
    is_reached: bool,
    /// The conjecture that this descends from, if it need not be blocked.
    conjecture: Option<usize>,
}

#[derive(Default)]
pub(super) struct Obligations {
    all: Vec<Obligation>,
    /// By level, then depth, then age.
    queue: BinaryHeap<(Reverse<usize>, Reverse<usize>, usize)>,
    frontier: usize,
    /// By conjecture: how many more steps it may take.
    allowances: Vec<usize>,
}

impl Obligations {
    pub(super) fn restart(&mut self, goal: usize, level: usize) {
        *self = Obligations { frontier: level, ..Obligations::default() };
        self.add(goal, Vec::new(), level, None);
    }

    fn add(
        &mut self,
        predicate: usize,
        cube: Vec<Term>,
        level: usize,
        parent: Option<(usize, usize)>,
    ) -> &mut Obligation {
        let above = parent.map(|(parent, _)| &self.all[parent]);
        let (depth, conjecture) =
            above.map_or((0, None), |above| (above.depth + 1, above.conjecture));
        self.all.push(Obligation {
            predicate,
            cube,
            level,
            parent,
            depth,
            progress: None,
            is_reached: false,
            conjecture,
        });
        self.enqueue(self.all.len() - 1);
        self.all.last_mut().expect("just added")
    }

    fn add_conjecture(&mut self, predicate: usize, cube: Vec<Term>, level: usize) {
        self.allowances.push(CONJECTURE_STEPS);
        self.add(predicate, cube, level, None).conjecture = Some(self.allowances.len() - 1);
    }

    /// The most urgent obligation that is still open.
    fn next(&mut self) -> Option<usize> {
        loop {
            let (_, _, id) = self.queue.pop()?;
            match self.all[id].conjecture.map(|conjecture| &mut self.allowances[conjecture]) {
                _ if self.all[id].is_reached => {}
                Some(0) => {}
                Some(allowance) => {
                    *allowance -= 1;
                    return Some(id);
                }
                None => return Some(id),
            }
        }
    }

    fn enqueue(&mut self, id: usize) {
        self.queue.push((Reverse(self.all[id].level), Reverse(self.all[id].depth), id));
    }

    /// Tries a blocked obligation again on the next level, which finds long counterexamples early.
    fn postpone(&mut self, id: usize, blocked_until: usize) {
        let (level, depth) = (blocked_until.saturating_add(1), self.all[id].depth);
        if level < self.frontier && level + depth <= MAX_TRACE_FACTOR * self.frontier {
            (self.all[id].level, self.all[id].progress) = (level, None);
            self.enqueue(id);
        }
    }
}

impl Ic3<'_> {
    /// Works on the most urgent obligation, if there is one.
    pub(super) fn examine_next(&mut self) -> Result<bool, Interrupted> {
        let Some(id) = self.obligations.next() else { return Ok(false) };
        let Obligation { predicate, ref cube, level, conjecture, .. } = self.obligations.all[id];
        let cube = cube.clone();
        self.budget.spend(100)?;

        if let Some(until) =
            self.frames.blocked_until(self.terms, predicate, &cube).filter(|&l| l >= level)
        {
            self.obligations.postpone(id, until);
            return Ok(true);
        }
        let progress = self.obligations.all[id].progress.take();
        let (mut refuted, mut refutation) = progress.unwrap_or_else(|| (0, Refutation::new(&cube)));
        let query = Query { cube: &cube, level, is_inductive: false, wants_interpolants: true };
        while let Some(&rule) = self.definitions[predicate].get(refuted) {
            if !self.refute_rule(rule, query, &mut refutation)? {
                self.obligations.all[id].progress = Some((refuted, refutation));
                self.descend(id, rule, &cube)?;
                return Ok(true);
            }
            refuted += 1;
        }
        let (lemma, until) = self.learn(predicate, &cube, level, refutation)?;
        if conjecture.is_none()
            && until != INFINITE_LEVEL
            && let Some(conjectured_cube) =
                self.clusters.conjecture(self.terms, predicate, &lemma, &cube)
        {
            self.obligations.add_conjecture(predicate, conjectured_cube, level);
        }
        self.obligations.postpone(id, until);
        Ok(true)
    }

    /// `rule` may derive a state of the obligation. Either all its premises can be taken from
    /// reached states, or the first that cannot becomes an obligation.
    fn descend(&mut self, id: usize, rule: usize, cube: &[Term]) -> Result<(), Interrupted> {
        let (source, level) = (&self.program.rules[rule], self.obligations.all[id].level);
        let (mut model, mut settled) = (self.model(rule), 0);
        while let Some(call) = source.body.get(settled) {
            if self.reached_set(call, &mut model).is_none() {
                match self.derive_from_reached(rule, cube, settled + 1, level)? {
                    Some(better) => model = better,
                    None => break,
                }
            }
            settled += 1;
        }
        if settled == source.body.len() {
            return self.ascend(id, rule, model);
        }
        let mut premise = self.preimage(rule, cube, settled, level, &mut model);
        premise.retain(|literal| !self.ranges.contains(literal));

        self.obligations.enqueue(id);
        self.obligations.add(source.body[settled].predicate, premise, level - 1, Some((id, rule)));
        Ok(())
    }

    /// Marks an obligation as reached, and as many of its ancestors as now follow.
    fn ascend(
        &mut self,
        mut id: usize,
        mut rule: usize,
        mut model: Valuation,
    ) -> Result<(), Interrupted> {
        loop {
            self.record_reached(rule, model);
            self.obligations.all[id].is_reached = true;
            let Some(parent) = self.obligations.all[id].parent else { return Ok(()) };
            (id, rule) = parent;
            let (cube, premises) =
                (self.obligations.all[id].cube.clone(), self.program.rules[rule].body.len());
            if self.obligations.all[id].is_reached {
                return Ok(());
            }
            match self.derive_from_reached(rule, &cube, premises, INFINITE_LEVEL)? {
                Some(next) => model = next,
                None => return Ok(()),
            }
        }
    }

    /// States for the premise at `position` from which `rule` gets into `cube`, given reached
    /// states for the earlier premises and the frame below `level` for the later ones.
    fn preimage(
        &mut self,
        rule: usize,
        cube: &[Term],
        position: usize,
        level: usize,
        model: &mut Valuation,
    ) -> Vec<Term> {
        let source = &self.program.rules[rule];
        let mut formulas = vec![source.constraint];
        for call in &source.body[..position] {
            let set = self.reached_set(call, model).expect("a settled premise");
            formulas.push(self.instantiate_reach_fact(call, set));
        }
        let step = self.steps[rule].as_mut().expect("just checked");
        formulas.extend(cube.iter().map(|&literal| step.head.term(self.terms, literal)));
        for premise in &mut step.premises[position + 1..] {
            for lemma in
                self.frames.get_lemmas(premise.predicate).filter(|lemma| lemma.level >= level - 1)
            {
                let excluded = cube::negation(self.terms, &lemma.cube);
                formulas.push(premise.binding.term(self.terms, excluded));
            }
        }
        let call = &source.body[position];
        self.project(&formulas, model, &pairs(&call.args, &self.program.parameters[call.predicate]))
    }

    pub(super) fn project(
        &mut self,
        formulas: &[Term],
        model: &mut Valuation,
        kept: &logic::TermMap<Term>,
    ) -> Vec<Term> {
        let cube = project(self.terms, formulas, model, kept);
        // An exhausted budget shows again at the next check.
        let _ = self.budget.spend(200 + 12 * model.size() as u64);
        cube
    }
}

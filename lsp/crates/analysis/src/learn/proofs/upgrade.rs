//! Turns tested results into proved ones, and learns a pair again where a proof attempt finds a
//! real counterexample. All pairs advance together, so that one run of rustc compiles the new
//! formulas of an iteration.

use commute::{Case, Driver, Error, Formula, Learned, TypeProfile};
use prove::{Commutation, Compilation, Goal, Prover, Verdict};
use subject::source::Profile;
use subject::table::Subject;

use super::{create_claim_goal, list_goals};
use crate::learn::describe;
use crate::learn::report::{Claim, ClaimVerdict, Evidence, Invariant, Pair};

/// From this iteration on, the conjunctions that are still refuted are removed from a formula, and
/// after it also those that are not proved.
const PRUNING_ITERATION: usize = 3;
const MAX_ITERATION_COUNT: usize = PRUNING_ITERATION + 2;

pub(super) struct Upgrade<'a> {
    pub subject: &'a Subject,
    pub profile: &'a TypeProfile,
    pub compilation: &'a Compilation<'a>,
    pub prover: &'a Prover<'a>,
    pub release_driver: &'a mut dyn Driver,
    /// `None` if the type's code is the same in both profiles, or the test profile does not build.
    pub test_driver: Option<&'a mut dyn Driver>,
    /// All that the proof attempts for pairs have found.
    pub counterexamples: Vec<Case>,
}

/// A pair or one of its cases, whose proof is not finished.
struct PendingProof {
    pair_index: usize,
    case_index: Option<usize>,
    counterexamples: Vec<Case>,
}

impl PendingProof {
    fn select<'p>(&self, pairs: &'p mut [Pair]) -> &'p mut Pair {
        let pair = &mut pairs[self.pair_index];
        match self.case_index {
            Some(index) => &mut pair.cases[index],
            None => pair,
        }
    }
}

impl Upgrade<'_> {
    /// Calls `on_update` after each attempt on one of `pairs`, with whether its results are final. A
    /// refuted formula is thus withdrawn at once, even if the deadline passes before the next attempt.
    pub(super) fn prove_pairs(
        &mut self,
        pairs: &mut [Pair],
        on_update: &mut dyn FnMut(&Pair, bool),
    ) -> Result<(), Error> {
        let mut pending = (0..pairs.len())
            .map(|pair_index| {
                let case_count = pairs[pair_index].cases.len();
                let case_indices =
                    (0..case_count).map(Some).chain((case_count == 0).then_some(None));
                Vec::from_iter(case_indices.map(|case_index| PendingProof {
                    pair_index,
                    case_index,
                    counterexamples: Vec::new(),
                }))
            })
            .collect::<Vec<_>>();
        for iteration in 1..=MAX_ITERATION_COUNT {
            let goals = pending.iter().flatten().flat_map(|proof| {
                let part = proof.select(pairs);
                if part.is_provable() { list_goals(self.subject, part) } else { Vec::new() }
            });
            if !self.profile.is_past_deadline() {
                self.compile_goals(goals.collect());
            }
            for proofs in &mut pending {
                let pair_index = proofs[0].pair_index;
                for mut proof in std::mem::take(proofs) {
                    if !self.profile.is_past_deadline()
                        && self.refine_pair(
                            proof.select(pairs),
                            &mut proof.counterexamples,
                            iteration,
                        )?
                    {
                        proofs.push(proof);
                    } else {
                        self.counterexamples.extend(proof.counterexamples);
                    }
                }
                combine_case_proofs(&mut pairs[pair_index]);
                on_update(
                    &pairs[pair_index],
                    proofs.is_empty() || iteration == MAX_ITERATION_COUNT,
                );
            }
            pending.retain(|proofs| !proofs.is_empty());
        }
        Ok(())
    }

    fn compile_goals(&self, goals: Vec<Commutation>) {
        self.compilation
            .prepare(&[(self.subject, &Vec::from_iter(goals.into_iter().map(Goal::Commutation)))]);
    }

    /// Tries to prove the formulas of `pair`. Returns `true` if it found new `counterexamples` and
    /// learned the pair again.
    fn refine_pair(
        &mut self,
        pair: &mut Pair,
        counterexamples: &mut Vec<Case>,
        iteration: usize,
    ) -> Result<bool, Error> {
        let goals = list_goals(self.subject, pair);
        if goals.is_empty() || !pair.is_provable() {
            return Ok(false);
        }
        let (operations, known_count) = (goals[0].operations, counterexamples.len());
        let mut verdicts: Vec<Verdict> = Vec::new();
        for (index, goal) in goals.iter().enumerate() {
            verdicts.push(
                match goals[..index].iter().position(|earlier| earlier.condition == goal.condition)
                {
                    Some(earlier) => verdicts[earlier].clone(),
                    None if index > 0 && goal.condition == "false" => Verdict::Proved,
                    None => self.prove(goal),
                },
            );
        }
        pair.evidence = get_evidence(&verdicts[0]);
        pair.precondition_evidence =
            pair.precondition.as_ref().map_or(Evidence::Tested, |_| get_evidence(&verdicts[1]));
        pair.has_obligation = !matches!(verdicts[0], Verdict::Unsupported(_));
        for (index, verdict) in verdicts.into_iter().enumerate().rev() {
            match verdict {
                Verdict::Refuted(cases) => {
                    let new_cases = Vec::from_iter(
                        cases
                            .into_iter()
                            .filter(|case| !counterexamples[known_count..].contains(case)),
                    );
                    counterexamples.extend(new_cases);
                }
                Verdict::RefutedInTests(cases) => {
                    pair.overflow_witness = self.format_overflow_witness(&cases)?;
                    match pair.overflow_witness {
                        Some(_) => (pair.evidence, pair.precondition_evidence) = (Evidence::Tested, Evidence::Tested),
                        None => pair.obstacle = Some("it fails with the overflow checks and debug assertions of `cargo test`".into()),
                    }
                }
                // The argument condition has no evidence of its own to explain.
                _ if index == 2 => {}
                Verdict::Unproved(reason) => pair.obstacle = Some(reason),
                Verdict::Unsupported(error) => pair.obstacle = Some(error.to_string()),
                Verdict::Proved => {}
            }
        }
        if counterexamples.len() == known_count {
            return Ok(false);
        }
        let mut learned =
            self.profile.learn_pair(self.release_driver, operations, counterexamples)?;
        if iteration >= PRUNING_ITERATION
            || counterexamples.iter().any(|case| case.length() > Case::MAX_EXPANDED_CALL_COUNT)
        {
            self.prune_formulas(operations, &mut learned, iteration > PRUNING_ITERATION);
        }
        *pair = describe::describe_pair(self.subject, operations, &learned);
        Ok(true)
    }

    /// Removes each conjunction that is refuted, and with `requires_proof` each that is not proved.
    fn prune_formulas(
        &mut self,
        operations: [usize; 2],
        learned: &mut Learned,
        requires_proof: bool,
    ) {
        let subject = self.subject;
        let create_goal = |formula: &Formula| Commutation {
            operations,
            condition: subject.condition(formula, operations, [1, 2]),
        };
        let formulas = [&mut learned.condition, &mut learned.precondition].map(|formula| {
            let conjunctions = formula
                .conjunctions()
                .into_iter()
                .map(|literals| Formula::joined(literals, Formula::And));
            (Vec::from_iter(conjunctions), formula)
        });
        self.compile_goals(
            formulas.iter().flat_map(|(conjunctions, _)| conjunctions).map(create_goal).collect(),
        );
        for (mut conjunctions, formula) in formulas {
            let count = conjunctions.len();
            conjunctions.retain(|conjunction| match self.prove(&create_goal(conjunction)) {
                Verdict::Proved | Verdict::RefutedInTests(_) => true,
                Verdict::Unproved(_) | Verdict::Unsupported(_) => !requires_proof,
                Verdict::Refuted(_) => false,
            });
            if conjunctions.len() < count {
                *formula = Formula::joined(conjunctions, Formula::Or);
            }
        }
    }

    pub(super) fn prove_claim(&mut self, claim: &mut Claim) -> Result<(), Error> {
        let Some(goal) = create_claim_goal(self.subject, claim) else { return Ok(()) };
        match (self.prove(&goal), &mut claim.verdict) {
            (Verdict::Proved, ClaimVerdict::Holds { evidence, .. }) => *evidence = Evidence::Proved,
            (Verdict::RefutedInTests(cases), verdict) => {
                self.format_overflow_witness(&cases)?
                    .into_iter()
                    .for_each(|witness| *verdict = ClaimVerdict::Refuted { witness });
            }
            (Verdict::Refuted(cases), _) => {
                let learned =
                    self.profile.learn_pair(self.release_driver, goal.operations, &cases)?;
                let mut checked =
                    describe::describe_checked_claims(self.subject, &learned).into_iter();
                if let Some(update) = checked
                    .find(|other| (&other.method, other.ordinal) == (&claim.method, claim.ordinal))
                {
                    claim.verdict = update.verdict;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Proves the likely invariants, and adds those over the fields.
    pub(super) fn prove_invariants(&self, invariants: &mut Vec<Invariant>) {
        for invariant in
            invariants.iter_mut().filter(|invariant| self.prover.prove_invariant(&invariant.text))
        {
            invariant.evidence = Evidence::Proved;
        }
        let field_invariants = self.prover.list_field_invariants().into_iter();
        invariants.splice(
            ..0,
            field_invariants.map(|text| Invariant {
                text,
                evidence: Evidence::Proved,
                is_over_fields: true,
            }),
        );
    }

    /// Counterexamples reach states that sampling did not, and those may violate a likely invariant.
    pub(super) fn remove_refuted_invariants(
        &mut self,
        invariants: &mut Vec<Invariant>,
    ) -> Result<(), Error> {
        let is_proved = |invariant: &Invariant| invariant.evidence == Evidence::Proved;
        if !self.counterexamples.is_empty() && !invariants.iter().all(is_proved) {
            let unrefuted =
                self.profile.learn_invariants(self.release_driver, &self.counterexamples)?;
            let texts =
                Vec::from_iter(unrefuted.iter().map(|formula| self.subject.invariant(formula)));
            invariants.retain(|invariant| is_proved(invariant) || texts.contains(&invariant.text));
        }
        Ok(())
    }

    fn prove(&mut self, goal: &Commutation) -> Verdict {
        self.prover.prove(goal, &mut |build_profile, case| {
            let driver = match build_profile {
                Profile::Release => Some(&mut self.release_driver),
                Profile::Test => self.test_driver.as_mut(),
            };
            // A case that the driver cannot run refutes nothing.
            driver.is_some_and(|driver| {
                self.profile.confirms_counterexample(*driver, case).unwrap_or(false)
            })
        })
    }
}

fn get_evidence(verdict: &Verdict) -> Evidence {
    if *verdict == Verdict::Proved { Evidence::Proved } else { Evidence::Tested }
}

/// If `pair` has cases, derives its formulas and its evidence from theirs. An inconclusive case has
/// the condition `false`, which needs no proof.
fn combine_case_proofs(pair: &mut Pair) {
    if pair.cases.is_empty() {
        return;
    }
    pair.combine_cases();
    pair.is_overflow_check_pending |= pair.cases.iter().any(|case| case.is_overflow_check_pending);
    pair.obstacle = pair.cases.iter().find_map(|case| case.obstacle.clone());
    pair.has_obligation = pair.cases.iter().all(|case| case.has_obligation);
    if pair.is_provable() && pair.cases.iter().all(|case| case.evidence != Evidence::Tested) {
        pair.evidence = Evidence::Proved;
    }
    let is_proved =
        |case: &Pair| case.precondition.is_none() || case.precondition_evidence == Evidence::Proved;
    if pair.is_provable() && pair.precondition.is_some() && pair.cases.iter().all(is_proved) {
        pair.precondition_evidence = Evidence::Proved;
    }
}

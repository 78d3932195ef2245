//! Checks results that were learned in the release profile against the build of `cargo test`, in
//! which overflow and `debug_assert!` panic.
//!
//! Each method first runs on both builds with boundary values. Only the pairs of a method that
//! behaves differently there are attacked, and only their witnesses are replayed. A failure that
//! the release build shares is no matter of overflow, so its pair is learned again from it.

use std::sync::Arc;

use commute::{
    Attack, BatchResult, Case, CyclicCallSequence, Driver, Error, Experiment, Formula, Outcome,
    Program, Role, RunOption, Script, TraceKind, TypeProfile, Witness,
};
use driver::Executable;
use rustc_hash::FxHashSet;
use subject::harness;
use subject::table::Subject;

use super::pipeline::Pipeline;
use super::report::{Claim, ClaimVerdict, Evidence, Pair, TypeReport};
use super::session::Session;
use super::{Event, Failure, describe};

const SCREENING_TRIAL_COUNT: usize = 400;
const ATTACK_TRIAL_COUNT: usize = 1500;
const CLAIM_TRIAL_COUNT: usize = 10_000;
/// How many times a pair is learned again from failures of the release build.
const MAX_RELEARNING_COUNT: usize = 3;

/// The first line of a witness that panics or finds no difference under `cargo test`.
pub const RELEASE_ONLY_COMMENT: &str =
    "// This needs the release profile: run it with `cargo test --release`.";
pub(super) const TEST_ONLY_COMMENT: &str =
    "// This needs overflow checks and debug assertions, as under `cargo test`.";

struct OverflowCheck<'a> {
    subject: &'a Subject,
    profile: &'a TypeProfile,
    release_driver: &'a mut dyn Driver,
    test_driver: &'a mut dyn Driver,
    /// The operations that behaved differently in the two builds.
    affected_operations: FxHashSet<usize>,
}

impl Session<'_> {
    /// Returns the driver with the checks of `cargo test`, which the first call builds.
    pub(super) fn get_test_executable(&self) -> Result<&Executable, Failure> {
        let build = || harness::build_for_tests(self.krate, self.subjects);
        self.test_executable.get_or_init(build).as_ref().map_err(Failure::clone)
    }

    /// Checks the pairs of `report` that are pending, and the claims about them, until the deadline.
    pub(super) fn check_overflow(
        &self,
        pipeline: &mut Pipeline,
        profile: &TypeProfile,
        release_driver: &mut dyn Driver,
        report: &mut TypeReport,
    ) -> Result<(), Failure> {
        if profile.is_past_deadline() || !report.pairs.iter().any(|it| it.is_overflow_check_pending)
        {
            return Ok(());
        }
        pipeline.report_activity(&format!("checking {} for overflow", self.subject.name));
        let executable = match self.get_test_executable() {
            Ok(executable) => executable,
            // Results cannot be false in a build that does not exist.
            Err(Failure { location, message }) => {
                let message = format!(
                    "overflow is not checked, since the build for `cargo test` fails: {message}"
                );
                (pipeline.emit)(Event::Warning(Failure { location, message }));
                pipeline.is_complete = false;
                report.pairs.iter_mut().for_each(Pair::finish_overflow_check);
                return Ok(());
            }
        };
        pipeline.record_test_fingerprint(self.key, self.krate, self.subject);
        let mut test_driver = executable.driver(self.index, Arc::new(profile.interface().clone()));
        let mut check =
            OverflowCheck::new(self.subject, profile, report, [release_driver, &mut test_driver])
                .map_err(|error| self.locate_error(error))?;
        for pair in report.pairs.iter_mut().filter(|pair| pair.is_overflow_check_pending) {
            let mut checked = pair.clone();
            check
                .check_pair(&mut checked, &mut report.claims)
                .map_err(|error| self.locate_error(error))?;
            // An attack that the deadline cut short is no evidence.
            if profile.is_past_deadline() {
                break;
            }
            *pair = checked;
            (pipeline.emit)(Event::Pair(pipeline.types.len(), pair.clone().into()));
        }
        Ok(())
    }
}

impl<'a> OverflowCheck<'a> {
    /// Compares the methods of `report` in the two builds.
    fn new(
        subject: &'a Subject,
        profile: &'a TypeProfile,
        report: &TypeReport,
        [release_driver, test_driver]: [&'a mut dyn Driver; 2],
    ) -> Result<OverflowCheck<'a>, Error> {
        let mut driver = DifferentialDriver {
            release_driver,
            test_driver,
            affected_operations: FxHashSet::default(),
        };
        for method in report.methods.iter().filter_map(|name| subject.method(name)) {
            let attack = Attack {
                methods: [method; 2],
                condition: &Formula::FALSE,
                precondition: &Formula::FALSE,
                trial_count: SCREENING_TRIAL_COUNT,
                prefers_boundary_values: true,
            };
            profile.attack_pair(&mut driver, attack)?;
        }
        let DifferentialDriver { release_driver, test_driver, affected_operations } = driver;
        Ok(OverflowCheck { subject, profile, release_driver, test_driver, affected_operations })
    }

    /// Checks `pair` and the `claims` about it.
    fn check_pair(&mut self, pair: &mut Pair, claims: &mut [Claim]) -> Result<(), Error> {
        let methods = [&pair.first, &pair.second].map(|call| self.subject.method(&call.method));
        let has_claims = claims.iter().any(|claim| claim.is_about(pair));
        let is_affected =
            has_claims || methods.iter().flatten().any(|it| self.affected_operations.contains(it));
        let is_checked = is_affected && pair.evidence != Evidence::Inconclusive;
        if is_checked && pair.cases.is_empty() {
            self.attack(
                pair,
                claims,
                if has_claims { CLAIM_TRIAL_COUNT } else { ATTACK_TRIAL_COUNT },
            )?;
        } else if is_checked {
            for case in &mut pair.cases {
                self.attack(case, claims, ATTACK_TRIAL_COUNT)?;
            }
            pair.combine_cases();
        }
        pair.finish_overflow_check();
        Ok(())
    }

    fn attack(
        &mut self,
        pair: &mut Pair,
        claims: &mut [Claim],
        trial_count: usize,
    ) -> Result<(), Error> {
        let (subject, profile) = (self.subject, self.profile);
        let find_operation = |label: String| {
            let mut operations = subject.operations.iter();
            operations
                .position(|it| matches!(it.role, Role::Method | Role::Variant) && it.name == label)
        };
        let [Some(first), Some(second)] =
            [pair.first.label(), pair.second.label()].map(find_operation)
        else {
            return Ok(());
        };
        let (methods, mut cases) = ([first, second], Vec::new());
        loop {
            // A pair from the cache has its formulas only as text.
            let learned = match pair.learned.0.take().filter(|_| cases.is_empty()) {
                Some(learned) => learned,
                None => {
                    let learned = profile.learn_pair(self.release_driver, methods, &cases)?;
                    *pair = describe::describe_pair(subject, methods, &learned);
                    update_claims(claims, describe::describe_checked_claims(subject, &learned));
                    Arc::new(learned)
                }
            };
            let (condition, precondition) = (&learned.condition, &learned.precondition);
            let attack = Attack {
                methods,
                condition,
                precondition,
                trial_count,
                prefers_boundary_values: true,
            };
            let result = profile.attack_pair(self.test_driver, attack)?;
            let mut overflow_witnesses = Vec::new();
            let known_case_count = cases.len();
            for witness in result.condition.into_iter().chain(result.precondition) {
                match self.is_profile_independent(&witness)? {
                    true => cases.extend(create_case(witness)),
                    false => overflow_witnesses.push(witness),
                }
            }
            if cases.len() > known_case_count && known_case_count < MAX_RELEARNING_COUNT {
                continue;
            }
            pair.overflow_witness = overflow_witnesses
                .first()
                .map(|witness| self.format_witness(witness, TEST_ONLY_COMMENT));
            if let (Some(witness), Some(text)) = (&learned.witness, &mut pair.witness)
                && !self.is_profile_independent(witness)?
            {
                *text = format!("{RELEASE_ONLY_COMMENT}\n{text}");
            }
            let release_witnesses =
                learned.claims.iter().filter_map(|(index, result)| match result {
                    commute::ClaimTestResult::Refuted(witness) => {
                        Some((*index, witness, RELEASE_ONLY_COMMENT))
                    }
                    _ => None,
                });
            // A witness from the test build comes last and so takes precedence: it passes as it is.
            let test_witnesses =
                result.claims.iter().map(|(index, witness)| (*index, witness, TEST_ONLY_COMMENT));
            for (index, witness, comment) in release_witnesses.chain(test_witnesses) {
                let comment = if self.is_profile_independent(witness)? { "" } else { comment };
                let verdict =
                    ClaimVerdict::Refuted { witness: self.format_witness(witness, comment) };
                update_claims(claims, [describe::describe_checked_claim(subject, index, verdict)]);
            }
            return Ok(());
        }
    }

    fn format_witness(&self, witness: &Witness, comment: &str) -> String {
        format!("{comment}\n{}", describe::format_witness(self.subject, witness))
            .trim_start()
            .into()
    }

    /// Returns `true` if the calls of `witness` give the same replies in both builds.
    fn is_profile_independent(&mut self, witness: &Witness) -> Result<bool, Error> {
        let [first, second] = &witness.calls;
        let sides = [[first, second], [second, first]].map(|pair| {
            witness.state.calls.iter().chain(pair).chain(&witness.continuation).cloned().collect()
        });
        let state = Script { constructor: witness.state.constructor.clone(), calls: Vec::new() };
        let repeated_setup_calls = witness.repeated_setup_calls.clone().map(|(call, length)| {
            (0, CyclicCallSequence { program: Program::new(vec![call]), length })
        });
        let batch = [Experiment { repeated_setup_calls, ..Experiment::compare(state, sides) }];
        let options = self.profile.run_options();
        Ok(self.release_driver.run(&batch, options)? == self.test_driver.run(&batch, options)?)
    }
}

fn create_case(witness: Witness) -> Option<Case> {
    let Witness { state, repeated_setup_calls: None, calls, .. } = witness else { return None };
    Some(Case { state, repeats: 0, calls })
}

/// Replaces each of `claims` that one of the `updates` refutes.
fn update_claims(claims: &mut [Claim], updates: impl IntoIterator<Item = Claim>) {
    for update in
        updates.into_iter().filter(|it| matches!(it.verdict, ClaimVerdict::Refuted { .. }))
    {
        let is_same =
            |claim: &&mut Claim| (&claim.method, claim.ordinal) == (&update.method, update.ordinal);
        if let Some(claim) = claims.iter_mut().find(is_same) {
            claim.verdict = update.verdict;
        }
    }
}

/// Answers as the test build does, and records each operation whose reply differs in the other.
struct DifferentialDriver<'a> {
    release_driver: &'a mut dyn Driver,
    test_driver: &'a mut dyn Driver,
    affected_operations: FxHashSet<usize>,
}

impl Driver for DifferentialDriver<'_> {
    fn run_traced(
        &mut self,
        batch: &[Experiment],
        options: &[RunOption],
        trace_kind: Option<TraceKind>,
    ) -> Result<BatchResult, Error> {
        let result = self.test_driver.run_traced(batch, options, trace_kind)?;
        let expected_outcomes = self.release_driver.run(batch, options)?;
        for (experiment, pair) in batch.iter().zip(result.outcomes.iter().zip(&expected_outcomes)) {
            let (Outcome::Completed { sides, .. }, Outcome::Completed { sides: expected, .. }) =
                pair
            else {
                continue;
            };
            for side in 0..2 {
                let index =
                    sides[side].iter().zip(&expected[side]).position(|(left, right)| left != right);
                self.affected_operations
                    .extend(index.map(|index| experiment.sides[side][index].operation));
            }
        }
        Ok(result)
    }
}

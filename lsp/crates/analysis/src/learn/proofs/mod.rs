//! Proves what was learned: connects the reports to `prove`.

mod overflow_witness;
mod upgrade;

use std::cell::OnceCell;
use std::sync::Arc;

use commute::{Driver, Error, Role, TypeProfile};
use prove::{Commutation, Compilation, Goal, Prover, Translation, TranslationError};
use subject::source::{Crate, Files, Profile};
use subject::table::Subject;

use super::pipeline::{Pipeline, create_build_options};
use super::report::{Claim, ClaimVerdict, Evidence, Pair, TypeReport};
use super::session::Session;
use super::{Event, Request};
use upgrade::Upgrade;

/// The MIR of a crate, which is compiled when the first of its types is proved.
pub(super) struct LazyCompilation<'a> {
    krate: &'a Crate,
    compilation: OnceCell<Result<Compilation<'a>, TranslationError>>,
}

impl<'a> LazyCompilation<'a> {
    pub(super) fn new(krate: &'a Crate) -> LazyCompilation<'a> {
        LazyCompilation { krate, compilation: OnceCell::new() }
    }

    fn get(&self) -> &Result<Compilation<'a>, TranslationError> {
        self.compilation.get_or_init(|| Compilation::new(self.krate))
    }
}

impl Session<'_> {
    /// Upgrades the results of `report`, and emits each when it is final.
    pub(super) fn prove(
        &self,
        compilation: &LazyCompilation,
        profile: &TypeProfile,
        driver: &mut dyn Driver,
        pipeline: &mut Pipeline,
        report: &mut TypeReport,
    ) -> Result<(), Error> {
        let (type_index, emit, subject) = (pipeline.types.len(), &mut pipeline.emit, self.subject);
        let total = report.pairs.len();
        let create_progress =
            |done| Event::Progress { message: format!("proving {}", subject.name), done, total };
        emit(create_progress(0));
        let likely_invariants =
            Vec::from_iter(report.invariants.iter().map(|invariant| invariant.text.clone()));
        let compilation = compilation.get().as_ref().map_err(TranslationError::clone);
        let mut translation = compilation.clone().and_then(|compilation| {
            let commutations = report
                .pairs
                .iter()
                .flat_map(Pair::list_provable_parts)
                .flat_map(|pair| list_goals(subject, pair));
            let commutations = commutations
                .chain(report.claims.iter().filter_map(|claim| create_claim_goal(subject, claim)));
            let invariants = likely_invariants.iter().cloned().map(Goal::Invariant);
            compilation.prepare(&[(
                subject,
                &Vec::from_iter(commutations.map(Goal::Commutation).chain(invariants)),
            )]);
            Translation::new(compilation, subject, profile.interface())
        });
        let mut test_driver = None;
        if let Ok(translation) = &mut translation {
            translation.validate(Profile::Release, driver)?;
            if translation.depends_on_profile()
                && let Ok(executable) = self.get_test_executable()
            {
                let test_driver = test_driver
                    .insert(executable.driver(self.index, Arc::new(profile.interface().clone())));
                translation.validate(Profile::Test, test_driver)?;
            }
        }
        let prover =
            translation.as_ref().map_err(TranslationError::clone).and_then(|translation| {
                Prover::new(translation, &likely_invariants, pipeline.options.deadline)
            });
        let (prover, compilation) = match prover.and_then(|prover| Ok((prover, compilation?))) {
            Ok(both) => both,
            Err(error) => {
                for pair in &mut report.pairs {
                    pair.obstacle = Some(error.to_string());
                    emit(Event::Pair(type_index, pair.clone().into()));
                }
                return Ok(());
            }
        };
        let mut upgrade = Upgrade {
            subject,
            profile,
            compilation,
            prover: &prover,
            release_driver: driver,
            test_driver: test_driver.as_mut().map(|driver| driver as &mut dyn Driver),
            counterexamples: Vec::new(),
        };
        upgrade.prove_invariants(&mut report.invariants);
        emit(Event::Invariants(type_index, report.invariants.clone()));
        let mut done_count = 0;
        upgrade.prove_pairs(&mut report.pairs, &mut |pair, is_final| {
            done_count += usize::from(is_final);
            emit(Event::Pair(type_index, pair.clone().into()));
            emit(create_progress(done_count));
        })?;
        upgrade.remove_refuted_invariants(&mut report.invariants)?;
        emit(Event::Invariants(type_index, report.invariants.clone()));
        report
            .claims
            .iter_mut()
            .take_while(|_| !profile.is_past_deadline())
            .try_for_each(|claim| upgrade.prove_claim(claim))?;
        emit(Event::Claims(type_index, report.claims.clone()));
        Ok(())
    }
}

/// Returns the proof obligation of a pair's condition as an SMT-LIB script, or why there is none.
/// It runs cargo, and so needs a trusted workspace.
pub fn obligation(request: &Request, report: &TypeReport, pair: &Pair) -> Result<String, String> {
    let (options, _temporary_directory) =
        create_build_options(request).map_err(|error| error.to_string())?;
    let krate = &Crate::compile_file(&request.path, &Files::new(&request.unsaved), &options)
        .map_err(|error| error.to_string())?;
    let type_path =
        format!("crate::{}{}", report.path, report.instance.trim_start_matches(&report.name));
    let report_change = || "the code has changed since this pair was learned".to_string();
    let subject = krate.subjects(None, Some(&type_path)).pop().ok_or_else(report_change)?;
    let goal = list_goals(&subject, pair).into_iter().next().ok_or_else(report_change)?;
    let format_obligation = || {
        let (compilation, interface) = (Compilation::new(krate)?, subject.interface());
        compilation.prepare(&[(&subject, &[Goal::Commutation(goal.clone())])]);
        let translation = Translation::new(&compilation, &subject, &interface)?;
        Prover::new(&translation, &[], None)?.format_obligation(&goal)
    };
    format_obligation().map_err(|error| error.to_string())
}

/// Returns the indices of the methods or variants that have these labels.
fn find_operations(subject: &Subject, labels: [&str; 2]) -> Option<[usize; 2]> {
    let [first, second] = labels.map(|label| {
        subject.operations.iter().position(|operation| {
            matches!(operation.role, Role::Method | Role::Variant) && operation.name == label
        })
    });
    Some([first?, second?])
}

/// Returns the goals of the condition, the precondition and the argument condition of `pair`, in
/// that order. It is empty if the type no longer has the methods.
fn list_goals(subject: &Subject, pair: &Pair) -> Vec<Commutation> {
    let conditions = [
        &*pair.condition,
        pair.precondition.as_deref().unwrap_or("false"),
        &pair.argument_condition,
    ];
    let goals =
        find_operations(subject, [&pair.first.label(), &pair.second.label()]).map(|operations| {
            conditions.map(|condition| Commutation { operations, condition: condition.into() })
        });
    goals.into_iter().flatten().collect()
}

/// Returns `None` unless `claim` is about two calls and has held so far.
fn create_claim_goal(subject: &Subject, claim: &Claim) -> Option<Commutation> {
    let label = claim
        .variant
        .as_ref()
        .map_or(claim.method.clone(), |variant| format!("{}::{variant}", claim.method));
    let is_provable = claim.law.is_none() && matches!(claim.verdict, ClaimVerdict::Holds { .. });
    let operations = find_operations(subject, [&label, &claim.other]).filter(|_| is_provable)?;
    Some(Commutation {
        operations,
        condition: claim.condition.clone().unwrap_or_else(|| "true".into()),
    })
}

impl Pair {
    fn is_provable(&self) -> bool {
        self.evidence != Evidence::Inconclusive && self.overflow_witness.is_none()
    }

    /// Returns its cases, or the pair itself if it has none, without those that cannot be proved.
    fn list_provable_parts(&self) -> impl Iterator<Item = &Pair> {
        self.cases
            .iter()
            .chain(self.cases.is_empty().then_some(self))
            .filter(|part| part.is_provable())
    }

    fn forget_proofs(&mut self) {
        if self.reason.is_none() {
            (self.evidence, self.precondition_evidence) = (Evidence::Tested, Evidence::Tested);
            (self.obstacle, self.has_obligation) = (None, false);
        }
        self.cases.iter_mut().for_each(Pair::forget_proofs);
    }
}

impl TypeReport {
    /// Keeps only what sampling has shown. A proof depends on more code than a sample does.
    pub(super) fn forget_proofs(&mut self) {
        self.pairs.iter_mut().for_each(Pair::forget_proofs);
        self.invariants.retain(|invariant| !invariant.is_over_fields);
        self.invariants.iter_mut().for_each(|invariant| invariant.evidence = Evidence::Tested);
        for claim in &mut self.claims {
            if let ClaimVerdict::Holds { evidence, .. } = &mut claim.verdict {
                *evidence = Evidence::Tested;
            }
        }
    }
}

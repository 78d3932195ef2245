//! Converts the learner's results into reports, in the user's names and in Rust.

use commute::{
    AbnormalTermination, ClaimTestResult, Exclusion, Formula, Learned, MissingEvidence, Role,
    TypeProfile,
};
use subject::table::{self, Subject};

use super::report::{
    Call, Claim, ClaimVerdict, Evidence, Invariant, LearnedFormulas, Pair, Skipped, TypeReport,
};

/// Returns the report on a type that gives no results. Its claims must not pass for checked.
pub(super) fn describe_failure(
    subject: &Subject,
    problem: String,
    requested_methods: &[String],
) -> TypeReport {
    let mut report =
        TypeReport { problem: Some(problem), ..create_report(subject, None, requested_methods) };
    complete_claims(&mut report, subject, requested_methods);
    set_claim_locations(&mut report.claims, subject);
    report
}

/// Returns the report before any pair is learned. Without a profile, no method gets pairs.
pub(super) fn create_report(
    subject: &Subject,
    profile: Option<&TypeProfile>,
    requested_methods: &[String],
) -> TypeReport {
    let is_requested =
        |name: &String| requested_methods.is_empty() || requested_methods.contains(name);
    let mut report = TypeReport {
        name: subject.name.clone(),
        path: subject.path.clone(),
        library: subject.library.clone(),
        instance: subject.instance.clone(),
        private: subject.private.clone(),
        gaps: subject.gaps.clone(),
        has_namesake: subject.has_namesake,
        argument_traits: subject.list_argument_traits(),
        ..TypeReport::default()
    };
    let mut skipped = subject.skipped.clone();
    for (index, operation) in subject.operations.iter().enumerate() {
        if let Some(profile) =
            profile.filter(|_| operation.role == Role::Method && is_requested(&operation.name))
        {
            match profile.get_exclusion(index) {
                Some(exclusion) => {
                    skipped.push((operation.name.clone(), describe_exclusion(exclusion).into()))
                }
                None => report.methods.push(operation.name.clone()),
            }
        }
    }
    skipped.retain(|(method, _)| is_requested(method));
    report.skipped =
        skipped.into_iter().map(|(method, reason)| Skipped { method, reason }).collect();
    report
}

fn describe_exclusion(exclusion: Exclusion) -> &'static str {
    match exclusion {
        Exclusion::TerminatesAbnormally(AbnormalTermination::Timeout) => {
            "hangs, even on small arguments"
        }
        Exclusion::TerminatesAbnormally(AbnormalTermination::Crash) => {
            "aborts or runs out of memory, even on small arguments"
        }
        Exclusion::NeverReturns => "panics on every call that was tried",
        Exclusion::Nondeterministic => "behaves differently in identical runs",
        Exclusion::NeedsNondeterministicValue => "takes values that differ between identical runs",
    }
}

/// What an inconclusive pair's trials did not reach or observe, and what the user can configure.
fn explain_missing_evidence(subject: &Subject, learned: &Learned) -> Option<String> {
    let get_name = |index: usize| &subject.operations[index].name;
    Some(match learned.missing_evidence? {
        MissingEvidence::NoEffect(method) => format!(
            "no call of `{}` changed the object; give example values for its arguments, or a \
             constructor for a state in which it has an effect, in speclens.toml",
            get_name(method)
        ),
        MissingEvidence::UnobservedEffect(method) => {
            let skipped = subject.interface().skipped_observers;
            let observers = match skipped.is_empty() {
                true => "the methods that could show it are skipped".into(),
                false => format!("`{}` is skipped", skipped.join("`, `")),
            };
            format!(
                "no observer shows what `{}` writes, and {observers}; give generators for the \
                 observer's arguments in speclens.toml, or derive `PartialEq`",
                get_name(method)
            )
        }
        MissingEvidence::DeniedIo(method) => format!(
            "the sandbox denied the I/O of `{}`; choose an in-memory instance or constructor in \
             speclens.toml",
            get_name(method)
        ),
        MissingEvidence::TooFewTrials => "too few trials completed both calls without a panic, \
            hang or abort; give example values for their arguments in speclens.toml"
            .into(),
    })
}

/// Describes a call of a method or of a variant, whose variables end in `number`.
pub(super) fn describe_call(
    subject: &Subject,
    index: usize,
    number: usize,
    claim: Option<String>,
) -> Call {
    let (operation, variant) = (&subject.operations[index], subject.find_variant(index));
    let (args, result) = operation.variables(number);
    let arg_types = operation.parameters.iter().map(|parameter| subject.type_text(&parameter.ty));
    Call {
        method: subject.operations[variant.map_or(index, |it| it.method)].name.clone(),
        variant: variant.map(|it| it.name.clone()),
        patterns: variant.map(|it| subject.group_fields(it, args.clone())).unwrap_or_default(),
        args,
        result,
        arg_types: arg_types.collect(),
        result_type: subject.type_text(&operation.owned_result()),
        claim,
    }
}

pub(super) fn describe_pair(subject: &Subject, methods: [usize; 2], learned: &Learned) -> Pair {
    let call = |own: usize| {
        let other = &subject.operations[methods[1 - own]].name;
        let start = match subject.find_variant(methods[own]) {
            Some(variant) => format!("/// `{}` commutes with `{other}`", variant.name),
            None => format!("/// Commutes with `{other}`"),
        };
        // In a claim, the variables of the documented method end in 1.
        let claim =
            match subject.condition(&learned.condition, methods, [1 + own, 2 - own]).as_str() {
                "false" => None,
                "true" => Some(format!("{start}.")),
                condition => Some(format!("{start} when `{condition}`.")),
            };
        describe_call(subject, methods[own], own + 1, claim)
    };
    let precondition = Some(&learned.precondition).filter(|&formula| *formula != Formula::FALSE);
    let reason = explain_missing_evidence(subject, learned);
    let evidence = if reason.is_some() { Evidence::Inconclusive } else { Evidence::Tested };
    Pair {
        first: call(0),
        second: call(1),
        condition: subject.condition(&learned.condition, methods, [1, 2]),
        precondition: precondition.map(|formula| subject.condition(formula, methods, [1, 2])),
        argument_condition: subject.condition(&learned.argument_condition, methods, [1, 2]),
        overflow_witness: None,
        is_overflow_check_pending: true,
        learned: LearnedFormulas(Some(learned.clone().into())),
        other_witnesses: learned
            .other_witnesses
            .iter()
            .filter_map(|it| subject.witness(it))
            .collect(),
        cases: Vec::new(),
        evidence,
        precondition_evidence: evidence,
        reason,
        coverage_percent: learned
            .coverage
            .map(|it| (100 * it.executed_count / it.region_count) as u8),
        obstacle: None,
        has_obligation: false,
        trials: learned.statistics.trials as u64,
        witness: learned.witness.as_ref().and_then(|witness| subject.witness(witness)),
    }
}

pub(super) fn describe_invariant(subject: &Subject, formula: &Formula) -> Invariant {
    Invariant {
        text: subject.invariant(formula),
        evidence: Evidence::Tested,
        is_over_fields: false,
    }
}

pub(super) fn describe_claim(source: &table::Claim, verdict: ClaimVerdict) -> Claim {
    let table::Claim { method, ordinal, variant, law, other, condition, .. } = source.clone();
    let law = law.map(super::laws::get_law_name);
    Claim { method, ordinal, variant, law, other, condition, place: String::new(), verdict }
}

/// `index` counts the claims of `subject` that can be checked.
pub(super) fn describe_checked_claim(
    subject: &Subject,
    index: usize,
    verdict: ClaimVerdict,
) -> Claim {
    let source = subject.claims.iter().filter(|claim| claim.check.is_ok()).nth(index);
    describe_claim(source.expect("the interface lists the claims that can be checked"), verdict)
}

pub(super) fn format_witness(subject: &Subject, witness: &commute::Witness) -> String {
    let comment = "// The orders differ in an object that a call returns or writes to.";
    subject.witness(witness).unwrap_or_else(|| comment.into())
}

/// Returns the verdicts on the claims about one pair.
pub(super) fn describe_checked_claims(subject: &Subject, learned: &Learned) -> Vec<Claim> {
    let verdicts = learned.claims.iter().map(|(index, result)| {
        let verdict = match result {
            ClaimTestResult::Panics => ClaimVerdict::Invalid {
                reason: "its condition panics wherever the calls do not commute".into(),
            },
            ClaimTestResult::NotEvaluated | ClaimTestResult::NotRefuted
                if let Some(reason) = explain_missing_evidence(subject, learned) =>
            {
                ClaimVerdict::Inconclusive { reason }
            }
            ClaimTestResult::NotEvaluated | ClaimTestResult::NotRefuted => ClaimVerdict::Holds {
                evidence: Evidence::Tested,
                trials: learned.statistics.trials as u64,
            },
            ClaimTestResult::Refuted(witness) => {
                ClaimVerdict::Refuted { witness: format_witness(subject, witness) }
            }
        };
        describe_checked_claim(subject, *index, verdict)
    });
    verdicts.collect()
}

/// Puts the claims in source order, with a reason for each that got no verdict.
pub(super) fn complete_claims(
    report: &mut TypeReport,
    subject: &Subject,
    requested_methods: &[String],
) {
    let is_requested =
        |name: &String| requested_methods.is_empty() || requested_methods.contains(name);
    let claims = subject.claims.iter().filter(|claim| {
        let other_method = claim.other.split("::").next().unwrap_or_default().to_string();
        is_requested(&claim.method) && (claim.law.is_some() || is_requested(&other_method))
    });
    let claims = claims.map(|source| {
        let is_pending = |claim: &Claim| {
            matches!(claim.verdict, ClaimVerdict::Holds { .. })
                && report
                    .pairs
                    .iter()
                    .any(|pair| pair.is_overflow_check_pending && claim.is_about(pair))
        };
        let checked = report
            .claims
            .iter()
            .find(|claim| is_same(claim, source) && !is_pending(claim))
            .cloned();
        checked.unwrap_or_else(|| {
            let skipped = [&source.method, &source.other].into_iter();
            let skipped = skipped
                .filter_map(|name| Some(format!("`{name}` {}", report.get_skip_reason(name)?)))
                .next();
            let reason = skipped
                .or(source.check.clone().err())
                .or(report
                    .problem
                    .as_ref()
                    .map(|problem| format!("the type got no results: {problem}")))
                .unwrap_or_else(|| commute::Error::Timeout.to_string());
            describe_claim(source, ClaimVerdict::Invalid { reason })
        })
    });
    report.claims = claims.collect();
}

/// Locations are not cached with the results, since edits elsewhere move them.
pub(super) fn set_claim_locations(claims: &mut [Claim], subject: &Subject) {
    for claim in claims {
        if let Some(source) = subject.claims.iter().find(|source| is_same(claim, source)) {
            claim.place = source.location.to_string();
        }
    }
}

fn is_same(claim: &Claim, source: &table::Claim) -> bool {
    (&claim.method, claim.ordinal) == (&source.method, source.ordinal)
}

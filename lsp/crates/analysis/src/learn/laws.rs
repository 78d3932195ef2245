//! Checks the laws of a replicated type, and describes the results in the user's names.

use commute::{
    CheckedLaw, CheckedLaws, Delivery, Driver, Error, LawKind, MissingLawEvidence, Propagation,
    Replication, TypeProfile,
};
use subject::table::{ClaimedLaw, Subject};

use super::describe;
use super::report::{
    Claim, ClaimVerdict, DeliveryOrder, DeliveryResult, Diagram, DiagramRow, Evidence, Law,
    LawName, LawResult, LawVerdict,
};

/// Returns the laws that apply to `subject`. With `requested_methods`, only those of these methods.
pub(super) fn check_laws(
    subject: &Subject,
    profile: &TypeProfile,
    driver: &mut dyn Driver,
    requested_methods: &[String],
) -> Result<Vec<Law>, Error> {
    let is_requested =
        |name: &String| requested_methods.is_empty() || requested_methods.contains(name);
    let mut laws = Vec::new();
    if let Some(replication) = subject.get_replication() {
        let consumers = replication.updates.iter().flat_map(|it| &it.message).map(|it| it.consume);
        let mut receivers = consumers.chain(replication.merges.iter().map(|merge| merge.operation));
        if requested_methods.is_empty()
            || receivers.any(|it| is_requested(&subject.operations[it].name))
        {
            let checked = profile.check_laws(driver, &replication)?;
            laws =
                Describer { subject, replication: &replication, checked: &checked }.describe_laws();
            laws.retain(|law| requested_methods.is_empty() || law.methods.iter().any(is_requested));
        }
    }
    let table = &subject.replicas;
    if laws.is_empty()
        && requested_methods.is_empty()
        && table.is_expected
        && !table.obstacles.is_empty()
    {
        laws.push(Law {
            law: LawName::Convergence,
            methods: Vec::new(),
            result: create_result(LawVerdict::Inconclusive, 0, Some(table.obstacles.join("; "))),
            delivery: Vec::new(),
            notes: Vec::new(),
        });
    }
    Ok(laws)
}

/// Returns the verdicts on those of the subject's law claims that `laws` decide.
pub(super) fn describe_law_claims(subject: &Subject, laws: &[Law]) -> Vec<Claim> {
    let claims = subject.claims.iter().filter_map(|claim| {
        let claimed = claim.law?;
        let is_merge_law = !matches!(claimed, ClaimedLaw::Convergence(_));
        let law = laws.iter().find(|law| {
            law.law == get_law_name(claimed)
                && (!is_merge_law || law.methods.contains(&claim.method))
        });
        let Some(law) = law else {
            let reason = subject.replicas.obstacles.first()?.clone();
            return Some(describe::describe_claim(claim, ClaimVerdict::Inconclusive { reason }));
        };
        // Without messages there is no delivery order, and a causal failure is one in any order.
        let weaker = law.delivery.iter().find(|it| match claimed {
            ClaimedLaw::Convergence(delivery) => get_delivery_order(delivery) == Some(it.order),
            _ => false,
        });
        let result = weaker.map_or(&law.result, |it| &it.result);
        let verdict = match result.verdict {
            LawVerdict::Holds => {
                ClaimVerdict::Holds { evidence: result.evidence, trials: result.trials }
            }
            LawVerdict::Refuted => {
                ClaimVerdict::Refuted { witness: result.witness.clone().unwrap_or_default() }
            }
            LawVerdict::Inconclusive => {
                ClaimVerdict::Inconclusive { reason: result.reason.clone().unwrap_or_default() }
            }
        };
        Some(describe::describe_claim(claim, verdict))
    });
    claims.collect()
}

pub(super) fn get_law_name(claimed: ClaimedLaw) -> LawName {
    match claimed {
        ClaimedLaw::Convergence(_) => LawName::Convergence,
        ClaimedLaw::Idempotence => LawName::Idempotence,
        ClaimedLaw::Symmetry => LawName::Symmetry,
        ClaimedLaw::Associativity => LawName::Associativity,
    }
}

fn get_delivery_order(delivery: Delivery) -> Option<DeliveryOrder> {
    match delivery {
        Delivery::Causal => None,
        Delivery::Reordered => Some(DeliveryOrder::Reordered),
        Delivery::Duplicated => Some(DeliveryOrder::Duplicated),
    }
}

fn create_result(verdict: LawVerdict, trial_count: usize, reason: Option<String>) -> LawResult {
    let evidence = if reason.is_some() { Evidence::Inconclusive } else { Evidence::Tested };
    LawResult {
        verdict,
        evidence,
        trials: trial_count as u64,
        reason,
        witness: None,
        diagram: None,
    }
}

struct Describer<'a> {
    subject: &'a Subject,
    replication: &'a Replication,
    checked: &'a CheckedLaws,
}

impl Describer<'_> {
    fn get_name(&self, operation: usize) -> String {
        self.subject.operations[operation].name.clone()
    }

    fn describe_laws(&self) -> Vec<Law> {
        let mut laws: Vec<Law> = Vec::new();
        for checked in &self.checked.results {
            let result = self.describe_result(checked);
            let name_merge =
                |merge: usize| vec![self.get_name(self.replication.merges[merge].operation)];
            let (law, methods) = match checked.kind {
                LawKind::Convergence(delivery)
                    if let Some(order) = get_delivery_order(delivery) =>
                {
                    // The causal result comes first.
                    laws[0].delivery.push(DeliveryResult { order, result });
                    continue;
                }
                LawKind::Convergence(_) => (LawName::Convergence, self.list_receiving_methods()),
                LawKind::Idempotence(merge) => (LawName::Idempotence, name_merge(merge)),
                LawKind::Symmetry(merge) => (LawName::Symmetry, name_merge(merge)),
                LawKind::Associativity(merge) => (LawName::Associativity, name_merge(merge)),
            };
            let notes = if law == LawName::Convergence { self.list_notes() } else { Vec::new() };
            laws.push(Law { law, methods, result, delivery: Vec::new(), notes });
        }
        laws
    }

    fn list_receiving_methods(&self) -> Vec<String> {
        let updates = self.replication.updates.iter().zip(&self.checked.propagations);
        let consumers = updates
            .filter(|(_, propagation)| {
                !matches!(propagation, Propagation::State | Propagation::Unused)
            })
            .filter_map(|(update, _)| Some(update.message.as_ref()?.consume));
        let merges =
            self.checked.merges.iter().map(|&merge| self.replication.merges[merge].operation);
        let mut names: Vec<String> = consumers.chain(merges).map(|it| self.get_name(it)).collect();
        names.sort();
        names.dedup();
        names
    }

    /// The role that each method had, so that the user can check the inference.
    fn list_notes(&self) -> Vec<String> {
        let list_updates = |expected: Propagation| -> Vec<String> {
            let updates = self.replication.updates.iter().zip(&self.checked.propagations);
            let matching = updates.filter(|(_, propagation)| **propagation == expected);
            matching.map(|(update, _)| self.get_name(update.operation)).collect()
        };
        let mut omitted = list_updates(Propagation::Unused);
        omitted.retain(|name| {
            self.subject.method(name).is_some_and(|it| {
                self.subject.operations[it].access != subject::table::Access::Shared
            })
        });
        omitted.extend(self.subject.replicas.omitted_methods.iter().cloned());
        let name_all =
            |operations: &[usize]| operations.iter().map(|&it| self.get_name(it)).collect();
        let groups: [(&str, Vec<String>); 8] = [
            ("Local updates", list_updates(Propagation::State)),
            ("Updates that return an operation", list_updates(Propagation::Applied)),
            ("Operations that their sender applies too", list_updates(Propagation::Prepared)),
            ("Encodings of the state", list_updates(Propagation::Export)),
            ("Sent after each update", list_updates(Propagation::Outbox)),
            ("Compared", name_all(&self.checked.observers)),
            ("Not compared, as local to a replica", name_all(&self.checked.local_observers)),
            ("Not called", omitted),
        ];
        let groups = groups.into_iter().filter(|(_, names)| !names.is_empty());
        groups.map(|(role, names)| format!("{role}: `{}`.", names.join("`, `"))).collect()
    }

    fn describe_result(&self, checked: &CheckedLaw) -> LawResult {
        let obstacles = &self.subject.replicas.obstacles;
        let reason = match &checked.verdict {
            commute::LawVerdict::Refuted(witness) => {
                let rendered = self.subject.render_law_witness(witness);
                let diagram =
                    rendered.as_ref().filter(|_| witness.executions.len() == 1).map(|it| {
                        let rows = it.events.iter().map(|event| DiagramRow {
                            column: event.replica,
                            text: event.text.clone(),
                            source_row: event.source_event,
                        });
                        Diagram { columns: it.replica_names.clone(), rows: rows.collect() }
                    });
                let result = create_result(LawVerdict::Refuted, checked.trial_count, None);
                return LawResult { witness: rendered.map(|it| it.code), diagram, ..result };
            }
            _ if !obstacles.is_empty() => obstacles.join("; "),
            commute::LawVerdict::Holds => {
                return create_result(LawVerdict::Holds, checked.trial_count, None);
            }
            commute::LawVerdict::Inconclusive(missing) => self.explain_missing_evidence(*missing),
        };
        create_result(LawVerdict::Inconclusive, checked.trial_count, Some(reason))
    }

    fn explain_missing_evidence(&self, missing: MissingLawEvidence) -> String {
        match missing {
            MissingLawEvidence::NoVisibleUpdate => {
                "no update that reaches another replica changed \
                an observer of shared state; `replicas.updates`, `replicas.apply` and \
                `replicas.observers` in speclens.toml can state the roles"
                    .into()
            }
            MissingLawEvidence::UpdateAlwaysPanics(update) => format!(
                "`{}` panicked on all generated arguments; a closure in `replicas.updates` of \
                 speclens.toml can compute valid ones",
                self.get_name(self.replication.updates[update].operation)
            ),
            MissingLawEvidence::NondeterministicObserver(observer) => format!(
                "the result of `{}` differs between identical runs; `replicas.observers` in \
                 speclens.toml can list deterministic observers",
                self.get_name(observer)
            ),
            MissingLawEvidence::TooFewTrials => {
                "too few trials completed without a panic, hang or abort before the time limit"
                    .into()
            }
        }
    }
}

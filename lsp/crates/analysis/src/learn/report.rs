//! What was learned, as plain data: the `--json` output, the cache entry and the server's input.

mod law;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use law::{
    DeliveryOrder, DeliveryResult, Diagram, DiagramRow, Law, LawName, LawResult, LawVerdict,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub types: Vec<TypeReport>,
    /// The targets that do not compile, and the claims that belong to no type that is learned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<files::Error>,
    /// The targets that are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<files::Error>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TypeReport {
    pub name: String,
    /// The name with its modules, which no other type of the crate shares: `map::Map`.
    pub path: String,
    /// The name of its crate, if that is a library.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// The type with its generic arguments: `Map<u32, i64>`.
    pub instance: String,
    /// Why nothing could be learned about the type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The methods that get pairs, in source order.
    pub methods: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// Methods that users of the type cannot call, and that are not called.
    pub private: Vec<String>,
    /// What else the results do not cover, each as a sentence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
    /// The name alone does not tell this type from another of the crate's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_namesake: bool,
    /// Those of `Clone` and `Debug` that the arguments of all methods implement.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub argument_traits: Vec<String>,
    pub pairs: Vec<Pair>,
    pub invariants: Vec<Invariant>,
    #[serde(default)]
    pub laws: Vec<Law>,
    pub claims: Vec<Claim>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub method: String,
    /// Continues a sentence that starts with the method's name: "takes a closure".
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Tested,
    Proved,
    /// The trials did not reach or observe what the result depends on.
    Inconclusive,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub first: Call,
    pub second: Call,
    /// Rust, over the arguments and results.
    pub condition: String,
    /// Rust, over the arguments and the observers of `self`.
    pub precondition: Option<String>,
    /// Rust, over the arguments alone. It is sound in every reachable state.
    pub argument_condition: String,
    pub evidence: Evidence,
    pub precondition_evidence: Evidence,
    /// For an inconclusive pair, what was not reached or observed and what to configure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The percentage of the two methods' source regions that the trials executed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage_percent: Option<u8>,
    /// Why the condition or the precondition is not proved, with code between backticks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
    /// Whether a proof of the condition was tried and could be put into clauses.
    #[serde(default)]
    pub has_obligation: bool,
    pub trials: u64,
    /// Rust statements that end in an assertion that the two orders differ.
    pub witness: Option<String>,
    /// Calls that a formula accepts and that fail to commute only under the checks of `cargo test`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overflow_witness: Option<String>,
    /// The pair has so far been tried only in the release profile.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_overflow_check_pending: bool,
    #[serde(skip)]
    pub learned: LearnedFormulas,
    /// Witnesses whose calls take other paths through the code than those of `witness`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_witnesses: Vec<String>,
    /// If a method takes an enum of operations, the result for each pair of variants.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Pair>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub method: String,
    /// The variant of the method's operation enum. Its fields replace the enum in `args`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// With a `variant`, a pattern for each of the method's parameters that together bind `args`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patterns: Vec<String>,
    pub args: Vec<String>,
    /// `None` for `()`.
    pub result: Option<String>,
    pub arg_types: Vec<String>,
    pub result_type: String,
    /// The doc line that claims the pair's condition on this call's method.
    pub claim: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invariant {
    /// Rust, over the type's observers: `len() <= 100`.
    pub text: String,
    pub evidence: Evidence,
    /// It comes from the prover, and is over the fields: `self.items.len() <= 100`.
    pub is_over_fields: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub method: String,
    /// Which of the method's claims this is, from 0.
    pub ordinal: usize,
    /// The variant of the method's operation enum that the claim is restricted to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// Set if it claims a law. For convergence, `method` is the name of the type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub law: Option<LawName>,
    /// The other method or variant, or a description of `law`.
    pub other: String,
    /// `None` claims that they always commute.
    pub condition: Option<String>,
    /// `FILE:LINE:COLUMN` of the doc line.
    pub place: String,
    #[serde(flatten)]
    pub verdict: ClaimVerdict,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum ClaimVerdict {
    Holds {
        evidence: Evidence,
        trials: u64,
    },
    Refuted {
        witness: String,
    },
    /// No trial refuted it, but its pair is inconclusive.
    Inconclusive {
        reason: String,
    },
    /// It names no method that was learned, or its condition does not compile.
    Invalid {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Commutes {
    Always,
    Conditionally,
    NotGuaranteed,
    Inconclusive,
}

/// The typed results behind a pair's text, within the run that learned them.
#[derive(Clone, Debug, Default)]
pub struct LearnedFormulas(pub(super) Option<std::sync::Arc<commute::Learned>>);

/// The text of a pair determines its formulas.
impl PartialEq for LearnedFormulas {
    fn eq(&self, _: &LearnedFormulas) -> bool {
        true
    }
}

impl Claim {
    pub(super) fn is_about(&self, pair: &Pair) -> bool {
        pair.get_calls_from(&self.method)
            .is_some_and(|(_, other)| self.other.split("::").next() == Some(&other.method))
    }
}

impl Pair {
    /// A pair with an overflow witness is not proved, and its claim would be refuted.
    pub(super) fn finish_overflow_check(&mut self) {
        self.cases.iter_mut().for_each(Pair::finish_overflow_check);
        (self.is_overflow_check_pending, self.learned) = (false, LearnedFormulas::default());
        if self.overflow_witness.is_some() {
            (self.evidence, self.precondition_evidence) = (Evidence::Tested, Evidence::Tested);
            (self.first.claim, self.second.claim) = (None, None);
        }
    }

    pub fn commutes(&self) -> Commutes {
        match (self.condition.as_str(), &self.precondition) {
            _ if self.evidence == Evidence::Inconclusive => Commutes::Inconclusive,
            ("true", _) if self.overflow_witness.is_none() => Commutes::Always,
            ("false", None) => Commutes::NotGuaranteed,
            _ => Commutes::Conditionally,
        }
    }

    /// The call of `method` and the other call, if `method` is one of the two.
    pub fn get_calls_from(&self, method: &str) -> Option<(&Call, &Call)> {
        [(&self.first, &self.second), (&self.second, &self.first)]
            .into_iter()
            .find(|(own, _)| own.method == method)
    }
}

impl Call {
    /// A pattern for each parameter of the method. Together they bind `args`.
    pub fn argument_patterns(&self) -> &[String] {
        if self.variant.is_some() { &self.patterns } else { &self.args }
    }

    /// The method's name, with the variant if there is one: `apply::Put`.
    pub fn label(&self) -> String {
        match &self.variant {
            Some(variant) => format!("{}::{variant}", self.method),
            None => self.method.clone(),
        }
    }
}

impl TypeReport {
    /// Adds the pair, or replaces an earlier result for its methods. Pairs stay in source order.
    pub fn set_pair(&mut self, pair: Pair) {
        let rank = |call: &Call| self.methods.iter().position(|method| *method == call.method);
        let key = |pair: &Pair| (rank(&pair.first), rank(&pair.second));
        match self.pairs.binary_search_by_key(&key(&pair), key) {
            Ok(index) => self.pairs[index] = pair,
            Err(index) => self.pairs.insert(index, pair),
        }
    }

    /// Each pair, or its cases if it has any.
    pub fn list_cases(&self) -> impl Iterator<Item = &Pair> + Clone {
        self.pairs.iter().flat_map(|pair| match pair.cases.is_empty() {
            true => std::slice::from_ref(pair),
            false => &pair.cases,
        })
    }

    /// The [`Call::label`] of each method, or of each of its variants, in source order.
    pub fn list_row_labels(&self) -> Vec<String> {
        let cases = self.pairs.iter().flat_map(|pair| &pair.cases);
        let calls = cases.flat_map(|case| [&case.first, &case.second]);
        let mut labels = Vec::new();
        for method in &self.methods {
            let start = labels.len();
            for label in calls.clone().filter(|call| call.method == *method).map(Call::label) {
                if !labels[start..].contains(&label) {
                    labels.push(label);
                }
            }
            labels.extend((labels.len() == start).then(|| method.clone()));
        }
        labels
    }

    /// Continues a sentence that starts with the method's name.
    pub fn get_skip_reason(&self, method: &str) -> Option<&str> {
        let skipped = self.skipped.iter().find(|skipped| skipped.method == method);
        let is_private = self.private.iter().any(|private| private == method);
        skipped.map(|skipped| skipped.reason.as_str()).or(is_private.then_some("is not public"))
    }

    /// How many pairs there are once all are learned.
    pub fn pair_count(&self) -> usize {
        self.methods.len() * (self.methods.len() + 1) / 2
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}({})", self.label(), self.args.join(", "))?;
        self.result.iter().try_for_each(|result| write!(out, " -> {result}"))
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Evidence::Tested => "tested",
            Evidence::Proved => "proved",
            Evidence::Inconclusive => "inconclusive",
        })
    }
}

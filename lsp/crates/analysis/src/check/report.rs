//! The result of one check, as `--json` prints it and the cache stores it.

use std::fmt;

use serde::{Deserialize, Serialize};
use smtlib::syntax::excerpt;

use super::{Backend, Warning};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckResult {
    pub verdict: Verdict,
    /// The backend that ran, or the requested one if the job was terminated.
    pub backend: Backend,
    /// A `define-fun` for every predicate if safe, or for every function if the kernel finds `sat`.
    pub model: Option<String>,
    /// The derivation of false, if unsafe. Its last step is the violated clause.
    pub trace: Option<Vec<Step>>,
    /// The reason for an unknown verdict.
    pub reason: Option<String>,
    pub stats: Stats,
    /// The solving time. For a `cached` result, it is that of the original run.
    pub seconds: f64,
    pub cached: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub invariants: Vec<Invariant>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heads: Vec<Head>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub annotations: Vec<Annotation>,
    /// They arrive after the verdict, in [`super::Event::Warnings`].
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Safe,
    Unsafe,
    Unknown,
    /// This and `Unsat` are for scripts that are not Horn.
    Sat,
    Unsat,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Stats {
    pub checks: u64,
    pub generalization_checks: u64,
    /// The number of cubes that the network labelled.
    pub predictions: u64,
    /// The number of predictions that no SMT check contradicted.
    pub hits: u64,
    /// An estimate of the SMT checks that those predictions avoided.
    pub checks_saved: i64,
    /// The number of training steps during this run.
    pub training_steps: u64,
    /// The number of lemmas restored from an earlier version of the file.
    pub recalled_lemmas: usize,
    /// The number of counterexample steps restored from an earlier version of the file.
    pub recalled_steps: usize,
    pub lemmas: u64,
    /// The maximum search depth.
    pub depth: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invariant {
    /// An index into the outline's predicates.
    pub predicate: usize,
    /// `inv(x, y)`.
    pub signature: String,
    /// The byte range of its `define-fun` in [`CheckResult::model`].
    pub definition: std::ops::Range<usize>,
    /// At least one infix conjunct, sorted by length. A truncated invariant ends in `…`.
    pub conjuncts: Vec<String>,
}

/// For a script that is not Horn: the value of a declared function, or that an assertion is in
/// the unsat core.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Annotation {
    /// An index into the outline's commands.
    pub command: usize,
    pub text: String,
}

/// An invariant at the head of a clause, in terms of that clause's variables.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    /// An index into the outline's clauses.
    pub clause: usize,
    /// As [`Invariant::conjuncts`], with a lower length limit.
    pub conjuncts: Box<[String]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// An index into the outline's clauses.
    pub clause: usize,
    /// The clause's 1-based line number. Only the command line sets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The clause's name, if it has one.
    pub label: Option<String>,
    /// The derived predicate, or `None` for false.
    pub predicate: Option<String>,
    /// The predicate's parameters, with their values.
    pub arguments: Vec<(String, String)>,
    /// The clause's variables, with their values.
    pub variables: Vec<(String, String)>,
    /// The earlier steps that this one uses, as indices into the trace.
    pub premises: Vec<usize>,
}

impl CheckResult {
    pub fn new(verdict: Verdict, backend: Backend) -> CheckResult {
        let (model, trace, reason, stats, seconds, cached, invariants, heads, warnings) =
            Default::default();
        CheckResult {
            verdict,
            backend,
            model,
            trace,
            reason,
            stats,
            seconds,
            cached,
            invariants,
            heads,
            annotations: Vec::new(),
            warnings,
        }
    }

    pub fn unknown(backend: Backend, reason: impl ToString) -> CheckResult {
        CheckResult {
            reason: Some(reason.to_string()),
            ..CheckResult::new(Verdict::Unknown, backend)
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Formats `x = 1, y = 2`.
pub(super) fn format_assignments(pairs: &[(String, String)]) -> String {
    Vec::from_iter(pairs.iter().map(|(name, value)| format!("{} = {value}", excerpt(name))))
        .join(", ")
}

/// `inv(x = 1, y = 2)`, or `false, with x = 1`.
impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.predicate {
            Some(name) if self.arguments.is_empty() => write!(formatter, "{}", excerpt(name)),
            Some(name) => {
                write!(formatter, "{}({})", excerpt(name), format_assignments(&self.arguments))
            }
            None if self.variables.is_empty() => write!(formatter, "false"),
            None => write!(formatter, "false, with {}", format_assignments(&self.variables)),
        }
    }
}

//! The results for merge laws and convergence, as plain data.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Evidence;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Law {
    pub law: LawName,
    /// The merge, or for convergence all methods through which a replica receives updates.
    pub methods: Vec<String>,
    #[serde(flatten)]
    pub result: LawResult,
    /// For convergence of operations, the results under weaker guarantees than causal,
    /// exactly-once delivery.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delivery: Vec<DeliveryResult>,
    /// What the simulation called and left out, each as a sentence with code between backticks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LawName {
    Convergence,
    Idempotence,
    Symmetry,
    Associativity,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LawResult {
    pub verdict: LawVerdict,
    pub evidence: Evidence,
    pub trials: u64,
    /// For an inconclusive result, what is missing, with code between backticks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Rust statements that end in an assertion that the law fails.
    pub witness: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagram: Option<Diagram>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LawVerdict {
    Holds,
    Refuted,
    Inconclusive,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeliveryResult {
    pub order: DeliveryOrder,
    #[serde(flatten)]
    pub result: LawResult,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryOrder {
    Reordered,
    Duplicated,
}

/// A convergence witness as a sequence diagram.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagram {
    /// The variable of each replica.
    pub columns: Vec<String>,
    pub rows: Vec<DiagramRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiagramRow {
    /// An index into [`Diagram::columns`].
    pub column: usize,
    pub text: String,
    /// For a delivery, the row that produced the operation. For a merge, the latest earlier row
    /// of the replica that is merged in.
    pub source_row: Option<usize>,
}

impl fmt::Display for LawName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            LawName::Convergence => "convergence",
            LawName::Idempotence => "idempotence",
            LawName::Symmetry => "symmetry",
            LawName::Associativity => "associativity",
        })
    }
}

impl fmt::Display for DeliveryOrder {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            DeliveryOrder::Reordered => "reordered",
            DeliveryOrder::Duplicated => "duplicated",
        })
    }
}

//! Learning commutativity from Rust source: joins `subject`, which builds and runs the user's
//! code, to `commute`, which learns from it.

mod describe;
mod laws;
mod overflow;
mod pipeline;
pub mod proofs;
pub mod report;
mod selection;
mod session;
mod variants;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::cache::CacheUse;
pub use files::Error as Failure;
pub use overflow::RELEASE_ONLY_COMMENT;
pub use pipeline::run;
use report::{Claim, Invariant, Law, Pair, Report, TypeReport};
pub use subject::outline::{self, Outline, outline};
pub use subject::rust::{mentions_variable, replace_variables};
pub use variants::remove_unused_bindings;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    /// A `.rs` file or a crate's directory.
    pub path: PathBuf,
    /// Texts to use in place of what is on disk, by resolved path.
    pub unsaved: BTreeMap<PathBuf, String>,
    pub type_name: Option<String>,
    /// The methods to pair; all if empty.
    pub methods: Vec<String>,
    /// A type and one of its methods, whose pairs are learned next. It may change during the run.
    pub focus: Arc<Mutex<Option<(String, String)>>>,
    /// On a refresh, the result takes the place of the one for seed 0.
    pub seed: u64,
    pub jobs: usize,
    pub timeout: Option<Duration>,
    pub cache: CacheUse,
    /// Leave the results as tested.
    pub no_prove: bool,
    /// The user has asked to run the subject even on a system that cannot confine it.
    pub allows_unconfined: bool,
}

/// The `usize` of an event is an index into [`Report::types`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// The files that the results depend on.
    Inputs(subject::source::Inputs),
    Progress {
        message: String,
        done: usize,
        total: usize,
    },
    /// Claims that are yet to be checked, with the verdicts that stand if the run is cut short.
    Expected(Vec<Claim>),
    /// The errors that stand if the run times out while it compiles. It replaces any earlier list.
    UncompiledClaims(Vec<Failure>),
    /// Starts the next type. A cached type comes whole.
    Type(Box<TypeReport>),
    /// A new pair, or a better result for an earlier one.
    Pair(usize, Box<Pair>),
    Invariants(usize, Vec<Invariant>),
    Laws(usize, Vec<Law>),
    Claims(usize, Vec<Claim>),
    /// All of the type's results are in.
    Finished(usize),
    /// A target or a claim cannot be checked. The run continues with the others.
    Error(Failure),
    /// A target is left out.
    Warning(Failure),
    /// The last event of a run that could not go on.
    Failed(Failure),
}

impl Report {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Type(report) => self.types.push(*report),
            Event::Pair(type_index, pair) => self.types[type_index].set_pair(*pair),
            Event::Invariants(type_index, invariants) => {
                self.types[type_index].invariants = invariants
            }
            Event::Laws(type_index, laws) => self.types[type_index].laws = laws,
            Event::Claims(type_index, claims) => self.types[type_index].claims = claims,
            Event::Error(error) => self.errors.push(error),
            Event::Warning(warning) => self.warnings.push(warning),
            Event::Inputs(_)
            | Event::Expected(_)
            | Event::UncompiledClaims(_)
            | Event::Progress { .. }
            | Event::Finished(_)
            | Event::Failed(_) => {}
        }
    }
}

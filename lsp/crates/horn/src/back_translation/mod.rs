//! Back-translation: from what an engine found about a reduced program to a certificate for
//! the user's clauses.

mod derivation;
mod minimize;
mod model;
mod simplify_invariant;

pub(crate) use derivation::{Origin, derivation};
pub(crate) use model::{Removal, model};

//! Proves what `commute` has learned, by translating rustc's MIR into Horn clauses.
//!
//! A [`Compilation`] has the crate's MIR in the release and the test profile: `mir` parses it,
//! `program` monomorphizes it, and `executor` runs it symbolically, with the crate in `../model`
//! in place of the standard library. A [`Translation`] has one type's operations, which it validates
//! against the compiled code. `transitions` finds all code that can change the type's fields,
//! `reachability` turns that into clauses, and `goal` adds the query. A [`Prover`] has `horn` solve
//! the clauses, and `bmc` search for calls that refute what is not proved. Formulas are the Rust
//! text that users see, compiled by rustc, so what is proved is what is shown.

mod acceleration;
mod bmc;
mod compilation;
mod concretize;
mod error;
mod executor;
mod goal;
mod induction;
mod invariants;
mod layout;
mod mir;
mod profile_prover;
mod program;
mod prover;
mod reachability;
mod refinement;
mod sequences;
mod smtlib;
mod transitions;
mod translation;
mod types;
mod validate;

pub use compilation::Compilation;
pub use error::TranslationError;
pub use goal::{Commutation, Goal};
pub use prover::{Prover, Translation, Verdict};

type Result<T> = std::result::Result<T, TranslationError>;

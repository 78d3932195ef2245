//! A certifying solver for constrained Horn clauses.
//!
//! [`solve`] removes records, enumerations and bit-vectors (`lowering`), shrinks the clauses
//! (`preprocess`), runs a portfolio of strategies (`ic3`, `abstract_interpretation`, `bmc`,
//! `accelerate`, `cells`) and translates the first answer back (`back_translation`). [`z3`] is the
//! back end for other theories. An answer from either counts only after [`certify`]. [`satisfy`]
//! decides ordinary quantifier-free formulas.

mod abstract_interpretation;
mod accelerate;
mod back_translation;
mod binding;
mod bmc;
mod cells;
pub mod certify;
mod cube;
mod ic3;
mod lowering;
mod portfolio;
mod preprocess;
mod program;
mod project;
#[cfg(test)]
mod random;
pub mod reuse;
mod satisfy;
mod solve;
mod strategy;

pub mod z3;

pub use ic3::{Generalizer, Induction, IterDrop};
pub use lowering::find_unsupported_term;
pub use satisfy::{Interpretation, Query, Satisfiability, SatisfyError, satisfy};
pub use smt::{Budget, Interrupted};
pub use solve::{Answer, Hint, Options, Outcome, Stats, solve};

//! An incremental solver for linear arithmetic, arrays and datatypes, made for streams of small,
//! similar queries.
//!
//! ```
//! use logic::{Sort, Terms};
//! use smt::{Budget, Solver};
//!
//! let mut terms = Terms::default();
//! let (x, one) = (terms.variable("x", Sort::Int), terms.int(1));
//! let double = terms.add(&[x, x]);
//! let odd = terms.eq(double, one);
//!
//! let mut solver = Solver::new(&Budget::unlimited());
//! let odd = solver.literal(&terms, odd);
//! assert_eq!(solver.check(&[odd]), Ok(false));
//! assert_eq!(solver.core(), [odd]);
//! ```
//!
//! `encode` turns terms into gates and bounds. `search` runs CDCL (`sat`) against the simplex
//! (`arithmetic`), and stops as soon as `relevancy` finds the query justified, so a check costs
//! what its cone of influence costs. `theory` then checks the candidate model against arrays and
//! datatypes, and adds the lemmas that it violates.

mod arithmetic;
mod budget;
mod encode;
mod relevancy;
mod sat;
mod search;
mod solver;
mod theory;

pub use arithmetic::Farkas;
pub use budget::{Budget, Interrupted};
pub use sat::Lit;
pub use solver::Solver;
pub use theory::is_supported_sort;

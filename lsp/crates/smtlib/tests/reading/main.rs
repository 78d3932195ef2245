//! From text to clauses, and back to text.

mod clauses;
mod equivalence;
mod errors;
mod formatting;
mod fuzz;
mod navigation;
mod printing;
mod sizes;

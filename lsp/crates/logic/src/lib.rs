//! Sorts, hash-consed terms, and Horn clauses.

mod bit_vector;
mod build;
pub mod infix;
mod linear;
mod number;
mod sort;
mod structured;
mod system;
mod term;
mod valuation;
mod value;
mod walk;

pub use bit_vector::BitVectorOp;
pub use linear::{Linear, Relation};
pub use number::Number;
pub use sort::{Constructor, Sort, SortTable};
pub use system::{Atom, Clause, Derivation, Model, Predicate, Span, Step, System};
pub use term::{Op, Symbol, Term, TermMap, TermSet, Terms};
pub use valuation::Valuation;
pub use value::{ArrayValue, Value};

/// Makes a recursive `call`, on a new stack segment if the current one is nearly exhausted.
pub fn deep<T>(call: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 4 << 20, call)
}

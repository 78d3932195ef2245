//! Reads an SMT-LIB script: checks its sorts, follows its scopes and finds its Horn clauses.

mod arithmetic;
mod assertions;
mod bit_vectors;
mod call;
mod commands;
mod datatypes;
mod environment;
mod incremental;
mod normalize;
mod script;
mod sorts;
mod term;
mod theories;

pub(crate) use arithmetic::OPERATORS;
pub use environment::{Declaration, Environment};
pub use incremental::IncrementalReader;
pub use script::{
    Assertion, AssertionStack, Check, Command, Problem, Relation, Script, UninterpretedFunction,
};
pub(crate) use theories::is_builtin;

use logic::deep;

type Result<T, E = crate::syntax::Error> = std::result::Result<T, E>;

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

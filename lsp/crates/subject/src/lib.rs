//! Turns a Rust crate into a table of methods and a driver that calls them.
//!
//! Each stage is a module. `compiler` runs cargo and rustc, `syntax` reads rustc's expansion,
//! [`source`] assembles its items into a crate, [`table`] decides how each method of a type is
//! called, [`harness`] compiles those calls, and [`rust`] writes values, formulas and witnesses back
//! as Rust. [`outline`] stands apart: it finds positions in one file, without the compiler.

mod compiler;
pub mod harness;
pub mod outline;
pub mod rust;
pub mod source;
mod syntax;
pub mod table;

use files::Error;

/// Returns a hash that is the same in every run.
fn digest(value: &impl std::hash::Hash) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

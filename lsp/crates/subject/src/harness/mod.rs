//! Generates and compiles the driver executable for the subjects of a crate, and emits its MIR.

mod build;
mod glue;
mod mir;
mod repair;
mod runtime_source;

pub use build::{build, build_for_tests};

#[cfg(test)]
mod tests;

//! The jobs of speclens. `learn::run` and `check::run` each take a request and stream typed events,
//! for the command line and the language server alike.

pub mod cache;
pub mod check;
pub mod job;
pub mod learn;

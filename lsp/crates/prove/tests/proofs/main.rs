//! Proofs about real Rust, with the real driver behind them.

mod collections;
mod generate;
mod harness;
mod mutants;
mod random;
mod soundness;
mod subset;

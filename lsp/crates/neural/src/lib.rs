//! Neural generalization for IC3, after ROPEY (Le, Si and Gurfinkel, "Data-driven Optimization
//! for Inductive Generalization"). This is the only crate that knows burn.
//!
//! `token`, `forest` and `history` turn a cube into the input of `network`, which `tagger` runs
//! and `train` fits. `xdrop` acts on its tags for as long as `cost_model` finds that they pay.

mod cost_model;
mod examples;
mod forest;
mod guide;
mod history;
mod model;
mod network;
mod tagger;
mod token;
mod train;
mod xdrop;

pub use examples::{Examples, Feature, Outcome};
pub use guide::{Findings, Guide, Tally};
pub use model::{Model, ModelError};
pub use tagger::Score;
pub use train::Training;

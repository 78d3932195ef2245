//! Tests that drive the real binary. They are one program, so that it is linked once.

mod check;
mod claims;
mod client;
mod compiler_agreement;
mod crates_in_the_editor;
mod formatting;
mod freshness;
mod ground_truth;
mod horn_in_the_editor;
mod idioms;
mod laws;
mod learning;
mod navigation;
#[cfg(feature = "neural")]
mod network;
mod options;
mod packages;
mod profiles;
mod proofs;
mod protocol;
mod published_crates;
mod rechecking;
#[cfg(target_os = "linux")]
mod reliability;
mod rust_in_the_editor;
mod sampling;
#[cfg(unix)]
mod stand_in;
mod warnings;

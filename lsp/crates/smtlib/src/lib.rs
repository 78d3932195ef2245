//! Parses, prints and navigates SMT-LIB scripts, over the terms of `logic`.

pub mod format;
pub mod navigation;
pub mod print;
pub mod read;
pub mod syntax;

/// Whether `path` ends in `.smt2` or `.smt`.
pub fn has_script_extension(path: &std::path::Path) -> bool {
    path.extension().is_some_and(|extension| extension == "smt2" || extension == "smt")
}

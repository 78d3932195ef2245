//! Converts typed results to text for the terminal, hovers and code actions.

pub(crate) mod code;
pub(crate) mod conflicts;
pub(crate) mod learn_markdown;
pub(crate) mod learn_terminal;
pub(crate) mod markdown;
mod matrix;
pub(crate) mod method_hover;
pub(crate) mod phrases;
pub(crate) mod shorten;

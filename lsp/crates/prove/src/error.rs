//! Why code has no translation.

use std::fmt;

use crate::mir::SourceLine;

/// It prints as a clause, with code between backticks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TranslationError {
    Unsupported {
        construct: String,
        /// The innermost function of the user's crate that contains or reaches the construct.
        function: Option<String>,
        /// The file name and the line in that function, as in `lib.rs:12`.
        line: Option<String>,
    },
    /// rustc rejected the crate together with the added functions.
    Compilation { message: String },
    /// The translation and the compiled code gave different results, which is a bug in this crate.
    Disagreement { method: String },
    /// Too few calls could be compared with the compiled code.
    Unvalidated { method: String },
}

impl TranslationError {
    pub(crate) fn new(construct: impl Into<String>) -> TranslationError {
        TranslationError::Unsupported { construct: construct.into(), function: None, line: None }
    }

    /// Sets the function, unless an inner one is known.
    pub(crate) fn with_function(mut self, name: &str) -> TranslationError {
        if let TranslationError::Unsupported { function, .. } = &mut self {
            function.get_or_insert_with(|| name.into());
        }
        self
    }

    /// Sets the line, unless the error is already attributed to a function.
    pub(crate) fn with_line(mut self, source_line: &Option<SourceLine>) -> TranslationError {
        if let TranslationError::Unsupported { function: None, line, .. } = &mut self {
            *line = source_line.as_deref().map(String::from);
        }
        self
    }

    /// Discards a line that is not in a function of the user's crate.
    pub(crate) fn without_line(self) -> TranslationError {
        self.with_line(&None)
    }
}

impl fmt::Display for TranslationError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            TranslationError::Unsupported { construct, function, line } => {
                write!(out, "proofs do not cover {construct}")?;
                function.iter().try_for_each(|function| write!(out, ", in `{function}`"))?;
                line.iter().try_for_each(|line| write!(out, " at {line}"))
            }
            TranslationError::Compilation { message } => {
                write!(out, "the code for the proof does not compile: {message}")
            }
            TranslationError::Disagreement { method } => write!(
                out,
                "the translation of `{method}` disagrees with the compiled code, which is a bug in speclens"
            ),
            TranslationError::Unvalidated { method } => {
                write!(
                    out,
                    "the translation of `{method}` could not be checked against the compiled code"
                )
            }
        }
    }
}

impl std::error::Error for TranslationError {}

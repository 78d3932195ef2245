//! SMT-LIB text as syntax trees, one command at a time.
//!
//! A tree-sitter tree takes 50 times its text, so each command is parsed alone and copied into a
//! flat array, which is also much cheaper to walk.

mod split;
mod syntax_error;
mod tree;

use std::ops::{ControlFlow, Range};

use tree_sitter::{ParseOptions, ParseState, Parser};

pub use split::{Token, Tokens};
pub use tree::{Children, Kind, Node, Tree};

use split::Splitter;

/// The maximum text size in bytes.
pub const MAX_TEXT: usize = 256 << 20;
/// The maximum command size in bytes.
pub const MAX_COMMAND: usize = 64 << 20;
/// The maximum nesting depth of parentheses.
pub const MAX_DEPTH: usize = 200_000;

/// An error in the text, with its byte range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub range: Range<usize>,
    pub message: String,
}

impl Error {
    pub fn new(range: Range<usize>, message: impl Into<String>) -> Self {
        Self { range, message: message.into() }
    }
}

/// Parses the commands of a text in order, and continues after an error.
pub struct Commands<'a> {
    text: &'a str,
    splitter: Splitter<'a>,
    parser: Parser,
    kinds: Vec<Option<Kind>>,
}

impl<'a> Commands<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::starting_at(text, 0)
    }

    /// Parses the commands of `text` from `offset`, which must not be inside a command.
    pub fn starting_at(text: &'a str, offset: usize) -> Self {
        let language = grammar::LANGUAGE.into();
        let mut parser = Parser::new();
        parser
            .set_language(&language)
            .expect("the grammar is compatible with this version of tree-sitter");
        Self { text, splitter: Splitter::new(text, offset), parser, kinds: Kind::by_id(&language) }
    }

    fn parse(&mut self, range: Range<usize>) -> Result<Tree<'a>, Error> {
        let mut parsed_length = range.len();
        // tree-sitter's recovery is slow on long input, and of no use here.
        let mut poll = |state: &ParseState| match state.has_error() {
            true => {
                parsed_length = state.current_byte_offset();
                ControlFlow::Break(())
            }
            false => ControlFlow::Continue(()),
        };
        let bytes = &self.text.as_bytes()[range.clone()];
        let mut read = |offset: usize, _| bytes.get(offset..).unwrap_or_default();
        let options = ParseOptions::new().progress_callback(&mut poll);
        match self.parser.parse_with_options(&mut read, None, Some(options)) {
            Some(tree) if !tree.root_node().has_error() => {
                Ok(Tree::copy(&tree, &self.kinds, self.text, range.start))
            }
            _ => Err(syntax_error::locate_error(&mut self.parser, self.text, range, parsed_length)),
        }
    }
}

impl<'a> Iterator for Commands<'a> {
    type Item = Result<Tree<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.splitter.next()?.and_then(|range| {
            self.parse(range.clone())
                .map_err(|error| self.splitter.find_missing_parenthesis(range).unwrap_or(error))
        }))
    }
}

/// Returns the line ending of the first line of `text`, or `\n` if it has none.
pub fn detect_line_ending(text: &str) -> &'static str {
    match text.find(['\n', '\r']).map(|offset| &text.as_bytes()[offset..]) {
        Some([b'\r', b'\n', ..]) => "\r\n",
        Some([b'\r', ..]) => "\r",
        _ => "\n",
    }
}

/// A symbol without its bars.
pub fn unquote(symbol: &str) -> &str {
    symbol.strip_prefix('|').and_then(|rest| rest.strip_suffix('|')).unwrap_or(symbol)
}

/// Truncates `text` for use in a message, and replaces its control characters.
pub fn excerpt(text: &str) -> String {
    const LENGTH: usize = 60;
    let mut prefix: String =
        text.chars().take(LENGTH).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.chars().nth(LENGTH).is_some() {
        prefix.push('…');
    }
    prefix
}

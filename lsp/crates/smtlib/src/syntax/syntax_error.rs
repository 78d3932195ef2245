//! One message for a command that does not parse, at the first token that does not fit.

use std::ops::Range;

use tree_sitter::Parser;

use super::{Error, Token, Tokens, excerpt};

const FORMS: [&str; 24] = [
    "(! TERM :KEYWORD VALUE…)",
    "(_ NAME NUMERAL…)",
    "(as NAME SORT)",
    "(assert TERM)",
    "(check-sat)",
    "(check-sat-assuming (TERM…))",
    "(declare-const NAME SORT)",
    "(declare-datatype NAME ((CONSTRUCTOR (FIELD SORT)…)…))",
    "(declare-datatypes ((NAME ARITY)…) (((CONSTRUCTOR (FIELD SORT)…)…)…))",
    "(declare-fun NAME (SORT…) SORT)",
    "(declare-rel NAME (SORT…))",
    "(declare-sort NAME ARITY)",
    "(declare-var NAME SORT)",
    "(define-fun NAME ((NAME SORT)…) SORT TERM)",
    "(define-sort NAME (NAME…) SORT)",
    "(echo STRING)",
    "(exists ((NAME SORT)…) TERM)",
    "(forall ((NAME SORT)…) TERM)",
    "(get-value (TERM…))",
    "(let ((NAME TERM)…) TERM)",
    "(match TERM ((PATTERN TERM)…))",
    "(query NAME)",
    "(rule TERM NAME)",
    "(set-option :KEYWORD VALUE)",
];

/// Error recovery is slow, so only this many bytes after the detected error are parsed again.
const RECOVERY_LENGTH: usize = 256;

/// Locates the error in `command`, which the parser detected within its first `parsed_length` bytes.
pub(super) fn locate_error(
    parser: &mut Parser,
    text: &str,
    command: Range<usize>,
    parsed_length: usize,
) -> Error {
    let command_text = &text[command.clone()];
    let prefix = &command_text[..command_text.floor_char_boundary(parsed_length + RECOVERY_LENGTH)];
    let offset = command.start + find_rejected_token(parser, prefix).unwrap_or(0);
    let mut tokens =
        Tokens::starting_at(text, offset).filter(|(token, _)| *token != Token::Comment);
    let found = tokens.next().map_or(command.clone(), |(_, range)| range);
    let form = find_enclosing_form(&text[command.start..found.start]);
    let hint = form.map(|form| format!(": the form is `{form}`")).unwrap_or_default();
    Error::new(found.clone(), format!("unexpected `{}`{hint}", excerpt(&text[found])))
}

/// Returns the offset in `command` of the first token that the parser does not accept.
///
/// Error recovery can attribute an error to the tokens before the wrong one, so the position of the
/// first error node is not enough. Instead, each token is tested against the lookahead sets of the
/// parse states that the nodes ending just before it lead to.
fn find_rejected_token(parser: &mut Parser, command: &str) -> Option<usize> {
    parser.reset();
    let tree = parser.parse(command, None)?;
    let (language, mut cursor) = (tree.language(), tree.walk());
    let mut states = Vec::new();
    loop {
        while cursor.goto_first_child() {}
        let token = cursor.node();
        if token.is_missing() || token.is_error() {
            return Some(token.start_byte());
        }
        if token.kind() != "comment" {
            let is_accepted = |state| {
                language
                    .lookahead_iterator(state)
                    .is_none_or(|mut symbols| symbols.any(|symbol| symbol == token.grammar_id()))
            };
            states.insert(0, token.parse_state());
            if !states.iter().copied().all(is_accepted) {
                return Some(token.start_byte());
            }
            // The token is shifted after all reductions, so in the last state that shifts it.
            let mut next_states =
                states.iter().map(|&state| language.next_state(state, token.grammar_id()));
            states = Vec::from_iter(next_states.rfind(|&state| state != 0));
        }
        while !cursor.goto_next_sibling() {
            cursor.goto_parent().then_some(())?;
            states.extend(
                Some(cursor.node().next_parse_state())
                    .filter(|&state| state != u16::MAX && state != 0),
            );
        }
    }
}

/// Returns the form of the innermost command or binder that is open at the end of `prefix`, unless
/// that position is inside one of its terms.
fn find_enclosing_form(prefix: &str) -> Option<&'static str> {
    // For each open list: its first word, and how many elements it has so far.
    let mut open: Vec<(&str, usize)> = Vec::new();
    for (token, range) in Tokens::new(prefix).filter(|(token, _)| *token != Token::Comment) {
        if token == Token::Close {
            open.pop();
        } else if let Some((head, length)) = open.last_mut() {
            *head = if *length == 0 { &prefix[range] } else { head };
            *length += 1;
        }
        open.extend((token == Token::Open).then_some(("", 0)));
    }
    let form = |head: &str| {
        FORMS.into_iter().find(|form| form[1..].split([' ', ')']).next() == Some(head))
    };
    let (depth, (form, length)) = open
        .iter()
        .rev()
        .enumerate()
        .find_map(|(depth, &(head, length))| Some((depth, (form(head)?, length))))?;
    let is_in_binders = length == 2 && depth <= 2 && form.contains(" ((NAME");
    (depth == 0 || is_in_binders || form.starts_with("(declare-")).then_some(form)
}

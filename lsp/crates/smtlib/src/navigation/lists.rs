//! The parenthesis structure around an offset. It is read from tokens alone, so it is also
//! available in a command that does not parse.

use logic::Span;

use crate::syntax::{Token, Tokens};

/// Returns the atom at `offset`, if there is one, and then the lists that contain it, innermost
/// first. `command_start` is the start of a command at or before `offset`. A list that is never
/// closed extends to the end of `text`.
pub fn find_enclosing_ranges(text: &str, command_start: usize, offset: usize) -> Vec<Span> {
    let (mut ranges, mut open_offsets) = (Vec::new(), Vec::new());
    for (token, range) in Tokens::starting_at(text, command_start) {
        if range.start > offset && open_offsets.is_empty() {
            break;
        }
        match token {
            Token::Open => open_offsets.push(range.start),
            Token::Close => ranges.extend(
                open_offsets
                    .pop()
                    .map(|start| start..range.end)
                    .filter(|list| list.contains(&offset)),
            ),
            _ if ranges.is_empty() && (range.start..=range.end).contains(&offset) => {
                // Between an atom and a list, the list is meant.
                ranges.extend(
                    (!text[offset..].starts_with('(') || offset < range.end).then_some(range),
                )
            }
            _ => {}
        }
    }
    ranges.extend(
        open_offsets
            .into_iter()
            .rev()
            .filter(|&start| start <= offset)
            .map(|start| start..text.len()),
    );
    ranges
}

/// Iterates over the ranges of the elements of `list`, without comments.
pub fn iter_elements(text: &str, list: Span) -> impl Iterator<Item = Span> {
    let (mut depth, mut start) = (0usize, 0);
    Tokens::starting_at(&text[..list.end], list.start + 1).filter_map(move |(token, range)| {
        start = if depth == 0 { range.start } else { start };
        depth = match token {
            Token::Open => depth + 1,
            Token::Close => depth.checked_sub(1)?,
            Token::Comment => return None,
            _ => depth,
        };
        (depth == 0).then_some(start..range.end)
    })
}

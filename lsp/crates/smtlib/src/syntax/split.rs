//! Splits a text into commands by counting parentheses, and enforces the size limits.

use std::ops::Range;

use super::{Error, MAX_COMMAND, MAX_DEPTH, MAX_TEXT, excerpt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Open,
    Close,
    Comment,
    /// A string or a symbol between bars.
    Quoted,
    /// The rest of the text after an unmatched `"` or `|`.
    Unterminated,
    Word,
}

/// The coarse tokens of a text, with their ranges.
#[derive(Clone)]
pub struct Tokens<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::starting_at(text, 0)
    }

    pub fn starting_at(text: &'a str, offset: usize) -> Self {
        Self { bytes: text.as_bytes(), offset }
    }

    /// The length of the white space character at the position, or 0. As in the grammar, a
    /// no-break space and a byte order mark count.
    #[inline]
    fn get_whitespace_length(&self) -> usize {
        match self.bytes[self.offset..] {
            [b' ' | b'\t' | b'\r' | b'\n' | b'\x0c', ..] => 1,
            [0xc2, 0xa0, ..] => 2,
            [0xef, 0xbb, 0xbf, ..] => 3,
            _ => 0,
        }
    }

    fn skip_to(&mut self, stop: impl Fn(u8) -> bool) -> bool {
        let found = self.bytes[self.offset..].iter().position(|&byte| stop(byte));
        self.offset = found.map_or(self.bytes.len(), |length| self.offset + length);
        found.is_some()
    }
}

impl Iterator for Tokens<'_> {
    type Item = (Token, Range<usize>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        while let length @ 1.. = self.get_whitespace_length() {
            self.offset += length;
        }
        let start = self.offset;
        let first = *self.bytes.get(start)?;
        self.offset += 1;
        let token = match first {
            b'(' => Token::Open,
            b')' => Token::Close,
            b';' => {
                self.skip_to(|byte| matches!(byte, b'\n' | b'\r'));
                Token::Comment
            }
            b'"' | b'|' => loop {
                if !self.skip_to(|byte| byte == first) {
                    break Token::Unterminated;
                }
                self.offset += 1;
                if first == b'|' || self.bytes.get(self.offset) != Some(&b'"') {
                    break Token::Quoted;
                }
                self.offset += 1;
            },
            _ => {
                let in_word = |byte: &u8| !matches!(byte, b'(' | b')' | b';' | b'"' | b'|');
                while self.bytes.get(self.offset).is_some_and(in_word)
                    && self.get_whitespace_length() == 0
                {
                    self.offset += 1;
                }
                Token::Word
            }
        };
        Some((token, start..self.offset))
    }
}

pub(super) struct Splitter<'a> {
    text: &'a str,
    tokens: Tokens<'a>,
    /// Set once a `)` is known to be missing. A line that starts a command then ends the previous
    /// one.
    is_recovering: bool,
}

impl<'a> Splitter<'a> {
    pub(super) fn new(text: &'a str, offset: usize) -> Self {
        Self { text, tokens: Tokens::starting_at(text, offset), is_recovering: false }
    }

    /// Returns a missing-parenthesis error if `command`, which does not parse, contains the start
    /// of another command.
    pub(super) fn find_missing_parenthesis(&mut self, command: Range<usize>) -> Option<Error> {
        let mut inside = Tokens::starting_at(&self.text[..command.end], command.start + 1);
        inside.find(|(token, range)| *token == Token::Open && self.starts_command(range.start))?;
        self.split_with_recovery(command.start).err()
    }

    fn split_with_recovery(&mut self, start: usize) -> Result<Range<usize>, Error> {
        self.is_recovering = true;
        self.tokens.offset = start + 1;
        self.scan_command(start)
    }

    fn starts_command(&self, offset: usize) -> bool {
        const COMMAND_PREFIXES: [&str; 10] = [
            "assert",
            "check-sat",
            "declare-",
            "define-",
            "get-",
            "set-",
            "rule ",
            "query ",
            "push",
            "pop",
        ];
        self.text[..offset].trim_end_matches([' ', '\t']).ends_with(['\n', '\r'])
            && COMMAND_PREFIXES.iter().any(|start| self.text[offset + 1..].starts_with(start))
    }

    fn scan_command(&mut self, start: usize) -> Result<Range<usize>, Error> {
        let (mut depth, mut too_deep) = (1, None);
        while let Some((token, range)) = self.tokens.next() {
            match token {
                Token::Open if self.is_recovering && self.starts_command(range.start) => {
                    self.tokens.offset = range.start;
                    break;
                }
                Token::Open => {
                    depth += 1;
                    if depth > MAX_DEPTH {
                        too_deep.get_or_insert(range);
                    }
                }
                Token::Close if depth > 1 => depth -= 1,
                Token::Close => {
                    if let Some(range) = too_deep {
                        return Err(Error::new(
                            range,
                            format!("nested deeper than the limit of {MAX_DEPTH}"),
                        ));
                    }
                    if range.end - start > MAX_COMMAND {
                        let message =
                            format!("this command is over the limit of {} MB", MAX_COMMAND >> 20);
                        return Err(Error::new(self.get_opening_range(start), message));
                    }
                    return Ok(start..range.end);
                }
                Token::Unterminated => {
                    return Err(self.create_unterminated_error(start, range.start));
                }
                Token::Comment | Token::Quoted | Token::Word => {}
            }
        }
        if !self.is_recovering {
            return self.split_with_recovery(start);
        }
        let missing = if depth == 1 { "a `)` is".to_owned() } else { format!("{depth} `)` are") };
        Err(Error::new(
            self.get_opening_range(start),
            format!("this command is not closed: {missing} missing"),
        ))
    }

    /// Reports the unmatched quote. One missing `|` mismatches all later ones, so the first quoted
    /// token that spans lines is reported.
    fn create_unterminated_error(&self, from: usize, last: usize) -> Error {
        let spans_lines = |(token, range): &(Token, Range<usize>)| {
            *token == Token::Quoted && self.text[range.clone()].contains('\n')
        };
        let offset = Tokens::starting_at(self.text, from)
            .find(spans_lines)
            .map_or(last, |(_, range)| range.start);
        Error::new(
            offset..offset + 1,
            format!("this `{}` is not closed", &self.text[offset..=offset]),
        )
    }

    /// Returns the range of the command's opening parenthesis and name.
    fn get_opening_range(&self, start: usize) -> Range<usize> {
        match Tokens::starting_at(self.text, start + 1).next() {
            Some((Token::Word, name)) => start..name.end,
            _ => start..start + 1,
        }
    }
}

impl Iterator for Splitter<'_> {
    type Item = Result<Range<usize>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.text.len() > MAX_TEXT && self.tokens.offset == 0 {
            self.tokens.offset = self.text.len();
            return Some(Err(Error::new(
                0..0,
                format!("the file is over the limit of {} MB", MAX_TEXT >> 20),
            )));
        }
        let (token, range) = self.tokens.find(|(token, _)| *token != Token::Comment)?;
        Some(match token {
            Token::Open => self.scan_command(range.start),
            Token::Close => Err(Error::new(range, "this `)` closes nothing")),
            Token::Unterminated => Err(self.create_unterminated_error(range.start, range.start)),
            _ => {
                let next_command = self.tokens.find(|(token, _)| *token == Token::Open);
                self.tokens.offset = next_command.map_or(self.text.len(), |(_, open)| open.start);
                let found = excerpt(&self.text[range.clone()]);
                Err(Error::new(range, format!("expected `(` to start a command, found `{found}`")))
            }
        })
    }
}

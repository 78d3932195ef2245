//! Generates structured strings, such as commands, paths and routes, and strings related to others.
//!
//! A structured string is a format string of the source with its placeholders filled, or a few
//! tokens joined by a separator. A token is a short word, a number or a string literal of the
//! source, possibly with one of the source's punctuation characters or bracket pairs around it.

use fastrand::Rng;

use super::{choose, one_in};
use crate::interface::Constants;

const DEFAULT_SEPARATORS: [&str; 8] = [" ", " ", "/", "/", ".", ":", "=", ","];
const BRACKET_PAIRS: [[char; 2]; 4] = [['{', '}'], ['[', ']'], ['(', ')'], ['<', '>']];
const WORDS: [&str; 8] = ["a", "a", "a", "b", "b", "c", "ab", "A"];
/// A longer string is not extended.
const MAX_LENGTH: usize = 48;

/// Chooses the separator and the first character that the strings of one trial share.
#[derive(Clone, Copy, Debug)]
pub(super) struct TextStyle(pub u16);

pub(super) struct Dictionary {
    keywords: Vec<String>,
    /// The source's own separators occur three times.
    separators: Vec<String>,
    punctuation: Vec<char>,
    bracket_pairs: Vec<[char; 2]>,
    /// The pieces between the placeholders of each format string.
    templates: Vec<Vec<String>>,
}

impl Dictionary {
    pub(super) fn new(constants: &Constants) -> Dictionary {
        let templates = constants.format_strings.iter().map(|text| split_format_string(text));
        let templates: Vec<Vec<String>> = templates.filter(|pieces| pieces.len() > 1).collect();
        let byte_literals = constants.thresholds.iter().filter_map(|(value, sort)| {
            let byte = u8::try_from(*value).ok().filter(u8::is_ascii_punctuation)?;
            sort.is_some_and(|sort| sort.bits == 8).then(|| char::from(byte).to_string())
        });
        let pieces = templates.iter().flatten().filter(|piece| piece.len() <= 2);
        let literals = constants.texts.iter().chain(pieces).cloned().chain(byte_literals);
        let mut literals: Vec<String> = literals.filter(|text| !text.is_empty()).collect();
        literals.sort();
        literals.dedup();
        let (keywords, symbols): (Vec<String>, Vec<String>) =
            literals.into_iter().partition(|text| text.contains(char::is_alphanumeric));
        let is_bracket = |c: char| BRACKET_PAIRS.as_flattened().contains(&c);
        let has_symbol = |c: &char| symbols.iter().any(|symbol| symbol.contains(*c));
        let separators = symbols.iter().filter(|symbol| !symbol.contains(is_bracket));
        let weighted = separators.clone().flat_map(|separator| [separator.as_str(); 3]);
        Dictionary {
            separators: weighted.chain(DEFAULT_SEPARATORS).map(String::from).collect(),
            punctuation: separators.filter_map(|symbol| symbol.parse().ok()).collect(),
            bracket_pairs: BRACKET_PAIRS
                .into_iter()
                .filter(|it| it.iter().all(has_symbol))
                .collect(),
            keywords,
            templates,
        }
    }

    /// Whether the source has any string or character literal to build on.
    pub(super) fn has_literals(&self) -> bool {
        !(self.keywords.is_empty() && self.punctuation.is_empty() && self.templates.is_empty())
    }

    pub(super) fn generate_text(&self, style: TextStyle, rng: &mut Rng) -> String {
        if let Some(pieces) = rng.choice(&self.templates).filter(|_| one_in(rng, 4)) {
            let filled = pieces[1..].iter().map(|piece| self.generate_token(rng) + piece);
            return pieces[0].clone() + &filled.collect::<String>();
        }
        let separator = &self.separators[usize::from(style.0 / 2) % self.separators.len()];
        let is_absolute = style.0 % 2 == 1 && separator == "/";
        let mut text = if is_absolute { separator.clone() } else { String::new() };
        match rng.choice(&self.keywords).filter(|_| !is_absolute && rng.bool()) {
            Some(keyword) => text += keyword,
            None => text += &self.generate_token(rng),
        }
        for _ in 0..*choose(rng, &[0, 0, 1, 1, 1, 2, 2, 3]) {
            text += if one_in(rng, 8) { choose(rng, &self.separators) } else { separator };
            text += &self.generate_token(rng);
        }
        text
    }

    fn generate_token(&self, rng: &mut Rng) -> String {
        let mut token = match (rng.u8(..10), rng.choice(&self.keywords)) {
            (0..3, _) => rng.u8(..4).to_string(),
            (3, Some(keyword)) => keyword.clone(),
            _ => choose(rng, &WORDS).to_string(),
        };
        if let Some(&prefix) = rng.choice(&self.punctuation).filter(|_| one_in(rng, 8)) {
            token.insert(0, prefix);
        }
        if let Some([open, close]) = rng.choice(&self.bracket_pairs).filter(|_| rng.bool()) {
            let [before, after] = [(); 2].map(|()| *choose(rng, &["", "", "", "a", "b"]));
            token = format!("{before}{open}{token}{close}{after}");
        }
        token
    }

    /// `text` with one token replaced by another of its kind, so that a parser still accepts it.
    /// Returns `None` if `text` has fewer than two tokens.
    pub(super) fn vary_token(&self, text: &str, rng: &mut Rng) -> Option<String> {
        let tokens = text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
        // The first token is usually the command.
        let token = rng.choice(tokens.skip(1).collect::<Vec<_>>())?;
        let replacement = match token.parse::<u32>() {
            Ok(number) => (number ^ rng.u32(1..4)).to_string(),
            Err(_) => choose(rng, &WORDS).to_string(),
        };
        let mut varied = text.to_string();
        varied.replace_range(text.substr_range(token)?, &replacement);
        Some(varied)
    }

    /// A string that a parser, a normalization or a prefix test may relate to `text`.
    pub(super) fn generate_related_text(&self, text: &str, rng: &mut Rng) -> String {
        let is_separator = |c: char| !c.is_alphanumeric();
        let own_separator = text.matches(is_separator).next().filter(|_| rng.bool());
        let separator = own_separator.unwrap_or(choose(rng, &self.separators));
        let tokens: Vec<&str> = text.split(is_separator).filter(|it| !it.is_empty()).collect();
        match rng.u8(..10) {
            _ if text.len() > MAX_LENGTH => text.chars().take(MAX_LENGTH / 2).collect(),
            0 | 1 if text.contains(char::is_lowercase) => text.to_uppercase(),
            0 | 1 => text.to_lowercase(),
            2 => {
                let padding = *choose(rng, &[" ", " ", "0", separator]);
                if rng.bool() { format!("{padding}{text}") } else { format!("{text}{padding}") }
            }
            3 if let Some((parent, _)) = text.rsplit_once(is_separator) => parent.into(),
            3..6 => format!("{text}{separator}{}", self.generate_token(rng)),
            _ => {
                let Some(token) = rng.choice(tokens) else { return self.generate_token(rng) };
                let mut related = text.to_string();
                let range = text.substr_range(token).unwrap_or_default();
                related.replace_range(range, &self.generate_token(rng));
                related
            }
        }
    }
}

/// The literal pieces around the placeholders of a format string.
fn split_format_string(format: &str) -> Vec<String> {
    let (mut pieces, mut piece) = (Vec::new(), String::new());
    let mut characters = format.chars().peekable();
    while let Some(character) = characters.next() {
        let is_escaped = "{}".contains(character) && characters.next_if_eq(&character).is_some();
        if character == '{' && !is_escaped {
            characters.find(|&c| c == '}');
            pieces.push(std::mem::take(&mut piece));
        } else {
            piece.push(character);
        }
    }
    pieces.push(piece);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_format_strings_at_placeholders_but_not_at_escaped_braces() {
        assert_eq!(split_format_string("SET {} {value:?}"), ["SET ", " ", ""]);
        assert_eq!(split_format_string("/{{{}}}/é"), ["/{", "}/é"]);
        assert_eq!(split_format_string("{"), ["", ""]);
    }

    #[test]
    fn generates_commands_routes_and_related_strings() {
        let constants = Constants {
            texts: ["GET", "/", "{", "}"].map(String::from).into(),
            format_strings: vec!["SET {}={};".into()],
            ..Constants::default()
        };
        let (dictionary, rng) = (Dictionary::new(&constants), &mut Rng::with_seed(1));
        let mut texts = Vec::new();
        for style in 0..20_000 {
            texts.push(dictionary.generate_text(TextStyle(style), rng));
            texts.push(dictionary.generate_related_text("é/x", rng));
        }
        for expected in ["SET a=1;", "GET a", "/a/{b}", "É/X", " é/x", "é", "é/x/a", "é/b"] {
            assert!(texts.iter().any(|text| text == expected), "{expected}");
        }
    }
}

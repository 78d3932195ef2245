//! Doc lines of the form ``Commutes with `a`, `b` and `c` when `condition`.``
//!
//! A claim is a whole sentence. One that continues in another way, as with "unless", is prose.

use super::law_claims::{ClaimedLaw, read_law_claims};
use super::parse_expression;

/// The words that may come between the start of a sentence and "commutes".
const SUBJECT_WORDS: [&str; 8] =
    ["this", "it", "method", "function", "call", "operation", "always", "also"];
/// The phrases that introduce a sufficient condition, each before its own prefixes.
const CONDITION_PHRASES: [&str; 9] = [
    "if and only if",
    "iff",
    "if",
    "whenever",
    "when",
    "exactly when",
    "provided that",
    "provided",
    "as long as",
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Claim {
    /// The other method, or the name of `law`.
    pub other: String,
    /// The variant that is the subject of the sentence, in place of the documented method.
    pub variant: Option<String>,
    pub law: Option<ClaimedLaw>,
    pub condition: Option<String>,
    /// The index of the doc line on which it starts.
    pub line_index: usize,
    /// `other` is a plain word without backticks, so this is prose unless a method has that name.
    /// Likewise, `variant` must name a variant, and a merge law must document a merge.
    pub is_tentative: bool,
}

/// Returns a doc line without its comment markers or `#[doc = "..."]` wrapper.
pub(crate) fn strip_doc_markers(line: &str) -> String {
    let line = line.trim();
    let attribute = line.strip_prefix("#[doc");
    if let Some((value, _)) = attribute.and_then(|rest| rest.split_once('"')?.1.rsplit_once('"')) {
        return value.trim().replace("\\\"", "\"").replace("\\\\", "\\");
    }
    let content = line.strip_prefix("/**").or(line.strip_prefix("* "));
    content.unwrap_or(line.trim_start_matches('/')).trim_end_matches("*/").trim().into()
}

/// Returns the claims in the doc `lines` of `method`.
pub(crate) fn read_claims(method: &str, lines: &[String]) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (line_index, line) in lines.iter().enumerate() {
        let content = line.trim_start_matches(['-', '*', ' ']);
        for (start, keyword) in content.to_ascii_lowercase().match_indices("commutes") {
            let (prefix, rest) = (&content[..start], &content[start + keyword.len()..]);
            let (prefix, variant) = split_variant(prefix);
            let is_capitalized = content[start..].starts_with('C') || variant.is_some();
            let earlier_lines =
                if is_capitalized || content != line { &[] } else { &lines[..line_index] };
            if !starts_sentence(prefix, earlier_lines.last()) {
                continue;
            }
            let paragraph = join_paragraph(rest, &lines[line_index + 1..], content != line);
            let Some((others, condition)) = parse_sentence(&paragraph) else { continue };
            claims.extend(others.into_iter().map(|(other, is_quoted)| {
                Claim {
                    other: if other == "itself" && !is_quoted {
                        variant.unwrap_or(method)
                    } else {
                        other
                    }
                    .into(),
                    variant: variant.map(String::from),
                    law: None,
                    condition: condition.map(String::from),
                    line_index,
                    is_tentative: variant.is_some()
                        || (!is_quoted && other != "itself" && condition.is_none()),
                }
            }));
        }
    }
    claims.extend(read_law_claims(lines).into_iter().map(|(law, line_index)| Claim {
        other: law.to_string(),
        variant: None,
        law: Some(law),
        condition: None,
        line_index,
        is_tentative: !matches!(law, ClaimedLaw::Convergence(_)),
    }));
    claims
}

/// Splits a name in backticks off the end of `prefix`, as in `` `Put` commutes with `Delete` ``.
fn split_variant(prefix: &str) -> (&str, Option<&str>) {
    let split = prefix.trim_end().strip_suffix('`').and_then(|text| text.rsplit_once('`'));
    split.map_or((prefix, None), |(before, name)| (before, Some(name)))
}

/// Returns `true` if the word after `prefix` is the verb of a sentence about the documented method.
fn starts_sentence(prefix: &str, previous_line: Option<&String>) -> bool {
    let (has_boundary, subject) = match prefix.rsplit_once(['.', ';', ':']) {
        Some((_, subject)) => (true, subject),
        None => (false, prefix),
    };
    // A wrapped sentence such as "It never / commutes with `get`" continues the previous line.
    let continues = |line: &String| {
        line.ends_with(char::is_alphabetic)
            && !line.starts_with('#')
            && !subject.starts_with(char::is_uppercase)
            && !is_subject(line.rsplit('.').next().unwrap_or_default())
    };
    is_subject(subject) && (has_boundary || !previous_line.is_some_and(continues))
}

fn is_subject(text: &str) -> bool {
    text.split_whitespace().all(|word| SUBJECT_WORDS.contains(&&*word.to_ascii_lowercase()))
}

/// Appends to `start` those of the `later_lines` that continue its sentence.
fn join_paragraph(start: &str, later_lines: &[String], is_list_item: bool) -> String {
    let mut text = start.to_string();
    for line in later_lines {
        let is_block = line.starts_with('#')
            || line.starts_with("```")
            || (is_list_item && line.starts_with(['-', '*']));
        // A capital starts the next sentence, even without a full stop before it.
        let is_new_sentence = is_block || line.starts_with(char::is_uppercase);
        if line.is_empty() || (is_new_sentence && text.matches('`').count().is_multiple_of(2)) {
            break;
        }
        text = text + " " + line;
    }
    text
}

/// A method name, with a flag that is set if it stands in backticks.
type Name<'a> = (&'a str, bool);

/// Parses the `text` after "commutes" into method names and a condition.
fn parse_sentence(text: &str) -> Option<(Vec<Name<'_>>, Option<&str>)> {
    let mut rest = strip_phrase(text, "with")?;
    let mut names = Vec::new();
    loop {
        let (name, tail) = parse_name(rest)?;
        names.push(name);
        let after_comma = tail.trim_start().strip_prefix(',');
        rest = after_comma.unwrap_or(tail);
        let condition = CONDITION_PHRASES.iter().find_map(|phrase| strip_phrase(rest, phrase));
        if let Some(condition) = condition {
            return Some((names, Some(parse_condition(condition)?)));
        } else if is_sentence_end(strip_phrase(rest, "always").unwrap_or(rest)) {
            return Some((names, None));
        }
        rest = strip_phrase(rest, "and").or(after_comma)?;
        rest = strip_phrase(rest, "with").unwrap_or(rest);
    }
}

/// Returns the text after `phrase`, if `text` starts with it as whole words, in any spacing.
fn strip_phrase<'a>(text: &'a str, phrase: &str) -> Option<&'a str> {
    phrase.split(' ').try_fold(text, |rest, word| {
        rest.trim_start().strip_prefix(word).filter(|tail| !tail.starts_with(is_name_character))
    })
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn is_sentence_end(text: &str) -> bool {
    text.trim().is_empty() || text.trim_start().starts_with('.')
}

/// Splits a method name, which may be a link, from the start of `text`.
fn parse_name(text: &str) -> Option<(Name<'_>, &str)> {
    let text = text.trim_start();
    let (is_link, text) = text.strip_prefix('[').map_or((false, text), |text| (true, text));
    let (is_quoted, (name, mut rest)) = match text.strip_prefix('`') {
        Some(quoted) => (true, quoted.split_once('`')?),
        None => {
            let end = text.find(|it| !is_name_character(it) && it != ':').unwrap_or(text.len());
            (is_link, (&text[..end], text[end..].trim_start_matches("()")))
        }
    };
    if is_link {
        rest = rest.strip_prefix(']')?;
        if rest.starts_with(['(', '[']) {
            rest = rest.split_once([')', ']'])?.1.trim_start_matches(')');
        }
    }
    let name = name.trim().trim_start_matches("Self::").trim_end_matches("()");
    (!name.is_empty()).then_some(((name, is_quoted), rest))
}

/// Parses a condition that ends its sentence. Without backticks it must mention a variable.
fn parse_condition(text: &str) -> Option<&str> {
    let text = text.trim_start().trim_start_matches(':').trim_start();
    if let Some(quoted) = text.strip_prefix('`') {
        let (condition, rest) = quoted.split_once('`')?;
        return is_sentence_end(rest).then_some(condition.trim());
    }
    let condition = text.split(". ").next()?.trim_end_matches('.');
    let is_variable =
        |word: &str| word.starts_with(char::is_alphabetic) && word.ends_with(['1', '2']);
    let has_variable = condition.split(|it| !is_name_character(it)).any(is_variable);
    (has_variable && parse_expression(condition).is_some()).then_some(condition)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_docs(docs: &str) -> Vec<(String, Option<String>)> {
        let lines: Vec<String> = docs.lines().map(strip_doc_markers).collect();
        let claims = read_claims("set", &lines).into_iter().filter(|claim| !claim.is_tentative);
        claims.map(|claim| (claim.other, claim.condition)).collect()
    }

    #[test]
    fn a_claim_is_read_in_any_markup_and_spelling() {
        for docs in [
            "/// Commutes with `get` when `v1 > [1][0]`.",
            "/// commutes with `get` when `v1 > [1][0]`.",
            "/// Commutes with `get`, when `v1 > [1][0]`.",
            "/// Sets it.\n/// commutes  with `get`, if and only if `v1 > [1][0]`.",
            "/// This method also commutes with `get` as long as `v1 > [1][0]`.",
            "/// Sets it. It\n/// commutes with get whenever `v1 > [1][0]`.",
            "/// Commutes with [`get`](Self::get) when `v1 > [1][0]`.",
            "/// Sets it. Commutes with [`Self::get()`]\n/// when `v1 > [1][0]`",
            "/// - Commutes with [`get`](Register::get) when `v1 > [1][0]`\n/// - is cheap",
            "/// Commutes with `get` when `v1 > [1][0]`\n/// # Panics",
            "/// Commutes with `get` when v1 > [1][0].",
            "#[doc = \"Commutes with `get` when `v1 > [1][0]`.\"]",
            "/**\n * Commutes with `get` when `v1 > [1][0]`.\n */",
        ] {
            assert_eq!(parse_docs(docs), [("get".into(), Some("v1 > [1][0]".into()))], "{docs}");
        }
        let wrapped = "/// - Commutes with `get` when `v1\n/// - 1 == 0`.";
        assert_eq!(parse_docs(wrapped), [("get".into(), Some("v1 - 1 == 0".into()))]);
        assert_eq!(
            parse_docs(r#"#[doc = "Commutes with `get` when `v1 == \"\"`."]"#),
            [("get".into(), Some(r#"v1 == """#.into()))]
        );
        for docs in [
            "/// Commutes with itself and `get`.",
            "/// Commutes with `set`, and with `get`, always.",
        ] {
            assert_eq!(parse_docs(docs), [("set".into(), None), ("get".into(), None)], "{docs}");
        }
    }

    #[test]
    fn other_sentences_are_prose() {
        for docs in [
            "/// Commutes with `get` unless it is full.",
            "/// Commutes with `get`, unless it is full.",
            "/// Commutes with `get` when the keys differ.",
            "/// Commutes with `get` if len() < 2.",
            "/// Commutes with `get`\n/// - when it is empty",
            "/// Never Commutes with `get`.",
            "/// It never\n/// commutes with `get`.",
            "/// Commutes with nothing.",
        ] {
            assert_eq!(parse_docs(docs), [], "{docs}");
        }
    }
}

//! The options that a script sets with `set-option`, or that z3's command line sets.

use std::collections::BTreeMap;
use std::time::Duration;

use smtlib::syntax::{Token, Tokens};

/// The rate at which z3's `rlimit` is converted to a timeout. It is at the slow end of z3's range.
const RESOURCE_UNITS_PER_SECOND: f64 = 4e6;
const MIN_RESOURCE_TIMEOUT: Duration = Duration::from_secs(1);

/// Option values by normalized name.
#[derive(Clone, Default)]
pub(super) struct ScriptOptions(BTreeMap<String, String>);

impl ScriptOptions {
    pub(super) fn set(&mut self, name: &str, value: &str) {
        self.0.insert(normalize_name(name), value.to_owned());
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&normalize_name(name)).map(String::as_str)
    }

    pub(super) fn is_enabled(&self, name: &str) -> bool {
        self.get(name) == Some("true")
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Returns these options, overridden by the attributes of the `query` command `command_text`.
    pub(super) fn with_query_attributes(&self, command_text: &str) -> ScriptOptions {
        let (mut options, words) = (self.clone(), Vec::from_iter(split_words(command_text)));
        for &[name, value] in words.array_windows() {
            if let Some(name) = name.strip_prefix(':') {
                options.set(&format!("fp.{name}"), value);
            }
        }
        options
    }

    /// Returns the timeout of one check. As in z3, 0 and `u32::MAX` mean that there is no limit.
    pub(super) fn get_timeout(&self) -> Option<Duration> {
        let get_limit = |name| {
            self.get(name)?.parse::<u32>().ok().filter(|limit| (1..u32::MAX).contains(limit))
        };
        let timeout = get_limit("fp.timeout").or_else(|| get_limit("timeout"));
        let resource_timeout = get_limit("rlimit").map(|limit| {
            Duration::from_secs_f64(f64::from(limit) / RESOURCE_UNITS_PER_SECOND)
                .max(MIN_RESOURCE_TIMEOUT)
        });
        let timeout = timeout.map(|milliseconds| Duration::from_millis(milliseconds.into()));
        timeout.into_iter().chain(resource_timeout).min()
    }
}

/// Maps the spellings that z3 accepts for one option to the same name.
fn normalize_name(name: &str) -> String {
    let name = name.trim_start_matches(':').to_ascii_lowercase().replace('-', "_");
    match name.as_str() {
        "proof" => "produce_proofs".into(),
        "unsat_core" => "produce_unsat_cores".into(),
        "smtlib2_compliant" => "print_success".into(),
        _ => name.replace("fixedpoint.", "fp."),
    }
}

/// Returns the atoms of `command_text`, without parentheses and comments.
pub(super) fn split_words(command_text: &str) -> impl Iterator<Item = &str> {
    Tokens::new(command_text)
        .filter(|(token, _)| matches!(token, Token::Word | Token::Quoted))
        .map(|(_, range)| &command_text[range])
}

//! Checks an SMT-LIB script: `smtlib` parses it, and `horn` solves the clauses of each check.
//!
//! All source positions are in the [`Outline`]. A result refers to the outline by index, so it
//! stays valid, and cached, when only comments and whitespace change.

mod engine;
mod explain;
#[cfg(feature = "neural")]
pub mod network;
mod non_horn;
mod options;
pub mod outline;
mod passthrough;
mod proof;
pub mod report;
mod response;
mod session;
mod simplify;
mod solve;
pub mod stand_in;
mod warm_start_cache;
mod warnings;

use std::ops::Range;
use std::path::PathBuf;
use std::time::Instant;

use horn::z3::Limits;
use serde::{Deserialize, Serialize};
use smtlib::read::Script;
use smtlib::syntax::{Token, Tokens};

use crate::cache::{Cache, CacheUse, Key};
use crate::job::Budget;
pub use outline::Outline;
use report::{CheckResult, Verdict};
use response::Response;
use session::Session;
pub use warnings::{DISABLE_WARNINGS, Warning, WarningKind};

/// The maximum script size in bytes. Generated Horn files reach 50 MB.
pub const SIZE_LIMIT: usize = 256 << 20;
/// The z3 release whose behaviour `speclens z3` follows, and reports as its version.
pub const Z3_VERSION: &str = "5.5.0";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    /// The cache key that associates `text` with its earlier versions. The file is never read.
    pub path: PathBuf,
    pub text: String,
    pub backend: Backend,
    pub neural: bool,
    /// The serialized neural model to use instead of the bundled one.
    pub model: Option<Vec<u8>>,
    pub output_target: OutputTarget,
    pub seed: u64,
    pub jobs: usize,
    /// The limits for the whole script.
    pub budget: Budget,
    pub cache: CacheUse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Auto,
    Builtin,
    Z3,
}

/// The consumer of the results, which determines the fields that are computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OutputTarget {
    Json,
    /// Additionally receives infix invariants and [`Event::Printed`].
    Terminal,
    /// Additionally receives infix invariants for declarations and clause heads.
    Editor,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// The first event. If the outline has errors, no other event follows.
    Outline(Outline),
    /// The result of the next check in the outline.
    Checked(Box<CheckResult>),
    /// The next part of the z3-compatible standard output.
    Printed(String),
    /// Follows the results of all checks. It is omitted for a check without warnings.
    Warnings { check: usize, warnings: Vec<Warning> },
}

pub fn run(request: &Request, emit: &mut dyn FnMut(Event)) {
    let deadline = request.budget.time.map(|time| Instant::now() + time);
    let limits = Limits { deadline, megabytes: request.budget.megabytes };
    let text = &request.text;
    let mut script = Script::read(text);
    emit(Event::Outline(Outline::from_script(&script)));
    if !script.errors.is_empty() {
        return;
    }
    let cache = Cache::open(request.cache);
    let input_key = (request.cache != CacheUse::Off).then(|| compute_input_key(request));
    let mut session = Session::new(request, limits, false);
    let is_printed = request.output_target == OutputTarget::Terminal;
    let prologue = 0..script.checks.first().map_or(script.commands.len(), |check| check.command);
    let responses = execute_commands(&mut session, &mut script, text, prologue.clone(), is_printed);
    print_responses(&script, text, prologue, &responses, emit);

    let mut verdicts = Vec::new();
    for check in 0..script.checks.len() {
        let key = Key::new("check", &(input_key, check));
        let commands = script.checks[check].command..script.after_check(check).end;
        let (result, responses) = if let Some((result, responses)) = cache.get(key) {
            execute_commands(&mut session, &mut script, text, commands.clone(), false);
            (CheckResult { cached: true, ..result }, responses)
        } else {
            let result = session.solve(&mut script, text, check);
            let responses =
                execute_commands(&mut session, &mut script, text, commands.clone(), is_printed);
            if result.verdict != Verdict::Unknown {
                cache.put(key, &(&result, &responses));
            }
            (result, responses)
        };
        print_responses(&script, text, commands, &responses, emit);
        verdicts
            .push((result.verdict, result.trace.as_ref().and_then(|trace| trace.last().cloned())));
        emit(Event::Checked(Box::new(result)));
    }

    for (check, (verdict, last_step)) in verdicts.into_iter().enumerate() {
        let warnings = match (verdict, last_step) {
            (Verdict::Safe, _) => {
                let key = Key::new("warnings", &(input_key, check));
                cache.get(key).unwrap_or_else(|| {
                    let warnings = warnings::find_vacuity(
                        &mut script,
                        text,
                        check,
                        request.output_target,
                        limits,
                    );
                    if deadline.is_none_or(|deadline| Instant::now() < deadline) {
                        cache.put(key, &warnings);
                    }
                    warnings
                })
            }
            (_, Some(step)) => {
                Vec::from_iter(warnings::check_candidate_invariant(&script, text, &step))
            }
            _ => continue,
        };
        if !warnings.is_empty() {
            emit(Event::Warnings { check, warnings });
        }
    }
}

/// Applies `commands` to `session`. Returns their responses if `needs_responses`.
fn execute_commands(
    session: &mut Session,
    script: &mut Script,
    text: &str,
    commands: Range<usize>,
    needs_responses: bool,
) -> Vec<Response> {
    let execute = |index: usize| {
        let command = &script.commands[index];
        session.apply(command.kind, &text[command.span.clone()]);
        needs_responses.then(|| session.respond(script, text, index))
    };
    commands.filter_map(execute).collect()
}

fn print_responses(
    script: &Script,
    text: &str,
    commands: Range<usize>,
    responses: &[Response],
    emit: &mut dyn FnMut(Event),
) {
    let pairs = script.commands[commands].iter().zip(responses);
    let output: String =
        pairs.map(|(command, response)| response.format(text, command.span.end - 1)).collect();
    if !output.is_empty() {
        emit(Event::Printed(output));
    }
}

/// Hashes every input that a result depends on. The timeout is not one of them.
fn compute_input_key(request: &Request) -> Key {
    let Request { text, backend, neural, model, output_target, seed, .. } = request;
    Key::new("script", &(compute_fingerprint(text), backend, neural, model, output_target, seed))
}

/// Hashes the tokens of `text`, ignoring comments and whitespace.
pub fn compute_fingerprint(text: &str) -> Key {
    let mut tokens = Vec::with_capacity(text.len());
    for (_, range) in Tokens::new(text).filter(|(token, _)| *token != Token::Comment) {
        tokens.extend_from_slice(text[range].as_bytes());
        // The separator 0xff cannot occur in UTF-8.
        tokens.push(0xff);
    }
    Key::new("tokens", &tokens)
}

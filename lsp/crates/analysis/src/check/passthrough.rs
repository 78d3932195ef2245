//! Forwards the commands of a script to one z3 process, for what speclens cannot answer itself.
//!
//! The process starts on first use. Before each forwarded command it receives the state-changing
//! commands that it has not seen, so its state always matches the script. Its verdicts are not
//! certified.

use horn::z3::{Failure, Limits, Process, split_error};
use smtlib::read::Script;
use smtlib::syntax::Kind;

use super::options::split_words;
use super::response::Response;

/// The prefixes of the options that are forwarded for an untrusted script. Many other z3 options
/// name an output file, and opening a script must have no side effects.
const SAFE_OPTIONS: [&str; 12] = [
    ":produce-",
    ":global-decl",
    ":interactive-mode",
    ":random-seed",
    ":smt.random",
    ":smt.mbqi",
    ":timeout",
    ":rlimit",
    ":pp.",
    ":model.",
    ":opt.priority",
    ":reproducible-resource-limit",
];
/// Options that would break the framing of z3's responses.
const PROTOCOL_OPTIONS: [&str; 4] =
    [":print-success", ":smtlib2_compliant", ":regular-output-channel", ":dump_models"];

pub(super) struct Z3Passthrough {
    limits: Limits,
    /// Whether the script may use every z3 feature, including those that write files.
    is_trusted: bool,
    /// The `set-option` commands that precede the script.
    prelude: String,
    /// An error is permanent, because z3's state no longer matches the script.
    process: Option<Result<Process, Failure>>,
    sent_command_count: usize,
}

impl Z3Passthrough {
    pub(super) fn new(limits: Limits, is_trusted: bool) -> Self {
        let prelude = String::new();
        Z3Passthrough { limits, is_trusted, prelude, process: None, sent_command_count: 0 }
    }

    pub(super) fn add_initial_option(&mut self, name: &str, value: &str) {
        let command = format!("(set-option :{name} {value})");
        self.prelude += sanitize_command(&command, self.is_trusted);
    }

    /// Whether the check at `command_index` is satisfiable.
    pub(super) fn check(
        &mut self,
        script: &Script,
        text: &str,
        command_index: usize,
    ) -> Result<bool, Failure> {
        let command_text = &text[script.commands[command_index].span.clone()];
        let request = sanitize_command(command_text, self.is_trusted);
        self.synchronize(script, text, command_index)?.check(request)
    }

    /// Runs `command_text` after the first `command_count` commands of `script`.
    pub(super) fn execute(
        &mut self,
        script: &Script,
        text: &str,
        command_count: usize,
        command_text: &str,
    ) -> Result<Response, Failure> {
        let request = sanitize_command(command_text, self.is_trusted);
        let response = self.synchronize(script, text, command_count)?.send(request)?;
        let (output, error) = split_error(&response);
        Ok(Response { output: output.into(), error: error.map(String::from) })
    }

    /// Returns the process, after sending it the state changes among the first `command_count`
    /// commands.
    fn synchronize(
        &mut self,
        script: &Script,
        text: &str,
        command_count: usize,
    ) -> Result<&mut Process, Failure> {
        let start_process = || {
            let mut process = Process::start(self.limits)?;
            process.send(&self.prelude).map(|_| process)
        };
        let process = self.process.take().unwrap_or_else(start_process).and_then(|mut process| {
            let mut request = String::new();
            let unsent = &script.commands[self.sent_command_count..command_count];
            for command in unsent.iter().filter(|command| command.changes_state) {
                let command_text = sanitize_command(&text[command.span.clone()], self.is_trusted);
                if command.kind == Kind::SetOption {
                    // An option that z3 rejects does not change the meaning of the assertions.
                    process.ask(&std::mem::take(&mut request))?;
                    process.send(command_text)?;
                } else {
                    request += command_text;
                }
            }
            process.ask(&request).map(|_| process)
        });
        self.sent_command_count = command_count;
        self.process.insert(process).as_mut().map_err(|failure| failure.clone())
    }
}

/// Returns the text to send for `command_text`. Unless `is_trusted`, it cannot write a file.
fn sanitize_command(command_text: &str, is_trusted: bool) -> &str {
    let mut words = split_words(command_text);
    match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
        ("set-option", name) if PROTOCOL_OPTIONS.contains(&name) => "",
        _ if is_trusted => command_text,
        ("set-option", name) if !SAFE_OPTIONS.iter().any(|safe| name.starts_with(safe)) => "",
        ("check-sat-using", _) => "(check-sat)",
        ("apply", _) => "(echo \"unsupported\")",
        ("rule", _) => "",
        _ => command_text,
    }
}

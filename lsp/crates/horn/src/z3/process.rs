//! A z3 process, driven through its standard streams.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use smtlib::syntax::{Token, Tokens};

use super::Failure;

/// Echoed after each request to delimit its response.
const END_MARKER: &str = "speclens:end-of-reply";

/// Set for every z3 subprocess, so that speclens can detect that it was started as its own fallback.
const FALLBACK_VARIABLE: &str = "SPECLENS_IS_FALLBACK";
const INTERRUPT_POLL_INTERVAL: Duration = Duration::from_millis(2);
const DECLINED_RESPONSE: &str = "speclens:declined\n";

/// The resource limits of a z3 process.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub deadline: Option<Instant>,
    pub megabytes: usize,
}

impl Limits {
    pub fn until(deadline: Instant) -> Limits {
        Limits { deadline: Some(deadline), ..Limits::default() }
    }
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { deadline: None, megabytes: 8192 }
    }
}

/// The process is killed on drop, at its deadline, and when the thread that started it exits.
pub struct Process {
    child: Child,
    requests: Sender<String>,
    responses: Receiver<String>,
    deadline: Option<Instant>,
    /// Once it is set, the pending request fails as if the deadline had passed.
    pub(super) interrupt: Option<Arc<AtomicBool>>,
}

impl Process {
    /// Starts the program that `SPECLENS_Z3` names, or else the first `z3` on `PATH` that is not
    /// speclens itself.
    pub fn start(limits: Limits) -> Result<Process, Failure> {
        if let Some(program) = env::var_os("SPECLENS_Z3").filter(|name| !name.is_empty()) {
            let program = Path::new(&program);
            let reason = "it is speclens itself; set SPECLENS_Z3 to a real z3";
            let recursion = || Failure::SpawnFailed(program.display().to_string(), reason.into());
            return Process::connect(program, limits)?.ok_or_else(recursion);
        }
        let name = format!("z3{}", env::consts::EXE_SUFFIX);
        env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .map(|directory| directory.join(&name))
            .filter(|program| program.is_file())
            .find_map(|program| Process::connect(&program, limits).transpose())
            .unwrap_or(Err(Failure::NotInstalled))
    }

    /// Starts `program`. Returns `None` if it is speclens: a link, a copy or a wrapper script.
    fn connect(
        program: &Path,
        Limits { deadline, megabytes }: Limits,
    ) -> Result<Option<Process>, Failure> {
        let mut command = Command::new(program);
        command.args(["-in", "-smt2", &format!("-memory:{megabytes}")]).env(FALLBACK_VARIABLE, "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        platform::end_with_parent(&mut command);
        let mut child = command.spawn().map_err(|error| {
            Failure::SpawnFailed(program.display().to_string(), error.to_string())
        })?;

        // Either pipe can block while z3 is solving, so each has its own thread.
        let (mut input, output) =
            (child.stdin.take().expect("piped"), child.stdout.take().expect("piped"));
        let ((requests, outgoing), (incoming, responses)) =
            (mpsc::channel::<String>(), mpsc::channel());
        thread::spawn(move || {
            outgoing.iter().try_for_each(|request| input.write_all(request.as_bytes()))
        });
        thread::spawn(move || {
            let mut response = String::new();
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                match String::from_utf8_lossy(&line).trim_end_matches('\r') {
                    END_MARKER => drop(incoming.send(std::mem::take(&mut response))),
                    line => response.extend([line, "\n"]),
                }
            }
        });
        let mut process = Process { child, requests, responses, deadline, interrupt: None };
        Ok((process.send("")? != DECLINED_RESPONSE).then_some(process))
    }

    /// Sends `commands` and returns z3's output, including error responses.
    pub fn send(&mut self, commands: &str) -> Result<String, Failure> {
        _ = self.requests.send(format!("{}(echo \"{END_MARKER}\") ", normalize_tokens(commands)));
        let failure = loop {
            let timeout = self
                .deadline
                .map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
            let interval =
                self.interrupt.as_ref().map_or(timeout, |_| timeout.min(INTERRUPT_POLL_INTERVAL));
            let is_interrupted =
                self.interrupt.as_ref().is_some_and(|it| it.load(Ordering::Relaxed));
            match self.responses.recv_timeout(interval) {
                Ok(response) => return Ok(response),
                Err(RecvTimeoutError::Disconnected) => break Failure::Exited,
                Err(RecvTimeoutError::Timeout) if interval == timeout || is_interrupted => {
                    break Failure::Timeout;
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        };
        _ = self.child.kill();
        Err(failure)
    }

    /// As [`Process::send`], but fails on an error response, after which z3 would skip the command.
    pub fn ask(&mut self, commands: &str) -> Result<String, Failure> {
        let response = self.send(commands)?;
        match split_error(&response) {
            (_, Some(error)) => {
                Err(Failure::Rejected(error.lines().next().unwrap_or_default().into()))
            }
            (_, None) => Ok(response),
        }
    }

    /// Whether z3 responds with `sat` to `commands`, which end in one check.
    pub fn check(&mut self, commands: &str) -> Result<bool, Failure> {
        match self.ask(commands)?.lines().last() {
            Some("sat") => Ok(true),
            Some("unsat") => Ok(false),
            _ => Err(self.get_reason_unknown()?),
        }
    }

    pub fn get_reason_unknown(&mut self) -> Result<Failure, Failure> {
        let response = self.send("(get-info :reason-unknown)")?;
        let reason = response.split('"').nth(1).and_then(|reason| reason.lines().next());
        let reason = reason.map(|reason| reason.trim_end_matches(" in <null>:"));
        Ok(Failure::Unknown(
            reason.filter(|reason| !reason.is_empty()).unwrap_or("no reason given").to_owned(),
        ))
    }
}

/// If speclens has started this process as its fallback z3, tells it so and returns `true`.
pub fn decline_fallback_request() -> bool {
    let is_fallback = env::var_os(FALLBACK_VARIABLE).is_some();
    if is_fallback {
        _ = writeln!(std::io::stdout(), "{DECLINED_RESPONSE}{END_MARKER}");
    }
    is_fallback
}

/// Splits z3's `response` into the output before its first error, and that error's message without
/// the source position.
pub fn split_error(response: &str) -> (&str, Option<&str>) {
    const PREFIX: &str = "(error \"";
    let mut offsets = response.match_indices(PREFIX).map(|(offset, _)| offset);
    let Some(offset) = offsets.find(|&offset| offset == 0 || response[..offset].ends_with('\n'))
    else {
        return (response, None);
    };
    let rest = &response[offset + PREFIX.len()..];
    let error = rest.split_once("\")\n").map_or(rest, |(error, _)| error);
    let positioned = error.split_once(": ").filter(|(position, _)| position.starts_with("line "));
    (&response[..offset], Some(positioned.map_or(error, |(_, message)| message)))
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Rewrites the tokens that z3 lexes differently from our grammar. Otherwise a script could hide a
/// command from the reader, and some z3 commands write files.
fn normalize_tokens(commands: &str) -> String {
    let (mut out, mut end) = (String::with_capacity(commands.len()), 0);
    for (token, range) in Tokens::new(commands) {
        out.extend(
            commands[end..range.start].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }),
        );
        end = range.end;
        match (token, &commands[range]) {
            (Token::Comment, _) => {}
            (Token::Word, word) if !word.is_ascii() => out.extend(["|", word, "|"]),
            // Some versions take a backslash in a name for an escape, and the others refuse it.
            (Token::Quoted, name) if name.starts_with('|') => out += &name.replace('\\', "⧵"),
            (_, text) => out.push_str(text),
        }
    }
    out
}

//! Executes an SMT-LIB stream as z3 does: each command is answered as soon as it is complete, and
//! execution continues after an error.
//!
//! A command that the reader rejects may use a z3 feature that speclens lacks. It is therefore
//! offered to a real z3, if one is installed. If z3 accepts it, z3 executes the rest of the stream,
//! because the script that speclens has read is then incomplete.

use std::io::{self, BufRead, Write};

use horn::z3::Limits;
use smtlib::read::IncrementalReader;
use smtlib::syntax::{Commands, Error, Kind, Node, Token, Tokens};

use super::response::Response;
use super::session::Session;
use super::{Request, SIZE_LIMIT};

/// The part of z3's command line that affects the execution of a script.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The `name=value` parameters.
    pub parameters: Vec<(String, String)>,
    /// `-model`: print the model of the last check at the end.
    pub prints_model: bool,
    /// `-st`: print statistics at the end.
    pub prints_statistics: bool,
}

/// Executes the commands of `input`, and returns whether any of them failed. `request.text` and
/// `request.budget.time` are not used.
pub fn run(
    request: &Request,
    invocation: &Invocation,
    mut input: impl BufRead,
    output: impl Write,
) -> io::Result<bool> {
    let limits = Limits { deadline: None, megabytes: request.budget.megabytes };
    let mut session = Session::new(request, limits, true);
    for (name, value) in &invocation.parameters {
        session.set_initial_option(name, value);
    }
    let reader = IncrementalReader::default();
    let mut interpreter =
        Interpreter { session, reader, output, is_delegated: false, has_error: false };
    let (mut buffer, mut executed_length) = (InputBuffer::default(), 0);
    'stream: while let Some(length) = buffer.read_commands(&mut input)? {
        let text = &buffer.text[..length];
        for tree in Commands::starting_at(text, std::mem::replace(&mut executed_length, length)) {
            match tree {
                Ok(tree) if tree.root().kind() == Kind::Exit => {
                    interpreter.print(&interpreter.session.acknowledge(), text, 0)?;
                    break 'stream;
                }
                Ok(tree) => interpreter.execute(tree.root(), text)?,
                Err(error) => interpreter.print_error(&error, text)?,
            }
        }
    }

    let Interpreter { mut session, mut reader, mut output, has_error, .. } = interpreter;
    if invocation.prints_statistics {
        output
            .write_all(session.get_info(":all-statistics").unwrap_or_default().output.as_bytes())?;
    }
    if invocation.prints_model {
        output.write_all(session.get_model(reader.script(), &buffer.text).output.as_bytes())?;
    }
    output.flush().map(|()| has_error)
}

struct Interpreter<'a, W> {
    session: Session<'a>,
    reader: IncrementalReader,
    output: W,
    /// Whether the real z3 executes all further commands.
    is_delegated: bool,
    has_error: bool,
}

impl<W: Write> Interpreter<'_, W> {
    fn execute(&mut self, command: Node, text: &str) -> io::Result<()> {
        let response = if self.is_delegated {
            self.forward(command, text).unwrap_or_else(|failure| Response::from_error(&failure))
        } else {
            match self.reader.read_command(command) {
                Ok(command_index) => self.execute_locally(command, command_index, text),
                Err(error) => match self.forward(command, text) {
                    Ok(response) => response,
                    Err(_) if error.message.starts_with("unknown command") => {
                        Response::unsupported()
                    }
                    Err(_) => return self.print_error(&error, text),
                },
            }
        };
        self.print(&response, text, command.range().end - 1)
    }

    fn execute_locally(&mut self, command: Node, command_index: usize, text: &str) -> Response {
        let script = self.reader.script();
        self.session.apply(command.kind(), command.text());
        if let Some(check) = script.find_check(command_index)
            && let Some(reason) = self.session.solve(script, text, check).reason
        {
            _ = writeln!(io::stderr(), "speclens: unknown: {reason}");
        }
        self.session.respond(script, text, command_index)
    }

    /// Has the real z3 execute `command`, and all later commands if it accepts this one.
    fn forward(&mut self, command: Node, text: &str) -> Result<Response, String> {
        let script = self.reader.script();
        let passthrough = &mut self.session.passthrough;
        let response = passthrough.execute(script, text, script.commands.len(), command.text());
        let response = response.map_err(|failure| failure.to_string())?;
        if response.error.is_none() && response != Response::unsupported() {
            self.is_delegated = true;
            self.session.apply(command.kind(), command.text());
        }
        Ok(if response == Response::default() { self.session.acknowledge() } else { response })
    }

    fn print_error(&mut self, error: &Error, text: &str) -> io::Result<()> {
        self.print(&Response::from_error(&error.message), text, error.range.start)
    }

    fn print(&mut self, response: &Response, text: &str, offset: usize) -> io::Result<()> {
        self.has_error |= response.error.is_some();
        self.output.write_all(response.format(text, offset).as_bytes())?;
        self.output.flush()
    }
}

/// The input so far, with the state of a scan for the ends of commands.
#[derive(Default)]
struct InputBuffer {
    text: String,
    /// The bytes of a UTF-8 sequence that the last read cut off.
    undecoded: Vec<u8>,
    /// The offset after the last parenthesis. Any later token may be incomplete.
    scanned_length: usize,
    depth: usize,
    is_exhausted: bool,
}

impl InputBuffer {
    /// Blocks until another command is complete, and returns the length of the complete prefix of
    /// `text`. At the end of the input it returns the whole length once, and then `None`.
    fn read_commands(&mut self, input: &mut impl BufRead) -> io::Result<Option<usize>> {
        while !self.is_exhausted {
            let chunk = input.fill_buf()?;
            if chunk.is_empty() {
                self.is_exhausted = true;
                return Ok(Some(self.text.len()));
            }
            if self.text.len() + chunk.len() > SIZE_LIMIT {
                return Err(io::Error::other(files::describe_size_limit(SIZE_LIMIT)));
            }
            let chunk_length = chunk.len();
            self.decode(chunk);
            input.consume(chunk_length);
            if let Some(length) = self.scan() {
                return Ok(Some(length));
            }
        }
        Ok(None)
    }

    /// Appends `chunk` to `text`. z3 accepts any byte in a comment, so invalid UTF-8 is replaced.
    fn decode(&mut self, chunk: &[u8]) {
        self.undecoded.extend(chunk);
        let incomplete_length =
            self.undecoded.utf8_chunks().last().map_or(0, |it| it.invalid().len());
        let complete_length = self.undecoded.len() - incomplete_length;
        self.text += &String::from_utf8_lossy(&self.undecoded[..complete_length]);
        self.undecoded.drain(..complete_length);
    }

    /// Returns the end of the last command that the unscanned text completes.
    fn scan(&mut self) -> Option<usize> {
        let mut complete_length = None;
        for (token, range) in Tokens::starting_at(&self.text, self.scanned_length) {
            self.depth = match token {
                Token::Open => self.depth + 1,
                Token::Close => self.depth.saturating_sub(1),
                _ => continue,
            };
            self.scanned_length = range.end;
            complete_length = (self.depth == 0).then_some(range.end).or(complete_length);
        }
        complete_length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_complete_at_their_last_parenthesis_for_any_chunk_size() {
        let commands = ["(echo \"é\"\")\")", " ; ) (\n(assert |(😀|)", "(a (b) c)"];
        let text = commands.concat();
        let mut input = io::BufReader::with_capacity(1, text.as_bytes());
        let mut buffer = InputBuffer::default();
        for count in 1..=commands.len() {
            let length = buffer.read_commands(&mut input).unwrap().unwrap();
            assert_eq!(buffer.text[..length], commands[..count].concat());
            assert_eq!(buffer.text.len(), length);
        }
    }
}

//! `speclens z3`, and the program under the name `z3`: z3's command line and exit statuses.
//!
//! z3's arguments (`-T:5`, `-smt2`, `name=value`) follow no convention that clap supports.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use analysis::cache::CacheUse;
use analysis::check::stand_in::{self, Invocation};
use analysis::check::{Backend, OutputTarget, Request, Z3_VERSION};
use analysis::job::{self, Budget, Stop};

const USAGE: &str = "\
Usage: z3 [options] [-file:]file

speclens, with the command line of z3.

  -in, -smt2       read from standard input; the format is always SMT-LIB 2
  -T:seconds       stop after this time, and print `timeout`
  -t:milliseconds  answer `unknown` to a check after this time
  -memory:MB       limit the memory
  -model           print the last model at the end
  -st              print statistics at the end
  -v:level, -nw    accepted, with no effect
  -version, -h     print the version, or this text
  name=value       set an option, as (set-option :name value) does";

// z3's exit statuses.
const COMMAND_FAILED: u8 = 1;
const OUT_OF_MEMORY: u8 = 101;
const CANNOT_OPEN_FILE: u8 = 108;
const INVALID_COMMAND_LINE: u8 = 109;
const INTERNAL_ERROR: u8 = 110;

enum Action {
    Print(String),
    /// `path` is `None` for standard input.
    Execute {
        path: Option<PathBuf>,
        invocation: Invocation,
        budget: Budget,
    },
}

/// Returns z3's arguments if the program was started as `z3 ...` or as `speclens z3 ...`.
pub(crate) fn find_arguments() -> Option<Vec<OsString>> {
    let mut arguments = std::env::args_os();
    let is_named_z3 = Path::new(&arguments.next()?).file_stem()? == "z3";
    (is_named_z3 || arguments.next()? == "z3").then(|| arguments.collect())
}

pub(crate) fn run(arguments: Vec<OsString>) -> ExitCode {
    if horn::z3::decline_fallback_request() {
        return ExitCode::from(COMMAND_FAILED);
    }
    ExitCode::from(match parse_arguments(arguments) {
        Ok(Action::Print(text)) => print_line(&text, 0),
        Ok(Action::Execute { path, invocation, budget }) => execute(path, invocation, budget),
        Err(message) => {
            eprintln!("Error: {message}\nFor usage information: z3 -h");
            INVALID_COMMAND_LINE
        }
    })
}

fn parse_arguments(arguments: Vec<OsString>) -> Result<Action, String> {
    let (mut invocation, mut budget) = (Invocation::default(), Budget::from_timeout(None));
    let (mut path, mut reads_stdin) = (None, false);
    let mut arguments = arguments.into_iter();
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy();
        if text == "--" {
            path = Some(Vec::from_iter(arguments).join(" ".as_ref()).into());
            break;
        }
        let Some(option) = text.strip_prefix("--").or(text.strip_prefix('-')) else {
            match text.split_once('=').filter(|_| !Path::new(&argument).is_file()) {
                Some((name, value)) => invocation.parameters.push((name.into(), value.into())),
                None => path = Some(PathBuf::from(&argument)),
            }
            continue;
        };
        let (name, value) = option.split_once(':').unwrap_or((option, ""));
        let number = value
            .parse::<u32>()
            .map_err(|_| format!("option -{name} needs a number, as in -{name}:10"));
        match name {
            "h" | "?" | "help" => return Ok(Action::Print(USAGE.into())),
            "version" => {
                let (bits, version) = (usize::BITS, env!("CARGO_PKG_VERSION"));
                return Ok(Action::Print(format!(
                    "Z3 version {Z3_VERSION} - {bits} bit - speclens {version}"
                )));
            }
            "in" => reads_stdin = true,
            "file" => path = Some(value.into()),
            "model" => invocation.prints_model = true,
            "st" => invocation.prints_statistics = true,
            "T" => {
                budget.time = Some(Duration::from_secs(number?.into())).filter(|it| !it.is_zero())
            }
            "t" => invocation.parameters.push(("timeout".into(), number?.to_string())),
            "memory" if number.clone()? > 0 => budget.megabytes = number? as usize,
            "smt2" | "nw" | "v" | "memory" => {}
            _ => return Err(format!("invalid command line option: {text}")),
        }
    }
    match path {
        None if !reads_stdin => Err("input file was not specified.".into()),
        path => Ok(Action::Execute { path: path.filter(|_| !reads_stdin), invocation, budget }),
    }
}

fn execute(path: Option<PathBuf>, invocation: Invocation, budget: Budget) -> u8 {
    let input: Box<dyn Read + Send> = match &path {
        None => Box::new(io::stdin()),
        Some(path) if let Ok(file) = File::open(path) => Box::new(file),
        Some(path) => {
            eprintln!("(error \"failed to open file '{}'\")", path.display());
            return CANNOT_OPEN_FILE;
        }
    };
    let request = Request {
        path: path.unwrap_or_default(),
        text: String::new(),
        backend: Backend::Auto,
        neural: true,
        model: None,
        output_target: OutputTarget::Json,
        seed: 0,
        jobs: 1,
        budget,
        cache: CacheUse::Off,
    };
    let work = move |emit: &mut (dyn FnMut(io::Result<bool>) + Send)| {
        let input = BufReader::with_capacity(1 << 16, input);
        emit(stand_in::run(&request, &invocation, input, io::stdout()))
    };
    let mut outcome = Ok(false);
    match (job::supervise(budget, work, |event| outcome = event), outcome) {
        (Ok(()), Ok(false)) => 0,
        (Ok(()), Ok(true)) => COMMAND_FAILED,
        (Ok(()), Err(error)) => print_line(&format!("(error \"{error}\")"), COMMAND_FAILED),
        (Err(Stop::Time(_)), _) => print_line("timeout", 0),
        (Err(Stop::Memory(_)), _) => print_line("(error \"out of memory\")", OUT_OF_MEMORY),
        (Err(stop), _) => print_line(&format!("(error \"{stop}\")"), INTERNAL_ERROR),
    }
}

/// Prints `text` and returns `exit_status`. A closed standard output is not an error.
fn print_line(text: &str, exit_status: u8) -> u8 {
    _ = writeln!(io::stdout(), "{text}");
    exit_status
}
